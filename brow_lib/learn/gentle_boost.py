"""Gentle Boost with regression stumps (Friedman, Hastie and Tibshirani 2000)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from brow_lib.learn.two_class import TwoClassClassifier


class GentleBoostClassifier(TwoClassClassifier):
    """Each round fits a weighted least-squares stump f, then multiplies the weights by exp(-y f).

    Parameters
    ----------
    n_estimators : int
        The number of stumps.
    max_bins : int
        A feature with more distinct values than this is split only at that many quantiles, which keeps large
        problems fast. With fewer, every midpoint is tried.

    Attributes
    ----------
    features_, thresholds_ : ndarray of shape (n_estimators,)
        The column and threshold of each stump.
    values_ : ndarray of shape (n_estimators, 2)
        Each stump's output at or below its threshold, and above it.
    selected_features_ : ndarray
        The distinct columns, in the order of their first use.
    """

    def __init__(self, n_estimators: int = 50, max_bins: int = 256) -> None:
        self.n_estimators = n_estimators
        self.max_bins = max_bins

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        if self.n_estimators < 1 or self.max_bins < 2:
            raise ValueError("n_estimators must be at least 1, and max_bins at least 2.")
        features, positive = self._training_data(X, y)
        signs = np.where(positive, 1.0, -1.0)
        thresholds, bins = _bin(features, self.max_bins)
        counter = _bin_counter(bins, positive, thresholds.shape[1])

        weights = np.full(len(signs), 1 / len(signs))
        stumps = []
        for _ in range(self.n_estimators):
            below = (counter @ weights).reshape(2, *thresholds.shape).cumsum(axis=2)
            feature, cut, values = _best_stump(below, np.isfinite(thresholds))
            stumps.append((feature, thresholds[feature, cut], values))
            weights *= np.exp(-signs * np.where(bins[:, feature] <= cut, *values))
            weights /= weights.sum()
        self.features_, self.thresholds_, self.values_ = (np.array(column) for column in zip(*stumps, strict=True))
        self.selected_features_ = np.array(list(dict.fromkeys(self.features_)))
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The sum of the stumps, which estimates half the log-odds."""
        above = self._test_data(X)[:, self.features_] > self.thresholds_
        return np.where(above, self.values_[:, 1], self.values_[:, 0]).sum(axis=1)

    def _log_odds(self, X: ArrayLike) -> np.ndarray:
        return 2 * self.decision_function(X)


def _bin(features: np.ndarray, max_bins: int) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's candidate thresholds, padded with infinity, and the bin of each value."""
    count = len(features)
    thresholds = np.full((features.shape[1], min(max_bins, count)), np.inf)
    bins = np.empty(features.shape[::-1], np.int32)
    for index, column in enumerate(np.ascontiguousarray(features.T)):
        order = column.argsort()
        ordered = column[order]
        rises = np.flatnonzero(ordered[1:] > ordered[:-1]) + 1
        if len(rises) >= max_bins:
            nearest = np.searchsorted(rises, np.arange(1, max_bins) * count / max_bins)
            rises = rises[np.unique(nearest.clip(max=len(rises) - 1))]
        thresholds[index, : len(rises)] = (ordered[rises - 1] + ordered[rises]) / 2
        bins[index, order] = np.arange(len(rises) + 1).repeat(np.diff(rises, prepend=0, append=count))
    return thresholds, np.ascontiguousarray(bins.T)


def _bin_counter(bins: np.ndarray, positive: np.ndarray, width: int) -> sparse.csc_array:
    """The matrix whose product with the rows' weights is the weight of each class in each bin of each feature."""
    rows, features = bins.shape
    cells = bins + (np.arange(features) * width).astype(np.int32)
    cells[positive] += features * width
    starts = np.arange(0, cells.size + 1, features, dtype=np.int32 if cells.size < 2**31 else np.int64)
    return sparse.csc_array((np.ones(cells.size), cells.ravel(), starts), (2 * features * width, rows))


def _best_stump(below: np.ndarray, allowed: np.ndarray) -> tuple[int, int, tuple[float, float]]:
    """The split of least squared error, from each class's weight at or below each threshold."""
    weight, signed = below[1] + below[0], below[1] - below[0]
    weight_above, signed_above = weight[:, -1:] - weight, signed[:, -1:] - signed
    mean, mean_above = signed / (weight + 1e-14), signed_above / (weight_above + 1e-14)
    explained = np.where(allowed, mean * signed + mean_above * signed_above, -1.0)
    # Rounding lets the first of several equal splits win on every machine.
    feature, cut = np.unravel_index(explained.round(12).argmax(), explained.shape)
    return int(feature), int(cut), (mean[feature, cut], mean_above[feature, cut])
