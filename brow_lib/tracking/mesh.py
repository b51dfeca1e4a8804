"""Google's face networks, the mesh of 468 vertices that one of them fits, and what a key frame shows of a face."""

import math
import os
import struct
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from flatbuffers.table import Table

from brow_lib.core.points import MESH_VERTICES, mean_face
from brow_lib.io.downloads import face_model
from brow_lib.io.frames import Frame
from brow_lib.tracking.windows import Window, transform, untransform

# The view is the upright cut-out of a face in which motion is measured.
VIEW_SIZE = 168  # pixels
VIEW_EYE_DISTANCES = 3.0  # the view's width, in eye distances
VIEW_EYE_DISTANCE = VIEW_SIZE / VIEW_EYE_DISTANCES  # one eye distance, in the view's pixels
# Video's black is 16. The 8 keeps the noise of dark pixels from swamping their logarithm.
LOG_BRIGHTNESS = np.log((np.arange(256, dtype=np.float32) - 16).clip(0) + 8)

MESH_SIZE = 192  # pixels of the mesh network's input
_WINDOW_MARGIN = 1.5  # the network was trained on windows this many times the face
_RIGHT_EYE_OUTER, _LEFT_EYE_OUTER = 33, 263
_RIGHT_EYE, _LEFT_EYE = [33, 133], [362, 263]
_RIGHT_SIDE, _LEFT_SIDE, _NOSE_RIDGE = [127, 234], [356, 454], [168, 6, 197, 195]
_NAMED_VERTICES = np.array([(group[0], group[-1]) for group in MESH_VERTICES.values()])
# The tensors that are kept besides a network's own outputs: p_re_lu_6, p_re_lu_9 and p_re_lu_12.
# Their numbers cannot change, since the file is checked by its hash.
_INNER_LAYERS = {"face_landmark": [53, 83, 113]}
_STANDARD_ERROR_LOCK = threading.Lock()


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
        return self.vertices[_NAMED_VERTICES].sum(axis=1) / 2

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
        return Window(x, y, _WINDOW_MARGIN * (high - low).max(), angle, self.mirrored)


@dataclass(frozen=True, eq=False)
class Sighting:
    """What a key frame shows of a face: its mesh, an upright view, and its brightness at each vertex (`shade`)."""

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
    """Fit from a rough window, then again from the mesh's own, until the start no longer matters.

    The network is not quite symmetric. It is shown every face with its brighter half on the same side, so that a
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


class Network:
    def __init__(self, name: str) -> None:
        model = _with_outputs(face_model(name).read_bytes(), _INNER_LAYERS.get(name, []))
        self._interpreter = Interpreter(model_content=model, num_threads=1)
        with _STANDARD_ERROR_LOCK, _no_native_log():
            self._interpreter.allocate_tensors()
        self._input = self._interpreter.tensor(self._interpreter.get_input_details()[0]["index"])
        self._outputs = {output["name"]: output["index"] for output in self._interpreter.get_output_details()}
        self._lock = threading.Lock()

    def __call__(self, rgb: np.ndarray, black: float = 0.0) -> dict[str, np.ndarray]:
        """The outputs by name, for an 8-bit picture that is first scaled to run from `black` to 1."""
        with self._lock:
            cv2.addWeighted(rgb, (1 - black) / 255, rgb, 0, black, dst=self._input()[0], dtype=cv2.CV_32F)
            self._interpreter.invoke()
            return {name: self._interpreter.get_tensor(index) for name, index in self._outputs.items()}


@cache
def network(name: str) -> Network:
    return Network(name)


def _with_outputs(model: bytes, tensors: list[int]) -> bytes:
    """Append a longer list of outputs to a TFLite file, and point its graph at that list.

    Unpacking and repacking the file through LiteRT's schema does the same, but slows every start.
    """
    subgraphs_field, outputs_field = 8, 8  # each is the third field of its table in TFLite's schema
    root = Table(model, struct.unpack_from("<I", model)[0])
    graph = Table(model, root.Indirect(root.Vector(root.Offset(subgraphs_field))))
    field = graph.Offset(outputs_field)
    outputs = [*struct.unpack_from(f"<{graph.VectorLen(field)}i", model, graph.Vector(field)), *tensors]
    edited = bytearray(model + bytes(-len(model) % 4))
    struct.pack_into("<I", edited, graph.Pos + field, len(edited) - (graph.Pos + field))
    return bytes(edited) + struct.pack(f"<I{len(outputs)}i", len(outputs), *outputs)


@contextmanager
def _no_native_log() -> Iterator[None]:
    """LiteRT announces its back end on standard error and has no switch for it."""
    sys.stderr.flush()
    saved = os.dup(2)
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
