"""Where each point's patch lies. Trackers follow these sites, and the points keep their distance from them."""

from collections.abc import Iterable

import numpy as np

from brow_lib.tracking.sighting import VIEW_EYE_DISTANCE

# Towards the midline and upwards, in eye distances. This keeps a patch off the hair, and off the eyelids and the
# skin above them, which stretches in a raise.
_OFFSETS = {
    "brow_outer": (0.08, 0.10),
    "brow_inner": (-0.02, 0.11),
    "brow_middle": (0.0, 0.06),
    "eye_inner": (0.07, 0.0),
    "eye_outer": (-0.06, 0.0),
}


def site_offsets(names: Iterable[str]) -> np.ndarray:
    """From each point to its site, in the pixels of the upright view."""
    offsets = []
    for side, _, part in (name.partition("_") for name in names):
        inwards, upwards = _OFFSETS.get(part, (0.0, 0.0))
        offsets.append((inwards if side == "right" else -inwards, -upwards))
    return np.array(offsets) * VIEW_EYE_DISTANCE
