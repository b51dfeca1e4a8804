"""The conditions in which a face is seen, and each action's limits in them.

Beyond a limit, half of the action's events are lost, and it counts as unseen. The view is clear where few are.
`make limits` measures both on degraded clips; see docs/quality.md.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy.ndimage import median_filter

from brow_lib.core.points import SIDES, both
from brow_lib.core.shipped import shipped_file
from brow_lib.core.tracks import PICTURE_RATE, Source, Track, interpolate
from brow_lib.tool.actions.signals import SIGNAL_RATE, without_glimpses

UNSEEN, UNCLEAR = "unseen", "unclear"  # what lies beyond each of an action's two limits
# How many values a condition's median is taken over. Detail varies with the pose, while compression stays as it is.
_STEADY_VALUES = {"eye_distance": 61, "noise": 31, "sharpness": 31, "detail": 151}
_TURN_FRAMES = 15  # a head turns faster than the others change
_RATE_FRAMES = 15
_MIN_PIXELS = 3  # between the eyes; points that lie closer are in another unit
_MAX_NOISE_FOR_DETAIL = 0.08  # grain has as little diagonal structure as a compressed face
_MIN_UNSEEN, _MIN_SEEN = 0.3, 1.5  # seconds; a view that wavers about a limit shows nothing that can be counted
# Talking makes these shapes too, so they can be counted only where speech can be seen.
_SPEECH_SHAPES = ("AU18", "AU25", "AU26")


@dataclass(frozen=True)
class Condition:
    name: str
    more_is_better: bool
    complaint: str  # with a place for its value


CONDITIONS = (
    Condition("eye_distance", True, "the eyes are only {:.0f} pixels apart"),
    Condition(PICTURE_RATE, True, "a rate of {:.2g} pictures a second"),
    Condition("turn", False, "the head is turned by {:.0f} degrees"),
    Condition("noise", False, "the picture is noisy"),
    Condition("sharpness", True, "the face is blurred"),
    Condition("detail", True, "the face is heavily compressed"),
)
_NAMES = [condition.name for condition in CONDITIONS]
_SIGNS = np.array([1 if condition.more_is_better else -1 for condition in CONDITIONS])


@cache
def limits() -> dict[str, Mapping[str, Mapping[str, float]]]:
    """By `UNSEEN` or `UNCLEAR`, action and condition."""
    return dict(json.loads(shipped_file("tool/models/limits.json").read_text(encoding="utf-8")))


@dataclass(frozen=True)
class View:
    """How well a face is seen, in each of the signals' frames."""

    values: np.ndarray  # (frames, CONDITIONS); NaN where the input does not say, which is within every limit

    @classmethod
    def of(cls, track: Track, times: np.ndarray, step: float, yaw: np.ndarray | None = None) -> Self:
        """`track` is a stretch without a gap, `step` the whole recording's, and `yaw` is given at `times`."""
        if not step:  # the limits are those of events in video, and a photo's scores hold beyond them
            return cls.at_rate(len(times), np.nan)

        slow = _of_picture(track) | {"eye_distance": eye_distances(track)}
        columns = {name: _steadied(track.times, values, times, _STEADY_VALUES[name]) for name, values in slow.items()}
        columns[PICTURE_RATE] = interpolate(track.times, _picture_rates(track, step), times)
        if yaw is not None and "nose_tip" in track.names:  # the ten points tell little of a turn
            columns["turn"] = _running_median(np.abs(yaw), _TURN_FRAMES)
        unknown = np.full(len(times), np.nan)
        return cls(np.column_stack([columns.get(name, unknown) for name in _NAMES]).astype(np.float32))

    @classmethod
    def at_rate(cls, frames: int, rate: float) -> Self:
        """Of a face of which nothing else is known."""
        return cls(np.where(np.array(_NAMES) == PICTURE_RATE, rate, np.full((frames, 1), np.nan)))

    def __getitem__(self, rows: slice) -> "View":
        return View(self.values[rows])

    def condition(self, name: str) -> np.ndarray:
        return self.values[:, _NAMES.index(name)].astype(float)

    def beyond(self, code: str, level: str = UNSEEN) -> np.ndarray:
        """For each frame and condition, whether it is beyond the action's limit."""
        of_action = limits()[level].get(code, {})
        bounds = np.array([of_action.get(name, np.nan) for name in _NAMES])
        is_beyond = _SIGNS * (self.values - bounds) < 0
        if code in _SPEECH_SHAPES:
            is_beyond |= self.beyond("speech", level)
        return is_beyond

    def hides(self, code: str) -> np.ndarray:
        """For each frame, whether the action is unseen."""
        return without_glimpses(np.any(self.beyond(code), axis=1), _MIN_UNSEEN * SIGNAL_RATE, _MIN_SEEN * SIGNAL_RATE)


def eye_distances(track: Track) -> np.ndarray:
    """Pixels between the middles of the eyes in each frame, as if the head were not turned; NaN in any other unit."""
    if track.source is Source.UNKNOWN or not set(both("eye_inner", "eye_outer")) <= set(track.names):
        return np.full(len(track), np.nan)
    right, left = ([track.names.index(f"{side}_eye_{end}") for end in ("inner", "outer")] for side in SIDES)
    distances = np.linalg.norm((track.points[:, left] - track.points[:, right]).mean(axis=1), axis=1)
    if track.depth is not None:
        distances = np.hypot(distances, (track.depth[:, left] - track.depth[:, right]).mean(axis=1))
    return np.where(distances > _MIN_PIXELS, distances, np.nan)


def _of_picture(track: Track) -> dict[str, np.ndarray]:
    """What the default tracker says of the picture. The flat sides of a cover would pass for blur and compression."""
    if "noise" not in track.signals:
        return {}
    is_covered = np.zeros(len(track), bool)
    for name, values in track.signals.items():
        if name.endswith("_covered"):
            is_covered |= values > 0
    noise = track.signals["noise"]
    is_unknown = {"sharpness": is_covered, "detail": is_covered | (noise > _MAX_NOISE_FOR_DETAIL)}
    known = {name: np.where(rows, np.nan, track.signals.get(name, np.nan)) for name, rows in is_unknown.items()}
    return known | {"noise": noise}


def _picture_rates(track: Track, step: float) -> np.ndarray:
    """That of the pictures that differ, where the tracker could tell it, or else of the rows."""
    steps = np.gradient(track.times) if len(track) > 1 else np.full(1, step)
    of_rows = 1 / _running_median(steps, _RATE_FRAMES)
    return np.fmin(of_rows, track.signals.get(PICTURE_RATE, np.nan))


def _steadied(times: np.ndarray, values: np.ndarray, at: np.ndarray, count: int) -> np.ndarray:
    """A running median of the values that differ, so that a frame which is held counts once."""
    is_new = np.isfinite(values) & (np.diff(values, prepend=np.nan) != 0)
    if not is_new.any():
        return np.full(len(at), np.nan)
    return np.interp(at, times[is_new], _running_median(values[is_new], count))


def _running_median(values: np.ndarray, frames: int) -> np.ndarray:
    if len(values) <= frames:
        return np.full(len(values), np.median(values))
    return median_filter(values, frames, mode="reflect")
