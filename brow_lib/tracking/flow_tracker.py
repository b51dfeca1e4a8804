"""The default tracker: flow measures the motion in every frame, and key frames add what only the networks see.

A key frame is one on which the networks run. This module follows the face; `key_frames` makes the rows.
"""

import cmath
import math
from collections.abc import Callable
from functools import partial

import numpy as np

from brow_lib.core.points import TEN_POINTS, both
from brow_lib.core.tracks import Source
from brow_lib.io.frames import Frame
from brow_lib.tracking.flow import check_round_trip, coarse_flow, patches, site_offsets, texture
from brow_lib.tracking.key_frames import SIGNALS, KeyFrame, KeyFrames
from brow_lib.tracking.lips import lips_patch
from brow_lib.tracking.mesh import VIEW_EYE_DISTANCE, VIEW_SIZE, Sighting
from brow_lib.tracking.sites import (
    EYE_MEANS,
    HEAD_MEAN,
    POINTS,
    SITE_INDICES,
    SITE_REGIONS,
    SITES,
    HeadMotion,
    as_complex,
    indices_of,
    mean_matrix,
)
from brow_lib.tracking.windows import Window, transform, untransform

_SITE_OFFSETS, _ON_BROW = site_offsets(SITES), SITE_REGIONS == "brows"
_EYES_MOUTH = np.vstack([EYE_MEANS, mean_matrix(both("lip_corner"))])  # these can change while no site moves

# Limits of change since the last key frame, within which a face is still and the next key frame can wait.
_MAX_STILL_DEFORMATION, _MAX_STILL_SHIFT = 0.01 * VIEW_EYE_DISTANCE, 0.25 * VIEW_EYE_DISTANCE
_MIN_STILL_MATCH = 0.97  # correlation; an iris that shifts by a twentieth of the eye's width falls below it
_MIN_RELIABLE_SHARE, _MIN_RELIABLE_BROWS = 0.75, 3  # of all sites, and of the six on the brows; fewer force a key frame

# Key frames are too slow for blinks and speech, so flow also follows the lids and the lips.
_LIP_INDICES = indices_of("upper_lip", "lower_lip")
_LID_OFFSET = np.array([0, -0.035]) * VIEW_EYE_DISTANCE  # from an eye's middle to the patch that its lid sweeps
_LIP_OFFSETS = np.array([(0, -0.05), (0, 0.12)]) * VIEW_EYE_DISTANCE  # keep the teeth out of the lips' patches
_BLUR_SPEED = 3.0  # head motion in pixels a frame, at which the lids' flow has half its weight


class FlowTracker:
    """A `Tracker`. Sites are in the pixels of the last key frame's upright view, and points in those of the picture."""

    source = Source.FLOW
    names = POINTS
    signals = SIGNALS
    tolerates_occlusion = True
    _view: np.ndarray  # the latest frame's, as local contrast
    _sites: np.ndarray
    _lips: np.ndarray

    def __init__(self) -> None:
        self.needs_key_frame = False
        self._key_frames = KeyFrames()
        self._site_offsets = _SITE_OFFSETS

    def start(self, sighting: Sighting, points: np.ndarray | None) -> None:
        if points is not None:
            given, found = (untransform(ten, sighting.matrix) for ten in (points, sighting.mesh.points[:10, :2]))
            placing = np.zeros((len(SITES), 2))
            placing[[SITES.index(name) for name in TEN_POINTS]] = given - found
            self._key_frames.placing, self._site_offsets = placing, _SITE_OFFSETS + placing
        self._key: KeyFrame | None = None
        self._head_shift = np.zeros(2)  # since the previous frame

    def follow(self, frame: Frame) -> Window | None:
        key = self._key
        assert key
        grey = key.sighting.mesh.view.grey(frame, VIEW_SIZE)
        view, before = texture(grey), self._sites
        places = np.concatenate([before, EYE_MEANS @ before + _LID_OFFSET, self._lips])
        moved = coarse_flow(self._view, view, places, self._head_shift)
        self._sites, reliable = check_round_trip(self._view, view, before, moved[: len(SITES)])
        self._view, self._head_shift = view, HEAD_MEAN @ (self._sites - before)
        key.steps.append((frame.time, self._sites, self._opened((moved - places)[len(SITES) :])))
        key.lips.append(self._lips_in(grey, key.sighting))
        self.needs_key_frame = bool(
            np.count_nonzero(reliable) < _MIN_RELIABLE_SHARE * len(SITES)
            or np.count_nonzero(reliable & _ON_BROW) < _MIN_RELIABLE_BROWS
        )
        origin, factor = self._head.to(as_complex(transform(self._sites, key.sighting.matrix))).tolist()
        window = key.sighting.mesh.window
        middle = origin + factor * (complex(window.x, window.y) - self._head.origin)
        scale, turn = cmath.polar(factor)
        return Window(middle.real, middle.imag, scale * window.side, window.angle + turn, window.mirrored)

    def is_still(self) -> bool:
        key = self._key
        assert key
        moved = self._sites - key.sites
        if np.abs(moved - HEAD_MEAN @ moved).max() > _MAX_STILL_DEFORMATION or np.abs(moved).max() > _MAX_STILL_SHIFT:
            return False
        if (patches(self._view, _EYES_MOUTH @ self._sites) * key.patches).sum(axis=1).min() < _MIN_STILL_MATCH:
            return False
        key.still_until = key.steps[-1][0]
        return True

    def confirm(self, sighting: Sighting) -> Callable[[], np.ndarray]:
        """Flow goes on from here, with the sites where the mesh puts them."""
        points = untransform(sighting.mesh.points[:, :2], sighting.matrix)
        self._view, self._sites = texture(sighting.grey), points[SITE_INDICES] + self._site_offsets
        self._lips = points[_LIP_INDICES] + _LIP_OFFSETS
        self._head = HeadMotion(as_complex(transform(self._sites, sighting.matrix)))
        eyes_and_mouth = patches(self._view, _EYES_MOUTH @ self._sites)
        lips = [self._lips_in(sighting.grey, sighting)]
        before = self._key
        self._key = KeyFrame(sighting, self._view, self._sites, eyes_and_mouth, sighting.frame.time, lips)
        return partial(self._key_frames.rows, before, self._key)

    def finish(self, rows: np.ndarray, confirmed: np.ndarray, is_repeat: np.ndarray) -> None:
        self._key_frames.move_to_skin(rows, confirmed, is_repeat)

    def _lips_in(self, grey: np.ndarray, key_sighting: Sighting) -> np.ndarray:
        return lips_patch(grey, (self._lips - _LIP_OFFSETS).sum(axis=0) / 2, key_sighting.mesh.mirrored)

    def _opened(self, motion: np.ndarray) -> tuple[float, float]:
        """By how much the eyes and the mouth have opened, from the motion of the two lids and the two lips."""
        motion = np.where(np.isnan(motion), self._head_shift, motion)
        self._lips = self._lips + motion[2:]
        right_lid, left_lid, upper_lip, lower_lip = (motion[:, 1] - self._head_shift[1]).tolist()
        # A blink moves both lids, and a slip of the flow only one: the lesser motion counts, if they agree.
        lowered = sorted([right_lid, left_lid, 0])[1]
        weight = 1 / (1 + (math.hypot(*self._head_shift) / _BLUR_SPEED) ** 2)
        return -weight * lowered, lower_lip - upper_lip
