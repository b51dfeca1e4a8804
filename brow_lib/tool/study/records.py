"""What a study knows of one recording: the `Row` that the user gave, and each `Face` that was found by it.

All of it is frozen. A stage makes a new face from an old one, and names the file that it wrote. Those files are named
after their inputs and never change, so replacing `record.json` changes the whole record at once.
"""

import os
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from brow_lib.core.errors import InputError
from brow_lib.core.settings import TrackSettings
from brow_lib.core.spans import Span
from brow_lib.io.files import content_digest, digest_of, file_digest, json_in, link_from, write_json
from brow_lib.tool.choices import EVERYONE
from brow_lib.tool.formats.folders import OVERLAY_SUFFIX
from brow_lib.tool.formats.outputs import STUDY_RECORDS
from brow_lib.tool.study.digests import digests_of
from brow_lib.tracking.keeping import KEY_DIGITS
from brow_lib.tracking.sources import is_footage

RECORD_SUFFIX, RECORD_FILE = ".record", "record.json"
MODELS = f"{STUDY_RECORDS}/models"  # the study's copies of users' models and calibrations
CODERS = "coders"  # the folder that has one for each further coder
FRAMES_SUFFIX = ".frames.csv"
WHOLE = (None, None)

Range = tuple[float | None, float | None]  # a start and an end in seconds, where they are given


@dataclass(frozen=True)
class ListFile:
    """A study sheet or a trials file."""

    path: str  # as run.json shows it
    places: Collection[str]
    sha256: str

    @classmethod
    def of(cls, path: Path, home: Path) -> Self:
        places = places_of(path, home)
        return cls(places[0] if path.is_absolute() else str(path), places, file_digest(path))

    def is_same(self, other: "ListFile | None") -> bool:
        """Whether they are one file, however it was edited in between."""
        return other is not None and (self.sha256 == other.sha256 or not set(self.places).isdisjoint(other.places))


@dataclass(frozen=True)
class Trial:
    onset: float  # seconds
    duration: float
    face: int | None = None  # by default it is every face's
    columns: Mapping[str, str] = field(default_factory=dict)  # the user's own


@dataclass(frozen=True)
class Wish:
    """What the user has said of one face, or of all."""

    face: int | str | None = None  # a number, `EVERYONE`, or None for the face that is followed by default
    init: str | None = None
    neutral: float | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # a study sheet's cells
    sheet: ListFile | None = None  # the last that listed it
    line: int = 0
    exclusion: str = ""  # why it is set aside, if it is: the sheet's reason, or else the row's
    pick: int | None = None  # the number that was picked in the review, in place of the default; `face` is then None
    is_face_left_open: bool = False  # the sheet's `face` cell is empty, whatever an option has filled it with

    @property
    def number(self) -> int | None:
        """That of the one face that is asked for."""
        return self.face if isinstance(self.face, int) else self.pick


@dataclass(frozen=True)
class Row:
    """All that the user has said of one recording, which is a file or a range of it."""

    home: Path  # the study's folder
    folder_name: str  # of its record. It stays when the recording gets another name
    name: str
    path: str  # as it was last given
    places: tuple[str, ...]  # where the file was: from the study's folder, and absolute
    digests: tuple[str, ...] = ()  # by which the file is known, with its SHA-256 first; none if it could not be read
    is_named: bool = False  # by a study sheet, so that its file's name appears in no table or page
    sheet_range: Range = WHOLE
    settings: TrackSettings = field(default_factory=TrackSettings)  # of the last run; all but the range are kept
    wishes: tuple[Wish, ...] = ()
    model: str = ""  # a file in `MODELS`; empty for the shipped one
    calibrations: str = ""  # the same, for the actions' calibrations
    trials: tuple[Trial, ...] = ()
    trials_file: ListFile | None = None
    code: str = ""  # a digest of the program when it was last an input. Its results stay that program's until then
    remark: str = ""  # on how it got its name
    exclusion: str = ""  # why someone set it aside in the review, if they did

    @property
    def content(self) -> str:
        return self.digests[0] if self.digests else ""

    @property
    def folder(self) -> Path:
        return self.home / STUDY_RECORDS / self.folder_name

    @property
    def paths(self) -> list[Path]:
        return [absolute(self.home / place) for place in self.places]

    @property
    def passage(self) -> Span:
        """The time that its sheet gives it, whatever part of that a run has analysed."""
        return TrackSettings(None, *self.sheet_range).span

    @property
    def frames_file(self) -> str:
        return self.name + FRAMES_SUFFIX

    def is_listed_in(self, sheet: ListFile | None) -> bool:
        return sheet is not None and any(sheet.is_same(wish.sheet) for wish in self.wishes)

    def locate(self) -> Path:
        return locate(self.name, self.paths, self.digests)


@dataclass(frozen=True)
class Tracked:
    """How a face was followed, and the files in the record that hold what was seen."""

    settings: TrackSettings = field(default_factory=TrackSettings)
    with_everyone: bool = False  # in one pass with all other faces
    file: str = ""
    signature: str = ""


@dataclass(frozen=True)
class OwnFiles:
    """The names of one person's files in the study's folder. They stay that person's, whatever their number."""

    stem: str = ""  # of their page, their overlay and further coders' files
    elan: str = ""  # the ELAN file that holds their corrections, or may come to
    of_coders: Mapping[str, str] = field(default_factory=dict)  # by coder, a file that is not named after the stem
    journal: str = ""  # the stem of the review's lists of edits
    is_trusted: bool = False  # the ELAN file was the input, and so counts even if nobody has corrected it
    absorbed: Collection[str] = ()  # the digests of other passages' ELAN files, whose marks have come into these
    first_codes: Collection[str] = ()  # which time that 0.3.0 stored as checked for all covers, with a tier or not
    encodings: Collection[str] = ()  # the digests of earlier files, in which the face was seen to move alike


@dataclass(frozen=True, eq=False)
class Face:
    """One person in a recording."""

    row: Row = field(repr=False)
    number: int  # from the left of the file's own picture
    wish: Wish
    tracked: Tracked = field(default_factory=Tracked)
    company: Collection[int] = ()  # the numbers of all the recording's faces
    files: OwnFiles = field(default_factory=OwnFiles)
    shared_baseline: Mapping[str, Any] | None = None  # the resting face that a person's recordings show together
    shared_from: str = ""  # a digest of what that was found in
    scores: str = ""  # a file in the record
    # The results, a file in the record, and what they were made from besides the scores:
    results: str = ""
    corrections: str = ""  # the ELAN file's digest; empty if nobody had changed it
    codes: Collection[str] = ()  # the study's codes besides the catalogue's, which all tables list
    has_overlay: bool = False
    remark: str = ""  # on their ELAN files
    failure: str = ""  # why there are no results, or why those lack the latest corrections

    @property
    def id(self) -> tuple[str, int]:
        return self.row.name, self.number

    @property
    def settings(self) -> TrackSettings:
        return self.tracked.settings

    @property
    def columns(self) -> Mapping[str, str]:
        return self.wish.columns

    @property
    def subject(self) -> str:
        return self.columns.get("subject", "").casefold()

    @property
    def person(self) -> str:
        """The same for all of one person's faces: their `subject` or, without one, their place in their file."""
        return self.subject or f"{self.row.content} {self.number}"

    @property
    def is_measured(self) -> bool:
        return bool(self.scores) and not self.wish.exclusion

    @property
    def trials(self) -> list[Trial]:
        return [trial for trial in self.row.trials if trial.face in (None, self.number)]

    @property
    def elan(self) -> str:
        return self.files.elan

    @property
    def page(self) -> str:
        return f"pages/{self.files.stem}.html"

    @property
    def overlay(self) -> str:
        return self.files.stem + OVERLAY_SUFFIX

    def elan_of(self, coder: str | None) -> str:
        if coder is None:
            return self.elan
        return self.files.of_coders.get(coder, f"{CODERS}/{coder}/{self.files.stem}.eaf")

    def journal_of(self, coder: str | None) -> Path:
        """The file in which the review lists its edits of this face."""
        return self.row.folder / "edits" / (coder or "") / f"{self.files.journal}.json"

    def video(self) -> Path | None:
        """What ELAN can play: the recording if it is a video, and otherwise its overlay if it has one."""
        paths = self.row.paths
        path = next((path for path in paths if path.exists()), paths[0])
        if is_footage(path) and not path.is_dir():
            return path
        return self.row.home / self.overlay if self.has_overlay else None


@dataclass(frozen=True, eq=False)
class Record:
    row: Row
    faces: tuple[Face, ...]  # by number

    @classmethod
    def unmeasured(cls, row: Row, failure: str) -> Self:
        """One that only lists each face that was asked for."""
        wishes = {wish.number or 1: wish for wish in row.wishes}
        return cls(row, tuple(Face(row, number, wishes[number], failure=failure) for number in sorted(wishes)))

    @property
    def name(self) -> str:
        return self.row.name

    @property
    def measured(self) -> list[Face]:
        return [face for face in self.faces if face.is_measured]

    @property
    def has_failed(self) -> bool:
        return not any(face.scores or face.wish.exclusion for face in self.faces)

    @property
    def digests(self) -> set[str]:
        """Those of its file, and of that file's earlier encodings."""
        return set(self.row.digests).union(*(face.files.encodings for face in self.faces))

    @property
    def shown_files(self) -> list[str]:
        """The files in the study's folder that show this recording alone."""
        of_faces = [name for face in self.measured for name in (face.elan, face.page, face.overlay)]
        return [self.row.frames_file, *of_faces] if of_faces else []

    @property
    def kept_files(self) -> set[str]:
        """The files in the record's folder that it needs."""
        names = {RECORD_FILE}
        for face in self.faces:
            names |= {face.tracked.file, face.tracked.signature, face.scores, face.results}
        return names - {""}

    def with_row(self, row: Row) -> Self:
        return type(self)(row, tuple(replace(face, row=row) for face in self.faces))

    def with_faces(self, changed: Collection[Face]) -> Self:
        """With these in place of the faces that have their numbers."""
        by_number = {face.number: face for face in changed}
        return replace(self, faces=tuple(by_number.get(face.number, face) for face in self.faces))

    def without(self, gone: Collection[Face]) -> Self:
        """The others are then asked for by number, so that those who are gone do not return."""
        faces = []
        company = [face.number for face in self.faces if face not in gone]
        for face in self.faces:
            if face not in gone:
                wish = replace(face.wish, face=face.number) if face.wish.face == EVERYONE else face.wish
                faces.append(replace(face, wish=wish, company=company))
        row = replace(self.row, wishes=tuple(face.wish for face in faces))
        return replace(self, faces=tuple(faces)).with_row(row)

    def save(self) -> None:
        stored = asdict(self)
        del stored["row"]["home"], stored["row"]["folder_name"]
        for face in stored["faces"]:
            del face["row"]
        write_json(self.row.folder / RECORD_FILE, stored)

    @classmethod
    def load(cls, folder: Path, home: Path) -> Self:
        """Raises OSError if it is not there, and ValueError, KeyError or TypeError if it is damaged."""
        stored = json_in(folder / RECORD_FILE)
        row = _row_from(stored["row"], folder, home)
        return cls(row, tuple(_face_from(face, row) for face in stored["faces"]))


def key_of(inputs: object) -> str:
    """A short name for what is made of these inputs."""
    return digest_of(inputs)[:KEY_DIGITS]


def absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100  (resolve would rename links)


def places_of(path: Path, home: Path) -> tuple[str, str]:
    return link_from(home, path.absolute()), str(absolute(path))


def locate(name: str, paths: Collection[Path], digests: Collection[str]) -> Path:
    """The recording itself, and never another file that has taken its place."""
    present = [path for path in paths if path.exists()]
    for path in present:
        if not digests or content_digest(path) in digests or not set(digests_of(path)).isdisjoint(digests):
            return path
    trouble = "is now another file" if present else "was not found"
    raise InputError(name, f"the recording {trouble}. Analyse it from where it now is")


def _row_from(stored: dict[str, Any], folder: Path, home: Path) -> Row:
    parts: dict[str, Any] = {
        "places": tuple(stored["places"]),
        "digests": tuple(stored["digests"]),
        "sheet_range": tuple(stored["sheet_range"]),
        "settings": TrackSettings(**stored["settings"]),
        "wishes": tuple(map(_wish_from, stored["wishes"])),
        "trials": tuple(Trial(**trial) for trial in stored["trials"]),
        "trials_file": stored["trials_file"] and ListFile(**stored["trials_file"]),
    }
    return Row(home, folder.name, **(stored | parts))


def _wish_from(stored: dict[str, Any]) -> Wish:
    return replace(Wish(**stored), sheet=ListFile(**stored["sheet"]) if stored["sheet"] else None)


def _face_from(stored: dict[str, Any], row: Row) -> Face:
    tracked = stored["tracked"] | {"settings": TrackSettings(**stored["tracked"]["settings"])}
    wish = _wish_from(stored["wish"])
    return replace(Face(row, **stored), wish=wish, tracked=Tracked(**tracked), files=OwnFiles(**stored["files"]))
