"""Gaussian-kernel classifiers as plain arrays, and fitting one by kernel ridge regression."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit

# Kernel ridge regression.
_KERNEL_WIDTH = 0.8  # gamma times the standardised features' total variance
_RIDGE = 0.5
_WITHIN_CASE_CORRELATION = 0.85  # between the errors of two views of one case, which makes their scores agree
_GROUP_VARIANCE = 0.1  # of an offset that each group has to itself, so that no feature is spent on telling groups apart
_MAX_Z_SCORE = 3.0  # standard deviations, to which a feature is clipped
_VECTOR_RESOLUTION = 1 / 8  # stored vectors are rounded to this, which makes a model file a fifth of the size
_CALIBRATION_PRIOR = np.diag([0.1, 1.0])  # the precision of the logistic curve's slope and intercept
_CALIBRATION_STEPS = 25  # of Newton's method


@dataclass(frozen=True)
class KernelMachine:
    """A fitted SVM, RVM or kernel ridge classifier, which is stored without pickle and used without scikit-learn."""

    columns: np.ndarray  # which features it reads
    mean: np.ndarray
    scale: np.ndarray
    vectors: np.ndarray  # support, relevance or training vectors, standardised
    weights: np.ndarray
    intercept: float
    gamma: float
    limit: float | np.ndarray = np.inf  # standardised features are clipped to this

    def standardise(self, features: np.ndarray) -> np.ndarray:
        return ((features[:, self.columns] - self.mean) / self.scale).clip(-self.limit, self.limit)

    def score(self, features: np.ndarray) -> np.ndarray:
        """Above 0 for the positive class."""
        return self.score_distances(squared_distances(self.standardise(features), self.vectors))

    def score_distances(self, distances: np.ndarray) -> np.ndarray:
        return np.exp(-self.gamma * distances) @ self.weights + self.intercept

    def to_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        return {f"{prefix}.{field.name}": np.asarray(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], prefix: str, features: int) -> "KernelMachine":
        """Raises KeyError, IndexError or ValueError unless the arrays make a machine for that many features."""
        parts: list[Any] = [arrays[f"{prefix}.{field.name}"][()] for field in fields(cls)]
        machine = cls(*parts)
        if not np.isfinite(machine.score(np.zeros((1, features)))).all():
            raise ValueError("its scores are not numbers")
        return machine


def squared_distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    return (rows**2).sum(axis=1)[:, None] - 2 * rows @ others.T + (others**2).sum(axis=1, dtype=float)


def fit_kernel_ridge(
    features: np.ndarray,
    positive: np.ndarray,
    groups: np.ndarray,
    *,
    weights: np.ndarray | None = None,
    cases: np.ndarray | None = None,
    emphasis: np.ndarray | None = None,
) -> tuple[KernelMachine, np.ndarray]:
    """Fit a kernel ridge classifier, and calibrate it by leaving each group out of its training rows in turn.

    Parameters
    ----------
    features : ndarray of shape (rows, features)
    positive : ndarray of bool
    groups : ndarray
        Rows of one group, such as a person's, are not independent.
    weights : ndarray, optional
        How much each row counts. By default all count the same.
    cases : ndarray, optional
        Rows of one case are views of the same thing, with the same weight. By default each row is a case.
    emphasis : ndarray, optional
        The standard deviation to which each feature is scaled. By default 1.

    Returns
    -------
    KernelMachine
        Its score is the log-odds for equally likely classes.
    ndarray
        Each row's squared distance to the nearest of another group: how far a new row may be expected to lie.
    """
    weights = np.ones(len(features)) if weights is None else weights / weights.mean()
    cases = np.arange(len(features)) if cases is None else cases
    emphasis = np.ones(features.shape[1]) if emphasis is None else emphasis
    group = np.unique(groups, return_inverse=True)[1]
    same_group = group[:, None] == group
    mean, spread = features.mean(axis=0, dtype=float), features.std(axis=0, dtype=float)
    scale, limit = np.where(spread > 1e-6, spread, 1.0) / emphasis, _MAX_Z_SCORE * emphasis
    vectors = (
        np.rint(((features - mean) / scale).clip(-limit, limit) / _VECTOR_RESOLUTION) * _VECTOR_RESOLUTION
    ).astype(np.float32)
    products = vectors @ vectors.T
    distances = products.diagonal()[:, None] + products.diagonal() - 2 * products

    gamma = _KERNEL_WIDTH / float(emphasis @ emphasis)
    share = np.average(positive, weights=weights)
    balance = np.where(positive, 0.5 / share, 0.5 / (1 - share))
    target = np.where(positive, balance, -balance)
    covariance = np.exp(-gamma * distances) + np.float32(_GROUP_VARIANCE) * same_group
    one, other = np.nonzero(cases[:, None] == cases)
    covariance[one, other] += _RIDGE / weights[one] * np.where(one == other, 1, _WITHIN_CASE_CORRELATION)
    inverse = _invert(covariance)
    coefficients = inverse @ target.astype(np.float32)

    held_out = target.copy()  # leaving a group out has a closed form
    for rows in (np.flatnonzero(group == number) for number in range(group.max() + 1)):
        held_out[rows] -= np.linalg.solve(inverse[np.ix_(rows, rows)], coefficients[rows])
    slope, intercept = _calibrate(held_out, positive, balance * weights)
    machine = KernelMachine(np.arange(len(mean)), mean, scale, vectors, slope * coefficients, intercept, gamma, limit)
    return machine, distances.min(axis=1, where=~same_group, initial=np.inf)


def _invert(positive_definite: np.ndarray) -> np.ndarray:
    """The inverse in single precision, which is twice as fast, and whose error is small beside the ridge."""
    upper = lapack.spotri(lapack.spotrf(positive_definite.T, overwrite_a=True)[0], overwrite_c=True)[0]
    return upper + np.triu(upper, 1).T


def _calibrate(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The slope and intercept of Platt's logistic curve, kept finite by a weak prior; 0 if the scores mislead."""
    design, line = np.column_stack([scores, np.ones(len(scores))]), np.zeros(2)
    for _ in range(_CALIBRATION_STEPS):
        probability = expit(design @ line)
        curvature = (design.T * (weights * probability * (1 - probability))) @ design + _CALIBRATION_PRIOR
        line += np.linalg.solve(curvature, design.T @ (weights * (positive - probability)) - _CALIBRATION_PRIOR @ line)
    return (line[0], line[1]) if line[0] > 0 else (0.0, 0.0)
