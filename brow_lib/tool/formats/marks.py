"""The one reader of events that people have marked in a table, ours or BORIS's. ELAN files are read by `elan`."""

from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np
import pandas as pd

from brow_lib.core.errors import InputError
from brow_lib.core.phases import PHASES
from brow_lib.core.tracks import Track
from brow_lib.io.tables import as_typed, open_table, to_numbers
from brow_lib.tool.checked import CHECKED, EVERY_ACTION, Checked
from brow_lib.tool.events import GRADES, Event, action_named, join_phases, side_and_intensity
from brow_lib.tool.formats import boris
from brow_lib.tool.formats.elan import read_elan
from brow_lib.tool.formats.footers import refuse_footer

_DESCRIBING = ("recording", "face", "action", "phase", "intensity")
_TIMES = ("start", "end")
_FRAMES = ("first_frame", "last_frame")
_GRADE_NUMBERS = {letter: str(GRADES.index(letter.upper()) + 1) for letter in GRADES + GRADES.lower()}


def read_annotations(path: Path, track: Track, actions: Collection[str]) -> list[Event]:
    """The events of `actions` that overlap the track, from an ELAN file or a table of one recording."""
    events, _ = read_coded_time(path, track, actions)
    return events


def read_coded_time(path: Path, track: Track, actions: Collection[str]) -> tuple[list[Event], Checked]:
    """The same events, and the time that was coded: all of it, unless the file has checked time.

    An ELAN file is taken to cover the actions that have a tier, and a table all.
    """
    start = float(track.times[0])
    end = float(track.times[-1] + track.step)
    if path.suffix.lower() == ".eaf":
        file = read_elan(path)
        events = file.events(actions)
        coded_actions = [action for action, _ in file.roles(actions)]
        checked = file.checked(file.codes(actions))
    else:
        rows = read_marked_rows(path, lambda text: action_named(text, actions), track)
        if rows["recording"].nunique() > 1:
            raise InputError(path, "it marks several recordings. Give each its own file")
        events = []
        for action in actions:
            events += events_in(rows[rows["action"] == action])
        coded_actions = list(actions)
        checked = checked_in(rows)
    if not checked:
        checked = Checked({EVERY_ACTION: [(start, end)]})
    overlapping = [event for event in events if event.end > start and event.start < track.times[-1]]
    return overlapping, checked.only_for(coded_actions).within((start, end))


def read_marked_rows(path: Path, code_of: Callable[[str], str | None], track: Track | None = None) -> pd.DataFrame:
    """A table's `recording`, `face`, `action`, `phase`, `start`, `end` and `intensity`, in order of time.

    `code_of` gives the action that a cell means. With the `track` of the one recording that is marked, the table may
    count in frames, and need not name the recording. A row with only a recording says that it has no events, and a
    face of 0 that none is named. `length` is the recording's, where the table tells.
    """
    cells, bounds = _read_cells(path, track)
    start, end = (to_numbers(path, cells[name]) for name in bounds)
    face = to_numbers(path, cells["face"])
    intensity = to_numbers(path, cells["intensity"].replace(_GRADE_NUMBERS))
    length = to_numbers(path, cells["length"])
    if track is not None and bounds == _FRAMES:
        start = _times_of(start, track)
        end = _times_of(end + 1, track)

    def action_of(text: str) -> str:
        if text.lower() == CHECKED:
            return CHECKED
        return code_of(text) or ""

    def refuse(is_bad: pd.Series, fault: str) -> None:
        if is_bad.any():
            line = is_bad.idxmax()
            raise InputError(path, f"line {line}: {fault.format(action=cells['action'][line])}")

    action = cells["action"].map(action_of)
    phase = cells["phase"].str.lower()
    is_mark = (cells["action"] != "") | start.notna() | end.notna()
    if track is None:
        refuse(cells["recording"] == "", "it names no recording")
    refuse(is_mark & (action == ""), "{action!r} is not an action such as AU12, nor one of your own --codes")
    refuse(is_mark & ~(end >= start), "it needs a start and then an end")
    refuse(~phase.isin([*PHASES, ""]), "a phase is onset, apex, offset or empty")
    refuse(face.notna() & ((face < 1) | (face % 1 > 0)), "faces are numbered from 1")
    refuse((intensity < 0) | (intensity > len(GRADES)), "an intensity is a letter from A to E, or from 0 to 5")

    intensity = intensity.fillna(cells["action"].map(_intensity_in).astype(float))  # as in AU12D
    rows = cells[["recording"]].assign(
        face=face.fillna(0), action=action, phase=phase, start=start, end=end, intensity=intensity, length=length
    )
    return rows.sort_values(["start", "end"], kind="stable")


def _read_cells(path: Path, track: Track | None) -> tuple[pd.DataFrame, tuple[str, str]]:
    """The table's cells under our names, empty where it lacks a column, and the two columns that bound a mark."""
    if track is None:
        required = ["recording", "action"]
        expected = "the columns recording, action, start and end, or an export from ELAN or BORIS"
    else:
        required = ["action"]
        expected = "action, optionally phase, and start and end in seconds or first_frame and last_frame"
    table = open_table(path, ("recording", "action", "phase", *_TIMES, *_FRAMES, *boris.HEADER_NAMES), expected)
    if boris.is_boris(table):
        bounds = _TIMES
        cells = boris.read_boris(table)
    else:
        bounds = _TIMES if track is None or set(_TIMES) <= set(table.columns) else _FRAMES
        if not {*required, *bounds} <= set(table.columns):
            raise InputError(path, f"columns are missing. Expected {expected}")
        cells = table.text([name for name in (*_DESCRIBING, *bounds) if name in table.columns]).map(as_typed)
        refuse_footer(path, cells)
    return cells.reindex(columns=[*_DESCRIBING, *bounds, "length"], fill_value=""), bounds


def _intensity_in(text: str) -> float:
    return side_and_intensity(text).intensity or np.nan


def checked_in(rows: pd.DataFrame) -> Checked:
    """A row whose action is `checked` says that its time was looked through, for all actions."""
    checked_rows = rows[rows["action"] == CHECKED]
    return Checked.of_passages((EVERY_ACTION, row.start, row.end) for row in checked_rows.itertuples())


def events_in(rows: pd.DataFrame) -> list[Event]:
    """The events in one face's rows. A row without a phase is a whole event, and phases that touch make one."""
    whole = rows[(rows["phase"] == "") & ~rows["action"].isin(["", CHECKED])]
    events = [
        Event(row.action, row.start, row.end, intensity=None if np.isnan(row.intensity) else row.intensity)
        for row in whole.itertuples()
    ]
    phase_rows = rows[rows["phase"].isin(PHASES[1:])]
    for action, of_action in phase_rows.groupby("action"):
        phases = list(of_action[["phase", "start", "end"]].itertuples(index=False, name=None))
        events += join_phases(str(action), phases)
    return events


def _times_of(frames: pd.Series, track: Track) -> pd.Series:
    """Frames beyond the track's ends are put just outside them."""
    beyond = (frames - frames.clip(track.frames[0], track.frames[-1])).clip(-1, 1)
    return np.interp(frames, track.frames, track.times) + beyond * track.step
