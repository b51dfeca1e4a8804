"""Manifests: the lists of a labelled corpus's recordings. Study sheets are read by the same rules."""

import os
import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.settings import TrackSettings
from brow_lib.io.names import unique_names
from brow_lib.io.tables import Table, as_typed, open_table, to_numbers, write_table

_NUMBERS = ("fps", "start", "end")
_POSED_WORDS = ("posed", "deliberate", "volitional", "simulated", "acted")
_SPONTANEOUS_WORDS = ("spontaneous", "genuine", "felt")
_LABELS = dict.fromkeys(_POSED_WORDS, "posed") | dict.fromkeys(_SPONTANEOUS_WORDS, "spontaneous")
_MOST_FAULTS = 20  # that a message lists
FEWEST_PEOPLE = 4  # leaving one out must leave enough for folds inside the training set


def read_manifest(path: str | os.PathLike[str], target: str = "label") -> pd.DataFrame:
    """A row a recording, with a unique `recording` name and absolute paths. Every bad row is named at once.

    `target` is the column that is learned from: "label" or "annotations".
    """
    path = Path(path)
    required_columns = ("path", "subject", target)
    _, cells = open_rows(path, required_columns, required_columns, f"the columns path, subject and {target}")
    rows = resolved(cells if target == "label" else cells.assign(label=""), path)
    required_cells = required_columns if target == "label" else ("path", "subject")
    rows["dataset"] = rows["dataset"].replace("", "unnamed") if "dataset" in rows else "unnamed"
    faults = []
    for line, row in rows.iterrows():
        faults += [f"line {line}: {fault}" for fault in row_faults(row, required_cells)]
    with_path = rows[rows["path"] != ""].reset_index()
    for _, lines in with_path.groupby(["path", "start", "end"], dropna=False)["index"]:
        if len(lines) > 1:
            faults.append(f"lines {', '.join(map(str, lines))} name the same recording")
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
    for name in required:
        if name not in table.columns:
            raise InputError(path, f"it has no {name} column")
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
    if not faults:
        return
    if len(faults) == 1:
        raise InputError(path, faults[0])
    listed = [f"{len(faults)} to correct:", *faults[:_MOST_FAULTS]]
    if len(faults) > _MOST_FAULTS:
        listed.append("...")
    raise InputError(path, "\n  ".join(listed))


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
        if not cell:
            return ""
        file = Path(cell).absolute()
        for home in homes:
            if file.is_relative_to(home):
                return file.relative_to(home).as_posix()
        return file.as_posix()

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
    for name in ("path", "annotations"):
        if row[name] and not Path(row[name]).exists():
            faults.append(f"{row[name]} does not exist")
    if row["label"] and row["label"].lower() not in _LABELS:
        faults.append(f"the label {row['label']!r} is neither posed nor spontaneous")
    try:
        settings_of(row)
    except BrowError as error:
        faults.append(str(error))
    return faults
