"""Cross-validation folds by person, and scores of verdicts with their intervals.

One person's clips are not independent, so a fold holds all of them, and intervals are over people.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from brow_lib.core.verdicts import LABELS, UNDETERMINED
from brow_lib.learn.intervals import estimate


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


def accuracy(rows: pd.DataFrame, column: str = "verdict") -> float:
    """The share of correct verdicts, among the rows that were given one."""
    decided = rows[column].to_numpy() != UNDETERMINED
    return float((rows[column].to_numpy() == rows["label"].to_numpy())[decided].mean()) if decided.any() else np.nan


def balanced_accuracy(rows: pd.DataFrame, column: str = "verdict") -> float:
    """The mean of the two classes' accuracies, among the rows given a verdict. Chance is 0.5."""
    verdicts, labels = rows[column].to_numpy(), rows["label"].to_numpy()
    classes = [verdicts[(labels == label) & (verdicts != UNDETERMINED)] == label for label in LABELS]
    return float(np.mean([hits.mean() for hits in classes])) if all(len(hits) for hits in classes) else np.nan


def forced_balanced_accuracy(rows: pd.DataFrame, column: str = "p_spontaneous") -> float:
    """Balanced accuracy when every row must be called: spontaneous if its probability is above 0.5, posed if below.

    A row at exactly 0.5, or without a probability, is scored as a guess, which is half right.
    """
    spontaneous = rows["label"].to_numpy() == "spontaneous"
    if not 0 < spontaneous.sum() < len(rows):
        return np.nan
    called = (np.sign(np.nan_to_num(rows[column].to_numpy(float) - 0.5)) + 1) / 2
    return float(called[spontaneous].mean() + 1 - called[~spontaneous].mean()) / 2


def coverage(rows: pd.DataFrame, column: str = "verdict") -> float:
    """The share of rows that were given a verdict."""
    return float((rows[column] != UNDETERMINED).mean())


def auc(rows: pd.DataFrame, column: str = "p_spontaneous") -> float:
    """The chance that a spontaneous row scores above a posed one."""
    spontaneous = rows["label"].to_numpy() == "spontaneous"
    if not 0 < spontaneous.sum() < len(rows):
        return np.nan
    mean_rank = rankdata(rows[column].to_numpy(float))[spontaneous].mean()
    return float(mean_rank - (spontaneous.sum() + 1) / 2) / int((~spontaneous).sum())


def calibration(rows: pd.DataFrame, column: str = "p_spontaneous") -> pd.DataFrame:
    """For each tenth of the probability scale: the rows' mean probability, the share spontaneous, and their weight.

    The two classes weigh the same, as the probabilities assume.
    """
    weight = 0.5 / rows.groupby("label")["label"].transform("size")
    parts = pd.DataFrame(
        {"predicted": weight * rows[column], "observed": weight * (rows["label"] == "spontaneous"), "weight": weight}
    )
    sums = parts.groupby((rows[column] * 10).clip(upper=9.5).astype(int)).sum()
    return sums.assign(predicted=sums["predicted"] / sums["weight"], observed=sums["observed"] / sums["weight"])


def calibration_error(rows: pd.DataFrame, column: str = "p_spontaneous") -> float:
    """The weighted mean gap between the predicted and the observed share, over the bins of `calibration`."""
    if rows.empty:
        return np.nan
    bins = calibration(rows, column)
    return float((bins["predicted"] - bins["observed"]).abs() @ bins["weight"])


def summarise(rows: pd.DataFrame, column: str = "verdict") -> dict[str, float]:
    """Of held-out verdicts: accuracy and balanced accuracy with their intervals, coverage, and the number of rows."""
    decided = rows.loc[rows[column] != UNDETERMINED, ["subject", "label", column]]
    summary: dict[str, float] = {"n": len(rows), "coverage": coverage(rows, column)}
    for score in (accuracy, balanced_accuracy):
        summary |= estimate(decided, partial(score, column=column)).as_share(score.__name__)
    return summary


def finding(low: float, high: float, count: int, min_count: int = 30) -> str:
    """What an interval says of a claim that an effect is above zero."""
    if count < min_count or np.isnan(low):
        return "too few samples to test here"
    return "holds" if low > 0 else "reversed" if high < 0 else "not shown"
