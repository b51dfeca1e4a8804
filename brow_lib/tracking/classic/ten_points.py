"""What the brow paper's two trackers share. The mesh never moves their points: it only says when they are lost."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import cv2
import numpy as np

from brow_lib.core.points import TEN_POINTS
from brow_lib.io.frames import Frame
from brow_lib.tracking.mesh import VIEW_EYE_DISTANCE, Sighting
from brow_lib.tracking.windows import Window, transform, untransform

_MAX_DRIFT = 0.3 * VIEW_EYE_DISTANCE  # of any one point from the mesh's; the mesh's own error stays under half of this
_JUMP_VIEW_SIZE = 64  # pixels of the view in which a jump is sought
_JUMP_TEMPLATE = slice(_JUMP_VIEW_SIZE // 4, 3 * _JUMP_VIEW_SIZE // 4)


class TenPointTracker(ABC):
    names: tuple[str, ...] = TEN_POINTS
    signals: tuple[str, ...] = ()
    tolerates_occlusion = False

    def __init__(self) -> None:
        self.needs_key_frame = False
        self._from_mesh: np.ndarray | None = None

    @abstractmethod
    def _begin(self, sighting: Sighting, points: np.ndarray) -> None:
        """Take the templates from the recording's first face."""

    @abstractmethod
    def _resume(self, sighting: Sighting, points: np.ndarray) -> None:
        """Find the same points again after a gap, from roughly where they are."""

    @abstractmethod
    def _step(self, frame: Frame, jump: np.ndarray) -> bool:
        """Move on to this frame, to which the head has roughly jumped by `jump` pixels. False if it is lost."""

    @abstractmethod
    def _state(self) -> tuple[np.ndarray, np.ndarray]:
        """The points in the picture, and the signals."""

    def start(self, sighting: Sighting, points: np.ndarray | None) -> None:
        if self._from_mesh is None:
            points = sighting.mesh.points[:10, :2] if points is None else points
            self._from_mesh = untransform(points, sighting.matrix) - _mesh_in_view(sighting)
            self._begin(sighting, points)
        else:
            self._resume(sighting, transform(_mesh_in_view(sighting) + self._from_mesh, sighting.matrix))
        self._steps, self._lost = [self._state()], False
        self._frame, self._window, self._points = sighting.frame, sighting.mesh.window, self._steps[0][0]

    def follow(self, frame: Frame) -> Window | None:
        if self._lost or not self._step(frame, _jump(self._frame, frame, self._window)):
            return None
        self._steps.append(self._state())
        self._window = self._window.shifted(np.median(self._steps[-1][0] - self._points, axis=0))
        self._frame, self._points = frame, self._steps[-1][0]
        return self._window

    def is_still(self) -> bool:
        return False

    def confirm(self, sighting: Sighting) -> Callable[[], np.ndarray]:
        points, signals = (np.array(column) for column in zip(*self._steps, strict=True))
        drift = untransform(points[-1], sighting.matrix) - _mesh_in_view(sighting) - self._from_mesh
        self._steps, self._lost = [], bool(np.hypot(*drift.T).max() > _MAX_DRIFT)
        self._window = sighting.mesh.window
        without_depth = np.pad(points, ((0, 0), (0, 0), (0, 1)), constant_values=np.nan)
        rows = np.hstack([without_depth.reshape(len(points), -1), signals])
        if self._lost:
            rows[:] = np.nan
        return lambda: rows

    def finish(self, rows: np.ndarray, confirmed: np.ndarray, is_repeat: np.ndarray) -> None:  # noqa: B027
        """The paper's trackers only look forwards."""


def _jump(before: Frame, after: Frame, window: Window) -> np.ndarray:
    """The face's shift, where dropped frames or a jerk make it too large for either tracker's own search."""
    face = window.grey(before, _JUMP_VIEW_SIZE)[_JUMP_TEMPLATE, _JUMP_TEMPLATE]
    scores = cv2.matchTemplate(window.grey(after, _JUMP_VIEW_SIZE), face, cv2.TM_CCOEFF_NORMED)
    shift = np.array(cv2.minMaxLoc(scores)[3]) - _JUMP_TEMPLATE.start
    return window.matrix(_JUMP_VIEW_SIZE)[:, :2] @ shift if np.abs(shift).max() > 1 else np.zeros(2)


def _mesh_in_view(sighting: Sighting) -> np.ndarray:
    return untransform(sighting.mesh.points[:10, :2], sighting.matrix)
