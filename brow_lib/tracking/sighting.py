"""What a key frame shows of a face: its mesh, an upright view of it, and its brightness at each vertex."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from brow_lib.io.frames import Frame
from brow_lib.tracking.mesh import VIEW_EYE_DISTANCES, Mesh
from brow_lib.tracking.windows import untransform

VIEW_SIZE = 168
VIEW_EYE_DISTANCE = VIEW_SIZE / VIEW_EYE_DISTANCES
# Video's black is 16. The 8 keeps the noise of dark pixels from swamping their logarithm.
LOG_BRIGHTNESS = np.log((np.arange(256, dtype=np.float32) - 16).clip(0) + 8)


@dataclass(frozen=True, eq=False)
class Sighting:
    frame: Frame
    mesh: Mesh

    @cached_property
    def matrix(self) -> np.ndarray:
        """From the view's pixels to the picture's."""
        return self.mesh.view.matrix(VIEW_SIZE)

    @cached_property
    def grey(self) -> np.ndarray:
        return self.mesh.view.grey(self.frame, VIEW_SIZE)

    @cached_property
    def vertices(self) -> np.ndarray:
        """The mesh in the view's pixels."""
        return untransform(self.mesh.vertices[:, :2], self.matrix).astype(np.float32)

    @cached_property
    def log_grey(self) -> np.ndarray:
        """The view without pixel noise, on a scale where brighter light only adds a constant."""
        return cv2.LUT(cv2.GaussianBlur(self.grey, (5, 5), 1.1), LOG_BRIGHTNESS)

    @cached_property
    def shade(self) -> np.ndarray:
        x, y = self.vertices.T[:, None].copy()
        return cv2.remap(self.log_grey, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
