"""One action's events and watched time in two groups, by person; and the tests of its rate and of its means.

Partners who were filmed together are one unit, since they do not act apart. Everyone else is a unit of their own.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from brow_lib.tool.compare.differences import Contrast, contrast, weighed

_EVENTS_FOR_HALF_WEIGHT = 4.0  # where people's rates differ by half, counting noise equals that spread at four events


@dataclass(frozen=True)
class Cells:
    """Where some rows of a table lie in an array of shape (units, 2)."""

    units: int
    cells: np.ndarray  # each row's index into the flattened array
    people: np.ndarray  # a number for each row's person

    def __getitem__(self, rows: np.ndarray) -> "Cells":
        return Cells(self.units, self.cells[rows], self.people[rows])

    @property
    def is_b(self) -> np.ndarray:
        return self.cells % 2 == 1

    def sums(self, values: np.ndarray | None = None) -> np.ndarray:
        """Without values, the numbers of rows."""
        return np.bincount(self.cells, values, 2 * self.units).reshape(-1, 2).astype(float)

    def shares(self) -> np.ndarray:
        """Each row's weight in its cell's mean, in which each of a unit's people counts alike."""
        _, person_in_group, counts = np.unique(2 * self.people + self.is_b, return_inverse=True, return_counts=True)
        of_person = 1 / counts[person_in_group]
        return of_person / self.sums(of_person).ravel()[self.cells]

    def means(self, values: np.ndarray) -> np.ndarray:
        return np.where(self.sums() > 0, self.sums(self.shares() * values), np.nan)


class Sample:
    """From the rows of one action in the tables of `Observations`."""

    def __init__(self, events: pd.DataFrame, watched: pd.DataFrame, groups: tuple[str, str]) -> None:
        self.groups = groups
        self.events = events[events["group"].isin(groups)]
        self.watched = watched[watched["group"].isin(groups)]
        both = [self.watched, self.events]
        units, self.units = pd.factorize(np.concatenate([table["unit"].to_numpy() for table in both]))
        people, _ = pd.factorize(np.concatenate([table["subject"].to_numpy() for table in both]))
        is_b = np.concatenate([table["group"].to_numpy() == groups[1] for table in both])
        cells = Cells(len(self.units), 2 * units + is_b, people)
        is_event = np.arange(len(units)) >= len(self.watched)
        self.of_events = cells[is_event]
        self.of_watched = cells[~is_event]
        self.seconds = self.of_watched.sums(self.watched["seconds"].to_numpy(float))
        self.counts = self.of_watched.sums(np.array([len(starts) for starts in self.watched["starts"]], float))

    @property
    def shorter_seconds(self) -> float:
        """For how long the typical unit was watched, in the group in which that is less."""
        return min((np.median(own[own > 0]) for own in self.seconds.T if own.any()), default=np.inf)

    def usable(self, has_value: np.ndarray) -> np.ndarray:
        """Which events count. Someone who was watched in both groups is compared with themselves or not at all.

        Otherwise a brief probe, in which only lively people have an event, would be set against everybody's rest.
        """
        has_cell = self.of_events[has_value].sums() > 0
        lacks_a_side = np.asarray((self.seconds > 0).all(axis=1) & ~has_cell.all(axis=1))
        return has_value & ~lacks_a_side[self.of_events.cells // 2]

    def weights(self, cells: Cells, means: np.ndarray, noise: np.ndarray | float = 0.0) -> np.ndarray:
        """For the same reason, someone in one group weighs as their chance of an event in the shorter time."""
        share_of_time = self.shorter_seconds / np.maximum(self.seconds, self.shorter_seconds)
        chance = 1 - (1 - np.nan_to_num(share_of_time, nan=1)) ** cells.sums()
        return weighed(means, noise, chance)


def compare_means(sample: Sample, rows: np.ndarray, values: np.ndarray) -> Contrast:
    """Of each unit's mean over these rows of the sample's events, which have these values."""
    cells = sample.of_events[rows]
    means = cells.means(values)
    return contrast(means, sample.weights(cells, means))


def compare_rates(sample: Sample) -> Contrast:
    """Of each unit's events a minute, weighed by its time.

    Rates from a few seconds are mostly 0, and so seem not to vary. So their variance is never taken as less than that
    of counting events at one common rate.
    """
    minutes = np.where(sample.seconds > 0, sample.seconds / 60, np.nan)
    rates = sample.counts / minutes
    if not sample.counts.any():
        return Contrast(rates, weighed(rates))
    common_rate = sample.counts.sum() / np.nansum(minutes)
    weights = weighed(rates, _EVENTS_FOR_HALF_WEIGHT / (common_rate * minutes))
    counting_variance = np.nansum(weights**2 * common_rate / minutes)
    return contrast(rates, weights, _clumping(sample) * counting_variance)


def _clumping(sample: Sample) -> float:
    """How much more than by chance the counts vary between windows of the shorter time. Bursts raise it above 1."""
    chi_squared = 0.0
    df = 0
    for seconds, starts in zip(sample.watched["seconds"], sample.watched["starts"], strict=True):
        windows = int(seconds / sample.shorter_seconds)
        if windows > 1 and len(starts):
            counts, _ = np.histogram(starts, windows, (0, seconds))
            chi_squared += windows * counts.var() / counts.mean()
            df += windows - 1
    return max(chi_squared / df, 1.0) if df else 1.0
