"""The one rule for a 95% interval: Student's, on the jackknife's variance over people."""

import numpy as np
from scipy.special import stdtrit

FEWEST_PEOPLE = 3


def jackknife_margin(without_each: np.ndarray, inflation: float = 1.0) -> float:
    """Half of the interval, from the figure as it is when each person in turn is left out.

    `inflation` multiplies the variance, for a figure in which people's errors are not independent.
    """
    count = len(without_each)
    if count < FEWEST_PEOPLE or np.isnan(without_each).any():
        return np.nan
    return float(stdtrit(count - 1, 0.975) * np.sqrt(inflation * (count - 1) * np.var(without_each)))
