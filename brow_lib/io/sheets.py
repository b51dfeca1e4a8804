"""Users' lists of recordings: manifests of labelled corpora, study sheets, and trials files."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.settings import EVERYONE, TrackSettings
from brow_lib.io.inputs import names_for, unique_names
from brow_lib.io.tables import Table, as_typed, open_table, to_numbers, write_table

_REQUIRED = ("path", "subject", "label")
_NUMBERS = ("fps", "start", "end")
_LABELS = dict.fromkeys(("posed", "deliberate", "volitional", "simulated", "acted"), "posed") | dict.fromkeys(
    ("spontaneous", "genuine", "felt"), "spontaneous"
)
_MOST_FAULTS = 20  # that a message lists
FEWEST_PEOPLE = 4  # leaving one out must leave enough for folds inside the training set


def read_manifest(path: str | os.PathLike[str], target: str = "label") -> pd.DataFrame:
    """A row a recording, with a unique `recording` name and absolute paths. Every bad row is named at once.

    `target` is the column that is learned from: "label" or "annotations".
    """
    path, required = Path(path), ("path", "subject", target)
    cells = open_rows(path, required, required, f"the columns path, subject and {target}")[1]
    rows = resolved(cells if target == "label" else cells.assign(label=""), path)
    required_cells = required if target == "label" else required[:2]
    rows["dataset"] = rows["dataset"].replace("", "unnamed") if "dataset" in rows else "unnamed"
    faults = [f"line {line}: {fault}" for line, row in rows.iterrows() for fault in row_faults(row, required_cells)]
    passages = rows[rows["path"] != ""].reset_index().groupby(["path", "start", "end"], dropna=False)["index"]
    faults += [f"lines {', '.join(map(str, lines))} name the same recording" for _, lines in passages if len(lines) > 1]
    refuse_faults(path, faults)
    rows["subject"] = one_spelling(rows["subject"])
    rows["recording"] = unique_names([Path(cell) for cell in rows["path"]])
    return rows[["recording", *rows.columns.drop("recording")]].reset_index(drop=True)


def open_rows(
    path: Path, known: Collection[str], required: Collection[str], expected: str, least: int = 2
) -> tuple[Table, pd.DataFrame]:
    """A sheet's cells as they were typed, by line."""
    if not path.is_file():
        raise InputError(path, "no such file")
    table = open_table(path, known, expected, least)
    if absent := [name for name in required if name not in table.columns]:
        raise InputError(path, f"it has no {absent[0]} column")
    rows = table.text().map(as_typed)
    if rows.empty:
        raise InputError(path, "it has a header but no rows")
    return table, rows


def resolved(cells: pd.DataFrame, path: Path) -> pd.DataFrame:
    """With numbers as numbers, absolute paths, and each label's usual name."""
    rows = cells.copy()
    for name in _NUMBERS:
        rows[name] = to_numbers(path, rows[name]) if name in rows else np.nan
    for name in ("path", "annotations"):
        rows[name] = [locate_cell(cell, path.parent) for cell in rows.get(name, [""] * len(rows))]
    return rows.assign(label=[_LABELS.get(label.lower(), label) for label in rows["label"]])


def one_spelling(subjects: pd.Series) -> pd.Series:
    """S01 and s01 are one person, who must not sit on both sides of a fold."""
    return subjects.groupby(subjects.str.casefold()).transform("first")


def refuse_faults(path: Path, faults: Sequence[str]) -> None:
    if faults:
        listed = [f"{len(faults)} to correct:", *faults[:_MOST_FAULTS], *["..."] * (len(faults) > _MOST_FAULTS)]
        raise InputError(path, "\n  ".join(listed) if faults[1:] else faults[0])


def check_trainable(clips: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    people = clips.groupby("label")["subject"].nunique()
    if len(people) < 2:
        raise InputError(path, "it has only one class; both posed and spontaneous recordings are needed")
    if people.min() < FEWEST_PEOPLE:
        raise InputError(
            path,
            f"too few people: {people.min()} with {people.idxmin()} recordings, and each class needs {FEWEST_PEOPLE}",
        )


def settings_of(row: pd.Series) -> TrackSettings:
    fps, start, end = (None if np.isnan(row[name]) else float(row[name]) for name in _NUMBERS)
    return TrackSettings(fps, start, end)


def write_manifest(rows: pd.DataFrame, path: Path) -> None:
    write_table(with_portable_paths(rows, path.absolute().parent), path)


def with_portable_paths(rows: pd.DataFrame, *homes: Path) -> pd.DataFrame:
    """Files below the first of `homes` that holds them are named from there, so that they can move with a manifest."""

    def portable(cell: str | Path) -> str:
        file = Path(cell).absolute()
        inside = (file.relative_to(home) for home in homes if file.is_relative_to(home))
        return next(inside, file).as_posix() if cell else ""

    return rows.assign(**{name: rows[name].map(portable) for name in ("path", "annotations") if name in rows})


def locate_cell(cell: str, folder: Path) -> str:
    if not cell:
        return ""
    # Windows writes backslashes, and macOS stores an accent apart from its letter.
    forward = PureWindowsPath(cell).as_posix()
    spellings = [cell, forward, *(unicodedata.normalize(form, forward) for form in ("NFC", "NFD"))]
    paths = [os.path.abspath(folder / spelling) for spelling in spellings]  # noqa: PTH100
    return next((path for path in paths if os.path.exists(path)), paths[1])  # noqa: PTH110


def row_faults(row: pd.Series, required: Collection[str]) -> list[str]:
    faults = [f"no {name}" for name in required if not row[name]]
    faults += [
        f"{row[name]} does not exist" for name in ("path", "annotations") if row[name] and not Path(row[name]).exists()
    ]
    if row["label"] and row["label"].lower() not in _LABELS:
        faults.append(f"the label {row['label']!r} is neither posed nor spontaneous")
    try:
        settings_of(row)
    except BrowError as error:
        faults.append(str(error))
    return faults


_SHEET_COLUMNS = ("path", "subject", "label", "dataset", "fps", "start", "end", "face", "neutral", "recording")
_FILE_NAME = re.compile(r'[^.\\/:*?"<>|\x00-\x1f][^\\/:*?"<>|\x00-\x1f]*')  # allowed on every system, and not hidden


def read_study_sheet(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """What to analyse, and the columns that are carried into the results, both by line. Every bad row is named at once.

    The first table has `path`, `subject` and `face` as text; `fps`, `start`, `end` and `neutral`, NaN where empty; and
    `recording`, a name for each file and range, with whether the sheet gave it as `is_named`.
    """
    table, cells = open_rows(path, _SHEET_COLUMNS, ["path"], "the column path, and others such as subject", least=1)
    rows = resolved(cells.reindex(columns=_SHEET_COLUMNS, fill_value=""), path)
    rows["neutral"], rows["face"] = to_numbers(path, rows["neutral"]), face_numbers(rows["face"])
    faults = []
    for line, row in rows.iterrows():
        required = ["path", "subject"] if "subject" in cells and row["face"] != EVERYONE else ["path"]
        faults += [f"line {line}: {fault}" for fault in [*row_faults(row, required), *face_faults(row["face"])]]
        if row["neutral"] < np.nan_to_num(row["start"]) or row["neutral"] > row["end"]:
            faults.append(f"line {line}: the neutral time, {row['neutral']:g} s, is outside the range that is analysed")
        if row["recording"] and not _FILE_NAME.fullmatch(row["recording"]):
            faults.append(f"line {line}: files are named after the recording, and none can be {row['recording']!r}")
    passage = rows.groupby(["path", "start", "end"], dropna=False, sort=False).ngroup()
    for _, faces in rows["face"][rows["path"] != ""].groupby(passage):
        if len(faces) > 1 and (faces.duplicated().any() or faces.isin(["", EVERYONE]).any()):
            faults.append(f"lines {', '.join(map(str, faces.index))} name the same recording. Give each its own face")
    rows = rows.assign(recording=one_spelling(rows["recording"]), is_named=rows["recording"] != "")
    for name, passages in passage[rows["is_named"]].groupby(rows["recording"]):
        if passages.nunique() > 1:
            faults.append(f"lines {', '.join(map(str, passages.index))} give several files or ranges the name {name!r}")
    refuse_faults(path, faults)
    unnamed = rows["path"][~rows["is_named"]].groupby(passage).first()
    names = dict(zip(unnamed.index, _names(unnamed.tolist(), rows["recording"]), strict=True))
    rows["recording"] = rows["recording"].where(rows["is_named"], passage.map(names))
    rows["subject"] = one_spelling(rows["subject"])
    parsed = {name: rows[name] for name in ("subject", "label", "fps", "start", "end", "neutral") if name in cells}
    if "pair" in cells and "offset" in cells:
        parsed["offset"] = to_numbers(path, cells["offset"])
    return rows, carried_columns(cells, table, ("path", "face", "recording")).assign(**parsed)


def _names(paths: list[str], given: Iterable[str]) -> list[str]:
    """A name for each passage: its file's, with a number from 2 if that is taken."""
    files = list(dict.fromkeys(paths))
    stems = dict(zip(files, unique_names([Path(file) for file in files]), strict=True))
    names, used, reserved = [], set(given), set(stems.values())
    for stem in (stems[path] for path in paths):
        free = (name for name in names_for(stem, None) if name not in used and (name == stem or name not in reserved))
        names.append(next(free))
        used.add(names[-1])
    return names


def face_numbers(cells: pd.Series) -> pd.Series:
    """A spreadsheet may have made 1.0 of 1."""
    return (
        cells.str.lower().str.replace(r"^0*(\d+)[.,]0*$", r"\1", regex=True).str.replace(r"^0+(?=\d)", "", regex=True)
    )


def face_faults(face: str) -> list[str]:
    return (
        [] if re.fullmatch(rf"([1-9]\d{{0,3}}|{EVERYONE})?", face) else [f"the face {face!r} is not 1, 2, ... or all"]
    )


def carried_columns(cells: pd.DataFrame, table: Table, ours: Collection[str]) -> pd.DataFrame:
    """The user's own columns as they were typed, but with decimal points, as the tables that they go into have."""
    carried = cells.drop(columns=[name for name in ours if name in cells])
    for name in carried:
        if table.delimiter != "," and carried[name].str.fullmatch(r"(-?\d+(,\d+)?)?").all():
            carried[name] = carried[name].str.replace(",", ".")
    return carried
