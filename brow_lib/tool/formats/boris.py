"""BORIS's exports: aggregated events, with a row for each, and tabular events, with a row for each START and STOP."""

import csv
import io
import re
from collections.abc import Collection
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from brow_lib.core.errors import InputError
from brow_lib.io.tables import Table, decode_text, tidy_name, to_numbers
from brow_lib.tool.events import side_and_intensity
from brow_lib.tool.formats.footers import refuse_footer

HEADER_NAMES = ("observation_id", "behavior", "time", "start", "stop", "total_duration", "total_length")

_LENGTHS = ("media_duration", "total_length", "total_duration")  # the last two are those of older versions
_OF_OBSERVATION = ("observation_id", "time_offset", *_LENGTHS)
_OF_EVENT = ("subject", "behavior", "behavior_type", "status", "time", "start", "stop", "end")
_MODIFIER = re.compile(r"modifiers?(_#?\d+)?")
_EXPORT_AGAIN = "Export it from BORIS as aggregated events"


def is_boris(table: Table) -> bool:
    return "behavior" in table.columns


def read_boris(table: Table) -> pd.DataFrame:
    """Each event's `recording`, `action`, `start`, `end`, `intensity` and the recording's `length`, by line.

    Times are the video's.
    """
    path = table.path
    cells = _own_cells(table)
    refuse_footer(path, cells)
    recording = cells.get("observation_id", pd.Series(path.stem, cells.index))
    if "subject" in cells:
        has_several = cells["subject"].str.casefold().groupby(recording).nunique() > 1
        if has_several.any():
            raise InputError(path, f"{has_several.idxmax()!r} has several subjects. Export one subject at a time")
    modifiers = pd.Series("", cells.index, dtype=object)
    for name in filter(_MODIFIER.fullmatch, cells.columns):
        modifiers += "," + cells[name].str.replace("|", ",")

    events = pd.DataFrame({"recording": recording, "action": cells["behavior"], "modifiers": modifiers})
    if _last_of(cells, ("time", "start")) == "time":
        events = _join_starts_and_stops(path, events, cells)
    else:
        events["start"] = _numbers(path, cells, ("start",))
        events["end"] = _numbers(path, cells, ("stop", "end"))
    offset = _time_offset(table, cells)
    events["start"] = (events["start"] - offset).round(6)
    events["end"] = (events["end"] - offset).round(6)
    events["intensity"] = events["modifiers"].map(lambda text: side_and_intensity(text).intensity).astype(float)
    events["length"] = _length(path, cells)
    return events.drop(columns="modifiers")


def _own_cells(table: Table) -> pd.DataFrame:
    """The columns that are BORIS's own, in their order.

    A project's independent variables may have any name, such as Time. They stand between the observation's columns
    and the event's, so the first of a name is the observation's, and the last is the event's.
    """
    places: dict[str, int] = {}
    for place, name in enumerate(table.columns):
        if name in _OF_OBSERVATION:
            places.setdefault(name, place)
        elif name in _OF_EVENT or _MODIFIER.fullmatch(name):
            places[name] = place
    columns = tuple(name if places.get(name) == place else "" for place, name in enumerate(table.columns))
    return replace(table, columns=columns).text()


def _last_of(cells: pd.DataFrame, names: Collection[str]) -> str | None:
    return next((name for name in reversed(cells.columns) if name in names), None)


def _column(path: Path, cells: pd.DataFrame, names: tuple[str, ...]) -> pd.Series:
    name = _last_of(cells, names)
    if name is None:
        raise InputError(path, f"it has no {names[0]} column. {_EXPORT_AGAIN}")
    return cells[name]


def _numbers(path: Path, cells: pd.DataFrame, names: tuple[str, ...]) -> pd.Series:
    return to_numbers(path, _column(path, cells, names))


def _join_starts_and_stops(path: Path, rows: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    """As in BORIS, a STOP ends the START with the same modifiers, so that left and right can overlap."""
    kind = _column(path, cells, ("behavior_type", "status")).str.upper()
    rows = rows.assign(kind=kind, start=_numbers(path, cells, ("time",)))
    alike = rows.groupby(["recording", "action", "modifiers"])
    faults = {
        "it is neither a START, a STOP nor a POINT": ~kind.isin(["START", "STOP", "POINT"]),
        "this START has no STOP": (kind == "START") & (alike["kind"].shift(-1) != "STOP"),
        "this STOP has no START": (kind == "STOP") & (alike["kind"].shift(1) != "START"),
        "this STOP is no later than its START": (kind == "STOP") & (rows["start"] <= alike["start"].shift(1)),
    }
    for fault, is_bad in faults.items():
        if is_bad.any():
            raise InputError(path, f"line {is_bad.idxmax()}: {fault}. {_EXPORT_AGAIN}")
    rows["end"] = alike["start"].shift(-1).where(kind == "START", rows["start"])
    return rows[kind != "STOP"].drop(columns="kind")


def _time_offset(table: Table, cells: pd.DataFrame) -> pd.Series | float:
    """The seconds that BORIS has added to the video's time. Older versions give them above the header."""
    if "time_offset" in cells:
        return to_numbers(table.path, cells["time_offset"]).fillna(0)
    text = decode_text(table.path.read_bytes())[0] if table.header_line > 1 else ""
    above = islice(io.StringIO(text, newline=None), table.header_line - 1)
    for number, row in enumerate(csv.reader(above, delimiter=table.delimiter), 1):
        if len(row) > 1 and tidy_name(row[0]) == "time_offset":
            offset = to_numbers(table.path, pd.Series({number: row[1]}, name="time_offset"))
            return float(offset.fillna(0)[number])
    return 0.0


def _length(path: Path, cells: pd.DataFrame) -> pd.Series | float:
    """That of the first player's video. The coding duration is none: it may run from the first event to the last."""
    name = next((name for name in _LENGTHS if name in cells), None)
    if name is None:
        return np.nan
    first_player = cells[name].str.replace(r"\|.*", "", regex=True)
    videos = first_player.str.split(";").explode()  # which are played one after another
    seconds = to_numbers(path, videos)
    is_known = seconds.notna().groupby(level=0).all()
    return seconds.groupby(level=0).sum().where(is_known)
