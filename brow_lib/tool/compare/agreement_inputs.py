"""What one coder, or the program, has marked: read from an output folder, ELAN files or a table."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

import numpy as np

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
    with_tiers = {action for coded in side for action in coded.actions or ()}
    return [
        replace(coded, checked=coded.checked or Checked(), actions=None if coded.actions is None else with_tiers)
        for coded in side
    ]


def codes_of_study(path: Path) -> list[str]:
    """The own codes of the study that this path is, or lies in."""
    study = next(filter(None, map(_study_at, [path, *path.parents[:2]])), None)
    return study.codes if study else []


def _read(path: Path, codes: Sequence[str]) -> list[Coded]:
    if path.name in ("events.csv", "automatic.csv") and path.with_name("recordings.csv").is_file():
        return _read(path.parent, codes) if path.stem == "events" else _from_results(path.parent, "automatic", codes)
    if not path.exists():
        raise InputError(path, "no such file or folder")
    if path.suffix.lower() == ".eaf":
        return [_from_elan(read_elan(path), codes)]
    if path.is_file():
        exported = [_from_elan(file, codes) for file in read_elan_text(path)]
        return exported or _from_table(path, codes)
    if path.parent.name == CODERS and (study := _study_at(path.parents[1])):
        begun = [face for face in study.faces if version_of(study, face, path.name)]
        return [_by_coder(study, face, path.name) for face in begun]
    if (path / "events.csv").is_file():
        return _from_results(path, "events", codes)
    if not (files := sorted(file for file in path.rglob("[!.]*") if file.suffix.lower() == ".eaf")):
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
    if not (study := _study_at(folder)):
        return _from_bare_tables(folder, table, codes)
    corrected = [face for face in study.faces if table == "events" and (face.corrections or study.is_edited(face))]
    by_coder = {face: _by_coder(study, face, None) for face in corrected}
    if with_checked_time := [coded for coded in by_coder.values() if coded.checked]:
        return with_checked_time
    return [
        replace(by_coder[face], checked=None, actions=_measured(study, face, table).actions)
        if face in by_coder and study.is_edited(face)
        else _measured(study, face, table)
        for face in study.faces
    ]


def _by_coder(study: Study, face: Face, coder: str | None) -> Coded:
    work = read_marks(study, face, coder, scores := study.scores(face))
    return _of_face(face, work.marks, work.checked, None, scores.span, scores.step)


def _measured(study: Study, face: Face, table: str) -> Coded:
    if not (results := study.results(face)):
        raise InputError(study.home, "its tables are not up to date. Run `brow analyze -o` on it")
    rows = results.table(table)
    intensities = rows["intensity"].astype(object).where(rows["intensity"].notna(), None)
    columns = zip(rows["action"], rows["start"], rows["end"], intensities, strict=True)
    events = [Event(action, start, end, intensity=intensity) for action, start, end, intensity in columns]
    return _of_face(face, events, None, {*results.seen, *rows["action"]}, results.span, results.step)


def _of_face(
    face: Face, events: list[Event], checked: Checked | None, actions: set[str] | None, span: Span, step: float
) -> Coded:
    record, aliases = face.record, frozenset({stem_of_name(face.record.path)})
    return Coded(*face.id, events, checked, actions, span, step or None, aliases, record.content or None, face.person)


def _from_bare_tables(folder: Path, table: str, codes: Sequence[str]) -> list[Coded]:
    """A folder of release 0.1.0, or a copy of a study's or a coder's tables."""
    marked = _from_table(folder / f"{table}.csv", codes)
    if not (listing := folder / "recordings.csv").is_file():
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
        checked = (None if is_program else THROUGHOUT) if passages is None else passages.get((name, face))
        coded.append(Coded(name, face, of_face, checked, span=(0.0, duration if starts_at_0 else np.inf)))
    return coded


def _checked_table(path: Path) -> dict[tuple[str, int], Checked] | None:
    if not path.is_file():
        return None
    rows = (
        open_table(path, ("recording", "start", "end"), "recording, face, action, start and end").text().map(as_typed)
    )
    rows = rows.assign(**{name: to_numbers(path, rows[name]) for name in ("face", "start", "end")})
    return {
        (name, int(face)): Checked.of_passages(of_face[["action", "start", "end"]].itertuples(index=False))
        for (name, face), of_face in rows.groupby(["recording", "face"])
    }


def _from_elan(file: ElanFile, known: Sequence[str]) -> Coded:
    codes, settings = file.codes(known), settings_in(file)
    file.events(codes)  # refuses a file that leaves in doubt which tier to read
    is_blind = file.notes.get("offered") == [] and file.path.absolute().parents[1].name == CODERS
    coding = read_coding(file, codes, (), is_blind)
    shift = file.notes.get("clock_start", 0.0)

    def true_time(seconds: float) -> float:
        return float((seconds + shift) / settings.slow_motion)  # the file's clock is the player's

    start, end = settings.span
    for video in (place for place in file.media if place.is_file()):
        with suppress(InputError, OSError):
            from brow_lib.io.video import Video  # tables need no video libraries

            end = min(end, (Video(video).duration or np.inf) / settings.slow_motion)
    checked, actions = coding.checked.on_clock(true_time) or None, None
    if is_anothers(file):
        checked, actions = file.checked(codes).on_clock(true_time) or THROUGHOUT, set(coding.open)
    elif is_blind:
        checked = checked or Checked()
    elif not checked:
        actions = set(coding.open)
    return Coded(
        re.sub(r"\.face\d+$", "", file.path.stem),
        file.notes.get("face"),
        [Event(one.action, true_time(one.start), true_time(one.end), intensity=one.intensity) for one in coding.marks],
        checked,
        actions,
        (max(start, true_time(0)), end),
        file.notes.get("step", 0) / settings.slow_motion or None,
        frozenset(stem_of_name(str(place)) for place in [*file.media, *file.notes.get("source", ())]),
        file.notes.get("content"),
        is_named=False,
    )


def _from_table(path: Path, codes: Sequence[str]) -> list[Coded]:
    names = {action.name: code for code, action in ACTIONS.items()}
    rows = read_marked_rows(path, lambda text: action_named(text, codes) or names.get(text.casefold()))
    spelling = rows.groupby(rows["recording"].map(plain_name))["recording"].transform("first")
    whole = None if checked_in(rows) else THROUGHOUT
    return [
        Coded(
            str(name),
            int(number) or None,
            events_in(of_face),
            checked_in(of_face) or whole,
            span=(
                min(0.0, of_face["start"].min()),
                float(np.nan_to_num(of_face["length"].max(), nan=np.inf, posinf=np.inf)),
            ),
        )
        for (name, number), of_face in rows.groupby([spelling, "face"])
    ]
