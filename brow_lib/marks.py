"""The actions and phases that are marked on a recording, by a detector or by a person."""

from dataclasses import dataclass

ACTIONS = {"AU1": "inner brow raise", "AU2": "outer brow raise", "AU4": "brow lowering", "AU12": "smile"}
PHASES = ("neutral", "onset", "apex", "offset")

Phase = tuple[str, float, float]  # its name, start and end in seconds


@dataclass(frozen=True)
class Event:
    action: str
    start: float
    end: float
    phases: list[Phase]
    side: str | None = None  # set only where a person has said which


def join_phases(action: str, phases: list[Phase]) -> list[Event]:
    """Phases, in order of time, that touch make one event."""
    groups: list[list[Phase]] = []
    for phase in phases:
        if groups and phase[1] - groups[-1][-1][2] < 0.002:
            groups[-1].append(phase)
        else:
            groups.append([phase])
    return [Event(action, group[0][1], group[-1][2], group) for group in groups]
