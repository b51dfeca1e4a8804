"""Doing one job for many recordings, on all cores or on a cluster. One that fails does not stop the others."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from joblib.externals.loky.process_executor import TerminatedWorkerError
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from brow_lib.core.errors import BrowError, InputError, MeasureError
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import Track
from brow_lib.io.digests import code_digest, digest_of, file_digest
from brow_lib.io.manifest import settings_of
from brow_lib.io.packed import PACKED_SUFFIX, read_packed, write_packed
from brow_lib.tracking.sources import is_footage, read_track, read_tracks

Result = TypeVar("Result")
CACHE = ".cache"  # the folder, beside the results, of work that can be done again
_KEY_DIGITS = 32  # of each digest in a kept track's name; Windows limits the length of a path
_CONNECT_SECONDS = 20
_MOST_CACHED_FACES = 500
_TRACKING_CODE = ("core", "io", "tracking", "models/mean_face.npz", "models/gabor.npz", "models/appearance.npz")


def run_each(
    job: Callable[..., Result],
    tasks: Mapping[str, tuple[Any, ...]],
    jobs: int = -1,
    progress: bool = False,
    scheduler: str | None = None,
) -> dict[str, Result | InputError]:
    """`job(*arguments)` for each task, in the tasks' order. The first argument is the input's path."""
    # The largest first, so that no core is left alone with a long recording at the end.
    order = sorted(tasks, key=lambda name: -tasks[name][0].stat().st_size if tasks[name][0].exists() else 0)
    calls = (delayed(_attempt)(job, name, tasks[name]) for name in order)
    results = {}
    bar = tqdm(total=len(tasks), unit="recording", delay=2, mininterval=1, disable=not progress or len(tasks) < 2)
    with _cluster(scheduler) if scheduler else _cores(jobs, len(tasks)) as workers, bar:
        for name, result in Parallel(workers, return_as="generator_unordered")(calls):
            results[name] = result
            bar.update()
    return {name: results[name] for name in tasks}


@contextmanager
def _cores(jobs: int, tasks: int) -> Iterator[int]:
    try:
        with parallel_config(backend="loky", inner_max_num_threads=1), threadpool_limits(1):
            yield max(1, min(effective_n_jobs(jobs), tasks))
    except TerminatedWorkerError as error:
        raise BrowError("a worker was killed, perhaps for lack of memory. Run again to go on from here") from error


@contextmanager
def _cluster(address: str) -> Iterator[int]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise BrowError("--scheduler needs Dask: install brow-lib with its `dask` extra") from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise BrowError(f"no Dask scheduler answers at {address}") from error
    try:
        with client, parallel_config(backend="dask", wait_for_workers_timeout=600):
            yield -1
    except (KilledWorker, TimeoutError) as error:
        raise BrowError("the cluster has lost its workers. Run again to go on from here") from error


def _attempt(job: Callable[..., Result], name: str, arguments: tuple[Any, ...]) -> tuple[str, Result | InputError]:
    """A full disk or missing face models would fail every recording alike, so those end the run."""
    try:
        return name, job(*arguments)
    except InputError as error:
        return name, error
    except MeasureError as error:
        return name, InputError(arguments[0], str(error))
    except (BrowError, OSError):
        raise
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        return name, InputError(arguments[0], f"it could not be processed ({cause}). Please report this")


def content_digest(path: Path) -> str:
    try:
        return file_digest(path)
    except FileNotFoundError as error:
        raise InputError(path, "no such file or folder") from error
    except OSError as error:
        raise InputError(path, f"it cannot be read ({error.strerror})") from error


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
