"""Training the Gabor point detector on photos with known points."""

from collections.abc import Sequence

import cv2
import numpy as np

from brow_lib.core.points import TEN_POINTS
from brow_lib.io.frames import Frame
from brow_lib.learn.gentle_boost import GentleBoostClassifier
from brow_lib.tracking.classic.gabor import BOX_SIZE, PARTS, PATCH, Models, PointModel, mirror, responses
from brow_lib.tracking.windows import Window, untransform

_STUMPS = 200
_COPIES = 3  # of each side of each photo
_EXTRA_SPREAD = 2.0  # pixels of deviation added to the training photos', for the poses and expressions that they lack
_POSITIVE_OFFSETS = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])
_NEAR_COUNT, _FAR_COUNT = 10, 10  # negatives: just off the point, and anywhere in its region
_NEAR_PIXELS, _FAR_SPREADS = (3, 6), 5  # how far off each kind lies
_BOX_SCALES, _BOX_TILT = (0.92, 1.08), 0.05  # the tilt is a deviation in radians
_BLURS, _NOISES = (0.2, 1.0), (0, 3)  # ranges of deviations, in pixels and in grey levels


def train_models(photos: Sequence[tuple[Frame, Window, np.ndarray]], seed: int = 0) -> Models:
    """A model for each part, from photos that each come with their face box and their ten points."""
    rng = np.random.default_rng(seed)
    sides = [
        _sides(box.grey(frame, BOX_SIZE), untransform(points, box.matrix(BOX_SIZE))) for frame, box, points in photos
    ]
    places = np.array([points for pair in sides for _, points in pair])
    centres, spreads = places.mean(axis=0), np.hypot(places.std(axis=0), _EXTRA_SPREAD)
    rows: list[list[np.ndarray]] = [[] for _ in PARTS]
    for frame, box, points in list(photos) * _COPIES:
        for grey, side_points in _sides(*_degraded(frame, box, points, rng)):
            maps = responses(grey)
            for examples, point, spread in zip(rows, side_points, spreads, strict=True):
                x, y = _candidates(point, spread, rng).T[..., None, None]
                examples.append(maps[:, y + PATCH[:, None], x + PATCH].transpose(1, 0, 2, 3))
    return dict(zip(PARTS, map(_boost, rows, centres, spreads), strict=True))


def _sides(grey: np.ndarray, points: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The box and its mirror image, each with the five points on the picture's left."""
    right, left = ([TEN_POINTS.index(f"{side}_{part}") for part in PARTS] for side in ("right", "left"))
    return [(grey, points[right]), (grey[:, ::-1], mirror(points[left]))]


def _degraded(frame: Frame, box: Window, points: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A studio photo as a video might show it: in a less exact box, blurred and noisy."""
    box = Window(box.x, box.y, box.side * rng.uniform(*_BOX_SCALES), box.angle + rng.normal(0, _BOX_TILT))
    grey = cv2.GaussianBlur(box.grey(frame, BOX_SIZE), (0, 0), rng.uniform(*_BLURS))
    grey = (grey + rng.normal(0, rng.uniform(*_NOISES), grey.shape)).clip(0, 255).astype(np.uint8)
    return grey, untransform(points, box.matrix(BOX_SIZE))


def _candidates(point: np.ndarray, spread: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The pixels to train on: the positives on the point first, then the negatives around it."""
    near = rng.uniform(*_NEAR_PIXELS, _NEAR_COUNT)
    far = rng.uniform(_NEAR_PIXELS[1], _FAR_SPREADS * spread.max(), _FAR_COUNT)
    distances = np.concatenate([near, far])
    away = distances * np.exp(2j * np.pi * rng.random(len(distances)))
    return np.rint(point + np.vstack([_POSITIVE_OFFSETS, np.column_stack([away.real, away.imag])])).astype(int)


def _boost(examples: list[np.ndarray], centre: np.ndarray, spread: np.ndarray) -> PointModel:
    patches = np.concatenate(examples)
    positive = np.tile(np.arange(len(examples[0])) < len(_POSITIVE_OFFSETS), len(examples))
    boosted = GentleBoostClassifier(_STUMPS, max_bins=32).fit(patches.reshape(len(patches), -1), positive)
    response, down, across = np.unravel_index(boosted.features_, patches.shape[1:])
    taps = np.column_stack([response, PATCH[down], PATCH[across]])
    return PointModel(centre, spread, taps, boosted.thresholds_, boosted.values_)
