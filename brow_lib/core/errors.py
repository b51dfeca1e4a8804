"""Errors that a user can act on."""

from os import PathLike
from pathlib import Path


class BrowError(Exception):
    """A fault in the input or the set-up. The message says what to do, so it needs no traceback."""


class InputError(BrowError):
    """A file that cannot be used, and why."""

    def __init__(self, path: str | PathLike[str], cause: str) -> None:
        super().__init__(path, cause)
        self.path = path
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"

    def about(self, recording: Path) -> str:
        """The cause, with the name of the file at fault if that is not the recording itself."""
        return (
            self.cause
            if Path(self.path).absolute() == recording.absolute()
            else f"{Path(self.path).name}: {self.cause}"
        )


class MeasureError(BrowError):
    """A track that cannot be measured as asked. Whoever knows its file adds the name."""
