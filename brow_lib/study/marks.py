"""What a coder has marked, how it differs from what was offered, and where automatic events fill in."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from brow_lib.core.errors import BrowError
from brow_lib.core.events import Event, Phase

AUTOMATIC, ACCEPTED, CHANGED, ADDED = ORIGINS = ("automatic", "accepted", "changed", "added")
Span = tuple[float, float]
_AT_EDGE = 0.1  # seconds from the end of a range within which an event is taken to be cut off by it
_OTHER_SIDE = {"left": "right", "right": "left"}


class ConflictError(BrowError):
    """An edit that does not fit the marks as they now are."""


@dataclass(frozen=True)
class Mark:
    """An event as a coder sees it, in seconds. Marks that differ only in `origin` are equal."""

    action: str
    start: float
    end: float
    side: str | None = None
    phases: tuple[Phase, ...] = ()  # without any, they are found within it
    origin: str = field(default=ADDED, compare=False)

    @classmethod
    def of(cls, event: Event) -> Self:
        return cls(event.action, event.start, event.end, event.side, tuple(event.phases))

    @classmethod
    def from_json(cls, row: Sequence[Any]) -> Self:
        action, start, end, side, phases, *origin = row
        return cls(action, start, end, side, tuple(map(tuple, phases)), *origin)

    def to_json(self) -> list[Any]:
        return [self.action, self.start, self.end, self.side, self.phases, self.origin]

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2

    @property
    def event(self) -> Event:
        return Event(self.action, self.start, self.end, list(self.phases), self.side)

    def converted(self, scale: float, mirror: bool, places: int) -> Self:
        """On another clock and, with `mirror`, on the other side."""

        def time(seconds: float) -> float:
            return round(float(seconds) * scale, places)

        phases = tuple((name, time(start), time(end)) for name, start, end in self.phases if time(end) > time(start))
        side = _OTHER_SIDE.get(self.side or "", self.side) if mirror else self.side
        return replace(self, start=time(self.start), end=time(self.end), side=side, phases=phases)


@dataclass(frozen=True)
class Coding:
    """One coder's marks on one face."""

    marks: Sequence[Mark] = ()
    offered: Sequence[Mark] = ()  # the automatic events that the coder was given
    open: Mapping[str, Sequence[Span]] = field(default_factory=dict)  # by action, the times that were theirs to code

    @property
    def is_corrected(self) -> bool:
        return any(mark.origin != AUTOMATIC for mark in self.marks) or len(self.marks) != len(self.offered)

    @property
    def rejected(self) -> list[Mark]:
        is_marked = overlap_test(self.marks)
        renamed = {(mark.start, mark.end) for mark in self.marks if mark.origin == CHANGED}
        return [mark for mark in self.offered if not is_marked(mark) and (mark.start, mark.end) not in renamed]

    def with_origins(self, unchecked: Callable[[Mark], bool]) -> Self:
        """Each mark's origin, from how it differs from what was offered."""
        offered, was_offered, is_marked = set(self.offered), overlap_test(self.offered), overlap_test(self.marks)
        renamed = {(mark.start, mark.end) for mark in offered if not is_marked(mark)}

        def origin(mark: Mark) -> str:
            if mark in offered:
                return AUTOMATIC if unchecked(mark) else ACCEPTED
            return CHANGED if was_offered(mark) or (mark.start, mark.end) in renamed else ADDED

        return replace(self, marks=[replace(mark, origin=origin(mark)) for mark in _in_order(self.marks)])

    def filled(self, automatic: Sequence[Mark], actions: Collection[str], span: Span) -> Self:
        """With the automatic events of whatever was not open to the coder, which now is.

        An event that the coder left alone, but saw cut off by the end of their range, is given whole.
        """
        reaching_out = [mark for mark in automatic if not self._was_open(mark.action, mark.start, mark.end)]
        goes_on = overlap_test(reaching_out)
        cut = {
            mark
            for mark in self.marks
            if mark.origin in (AUTOMATIC, ACCEPTED)
            and goes_on(mark)
            and not self._was_open(mark.action, max(0, mark.start - _AT_EDGE), mark.end + _AT_EDGE)
        }
        marks, offered = ([mark for mark in own if mark not in cut] for own in (self.marks, self.offered))
        is_settled, was_cut = overlap_test([*marks, *offered]), overlap_test(cut)
        new = [
            replace(mark, origin=AUTOMATIC)
            for mark in reaching_out
            if not is_settled(mark) and (was_cut(mark) or not self._was_open(mark.action, mark.middle, mark.middle))
        ]
        wider = {action: _joined([*self.open.get(action, ()), span]) for action in actions}
        return replace(self, marks=_in_order([*marks, *new]), offered=[*offered, *new], open={**self.open, **wider})

    def edited(self, remove: Collection[Mark], add: Collection[Mark]) -> Self:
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


def overlap_test(marks: Iterable[Mark]) -> Callable[[Mark], bool]:
    """A function that says whether a mark overlaps one of these that has its action."""
    spans: dict[str, list[Span]] = {}
    for mark in sorted(marks, key=lambda mark: mark.start):
        spans.setdefault(mark.action, []).append((mark.start, mark.end))
    starts = {action: np.array(own)[:, 0] for action, own in spans.items()}
    reaches = {action: np.maximum.accumulate(np.array(own)[:, 1]) for action, own in spans.items()}

    def overlaps(mark: Mark) -> bool:
        earlier = starts[mark.action].searchsorted(mark.end) if mark.action in spans else 0
        return bool(earlier and reaches[mark.action][earlier - 1] > mark.start)

    return overlaps


def _in_order(marks: Iterable[Mark]) -> list[Mark]:
    return sorted(marks, key=lambda mark: (mark.start, mark.action))


def _joined(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            earlier = joined.pop()
            start, end = earlier[0], max(end, earlier[1])
        joined.append((start, end))
    return joined
