"""ELAN's export as tab-delimited text: a line for each annotation, or a column for each tier under a header."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element

from brow_lib.core import limits
from brow_lib.core.errors import InputError
from brow_lib.io.tables import decode_text
from brow_lib.tool.formats.elan import Annotation, ElanFile, Tiers

_CLOCK_TIME = re.compile(r"\d+:\d\d:\d\d\.\d+")
_SECONDS = re.compile(r"\d+\.\d+")
_MILLISECONDS = re.compile(r"\d+")
# ELAN's ways of writing a time, the least ambiguous first. A line may have all three.
_TIME_FORMATS = (_CLOCK_TIME, _SECONDS, _MILLISECONDS)
_TIME_HEADER = re.compile(r"(Begin Time|End Time|Duration) - .*|File|File Path")


def read_elan_text(path: Path) -> list[ElanFile]:
    """One for each ELAN file that was exported, named after that. There are none if it is no such export."""
    limits.check_size(path, path.stat().st_size, limits.XML_BYTES)
    lines = _filled_lines(path)
    if not lines:
        return []
    _, first = lines[0]
    header = None
    if first[0].startswith("Begin Time - "):
        header = first
        lines = lines[1:]
    elif not _span_in(first[1:]):
        return []

    files: dict[Path, Tiers] = {}
    for number, cells in lines:
        source = _exported_file(cells, path)
        try:
            annotations = list(_under_header(header, cells)) if header else [_on_line(cells)]
        except LookupError as error:
            raise InputError(path, f"line {number} lacks a begin and an end time. Export it with both") from error
        for tier, annotation in annotations:
            tiers = files.setdefault(source, {})
            tiers.setdefault(tier, []).append(annotation)
    return [_as_elan_file(source, tiers) for source, tiers in files.items()]


def _filled_lines(path: Path) -> list[tuple[int, list[str]]]:
    """The number and the cells of each line that is neither empty nor a comment."""
    text = decode_text(path.read_bytes())[0]
    reader = csv.reader(io.StringIO(text, newline=""), delimiter="\t")
    lines = []
    for number, typed in enumerate(reader, 1):
        cells = [" ".join(cell.split()) for cell in typed]
        if any(cells) and not cells[0].startswith("#"):
            lines.append((number, cells))
    return lines


def _exported_file(cells: list[str], export: Path) -> Path:
    """The ELAN file that a line names, or else the export itself."""
    for cell in cells:
        if cell.endswith(".eaf"):
            return export.with_name(PureWindowsPath(cell).name)
    return export


def _as_elan_file(path: Path, tiers: Tiers) -> ElanFile:
    distinct = {name: sorted(set(annotations)) for name, annotations in tiers.items()}
    return ElanFile(path, distinct, media=[], notes={}, root=Element("ANNOTATION_DOCUMENT"))


def _on_line(cells: list[str]) -> tuple[str, Annotation]:
    """The tier, perhaps a participant, the times, the text, and perhaps the file."""
    while not cells[-1] or cells[-1].endswith(".eaf"):
        cells = cells[:-1]
    span = _span_in(cells[1:])
    ends_with_time = any(pattern.fullmatch(cells[-1]) for pattern in _TIME_FORMATS)
    text = "" if ends_with_time else cells[-1]
    return cells[0], (span[0], span[1], text)


def _under_header(header: list[str], cells: list[str]) -> Iterator[tuple[str, Annotation]]:
    named = list(zip(header, cells, strict=False))
    span = _span_in([cell for name, cell in named if name.startswith(("Begin Time", "End Time"))])
    for name, cell in named:
        if cell and not _TIME_HEADER.fullmatch(name):
            yield name, (span[0], span[1], cell)


def _span_in(cells: list[str]) -> list[int]:
    """The begin and end in milliseconds, or nothing."""
    for pattern in _TIME_FORMATS:
        times = [_milliseconds(cell) for cell in cells if pattern.fullmatch(cell)]
        if pattern is _MILLISECONDS and len(times) > 2 and times[0] + times[2] != times[1]:
            times = times[1:]  # the first is a participant's number, as the third is no duration
        if len(times) >= 2 and times[0] <= times[1]:
            return times[:2]
    return []


def _milliseconds(cell: str) -> int:
    if cell.isdecimal():
        return int(cell)
    parts = reversed(cell.split(":"))  # seconds, and then any minutes and hours
    seconds = sum(float(part) * 60**power for power, part in enumerate(parts))
    return round(1000 * seconds)
