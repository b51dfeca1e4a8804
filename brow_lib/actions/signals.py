"""A face's signals: where its parts are on the upright head, smoothed and at one rate whatever the recording's."""

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from brow_lib.core.points import SIDES, both
from brow_lib.core.pose import undo_pose
from brow_lib.core.timeline import interpolate, steady_times, stretches
from brow_lib.core.tracks import Track

SIGNAL_RATE = 30.0
SMOOTHING = 0.05  # seconds, as a Gaussian's deviation: it halves jitter and keeps a 0.2 s onset
_USUAL_JITTER = 0.01  # eye distances; noisier points are smoothed more, up to three times as widely
_HEIGHTS = ("brow_inner", "brow_middle", "brow_outer", "upper_lid", "lower_lid", "cheek", "nostril", "lip_corner")
_SPREADS = ("brow_inner", "nostril", "lip_corner")
_MIDLINE = ("upper_lip", "upper_lip_inner", "lower_lip_inner", "lower_lip", "chin")


def face_signals(track: Track) -> list[pd.DataFrame]:
    """A table for each tracked stretch, indexed by time.

    `<point>_height` is above the eye corners' usual level and `<point>_spread` out from the midline, in eye distances;
    `yaw` and `pitch` are in degrees. The tracker's gaze and skin signals are passed on.
    """
    frontal = undo_pose(track)

    def place(name: str, axis: int) -> np.ndarray:
        return frontal.points[:, track.names.index(name), axis]

    columns = {"yaw": frontal.angles[:, 0], "pitch": frontal.angles[:, 1]}
    middle = (place("right_eye_inner", 0) + place("left_eye_inner", 0)) / 2
    level = np.nanmedian([place(name, 1) for name in both("eye_inner")])
    for side, outwards in zip(SIDES, (-1, 1), strict=True):
        for part in (part for part in _HEIGHTS if f"{side}_{part}" in track.names):
            columns[f"{side}_{part}_height"] = level - place(f"{side}_{part}", 1)
        for part in _SPREADS:
            columns[f"{side}_{part}_spread"] = outwards * (place(f"{side}_{part}", 0) - middle)
    columns |= {f"{name}_height": level - place(name, 1) for name in _MIDLINE if name in track.names}
    columns |= {
        name: v for name, v in track.signals.items() if name.startswith("gaze") or name.endswith(("wrinkling", "shade"))
    }

    jitter = _jitter(
        columns["right_brow_inner_height"][track.tracked], columns["left_brow_inner_height"][track.tracked]
    )
    seconds = SMOOTHING * float(np.clip((jitter / _USUAL_JITTER) ** 2 * track.step * SIGNAL_RATE, 1, 3))
    tables = []
    for rows in stretches(track):
        times = steady_times(track.times[rows], SIGNAL_RATE)
        values = np.empty((len(columns), len(times)), np.float32)
        for row, column in zip(values, columns.values(), strict=True):
            row[:] = _resample(track.times[rows], column[rows], times, seconds)
        tables.append(pd.DataFrame(values.T, times, list(columns), copy=False))
    return tables


def smooth(values: np.ndarray, seconds: float, rate: float = SIGNAL_RATE) -> np.ndarray:
    """A Gaussian filter of one series, whose ends are held."""
    return gaussian_filter1d(values, seconds * rate, output=float, mode="nearest", radius=int(4 * seconds * rate) + 1)


def _jitter(*series: np.ndarray) -> float:
    """The deviation of frame-to-frame noise. The median leaves real onsets out."""
    return float(np.median(np.abs(np.diff(series, 2))) / 0.6745 / np.sqrt(6)) if len(series[0]) > 10 else 0.0


def _resample(times: np.ndarray, values: np.ndarray, at: np.ndarray, seconds: float) -> np.ndarray:
    """Smoothed on a finer grid first, so that every frame of a fast recording counts."""
    fine = interpolate(times, values, at[0] + np.arange(4 * len(at)) / (4 * SIGNAL_RATE))
    return smooth(fine, seconds, 4 * SIGNAL_RATE)[::4]
