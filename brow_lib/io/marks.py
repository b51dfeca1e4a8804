"""Actions and phases that people have marked: an ELAN file, or a table like segments.csv."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from brow_lib.core.errors import InputError
from brow_lib.core.events import PHASES, Event, action_named, join_phases
from brow_lib.core.tracks import Track
from brow_lib.io.elan import read_elan
from brow_lib.io.tables import open_table, to_numbers

_TIMES, _FRAMES = ("start", "end"), ("first_frame", "last_frame")


def read_annotations(path: Path, track: Track, actions: Collection[str]) -> list[Event]:
    """The events of `actions` that overlap the track. A row without a phase is a whole event."""
    events = read_elan(path).events(actions) if path.suffix.lower() == ".eaf" else _read_table(path, track, actions)
    return [event for event in events if event.end > track.times[0] and event.start < track.times[-1]]


def _read_table(path: Path, track: Track, actions: Collection[str]) -> list[Event]:
    expected = "action, optionally phase, and start and end in seconds or first_frame and last_frame"
    table = open_table(path, ("action", "phase", *_TIMES, *_FRAMES), expected)
    bounds = _TIMES if set(_TIMES) <= set(table.columns) else _FRAMES
    if not {"action", *bounds} <= set(table.columns):
        raise InputError(path, f"columns are missing. Expected {expected}")
    rows = table.text()
    if "recording" in rows and rows["recording"].nunique() > 1:
        raise InputError(path, "it marks several recordings. Give each its own file")
    start, end = (to_numbers(path, rows[name]) for name in bounds)
    if bounds == _FRAMES:
        start, end = _times_of(start, track), _times_of(end + 1, track)
    phase = rows["phase"].str.lower() if "phase" in rows else pd.Series("", rows.index)
    if (bad := ~(end >= start) | ~phase.isin([*PHASES, ""])).any():
        raise InputError(
            path, f"line {bad.idxmax()} needs a start, an end after it, and onset, apex, offset or no phase"
        )
    action = rows["action"].map(lambda text: action_named(text, actions))
    if (bad := action.isna()).any():
        raise InputError(path, f"line {bad.idxmax()}: {rows['action'][bad.idxmax()]!r} is not an action such as AU1")
    events = []
    for name in actions:
        marks = sorted(zip(start[action == name], end[action == name], phase[action == name], strict=True))
        events += [Event(name, first, last, []) for first, last, text in marks if not text]
        events += join_phases(name, [(text, first, last) for first, last, text in marks if text in PHASES[1:]])
    return events


def _times_of(frames: pd.Series, track: Track) -> pd.Series:
    """Frames beyond the track's ends are put just outside them."""
    beyond = (frames - frames.clip(track.frames[0], track.frames[-1])).clip(-1, 1)
    return np.interp(frames, track.frames, track.times) + beyond * track.step
