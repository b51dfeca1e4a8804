"""The brow paper's registration (section 2). Points are P1-P8, with shape (frames, 8, 2)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from brow_lib.core.errors import MeasureError
from brow_lib.core.points import PAPER_POINTS, STABILISED_SIGNALS
from brow_lib.core.timeline import longest_stretch
from brow_lib.core.tracks import Source, Track

# The inner eye corners and the nasal spine of the standard face, in eye distances. As the paper says, any
# expressionless face would do; this is the London Set's average, rounded.
STANDARD_FACE = np.array([[-0.275, 0.0], [0.275, 0.0], [0.0, 0.6]])

BROW_RATE = 25.0  # the parameters count frames, so every clip is brought to one rate; the paper gives none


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


def smooth_five_frames(values: np.ndarray) -> np.ndarray:
    """The mean over frames t-2 to t+2, or over those of them that exist (Valstar et al., section 2)."""
    padded = np.pad(values.astype(float), [(2, 2)] + [(0, 0)] * (values.ndim - 1), constant_values=np.nan)
    return np.nanmean(sliding_window_view(padded, 5, axis=0), axis=-1)


def register(track: Track) -> tuple[np.ndarray, np.ndarray]:
    """Times, and P1-P8 at them: smoothed over five frames, then mapped by T1 and T2.

    As in the paper, the cylinder tracker's stabilised view takes the place of T1.
    """
    if track.source is Source.CYLINDER and set(STABILISED_SIGNALS) <= set(track.signals):
        stabilised = np.column_stack([track.signals[name] for name in STABILISED_SIGNALS]).reshape(len(track), -1, 2)
        times, points = longest_stretch(track, stabilised[:, : len(PAPER_POINTS)], BROW_RATE)
        return times, to_standard_face(smooth_five_frames(points))
    times, points = longest_stretch(track, track.select(PAPER_POINTS), BROW_RATE)
    return times, to_standard_face(to_first_frame(smooth_five_frames(points)))
