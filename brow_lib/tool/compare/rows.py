"""The rows of comparison.csv and people.csv: each measure's test, with all that it rests on."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from brow_lib.learn.intervals import FEWEST_PEOPLE
from brow_lib.tool.actions.catalogue import action_of
from brow_lib.tool.compare.differences import WITHIN, holm
from brow_lib.tool.compare.measures import AT_LEAST, MEASURES, RATE, EventTest, RateTest, run_test
from brow_lib.tool.compare.observations import Observations, parts_of
from brow_lib.tool.compare.samples import Sample
from brow_lib.tool.compare.sources import reliability_of

COLUMNS = (
    *("action", "measure", "group_a", "group_b", "mean_a", "mean_b", "difference", "difference_low", "difference_high"),
    *("p", "p_adjusted", "people", "events", "effect_size", "effect_size_low", "effect_size_high", "design", "t", "df"),
    *("people_a", "people_b", "reliability", "note", "test", "effect_size_name"),
    *("seconds_a", "seconds_b", "events_a", "events_b", "cut_off_a", "cut_off_b"),
)
PEOPLE_COLUMNS = ("action", "subject", "group", "measure", "value", "events", "weight", "seconds", "against")
_LOW_RELIABILITY = 0.75  # an ICC under this is at best moderate (Koo and Li 2016)
_FEW_PEOPLE = 8  # in a group; with fewer, only a very large effect would be found
_NOTED_GAP = 0.2  # between the groups' shares that were cut off
_MOSTLY = 0.5

Test = RateTest | EventTest


def run_tests(observed: Observations, actions: Sequence[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each pair of groups, action and measure; and the values that were tested."""
    events = observed.events.groupby("action")
    watched = observed.watched.groupby("action")
    rows = []
    people = []
    for groups in combinations(observed.groups, 2):
        for action in actions:
            sample = Sample(events.get_group(action), watched.get_group(action), groups)
            for measure in _measures_of(action, events.get_group(action)):
                test = run_test(sample, measure)
                reliability = reliability_of(action, measure, observed)
                names = {"action": action, "measure": measure}
                caveats = {"reliability": reliability, "note": "; ".join(_notes(test, measure, reliability))}
                rows.append(names | _figures(test) | _by_group(test) | caveats)
                people += [names | value for value in _values(test)]
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.assign(p_adjusted=holm(table["p"].to_numpy(float))), pd.DataFrame(people, columns=PEOPLE_COLUMNS)


def _measures_of(action: str, events: pd.DataFrame) -> list[str]:
    """A measure gets a row if an event has it, or had it hidden."""
    has_phases = action_of(parts_of(action)[0]).has_phases
    measures = [RATE]
    for name, measure in list(MEASURES.items())[1:]:
        is_given = events.filter([name, name + AT_LEAST]).notna().any(axis=None)
        is_hidden = name == "amplitude" and events["lacks_baseline"].any()
        if (is_given or is_hidden) and (has_phases or not measure.needs_phases):
            measures.append(name)
    return measures


def _figures(test: Test) -> dict[str, Any]:
    low, high = test.interval()
    size, size_low, size_high = test.test.effect_size()
    is_tested = np.isfinite(test.test.p)
    size_name = "Cohen's dz" if test.test.design == WITHIN else "Cohen's d"
    return {
        "difference": test.estimate.difference,
        "difference_low": low,
        "difference_high": high,
        "p": test.test.p,
        "t": test.test.t,
        "df": test.test.df,
        "design": test.test.design if test.estimate.weights.any() else "",
        "test": test.name if is_tested else "",
        "effect_size": size,
        "effect_size_low": size_low,
        "effect_size_high": size_high,
        "effect_size_name": size_name if np.isfinite(size) else "",
        "people": len(np.unique(test.cells.people)),
        "events": int(test.events.sum()),
    }


def _by_group(test: Test) -> dict[str, Any]:
    cut_off = _shares_cut_off(test)
    cells: dict[str, Any] = {}
    for side, letter in enumerate("ab"):
        cells |= {
            f"group_{letter}": test.sample.groups[side],
            f"mean_{letter}": test.estimate.means[side],
            f"people_{letter}": len(np.unique(test.cells.people[test.cells.is_b == side])),
            f"seconds_{letter}": test.sample.seconds[:, side].sum(),
            f"events_{letter}": int(test.events[:, side].sum()),
            f"cut_off_{letter}": cut_off[side],
        }
    return cells


def _shares_cut_off(test: Test) -> np.ndarray:
    events = test.sample.of_events.sums().sum(axis=0)
    return test.sample.of_events[test.is_cut_off].sums().sum(axis=0) / np.where(events, events, np.nan)


def _values(test: Test) -> list[dict[str, Any]]:
    sample = test.sample
    return [
        {
            "subject": sample.units[unit],
            "group": sample.groups[side],
            "against": sample.groups[1 - side],
            "value": test.estimate.values[unit, side],
            "weight": test.estimate.weights[unit, side],
            "events": int(test.events[unit, side]),
            "seconds": sample.seconds[unit, side],
        }
        for unit, side in np.argwhere(np.isfinite(test.estimate.values))
    ]


def _notes(test: Test, measure: str, reliability: float) -> list[str]:
    if test.obstacle:
        return [test.obstacle]
    notes = []
    units = np.isfinite(test.test.values).sum(axis=0).min()
    has_partners = len(test.sample.units) < test.sample.of_watched.people.max() + 1
    who = "separate pairs or people" if has_partners else "people"
    if units < FEWEST_PEOPLE:
        notes.append(f"too few {who} have such an event, or too many were cut off")
    elif np.isnan(test.test.p):
        notes.append("the values do not vary")
    elif units < _FEW_PEOPLE:
        notes.append(f"few {who}, so only a large effect would show")
    if test.units_left_out:
        notes.append(f"people with a value in only one of their two groups ({test.units_left_out}) did not count")

    cut_off = _shares_cut_off(test)
    if measure != RATE and abs(cut_off[1] - cut_off[0]) > _NOTED_GAP:
        first, second = test.sample.groups
        notes.append(
            f"this measure was cut off in {cut_off[1]:.0%} of the events for {second} and {cut_off[0]:.0%} for {first}"
        )
    under_way = len(test.sample.events) - test.events.sum()
    if measure == RATE and under_way:
        notes.append(f"events whose start was not seen ({under_way:.0f}) did not count")
    if MEASURES[measure].is_duration and units >= FEWEST_PEOPLE and cut_off.min() > _MOSTLY:
        notes.append("most were cut off, so both means may be too short")
    without_baseline = test.sample.events["lacks_baseline"].sum()
    if measure in ("amplitude", "asymmetry") and without_baseline:
        notes.append(f"events in recordings that never show a neutral face ({without_baseline}) did not count")

    if reliability < _LOW_RELIABILITY:
        notes.append("low reliability")
    elif np.isnan(reliability) and measure != RATE:
        notes.append("its reliability has not been measured")
    return notes
