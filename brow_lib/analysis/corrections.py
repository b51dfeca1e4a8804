"""The ELAN file as the one store of a coder's marks: what it remembers, and how it is read and written.

Its notes name the recording, the face, the settings, the events that were offered, and the times and actions that were
open to the coder. Its clock is the recording's as a player shows it, at the frame rate that it was first written for.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.analysis.entries import Entry, Request
from brow_lib.analysis.marks import AUTOMATIC, Coding, ConflictError, Mark, Span, overlap_test
from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.events import fill_phases
from brow_lib.core.points import both
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import Track
from brow_lib.io.elan import ElanFile, tier_name
from brow_lib.io.elan_drafts import ElanDraft
from brow_lib.io.outputs import RECORDS

FIRST_ACTIONS = ("AU1", "AU2", "AU4", "AU12")  # those of release 0.1.0, whose files do not say what they offered
_NEAR = 0.25  # seconds by which that release's boundaries may differ from today's, for an event left as it was
_SIGHTINGS = 40  # frames at which a file records where its face is


@dataclass(frozen=True)
class Offer:
    """What the program puts before a coder, on the results' clock."""

    marks: Sequence[Mark] = ()
    actions: Sequence[str] = ()
    step: float = 0.0  # seconds between frames
    sightings: Sequence[Sequence[float]] = ()  # a frame's number, and the x and y between the eyes

    @classmethod
    def of(cls, track: Track, marks: Sequence[Mark], actions: Iterable[str]) -> Self:
        rows = np.flatnonzero(track.tracked)
        seen = track[rows[:: len(rows) // _SIGHTINGS + 1]]
        if not track.names:
            return cls(marks, list(actions), track.step)
        places = np.column_stack([seen.frames, seen.select(both("eye_inner")).mean(axis=1)])
        return cls(marks, list(actions), track.step, places.round().tolist())


def request_of(file: ElanFile) -> Request:
    try:
        return Request(TrackSettings(**file.notes.get("settings", {})), file.notes.get("neutral"))
    except (BrowError, TypeError) as error:
        raise InputError(file.path, "its record of the analysis is damaged") from error


def notes_of(entry: Entry) -> dict[str, Any]:
    """What ties a file to its recording."""
    settings = asdict(entry.request.settings)
    settings["init"] = settings["init"] and str(settings["init"])
    settings["face"] = entry.face if entry.request.everyone else settings["face"]
    return {"source": entry.places, "content": entry.content, "settings": settings, "neutral": entry.request.neutral}


def is_of_face(file: ElanFile, entry: Entry, track: Track) -> bool:
    """By where the face is, since faces are numbered anew when the range changes; failing that, by its number."""
    then, now = request_of(file).settings, entry.request.settings
    same_number = file.notes.get("face", then.face or 1) == entry.face
    if "face" not in file.notes:
        return same_number or then.face == now.face
    sightings = np.reshape(file.notes["sightings"], (-1, 3))
    _, rows, own = np.intersect1d(track.frames[track.tracked], sightings[:, 0], return_indices=True)
    if not len(rows):
        return same_number
    eyes = track.select(both("eye_inner"))[track.tracked][rows]
    apart = np.abs(eyes.mean(axis=1) - sightings[own, 1:]) / np.linalg.norm(np.diff(eyes, axis=1), axis=2)
    near = np.median(apart, axis=0) < 1
    return bool(near.all() if then.mirrored == now.mirrored else near[1] and same_number)


def is_untouched_first_format(file: ElanFile) -> bool:
    """Whether the actions' tiers are as release 0.1.0 wrote them."""
    tiers = {tier_name(role): file.tiers[name] for role, name in file.roles(ACTIONS).items()}
    return file.notes.get("annotations") == hashlib.sha256(json.dumps(tiers, sort_keys=True).encode()).hexdigest()


def looks_offered(mark: Mark) -> bool:
    """The program gives every event a side, and phases that fill it exactly."""
    return bool(mark.side and mark.phases) and fill_phases(mark.event) == mark.event


class Corrections:
    """An ELAN file's marks, with automatic events wherever its coder had no say.

    `coding` is on the file's clock. With `as_it_is`, a file that nobody has corrected is still taken at its word.
    """

    def __init__(self, file: ElanFile, entry: Entry, offer: Offer, home: Path, as_it_is: bool = False) -> None:
        self.file, self._entry, self._offer = file, entry, offer
        self.journal = journal_of(home, file.path.relative_to(home).as_posix())
        self._set_clock()
        self._automatic = {self.to_file(mark): mark for mark in offer.marks}
        self._stored = [Mark.of(event) for event in file.as_marked(ACTIONS)]
        try:
            coding = self._coding()
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(file.path, "its record of the analysis is damaged") from error
        self.remarks = self._remarks(coding)
        says_nothing = "offered" not in file.notes and not is_untouched_first_format(file)
        self.is_used = as_it_is or coding.is_corrected or (says_nothing and bool(coding.open))
        offered = [mark for mark in self._automatic if mark.end > mark.start]
        span = self._span(entry.request)
        self.coding = (coding if self.is_used else Coding()).filled(offered, offer.actions, span)
        self.revision = int(file.notes.get("revision", 0))
        if file.tiers:
            self._replay()

    def to_file(self, mark: Mark) -> Mark:
        return mark.converted(1 / self._scale, self._mirror, 3)

    def from_file(self, marks: Iterable[Mark]) -> list[Mark]:
        """Those within the range that is analysed, on the results' clock."""
        first, last = self._entry.request.span
        converted = (mark.converted(self._scale, self._mirror, 6) for mark in marks)
        return [mark for mark in converted if mark.end > first and mark.start < last]

    def to_measure(self) -> list[Mark]:
        """Like `from_file`, but events that were left as offered keep their unrounded times."""
        exact = {own.converted(self._scale, self._mirror, 6): mark for own, mark in self._automatic.items()}
        return [replace(exact.get(mark, mark), origin=mark.origin) for mark in self.from_file(self.coding.marks)]

    def save(self, target: Path, video: Path | None = None) -> None:
        """Write `coding`. Only the annotations that differ from it are touched."""
        draft, stored, wanted = ElanDraft(self.file, ACTIONS), set(self._stored), set(self.coding.marks)
        for action in dict.fromkeys([*self.coding.open, *(mark.action for mark in self.coding.marks)]):
            draft.change(
                action,
                [mark.event for mark in self._stored if mark.action == action and mark not in wanted],
                [mark.event for mark in self.coding.marks if mark.action == action and mark not in stored],
            )
        if video:
            draft.link(video)
        draft.save(target, self._notes())

    def _notes(self) -> dict[str, Any]:
        entry, offer = self._entry, self._offer
        notes: dict[str, Any] = notes_of(entry) | {"face": entry.face, "sightings": offer.sightings}
        notes |= {"step": offer.step / self._scale, "revision": self.revision, "open": self.coding.open}
        if "settings" in self.file.notes:  # its marks stay on its own clock and sides
            then = request_of(self.file).settings
            notes["settings"] |= {"fps": then.fps, "mirrored": then.mirrored}
            notes["sightings"] = self.file.notes.get("sightings", ()) if self._mirror else offer.sightings
        notes["offered"] = [mark.to_json()[:-1] for mark in self.coding.offered]
        if self.revision:
            notes["unchecked"] = [(mark.action, mark.start) for mark in self.coding.marks if mark.origin == AUTOMATIC]
        return notes

    def _set_clock(self) -> None:
        """Marks move with their frames if the frame rate that timed those has changed."""
        now = self._entry.request.settings
        then = request_of(self.file).settings if "settings" in self.file.notes else now
        self._scale, self._mirror = 1 / now.slow_motion, then.mirrored != now.mirrored
        if then.fps and now.fps:
            steps = self.file.notes.get("step", 1 / then.fps), self._offer.step * now.slow_motion
            if np.allclose(np.multiply(steps, (then.fps, now.fps)), 1, atol=0.001):
                self._scale *= then.fps / now.fps

    def _span(self, request: Request) -> Span:
        return request.span[0] / self._scale, request.span[1] / self._scale

    def _coding(self) -> Coding:
        notes, present = self.file.notes, {action for action, _ in self.file.roles(ACTIONS)}
        stated: Mapping[str, Any] = notes.get("open") or dict.fromkeys(
            FIRST_ACTIONS if "annotations" in notes else present, (request_of(self.file).span,)
        )
        spans = {action: [(first, last) for first, last in own] for action, own in stated.items()}
        # A tier that the coder has added was open wherever the others were.
        anywhere = sorted({span for own in spans.values() for span in own})
        spans = {mark.action: anywhere for mark in self._stored} | {key: spans[key] for key in spans if key in present}
        if "offered" in notes:
            offered = [mark for mark in map(Mark.from_json, notes["offered"]) if mark.action in present]
        else:
            offered = self._stored if is_untouched_first_format(self.file) else self._likely_offered(spans)
        coding = Coding(self._stored, offered, spans)
        if "unchecked" in notes:
            unchecked = {(action, start) for action, start in notes["unchecked"]}
            return coding.with_origins(lambda mark: (mark.action, mark.start) in unchecked)
        # ELAN has no way to accept an event, so a coder accepts by correcting others and leaving it.
        untouched = set(self._stored) == set(offered) and ("offered" in notes or offered is self._stored)
        return coding.with_origins(lambda _: untouched)

    def _likely_offered(self, spans: Mapping[str, Sequence[Span]]) -> list[Mark]:
        """For a file that does not say: its marks that look like ours, and today's automatic events elsewhere."""
        automatic = [
            mark
            for mark in self._automatic
            if any(first <= mark.middle <= last for first, last in spans.get(mark.action, ()))
        ]

        def is_unmoved(mark: Mark) -> bool:
            rivals = [
                other
                for other in automatic
                if other.action == mark.action and other.start < mark.end and other.end > mark.start
            ]
            return len(rivals) != 1 or max(abs(rivals[0].start - mark.start), abs(rivals[0].end - mark.end)) < _NEAR

        kept = [mark for mark in self._stored if looks_offered(mark) and is_unmoved(mark)]
        is_kept = overlap_test(kept)
        return [*kept, *(mark for mark in automatic if not is_kept(mark))]

    def _remarks(self, coding: Coding) -> list[str]:
        name, remarks = self.file.path.name, []
        if unused := self.file.unused_tiers(ACTIONS):
            remarks.append(f"these tiers of {name} were not used: {', '.join(unused)}")
        stated = self.file.notes.get("open", FIRST_ACTIONS if "annotations" in self.file.notes else ())
        if lost := [action for action in stated if action not in coding.open]:
            remarks.append(f"{name} has lost its tier for {', '.join(lost)}, whose events are automatic")
        return remarks

    def _replay(self) -> None:
        """ELAN saves the file as it was when it was opened, without what the review page has saved since."""
        missed = [edit for edit in read_journal(self.journal) if edit["revision"] > self.revision]
        for edit in missed:
            self.revision, self.is_used = edit["revision"], True
            with suppress(ConflictError):  # the same event was changed in ELAN, and that came later
                self.coding = self.coding.edited(*(list(map(Mark.from_json, edit[key])) for key in ("remove", "add")))
        if missed:
            self.remarks.append(f"ELAN saved {self.file.path.name} without the review's last edits, which were kept")


def journal_of(home: Path, elan: str) -> Path:
    return home / RECORDS / "edits" / f"{elan}.json"


def read_journal(path: Path) -> list[dict[str, Any]]:
    return list(json.loads(path.read_bytes())) if path.exists() else []
