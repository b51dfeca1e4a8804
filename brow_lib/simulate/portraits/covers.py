"""Things in front of a face. Each function gives the covered portrait, and the cover's opacity."""

import cv2
import numpy as np

from brow_lib.simulate.portraits.portrait import SIZE, Portrait, blur, mottle, polygon, ramp, strokes
from brow_lib.simulate.portraits.traits import lens_outlines

Covered = tuple[Portrait, np.ndarray]
_AIMS = [13, 13, 13, 17, 152, 4, 168, 168, 9, 151, 159, 386, 205, 425]  # vertices; most covers are near the mouth


def _placed(face: Portrait, rng: np.random.Generator, angle: float) -> np.ndarray:
    """A 3 x 2 map from eye distances about some part of the face, turned by `angle`, to pixels."""
    middle = face.vertices[rng.choice(_AIMS), :2] + rng.normal(0, 0.2 * face.eye_distance, 2)
    axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return np.vstack([axes * face.eye_distance, middle])


def _at(points: list[tuple[float, float]], placing: np.ndarray) -> np.ndarray:
    return np.array(points) @ placing[:2] + placing[2]


def _filled(face: Portrait, colour: np.ndarray, opacity: np.ndarray, relief: np.ndarray) -> Covered:
    """Paint the cover with its own light and shade, and its shadow on the face."""
    shadowed = face.shaded(1 - 0.3 * np.roll(blur(opacity, 4), 3, axis=0))
    return shadowed.painted(colour, opacity).shaded(1 + (relief - 1) * opacity), opacity


def _any_colour(rng: np.random.Generator) -> np.ndarray:
    return (rng.choice([5, 30, 120, 220]) + rng.normal(0, rng.choice([3, 40]), 3)).clip(0, 255)


def hand(face: Portrait, rng: np.random.Generator) -> Covered:
    placing = _placed(face, rng, rng.normal(0, 1.1))
    length, splay, width = rng.uniform(0.4, 1.2), rng.uniform(0, 0.12), rng.uniform(0.26, 0.34)
    opacity = strokes([_at([(0, 0.6), (0, 1.1), (0.1, 3)], placing)], 3.6 * width * face.eye_distance, 1)
    relief = 0.7 + 0.3 * blur(opacity, 6)
    for finger in (-1.5, -0.5, 0.5, 1.5):
        reach = length * (1 - 0.12 * finger**2)
        joints = [
            (finger * width * 0.9, 0.5),
            (finger * width, 0),
            (finger * (width + splay) + rng.normal(0, 0.04), -reach),
        ]
        drawn = strokes([_at(joints, placing)], width * face.eye_distance, 0.9)
        relief += drawn * (0.35 + 0.7 * blur(drawn, 3) - relief) * (1 - 0.7 * opacity)
        opacity = np.maximum(opacity, drawn)
    colour = face.skin_colour() * rng.uniform(0.8, 1.2) * rng.normal(1, 0.03, 3)
    return _filled(face, colour, opacity, relief * (1 + 0.06 * mottle(rng, 16) + 0.02 * mottle(rng, 70)))


def microphone(face: Portrait, rng: np.random.Generator) -> Covered:
    placing = _placed(face, rng, rng.normal(0, 0.7))
    width = rng.uniform(0.6, 1.5) * face.eye_distance
    head = strokes([_at([(0, 0), (0, rng.uniform(0.01, 0.7))], placing)], width)
    opacity = np.maximum(head, strokes([_at([(0, 0), (0, 4)], placing)], width / 2))
    return _filled(face, _any_colour(rng), opacity, 0.5 + 0.5 * blur(opacity, 6) + 0.08 * mottle(rng, 100))


def board(face: Portrait, rng: np.random.Generator) -> Covered:
    """A bar, a caption, a cup, a phone or a sheet of paper: plain, or patterned."""
    placing = _placed(face, rng, rng.normal(0, rng.choice([0.03, 0.8])))
    x, y = rng.uniform(0.5, 2.2), rng.uniform(0.15, 0.7)
    opacity = polygon(_at([(-x, -y), (x, -y), (x, y), (-x, y)], placing))
    return _filled(
        face, _any_colour(rng), opacity, 1 + rng.choice([0, 0.1, 0.4]) * mottle(rng, int(rng.integers(4, 50)))
    )


def mask(face: Portrait, rng: np.random.Generator) -> Covered:
    top = [[116, 120, 197, 349, 345], [123, 101, 5, 330, 352], [147, 205, 2, 425, 376]][rng.integers(3)]
    opacity = polygon(face.vertices[[*top, 323, 288, 365, 378, 152, 149, 136, 58, 93]] + (0, 1, 0))
    colour = _any_colour(rng) if rng.random() < 0.6 else np.array([150, 190, 220]) * rng.uniform(0.7, 1.1)
    return _filled(face, colour, opacity, 0.7 + 0.3 * blur(opacity, 8) + rng.uniform(0, 0.1) * mottle(rng, 40, 5))


def sunglasses(face: Portrait, rng: np.random.Generator) -> Covered:
    right, left = lens_outlines(face, rng)
    frame = strokes([right, left, np.array([right[23], left[23]])], 3)
    opacity = (polygon(right) + polygon(left) + frame).clip(0, 1)
    return _filled(face, rng.uniform(5, 35, 3), opacity, 1 + 0.4 * mottle(rng, 16))


def picture_edge(face: Portrait, rng: np.random.Generator) -> Covered:
    """Beyond the picture, the tracker's windows are black."""
    x, y = face.around(rng.choice([13, 2, 17, 152]) if (below := rng.random() < 0.65) else rng.choice([151, 9, 168, 6]))
    beyond = (y + float(rng.normal(0, 0.1)) * x + float(rng.normal(0, 0.1))) * (1 if below else -1)
    opacity = ramp(beyond, 0, 0.02)
    return face.painted(np.zeros(3), opacity), opacity


def random_cover(face: Portrait, rng: np.random.Generator) -> Covered:
    covers = [hand, hand, hand, hand, microphone, microphone, board, board, board, mask, sunglasses, picture_edge]
    return covers[rng.integers(len(covers))](face, rng)


def share_hidden(opacity: np.ndarray, places: np.ndarray) -> float:
    x, y = places[:, :2].clip(0, SIZE - 1).astype(np.float32).T[:, None].copy()
    return float(cv2.remap(opacity, x, y, cv2.INTER_LINEAR).mean())
