"""Folds that keep each person on one side."""

import numpy as np
import pandas as pd


def folds_by_person(subjects: pd.Series, folds: int | None = None, seed: int = 0) -> np.ndarray:
    """Deal people at random into folds.

    Parameters
    ----------
    subjects : Series
        Whose each row is.
    folds : int, optional
        By default every person is a fold of their own.
    seed : int

    Returns
    -------
    ndarray of int
        Each row's fold, from 0.
    """
    people, person = np.unique(subjects.to_numpy(str), return_inverse=True)
    fold_of_person = np.random.default_rng(seed).permutation(len(people)) % (folds or len(people))
    return fold_of_person[person]
