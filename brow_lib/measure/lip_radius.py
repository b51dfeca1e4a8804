"""The smile paper's measure: the right lip corner's radius, and the phases of its longest rise (section 2.2.2)."""

from dataclasses import dataclass

import numpy as np

from brow_lib.measure.timeline import runs
from brow_lib.points import both

RADIUS_POINTS = both("eye_inner", "lip_corner")
# Both in mouth widths. On still faces noise makes rises of up to half the gate, with steps below the resolution.
AMPLITUDE_GATE = 0.01
_RESOLUTION = 0.01  # a second: about a fiftieth of a pixel a frame on a mouth 60 pixels wide


@dataclass(frozen=True)
class Smile:
    """Times in seconds. The offset's are NaN where the clip ends before one."""

    onset_start: float
    onset_end: float
    offset_start: float
    offset_end: float
    amplitude: float

    @property
    def duration(self) -> float:
        return self.onset_end - self.onset_start

    @property
    def peak_duration(self) -> float:
        return self.offset_start - self.onset_end

    @property
    def ratio(self) -> float:
        return self.duration / self.amplitude


def lip_radius(points: np.ndarray) -> np.ndarray:
    """From the first frame's mouth centre to the right lip corner, in first-frame mouth widths, so 0.5 at first.

    `points` is (frames, 4, 2), in the order of `RADIUS_POINTS`. The centre moves, turns and scales with the
    inner eye corners.
    """
    right_eye, left_eye, *lips = (points @ (1, 1j)).T
    right_lip, left_lip = ((lip - right_eye) / (left_eye - right_eye) for lip in lips)
    return np.abs(right_lip - (right_lip[0] + left_lip[0]) / 2) / np.abs(left_lip[0] - right_lip[0])


def find_smile(times: np.ndarray, radius: np.ndarray) -> Smile | None:
    """The onset is the longest unbroken increase, and the offset the longest decrease after it."""
    onset = _longest_rise(times, radius)
    if onset is None:
        return None
    start, end = onset
    offset = _longest_rise(times[end:], -radius[end:])
    offset_start, offset_end = times[end:][list(offset)] if offset else (np.nan, np.nan)
    return Smile(times[start], times[end], offset_start, offset_end, radius[end] - radius[start])


def _longest_rise(times: np.ndarray, values: np.ndarray) -> tuple[int, int] | None:
    """Its first and last frame. Ties go to the larger rise."""
    rises = runs(np.diff(values) > _RESOLUTION * np.diff(times))
    real = [(first, last) for first, last in rises if values[last] - values[first] >= AMPLITUDE_GATE]
    return max(real, key=lambda rise: (rise[1] - rise[0], values[rise[1]] - values[rise[0]]), default=None)
