"""A recording's record: all that a study knows of it, in one folder.

`record.json` holds what the user has said of the recording, and names the files beside it: each face's track, scores
and results. Those are named after a digest of their inputs, and never change. So replacing `record.json` changes the
whole record at once, and a killed run leaves the earlier one whole.
"""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from brow_lib.core.errors import InputError
from brow_lib.core.limits import NAME_BYTES
from brow_lib.core.settings import TrackSettings
from brow_lib.io.files import content_digest, digest_of, link_from, write_json
from brow_lib.tool.formats.folders import OVERLAY_SUFFIX
from brow_lib.tool.formats.outputs import STUDY_RECORDS
from brow_lib.tracking.keeping import KEY_DIGITS
from brow_lib.tracking.sources import is_footage

RECORD_SUFFIX, RECORD_FILE = ".record", "record.json"
MODELS = f"{STUDY_RECORDS}/models"  # the study's copies of users' models and calibrations
CODERS = "coders"  # the folder that has one for each further coder
FRAMES_SUFFIX = ".frames.csv"

Range = tuple[float | None, float | None]  # a start and an end in seconds, where they are given
ListFile = Mapping[str, str]  # a study sheet or trials file: its `path` as given, `place` from the study, and `sha256`


@dataclass(frozen=True)
class Trial:
    onset: float  # seconds
    duration: float
    face: int | None = None  # by default it is every face's
    columns: Mapping[str, str] = field(default_factory=dict)  # the user's own


@dataclass(eq=False)
class Face:
    """One person in a recording. Their number can change with the settings; their files and corrections stay theirs."""

    record: "Record" = field(repr=False)
    number: int = 1  # from the picture's left; below 0 while they are outside the range that is analysed
    # What the user has said of them:
    neutral: float | None = None
    columns: dict[str, str] = field(default_factory=dict)  # a study sheet's cells
    sheet: ListFile | None = None
    line: int = 0  # of the sheet; 0 where its row was for all faces
    # How they were tracked:
    settings: TrackSettings = field(default_factory=TrackSettings)
    with_everyone: bool = False  # in one pass with all other faces
    sightings: list[list[float]] = field(default_factory=list)  # some frames' numbers, with the face's x and y in each
    shared_baseline: dict[str, Any] | None = None  # the resting face that a person's recordings show together
    shared_from: str = ""  # a digest of what that was found in
    # Their files in the study's folder:
    stem: str = ""  # what their page, overlay and further coders' files are named after
    elan: str = ""  # the ELAN file that holds their corrections, or may come to
    trusts_elan: bool = False  # that file was the input, and so counts even if nobody has corrected it
    corrections: str = ""  # its digest when the results were made; empty if nobody had changed it
    # Their files in the record:
    track: str = ""
    scores: str = ""
    results: str = ""
    remark: str = ""  # on their ELAN files
    failure: str = ""  # why there are no results, or why those lack the latest corrections

    @property
    def id(self) -> tuple[str, int]:
        return self.record.name, self.number

    @property
    def person(self) -> str:
        """The same for all of one person's faces: their `subject` or, without one, their place in their file."""
        return self.columns.get("subject", "").casefold() or f"{self.record.content} {self.number}"

    @property
    def page(self) -> str:
        return f"pages/{self.stem}.html"

    @property
    def overlay(self) -> str:
        return self.stem + OVERLAY_SUFFIX

    @property
    def trials(self) -> list[Trial]:
        return [trial for trial in self.record.trials if trial.face in (None, self.number)]

    def elan_of(self, coder: str | None) -> str:
        return self.elan if coder is None else f"{CODERS}/{coder}/{self.stem}.eaf"

    def journal_of(self, coder: str | None) -> Path:
        """The file in which the review lists its edits of this face."""
        return self.record.folder / "edits" / (coder or "") / f"{self.stem}.json"

    def video(self, has_overlay: bool = False) -> Path | None:
        """What ELAN can play: the recording if it is a video, and otherwise its overlay if it has one."""
        paths, overlay = self.record.paths, self.record.home / self.overlay
        path = next((path for path in paths if path.exists()), paths[0])
        if is_footage(path) and not path.is_dir():
            return path
        return overlay if has_overlay or overlay.exists() else None


@dataclass(eq=False)
class Record:
    home: Path  # the study's folder
    name: str
    position: int  # in the tables, which keep the order in which recordings first came
    path: str = ""  # as it was last given
    places: list[str] = field(default_factory=list)  # where the file was: from the study's folder, and absolute
    content: str = ""  # the file's SHA-256; empty if it could not be read
    digests: list[str] = field(default_factory=list)  # every digest by which the recording has been known
    is_named: bool = False  # by a study sheet, so that its file's name appears in no table or page
    sheet: ListFile | None = None
    sheet_range: Range = (None, None)
    settings: TrackSettings = field(default_factory=TrackSettings)  # of the last run; all but the range are kept
    model: str = ""  # a file in `MODELS`; empty for the shipped one
    calibrations: str = ""  # the same, for the actions' calibrations
    codes: list[str] = field(default_factory=list)  # the study's codes besides the catalogue's, which all tables list
    trials: list[Trial] = field(default_factory=list)
    trials_file: ListFile | None = None
    follows_everyone: bool = False
    remark: str = ""  # on how it got its name
    faces: list[Face] = field(default_factory=list)
    newcomer: Face = field(init=False)  # what has been said of all faces, and so holds for one that is added later

    def __post_init__(self) -> None:
        self.newcomer = Face(self)

    @property
    def folder(self) -> Path:
        name = self.name if len(self.name.encode()) <= NAME_BYTES else key_of(self.name)
        return self.home / STUDY_RECORDS / (name + RECORD_SUFFIX)

    @property
    def paths(self) -> list[Path]:
        return [Path(os.path.abspath(self.home / place)) for place in self.places]  # noqa: PTH100  (keeps links)

    @property
    def present(self) -> list[Face]:
        """The faces that have a row in the tables, from the picture's left."""
        return sorted((face for face in self.faces if face.number > 0), key=lambda face: face.number)

    @property
    def measured(self) -> list[Face]:
        return [face for face in self.present if face.scores]

    @property
    def frames_file(self) -> str:
        return self.name + FRAMES_SUFFIX

    @property
    def shown_files(self) -> list[str]:
        """The files in the study's folder that show this recording alone."""
        of_faces = [name for face in self.measured for name in (face.elan, face.page, face.overlay)]
        return [self.frames_file, *of_faces] if of_faces else []

    @property
    def kept_files(self) -> set[str]:
        """The files in the record's folder that it needs."""
        return {name for face in self.faces for name in (face.track, face.scores, face.results) if name}

    def place_at(self, path: Path) -> None:
        self.path, self.places = str(path), [link_from(self.home, path.absolute()), str(path.absolute())]

    def add_face(self, number: int) -> Face:
        self.faces.append(face := replace(self.newcomer, number=number))
        return face

    def locate(self) -> Path:
        """The recording itself, and never another file that has taken its place."""
        present = [path for path in self.paths if path.exists()]
        for path in present:
            if not self.content or self.is_in(path):
                return path
        trouble = "is now another file" if present else "was not found"
        raise InputError(self.name, f"the recording {trouble}. Analyse it from where it now is")

    def is_in(self, path: Path) -> bool:
        return content_digest(path) in self.digests or pictures_digest_of(path) in self.digests

    def save(self) -> None:
        def stored(face: Face) -> dict[str, Any]:
            return {name: value for name, value in vars(face).items() if name != "record"} | _stored_settings(face)

        state = {name: value for name, value in vars(self).items() if name != "home"} | _stored_settings(self)
        state |= {"faces": list(map(stored, self.faces)), "newcomer": stored(self.newcomer)}
        write_json(self.folder / RECORD_FILE, state | {"trials": list(map(vars, self.trials))})

    @classmethod
    def load(cls, path: Path, home: Path) -> Self:
        try:
            state = json.loads(path.read_bytes())
            stored_faces = [state.pop("newcomer"), *state.pop("faces")]
            state |= {"sheet_range": tuple(state["sheet_range"]), "trials": [Trial(**row) for row in state["trials"]]}
            record = cls(home, **_with_settings(state))
            record.newcomer, *record.faces = (Face(record, **_with_settings(face)) for face in stored_faces)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(path, "it is damaged. Delete its folder, and analyse the recording again") from error
        return record


def key_of(inputs: object) -> str:
    """A short name for what is made of these inputs."""
    return digest_of(inputs)[:KEY_DIGITS]


def pictures_digest_of(path: Path) -> str | None:
    """What footage is known by when only its title or a stray file has changed. Other inputs have none."""
    if not is_footage(path):
        return None
    from brow_lib.io.video import pictures_digest  # points need no video libraries

    try:
        return pictures_digest(path)
    except (InputError, OSError):  # it fails with its cause when it is tracked
        return None


def is_same_file(one: ListFile | None, other: ListFile | None) -> bool:
    """Whether two study sheets are one file, however it was edited between them."""
    return bool(one and other and (one["place"] == other["place"] or one["sha256"] == other["sha256"]))


def _stored_settings(owner: Face | Record) -> dict[str, Any]:
    return {"settings": vars(owner.settings)}


def _with_settings(state: dict[str, Any]) -> dict[str, Any]:
    return state | {"settings": TrackSettings(**state["settings"])}
