"""One way in: a Track from any kind of input."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from brow_lib.core import limits
from brow_lib.core.errors import InputError, MeasureError
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import Track, main_face, several_faces_note
from brow_lib.io.names import TABLE_SUFFIXES, suffix_of
from brow_lib.io.other_programs import open_face_table, read_people
from brow_lib.io.packed_tracks import PACKED_SUFFIX, read_packed
from brow_lib.io.points_files import TEN_COLUMNS, read_points, unused_rate_note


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
        Whom to follow, from 1 at the left of the file's own picture. By default the living face that fills the most
        of the recording.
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
    return read_tracks(path, settings, everyone=False, progress=progress)[0]


def read_tracks(path: Path, settings: TrackSettings, everyone: bool = True, progress: bool = False) -> list[Track]:
    """A track for each person, from one pass over the input; or, if not `everyone`, for the one that is asked for."""
    if not path.exists():
        raise InputError(path, "no such file or folder")
    settings = replace(settings, face=None) if everyone else settings
    try:
        if is_footage(path):
            from brow_lib.tracking.footage import track_footage  # its libraries take 45 MB, which points do not need

            found = track_footage(path, settings, progress, everyone)
        else:
            found = [_as_filmed(stored, settings) for stored in _read_stored(path, settings, everyone)]
    except MeasureError as error:
        raise InputError(path, str(error)) from error
    except OSError as error:
        raise InputError(path, f"it cannot be read ({error.strerror})") from error
    if not any(map(len, found)):
        raise InputError(path, "it has no frames in the time range asked for")
    if not (with_face := [track for track in found if track.tracked.any()]):
        raise InputError(path, "no frame has all ten points of a face")
    return [replace(track, notes=(*unused_rate_note(track, settings), *track.notes)) for track in with_face]


def is_footage(path: Path) -> bool:
    """Whether the input holds pictures, as against points."""
    return path.is_dir() or not (suffix_of(path) in TABLE_SUFFIXES or path.name.endswith(PACKED_SUFFIX))


def _read_stored(path: Path, settings: TrackSettings, everyone: bool) -> list[Track]:
    """Tracks that were measured earlier, by us or by another program."""
    table = None if path.name.endswith(PACKED_SUFFIX) else open_face_table(path)
    if table is None or set(TEN_COLUMNS) & set(table.columns):
        if settings.face not in (None, 1):
            raise InputError(path, f"face {settings.face} was asked for, but a points file holds one face")
        return [replace(read_points(table, settings.fps) if table else read_packed(path), face=None, faces=())]
    people = read_people(table, settings.fps)
    seen = people.seen(*(time and time * settings.slow_motion for time in (settings.start, settings.end)))
    if everyone:
        return [replace(people.track_of(face), faces=seen) for face in range(1, people.count + 1)]
    face = settings.face or (main_face(sorted(seen, key=lambda one: -one.width)).number if seen else 1)
    if face > people.count:
        raise InputError(path, f"face {face} was asked for, but {people.count} found. Choose another with --face")
    return [replace(people.track_of(face), notes=several_faces_note(people.count, face), faces=seen)]


def _as_filmed(stored: Track, settings: TrackSettings) -> Track:
    if settings.mirrored:
        stored = stored.mirrored()
    first = float(stored.times[0])
    clock_start = 0.0 if 0 <= first <= limits.PAUSE_SECONDS else float(np.floor(first))
    stored = replace(stored, times=stored.times / settings.slow_motion, clock_start=clock_start)
    return stored.between(settings.start, settings.end)
