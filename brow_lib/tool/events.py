"""The actions and phases that are marked on a recording, by a detector or by a person."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Self

# Where an event came from: the program, unchecked or accepted; the program, but changed by a coder; or a coder.
AUTOMATIC, ACCEPTED, CHANGED, ADDED = ORIGINS = ("automatic", "accepted", "changed", "added")
GRADES = "ABCDE"  # FACS's letters for the intensities from 1 to 5

Phase = tuple[str, float, float]  # its name, start and end in seconds

_TOUCHING = 0.002  # seconds; ELAN keeps whole milliseconds
# FACS adds a side and an intensity to an AU's number, as in L12B.
_FACS_CODE = re.compile(r"[LR]? ?(?:AU)?[ _-]?[LR]?0*(\d+)[A-ELR]{0,2}", re.IGNORECASE)
_SIDES = ("left", "right", "both")
_SIDE_AND_GRADE = re.compile(
    r"(?P<side>left|right|both|L|R)? *(AU *)?(\d\d?)? *(?P<grade>[A-E])? *(?P<late_side>left|right|both|L|R)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Event:
    """One occurrence of an action, with times in seconds. Events that differ only in `origin` are equal."""

    action: str
    start: float
    end: float
    phases: tuple[Phase, ...] = ()  # where there are none, they are found when the event is measured
    side: str | None = None  # "left", "right" or "both"; where it is None, it is found too
    origin: str = field(default=ADDED, compare=False)
    intensity: float | None = None  # from 1 to 5, where a coder has given it a letter

    def to_json(self) -> list[Any]:
        return [self.action, self.start, self.end, self.side, self.phases, self.origin, self.intensity]

    @classmethod
    def from_json(cls, stored: Sequence[Any]) -> Self:
        """The origin and the intensity may be left out."""
        action, start, end, side, phases, *more = stored
        return cls(action, start, end, tuple(map(tuple, phases)), side, *more)


def grade_of(intensity: float) -> str:
    """FACS's letter for an intensity. Any action that is there at all is at least a trace."""
    return GRADES[min(max(int(intensity + 0.5), 1), len(GRADES)) - 1]


def side_and_intensity(text: str) -> tuple[str | None, float | None, list[str]]:
    """What a coder means by a text such as "left", "L", "D", "left D" or "L12D", and its other parts between commas."""
    side, intensity, others = None, None, []
    for part in filter(None, map(str.strip, re.split("[,;]", " ".join(text.split())))):
        if not (found := _SIDE_AND_GRADE.fullmatch(part)):
            others.append(part)
            continue
        if word := found["side"] or found["late_side"]:
            side = next(name for name in _SIDES if name.startswith(word.lower()))
        if letter := found["grade"]:
            intensity = GRADES.index(letter.upper()) + 1.0
    return side, intensity, others


def mark_text(event: Event) -> str:
    return " ".join(filter(None, [event.side, grade_of(event.intensity) if event.intensity else ""]))


def in_order(events: Iterable[Event]) -> list[Event]:
    return sorted(events, key=lambda event: (event.start, event.action))


def action_named(text: str, codes: Iterable[str]) -> str | None:
    """The code that a coder means: one of `codes` in any case, or any AU as FACS writes it."""
    if facs := _FACS_CODE.fullmatch(text.strip()):
        return f"AU{facs[1]}"
    return next((code for code in codes if code.casefold() == text.strip().casefold()), None)


def join_phases(action: str, phases: Sequence[Phase]) -> list[Event]:
    """Join phases that touch into events. The phases must be in order of time."""
    groups: list[list[Phase]] = []
    for phase in phases:
        if groups and phase[1] - groups[-1][-1][2] < _TOUCHING:
            groups[-1].append(phase)
        else:
            groups.append([phase])
    return [Event(action, group[0][1], group[-1][2], tuple(group)) for group in groups]


def fill_phases(event: Event) -> Event:
    """The event with phases that run from its start to its end, as after someone has moved either.

    Apexes stay as they were marked, and onsets and offsets take up the rest.
    """
    inside = [
        (name, max(start, event.start), min(end, event.end))
        for name, start, end in event.phases
        if start < event.end and end > event.start
    ]
    if not inside:
        return replace(event, phases=())
    if inside[0][0] == "apex" and inside[0][1] - event.start > _TOUCHING:
        inside.insert(0, ("onset", event.start, inside[0][1]))
    if inside[-1][0] != "offset" and event.end - inside[-1][2] > _TOUCHING:
        inside.append(("offset", inside[-1][2], event.end))
    turns = [before[2] if before[0] == "apex" else after[1] for before, after in pairwise(inside)]
    bounds = pairwise([event.start, *turns, event.end])
    return replace(event, phases=tuple((name, *span) for (name, _, _), span in zip(inside, bounds, strict=True)))


def overlap_test(events: Iterable[Event]) -> Callable[[Event], bool]:
    """A function that says whether an event overlaps one of these that has its action."""
    starts: dict[str, list[float]] = {}
    latest_ends: dict[str, list[float]] = {}
    for event in sorted(events, key=lambda event: event.start):
        starts.setdefault(event.action, []).append(event.start)
        ends = latest_ends.setdefault(event.action, [])
        ends.append(max(event.end, ends[-1]) if ends else event.end)

    def overlaps(event: Event) -> bool:
        begun = bisect_left(starts.get(event.action, ()), event.end)
        return begun > 0 and latest_ends[event.action][begun - 1] > event.start

    return overlaps
