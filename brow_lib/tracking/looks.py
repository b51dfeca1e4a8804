"""Telling one person from another, and a covered face from a clear one, within a recording.

A look is the face's brightness at the mesh's vertices, less its slow changes. It is not kept.
"""

from functools import cache

import numpy as np

from brow_lib.core.mean_face import mean_face
from brow_lib.tracking.sighting import Sighting

_GALLERY_SIZE = 24


@cache
def _layout() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The matrix from shade to look, which look values lie in each region of the face, and the average look."""
    vertices = mean_face()["vertices"]
    inside = np.flatnonzero((np.abs(vertices[:, 0]) < 0.8) & (vertices[:, 1] > -0.5) & (vertices[:, 1] < 1.45))
    x, y, _ = vertices[inside].T
    nearness = np.exp(-((x - x[:, None]) ** 2 + (y - y[:, None]) ** 2) / (2 * 0.25**2))
    detail = np.zeros((len(inside), len(vertices)), np.float32)
    # Vertices crowd round the eyes and lips, where teeth and whites come and go. Each counts for its area.
    area = 1 / (nearness ** (0.25**2 / 0.07**2)).sum(axis=1)
    detail[:, inside] = area[:, None] * (np.eye(len(inside)) - nearness * area / (nearness @ area)[:, None])
    regions = np.array([(y < 0.2) & (x < 0), (y < 0.2) & (x > 0), y > 0.7], np.float32)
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
        return float((_unit(kept - np.outer(kept @ average, average)) @ _unit(look - look @ average * average)).max())

    def clearness(self, look: np.ndarray) -> float:
        """The same for whichever of the two eyes and the mouth fares worst. A cover brings it near 0."""
        regions = _layout()[1]
        lengths = np.sqrt((self._looks**2 @ regions) * (look**2 @ regions))
        return float(((self._looks * look) @ regions / (lengths + 1e-3)).max(axis=0).min())

    def add(self, look: np.ndarray) -> None:
        if (self._looks[1:] @ look).max() < 0.9 and self.clearness(look) > 0.3:
            oldest = [2] if len(self._looks) > _GALLERY_SIZE else []
            self._looks = np.vstack([np.delete(self._looks, oldest, axis=0), look])
