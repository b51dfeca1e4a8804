"""Section 3.1, Fig. 3: the onset of a muscle's activity, and how it compares with the visible onset."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.ndimage import uniform_filter1d
from scipy.stats import median_abs_deviation

# The paper gives none of these settings.
_ENVELOPE_SECONDS = 0.05  # over which the rectified signal is averaged
_MIN_RAW_SYMMETRY = 0.7  # the downward swing over the upward: 1 for Gaussian noise, and 0.45 once it is rectified
_MIN_REST_SECONDS = 0.25  # the shortest rest from which its level and spread are measured
_MAX_REST_SHARE = 0.25  # of the way from the quietest stretch to the peak, below which a stretch is at rest
_MIN_BURST_SDS = 8.0  # the least height of a burst, in standard deviations of the resting envelope
_ONSET_SDS = 2.5  # a burst starts where it passes this many standard deviations,
_ONSET_SHARE = 0.03  # or this share of its height, whichever is more
AGREEING_LAGS = (-0.1, 1.0)  # seconds from the muscle's onset to the visible one


def emg_envelope(times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The rectified and smoothed signal.

    Parameters
    ----------
    times : ndarray of shape (samples,)
        Seconds.
    values : ndarray of shape (samples,)
        Raw or already rectified EMG, in any unit.

    Returns
    -------
    ndarray of shape (samples,)
        In the unit of `values`.
    """
    width = _samples_in(_ENVELOPE_SECONDS, times)
    level = uniform_filter1d(values, 2 * width + 1)
    swing = values - level
    # Raw EMG swings evenly about a level that is only the amplifier's. In rectified EMG the level is the signal.
    down, up = np.abs(np.percentile(swing, [1, 99]))
    is_raw = swing.std() > 2 * level.std() and down > _MIN_RAW_SYMMETRY * up
    return uniform_filter1d(np.abs(swing) if is_raw else values, width)


def emg_onset(times: np.ndarray, envelope: np.ndarray) -> float:
    """Where the strongest burst leaves the resting level (section 3.1).

    Parameters
    ----------
    times : ndarray of shape (samples,)
        Seconds.
    envelope : ndarray of shape (samples,)
        From `emg_envelope`.

    Returns
    -------
    float
        Seconds. NaN if no burst is distinct, or the strongest does not start from rest.
    """
    # Rest is told by its level and not by its share of the time, since a burst may fill nearly all of a recording.
    level = uniform_filter1d(envelope, _samples_in(_MIN_REST_SECONDS, times))
    resting = envelope[level <= level.min() + _MAX_REST_SHARE * max(envelope.max() - level.min(), 0)]
    rest, spread = np.median(resting), median_abs_deviation(resting, scale="normal")
    height = envelope.max() - rest
    if not height > _MIN_BURST_SDS * spread:
        return np.nan
    threshold = rest + max(_ONSET_SDS * spread, _ONSET_SHARE * height)
    quiet = np.flatnonzero(envelope[: envelope.argmax()] <= threshold)
    return float(times[quiet[-1]]) if len(quiet) else np.nan


def compare_onsets(onsets: pd.DataFrame) -> dict[str, float]:
    """The paper's three figures of concurrent validity (section 3.1).

    Parameters
    ----------
    onsets : DataFrame
        A row a smile, with `emg_onset` and `visible_onset` in seconds, NaN where there is none.

    Returns
    -------
    dict
        `agreement` as a share of the distinct EMG onsets, the onsets' `correlation`, their `mean_lag` in seconds,
        and the counts.
    """
    distinct, both = onsets["emg_onset"].notna(), onsets.dropna(subset=["emg_onset", "visible_onset"])
    lag = both["visible_onset"] - both["emg_onset"]
    return {
        "recordings": len(onsets),
        "distinct_emg_onsets": int(distinct.sum()),
        "agreement": lag.between(*AGREEING_LAGS).sum() / distinct.sum() if distinct.any() else np.nan,
        "correlation": both["emg_onset"].corr(both["visible_onset"]) if len(both) > 2 else np.nan,
        "mean_lag": lag.mean(),
    }


def draw_emg(
    axes: Axes, emg: tuple[np.ndarray, np.ndarray], radius: tuple[np.ndarray, np.ndarray], onsets: pd.Series
) -> None:
    """Fig. 3 of the smile paper: the EMG's envelope and the lip corner's radius, each with its onset.

    Parameters
    ----------
    axes : Axes
    emg, radius : pair of ndarray
        Times in seconds, and values.
    onsets : Series
        `emg_onset` and `visible_onset`, in seconds.
    """
    lip_axes = axes.twinx()
    for panel, (times, values), onset, label, colour in (
        (axes, emg, onsets["emg_onset"], "zygomaticus major EMG", "tab:grey"),
        (lip_axes, radius, onsets["visible_onset"], "lip corner radius", "tab:blue"),
    ):
        panel.plot(times, values, color=colour)
        panel.axvline(onset, color=colour, linestyle="--")
        panel.set_ylabel(label, color=colour)
    axes.set_xlabel("time (s); dashed lines are the onsets")


def _samples_in(seconds: float, times: np.ndarray) -> int:
    return max(1, round(seconds / np.median(np.diff(times))))
