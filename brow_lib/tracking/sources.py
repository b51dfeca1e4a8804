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
from brow_lib.io.footage import Footage
from brow_lib.io.frames import Frame
from brow_lib.io.inputs import TABLE_SUFFIXES
from brow_lib.io.packed import PACKED_SUFFIX
from brow_lib.io.stored import read_all_stored, read_stored
from brow_lib.io.timing import unused_rate_note
from brow_lib.tracking.choices import follow_all_as_set, follow_as_set
from brow_lib.tracking.freezes import Repeats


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
    mirrored: bool = False,
    slow_motion: float = 1.0,
    progress: bool = False,
) -> Track:
    """The points of one face over time.

    Parameters
    ----------
    source
        A video, a picture, a folder of frames, or a points, OpenFace or py-feat CSV.
    fps
        Frames a second, for inputs that hold no times.
    start, end
        Seconds: only this part is read. Times stay those of the whole recording.
    face
        Whom to follow, from 1 at the picture's left. By default the largest face at the start.
    tracker, detector, init
        How points are followed and first placed; see docs/trackers.md.
    mirrored
        Whether the picture is a mirror image, as many selfies are. It is turned back, so left and right are true.
    slow_motion
        How many times slower than life it plays: 8 if filmed at 240 fps and played at 30. Seconds are then true ones.
    progress
        Whether to show a progress bar.

    Raises
    ------
    InputError
        If the input cannot be used. It names the file and the cause.
    """
    first_points = Path(init).expanduser() if init else None
    settings = TrackSettings(fps, start, end, face, tracker, detector, first_points, mirrored, slow_motion)
    return read_track(Path(source).expanduser(), settings, progress)


def read_track(path: Path, settings: TrackSettings, progress: bool = False) -> Track:
    """The track of the face that `settings` asks for."""
    return _read(path, settings, progress, everyone=False)[0]


def read_tracks(path: Path, settings: TrackSettings, progress: bool = False) -> list[Track]:
    """A track for each person, from one pass over the input, in the order of `Track.face`."""
    return _read(path, replace(settings, face=None), progress, everyone=True)


def _read(path: Path, settings: TrackSettings, progress: bool, everyone: bool) -> list[Track]:
    if not path.exists():
        raise InputError(path, "no such file or folder")
    try:
        if is_footage(path):
            found = _track_footage(path, settings, progress, everyone)
        else:
            found = read_all_stored(path, settings) if everyone else [read_stored(path, settings)]
    except MeasureError as error:
        raise InputError(path, str(error)) from error
    except OSError as error:
        raise InputError(path, f"it cannot be read ({error.strerror})") from error
    if not any(map(len, found)):
        raise InputError(path, "it has no frames in the time range asked for")
    if not (seen := [own for own in found if own.tracked.any()]):
        raise InputError(path, "no frame has all ten points of a face")
    return [replace(own, notes=(*unused_rate_note(own, settings), *own.notes)) for own in seen]


def is_footage(path: Path) -> bool:
    """Whether the input holds pictures, as against points."""
    return path.is_dir() or not (path.suffix.lower() in TABLE_SUFFIXES or path.name.endswith(PACKED_SUFFIX))


def frames_between(footage: Footage, start: float | None, end: float | None) -> Iterator[Frame]:
    for frame in footage:
        if end is not None and frame.time > end + 1e-6:
            return
        if start is None or frame.time >= start - 1e-6:
            yield frame


def _track_footage(path: Path, settings: TrackSettings, progress: bool, everyone: bool) -> list[Track]:
    footage = Footage(path, settings)
    shape = "{desc} {bar} {n:.0f} of {total:.0f} s, {remaining} left" if footage.duration else "{desc} {n:.0f} s"
    bar = tqdm(desc=path.name, total=footage.duration, bar_format=shape, delay=2, leave=False, disable=not progress)
    repeats = Repeats()

    def frames() -> Iterator[Frame]:
        for frame in frames_between(footage, settings.start, settings.end):
            bar.update(min(frame.time, footage.duration or frame.time) - bar.n)
            repeats.see(frame)
            yield frame

    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)  # the pictures are too small for threads to pay
    try:
        with bar:
            followed = follow_all_as_set(frames(), settings) if everyone else [follow_as_set(frames(), settings)]
    finally:
        cv2.setNumThreads(threads)
    return [replace(own, notes=(*footage.notes, *own.notes)) for own in map(repeats.without_freezes, followed)]
