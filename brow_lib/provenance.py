"""Fingerprints of files and of code, so that a kept result is reused only while it is still true."""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(r"^\s*from (brow_lib[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_DATA_FILE = re.compile(r'"((?:models|templates)/[\w.]+)"')


def file_digest(path: Path) -> str:
    """SHA-256 of a file, or of a folder's files and their names."""
    if path.is_dir():
        return digest_of({entry.name: file_digest(entry) for entry in path.iterdir() if entry.is_file()})
    status = path.stat()
    return _digest_file(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=64)
def _digest_file(path: Path, *_when_unchanged: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=os.fspath).encode()).hexdigest()


def modules_used(source: str) -> set[Path]:
    """The files of this package that `source` imports or names, directly or through one another."""
    found: set[Path] = set()
    waiting = [source]
    while waiting:
        for path in set(_files_named(waiting.pop())) - found:
            found.add(path)
            if path.suffix == ".py":
                waiting.append(path.read_text(encoding="utf-8"))
    return found


def code_digest(source: str) -> str:
    """A fingerprint of all the package's code and data that `source` depends on."""
    return digest_of({path.relative_to(_PACKAGE).as_posix(): file_digest(path) for path in modules_used(source)})


@cache
def module_digest(module: str) -> str:
    return code_digest(f"from {module} import everything")


def _files_named(source: str) -> Iterable[Path]:
    for module, names in _IMPORT.findall(source):
        base = _PACKAGE.joinpath(*module.split(".")[1:])
        candidates = [base.with_suffix(".py"), *(base / f"{name}.py" for name in re.findall(r"\w+", names))]
        yield from (path for path in candidates if path.is_file())
    for name in _DATA_FILE.findall(source):
        yield from _PACKAGE.rglob(name)
