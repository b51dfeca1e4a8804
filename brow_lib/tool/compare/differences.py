"""The one test of a difference between two groups. Every measure gives it a value for each person and group.

With everyone in both groups it is the paired t test, and with nobody in both it is Welch's. docs/statistics.md has the
method, and how often it errs.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import nctdtrinc, ndtri, stdtr, stdtrit

from brow_lib.learn.intervals import FEWEST_PEOPLE

WITHIN = "within people"
BETWEEN = "between people"
PARTLY_WITHIN = "partly within people"
_SIGNS = np.array([-1.0, 1.0])  # a difference is B less A
_PRIOR_PAIRS = 2  # a share of variance that is estimated from few pairs is drawn towards a half, as by so many more


@dataclass(frozen=True)
class Contrast:
    """Both arrays have a row for each person, and a column for each group."""

    values: np.ndarray  # NaN where a person has none
    weights: np.ndarray  # each column's sum to 1
    standard_error: float = np.nan  # NaN where there is no test
    df: float = np.nan

    @property
    def means(self) -> np.ndarray:
        sums = (self.weights * np.nan_to_num(self.values)).sum(axis=0)
        return np.where(self.weights.any(axis=0), sums, np.nan)

    @property
    def difference(self) -> float:
        return float(self.means @ _SIGNS)

    @property
    def t(self) -> float:
        return self.difference / self.standard_error

    @property
    def p(self) -> float:
        return float(2 * stdtr(self.df, -abs(self.t)))

    @property
    def critical_t(self) -> float:
        return float(stdtrit(self.df, 0.975))

    @property
    def interval(self) -> tuple[float, float]:
        margin = self.critical_t * self.standard_error
        return self.difference - margin, self.difference + margin

    @property
    def design(self) -> str:
        groups_of_each = np.isfinite(self.values).sum(axis=1)
        if not (groups_of_each == 2).any():
            return BETWEEN
        return PARTLY_WITHIN if (groups_of_each == 1).any() else WITHIN

    def effect_size(self) -> tuple[float, float, float]:
        """Cohen's d_z within people, and otherwise his d on the pooled deviation, with its 95% interval."""
        if np.isnan(self.standard_error):
            return np.nan, np.nan, np.nan
        residuals = np.nan_to_num(self.values - self.means)
        if self.design == WITHIN:
            variance = _weighted_variance(residuals @ _SIGNS, self.weights[:, 0])
        else:
            variances = [_weighted_variance(residuals[:, side], self.weights[:, side]) for side in (0, 1)]
            variance = np.average(variances, weights=np.isfinite(self.values).sum(axis=0) - 1)
        if variance <= 1e-18 * self.standard_error**2:
            return np.nan, np.nan, np.nan
        # An effect size is t on another scale, so its interval is that of the noncentral t.
        scale = self.standard_error / np.sqrt(variance)
        low, high = nctdtrinc(self.df, [0.975, 0.025], self.t)
        return scale * self.t, scale * low, scale * high


def weighed(
    values: np.ndarray, noise: np.ndarray | float = 0.0, single_weights: np.ndarray | float = 1.0
) -> np.ndarray:
    """The weight of each value in its group's mean. A person's two values weigh alike, so that what is theirs cancels.

    Parameters
    ----------
    values : ndarray of shape (people, 2)
    noise : ndarray of that shape
        Each value's sampling variance, as a share of the variance between people.
    single_weights : ndarray of that shape
        A factor for those who are in one group only.
    """
    is_given = np.isfinite(values)
    is_paired = is_given.all(axis=1, keepdims=True)
    noise = np.broadcast_to(noise, values.shape)
    of_pairs = 1 / (_share_within_people(values) + noise.mean(axis=1, keepdims=True))
    of_singles = single_weights / (1 + noise)
    weights = np.where(is_given, np.where(is_paired, of_pairs, of_singles), 0)
    totals = weights.sum(axis=0)
    return weights / np.where(totals > 0, totals, 1)


def contrast(values: np.ndarray, weights: np.ndarray, least_variance: float = 0.0) -> Contrast:
    """Test the difference of two weighted means, by how far each person moves it.

    There is no test for too few people, or for values that do not vary.
    """
    untested = Contrast(values, weights)
    is_given = np.isfinite(values)
    if is_given.sum(axis=0).min() < FEWEST_PEOPLE:
        return untested
    residuals = np.nan_to_num(values - untested.means)
    # A value draws the mean towards itself, which the root makes up for, as n - 1 does in a variance.
    influences = (weights * residuals / np.sqrt(1 - weights)) @ _SIGNS
    df = _degrees_of_freedom(influences, weights, is_given)
    variance = max((influences**2).sum(), _variance_at_one_level(influences, untested))
    # The least variance is known and not estimated, so it need not pay for the few degrees of freedom.
    least_error = np.sqrt(least_variance) * ndtri(0.975) / stdtrit(df, 0.975)
    standard_error = max(np.sqrt(variance), least_error)
    if standard_error <= 1e-9 * np.nanmax(np.abs(values)):
        return untested
    return Contrast(values, weights, float(standard_error), df)


def _degrees_of_freedom(influences: np.ndarray, weights: np.ndarray, is_given: np.ndarray) -> float:
    """Satterthwaite's, over those who are in A, in B, and in both."""
    variance = (influences**2).sum()
    parts = []
    for membership in ([True, False], [False, True], [True, True]):
        members = (is_given == membership).all(axis=1)
        if members.any():
            own_weights = weights[members].sum(axis=1)
            effective_people = own_weights.sum() ** 2 / (own_weights**2).sum()
            share = (influences[members] ** 2).sum() / variance if variance else own_weights.sum() / 2
            parts.append(share**2 / max(effective_people - 1, 1))
    return 1 / sum(parts)


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's adjustment, which bounds the chance of any false finding however the tests depend on each other."""
    order = np.argsort(p)[: np.isfinite(p).sum()]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def _variance_at_one_level(influences: np.ndarray, groups: Contrast) -> float:
    """The variance if those who are in one group only spread in proportion to the level that both groups share.

    All measures are positive and skewed. So a small group that by chance lacks a high value also seems to vary little.
    """
    if not (groups.means > 0).all():
        return 0.0
    is_given = np.isfinite(groups.values)
    level = np.average(groups.means, weights=is_given.sum(axis=0))
    factors = np.where(is_given.all(axis=1), 1, is_given @ (level / groups.means))
    return float(((factors * influences) ** 2).sum())


def _share_within_people(values: np.ndarray) -> float:
    """The share of a value's variance that does not cancel within a person. The less, the more a pair is worth."""
    pairs = values[np.isfinite(values).all(axis=1)]
    total = np.nanvar(values, axis=0, ddof=1).sum() if len(pairs) > 1 else 0
    if not total:
        return 0.5
    share = min(np.var(pairs @ _SIGNS, ddof=1) / total, 1)
    return float(np.average([share, 0.5], weights=[len(pairs) - 1, _PRIOR_PAIRS]))


def _weighted_variance(residuals: np.ndarray, weights: np.ndarray) -> float:
    return float(weights @ residuals**2 / (1 - weights @ weights))
