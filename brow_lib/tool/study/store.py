"""An output folder as a study."""

import os
from collections.abc import Collection
from functools import partial
from pathlib import Path

from brow_lib.core.errors import InputError
from brow_lib.core.parallel import run_each
from brow_lib.core.tracks import Track
from brow_lib.tool.formats.outputs import OutputFolder
from brow_lib.tool.study.findings import read_track
from brow_lib.tool.study.keeping import KeptRecords
from brow_lib.tool.study.migration.migrating import migrate
from brow_lib.tool.study.records import Face
from brow_lib.tool.study.rows import Plan
from brow_lib.tool.study.run import Run
from brow_lib.tracking.sources import read_tracks


class Study(KeptRecords):
    """The folder of `analyze`, as it was when this object last opened, reloaded or changed it.

    Parameters
    ----------
    folder
        One that an earlier release wrote is migrated.
    may_lack
        Recordings whose records may be missing. If any other is, the study is not whole, and is refused.

    Attributes
    ----------
    home : Path
        The folder.
    records : dict of str to Record
        By recording, in the order of the tables.
    """

    def __init__(self, folder: str | os.PathLike[str], may_lack: Collection[str] = ()) -> None:
        output = OutputFolder(Path(folder), is_study=True)
        is_migrated = migrate(output)
        super().__init__(output, may_lack)
        if is_migrated:
            self.refresh()

    def face(self, name: str, number: int = 1) -> Face:
        found = next((face for face in self.faces if face.id == (name, number)), None)
        if found is None:
            raise InputError(self.home, f"it has no results for face {number} of {name!r}")
        return found

    def track(self, face: Face) -> Track:
        """Where none was kept, it is made again from the recording."""
        if face.tracked.file:
            return read_track(face)
        tracks = read_tracks(face.row.locate(), face.settings, face.tracked.with_everyone)
        return next((track for track in tracks if track.face == face.number), tracks[0])

    def is_edited(self, face: Face) -> bool:
        """Whether the face's ELAN file has been saved or deleted since its results were made."""
        return face.corrections != self.corrections_digest(face)

    def is_behind(self) -> bool:
        """Whether `refresh` has anything to do."""
        return Run(self, Plan(), run_each).is_needed()

    def refresh(self, jobs: int = 1) -> None:
        """Bring the tables and the report up to date with the corrections."""
        Run(self, Plan(), partial(run_each, jobs=jobs)).carry_out()


def open_study(folder: str | os.PathLike[str], may_lack: Collection[str] = ()) -> Study:
    """A study that exists."""
    study = Study(folder, may_lack)
    if not study.records and not study.lacking:
        raise InputError(folder, "it holds no results of `brow analyze`")
    return study
