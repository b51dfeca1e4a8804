"""What a recording's file is known by, besides its bytes."""

import hashlib
from pathlib import Path

from brow_lib.core.errors import InputError
from brow_lib.io.files import content_digest
from brow_lib.io.names import TABLE_SUFFIXES
from brow_lib.tracking.sources import is_footage


def digests_of(path: Path) -> tuple[str, ...]:
    """Its SHA-256; then that of its pictures, which a new title leaves alone, or of its text with any line ending."""
    digests = [content_digest(path)]
    if is_footage(path):
        digests += _of_pictures(path)
    elif path.suffix.lower() in TABLE_SUFFIXES:
        digests += _of_text(path)
    return tuple(dict.fromkeys(digests))


def _of_pictures(path: Path) -> list[str]:
    from brow_lib.io.video import pictures_digest  # points need no video libraries

    try:
        digest = pictures_digest(path)
    except (InputError, OSError):  # it fails with its cause when it is tracked
        return []
    return [digest] if digest else []


def _of_text(path: Path) -> list[str]:
    unix, windows = hashlib.sha256(), hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 22):
            block = block.replace(b"\r", b"")
            unix.update(block)
            windows.update(block.replace(b"\n", b"\r\n"))
    return [unix.hexdigest(), windows.hexdigest()]
