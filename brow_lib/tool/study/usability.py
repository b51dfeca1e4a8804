"""One word for how usable a face or a recording is, as the report, the methods and the review give it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from brow_lib.tool.actions.quality import FAIR, GOOD, POOR

QUALITIES = (GOOD, FAIR, POOR)
UNRATED = "unrated"  # the results of an earlier release
USABILITIES = ("failed", POOR, FAIR, UNRATED, GOOD, "excluded")  # those that most need a look come first

Rows = Iterable[Mapping[str, Any]]  # of recordings.csv


def usability_of(row: Mapping[str, Any]) -> str:
    if row["status"] != "ok":
        return str(row["status"])
    return row["quality"] or UNRATED


def worst_usability(rows: Rows) -> str:
    """That of one recording's faces. It is excluded only if all of them are."""
    return min(map(usability_of, rows), key=USABILITIES.index)


def count_usability(rows: Rows) -> Counter[str]:
    """Each recording counts once."""
    by_recording: dict[str, list[Mapping[str, Any]]] = {}
    for row in rows:
        by_recording.setdefault(row["recording"], []).append(row)
    return Counter(map(worst_usability, by_recording.values()))
