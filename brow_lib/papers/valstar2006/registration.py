"""Section 2: removing the head's motion, and the differences between faces, from the points P1-P8."""

import numpy as np
from scipy.ndimage import convolve1d

from brow_lib.core.errors import MeasureError
from brow_lib.core.points import PAPER_POINTS, STABILISED_SIGNALS
from brow_lib.core.tracks import Source, Track, longest_stretch
from brow_lib.papers.valstar2006.settings import OUR_READING, BrowSettings

# The inner eye corners and the nasal spine of the standard face, in eye distances. As the paper says, any
# expressionless face would do; this is the London Set's average, rounded.
STANDARD_FACE = np.array([[-0.275, 0.0], [0.275, 0.0], [0.0, 0.6]])
_FROM_THE_LEFT = [3, 2, 1, 0, 5, 4, 7, 6]  # with the sides swapped, T2 mirrors the face


def register(track: Track, settings: BrowSettings = OUR_READING) -> tuple[np.ndarray, np.ndarray]:
    """P1-P8 of a track, smoothed and then mapped by T1 and T2 (section 2).

    As in the paper, the cylinder tracker's stabilised view takes the place of T1.

    Parameters
    ----------
    track : Track
        Only its longest stretch without a gap is used.
    settings : BrowSettings

    Returns
    -------
    times : ndarray of shape (frames,)
        Seconds, at the settings' frame rate.
    points : ndarray of shape (frames, 8, 2)
        Eye distances.
    """
    is_stabilised = track.source is Source.CYLINDER and set(STABILISED_SIGNALS) <= set(track.signals)
    if is_stabilised:
        points = np.column_stack([track.signals[name] for name in STABILISED_SIGNALS]).reshape(len(track), -1, 2)
    else:
        points = track.select(PAPER_POINTS)
    numbering = _FROM_THE_LEFT if settings.first_brow == "left" else range(len(PAPER_POINTS))
    times, points = longest_stretch(track, points[:, numbering], settings.frame_rate)
    smoothed = moving_average(points, settings.smoothing_frames)
    return times, to_standard_face(smoothed if is_stabilised else to_first_frame(smoothed))


def moving_average(values: np.ndarray, frames: int) -> np.ndarray:
    """The mean over the frames about each, or over those of them that exist (section 2).

    Parameters
    ----------
    values : ndarray of shape (frames, ...)
    frames : int
        An odd number. The paper's 5 are t-2 to t+2.

    Returns
    -------
    ndarray
        Of the same shape and unit.
    """
    window = np.ones(frames)
    sums = convolve1d(values.astype(float), window, axis=0, mode="constant")
    return sums / convolve1d(np.ones(values.shape), window, axis=0, mode="constant")


def referential_points(points: np.ndarray) -> np.ndarray:
    """The three points that the paper takes as rigid (section 2).

    Parameters
    ----------
    points : ndarray of shape (..., 8, 2)
        P1-P8.

    Returns
    -------
    ndarray of shape (..., 3, 2)
        The inner eye corners P5 and P6, and the nasal spine N, midway between the nostrils P7 and P8.
    """
    nasal_spine = points[..., 6:8, :].mean(axis=-2)
    return np.stack([points[..., 4, :], points[..., 5, :], nasal_spine], axis=-2)


def to_first_frame(points: np.ndarray) -> np.ndarray:
    """T1: each frame's affine map that puts its referential points where the first frame has them (section 2).

    Parameters
    ----------
    points : ndarray of shape (frames, 8, 2)
        P1-P8, in pixels.

    Returns
    -------
    ndarray of shape (frames, 8, 2)
        Pixels of the first frame.
    """
    return _map_affinely(points, referential_points(points), referential_points(points[0]))


def to_standard_face(points: np.ndarray) -> np.ndarray:
    """T2: the one affine map that puts the first frame's referential points on the standard face's (section 2).

    Parameters
    ----------
    points : ndarray of shape (frames, 8, 2)
        P1-P8, in pixels.

    Returns
    -------
    ndarray of shape (frames, 8, 2)
        Eye distances.
    """
    return _map_affinely(points, referential_points(points[0]), STANDARD_FACE)


def _map_affinely(points: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """`points` under the affine map that takes the three `source` points to the three `target` points."""
    if (np.abs(np.linalg.det(_homogeneous(source))) < 1e-12).any():
        raise MeasureError("the inner eye corners and the nose lie on one line, so the points are not a face's")
    return _homogeneous(points) @ (np.linalg.inv(_homogeneous(source)) @ target)


def _homogeneous(points: np.ndarray) -> np.ndarray:
    return np.concatenate([points, np.ones((*points.shape[:-1], 1))], axis=-1)
