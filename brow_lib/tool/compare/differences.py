"""Tests of a difference between two groups, with one value for each person."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.special import nctdtrinc

from brow_lib.learn.intervals import FEWEST_PEOPLE


@dataclass(frozen=True)
class Difference:
    """The second group less the first, with 95% intervals. What cannot be worked out is NaN."""

    difference: float
    difference_low: float = np.nan
    difference_high: float = np.nan
    p: float = np.nan
    t: float = np.nan
    df: float = np.nan
    effect_size: float = np.nan  # Cohen's d_z within people, or his d between them
    effect_size_low: float = np.nan
    effect_size_high: float = np.nan


def t_test(a: np.ndarray, b: np.ndarray, is_paired: bool) -> Difference:
    """The paired test, or Welch's. There is none for too few people, or for values that do not vary."""
    difference = float(b.mean() - a.mean()) if len(a) and len(b) else np.nan
    if min(len(a), len(b)) < FEWEST_PEOPLE:
        return Difference(difference)
    spread = np.ptp(b - a) if is_paired else np.ptp(a) + np.ptp(b)
    if spread <= 1e-9 * np.abs([*a, *b]).max():
        return Difference(difference)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # one group alone may be constant
        test = stats.ttest_rel(b, a) if is_paired else stats.ttest_ind(b, a, equal_var=False)
    # An effect size is t on another scale, so its interval is that of the noncentral t.
    scale = np.sqrt(1 / len(a) if is_paired else 1 / len(a) + 1 / len(b))
    sizes = scale * np.array([test.statistic, *nctdtrinc(test.df, [0.975, 0.025], test.statistic)])
    return Difference(
        difference, *map(float, (*test.confidence_interval(), test.pvalue, test.statistic, test.df, *sizes))
    )


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's adjustment, which bounds the chance of any false finding however the tests depend on each other."""
    order = np.argsort(p)[: np.isfinite(p).sum()]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
