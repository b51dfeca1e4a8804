"""The tables of a study, or of some of its recordings; docs/formats.md describes their columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from brow_lib.actions.event_tables import EVENT_COLUMNS, SEGMENT_COLUMNS
from brow_lib.analysis.entries import Entry
from brow_lib.analysis.findings import Findings
from brow_lib.core.verdicts import UNDETERMINED

_VERDICT_COLUMNS = ("p_spontaneous", "verdict", "reason", "model")
_RECORDING_COLUMNS = (
    *("path", "status", "message", "duration", "tracked_share"),
    *(*_VERDICT_COLUMNS, "events", "not_measured"),
)
Result = tuple[Entry, Findings | None]


@dataclass(frozen=True)
class Tables:
    recordings: pd.DataFrame
    events: pd.DataFrame
    segments: pd.DataFrame
    automatic: pd.DataFrame  # the events as they would be without corrections


def tables_of(results: Sequence[Result]) -> Tables:
    found = [(entry, own) for entry, own in results if own]
    recordings = pd.DataFrame(
        [row_of(*result) for result in results], columns=["recording", "face", *_RECORDING_COLUMNS]
    )
    automatic = ((entry, own.events if own.automatic is None else own.automatic) for entry, own in found)
    return Tables(
        recordings.astype({"events": "Int64"}),
        _joined(((entry, own.events) for entry, own in found), [*EVENT_COLUMNS, *_VERDICT_COLUMNS, "origin"]),
        _joined(((entry, own.segments) for entry, own in found), SEGMENT_COLUMNS),
        _joined(automatic, EVENT_COLUMNS),
    )


def row_of(entry: Entry, found: Findings | None) -> dict[str, Any]:
    """The entry's row of recordings.csv."""
    row = {"recording": entry.name, "face": entry.face, "path": entry.path}
    if found is None:
        failed = {"status": "failed", "verdict": UNDETERMINED, "reason": "it failed", "model": ""}
        return row | failed | {"message": entry.failure}
    message = "; ".join(filter(None, [entry.failure, entry.remark, found.summary["message"]]))
    return row | {"status": "ok"} | found.summary | {"message": message}


def _joined(tables: Iterable[tuple[Entry, pd.DataFrame]], columns: Sequence[str]) -> pd.DataFrame:
    parts = {entry.id: table for entry, table in tables if len(table)}
    joined = pd.concat(parts, names=["recording", "face", None]).reset_index([0, 1]) if parts else pd.DataFrame()
    return joined.reset_index(drop=True).reindex(columns=["recording", "face", *columns])
