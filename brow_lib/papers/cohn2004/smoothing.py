"""The smile paper's smoother, T4253H."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike


def smooth_t4253h(values: ArrayLike) -> np.ndarray:
    """Velleman's "4253H, twice": running medians of 4, 2, 5 and 3, a Hanning filter, and the same on the residuals.

    It removes spikes and keeps edges. A series of under five values is returned as it is.
    """
    series = np.array(values, float)
    if series.ndim != 1 or not np.isfinite(series).all():
        raise ValueError("smooth_t4253h needs one series without missing values.")
    if len(series) < 5:
        return series
    smooth = _4253h(series)
    return smooth + _4253h(series - smooth)


def _medians(series: np.ndarray, span: int) -> np.ndarray:
    return np.median(sliding_window_view(series, span), axis=1)


def _4253h(series: np.ndarray) -> np.ndarray:
    between = np.r_[series[:2].mean(), _medians(series, 4), series[-2:].mean()]
    z = np.r_[series[0], _medians(between, 2), series[-1]]
    z = np.r_[z[0], np.median(z[:3]), _medians(z, 5), np.median(z[-3:]), z[-1]]
    z = np.r_[z[0], _medians(z, 3), z[-1]]
    z[0] = np.median([z[0], z[1], 3 * z[1] - 2 * z[2]])
    z[-1] = np.median([z[-1], z[-2], 3 * z[-2] - 2 * z[-3]])
    return np.r_[z[0], (z[:-2] + 2 * z[1:-1] + z[2:]) / 4, z[-1]]
