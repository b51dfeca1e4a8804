"""What one coder, or the program, has marked: read from an output folder, ELAN files or a table."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from brow_lib.core.errors import InputError
from brow_lib.core.spans import Span
from brow_lib.io.tables import as_typed, open_table, to_numbers
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.checked import EVERY_ACTION, Checked
from brow_lib.tool.events import Event, action_named
from brow_lib.tool.formats.elan import ElanFile, read_elan
from brow_lib.tool.formats.elan_text import read_elan_text
from brow_lib.tool.formats.marks import checked_in, events_in, read_marked_rows
from brow_lib.tool.formats.outputs import COMMAND_RECORDS, STUDY_RECORDS
from brow_lib.tool.study.coding import ENDLESS, is_anothers, read_coding, settings_in
from brow_lib.tool.study.editing import read_marks, version_of
from brow_lib.tool.study.records import CODERS, Face
from brow_lib.tool.study.store import Study

THROUGHOUT = Checked({EVERY_ACTION: [(-ENDLESS, ENDLESS)]})


@dataclass(frozen=True)
class Coded:
    """The marks on one face of one recording. What its source does not tell is None."""

    name: str
    face: int | None
    events: Sequence[Event]
    checked: Checked | None  # None for the program's events, with any corrections that claim no time
    actions: Collection[str] | None = None  # those that could be marked
    span: Span = (0.0, np.inf)  # the recording's, or the part that was analysed
    step: float | None = None  # seconds between frames
    aliases: frozenset[str] = frozenset()  # the names of its files
    content: str | None = None  # the recording's digest
    person: str | None = None
    is_named: bool = True  # an ELAN file may be named after its coder instead


def read_coded(path: Path, codes: Sequence[str]) -> list[Coded]:
    """One side of a comparison. If any of it has checked time, it stands for its coder, and only that time counts."""
    side = _read(path, [*ACTIONS, *codes])
    if all(coded.checked is None for coded in side):
        return side
    with_tiers: set[str] = set()
    for coded in side:
        with_tiers.update(coded.actions or ())
    by_coder = []
    for coded in side:
        actions = None if coded.actions is None else with_tiers
        by_coder.append(replace(coded, checked=coded.checked or Checked(), actions=actions))
    return by_coder


def codes_of_study(path: Path) -> list[str]:
    """The own codes of the study that this path is, or lies in."""
    for folder in [path, *path.parents[:2]]:
        study = _study_at(folder)
        if study:
            return study.codes
    return []


def _read(path: Path, codes: Sequence[str]) -> list[Coded]:
    if path.name in ("events.csv", "automatic.csv") and path.with_name("recordings.csv").is_file():
        if path.stem == "events":
            return _read(path.parent, codes)
        return _from_results(path.parent, "automatic", codes)
    if not path.exists():
        raise InputError(path, "no such file or folder")
    if path.suffix.lower() == ".eaf":
        return [_from_elan(read_elan(path), codes)]
    if path.is_file():
        exported = [_from_elan(file, codes) for file in read_elan_text(path, codes)]
        return exported or _from_table(path, codes)
    study = _study_at(path.parents[1]) if path.parent.name == CODERS else None
    if study:
        begun = [face for face in study.faces if version_of(study, face, path.name)]
        return [_by_coder(study, face, path.name) for face in begun]
    if (path / "events.csv").is_file():
        return _from_results(path, "events", codes)
    files = sorted(file for file in path.rglob("[!.]*") if file.suffix.lower() == ".eaf")
    if not files:
        raise InputError(path, "it holds neither the events.csv of `brow analyze` nor ELAN files")
    return [_from_elan(read_elan(file), codes) for file in files]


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


def _from_results(folder: Path, table: str, codes: Sequence[str]) -> list[Coded]:
    """`table` is "events", which stands for the corrections as they are now saved, or "automatic"."""
    study = _study_at(folder)
    if not study:
        return _from_bare_tables(folder, table, codes)
    if table == "automatic":
        return [_measured(study, face, table) for face in study.faces]
    corrected = [face for face in study.faces if face.corrections or study.is_edited(face)]
    by_coder = {face: _by_coder(study, face, None) for face in corrected}
    with_checked_time = [coded for coded in by_coder.values() if coded.checked]
    if with_checked_time:
        return with_checked_time
    side = []
    for face in study.faces:
        coded = _measured(study, face, table)
        if face in by_coder and study.is_edited(face):  # the tables do not have its last corrections yet
            coded = replace(by_coder[face], checked=None, actions=coded.actions)
        side.append(coded)
    return side


def _by_coder(study: Study, face: Face, coder: str | None) -> Coded:
    scores = study.scores(face)
    work = read_marks(study, face, coder, scores)
    return _of_face(face, work.marks, work.checked, None, scores.span, scores.step)


def _measured(study: Study, face: Face, table: str) -> Coded:
    results = study.results(face)
    if not results:
        raise InputError(study.home, "its tables are not up to date. Run `brow analyze -o` on it")
    rows = results.table(table)
    intensities = rows["intensity"].astype(object).where(rows["intensity"].notna(), None)
    columns = zip(rows["action"], rows["start"], rows["end"], intensities, strict=True)
    events = [Event(action, start, end, intensity=intensity) for action, start, end, intensity in columns]
    return _of_face(face, events, None, {*results.seen, *rows["action"]}, results.span, results.step)


def _of_face(
    face: Face, events: list[Event], checked: Checked | None, actions: set[str] | None, span: Span, step: float
) -> Coded:
    return Coded(
        name=face.row.name,
        face=face.number,
        events=events,
        checked=checked,
        actions=actions,
        span=span,
        step=step or None,
        aliases=frozenset({stem_of_name(face.row.path)}),
        content=face.row.content or None,
        person=face.person,
    )


def _from_bare_tables(folder: Path, table: str, codes: Sequence[str]) -> list[Coded]:
    """A folder of release 0.1.0, or a copy of a study's or a coder's tables."""
    marked = _from_table(folder / f"{table}.csv", codes)
    listing = folder / "recordings.csv"
    if not listing.is_file():
        return marked
    events = {(coded.name, coded.face or 1): coded.events for coded in marked}
    rows = open_table(listing, ("recording", "status", "duration"), "recording, status and duration").text()
    rows = rows[rows["status"] == "ok"].map(as_typed)
    faces = to_numbers(listing, rows["face"]).astype(int) if "face" in rows else [1] * len(rows)
    passages = _checked_table(folder / "checked.csv") if table == "events" else None
    is_program = table == "automatic" or (folder / "run.json").is_file()
    coded = []
    for name, face, duration in zip(rows["recording"], faces, to_numbers(listing, rows["duration"]), strict=True):
        of_face = events.get((name, face), [])
        # Such a folder does not say where the analysis started, but events past its duration show that it was later.
        starts_at_0 = all(event.end <= duration + 0.1 for event in of_face)
        if passages is not None:
            checked = passages.get((name, face))
        elif is_program:
            checked = None
        else:
            checked = THROUGHOUT
        coded.append(Coded(name, face, of_face, checked, span=(0.0, duration if starts_at_0 else np.inf)))
    return coded


def _checked_table(path: Path) -> dict[tuple[str, int], Checked] | None:
    if not path.is_file():
        return None
    table = open_table(path, ("recording", "start", "end"), "recording, face, action, start and end")
    rows = table.text().map(as_typed)
    for column in ("face", "start", "end"):
        rows[column] = to_numbers(path, rows[column])
    return {
        (name, int(face)): Checked.of_passages(of_face[["action", "start", "end"]].itertuples(index=False))
        for (name, face), of_face in rows.groupby(["recording", "face"])
    }


def _from_elan(file: ElanFile, known: Sequence[str]) -> Coded:
    codes = file.codes(known)
    settings = settings_in(file)
    file.events(codes)  # refuses a file that leaves in doubt which tier to read
    is_blind = file.notes.get("offered") == [] and file.path.absolute().parents[1].name == CODERS
    coding = read_coding(file, codes, (), is_blind)
    shift = file.notes.get("clock_start", 0.0)

    def true_time(seconds: float) -> float:
        return float((seconds + shift) / settings.slow_motion)  # the file's clock is the player's

    start, end = settings.span
    for duration in _video_durations(file):
        end = min(end, duration / settings.slow_motion)
    checked = coding.checked.on_clock(true_time) or None
    actions = None
    if is_anothers(file):
        checked = file.checked(codes).on_clock(true_time) or THROUGHOUT
        actions = set(coding.open)
    elif is_blind:
        checked = checked or Checked()
    elif not checked:
        actions = set(coding.open)
    events = [
        Event(mark.action, true_time(mark.start), true_time(mark.end), intensity=mark.intensity)
        for mark in coding.marks
    ]
    places = [*file.media, *file.notes.get("source", ())]
    return Coded(
        name=re.sub(r"\.face\d+$", "", file.path.stem),
        face=file.notes.get("face"),
        events=events,
        checked=checked,
        actions=actions,
        span=(max(start, true_time(0)), end),
        step=file.notes.get("step", 0) / settings.slow_motion or None,
        aliases=frozenset(stem_of_name(str(place)) for place in places),
        content=file.notes.get("content"),
        is_named=False,
    )


def _video_durations(file: ElanFile) -> list[float]:
    """Seconds on the player's clock, of each linked video that can be opened."""
    durations = []
    for place in file.media:
        if place.is_file():
            with suppress(InputError, OSError):
                from brow_lib.io.video import Video  # slow to import, and tables do not need it

                durations.append(Video(place).duration or np.inf)
    return durations


def _from_table(path: Path, codes: Sequence[str]) -> list[Coded]:
    code_by_name = {action.name: code for code, action in ACTIONS.items()}
    rows = read_marked_rows(path, lambda text: action_named(text, codes) or code_by_name.get(text.casefold()))
    spelling = rows.groupby(rows["recording"].map(plain_name))["recording"].transform("first")
    checked_by_default = None if checked_in(rows) else THROUGHOUT
    return [
        Coded(
            name=str(name),
            face=int(number) or None,
            events=events_in(of_face),
            checked=checked_in(of_face) or checked_by_default,
            span=_span_of(of_face),
        )
        for (name, number), of_face in rows.groupby([spelling, "face"])
    ]


def _span_of(rows: pd.DataFrame) -> Span:
    """From 0 or an earlier mark, to the recording's length if the table tells it."""
    start = min(0.0, rows["start"].min())
    end = np.nan_to_num(rows["length"].max(), nan=np.inf, posinf=np.inf)
    return start, float(end)
