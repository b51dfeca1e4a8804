"""Eyes that look aside or shut, which photos of people who face a camera seldom show."""

from dataclasses import replace

import cv2
import numpy as np

from training.portraits import PIXELS, Portrait, ramp

# Each eye's lids as mesh vertices, from corner to corner.
_UPPER_LIDS = [[33, 246, 161, 160, 159, 158, 157, 173, 133], [362, 398, 384, 385, 386, 387, 388, 466, 263]]
_LOWER_LIDS = [[33, 7, 163, 144, 145, 153, 154, 155, 133], [362, 382, 381, 380, 374, 373, 390, 249, 263]]
_GLANCE_SD, _MAX_GLANCE = np.array([0.14, 0.05]), 0.26  # eye widths, across and down
_LID_HEIGHTS = (0.25, 0.45)  # eye widths of skin above the lashes, which stretch as the lid comes down
_WINK_CHANCE = 0.15


def with_glance(face: Portrait, rng: np.random.Generator) -> Portrait:
    """Both irises slide the same way between the lids."""
    shift = rng.normal(0, _GLANCE_SD).clip(-_MAX_GLANCE, _MAX_GLANCE)
    source, rows = PIXELS.copy(), PIXELS[..., 1]
    for side in (0, 1):
        upper, lower, across, width = _eye(face, side)
        inside = ramp(rows - upper, -0.5, 1) * ramp(lower - rows, -0.5, 1) * ramp(np.abs(across), 0.5, 0.25)
        source -= (inside[..., None] * shift * width).astype(np.float32)
    return _remapped(face, source)


def with_lowered_lids(face: Portrait, rng: np.random.Generator) -> Portrait:
    """The upper lids come down part of the way or all of it, or only one does."""
    closure, height = min(1.0, rng.uniform(0.2, 1.4)), rng.uniform(*_LID_HEIGHTS)
    source, rows, vertices = PIXELS.copy(), PIXELS[..., 1], face.vertices.copy()
    for side in rng.choice(2, 1) if rng.random() < _WINK_CHANCE else (0, 1):
        upper, lower, _, width = _eye(face, side)
        drop, crease = closure * (lower - upper), upper - height * width
        on_lid = ((rows - crease) / (upper + drop - crease)).clip(0, 1) * ramp(rows - upper - drop, 1, 0)
        source[..., 1] -= on_lid * drop
        lid, below = _UPPER_LIDS[side], _LOWER_LIDS[side]
        vertices[lid] += closure * (vertices[below] - vertices[lid])
    return replace(_remapped(face, source), vertices=vertices)


def _eye(face: Portrait, side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """For each column of pixels, the rows of both lids and its place in eye widths from the middle; and that width."""
    columns = PIXELS[0, :, 0]
    upper, lower = (np.interp(columns, *face.vertices[lids[side], :2].T) for lids in (_UPPER_LIDS, _LOWER_LIDS))
    first, last = face.vertices[_UPPER_LIDS[side], 0][[0, -1]]
    width = max(float(last - first), 1.0)
    return upper, lower, (columns - (first + last) / 2) / width, width


def _remapped(face: Portrait, source: np.ndarray) -> Portrait:
    return replace(face, picture=cv2.remap(face.picture, source, None, cv2.INTER_LINEAR))
