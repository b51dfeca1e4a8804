"""Which regions of the face cannot be seen: covered, outside the picture, turned away or lost in noise."""

import numpy as np
import pandas as pd

from brow_lib.actions.signals import SIGNAL_RATE
from brow_lib.core.timeline import runs

_NOISIEST = 0.2  # pixel noise as a share of the face's contrast; ordinary video has under 0.05
_GLIMPSE = 0.2  # seconds; a shorter cover is a flicker of the detector, and a shorter view is of no use


def is_unseen(signals: pd.DataFrame, region: str) -> np.ndarray:
    """For each frame. `region` is "brows", "eyes", "cheeks", "mouth" or "head", and is seen unless the track says."""
    unseen = np.zeros(len(signals), bool)
    if f"{region}_covered" in signals:
        unseen |= signals[f"{region}_covered"].to_numpy() > 0
    if "noise" in signals and region != "head":
        unseen |= signals["noise"].to_numpy() > _NOISIEST
    for value in (True, False):
        for first, stop in runs(unseen == value):
            if stop - first < min(_GLIMPSE * SIGNAL_RATE, len(unseen) / 2):
                unseen[first:stop] = not value
    return unseen
