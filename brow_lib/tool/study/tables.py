"""A study's tables, which are its faces' rows one after another; docs/formats.md describes their columns.

Each face's rows are kept as CSV text, so that a correction in one recording costs next to nothing for the others.
"""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations
from pathlib import Path
from typing import Any, Self

import pandas as pd

from brow_lib.core.spans import Span
from brow_lib.core.verdicts import UNDETERMINED
from brow_lib.io.files import json_in, write_json
from brow_lib.io.tables import as_typed, table_text
from brow_lib.tool.actions.event_tables import EVENT_COLUMNS, SEGMENT_COLUMNS
from brow_lib.tool.actions.measuring import held_throughout
from brow_lib.tool.checked import Checked
from brow_lib.tool.study.inputs import as_cell
from brow_lib.tool.study.records import Face, key_of
from brow_lib.tool.study.scores import NAMED, Findings, Scores, Seen
from brow_lib.tool.study.summary import FACE, SUMMARY_COLUMNS, summary_table, watched_spans
from brow_lib.tool.study.synchrony import SYNCHRONY_COLUMNS, Partner, synchrony_rows
from brow_lib.tool.study.trials import RESPONSE_COLUMNS, TIME_COURSE_COLUMNS, mean_time_courses

_VERDICT_COLUMNS = ("p_spontaneous", "verdict", "reason", "model")
FOOTAGE_COLUMNS = ("faces", "eye_distance", "frontal_share", "picture_rate", "quality")
# Each table's own columns. The user's follow them.
COLUMNS = {
    "recordings": (
        *(*FACE, "path", "status", "message", "duration", "tracked_share"),
        *(*_VERDICT_COLUMNS, "events", "not_measured", "source"),
        *FOOTAGE_COLUMNS,
    ),
    "events": (*FACE, *EVENT_COLUMNS, *_VERDICT_COLUMNS, "origin", "source"),
    "segments": (*FACE, *SEGMENT_COLUMNS),
    "summary": (*FACE, *SUMMARY_COLUMNS),
    "trials": (*FACE, "trial", "onset", "duration", *RESPONSE_COLUMNS),
    "time_courses": TIME_COURSE_COLUMNS,
    "synchrony": ("recording", "face_a", "face_b", *SYNCHRONY_COLUMNS),
    "automatic": (*FACE, *EVENT_COLUMNS),
    "checked": (*FACE, "action", "start", "end"),
}
STUDY_FILES = (*(f"{name}.csv" for name in COLUMNS), "run.json", "report.html")
TEXT_COLUMNS = frozenset(
    {"recording", "path", "status", "message", "verdict", "reason", "model", "not_measured", "source", "origin"}
    | {"action", "side", "phase", "cut_off", "accompanied_by", "duchenne", "during_speech", "ongoing", "condition"}
    | {"pair", "recording_b", "leader_recording", "quality"}
)
Pairs = dict[str, list[dict[str, Any]]]  # rows of synchrony.csv, under a digest of the two faces' results
_COUNTS_THAT_MAY_BE_EMPTY = ("events", "count", "leader", "faces")


@dataclass(frozen=True)
class Results:
    """What a study keeps of one face's findings: its rows of each table, and what the report says of all faces."""

    row: dict[str, Any]  # of recordings.csv
    rows: dict[str, str]  # of the other tables, by name: CSV with its header
    span: Span  # from the first frame to the end of the last
    step: float
    seen: Seen
    watched: Seen  # see `watched_spans`
    checked: Seen
    agreement: Mapping[str, Mapping[str, int]]
    learned: Sequence[Mapping[str, Any]]
    counts: dict[str, int]  # of its events, by action
    origins: dict[str, int]  # the same by origin
    rejected: int
    is_corrected: bool
    cards: Sequence[dict[str, Any]]
    made_by: Mapping[str, str]
    baseline: str
    without_baseline: Sequence[str]  # the actions that the face is never without
    faces: Sequence[Mapping[str, Any]]  # each `SeenFace` of the recording

    @classmethod
    def of(cls, face: Face, found: Findings, scores: Scores) -> Self:
        names, sheet = dict(zip(FACE, face.id, strict=True)), _sheet_cells(face)

        def text(name: str, table: pd.DataFrame, *users: tuple[str, Mapping[str, Any]]) -> str:
            table = table.assign(**names).reindex(columns=COLUMNS[name])
            for prefix, columns in users:
                table = table.assign(**_prefixed(columns, prefix, table.columns))
            return table_text(table)

        events = found.events.reindex(columns=COLUMNS["events"])
        watched = watched_spans(found, face.codes)
        rows = {
            "events": text("events", events, ("sheet_", sheet)),
            "segments": text("segments", found.segments),
            "summary": text("summary", summary_table(events, watched), ("sheet_", sheet)),
            "automatic": text("automatic", events if found.automatic is None else found.automatic),
        }
        if passages := Checked(found.checked).passages:
            rows["checked"] = text("checked", pd.DataFrame(passages, columns=["action", "start", "end"]).round(3))
        if found.trials:
            of_trials = pd.DataFrame([trial.columns for trial in found.trials], range(len(found.trials))).fillna("")
            numbers = pd.Series(range(1, len(of_trials) + 1))
            times = {name: [getattr(trial, name) for trial in found.trials] for name in ("onset", "duration")}
            front = pd.DataFrame({"trial": of_trials.pop("trial") if "trial" in of_trials else numbers} | times)
            table = found.responses.join(front, on="index").astype({"count": "Int64"})
            carried = {name: of_trials[name].to_numpy()[table["index"]] for name in of_trials}
            rows["trials"] = text("trials", table, ("trial_", carried), ("sheet_", sheet))
        if len(found.time_courses):
            rows["time_courses"] = table_text(found.time_courses.assign(**names))
        message = "; ".join(filter(None, [face.row.remark, face.remark, found.summary["message"]]))
        return cls(
            _row_of(face, found.summary | {"status": "ok", "message": message}),
            rows,
            scores.span,
            scores.step,
            found.seen,
            watched,
            found.checked,
            found.agreement,
            found.learned,
            events["action"].value_counts().to_dict(),
            events["origin"].value_counts().to_dict(),
            found.rejected,
            found.automatic is not None,
            found.cards,
            found.made_by,
            found.baseline,
            held_throughout(scores.stretches) if found.baseline != NAMED and scores.has_curves else [],
            found.faces,
        )

    def save(self, path: Path) -> None:
        write_json(path, vars(self))

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """None if the file is gone or damaged. It is then made again from the scores."""
        with suppress(OSError, ValueError, TypeError, KeyError):
            stored = json_in(path)
            if "faces" not in stored:
                stored |= {"faces": (), "row": _with_footage_columns(stored["row"])}
            return cls(**stored)
        return None

    def table(self, name: str) -> pd.DataFrame:
        return read_rows(self.rows[name], COLUMNS[name])


class Tables:
    """The tables of these faces, each as a DataFrame under its name. A face that failed or is excluded has none.

    `pairs` holds rows of synchrony.csv that were worked out earlier, and gains those that are worked out now.
    """

    def __init__(self, results: Sequence[tuple[Face, Results | None]], pairs: Pairs | None = None) -> None:
        self.results = results
        self.measured = [(face, found) for face, found in results if found]
        self.known_pairs = pairs or {}

    @cached_property
    def recordings(self) -> pd.DataFrame:
        return self._table("recordings")

    @cached_property
    def events(self) -> pd.DataFrame:
        return self._table("events")

    @cached_property
    def segments(self) -> pd.DataFrame:
        return self._table("segments")

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self._table("summary")

    @cached_property
    def trials(self) -> pd.DataFrame:
        return self._table("trials")

    @cached_property
    def time_courses(self) -> pd.DataFrame:
        return self._table("time_courses")

    @cached_property
    def synchrony(self) -> pd.DataFrame:
        return self._table("synchrony")

    @cached_property
    def automatic(self) -> pd.DataFrame:
        return self._table("automatic")

    @cached_property
    def checked(self) -> pd.DataFrame:
        return self._table("checked")

    def _table(self, name: str) -> pd.DataFrame:
        return read_rows(self.text(name), COLUMNS[name])

    def text(self, name: str) -> str:
        """The content of `<name>.csv`."""
        if name == "recordings":
            table = pd.DataFrame(self.rows or dict.fromkeys(COLUMNS[name], ()))
            return table_text(table.astype({"events": "Int64", "faces": "Int64"}))
        if name == "synchrony":
            table = pd.DataFrame([row for rows in self.pairs.values() for row in rows], columns=COLUMNS[name])
            return table_text(table.astype({"leader": "Int64"}).round(4))
        parts = [found.rows[name] for _, found in self.measured if name in found.rows]
        if name == "time_courses":
            columns = (*FACE, "condition", "time")
            joined = _concatenated(parts, columns)
            people = {face.id: face.person for face, _ in self.measured}
            return table_text(mean_time_courses(read_rows(joined, _header(joined)), people))
        return _concatenated(parts, COLUMNS[name])

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """Those of recordings.csv."""
        rows = []
        for face, found in self.results:
            if face.wish.exclusion:
                excluded = {"status": "excluded", "verdict": UNDETERMINED, "reason": "it is excluded", "model": ""}
                rows.append(_row_of(face, excluded | {"message": face.wish.exclusion}))
            elif found is None:
                failed = {"status": "failed", "verdict": UNDETERMINED, "reason": "it failed", "model": ""}
                rows.append(_row_of(face, failed | {"message": face.failure}))
            else:
                rows.append(found.row | {"message": "; ".join(filter(None, [face.failure, found.row["message"]]))})
        return rows

    @cached_property
    def pairs(self) -> Pairs:
        """For each two people in one file, or in one `pair` of a sheet."""
        scenes: dict[object, list[Face]] = {}
        for face, _ in self.measured:
            scenes.setdefault((face.row.content, *face.row.places), []).append(face)
            if name := face.columns.get("pair"):
                scenes.setdefault(name, []).append(face)
        results = dict(self.measured)

        @cache
        def partner(face: Face, on_pairs_clock: bool) -> Partner:
            offset = float(face.columns.get("offset") or 0) if on_pairs_clock else 0.0
            return Partner.of(*face.id, results[face].table("events"), results[face].watched, offset)

        pairs: Pairs = {}
        for faces in (faces for scene in scenes.values() for faces in combinations(scene, 2)):
            is_one_file = faces[0].row.content == faces[1].row.content
            one, other = sorted(faces, key=lambda face: face.number) if is_one_file else faces
            if one.person == other.person or (is_one_file and one.number == other.number):
                continue
            if (key := key_of([one.results, other.results])) in self.known_pairs:
                pairs[key] = self.known_pairs[key]
            elif key not in pairs:
                name = one.columns.get("pair", "") if one.columns.get("pair") == other.columns.get("pair") else ""
                rows = synchrony_rows(partner(one, not is_one_file), partner(other, not is_one_file))
                pairs[key] = [row | {"pair": name} for row in rows]
        return pairs


def _sheet_cells(face: Face) -> dict[str, str]:
    """The study sheet's cells. One that a later option has overruled gives the value that was used."""
    used = {name: getattr(face.settings, name) for name in ("fps", "start", "end")} | {"neutral": face.wish.neutral}
    return dict(face.columns) | {
        name: as_cell(value) for name, value in used.items() if face.scores and face.columns.get(name)
    }


def _row_of(face: Face, cells: Mapping[str, Any]) -> dict[str, Any]:
    row = dict.fromkeys(COLUMNS["recordings"]) | dict(cells)
    row |= {"recording": face.row.name, "face": face.number, "path": "" if face.row.is_named else face.row.path}
    return row | _prefixed(_sheet_cells(face), "sheet_", row)


def _with_footage_columns(row: Mapping[str, Any]) -> dict[str, Any]:
    """For a row that was stored before we had these columns. One of their names in it is the sheet's."""
    return dict.fromkeys(COLUMNS["recordings"]) | _prefixed(row, "sheet_", FOOTAGE_COLUMNS)


def _prefixed(columns: Mapping[str, Any], prefix: str, taken: Iterable[str]) -> dict[str, Any]:
    """A user's column that has the name of one of ours gets the prefix."""
    taken = set(taken)
    return {prefix + name if name in taken else name: cells for name, cells in columns.items()}


def _header(text: str) -> list[str]:
    return next(csv.reader(io.StringIO(text[: text.index("\n") + 1] if '"' not in text[:2000] else text, newline="")))


def _concatenated(parts: Iterable[str], columns: Sequence[str]) -> str:
    """One CSV text from several. Only a part that lacks some of the others' columns has to be parsed."""
    headers = [(_header(part), part) for part in parts]
    columns = list(dict.fromkeys([*columns, *(name for header, _ in headers for name in header)]))
    writer = csv.DictWriter(joined := io.StringIO(newline=""), columns, lineterminator="\n")
    writer.writeheader()
    first_line = joined.getvalue()
    for _, part in headers:
        if part.startswith(first_line):
            joined.write(part[len(first_line) :])
        else:
            writer.writerows(csv.DictReader(io.StringIO(part, newline="")))
    return joined.getvalue()


def read_rows(text: str, ours: Sequence[str]) -> pd.DataFrame:
    """Our numbers as numbers and our text as text, which is "" where it is empty."""
    names = _header(text)
    numbers = [name for name in ours if name not in TEXT_COLUMNS and name != "trial"]
    types = {name: "Int64" for name in _COUNTS_THAT_MAY_BE_EMPTY if name in numbers}
    table = pd.read_csv(
        io.BytesIO(text.encode("utf-8", "backslashreplace")),  # a file's name need not be valid text
        dtype=dict.fromkeys(set(names) - set(numbers), str) | types,
        keep_default_na=False,
        na_values=dict.fromkeys(numbers, ("",)),
    )
    for name in set(names) - set(numbers):
        cells = table[name].map(as_typed) if "'" in text else table[name]
        table[name] = cells if name in ours and name in TEXT_COLUMNS else _typed(cells)
    return table.rename(columns=as_typed)


def _typed(cells: pd.Series) -> pd.Series:
    """A user's column as numbers, where that changes no cell: 007 and 1.10 are names."""
    cells = cells.astype(object).where(cells != "")
    distinct = cells.dropna().drop_duplicates()
    with suppress(ValueError):
        is_plain = all(cell in (f"{float(cell):.15g}", str(float(cell))) for cell in distinct)
        if is_plain and distinct.astype(float).nunique() == len(distinct):
            return cells.astype(float).convert_dtypes()
    return cells
