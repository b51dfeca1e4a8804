"""A video or a folder of pictures, as the scene was: unmirrored and at its true speed."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2

from brow_lib.core.settings import TrackSettings
from brow_lib.io.frames import Frame
from brow_lib.io.picture_names import PICTURE_SUFFIXES
from brow_lib.io.pictures import Pictures
from brow_lib.io.video import Video


class Footage:
    """Iterate for the frames. Afterwards `notes` says what was wrong with the file, if anything."""

    def __init__(self, path: Path, settings: TrackSettings) -> None:
        kind = Pictures if path.is_dir() or path.suffix.lower() in PICTURE_SUFFIXES else Video
        self._stored = kind(path, settings.fps)
        self._settings = settings
        self.duration = self._stored.duration and self._stored.duration / settings.slow_motion

    @property
    def notes(self) -> list[str]:
        return self._stored.notes

    def __iter__(self) -> Iterator[Frame]:
        return map(self._as_filmed, self._stored)

    def in_range(self) -> Iterator[Frame]:
        """The frames from the settings' start to their end."""
        start, end = self._settings.start, self._settings.end
        for frame in self:
            if end is not None and frame.time > end + 1e-6:
                return
            if start is None or frame.time >= start - 1e-6:
                yield frame

    def frame_at(self, time: float) -> Frame:
        """The frame that is shown at this time in seconds, exactly as iterating gives it."""
        return self._as_filmed(self._stored.frame_at(time * self._settings.slow_motion))

    def _as_filmed(self, frame: Frame) -> Frame:
        if self._settings.mirrored:
            frame = Frame(frame.number, frame.time, *(cv2.flip(plane, 1) for plane in (frame.luma, frame.cb, frame.cr)))
        return replace(frame, time=frame.time / self._settings.slow_motion)
