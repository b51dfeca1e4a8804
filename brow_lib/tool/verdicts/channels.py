"""The series that our model reads: the face's parts with the sides averaged, the head, the eyes and the actions.

Each series is a channel. None is a brightness, or the head's place, size or roll. Which channels a track gives depends
on its tier, the kind of input that it is. Each tier has a classifier of its own.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from brow_lib.core.points import LANDMARKS_68, MESH_VERTICES, TEN_POINTS, both
from brow_lib.core.tracks import Source, Track, interpolate, steady_times
from brow_lib.tool.actions.signals import SIGNAL_RATE, face_signals

_APPEARANCE_AUS = tuple(f"AU{number}" for number in (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 18, 20, 24, 25, 26, 43))

# By part, each channel with roughly how much it varies within a PEDFE clip: in eye distances, degrees or logits.
PARTS = {
    "brows": {
        "brow_inner_height": 0.018,
        "brow_middle_height": 0.018,
        "brow_outer_height": 0.018,
        "brow_inner_spread": 0.01,
    },
    "cheeks and nose": {"cheek_height": 0.01, "nostril_height": 0.01, "nostril_spread": 0.01},
    "lip corners": {"lip_corner_height": 0.018, "lip_corner_spread": 0.018, "lip_corner_curve": 0.018},
    "lips and jaw": {
        "upper_lip_height": 0.018,
        "lower_lip_height": 0.033,
        "chin_height": 0.033,
        "mouth_opening": 0.033,
        "lip_thickness": 0.01,
    },
    "eyelids": {"upper_lid_height": 0.018, "lower_lid_height": 0.01, "eye_opening": 0.018},
    "asymmetry": {
        "brow_inner_height_asymmetry": 0.01,
        "brow_outer_height_asymmetry": 0.01,
        "lip_corner_height_asymmetry": 0.01,
        "lip_corner_spread_asymmetry": 0.01,
    },
    "head": {"yaw": 2.2, "pitch": 2.2},
    "gaze": {"gaze_x": 0.013, "gaze_y": 0.013, "look_x": 0.013, "look_y": 0.013},
    "actions": dict.fromkeys(_APPEARANCE_AUS, 1.0),
}
UNITS = {name: unit for channels in PARTS.values() for name, unit in channels.items()}
SIDEWAYS = (*PARTS["asymmetry"], "yaw", "gaze_x", "look_x")  # these change sign in a mirror
# The parts whose motion makes a movement. A blink, a glance or a nod only goes with one.
EXPRESSIVE = (*PARTS["brows"], *PARTS["cheeks and nose"], *PARTS["lip corners"], *PARTS["lips and jaw"])
# Eye distances that the iris moves for each degree that the head turns while the look stays.
_GAZE_PER_YAW = 1 / 200
_GAZE_PER_PITCH = -1 / 300
_MIN_LOGIT = -4.0  # a soft floor: lower logits all mean that the action is absent
_PIECE_SECONDS = 120.0  # measured at once
_SMOOTHING_SECONDS = 0.2  # how far smoothing reads on either side

# The tiers and their points, from the richest to the poorest.
WHOLE_FACE = "whole face"
TIERS = {WHOLE_FACE: tuple(MESH_VERTICES), "68 landmarks": tuple(LANDMARKS_68), "ten points": TEN_POINTS}
_TIER_CHECK_FRAMES = 10_000  # frames at a time, so that hours of them are never in memory together
_WHOLE_FACE_SIGNALS = ("gaze_x", "gaze_y", "AU12_appearance")


@dataclass(frozen=True)
class Channels:
    """One stretch of a face, at a steady rate."""

    names: tuple[str, ...]
    times: np.ndarray
    values: np.ndarray  # (frames, names), in `UNITS`

    @cached_property
    def expressive(self) -> np.ndarray:
        return self.among(EXPRESSIVE)

    def among(self, names: tuple[str, ...]) -> np.ndarray:
        """Whether each channel is one of these."""
        return np.array([name in names for name in self.names])


@dataclass(frozen=True)
class ChannelReader:
    """One stretch of a track, as one tier sees it. It is read a little at a time, so that memory stays flat."""

    track: Track
    rows: np.ndarray
    tier: str

    def course(self, wanted: tuple[str, ...] = tuple(UNITS)) -> Channels:
        """The whole stretch's channels. Only changes count: each piece is shifted to start where the last ended."""
        times = steady_times(self.track.times[self.rows], SIGNAL_RATE)
        piece_frames = round(_PIECE_SECONDS * SIGNAL_RATE)
        piece = self.at(times[:piece_frames], wanted)
        values = [piece.values]
        for first in range(piece_frames, len(times), piece_frames):
            piece = self.at(times[first - 1 : first + piece_frames], wanted)  # shares a frame with the last piece
            change = piece.values[1:] - piece.values[0]
            values.append(change + values[-1][-1])
        return Channels(piece.names, times, np.vstack(values))

    def at(self, times: np.ndarray, wanted: tuple[str, ...] = tuple(UNITS)) -> Channels:
        """The channels that the tier has, measured on the frames at these times alone."""
        excerpt = _excerpt(self.track, self.rows, times[0] - _SMOOTHING_SECONDS, times[-1] + _SMOOTHING_SECONDS)
        excerpt = as_tier(excerpt, self.tier)
        gaze = {name: values for name, values in excerpt.signals.items() if name in PARTS["gaze"]}
        table = pd.concat(face_signals(replace(excerpt, signals=gaze)))  # at a low rate, its steps can pass for gaps
        signals = interpolate(table.index.to_numpy(), table.to_numpy(), times)
        series = _derive_channels(dict(zip(table.columns, signals.T, strict=True)))
        for code in _APPEARANCE_AUS:
            if code in wanted and f"{code}_appearance" in excerpt.signals:
                logits = interpolate(excerpt.times, excerpt.signals[f"{code}_appearance"], times)
                series[code] = np.logaddexp(_MIN_LOGIT, logits)
        names = tuple(name for name in UNITS if name in series and name in wanted)
        values = np.column_stack([series[name] / UNITS[name] for name in names]).astype(np.float32)
        return Channels(names, times, np.nan_to_num(values, copy=False))


def tiers_of(track: Track, from_video: Iterable[str] = _WHOLE_FACE_SIGNALS) -> list[str]:
    """The tiers whose points the track has. The whole face also needs our own tracker, with these signals."""
    points = _points_mostly_present(track)
    tiers = [tier for tier, needed in TIERS.items() if points >= set(needed)]
    is_ours = track.source is Source.FLOW and track.depth is not None and set(from_video) <= set(track.signals)
    if is_ours:
        return tiers
    return [tier for tier in tiers if tier != WHOLE_FACE]


def _points_mostly_present(track: Track) -> set[str]:
    """The names of the points that more than half of the tracked frames have."""
    frames_with_point = np.zeros(len(track.names), int)
    for first in range(0, len(track), _TIER_CHECK_FRAMES):
        piece = track[first : first + _TIER_CHECK_FRAMES]
        frames_with_point += np.isfinite(piece.points[piece.tracked, :, 0]).sum(axis=0)
    half = track.tracked.sum() / 2
    return {name for name, frames in zip(track.names, frames_with_point, strict=True) if frames > half}


def shared_tiers(tracks: Iterable[Track]) -> list[str]:
    """The tiers that every one of the tracks has."""
    tiers_by_track = [tiers_of(track) for track in tracks]
    return [tier for tier in TIERS if all(tier in tiers for tiers in tiers_by_track)]


def as_tier(track: Track, tier: str) -> Track:
    """The track as a tracker of that tier would give it."""
    if tier == WHOLE_FACE:
        return track
    source = Source.LANDMARKS_68 if tier == "68 landmarks" else Source.UNKNOWN
    return track.only(TIERS[tier], source)


def _excerpt(track: Track, rows: np.ndarray, start: float, end: float) -> Track:
    """The frames that cover this time, with the stretch's first and last repeated where it does not reach."""
    bounding_rows = np.searchsorted(track.times, [start, end])
    first, last = np.searchsorted(rows, bounding_rows)
    first = max(first - 1, 0)  # the frame before the start is needed to cover it
    rows = rows[first : last + 1]
    times = track.times[rows]
    times_before = np.arange(times[0], start, -1 / SIGNAL_RATE)[1:][::-1]
    times_after = np.arange(times[-1], end, 1 / SIGNAL_RATE)[1:]
    covering = track[rows[0] : rows[-1] + 1]
    padded_rows = np.pad(rows - rows[0], (len(times_before), len(times_after)), "edge")
    return replace(covering[padded_rows], times=np.concatenate([times_before, times, times_after]))


def _derive_channels(signals: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Add each part's mean and asymmetry over the two sides, and the channels that combine several signals."""
    series = dict(signals)
    for name in UNITS:
        right, left = both(name.removesuffix("_asymmetry"))
        if left not in signals:
            continue
        if name in PARTS["asymmetry"]:
            series[name] = signals[left] - signals[right]
        else:
            series[name] = (signals[left] + signals[right]) / 2
    if "upper_lid_height" in series:
        upper = series["upper_lip_inner_height"]
        lower = series["lower_lip_inner_height"]
        series["eye_opening"] = series["upper_lid_height"] - series["lower_lid_height"]
        series["mouth_opening"] = upper - lower
        series["lip_thickness"] = series["upper_lip_height"] - series["lower_lip_height"] - (upper - lower)
        series["lip_corner_curve"] = series["lip_corner_height"] - (upper + lower) / 2
    if "gaze_x" in series:
        series["look_x"] = series["gaze_x"] + _GAZE_PER_YAW * series["yaw"]
        series["look_y"] = series["gaze_y"] + _GAZE_PER_PITCH * series["pitch"]
    return series
