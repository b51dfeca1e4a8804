"""How far the eyes and the mouth are open in every frame, for blinks and speech, which key frames are too slow for.

The networks measure both gaps at key frames. In between, flow follows the lids and the lips.
"""

import math

import numpy as np

from brow_lib.core.points import MESH_VERTICES, both
from brow_lib.tracking.sighting import VIEW_EYE_DISTANCE

OPENING_SIGNALS = ("eye_opening", "mouth_opening")
_NAMES = tuple(MESH_VERTICES)
_UPPER = [_NAMES.index(name) for name in (*both("upper_lid"), "upper_lip_inner")]
_LOWER = [_NAMES.index(name) for name in (*both("lower_lid"), "lower_lip_inner")]
_LIPS = [_NAMES.index(name) for name in ("upper_lip", "lower_lip")]
_LID_OFFSET = np.array([0, -0.035]) * VIEW_EYE_DISTANCE  # from an eye's middle to the patch that its lid sweeps
_LIP_OFFSETS = np.array([(0, -0.05), (0, 0.12)]) * VIEW_EYE_DISTANCE  # keep the teeth out of the lips' patches
_BLURRING = 3.0  # pixels a frame of head motion, at which the lids' flow counts for half


class Openings:
    """From one key frame to the next. Positions are in the pixels of the upright view, and gaps in eye distances."""

    def __init__(self, points: np.ndarray) -> None:
        """`points` are all the named points at the key frame."""
        gaps = np.hypot(*(points[_UPPER] - points[_LOWER]).T) / VIEW_EYE_DISTANCE
        self.at_key = np.array([gaps[:2].mean(), gaps[2]])
        self._lips = points[_LIPS] + _LIP_OFFSETS
        self._steps = [(0.0, 0.0)]

    def sites(self, eye_middles: np.ndarray) -> np.ndarray:
        """Where flow should look: the two lids, then the two lips."""
        return np.concatenate([eye_middles + _LID_OFFSET, self._lips])

    def step(self, motion: np.ndarray, head_motion: np.ndarray) -> None:
        """Take in how the `sites` moved to the next frame."""
        motion = np.where(np.isnan(motion), head_motion, motion)
        self._lips = self._lips + motion[2:]
        right_lid, left_lid, upper_lip, lower_lip = (motion[:, 1] - head_motion[1]).tolist()
        # A blink moves both lids, and a slip of the flow only one: the lesser motion counts, if they agree.
        lowered = sorted([right_lid, left_lid, 0])[1]
        trust = 1 / (1 + (math.hypot(*head_motion) / _BLURRING) ** 2)
        self._steps.append((-trust * lowered, lower_lip - upper_lip))

    def until(self, following: "Openings", progress: np.ndarray) -> np.ndarray:
        """Both gaps in each frame up to the next key frame, whose measure takes over as `progress` goes to 1."""
        flowed = self.at_key + np.cumsum(self._steps, axis=0)[-len(progress) :] / VIEW_EYE_DISTANCE
        return (flowed + np.outer(progress, following.at_key - flowed[-1])).clip(0)
