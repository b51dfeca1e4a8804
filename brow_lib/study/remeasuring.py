"""Measuring faces again after their corrections or trials have changed. Nothing is tracked that is still cached."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from brow_lib.actions.measuring import Measured, measure
from brow_lib.core.errors import InputError
from brow_lib.core.parallel import run_each
from brow_lib.core.tracks import Track
from brow_lib.study.entries import Entry
from brow_lib.study.examine import Task, conclude
from brow_lib.study.people import track_again


class Remeasurer:
    """Keeps the last face's scores, since a coder goes on correcting the same one."""

    def __init__(self) -> None:
        self._kept_for: object = None
        self._kept: tuple[Track, Measured] | None = None

    def measure_all(self, tasks: Sequence[Task], jobs: int) -> list[Entry]:
        """A face that cannot be measured keeps its results, and says why they are behind."""
        job = self.measure_one if len(tasks) == 1 else _measure_afresh
        arguments = {str(number): (task.entry.paths(task.home)[0], task) for number, task in enumerate(tasks)}
        entries = []
        for task, outcome in zip(tasks, run_each(job, arguments, jobs).values(), strict=True):
            if isinstance(outcome, InputError):
                failure = f"its latest corrections or trials are not measured: {outcome.cause}"
                entries.append(replace(task.entry, failure=failure))
            elif not task.entry.key:  # its results are no longer an earlier release's
                entries.append(replace(outcome, remark=""))
            else:
                entries.append(outcome)
        return entries

    def measure_one(self, _: Path, task: Task) -> Entry:
        entry = task.entry
        wanted = entry.content, entry.face, entry.request
        if self._kept is None or self._kept_for != wanted:
            track = track_again(entry, task.home)
            self._kept, self._kept_for = (track, measure(track, entry.request.resting_face)), wanted
        return conclude(task, *self._kept)[0]


def _measure_afresh(path: Path, task: Task) -> Entry:
    return Remeasurer().measure_one(path, task)
