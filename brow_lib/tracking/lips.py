"""Whether the lips are parted, in every frame and from the pixels alone.

In speech the lips meet for a frame or two, mostly between two key frames. And the mesh parts full lips that are closed,
which its layers then show too. A small convolutional network, stored with the appearance head, has neither fault.
"""

import cv2
import numpy as np

from brow_lib.tracking.appearance import Head
from brow_lib.tracking.convolutions import convolved
from brow_lib.tracking.mesh import VIEW_SIZE

PATCH_SIZE = (45, 37)  # pixels of the upright view, across and down
LAYERS = ((5, 2, 12), (3, 2, 24), (3, 1, 32))


def lips_patch(grey_view: np.ndarray, middle: np.ndarray, mirrored: bool = False) -> np.ndarray:
    """Mirrored when the mesh's picture is, so that a video and its mirror image score alike."""
    patch = cv2.getRectSubPix(grey_view, PATCH_SIZE, middle.clip(0, VIEW_SIZE - 1).tolist())
    return patch[:, ::-1] if mirrored else patch


def parted_logits(head: Head, patches: np.ndarray) -> np.ndarray:
    """One for each patch."""
    rows = convolved(patches, LAYERS, head, "lips").mean(axis=2).reshape(len(patches), -1)
    return rows @ head["lips_output_weights"] + head["lips_output_bias"]
