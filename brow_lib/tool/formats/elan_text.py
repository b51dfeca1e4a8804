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

# ELAN's ways of writing a time, the least ambiguous first: hh:mm:ss.ms, ss.msec and msec. A line may have all three.
_TIME_FORMATS = tuple(map(re.compile, (r"\d+:\d\d:\d\d\.\d+", r"\d+\.\d+", r"\d+")))
_TIME_HEADER = re.compile(r"(Begin Time|End Time|Duration) - .*|File|File Path")


def read_elan_text(path: Path) -> list[ElanFile]:
    """One for each ELAN file that was exported, named after that. There are none if it is no such export."""
    limits.check_size(path, path.stat().st_size, limits.XML_BYTES)
    lines = list(csv.reader(io.StringIO(decode_text(path.read_bytes())[0], newline=""), delimiter="\t"))
    tidied = enumerate(([" ".join(cell.split()) for cell in cells] for cells in lines), 1)
    numbered = [(number, cells) for number, cells in tidied if any(cells) and not cells[0].startswith("#")]
    if not numbered:
        return []
    first = numbered[0][1]
    header = first if first[0].startswith("Begin Time - ") else None
    if not header and not _span_in(first[1:]):
        return []
    files: dict[Path, Tiers] = {}
    for number, cells in numbered[1:] if header else numbered:
        source = next((path.with_name(PureWindowsPath(cell).name) for cell in cells if cell.endswith(".eaf")), path)
        try:
            for tier, annotation in _under_header(header, cells) if header else [_on_line(cells)]:
                files.setdefault(source, {}).setdefault(tier, []).append(annotation)
        except LookupError as error:
            raise InputError(path, f"line {number} lacks a begin and an end time. Export it with both") from error
    return [
        ElanFile(source, {name: sorted(set(tiers[name])) for name in tiers}, [], {}, Element("ANNOTATION_DOCUMENT"))
        for source, tiers in files.items()
    ]


def _on_line(cells: list[str]) -> tuple[str, Annotation]:
    """The tier, perhaps a participant, the times, the text, and perhaps the file."""
    while not cells[-1] or cells[-1].endswith(".eaf"):
        cells = cells[:-1]
    span = _span_in(cells[1:])
    text = "" if any(pattern.fullmatch(cells[-1]) for pattern in _TIME_FORMATS) else cells[-1]
    return cells[0], (span[0], span[1], text)


def _under_header(header: list[str], cells: list[str]) -> Iterator[tuple[str, Annotation]]:
    named = list(zip(header, cells, strict=False))
    span = _span_in([cell for name, cell in named if name.startswith(("Begin Time", "End Time"))])
    yield from ((name, (span[0], span[1], cell)) for name, cell in named if cell and not _TIME_HEADER.fullmatch(name))


def _span_in(cells: list[str]) -> list[int]:
    """The begin and end in milliseconds, or nothing."""
    for pattern in _TIME_FORMATS:
        times = [_milliseconds(cell) for cell in cells if pattern.fullmatch(cell)]
        if pattern is _TIME_FORMATS[-1] and len(times) > 2 and times[0] + times[2] != times[1]:
            times = times[1:]  # the first is a participant's number, as the third is no duration
        if len(times) >= 2 and times[0] <= times[1]:
            return times[:2]
    return []


def _milliseconds(cell: str) -> int:
    if cell.isdecimal():
        return int(cell)
    return round(1000 * sum(float(part) * 60**power for power, part in enumerate(reversed(cell.split(":")))))
