"""A face's ELAN file beside its scores: the coder's work, on the clock and the sides that the results now have.

The file's clock is the recording's as a player shows it, at the frame rate that the file was first written for.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from brow_lib.core.errors import InputError
from brow_lib.core.spans import Span
from brow_lib.io.files import json_in
from brow_lib.tool.actions.catalogue import ACTIONS, in_catalogue_order
from brow_lib.tool.checked import Checked
from brow_lib.tool.events import Event, overlap_test, side_and_intensity
from brow_lib.tool.formats.elan import ElanFile
from brow_lib.tool.formats.elan_writing import ElanDraft, can_change
from brow_lib.tool.study.belonging import fit_of, signature_in, signature_of
from brow_lib.tool.study.coding import (
    ENDLESS,
    Coding,
    ConflictError,
    Edit,
    is_anothers,
    lost_tiers,
    read_coding,
    settings_in,
)
from brow_lib.tool.study.records import Face
from brow_lib.tool.study.scores import Scores
from brow_lib.tool.study.signatures import Fit

_OTHER_SIDE = {"left": "right", "right": "left"}


class Corrections:
    """An ELAN file's marks, with automatic events wherever its coder had no say. A further `coder` is offered none.

    `coding` is on the file's clock. `marks`, `rejected` and `checked` are on that of the results. `journal` is the
    review's list of edits of this file, if the file is not the face's own.

    Raises
    ------
    InputError
        If the marks were made on another face or recording.
    """

    def __init__(
        self, file: ElanFile, face: Face, scores: Scores, coder: str | None = None, journal: Path | None = None
    ) -> None:
        self._fit = fit_of(file, face)
        if self._fit is Fit.OTHER:
            raise InputError(file.path, "its marks were made on another face or recording. Move it away")
        self.file = file
        self.journal = journal or face.journal_of(coder)
        self.version = ""  # the file's digest, for a caller that watches it
        self._face = face
        self._scores = scores
        self._forgotten: list[str] = []
        self._set_clock()
        self._automatic = {self.to_file(event): event for event in (() if coder else scores.offered)}
        self.codes = file.codes([*ACTIONS, *face.codes])
        coding = read_coding(file, self.codes, self._automatic, coder is not None, face.files.first_codes)
        self._stored, self.remarks = coding.marks, self._remarks(coding)
        self.is_used = coding.is_corrected or ((is_anothers(file) or face.files.is_trusted) and bool(coding.open))
        self.coding = self._filled(coding)
        self.revision = int(file.notes.get("revision", 0))
        self.last_edit: str | None = file.notes.get("edit")  # the id of the review's edit that made that revision
        if file.tiers:
            self._replay()

    @property
    def marks(self) -> list[Event]:
        """In order of time. The origin of one that nobody has checked is "automatic"."""
        return self._in_range(map(self._from_file, self.coding.marks))

    @property
    def rejected(self) -> list[Event]:
        """The automatic events that the coder has deleted."""
        return self._in_range(map(self._from_file, self.coding.rejected))

    @property
    def actions(self) -> list[str]:
        """Those that have a tier."""
        return in_catalogue_order(self.coding.open)

    @property
    def checked(self) -> Checked:
        return self.coding.checked.on_clock(self._result_time).within(self._scores.span)

    @property
    def past_the_end(self) -> list[Event]:
        """The coder's marks within the range, at whose times the recording has no frames."""
        first, last = self._scores.span
        own = self._in_range(self._from_file(mark) for mark in self.coding.marks if mark not in self._automatic)
        return [mark for mark in own if mark.end <= first or mark.start >= last]

    def to_measure(self) -> list[Event]:
        """Like `marks`, but events that were left as offered keep their unrounded times."""
        return self._in_range(
            replace(exact, origin=mark.origin) if (exact := self._automatic.get(mark)) else self._from_file(mark)
            for mark in self.coding.marks
        )

    def to_file(self, event: Event) -> Event:
        return self._converted(event, self._file_time)

    def edit_to_file(self, edit: Edit) -> Edit:
        remove, add = (list(map(self.to_file, marks)) for marks in (edit.remove, edit.add))
        uncheck, check = (
            Checked.of_passages(passages).on_clock(self._file_time).within((0, ENDLESS)).passages
            for passages in (edit.uncheck, edit.check)
        )
        return Edit(remove, add, uncheck, check)

    def new_codes(self, edit: Edit) -> list[str]:
        named = [*(mark.action for mark in edit.add), *(action for action, _, _ in edit.check)]
        return [code for code in dict.fromkeys(named) if code and code not in self.codes]

    def forget(self, code: str) -> None:
        """Take back a code that has no marks, as if it had never been invented."""
        self._forgotten.append(code)
        self.codes.remove(code)
        tiers = {action: spans for action, spans in self.coding.open.items() if action != code}
        self.coding = replace(self.coding, open=tiers, checked=self.coding.checked.gathered(self.codes))

    def apply(self, edit: Edit) -> None:
        """Make an edit, which is on the file's clock. A code that is new to the file gets a tier."""
        new = self.new_codes(edit)
        checked = self.coding.checked.spelled_out(self.codes) if new else self.coding.checked
        self.codes = [*self.codes, *new]
        named = [*new, *(mark.action for mark in edit.add)]
        tiers = {action: [self._range] for action in named if action not in self.coding.open}
        self.coding = replace(self.coding, open={**self.coding.open, **tiers}, checked=checked).edited(edit)
        if edit.uncheck:
            self.coding = self._filled(self.coding)

    def own_journal(self) -> list[dict[str, Any]]:
        """The review's edits that led to this file. There are none if it is a colleague's, put in its place."""
        journal = read_journal(self.journal)
        return journal if journal and journal[-1].get("id") == self.last_edit else []

    def has_work_in(self, spans: Sequence[Span]) -> bool:
        return self.coding.has_work_in(self._file_spans(spans))

    def take(self, other: "Corrections", spans: Sequence[Span]) -> None:
        """Put the work that another file of this face has in these times in place of this one's."""

        def here(event: Event) -> Event:
            return self.to_file(other._from_file(event))

        theirs = other.coding
        accepted = [here(mark) for mark in theirs.marks if (mark.action, mark.start) in theirs.accepted]
        converted = Coding(
            list(map(here, theirs.marks)),
            list(map(here, theirs.offered)),
            {action: [self._range] for action in theirs.open},
            theirs.checked.on_clock(other._result_time).on_clock(self._file_time),
            frozenset((mark.action, mark.start) for mark in accepted),
            {here(event): action for event, action in theirs.renamed.items()},
        )
        self.codes = list(dict.fromkeys([*self.codes, *other.codes]))
        self.coding = self.coding.taking(converted, self._file_spans(spans))

    def save(self, target: Path, video: Path | None = None) -> None:
        """Write `coding`. Only the annotations that differ from it are touched."""
        marks = [mark for mark in self.coding.marks if mark.start >= 0]  # ELAN has no earlier times
        draft = ElanDraft(self.file, [*self.codes, *self._forgotten])
        stored, wanted = set(self._stored), set(marks)
        for code in self._forgotten:
            draft.delete_tiers(code)
        draft.set_checked(self.coding.checked)
        for action in self.coding.open:
            draft.change(
                action,
                [mark for mark in self._stored if mark.action == action and mark not in wanted],
                [mark for mark in marks if mark.action == action and mark not in stored],
            )
        if video:
            draft.link(video)
        draft.save(target, self._notes())

    def _file_spans(self, spans: Sequence[Span]) -> list[Span]:
        return [(max(self._file_time(start), 0), min(self._file_time(end), ENDLESS)) for start, end in spans]

    def _from_file(self, mark: Event) -> Event:
        return self._converted(mark, self._result_time)

    def _file_time(self, seconds: float) -> float:
        return round(float(seconds) / self._scale - self._shift, 3)

    def _result_time(self, seconds: float) -> float:
        return round((float(seconds) + self._shift) * self._scale, 6)

    @property
    def _range(self) -> tuple[float, float]:
        first, last = np.clip(np.divide(self._face.settings.span, self._scale) - self._shift, 0, ENDLESS).tolist()
        return first, last

    def _filled(self, coding: Coding) -> Coding:
        file, roles = self.file, self.file.roles(self.codes)
        is_noted = overlap_test(
            Event(action, start / 1000, end / 1000)
            for (action, _), tier in roles.items()
            for name in file.dependants(tier, self.codes)
            for start, end, _ in file.tiers[name]
        )
        # A file that was given as the input stands as it is, even if nobody has corrected it.
        is_given = self._face.files.is_trusted and not coding.is_corrected
        closed = Checked({code: spans for code, spans in coding.open.items() if is_given or not can_change(file, code)})
        if any(end == ENDLESS for _, _, end in coding.checked.passages):
            ends = [self._file_time(self._scores.span[1]), *(mark.end for mark in coding.marks)]
            coding = replace(coding, checked=coding.checked.within((0, max(ends))))
        automatic = [event for event in self._automatic if event.end > event.start]
        actions = [*self._scores.findings.seen, *self._face.codes]
        return coding.filled(automatic, actions, self._range, closed, is_noted)

    def _converted(self, event: Event, time: Callable[[float], float]) -> Event:
        """The event on the other clock and, if the picture has been mirrored since, on the other side."""
        phases = ((name, time(start), time(end)) for name, start, end in event.phases)
        side = _OTHER_SIDE.get(event.side or "", event.side) if self._is_mirrored else event.side
        lasting = tuple(phase for phase in phases if phase[2] > phase[1])
        return Event(event.action, time(event.start), time(event.end), lasting, side, event.origin, event.intensity)

    def _in_range(self, marks: Iterable[Event]) -> list[Event]:
        first, last = self._face.settings.span
        return [mark for mark in marks if mark.end > first and mark.start < last]

    def _notes(self) -> dict[str, Any]:
        face = self._face
        notes = notes_of(face) | self.coding.notes()
        notes |= {"face": face.number, "clock_start": self._shift, "revision": self.revision, "edit": self.last_edit}
        if self._scores.step:
            notes["step"] = self._scores.step / self._scale
        if "settings" in self.file.notes:  # its marks stay on its own clock and sides
            is_mirrored = face.settings.mirrored != self._is_mirrored
            notes["settings"] |= {"fps": settings_in(self.file).fps, "mirrored": is_mirrored}
        if signature := signature_of(face):
            earlier = signature_in(self.file)
            notes["signature"] = (signature.extended(earlier) if earlier else signature).to_json()
        return notes

    def _set_clock(self) -> None:
        """A time in the results is (the file's time + shift) x scale. At a new rate, marks keep to their frames."""
        now = self._face.settings
        then = settings_in(self.file) if "settings" in self.file.notes else now
        self._scale = 1 / now.slow_motion
        self._is_mirrored = (then.mirrored != now.mirrored) != (self._fit is Fit.FLIPPED)
        self._shift = self.file.notes.get("clock_start", 0.0) if self.file.tiers else self._scores.clock_start
        if then.fps and now.fps:
            steps = self.file.notes.get("step", 1 / then.fps), self._scores.step * now.slow_motion
            if np.allclose(np.multiply(steps, (then.fps, now.fps)), 1, atol=0.001):
                self._scale *= then.fps / now.fps

    def _remarks(self, coding: Coding) -> list[str]:
        name, remarks = self.file.path.name, []
        if unused := self.file.unused_tiers(self.codes):
            remarks.append(f"these tiers of {name} were not used: {', '.join(unused)}. To count one, give --codes")
        if lost := lost_tiers(self.file, coding):
            remarks.append(f"{name} has lost its tier for {', '.join(lost)}, whose events are automatic")
        tiers = (self.file.tiers[tier] for (_, of_phases), tier in self.file.roles(self.codes).items() if not of_phases)
        texts = {text for tier in tiers for _, _, text in tier}
        if unread := sorted({part for text in texts for part in side_and_intensity(text)[2]}):
            remarks.append(f"{name} has text that is neither a side nor a letter from A to E, such as {unread[0]!r}")
        return remarks

    def _replay(self) -> None:
        """ELAN saves the file as it was when it was opened, without what the review has saved since.

        A file from which none of the journal's edits began is a colleague's, and they are not for it.
        """
        journal = read_journal(self.journal)
        if (self.revision, self.last_edit) not in {(edit["revision"] - 1, edit.get("after")) for edit in journal}:
            return
        missed = [edit for edit in journal if edit["revision"] > self.revision]
        for edit in missed:
            self.revision, self.last_edit, self.is_used = edit["revision"], edit.get("id"), True
            with suppress(ConflictError):  # the same event was changed in ELAN, and that came later
                self.apply(Edit.from_json(edit))
        self.remarks.append(f"ELAN saved {self.file.path.name} without the review's last edits, which were kept")


def notes_of(face: Face) -> dict[str, Any]:
    """The notes that tie an ELAN file to its recording."""
    settings = vars(face.settings) | {"init": face.settings.init and str(face.settings.init)}
    if face.tracked.with_everyone:
        settings["face"] = face.number
    return {"source": face.row.places, "content": face.row.content, "settings": settings, "neutral": face.wish.neutral}


def read_journal(path: Path) -> list[dict[str, Any]]:
    return list(json_in(path)) if path.exists() else []
