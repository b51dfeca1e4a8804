"""Telling one person from another, and a covered face from a clear one, within a recording.

A template is the face's brightness at the mesh's vertices, less the smooth changes that lighting makes. Colours are
those of the hair, the face and the chest, which change less as the head turns. Neither is saved.
"""

import math
from functools import cache
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from brow_lib.core.points import mean_face
from brow_lib.tracking.mesh import Sighting
from brow_lib.tracking.windows import Window

_GALLERY_SIZE = 24  # templates of one person
_MAX_NEW_MATCH = 0.9  # a template is added only if its correlation with every stored one is lower
_MIN_VISIBILITY = 0.3  # that a template needs in every region, to be stored
_MIN_SIMILARITY, _MIN_REGION_MATCH = 0.6, 0.85  # between frames in a row; above either, there was no cut

# Lengths are in eye distances about the middle of the eyes, with y down.
_HALF_WIDTH, _TOP, _BOTTOM = 0.8, -0.5, 1.45  # keeps hair and background out
_BELOW_EYES, _ABOVE_MOUTH = 0.2, 0.7
_LIGHTING_SD, _VERTEX_AREA_SD = 0.25, 0.07  # of Gaussians: for changes put down to light, and a vertex's area

# Colours are read from the bust, a small cut-out of the head and chest.
_BUST_SIZE, _BUST_SIDE, _BUST_DROP = 48, 2.0, 1 / 6  # pixels; widths of the view; and how far below the view it lies
_HAIR, _FACE, _CHEST = np.s_[2:8, 18:30], np.s_[12:28, 18:30], np.s_[40:48, 10:38]
_LAB_WEIGHTS = (0.4, 1, 1)  # OpenCV stretches lightness by 2.55
_MAX_COLOUR_DISTANCE = 12.0  # mean distance in CIELAB; two moments of a person are mostly under 10, two scenes over 15

_TEMPLATES: WeakKeyDictionary[Sighting, np.ndarray] = WeakKeyDictionary()


class Gallery:
    """The templates and colours that one person has had."""

    def __init__(self, first: Sighting) -> None:
        self._templates = np.array([_layout()[2], template_of(first)])  # the average face stands first
        self._colours = [colours_of(first)]

    def similarity(self, sighting: Sighting) -> float:
        """The best correlation with a stored template, once the average face is taken out of both."""
        return _similarity(self._templates[1:], template_of(sighting))

    def visibility(self, sighting: Sighting) -> np.ndarray:
        """The best correlation with any template, for each eye and for the mouth. Occlusion brings it near 0."""
        return _by_region(self._templates, template_of(sighting))

    def has_colours_of(self, sighting: Sighting) -> bool:
        distances = np.linalg.norm(np.array(self._colours) - colours_of(sighting), axis=2).mean(axis=1)
        return bool(distances.min() < _MAX_COLOUR_DISTANCE)

    def add(self, sighting: Sighting) -> None:
        template = template_of(sighting)
        is_new = (self._templates[1:] @ template).max() < _MAX_NEW_MATCH
        if is_new and self.visibility(sighting).min() > _MIN_VISIBILITY:
            if len(self._colours) == _GALLERY_SIZE:  # the first stays, and the next oldest goes
                self._templates = np.delete(self._templates, 2, axis=0)
                del self._colours[1]
            self._templates = np.vstack([self._templates, template])
            self._colours.append(colours_of(sighting))


def is_same_picture(before: Sighting, after: Sighting) -> bool:
    """Whether two frames in a row show one face: all of it is similar or, under occlusion, one region matches well."""
    stored, template = template_of(before)[None], template_of(after)
    is_similar = _similarity(stored, template) > _MIN_SIMILARITY
    return is_similar or bool(_by_region(stored, template).max() > _MIN_REGION_MATCH)


def template_of(sighting: Sighting) -> np.ndarray:
    if sighting not in _TEMPLATES:
        _TEMPLATES[sighting] = _unit(_layout()[0] @ sighting.shade)
    return _TEMPLATES[sighting]


def colours_of(sighting: Sighting) -> np.ndarray:
    view = sighting.mesh.view
    drop = _BUST_DROP * view.side * np.array([-math.sin(view.angle), math.cos(view.angle)])
    bust = Window(view.x, view.y, _BUST_SIDE * view.side, view.angle).shifted(drop)
    lab = cv2.cvtColor(bust.rgb(sighting.frame, _BUST_SIZE), cv2.COLOR_RGB2Lab)
    return np.array([np.median(lab[part], axis=(0, 1)) for part in (_HAIR, _FACE, _CHEST)]) * _LAB_WEIGHTS


def _similarity(stored: np.ndarray, template: np.ndarray) -> float:
    average = _layout()[2]
    stored_residual = _unit(stored - np.outer(stored @ average, average))
    residual = _unit(template - (template @ average) * average)
    return float((stored_residual @ residual).max())


def _by_region(stored: np.ndarray, template: np.ndarray) -> np.ndarray:
    regions = _layout()[1]
    lengths = np.sqrt((stored**2 @ regions) * (template**2 @ regions))
    return ((stored * template) @ regions / (lengths + 1e-3)).max(axis=0)


@cache
def _layout() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The matrix from shade to template, which of its values lie in each region, and the average face's template."""
    vertices = mean_face()["vertices"]
    x, y, _ = vertices.T
    inside = np.flatnonzero((np.abs(x) < _HALF_WIDTH) & (y > _TOP) & (y < _BOTTOM))
    x, y = x[inside], y[inside]
    squared_distances = (x - x[:, None]) ** 2 + (y - y[:, None]) ** 2
    # Vertices crowd round the eyes and lips, where teeth and whites come and go. Each counts for its area.
    area = 1 / np.exp(-squared_distances / (2 * _VERTEX_AREA_SD**2)).sum(axis=1)
    blur = area * np.exp(-squared_distances / (2 * _LIGHTING_SD**2))
    blur /= blur.sum(axis=1, keepdims=True)
    detail = np.zeros((len(inside), len(vertices)), np.float32)
    detail[:, inside] = area[:, None] * (np.eye(len(inside)) - blur)
    regions = np.array([(y < _BELOW_EYES) & (x < 0), (y < _BELOW_EYES) & (x > 0), y > _ABOVE_MOUTH], np.float32)
    return detail, regions.T, _unit(detail @ mean_face()["shade"])


def _unit(values: np.ndarray) -> np.ndarray:
    return values / (np.sqrt((values**2).sum(axis=-1, keepdims=True)) + 1e-9)
