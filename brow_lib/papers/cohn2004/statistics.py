"""Section 3.2: the t tests of Table 1, the regressions of Fig. 4, and Wilks' lambda of Tables 2 and 3."""

from typing import NamedTuple

import numpy as np
from scipy import stats


class Test(NamedTuple):
    """A test's statistic, its degrees of freedom and its p value."""

    statistic: float
    df: int
    p: float


class Regression(NamedTuple):
    """A straight line, the share of the variance that it explains, and the F test of its slope."""

    slope: float
    intercept: float
    r_squared: float
    f: Test


def t_test(means: tuple[float, float], sds: tuple[float, float], counts: tuple[int, int]) -> Test:
    """Student's test with pooled variance, from a table's summary values (Table 1).

    Parameters
    ----------
    means, sds, counts : pair of numbers
        Of the two groups.

    Returns
    -------
    Test
        t is above 0 if the first mean is the larger.
    """
    result = stats.ttest_ind_from_stats(means[0], sds[0], counts[0], means[1], sds[1], counts[1])
    return Test(float(result.statistic), sum(counts) - 2, float(result.pvalue))


def paired_t_test(differences: np.ndarray) -> Test:
    """Student's test for people who give both kinds of smile, which the paper's did not.

    Parameters
    ----------
    differences : ndarray of shape (people,)

    Returns
    -------
    Test
    """
    if len(differences) < 2:
        return Test(np.nan, len(differences) - 1, np.nan)
    result = stats.ttest_1samp(differences, 0)
    return Test(float(result.statistic), int(result.df), float(result.pvalue))


def regress(x: np.ndarray, y: np.ndarray) -> Regression:
    """The least-squares line (Fig. 4).

    Parameters
    ----------
    x, y : ndarray of shape (smiles,)
        In the paper, duration in seconds and amplitude in mouth widths.

    Returns
    -------
    Regression
        NaN if all x are the same.
    """
    if np.ptp(x) == 0:
        return Regression(np.nan, np.nan, np.nan, f_test(np.nan, len(x)))
    line = stats.linregress(x, y)
    return Regression(line.slope, line.intercept, line.rvalue**2, f_test(line.rvalue**2, len(x)))


def f_test(r_squared: float, count: int) -> Test:
    """Whether a straight line through `count` points, which explains `r_squared`, has a slope."""
    f = r_squared / max(1 - r_squared, 1e-12) * (count - 2)
    return Test(f, count - 2, float(stats.f.sf(f, 1, count - 2)))


def slopes_test(one: tuple[np.ndarray, np.ndarray], other: tuple[np.ndarray, np.ndarray]) -> Test:
    """Whether two groups have the same slope, with their residual variance pooled (section 3.2).

    Parameters
    ----------
    one, other : pair of ndarray
        Each group's x and y.

    Returns
    -------
    Test
        t is above 0 if the first slope is the steeper.
    """
    slopes, residual_squares, inverse_spreads = [], 0.0, 0.0
    for x, y in (one, other):
        line = regress(x, y)
        slopes.append(line.slope)
        residual_squares += (1 - line.r_squared) * y.var() * len(y)
        inverse_spreads += 1 / (x.var() * len(x) or np.nan)
    df = len(one[0]) + len(other[0]) - 4
    t = (slopes[0] - slopes[1]) / np.sqrt(residual_squares / (df or np.nan) * inverse_spreads)
    return Test(float(t), df, float(2 * stats.t.sf(abs(t), df)))


def wilks_lambda(features: np.ndarray, positive: np.ndarray) -> float:
    """The share of the features' spread that the two groups' means leave unexplained (Tables 2 and 3).

    Parameters
    ----------
    features : ndarray of shape (smiles, measures)
    positive : ndarray of bool, of shape (smiles,)
        Which group each smile is in.

    Returns
    -------
    float
        From 0, for groups wholly apart, to 1.
    """
    group_means = np.where(positive[:, None], features[positive].mean(axis=0), features[~positive].mean(axis=0))
    within, total = features - group_means, features - features.mean(axis=0)
    return float(np.linalg.det(within.T @ within) / np.linalg.det(total.T @ total))


def wilks_test(wilks: float, count: int, predictors: int) -> Test:
    """Bartlett's chi-squared for two groups (the notes to Tables 2 and 3).

    Parameters
    ----------
    wilks : float
        From `wilks_lambda`.
    count, predictors : int
        The numbers of smiles and of measures.

    Returns
    -------
    Test
    """
    chi_squared = -(count - 1 - (predictors + 2) / 2) * np.log(wilks)
    return Test(float(chi_squared), predictors, float(stats.chi2.sf(chi_squared, predictors)))
