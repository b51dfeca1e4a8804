"""The largest inputs that are read. Each is well above real use; docs/inputs.md lists them."""

from pathlib import Path

from brow_lib.core.errors import InputError

PICTURE_SIDE = 8192  # pixels; 8K video is 7680 wide
TABLE_COLUMNS = 10_000  # py-feat 2 writes about 2,200
TABLE_LINE_BYTES = 1_000_000
PAUSE_SECONDS = 24 * 3600  # between two rows of one recording
XML_BYTES = 300_000_000  # an hour with an event every second takes about 3 MB
ARCHIVE_BYTES = 500_000_000  # a model file or packed track, unpacked
NAME_BYTES = 200  # of a recording's name; file systems allow 255, and our files add to it


def check_picture(path: Path, width: int, height: int) -> None:
    if max(width, height) > PICTURE_SIDE:
        raise InputError(
            path,
            f"the picture is {width} x {height}; the limit is {PICTURE_SIDE} pixels a side. Scale it down",
        )


def check_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(path, f"it holds {size / 1e6:,.0f} MB; the limit for its kind is {limit / 1e6:,.0f} MB")


def check_name(name: str, path: Path) -> None:
    if (size := len(name.encode(errors="replace"))) > NAME_BYTES:
        raise InputError(path, f"its name has {size} bytes; the limit is {NAME_BYTES}. Give it a shorter one")
