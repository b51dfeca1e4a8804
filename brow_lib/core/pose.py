"""Undoing the head's pose in 3D: from points in the picture to points on an upright face, in eye distances."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from brow_lib.core.errors import MeasureError
from brow_lib.core.points import both, mean_shape
from brow_lib.core.tracks import Track

# Each part's weight in the fit, along x and along y: how well it stays put on the skull, whatever the expression.
_RIGIDITY = {
    "eye_inner": (1.0, 1.0),
    "eye_outer": (1.0, 1.0),
    "nose_bridge": (1.0, 0.4),  # the mesh lifts it by a fifth of a brow raise
    "nose_tip": (1.0, 0.7),
    "temple": (0.2, 0.3),
    "nostril": (0.4, 0.4),
    "brow_outer": (0.4, 0.0),
}
_CHUNK_FRAMES = 2000  # frames at a time, so that memory does not grow with the recording
_MAX_SHAPE_FRAMES = 300  # frames from which the shape of a person's head is learned
_LID_SPREAD = 0.012  # change in the eyes' opening, over the span of their outer corners, that leaves 1/e of the weight
_MIN_CORNER_WEIGHT = 0.02  # keeps the fit determined through a blink
_MIN_NOSTRIL_DROP = 0.3  # the nostrils' doubled drop below the inner eye corners, over their span; about 2.4 on a face
_FIT_STEPS, _FIT_DAMPING, _MAX_STEP_RADIANS = 6, 0.003, 0.3  # of the Gauss-Newton fit


@dataclass(frozen=True)
class Frontal:
    """A track's points as seen from in front of the face, and the head's pose that was removed."""

    points: np.ndarray  # (frames, points, 2), with x towards the subject's left and y down
    angles: np.ndarray  # (frames, 3): yaw (towards the subject's left), pitch (up) and roll, in degrees


def undo_pose(track: Track) -> Frontal:
    """Fit a turned, scaled and shifted head to each frame, and read the points off it. Untracked frames are NaN.

    The head is the average face at first, and then this person's own. Depth is used where the track has it.
    """
    rows = np.flatnonzero(track.tracked)
    sample = rows[:: len(rows) // _MAX_SHAPE_FRAMES + 1]
    weights = np.array(
        [_RIGIDITY.get(name.removeprefix("right_").removeprefix("left_"), (0, 0)) for name in track.names]
    )
    flip = _handedness(track[sample])
    is_corner, corner_weight = np.array(["_eye_" in name for name in track.names]), _eye_corner_weight(track)

    def fitted(frames: np.ndarray, shape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        seen = track.points[frames].astype(float) * (flip, 1)
        frame_weights = np.tile(weights.astype(float), (len(frames), 1, 1))
        frame_weights[:, is_corner, 1] *= corner_weight[frames, None]
        if track.depth is None:
            return _fit_without_depth(seen, shape, frame_weights)
        return _fit_with_depth(np.dstack([seen, track.depth[frames]]), shape, frame_weights.min(axis=2))

    average = mean_shape(track.names)
    person_shape = np.ma.median(np.ma.masked_invalid(fitted(sample, average)[0]), axis=0).filled(average)
    points, angles = np.full(track.points.shape, np.nan, np.float32), np.full((len(track), 3), np.nan, np.float32)
    for frames in np.array_split(rows, len(rows) // _CHUNK_FRAMES + 1):
        upright, rotation = fitted(frames, person_shape)
        points[frames], angles[frames] = upright[..., :2], head_angles(rotation)
    return Frontal(points, angles)


def head_angles(rotation: np.ndarray) -> np.ndarray:
    """Yaw, pitch and roll in degrees, for rotations that pitch the head first, then yaw it, then roll it."""
    yaw = np.arcsin(rotation[:, 2, 0].clip(-1, 1))
    pitch, roll = -np.arctan2(rotation[:, 2, 1], rotation[:, 2, 2]), np.arctan2(rotation[:, 1, 0], rotation[:, 0, 0])
    return np.degrees(np.column_stack([yaw, pitch, roll]))


def _eye_corner_weight(track: Track) -> np.ndarray:
    """Each frame's weight for the eye corners' height, which falls as the eyes leave their usual opening.

    Trackers drag the corners down with a closing lid, by up to 4 mm, so every blink would look like a brow raise.
    """
    if not {*both("upper_lid", "lower_lid", "eye_outer"), "nose_tip"} <= set(track.names):
        return np.ones(len(track))
    opening = np.linalg.norm(track.select(both("upper_lid")) - track.select(both("lower_lid")), axis=2).mean(axis=1)
    opening /= np.linalg.norm(np.diff(track.select(both("eye_outer")), axis=1)[:, 0], axis=1) + 1e-9
    if np.isnan(opening).all():
        return np.ones(len(track))
    unusual = (opening - np.nanmedian(opening)) / _LID_SPREAD
    return np.nan_to_num(_MIN_CORNER_WEIGHT + np.exp(-(unusual**2)), nan=1.0)


def _handedness(track: Track) -> int:
    """-1 if the points were flipped without being renamed, or y runs up."""
    right, left, *nostrils = track.select(both("eye_inner", "nostril")).transpose(1, 0, 2)
    across, down = left - right, sum(nostrils) - left - right
    area = np.median(across[:, 0] * down[:, 1] - across[:, 1] * down[:, 0])
    if not abs(area) > _MIN_NOSTRIL_DROP * np.median((across**2).sum(axis=1)):
        raise MeasureError("the eye corners and nostrils are not placed as a face's are. Check the columns' names")
    return 1 if area > 0 else -1


def _fit_with_depth(seen: np.ndarray, shape: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weighted Procrustes alignment. Gives the points on the upright head, and the head's rotation.

    SciPy's `align_vectors` does the same, but for one frame a call.
    """
    weights = (weights * np.isfinite(seen).all(axis=2))[..., None]
    weights /= weights.sum(axis=1, keepdims=True)
    centre = (weights * shape).sum(axis=1, keepdims=True)
    seen = seen - (weights * np.nan_to_num(seen)).sum(axis=1, keepdims=True)
    u, spread, vt = np.linalg.svd((weights * np.nan_to_num(seen)).transpose(0, 2, 1) @ (shape - centre))
    u[..., 2] *= np.linalg.det(u @ vt)[:, None]
    scale = spread.sum(axis=1) / (weights * (shape - centre) ** 2).sum(axis=(1, 2))
    return seen @ (u @ vt) / np.maximum(scale, 1e-9)[:, None, None] + centre, u @ vt


def _fit_without_depth(seen: np.ndarray, shape: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `_fit_with_depth`, but from 2D points, by Gauss-Newton steps on a scaled orthographic view of `shape`."""
    known = np.isfinite(seen).all(axis=2)
    rigid = (weights.min(axis=2) * known)[..., None]
    centre = (rigid * np.nan_to_num(seen)).sum(axis=1, keepdims=True) / rigid.sum(axis=1, keepdims=True)
    model = shape - (rigid * shape).sum(axis=1, keepdims=True) / rigid.sum(axis=1, keepdims=True)
    level, roll = _levelled(seen - centre, model, rigid[..., 0])
    used = weights[0].max(axis=1) > 0
    rotation, scale, shift = _fit_view(level[:, used], model[:, used], (weights * known[..., None])[:, used])
    # Each point keeps the model's depth, so two equations give its other two coordinates.
    in_plane = (level - shift) / scale - model[..., 2:] * rotation[:, None, :2, 2]
    upright = in_plane @ np.linalg.inv(rotation[:, :2, :2]).transpose(0, 2, 1)
    rolled = Rotation.from_rotvec(np.outer(roll, (0, 0, 1))).as_matrix() @ rotation
    return np.dstack([upright, model[..., 2]]) + shape - model, rolled


def _levelled(seen: np.ndarray, model: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centred points without roll and at the model's size, so that their axes are the face's; and the roll.

    As complex numbers, a turn with a change of size is one factor, fitted by least squares.
    """
    flat, flat_model = seen @ (1, 1j), model[..., :2] @ (1, 1j)
    conjugate = flat_model.conj() * weights
    factor = (np.nan_to_num(flat) * conjugate).sum(axis=1) / (flat_model * conjugate).sum(axis=1)
    flat /= np.where(factor == 0, 1, factor)[:, None]
    return np.stack([flat.real, flat.imag], axis=2), np.angle(factor)


def _fit_view(seen: np.ndarray, model: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each frame's rotation, scale and shift that best lay the 3D `model` on the 2D points."""
    count, root = len(seen), np.sqrt(weights)
    rotation, scale, shift = np.tile(np.eye(3), (count, 1, 1)), np.ones((count, 1, 1)), np.zeros((count, 1, 2))
    for _ in range(_FIT_STEPS):
        x, y, z = np.moveaxis(scale * model @ rotation.transpose(0, 2, 1), 2, 0)
        zero, one = np.zeros_like(x), np.ones_like(x)
        # How a point's x and y change with a turn about each axis, with log scale, and with the two shifts.
        x_slopes = np.stack([zero, z, -y, x, one, zero], axis=2)
        y_slopes = np.stack([-z, zero, x, y, zero, one], axis=2)
        slopes = (np.stack([x_slopes, y_slopes], axis=2) * root[..., None]).reshape(count, -1, 6)
        error = ((np.nan_to_num(seen) - np.stack([x, y], axis=2) - shift) * root).reshape(count, -1, 1)
        transposed = slopes.transpose(0, 2, 1)
        step = np.linalg.solve(transposed @ slopes + _FIT_DAMPING * np.eye(6), transposed @ error)[..., 0]
        rotation = Rotation.from_rotvec(step[:, :3].clip(-_MAX_STEP_RADIANS, _MAX_STEP_RADIANS)).as_matrix() @ rotation
        scale, shift = scale * np.exp(step[:, 3, None, None]), shift + step[:, None, 4:]
    return rotation, scale, shift
