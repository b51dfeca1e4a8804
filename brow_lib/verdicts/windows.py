"""The windows of a recording that our model judges: a short clip whole, and the onset of each event."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from brow_lib.actions.catalogue import CORE_ACTIONS
from brow_lib.actions.signals import SIGNAL_RATE, face_signals
from brow_lib.core.points import LANDMARKS_68, MESH_VERTICES, TEN_POINTS
from brow_lib.core.tracks import Source, Track
from brow_lib.verdicts.dynamics import describe_window

# From the richest input to the poorest. Each has a model of its own.
TIERS = {"whole face": tuple(MESH_VERTICES), "68 landmarks": tuple(LANDMARKS_68), "ten points": TEN_POINTS}
# Most training clips stop soon after the apex, spontaneous ones soonest. An event's window stops there too, or
# every event of a longer recording would look held, and so posed.
_BEFORE_ONSET, _AFTER_ONSET = 0.5, 0.3  # seconds
LONGEST_CLIP = 12.0  # seconds; 99 in 100 PEDFE clips are shorter
_STILL = 0.015  # eye distances


@dataclass(frozen=True)
class Excerpt:
    measures: np.ndarray
    doubt: str  # a reason to give no verdict, or empty


@dataclass(frozen=True)
class Excerpts:
    tier: str
    names: tuple[str, ...]  # of the measures
    clip: Excerpt  # of a long recording, its liveliest few seconds
    events: list[Excerpt]
    is_long: bool
    doubt: str


def tiers_of(track: Track) -> list[str]:
    """The tiers whose points the track has."""
    present = np.isfinite(track.points[..., 0])[track.tracked].mean(axis=0) > 0.5
    names = {name for name, there in zip(track.names, present, strict=True) if there}
    tiers = [tier for tier, needed in TIERS.items() if names >= set(needed)]
    from_video = (
        track.source is Source.FLOW
        and track.depth is not None
        and {"gaze_x", "gaze_y", "chin_shade"} <= set(track.signals)
    )
    return [tier for tier in tiers if from_video or tier != "whole face"]


def as_tier(track: Track, tier: str) -> Track:
    if tier == "whole face":
        return track
    return track.only(TIERS[tier], Source.LANDMARKS_68 if tier == "68 landmarks" else Source.UNKNOWN)


def windows_of(track: Track, events: pd.DataFrame, tier: str) -> Excerpts:
    tables = face_signals(as_tier(track, tier))
    events = events[events["action"].isin(CORE_ACTIONS)]
    posture = tier == "whole face"  # other trackers put the same points in other places

    def window(signals: pd.DataFrame) -> tuple[dict[str, float], Excerpt]:
        measures = describe_window(signals, posture)
        lengths = signals.to_numpy()[:, signals.columns.str.endswith(("height", "spread"))]
        doubt = "nothing moves" if np.nanmax(np.ptp(lengths, axis=0)) < _STILL else ""
        return measures, Excerpt(np.fromiter(measures.values(), np.float32), doubt)

    def onset(start: float, apex_start: float, cut_off: str) -> Excerpt:
        signals = max(tables, key=lambda own: min(apex_start, own.index[-1]) - max(start, own.index[0]))
        first, last = signals.index.searchsorted([start - _BEFORE_ONSET, apex_start + _AFTER_ONSET])
        found = window(signals.iloc[min(first, len(signals) - 1) : last + 1])[1]
        return Excerpt(found.measures, "its onset was not seen") if cut_off in ("start", "both") else found

    longest = max(tables, key=len)
    is_long = track.duration > LONGEST_CLIP
    named, clip = window(_liveliest(longest) if is_long else longest)
    onsets = [onset(*row) for row in events[["start", "apex_start", "cut_off"]].itertuples(index=False)]
    poor = track.tracked.mean() < 0.7 or np.median(track.confidence[track.tracked]) < 0.4
    return Excerpts(tier, tuple(named), clip, onsets, is_long, "tracking is poor" if poor else "")


def _liveliest(signals: pd.DataFrame, seconds: float = 3.0) -> pd.DataFrame:
    moving = signals[
        ["left_brow_inner_height", "right_brow_inner_height", "left_lip_corner_height", "right_lip_corner_height"]
    ]
    count = min(len(signals), round(seconds * SIGNAL_RATE))
    first = int(np.convolve(moving.diff().abs().sum(axis=1), np.ones(count), "valid").argmax())
    return signals.iloc[first : first + count]
