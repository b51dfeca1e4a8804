"""Studies whose truth is known, as the tables that `compare` tests. Their groups differ as real ones do.

Everyone smiles now and then throughout a long time, of which only the clips are watched.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from brow_lib.tool.compare.measures import AT_LEAST
from brow_lib.tool.compare.samples import Sample

GROUPS = ("a", "b")
PER_MINUTE = 6.0
MEAN_AMPLITUDE = 0.12
ONSET_SHARE = 0.25  # of an event's length, and so is its offset
_LEAD_SECONDS = 30.0  # before a clip, so that it may begin within an event
# Standard deviations of the logarithms.
_RATE_OF_PEOPLE = 0.5
_RATE_OF_CONDITIONS = 0.2  # within a person
_SIZE_OF_PEOPLE = 0.25
_SIZE_OF_CONDITIONS = 0.1
_SIZE_OF_EVENTS = 0.4
_LIVELINESS = 0.5  # the correlation between a person's rate and their amplitude
_PARTNERS = 0.7  # the share of all that variance which partners have in common
_BURST_GAP_SECONDS = 1.0


@dataclass(frozen=True)
class Design:
    name: str
    in_both: int = 0  # people
    only: tuple[int, int] = (0, 0)  # people who are in just one group
    seconds: tuple[float, float] = (60, 60)  # of a clip
    clips: tuple[int, int] = (1, 1)  # of each person
    length: float = 2.5  # an event's mean, in seconds
    time_spread: float = 0.0  # of the logarithm of each clip's length
    spread: tuple[float, float] = (1, 1)  # a factor on how much people differ
    burst: float = 1.0  # the mean number of events that come together
    skew: float = 1.0  # a factor on how much events differ
    has_partners: bool = False  # people come in pairs, who were filmed together
    is_cut: bool = True  # otherwise every event that starts in a clip is seen to its end


@dataclass(frozen=True)
class Effect:
    """Factors on group B."""

    rate: float = 1.0
    size: float = 1.0  # on durations and on amplitudes


def simulate(design: Design, effect: Effect, rng: np.random.Generator) -> Sample:
    memberships = [(0, 1)] * design.in_both + [(0,)] * design.only[0] + [(1,)] * design.only[1]
    traits = _traits(len(memberships), design.has_partners, rng)
    events, watched = [], []
    for person, sides in enumerate(memberships):
        unit = person // 2 if design.has_partners else person
        for side in sides:
            own, in_condition = design.spread[side] * traits[person, 0], traits[person, 1 + side]
            lively = _LIVELINESS * own[0] + np.sqrt(1 - _LIVELINESS**2) * own[2]
            per_minute = PER_MINUTE * _factor(own[0], _RATE_OF_PEOPLE, design.spread[side])
            per_minute *= _factor(in_condition[0], _RATE_OF_CONDITIONS) * effect.rate**side
            sizes = _factor(np.array([own[1], lively]), _SIZE_OF_PEOPLE, design.spread[side])
            sizes *= _factor(in_condition[1:], _SIZE_OF_CONDITIONS) * effect.size**side
            for _ in range(design.clips[side]):
                seconds = design.seconds[side] * _factor(rng.normal(), design.time_spread)
                starts, lengths, amplitudes = _events_of_clip(design, seconds, per_minute, sizes, rng)
                spans = np.array([[seconds, 0 if design.is_cut else np.inf]])
                watched.append((person, unit, GROUPS[side], seconds, starts[starts >= 0], spans))
                room = seconds - starts if design.is_cut else np.full(len(starts), np.inf)
                about = np.tile([person, unit, side], (len(starts), 1))
                events.append(np.column_stack([about, starts, lengths, amplitudes, room]))
    table = pd.DataFrame(watched, columns=["subject", "unit", "group", "seconds", "starts", "spans"])
    return Sample(_as_seen(np.vstack(events)), table, GROUPS)


def _traits(people: int, has_partners: bool, rng: np.random.Generator) -> np.ndarray:
    """Standard normal numbers: for each person their own and each condition's, of rate, duration and amplitude."""
    own = rng.normal(size=(people, 3, 3))
    if not has_partners:
        return own
    shared = rng.normal(size=(people, 3, 3))[np.arange(people) // 2]
    return np.sqrt(_PARTNERS) * shared + np.sqrt(1 - _PARTNERS) * own


def _factor(normal: np.ndarray | float, deviation: float, spread: float = 1.0) -> np.ndarray:
    """A lognormal factor whose mean is 1, from a normal number of deviation `spread`."""
    return np.exp(deviation * normal - (deviation * spread) ** 2 / 2)


def _events_of_clip(
    design: Design, seconds: float, per_minute: float, sizes: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    bursts = rng.poisson(per_minute / design.burst * (seconds + _LEAD_SECONDS) / 60)
    starts = rng.uniform(-_LEAD_SECONDS, seconds, bursts)
    if design.burst > 1:
        counts = rng.geometric(1 / design.burst, bursts)
        places = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        starts = np.repeat(starts, counts) + places * _BURST_GAP_SECONDS
    factors = _factor(rng.normal(size=(len(starts), 2)), design.skew * _SIZE_OF_EVENTS)
    lengths, amplitudes = (factors * sizes * [design.length, MEAN_AMPLITUDE]).T
    first_seen = -lengths if design.is_cut else 0
    is_seen = (starts > first_seen) & (starts < seconds)
    return starts[is_seen], lengths[is_seen], amplitudes[is_seen]


def _as_seen(events: np.ndarray) -> pd.DataFrame:
    """The columns of `Observations.events`, without what the clip's edges hide."""
    people, units, sides, starts, lengths, amplitudes, room = events.T
    lacks_start = starts < 0
    lacks_end = lengths > room
    is_whole = ~lacks_start & ~lacks_end
    has_onset = ~lacks_start & (ONSET_SHARE * lengths < room)
    return pd.DataFrame(
        {
            "subject": people.astype(int),
            "unit": units.astype(int),
            "group": np.array(GROUPS, object)[sides.astype(int)],
            "cut_off": np.array(["none", "start", "end", "both"], object)[lacks_start + 2 * lacks_end],
            "is_rise_seen": has_onset,
            "duration": np.where(is_whole, lengths, np.nan),
            "duration" + AT_LEAST: np.where(lacks_end & ~lacks_start, room, np.nan),
            "amplitude": np.where(has_onset, amplitudes, np.nan),
            "offset_speed": np.where(is_whole, amplitudes / (ONSET_SHARE * lengths), np.nan),
        }
    )
