"""One way in: a Track from any kind of input."""

import os
from dataclasses import replace
from pathlib import Path

from brow_lib.core.errors import InputError, MeasureError
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import Track
from brow_lib.io.inputs import TABLE_SUFFIXES
from brow_lib.io.packed import PACKED_SUFFIX
from brow_lib.io.stored import read_all_stored, read_stored
from brow_lib.io.timing import unused_rate_note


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
            from brow_lib.tracking.footage import track_footage  # its libraries take 45 MB, which points do not need

            found = track_footage(path, settings, progress, everyone)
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
