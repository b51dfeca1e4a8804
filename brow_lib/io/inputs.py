"""From the paths that a user names to recordings, each with a name of its own."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from brow_lib.io.packed import PACKED_SUFFIX
from brow_lib.io.pictures import natural_order, pictures_in

TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt"})
VIDEO_SUFFIXES = frozenset(
    ".3gp .264 .265 .asf .avi .dv .flv .gif .h264 .h265 .hevc .m2ts .m4v .mjpeg .mkv .mov .mp4 .mpeg .mpg "  # noqa: SIM905
    ".mts .mxf .nut .ogv .ts .vob .webm .wmv .y4m".split()
)
POINTS_SUFFIX, OVERLAY_SUFFIX = ".points.csv", ".overlay.mp4"
# Tables and videos that are ours, or describe recordings, and so are passed over inside a folder.
_NOT_RECORDINGS = ("events.csv", "segments.csv", "recordings.csv", "predictions.csv", "manifest.csv")


def find_recordings(inputs: Iterable[str | os.PathLike[str]], skip: Path | None = None) -> dict[str, Path]:
    """Recordings by name. Folders are searched to any depth, except `skip`, the folder that results go to."""
    found: dict[Path, Path] = {}
    for path in map(Path, inputs):
        for recording in (list(_search(path, skip and skip.resolve())) or [path]) if path.is_dir() else [path]:
            found.setdefault(recording.resolve(), recording)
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
    taken: set[str] = set()
    for index, name in enumerate(names):  # what is left differs only in case, or is one file listed twice
        copy = 1
        while names[index].casefold() in taken:
            names[index] = f"{name}_{(copy := copy + 1)}"
        taken.add(names[index].casefold())
    return names


def stem_of(path: Path) -> str:
    for suffix in (POINTS_SUFFIX, PACKED_SUFFIX):
        if path.name.endswith(suffix) and path.name != suffix:
            return path.name.removesuffix(suffix)
    return path.name if path.is_dir() else path.stem


def _search(folder: Path, skip: Path | None) -> Iterator[Path]:
    entries = sorted((entry for entry in folder.iterdir() if not entry.name.startswith((".", "~$"))), key=natural_order)
    files = [entry for entry in entries if not entry.is_dir() and _is_recording(entry)]
    if folder.resolve() == skip:  # results written beside their videos are not new recordings
        tracked = {file.stem + POINTS_SUFFIX for file in files}
        files = [file for file in files if file.name not in tracked]
    yield from files
    if not files and len(pictures_in(folder)) > 1:
        yield folder
    for entry in entries:
        # OpenFace leaves its face crops in <name>_aligned, beside <name>.csv.
        is_crops = entry.with_name(entry.name.removesuffix("_aligned") + ".csv") in files and entry.name.endswith(
            "_aligned"
        )
        if (
            entry.is_dir()
            and not is_crops
            and entry.resolve() != skip
            and entry.resolve() not in (folder.resolve(), *folder.resolve().parents)
        ):
            yield from _search(entry, skip)


def _is_recording(path: Path) -> bool:
    if path.name.lower() in _NOT_RECORDINGS or path.name.endswith(OVERLAY_SUFFIX):
        return False
    return path.suffix.lower() in VIDEO_SUFFIXES | {".csv", ".tsv"} or path.name.endswith(PACKED_SUFFIX)
