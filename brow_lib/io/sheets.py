"""Study sheets, which say how to analyse each recording, and trials files, which say when things happened in it."""

import re
from collections.abc import Collection
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from brow_lib.io.inputs import unique_names
from brow_lib.io.manifest import one_spelling, open_rows, refuse_faults, resolved, row_faults
from brow_lib.io.tables import Table, to_numbers

EVERYONE = "all"  # in place of a face's number
_SHEET_COLUMNS = ("path", "subject", "label", "dataset", "fps", "start", "end", "face", "neutral")
_TRIAL_COLUMNS = ("recording", "onset", "duration", "face")


def read_study_sheet(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """What to analyse, and the user's own columns, both by line. Every bad row is named at once.

    The first has `recording`, a name for each file and range; `path`, `subject` and `face` as text; and `fps`, `start`,
    `end` and `neutral`, NaN where empty.
    """
    table, cells = open_rows(path, _SHEET_COLUMNS, ["path"], "the column path, and others such as subject")
    rows = resolved(cells.reindex(columns=_SHEET_COLUMNS, fill_value=""), path)
    rows["neutral"], rows["face"] = to_numbers(path, rows["neutral"]), _faces(rows["face"])
    faults = []
    for line, row in rows.iterrows():
        required = ["path", "subject"] if "subject" in cells and row["face"] != EVERYONE else ["path"]
        faults += [f"line {line}: {fault}" for fault in [*row_faults(row, required), *_face_faults(row["face"])]]
        if row["neutral"] < np.nan_to_num(row["start"]) or row["neutral"] > row["end"]:
            faults.append(f"line {line}: the neutral time, {row['neutral']:g} s, is outside the range that is analysed")
    passage = rows.groupby(["path", "start", "end"], dropna=False, sort=False).ngroup()
    for _, faces in rows["face"][rows["path"] != ""].groupby(passage):
        if len(faces) > 1 and (faces.duplicated().any() or faces.isin(["", EVERYONE]).any()):
            faults.append(f"lines {', '.join(map(str, faces.index))} name the same recording. Give each its own face")
    refuse_faults(path, faults)
    names = _names(rows["path"].groupby(passage).first().tolist())
    rows = rows.assign(recording=[names[number] for number in passage], subject=one_spelling(rows["subject"]))
    parsed = {name: rows[name] for name in ("subject", "label", "fps", "start", "end", "neutral") if name in cells}
    return rows, _carried(cells, table, ("path", "face")).assign(**parsed)


def read_trials(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each trial's `recording` and `face` as text, `onset` and `duration` in seconds; and the user's own columns."""
    table, cells = open_rows(path, _TRIAL_COLUMNS, ["onset", "duration"], "the columns recording, onset and duration")
    rows = cells.reindex(columns=_TRIAL_COLUMNS, fill_value="")
    rows = rows.assign(**{name: to_numbers(path, rows[name]) for name in ("onset", "duration")})
    rows["face"] = _faces(rows["face"])
    faults = []
    for row in rows.itertuples():
        own = _face_faults(row.face)
        own += ["its onset must be 0 or more seconds"] * (not row.onset >= 0)
        own += ["its duration, the seconds in which a response counts, must be above 0"] * (not row.duration > 0)
        own += ["no recording"] * ("recording" in cells and not row.recording)
        faults += [f"line {row.Index}: {fault}" for fault in own]
    refuse_faults(path, faults)
    return rows, _carried(cells, table, _TRIAL_COLUMNS)


def _names(paths: list[str]) -> list[str]:
    """A file's further passages are numbered from 2."""
    files = list(dict.fromkeys(paths))
    stems = dict(zip(files, unique_names([Path(file) for file in files]), strict=True))
    names, taken, begun = [], set(stems.values()), set()
    for path in paths:
        numbered = (name for number in count(2) if (name := f"{stems[path]}_{number}") not in taken)
        names.append(next(numbered) if path in begun else stems[path])
        taken.add(names[-1])
        begun.add(path)
    return names


def _faces(cells: pd.Series) -> pd.Series:
    """A spreadsheet may have made 1.0 of 1."""
    return (
        cells.str.lower().str.replace(r"^0*(\d+)[.,]0*$", r"\1", regex=True).str.replace(r"^0+(?=\d)", "", regex=True)
    )


def _face_faults(face: str) -> list[str]:
    return (
        [] if re.fullmatch(rf"([1-9]\d{{0,3}}|{EVERYONE})?", face) else [f"the face {face!r} is not 1, 2, ... or all"]
    )


def _carried(cells: pd.DataFrame, table: Table, ours: Collection[str]) -> pd.DataFrame:
    """As they were typed, but with decimal points, since the tables that they go into have those."""
    own = cells.drop(columns=[name for name in ours if name in cells])
    for name in own:
        if table.delimiter != "," and own[name].str.fullmatch(r"(-?\d+(,\d+)?)?").all():
            own[name] = own[name].str.replace(",", ".")
    return own
