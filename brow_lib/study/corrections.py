"""The ELAN file as the one store of a coder's marks: reading it beside the automatic events, and writing it.

Its notes hold the events that were offered, and the times and actions that were open to the coder. Its clock is the
recording's as a player shows it, at the frame rate that the file was first written for.
"""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.core.errors import InputError
from brow_lib.core.points import both
from brow_lib.core.tracks import Track
from brow_lib.io.elan import ElanDraft, ElanFile
from brow_lib.io.outputs import RECORDS
from brow_lib.study.elan_notes import notes_of, request_of
from brow_lib.study.entries import Entry, Request
from brow_lib.study.first_release import FIRST_ACTIONS, is_untouched_first_format, likely_offered
from brow_lib.study.marks import AUTOMATIC, Coding, ConflictError, Mark, Span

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
        if not track.names:
            return cls(marks, list(actions), track.step)
        rows = np.flatnonzero(track.tracked)
        rows = rows[:: len(rows) // _SIGHTINGS + 1]
        places = np.column_stack([track.frames[rows], track.select(both("eye_inner"))[rows].mean(axis=1)])
        return cls(marks, list(actions), track.step, places.round().tolist())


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
        notes, spans = self.file.notes, self._open_spans()
        if "offered" in notes:
            offered = [mark for mark in map(Mark.from_json, notes["offered"]) if mark.action in spans]
            is_untouched = set(self._stored) == set(offered)
        else:
            is_untouched = is_untouched_first_format(self.file)
            offered = self._stored if is_untouched else likely_offered(self._stored, self._automatic, spans)
        coding = Coding(self._stored, offered, spans)
        if "unchecked" in notes:
            unchecked = {(action, start) for action, start in notes["unchecked"]}
            return coding.with_origins(lambda mark: (mark.action, mark.start) in unchecked)
        # ELAN has no way to accept an event, so a coder accepts by correcting others and leaving it.
        return coding.with_origins(lambda _: is_untouched)

    def _open_spans(self) -> dict[str, list[Span]]:
        """By action that still has a tier, the times that were open to the coder."""
        notes, present = self.file.notes, {action for action, _ in self.file.roles(ACTIONS)}
        stated = notes.get("open")
        if not stated:
            actions = FIRST_ACTIONS if "annotations" in notes else present
            stated = {action: [request_of(self.file).span] for action in actions}
        spans = {action: [(first, last) for first, last in own] for action, own in stated.items()}
        # A tier that the coder has added was open wherever the others were.
        anywhere = sorted(set().union(*spans.values()))
        added = {mark.action: anywhere for mark in self._stored}
        return added | {action: own for action, own in spans.items() if action in present}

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
