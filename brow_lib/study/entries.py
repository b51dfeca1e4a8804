"""What a study remembers of each face of each recording."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from brow_lib.actions.baseline import RestingFace
from brow_lib.core.errors import InputError
from brow_lib.core.settings import TrackSettings
from brow_lib.io.files import content_digest, link_from
from brow_lib.study.marks import Span

FOREVER = 1e9  # seconds: the end of a range that has none


@dataclass(frozen=True)
class Trial:
    onset: float  # seconds
    duration: float
    face: int | None = None  # by default it is every face's
    columns: Mapping[str, str] = field(default_factory=dict)  # the user's own


@dataclass(frozen=True)
class Request:
    """How a recording is to be analysed."""

    settings: TrackSettings = field(default_factory=TrackSettings)
    neutral: float | None = None
    model: str = ""  # the name of the study's copy of a model; empty for the shipped one
    everyone: bool = False  # all faces are tracked together; each is analysed, unless `settings` name one
    columns: Mapping[str, Any] | None = None  # the study sheet's cells
    rest: Mapping[str, Any] | None = None  # the person's resting face, from the sheet's other recordings of them
    trials: tuple[Trial, ...] | None = None
    sheets: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # the path and digest of each

    @property
    def wants_all(self) -> bool:
        return self.everyone and self.settings.face is None

    @property
    def wants_largest(self) -> bool:
        return not self.everyone and self.settings.face is None

    @property
    def resting_face(self) -> float | RestingFace | None:
        return RestingFace(**self.rest) if self.neutral is None and self.rest else self.neutral

    def inheriting(self, earlier: "Request") -> "Request":
        """What a study sheet or a trials file has said holds until another says otherwise."""
        request = replace(self, sheets={**earlier.sheets, **self.sheets})
        if self.columns is None:
            rest = earlier.rest if earlier.settings.mirrored == self.settings.mirrored else None
            request = replace(request, columns=earlier.columns, rest=rest)
        return replace(request, trials=earlier.trials) if self.trials is None else request

    @property
    def span(self) -> Span:
        return self.settings.start or 0.0, self.settings.end or FOREVER


@dataclass(frozen=True)
class Entry:
    """One row of recordings.csv."""

    name: str  # of the recording; its faces share it
    path: str  # as it was given
    places: tuple[str, ...]  # where the recording was: from the study's folder, and absolute
    content: str  # its digest; empty if it could not be read
    request: Request
    face: int = 1
    is_passage: bool = False  # a part of a file that a study sheet made a recording of its own
    stem: str = ""  # what its page and overlay are named after
    elan: str = ""  # the ELAN file that holds its corrections, or may come to
    marks_digest: str = ""  # of that file when it was last read; empty while nobody had changed it
    result: str = ""  # the name of its stored findings; empty if it failed
    failure: str = ""  # why it has no results, or why they lack its latest corrections
    remark: str = ""  # on how it got its name
    key: str = ""  # a digest of all that its automatic results depend on; empty if they are an earlier release's
    is_published: bool = False  # whether the folder's files show this result

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        request = Request(**stored["request"] | {"settings": TrackSettings(**stored["request"]["settings"])})
        if request.trials:
            request = replace(request, trials=tuple(Trial(**trial) for trial in stored["request"]["trials"]))
        entry = cls(**{**stored, "request": request})
        return replace(entry, places=tuple(entry.places))

    @property
    def id(self) -> tuple[str, int]:
        return self.name, self.face

    def paths(self, home: Path) -> list[Path]:
        return [Path(os.path.abspath(home / place)) for place in self.places]  # noqa: PTH100  (resolve renames links)

    def is_at(self, other: "Entry", home: Path) -> bool:
        """Whether this is the input that `other` was. Where its content is not known, the path as typed tells."""
        is_unknown = not (other.content and other.result)
        return self.paths(home)[0] in other.paths(home) or (is_unknown and self.path == other.path)

    def locate(self, home: Path) -> Path:
        """The recording itself, and never another file that has taken its place."""
        present = [path for path in self.paths(home) if path.exists()]
        for path in present:
            if not self.content or content_digest(path) == self.content:
                return path
        trouble = "is now another file" if present else "was not found"
        raise InputError(
            self.path, f"the recording {trouble}. Analyse the original from where it now is, and its marks follow it"
        )


def entry_for(name: str, path: Path, request: Request, home: Path) -> Entry:
    places = link_from(home, path.absolute()), str(path.absolute())
    return Entry(name, str(path), places, "", request, request.settings.face or 1)


def shared_seconds(one: Span, other: Span) -> float:
    return max(0.0, min(one[1], other[1]) - max(one[0], other[0]))
