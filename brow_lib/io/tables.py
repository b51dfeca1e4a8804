"""The one reader of users' tables, and the writer of ours."""

import csv
import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from brow_lib.core import limits
from brow_lib.core.errors import InputError
from brow_lib.io.files import replacing

_DELIMITERS = ",;\t|"
_MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "."]
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Table:
    """A table whose header has been found. What it reads is indexed by line number, without empty rows."""

    path: Path
    encoding: str
    delimiter: str
    header_line: int
    columns: tuple[str, ...]

    def text(self, columns: Collection[str] = ()) -> pd.DataFrame:
        """Cells as they were typed, less surrounding space: 007 stays 007. By default, of every column."""
        cells = self._read(columns or [name for name in self.columns if name], dtype=str, keep_default_na=False)
        cells = cells.fillna("").apply(lambda column: column.str.strip())
        return cells[(cells != "").any(axis=1)]

    def numbers(self, columns: Collection[str]) -> pd.DataFrame:
        cells = self._read(columns, na_values=_MISSING)
        for name in cells:
            cells[name] = to_numbers(self.path, cells[name])
        return cells.dropna(how="all")

    def _read(self, columns: Collection[str], **options: object) -> pd.DataFrame:
        if repeated := [name for name in columns if self.columns.count(name) > 1]:
            raise InputError(self.path, f"two columns are named {repeated[0]}. Keep one")
        names = [name if name in columns else place for place, name in enumerate(self.columns)]
        try:
            with self.path.open(encoding=self.encoding) as lines:
                for _ in range(self.header_line - 1):
                    next(lines)
                parts = pd.read_csv(
                    lines,
                    sep=self.delimiter,
                    header=0,
                    names=names,
                    usecols=[self.columns.index(name) for name in columns],
                    index_col=False,
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    chunksize=2000,
                    low_memory=False,
                    **options,
                )
                cells = pd.concat(parts)
        except (pd.errors.ParserError, UnicodeError) as error:
            raise InputError(self.path, f"the table is damaged ({str(error).strip()}). Save it again") from error
        return cells.set_axis(np.arange(len(cells)) + self.header_line + 1)


def open_table(path: Path, known: Collection[str], expected: str) -> Table:
    """Find the header, the first line with two `known` column names. `expected` describes it, for the error."""
    with path.open("rb") as file:
        sample = file.read(limits.TABLE_LINE_BYTES)
    if not sample.strip():
        raise InputError(path, "the file is empty")
    decoded = from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if decoded is None:
        raise InputError(path, "not a text table. Save it as CSV (UTF-8)")
    lines = re.split(r"\r\n|\r|\n", str(decoded))
    if len(sample) == limits.TABLE_LINE_BYTES and len(lines) == 1:
        raise InputError(path, f"a line is too long; the limit is {limits.TABLE_COLUMNS:,} columns")
    for index, line in enumerate(lines[:100]):
        if len({tidy_name(cell) for cell in re.split(f"[{_DELIMITERS}]", line)} & set(known)) < 2:
            continue
        try:
            delimiter = csv.Sniffer().sniff(line[:2000].replace('"', ""), _DELIMITERS).delimiter
            header, *rows = islice(csv.reader(lines[index:], delimiter=delimiter, skipinitialspace=True), 200)
        except csv.Error as error:
            raise InputError(path, f"the table is damaged ({error}). Save it again") from error
        if len(header) > limits.TABLE_COLUMNS:
            raise InputError(path, f"it has {len(header):,} columns; the limit is {limits.TABLE_COLUMNS:,}")
        for number, row in enumerate(rows, index + 2):
            if any(cell.strip() for cell in row[len(header) :]):
                raise InputError(
                    path,
                    f"line {number} has more cells than the header, as when commas both separate cells and mark "
                    "decimals. Save it again with decimal points",
                )
        return Table(path, decoded.encoding, delimiter, index + 1, tuple(map(tidy_name, header)))
    raise InputError(path, f"no header found. Expected {expected}")


def tidy_name(name: str) -> str:
    """Lower case with underscores and no unit, so that `Time (s)` is time. OpenFace's X_0 is not its x_0."""
    name = name.strip("\ufeff\"' \t\xa0")
    if re.fullmatch(r"[XYZ]_\d+", name):
        return name
    return re.sub(r"[\s\-]+", "_", name.lower().removesuffix("(s)").strip())


def to_numbers(path: Path, cells: pd.Series) -> pd.Series:
    """A column as floats, whichever its decimal mark. A cell that is no number is an error, never a gap."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells.astype(float).replace([np.inf, -np.inf], np.nan)
    text = cells.fillna("").astype(str).str.replace(r"[\s'’]", "", regex=True).str.replace("−", "-").str.lower()
    text = text.replace({"true": "1", "false": "0"} | dict.fromkeys(_MISSING, ""))
    grouped = r"-?[1-9]\d{{0,2}}(?:\{}\d{{3}})+(?:\{}\d*)?"
    commas, points = text[text.str.contains(",")], text[text.str.contains(".", regex=False)]
    if len(points) and commas.str.fullmatch(grouped.format(",", ".")).all():
        text = text.str.replace(",", "")
    elif len(commas) and points.str.fullmatch(grouped.format(".", ",")).all():
        text = text.str.replace(".", "").str.replace(",", ".")
    numbers = pd.to_numeric(text, errors="coerce").astype(float)
    if (unread := (text != "") & ~np.isfinite(numbers)).any():
        line = unread.idxmax()
        raise InputError(
            path, f"line {line}: {cells.name} is {cells[line]!r}, which is not a number. Correct or clear it"
        )
    return numbers


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write CSV in which text that a spreadsheet would run as a formula starts with an apostrophe."""
    inert = table.apply(lambda column: column if pd.api.types.is_numeric_dtype(column) else column.map(_inert))
    with replacing(path) as draft:
        inert.to_csv(draft, index=False, lineterminator="\n", errors="backslashreplace")


def as_typed(cell: str) -> str:
    """A cell without the apostrophe that `write_table` put before it."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
