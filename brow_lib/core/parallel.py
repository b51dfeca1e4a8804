"""Doing one job for many recordings, on all cores or on a cluster. One that fails does not stop the others."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from joblib.externals.loky.process_executor import TerminatedWorkerError
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from brow_lib.core.errors import BrowError, InputError, MeasureError

Result = TypeVar("Result")
Defer = Callable[[Callable[[], None]], None]
_CONNECT_SECONDS = 20
_BEHIND = 4  # pieces of deferred work that may wait; each holds a picture
_AHEAD = 4  # items that are made while as many others are used
_HAS_SPARE_CORE = ContextVar("has_spare_core", default=False)  # true in a job that runs alone, with cores left over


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


def read_ahead(items: Iterable[Result]) -> Generator[Result, None, None]:
    """The same items. If the run has a core to spare, they are made on that, a few ahead of their use."""
    source = iter(items)
    if not _HAS_SPARE_CORE.get():
        yield from source
        return
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(list, islice(source, _AHEAD))
        while ready := coming.result():
            coming = thread.submit(list, islice(source, _AHEAD))
            yield from ready


@contextmanager
def work_behind() -> Iterator[Defer]:
    """Gives a function that takes work. It is done in order, by the block's end: on a spare core, or else at once."""
    if not _HAS_SPARE_CORE.get():
        yield lambda work: work()
        return
    waiting: deque[Future[None]] = deque()

    def defer(work: Callable[[], None]) -> None:
        waiting.append(thread.submit(work))
        if len(waiting) > _BEHIND:
            waiting.popleft().result()

    with ThreadPoolExecutor(1) as thread:
        yield defer
        for piece in waiting:
            piece.result()


@contextmanager
def _cores(jobs: int, tasks: int) -> Iterator[int]:
    token = _HAS_SPARE_CORE.set(tasks == 1 and effective_n_jobs(jobs) > 1)
    try:
        with parallel_config(backend="loky", inner_max_num_threads=1), threadpool_limits(1):
            yield max(1, min(effective_n_jobs(jobs), tasks))
    except TerminatedWorkerError as error:
        raise BrowError("a worker was killed, perhaps for lack of memory. Run again to go on from here") from error
    finally:
        _HAS_SPARE_CORE.reset(token)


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
