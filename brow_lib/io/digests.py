"""Fingerprints of files and of code, so that a kept result is reused only while it is still true."""

import hashlib
import json
import os
from functools import cache, lru_cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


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


def present_digest(path: Path) -> str:
    """SHA-256 of a file as it is this instant, or "" if there is none. Its dates can miss a quick second save."""
    return _digest_file.__wrapped__(path) if path.is_file() else ""


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=os.fspath).encode()).hexdigest()


@cache
def code_digest(*parts: str) -> str:
    """A fingerprint of these folders and files of the package or, by default, of all of it."""
    roots = [_PACKAGE / part for part in parts] or [_PACKAGE]
    files = [path for root in roots for path in (root, *root.rglob("*")) if path.is_file() and path.suffix != ".pyc"]
    return digest_of({path.relative_to(_PACKAGE).as_posix(): file_digest(path) for path in files})
