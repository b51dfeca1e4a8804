"""The same movement, cut in other ways. A verdict that follows the cut says nothing of a recording cut otherwise."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from brow_lib.core.tracks import Track

AS_CUT = "as cut"
_MARGIN, _SETTING = 1.0, 15.0  # seconds
_USUAL_STEP = 1 / 30  # seconds, for a single picture


def with_rest_in_front(track: Track) -> Track:
    """The first frame with a face is shown for a second more."""
    rows = _seen_rows(track)
    return _played(track, np.r_[_held(track, rows[0], _MARGIN), rows])


def held_at_the_end(track: Track) -> Track:
    """The last frame with a face is shown for a second more."""
    rows = _seen_rows(track)
    return _played(track, np.r_[rows, _held(track, rows[-1], _MARGIN)])


def within_rest(track: Track) -> Track:
    """The face returns the way that it came, and its first frame fills 15 s around that."""
    rows = _seen_rows(track)
    rest = _held(track, rows[0], _SETTING / 2)
    return _played(track, np.r_[rest, rows, rows[::-1], rest])


RECUTS: dict[str, Callable[[Track], Track]] = {
    "1 s of rest in front": with_rest_in_front,
    "1 s held at the end": held_at_the_end,
    "within 15 s of rest": within_rest,
}


def _seen_rows(track: Track) -> np.ndarray:
    first, last = np.flatnonzero(track.tracked)[[0, -1]]
    return np.arange(first, last + 1)


def _held(track: Track, row: int, seconds: float) -> np.ndarray:
    return np.full(round(seconds / (track.step or _USUAL_STEP)), row)


def _played(track: Track, rows: np.ndarray) -> Track:
    """These rows in turn, each after its own interval; a repeated row comes after the usual one."""
    intervals = np.abs(np.diff(track.times[rows], prepend=track.times[rows[0]]))
    times = np.where(intervals > 0, intervals, track.step or _USUAL_STEP).cumsum()
    return replace(track[rows], times=times - times[0], frames=np.arange(len(rows)))
