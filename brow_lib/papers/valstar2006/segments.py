"""Section 3: temporal segments, from a phase for each frame to a table, and back. Coders' marks use the same table."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from brow_lib.core.phases import MARK_COLUMNS, PHASES
from brow_lib.core.tracks import runs

BROW_ACTIONS = ("AU1", "AU2", "AU4")
_TIME_TOLERANCE = 1e-4  # seconds by which a stored time may miss its frame


def segments_from_phases(phases: Mapping[str, np.ndarray], times: np.ndarray, step: float) -> pd.DataFrame:
    """A segment for each run of one phase other than neutral.

    Parameters
    ----------
    phases : mapping of str to ndarray of shape (frames,)
        By action, each frame's index into `PHASES`.
    times : ndarray of shape (frames,)
        Seconds.
    step : float
        Seconds that a frame lasts.

    Returns
    -------
    DataFrame
        `action`, `phase`, and `start` and `end` in seconds, in order of time.
    """
    rows = [
        (action, phase, times[first], times[stop - 1] + step)
        for action, labels in phases.items()
        for number, phase in enumerate(PHASES[1:], 1)
        for first, stop in runs(labels == number)
    ]
    table = pd.DataFrame(rows, columns=MARK_COLUMNS).astype({"start": float, "end": float})
    return table.sort_values(["start", "action"], ignore_index=True)


def phases_from_segments(segments: pd.DataFrame, action: str, times: np.ndarray) -> np.ndarray:
    """Each frame's phase of one action: the inverse of `segments_from_phases`.

    Parameters
    ----------
    segments : DataFrame
        `action`, `phase`, and `start` and `end` in seconds.
    action : str
    times : ndarray of shape (frames,)
        Seconds.

    Returns
    -------
    ndarray of shape (frames,)
        Indices into `PHASES`, so 0 is neutral.
    """
    labels = np.zeros(len(times), int)
    for row in segments[segments["action"] == action].itertuples():
        labels[frames_of(row.start, row.end, times)] = PHASES.index(row.phase)
    return labels


def runs_in_order(segments: pd.DataFrame) -> pd.Series:
    """Whether each detected AU runs onset, apex, offset, once.

    It must start with an onset, and no phase may come back. It may lack the apex, or stop before the offset.

    Parameters
    ----------
    segments : DataFrame
        `recording`, `action`, `phase` and `start`.

    Returns
    -------
    Series of bool
        By recording and action.
    """
    numbers = segments.sort_values("start").assign(number=segments["phase"].map(PHASES.index))
    return (
        numbers.groupby(["recording", "action"])["number"]
        .agg(lambda phases: phases.iloc[0] == PHASES.index("onset") and (np.diff(phases) > 0).all())
        .astype(bool)
    )


def frames_of(start: float, end: float, times: np.ndarray) -> slice:
    """The frames from `start` up to but not including `end`, all in seconds."""
    return slice(*np.searchsorted(times, [start - _TIME_TOLERANCE, end - _TIME_TOLERANCE]))
