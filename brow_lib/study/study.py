"""An output folder as a study: its recordings, their stored results, and the files that show them."""

import json
import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import pandas as pd

from brow_lib.core.errors import InputError
from brow_lib.core.tracks import Track
from brow_lib.io.files import present_digest
from brow_lib.io.outputs import OutputFolder, write_json
from brow_lib.study.entries import Entry
from brow_lib.study.examine import MODELS, RESULTS, Task
from brow_lib.study.findings import Findings
from brow_lib.study.frames import FRAMES_SUFFIX
from brow_lib.study.listing import merged, with_file_names
from brow_lib.study.people import track_again
from brow_lib.study.publishing import files_of, publish
from brow_lib.study.remeasuring import Remeasurer
from brow_lib.study.tables import Result, Tables, tables_of
from brow_lib.study.takeover import take_over
from brow_lib.tracking.sources import CACHE, forget_tracks

_VERSION = 1


class Study:
    """The folder of `analyze`, as it was when this object last opened, reloaded or changed it.

    Parameters
    ----------
    folder
        One that release 0.1.0 wrote is taken over.

    Attributes
    ----------
    entries : list of Entry
        One for each face of each recording.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = OutputFolder(Path(folder))
        self.home, self._index = self.folder.path, self.folder.records / "study.json"
        self.entries: list[Entry] = []
        self._found: dict[str, Findings] = {}
        self._remeasurer = Remeasurer()
        if not self._index.exists() and (any(self.home.glob("*.eaf")) or (self.home / "segments.csv").exists()):
            with self.folder.lock("tables"):
                if not self._index.exists():
                    self._store(take_over(self.folder))
        self.reload()

    def reload(self) -> None:
        if not self._index.exists():
            return
        try:
            stored = json.loads(self._index.read_bytes())
            if stored["format_version"] > _VERSION:
                raise InputError(self.home, "a newer release wrote this study. Upgrade brow-lib")
            self.entries = [Entry.from_json(entry) for entry in stored["entries"]]
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(self._index, "it is damaged. Delete it, and the study is read from its tables") from error

    def entry(self, name: str, face: int = 1) -> Entry:
        """The entry of a recording's face, if it has results."""
        found = next((entry for entry in self.entries if entry.id == (name, face) and entry.result), None)
        if found is None:
            raise InputError(self.home, f"it has no results for face {face} of {name!r}")
        return found

    def findings(self, entry: Entry) -> Findings:
        return Findings.load(self.home / RESULTS / entry.result)

    def track(self, entry: Entry) -> Track:
        """A video's comes from the cache, and is made again if that is gone."""
        return track_again(entry, self.home)

    def frames(self, entry: Entry) -> pd.DataFrame:
        """The face's rows of `<recording>.frames.csv`; none if that is gone, or an earlier release measured it."""
        if (path := self.folder.latest(entry.name + FRAMES_SUFFIX, entry.content)) is None:
            return pd.DataFrame()
        rows = pd.read_csv(path)
        return rows[rows["face"] == entry.face].reset_index(drop=True)

    def results(self, entries: Iterable[Entry]) -> list[Result]:
        """Each entry with its findings, less what only charts and coders need."""
        entries = list(entries)
        for entry in entries:
            if entry.result and entry.result not in self._found:
                self._found[entry.result] = self.findings(entry).for_tables()
        return [(entry, self._found.get(entry.result)) for entry in entries]

    def tables(self) -> Tables:
        """The whole study's tables, as its CSV files hold them."""
        return tables_of(self.results(self.entries))

    def is_changed(self, name: str, content: str) -> bool:
        """Whether this is an ELAN file that someone has made or changed."""
        return bool(name) and not self.folder.may_replace(name, content)

    def refresh(self, only: Entry | None = None) -> None:
        """Bring the tables and report up to date with the corrections, of one entry or of all."""
        self.update(only=only)

    def update(
        self, new: Sequence[Entry] = (), stage: Path | None = None, jobs: int = 1, only: Entry | None = None
    ) -> list[Entry]:
        """Add or replace entries, take in new corrections, and publish. Gives `new` as the study now has them."""
        with self.folder.staging("tables") as drafts:
            self.reload()
            before = self.entries
            entries = with_file_names(merged(before, new, self.home), self.folder)
            checked = entries if only is None else [entry for entry in entries if entry.id == only.id]
            tasks = [self._task_for(entry, entries) for entry in checked if self.is_stale(entry)]
            again = {entry.id: entry for entry in self._remeasurer.measure_all(tasks, jobs)}
            entries = with_file_names([again.get(entry.id, entry) for entry in entries], self.folder)
            drafted = {entry.id: entry.result for entry in new if entry.result and not entry.is_published}
            self._publish(entries, drafts, stage, drafted)
            self._sweep(before if stage is None else None)
        now = {entry.id: entry for entry in self.entries}
        return [now.get(entry.id, entry) if entry.result else entry for entry in new]

    def remove(self, names: Collection[str], face: int | None = None) -> list[str]:
        """Take recordings, or one face of them, out. Gives their files that stay because someone has changed them."""
        with self.folder.lock("run"), self.folder.staging("tables") as drafts:
            self.reload()
            gone = [entry for entry in self.entries if entry.name in names and face in (None, entry.face)]
            if unknown := set(names) - {entry.name for entry in gone}:
                raise InputError(self.home, f"it has no recording {min(unknown)!r}. recordings.csv lists their names")
            staying = [entry for entry in self.entries if entry not in gone]
            self._publish(staying, drafts, None, {entry.id: "" for entry in staying if entry.name in names})
            needed = {name for entry in self.entries for name in files_of(entry)}
            kept = []
            for entry in gone:
                kept += self.folder.discard(set(files_of(entry)) - needed, entry.content)
                forget_tracks(entry.content, self.home / CACHE)  # as when someone withdraws their consent
            self._sweep(None)
        return kept

    def is_stale(self, entry: Entry) -> bool:
        """Whether its ELAN file has been changed or deleted since it was measured."""
        changed = self.is_changed(entry.elan, entry.content)
        return bool(entry.result) and entry.marks_digest != (present_digest(self.home / entry.elan) if changed else "")

    def _task_for(self, entry: Entry, entries: Sequence[Entry]) -> Task:
        faces = tuple(other for other in entries if other.name == entry.name and other.result)
        return Task(entry, self.home, faces, (entry.elan,) if self.is_changed(entry.elan, entry.content) else ())

    def _publish(
        self, entries: list[Entry], drafts: Path, stage: Path | None, drafted: dict[tuple[str, int], str]
    ) -> None:
        """Entries are stored once every file is written and before any is moved, so a killed run can be finished."""
        with publish(self.folder, self.results(entries), drafts, stage, drafted):
            self._store(entries)
        self._store([replace(entry, is_published=True) for entry in entries])

    def _store(self, entries: list[Entry]) -> None:
        write_json(self._index, {"format_version": _VERSION, "entries": [asdict(entry) for entry in entries]})
        self.entries = entries

    def _sweep(self, superseded: Sequence[Entry] | None) -> None:
        """Delete stored results that no entry has. Outside a run only those `superseded`, since a run may be adding."""
        needed = {name for entry in self.entries for name in (entry.result, entry.request.model)}
        if superseded is None:
            files = [*(self.home / RESULTS).glob("*"), *(self.home / MODELS).glob("*")]
        else:
            files = [self.home / RESULTS / entry.result for entry in superseded if entry.result]
        for file in files:
            if file.name not in needed:
                file.unlink(missing_ok=True)
                self._found.pop(file.name, None)


def remove(output: str | os.PathLike[str], recordings: str | Iterable[str], *, face: int | None = None) -> list[str]:
    """Take recordings out of a study. The recordings themselves are not touched.

    Parameters
    ----------
    output
        The study's folder.
    recordings
        Their names, as in recordings.csv.
    face
        Only this face of them.

    Returns
    -------
    list of str
        Their files that stay because someone has changed them. Corrections are used again if a recording returns.
    """
    study = open_study(output)
    kept = study.remove([recordings] if isinstance(recordings, str) else list(recordings), face)
    study.folder.report_left()
    return kept


def open_study(folder: str | os.PathLike[str]) -> Study:
    """A study that exists."""
    if not (study := Study(folder)).entries:
        raise InputError(folder, "it holds no results of `brow analyze`")
    return study
