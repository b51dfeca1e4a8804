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
_ROLL_SMOOTHING = 0.005  # seconds; every frame shows the roll well, and a tremor is fast
_HEAD_SPEED_REACH = 0.4  # seconds, as a Gaussian's deviation
OPENINGS = {
    "eye_opening": (both("upper_lid"), both("lower_lid")),
    "mouth_opening": (("upper_lip_inner",), ("lower_lip_inner",)),
}
EYE_SPAN = float(np.ptp(mean_shape(both("eye_outer"))[:, 0]))  # eye distances between the outer corners
_STEADY_JITTER = 0.003  # eye distances; OpenFace has less
_USUAL_JITTER = 0.01  # eye distances; noisier points are smoothed more, up to three times as widely
_USUAL_CLOSED_GAP = 0.025  # eye distances between closed lips, as the default tracker sees them
_HALF_TRUSTED_SECONDS = 0.1  # of closed lips, from which half of a person's own gap is believed
_CLOSED_PERCENTILE = 25  # of their gaps; in talk the gap lags behind lips that meet for a moment
_GLIMPSE = 0.2  # seconds; a shorter cover is a flicker of the detector, and a shorter view is of no use
_GAZE_GAINS = (2.5, 2.5)  # across and up: an eye is about 2.5 times as wide as the eyeball's radius
_LEVEL_GAZE = -0.07  # at a level gaze the iris lies above the eye's corners
_HEIGHTS = ("brow_inner", "brow_middle", "brow_outer", "upper_lid", "lower_lid", "cheek", "nostril", "lip_corner")
_SPREADS = ("brow_inner", "nostril", "lip_corner")
_MIDLINE = ("upper_lip", "upper_lip_inner", "lower_lip_inner", "lower_lip", "chin")


def face_signals(track: Track) -> list[pd.DataFrame]:
    """A table for each tracked stretch, indexed by time.

    `<point>_height` is above the eye corners' usual level and `<point>_spread` out from the midline, in eye distances;
    `yaw` and `pitch` are in degrees. The tracker's gaze and skin signals are passed on.
    """
    columns = _places(track, undo_pose(track))
    for name, values in track.signals.items():
        if name.startswith("gaze") or name.endswith(("wrinkling", "shade")):
            columns[name] = values
    smoothing = _smoothing(track, _jitter(track, columns))
    return _tables(track, columns, dict.fromkeys(columns, smoothing))


def action_signals(track: Track) -> list[pd.DataFrame]:
    """The same places, with all else that actions are read from: roll, the openings, gaze, appearance, cover and noise.

    `head_speed` is in degrees a second, over the second around each moment. `jitter` is how much more noise than
    a good tracker's the openings have, and `extra_gap` how much further than usual the closed lips seem apart. Both are
    in eye distances.
    """
    frontal = undo_pose(track)
    places = _places(track, frontal) | {"roll": frontal.angles[:, 2]}
    from_picture = {
        name: values for name, values in track.signals.items() if name.endswith(("_appearance", "_covered", "noise"))
    }
    from_picture |= _gaze(track, frontal)
    openings = {name: opening(track, name) for name in OPENINGS if _has_opening(track, name)}

    jitter = _jitter(track, places)
    smoothing = dict.fromkeys(places, _smoothing(track, jitter))
    smoothing |= dict.fromkeys(from_picture, SMOOTHING)
    smoothing |= dict.fromkeys([*openings, "AU25_appearance"], QUICK_SMOOTHING)
    smoothing["roll"] = _ROLL_SMOOTHING
    tables = _tables(track, places | from_picture | openings, smoothing)

    extra_jitter = 0 if "eye_opening" in track.signals else max(jitter - _STEADY_JITTER, 0)
    extra_gap = _extra_gap(track)
    for table in tables:
        table["head_speed"] = _head_speed(table)
        table["jitter"] = np.float32(extra_jitter)
        table["extra_gap"] = np.float32(extra_gap)
    return tables


def _extra_gap(track: Track) -> float:
    """The mesh parts closed lips, and the further the fuller they are. Only their appearance tells when they meet."""
    if not {"mouth_opening", "AU25_appearance", "mouth_covered"} <= set(track.signals):
        return 0.0
    is_closed = (track.signals["AU25_appearance"] < 0) & (track.signals["mouth_covered"] < 0)
    gaps = track.signals["mouth_opening"][is_closed]
    if not len(gaps):
        return 0.0
    seconds = len(gaps) * track.step
    trust = seconds / (seconds + _HALF_TRUSTED_SECONDS)
    return trust * float(np.percentile(gaps, _CLOSED_PERCENTILE) - _USUAL_CLOSED_GAP)


def _head_speed(table: pd.DataFrame) -> np.ndarray:
    angles = table[["yaw", "pitch"]].to_numpy()
    yaw_steps, pitch_steps = np.diff(angles, axis=0, prepend=angles[:1]).T
    speed = np.hypot(yaw_steps, pitch_steps) * SIGNAL_RATE
    return gaussian_filter1d(speed, _HEAD_SPEED_REACH * SIGNAL_RATE)


def _gaze(track: Track, frontal: Frontal) -> dict[str, np.ndarray]:
    """The line of sight against the camera's axis: the head's angle, and the eyes' within the head."""
    if not {"gaze_x", "gaze_y"} <= set(track.signals):
        return {}
    across = track.signals["gaze_x"]
    up = _LEVEL_GAZE - track.signals["gaze_y"]
    sines = (np.column_stack([across, up]) * _GAZE_GAINS).clip(-1, 1)
    gaze = frontal.angles[:, :2] + np.degrees(np.arcsin(sines))
    return {"gaze_yaw": gaze[:, 0], "gaze_pitch": gaze[:, 1]}


def _has_opening(track: Track, name: str) -> bool:
    upper_names, lower_names = OPENINGS[name]
    return {*upper_names, *lower_names, *both("eye_outer")} <= set(track.names)


def opening(track: Track, name: str) -> np.ndarray:
    """The gap between the lids or the lips in each frame, in eye distances: the tracker's own, or the points'."""
    if name in track.signals:
        return track.signals[name]
    return _gaps(track, name).mean(axis=1)


def eye_openings(track: Track) -> np.ndarray:
    """The right eye's and the left's. They differ as their points do, less what they differ by as a rule."""
    gaps = _gaps(track, "eye_opening")
    differences = gaps - gaps.mean(axis=1, keepdims=True)
    usual_differences = np.median(np.nan_to_num(differences), axis=0)
    return opening(track, "eye_opening")[:, None] + np.nan_to_num(differences - usual_differences)


def _gaps(track: Track, name: str) -> np.ndarray:
    upper_names, lower_names = OPENINGS[name]
    gaps = np.linalg.norm(track.select(upper_names) - track.select(lower_names), axis=2)
    right, left = track.select(both("eye_outer")).transpose(1, 0, 2)
    eye_span = np.linalg.norm(left - right, axis=1)[:, None]
    return EYE_SPAN * gaps / (eye_span + 1e-9)


def _places(track: Track, frontal: Frontal) -> dict[str, np.ndarray]:
    def place(name: str, axis: int) -> np.ndarray:
        return frontal.points[:, track.names.index(name), axis]

    columns = {"yaw": frontal.angles[:, 0], "pitch": frontal.angles[:, 1]}
    middle = (place("right_eye_inner", 0) + place("left_eye_inner", 0)) / 2
    level = np.nanmedian([place(name, 1) for name in both("eye_inner")])
    for side, outwards in zip(SIDES, (-1, 1), strict=True):
        for part in _HEIGHTS:
            name = f"{side}_{part}"
            if name in track.names:
                columns[f"{name}_height"] = level - place(name, 1)
        for part in _SPREADS:
            name = f"{side}_{part}"
            if name in track.names:
                columns[f"{name}_spread"] = outwards * (place(name, 0) - middle)
    for name in _MIDLINE:
        if name in track.names:
            columns[f"{name}_height"] = level - place(name, 1)
    return columns


def _smoothing(track: Track, jitter: float) -> float:
    widening = (jitter / _USUAL_JITTER) ** 2 * track.step * SIGNAL_RATE
    return SMOOTHING * float(np.clip(widening, 1, 3))


def _tables(track: Track, columns: dict[str, np.ndarray], smoothing: dict[str, float]) -> list[pd.DataFrame]:
    tables = []
    for rows in stretches(track):
        times = steady_times(track.times[rows], SIGNAL_RATE)
        values = np.empty((len(columns), len(times)), np.float32)
        for number, (name, column) in enumerate(columns.items()):
            values[number] = resample(track.times[rows], column[rows], times, smoothing[name])
        tables.append(pd.DataFrame(values.T, index=times, columns=list(columns), copy=False))
    return tables


def smooth(values: np.ndarray, seconds: float, rate: float = SIGNAL_RATE) -> np.ndarray:
    """A Gaussian filter of one series, whose ends are held."""
    return gaussian_filter1d(values, seconds * rate, output=float, mode="nearest", radius=int(4 * seconds * rate) + 1)


def _jitter(track: Track, columns: dict[str, np.ndarray]) -> float:
    """The deviation of the inner brows' frame-to-frame noise. The median leaves real onsets out."""
    heights = np.array([columns[name] for name in both("brow_inner_height")])[:, track.tracked]
    if heights.shape[1] <= 10:
        return 0.0
    # A normal's median size is 0.6745 deviations, and a second difference has 6 times the variance of white noise.
    second_differences = np.diff(heights, n=2)
    return float(np.median(np.abs(second_differences)) / 0.6745 / np.sqrt(6))


def resample(times: np.ndarray, values: np.ndarray, at: np.ndarray, seconds: float) -> np.ndarray:
    """Smoothed on a finer grid first, so that every frame of a fast recording counts."""
    fine_rate = 4 * SIGNAL_RATE
    fine_times = at[0] + np.arange(4 * len(at)) / fine_rate
    fine = interpolate(times, values, fine_times)
    return smooth(fine, seconds, fine_rate)[::4]


def is_covered(signals: pd.DataFrame, region: str) -> np.ndarray:
    """For each frame. `region` is "brows", "eyes", "cheeks", "mouth" or "head", and is clear unless the track says."""
    if f"{region}_covered" not in signals:
        return np.zeros(len(signals), bool)
    return without_glimpses(signals[f"{region}_covered"].to_numpy() > 0, _GLIMPSE * SIGNAL_RATE, _GLIMPSE * SIGNAL_RATE)


def without_glimpses(is_hidden: np.ndarray, min_hidden: float, min_seen: float) -> np.ndarray:
    """With each run of fewer frames than these turned into its opposite, unless it is half of all."""
    is_hidden = is_hidden.copy()
    for first, stop in runs(is_hidden):
        if stop - first < min(min_hidden, len(is_hidden) / 2):
            is_hidden[first:stop] = False
    for first, stop in runs(~is_hidden):
        if stop - first < min(min_seen, len(is_hidden) / 2):
            is_hidden[first:stop] = True
    return is_hidden
