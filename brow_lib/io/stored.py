"""Tracks that were measured earlier, by us or by another program."""

from dataclasses import replace
from pathlib import Path

from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import Track
from brow_lib.io.landmarks import LANDMARK_COLUMNS, read_landmarks
from brow_lib.io.packed import PACKED_SUFFIX, read_packed
from brow_lib.io.points_csv import TEN_COLUMNS, read_points
from brow_lib.io.tables import open_table


def read_stored(path: Path, settings: TrackSettings) -> Track:
    stored = _as_stored(path, settings)
    if settings.mirrored:
        stored = stored.mirrored()
    return replace(stored, times=stored.times / settings.slow_motion).between(settings.start, settings.end)


def _as_stored(path: Path, settings: TrackSettings) -> Track:
    if path.name.endswith(PACKED_SUFFIX):
        return read_packed(path)
    expected = "time and <point>_x, <point>_y, or the landmarks (x_0, ...) of OpenFace or py-feat"
    table = open_table(path, (*TEN_COLUMNS, *LANDMARK_COLUMNS), expected)
    if set(LANDMARK_COLUMNS) & set(table.columns):
        return read_landmarks(table, settings.fps, settings.face)
    return read_points(table, settings.fps)
