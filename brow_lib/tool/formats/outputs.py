"""The one rule of writing: a file is replaced only while it is exactly what we last wrote there."""

import hashlib
import logging
import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from brow_lib.core.errors import InputError
from brow_lib.io.files import json_in, link_from, present_digest, write_json

STUDY_RECORDS = "brow-records"  # the folder in which a study keeps all that it knows
# Other commands keep only their list of files. If that is lost, they refuse to replace a file, and no work is lost.
COMMAND_RECORDS = ".brow"
_SPARE_SUFFIX = re.compile(r"\.new\d*(?=(\.[^./]*)?$)")  # as in events.new.csv and events.new2.csv
_log = logging.getLogger(__name__)


class _Claim(NamedTuple):
    """What the ledger says of a content that we give a file."""

    digest: str
    label: str


class OutputFolder:
    """A folder with a ledger of the files that we wrote in it. Files are named by their paths from the folder.

    The ledger gives each file a label, which says what it was made from. A command replaces only files with its own
    label, so that one manifest's results never replace another's. A study replaces any file that it wrote, and its
    labels tell which are up to date.
    """

    def __init__(self, path: Path, is_study: bool = False) -> None:
        self.path = path.expanduser().absolute()
        self.records = self.path / (STUDY_RECORDS if is_study else COMMAND_RECORDS)
        self.ledger = self.records / "written.json"
        self.left: list[str] = []  # for the user: which files were not replaced, and how to go on
        self._is_study = is_study
        self._written = self._read_ledger()

    def owner_for(self, command: str, *inputs: Path) -> str:
        """The label of what a command makes of these inputs. It holds if they move along with the folder."""
        return " ".join([command, *(link_from(self.path, path) for path in inputs)])

    @property
    def names(self) -> list[str]:
        """Every file that we wrote, whatever has become of it."""
        return list(self._written)

    def label_of(self, name: str) -> str | None:
        """The file's label, or None if it is gone, cannot be read, or was made or changed by someone else."""
        labels = self._written.get(name)
        if not labels:
            return None
        path = self.path / name
        try:
            digest = present_digest(path)
            if digest and digest not in labels and path.suffix != ".mp4":  # git changes the line endings of text
                digest = hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
            return labels.get(digest)
        except PermissionError:
            return None

    def labels(self, name: str) -> set[str]:
        """The label that a file of this name was last written with. A killed run leaves two, the old and the new."""
        return set(self._written.get(name, {}).values())

    def is_current(self, name: str, label: str) -> bool:
        """Whether a file with this label was written, in its place or beside it, and is still there."""
        places = (name, _spare_name(name, 1))
        return any(self.labels(place) == {label} and (self.path / place).exists() for place in places)

    def may_replace(self, name: str, label: str = "") -> bool:
        if not (self.path / name).exists():
            return True
        present = self.label_of(name)
        return present is not None if self._is_study else present == label

    def require(self, names: Iterable[str], label: str) -> None:
        """Refuse, before any work is done, results whose places are taken."""
        for name in names:
            if not self.may_replace(name, label):
                holds = "holds other results" if self.label_of(name) else "is not as this command left it"
                raise InputError(self.path / name, f"it {holds}, and is kept. Move it, or choose another place with -o")

    @contextmanager
    def lock(self, purpose: str) -> Iterator[None]:
        """Wait for any other holder. The system frees the lock of a process that dies."""
        self.records.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.records / f".{purpose}.lock")
        try:
            lock.acquire(timeout=2)
        except Timeout:
            _log.warning("%s: waiting for another run that is writing here", self.path)
            lock.acquire()
        try:
            self._written = self._read_ledger()
            yield
        finally:
            lock.release()

    @contextmanager
    def staging(self, purpose: str = "run") -> Iterator[Path]:
        """Hold a lock, and yield an empty folder in which to draft files before any of them is published."""
        stage = self.records / f".{purpose}"
        with self.lock(purpose):
            shutil.rmtree(stage, ignore_errors=True)  # left by a run that was killed
            stage.mkdir()
            try:
                yield stage
            finally:
                shutil.rmtree(stage, ignore_errors=True)

    def publish(
        self,
        stage: Path,
        label: str,
        labels: Mapping[str, str] | None = None,
        *,
        beside: bool = True,
        together: Collection[str] = (),
    ) -> None:
        """Move the drafts in `stage` into the folder. They get `label`, but for those that have one in `labels`.

        A draft whose place is taken goes beside it, as <name>.new.<suffix>, or is dropped if not `beside`. If one of
        the files in `together` is held open by another program, none of them is replaced, so that they still agree.
        """
        drafts = {file.relative_to(stage).as_posix(): file for file in sorted(stage.rglob("*")) if file.is_file()}
        if not drafts:
            return
        labels = labels or {}
        claims = {name: _Claim(present_digest(file), labels.get(name, label)) for name, file in drafts.items()}
        groups = [[name] for name in drafts if name not in together]
        groups.append([name for name in drafts if name in together])
        with self.lock("files"):
            self._record(claims)  # first, so that a killed run's files are still known as ours
            placed: set[str] = set()
            for group in groups:
                placed.update(self._move_all_or_none(group, drafts, claims))
            self._delete_spares(placed, claims)
            for name in drafts:
                if beside and name not in placed:
                    self._move_beside(drafts[name], name, claims[name])
            self._record({})

    def delete_all_but(self, needed: Collection[str]) -> None:
        """Delete the files that we wrote and no longer need. One that someone has changed stays."""
        with self.lock("files"):
            unneeded = [name for name in self._written if name not in needed and _place_of(name) not in needed]
            for name in unneeded:
                self._delete(name)
            if unneeded:
                self._record({})

    def adopt(self, claims: Mapping[str, tuple[str, str]]) -> None:
        """Take files for ours. Each has the digest with which it was written, and a label."""
        with self.lock("files"):
            self._written |= {name: {digest: label} for name, (digest, label) in claims.items()}
            self._record({})

    def report_left(self) -> tuple[str, ...]:
        """Warn of each file that was left, and give the warnings."""
        left = tuple(dict.fromkeys(self.left))
        self.left = []
        for line in left:
            _log.warning("%s", line)
        return left

    def _move_all_or_none(
        self, names: list[str], drafts: Mapping[str, Path], claims: Mapping[str, _Claim]
    ) -> list[str]:
        """Give the names that now hold their drafts' content. Files that are someone's work are passed over."""
        free = [name for name in names if self.may_replace(name, claims[name].label)]
        backups: dict[str, Path] = {}
        try:
            for name in free:
                target = self.path / name
                backup = drafts[name].with_name(f".backup-{len(backups)}")
                if present_digest(target) != claims[name].digest:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    if len(free) > 1 and target.exists():
                        shutil.copy2(target, backup)
                    drafts[name].replace(target)
                    backups[name] = backup
        except OSError as error:
            for moved, backup in backups.items():
                (self.path / moved).replace(drafts[moved])
                if backup.exists():
                    backup.replace(self.path / moved)
            if isinstance(error, PermissionError) and target.exists():  # Windows, while another program has it open
                return []
            raise
        for name in free:
            self._written[name] = {claims[name].digest: claims[name].label}
        return free

    def _move_beside(self, draft: Path, name: str, claim: _Claim) -> None:
        for number in count(1):
            spare = _spare_name(name, number)
            self._record({spare: claim})
            if self._move_all_or_none([spare], {spare: draft}, {spare: claim}):
                self.left.append(
                    f"{self.path / name} was left as it is, since someone else made or changed it, or it or a table "
                    f"that goes with it is in use. The new one is {Path(spare).name}; close the old one or move it away"
                )
                return

    def _delete_spares(self, placed: Collection[str], claims: Mapping[str, _Claim]) -> None:
        """A file that was written beside its place is out of date once the place itself is written."""
        for spare in list(self._written):
            name = _place_of(spare)
            if name != spare and name in placed and spare not in claims:
                self._delete(spare, claims[name].label)

    def _delete(self, name: str, label: str = "") -> None:
        try:
            if self.may_replace(name, label):
                (self.path / name).unlink(missing_ok=True)
            del self._written[name]
        except PermissionError:
            self.left.append(f"{self.path / name} is out of date, but is in use. The next run deletes it")

    def _record(self, claims: Mapping[str, _Claim]) -> None:
        """Add the claims to the ledger, and save it."""
        for name, (digest, label) in claims.items():
            self._written.setdefault(name, {})[digest] = label
        write_json(self.ledger, self._written)

    def _read_ledger(self) -> dict[str, dict[str, str]]:
        """By file, the label of each content that we gave it. Without the ledger, every file is someone else's."""
        try:
            return dict(json_in(self.ledger))
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return {}


def _place_of(name: str) -> str:
    """The name beside which a spare file was written. Any other file's place is its own name."""
    return _SPARE_SUFFIX.sub("", name)


def _spare_name(name: str, number: int) -> str:
    stem, dot, suffix = name.rpartition(".")
    new = "new" if number == 1 else f"new{number}"
    return f"{stem}.{new}.{suffix}" if dot else f"{name}.{new}"
