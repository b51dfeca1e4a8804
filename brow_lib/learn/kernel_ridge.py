"""Kernel ridge classification, tuned and calibrated by leaving groups out of its own training rows."""

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit

from brow_lib.learn.kernel_machine import KernelMachine, squared_distances

_WIDTHS = (0.5, 1.0)  # gamma times the number of features
_RIDGES = (0.1, 0.3, 1.0)
_LIMIT = 3.0
_STEP = 1 / 16  # stored vectors are rounded to this, which makes a model file a quarter of the size


def fit_kernel_ridge(
    features: np.ndarray, positive: np.ndarray, groups: np.ndarray
) -> tuple[KernelMachine, np.ndarray]:
    """A machine whose score is the log-odds for equally likely classes, and each row's squared distance to the
    nearest of another group, which shows how far a new row may be expected to lie.

    Leaving a group out has a closed form, so every candidate width and ridge is tried on every group.
    """
    mean, scale = features.mean(axis=0), np.where((spread := features.std(axis=0)) > 1e-9, spread, 1.0)
    vectors = np.rint(((features - mean) / scale).clip(-_LIMIT, _LIMIT) / _STEP) * _STEP
    distances = squared_distances(vectors, vectors)
    balance = np.where(positive, 0.5 / positive.mean(), 0.5 / (~positive).mean())
    target = np.where(positive, balance, -balance)
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    best_loss, best = np.inf, None
    for gamma in np.array(_WIDTHS) / features.shape[1]:
        kernel = np.exp(-gamma * distances)
        for ridge in _RIDGES:
            inverse = _invert(kernel + ridge * np.eye(len(kernel)))
            weights, held_out = inverse @ target, target.copy()
            for rows in members:
                held_out[rows] -= np.linalg.solve(inverse[np.ix_(rows, rows)], weights[rows])
            slope, intercept, loss = _calibrate(held_out, positive, balance)
            if loss < best_loss:
                best_loss, best = loss, (slope * weights, intercept, float(gamma))
    assert best is not None
    machine = KernelMachine(np.arange(len(mean)), mean, scale, vectors.astype(np.float32), *best, _LIMIT)
    return machine, np.where(groups[:, None] == groups, np.inf, distances).min(axis=1)


def _invert(positive_definite: np.ndarray) -> np.ndarray:
    upper = lapack.dpotri(lapack.dpotrf(positive_definite)[0])[0]
    return upper + np.triu(upper, 1).T


def _calibrate(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> tuple[float, float, float]:
    """Platt's logistic curve and its loss. A weak prior keeps it finite, and a score that misleads is ignored."""
    design, line, prior = np.column_stack([scores, np.ones(len(scores))]), np.zeros(2), np.diag([0.1, 1.0])
    for _ in range(25):
        probability = expit(design @ line)
        curvature = (design.T * (weights * probability * (1 - probability))) @ design + prior
        line += np.linalg.solve(curvature, design.T @ (weights * (positive - probability)) - prior @ line)
    line *= line[0] > 0
    return line[0], line[1], float(weights @ np.logaddexp(0, np.where(positive, -1, 1) * (design @ line)))
