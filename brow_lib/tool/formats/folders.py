"""Finding the recordings among the files and folders that a user names."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from brow_lib.core.errors import InputError
from brow_lib.io.files import natural_order
from brow_lib.io.names import POINTS_SUFFIX, VIDEO_SUFFIXES, is_folder, pictures_in, suffix_of, unique_names, unzipped
from brow_lib.io.other_programs import open_face_table
from brow_lib.io.packed_tracks import PACKED_SUFFIX
from brow_lib.io.tables import open_table
from brow_lib.tool.formats.outputs import COMMAND_RECORDS, STUDY_RECORDS

OVERLAY_SUFFIX = ".overlay.mp4"
_STUDY_FOLDERS = (STUDY_RECORDS, "pages", "earlier", "coders")
_STUDY_TABLES = (".frames.csv", ".new.csv", "synchrony.csv", "time_courses.csv", "agreement.csv", "comparison.csv")
_BIDS_TABLE = re.compile(r"(participants|samples|.*_(scans|sessions|events|beh|channels|electrodes|physio|stim))\.tsv")
# A table with two of these, and no faces, describes recordings: a manifest, trials, marks or results.
_DESCRIBING = (
    "path",
    "subject",
    "label",
    "behavior",
    "people",
    "observation_id",
    "recording",
    "face",
    "action",
    "start",
    "end",
    "onset",
    "duration",
)
_FEWEST_FRAMES = 10  # beside tables of faces; fewer pictures there are taken for figures


def find_recordings(inputs: Iterable[str | os.PathLike[str]], skip: Path | None = None) -> dict[str, Path]:
    """Recordings by name. Folders are searched to any depth, except `skip`, the folder that results go to."""
    found: dict[Path, Path] = {}
    for given in inputs:
        path = Path(os.path.expanduser(given))  # noqa: PTH111  (pathlib raises for a file named ~1.mp4)
        recordings = []
        if is_folder(path):
            recordings = list(_search(path, _real(skip) if skip else None))
        for recording in recordings or [path]:
            found.setdefault(_real(recording), recording)
    paths = list(found.values())
    return dict(zip(unique_names(paths), paths, strict=True))


def _real(path: Path) -> Path:
    """Unlike pathlib, this raises nothing for a link to itself."""
    return Path(os.path.realpath(path))


def _search(folder: Path, skip: Path | None, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    try:
        entries = sorted(folder.iterdir(), key=natural_order)
    except OSError:
        yield folder  # it then fails with the cause, and the others go on
        return
    is_study = folder / STUDY_RECORDS in entries or folder / COMMAND_RECORDS in entries
    passed_over = _STUDY_FOLDERS if is_study else ()
    entries = [entry for entry in entries if not entry.name.startswith((".", "~$")) and entry.name not in passed_over]
    above = (*above, _real(folder), *_real(folder).parents)
    folders = [entry for entry in entries if is_folder(entry) and _real(entry) not in (skip, *above)]
    files = [entry for entry in entries if not is_folder(entry) and _is_recording(entry)]
    files = _with_picture_sequence(folder, files)
    # OpenFace leaves its face crops in <name>_aligned, beside <name>.csv.
    crops = {file.with_name(f"{file.stem}_aligned") for file in files if file.suffix == ".csv"}
    files = [file for file in files if not _is_drawn_by_openface(file)]
    below: list[Path] = []
    for inner in folders:
        if inner not in crops:
            below += _search(inner, skip, above)
    # Footage and the points file that was made from it are one recording.
    picture_sequences = set(below) & set(folders)
    points_files = set()
    for path in [*files, *picture_sequences]:
        if suffix_of(path) != ".csv":
            points_files |= {path.stem + POINTS_SUFFIX, path.name + POINTS_SUFFIX}
    yield from (file for file in files if unzipped(file).name not in points_files)
    yield from below


def _with_picture_sequence(folder: Path, files: list[Path]) -> list[Path]:
    """The folder's recordings: its `files` or, if its pictures are frames, the folder itself and any faces' tables."""
    pictures = len(pictures_in(folder))
    has_video = any(file.suffix.lower() in VIDEO_SUFFIXES for file in files)
    if pictures <= 1 or has_video:
        return files
    face_tables = [file for file in files if holds_faces(file)]
    if face_tables and pictures < max(_FEWEST_FRAMES, len(face_tables) + 1):
        return files
    return [folder, *face_tables]


def _is_recording(path: Path) -> bool:
    if unzipped(path).name.endswith((OVERLAY_SUFFIX, *_STUDY_TABLES)):
        return False
    if suffix_of(path) in (".csv", ".tsv"):
        return holds_faces(path) or not _describes_recordings(path)
    return path.suffix.lower() in VIDEO_SUFFIXES or path.name.endswith(PACKED_SUFFIX)


def _is_drawn_by_openface(path: Path) -> bool:
    """Beside its table, OpenFace leaves a video of the same name, with its points drawn on the face."""
    if path.suffix != ".avi":
        return False
    try:
        return "success" in open_face_table(path.with_suffix(".csv")).columns
    except (InputError, OSError):
        return False


def _describes_recordings(path: Path) -> bool:
    if _BIDS_TABLE.fullmatch(unzipped(path).name):
        return True
    try:
        open_table(path, _DESCRIBING, "")
    except (InputError, OSError):
        return False
    return True


def holds_faces(path: Path) -> bool:
    """Whether the file is, by its name or its header, one of points or AUs."""
    try:
        return path.name.endswith(PACKED_SUFFIX) or bool(open_face_table(path))
    except (InputError, OSError):
        return False
