"""Examples for the network that `brow_lib.tracking.eyes` applies. Google's iris network gives their truths."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from brow_lib.io.frames import Frame
from brow_lib.io.video import Video
from brow_lib.tracking.appearance import read_sites
from brow_lib.tracking.eyes import IRIS, LOWER_LID, UPPER_LID, as_network_saw, eye_inputs, eye_windows
from brow_lib.tracking.mesh import Mesh, Sighting, fit_mesh, network
from brow_lib.tracking.windows import transform, untransform
from training import glances, traits
from training.labels import read_labels
from training.portraits import Portrait
from training.stills import Still, middle_face, read_stills
from training.studio import filmed, rough_window, turned

SHUT_GAP = 0.15  # eye widths between the lids
SITTINGS, SHOTS = 16_000, 2
_FRAME_STEP = 3  # of the clips' frames, one in so many is an example as it is
_STILL_STEP, _STILL_CLIP_STEP = 12, 3  # and one in so many, of one clip in so many, sits for portraits
_NATURAL_FRAMES = 40  # of each clip
_PHOTO_SHARE = 0.6  # of the sittings
_SHUT_WEIGHT = 3  # how much more often a frame with shut eyes sits
Change = Callable[[Portrait, np.random.Generator], Portrait]
_EYE_MOVEMENTS: dict[Change, float] = {glances.with_glance: 0.4, glances.with_lowered_lids: 0.2}
_TRAITS: dict[Change, float] = {traits.with_glasses: 0.15, traits.with_darker_skin: 0.2, traits.with_make_up: 0.15}

_IRIS_INPUT_SIZE, _IRIS_WIDTHS = 64, 2.3  # pixels and eye widths of the windows that the iris network was trained on
_OUTER_END, _INNER_END, _TOP, _BOTTOM = 0, 8, 12, 4  # indices in its eye contour


class Examples(NamedTuple):
    """Of one pair of eyes or, stacked, of many."""

    patches: np.ndarray
    at_sites: np.ndarray
    outputs: np.ndarray
    clips: np.ndarray


def kept_examples(make: Callable[[Path], Iterable[Examples]], shared: Path, work: Path) -> Examples:
    kept = work / f"eyes of {make.__name__}.npz"
    if not kept.exists():
        cv2.setNumThreads(1)
        work.mkdir(parents=True, exist_ok=True)
        np.savez(kept, *map(np.array, zip(*make(shared), strict=True)))
    return Examples(*np.load(kept).values())


def pedfe_frames(shared: Path) -> Iterator[Examples]:
    """Real blinks, squints and glances, in few people."""
    for clip in _pedfe_clips(shared):
        for sighting in _sightings_in(clip, _FRAME_STEP):
            yield _as_taught(sighting, clip)


def natural_frames(shared: Path) -> Iterator[Examples]:
    """Only to score on."""
    for clip in sorted((shared / "natural/clips").glob("*.mp4")):
        for sighting in islice(_sightings_in(clip, _FRAME_STEP), _NATURAL_FRAMES):
            yield _as_taught(sighting, clip)


def portraits(shared: Path) -> Iterator[Examples]:
    """Many people. The teacher sees each portrait clean, and our network sees it as a camera would."""
    rng = np.random.default_rng(0)
    stills, odds = _stills_and_odds(shared)
    for _ in range(SITTINGS):
        face = stills[rng.choice(len(stills), p=odds)].portrait()
        face = _with_some(face, _EYE_MOVEMENTS, rng)
        face = face.warped(turned(face.vertices, rng))
        places = _taught(Sighting(_frame(face.picture), Mesh(face.vertices, 0)))
        face = _with_some(face, _TRAITS, rng)
        for _ in range(SHOTS):
            frame = _frame(filmed(face, rng))
            sighting = Sighting(frame, fit_mesh(frame, rough_window(face, rng)))
            if sighting.mesh.is_face:
                yield _example(sighting, _with_own_iris(places, face, sighting.mesh), "")


def openings(outputs: np.ndarray) -> np.ndarray:
    return outputs[..., LOWER_LID, 1] - outputs[..., UPPER_LID, 1]


def _as_taught(sighting: Sighting, clip: Path) -> Examples:
    """Gaze across has the other sign in a mirror, so a clip's mirrored frames count as another clip's."""
    name = f"{clip.stem} mirrored" if sighting.mesh.mirrored else clip.stem
    return _example(sighting, _as_outputs(_taught(sighting), sighting.mesh), name)


def _example(sighting: Sighting, outputs: np.ndarray, clip: str) -> Examples:
    patches, at_sites = eye_inputs(sighting, *read_sites(sighting.mesh))
    return Examples(patches, at_sites.astype(np.float16), outputs, np.array(clip))


def _taught(sighting: Sighting) -> np.ndarray:
    """Where the iris network puts each eye's lids in the picture, and its iris if the corners were the mesh's."""
    found = []
    for side, window in enumerate(eye_windows(sighting.mesh, _IRIS_WIDTHS)):
        picture = window.rgb(sighting.frame, _IRIS_INPUT_SIZE)
        outputs = network("iris_landmark")(cv2.flip(picture, 1) if side else picture)  # trained on one side
        contour = outputs["output_eyes_contours_and_brows"].reshape(-1, 3)[:, :2]
        iris = outputs["output_iris"][0, :2] - contour[[_OUTER_END, _INNER_END]].mean(axis=0) + _IRIS_INPUT_SIZE / 2
        places = np.array([contour[_TOP], contour[_BOTTOM], iris]) - 0.5
        if side:
            places[:, 0] = _IRIS_INPUT_SIZE - 1 - places[:, 0]
        found.append(transform(places, window.matrix(_IRIS_INPUT_SIZE)))
    return np.array(found)


def _as_outputs(places: np.ndarray, mesh: Mesh) -> np.ndarray:
    outputs = np.array(
        [untransform(of_eye, eye.matrix(1)) for of_eye, eye in zip(places, eye_windows(mesh), strict=True)]
    )
    outputs[1, :, 0] *= -1
    return as_network_saw(outputs, mesh)


def _with_own_iris(places: np.ndarray, face: Portrait, mesh: Mesh) -> np.ndarray:
    """The lids are placed by the camera's mesh, but gaze is the iris's place within the true eye."""
    outputs = _as_outputs(places, mesh)
    outputs[:, IRIS] = _as_outputs(places, Mesh(face.vertices, 0, mesh.mirrored))[:, IRIS]
    return outputs


def _pedfe_clips(shared: Path) -> list[Path]:
    return sorted((shared / "pedfe/clips").glob("*.avi"))


def _sightings_in(video: Path, step: int) -> Iterator[Sighting]:
    """Every other one is shown to the mesh network in a mirror, as the tracker may show any face."""
    mesh = None
    for number, frame in enumerate(islice(Video(video), 0, None, step)):
        if mesh and mesh.is_face:
            mesh = fit_mesh(frame, replace(mesh.window, mirrored=bool(number % 2)))
        else:
            mesh = middle_face(frame)
        if mesh and mesh.is_face:
            yield Sighting(frame, mesh)


def _stills_and_odds(shared: Path) -> tuple[list[Still], np.ndarray]:
    labels = read_labels()
    photos = list(read_stills(labels[labels["set"] != "pedfe"], shared))
    uncoded = labels.query("set == 'pedfe'").iloc[0]  # the codes are not used
    frames, weights = [], []
    for clip in _pedfe_clips(shared)[::_STILL_CLIP_STEP]:
        for sighting in _sightings_in(clip, _STILL_STEP):
            frames.append(Still.cut(sighting.frame, sighting.mesh, uncoded))
            gap = openings(_as_outputs(_taught(sighting), sighting.mesh)).mean()
            weights.append(_SHUT_WEIGHT if gap < SHUT_GAP else 1)
    of_frames = (1 - _PHOTO_SHARE) * np.array(weights) / sum(weights)
    return photos + frames, np.append(np.full(len(photos), _PHOTO_SHARE / len(photos)), of_frames)


def _with_some(face: Portrait, chances: Mapping[Change, float], rng: np.random.Generator) -> Portrait:
    for add, chance in chances.items():
        if rng.random() < chance:
            face = add(face, rng)
    return face


def _frame(picture: np.ndarray) -> Frame:
    return Frame.from_rgb(0, 0, picture.clip(0, 255).astype(np.uint8))
