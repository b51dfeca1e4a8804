"""The times in ELAN's text export: how they are written, and which cells of a line without a header hold them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

CLOCK = "hh:mm:ss.ms"
SECONDS = "ss.msec"
MILLISECONDS = "msec"
TIME_CODE = "SMPTE"  # it counts frames at a rate that a line does not tell, so it is passed over
READABLE_FORMATS = (CLOCK, SECONDS, MILLISECONDS)

# In the order in which ELAN writes them. A spreadsheet saves 2.0 as 2, and may save 2.5 as 2,5.
_PATTERNS = {
    CLOCK: re.compile(r"\d+:\d\d:\d\d[.,]\d+"),
    SECONDS: re.compile(r"\d+([.,]\d+)?"),
    MILLISECONDS: re.compile(r"\d+"),
    TIME_CODE: re.compile(r"\d+:\d\d:\d\d[:;]\d\d"),
}


def is_time(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _PATTERNS.values())


def milliseconds(cell: str, time_format: str) -> int | None:
    """None if the cell is no time in that format."""
    if not _PATTERNS[time_format].fullmatch(cell):
        return None
    if time_format == MILLISECONDS:
        return int(cell)
    seconds = 0.0
    for part in cell.replace(",", ".").split(":"):
        seconds = 60 * seconds + float(part)
    return round(1000 * seconds)


@dataclass(frozen=True)
class Layout:
    """What was ticked in the export's dialog.

    A line has the tier, perhaps the participant, the begin, the end and perhaps the duration in each format, the
    annotation's text, and perhaps that text's description in a controlled vocabulary.
    """

    has_participant: bool
    formats: tuple[str, ...]
    has_duration: bool

    @property
    def begin_place(self) -> int:
        return 2 if self.has_participant else 1

    @property
    def text_place(self) -> int:
        times = 3 if self.has_duration else 2
        return self.begin_place + times * len(self.formats)

    def text(self, cells: Sequence[str]) -> str:
        return cells[self.text_place] if len(cells) > self.text_place else ""

    def span(self, cells: Sequence[str]) -> tuple[int, int] | None:
        """The begin and the end in milliseconds, or None if the line does not have this layout."""
        if len(cells) < self.text_place:
            return None
        has_description = len(cells) > self.text_place + 1
        if has_description and is_time(self.text(cells)):  # the "description" may as well be the text
            return None
        places = range(self.begin_place, self.text_place, len(self.formats))
        times = []
        for place in places:
            time = self._time(cells[place : place + len(self.formats)])
            if time is None:
                return None
            times.append(time)
        begin, end = times[:2]
        if end < begin or (self.has_duration and times[2] != end - begin):
            return None
        return begin, end

    def _time(self, cells: Sequence[str]) -> int | None:
        """The one time that the cells give, each in its format."""
        times = set()
        for cell, time_format in zip(cells, self.formats, strict=True):
            if time_format != TIME_CODE:
                times.add(milliseconds(cell, time_format))
            elif not _PATTERNS[TIME_CODE].fullmatch(cell):
                return None
        return times.pop() if len(times) == 1 else None


def layouts_of(lines: Sequence[Sequence[str]]) -> list[Layout]:
    """The layouts that every line has, and among those the ones that account for the most cells."""
    fitting = [layout for layout in _every_layout() if _fits(layout, lines)]
    most_cells = max((layout.text_place for layout in fitting), default=0)
    return [layout for layout in fitting if layout.text_place == most_cells]


def first_misfit(lines: Sequence[Sequence[str]]) -> int:
    """The place of the first line that shares no layout with all those before it."""
    possible = list(_every_layout())
    for place, cells in enumerate(lines):
        possible = [layout for layout in possible if layout.span(cells)]
        if not possible:
            return place
    return 0


def _every_layout() -> Iterator[Layout]:
    for count in range(1, len(_PATTERNS) + 1):
        for formats, has_participant, has_duration in product(
            combinations(_PATTERNS, count), (True, False), (True, False)
        ):
            yield Layout(has_participant, formats, has_duration)


def _fits(layout: Layout, lines: Sequence[Sequence[str]]) -> bool:
    if not all(layout.span(cells) for cells in lines):
        return False
    if layout.formats[0] != SECONDS or MILLISECONDS in layout.formats:
        return True
    # ELAN writes seconds with a fraction, so whole numbers throughout are milliseconds.
    times = "".join(cell for cells in lines for cell in cells[layout.begin_place : layout.text_place])
    return "." in times or "," in times
