"""Telling one person from another, and a covered face from a clear one, within a recording.

A look is the face's brightness at the mesh's vertices, less its slow changes. Colours are those of the hair, the
face and the chest, which change less as the head turns. Neither is kept.
"""

import math
from functools import cache
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from brow_lib.core.points import mean_face
from brow_lib.tracking.mesh import Sighting
from brow_lib.tracking.windows import Window

_GALLERY_SIZE = 24
_NEW_LOOK = 0.9  # correlation with every kept look, below which another is worth keeping
_CLEAR = 0.3  # clearness that a look needs to be kept
# Lengths are in eye distances about the middle of the eyes, with y down.
_HALF_WIDTH, _TOP, _BOTTOM = 0.8, -0.5, 1.45  # keeps hair and background out
_BELOW_EYES, _ABOVE_MOUTH = 0.2, 0.7
_SLOW, _CROWDED = 0.25, 0.07  # Gaussian deviations: of the changes put down to light, and of a vertex's own area
_SAME_PICTURE, _SAME_REGION = 0.6, 0.85  # likeness and correlation from one frame to the next, above which is no cut
_BUST_SIZE, _BUST_SIDE, _BUST_DROP = 48, 2.0, 1 / 6  # pixels; widths of the view; and how far below the view it lies
_HAIR, _FACE, _CHEST = np.s_[2:8, 18:30], np.s_[12:28, 18:30], np.s_[40:48, 10:38]
_LAB_WEIGHTS = (0.4, 1, 1)  # OpenCV stretches lightness by 2.55
_SAME_COLOURS = 12.0  # mean distance in CIELAB; two moments of a person are mostly under 10, two scenes over 15
_LOOKS: WeakKeyDictionary[Sighting, np.ndarray] = WeakKeyDictionary()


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
    if sighting not in _LOOKS:
        _LOOKS[sighting] = _unit(_layout()[0] @ sighting.shade)
    return _LOOKS[sighting]


def colours_of(sighting: Sighting) -> np.ndarray:
    view = sighting.mesh.view
    drop = _BUST_DROP * view.side * np.array([-math.sin(view.angle), math.cos(view.angle)])
    bust = Window(view.x, view.y, _BUST_SIDE * view.side, view.angle).shifted(drop)
    lab = cv2.cvtColor(bust.rgb(sighting.frame, _BUST_SIZE), cv2.COLOR_RGB2Lab)
    return np.array([np.median(lab[part], axis=(0, 1)) for part in (_HAIR, _FACE, _CHEST)]) * _LAB_WEIGHTS


def is_same_picture(before: Sighting, after: Sighting) -> bool:
    """Whether two frames in a row show one face: all of it much as before, or, beside a cover, some of it exactly."""
    kept, look = look_of(before)[None], look_of(after)
    return _likeness(kept, look) > _SAME_PICTURE or bool(_by_region(kept, look).max() > _SAME_REGION)


def _likeness(kept: np.ndarray, look: np.ndarray) -> float:
    average = _layout()[2]
    kept_apart = _unit(kept - np.outer(kept @ average, average))
    apart = _unit(look - (look @ average) * average)
    return float((kept_apart @ apart).max())


def _by_region(kept: np.ndarray, look: np.ndarray) -> np.ndarray:
    regions = _layout()[1]
    lengths = np.sqrt((kept**2 @ regions) * (look**2 @ regions))
    return ((kept * look) @ regions / (lengths + 1e-3)).max(axis=0)


class Gallery:
    """The looks and colours that one person has had."""

    def __init__(self, first: Sighting) -> None:
        self._looks = np.array([_layout()[2], look_of(first)])  # the average face stands first
        self._colours = [colours_of(first)]

    def likeness(self, sighting: Sighting) -> float:
        """The best correlation with a kept look, in what sets them apart from the average face."""
        return _likeness(self._looks[1:], look_of(sighting))

    def clearness(self, sighting: Sighting) -> np.ndarray:
        """The best correlation with any look, for each eye and for the mouth. A cover brings it near 0."""
        return _by_region(self._looks, look_of(sighting))

    def has_colours_of(self, sighting: Sighting) -> bool:
        distances = np.linalg.norm(np.array(self._colours) - colours_of(sighting), axis=2).mean(axis=1)
        return bool(distances.min() < _SAME_COLOURS)

    def add(self, sighting: Sighting) -> None:
        look = look_of(sighting)
        if (self._looks[1:] @ look).max() < _NEW_LOOK and self.clearness(sighting).min() > _CLEAR:
            if len(self._colours) == _GALLERY_SIZE:  # the first stays, and the next oldest goes
                self._looks = np.delete(self._looks, 2, axis=0)
                del self._colours[1]
            self._looks = np.vstack([self._looks, look])
            self._colours.append(colours_of(sighting))
