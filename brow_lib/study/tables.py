"""The tables of a study, or of some of its recordings; docs/formats.md describes their columns."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pandas as pd

from brow_lib.actions.event_tables import EVENT_COLUMNS, SEGMENT_COLUMNS
from brow_lib.core.verdicts import UNDETERMINED
from brow_lib.study.entries import Entry
from brow_lib.study.findings import Findings
from brow_lib.study.summary import FACE, summary_table
from brow_lib.study.synchrony import synchrony
from brow_lib.study.trials import RESPONSE_COLUMNS, mean_time_courses

_VERDICT_COLUMNS = ("p_spontaneous", "verdict", "reason", "model")
_RECORDING_COLUMNS = (
    *("path", "status", "message", "duration", "tracked_share"),
    *(*_VERDICT_COLUMNS, "events", "not_measured", "source"),
)
Result = tuple[Entry, Findings | None]


@dataclass(frozen=True)
class Tables:
    recordings: pd.DataFrame
    events: pd.DataFrame
    segments: pd.DataFrame
    summary: pd.DataFrame
    trials: pd.DataFrame
    time_courses: pd.DataFrame
    synchrony: pd.DataFrame
    automatic: pd.DataFrame  # the events as they would be without corrections


def tables_of(results: Sequence[Result]) -> Tables:
    found = [(entry, own) for entry, own in results if own]
    recordings = pd.DataFrame([row_of(*result) for result in results], columns=[*FACE, *_RECORDING_COLUMNS])
    events = _joined(
        ((entry, own.events) for entry, own in found), [*EVENT_COLUMNS, *_VERDICT_COLUMNS, "origin", "source"]
    )
    automatic = ((entry, own.events if own.automatic is None else own.automatic) for entry, own in found)
    seen = {entry.id: own.seen for entry, own in found}
    scenes: dict[object, list[tuple[str, int]]] = {}
    for entry, _ in found:
        scenes.setdefault((entry.content, entry.places), []).append(entry.id)
    sheet = {entry.id: entry.request.columns or {} for entry, _ in results}
    return Tables(
        _with_sheet(recordings.astype({"events": "Int64"}), sheet),
        events,
        _joined(((entry, own.segments) for entry, own in found), SEGMENT_COLUMNS),
        _with_sheet(summary_table(events, seen), sheet),
        _with_sheet(_trials(found), sheet),
        mean_time_courses([own.time_courses for _, own in found]),
        synchrony(events, seen, scenes.values()),
        _joined(automatic, EVENT_COLUMNS),
    )


def row_of(entry: Entry, found: Findings | None) -> dict[str, Any]:
    """The entry's row of recordings.csv, without the study sheet's columns."""
    row = {"recording": entry.name, "face": entry.face, "path": entry.path}
    if found is None:
        failed = {"status": "failed", "verdict": UNDETERMINED, "reason": "it failed", "model": ""}
        return row | failed | {"message": entry.failure}
    message = "; ".join(filter(None, [entry.failure, entry.remark, found.summary["message"]]))
    return row | {"status": "ok"} | found.summary | {"message": message}


def _trials(found: Sequence[tuple[Entry, Findings]]) -> pd.DataFrame:
    table = _joined(((entry, own.responses) for entry, own in found), ["index", *RESPONSE_COLUMNS])
    asked = {entry.id: own.trials for entry, own in found}
    trials = [asked[name, face][index] for name, face, index in table[[*FACE, "index"]].itertuples(index=False)]
    names = [own.columns.get("trial", str(index + 1)) for own, index in zip(trials, table["index"], strict=True)]
    front = {
        "trial": _typed(pd.Series(names)),
        "onset": [trial.onset for trial in trials],
        "duration": [trial.duration for trial in trials],
    }
    table = table.assign(**front).astype({"count": "Int64"})[[*FACE, *front, *RESPONSE_COLUMNS]]
    own = [{name: cell for name, cell in trial.columns.items() if name != "trial"} for trial in trials]
    return _with_columns(table, own, "trial_")


def _with_sheet(table: pd.DataFrame, sheet: Mapping[tuple[str, int], Mapping[str, Any]]) -> pd.DataFrame:
    return _with_columns(table, [sheet[face] for face in zip(table["recording"], table["face"], strict=True)], "sheet_")


def _with_columns(table: pd.DataFrame, rows: Sequence[Mapping[str, Any]], prefix: str) -> pd.DataFrame:
    """The user's columns come last. One that has the name of one of ours gets the prefix."""
    own = pd.DataFrame(list(rows), table.index, dtype=object)
    return table.assign(**{prefix * (name in table) + name: _typed(own[name]) for name in own})


def _typed(cells: pd.Series) -> pd.Series:
    """Numbers, where that changes no cell: 007 and 1.10 are names."""
    cells = cells.astype(object).where(cells != "")
    typed = cells.dropna().drop_duplicates()
    with suppress(ValueError, TypeError):
        is_plain = all(not isinstance(own, str) or own in (f"{float(own):.15g}", str(float(own))) for own in typed)
        if is_plain and typed.astype(float).nunique() == len(typed):
            return cells.astype(float).convert_dtypes()
    return cells


def _joined(tables: Iterable[tuple[Entry, pd.DataFrame]], columns: Sequence[str]) -> pd.DataFrame:
    parts = {entry.id: table for entry, table in tables if len(table)}
    joined = pd.concat(parts, names=[*FACE, None]).reset_index([0, 1]) if parts else pd.DataFrame()
    return joined.reset_index(drop=True).reindex(columns=[*FACE, *columns])
