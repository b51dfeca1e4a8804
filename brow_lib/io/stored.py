"""Tracks that were measured earlier, by us or by another program."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from brow_lib.core.errors import InputError
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import Track, several_faces_note
from brow_lib.io.others import OTHERS_COLUMNS, People, read_people
from brow_lib.io.packed import PACKED_SUFFIX, read_packed
from brow_lib.io.points_csv import TEN_COLUMNS, read_points
from brow_lib.io.tables import Table, open_table

_EXPECTED = "time and <point>_x, <point>_y, or the landmarks or AUs of OpenFace, py-feat or LibreFace"


def read_stored(path: Path, settings: TrackSettings) -> Track:
    """The face that `settings` name, or else the largest at the start."""
    stored = _read(path, settings)
    if isinstance(stored, Track):
        return _as_filmed(stored, settings)
    face = settings.face or stored.largest_at((settings.start or 0) * settings.slow_motion or -np.inf)
    if face > stored.count:
        raise InputError(path, f"face {face} was asked for, but {stored.count} found. Choose another with --face")
    return _as_filmed(replace(stored.track_of(face), notes=several_faces_note(stored.count, face)), settings)


def read_all_stored(path: Path, settings: TrackSettings) -> list[Track]:
    """A track for each person who is seen in the time range."""
    stored = _read(path, settings)
    if isinstance(stored, Track):
        return [_as_filmed(stored, settings)]
    tracks = [_as_filmed(stored.track_of(face), settings) for face in range(1, stored.count + 1)]
    return [track for track in tracks if track.tracked.any()] or tracks[:1]


def holds_faces(path: Path) -> bool:
    """Whether the file is, by its name or its header, one that `read_stored` is for."""
    try:
        return path.name.endswith(PACKED_SUFFIX) or bool(_open(path))
    except (InputError, OSError):
        return False


def _open(path: Path) -> Table:
    return open_table(path, {*TEN_COLUMNS, *OTHERS_COLUMNS}, _EXPECTED)


def _read(path: Path, settings: TrackSettings) -> Track | People:
    if path.name.endswith(PACKED_SUFFIX):
        return read_packed(path)
    table = _open(path)
    if set(TEN_COLUMNS) & set(table.columns):
        return read_points(table, settings.fps)
    return read_people(table, settings.fps, settings.mirrored)


def _as_filmed(stored: Track, settings: TrackSettings) -> Track:
    if settings.mirrored:
        stored = stored.mirrored()
    return replace(stored, times=stored.times / settings.slow_motion).between(settings.start, settings.end)
