"""The test of durations, in which an event that was cut off counts as lasting at least as long as it was seen.

Such an event is given the mean length of those that outlasted it, as by Buckley and James (1979). The test takes that
from both groups together. The estimate and its interval are the factors between the groups that it does not reject.
"""

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np
from scipy.optimize import brentq

from brow_lib.tool.compare.differences import Contrast, contrast
from brow_lib.tool.compare.samples import Sample

# Events are cut off in short clips, where people have few. So here a mean of more events weighs more.
_EVENTS_FOR_HALF_WEIGHT = 2.5  # the variance of one person's events, over that between people
_MAX_CUT_OFF = 0.8  # beyond this share, a mean would be nearly all guess
_MAX_LOG_FACTOR = np.log(100)


def expected_lengths(seen: np.ndarray, is_cut_off: np.ndarray) -> np.ndarray:
    """Each event's length or, if it was cut off, the mean of the Kaplan-Meier curve beyond what was seen of it."""
    order = np.lexsort([is_cut_off, seen])
    lengths = seen[order]
    has_ended = ~is_cut_off[order]
    still_going = np.arange(len(seen), 0, -1)
    survival = np.cumprod(1 - has_ended / still_going)
    areas = survival * np.diff(lengths, append=lengths[-1])
    area_beyond = np.cumsum(areas[::-1])[::-1]
    expected = np.empty(len(seen))
    expected[order] = np.where(has_ended, lengths, lengths + area_beyond / np.maximum(survival, 1e-12))
    return expected


class Durations:
    """Those of some rows of a sample's events."""

    def __init__(self, sample: Sample, rows: np.ndarray, seen: np.ndarray, is_cut_off: np.ndarray) -> None:
        self._cells = sample.of_events[rows]
        self._seen = seen
        self._is_cut_off = is_cut_off
        self._shares = self._cells.shares()
        self._has_value = self._cells.sums() > 0
        noise = _EVENTS_FOR_HALF_WEIGHT / np.maximum(self._cells.sums(), 1)
        self._weights = sample.weights(self._cells, self._means(0.0), noise)
        self._tested_at = cache(lambda log_factor: contrast(self._means(log_factor), self._weights))

    @cached_property
    def test(self) -> Contrast:
        """There is none unless each group has an event that was seen to its end, and a fair share of all were."""
        has_whole = self._cells[~self._is_cut_off].sums() > 0
        if not has_whole.any(axis=0).all() or self._is_cut_off.mean() > _MAX_CUT_OFF:
            return Contrast(np.full(has_whole.shape, np.nan), np.zeros(has_whole.shape))
        return self._tested_at(0.0)

    @cached_property
    def estimate(self) -> Contrast:
        """Each unit's mean, with the events that were cut off at their expected length under the best factor."""
        means = self._means(self._best_log_factor) * [1, np.exp(self._best_log_factor)]
        return Contrast(means, self._weights)

    def interval(self) -> tuple[float, float]:
        """The differences that the lowest and the highest factor make, about the same middle."""
        middle = self.estimate.means.mean()

        def excess(log_factor: float) -> float:
            tested = self._tested_at(log_factor)
            return abs(tested.t) - tested.critical_t

        ends = []
        for limit in (-_MAX_LOG_FACTOR, _MAX_LOG_FACTOR):
            inner, outer = self._best_log_factor, limit
            # The search keeps to its side of no difference, so that the interval always agrees with the p value.
            if inner * outer < 0:
                inner, outer = (inner, 0.0) if excess(0.0) > 0 else (0.0, outer)
            ends.append(2 * middle * np.tanh(_root(excess, inner, outer) / 2))
        return ends[0], ends[1]

    @cached_property
    def _best_log_factor(self) -> float:
        limit = _MAX_LOG_FACTOR * np.sign(self.test.difference)
        return _root(lambda log_factor: self._tested_at(log_factor).difference, 0.0, limit)

    def _means(self, log_factor: float) -> np.ndarray:
        """Each unit's mean, once B's durations are divided by the factor."""
        scaled = self._seen / np.exp(log_factor * self._cells.is_b)
        sums = self._cells.sums(self._shares * expected_lengths(scaled, self._is_cut_off))
        return np.where(self._has_value, sums, np.nan)


def _root(function: Callable[[float], float], start: float, limit: float) -> float:
    """Where the function changes its sign or, if it does not, the limit."""
    if not function(start) * function(limit) <= 0:
        return limit
    return float(brentq(function, start, limit, xtol=1e-5)) if start != limit else start
