"""ELAN's export as tab-delimited text or CSV: a line for each annotation, or a column for each tier under a header."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from xml.etree.ElementTree import Element

from brow_lib.core import limits
from brow_lib.core.errors import InputError
from brow_lib.io.tables import decode_text
from brow_lib.tool.formats.elan import Annotation, ElanFile, Tiers, tier_name
from brow_lib.tool.formats.elan_times import READABLE_FORMATS, first_misfit, is_time, layouts_of, milliseconds

_TIME_HEADER = re.compile(r".+ - (hh:mm:ss\.ms|ss\.msec|msec|hh:mm:ss:ff.*|PAL.*|NTSC.*)")  # in any language
_FILE_HEADERS = ("File", "File Path")
_MEDIA_LINE = re.compile(r"#(?P<url>.*) -- offset: (?P<offset>-?\d+).*")
_WITH_TIMES = "with 'Begin Time' and 'End Time' in ss.msec"
_WITHOUT_COLUMNS = "without 'Separate column for each tier'"


class _Line(NamedTuple):
    number: int
    cells: list[str]
    source: str = ""  # the name or the path of the ELAN file that it came from, where the export tells


class _Entry(NamedTuple):
    line: _Line
    tier: str
    annotation: Annotation


def read_elan_text(path: Path, codes: Collection[str] = ()) -> list[ElanFile]:
    """One for each ELAN file that was exported, named after that. There are none if it is no such export.

    `codes` are the actions beside the AUs that a tier may be named after.
    """
    limits.check_size(path, path.stat().st_size, limits.XML_BYTES)
    every_line = _export_lines(path)
    if not every_line:
        return []
    _refuse_media_offset(path, every_line)
    lines = _with_sources(every_line)
    header = lines[0].cells
    entries = _in_columns(path, header, lines[1:]) if _is_header(header) else _on_lines(path, lines)
    if not entries:
        raise InputError(path, "it has a header but no annotations")

    tiers_by_source: dict[str, Tiers] = {}
    for line, tier, annotation in entries:
        tiers = tiers_by_source.setdefault(line.source, {})
        earlier = tiers.setdefault(tier, [])
        if earlier and annotation[0] < earlier[-1][1]:  # which cannot happen within one ELAN file
            cause = f"line {line.number}: {tier!r} goes back in time, as if another file began"
            raise _refusal(path, cause, "with 'Include file name column'")
        earlier.append(annotation)
    files = [_as_elan_file(path, source, tiers) for source, tiers in tiers_by_source.items()]
    _add_empty_tiers(files, codes)
    return files


def _refusal(path: Path, cause: str, options: str) -> InputError:
    return InputError(path, f"{cause}. Give the .eaf file itself, or export it from ELAN {options}")


def _export_lines(path: Path) -> list[_Line]:
    """The lines that are not empty, or none if the file does not begin as an export does."""
    text = decode_text(path.read_bytes())[0]
    # Between tabs, a quotation mark is only a part of the text. In its CSV, ELAN quotes every text.
    readers = [csv.reader(io.StringIO(text, newline=""), delimiter="\t", quoting=csv.QUOTE_NONE)]
    if text.lstrip().startswith('"'):
        readers.append(csv.reader(io.StringIO(text, newline=""), strict=True))
    for reader in readers:
        try:
            lines = [_Line(reader.line_num, _tidied(cells)) for cells in reader]
        except csv.Error:
            continue
        lines = [line for line in lines if line.cells]
        first = next((line.cells for line in lines if not _is_remark(line.cells)), [])
        if _is_header(first) or sum(map(is_time, first)) >= 2:
            return lines
    return []


def _tidied(typed: list[str]) -> list[str]:
    """Without stray spaces, the quotation marks around a cell, and empty cells at the end."""
    cells = [" ".join(cell.split()).strip('"') for cell in typed]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_header(cells: list[str]) -> bool:
    return bool(cells and _TIME_HEADER.fullmatch(cells[0]))


def _is_remark(cells: list[str]) -> bool:
    return len(cells) == 1 and (cells[0].startswith("#") or _is_elan_file(cells[0]))


def _is_elan_file(cell: str) -> bool:
    return cell.lower().endswith(".eaf")


def _refuse_media_offset(path: Path, lines: list[_Line]) -> None:
    """An export does not say whether the video's offset was added to its times. Only a file's first video counts."""
    follows_video = False
    for line in lines:
        medium = _MEDIA_LINE.fullmatch(line.cells[0])
        if not medium:
            follows_video = False
        elif not follows_video and not medium["url"].lower().endswith(".wav"):
            follows_video = True
            if int(medium["offset"]):
                cause = f"line {line.number}: the video has an offset, which the times may or may not include"
                raise _refusal(path, cause, "with 'Add master media time offset', and without header lines")


def _with_sources(every_line: list[_Line]) -> list[_Line]:
    """The table's lines, each with its ELAN file. A file's name, its path or both stand above them or at their end."""
    lines = []
    named_above = ""
    for number, cells, _ in every_line:
        if _is_remark(cells):
            if _is_elan_file(cells[0]):
                named_above = cells[0].removeprefix("#")
            continue
        source = cells[-1] if _is_elan_file(cells[-1]) else named_above
        while len(cells) > 1 and (not cells[-1] or _is_elan_file(cells[-1])):
            cells = cells[:-1]
        lines.append(_Line(number, cells, source))
    return lines


def _on_lines(path: Path, lines: list[_Line]) -> list[_Entry]:
    first_cell = lines[0].cells[0]
    if not first_cell or (is_time(first_cell) and not first_cell.isdecimal()):
        raise _refusal(path, "its lines name no tier", "without 'Exclude tier names from output'")
    rows = [line.cells for line in lines]
    layouts = layouts_of(rows)
    if not layouts:
        number = lines[first_misfit(rows)].number
        raise _refusal(path, f"line {number} has no begin and end that can be read with certainty", _WITH_TIMES)
    if len(layouts) > 1:
        raise _refusal(path, "its times cannot be told from its other numbers", _WITH_TIMES)
    [layout] = layouts
    entries = []
    for line in lines:
        span = layout.span(line.cells)
        assert span
        entries.append(_Entry(line, line.cells[0], (*span, layout.text(line.cells))))
    return entries


def _in_columns(path: Path, header: list[str], lines: list[_Line]) -> list[_Entry]:
    """Among several tiers, ELAN leaves an empty annotation's tier unsaid, and by default repeats a long annotation on
    the lines of those that it spans. So only an export that shows neither is read.
    """
    tiers = [name for name in header if not _TIME_HEADER.fullmatch(name) and name not in _FILE_HEADERS]
    entries = []
    for line, cells, span in _timed_rows(path, header, lines):
        filled = tiers if len(tiers) == 1 else [tier for tier in tiers if cells.get(tier)]
        if not filled:
            raise _refusal(path, f"line {line.number} has no text, so its tier is not known", _WITHOUT_COLUMNS)
        if len(filled) > 1:
            cause = f"line {line.number} has text on several tiers, which ELAN may have repeated from another line"
            raise _refusal(path, cause, _WITHOUT_COLUMNS)
        [tier] = filled
        entries.append(_Entry(line, tier, (*span, cells.get(tier, ""))))
    if len(tiers) > 1:
        _refuse_repeats(path, entries)
    return entries


def _timed_rows(
    path: Path, header: list[str], lines: list[_Line]
) -> Iterator[tuple[_Line, dict[str, str], tuple[int, int]]]:
    """Each line, its cells by their headers, and its begin and end in milliseconds."""
    complete = [name for name in READABLE_FORMATS if {f"Begin Time - {name}", f"End Time - {name}"} <= set(header)]
    if not complete:
        cause = "its header has no 'Begin Time' and 'End Time' in English, and in seconds or milliseconds"
        raise _refusal(path, cause, f"{_WITH_TIMES}, and {_WITHOUT_COLUMNS}")
    time_format = complete[0]
    for line in lines:
        if len(line.cells) > len(header):
            raise _refusal(path, f"line {line.number} has more cells than the header", _WITHOUT_COLUMNS)
        cells = dict(zip(header, line.cells, strict=False))
        begin = milliseconds(cells.get(f"Begin Time - {time_format}", ""), time_format)
        end = milliseconds(cells.get(f"End Time - {time_format}", ""), time_format)
        if begin is None or end is None or end < begin:
            raise _refusal(path, f"line {line.number} lacks a begin and then an end", _WITH_TIMES)
        yield line, cells, (begin, end)


def _refuse_repeats(path: Path, entries: list[_Entry]) -> None:
    """A text that goes on in its tier's next line may be one annotation, cut up by empty ones on another tier."""
    by_tier = sorted(entries, key=lambda entry: (entry.line.source, entry.tier, entry.annotation))
    for one, following in pairwise(by_tier):
        _, end, text = one.annotation
        next_begin, _, next_text = following.annotation
        is_same_tier = (one.line.source, one.tier) == (following.line.source, following.tier)
        if is_same_tier and text == next_text and next_begin <= end:
            cause = f"line {following.line.number} may only repeat the {one.tier!r} of line {one.line.number}"
            raise _refusal(path, cause, _WITHOUT_COLUMNS)


def _as_elan_file(export: Path, source: str, tiers: Tiers) -> ElanFile:
    path = export.with_name(PureWindowsPath(source).name) if source else export
    return ElanFile(path, tiers, media=[], notes={}, root=Element("ANNOTATION_DOCUMENT"))


def _add_empty_tiers(files: list[ElanFile], codes: Collection[str]) -> None:
    """An export leaves out empty tiers. A file that has checked time but no events gets those of the others."""
    roles = [file.roles(file.codes(codes)) for file in files]
    names = [tier_name(role) for of_file in roles for role in of_file]
    for file, of_file in zip(files, roles, strict=True):
        if file.checked_tiers and not of_file:
            for name in names:
                file.tiers.setdefault(name, [])
