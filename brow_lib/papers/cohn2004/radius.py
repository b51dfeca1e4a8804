"""The smile paper's measure: the right lip corner's radius, and the phases of its longest rise (section 2.2.2)."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from brow_lib.core.points import both
from brow_lib.core.timeline import longest_stretch, runs
from brow_lib.core.tracks import Track
from brow_lib.papers.cohn2004.smoothing import smooth_t4253h

RADIUS_POINTS = both("eye_inner", "lip_corner")
# Both in mouth widths. On still faces noise makes rises of up to half the gate, with steps below the resolution.
AMPLITUDE_GATE = 0.01
_RESOLUTION = 0.01  # a second: about a fiftieth of a pixel a frame on a mouth 60 pixels wide

SMILE_RATE = 30.0  # the paper's; the smoother's reach is counted in frames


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


def radius_of(track: Track) -> tuple[np.ndarray, np.ndarray]:
    """Times, and the smoothed radius of the right lip corner."""
    times, points = longest_stretch(track, track.select(RADIUS_POINTS), SMILE_RATE)
    return times, smooth_t4253h(lip_radius(points))


def describe_smile(track: Track) -> dict[str, float]:
    """The smile's phases and `MEASURES`, all NaN where no rise passes the amplitude gate."""
    smile = find_smile(*radius_of(track)) or Smile(*[np.nan] * 5)
    return asdict(smile) | {"duration": smile.duration, "peak_duration": smile.peak_duration, "ratio": smile.ratio}


def phases_of(smile: pd.Series) -> pd.DataFrame:
    """A described smile as segments. The paper's peak is the apex."""
    bounds = smile[["onset_start", "onset_end", "offset_start", "offset_end"]].to_numpy(float)
    return pd.DataFrame({"phase": ["onset", "apex", "offset"], "start": bounds[:-1], "end": bounds[1:]}).dropna()
