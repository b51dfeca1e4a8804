"""Study sheets: which recordings to analyse, who is in each, and the user's own columns."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from brow_lib.io.manifests import one_spelling, open_rows, refuse_faults, resolved, row_faults
from brow_lib.io.names import names_for, unique_names
from brow_lib.io.tables import Table, to_numbers
from brow_lib.tool.choices import EVERYONE

_SHEET_COLUMNS = ("path", "subject", "label", "dataset", "fps", "start", "end", "face", "neutral", "recording")
_PARSED_COLUMNS = ("subject", "label", "fps", "start", "end", "neutral")  # carried as they were understood
EMPTY_CELLS = ("", "na", "n/a")
NOT_EXCLUDED = (*EMPTY_CELLS, "0", "no", "n", "false")  # any other text under `exclude` is a reason
_FACE = re.compile(rf"([1-9]\d{{0,3}}|{EVERYONE})?")
_FILE_NAME = re.compile(r'[^.\\/:*?"<>|\x00-\x1f][^\\/:*?"<>|\x00-\x1f]*')  # allowed on every system, and not hidden


def read_study_sheet(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """What to analyse, and the columns that are carried into the results, both by line. Every bad row is named at once.

    The first table has `path`, the path as it was `typed`, `subject` and `face` as text; `fps`, `start`, `end` and
    `neutral`, NaN where empty; and `recording`, a name for each file and range, with whether the sheet gave it as
    `is_named`.
    """
    table, cells = open_rows(path, _SHEET_COLUMNS, ["path"], "the column path, and others such as subject", least=1)
    rows = resolved(cells.reindex(columns=_SHEET_COLUMNS, fill_value=""), path)
    rows["neutral"] = to_numbers(path, rows["neutral"])
    rows["face"] = face_numbers(rows["face"])
    rows["typed"] = cells["path"]
    rows["is_excluded"] = ~cells["exclude"].str.casefold().isin(NOT_EXCLUDED) if "exclude" in cells else False
    faults = []
    for line, row in rows.iterrows():
        faults += [f"line {line}: {fault}" for fault in _sheet_row_faults(row, has_subjects="subject" in cells)]
    # A passage is a file and a range of it. The rows of its faces share its number.
    passage = rows.groupby(["path", "start", "end"], dropna=False, sort=False).ngroup()
    rows = rows.assign(recording=one_spelling(rows["recording"]), is_named=rows["recording"] != "")
    refuse_faults(path, faults + _clashes(rows, passage))

    unnamed = rows["path"][~rows["is_named"]].groupby(passage).first()
    names = dict(zip(unnamed.index, _names(unnamed.tolist(), rows["recording"]), strict=True))
    rows["recording"] = rows["recording"].where(rows["is_named"], passage.map(names))
    rows["subject"] = one_spelling(rows["subject"])
    parsed = {name: rows[name] for name in _PARSED_COLUMNS if name in cells}
    if "pair" in cells and "offset" in cells:
        parsed["offset"] = to_numbers(path, cells["offset"])
    carried = carried_columns(cells, table, ours=("path", "face", "recording"))
    return rows, carried.assign(**parsed)


def _sheet_row_faults(row: pd.Series, has_subjects: bool) -> list[str]:
    required = ["path", "subject"] if has_subjects and row["face"] != EVERYONE else ["path"]
    if row["is_excluded"] and row["path"]:  # its file may be lost, and that be the reason
        row = row.replace({row["path"]: "."})
    faults = row_faults(row, required) + face_faults(row["face"])
    if row["neutral"] < np.nan_to_num(row["start"]) or row["neutral"] > row["end"]:
        faults.append(f"the neutral time, {row['neutral']:g} s, is outside the range that is analysed")
    if row["recording"] and not _FILE_NAME.fullmatch(row["recording"]):
        faults.append(f"files are named after the recording, and none can be {row['recording']!r}")
    return faults


def _clashes(rows: pd.DataFrame, passage: pd.Series) -> list[str]:
    """The faults of rows that list one face twice, or that give several passages one name."""
    faults = []
    for _, faces in rows["face"][rows["path"] != ""].groupby(passage):
        if len(faces) > 1 and (faces.duplicated().any() or faces.isin(["", EVERYONE]).any()):
            faults.append(f"lines {', '.join(map(str, faces.index))} name the same recording. Give each its own face")
    for name, passages in passage[rows["is_named"]].groupby(rows["recording"]):
        if passages.nunique() > 1:
            faults.append(f"lines {', '.join(map(str, passages.index))} give several files or ranges the name {name!r}")
    return faults


def _names(paths: list[str], given: Iterable[str]) -> list[str]:
    """A name for each passage: its file's, with a number from 2 if that is taken."""
    files = list(dict.fromkeys(paths))
    stems = dict(zip(files, unique_names([Path(file) for file in files]), strict=True))
    reserved = set(stems.values())  # each for its own file
    used = set(given)
    names = []
    for path in paths:
        stem = stems[path]
        for name in names_for(stem, None):
            if name not in used and (name == stem or name not in reserved):
                names.append(name)
                used.add(name)
                break
    return names


def face_numbers(cells: pd.Series) -> pd.Series:
    """A spreadsheet may have made 1.0 of 1. Leading zeros go too."""
    whole = cells.str.lower().str.replace(r"^0*(\d+)[.,]0*$", r"\1", regex=True)
    return whole.str.replace(r"^0+(?=\d)", "", regex=True)


def face_faults(face: str) -> list[str]:
    if _FACE.fullmatch(face):
        return []
    return [f"the face {face!r} is not 1, 2, ... or all"]


def carried_columns(cells: pd.DataFrame, table: Table, ours: Collection[str]) -> pd.DataFrame:
    """The user's own columns as they were typed, but with decimal points, as the tables that they go into have."""
    carried = cells.drop(columns=[name for name in ours if name in cells])
    for name in carried:
        if table.delimiter != "," and carried[name].str.fullmatch(r"(-?\d+(,\d+)?)?").all():
            carried[name] = carried[name].str.replace(",", ".")
    return carried
