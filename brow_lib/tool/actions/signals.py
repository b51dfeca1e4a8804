"""A face's signals: where its parts are on the upright head, smoothed and at one rate whatever the recording's."""

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from brow_lib.core.points import SIDES, both, mean_shape
from brow_lib.core.pose import Frontal, undo_pose
from brow_lib.core.tracks import Track, interpolate, runs, steady_times, stretches

SIGNAL_RATE = 30.0
SMOOTHING = 0.05  # seconds, as a Gaussian's deviation: it halves jitter and keeps a 0.2 s onset
QUICK_SMOOTHING = 0.02  # seconds, for the lids and lips: a blink or a syllable takes 0.2 s in all
_HEAD_SPEED_REACH = 0.4  # seconds, as a Gaussian's deviation
OPENINGS = {
    "eye_opening": (both("upper_lid"), both("lower_lid")),
    "mouth_opening": (("upper_lip_inner",), ("lower_lip_inner",)),
}
EYE_SPAN = float(np.ptp(mean_shape(both("eye_outer"))[:, 0]))  # eye distances between the outer corners
_STEADY_JITTER = 0.003  # eye distances; OpenFace has less
_USUAL_JITTER = 0.01  # eye distances; noisier points are smoothed more, up to three times as widely
# An eye is about 2.5 times as wide as the eyeball's radius. At a level gaze the iris lies above the eye's corners.
_GAZE_GAINS, _LEVEL_GAZE = (2.5, 2.5), -0.07
_HEIGHTS = ("brow_inner", "brow_middle", "brow_outer", "upper_lid", "lower_lid", "cheek", "nostril", "lip_corner")
_SPREADS = ("brow_inner", "nostril", "lip_corner")
_MIDLINE = ("upper_lip", "upper_lip_inner", "lower_lip_inner", "lower_lip", "chin")


def face_signals(track: Track) -> list[pd.DataFrame]:
    """A table for each tracked stretch, indexed by time.

    `<point>_height` is above the eye corners' usual level and `<point>_spread` out from the midline, in eye distances;
    `yaw` and `pitch` are in degrees. The tracker's gaze and skin signals are passed on.
    """
    columns = _places(track, undo_pose(track))
    columns |= {
        name: v for name, v in track.signals.items() if name.startswith("gaze") or name.endswith(("wrinkling", "shade"))
    }
    return _tables(track, columns, dict.fromkeys(columns, _smoothing(track, _jitter(track, columns))))


def action_signals(track: Track) -> list[pd.DataFrame]:
    """The same places, with all else that actions are read from: roll, the openings, gaze, appearance, cover and noise.

    `head_speed` is in degrees a second, over the second around each moment. `jitter` is how much more noise than
    a good tracker's the openings have, in eye distances.
    """
    frontal = undo_pose(track)
    columns = _places(track, frontal) | {"roll": frontal.angles[:, 2]}
    jitter = _jitter(track, columns)
    seconds = dict.fromkeys(columns, _smoothing(track, jitter))
    seen = {name: v for name, v in track.signals.items() if name.endswith(("_appearance", "_covered", "noise"))}
    seen |= _gaze(track, frontal)
    quick = {name: opening(track, name) for name in OPENINGS if _has_opening(track, name)}
    seconds |= dict.fromkeys(seen, SMOOTHING) | dict.fromkeys(quick, QUICK_SMOOTHING)
    tables = _tables(track, columns | seen | quick, seconds)
    for table in tables:
        turns = (np.diff(angle, prepend=angle[:1]) for angle in table[["yaw", "pitch"]].to_numpy().T)
        table["head_speed"] = gaussian_filter1d(np.hypot(*turns) * SIGNAL_RATE, _HEAD_SPEED_REACH * SIGNAL_RATE)
        table["jitter"] = np.float32(0 if "eye_opening" in track.signals else max(jitter - _STEADY_JITTER, 0))
    return tables


def _gaze(track: Track, frontal: Frontal) -> dict[str, np.ndarray]:
    """The line of sight against the camera's axis: the head's angle, and the eyes' within the head."""
    if not {"gaze_x", "gaze_y"} <= set(track.signals):
        return {}
    across, up = track.signals["gaze_x"], _LEVEL_GAZE - track.signals["gaze_y"]
    in_head = np.degrees(np.arcsin((np.column_stack([across, up]) * _GAZE_GAINS).clip(-1, 1)))
    return dict(zip(("gaze_yaw", "gaze_pitch"), (frontal.angles[:, :2] + in_head).T, strict=True))


def _has_opening(track: Track, name: str) -> bool:
    return {*OPENINGS[name][0], *OPENINGS[name][1], *both("eye_outer")} <= set(track.names)


def opening(track: Track, name: str) -> np.ndarray:
    """The gap between the lids or the lips in each frame, in eye distances: the tracker's own, or the points'."""
    if name in track.signals:
        return track.signals[name]
    return _gaps(track, name).mean(axis=1)


def eye_openings(track: Track) -> np.ndarray:
    """The right eye's and the left's. They differ as their points do, less what they differ by as a rule."""
    differences = (gaps := _gaps(track, "eye_opening")) - gaps.mean(axis=1, keepdims=True)
    return opening(track, "eye_opening")[:, None] + np.nan_to_num(
        differences - np.median(np.nan_to_num(differences), axis=0)
    )


def _gaps(track: Track, name: str) -> np.ndarray:
    upper, lower = map(track.select, OPENINGS[name])
    right, left = track.select(both("eye_outer")).transpose(1, 0, 2)
    return EYE_SPAN * np.linalg.norm(upper - lower, axis=2) / (np.linalg.norm(left - right, axis=1)[:, None] + 1e-9)


def _places(track: Track, frontal: Frontal) -> dict[str, np.ndarray]:
    def place(name: str, axis: int) -> np.ndarray:
        return frontal.points[:, track.names.index(name), axis]

    columns = {"yaw": frontal.angles[:, 0], "pitch": frontal.angles[:, 1]}
    middle = (place("right_eye_inner", 0) + place("left_eye_inner", 0)) / 2
    level = np.nanmedian([place(name, 1) for name in both("eye_inner")])
    for side, outwards in zip(SIDES, (-1, 1), strict=True):
        for part in (part for part in _HEIGHTS if f"{side}_{part}" in track.names):
            columns[f"{side}_{part}_height"] = level - place(f"{side}_{part}", 1)
        for part in (part for part in _SPREADS if f"{side}_{part}" in track.names):
            columns[f"{side}_{part}_spread"] = outwards * (place(f"{side}_{part}", 0) - middle)
    return columns | {f"{name}_height": level - place(name, 1) for name in _MIDLINE if name in track.names}


def _smoothing(track: Track, jitter: float) -> float:
    return SMOOTHING * float(np.clip((jitter / _USUAL_JITTER) ** 2 * track.step * SIGNAL_RATE, 1, 3))


def _tables(track: Track, columns: dict[str, np.ndarray], seconds: dict[str, float]) -> list[pd.DataFrame]:
    tables = []
    for rows in stretches(track):
        times = steady_times(track.times[rows], SIGNAL_RATE)
        values = np.empty((len(columns), len(times)), np.float32)
        for row, (name, column) in zip(values, columns.items(), strict=True):
            row[:] = resample(track.times[rows], column[rows], times, seconds[name])
        tables.append(pd.DataFrame(values.T, times, list(columns), copy=False))
    return tables


def smooth(values: np.ndarray, seconds: float, rate: float = SIGNAL_RATE) -> np.ndarray:
    """A Gaussian filter of one series, whose ends are held."""
    return gaussian_filter1d(values, seconds * rate, output=float, mode="nearest", radius=int(4 * seconds * rate) + 1)


def _jitter(track: Track, columns: dict[str, np.ndarray]) -> float:
    """The deviation of the inner brows' frame-to-frame noise. The median leaves real onsets out."""
    heights = np.array([columns[name] for name in both("brow_inner_height")])[:, track.tracked]
    return float(np.median(np.abs(np.diff(heights, 2))) / 0.6745 / np.sqrt(6)) if heights.shape[1] > 10 else 0.0


def resample(times: np.ndarray, values: np.ndarray, at: np.ndarray, seconds: float) -> np.ndarray:
    """Smoothed on a finer grid first, so that every frame of a fast recording counts."""
    fine = interpolate(times, values, at[0] + np.arange(4 * len(at)) / (4 * SIGNAL_RATE))
    return smooth(fine, seconds, 4 * SIGNAL_RATE)[::4]


_NOISIEST = 0.2  # pixel noise as a share of the face's contrast; ordinary video has under 0.05
_GLIMPSE = 0.2  # seconds; a shorter cover is a flicker of the detector, and a shorter view is of no use


def is_unseen(signals: pd.DataFrame, region: str) -> np.ndarray:
    """For each frame. `region` is "brows", "eyes", "cheeks", "mouth" or "head", and is seen unless the track says."""
    unseen = np.zeros(len(signals), bool)
    if f"{region}_covered" in signals:
        unseen |= signals[f"{region}_covered"].to_numpy() > 0
    if "noise" in signals:
        unseen |= signals["noise"].to_numpy() > _NOISIEST
    for value in (True, False):
        for first, stop in runs(unseen == value):
            if stop - first < min(_GLIMPSE * SIGNAL_RATE, len(unseen) / 2):
                unseen[first:stop] = not value
    return unseen
