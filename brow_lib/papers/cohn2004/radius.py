"""Section 2.2.2, equation 2.1: the lip corner's radius, its smoothing, and the phases of its longest rise."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy.ndimage import convolve1d, median_filter, uniform_filter1d

from brow_lib.core.points import both
from brow_lib.core.tracks import Track, longest_stretch, runs
from brow_lib.papers.cohn2004.settings import OUR_READING, SmileSettings

RADIUS_POINTS = both("eye_inner", "lip_corner")
_MEAN_FRAMES = 5
_SMILE_COLUMNS = (
    "onset_start",
    "onset_end",
    "offset_start",
    "offset_end",
    "amplitude",
    "duration",
    "peak_duration",
    "ratio",
)
_HANNING = np.array([0.25, 0.5, 0.25])  # the H of T4253H


@dataclass(frozen=True)
class Smile:
    """Times in seconds, and the onset's amplitude in mouth widths. The offset is NaN if the clip ends before one."""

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


def lip_radius(points: np.ndarray, settings: SmileSettings = OUR_READING) -> np.ndarray:
    """Equation 2.1: from the first frame's mouth centre to the lip corner.

    The centre moves, turns and scales with the inner eye corners.

    Parameters
    ----------
    points : ndarray of shape (frames, 4, 2)
        Pixels, in the order of `RADIUS_POINTS`.
    settings : SmileSettings

    Returns
    -------
    ndarray of shape (frames,)
        First-frame mouth widths, so 0.5 at first.
    """
    # As complex numbers, one division undoes the eye corners' turn and scale.
    right_eye, left_eye, right_lip, left_lip = (points @ (1, 1j)).T
    right_lip = (right_lip - right_eye) / (left_eye - right_eye)
    left_lip = (left_lip - right_eye) / (left_eye - right_eye)
    centre, width = (right_lip[0] + left_lip[0]) / 2, np.abs(left_lip[0] - right_lip[0])
    return np.abs((right_lip if settings.lip_corner == "right" else left_lip) - centre) / width


def raw_radius_of(track: Track, settings: SmileSettings = OUR_READING) -> tuple[np.ndarray, np.ndarray]:
    """As `radius_of`, before any smoothing."""
    times, points = longest_stretch(track, track.select(RADIUS_POINTS), settings.frame_rate)
    return times, lip_radius(points, settings)


def radius_of(track: Track, settings: SmileSettings = OUR_READING) -> tuple[np.ndarray, np.ndarray]:
    """A track's smoothed radius (section 2.2.2).

    Parameters
    ----------
    track : Track
        Only its longest stretch without a gap is used.
    settings : SmileSettings

    Returns
    -------
    times : ndarray of shape (frames,)
        Seconds, at the settings' frame rate.
    radius : ndarray of shape (frames,)
        Mouth widths.
    """
    times, radius = raw_radius_of(track, settings)
    if settings.smoother == "mean":
        return times, uniform_filter1d(radius, _MEAN_FRAMES, mode="nearest")
    return times, smooth_t4253h(radius) if settings.smoother == "T4253H" else radius


def find_smile(times: np.ndarray, radius: np.ndarray, settings: SmileSettings = OUR_READING) -> Smile | None:
    """The onset is the longest unbroken increase, and the offset the longest decrease after it (section 2.2.2).

    Parameters
    ----------
    times, radius : ndarray of shape (frames,)
        As `radius_of` gives them.
    settings : SmileSettings

    Returns
    -------
    Smile or None
        None if no increase reaches the settings' `least_amplitude`.
    """
    onset = _chosen_rise(times, radius, settings)
    if onset is None:
        return None
    start, end = onset
    offset = _chosen_rise(times[end:], -radius[end:], settings)
    offset_start, offset_end = times[end:][list(offset)] if offset else (np.nan, np.nan)
    return Smile(times[start], times[end], offset_start, offset_end, radius[end] - radius[start])


def _chosen_rise(times: np.ndarray, values: np.ndarray, settings: SmileSettings) -> tuple[int, int] | None:
    """The first and last frame of the longest, or the largest, unbroken increase. The other measure breaks a tie."""

    def rank(rise: tuple[int, int]) -> tuple[float, float]:
        length, size = rise[1] - rise[0], values[rise[1]] - values[rise[0]]
        return (length, size) if settings.onset == "longest" else (size, length)

    rises = runs(np.diff(values) > settings.least_speed * np.diff(times))
    above_noise = [(first, last) for first, last in rises if values[last] - values[first] >= settings.least_amplitude]
    return max(above_noise, key=rank, default=None)


def describe_smile(track: Track, settings: SmileSettings = OUR_READING) -> dict[str, float]:
    """Section 2.2.2 in one call: a track's smile, as a row of a table.

    Parameters
    ----------
    track : Track
    settings : SmileSettings

    Returns
    -------
    dict
        The fields of `Smile`, `duration` and `peak_duration` in seconds, and `ratio` in seconds a mouth width.
        All are NaN where there is no onset.
    """
    smile = find_smile(*radius_of(track, settings), settings) or Smile(np.nan, np.nan, np.nan, np.nan, np.nan)
    return {name: getattr(smile, name) for name in _SMILE_COLUMNS}


def describe_smiles(
    clips: pd.DataFrame, tracks: Mapping[str, Track], settings: SmileSettings = OUR_READING
) -> pd.DataFrame:
    """`describe_smile` for every clip that has a track.

    Parameters
    ----------
    clips : DataFrame
        With `recording`.
    tracks : mapping of str to Track
        By recording.
    settings : SmileSettings

    Returns
    -------
    DataFrame
        Those clips, with the columns of `describe_smile`.
    """
    tracked = clips[clips["recording"].isin(list(tracks))]
    rows = [describe_smile(tracks[name], settings) for name in tracked["recording"]]
    return tracked.join(pd.DataFrame(rows, tracked.index, _SMILE_COLUMNS, float))


def phases_of(smile: pd.Series) -> pd.DataFrame:
    """A described smile as segments. The paper's peak is the apex.

    Parameters
    ----------
    smile : Series
        With the fields that `describe_smile` gives.

    Returns
    -------
    DataFrame
        `phase`, and `start` and `end` in seconds.
    """
    bounds = smile[["onset_start", "onset_end", "offset_start", "offset_end"]].to_numpy(float)
    return pd.DataFrame({"phase": ["onset", "apex", "offset"], "start": bounds[:-1], "end": bounds[1:]}).dropna()


def smooth_t4253h(values: ArrayLike) -> np.ndarray:
    """Velleman's "4253H, twice": running medians of 4, 2, 5 and 3, a Hanning filter, and the same on the residuals.

    It removes spikes and keeps edges (Cohn and Schmidt, section 2.2.2).

    Parameters
    ----------
    values : array-like of shape (frames,)
        Evenly spaced, with none missing.

    Returns
    -------
    ndarray of shape (frames,)
        In the same unit. A series of under five values is returned as it is.
    """
    series = np.array(values, float)
    if series.ndim != 1 or not np.isfinite(series).all():
        raise ValueError("smooth_t4253h needs one series without missing values.")
    if len(series) < 5:
        return series
    smooth = _smooth_once(series)
    return smooth + _smooth_once(series - smooth)


def _smooth_once(series: np.ndarray) -> np.ndarray:
    """Every window shrinks towards the ends, so that it stays centred."""
    # A median of four falls between two frames, and the median of two brings it back onto them.
    between = np.r_[series[:2].mean(), np.median(sliding_window_view(series, 4), axis=1), series[-2:].mean()]
    after_42 = np.r_[series[0], (between[:-1] + between[1:]) / 2, series[-1]]
    after_5 = median_filter(after_42, 5, mode="nearest")
    after_5[[1, -2]] = np.median(after_42[:3]), np.median(after_42[-3:])
    after_3 = median_filter(after_5, 3, mode="nearest")
    for end, second, third in ((0, 1, 2), (-1, -2, -3)):  # Tukey's end-point rule
        after_3[end] = np.median([after_3[end], after_3[second], 3 * after_3[second] - 2 * after_3[third]])
    return np.r_[after_3[0], convolve1d(after_3, _HANNING)[1:-1], after_3[-1]]
