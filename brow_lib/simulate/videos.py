"""Videos of known facial motion, made by warping a neutral photo. The eyelids stay put.

`WarpedFace` moves one face, and `write_scene` writes a video of several side by side.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import av
import cv2
import numpy as np

from brow_lib.core.points import EYE_CORNER_VERTICES, TEN_POINTS, both, mesh_vertices
from brow_lib.io.frames import Frame, read_picture
from brow_lib.io.points_files import TEN_COLUMNS
from brow_lib.io.tables import open_table
from brow_lib.simulate.tracks import ease, pulse
from brow_lib.tracking.finding import find_faces

_PUPILS = [f"{side}_pupil_{axis}" for side in ("right", "left") for axis in "xy"]
_WIDTH, _HEIGHT, _EYES_AT = 320, 380, (160, 150)  # pixels of a photo cut down to the head
_EYE_DISTANCE = 85  # pixels; about the London photos'
_LIP_CORNERS = [TEN_POINTS.index(name) for name in both("lip_corner")]
_UPPER_LIDS = mesh_vertices(*both("upper_lid"))
_BROW_EDGE = [46, 53, 52, 65, 55, 285, 295, 282, 283, 276]  # the mesh's lower edge of the brows, from the left

# The warps, set by their look, in eye distances. A pair is where a movement begins to fade and where it ends.
_FOREHEAD, _TEMPLES, _OUTER_BROWS = (0.7, 1.3), (1.05, 1.35), (0.45, 0.95)
_ABOUT_LIPS, _PAST_CORNERS = (0.175, 0.525), (0.2, 0.6)
_MIDLINE, _MIN_LID_FOLD = 0.1, 0.08  # a thinner fold would turn over in a frown
_LIP_STRETCH = 0.6  # the share of the lips' width that stretches
_SMILE_OUT, _SMILE_UP = 0.8, 0.6  # the lip corner's direction

# A scene.
Script = Mapping[str, Sequence[float]]  # by action of `WarpedFace`, the times in seconds at which it starts
_SCENE_FRAME_RATE = 30
ACTION_SECONDS = 1.4
_PHASE_ENDS = (0.3, 1.0, ACTION_SECONDS)  # seconds from an action's start
_SCENE_AMPLITUDES = {"raise": 0.1, "smile": 0.14}  # eye distances: clear, and well within what faces do


class WarpedFace:
    """A frontal photo with its ten points and pupils. Amounts of each action are in eye distances.

    The actions are `raise`, `raise_right`, `draw` (the inner brows together), `lower` and `smile`.
    """

    def __init__(self, photo: np.ndarray, points: np.ndarray, pupils: np.ndarray) -> None:
        self.photo, self.points, self.pupils = photo, points, pupils
        self.eye_distance = float(np.linalg.norm(pupils[1] - pupils[0]))

    @cached_property
    def _vertices(self) -> np.ndarray:
        return self._on_face(find_faces(Frame.from_rgb(0, 0, self.photo))[0].vertices[:, :2])

    def displacement(self, action: str, places: np.ndarray) -> np.ndarray:
        """How far, in pixels, the skin at `places` moves for one eye distance of `action`."""
        x, y = np.moveaxis(self._on_face(places), -1, 0)
        if action == "smile":
            corners = self._on_face(self.points[_LIP_CORNERS])
            corner_x, corner_y = np.abs(corners[:, 0]).mean(), corners[:, 1].mean()
            reach = _fading(np.abs(y - corner_y), *_ABOUT_LIPS) * _fading(np.abs(x) - corner_x, *_PAST_CORNERS)
            sideways = reach * np.clip(x / (_LIP_STRETCH * corner_x), -1, 1)
            return self._in_picture(_SMILE_OUT * sideways, -_SMILE_UP * np.abs(sideways))
        # The skin stretches evenly from the lid to the brow's lower edge, and moves as one above it.
        lid, edge = self._vertices[_UPPER_LIDS, 1].mean(), np.interp(x, *self._vertices[_BROW_EDGE].T)
        stretch = np.clip((lid - y) / np.maximum(lid - edge, _MIN_LID_FOLD), 0, 1)
        reach = stretch * _fading(-y, *_FOREHEAD) * _fading(np.abs(x), *_TEMPLES)
        inner = reach * _fading(np.abs(x), *_OUTER_BROWS)
        zero = np.zeros_like(x)
        motions = {
            "raise": (zero, -reach),
            "raise_right": (zero, -reach * _fading(x, -_MIDLINE, _MIDLINE)),
            "draw": (-inner * np.clip(x / _MIDLINE, -1, 1), zero),
            "lower": (zero, inner),
        }
        return self._in_picture(*motions[action])

    def frames(
        self, times: np.ndarray, actions: Mapping[str, np.ndarray], noise: float = 2.0, seed: int = 0
    ) -> Iterator[Frame]:
        """A frame at each time, with sensor noise of `noise` grey levels."""
        height, width = self.photo.shape[:2]
        grid = np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1).astype(np.float32)
        fields = {action: self.displacement(action, grid).astype(np.float32) for action in actions}
        rng = np.random.default_rng(seed)
        grain = rng.normal(0, noise, (2 * height, width, 1)).repeat(3, axis=2).astype(np.float32)
        shown, warped = [0.0] * len(actions), self.photo
        for number, time in enumerate(times):
            amounts = [float(values[number]) for values in actions.values()]
            if amounts != shown:
                field = np.sum([a * motion for a, motion in zip(amounts, fields.values(), strict=True)], axis=0)
                shown, warped = amounts, cv2.remap(self.photo, *_inverse_warp(grid, field), cv2.INTER_CUBIC)
            top = rng.integers(height)
            yield Frame.from_rgb(number, float(time), cv2.add(warped, grain[top : top + height], dtype=cv2.CV_8U))

    def _on_face(self, places: np.ndarray) -> np.ndarray:
        return (places - self.pupils.mean(axis=0)) @ self._axes().T / self.eye_distance**2

    def _in_picture(self, across: np.ndarray, down: np.ndarray) -> np.ndarray:
        return np.stack([across, down], axis=-1) @ self._axes()

    def _axes(self) -> np.ndarray:
        x, y = self.pupils[1] - self.pupils[0]
        return np.array([[x, y], [-y, x]])


def warped_face(photo: np.ndarray) -> WarpedFace:
    """The largest face of any frontal photo, cut down to the head, with the points that the mesh gives it."""
    mesh = find_faces(Frame.from_rgb(0, 0, photo))[0]
    pupils = mesh.vertices[EYE_CORNER_VERTICES, :2].mean(axis=1)
    scale = _EYE_DISTANCE / np.linalg.norm(pupils[1] - pupils[0])
    shift = _EYES_AT - scale * pupils.mean(axis=0)
    head = cv2.warpAffine(
        photo, np.column_stack([scale * np.eye(2), shift]), (_WIDTH, _HEIGHT), borderMode=cv2.BORDER_REPLICATE
    )
    return WarpedFace(head, scale * mesh.points[: len(TEN_POINTS), :2] + shift, scale * pupils + shift)


def london_faces(folder: Path, every: int = 1) -> Iterator[WarpedFace]:
    """The London Set's photos, cut down to the head."""
    table = open_table(folder / "points.csv", TEN_COLUMNS, "image and the ten points")
    marks = table.numbers([*TEN_COLUMNS, *_PUPILS])[[*TEN_COLUMNS, *_PUPILS]].to_numpy().reshape(-1, 12, 2)
    for name, points in list(zip(table.text()["image"], marks, strict=True))[::every]:
        left, top = np.rint(points[10:].mean(axis=0) - _EYES_AT).astype(int)
        points = points - (left, top)
        yield WarpedFace(
            read_picture(folder / name)[top : top + _HEIGHT, left : left + _WIDTH].copy(), points[:10], points[10:]
        )


def write_scene(path: Path, people: Sequence[tuple[WarpedFace, Script]], seconds: float, seed: int = 0) -> Path:
    """Write a video in which each person, from the left, follows a script.

    Parameters
    ----------
    path
        An MP4 file.
    people
        Each one's photo, and when their "raise" and "smile" start. An action lasts 1.4 s.
    seconds
        The video's length.
    seed
        Of the camera's noise.
    """
    times = np.arange(round(seconds * _SCENE_FRAME_RATE)) / _SCENE_FRAME_RATE

    def amounts(script: Script) -> dict[str, np.ndarray]:
        return {
            action: _SCENE_AMPLITUDES[action]
            * sum((pulse(times, t, *np.add(t, _PHASE_ENDS)) for t in starts), 0 * times)
            for action, starts in script.items()
        }

    tiles = [face.frames(times, amounts(script), seed=seed + place) for place, (face, script) in enumerate(people)]
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream("libx264", _SCENE_FRAME_RATE, {"preset": "ultrafast", "crf": "20"})
        stream.codec_context.thread_count = 1  # so that the same scene gives the same file
        for number, frames in enumerate(zip(*tiles, strict=True)):
            picture = np.hstack([frame.rgb() for frame in frames])
            if number == 0:
                stream.height, stream.width = picture.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())
    return path


def _inverse_warp(grid: np.ndarray, field: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each pixel's skin came from. Steps are damped because the skin above the lids stretches severalfold."""
    source = grid - field
    for _ in range(8):
        source += 0.5 * (grid - cv2.remap(field, source[..., 0], source[..., 1], cv2.INTER_LINEAR) - source)
    return source[..., 0], source[..., 1]


def _fading(place: np.ndarray, fade_start: float, fade_end: float) -> np.ndarray:
    """A weight that falls smoothly from 1 at `fade_start` to 0 at `fade_end`."""
    return ease((fade_end - place) / (fade_end - fade_start))
