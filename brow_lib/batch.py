"""Doing one job for many recordings on all cores. A recording that fails does not stop the others."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from joblib.externals.loky.process_executor import TerminatedWorkerError
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from brow_lib.errors import BrowError, InputError
from brow_lib.io.manifest import settings_of
from brow_lib.io.packed import PACKED_SUFFIX, read_packed, write_packed
from brow_lib.provenance import digest_of, file_digest, module_digest
from brow_lib.settings import TrackSettings
from brow_lib.tracking.sources import is_footage, read_track
from brow_lib.tracks import Track

Result = TypeVar("Result")


def run_each(
    job: Callable[..., Result], tasks: Mapping[str, tuple[Any, ...]], jobs: int = -1, progress: bool = False
) -> dict[str, Result | InputError]:
    """`job(*arguments)` for each task, in the tasks' order. The first argument is the input's path."""
    workers = max(1, min(effective_n_jobs(jobs), len(tasks)))
    results = {}
    with (
        parallel_config(backend="loky", inner_max_num_threads=1),
        threadpool_limits(1),
        tqdm(total=len(tasks), unit="recording", delay=2, disable=not progress or len(tasks) < 2) as bar,
    ):
        calls = (delayed(_attempt)(job, name, arguments) for name, arguments in tasks.items())
        try:
            for name, result in Parallel(workers, return_as="generator_unordered")(calls):
                results[name] = result
                bar.update()
        except TerminatedWorkerError as error:
            raise BrowError("a worker was killed, perhaps for lack of memory. Run again to go on from here") from error
    return {name: results[name] for name in tasks}


def _attempt(job: Callable[..., Result], name: str, arguments: tuple[Any, ...]) -> tuple[str, Result | InputError]:
    try:
        return name, job(*arguments)
    except InputError as error:
        return name, error


def track_key(path: Path, settings: TrackSettings) -> str:
    """What a track depends on: the input's content, the settings and the code."""
    described = asdict(settings) | {"init": settings.init and file_digest(settings.init)}
    return digest_of([file_digest(path), described, module_digest("brow_lib.tracking.sources")])


def kept_track(path: Path, settings: TrackSettings, cache: Path | None, progress: bool = False) -> Track:
    """The input's track. One made from pictures is kept in `cache`, and never made twice."""
    if cache is None or not path.exists() or not is_footage(path):
        return read_track(path, settings, progress)
    kept = cache / f"{track_key(path, settings)}{PACKED_SUFFIX}"
    try:
        return read_packed(kept)
    except InputError:
        track = read_track(path, settings, progress)
    write_packed(track, kept)
    return track


def corpus_tracks(
    clips: pd.DataFrame, cache: Path | None, jobs: int = -1, progress: bool = False
) -> dict[str, Track | InputError]:
    """The track of each row of a manifest."""
    tasks = {row["recording"]: (Path(row["path"]), settings_of(row), cache) for _, row in clips.iterrows()}
    all_packed = clips["path"].str.endswith(PACKED_SUFFIX).all()  # read faster than workers start
    return run_each(kept_track, tasks, 1 if all_packed else jobs, progress)
