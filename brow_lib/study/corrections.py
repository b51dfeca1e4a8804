"""A coder's marks over the automatic events. The face's ELAN file is their one store.

The file's notes hold the events that the program offered, and the times and actions that were open to the coder. Its
clock is the recording's as a player shows it, at the frame rate that the file was first written for.
"""

import hashlib
import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.events import (
    ACCEPTED,
    ADDED,
    AUTOMATIC,
    CHANGED,
    Event,
    Span,
    fill_phases,
    in_order,
    joined_spans,
    overlap_test,
)
from brow_lib.core.settings import TrackSettings
from brow_lib.io.elan import ElanDraft, ElanFile, tier_name
from brow_lib.study.records import Face
from brow_lib.study.scores import Scores

FIRST_ACTIONS = ("AU1", "AU2", "AU4", "AU12")  # those of release 0.1.0, whose files do not say what they offered
_ENDLESS, _ENDLESS_IN_FORMAT_2 = 1e12, 1e9  # seconds: the end that a file's notes give to a range that has none
_AT_EDGE = 0.1  # seconds from the end of a range within which an event is taken to be cut off by it
_MAX_RELEASE_SHIFT = 0.25  # seconds by which release 0.1.0's boundaries may differ from today's, for the same event
_OTHER_SIDE = {"left": "right", "right": "left"}


class ConflictError(BrowError):
    """An edit that does not fit the marks as they now are."""


@dataclass(frozen=True)
class Coding:
    """One coder's marks on one face, and how they differ from the events that were offered."""

    marks: Sequence[Event] = ()
    offered: Sequence[Event] = ()
    open: Mapping[str, Sequence[Span]] = field(default_factory=dict)  # by action, the times that were theirs to code

    @property
    def is_corrected(self) -> bool:
        return any(mark.origin != AUTOMATIC for mark in self.marks) or len(self.marks) != len(self.offered)

    @property
    def rejected(self) -> list[Event]:
        is_marked = overlap_test(self.marks)
        renamed = {(mark.start, mark.end) for mark in self.marks if mark.origin == CHANGED}
        return [event for event in self.offered if not is_marked(event) and (event.start, event.end) not in renamed]

    def with_origins(self, is_unchecked: Callable[[Event], bool]) -> Self:
        """Give each mark its origin, from how it differs from what was offered."""
        offered, was_offered, is_marked = set(self.offered), overlap_test(self.offered), overlap_test(self.marks)
        renamed = {(event.start, event.end) for event in offered if not is_marked(event)}

        def origin(mark: Event) -> str:
            if mark in offered:
                return AUTOMATIC if is_unchecked(mark) else ACCEPTED
            return CHANGED if was_offered(mark) or (mark.start, mark.end) in renamed else ADDED

        return replace(self, marks=[replace(mark, origin=origin(mark)) for mark in in_order(self.marks)])

    def filled(self, automatic: Sequence[Event], actions: Collection[str], span: Span) -> Self:
        """Add the automatic events of whatever was not open to the coder, and open it.

        An event that the coder left alone, but saw cut off by the end of their range, is given whole.
        """
        reaching_out = [event for event in automatic if not self._was_open(event.action, event.start, event.end)]
        goes_on = overlap_test(reaching_out)
        cut = {
            mark
            for mark in self.marks
            if mark.origin in (AUTOMATIC, ACCEPTED)
            and goes_on(mark)
            and not self._was_open(mark.action, max(0, mark.start - _AT_EDGE), mark.end + _AT_EDGE)
        }
        marks = [mark for mark in self.marks if mark not in cut]
        offered = [event for event in self.offered if event not in cut]
        is_settled, was_cut = overlap_test([*marks, *offered]), overlap_test(cut)
        new = [
            replace(event, origin=AUTOMATIC)
            for event in reaching_out
            if not is_settled(event) and (was_cut(event) or not self.was_open_at_middle(event))
        ]
        wider = {action: joined_spans([*self.open.get(action, ()), span]) for action in actions}
        return replace(self, marks=in_order([*marks, *new]), offered=[*offered, *new], open={**self.open, **wider})

    def edited(self, remove: Collection[Event], add: Collection[Event]) -> Self:
        """An added mark counts as checked unless its origin is `AUTOMATIC`, as when an acceptance is undone."""
        kept = dict.fromkeys(self.marks)
        for mark in remove:
            if mark not in kept:
                raise ConflictError(f"the {mark.action} at {mark.start:.2f} s has been changed meanwhile")
            del kept[mark]
        for mark in add:
            if not 0 <= mark.start < mark.end:
                raise ConflictError(f"the {mark.action} at {mark.start:.2f} s must end after it starts")
            if overlap_test(other for other in kept if other.action == mark.action)(mark):
                raise ConflictError(f"another {mark.action} is marked between {mark.start:.2f} and {mark.end:.2f} s")
            kept[mark] = None
        return replace(self, marks=list(kept)).with_origins(lambda mark: mark.origin == AUTOMATIC)

    def _was_open(self, action: str, start: float, end: float) -> bool:
        return any(first <= start and end <= last for first, last in self.open.get(action, ()))

    def was_open_at_middle(self, event: Event) -> bool:
        middle = (event.start + event.end) / 2
        return self._was_open(event.action, middle, middle)


class Corrections:
    """An ELAN file's marks, with automatic events wherever its coder had no say. A further `coder` is offered none.

    `coding` is on the file's clock. `marks` and `rejected` are on that of the results.
    """

    def __init__(self, file: ElanFile, face: Face, scores: Scores, coder: str | None = None) -> None:
        if file.notes.get("content") not in (None, face.record.content, *face.record.digests):
            raise InputError(file.path, "it marks another recording. Move it away")
        self.file, self.journal, self._face, self._scores = file, face.journal_of(coder), face, scores
        self.version = ""  # the file's digest, for a caller that watches it
        self._set_clock()
        self._automatic = {self.to_file(event): event for event in (() if coder else scores.offered)}
        self._stored = file.as_marked(ACTIONS)
        try:
            coding = self._coding()
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(file.path, "its record of the analysis is damaged") from error
        self.remarks = self._remarks(coding)
        says_nothing = "offered" not in file.notes and not is_untouched_first_format(file)
        self.is_used = coding.is_corrected or ((says_nothing or face.trusts_elan) and bool(coding.open))
        offered = [event for event in self._automatic if event.end > event.start]
        first, last = np.clip(np.divide(face.settings.span, self._scale) - self._shift, 0, _ENDLESS).tolist()
        self.coding = (coding if self.is_used else Coding()).filled(offered, scores.findings.seen, (first, last))
        self.revision = int(file.notes.get("revision", 0))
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
        return [action for action in ACTIONS if action in self.coding.open]

    def to_measure(self) -> list[Event]:
        """Like `marks`, but events that were left as offered keep their unrounded times."""
        return self._in_range(
            replace(exact, origin=mark.origin) if (exact := self._automatic.get(mark)) else self._from_file(mark)
            for mark in self.coding.marks
        )

    def to_file(self, event: Event) -> Event:
        return self._converted(event, lambda seconds: round(float(seconds) / self._scale - self._shift, 3))

    def save(self, target: Path, video: Path | None = None) -> None:
        """Write `coding`. Only the annotations that differ from it are touched."""
        marks = [mark for mark in self.coding.marks if mark.start >= 0]  # ELAN has no earlier times
        draft, stored, wanted = ElanDraft(self.file, ACTIONS), set(self._stored), set(marks)
        for action in dict.fromkeys([*self.coding.open, *(mark.action for mark in marks)]):
            draft.change(
                action,
                [mark for mark in self._stored if mark.action == action and mark not in wanted],
                [mark for mark in marks if mark.action == action and mark not in stored],
            )
        if video:
            draft.link(video)
        draft.save(target, self._notes())

    def _from_file(self, mark: Event) -> Event:
        return self._converted(mark, lambda seconds: round((float(seconds) + self._shift) * self._scale, 6))

    def _converted(self, event: Event, time: Callable[[float], float]) -> Event:
        """The event on the other clock and, if the picture has been mirrored since, on the other side."""
        phases = ((name, time(start), time(end)) for name, start, end in event.phases)
        side = _OTHER_SIDE.get(event.side or "", event.side) if self._is_mirrored else event.side
        lasting = tuple(phase for phase in phases if phase[2] > phase[1])
        return Event(event.action, time(event.start), time(event.end), lasting, side, event.origin)

    def _in_range(self, marks: Iterable[Event]) -> list[Event]:
        first, last = self._face.settings.span
        return [mark for mark in marks if mark.end > first and mark.start < last]

    def _notes(self) -> dict[str, Any]:
        face = self._face
        notes = notes_of(face)
        notes |= {"face": face.number, "sightings": face.sightings, "clock_start": self._shift}
        notes |= {"revision": self.revision, "open": self.coding.open}
        if self._scores.step:
            notes["step"] = self._scores.step / self._scale
        if "settings" in self.file.notes:  # its marks stay on its own clock and sides
            then = settings_in(self.file)
            notes["settings"] |= {"fps": then.fps, "mirrored": then.mirrored}
        if self._is_mirrored:
            notes |= {name: self.file.notes[name] for name in ("face", "sightings") if name in self.file.notes}
        notes["offered"] = [event.to_json()[:-1] for event in self.coding.offered if event.start >= 0]
        if self.revision:
            notes["unchecked"] = [(mark.action, mark.start) for mark in self.coding.marks if mark.origin == AUTOMATIC]
        return notes

    def _set_clock(self) -> None:
        """A time in the results is (the file's time + shift) x scale. At a new rate, marks keep to their frames."""
        now = self._face.settings
        then = settings_in(self.file) if "settings" in self.file.notes else now
        self._scale, self._is_mirrored = 1 / now.slow_motion, then.mirrored != now.mirrored
        self._shift = self.file.notes.get("clock_start", 0.0) if self.file.tiers else self._scores.clock_start
        if then.fps and now.fps:
            steps = self.file.notes.get("step", 1 / then.fps), self._scores.step * now.slow_motion
            if np.allclose(np.multiply(steps, (then.fps, now.fps)), 1, atol=0.001):
                self._scale *= then.fps / now.fps

    def _coding(self) -> Coding:
        notes, spans = self.file.notes, self._open_spans()
        if "offered" in notes:
            offered = [event for event in map(Event.from_json, notes["offered"]) if event.action in spans]
            is_untouched = set(self._stored) == set(offered)
        else:
            is_untouched = is_untouched_first_format(self.file)
            offered = (
                self._stored if is_untouched else _likely_offered(Coding(self._stored, (), spans), self._automatic)
            )
        coding = Coding(self._stored, offered, spans)
        if "unchecked" in notes:
            unchecked = {(action, start) for action, start in notes["unchecked"]}
            return coding.with_origins(lambda mark: (mark.action, mark.start) in unchecked)
        # ELAN has no way to accept an event, so a coder accepts by correcting others and leaving it.
        return coding.with_origins(lambda _: is_untouched)

    def _open_spans(self) -> dict[str, list[Span]]:
        """By action that still has a tier, the times that were open to the coder."""
        notes, with_tier = self.file.notes, {action for action, _ in self.file.roles(ACTIONS)}
        stated = notes.get("open")
        if not stated:
            span = np.clip(settings_in(self.file).span, 0, _ENDLESS).tolist()
            stated = {action: [span] for action in (FIRST_ACTIONS if "annotations" in notes else with_tier)}
        spans = {
            action: [(first, _ENDLESS if last == _ENDLESS_IN_FORMAT_2 else last) for first, last in of_action]
            for action, of_action in stated.items()
        }
        # A tier that the coder has added was open wherever the others were.
        anywhere = sorted(set().union(*spans.values()))
        added = {mark.action: anywhere for mark in self._stored}
        return added | {action: of_action for action, of_action in spans.items() if action in with_tier}

    def _remarks(self, coding: Coding) -> list[str]:
        name, remarks = self.file.path.name, []
        if unused := self.file.unused_tiers(ACTIONS):
            remarks.append(f"these tiers of {name} were not used: {', '.join(unused)}")
        stated = self.file.notes.get("open", FIRST_ACTIONS if "annotations" in self.file.notes else ())
        if lost := [action for action in stated if action not in coding.open]:
            remarks.append(f"{name} has lost its tier for {', '.join(lost)}, whose events are automatic")
        return remarks

    def _replay(self) -> None:
        """ELAN saves the file as it was when it was opened, without what the review has saved since."""
        missed = [edit for edit in read_journal(self.journal) if edit["revision"] > self.revision]
        for edit in missed:
            self.revision, self.is_used = edit["revision"], True
            with suppress(ConflictError):  # the same event was changed in ELAN, and that came later
                self.coding = self.coding.edited(*(list(map(Event.from_json, edit[key])) for key in ("remove", "add")))
        if missed:
            self.remarks.append(f"ELAN saved {self.file.path.name} without the review's last edits, which were kept")


def settings_in(file: ElanFile) -> TrackSettings:
    """The settings of the analysis that an ELAN file was written for."""
    try:
        return TrackSettings(**file.notes.get("settings", {}))
    except (BrowError, TypeError) as error:
        raise InputError(file.path, "its record of the analysis is damaged") from error


def notes_of(face: Face) -> dict[str, Any]:
    """The notes that tie an ELAN file to its recording."""
    settings = vars(face.settings) | {"init": face.settings.init and str(face.settings.init)}
    if face.with_everyone:
        settings["face"] = face.number
    return {"source": face.record.places, "content": face.record.content, "settings": settings, "neutral": face.neutral}


def read_journal(path: Path) -> list[dict[str, Any]]:
    return list(json.loads(path.read_bytes())) if path.exists() else []


def is_untouched_first_format(file: ElanFile) -> bool:
    """Whether the actions' tiers are as release 0.1.0 wrote them."""
    if "annotations" not in file.notes:
        return False
    tiers = {tier_name(role): file.tiers[name] for role, name in file.roles(ACTIONS).items()}
    return bool(file.notes["annotations"] == hashlib.sha256(json.dumps(tiers, sort_keys=True).encode()).hexdigest())


def looks_offered(mark: Event) -> bool:
    """The program gives every event a side, and phases that fill it exactly."""
    return bool(mark.side and mark.phases) and fill_phases(mark) == mark


def _likely_offered(coding: Coding, automatic: Iterable[Event]) -> list[Event]:
    """For a file that does not say what was offered: its marks that look like ours, and today's events elsewhere."""
    todays = list(filter(coding.was_open_at_middle, automatic))

    def is_unmoved(mark: Event) -> bool:
        rivals = [one for one in todays if one.action == mark.action and one.start < mark.end and one.end > mark.start]
        shifts = [max(abs(rival.start - mark.start), abs(rival.end - mark.end)) for rival in rivals]
        return len(shifts) != 1 or shifts[0] < _MAX_RELEASE_SHIFT

    kept = [mark for mark in coding.marks if looks_offered(mark) and is_unmoved(mark)]
    is_kept = overlap_test(kept)
    return [*kept, *(event for event in todays if not is_kept(event))]
