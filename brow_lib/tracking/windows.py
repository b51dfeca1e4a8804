"""Square windows onto a frame: upright, scaled cut-outs for the networks and for optical flow."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from brow_lib.io.frames import Frame, planes_to_rgb

_BLACK, _NO_COLOUR = 16, 128  # video's luma and chroma, given to whatever lies outside the picture
_MAX_PLAIN_SCALE = 1.7  # picture pixels to one of a cut-out, beyond which plain sampling skips some


@dataclass(frozen=True)
class Window:
    """A square of `side` picture pixels about (`x`, `y`), turned clockwise by `angle` radians."""

    x: float
    y: float
    side: float
    angle: float = 0.0
    mirrored: bool = False  # whether the face mesh is shown its mirror image; see `settle_mesh`

    def matrix(self, size: int) -> np.ndarray:
        """The 2 x 3 map from the pixels of a `size`-wide cut-out to the picture's."""
        scale = self.side / size
        cos, sin = scale * math.cos(self.angle), scale * math.sin(self.angle)
        middle = (size - 1) / 2
        return np.array([[cos, -sin, self.x - middle * (cos - sin)], [sin, cos, self.y - middle * (sin + cos)]])

    def shifted(self, by: np.ndarray) -> "Window":
        return Window(self.x + float(by[0]), self.y + float(by[1]), self.side, self.angle, self.mirrored)

    def distance_to(self, other: "Window") -> float:
        """How far apart the two are in place and in size, in sides of the larger."""
        apart = math.hypot(self.x - other.x, self.y - other.y) + abs(self.side - other.side)
        return apart / max(self.side, other.side)

    def around(self, plane: np.ndarray, reach: float) -> np.ndarray:
        """The picture's own pixels within so many sides of the middle, neither turned nor scaled. There may be none."""
        rows, columns = (
            slice(max(0, int(middle - reach * self.side)), max(0, int(middle + reach * self.side)))
            for middle in (self.y, self.x)
        )
        return plane[rows, columns]

    def grey(self, frame: Frame, size: int) -> np.ndarray:
        return _cut(frame.luma, self, size, _BLACK)

    def rgb(self, frame: Frame, size: int) -> np.ndarray:
        """Only the window is converted to colour, which for a face is a small part of the frame."""
        half = _at_half_size(self)
        cb, cr = (_cut(plane, half, size // 2, _NO_COLOUR) for plane in (frame.cb, frame.cr))
        return planes_to_rgb(self.grey(frame, size), cb, cr, frame.weights)


def transform(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return points @ matrix[:, :2].T + matrix[:, 2]


def untransform(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return transform(points, cv2.invertAffineTransform(matrix))


def _cut(plane: np.ndarray, window: Window, size: int, outside: int) -> np.ndarray:
    while window.side > _MAX_PLAIN_SCALE * size and (smaller := _halved(plane, window)):
        plane, window = smaller
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(plane, window.matrix(size), (size, size), flags=flags, borderValue=(outside,))


def _halved(plane: np.ndarray, window: Window) -> tuple[np.ndarray, Window] | None:
    """The plane around the window at half the size, and the window in that. None if the window shows none of it.

    Averaging keeps the noise and fine texture of a large face from aliasing.
    """
    reach = window.side / 2 * (abs(math.cos(window.angle)) + abs(math.sin(window.angle))) + 4
    left, top = (max(0, int(middle - reach)) // 2 * 2 for middle in (window.x, window.y))
    around = plane[top : max(0, int(window.y + reach)), left : max(0, int(window.x + reach))]
    height, width = around.shape[0] // 2, around.shape[1] // 2
    if not height or not width:
        return None
    half = cv2.resize(around[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
    return half, _at_half_size(window.shifted(np.array([-left, -top])))


def _at_half_size(window: Window) -> Window:
    """A pixel of a plane of half the size sits in the middle of the four that it stands for."""
    return Window(window.x / 2 - 0.25, window.y / 2 - 0.25, window.side / 2, window.angle)
