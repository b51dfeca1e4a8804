"""Tracks kept on disk, so that no video is tracked twice."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from brow_lib.core.errors import InputError
from brow_lib.core.parallel import run_each
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import Track
from brow_lib.io.code_digests import code_digest
from brow_lib.io.files import content_digest, digest_of
from brow_lib.io.manifests import settings_of
from brow_lib.io.packed_tracks import PACKED_SUFFIX, read_packed, write_packed
from brow_lib.tracking.sources import is_footage, read_tracks

CACHE = ".cache"  # the folder, beside a command's results, of work that can be done again
KEY_DIGITS = 16  # of a digest in a file's name; Windows limits the length of a path
_MAX_FACES = 500
_TRACKING_CODE = "brow_lib.tracking.keeping"


def track_key(content: str, settings: TrackSettings, everyone: bool = False) -> str:
    """A name for all that a track depends on: the input's content, the settings and the code."""
    described = asdict(settings) | {"init": settings.init and content_digest(settings.init), "everyone": everyone}
    return f"{content[:KEY_DIGITS]}-{digest_of([described, code_digest(_TRACKING_CODE)])[:KEY_DIGITS]}"


def kept_tracks(
    path: Path, content: str, settings: TrackSettings, folder: Path, everyone: bool = False, progress: bool = False
) -> dict[str, Track]:
    """The tracks of an input whose digest is `content`, by their files in `folder`. Made unless all are there."""
    key = track_key(content, settings, everyone)

    def names(count: int) -> list[str]:
        return [f"{key}.{number}of{count}{PACKED_SUFFIX}" for number in range(1, count + 1)]

    for count in range(1, (_MAX_FACES if everyone else 1) + 1):
        if (folder / f"{key}.1of{count}{PACKED_SUFFIX}").exists():
            with suppress(InputError):
                return {name: read_packed(folder / name, is_input=False) for name in names(count)}
    tracks = read_tracks(path, settings, everyone, progress)
    kept = dict(zip(names(len(tracks)), tracks, strict=True))
    with suppress(FileNotFoundError):  # a cache may be deleted at any moment
        for name, track in kept.items():
            write_packed(track, folder / name)
    return kept


def cached_files(content: str, cache: Path) -> list[Path]:
    """Every track of this input in a cache, under any settings and from any release."""
    return sorted(cache.glob(f"{content[:KEY_DIGITS]}*{PACKED_SUFFIX}")) if content else []


def corpus_tracks(
    clips: pd.DataFrame, cache: Path | None, jobs: int = -1, progress: bool = False
) -> dict[str, Track | InputError]:
    """The track of each row of a manifest."""
    tasks = {row["recording"]: (Path(row["path"]), settings_of(row), cache) for _, row in clips.iterrows()}
    all_packed = clips["path"].str.endswith(PACKED_SUFFIX).all()  # read faster than workers start
    return run_each(cached_track, tasks, 1 if all_packed else jobs, progress)


def cached_track(path: Path, settings: TrackSettings, cache: Path | None) -> Track:
    """One face's points. Those of footage are kept in `cache`."""
    [track] = tracks_through_cache(path, settings, cache)
    track.require_points()
    return track


def tracks_through_cache(
    path: Path, settings: TrackSettings, cache: Path | None, everyone: bool = False, progress: bool = False
) -> list[Track]:
    if cache is None or not is_footage(path):
        return read_tracks(path, settings, everyone, progress)
    return list(kept_tracks(path, content_digest(path), settings, cache, everyone, progress).values())
