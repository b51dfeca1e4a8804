"""A recording's movements: the bouts of motion in which a facial action sets in.

A bout is a time in which the face leaves where it was. It is placed by the motion alone, never by where a clip is cut.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from brow_lib.actions.measuring import Measured, stretch_at
from brow_lib.actions.signals import SIGNAL_RATE
from brow_lib.core.tracks import Track
from brow_lib.verdicts.channels import Channels


def _frames(seconds: float) -> int:
    return round(seconds * SIGNAL_RATE)


# Distances are the root mean square of the expressive channels; 1 is about a millimetre at every part.
_SMOOTHING = 0.08 * SIGNAL_RATE
_SLOWEST = 0.3  # a second; a slower face is still
_MOVING = 0.15  # the share of the top speed nearby below which the face counts as still
_NEARBY = _frames(3.0)
_LEAD, _TAIL = _frames(0.17), _frames(0.27)  # kept before the face moves and after it stops
_PAUSE = _frames(2.0)  # a longer stillness ends a bout
_LONGEST = _frames(8.0)
_BACK = 0.3  # the share of its furthest distance at which the face is back where it began
_RELEASED = 0.5  # the share of its distance from the start that a held face must give up to be letting go
_SMALLEST = 0.2
_HELD = _frames(0.5)  # the stretch's ends are held this long, so that a cut looks like a still margin


@dataclass(frozen=True)
class Bout:
    start: float  # seconds
    end: float
    size: float  # the furthest that the face gets from where it began
    frames: int  # from just before the face moves until it goes no further

    @property
    def times(self) -> np.ndarray:
        """Those by which it is described. They leave out the time for which the face only holds or lets go."""
        return self.start + np.arange(self.frames) / SIGNAL_RATE


class BoutFinder:
    """Gives a stretch's bouts in order. After `hold(bout)`, the way back to that bout's start is passed over."""

    def __init__(self, channels: Channels) -> None:
        self._first_time = channels.times[0] - _HELD / SIGNAL_RATE
        face = channels.values[:, channels.expressive] / float(np.sqrt(channels.expressive.sum()))
        face = np.pad(face, ((_HELD, _HELD), (0, 0)), "edge")
        self._face = gaussian_filter1d(face, _SMOOTHING, axis=0, mode="nearest")
        speed = np.linalg.norm(np.gradient(self._face, axis=0), axis=1) * SIGNAL_RATE
        self._still = np.maximum(_SLOWEST, _MOVING * maximum_filter1d(speed, 2 * _NEARBY + 1))
        self._moving = np.flatnonzero(speed > self._still)
        self._home: np.ndarray | None = None  # where a face that holds an expression came from
        self._away = 0.0  # how far it went from there

    def __iter__(self) -> Iterator[Bout]:
        earliest = 0
        while earliest <= self._moving.max(initial=-1):
            first, last = self._next_span(earliest)
            if released := self._release(first, last):
                earliest = first + released
                continue
            distance = np.linalg.norm(self._face[first : last + 1] - self._face[first], axis=1)
            distance = distance[: _first_low(distance, _BACK * np.maximum.accumulate(distance)) or None]
            earliest = first + len(distance)
            if distance.max() >= _SMALLEST:
                start, end = self._first_time + np.array([first, earliest - 1]) / SIGNAL_RATE
                yield Bout(start, end, float(distance.max()), self._advance(first, earliest))

    def hold(self, bout: Bout) -> None:
        if self._home is None:
            self._home, self._away = self._face[_frames(bout.start - self._first_time)], bout.size

    def _next_span(self, earliest: int) -> tuple[int, int]:
        """The first and last frame of the next motion without a long pause."""
        moving = self._moving[self._moving.searchsorted(earliest) :][:_LONGEST]
        first = max(earliest, moving[0] - _LEAD)
        moving = moving[moving < first + _LONGEST]
        pauses = np.flatnonzero(np.diff(moving) > _PAUSE)
        return first, min(moving[pauses[0] if len(pauses) else -1] + _TAIL, len(self._face) - 1)

    def _release(self, first: int, last: int) -> int:
        """For how many frames the face is only letting go of what it held."""
        if self._home is None:
            return 0
        distance = np.linalg.norm(self._face[first : last + 1] - self._home, axis=1)
        frames = _first_low(distance, _RELEASED * distance[0]) if distance[0] > _BACK * self._away else 0
        if distance[max(frames - 1, 0)] <= _BACK * self._away or not frames:
            self._home = None
        return frames

    def _advance(self, first: int, stop: int) -> int:
        """For how many frames the face goes further than it has been."""
        face = self._face[first:stop]
        reach = np.maximum.accumulate(face) - np.minimum.accumulate(face)
        speed = np.linalg.norm(np.gradient(reach, axis=0), axis=1) * SIGNAL_RATE
        last = np.flatnonzero(speed >= np.minimum(self._still[first:stop], speed.max()))[-1]
        return int(min(last + _TAIL + 1, stop - first))


def _first_low(distance: np.ndarray, limit: np.ndarray | float) -> int:
    """The number of frames up to the first trough below `limit`, or 0 if the distance never falls that far."""
    is_trough = np.append(np.diff(distance) >= 0, True)
    troughs = np.flatnonzero(is_trough & (distance < limit))
    return int(troughs[0]) + 1 if len(troughs) else 0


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
