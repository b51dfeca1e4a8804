"""One way in: a Track from any kind of input."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
from tqdm import tqdm

from brow_lib.core.errors import InputError, MeasureError
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import Track
from brow_lib.io.frames import Frame
from brow_lib.io.inputs import TABLE_SUFFIXES
from brow_lib.io.landmarks import LANDMARK_COLUMNS, read_landmarks
from brow_lib.io.packed import PACKED_SUFFIX, read_packed
from brow_lib.io.pictures import PICTURE_SUFFIXES, Pictures
from brow_lib.io.points_csv import TEN_COLUMNS, read_points
from brow_lib.io.tables import open_table
from brow_lib.io.video import Video
from brow_lib.tracking.choices import follow_as_set


def track(
    source: str | os.PathLike[str],
    *,
    fps: float | None = None,
    start: float | None = None,
    end: float | None = None,
    face: int | None = None,
    tracker: str = "flow",
    detector: str = "mesh",
    init: str | os.PathLike[str] | None = None,
    progress: bool = False,
) -> Track:
    """Follow the points of one face through a recording, or read them from a file.

    Parameters
    ----------
    source : path
        A video, a picture, a folder of frames, a packed track, or a points, OpenFace or py-feat CSV.
    fps : float, optional
        Frames a second, for an input that holds no times of its own.
    start, end : float, optional
        The part to read, in seconds from the recording's beginning.
    face : int, optional
        Whom to follow, counted from 1 at the picture's left. By default, the largest face at the start.
    tracker : {"flow", "particles", "cylinder"}
        Ours, or one of the two that Valstar et al. (2006) used.
    detector : {"mesh", "gabor"}
        What places the first points: the face mesh, or that paper's Gabor detector.
    init : path, optional
        A points CSV whose first complete row, or its row at `start`, places the ten points.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    Track
        Times in seconds and points in pixels of the upright picture, NaN where there is no face.

    Raises
    ------
    InputError
        If the input cannot be used. It names the file and the cause.
    """
    first_points = None if init is None else Path(init)
    settings = TrackSettings(
        fps=fps, start=start, end=end, face=face, tracker=tracker, detector=detector, init=first_points
    )
    return read_track(Path(source), settings, progress)


def read_track(path: Path, settings: TrackSettings, progress: bool = False) -> Track:
    if not path.exists():
        raise InputError(path, "no such file or folder")
    try:
        found = _track_footage(path, settings, progress) if is_footage(path) else _read_stored(path, settings)
    except MeasureError as error:
        raise InputError(path, str(error)) from error
    except OSError as error:
        raise InputError(path, f"it cannot be read ({error.strerror})") from error
    if not len(found):
        raise InputError(path, "it has no frames in the time range asked for")
    if not found.tracked.any():
        raise InputError(path, "no frame has all ten points of a face")
    return found


def is_footage(path: Path) -> bool:
    """Whether the input holds pictures, as against points."""
    return path.is_dir() or not (path.suffix.lower() in TABLE_SUFFIXES or path.name.endswith(PACKED_SUFFIX))


def open_footage(path: Path, fps: float | None) -> Video | Pictures:
    return Pictures(path, fps) if path.is_dir() or path.suffix.lower() in PICTURE_SUFFIXES else Video(path, fps)


def frames_between(footage: Video | Pictures, start: float | None, end: float | None) -> Iterator[Frame]:
    for frame in footage:
        if end is not None and frame.time > end + 1e-6:
            return
        if start is None or frame.time >= start - 1e-6:
            yield frame


def _read_stored(path: Path, settings: TrackSettings) -> Track:
    if path.name.endswith(PACKED_SUFFIX):
        return read_packed(path).between(settings.start, settings.end)
    expected = "time and <point>_x, <point>_y, or the landmarks (x_0, ...) of OpenFace or py-feat"
    table = open_table(path, (*TEN_COLUMNS, *LANDMARK_COLUMNS), expected)
    if set(LANDMARK_COLUMNS) & set(table.columns):
        return read_landmarks(table, settings.fps, settings.face).between(settings.start, settings.end)
    return read_points(table, settings.fps).between(settings.start, settings.end)


def _track_footage(path: Path, settings: TrackSettings, progress: bool) -> Track:
    footage = open_footage(path, settings.fps)
    shape = "{desc} {bar} {n:.0f} of {total:.0f} s, {remaining} left" if footage.duration else "{desc} {n:.0f} s"
    bar = tqdm(desc=path.name, total=footage.duration, bar_format=shape, delay=2, leave=False, disable=not progress)

    def frames() -> Iterator[Frame]:
        for frame in frames_between(footage, settings.start, settings.end):
            bar.update(min(frame.time, footage.duration or frame.time) - bar.n)
            yield frame

    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)  # the pictures are too small for threads to pay
    try:
        with bar:
            followed = follow_as_set(frames(), settings)
    finally:
        cv2.setNumThreads(threads)
    return replace(followed, notes=(*footage.notes, *followed.notes))
