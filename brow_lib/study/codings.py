"""What one coder, or the program, has marked: read from an output folder, ELAN files or a table."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.core.errors import InputError
from brow_lib.core.events import Event, action_named, join_phases
from brow_lib.io.elan import read_elan
from brow_lib.io.files import present_digest
from brow_lib.io.outputs import RECORDS
from brow_lib.io.tables import as_typed, open_table, to_numbers
from brow_lib.io.video import Video
from brow_lib.study.coding import CODERS, read_marks, version_of
from brow_lib.study.corrections import request_of
from brow_lib.study.entries import Entry
from brow_lib.study.marks import Mark, Span
from brow_lib.study.study import Study

_CODES = tuple(dict.fromkeys([*ACTIONS, *(f"AU{number}" for number in range(1, 47))]))  # two people may code any AU
_COLUMNS = ("recording", "action", "start", "end")


@dataclass(frozen=True)
class Coded:
    """The marks on one face of one recording. What its source does not tell is None."""

    name: str
    face: int | None
    events: list[Event] = field(default_factory=list)
    actions: Collection[str] | None = None  # those that could be marked
    span: Span = (0.0, np.inf)  # the time that was open to coding
    step: float | None = None  # seconds between frames
    aliases: frozenset[str] = frozenset()  # the names of its files
    content: str | None = None  # the recording's digest
    is_named: bool = True  # an ELAN file may be named after its coder instead


def read_coded(path: Path) -> list[Coded]:
    if not path.exists():
        raise InputError(path, "no such file or folder")
    if path.suffix.lower() == ".eaf":
        return [_from_elan(path)]
    if path.is_file():
        is_ours = path.name in ("events.csv", "automatic.csv") and (path.parent / "recordings.csv").is_file()
        return _from_results(path, with_edits=False) if is_ours else _from_table(path)
    if path.absolute().parent.name == CODERS and (study := _study_at(path.absolute().parents[1])):
        begun = [entry for entry in study.entries if entry.result and version_of(study, entry, path.name)]
        return [_from_entry(study, entry, read_marks(study, entry, path.name).marks) for entry in begun]
    if (path / "events.csv").is_file():
        return _from_results(path / "events.csv", with_edits=True)
    if not (files := sorted(file for file in path.rglob("[!.]*") if file.suffix.lower() == ".eaf")):
        raise InputError(path, "it holds neither the events.csv of `brow analyze` nor ELAN files")
    return [_from_elan(file) for file in files]


def plain_name(name: str) -> str:
    """Without case, and with accents joined to their letters, which macOS keeps apart."""
    return unicodedata.normalize("NFC", name).casefold()


def stem_of_name(name: str) -> str:
    """A recording's name as two people may both mean it: without folders, extension or case."""
    return re.sub(r"(\.points)?\.[a-z][a-z0-9]{1,3}$", "", PureWindowsPath(plain_name(name)).name)


def _study_at(folder: Path) -> Study | None:
    """A folder of an earlier release is read from its tables, since opening it as a study would write to it."""
    return Study(folder) if (folder / RECORDS / "study.json").is_file() else None


def _from_results(table: Path, with_edits: bool) -> list[Coded]:
    """With `with_edits`, an ELAN file that was saved after the table was written counts in its place."""
    marked = {(own.name, own.face or 1): own.events for own in _from_table(table)}
    if study := _study_at(table.parent):
        coded = []
        for entry in (entry for entry in study.entries if entry.result):
            is_edited = with_edits and study.is_changed(entry.elan, entry.content)
            if is_edited and entry.marks_digest != present_digest(study.home / entry.elan):
                coded.append(_from_entry(study, entry, read_marks(study, entry).marks))
            else:
                coded.append(replace(_from_entry(study, entry, []), events=marked.get(entry.id, [])))
        return coded
    if not (listing := table.with_name("recordings.csv")).is_file():
        return _from_table(table)
    rows = open_table(listing, ("recording", "status", "duration"), "recording, status and duration").text()
    rows = rows[rows["status"] == "ok"].map(as_typed)
    faces = to_numbers(listing, rows["face"]).astype(int) if "face" in rows else [1] * len(rows)
    coded = []
    for name, face, duration in zip(rows["recording"], faces, to_numbers(listing, rows["duration"]), strict=True):
        events = marked.get((name, face), [])
        # Such a folder does not say where the analysis started, but events past its duration show that it was later.
        starts_at_0 = all(event.end <= duration + 0.1 for event in events)
        coded.append(Coded(name, face, events, span=(0.0, duration if starts_at_0 else np.inf)))
    return coded


def _from_entry(study: Study, entry: Entry, marks: Iterable[Mark]) -> Coded:
    found = study.findings(entry)
    return Coded(
        entry.name,
        entry.face,
        [mark.event for mark in marks],
        {*found.offer.actions, *found.events["action"]} if found.offer.actions else None,
        (found.span[0], found.span[1] + found.offer.step),
        found.offer.step or None,
        frozenset({stem_of_name(entry.path)}),
        entry.content or None,
    )


def _from_elan(path: Path) -> Coded:
    file = read_elan(path)
    request = request_of(file)
    slowed = request.settings.slow_motion  # the file's clock is the player's
    end = request.settings.end or np.inf
    for video in (place for place in file.media if place.is_file()):
        with suppress(InputError, OSError):
            end = min(end, (Video(video).duration or np.inf) / slowed)
    return Coded(
        re.sub(r"\.face\d+$", "", path.stem),
        file.notes.get("face"),
        [Event(event.action, event.start / slowed, event.end / slowed, []) for event in file.events(_CODES)],
        {action for action, _ in file.roles(_CODES)},
        (request.span[0], end),
        file.notes.get("step", 0) / slowed or None,
        frozenset(stem_of_name(str(place)) for place in [*file.media, *file.notes.get("source", ())]),
        file.notes.get("content"),
        is_named=False,
    )


def _from_table(path: Path) -> list[Coded]:
    """A row with only a recording says that it was coded, and has no events. Phases that touch make one event."""
    table = open_table(path, _COLUMNS, "the columns recording, action, start and end")
    rows = table.text([*_COLUMNS, *(name for name in ("face", "phase") if name in table.columns)]).map(as_typed)
    start, end = to_numbers(path, rows["start"]), to_numbers(path, rows["end"])
    face = to_numbers(path, rows["face"]) if "face" in rows else pd.Series(np.nan, rows.index)
    names = {action.name: code for code, action in ACTIONS.items()}
    action = rows["action"].map(lambda text: action_named(text, ACTIONS) or names.get(text.casefold(), ""))
    is_mark = (rows["action"] != "") | start.notna() | end.notna()
    for bad, fault in (
        (rows["recording"] == "", "it names no recording"),
        (is_mark & (action == ""), "{action!r} is not an action such as AU12"),
        (is_mark & ~((start >= 0) & (end >= start)), "it needs a start and then an end, in seconds from 0"),
        (face.notna() & ((face < 1) | (face % 1 > 0)), "faces are numbered from 1"),
    ):
        if bad.any():
            raise InputError(path, f"line {bad.idxmax()}: {fault.format(action=rows['action'][bad.idxmax()])}")
    marks = rows.assign(action=action, start=start, end=end, face=face.fillna(0)).sort_values("start", kind="stable")
    spelling = marks.groupby(marks["recording"].map(plain_name))["recording"].transform("first")
    return [
        Coded(str(name), int(number) or None, _events_of(own[own["action"] != ""]))
        for (name, number), own in marks.groupby([spelling, "face"])
    ]


def _events_of(rows: pd.DataFrame) -> list[Event]:
    phase = rows["phase"].str.lower() if "phase" in rows else pd.Series("", rows.index)
    events = [Event(row.action, row.start, row.end, []) for row in rows[phase == ""].itertuples()]
    for action, own in rows[~phase.isin(["", "neutral"])].groupby("action"):
        events += join_phases(str(action), list(own[["phase", "start", "end"]].itertuples(index=False, name=None)))
    return events
