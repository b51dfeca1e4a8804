"""Every action's score and level in each of a recording's own frames."""

import numpy as np
import pandas as pd

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.actions.measure import Measured
from brow_lib.actions.signals import SIGNAL_RATE
from brow_lib.actions.stretches import POSE
from brow_lib.core.tracks import Track


def frame_table(track: Track, measured: Measured) -> pd.DataFrame:
    """The table of `<recording>.frames.csv`.

    Parameters
    ----------
    track : Track
        The track that was measured, or any slice of it.
    measured : Measured
        What `measure` gave for it.

    Returns
    -------
    DataFrame
        A row a frame: `frame`, `time` in seconds, `face`, `confidence`, and `yaw`, `pitch` and `roll` in degrees. Each
        action has a score from 0 to 1 under its code, where 0.5 or more means present, and its strength under
        `<code>_level`, in the unit that the catalogue gives. What cannot be seen is NaN.
    """
    names = [*POSE, *ACTIONS, *(f"{code}_level" for code in ACTIONS)]
    columns = {name: np.full(len(track), np.nan, np.float32) for name in names}
    tracked = track.tracked
    for stretch in measured.stretches:
        first, stop = np.searchsorted(track.times, [stretch.times[0] - 1e-6, stretch.times[-1] + 1 / SIGNAL_RATE])
        rows = first + np.flatnonzero(tracked[first:stop])
        if not len(rows):
            continue
        times = track.times[rows]
        for name, angle in zip(POSE, () if stretch.pose is None else stretch.pose.T, strict=False):
            columns[name][rows] = np.interp(times, stretch.times, angle)
        for code, whole in stretch.activations.items():
            near = whole.between(times[0], times[-1])
            columns[code][rows] = np.interp(times, near.times, near.score)
            columns[f"{code}_level"][rows] = np.interp(times, near.times, near.level)
    front = {"frame": track.frames, "time": track.times, "face": track.face or 1, "confidence": track.confidence}
    return pd.DataFrame(front | columns)
