"""The actions and phases that are marked on a recording, by a detector or by a person."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple, Self

# Where an event came from.
AUTOMATIC = "automatic"  # the program, and nobody has checked it
ACCEPTED = "accepted"  # the program, and a coder has accepted it
CHANGED = "changed"  # the program, but a coder has changed it
ADDED = "added"  # a coder
ORIGINS = (AUTOMATIC, ACCEPTED, CHANGED, ADDED)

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


class MarkMeaning(NamedTuple):
    side: str | None
    intensity: float | None
    remarks: list[str]  # the text's other parts between commas


def grade_of(intensity: float) -> str:
    """FACS's letter for an intensity. Any action that is there at all is at least a trace."""
    nearest = int(intensity + 0.5)
    grade = min(max(nearest, 1), len(GRADES))
    return GRADES[grade - 1]


def side_and_intensity(text: str) -> MarkMeaning:
    """What a coder means by a text such as "left", "L", "D", "left D" or "L12D"."""
    side = None
    intensity = None
    remarks = []
    for part in split_parts(" ".join(text.split()), "[,;]"):
        found = _SIDE_AND_GRADE.fullmatch(part)
        if not found:
            remarks.append(part)
            continue
        word = found["side"] or found["late_side"]
        if word:
            side = next(name for name in _SIDES if name.startswith(word.lower()))
        if found["grade"]:
            intensity = GRADES.index(found["grade"].upper()) + 1.0
    return MarkMeaning(side, intensity, remarks)


def split_parts(text: str, separator: str) -> list[str]:
    """The parts between matches of the pattern `separator`, stripped, and without the empty ones."""
    return [part.strip() for part in re.split(separator, text) if part.strip()]


def mark_text(event: Event) -> str:
    words = []
    if event.side:
        words.append(event.side)
    if event.intensity:
        words.append(grade_of(event.intensity))
    return " ".join(words)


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
    previous_end = 0.0
    for phase in phases:
        _, start, end = phase
        if groups and start - previous_end < _TOUCHING:
            groups[-1].append(phase)
        else:
            groups.append([phase])
        previous_end = end
    events = []
    for group in groups:
        _, start, _ = group[0]
        _, _, end = group[-1]
        events.append(Event(action, start, end, tuple(group)))
    return events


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
    first_name, first_start, _ = inside[0]
    if first_name == "apex" and first_start - event.start > _TOUCHING:
        inside.insert(0, ("onset", event.start, first_start))
    last_name, _, last_end = inside[-1]
    if last_name != "offset" and event.end - last_end > _TOUCHING:
        inside.append(("offset", last_end, event.end))

    phases = []
    start = event.start
    for (name, _, marked_end), (_, next_start, _) in pairwise(inside):
        end = marked_end if name == "apex" else next_start
        phases.append((name, start, end))
        start = end
    closing_name, _, _ = inside[-1]
    phases.append((closing_name, start, event.end))
    return replace(event, phases=tuple(phases))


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
