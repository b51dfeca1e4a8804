"""Temporal segments: from a phase for each frame to a table, and back. Human labels use the same table."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from brow_lib.core.events import MARK_COLUMNS, PHASES
from brow_lib.core.timeline import runs

BROW_ACTIONS = ("AU1", "AU2", "AU4")


def segments_from_phases(phases: Mapping[str, np.ndarray], times: np.ndarray, step: float) -> pd.DataFrame:
    """A row for each run of one phase but neutral. `phases` holds, by action, each frame's index into `PHASES`."""
    rows = [
        (action, phase, times[first], times[stop - 1] + step)
        for action, labels in phases.items()
        for number, phase in enumerate(PHASES[1:], 1)
        for first, stop in runs(labels == number)
    ]
    table = pd.DataFrame(rows, columns=MARK_COLUMNS).astype({"start": float, "end": float})
    return table.sort_values(["start", "action"], ignore_index=True)


def phases_from_segments(segments: pd.DataFrame, action: str, times: np.ndarray) -> np.ndarray:
    labels = np.zeros(len(times), int)
    for row in segments[segments["action"] == action].itertuples():
        labels[frames_of(row.start, row.end, times)] = PHASES.index(row.phase)
    return labels


def frames_of(start: float, end: float, times: np.ndarray) -> slice:
    """The frames from `start` up to but not including `end`."""
    return slice(*np.searchsorted(times, [start - 1e-4, end - 1e-4]))
