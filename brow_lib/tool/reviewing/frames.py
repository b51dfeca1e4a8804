"""A face's frames as the page shows them. They are decoded here, so each is exact and needs no browser's codec."""

import base64
import threading
from typing import Any

import cv2
import numpy as np
from scipy.ndimage import uniform_filter1d

from brow_lib.core.errors import InputError
from brow_lib.core.points import TEN_POINTS
from brow_lib.core.tracks import SeenFace, Track, interpolate
from brow_lib.io.frames import SAME_TIME
from brow_lib.io.video import Footage, read_sound
from brow_lib.tool.study.records import Face
from brow_lib.tool.study.store import Study
from brow_lib.tracking.sources import is_footage

Json = dict[str, Any]
_WHOLE_SIDE = 960  # pixels, at most
_CLOSE_SIDE = 560  # pixels
_STILL_SIDE = 280  # pixels
_CLOSE_UP = 1.9  # its side, over that of the box around brows and lip corners
_STEADIED = 1.5  # seconds over which a close-up's movement is smoothed, so that nods still show
_WITH_HAIR, _BOX = 1.8, 1.3  # the sides of a still by which someone is recognised and of a box, over the face's width
_BOX_COLOUR = (255, 209, 102)  # as in player.js
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 85)


class FrameSource:
    """Call `open` first. Afterwards `note` says why there is no picture, if there is none."""

    def __init__(self, study: Study, face: Face) -> None:
        self._study = study
        self._face = face
        self._lock = threading.Lock()
        self._is_open = False
        self._playing: Footage | None = None
        self._browsing: Footage | None = None  # stills would make the other one lose its place
        self.note = ""

    def open(self) -> None:
        with self._lock:
            if self._is_open:
                return
            self.track = self._study.track(self._face)
            self._squares = _close_ups(self.track)
            try:
                self._path = self._face.row.locate()
                if is_footage(self._path):
                    # Assigned last, so that nothing plays if either fails to open.
                    playing = Footage(self._path, self._face.settings)
                    self._browsing = Footage(self._path, self._face.settings)
                    self._playing = playing
                elif not self.track.names:
                    self.note = "This input holds neither a picture nor points."
            except InputError as error:
                self.note = str(error)
            self._is_open = True

    def frames(self, first: int, count: int, close: bool) -> list[Json]:
        """From this row of the track on."""
        rows = range(first, min(first + count, len(self.track)))
        side = _CLOSE_SIDE if close or not self._playing else None
        return [self._shown(row, self._playing, side) for row in rows]

    def still(self, time: float) -> Json:
        """A small close-up at this time in seconds."""
        row = max(0, int(np.searchsorted(self.track.times, time + SAME_TIME)) - 1)
        return self._shown(row, self._browsing, _STILL_SIDE) | {"names": self.track.names}

    def portrait(self) -> Json:
        """A still from the middle of the time in which the face was seen."""
        times = self.track.times[self.track.tracked]
        return self.still(times[len(times) // 2])

    def sound(self, start: float, seconds: float) -> np.ndarray:
        if not self._playing or self._path.is_dir() or self._face.settings.slow_motion != 1:
            return np.zeros(0, np.int16)
        return read_sound(self._path, start, seconds)

    def _shown(self, row: int, footage: Footage | None, side: int | None) -> Json:
        """A close-up with this side or, without one, the whole picture. Points are in its pixels."""
        picture = footage.frame_at(self.track.times[row]).rgb() if footage else None
        if picture is not None and side is None:
            corner = np.zeros(2)
            scale = min(1.0, _WHOLE_SIDE / max(picture.shape))
        else:
            corner = self._squares[row, :2]
            width = max(2, round(self._squares[row, 2]))
            scale = (side or _CLOSE_SIDE) / width
            if picture is not None:
                picture = cv2.warpAffine(picture, np.column_stack([np.eye(2), -corner]), (width, width))
        points = ((self.track.points[row].astype(float) - corner + 0.5) * scale).round(1)
        shown = {
            "number": int(self.track.frames[row]),
            "time": float(self.track.times[row]),
            "size": (side, side),
            "points": [point.tolist() if np.isfinite(point).all() else None for point in points],
        }
        if picture is None:
            return shown
        method = cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=method)
        return shown | {"size": (picture.shape[1], picture.shape[0]), "picture": _jpeg_address(picture)}


def seen_face_still(footage: Footage, seen: SeenFace, is_whole: bool) -> Json:
    """A close-up of a face that need not have been measured; or the whole picture, with a box around that face."""
    picture = np.ascontiguousarray(footage.frame_at(seen.time).rgb())
    middle = np.array([seen.x, seen.y])
    if is_whole:
        scale = _CLOSE_SIDE / max(picture.shape)
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        corners = [np.round(scale * (middle + way * _BOX * seen.width / 2)).astype(int).tolist() for way in (-1, 1)]
        cv2.rectangle(picture, corners[0], corners[1], _BOX_COLOUR, 2)
    else:
        width = int(np.clip(_WITH_HAIR * seen.width, 2, max(picture.shape)))
        picture = cv2.warpAffine(picture, np.column_stack([np.eye(2), width / 2 - middle]), (width, width))
        method = cv2.INTER_AREA if width > _STILL_SIDE else cv2.INTER_LINEAR
        picture = cv2.resize(picture, (_STILL_SIDE, _STILL_SIDE), interpolation=method)
    return {"picture": _jpeg_address(picture)}


def _jpeg_address(picture: np.ndarray) -> str:
    _, encoded = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), _JPEG)
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.tobytes()).decode()}"


def _close_ups(track: Track) -> np.ndarray:
    """For each row, the left, top and side in pixels of a square around the face. It glides across gaps."""
    if not track.names:
        return np.ones((len(track), 3))
    points = track.select(name for name in TEN_POINTS if name in track.names)
    low, high = points.min(axis=1), points.max(axis=1)
    side = _CLOSE_UP * (high - low).max(axis=1, keepdims=True)
    corner = (low + high - side) / 2
    squares = interpolate(track.times, np.hstack([corner, side]), track.times)
    steadied_rows = max(1, round(_STEADIED / (track.step or 1)))
    return uniform_filter1d(squares, steadied_rows, axis=0, mode="nearest")
