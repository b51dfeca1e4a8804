"""The one rule for a score's 95% interval: Student's, on the jackknife's variance over people."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

Statistic = Callable[[pd.DataFrame], float]

FEWEST_PEOPLE = 3
# Folds are not independent: a chance likeness between two people helps each when the other is held out. Where there is
# nothing to learn, that doubles the variance of a cross-validated score over what the differences between people show.
_CV_VARIANCE_INFLATION = 2.0


class Estimate(NamedTuple):
    """A figure and the ends of its 95% interval."""

    value: float
    low: float
    high: float

    def as_share(self, name: str) -> dict[str, float]:
        """Within 0 to 1, under `name`, `<name>_low` and `<name>_high`."""
        return dict(zip((name, f"{name}_low", f"{name}_high"), np.clip(self, 0, 1).tolist(), strict=True))


def jackknife_margin(without_each: np.ndarray, is_cross_validated: bool = False) -> float:
    """Half of the interval, from the figure as it is when each person in turn is left out."""
    count = len(without_each)
    if count < FEWEST_PEOPLE or np.isnan(without_each).any():
        return np.nan
    inflation = _CV_VARIANCE_INFLATION if is_cross_validated else 1.0
    return float(stdtrit(count - 1, 0.975) * np.sqrt(inflation * (count - 1) * np.var(without_each)))


def estimate(rows: pd.DataFrame, statistic: Statistic, is_cross_validated: bool = True) -> Estimate:
    """A statistic of some rows, with its interval over the people in their column `subject`.

    Parameters
    ----------
    rows : DataFrame
    statistic : callable
        From rows to a number.
    is_cross_validated : bool
        Whether each person's rows were judged by a model that learned from the others.
    """
    if rows.empty or np.isnan(value := statistic(rows)):
        return Estimate(np.nan, np.nan, np.nan)
    person, people = pd.factorize(rows["subject"])
    plain = rows.astype(dict.fromkeys(rows.select_dtypes(exclude=["number", "bool"]), object))
    without_each = [statistic(plain[person != number]) for number in range(len(people)) if len(people) > 1]
    margin = jackknife_margin(np.array(without_each), is_cross_validated)
    return Estimate(value, value - margin, value + margin)
