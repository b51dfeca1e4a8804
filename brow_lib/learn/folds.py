"""Folds that keep each person on one side."""

import numpy as np
import pandas as pd


def folds_by_person(subjects: pd.Series, folds: int | None = None, seed: int = 0) -> np.ndarray:
    """Each row's fold. By default every person is a fold of their own."""
    people, person = np.unique(subjects.to_numpy(str), return_inverse=True)
    return (np.random.default_rng(seed).permutation(len(people)) % (folds or len(people)))[person]
