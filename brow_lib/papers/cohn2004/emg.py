"""The onset of a muscle's activity, and how it compares with the visible onset (Cohn and Schmidt, section 3.1)."""

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

_WINDOW = 0.05  # seconds over which the rectified signal is averaged
_DISTINCT = 8.0  # the peak's height above rest, in standard deviations of the resting envelope
AGREEING_LAGS = (-0.1, 1.0)  # seconds; the paper does not say what it counted as agreement


def emg_envelope(times: np.ndarray, values: np.ndarray) -> np.ndarray:
    width = max(1, round(_WINDOW / np.median(np.diff(times))))
    swing = values - uniform_filter1d(values, 2 * width + 1)
    # Raw EMG swings about a level that is only the amplifier's. In rectified EMG the level is the signal.
    is_raw = swing.std() > 2 * (values - swing).std()
    return uniform_filter1d(np.abs(swing) if is_raw else values, width)


def emg_onset(times: np.ndarray, envelope: np.ndarray) -> float:
    """Where the strongest burst leaves the resting level. NaN if no burst is distinct, or none starts from rest."""
    low, rest = np.percentile(envelope, [2, 20])
    spread = (rest - low) / 1.2  # the distance between those percentiles of a normal distribution
    rest += 0.8 * spread
    height = envelope.max() - rest
    if not height > _DISTINCT * spread:
        return np.nan
    quiet = np.flatnonzero(envelope[: envelope.argmax()] <= rest + max(2 * spread, 0.03 * height))
    return float(times[quiet[-1]]) if len(quiet) else np.nan


def compare_onsets(onsets: pd.DataFrame) -> dict[str, float]:
    """From the columns `emg_onset` and `visible_onset`. Agreement is a share of the distinct EMG onsets."""
    distinct, both = onsets["emg_onset"].notna(), onsets.dropna(subset=["emg_onset", "visible_onset"])
    lag = both["visible_onset"] - both["emg_onset"]
    return {
        "recordings": len(onsets),
        "distinct_emg_onsets": int(distinct.sum()),
        "agreement": lag.between(*AGREEING_LAGS).sum() / distinct.sum() if distinct.any() else np.nan,
        "correlation": both["emg_onset"].corr(both["visible_onset"]) if len(both) > 2 else np.nan,
        "mean_lag": lag.mean(),
    }
