"""What a file's name says of it, and a name of its own for each recording."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from brow_lib.io.files import natural_order
from brow_lib.io.packed_tracks import PACKED_SUFFIX
from brow_lib.io.tables import decode_text

POINTS_SUFFIX = ".points.csv"
PICTURE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"})
TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".xls", ".xlsx", ".ods"})
VIDEO_SUFFIXES = frozenset(
    ".3gp .264 .265 .asf .avi .dv .flv .gif .h264 .h265 .hevc .m2ts .m4v .mjpeg .mkv .mov .mp4 .mpeg .mpg "  # noqa: SIM905
    ".mts .mxf .nut .ogv .ts .vob .webm .wmv .y4m".split()
)


def unique_names(paths: list[Path]) -> list[str]:
    """Each file's stem, with as many of its folders, or its extension, as it takes to tell it from the others."""
    paths = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100  (resolve would rename links)
    stems = [stem_of(path) for path in paths]
    siblings = Counter((path.parent, stem.casefold()) for path, stem in zip(paths, stems, strict=True))
    names = []
    for path, stem in zip(paths, stems, strict=True):
        needs_extension = siblings[path.parent, stem.casefold()] > 1
        names.append(path.name if needs_extension else stem)
    deepest = max((len(path.parents) - 1 for path in paths), default=0)
    for level in range(deepest):
        folders: dict[str, set[Path]] = {}
        for path, name in zip(paths, names, strict=True):
            folders.setdefault(name.casefold(), set()).add(path.parent)
        for index, path in enumerate(paths):
            if len(folders[names[index].casefold()]) > 1 and level < len(path.parents) - 1:
                names[index] = f"{path.parents[level].name}_{names[index]}"
    names = [name if name.isprintable() else _readable(name) for name in names]
    taken: set[str] = set()
    for index, name in enumerate(names):  # what is left differs only in case, or is one file listed twice
        names[index] = next(free for free in names_for(name, None) if free.casefold() not in taken)
        taken.add(names[index].casefold())
    return names


def names_for(name: str, path: Path | None) -> Iterator[str]:
    """A name, and then others for when it is taken: with its folder, and with numbers."""
    yield name
    folder = "" if path is None else path.parent.name
    if folder and folder.isprintable() and not name.startswith(f"{folder}_"):
        yield f"{folder}_{name}"
    yield from (f"{name}_{copy}" for copy in count(2))


def stem_of(path: Path) -> str:
    path = path if is_folder(path) else unzipped(path)
    for suffix in (POINTS_SUFFIX, PACKED_SUFFIX):
        if path.name.endswith(suffix) and path.name != suffix:
            return path.name.removesuffix(suffix)
    return path.name if is_folder(path) else path.stem


def suffix_of(path: Path) -> str:
    """In lower case, and without .gz."""
    return unzipped(path).suffix.lower()


def unzipped(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def _readable(name: str) -> str:
    """Old archives leave names in Latin-1, which no table or ELAN file can hold."""
    return re.sub(r"[\x00-\x1f]", "_", decode_text(os.fsencode(name))[0])


def is_folder(path: Path) -> bool:
    """Unlike pathlib, this raises nothing for a folder that is closed to us."""
    return os.path.isdir(path)  # noqa: PTH112


def pictures_in(folder: Path) -> list[Path]:
    found = (p for p in folder.iterdir() if p.suffix.lower() in PICTURE_SUFFIXES and not p.name.startswith("."))
    return sorted(found, key=natural_order)
