"""A fitted Gaussian-kernel classifier as plain arrays: stored without pickle, used without scikit-learn."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np


@dataclass(frozen=True)
class KernelMachine:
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
