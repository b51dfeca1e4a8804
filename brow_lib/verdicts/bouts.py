"""Finding the bouts in which a face leaves where it was. They are placed by the motion alone, never by the cut."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from brow_lib.actions.signals import SIGNAL_RATE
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
