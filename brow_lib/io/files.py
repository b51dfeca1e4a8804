"""Fingerprints of files, and writing them so that a reader finds the old one or the new one, never half of either."""

import hashlib
import io
import json
import lzma
import os
import re
import threading
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from brow_lib.core import limits
from brow_lib.core.errors import InputError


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


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a hidden path beside `target`, which takes its place if the block ends well."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".draft-{uuid4().hex}{target.suffix}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def natural_order(path: Path) -> list[int | str]:
    """A sort key under which frame_2 comes before frame_10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(path).lower()))]


def link_from(home: Path, target: Path) -> str:
    """The way from a folder to a file, so that the two can move together."""
    try:
        return Path(os.path.relpath(target, home)).as_posix()
    except ValueError:  # Windows has no way from one drive to another
        return target.absolute().as_posix()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, "utf-8", "backslashreplace", newline="")


def write_json(path: Path, value: object, indent: int | None = None) -> None:
    write_text(path, json.dumps(value, indent=indent, default=str))


def json_in(path: Path) -> Any:
    return json.loads(path.read_bytes())


def refuse_overwriting(inputs: Iterable[Path], targets: Iterable[Path]) -> None:
    def identity(path: Path) -> tuple[int, int]:
        return path.stat().st_dev, path.stat().st_ino

    taken = {identity(target) for target in targets if target.exists()}
    for path in inputs:
        if path.exists() and identity(path) in taken:
            raise InputError(path, "the results would overwrite this input. Choose another place with -o")


_ARRAY_HEADERS = threading.Lock()  # NumPy parses them as Python, which 3.11 can fail to do in two threads at once
_DAMAGE = (
    zipfile.BadZipFile,
    lzma.LZMAError,
    zlib.error,
    EOFError,
    KeyError,
    ValueError,
    RuntimeError,
    MemoryError,
)


def write_archive(
    path: Path, kind: str, version: int, header: Mapping[str, Any], arrays: Iterable[tuple[str, np.ndarray]]
) -> None:
    """Write arrays and a JSON header as one zip file, without pickle. The same content gives the same bytes."""
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:

        def add(name: str, data: bytes) -> None:
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 6)

        add("header.json", json.dumps({"format": kind, "format_version": version, **header}).encode())
        for name, values in arrays:
            np.save(content := io.BytesIO(), values, allow_pickle=False)
            add(f"{name}.npy", content.getvalue())


def read_archive(
    path: Path, kind: str, newest: int, is_input: bool = True
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The header and the arrays. Only an input has a limit on its size: what we kept ourselves must open again."""
    damaged = InputError(path, f"not a {kind} file, or a damaged one. Copy or make it again")
    if not path.is_file():
        raise InputError(path, "no such file")
    try:
        with zipfile.ZipFile(path) as archive:
            if is_input:
                limits.check_size(path, sum(member.file_size for member in archive.infolist()), limits.ARCHIVE_BYTES)
            header = json.loads(archive.read("header.json"))
            if header["format"] != kind:
                raise damaged
            if header["format_version"] > newest:
                raise InputError(
                    path,
                    f"its format, version {header['format_version']}, is newer than this release. Upgrade brow-lib",
                )
            members = [name for name in archive.namelist() if name.endswith(".npy")]
            with _ARRAY_HEADERS:
                return header, {
                    name[:-4]: np.load(io.BytesIO(archive.read(name)), allow_pickle=False) for name in members
                }
    except (*_DAMAGE, TypeError, OSError) as error:
        raise damaged from error


def content_digest(path: Path) -> str:
    """`file_digest` of a user's input, with a message if it cannot be read."""
    try:
        return file_digest(path)
    except FileNotFoundError as error:
        raise InputError(path, "no such file or folder") from error
    except OSError as error:
        raise InputError(path, f"it cannot be read ({error.strerror})") from error
