"""One coder's work on one face: their marks and checked time, against the events that the program offered.

The face's ELAN file is its one store. The file's notes hold what was offered, and the range that was then analysed.
"""

import hashlib
import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.settings import TrackSettings
from brow_lib.core.spans import Span, joined_spans, overlap_seconds
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.checked import EVERY_ACTION, Checked, Passage
from brow_lib.tool.events import ACCEPTED, ADDED, AUTOMATIC, CHANGED, Event, fill_phases, in_order, overlap_test
from brow_lib.tool.formats.elan import ElanFile, tier_name

FIRST_ACTIONS = ("AU1", "AU2", "AU4", "AU12")  # those of release 0.1.0, whose files do not say what they offered
ENDLESS, _ENDLESS_IN_FORMAT_2 = 1e12, 1e9  # seconds: the end that a file's notes give to a range that has none
_AT_EDGE = 0.1  # seconds from the end of a range within which an event is taken to be cut off by it
_MAX_RELEASE_SHIFT = 0.25  # seconds by which release 0.1.0's boundaries may differ from today's, for the same event


class ConflictError(BrowError):
    """An edit that does not fit the marks as they now are."""


class Edit(NamedTuple):
    """One step of a coder's. Swapping each pair of lists undoes it."""

    remove: Sequence[Event] = ()
    add: Sequence[Event] = ()  # one that was offered counts as accepted, unless it is automatic or changed
    uncheck: Sequence[Passage] = ()
    check: Sequence[Passage] = ()

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {key: [mark.to_json() for mark in getattr(self, key)] for key in ("remove", "add")}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        remove, add = (list(map(Event.from_json, stored[key])) for key in ("remove", "add"))
        return cls(remove, add, stored.get("uncheck", ()), stored.get("check", ()))


@dataclass(frozen=True)
class Coding:
    marks: Sequence[Event] = ()
    offered: Sequence[Event] = ()
    open: Mapping[str, Sequence[Span]] = field(default_factory=dict)  # by action with a tier, the times analysed
    checked: Checked = field(default_factory=Checked)
    accepted: frozenset[tuple[str, float]] = frozenset()  # the action and start of each that was accepted by itself
    renamed: Mapping[Event, str] = field(default_factory=dict)  # offered events, with the action that they were given

    @property
    def is_corrected(self) -> bool:
        is_changed = any(mark.origin != AUTOMATIC for mark in self.marks) or len(self.marks) != len(self.offered)
        return is_changed or bool(self.checked)

    @property
    def rejected(self) -> list[Event]:
        is_marked = overlap_test(self.marks)
        return [event for event in self.offered if not is_marked(event) and not is_marked(self._as_named(event))]

    def with_origins(self) -> Self:
        """Give each mark its origin. One that is as it was offered is accepted only where the coder has said so."""
        offered = set(self.offered)
        was_offered = overlap_test([*self.offered, *map(self._as_named, self.renamed)])

        def with_origin(mark: Event) -> Event:
            if mark not in offered:
                origin = CHANGED if was_offered(mark) else ADDED
            else:
                is_accepted = (mark.action, mark.start) in self.accepted or self.checked.holds(mark)
                origin = ACCEPTED if is_accepted else AUTOMATIC
            return mark if mark.origin == origin else replace(mark, origin=origin)

        return replace(self, marks=list(map(with_origin, in_order(self.marks))))

    def filled(
        self,
        automatic: Sequence[Event],
        actions: Iterable[str],
        span: Span,
        closed: Checked,
        is_noted: Callable[[Event], bool],
    ) -> Self:
        """With today's automatic events wherever the coder has had no say, and with a tier for each of `actions`.

        They take the place of the events that nobody has touched, and of any that was accepted while the end of the
        range cut it off. Nothing changes in `closed` time, and a mark on which someone has hung a note stays.
        """
        goes_on = overlap_test(event for event in automatic if not self._was_open(event.action, event.start, event.end))

        def gives_way(mark: Event) -> bool:
            if mark.origin == ACCEPTED and goes_on(mark):
                return not self._was_open(mark.action, max(0, mark.start - _AT_EDGE), mark.end + _AT_EDGE)
            return mark.origin == AUTOMATIC and not closed.holds(mark) and not is_noted(mark)

        gone = set(filter(gives_way, self.marks))
        marks, offered = ([event for event in events if event not in gone] for events in (self.marks, self.offered))
        is_settled, was_there = overlap_test([*marks, *offered]), overlap_test(gone)
        new = [
            event
            for event in automatic
            if not is_settled(event) and (was_there(event) or not (self.checked.holds(event) or closed.holds(event)))
        ]
        wider = {**self.open, **{action: joined_spans([*self.open.get(action, ()), span]) for action in actions}}
        accepted = self.accepted - {(mark.action, mark.start) for mark in gone}
        filled = replace(self, marks=[*marks, *new], offered=[*offered, *new], open=wider, accepted=accepted)
        return filled.with_origins()

    def edited(self, edit: Edit) -> Self:
        kept = dict.fromkeys(self.marks)
        for mark in edit.remove:
            if mark not in kept:
                raise ConflictError(f"the {mark.action} at {mark.start:.2f} s has been changed meanwhile")
            del kept[mark]
        is_taken, add = overlap_test(kept), sorted(edit.add, key=lambda mark: (mark.action, mark.start))
        for number, mark in enumerate(add):
            if not 0 <= mark.start < mark.end:
                raise ConflictError(f"the {mark.action} at {mark.start:.2f} s must end after it starts")
            if is_taken(mark) or overlap_test(add[max(0, number - 1) : number])(mark):
                raise ConflictError(f"another {mark.action} is marked between {mark.start:.2f} and {mark.end:.2f} s")
        accepted = self.accepted - {(mark.action, mark.start) for mark in edit.remove}
        # Changing back accepts nothing.
        confirmed = [mark for mark in edit.add if mark.origin not in (AUTOMATIC, CHANGED)]
        accepted |= {(mark.action, mark.start) for mark in confirmed if not self.checked.holds(mark)}
        return replace(
            self,
            marks=[*kept, *edit.add],
            checked=self.checked.changed(edit.check, edit.uncheck),
            accepted=accepted,
            renamed={**self.renamed, **self._renamed_in(edit)},
        ).with_origins()

    def has_work_in(self, spans: Sequence[Span]) -> bool:
        events = [*(mark for mark in self.marks if mark.origin != AUTOMATIC), *self.rejected]
        worked = [*map(_span, events), *self.checked.for_any_action]
        return any(overlap_seconds(one, span) for one in worked for span in spans)

    def taking(self, other: "Coding", spans: Sequence[Span]) -> Self:
        """With the other's work in place of this one's, in these times. Across their edges, a coder's mark stays."""

        def lies_within(event: Event) -> bool:
            return any(start <= event.start and event.end <= end for start, end in spans)

        def reaches_in(event: Event) -> bool:
            return any(overlap_seconds(_span(event), span) for span in spans)

        outside = [mark for mark in self.marks if not lies_within(mark)]
        is_decided = overlap_test(mark for mark in outside if mark.origin != AUTOMATIC)
        taken = [mark for mark in other.marks if reaches_in(mark) and not is_decided(mark)]
        is_taken = overlap_test(taken)
        offered = [event for event in self.offered if not lies_within(event)]
        is_offered = overlap_test(offered)
        offered += [event for event in other.offered if reaches_in(event) and not is_offered(event)]
        check = [passage for span in spans for passage in other.checked.within(span).passages]
        uncheck = [(action, *span) for action in self.checked.spans for span in spans]
        accepted = self.accepted - {(mark.action, mark.start) for mark in self.marks if lies_within(mark)}
        return replace(
            self,
            marks=[*(mark for mark in outside if not is_taken(mark)), *taken],
            offered=offered,
            open={**other.open, **self.open},
            checked=self.checked.changed(check, uncheck),
            accepted=accepted | (other.accepted & {(mark.action, mark.start) for mark in taken}),
            renamed={**self.renamed, **other.renamed},
        ).with_origins()

    def notes(self) -> dict[str, Any]:
        """What an ELAN file must hold besides its annotations."""
        offered = [event for event in self.offered if event.start >= 0]
        return {
            "open": self.open,
            "offered": [event.to_json()[:5] for event in offered],
            "accepted": sorted(self.accepted),
            "renamed": [(place, self.renamed[event]) for place, event in enumerate(offered) if event in self.renamed],
            "checked_for_all": self.checked.of(EVERY_ACTION),
            "codes": sorted({*self.open, *self.checked.spans} - {EVERY_ACTION, *ACTIONS}),
        }

    def _renamed_in(self, edit: Edit) -> dict[Event, str]:
        renamed: dict[Event, str] = {}
        is_added = overlap_test(edit.add)
        for old in (mark for mark in edit.remove if not is_added(mark)):
            for new in edit.add:
                is_same_time = (new.start, new.end) == (old.start, old.end)
                if is_same_time or (new.origin == CHANGED and overlap_seconds(_span(old), _span(new))):
                    was_old = overlap_test([old])
                    renamed |= {one: new.action for one in self.offered if was_old(one) or was_old(self._as_named(one))}
        return renamed

    def _as_named(self, event: Event) -> Event:
        return replace(event, action=self.renamed[event]) if self.renamed and event in self.renamed else event

    def _was_open(self, action: str, start: float, end: float) -> bool:
        return any(first <= start and end <= last for first, last in self.open.get(action, ()))


def read_coding(
    file: ElanFile,
    codes: Sequence[str],
    automatic: Collection[Event],
    is_blind: bool = False,
    first_codes: Collection[str] = (),
) -> Coding:
    """What a file of any release, or from anyone else, says. `automatic` are today's events, on the file's clock.

    A further coder, who is offered nothing, `is_blind`. `first_codes` are as in `OwnFiles`.
    """
    marks, checked = file.as_marked(codes), file.checked(codes)
    try:
        spans = _open_spans(file, codes, marks)
        if "offered" in file.notes:
            offered = list(map(Event.from_json, file.notes["offered"]))
        else:
            offered = marks if is_untouched_first_format(file) else _likely_offered(marks, spans, automatic)
        renamed = {offered[place]: action for place, action in file.notes.get("renamed", ())}
        offered = [event for event in offered if event.action in spans]
        checked = _as_meant(checked, file, codes, first_codes)
        coding = Coding(marks, offered, spans, checked, renamed=_renamed_in_elan(marks, offered) | renamed)
        if "accepted" in file.notes:
            coding = replace(coding, accepted=frozenset(map(tuple, file.notes["accepted"])))
        else:
            coding = _as_before_checked_time(coding, file, is_blind)
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise InputError(file.path, "its record of the analysis is damaged") from error
    if lost := lost_tiers(file, coding):  # their coder cannot have meant that those actions never occur
        coding = replace(coding, checked=coding.checked.only_for(code for code in codes if code not in lost))
    return coding.with_origins()


def _as_meant(checked: Checked, file: ElanFile, codes: Sequence[str], first_codes: Collection[str]) -> Checked:
    """Time that was checked for all actions is so for the catalogue's, and for the codes that then had a tier."""
    with_tier = {action for action, _ in file.roles(codes)}
    if "checked_for_all" not in file.notes:
        with_tier |= set(first_codes)
    now = [code for code in codes if code in ACTIONS or code in with_tier]
    then = [code for code in now if code in ACTIONS or code in file.notes.get("codes", now)]
    if then != now:  # someone has added a tier in ELAN
        checked = checked.spelled_out(then, [(start, end) for start, end in file.notes.get("checked_for_all", ())])
    return checked if len(now) == len(codes) else checked.spelled_out(now)


def lost_tiers(file: ElanFile, coding: Coding) -> list[str]:
    """The actions of ours whose tiers someone has deleted."""
    stated = file.notes.get("open", FIRST_ACTIONS if "annotations" in file.notes else ())
    return [action for action in stated if action not in coding.open and action in ACTIONS]


def is_anothers(file: ElanFile) -> bool:
    """Whether its marks do not start from our events, as far as it says."""
    return "offered" not in file.notes and not is_untouched_first_format(file)


def _as_before_checked_time(coding: Coding, file: ElanFile, is_blind: bool) -> Coding:
    """A file of release 0.1.0 or 0.2.0, or someone else's. Its coder accepted events by leaving them as they were.

    A file that the review of 0.2.0 saved lists what was not accepted, and says nothing of time that was looked through.
    A `checked` tier that someone has added overrules all this.
    """
    if "unchecked" in file.notes:
        unchecked = set(map(tuple, file.notes["unchecked"]))
        return replace(coding, accepted=frozenset({(mark.action, mark.start) for mark in coding.marks} - unchecked))
    is_gone_through = is_blind or is_anothers(file) or set(coding.marks) != set(coding.offered)
    if coding.checked or not is_gone_through:
        return coding
    passages = [(EVERY_ACTION if is_blind else action, *span) for action in coding.open for span in coding.open[action]]
    return replace(coding, checked=Checked.of_passages(passages))


def _open_spans(file: ElanFile, codes: Sequence[str], marks: Iterable[Event]) -> dict[str, list[Span]]:
    """By action that still has a tier, the times that were analysed when the file was written."""
    with_tier, stated = [action for action, _ in file.roles(codes)], file.notes.get("open")
    if not stated:
        span = np.clip(settings_in(file).span, 0, ENDLESS).tolist()
        stated = {action: [span] for action in (FIRST_ACTIONS if "annotations" in file.notes else with_tier)}
    spans = {
        action: [(first, ENDLESS if last == _ENDLESS_IN_FORMAT_2 else last) for first, last in of_action]
        for action, of_action in stated.items()
    }
    # A tier that the coder has added was open wherever the others were.
    anywhere = joined_spans(span for of_action in spans.values() for span in of_action)
    added = {mark.action: anywhere for mark in marks}
    return added | {action: of_action for action, of_action in spans.items() if action in with_tier}


def _renamed_in_elan(marks: Sequence[Event], offered: Sequence[Event]) -> dict[Event, str]:
    """There an event is given another action by being moved to that tier, with the same times."""
    is_marked, was_offered = overlap_test(marks), overlap_test(offered)
    new = {_span(mark): mark.action for mark in marks if not was_offered(mark)}
    return {event: new[_span(event)] for event in offered if _span(event) in new and not is_marked(event)}


def _span(event: Event) -> Span:
    return event.start, event.end


def settings_in(file: ElanFile) -> TrackSettings:
    """The settings of the analysis that an ELAN file was written for."""
    try:
        return TrackSettings(**file.notes.get("settings", {}))
    except (BrowError, TypeError) as error:
        raise InputError(file.path, "its record of the analysis is damaged") from error


def is_untouched_first_format(file: ElanFile) -> bool:
    """Whether the actions' tiers are as release 0.1.0 wrote them."""
    if "annotations" not in file.notes:
        return False
    tiers = {tier_name(role): file.tiers[name] for role, name in file.roles(ACTIONS).items()}
    return bool(file.notes["annotations"] == hashlib.sha256(json.dumps(tiers, sort_keys=True).encode()).hexdigest())


def looks_offered(mark: Event) -> bool:
    """The program gives every event a side, and phases that fill it exactly."""
    return bool(mark.side and mark.phases) and fill_phases(mark) == mark


def _likely_offered(
    marks: Sequence[Event], spans: Mapping[str, Sequence[Span]], automatic: Iterable[Event]
) -> list[Event]:
    """For a file that does not say what was offered: its marks that look like ours, and today's events elsewhere."""
    todays = list(filter(Checked(spans).holds, automatic))

    def is_unmoved(mark: Event) -> bool:
        rivals = [one for one in todays if one.action == mark.action and one.start < mark.end and one.end > mark.start]
        shifts = [max(abs(rival.start - mark.start), abs(rival.end - mark.end)) for rival in rivals]
        return len(shifts) != 1 or shifts[0] < _MAX_RELEASE_SHIFT

    kept = [mark for mark in marks if looks_offered(mark) and is_unmoved(mark)]
    is_kept = overlap_test(kept)
    return [*kept, *(event for event in todays if not is_kept(event))]
