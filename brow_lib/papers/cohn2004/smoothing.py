"""Section 2.2.2: the smoother, T4253H."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy.ndimage import convolve1d, median_filter

_HANNING = np.array([0.25, 0.5, 0.25])


def smooth_t4253h(values: ArrayLike) -> np.ndarray:
    """Velleman's "4253H, twice": running medians of 4, 2, 5 and 3, a Hanning filter, and the same on the residuals.

    It removes spikes and keeps edges (Cohn and Schmidt, section 2.2.2).

    Parameters
    ----------
    values : array-like of shape (frames,)
        Evenly spaced, with none missing.

    Returns
    -------
    ndarray of shape (frames,)
        In the same unit. A series of under five values is returned as it is.
    """
    series = np.array(values, float)
    if series.ndim != 1 or not np.isfinite(series).all():
        raise ValueError("smooth_t4253h needs one series without missing values.")
    if len(series) < 5:
        return series
    smooth = _smooth_once(series)
    return smooth + _smooth_once(series - smooth)


def _smooth_once(series: np.ndarray) -> np.ndarray:
    """Every window shrinks towards the ends, so that it stays centred."""
    # A median of four falls between two frames, and the median of two brings it back onto them.
    between = np.r_[series[:2].mean(), np.median(sliding_window_view(series, 4), axis=1), series[-2:].mean()]
    after_42 = np.r_[series[0], (between[:-1] + between[1:]) / 2, series[-1]]
    after_5 = median_filter(after_42, 5, mode="nearest")
    after_5[[1, -2]] = np.median(after_42[:3]), np.median(after_42[-3:])
    after_3 = median_filter(after_5, 3, mode="nearest")
    for end, second, third in ((0, 1, 2), (-1, -2, -3)):  # Tukey's end-point rule
        after_3[end] = np.median([after_3[end], after_3[second], 3 * after_3[second] - 2 * after_3[third]])
    return np.r_[after_3[0], convolve1d(after_3, _HANNING)[1:-1], after_3[-1]]
