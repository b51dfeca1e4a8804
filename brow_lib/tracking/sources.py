"""One way in: a Track from any kind of input."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from brow_lib.core.errors import InputError, MeasureError
from brow_lib.core.parallel import run_each
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import Track, several_faces_note
from brow_lib.io.files import code_digest, content_digest, digest_of
from brow_lib.io.inputs import TABLE_SUFFIXES, open_face_table
from brow_lib.io.other_programs import FaceTable, read_people
from brow_lib.io.points_files import (
    PACKED_SUFFIX,
    TEN_COLUMNS,
    read_packed,
    read_points,
    unused_rate_note,
    write_packed,
)
from brow_lib.io.sheets import settings_of

CACHE = ".cache"  # the folder, beside the results, of work that can be done again
_KEY_DIGITS = 32  # of each digest in a kept track's name; Windows limits the length of a path
_MOST_CACHED_FACES = 500
_TRACKING_CODE = ("core", "io", "tracking", "models/mean_face.npz", "models/gabor.npz", "models/appearance.npz")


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


def content_digests(paths: Iterable[Path], jobs: int = -1) -> list[str]:
    """Each input's digest, or "" where it cannot be read."""

    def digest(path: Path) -> str:
        try:
            return content_digest(path)
        except InputError:
            return ""

    return Parallel(jobs, backend="threading")(delayed(digest)(path) for path in paths)


def kept_track(path: Path, settings: TrackSettings, cache: Path | None, progress: bool = False) -> Track:
    """The input's track. One made from pictures is kept in `cache`, and never made twice."""
    return kept_tracks(path, settings, cache, progress)[0]


def kept_tracks(
    path: Path,
    settings: TrackSettings,
    cache: Path | None,
    progress: bool = False,
    content: str = "",
    everyone: bool = False,
) -> list[Track]:
    """As `kept_track`, for one face or for `everyone`. `content` is the input's digest, if that is known."""
    if cache is None or not is_footage(path):
        return read_tracks(path, settings, progress) if everyone else [read_track(path, settings, progress)]
    content = content or content_digest(path)
    if not (tracks := cached_tracks(content, settings, cache, everyone)):
        tracks = kept_tracks(path, settings, None, progress, everyone=everyone)
        key = _track_key(content, settings, everyone)
        with suppress(FileNotFoundError):  # the cache may be deleted at any moment
            for number, track in enumerate(tracks, 1):
                write_packed(track, cache / f"{key}.{number}of{len(tracks)}{PACKED_SUFFIX}")
    return tracks


def cached_tracks(content: str, settings: TrackSettings, cache: Path, everyone: bool) -> list[Track]:
    """None of them, unless the cache has all."""
    key = _track_key(content, settings, everyone)
    with suppress(InputError):
        for count in range(1, _MOST_CACHED_FACES + 1 if everyone else 2):
            if (cache / f"{key}.1of{count}{PACKED_SUFFIX}").exists():
                return [read_packed(cache / f"{key}.{n}of{count}{PACKED_SUFFIX}") for n in range(1, count + 1)]
    return []


def forget_tracks(content: str, cache: Path) -> None:
    """Delete every track that was made of this recording, under any settings."""
    for path in cache.glob(f"{content[:_KEY_DIGITS]}-*{PACKED_SUFFIX}"):
        path.unlink(missing_ok=True)


def _track_key(content: str, settings: TrackSettings, everyone: bool) -> str:
    """What a track depends on: the input's content, the settings and the code."""
    described = asdict(settings) | {"init": settings.init and content_digest(settings.init)}
    how = digest_of([described | ({"face": "all"} if everyone else {}), code_digest(*_TRACKING_CODE)])
    return f"{content[:_KEY_DIGITS]}-{how[:_KEY_DIGITS]}"


def corpus_tracks(
    clips: pd.DataFrame, cache: Path | None, jobs: int = -1, progress: bool = False
) -> dict[str, Track | InputError]:
    """The track of each row of a manifest."""
    tasks = {row["recording"]: (Path(row["path"]), settings_of(row), cache) for _, row in clips.iterrows()}
    all_packed = clips["path"].str.endswith(PACKED_SUFFIX).all()  # read faster than workers start
    return run_each(_track_with_points, tasks, 1 if all_packed else jobs, progress)


def _track_with_points(path: Path, settings: TrackSettings, cache: Path | None) -> Track:
    track = kept_track(path, settings, cache)
    track.require_points()
    return track


def read_stored(path: Path, settings: TrackSettings) -> Track:
    """The face that `settings` name, or else the largest at the start."""
    stored = _read_file(path, settings)
    if isinstance(stored, Track):
        return _as_filmed(stored, settings)
    face = settings.face or stored.largest_at((settings.start or 0) * settings.slow_motion or -np.inf)
    if face > stored.count:
        raise InputError(path, f"face {face} was asked for, but {stored.count} found. Choose another with --face")
    return _as_filmed(replace(stored.track_of(face), notes=several_faces_note(stored.count, face)), settings)


def read_all_stored(path: Path, settings: TrackSettings) -> list[Track]:
    """A track for each person who is seen in the time range."""
    stored = _read_file(path, settings)
    if isinstance(stored, Track):
        return [_as_filmed(stored, settings)]
    tracks = [_as_filmed(stored.track_of(face), settings) for face in range(1, stored.count + 1)]
    return [track for track in tracks if track.tracked.any()] or tracks[:1]


def _read_file(path: Path, settings: TrackSettings) -> Track | FaceTable:
    if path.name.endswith(PACKED_SUFFIX):
        return read_packed(path)
    table = open_face_table(path)
    if set(TEN_COLUMNS) & set(table.columns):
        return read_points(table, settings.fps)
    return read_people(table, settings.fps, settings.mirrored)


def _as_filmed(stored: Track, settings: TrackSettings) -> Track:
    if settings.mirrored:
        stored = stored.mirrored()
    return replace(stored, times=stored.times / settings.slow_motion).between(settings.start, settings.end)
