"""Arrays with a JSON header in one zip file, readable by numpy.load. Nothing is pickled."""

import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from brow_lib.core import limits
from brow_lib.core.errors import InputError
from brow_lib.io.files import replacing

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
    """The same content always gives the same bytes."""
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:

        def add(name: str, data: bytes) -> None:
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 6)

        add("header.json", json.dumps({"format": kind, "format_version": version, **header}).encode())
        for name, values in arrays:
            np.save(content := io.BytesIO(), values, allow_pickle=False)
            add(f"{name}.npy", content.getvalue())


def read_archive(path: Path, kind: str, newest: int) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    damaged = InputError(path, f"not a {kind} file, or a damaged one. Copy or make it again")
    if not path.is_file():
        raise InputError(path, "no such file")
    try:
        with zipfile.ZipFile(path) as archive:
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
            return header, {name[:-4]: np.load(io.BytesIO(archive.read(name)), allow_pickle=False) for name in members}
    except (*_DAMAGE, TypeError, OSError) as error:
        raise damaged from error
