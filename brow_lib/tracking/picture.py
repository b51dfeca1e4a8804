"""How good the picture of a face is: its light, noise, sharpness and detail. Each action has limits in these."""

import math

import cv2
import numpy as np

from brow_lib.tracking.mesh import LOG_BRIGHTNESS, VIEW_EYE_DISTANCES, VIEW_SIZE, Sighting

PICTURE_SIGNALS = ("light", "noise", "sharpness", "detail")

_MID_FACE = np.s_[VIEW_SIZE // 4 : 3 * VIEW_SIZE // 4, VIEW_SIZE // 4 : 3 * VIEW_SIZE // 4]  # from brows to lips
_BLACK, _WHITE = 16, 235  # video's grey levels
# Immerkaer (1996): this kernel is blind to edges, and multiplies the standard deviation of pixel noise by 6.
_NOISE_KERNEL = np.outer([1, -2, 1], [1, -2, 1]).astype(np.float32) / 6
_MEDIAN_TO_SD = 1 / 0.6745
_INSIDE = np.s_[2:-2, 2:-2]  # of a filtered picture, without the rim that its border makes
_DETAIL_REACH = 0.9  # eye distances from the view's middle
_MIN_DETAIL_SIZE = 8  # pixels of the face that must lie within the picture
_DETAIL_SIZE = 72  # pixels to which a larger face is shrunk, since the blocks of its compression matter less


def measure_picture(sighting: Sighting) -> np.ndarray:
    """The `PICTURE_SIGNALS`. Light is the face's mean brightness from 0 to 1."""
    light = (cv2.mean(sighting.grey[_MID_FACE])[0] - _BLACK) / (_WHITE - _BLACK)
    return np.array([min(max(light, 0), 1), _noise(sighting), _sharpness(sighting), _detail(sighting)])


def _noise(sighting: Sighting) -> float:
    """The SD of pixel noise over the SD of the face's features."""
    residual = np.abs(cv2.filter2D(cv2.LUT(sighting.grey[_MID_FACE], LOG_BRIGHTNESS), -1, _NOISE_KERNEL))
    noise = _MEDIAN_TO_SD * np.median(residual[::2, ::2])
    contrast = cv2.meanStdDev(sighting.log_grey[_MID_FACE])[1].item()
    return float(noise / (contrast + 1e-3))


def _sharpness(sighting: Sighting) -> float:
    """The face's contrast at the scale of a lid or a lip, over that at twice the scale. Blur lowers it."""
    fine = cv2.pyrDown(sighting.log_grey[_MID_FACE])
    coarse = cv2.pyrDown(fine)
    of_fine, of_coarse = (_mean_size(cv2.Laplacian(picture, -1)[_INSIDE]) for picture in (fine, coarse))
    return of_fine / of_coarse


def _detail(sighting: Sighting) -> float:
    """The picture's fine diagonal structure, over that along its rows and columns. Compression drops it first."""
    view = sighting.mesh.view
    face: np.ndarray = view.around(sighting.frame.luma, _DETAIL_REACH / VIEW_EYE_DISTANCES).astype(np.float32)
    if min(face.shape) < _MIN_DETAIL_SIZE:
        return 0.0
    if (scale := _DETAIL_SIZE / max(face.shape)) < 1:
        size = [max(_MIN_DETAIL_SIZE, round(scale * side)) for side in face.shape[::-1]]
        face = cv2.resize(face, size, interpolation=cv2.INTER_AREA)
    diagonal, across, down = (_usual_size(cv2.Sobel(face, -1, *orders)) for orders in ((1, 1), (2, 0), (0, 2)))
    return diagonal / math.sqrt(across * down)


def _usual_size(values: np.ndarray) -> float:
    """A mean of cube roots, in which the flat blocks of compression count for more than a few strong edges."""
    return _mean_size(np.cbrt(values[1:-1, 1:-1])) ** 3


def _mean_size(values: np.ndarray) -> float:
    return cv2.norm(values, cv2.NORM_L1) / values.size + 1e-6
