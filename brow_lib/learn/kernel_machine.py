"""A fitted Gaussian-kernel classifier as plain arrays: stored without pickle, used without scikit-learn."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class KernelMachine:
    columns: np.ndarray  # which features it reads
    mean: np.ndarray
    scale: np.ndarray
    vectors: np.ndarray  # support or relevance vectors, standardised
    weights: np.ndarray
    intercept: float
    gamma: float

    def score(self, features: np.ndarray) -> np.ndarray:
        """Above 0 for the positive class."""
        rows = (features[:, self.columns] - self.mean) / self.scale
        distances = (rows**2).sum(axis=1)[:, None] - 2 * rows @ self.vectors.T + (self.vectors**2).sum(axis=1)
        return np.exp(-self.gamma * distances) @ self.weights + self.intercept
