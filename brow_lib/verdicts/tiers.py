"""The kinds of input, from the richest to the poorest. Each has a classifier of its own."""

from collections.abc import Iterable

import numpy as np

from brow_lib.core.points import LANDMARKS_68, MESH_VERTICES, TEN_POINTS
from brow_lib.core.tracks import Source, Track

WHOLE_FACE = "whole face"
TIERS = {WHOLE_FACE: tuple(MESH_VERTICES), "68 landmarks": tuple(LANDMARKS_68), "ten points": TEN_POINTS}
_PIECE = 10_000  # frames at a time, so that hours of them are never in memory together
_FROM_VIDEO = ("gaze_x", "gaze_y", "AU12_appearance")


def tiers_of(track: Track, from_video: Iterable[str] = _FROM_VIDEO) -> list[str]:
    """The tiers whose points the track has. The whole face also needs our own tracker, with these signals."""
    pieces = (track[first : first + _PIECE] for first in range(0, len(track), _PIECE))
    counts = [np.isfinite(piece.points[piece.tracked, :, 0]).sum(axis=0) for piece in pieces]
    present = np.sum(counts, axis=0) > track.tracked.sum() / 2
    names = {name for name, there in zip(track.names, present, strict=True) if there}
    is_ours = track.source is Source.FLOW and track.depth is not None and set(from_video) <= set(track.signals)
    return [tier for tier, needed in TIERS.items() if names >= set(needed) and (is_ours or tier != WHOLE_FACE)]


def shared_tiers(tracks: Iterable[Track]) -> list[str]:
    owned = [tiers_of(track) for track in tracks]
    return [tier for tier in TIERS if all(tier in tiers for tiers in owned)]


def as_tier(track: Track, tier: str) -> Track:
    """The track as a tracker of that tier would give it."""
    if tier == WHOLE_FACE:
        return track
    return track.only(TIERS[tier], Source.LANDMARKS_68 if tier == "68 landmarks" else Source.UNKNOWN)
