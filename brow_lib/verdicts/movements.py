"""A recording's movements: the bouts of motion in which a facial action sets in."""

from dataclasses import dataclass

import numpy as np

from brow_lib.actions.measure import Measured, stretch_at
from brow_lib.core.tracks import Track
from brow_lib.verdicts.bouts import Bout, BoutFinder
from brow_lib.verdicts.channels import Channels

TALKING = "it was made while talking, and the model learned from people who were not"
HIDDEN = "part of the face cannot be seen"
POOR_TRACKING = "tracking is poor"
_NOT_JUDGED = ("AU43", "AU45", "nod", "shake", "speech")  # they go with a movement, but do not make one
_PLAIN = 0.75  # a bout's size: twice what nine in ten of BUHMAP's neutral faces reach
_SPEECH_REACH = 0.5  # seconds; the mouth moves this long before and after the words
_TALKING_SHARE = 0.1  # of a movement's time
_LEAST_SEEN, _LEAST_CONFIDENCE = 0.7, 0.4  # a share of its time, and the tracker's median
_SURROUNDINGS = 1.0  # seconds on either side in which the face must be tracked too


@dataclass(frozen=True)
class Movement:
    bout: Bout
    stretch: int  # which of the track's it lies in
    events: tuple[int, ...]  # the rows of the events that set in during it
    doubt: str  # why no model can judge it, or empty
    is_talking: bool


def find_movements(track: Track, stretches: list[Channels], measured: Measured) -> list[Movement]:
    """In order of time. An event belongs to the bout that holds the middle of its onset.

    Where no action sets in at all, the largest bout stands in, if it is more than a resting face's.
    """
    onsets, found, largest = _onset_times(measured), [], None
    ends = measured.events["end"][measured.events["offset_duration"].notna() & _is_judged(measured)].to_numpy(float)
    for number, channels in enumerate(stretches):
        bouts = BoutFinder(channels)
        for bout in bouts:
            if events := tuple(np.flatnonzero(_during(bout, onsets)).tolist()):
                found.append(_movement(bout, number, events, track, measured))
            elif bout.size > (largest.bout.size if largest else _PLAIN):
                largest = _movement(bout, number, (), track, measured)
            if events or (bout.size > _PLAIN and not _during(bout, ends).any()):  # else it may itself be a release
                bouts.hold(bout)
    return found or ([largest] if largest else [])


def _during(bout: Bout, times: np.ndarray) -> np.ndarray:
    return (times >= bout.start) & (times <= bout.end)


def _movement(bout: Bout, stretch: int, events: tuple[int, ...], track: Track, measured: Measured) -> Movement:
    start, end = bout.times[[0, -1]]
    return Movement(bout, stretch, events, _doubt(track, measured, start, end), _is_talking(measured, start, end))


def why_not_judged(measured: Measured) -> list[str]:
    """For each event, the reason to give if it belongs to no movement."""
    reasons = np.select(
        [~_is_judged(measured), np.isnan(_onset_times(measured))],
        ["this action is not judged", "its onset was not seen"],
        "the face barely moves, or is returning to rest",
    )
    return reasons.tolist()


def _onset_times(measured: Measured) -> np.ndarray:
    """NaN for an event that has no onset, or whose action is not judged."""
    start, apex = (measured.events[name].to_numpy(float) for name in ("start", "apex_start"))
    return np.where(_is_judged(measured) & (apex > start), (start + apex) / 2, np.nan)


def _is_judged(measured: Measured) -> np.ndarray:
    return np.array([action not in _NOT_JUDGED for action in measured.events["action"]], bool)


def _doubt(track: Track, measured: Measured, start: float, end: float) -> str:
    around = track.between(start - _SURROUNDINGS, end + _SURROUNDINGS)
    if around.tracked.mean() < _LEAST_SEEN or np.median(around.confidence[around.tracked]) < _LEAST_CONFIDENCE:
        return POOR_TRACKING
    activations = stretch_at(measured.stretches, start, end).activations
    regions = (activations[code].between(start, end) for code in ("AU1", "AU5", "AU12") if code in activations)
    return HIDDEN if any(np.isfinite(own.log_odds).mean() < _LEAST_SEEN for own in regions) else ""


def _is_talking(measured: Measured, start: float, end: float) -> bool:
    speech = stretch_at(measured.stretches, start, end).activations.get("speech")
    return speech is not None and speech.share_present(start - _SPEECH_REACH, end + _SPEECH_REACH) > _TALKING_SHARE
