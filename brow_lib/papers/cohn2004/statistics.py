"""The smile paper's statistics: t tests, regressions and Wilks' lambda."""

from typing import NamedTuple

import numpy as np
from scipy import stats


class Test(NamedTuple):
    statistic: float
    df: int
    p: float


class Regression(NamedTuple):
    slope: float
    intercept: float
    r_squared: float
    f: Test


def t_test(means: tuple[float, float], sds: tuple[float, float], counts: tuple[int, int]) -> Test:
    """Student's test with pooled variance, from a table's summary values."""
    result = stats.ttest_ind_from_stats(means[0], sds[0], counts[0], means[1], sds[1], counts[1])
    return Test(float(result.statistic), sum(counts) - 2, float(result.pvalue))


def paired_t_test(differences: np.ndarray) -> Test:
    count = len(differences)
    return _two_sided(differences.mean() / stats.sem(differences) if count > 1 else np.nan, count - 1)


def f_test(r_squared: float, count: int) -> Test:
    """Of a straight line through `count` points."""
    f = r_squared / max(1 - r_squared, 1e-12) * (count - 2)
    return Test(f, count - 2, float(stats.f.sf(f, 1, count - 2)))


def regress(x: np.ndarray, y: np.ndarray) -> Regression:
    dx, dy = x - x.mean(), y - y.mean()
    slope = dx @ dy / (dx @ dx or np.nan)
    r_squared = slope * (dx @ dy) / (dy @ dy or np.nan)
    return Regression(slope, y.mean() - slope * x.mean(), r_squared, f_test(r_squared, len(x)))


def slopes_test(one: tuple[np.ndarray, np.ndarray], other: tuple[np.ndarray, np.ndarray]) -> Test:
    """Whether two groups' (x, y) have the same slope, with their residual variance pooled."""
    fits = [(regress(x, y), x, y) for x, y in (one, other)]
    df = len(one[0]) + len(other[0]) - 4
    variance = sum((1 - fit.r_squared) * y.var() * len(y) for fit, _, y in fits) / df
    error = np.sqrt(variance * sum(1 / (x.var() * len(x) or np.nan) for _, x, _ in fits))
    return _two_sided((fits[0][0].slope - fits[1][0].slope) / error, df)


def wilks_lambda(features: np.ndarray, positive: np.ndarray) -> float:
    """The share of the features' spread that the two groups' means leave unexplained."""
    within = features - np.where(positive[:, None], features[positive].mean(axis=0), features[~positive].mean(axis=0))
    total = features - features.mean(axis=0)
    return float(np.linalg.det(within.T @ within) / np.linalg.det(total.T @ total))


def wilks_test(wilks: float, count: int, predictors: int) -> Test:
    """Bartlett's chi-squared for two groups."""
    chi_squared = -(count - 1 - (predictors + 2) / 2) * np.log(wilks)
    return Test(float(chi_squared), predictors, float(stats.chi2.sf(chi_squared, predictors)))


def _two_sided(t: float, df: int) -> Test:
    return Test(float(t), df, float(2 * stats.t.sf(abs(t), df)))
