"""The face mesh: 468 vertices in 3D, for a face whose place is roughly known."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

from brow_lib.core.mean_face import mean_face
from brow_lib.core.points import MESH_VERTICES
from brow_lib.io.frames import Frame
from brow_lib.tracking.networks import network
from brow_lib.tracking.windows import Window, transform

MESH_SIZE = 192  # pixels
_MARGIN = 1.5  # the network was trained on windows this many times the face
_RIGHT_EYE_OUTER, _LEFT_EYE_OUTER = 33, 263
_RIGHT_EYE, _LEFT_EYE = [33, 133], [362, 263]
_RIGHT_SIDE, _LEFT_SIDE, _NOSE_RIDGE = [127, 234], [356, 454], [168, 6, 197, 195]
_NAMED = np.array([(group[0], group[-1]) for group in MESH_VERTICES.values()])
VIEW_EYE_DISTANCES = 3.0  # the width of the view in which motion is measured


@dataclass(frozen=True)
class Mesh:
    vertices: np.ndarray  # (468, 3) in pixels; z grows away from the camera
    score: float  # the network's logit that a face is there
    mirrored: bool = False
    layers: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)  # as the network gave them

    @property
    def is_face(self) -> bool:
        return self.score > 0

    @cached_property
    def points(self) -> np.ndarray:
        """The named points, in the order of `MESH_VERTICES`."""
        return self.vertices[_NAMED].sum(axis=1) / 2

    @property
    def pose(self) -> tuple[float, float, float]:
        """Yaw (towards the picture's right), pitch (up) and roll (clockwise), in degrees."""
        right, left = self.vertices[_RIGHT_SIDE].sum(axis=0), self.vertices[_LEFT_SIDE].sum(axis=0)
        across, ahead = left - right, self.vertices[_NOSE_RIDGE].sum(axis=0) - right - left
        roll = math.atan2(across[1], across[0])
        rise = ahead[0] * math.sin(roll) - ahead[1] * math.cos(roll)
        yaw = math.atan2(across[2], math.hypot(across[0], across[1]))
        return math.degrees(yaw), math.degrees(math.asin(rise / math.hypot(*ahead))), math.degrees(roll)

    @cached_property
    def view(self) -> Window:
        """A window set by the eyes alone, so that no expression changes its size."""
        right, left = self.vertices[_RIGHT_EYE].sum(axis=0) / 2, self.vertices[_LEFT_EYE].sum(axis=0) / 2
        across = left - right
        distance, angle = math.hypot(*across), math.atan2(across[1], across[0])
        x, y, _ = (left + right) / 2
        drop = 0.45 * distance
        return Window(x - drop * math.sin(angle), y + drop * math.cos(angle), VIEW_EYE_DISTANCES * distance, angle)

    @cached_property
    def window(self) -> Window:
        """Where to look for the same face next."""
        across = self.vertices[_LEFT_EYE_OUTER] - self.vertices[_RIGHT_EYE_OUTER]
        angle = math.atan2(across[1], across[0])
        axes = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
        upright = axes @ self.vertices[:, :2].T
        low, high = upright.min(axis=1), upright.max(axis=1)
        x, y = (low + high) / 2 @ axes
        return Window(x, y, _MARGIN * (high - low).max(), angle, self.mirrored)


def fit_mesh(frame: Frame, window: Window) -> Mesh:
    return mesh_in(window.rgb(frame, MESH_SIZE), window)


def mesh_in(picture: np.ndarray, window: Window) -> Mesh:
    """The mesh in the window's RGB cut-out."""
    outputs = network("face_landmark")(cv2.flip(picture, 1) if window.mirrored else picture)
    vertices = outputs["conv2d_21"].reshape(-1, 3).astype(float)
    if window.mirrored:
        vertices = vertices[mean_face()["opposite"]] * (-1, 1, 1) + (MESH_SIZE, 0, 0)
    vertices[:, :2] = transform(vertices[:, :2] - 0.5, window.matrix(MESH_SIZE))
    vertices[:, 2] *= window.side / MESH_SIZE
    return Mesh(vertices, outputs["conv2d_31"].item(), window.mirrored, outputs)


def settle_mesh(frame: Frame, window: Window) -> Mesh:
    """Fit from a rough window, then again from the mesh's own, until the start no longer shows.

    The network is not quite symmetric. It is shown every face with the brighter side on the same hand, so that a
    video and its mirror image are measured alike.
    """
    mesh = fit_mesh(frame, window)
    if not mesh.is_face:
        return mesh
    middle = mesh.view.grey(frame, 96)[32:72, 24:72]
    mesh = replace(mesh, mirrored=bool(middle[:, :24].mean() > middle[:, 24:].mean()))
    for _ in range(3):
        if mesh.is_face:
            mesh = fit_mesh(frame, mesh.window)
    return mesh
