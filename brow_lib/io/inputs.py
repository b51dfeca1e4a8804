"""From the paths that a user names to recordings, each with a name of its own."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from brow_lib.core.errors import InputError
from brow_lib.io.files import natural_order
from brow_lib.io.other_programs import OTHERS_COLUMNS
from brow_lib.io.outputs import COMMAND_RECORDS, STUDY_RECORDS
from brow_lib.io.points_files import PACKED_SUFFIX, TEN_COLUMNS
from brow_lib.io.tables import Table, decode_text, open_table

TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".xls", ".xlsx", ".ods"})
VIDEO_SUFFIXES = frozenset(
    ".3gp .264 .265 .asf .avi .dv .flv .gif .h264 .h265 .hevc .m2ts .m4v .mjpeg .mkv .mov .mp4 .mpeg .mpg "  # noqa: SIM905
    ".mts .mxf .nut .ogv .ts .vob .webm .wmv .y4m".split()
)
POINTS_SUFFIX, OVERLAY_SUFFIX = ".points.csv", ".overlay.mp4"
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
_EXPECTED = "time and <point>_x, <point>_y, or the landmarks or AUs of OpenFace, py-feat or LibreFace"


def find_recordings(inputs: Iterable[str | os.PathLike[str]], skip: Path | None = None) -> dict[str, Path]:
    """Recordings by name. Folders are searched to any depth, except `skip`, the folder that results go to."""
    found: dict[Path, Path] = {}
    for given in inputs:
        path = Path(os.path.expanduser(given))  # noqa: PTH111  (pathlib raises for a file named ~1.mp4)
        for recording in (list(_search(path, skip and _real(skip))) or [path]) if _is_folder(path) else [path]:
            found.setdefault(_real(recording), recording)
    paths = list(found.values())
    return dict(zip(unique_names(paths), paths, strict=True))


def unique_names(paths: list[Path]) -> list[str]:
    """Each file's stem, with as many of its folders, or its extension, as it takes to tell it from the others."""
    paths = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100  (resolve would rename links)
    names = [stem_of(path) for path in paths]
    siblings = Counter((path.parent, name.casefold()) for path, name in zip(paths, names, strict=True))
    names = [p.name if siblings[p.parent, n.casefold()] > 1 else n for p, n in zip(paths, names, strict=True)]
    for level in range(max((len(path.parents) - 1 for path in paths), default=0)):
        folders: dict[str, set[Path]] = {}
        for path, name in zip(paths, names, strict=True):
            folders.setdefault(name.casefold(), set()).add(path.parent)
        names = [
            f"{path.parents[level].name}_{name}"
            if len(folders[name.casefold()]) > 1 and level < len(path.parents) - 1
            else name
            for path, name in zip(paths, names, strict=True)
        ]
    names = [name if name.isprintable() else _readable(name) for name in names]
    taken: set[str] = set()
    for index, name in enumerate(names):  # what is left differs only in case, or is one file listed twice
        copy = 1
        while names[index].casefold() in taken:
            names[index] = f"{name}_{(copy := copy + 1)}"
        taken.add(names[index].casefold())
    return names


def names_for(name: str, path: Path | None) -> Iterator[str]:
    """A name, and then others for when it is taken: with its folder, and with numbers."""
    yield name
    if path is not None and (folder := path.parent.name) and folder.isprintable() and not name.startswith(f"{folder}_"):
        yield f"{folder}_{name}"
    yield from (f"{name}_{copy}" for copy in count(2))


def stem_of(path: Path) -> str:
    path = path if _is_folder(path) else _unzipped(path)
    for suffix in (POINTS_SUFFIX, PACKED_SUFFIX):
        if path.name.endswith(suffix) and path.name != suffix:
            return path.name.removesuffix(suffix)
    return path.name if _is_folder(path) else path.stem


def suffix_of(path: Path) -> str:
    """In lower case, and without .gz."""
    return _unzipped(path).suffix.lower()


def _unzipped(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def _readable(name: str) -> str:
    """Old archives leave names in Latin-1, which no table or ELAN file can hold."""
    return re.sub(r"[\x00-\x1f]", "_", decode_text(os.fsencode(name))[0])


# Unlike pathlib, these raise nothing for a link to itself or a folder that is closed to us.
def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112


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
    folders = [entry for entry in entries if _is_folder(entry) and _real(entry) not in (skip, *above)]
    files = [entry for entry in entries if not _is_folder(entry) and _is_recording(entry)]
    pictures = len(pictures_in(folder))
    if pictures > 1 and not any(file.suffix.lower() in VIDEO_SUFFIXES for file in files):
        faces = [file for file in files if holds_faces(file)]
        if not faces or pictures >= max(_FEWEST_FRAMES, len(faces) + 1):
            files = [folder, *faces]
    # OpenFace leaves its face crops in <name>_aligned, beside <name>.csv.
    crops = {file.with_name(f"{file.stem}_aligned") for file in files if file.suffix == ".csv"}
    files = [file for file in files if not _is_drawn_by_openface(file)]
    below = [recording for inner in folders if inner not in crops for recording in _search(inner, skip, above)]
    # Footage and the points file that was made from it are one recording.
    footage = [*files, *set(below) & set(folders)]
    tracked = {name + POINTS_SUFFIX for path in footage if suffix_of(path) != ".csv" for name in (path.stem, path.name)}
    yield from (file for file in files if _unzipped(file).name not in tracked)
    yield from below


def _is_recording(path: Path) -> bool:
    if _unzipped(path).name.endswith((OVERLAY_SUFFIX, *_STUDY_TABLES)):
        return False
    if suffix_of(path) in (".csv", ".tsv"):
        return holds_faces(path) or not _describes_recordings(path)
    return path.suffix.lower() in VIDEO_SUFFIXES or path.name.endswith(PACKED_SUFFIX)


def _is_drawn_by_openface(path: Path) -> bool:
    """Beside its table, OpenFace leaves a video of the same name, with its points drawn on the face."""
    with suppress(InputError, OSError):
        return path.suffix == ".avi" and "success" in open_face_table(path.with_suffix(".csv")).columns
    return False


def _describes_recordings(path: Path) -> bool:
    if _BIDS_TABLE.fullmatch(_unzipped(path).name):
        return True
    try:
        open_table(path, _DESCRIBING, "")
    except (InputError, OSError):
        return False
    return True


PICTURE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"})


def pictures_in(folder: Path) -> list[Path]:
    found = (p for p in folder.iterdir() if p.suffix.lower() in PICTURE_SUFFIXES and not p.name.startswith("."))
    return sorted(found, key=natural_order)


def holds_faces(path: Path) -> bool:
    """Whether the file is, by its name or its header, one of points or AUs."""
    try:
        return path.name.endswith(PACKED_SUFFIX) or bool(open_face_table(path))
    except (InputError, OSError):
        return False


def open_face_table(path: Path) -> Table:
    return open_table(path, {*TEN_COLUMNS, *OTHERS_COLUMNS}, _EXPECTED)
