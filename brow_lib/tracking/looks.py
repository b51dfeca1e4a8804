"""Telling one person from another, and a covered face from a clear one, within a recording.

A look is the face's brightness at the mesh's vertices, less its slow changes. It is not kept.
"""

from functools import cache

import numpy as np

from brow_lib.core.mean_face import mean_face
from brow_lib.tracking.sighting import Sighting

_GALLERY_SIZE = 24
_NEW_LOOK = 0.9  # correlation with every kept look, below which another is worth keeping
_CLEAR = 0.3  # clearness that a look needs to be kept
# Lengths are in eye distances about the middle of the eyes, with y down.
_HALF_WIDTH, _TOP, _BOTTOM = 0.8, -0.5, 1.45  # keeps hair and background out
_BELOW_EYES, _ABOVE_MOUTH = 0.2, 0.7
_SLOW, _CROWDED = 0.25, 0.07  # Gaussian deviations: of the changes put down to light, and of a vertex's own area


@cache
def _layout() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The matrix from shade to look, which look values lie in each region of the face, and the average look."""
    vertices = mean_face()["vertices"]
    x, y, _ = vertices.T
    inside = np.flatnonzero((np.abs(x) < _HALF_WIDTH) & (y > _TOP) & (y < _BOTTOM))
    x, y = x[inside], y[inside]
    squared_distances = (x - x[:, None]) ** 2 + (y - y[:, None]) ** 2
    # Vertices crowd round the eyes and lips, where teeth and whites come and go. Each counts for its area.
    area = 1 / np.exp(-squared_distances / (2 * _CROWDED**2)).sum(axis=1)
    blur = area * np.exp(-squared_distances / (2 * _SLOW**2))
    blur /= blur.sum(axis=1, keepdims=True)
    detail = np.zeros((len(inside), len(vertices)), np.float32)
    detail[:, inside] = area[:, None] * (np.eye(len(inside)) - blur)
    regions = np.array([(y < _BELOW_EYES) & (x < 0), (y < _BELOW_EYES) & (x > 0), y > _ABOVE_MOUTH], np.float32)
    return detail, regions.T, _unit(detail @ mean_face()["shade"])


def _unit(values: np.ndarray) -> np.ndarray:
    return values / (np.sqrt((values**2).sum(axis=-1, keepdims=True)) + 1e-9)


def look_of(sighting: Sighting) -> np.ndarray:
    return _unit(_layout()[0] @ sighting.shade)


class Gallery:
    """The looks that one person has had."""

    def __init__(self, look: np.ndarray) -> None:
        self._looks = np.array([_layout()[2], look])  # the average face stands first

    def likeness(self, look: np.ndarray) -> float:
        """The best correlation with a kept look, in what sets them apart from the average face."""
        average, kept = self._looks[0], self._looks[1:]
        kept_apart = _unit(kept - np.outer(kept @ average, average))
        apart = _unit(look - (look @ average) * average)
        return float((kept_apart @ apart).max())

    def clearness(self, look: np.ndarray) -> float:
        """The same for whichever of the two eyes and the mouth fares worst. A cover brings it near 0."""
        regions = _layout()[1]
        lengths = np.sqrt((self._looks**2 @ regions) * (look**2 @ regions))
        correlations = (self._looks * look) @ regions / (lengths + 1e-3)  # (kept looks, regions)
        return float(correlations.max(axis=0).min())

    def add(self, look: np.ndarray) -> None:
        if (self._looks[1:] @ look).max() < _NEW_LOOK and self.clearness(look) > _CLEAR:
            oldest = [2] if len(self._looks) > _GALLERY_SIZE else []
            self._looks = np.vstack([np.delete(self._looks, oldest, axis=0), look])
