"""How well a face can be seen: its light, its noise, and which regions lie outside the picture."""

import cv2
import numpy as np

from brow_lib.core.points import both, mesh_vertices
from brow_lib.tracking.appearance import APPEARANCE_SIGNALS
from brow_lib.tracking.mesh import VIEW_EYE_DISTANCES
from brow_lib.tracking.sighting import LOG_BRIGHTNESS, VIEW_SIZE, Sighting

PICTURE_SIGNALS = ("light", "noise")
_REGIONS = {
    "brows_covered": mesh_vertices(*both("brow_outer", "brow_middle", "brow_inner")),
    "eyes_covered": mesh_vertices(*both("eye_outer", "upper_lid", "lower_lid")),
    "cheeks_covered": mesh_vertices(*both("nostril", "cheek")),
    "mouth_covered": mesh_vertices(*both("lip_corner"), "lower_lip"),
}
_MARGIN = 0.05  # eye distances; the mesh draws a region that is just outside the picture just inside it
_LOGIT_SLOPE, _CERTAIN = 100, 10  # logits an eye distance, and the most that is given
_MID_FACE = np.s_[VIEW_SIZE // 4 : 3 * VIEW_SIZE // 4, VIEW_SIZE // 4 : 3 * VIEW_SIZE // 4]  # from brows to lips
_BLACK, _WHITE = 16, 235
# Immerkaer (1996): this kernel is blind to edges, and multiplies the deviation of pixel noise by 6.
_NOISE_KERNEL = np.outer([1, -2, 1], [1, -2, 1]).astype(np.float32) / 6
_MEDIAN_TO_DEVIATION = 1 / 0.6745


def measure_picture(sighting: Sighting) -> np.ndarray:
    """The face's mean brightness from 0 to 1, and the deviation of its pixel noise over that of its features."""
    grey = sighting.grey[_MID_FACE]
    light = (cv2.mean(grey)[0] - _BLACK) / (_WHITE - _BLACK)
    residue = np.abs(cv2.filter2D(cv2.LUT(grey, LOG_BRIGHTNESS), -1, _NOISE_KERNEL))
    noise = _MEDIAN_TO_DEVIATION * np.median(residue[::2, ::2])
    contrast = cv2.meanStdDev(sighting.log_grey[_MID_FACE])[1].item()
    return np.array([np.clip(light, 0, 1), noise / (contrast + 1e-3)])


def with_outside_covered(appearance: np.ndarray, sighting: Sighting) -> np.ndarray:
    """The `APPEARANCE_SIGNALS`, with a region counted as covered once part of it leaves the picture."""
    places = sighting.mesh.vertices[:, :2]
    eye_distance = sighting.mesh.view.side / VIEW_EYE_DISTANCES
    if places.min() > 0 and (places.max(axis=0) < sighting.frame.size).all():
        return appearance
    room = np.minimum(places, sighting.frame.size - places).min(axis=1) / eye_distance
    raised = appearance.copy()
    for name, vertices in _REGIONS.items():
        outside = min(_LOGIT_SLOPE * (_MARGIN - room[vertices].min()), _CERTAIN)
        raised[APPEARANCE_SIGNALS.index(name)] = max(raised[APPEARANCE_SIGNALS.index(name)], outside)
    return raised
