"""Section 3.1, Fig. 3: the onset of a muscle's activity, and how it compares with the visible onset.

`check_against_emg` repeats the paper's check on a user's own recordings and EMG files.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.ndimage import uniform_filter1d
from scipy.stats import median_abs_deviation

from brow_lib.core.errors import InputError
from brow_lib.core.settings import TrackSettings
from brow_lib.io.files import write_json
from brow_lib.io.inputs import unique_names
from brow_lib.io.outputs import OutputFolder
from brow_lib.io.tables import open_table, write_table
from brow_lib.papers.cohn2004.radius import describe_smile, radius_of
from brow_lib.tracking.sources import read_track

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


def read_emg(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """From a CSV of `time` and `value`: seconds on the video's clock, and EMG in any unit, raw or rectified."""
    if not path.is_file():
        raise InputError(path, "no such file")
    rows = open_table(path, ("time", "value"), "the columns time (in seconds) and value").numbers(["time", "value"])
    rows = rows.dropna().sort_values("time", kind="stable")
    if len(rows) < 20:
        raise InputError(path, "fewer than 20 rows have both a time and a value")
    if not 0 < (step := rows["time"].diff().median()) <= 0.1:
        raise InputError(path, f"its samples are {step:g} apart. Give times in seconds, unrounded, at 10 Hz or more")
    return rows["time"].to_numpy(), rows["value"].to_numpy()


def check_against_emg(pairs: Sequence[tuple[Path, Path]], output: Path, fps: float | None = None) -> dict[str, float]:
    """Compare each (recording, EMG file) pair's onsets. Writes onsets.csv, summary.json and fig3.png."""
    folder = OutputFolder(output)
    signals = [read_emg(emg) for _, emg in pairs]
    names = unique_names([recording for recording, _ in pairs])
    owner = folder.owner_for("emg", *sorted(recording for recording, _ in pairs))
    folder.require(("onsets.csv", "summary.json", "fig3.png"), owner)
    tracks = [read_track(recording, TrackSettings(fps)) for recording, _ in pairs]
    envelopes = [(times, emg_envelope(times, values)) for times, values in signals]
    onsets = pd.DataFrame(
        {
            "recording": names,
            "emg_onset": [emg_onset(*envelope) for envelope in envelopes],
            "visible_onset": [describe_smile(track)["onset_start"] for track in tracks],
        }
    )
    onsets["lag"] = onsets["visible_onset"] - onsets["emg_onset"]
    summary = compare_onsets(onsets)
    shown = int(onsets["lag"].notna().argmax())
    figure = Figure(figsize=(8, 3.5), layout="constrained")
    draw_emg(figure.subplots(), envelopes[shown], radius_of(tracks[shown]), onsets.iloc[shown])
    figure.suptitle(onsets["recording"][shown], parse_math=False)
    with folder.staging() as stage:
        figure.savefig(stage / "fig3.png", dpi=130)
        write_json(stage / "summary.json", {name: None if np.isnan(n) else n for name, n in summary.items()}, indent=1)
        write_table(onsets.round(3), stage / "onsets.csv")
        folder.publish(stage, owner)
    folder.report_left()
    return summary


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
