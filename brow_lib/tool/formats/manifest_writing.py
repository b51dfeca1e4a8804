"""`brow manifest`: writing a known corpus's rows to a manifest, or adding them to one that people have edited."""

import csv
import io
from pathlib import Path

import pandas as pd

from brow_lib.core.errors import InputError
from brow_lib.io.corpora import list_corpus
from brow_lib.io.files import json_in, present_digest, replacing, write_json
from brow_lib.io.manifests import locate_cell, with_portable_paths
from brow_lib.io.tables import Table, as_typed, open_table, write_table
from brow_lib.tool.formats.outputs import OutputFolder


def write_corpus_manifest(corpus: str, folder: Path, output: Path, append: bool = False) -> pd.DataFrame:
    """Return the rows that were written. Converted annotations and landmarks go in a folder beside the manifest."""
    home = OutputFolder(output.parent)
    folder = folder.expanduser()
    output = home.path / output.name
    owner = home.owner_for(f"manifest {corpus}", folder)
    appends = append and output.exists()
    if not appends and not home.may_replace(output.name, owner):
        raise InputError(output, "it holds other work, and is kept. Add to it with --append, or choose another name")
    with home.staging() as stage:
        rows = list_corpus(corpus, folder, stage / f"{output.stem}_files" / corpus)
        rows = with_portable_paths(rows, stage, home.path)
        listed = set(rows["path"])
        listed_file = home.records / "listed" / f"{output.name}.json"
        listed_before = set()
        if appends and listed_file.exists():
            listed_before = set(json_in(listed_file))
        if appends:
            home.publish(stage, owner, beside=False)
            rows = _append(rows, listed_before, output)
        else:
            write_table(rows, stage / output.name)
            home.publish(stage, owner)
        write_json(listed_file, sorted(listed | listed_before))
    home.report_left()
    return rows


def _append(rows: pd.DataFrame, listed_before: set[str], path: Path) -> pd.DataFrame:
    """Add the rows that are new to the file's own lines. A row that someone has deleted stays out."""
    version = present_digest(path)
    table = open_table(path, ("path", "subject", "label"), "a manifest, with the columns path, subject and label")
    if "path" not in table.columns:
        raise InputError(path, "it has no path column")
    present = {locate_cell(as_typed(cell), path.parent) for cell in table.text(["path"])["path"]}
    is_present = rows["path"].map(lambda cell: locate_cell(cell, path.parent) in present)
    if is_present.any() and not listed_before & set(rows["path"]):
        return rows[:0]  # nothing tells the rows that were deleted from those that are new
    rows = rows[~is_present & ~rows["path"].isin(listed_before)]
    if rows.empty:
        return rows
    text = _text_with_rows(path.read_bytes().decode(table.encoding), table, rows)
    with replacing(path) as draft:
        try:
            draft.write_bytes(text.encode(table.encoding))
        except UnicodeError as error:
            raise InputError(path, "its encoding cannot hold the new names. Save it as CSV (UTF-8)") from error
        if present_digest(path) != version:
            raise InputError(path, "it was saved just now, and is kept. Run this again")
    return rows


def _text_with_rows(text: str, table: Table, rows: pd.DataFrame) -> str:
    """The table's text, then the rows with its delimiter and line ending. The header gains any columns it lacks."""
    lines = io.StringIO(text, newline="").readlines()
    header_line = lines[table.header_line - 1]
    header = header_line.rstrip("\r\n")
    ending = header_line.removeprefix(header) or "\n"
    new_columns = [name for name in rows if name not in table.columns]
    lines[table.header_line - 1] = table.delimiter.join([header, *new_columns]) + ending
    lines[-1] = lines[-1].rstrip("\r\n") + ending

    cells = rows.reindex(columns=[*table.columns, *new_columns]).astype(object).fillna("")
    added = io.StringIO()
    writer = csv.writer(added, delimiter=table.delimiter, lineterminator=ending)
    writer.writerows(cells.itertuples(index=False))
    return "".join(lines) + added.getvalue()
