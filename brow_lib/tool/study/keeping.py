"""A study's records on disk, and the tables and report that show them: reading, saving and publishing, and no more."""

import shutil
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from brow_lib.core.errors import InputError
from brow_lib.io.files import json_in, present_digest, write_json, write_text
from brow_lib.tool.actions.catalogue import ACTIONS, in_catalogue_order
from brow_lib.tool.formats.elan import ElanFile, read_elan
from brow_lib.tool.formats.elan_writing import blank_elan
from brow_lib.tool.formats.outputs import OutputFolder
from brow_lib.tool.study.methods import run_record
from brow_lib.tool.study.pipeline import ELAN_DRAFTS, OTHER_DRAFTS
from brow_lib.tool.study.records import CODERS, MODELS, RECORD_FILE, RECORD_SUFFIX, Face, Record
from brow_lib.tool.study.report import write_index
from brow_lib.tool.study.scores import Scores
from brow_lib.tool.study.tables import COLUMNS, STUDY_FILES, Results, Tables

FORMAT_VERSION = 4
INDEX = "format.json"  # the format's version, and each recording's folder in the order of the tables
_OPTIONAL_TABLES = ("trials", "time_courses", "synchrony", "checked")  # written once there is something in them


def write_index_file(folder: OutputFolder, records: Iterable[Record]) -> None:
    listed = {record.row.folder_name: record.name for record in records}
    write_json(folder.records / INDEX, {"format_version": FORMAT_VERSION, "recordings": listed}, indent=1)


def not_whole(home: Path, name: str, folder_name: str, way_out: str) -> InputError:
    return InputError(
        home,
        f"the study is not whole: the record of {name!r}, {folder_name}/{RECORD_FILE}, is missing or damaged. Wait "
        f"until it has been copied, restore it, or {way_out}",
    )


class KeptRecords:
    """The records of a folder, as they were when this object last read or saved them.

    `may_lack` names recordings whose records need not be readable, since they are to be taken out.
    """

    def __init__(self, folder: OutputFolder, may_lack: Collection[str] = ()) -> None:
        self.folder = folder
        self.home = folder.path
        self.records: dict[str, Record] = {}
        self.lacking: dict[str, Path] = {}  # the folders of those that are not
        self._may_lack = may_lack
        self._pairs = folder.records / "pairs.json"
        self._named_codes = folder.records / "codes.json"
        self._results: dict[Path, Results] = {}
        self.reload()

    def reload(self) -> None:
        """Raises InputError if the study is not whole."""
        listed = self._listed()
        records = {}
        lacking = {}
        for folder_name, name in listed.items():
            try:
                record = Record.load(self.folder.records / folder_name, self.home)
                records[record.name] = record
            except (OSError, ValueError, KeyError, TypeError) as error:
                if self._listed() != listed:  # another run has just taken it out
                    return self.reload()
                if name not in self._may_lack:
                    raise not_whole(self.home, name, folder_name, "take it out with `brow remove`") from error
                lacking[name] = self.folder.records / folder_name
        self.records, self.lacking = records, lacking
        return None

    @property
    def faces(self) -> list[Face]:
        """Those that have results."""
        return [face for record in self.records.values() for face in record.measured]

    @property
    def codes(self) -> list[str]:
        """The codes besides the catalogue's: those that a run has named, and those that a coder has marked."""
        return self.codes_of(self.records.values())

    @property
    def strays(self) -> list[Path]:
        """Folders that hold a record, but not one of the study's, such as a sync tool's copy. None is deleted."""
        own = {record.row.folder for record in self.records.values()}
        return sorted(file.parent for file in self.folder.records.glob(f"*/{RECORD_FILE}") if file.parent not in own)

    def codes_of(self, records: Iterable[Record], named: Sequence[str] | None = None) -> list[str]:
        if named is None:
            named = json_in(self._named_codes) if self._named_codes.exists() else []
        codes = list(named)
        for record in records:
            for face in record.measured:
                if face.corrections:
                    results = self.results(face)
                    codes += results.counts if results else face.codes
        spellings = {code.casefold(): code for code in reversed(codes)}
        return in_catalogue_order(set(spellings.values()) - set(ACTIONS))

    def name_codes(self, names: Iterable[str]) -> None:
        """Have ELAN tiers of these names read, in place of any that were named before."""
        write_json(self._named_codes, list(names))

    def scores(self, face: Face) -> Scores:
        return Scores.load(face.row.folder / face.scores)

    def results(self, face: Face) -> Results | None:
        if not (face.is_measured and face.results):
            return None
        path = face.row.folder / face.results
        if path not in self._results and (loaded := Results.load(path)):
            self._results[path] = loaded
        return self._results.get(path)

    def elan_file(self, face: Face, coder: str | None) -> ElanFile:
        """A blank one, unless it is someone's work."""
        name = face.elan_of(coder)
        return blank_elan(self.home / name) if self.folder.may_replace(name) else read_elan(self.home / name)

    def corrections_digest(self, face: Face) -> str:
        """That of the face's ELAN file, or "" if there is none or nobody has changed it."""
        return "" if self.folder.may_replace(face.elan) else present_digest(self.home / face.elan)

    def tables(self, records: Iterable[Record] | None = None) -> Tables:
        """The tables of these recordings or, by default, of the whole study."""
        chosen = self.records.values() if records is None else records
        pairs = {}
        with suppress(OSError, ValueError):
            pairs = json_in(self._pairs)
        return Tables([(face, self.results(face)) for record in chosen for face in record.faces], pairs)

    def save(self, records: Sequence[Record], stage: Path, labels: Mapping[str, str]) -> None:
        """Make these the study's records, and publish the files that wait in `stage`. The tables' lock must be held.

        Every file is drafted before any record is saved, and every record is saved before any file is published. So
        after a kill, the next run finishes this one.
        """
        tables = self.tables(records)
        self._draft_study_files(tables, stage / OTHER_DRAFTS)
        before = {record.row.folder: record for record in self.records.values()}
        changed = [record for record in records if record is not before.get(record.row.folder)]
        for record in changed:
            record.save()
        write_index_file(self.folder, records)
        self.records = {record.name: record for record in records}

        for record in changed:
            if record.row.folder in before:
                self._delete_replaced(before[record.row.folder], record)
        for folder in {*before, *self.lacking.values()} - {record.row.folder for record in records}:
            (folder / RECORD_FILE).unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
        self._publish(stage, labels)
        if tables.pairs or self._pairs.exists():
            write_json(self._pairs, tables.pairs)

    def tidy(self, folders: Collection[Path]) -> None:
        """Delete what killed, failed or refused runs have left in these records' folders. Both locks must be held."""
        records = {record.row.folder: record for record in self.records.values()}
        for folder in folders:
            if folder in records:
                for file in folder.iterdir():
                    if file.is_file() and file.name not in records[folder].kept_files:
                        file.unlink()
        models = {name for record in records.values() for name in (record.row.model, record.row.calibrations)}
        for file in (self.home / MODELS).glob("*"):
            if file.name not in models:
                file.unlink()

    def _listed(self) -> dict[str, str]:
        path = self.folder.records / INDEX
        try:
            listed = dict(json_in(path)["recordings"])
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(path, "it is damaged. Delete it, and it is made again from the records") from error
        return {name: listed[name] for name in listed if Path(name).name == name and name.endswith(RECORD_SUFFIX)}

    def _delete_replaced(self, before: Record, now: Record) -> None:
        folder = now.row.folder
        results = {file.name for file in folder.glob("*.results.json")}  # a pass may have made them twice
        for name in (before.kept_files | results) - now.kept_files:
            (folder / name).unlink(missing_ok=True)
            self._results.pop(folder / name, None)
        gone = {face.files.journal for face in before.faces} - {face.files.journal for face in now.faces}
        for journal in (folder / "edits").rglob("*.json") if gone else ():
            if journal.stem in gone:
                journal.unlink()

    def _draft_study_files(self, tables: Tables, drafts: Path) -> None:
        is_corrected = any(results.is_corrected for _, results in tables.measured)
        written = self.folder.names
        for name in COLUMNS:
            is_new = f"{name}.csv" not in written
            if is_new and name == "automatic" and not is_corrected:
                continue
            text = tables.text(name)
            if not (is_new and name in _OPTIONAL_TABLES and text.count("\n") <= 1):
                write_text(drafts / f"{name}.csv", text)
        record = run_record(tables)
        write_json(drafts / "run.json", record, indent=1)
        write_index(drafts / "report.html", tables, record["methods"])

    def _publish(self, stage: Path, labels: Mapping[str, str]) -> None:
        # An ELAN file that was saved just now stays, and is read at the next run.
        self.folder.publish(stage / ELAN_DRAFTS, "", labels, beside=False)
        with self.folder.lock("files"):
            for face in self.faces:
                if face.elan in labels and self.folder.may_replace(face.elan):
                    face.journal_of(None).unlink(missing_ok=True)
        self.folder.publish(stage / OTHER_DRAFTS, "", labels, together=STUDY_FILES)
        shown = {name for record in self.records.values() for name in record.shown_files}
        of_coders = {name for name in self.folder.names if name.startswith(f"{CODERS}/")}
        self.folder.delete_all_but({*STUDY_FILES, *shown, *of_coders})
