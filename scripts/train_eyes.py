"""Train the head for eyelids and gaze: python scripts/train_eyes.py SHARED_FOLDER WORK_FOLDER

Google's iris network is its teacher, so it needs no codes. The teacher sees each portrait clean, and the head sees it
as a camera would. It prints how well the two agree on the natural clips, which it has not learned from.
"""

import sys
from collections.abc import Callable, Iterator, Mapping
from itertools import islice, pairwise
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import torch
from torch.nn.functional import dropout, relu, smooth_l1_loss
from tqdm import trange
from train_appearance import CREDIT
from training import glances, traits
from training.labels import read_labels
from training.portraits import Portrait
from training.stills import Still, middle_face, read_stills
from training.studio import filmed, rough_window, turned

from brow_lib.io.files import write_archive
from brow_lib.io.frames import Frame
from brow_lib.io.video import Video
from brow_lib.tracking.appearance import read_sites
from brow_lib.tracking.eyes import IRIS, LOWER_LID, UPPER_LID, apply_eye_head, as_network_saw, eye_inputs, eye_windows
from brow_lib.tracking.mesh import Mesh, Sighting, fit_mesh, network
from brow_lib.tracking.windows import transform, untransform

SITTINGS, SHOTS, SEED = 16_000, 2, 0
_FRAME_STEP = 12  # of PEDFE's clips, whose blinks and glances the coded stills lack
_PHOTO_SHARE = 0.4
_SHUT_GAP, _SHUT_WEIGHT = 0.15, 3  # eye widths between the lids, and how much more often such a frame is drawn
Change = Callable[[Portrait, np.random.Generator], Portrait]
_EYE_MOVEMENTS = {glances.with_glance: 0.5, glances.with_lowered_lids: 0.25}
_TRAITS = {traits.with_glasses: 0.15, traits.with_darker_skin: 0.2, traits.with_make_up: 0.15}

_IRIS_INPUT_SIZE, _IRIS_WIDTHS = 64, 2.3  # pixels and eye widths of the windows that the iris network was trained on
_OUTER_END, _INNER_END, _TOP, _BOTTOM = 0, 8, 12, 4  # indices in its eye contour

UNITS, EPOCHS, BATCH, LEARNING_RATE, WEIGHT_DECAY, INPUT_DROPOUT = (96, 64), 24, 128, 2e-3, 0.1, 0.05
_GAZE_WEIGHT = 2
_ERROR_SCALE = 0.03  # eye widths; a larger error, which may be the teacher's, counts linearly


def taught(sighting: Sighting) -> np.ndarray:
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


def as_outputs(places: np.ndarray, mesh: Mesh) -> np.ndarray:
    outputs = np.array(
        [untransform(of_eye, eye.matrix(1)) for of_eye, eye in zip(places, eye_windows(mesh), strict=True)]
    )
    outputs[1, :, 0] *= -1
    return as_network_saw(outputs, mesh)


def sightings_in(video: Path, step: int) -> Iterator[Sighting]:
    mesh = None
    for frame in islice(Video(video), 0, None, step):
        mesh = fit_mesh(frame, mesh.window) if mesh and mesh.is_face else middle_face(frame)
        if mesh and mesh.is_face:
            yield Sighting(frame, mesh)


def portraits_and_odds(shared: Path) -> tuple[list[Still], np.ndarray]:
    labels = read_labels()
    photos = list(read_stills(labels[labels["set"] != "pedfe"], shared))
    uncoded = labels.query("set == 'pedfe'").iloc[0]  # the codes are not used
    frames, weights = [], []
    for clip in sorted((shared / "pedfe/clips").glob("*.avi"))[::2]:
        for sighting in sightings_in(clip, _FRAME_STEP):
            frames.append(Still.cut(sighting.frame, sighting.mesh, uncoded))
            gap = _openings(as_outputs(taught(sighting), sighting.mesh)).mean()
            weights.append(_SHUT_WEIGHT if gap < _SHUT_GAP else 1)
    of_frames = (1 - _PHOTO_SHARE) * np.array(weights) / sum(weights)
    return photos + frames, np.append(np.full(len(photos), _PHOTO_SHARE / len(photos)), of_frames)


def make_examples(shared: Path, kept: Path) -> tuple[np.ndarray, np.ndarray]:
    if not kept.exists():
        rng, inputs, outputs = np.random.default_rng(SEED), [], []
        stills, odds = portraits_and_odds(shared)
        for _ in trange(SITTINGS, desc="Portraits", mininterval=10):
            face = stills[rng.choice(len(stills), p=odds)].portrait()
            face = _with_some(face, _EYE_MOVEMENTS, rng)
            face = face.warped(turned(face.vertices, rng))
            places = taught(Sighting(_frame(face.picture), Mesh(face.vertices, 0)))
            face = _with_some(face, _TRAITS, rng)
            for _ in range(SHOTS):
                frame = _frame(filmed(face, rng))
                sighting = Sighting(frame, fit_mesh(frame, rough_window(face, rng)))
                if sighting.mesh.is_face:
                    inputs.append(eye_inputs(sighting, *read_sites(sighting.mesh)).astype(np.float16))
                    outputs.append(_with_own_iris(places, face, sighting.mesh))
        kept.parent.mkdir(parents=True, exist_ok=True)
        np.savez(kept, inputs, outputs)
    inputs, outputs = np.load(kept).values()
    return inputs, outputs


def _with_own_iris(places: np.ndarray, face: Portrait, mesh: Mesh) -> np.ndarray:
    """The lids are placed by the camera's mesh, but gaze is the iris's place within the true eye."""
    outputs = as_outputs(places, mesh)
    outputs[:, IRIS] = as_outputs(places, Mesh(face.vertices, 0, mesh.mirrored))[:, IRIS]
    return outputs


def _with_some(face: Portrait, chances: Mapping[Change, float], rng: np.random.Generator) -> Portrait:
    for add, chance in chances.items():
        if rng.random() < chance:
            face = add(face, rng)
    return face


def _frame(picture: np.ndarray) -> Frame:
    return Frame.from_rgb(0, 0, picture.clip(0, 255).astype(np.uint8))


def _openings(outputs: np.ndarray) -> np.ndarray:
    return outputs[..., LOWER_LID, 1] - outputs[..., UPPER_LID, 1]


def fit(inputs: np.ndarray, outputs: np.ndarray) -> dict[str, np.ndarray]:
    torch.manual_seed(SEED)
    sample = inputs[::5].astype(np.float32)
    mean, spread = sample.mean(axis=0), sample.std(axis=0) + 1e-3
    rows = torch.from_numpy((inputs - mean) / spread).transpose(0, 1).contiguous()
    usual = outputs.mean(axis=0)
    truths = torch.from_numpy((outputs - usual) / _ERROR_SCALE).float().transpose(0, 1)
    is_open = torch.from_numpy(_openings(outputs) > _SHUT_GAP).T[..., None]  # a shut eye has no gaze

    sizes = [inputs.shape[-1], *UNITS, outputs[0, 0].size]
    weights = [torch.nn.Parameter(torch.randn(2, *shape) / shape[0] ** 0.5) for shape in pairwise(sizes)]
    biases = [torch.nn.Parameter(torch.zeros(2, 1, size)) for size in sizes[1:]]
    batches = [batch for _ in range(EPOCHS) for batch in torch.randperm(len(inputs)).split(BATCH)]
    optimiser = torch.optim.AdamW([*weights, *biases], weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=len(batches), pct_start=0.1)
    for batch in batches:
        first = relu(rows[:, batch] * dropout(torch.ones(inputs.shape[-1]), INPUT_DROPOUT) @ weights[0] + biases[0])
        second = relu(first @ weights[1] + biases[1])
        errors = (second @ weights[2] + biases[2]).unflatten(-1, (-1, 2)) - truths[:, batch]
        of_opening = errors[..., LOWER_LID, 1] - errors[..., UPPER_LID, 1]
        of_gaze = errors[..., IRIS, :] * is_open[:, batch]
        parts = errors[..., :IRIS, :], of_opening, _GAZE_WEIGHT * of_gaze
        loss = sum(smooth_l1_loss(part, torch.zeros_like(part)) for part in parts)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()

    # The standardising is folded into the weights.
    first, second, last = (layer.detach().numpy() for layer in weights)
    first_bias, second_bias, last_bias = (bias.detach().numpy() for bias in biases)
    first = (first / spread[..., None]).astype(np.float16)  # most of the file
    return {
        "first_weights": first,
        "first_bias": first_bias - mean[:, None] @ first.astype(np.float32),
        "second_weights": second,
        "second_bias": second_bias,
        "output_weights": _ERROR_SCALE * last,
        "output_bias": (_ERROR_SCALE * last_bias + usual.reshape(2, 1, -1)).astype(np.float32),
    }


def with_full_gaze(head: dict[str, np.ndarray], inputs: np.ndarray, outputs: np.ndarray) -> dict[str, np.ndarray]:
    """A fit shrinks what it is unsure of towards the mean. Gaze is stretched back, so that a glance keeps its size."""
    is_open = _openings(outputs).min(axis=1) > _SHUT_GAP
    taught_gaze = outputs[is_open, :, IRIS]
    found_gaze = np.array([apply_eye_head(head, row.astype(np.float32))[:, IRIS] for row in inputs[is_open]])
    middle = taught_gaze.mean(axis=0)
    stretch = taught_gaze.var(axis=0) / ((taught_gaze - middle) * (found_gaze - middle)).mean(axis=0)
    weights, bias = head["output_weights"].copy(), head["output_bias"].copy()
    columns = slice(2 * IRIS, None)
    weights[..., columns] *= stretch[:, None]
    bias[..., columns] = (middle + stretch * (bias[:, 0, columns] - middle))[:, None]
    return head | {"output_weights": weights, "output_bias": bias}


def natural_examples(shared: Path, kept: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    if not kept.exists():
        rows = [
            (
                eye_inputs(seen, *read_sites(seen.mesh)),
                as_outputs(taught(seen), seen.mesh),
                clip.stem,
            )
            for clip in sorted((shared / "natural/clips").glob("*.mp4"))
            for seen in islice(sightings_in(clip, 3), 40)
        ]
        np.savez(kept, *map(np.array, zip(*rows, strict=True)))
    inputs, outputs, clips = np.load(kept).values()
    return inputs, outputs, clips


def agreement(head: dict[str, np.ndarray], inputs: np.ndarray, outputs: np.ndarray, clips: np.ndarray) -> pd.DataFrame:
    """With the teacher, of the changes within each clip: the correlation, and the typical error in eye widths."""
    is_open = _openings(outputs).mean(axis=1) > _SHUT_GAP

    def measures(found: np.ndarray) -> pd.DataFrame:
        gaze = np.where(is_open[:, None, None], found[:, :, IRIS], np.nan)
        across, down = (gaze[:, 0, 0] - gaze[:, 1, 0]) / 2, gaze[..., 1].mean(axis=1)
        table = pd.DataFrame({"opening": _openings(found).mean(axis=1), "gaze across": across, "gaze down": down})
        return table - table.groupby(clips).transform("mean")

    ours, theirs = measures(np.array([apply_eye_head(head, row) for row in inputs])), measures(outputs)
    return pd.DataFrame({"correlation": ours.corrwith(theirs), "median error": (ours - theirs).abs().median()})


def main(shared: Path, work: Path) -> None:
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    examples = make_examples(shared, work / "eye examples.npz")
    head = with_full_gaze(fit(*examples), *examples)
    write_archive(Path("brow_lib/models/eyes.npz"), "brow eye head", 1, CREDIT, head.items())
    print(agreement(head, *natural_examples(shared, work / "natural eyes.npz")).round(3).to_string())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
