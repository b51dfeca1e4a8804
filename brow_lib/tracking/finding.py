"""Finding the faces in a frame, small ones too, and looking for new ones as a recording goes on."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from heapq import nlargest
from itertools import cycle

import cv2
import numpy as np

from brow_lib.io.frames import Frame
from brow_lib.tracking.mesh import Mesh, network, settle_mesh
from brow_lib.tracking.windows import Window, transform

QUARTER_TURNS = (0.0, math.pi / 2, math.pi, -math.pi / 2)
_DETECTOR_SIZE = 128  # pixels of the detector's input
_MESH_MARGIN = 1.5  # the mesh's window, in sides of the detector's box
_BOX_MARGIN = 1.3  # the picture shown to the detector about a known face, in sides of the mesh's window
_MAX_SAME_FACE_DISTANCE = 0.25  # of a window's side: about a third of the face's width
_MIN_FACE_SCORE = 5.0  # logit; the detector fires on clutter now and then, and the mesh seldom agrees
_MIN_UPRIGHT_SCORE = 12.0  # logit; a clear face scores about 20, and one that is fitted upside down seldom this much

_TILE_STEP = 0.75  # of a tile's side, so that a small face lies whole in some tile
_MIN_TILE_SIDE = 200  # pixels; the faces found in smaller tiles would be too coarse to measure
_MAX_TURNED_TILES = 16  # only this many, the largest, are searched in a picture on its side
_MAX_SEARCHED_TILES = 8  # in one frame, besides the whole picture

# `Search` notices change in a thumbnail of the picture, whose pixels are called cells.
_THUMBNAIL_CELLS, _CELL_SAMPLES = 48, 4  # cells along the picture's longer side; pixels sampled along a cell
_MIN_CELL_CHANGE = 8  # grey levels by which a cell must differ from when it was last searched
_MIN_CHANGED_SHARE = 0.01  # share of a tile's cells; the smallest face that the detector finds covers twice this
_HEAD_MARGIN = 1.4  # sides of a face's window, within which changes are put down to that person's hair and neck


def find_faces(frame: Frame, known: Sequence[Window] = ()) -> list[Mesh]:
    """Every face in the frame but the `known`, the largest first, whichever way up the camera was."""
    faces = faces_in(frame, tiles(frame.size), known)
    for turn in QUARTER_TURNS[1:]:
        if known or _best_score(faces) > _MIN_UPRIGHT_SCORE:
            break
        turned = [replace(tile, angle=turn) for tile in tiles(frame.size)[:_MAX_TURNED_TILES]]
        faces = max(faces, faces_in(frame, turned), key=_best_score)
    return sorted(faces, key=lambda face: -face.view.side)


def faces_in(frame: Frame, searched: list[Window], known: Sequence[Window] = ()) -> list[Mesh]:
    faces: list[Mesh] = []
    found = list(known)
    for tile in searched:
        for window in _detect(frame, tile):
            if any(same_place(window, other) for other in found):
                continue
            mesh = settle_mesh(frame, window)
            if is_confident(mesh) and not any(same_place(mesh.window, other) for other in found):
                faces.append(mesh)
                found.append(mesh.window)
    return faces


def face_box(frame: Frame, near: Window) -> Window:
    """The detector network's own box, with its tilt, for the face that is known to be `near`."""
    around = Window(near.x, near.y, _BOX_MARGIN * near.side, quarter_turn(near.angle))
    boxes = (box for box in _detect(frame, around) if same_place(box, near))
    return next(boxes, near)


class Search:
    """Looks for faces as a recording goes on: only where the picture has changed, and a little at a time."""

    def __init__(self) -> None:
        self._size = (0, 0)
        self._turn = 0.0  # radians by which the latest faces lay from upright, in quarter turns
        self._whole_picture = cycle([True, False])
        self._other_turns = cycle(QUARTER_TURNS[1:])

    def new_faces(self, frame: Frame, known: list[Window], searching: bool) -> list[Mesh]:
        """Faces other than the `known`.

        While `searching`, it tries the whole picture and several tiles; otherwise the whole picture or one tile, in
        turn.
        """
        thumbnail = _thumbnail(frame)
        if frame.size != self._size:
            self._size, self._tiles = frame.size, tiles(frame.size)
            self._cells = [self._cells_of(tile) for tile in self._tiles]
            self._last_thumbnails = [thumbnail] * len(self._tiles)  # as each tile was when last searched
            faces = find_faces(frame, known)
        else:
            faces = faces_in(frame, self._worth_searching(thumbnail, known, searching), known)
            if faces and not known:  # search every tile, so that people who enter together are numbered together
                faces += faces_in(frame, self._turned(self._tiles), [face.window for face in faces])
        if faces and not known:
            self._turn = quarter_turn(faces[0].window.angle)
        return faces

    def _worth_searching(self, thumbnail: np.ndarray, known: list[Window], searching: bool) -> list[Window]:
        unexplained = np.ones(thumbnail.shape, bool)
        for window in known:
            unexplained[self._cells_of(replace(window, side=_HEAD_MARGIN * window.side))] = False

        def changed_share(index: int) -> float:
            cells = self._cells[index]
            changed = cv2.absdiff(thumbnail[cells], self._last_thumbnails[index][cells]) > _MIN_CELL_CHANGE
            return (changed & unexplained[cells]).mean()

        chosen = [0] if searching or next(self._whole_picture) else []
        if searching or not chosen:
            chosen += nlargest(_MAX_SEARCHED_TILES if searching else 1, range(1, len(self._tiles)), key=changed_share)
        chosen = [index for index in chosen if changed_share(index) > _MIN_CHANGED_SHARE]
        for index in chosen:
            self._last_thumbnails[index] = thumbnail
        windows = self._turned([self._tiles[index] for index in chosen])
        if not known:  # perhaps the camera is on its side
            windows.append(replace(self._tiles[0], angle=self._turn + next(self._other_turns)))
        return windows

    def _turned(self, windows: list[Window]) -> list[Window]:
        return [replace(window, angle=self._turn) for window in windows]

    def _cells_of(self, window: Window) -> tuple[slice, slice]:
        cell, half = max(self._size) / _THUMBNAIL_CELLS, window.side / 2
        rows, columns = (
            slice(max(0, int((middle - half) / cell)), max(0, int((middle + half) / cell) + 1))
            for middle in (window.y, window.x)
        )
        return rows, columns


def tiles(size: tuple[int, int]) -> list[Window]:
    """The whole frame, then overlapping tiles: the detector misses a face under a seventh of its picture."""
    width, height = size
    windows = [Window(width / 2, height / 2, max(size))]
    for side in (max(size) / 2, max(size) / 4, max(size) / 8):
        if side >= _MIN_TILE_SIDE:
            xs, ys = (_centres(length, side) for length in size)
            windows += [Window(x, y, side) for y in ys for x in xs]
    return windows


def is_confident(face: Mesh) -> bool:
    return face.score > _MIN_FACE_SCORE


def quarter_turn(angle: float) -> float:
    """The nearest of the ways up that a camera is held, in radians."""
    return QUARTER_TURNS[round(angle / QUARTER_TURNS[1]) % 4]


def same_place(one: Window, other: Window) -> bool:
    return math.hypot(one.x - other.x, one.y - other.y) < _MAX_SAME_FACE_DISTANCE * max(one.side, other.side)


def _best_score(faces: list[Mesh]) -> float:
    return max((face.score for face in faces), default=0.0)


def _centres(length: int, side: float) -> np.ndarray:
    if length <= side:
        return np.array([length / 2])
    return np.linspace(side / 2, length - side / 2, math.ceil((length - side) / (_TILE_STEP * side)) + 1)


def _thumbnail(frame: Frame) -> np.ndarray:
    width, height = (max(1, round(_THUMBNAIL_CELLS * side / max(frame.size))) for side in frame.size)
    sampled = cv2.resize(frame.luma, (_CELL_SAMPLES * width, _CELL_SAMPLES * height), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(sampled, (width, height), interpolation=cv2.INTER_AREA)


def _anchor_grid(cells: int, per_cell: int) -> np.ndarray:
    centres = (np.arange(cells) + 0.5) * _DETECTOR_SIZE / cells
    return np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2).repeat(per_cell, axis=0)


_DETECTOR_ANCHORS = np.vstack([_anchor_grid(16, 2), _anchor_grid(8, 6)])  # its boxes are offsets from these


def _detect(frame: Frame, tile: Window) -> Iterator[Window]:
    outputs = network("face_detection_short_range")(tile.rgb(frame, _DETECTOR_SIZE), black=-1.0)
    scores, boxes = outputs["classificators"].ravel(), outputs["regressors"][0]
    yielded: list[Window] = []
    for anchor in sorted(np.flatnonzero(scores > 0), key=lambda anchor: -scores[anchor]):
        box = boxes[anchor]
        x, y = transform(_DETECTOR_ANCHORS[anchor] + box[:2] - 0.5, tile.matrix(_DETECTOR_SIZE))
        right_eye, left_eye = box[4:6], box[6:8]
        angle = tile.angle + math.atan2(left_eye[1] - right_eye[1], left_eye[0] - right_eye[0])
        window = Window(x, y, _MESH_MARGIN * float(box[2:4].max()) * tile.side / _DETECTOR_SIZE, angle)
        if not any(same_place(window, other) for other in yielded):
            yielded.append(window)
            yield window
