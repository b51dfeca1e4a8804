"""Picks and exclusions, carried out one after another in a thread, so that the page can go on meanwhile."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.parallel import run_each
from brow_lib.tool.study.faces import track_faces
from brow_lib.tool.study.pipeline import draft_results, score_faces
from brow_lib.tool.study.run import RunEach

_STAGES: dict[object, str] = {
    track_faces: "tracking the face",
    score_faces: "finding its actions",
    draft_results: "writing the tables",
}
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Job:
    title: str
    stage: str = "waiting"
    began: float | None = None
    failure: str = ""


class Jobs:
    """At most one for each recording. One that has succeeded is forgotten, and one that has failed stays to say why."""

    def __init__(self) -> None:
        self._jobs: dict[str, _Job] = {}
        self._lock = threading.Lock()
        self._worker = ThreadPoolExecutor(1)

    def start(self, recording: str, title: str, work: Callable[[RunEach], None]) -> None:
        with self._lock:
            if recording in self._jobs and not self._jobs[recording].failure:
                raise BrowError("this recording is still being changed. Wait until that is done")
            self._jobs[recording] = _Job(title)
        self._worker.submit(self._carry_out, recording, work)

    def listed(self) -> dict[str, dict[str, Any]]:
        with self._lock:
            jobs = dict(self._jobs)
        now = time.monotonic()
        return {
            recording: {"title": job.title, "stage": job.stage, "seconds": now - (job.began or now)}
            | {"failure": job.failure}
            for recording, job in jobs.items()
        }

    def close(self) -> None:
        """Each is someone's decision, so those that wait are carried out too."""
        if any(not job["failure"] for job in self.listed().values()):
            _log.warning("Finishing the picks and exclusions that were asked for")
        self._worker.shutdown()

    def _carry_out(self, recording: str, work: Callable[[RunEach], None]) -> None:
        def for_each(stage: Callable[..., Any], tasks: Mapping[str, tuple[Any, ...]]) -> dict[str, Any]:
            if tasks and stage in _STAGES:
                self._note(recording, stage=_STAGES[stage])
            return run_each(stage, tasks, jobs=1)

        self._note(recording, stage="starting", began=time.monotonic())
        try:
            work(for_each)
        except (BrowError, OSError) as error:
            _log.warning("%s", error)
            self._note(recording, failure=error.cause if isinstance(error, InputError) else str(error))
        except Exception as error:  # or the page would wait for ever
            _log.exception("a pick or an exclusion failed")
            self._note(recording, failure=f"{type(error).__name__}: {error}")
        else:
            with self._lock:
                del self._jobs[recording]

    def _note(self, recording: str, **changes: Any) -> None:
        with self._lock:
            self._jobs[recording] = replace(self._jobs[recording], **changes)
