"""The one rule of writing: a file is replaced only while it is exactly what the same owner last wrote there."""

import json
import logging
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from brow_lib.core.errors import InputError
from brow_lib.io.files import link_from, present_digest, replacing

RECORDS = ".brow"  # the folder, beside the results, of what must not be deleted
_log = logging.getLogger(__name__)


class OutputFolder:
    """A folder that knows which files we wrote in it. Files are named by their paths from it.

    An owner is whatever a file's results are of: a recording, a manifest or a whole study.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()
        self.records = self.path / RECORDS
        self.left: list[str] = []  # for the user: which files were not replaced, and how to go on
        self._written = self._read_ledger()

    def owner_for(self, command: str, *inputs: Path) -> str:
        """The owner of what a command makes of these inputs, even after they have moved along with the folder."""
        return " ".join([command, *(link_from(self.path, path) for path in inputs)])

    def owner_of(self, name: str) -> str | None:
        """None if there is no such file, or someone else made or changed it."""
        return self._written.get(name, {}).get(present_digest(self.path / name))

    def owners(self, name: str) -> set[str]:
        """Whoever last wrote a file of this name, whatever has become of it."""
        return set(self._written.get(name, {}).values())

    def latest(self, name: str, owner: str) -> Path | None:
        """Where the owner's file of this name is: in its place or, if that was taken, beside it."""
        return next((self.path / own for own in (name, _beside(name, 1)) if self.owner_of(own) == owner), None)

    def may_replace(self, name: str, owner: str) -> bool:
        return not (self.path / name).exists() or self.owner_of(name) == owner

    def require(self, names: Iterable[str], owner: str) -> None:
        """Refuse, before any work is done, results whose places are taken."""
        for name in names:
            if not self.may_replace(name, owner):
                holds = "holds other results" if self.owner_of(name) else "is not as this command left it"
                raise InputError(self.path / name, f"it {holds}, and is kept. Move it, or choose another place with -o")

    @contextmanager
    def lock(self, purpose: str) -> Iterator[None]:
        """Wait for any other holder. The system frees the lock of a process that dies."""
        self.records.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.records / f"{purpose}.lock")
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
        """Hold a lock, and yield an empty folder in which to write files before any of them is published."""
        stage = self.records / purpose
        with self.lock(purpose):
            shutil.rmtree(stage, ignore_errors=True)  # left by a run that was killed
            stage.mkdir()
            try:
                yield stage
            finally:
                shutil.rmtree(stage, ignore_errors=True)

    def publish(self, stage: Path, owner: str, owners: Mapping[str, str] | None = None, beside: bool = True) -> None:
        """Move the staged files in. They are `owner`'s, but for those in `owners`.

        One whose place is taken goes beside it, as <name>.new.<suffix>, or is dropped if not `beside`.
        """
        drafts = {file.relative_to(stage).as_posix(): file for file in sorted(stage.rglob("*")) if file.is_file()}
        claims = {name: (present_digest(file), (owners or {}).get(name, owner)) for name, file in drafts.items()}
        with self.lock("files"):
            self._record(claims)  # first, so that a killed run's files are still known as ours
            for name, draft in drafts.items():
                if self._move(draft, name, *claims[name]):
                    self._unlink(_beside(name, 1), claims[name][1])
                elif beside:
                    self._move_beside(draft, name, *claims[name])
            self._record({})

    def discard(self, names: Iterable[str], owner: str) -> list[str]:
        """Delete those of these files that are the owner's, and give the ones that stay."""
        with self.lock("files"):
            return [name for name in names if not self._unlink(name, owner)]

    def adopt(self, owners: Mapping[str, str]) -> None:
        """Take these files, as they are now, for their owners'."""
        with self.lock("files"):
            self._record({name: (present_digest(self.path / name), owner) for name, owner in owners.items()})

    def report_left(self) -> tuple[str, ...]:
        """Warn of each file that was left, and give the warnings."""
        left, self.left = tuple(dict.fromkeys(self.left)), []
        for line in left:
            _log.warning("%s", line)
        return left

    def _move(self, draft: Path, name: str, digest: str, owner: str) -> bool:
        target = self.path / name
        target.parent.mkdir(parents=True, exist_ok=True)
        present = present_digest(target)
        if present != digest:
            if target.exists() and self._written.get(name, {}).get(present) != owner:
                return False
            try:
                draft.replace(target)
            except PermissionError:
                if target.exists():  # Windows, while another program has it open
                    return False
                raise
        self._written[name] = {digest: owner}
        return True

    def _move_beside(self, draft: Path, name: str, digest: str, owner: str) -> None:
        for spare in (_beside(name, number) for number in count(1)):
            self._record({spare: (digest, owner)})
            if self._move(draft, spare, digest, owner):
                self.left.append(
                    f"{self.path / name} was made or changed by someone else, or is in use, so it was left as it is. "
                    f"The new one is {Path(spare).name}; move the old one away to have its name used again"
                )
                return

    def _unlink(self, name: str, owner: str) -> bool:
        if not self.may_replace(name, owner):
            return False
        (self.path / name).unlink(missing_ok=True)
        return True

    def _record(self, claims: Mapping[str, tuple[str, str]]) -> None:
        for name, (digest, owner) in claims.items():
            self._written.setdefault(name, {})[digest] = owner
        write_json(self.records / "written.json", self._written)

    def _read_ledger(self) -> dict[str, dict[str, str]]:
        """By file, the owner of each content that we gave it. Without the ledger, every file is someone else's."""
        try:
            return dict(json.loads((self.records / "written.json").read_bytes()))
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return {}


def write_json(path: Path, value: object, indent: int | None = None) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(value, indent=indent, default=str), "ascii")


def _beside(name: str, number: int) -> str:
    stem, dot, suffix = name.rpartition(".")
    new = f"new{number if number > 1 else ''}"
    return f"{stem}.{new}.{suffix}" if dot else f"{name}.{new}"
