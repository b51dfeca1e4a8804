"""From a track to every action's events, with their phases."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from brow_lib.actions.activations import Activation, Departures
from brow_lib.actions.catalogue import ACTIONS
from brow_lib.actions.event_tables import tabulate
from brow_lib.actions.phases import find_events, phases_within
from brow_lib.actions.signals import SIGNAL_RATE, face_signals
from brow_lib.core.errors import MeasureError
from brow_lib.core.events import Event
from brow_lib.core.tracks import Track

_NEUTRAL_REACH = 0.1  # seconds on either side of a named neutral time


@dataclass(frozen=True)
class Stretch:
    """A part of a recording without a gap."""

    signals: pd.DataFrame
    activations: dict[str, Activation]


@dataclass(frozen=True)
class Measured:
    stretches: list[Stretch]
    events: pd.DataFrame
    segments: pd.DataFrame


def measure(track: Track, neutral: float | None = None, marked: Iterable[Event] | None = None) -> Measured:
    """`neutral` is a time at which the face is at rest. `marked` events are measured in place of those found."""
    tables = face_signals(track)
    rest = None if neutral is None else _signals_at(tables, neutral)
    stretches = [Stretch(signals, _activations(Departures(signals, track, rest), track)) for signals in tables]
    events = _found(stretches) if marked is None else (_placed(event, stretches) for event in marked)
    return Measured(stretches, *tabulate(events))


def stretch_at(stretches: list[Stretch], start: float, end: float) -> Stretch:
    """The stretch that holds most of this time."""
    return max(stretches, key=lambda s: min(end, s.signals.index[-1]) - max(start, s.signals.index[0]))


def _activations(face: Departures, track: Track) -> dict[str, Activation]:
    return {code: action.activation(face) for code, action in ACTIONS.items() if set(action.needs) <= set(track.names)}


def _found(stretches: list[Stretch]) -> Iterator[tuple[Event, Activation]]:
    for stretch in stretches:
        for action, activation in stretch.activations.items():
            for phases in find_events(activation, ACTIONS[action]):
                yield Event(action, phases[0][1], phases[-1][2], phases), activation


def _placed(event: Event, stretches: list[Stretch]) -> tuple[Event, Activation]:
    activation = stretch_at(stretches, event.start, event.end).activations[event.action]
    if event.end < activation.times[0] or event.start > activation.times[-1]:
        raise MeasureError(
            f"the {event.action} marked at {event.start:.2f} s lies where no face was tracked. Move or delete it"
        )
    return replace(event, phases=event.phases or phases_within(activation, event.start, event.end)), activation


def _signals_at(tables: list[pd.DataFrame], time: float) -> pd.Series:
    for signals in tables:
        distance = np.abs(signals.index - time)
        if distance.min() < 1.5 / SIGNAL_RATE:
            return signals[distance <= _NEUTRAL_REACH].median()
    raise MeasureError(f"no face is tracked at the neutral time, {time:g} s. Name another with --neutral")
