"""Eyelids and gaze, from the iris network. The mesh alone barely sees a blink."""

import math

import cv2
import numpy as np

from brow_lib.core.points import EYE_CORNER_VERTICES, both
from brow_lib.tracking.networks import network
from brow_lib.tracking.sighting import Sighting
from brow_lib.tracking.windows import Window, transform

LIDS = both("upper_lid", "lower_lid")
GAZE_SIGNALS = ("gaze_x", "gaze_y")
_SIZE = 64
_MARGIN = 2.3  # the network was trained on windows this many times the eye's width
_OUTER, _INNER, _UPPER, _LOWER = 0, 8, 12, 4  # in the network's contour


def measure_eyes(sighting: Sighting) -> tuple[np.ndarray, np.ndarray]:
    """The `LIDS` in the picture, and the irises' mean offset from the eyes' middles in eye widths (right, down)."""
    lids, gaze = np.empty((2, 2, 2)), np.zeros(2)
    for side, corners in enumerate(EYE_CORNER_VERTICES):
        first, second = sighting.mesh.vertices[corners]
        (x, y, _), across = (first + second) / 2, second - first
        window = Window(x, y, _MARGIN * math.hypot(*across), math.atan2(across[1], across[0]))
        picture = window.rgb(sighting.frame, _SIZE)
        outputs = network("iris_landmark")(cv2.flip(picture, 1) if side else picture)  # it knows one eye only
        contour = outputs["output_eyes_contours_and_brows"].reshape(-1, 3)[[_OUTER, _INNER, _UPPER, _LOWER], :2]
        found = np.vstack([contour, outputs["output_iris"][0, :2]]) - 0.5
        if side:
            found[:, 0] = _SIZE - 1 - found[:, 0]
        lids[:, side] = transform(found[2:4], window.matrix(_SIZE))
        gaze += (found[4] - (found[0] + found[1]) / 2) / (_SIZE / _MARGIN) / 2
    return lids.reshape(4, 2), gaze
