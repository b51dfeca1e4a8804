"""An output folder as a study: its recordings, their stored results, and the files that show them."""

import json
import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, replace
from itertools import chain, count
from pathlib import Path

import pandas as pd

from brow_lib.actions.measure import Measured, measure
from brow_lib.analysis.batch import run_each
from brow_lib.analysis.entries import Entry
from brow_lib.analysis.examine import MODELS, RESULTS, Task, conclude
from brow_lib.analysis.findings import Findings
from brow_lib.analysis.frames import FRAMES_SUFFIX
from brow_lib.analysis.naming import still_listed
from brow_lib.analysis.people import track_again
from brow_lib.analysis.publishing import files_of, publish
from brow_lib.analysis.tables import Result, Tables, tables_of
from brow_lib.analysis.takeover import take_over
from brow_lib.core.errors import InputError
from brow_lib.core.tracks import Track
from brow_lib.io.digests import present_digest
from brow_lib.io.outputs import OutputFolder, write_json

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
        self._measured: tuple[object, Track, Measured] | None = None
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
            entries = self._with_file_names(_merged(before, new, self.home))
            stale = [entry for entry in entries if (only is None or entry.id == only.id) and self.is_stale(entry)]
            again = dict(zip((entry.id for entry in stale), self._measure_again(stale, entries, jobs), strict=True))
            entries = self._with_file_names([again.get(entry.id, entry) for entry in entries])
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
            kept = [
                name
                for entry in gone
                for name in self.folder.discard(set(files_of(entry)) - needed, entry.content)
                if entry.result
            ]
            self._sweep(None)
        return kept

    def is_stale(self, entry: Entry) -> bool:
        changed = self.is_changed(entry.elan, entry.content)
        return bool(entry.result) and entry.marks_digest != (present_digest(self.home / entry.elan) if changed else "")

    def _measure_again(self, stale: Sequence[Entry], entries: Sequence[Entry], jobs: int) -> list[Entry]:
        """One that cannot be measured keeps its results, and says why they are behind."""
        tasks = {}
        for number, entry in enumerate(stale):
            known = tuple(other for other in entries if other.name == entry.name and other.result)
            elans = (entry.elan,) * self.is_changed(entry.elan, entry.content)
            tasks[str(number)] = (entry.paths(self.home)[0], Task(entry, self.home, known, elans))
        outcomes = run_each(self._conclude_again if len(stale) == 1 else _conclude_again, tasks, jobs).values()
        return [
            replace(entry, failure=f"its latest corrections or trials are not measured: {outcome.cause}")
            if isinstance(outcome, InputError)
            else replace(outcome, remark=entry.remark if entry.key else "")
            for entry, outcome in zip(stale, outcomes, strict=True)
        ]

    def _conclude_again(self, _: Path, task: Task) -> Entry:
        """Keeps the scores, since a coder goes on correcting the same face."""
        entry = task.entry
        if not self._measured or self._measured[0] != (entry.content, entry.face, entry.request):
            track = self.track(entry)
            self._measured = (
                (entry.content, entry.face, entry.request),
                track,
                measure(track, entry.request.resting_face),
            )
        return conclude(task, *self._measured[1:])[0]

    def _with_file_names(self, entries: Sequence[Entry]) -> list[Entry]:
        """A recording's first face has its plain name. No ELAN file that is someone else's is ever named."""
        stems = {entry.stem.casefold() for entry in entries}
        elans = {entry.elan.casefold() for entry in entries}
        named = []
        for entry in entries:
            if entry.result and not entry.stem:
                numbered = (f"{entry.name}.face{entry.face}" + "_" * more for more in count())
                stem = next(s for s in chain([entry.name], numbered) if s.casefold() not in stems)
                entry = replace(entry, stem=stem)
            if entry.result and not entry.elan:
                spellings = chain([f"{entry.stem}.eaf"], (f"{entry.stem}.{copy}.eaf" for copy in count(2)))
                free = (n for n in spellings if n.casefold() not in elans and not self.is_changed(n, entry.content))
                entry = replace(entry, elan=next(free))
                if self.is_changed(f"{entry.stem}.eaf", entry.content):
                    left = f"{entry.stem}.eaf is someone's other work, so it was left as it is: correct {entry.elan}"
                    entry = replace(entry, remark="; ".join(filter(None, [entry.remark, left])))
            stems.add(entry.stem.casefold())
            elans.add(entry.elan.casefold())
            named.append(entry)
        return named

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


def _conclude_again(_: Path, task: Task) -> Entry:
    track = track_again(task.entry, task.home)
    return conclude(task, track, measure(track, task.entry.request.resting_face))[0]


def _merged(known: Sequence[Entry], new: Sequence[Entry], home: Path) -> list[Entry]:
    """A failure never displaces results."""
    if not new:
        return list(known)
    entries = {entry.id: entry for entry in still_listed(known, new, home)}
    analysed = {entry.name for entry in [*entries.values(), *new] if entry.result}
    for entry in new:
        if entry.result or (entry.id not in entries and (entry.request.settings.face or entry.name not in analysed)):
            entries[entry.id] = entry
    # All faces of a recording follow it when it moves.
    moved = {entry.name: entry for entry in new if entry.result}
    order = {name: place for place, name in enumerate(dict.fromkeys(entry.name for entry in [*known, *new]))}
    return [
        replace(entry, path=moved[entry.name].path, places=moved[entry.name].places) if entry.name in moved else entry
        for entry in sorted(entries.values(), key=lambda entry: (order[entry.name], entry.face))
    ]
