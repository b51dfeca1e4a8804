"""Wrinkling and shading of the skin, which show muscles that move no point much."""

import cv2
import numpy as np

from brow_lib.tracking.sighting import VIEW_EYE_DISTANCE, VIEW_SIZE, Sighting

# Each region: its mesh vertex on either side, then half its width and height in eye distances.
_REGIONS = {
    "glabella": (9, 9, 0.16, 0.10),
    "nose_root": (168, 168, 0.14, 0.10),
    "crows_feet": (226, 446, 0.08, 0.12),
    "under_eye": (230, 450, 0.16, 0.07),
    "nose_side": (196, 419, 0.08, 0.12),
    "nasolabial": (206, 426, 0.14, 0.16),
    "mouth": (13, 13, 0.30, 0.10),
    "dimple": (57, 287, 0.10, 0.12),
    "chin": (200, 200, 0.25, 0.10),
}
SKIN_SIGNALS = tuple(f"{region}_{kind}" for kind in ("wrinkling", "shade") for region in _REGIONS)
_VERTICES = np.array([region[:2] for region in _REGIONS.values()])
_HALVES = np.array([region[2:] for region in _REGIONS.values()])[:, None] * VIEW_EYE_DISTANCE
_MID_FACE = [101, 330, 50, 280, 195, 5]  # vertices on the cheeks and the nose
_SLOPE_SCALE = VIEW_EYE_DISTANCE / 10 / 8  # to a tenth of an eye distance; Sobel's kernel has a gain of 8


def measure_skin(sighting: Sighting) -> np.ndarray:
    """Each region's mean slope of log brightness per tenth of an eye distance, then its mean against the cheeks'."""
    slopes = (cv2.Sobel(sighting.log_grey, -1, *axis, scale=_SLOPE_SCALE) for axis in ((1, 0), (0, 1)))
    centres = sighting.vertices[_VERTICES]
    left, top = np.rint(centres - _HALVES).clip(0, VIEW_SIZE - 1).astype(int).T
    right, bottom = np.rint(centres + _HALVES).clip(0, VIEW_SIZE - 1).astype(int).T + 1

    def means(values: np.ndarray) -> np.ndarray:
        total = cv2.integral(values)
        sums = total[bottom, right] - total[top, right] - total[bottom, left] + total[top, left]
        return (sums / ((right - left) * (bottom - top))).sum(axis=0) / 2

    shade = means(sighting.log_grey) - sighting.shade[_MID_FACE].mean()
    return np.concatenate([means(cv2.magnitude(*slopes)), shade])
