"""A copy of each version of a person's ELAN file that the study has read, so that nothing of theirs is ever lost."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from brow_lib.io.files import present_digest, replacing
from brow_lib.tool.formats.outputs import STUDY_RECORDS

VERSIONS = f"{STUDY_RECORDS}/versions"
_DIGITS = 12
_GONE = "gone"  # in place of a digest, once the file has been deleted or is ours again


def names_with_versions(home: Path) -> list[str]:
    folders = {file.parent for file in (home / VERSIONS).rglob("[0-9]*.eaf")}
    return sorted(f"{folder.relative_to(home / VERSIONS).as_posix()}.eaf" for folder in folders)


@dataclass(frozen=True)
class Versions:
    """Those of one file, as <number>.<digest>.eaf."""

    home: Path
    name: str

    @property
    def folder(self) -> Path:
        return self.home / VERSIONS / self.name.removesuffix(".eaf")

    @property
    def latest(self) -> Path | None:
        """None if the file has not been someone's work since it was last gone."""
        kept = self._kept()
        return kept[-1] if kept and kept[-1].suffix == ".eaf" else None

    def is_kept(self) -> bool:
        """Whether the latest copy is the file as it is now."""
        latest = self.latest
        return latest is not None and latest.name.split(".")[1] == present_digest(self.home / self.name)[:_DIGITS]

    def is_reviewed(self) -> bool:
        """Whether the file is as the review last saved it."""
        return self.is_kept() and str(self.latest).endswith(".review.eaf")

    def keep(self, is_reviewed: bool = False) -> None:
        """Of the review's saves in a row only the last is kept, since each is one step from the one before."""
        if self.is_kept():
            return
        latest = self.latest
        digest = present_digest(self.home / self.name)[:_DIGITS]
        with replacing(self._next(f"{digest}.review.eaf" if is_reviewed else f"{digest}.eaf")) as draft:
            shutil.copyfile(self.home / self.name, draft)
        if is_reviewed and latest and latest.name.endswith(".review.eaf"):
            latest.unlink()

    def note_gone(self) -> None:
        self._next(_GONE).touch()

    def go_on_as(self, name: str) -> None:
        """After the file was moved. Its copies stay where a run may have said that they are."""
        if self.latest:
            self.note_gone()
        Versions(self.home, name).keep()

    def _kept(self) -> list[Path]:
        return sorted(self.folder.glob("[0-9][0-9][0-9][0-9][0-9].*"))

    def _next(self, rest: str) -> Path:
        kept = self._kept()
        number = int(kept[-1].name[:5]) + 1 if kept else 1
        return self.folder / f"{number:05}.{rest}"
