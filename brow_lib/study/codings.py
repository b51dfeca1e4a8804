"""What one coder, or the program, has marked: read from an output folder, ELAN files or a table."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

import numpy as np

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.core.errors import InputError
from brow_lib.core.events import Event, Span, action_named
from brow_lib.io.elan import read_elan
from brow_lib.io.marks import events_in, read_marked_rows
from brow_lib.io.outputs import COMMAND_RECORDS, STUDY_RECORDS
from brow_lib.io.tables import as_typed, open_table, to_numbers
from brow_lib.io.video import Video
from brow_lib.study.coding import read_marks, version_of
from brow_lib.study.corrections import settings_in
from brow_lib.study.records import CODERS, Face
from brow_lib.study.store import Study

_CODES = tuple(dict.fromkeys([*ACTIONS, *(f"AU{number}" for number in range(1, 47))]))  # two people may code any AU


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
        begun = [face for face in study.faces if version_of(study, face, path.name)]
        return [_from_face(study, face, read_marks(study, face, path.name).marks) for face in begun]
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
    """A folder of release 0.1.0 is read from its tables, since opening it as a study would write to it."""
    is_study = (folder / STUDY_RECORDS).is_dir() or (folder / COMMAND_RECORDS / "study.json").is_file()
    return Study(folder) if is_study else None


def _from_results(table: Path, with_edits: bool) -> list[Coded]:
    """With `with_edits`, an ELAN file that was saved after the table was written counts in its place."""
    marked = {(coded.name, coded.face or 1): coded.events for coded in _from_table(table)}
    if study := _study_at(table.parent):
        edited = [face for face in study.faces if with_edits and study.is_edited(face)]
        marked |= {face.id: read_marks(study, face).marks for face in edited}
        return [_from_face(study, face, marked.get(face.id, [])) for face in study.faces]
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


def _from_face(study: Study, face: Face, marks: Iterable[Event]) -> Coded:
    scores, results = study.scores(face), study.results(face)
    first, last = scores.findings.span
    return Coded(
        face.record.name,
        face.number,
        list(marks),
        {*results.seen, *results.counts} if results and scores.has_curves else None,
        (first, last + scores.step),
        scores.step or None,
        frozenset({stem_of_name(face.record.path)}),
        face.record.content or None,
    )


def _from_elan(path: Path) -> Coded:
    file = read_elan(path)
    settings = settings_in(file)
    slowed, shift = settings.slow_motion, file.notes.get("clock_start", 0.0)  # the file's clock is the player's
    start, end = settings.span
    for video in (place for place in file.media if place.is_file()):
        with suppress(InputError, OSError):
            end = min(end, (Video(video).duration or np.inf) / slowed)
    return Coded(
        re.sub(r"\.face\d+$", "", path.stem),
        file.notes.get("face"),
        [Event(one.action, (one.start + shift) / slowed, (one.end + shift) / slowed) for one in file.events(_CODES)],
        {action for action, _ in file.roles(_CODES)},
        (max(start, shift / slowed), end),
        file.notes.get("step", 0) / slowed or None,
        frozenset(stem_of_name(str(place)) for place in [*file.media, *file.notes.get("source", ())]),
        file.notes.get("content"),
        is_named=False,
    )


def _from_table(path: Path) -> list[Coded]:
    names = {action.name: code for code, action in ACTIONS.items()}
    rows = read_marked_rows(path, lambda text: action_named(text, ACTIONS) or names.get(text.casefold()))
    spelling = rows.groupby(rows["recording"].map(plain_name))["recording"].transform("first")
    return [
        Coded(str(name), int(number) or None, events_in(of_face), span=(min(0.0, of_face["start"].min()), np.inf))
        for (name, number), of_face in rows.groupby([spelling, "face"])
    ]
