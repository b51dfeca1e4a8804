"""An EMG recording as a CSV of time and value."""

from pathlib import Path

import numpy as np

from brow_lib.core.errors import InputError
from brow_lib.io.tables import open_table


def read_emg(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Times in seconds on the video's clock, and values in any unit, raw or already rectified."""
    if not path.is_file():
        raise InputError(path, "no such file")
    rows = open_table(path, ("time", "value"), "the columns time (in seconds) and value").numbers(["time", "value"])
    rows = rows.dropna().sort_values("time", kind="stable")
    if len(rows) < 20:
        raise InputError(path, "fewer than 20 rows have both a time and a value")
    if not 0 < (step := rows["time"].diff().median()) <= 0.1:
        raise InputError(path, f"its samples are {step:g} apart. Give times in seconds, unrounded, at 10 Hz or more")
    return rows["time"].to_numpy(), rows["value"].to_numpy()
