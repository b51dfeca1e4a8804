"""Writing files so that a reader finds the old one or the new one, never half of either."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from brow_lib.core.errors import InputError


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


def link_from(home: Path, target: Path) -> str:
    """The way from a folder to a file, so that the two can move together."""
    try:
        return Path(os.path.relpath(target, home)).as_posix()
    except ValueError:  # Windows has no way from one drive to another
        return target.absolute().as_posix()


def refuse_overwriting(inputs: Iterable[Path], targets: Iterable[Path]) -> None:
    def identity(path: Path) -> tuple[int, int]:
        return path.stat().st_dev, path.stat().st_ino

    taken = {identity(target) for target in targets if target.exists()}
    for path in inputs:
        if path.exists() and identity(path) in taken:
            raise InputError(path, "the results would overwrite this input. Choose another place with -o")
