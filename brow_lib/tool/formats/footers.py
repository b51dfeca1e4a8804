"""Rows that people and programs put under a table, and that would pass for a trial or a recording."""

import re
from pathlib import Path

import pandas as pd

from brow_lib.core.errors import InputError

_FENCES = ("```", "~~~")
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average):?", re.IGNORECASE)


def refuse_footer(path: Path, cells: pd.DataFrame) -> None:
    """`cells` are a table's text, by line. A word that other rows have too, such as a condition, is no label."""
    if cells.empty:
        return
    is_fence = cells.iloc[:, 0].str.startswith(_FENCES)
    if is_fence.any():
        raise InputError(path, f"line {is_fence.idxmax()} is a Markdown fence. Delete it, and what follows it")
    last_row = cells.iloc[-1]
    for column, text in last_row[last_row != ""].head(1).items():
        if _SUMMARY.fullmatch(text) and (cells[column] == text).sum() == 1:
            raise InputError(
                path,
                f"line {last_row.name}: {text!r} seems to sum up the table. Delete the row or, if it is one like the "
                "others, move it up",
            )
