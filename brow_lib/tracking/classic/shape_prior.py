"""How the ten points may move together: the particle filter's prior on shape."""

from functools import cache

import numpy as np

from brow_lib.core.mean_face import mean_shape
from brow_lib.core.points import TEN_POINTS
from brow_lib.tracking.sighting import VIEW_EYE_DISTANCE

# For each muscle, how it usually moves each part: towards the midline and down, in eye distances.
_ACTIONS = (
    {"brow_inner": (0, -0.08), "brow_outer": (0, -0.08)},
    {"brow_inner": (0, -0.04)},
    {"brow_inner": (0.05, 0.03), "brow_outer": (0.02, 0.01)},
    {"lip_corner": (-0.1, -0.08), "nostril": (-0.025, -0.02)},
    {"lip_corner": (0.04, 0.08)},
    {"nostril": (0, -0.03)},
)
_ONE_SIDED = 0.5  # how much each side acts alone, against both together
_UNEXPLAINED = 0.02  # eye distances, for each point alone
_TURN, _STRETCH = 0.3, 0.05  # radians of yaw and pitch, and the foreshortening that they bring


def shape_log_prior(displacements: np.ndarray) -> np.ndarray:
    """For (samples, 10, 2) displacements from the first frame, in the pixels of the upright view."""
    return -(((displacements.reshape(len(displacements), -1) @ _whitening()) ** 2).sum(axis=1)) / 2


@cache
def _whitening() -> np.ndarray:
    x, y, z = mean_shape(TEN_POINTS).T
    none, one = np.zeros(10), np.ones(10)
    free = [(one, none), (none, one), (x, y), (-y, x)]  # place, size and roll
    posed = [(_TURN * z, none), (none, _TURN * z), (_STRETCH * x, none), (none, _STRETCH * y)]
    modes = [np.column_stack(mode) for mode in free + posed]
    right = np.array([[name.startswith("right")] for name in TEN_POINTS])
    for action in _ACTIONS:
        motion = np.array([action.get(name.partition("_")[2], (0, 0)) for name in TEN_POINTS])
        motion = np.where(right, motion, motion * (-1, 1))
        modes += [motion, _ONE_SIDED * motion * right, _ONE_SIDED * motion * ~right]
    flat = np.reshape(modes, (len(modes), -1))
    return np.linalg.cholesky(np.linalg.inv(flat.T @ flat + _UNEXPLAINED**2 * np.eye(20))) / VIEW_EYE_DISTANCE
