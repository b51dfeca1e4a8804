"""Looking for faces as a recording goes on: only where the picture has changed, and a little at a time."""

from dataclasses import replace
from heapq import nlargest
from itertools import cycle

import cv2
import numpy as np

from brow_lib.io.frames import Frame
from brow_lib.tracking.finder import QUARTER_TURNS, faces_in, find_faces, quarter_turn, tiles
from brow_lib.tracking.mesh import Mesh
from brow_lib.tracking.windows import Window

_CELLS, _SAMPLES = 48, 4  # of the thumbnail along the picture's longer side, and pixels sampled along a cell
_HUNTED_TILES = 8
_CHANGED = 8  # grey levels by which a cell must differ from when it was last searched
_LEAST_CHANGE = 0.01  # share of a tile's cells; the smallest face that the detector finds covers twice this
_HEAD = 1.4  # sides of a face's window, within which changes are put down to that person's hair and neck


class Search:
    def __init__(self) -> None:
        self._size = (0, 0)
        self._turn = 0.0  # radians by which the latest faces lay from upright, in quarter turns
        self._whole_picture = cycle([True, False])
        self._other_turns = cycle(QUARTER_TURNS[1:])

    def new_faces(self, frame: Frame, known: list[Window], hunting: bool) -> list[Mesh]:
        """Faces other than the `known`. A hunt takes in the whole picture and several tiles; a glance, one by turns."""
        thumbnail = _thumbnail(frame)
        if frame.size != self._size:
            self._size, self._tiles = frame.size, tiles(frame.size)
            self._cells = [self._cells_of(tile) for tile in self._tiles]
            self._searched = [thumbnail] * len(self._tiles)
            faces = find_faces(frame, known)
        else:
            faces = faces_in(frame, self._worth_searching(thumbnail, known, hunting), known)
            if faces and not known:  # whoever came with them should be numbered with them
                faces += faces_in(frame, self._turned(self._tiles), [face.window for face in faces])
        if faces and not known:
            self._turn = quarter_turn(faces[0].window.angle)
        return faces

    def _worth_searching(self, thumbnail: np.ndarray, known: list[Window], hunting: bool) -> list[Window]:
        unexplained = np.ones(thumbnail.shape, bool)
        for window in known:
            unexplained[self._cells_of(replace(window, side=_HEAD * window.side))] = False

        def change(index: int) -> float:
            cells = self._cells[index]
            return (
                (cv2.absdiff(thumbnail[cells], self._searched[index][cells]) > _CHANGED) & unexplained[cells]
            ).mean()

        chosen = [0] if hunting or next(self._whole_picture) else []
        if hunting or not chosen:
            chosen += nlargest(_HUNTED_TILES if hunting else 1, range(1, len(self._tiles)), key=change)
        chosen = [index for index in chosen if change(index) > _LEAST_CHANGE]
        for index in chosen:
            self._searched[index] = thumbnail
        windows = self._turned([self._tiles[index] for index in chosen])
        if not known:  # perhaps the camera is on its side
            windows.append(replace(self._tiles[0], angle=self._turn + next(self._other_turns)))
        return windows

    def _turned(self, windows: list[Window]) -> list[Window]:
        return [replace(window, angle=self._turn) for window in windows]

    def _cells_of(self, window: Window) -> tuple[slice, slice]:
        cell, half = max(self._size) / _CELLS, window.side / 2
        rows, columns = (
            slice(max(0, int((middle - half) / cell)), max(0, int((middle + half) / cell) + 1))
            for middle in (window.y, window.x)
        )
        return rows, columns


def _thumbnail(frame: Frame) -> np.ndarray:
    width, height = (max(1, round(_CELLS * side / max(frame.size))) for side in frame.size)
    sampled = cv2.resize(frame.luma, (_SAMPLES * width, _SAMPLES * height), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(sampled, (width, height), interpolation=cv2.INTER_AREA)
