"""The actions and phases that are marked on a recording, by a detector or by a person."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

PHASES = ("neutral", "onset", "apex", "offset")

Phase = tuple[str, float, float]  # its name, start and end in seconds
MARK_COLUMNS = ("action", "phase", "start", "end")
_TOUCHING = 0.002  # seconds; ELAN keeps whole milliseconds


# FACS adds a side and an intensity to an AU's number, as in L12B.
_FACS_CODE = re.compile(r"[LR]? ?(?:AU)?[ _-]?[LR]?0*(\d+)[A-ELR]{0,2}", re.IGNORECASE)


@dataclass(frozen=True)
class Event:
    action: str
    start: float
    end: float
    phases: list[Phase]
    side: str | None = None  # set only where a person has said which


def action_named(text: str, codes: Iterable[str]) -> str | None:
    """The code that a coder means: one of `codes` in any case, or any AU as FACS writes it."""
    if facs := _FACS_CODE.fullmatch(text.strip()):
        return f"AU{facs[1]}"
    return next((code for code in codes if code.casefold() == text.strip().casefold()), None)


def join_phases(action: str, phases: list[Phase]) -> list[Event]:
    """Phases, in order of time, that touch make one event."""
    groups: list[list[Phase]] = []
    for phase in phases:
        if groups and phase[1] - groups[-1][-1][2] < _TOUCHING:
            groups[-1].append(phase)
        else:
            groups.append([phase])
    return [Event(action, group[0][1], group[-1][2], group) for group in groups]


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
        return replace(event, phases=[])
    if inside[0][0] == "apex" and inside[0][1] - event.start > _TOUCHING:
        inside.insert(0, ("onset", event.start, inside[0][1]))
    if inside[-1][0] != "offset" and event.end - inside[-1][2] > _TOUCHING:
        inside.append(("offset", inside[-1][2], event.end))
    turns = [before[2] if before[0] == "apex" else after[1] for before, after in pairwise(inside)]
    bounds = pairwise([event.start, *turns, event.end])
    return replace(event, phases=[(name, *span) for (name, _, _), span in zip(inside, bounds, strict=True)])
