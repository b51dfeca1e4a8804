"""Keeping an eye on someone who is not measured, so that they are never taken for someone who is."""

import cv2
import numpy as np

from brow_lib.core.tracks import Source
from brow_lib.io.frames import Frame
from brow_lib.tracking.sighting import Sighting
from brow_lib.tracking.windows import Window

_SIZE = 24  # pixels of a glance at the face
_STILL, _STEADY = 0.8, 0.85  # correlations with the glance at the last key frame, and with the previous frame's


class Watcher:
    """A tracker of no points. It only says when the mesh should look again."""

    source = Source.UNKNOWN
    names: tuple[str, ...] = ()
    signals: tuple[str, ...] = ()
    bears_covers = True
    troubled = False

    def start(self, sighting: Sighting, points: np.ndarray | None) -> None:
        self._mesh = sighting.mesh
        self._key = self._latest = self._mesh.view.grey(sighting.frame, _SIZE)

    def follow(self, frame: Frame) -> Window:
        previous, self._latest = self._latest, self._mesh.view.grey(frame, _SIZE)
        self.troubled = _correlation(previous, self._latest) < _STEADY
        return self._mesh.window

    def is_still(self) -> bool:
        return _correlation(self._key, self._latest) > _STILL

    def confirm(self, sighting: Sighting) -> np.ndarray:
        self.start(sighting, None)
        return np.empty((0, 0))


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    return cv2.matchTemplate(one, other, cv2.TM_CCOEFF_NORMED).item()
