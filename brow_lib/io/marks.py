"""The one reader of events that people have marked in a table. ELAN files are read by `elan`."""

from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np
import pandas as pd

from brow_lib.core.errors import InputError
from brow_lib.core.events import PHASES, Event, action_named, join_phases
from brow_lib.core.tracks import Track
from brow_lib.io.elan import read_elan
from brow_lib.io.tables import as_typed, open_table, to_numbers

_TIMES, _FRAMES = ("start", "end"), ("first_frame", "last_frame")


def read_annotations(path: Path, track: Track, actions: Collection[str]) -> list[Event]:
    """The events of `actions` that overlap the track, from an ELAN file or a table of one recording."""
    if path.suffix.lower() == ".eaf":
        events = read_elan(path).events(actions)
    else:
        rows = read_marked_rows(path, lambda text: action_named(text, actions), track)
        if rows["recording"].nunique() > 1:
            raise InputError(path, "it marks several recordings. Give each its own file")
        events = [event for action in actions for event in events_in(rows[rows["action"] == action])]
    return [event for event in events if event.end > track.times[0] and event.start < track.times[-1]]


def read_marked_rows(path: Path, code_of: Callable[[str], str | None], track: Track | None = None) -> pd.DataFrame:
    """A table's `recording`, `face`, `action`, `phase`, `start` and `end`, in order of time.

    `code_of` gives the action that a cell means. With the `track` of the one recording that is marked, the table may
    count in frames, and need not name the recording. A row with only a recording says that it has no events, and a
    face of 0 that none is named.
    """
    if track is None:
        required, expected = ["recording", "action"], "the columns recording, action, start and end"
    else:
        required = ["action"]
        expected = "action, optionally phase, and start and end in seconds or first_frame and last_frame"
    table = open_table(path, ("recording", "action", "phase", *_TIMES, *_FRAMES), expected)
    bounds = _TIMES if track is None or set(_TIMES) <= set(table.columns) else _FRAMES
    if not {*required, *bounds} <= set(table.columns):
        raise InputError(path, f"columns are missing. Expected {expected}")
    columns = ["recording", "face", "action", "phase", *bounds]
    cells = table.text([name for name in columns if name in table.columns]).map(as_typed)
    cells = cells.reindex(columns=columns, fill_value="")
    start, end, face = (to_numbers(path, cells[name]) for name in (*bounds, "face"))
    if track is not None and bounds == _FRAMES:
        start, end = _times_of(start, track), _times_of(end + 1, track)
    action, phase = cells["action"].map(lambda text: code_of(text) or ""), cells["phase"].str.lower()
    is_mark = (cells["action"] != "") | start.notna() | end.notna()
    for is_bad, fault in (
        ((cells["recording"] == "") & (track is None), "it names no recording"),
        (is_mark & (action == ""), "{action!r} is not an action such as AU12"),
        (is_mark & ~(end >= start), "it needs a start and then an end"),
        (~phase.isin([*PHASES, ""]), "a phase is onset, apex, offset or empty"),
        (face.notna() & ((face < 1) | (face % 1 > 0)), "faces are numbered from 1"),
    ):
        if is_bad.any():
            line = is_bad.idxmax()
            raise InputError(path, f"line {line}: {fault.format(action=cells['action'][line])}")
    rows = cells[["recording"]].assign(face=face.fillna(0), action=action, phase=phase, start=start, end=end)
    return rows.sort_values(["start", "end"], kind="stable")


def events_in(rows: pd.DataFrame) -> list[Event]:
    """The events in one face's rows. A row without a phase is a whole event, and phases that touch make one."""
    whole = rows[(rows["phase"] == "") & (rows["action"] != "")]
    events = [Event(row.action, row.start, row.end) for row in whole.itertuples()]
    for action, phases in rows[rows["phase"].isin(PHASES[1:])].groupby("action"):
        events += join_phases(str(action), list(phases[["phase", "start", "end"]].itertuples(index=False, name=None)))
    return events


def _times_of(frames: pd.Series, track: Track) -> pd.Series:
    """Frames beyond the track's ends are put just outside them."""
    beyond = (frames - frames.clip(track.frames[0], track.frames[-1])).clip(-1, 1)
    return np.interp(frames, track.frames, track.times) + beyond * track.step
