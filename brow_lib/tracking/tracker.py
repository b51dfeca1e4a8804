"""What every point tracker offers, and the record that it keeps."""

from array import array
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from brow_lib.core.tracks import Source
from brow_lib.io.frames import Frame
from brow_lib.tracking.sighting import Sighting
from brow_lib.tracking.windows import Window


@dataclass(frozen=True)
class Moment:
    """A frame, and its place in the recording."""

    frame: Frame
    previous: Frame
    row: int
    is_key: bool  # whether it is the networks' turn
    is_last: bool


class Tracker(Protocol):
    """Follows points through stretches of frames. Finding the face and noticing its loss are not its job."""

    source: Source
    names: tuple[str, ...]
    signals: tuple[str, ...]
    bears_covers: bool  # whether it can go on while part of the face is covered
    troubled: bool  # asks for a key frame at once

    def start(self, sighting: Sighting, points: np.ndarray | None) -> None:
        """Begin a stretch, from the ten points if they are given."""

    def follow(self, frame: Frame) -> Window | None:
        """Step to the next frame. Gives the window in which the mesh should be, or None if the face is lost."""

    def is_still(self) -> bool:
        """Whether so little has changed since the last key frame that the next can wait."""

    def confirm(self, sighting: Sighting) -> np.ndarray:
        """At a key frame, a row for each frame since the last: x, y and depth of each point, then the signals."""


class Rows:
    """Equal rows of float32 in one growing buffer: an hour of small arrays would take several times the memory."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._values = array("f")

    def __len__(self) -> int:
        return len(self._values) // self._width

    def extend(self, rows: np.ndarray) -> None:
        self._values.frombytes(rows.astype(np.float32).tobytes())

    def pad_to(self, count: int) -> None:
        self.extend(np.full((count - len(self), self._width), np.nan, np.float32))

    def array(self) -> np.ndarray:
        return np.frombuffer(self._values, np.float32).reshape(-1, self._width)
