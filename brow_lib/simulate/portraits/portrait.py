"""A small upright picture of a face with its mesh, and the means to bend it and paint on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from brow_lib.tracking.appearance import placing_of

SIZE = 208  # pixels; the mesh network's window takes the middle 192, and an eye distance is about 48
# fmt: off
OVAL = [10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377,
        152, 148, 176, 149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109]
UPPER_LIP_EDGE = [78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308]
LOWER_LIP_EDGE = [78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308]
LIPS = [61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291, 375, 321, 405, 314, 17, 84, 181, 91, 146]
# fmt: on
_COLUMNS, _ROWS = np.meshgrid(np.arange(SIZE, dtype=np.float32), np.arange(SIZE, dtype=np.float32))
PIXELS = np.dstack([_COLUMNS, _ROWS])


@dataclass(frozen=True)
class Portrait:
    """Face coordinates are those of `mean_face`: eye distances to the right, down and back from between the eyes."""

    picture: np.ndarray  # (SIZE, SIZE, 3), float32 RGB from 0 to 255
    vertices: np.ndarray  # (468, 3) in pixels

    @cached_property
    def placing(self) -> np.ndarray:
        """The 4 x 3 affine map from face coordinates to pixels."""
        return placing_of(self.vertices)

    @cached_property
    def shape(self) -> np.ndarray:
        """The vertices in face coordinates."""
        return (self.vertices - self.placing[3]) @ np.linalg.inv(self.placing[:3])

    @property
    def eye_distance(self) -> float:
        return float(np.linalg.norm(self.placing[0]))

    def around(self, vertex: int) -> tuple[np.ndarray, np.ndarray]:
        """How far each pixel lies to the right of a vertex and below it, in eye distances."""
        x, y = ((PIXELS[..., axis] - float(self.vertices[vertex, axis])) / self.eye_distance for axis in (0, 1))
        return x, y

    def painted(self, colour: np.ndarray, opacity: np.ndarray) -> "Portrait":
        paint = colour if colour.ndim == 3 else cv2.repeat(colour.astype(np.float32)[None, None], SIZE, SIZE)
        opacity = opacity.astype(np.float32, copy=False)
        return replace(
            self, picture=cv2.blendLinear(paint.astype(np.float32, copy=False), self.picture, opacity, 1 - opacity)
        )

    def shaded(self, gain: np.ndarray) -> "Portrait":
        return replace(self, picture=self.picture * cv2.merge([gain.astype(np.float32, copy=False)] * 3))

    def warped(self, vertices: np.ndarray, reach: float = 2.5) -> "Portrait":
        """Move each vertex to its new place. Skin follows the vertices within about `reach` pixels, or the nearest."""
        back = _spread(vertices[:, :2], (self.vertices - vertices)[:, :2], reach)
        picture = cv2.remap(self.picture, PIXELS + back, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        return Portrait(picture, vertices)

    def skin_colour(self) -> np.ndarray:
        x, y = self.vertices[[101, 330, 50, 280, 197, 9], :2].clip(0, SIZE - 1).astype(int).T
        return np.median(self.picture[y, x], axis=0)


def _spread(places: np.ndarray, values: np.ndarray, reach: float) -> np.ndarray:
    """Interpolate values over the picture, as a weighted mean that fades to 0 far from every place."""
    cells = round(SIZE / reach)
    centres = (np.arange(cells, dtype=np.float32) + 0.5) * SIZE / cells - 0.5
    squares = (centres[:, None] - np.ascontiguousarray(places.T[:, None], np.float32)) ** 2
    weighted = np.array([*values.T, np.ones(len(values))], np.float32)
    total = np.zeros((3, cells, cells), np.float32)
    for width, weight in ((reach, 1), (4 * reach, 0.004)):
        across, down = np.exp(np.maximum(squares / (-2 * width**2), -25))
        total += (down * (weight * weighted[:, None])) @ across.T
    return cv2.resize(cv2.merge(list(total[:2] / (total[2] + 1e-4))), (SIZE, SIZE))


def blur(values: np.ndarray, pixels: float) -> np.ndarray:
    if pixels < 3:
        return cv2.GaussianBlur(values, (0, 0), pixels)
    small = cv2.resize(values, (SIZE // 4, SIZE // 4), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), pixels / 4), (SIZE, SIZE))


def polygon(corners: np.ndarray, softness: float = 0.7) -> np.ndarray:
    """1 inside and 0 outside."""
    canvas = np.zeros((SIZE, SIZE), np.uint8)
    cv2.fillPoly(canvas, [np.rint(corners[:, :2] * 16).astype(np.int32)], (255,), cv2.LINE_AA, 4)
    return blur(canvas / np.float32(255), softness)


def strokes(lines: Sequence[np.ndarray], width: float, softness: float = 0.7) -> np.ndarray:
    """1 on the lines and 0 elsewhere."""
    canvas = np.zeros((SIZE, SIZE), np.uint8)
    fixed_point = [np.rint(line[:, :2] * 16).astype(np.int32) for line in lines]
    cv2.polylines(canvas, fixed_point, False, (255,), max(round(width), 1), cv2.LINE_AA, 4)
    return blur(canvas / np.float32(255), softness)


def mottle(rng: np.random.Generator, rows: int, columns: int | None = None) -> np.ndarray:
    """Smooth noise of about unit size, with so many independent values down and across the picture."""
    coarse = rng.standard_normal((rows, columns or rows), np.float32)
    return cv2.resize(coarse, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)


def ramp(values: np.ndarray, zero: float, one: float) -> np.ndarray:
    return ((values - float(zero)) / float(one - zero)).clip(0, 1)
