"""An output folder as a study: its records, and the tables and report that show them."""

import json
import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from pathlib import Path

from brow_lib.core.errors import InputError
from brow_lib.core.parallel import run_each
from brow_lib.core.tracks import Track
from brow_lib.io.files import write_json, write_text
from brow_lib.tool.actions.catalogue import ACTIONS, in_catalogue_order
from brow_lib.tool.formats.outputs import OutputFolder
from brow_lib.tool.study.findings import read_track
from brow_lib.tool.study.methods import methods_paragraph, run_record
from brow_lib.tool.study.migrate import delete_earlier_records, has_earlier_results, migrate
from brow_lib.tool.study.pipeline import ELAN_DRAFTS, OTHER_DRAFTS, carry_out, corrections_digest, is_outdated, plan
from brow_lib.tool.study.records import CODERS, MODELS, RECORD_FILE, RECORD_SUFFIX, Face, Record
from brow_lib.tool.study.report import write_index
from brow_lib.tool.study.scores import Scores
from brow_lib.tool.study.tables import COLUMNS, STUDY_FILES, Results, Tables
from brow_lib.tracking.sources import read_tracks

_OPTIONAL_TABLES = (
    "trials",
    "time_courses",
    "synchrony",
    "automatic",
    "checked",
)  # written once there is something in them
_FORMAT_VERSION = 3


class Study:
    """The folder of `analyze`, as it was when this object last opened, reloaded or changed it.

    Parameters
    ----------
    folder
        One that an earlier release wrote is migrated.

    Attributes
    ----------
    home : Path
        The folder.
    records : dict of str to Record
        By recording, in the order of the tables.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = OutputFolder(Path(folder), is_study=True)
        self.home = self.folder.path
        self.records: dict[str, Record] = {}
        self._format, self._pairs = self.folder.records / "format.json", self.folder.records / "pairs.json"
        self._named_codes = self.folder.records / "codes.json"
        self._results: dict[Path, Results] = {}
        if not self._format.exists() and has_earlier_results(self.home):
            self._migrate()
        self.reload()

    def reload(self) -> None:
        with suppress(FileNotFoundError, NotADirectoryError):
            if json.loads(self._format.read_bytes())["format_version"] > _FORMAT_VERSION:
                raise InputError(self.home, "a newer release wrote this study. Upgrade brow-lib")
        files = self.folder.records.glob(f"*{RECORD_SUFFIX}/{RECORD_FILE}")
        self.records = _in_order(Record.load(file, self.home) for file in files)

    @property
    def faces(self) -> list[Face]:
        """Those that have results."""
        return [face for record in self.records.values() for face in record.measured]

    @property
    def codes(self) -> list[str]:
        """The codes besides the catalogue's: those that a run has named, and those that a coder has marked."""
        return self._codes_of(self.records.values())

    def name_codes(self, names: Iterable[str]) -> None:
        """Have ELAN tiers of these names read, in place of any that were named before."""
        write_json(self._named_codes, list(names))

    def face(self, name: str, number: int = 1) -> Face:
        found = next((face for face in self.faces if face.id == (name, number)), None)
        if found is None:
            raise InputError(self.home, f"it has no results for face {number} of {name!r}")
        return found

    def scores(self, face: Face) -> Scores:
        return Scores.load(face.record.folder / face.scores)

    def track(self, face: Face) -> Track:
        """An earlier release did not always keep it, and it is then made again from the recording."""
        if face.track:
            return read_track(face)
        tracks = read_tracks(face.record.locate(), face.settings, face.with_everyone)
        return next((track for track in tracks if track.face == face.number), tracks[0])

    def results(self, face: Face) -> Results | None:
        path = face.record.folder / face.results
        if face.results and path not in self._results and (loaded := Results.load(path)):
            self._results[path] = loaded
        return self._results.get(path)

    def tables(self, records: Iterable[Record] | None = None) -> Tables:
        """The tables of these recordings or, by default, of the whole study."""
        faces = [face for record in (self.records.values() if records is None else records) for face in record.present]
        pairs = {}
        with suppress(OSError, ValueError):
            pairs = json.loads(self._pairs.read_bytes())
        return Tables([(face, self.results(face)) for face in faces], pairs)

    def is_edited(self, face: Face) -> bool:
        """Whether the face's ELAN file has been saved or deleted since its results were made."""
        return face.corrections != corrections_digest(face, self.folder)

    def is_behind(self) -> bool:
        """Whether `refresh` has anything to do."""
        with self.folder.lock("tables"):
            self.reload()
            return any(is_outdated(face, self.folder) or self.results(face) is None for face in self.faces)

    def refresh(self, jobs: int = 1) -> None:
        """Bring the tables and the report up to date with the corrections."""
        self.commit(jobs=jobs)

    def commit(
        self,
        changed: Sequence[Record] = (),
        removed: Sequence[Record] = (),
        stage: Path | None = None,
        labels: Mapping[str, str] | None = None,
        jobs: int = 1,
    ) -> None:
        """Take these records in and those out, take in all new corrections, and publish.

        `labels` are those of the files that already wait in `stage`. Every file is drafted before any record is saved,
        and every record is saved before any file is published. So after a kill, the next commit finishes this one.
        """
        with self.folder.staging("tables") as own_stage:
            stage, labels = stage or own_stage, dict(labels or {})
            self.reload()
            before, gone = self.records, {record.name for record in removed}
            records = _in_order([*(record for record in before.values() if record.name not in gone), *changed])
            known = self.codes
            records |= self._with_corrections(records.values(), known, stage, labels, jobs)
            if (codes := self._codes_of(records.values())) != known:  # every face's tables must list a new one
                drafted = {record.folder / file for record in records.values() for file in record.kept_files}
                records |= self._with_corrections(records.values(), codes, stage, labels, jobs)
                kept = {one.folder / file for one in (*records.values(), *before.values()) for file in one.kept_files}
                for path in drafted - kept:
                    path.unlink(missing_ok=True)
            tables = self.tables(records.values())
            self._draft_study_files(tables, stage / OTHER_DRAFTS)
            write_json(self._format, {"format_version": _FORMAT_VERSION})
            for name in gone - set(records):
                if name in before:
                    (before[name].folder / RECORD_FILE).unlink()
                    shutil.rmtree(before[name].folder, ignore_errors=True)
            for name, record in records.items():
                if record is not before.get(name):
                    record.save()
                    for file in before[name].kept_files - record.kept_files if name in before else ():
                        (record.folder / file).unlink(missing_ok=True)
                        self._results.pop(record.folder / file, None)
            self.records = records
            self._publish(stage, labels)
            if tables.pairs or self._pairs.exists():
                write_json(self._pairs, tables.pairs)

    def rename(self, record: Record, name: str) -> None:
        """Move a record, and the files that people have made of it. Its other files follow at the next commit."""
        with self.folder.lock("tables"):
            earlier_folder, earlier_name, record.name = record.folder, record.name, name
            for face in record.faces:
                stem, elan = (name + text.removeprefix(earlier_name) for text in (face.stem, face.elan))
                elan = elan if face.elan.startswith(earlier_name) else face.elan
                moves = {self.home / face.overlay: stem + face.overlay.removeprefix(face.stem)}
                moves |= {file: stem + file.suffix for file in self.coder_files(face)}
                journals = (earlier_folder / "edits").rglob("*.json")
                moves |= {file: stem + file.suffix for file in journals if file.stem == face.stem}
                if self.folder.may_replace(face.elan) or self._move(self.home / face.elan, elan):
                    face.elan = elan
                face.stem = stem
                for file, new_name in moves.items():
                    self._move(file, new_name)
            if record.folder.exists() and not record.folder.samefile(earlier_folder):
                shutil.rmtree(record.folder)  # it listed a failure, or a killed run left it
            earlier_folder.replace(record.folder)
            record.save()

    def coder_files(self, face: Face) -> list[Path]:
        files = (coder / f"{face.stem}.eaf" for coder in sorted((self.home / CODERS).glob("*")))
        return [file for file in files if file.exists()]

    def tidy(self, records: Iterable[Record]) -> None:
        """Delete what a killed or failed run has left in and beside these records. The run's lock must be held."""
        with self.folder.lock("tables"):
            self.reload()
            for record in (self.records[record.name] for record in records if record.name in self.records):
                for file in record.folder.iterdir():
                    if file.is_file() and file.name not in (RECORD_FILE, *record.kept_files):
                        file.unlink()
            for folder in self.folder.records.glob(f"*{RECORD_SUFFIX}"):
                if not (folder / RECORD_FILE).exists():
                    shutil.rmtree(folder, ignore_errors=True)
            models = {name for record in self.records.values() for name in (record.model, record.calibrations)}
            for file in (self.home / MODELS).glob("*"):
                if file.name not in models:
                    file.unlink()

    def _codes_of(self, records: Iterable[Record]) -> list[str]:
        codes = json.loads(self._named_codes.read_bytes()) if self._named_codes.exists() else []
        for face in (face for record in records for face in record.measured if face.corrections):
            codes += list(results.counts) if (results := self.results(face)) else face.record.codes
        spellings = {code.casefold(): code for code in reversed(codes)}
        return in_catalogue_order(set(spellings.values()) - set(ACTIONS))

    def _migrate(self) -> None:
        with self.folder.lock("tables"):
            if self._format.exists():  # another run was quicker
                return
            migrate(self.folder)
            write_json(self._format, {"format_version": _FORMAT_VERSION})
            delete_earlier_records(self.home)
        self.refresh()

    def _move(self, file: Path, name: str) -> bool:
        if not file.exists() or file.with_name(name).exists():
            return False
        file.replace(file.with_name(name))
        return True

    def _with_corrections(
        self, records: Iterable[Record], codes: list[str], stage: Path, labels: dict[str, str], jobs: int
    ) -> dict[str, Record]:
        """New records for those that lag behind. One that fails keeps its results, and says why they are behind."""

        def lags(face: Face) -> bool:
            if face.record.codes != codes:
                return True
            if face.page in labels:  # this run has just drafted its files
                return self.is_edited(face)
            return is_outdated(face, self.folder) or self.results(face) is None

        lagging = {record.name: deepcopy(record) for record in records if any(map(lags, record.measured))}
        tasks = {}
        for name, record in lagging.items():
            record.codes = codes
            for face in record.measured:
                face.results = face.results if self.results(face) else ""
            tasks[name] = (record.paths[0], plan(deepcopy(record), self.folder, is_input=False), stage)
        for name, outcome in run_each(carry_out, tasks, jobs).items():
            if isinstance(outcome, InputError):
                failed = {face.stem for face in tasks[name][1].to_correct}
                for face in (face for face in lagging[name].measured if face.stem in failed):
                    face.failure = f"its latest corrections are not measured: {outcome.about(tasks[name][0])}"
            else:
                lagging[name] = outcome[0]
                labels |= outcome[1]
        return lagging

    def _draft_study_files(self, tables: Tables, drafts: Path) -> None:
        is_corrected = any(results.is_corrected for _, results in tables.measured)
        for name in COLUMNS:
            was_written = f"{name}.csv" in self.folder.names
            if name == "automatic" and not (is_corrected or was_written):
                continue
            text = tables.text(name)
            if name not in _OPTIONAL_TABLES or name == "automatic" or was_written or text.count("\n") > 1:
                write_text(drafts / f"{name}.csv", text)
        methods = methods_paragraph(tables.measured)
        write_json(drafts / "run.json", run_record(tables.measured) | {"methods": methods}, indent=1)
        write_index(drafts / "report.html", tables, methods, lambda face: self._has_overlay(face, drafts))

    def _has_overlay(self, face: Face, drafts: Path) -> bool:
        return (drafts / face.overlay).exists() or (self.home / face.overlay).exists()

    def _publish(self, stage: Path, labels: Mapping[str, str]) -> None:
        # An ELAN file that was saved just now stays, and is read at the next commit.
        self.folder.publish(stage / ELAN_DRAFTS, "", labels, beside=False)
        with self.folder.lock("files"):
            for face in self.faces:
                if face.elan in labels and self.folder.may_replace(face.elan):
                    face.journal_of(None).unlink(missing_ok=True)
        self.folder.publish(stage / OTHER_DRAFTS, "", labels, together=STUDY_FILES)
        shown = {name for record in self.records.values() for name in record.shown_files}
        self.folder.delete_all_but(
            {*STUDY_FILES, *shown, *(n for n in self.folder.names if n.startswith(f"{CODERS}/"))}
        )


def open_study(folder: str | os.PathLike[str]) -> Study:
    """A study that exists."""
    if not (study := Study(folder)).records:
        raise InputError(folder, "it holds no results of `brow analyze`")
    return study


def _in_order(records: Iterable[Record]) -> dict[str, Record]:
    """By name. Of two with one name, the later counts."""
    by_name = {record.name: record for record in records}
    return dict(sorted(by_name.items(), key=lambda item: item[1].position))
