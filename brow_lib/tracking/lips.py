"""Whether the lips are parted, in every frame and from the pixels alone.

In speech the lips meet for a frame or two, mostly between two key frames. And the mesh parts full lips that are closed,
which its layers then show too. A small convolutional network, stored with the appearance head, has neither fault.
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from brow_lib.tracking.appearance import Head
from brow_lib.tracking.mesh import VIEW_SIZE, standardised

PATCH_SIZE = (45, 37)  # pixels of the upright view, across and down
LAYERS = ((5, 2, 12), (3, 2, 24), (3, 1, 32))  # each convolution's kernel size, stride and channels


def lips_patch(grey_view: np.ndarray, middle: np.ndarray, mirrored: bool = False) -> np.ndarray:
    """Mirrored when the mesh's picture is, so that a video and its mirror image score alike."""
    patch = cv2.getRectSubPix(grey_view, PATCH_SIZE, middle.clip(0, VIEW_SIZE - 1).tolist())
    return patch[:, ::-1] if mirrored else patch


def parted_logits(head: Head, patches: np.ndarray) -> np.ndarray:
    """One for each patch."""
    values = standardised(patches)[..., None]
    for number, (size, stride, _) in enumerate(LAYERS):
        windows = sliding_window_view(values, (size, size), axis=(1, 2))[:, ::stride, ::stride]
        weights = head[f"lips_weights_{number}"]
        sums = windows.reshape(-1, len(weights)) @ weights + head[f"lips_bias_{number}"]
        values = np.maximum(sums, 0).reshape(*windows.shape[:3], -1)
    rows = values.mean(axis=2).reshape(len(values), -1)
    return rows @ head["lips_output_weights"] + head["lips_output_bias"]
