"""The brow paper's registration (section 2). Points are P1-P8, with shape (frames, 8, 2)."""

import numpy as np

from brow_lib.errors import MeasureError

# The inner eye corners and the nasal spine of the standard face, in eye distances. As the paper says, any
# expressionless face would do; this is the London Set's average, rounded.
STANDARD_FACE = np.array([[-0.275, 0.0], [0.275, 0.0], [0.0, 0.6]])


def referential_points(points: np.ndarray) -> np.ndarray:
    """P5, P6 and the nasal spine N, midway between the nostrils."""
    return np.stack([points[..., 4, :], points[..., 5, :], points[..., 6:8, :].mean(axis=-2)], axis=-2)


def to_first_frame(points: np.ndarray) -> np.ndarray:
    """T1: each frame's affine map that puts its referential points where the first frame has them."""
    return _affine(points, referential_points(points), referential_points(points[0]))


def to_standard_face(points: np.ndarray) -> np.ndarray:
    """T2: the one affine map that puts the first frame's referential points on the standard face's."""
    return _affine(points, referential_points(points[0]), STANDARD_FACE)


def _affine(points: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    def with_ones(places: np.ndarray) -> np.ndarray:
        return np.concatenate([places, np.ones((*places.shape[:-1], 1))], axis=-1)

    if (np.abs(np.linalg.det(with_ones(source))) < 1e-12).any():
        raise MeasureError("the inner eye corners and the nose lie on one line, so the points are not a face's")
    return with_ones(points) @ (np.linalg.inv(with_ones(source)) @ target)
