"""The one reader of users' tables, and the writer of ours."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import orjson
import pandas as pd

from brow_lib.core import limits
from brow_lib.core.errors import InputError
from brow_lib.io.files import write_text

_DELIMITERS = ",;\t|"
_BLOCK_ROWS = 2000
_MISSING_VALUES = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "."]
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?")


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
        named = columns or [name for name in self.columns if name]
        cells = pd.concat(self._read(named, dtype=str, keep_default_na=False))
        cells = cells.fillna("").apply(lambda column: column.str.strip())
        return cells[(cells != "").any(axis=1)]

    def numbers(self, columns: Collection[str]) -> pd.DataFrame:
        return pd.concat(self.blocks(columns))

    def blocks(self, numbers: Collection[str], texts: Collection[str] = ()) -> Iterator[pd.DataFrame]:
        """Some rows at a time, so that a long table is never held whole. An empty cell is NaN."""
        for cells in self._read([*numbers, *texts], na_values=_MISSING_VALUES, dtype=dict.fromkeys(texts, str)):
            for name in cells.select_dtypes(exclude="number").columns.difference(list(texts), sort=False):
                cells[name] = to_numbers(self.path, cells[name])
            values = cells[list(numbers)].to_numpy(float)
            block = pd.DataFrame(np.where(np.isinf(values), np.nan, values), cells.index, list(numbers))
            yield block.join(cells[list(texts)]).dropna(how="all")

    def count_lines(self) -> int:
        """At least as many as it has rows."""
        return self._line_count

    @cached_property
    def _line_count(self) -> int:
        """Every row is checked on the way, since pandas would drop a cell too many, and shift that row's others."""
        with self._from_header() as lines:
            rows = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.delimiter != " ")
            for row in rows:
                if len(row) > len(self.columns) and any(cell.strip() for cell in row[len(self.columns) :]):
                    line, is_csv = rows.line_num + self.header_line - 1, self.delimiter == ","
                    commas = ", put text with commas in quotes, and write decimals with points" if is_csv else ""
                    raise InputError(
                        self.path, f"line {line} has more cells than the header. Give every column a name{commas}"
                    )
            return rows.line_num

    @contextmanager
    def _from_header(self) -> Iterator[IO[str]]:
        try:
            with _open_bytes(self.path) as file, io.TextIOWrapper(file, self.encoding) as lines:
                for _ in range(self.header_line - 1):
                    next(lines)
                yield lines
        except (pd.errors.ParserError, csv.Error, UnicodeError) as error:
            raise InputError(self.path, f"the table is damaged ({str(error).strip()}). Save it again") from error

    def _read(self, columns: Collection[str], **options: object) -> Iterator[pd.DataFrame]:
        if absent := [name for name in columns if name not in self.columns]:
            raise InputError(self.path, f"it has no {absent[0]} column")
        if repeated := [name for name in columns if self.columns.count(name) > 1]:
            raise InputError(self.path, f"two columns are named {repeated[0]}. Keep one")
        self.count_lines()
        with self._from_header() as lines:
            for cells in pd.read_csv(
                lines,
                sep=self.delimiter,
                header=0,
                names=[name if name in columns else f" {place}" for place, name in enumerate(self.columns)],
                usecols=[self.columns.index(name) for name in columns],
                index_col=False,
                skipinitialspace=self.delimiter != " ",
                skip_blank_lines=False,
                chunksize=_BLOCK_ROWS,
                low_memory=False,
                **options,
            ):
                yield cells.set_axis(cells.index + self.header_line + 1)


@contextmanager
def _open_bytes(path: Path) -> Iterator[Any]:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(path, "the compressed file is damaged or cut short. Copy it again") from error


def decode_text(data: bytes) -> tuple[str, str]:
    """The text and its encoding: what a byte-order mark says, or UTF-8 if it is valid, or else Windows'."""
    from bs4 import UnicodeDammit  # slow to import, and a video needs none of it

    decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    return decoded.unicode_markup or "", decoded.original_encoding or "utf-8"


def open_table(path: Path, known: Collection[str], expected: str, least: int = 2) -> Table:
    """Find the header, the first line with `least` of the `known` names. `expected` describes it, for the error."""
    with _open_bytes(path) as file:
        sample = file.read(limits.TABLE_LINE_BYTES)
    if not sample.strip(b" \t\r\n\xef\xbb\xbf\xff\xfe"):  # space and byte-order marks
        raise InputError(path, "the file is empty")
    is_whole = len(sample) < limits.TABLE_LINE_BYTES
    # A partial sample may end within a multi-byte letter, which is stripped.
    text, encoding = decode_text(sample if is_whole else sample.rstrip(bytes(range(128, 256))))
    if "\0" in text[:1000]:
        raise InputError(path, "not a text table. Save it as CSV (UTF-8)")
    lines = re.split(r"\r\n|\r|\n", text)
    if not is_whole and not (lines := lines[:-1]):
        raise InputError(path, f"a line is too long; the limit is {limits.TABLE_COLUMNS:,} columns")
    for index, line in enumerate(lines[:100]):
        if len({tidy_name(cell) for cell in re.split(f'[{_DELIMITERS}]|" "', line)} & set(known)) >= least:
            return Table(path, encoding, *_header(path, lines[index:], index + 1))
    raise InputError(path, f"no header found. Expected {expected}")


def _header(path: Path, lines: list[str], number: int) -> tuple[str, int, tuple[str, ...]]:
    """The delimiter, the header's line and the columns, from the lines that start with the header."""
    delimiters = _DELIMITERS if set(lines[0]) & set(_DELIMITERS) else " "  # R's default
    is_one_column = not set(lines[0]) & set(delimiters)
    try:
        delimiter = (
            "," if is_one_column else csv.Sniffer().sniff(lines[0][:2000].replace('"', ""), delimiters).delimiter
        )
        header, *rows = islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " "), 200)
    except csv.Error as error:
        raise InputError(path, f"the table is damaged ({error}). Save it again") from error
    if len(header) > limits.TABLE_COLUMNS:
        raise InputError(path, f"it has {len(header):,} columns; the limit is {limits.TABLE_COLUMNS:,}")
    columns = tuple(map(tidy_name, header))
    if _has_row_names(columns, [row for row in rows if row]):
        return delimiter, number, ("", *columns)
    if columns[0] in columns[1:]:  # pandas writes its index before the column of the same name, as in py-feat 0.6
        twin = columns.index(columns[0], 1)
        if all(row[0] == row[twin] for row in rows if len(row) > twin):
            return delimiter, number, ("", *columns[1:])
    return delimiter, number, columns


def _has_row_names(columns: tuple[str, ...], rows: list[list[str]]) -> bool:
    """R's write.table starts each row with its number, and gives that column no header."""
    if not rows or any(len(row) != len(columns) + 1 or not row[0].isdecimal() for row in rows):
        return False
    if len({row[0] for row in rows}) < len(rows) or not any(row[-1].strip() for row in rows):
        return False
    # A row that starts with its frame looks alike if it has a cell too many. Its second cell is then no frame.
    frames = {row[1] for row in rows}
    return columns[0] != "frame" or (all(map(str.isdecimal, frames)) and len(frames) > max(1, len(rows) / 8))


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
    text = text.replace({"true": "1", "false": "0"} | dict.fromkeys(_MISSING_VALUES, ""))
    # A number with a thousands separator, and perhaps a decimal mark; the two are filled in below.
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


def table_text(table: pd.DataFrame) -> str:
    """CSV in which text that a spreadsheet would run as a formula starts with an apostrophe."""
    texts = [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]
    escaped = table.copy(deep=False)
    for name in texts:
        escaped[name] = table[name].map(_escape_formula)
    return escaped.rename(columns=_escape_formula).to_csv(index=False, lineterminator="\n")


def number_lines(front: Iterable[str], values: np.ndarray, back: str = "") -> str:
    """CSV lines of many numbers, each between its own `front` cells and the same `back` ones. NaN is left empty."""
    rows = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY).decode().replace("null", "")
    return "".join(f"{first},{row}{back}\n" for first, row in zip(front, rows[2:-2].split("],["), strict=False))


def write_table(table: pd.DataFrame, path: Path) -> None:
    write_text(path, table_text(table))


def as_typed(cell: str) -> str:
    """A cell without the apostrophe that `write_table` put before it."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell


def _escape_formula(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) and not _NEGATIVE_NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell
