"""What one run is given: its options, and an `Input` for each file or each passage of a sheet. None is matched yet."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.settings import TrackSettings
from brow_lib.io.files import content_digest, link_from
from brow_lib.io.manifests import refuse_faults
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.choices import AUTOMATIC_NEUTRAL, EVERYONE
from brow_lib.tool.formats.elan import read_elan
from brow_lib.tool.formats.sheets import read_study_sheet
from brow_lib.tool.study.coding import settings_in
from brow_lib.tool.study.digests import digests_of
from brow_lib.tool.study.records import ListFile, Range, Record, absolute, locate

KEPT_SETTINGS = ("fps", "tracker", "detector", "mirrored", "slow_motion")


@dataclass(frozen=True)
class Options:
    """The options of `analyze`. One that is None was not given, and a recording keeps what it had."""

    fps: float | None = None
    start: float | None = None
    end: float | None = None
    face: int | str | None = None
    tracker: str | None = None
    detector: str | None = None
    init: Path | None = None
    mirrored: bool | None = None
    slow_motion: float | None = None
    neutral: float | str | None = None
    model: str | None = None  # this and the next are as in `Row`
    calibrations: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.face, str) and self.face != EVERYONE:
            raise BrowError(f"a face is a number from 1, or {EVERYONE!r}, not {self.face!r}")
        if isinstance(self.neutral, str) and self.neutral != AUTOMATIC_NEUTRAL:
            raise BrowError(f"the neutral time is in seconds, or {AUTOMATIC_NEUTRAL!r}, not {self.neutral!r}")
        number = None if isinstance(self.face, str) else self.face
        TrackSettings(start=self.start, end=self.end, face=number, **self.given(KEPT_SETTINGS))  # refuses nonsense

    def given(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}


@dataclass(frozen=True)
class Line:
    """One line of a sheet, whose empty cells the run's options fill; or, without a sheet, those options alone."""

    options: Options
    columns: Mapping[str, str] = field(default_factory=dict)
    number: int = 0
    names_face: bool = False  # its own `face` cell is filled


@dataclass(frozen=True, eq=False)
class Input:
    name: str  # the one that it would like
    path: Path
    shown: str  # the path as it was given
    lines: tuple[Line, ...]
    sheet: ListFile | None = None
    sheet_range: Range | None = None  # None where no sheet speaks of ranges
    is_named: bool = False
    shares_passage: bool = False  # the sheet makes another face of the same time into a recording of its own
    elan: Path | None = None  # the ELAN file that was given in place of the recording
    elan_options: Options = field(default_factory=Options)  # those that it was made with
    digests: tuple[str, ...] = ()
    failure: str = ""


def inputs_in_sheet(path: Path, options: Options, home: Path) -> list[Input]:
    """One for each file and range, with a line for each of its faces."""
    table, carried = read_study_sheet(path)
    sheet = ListFile.of(path, home)
    has_ranges = "start" in carried or "end" in carried
    inputs: dict[str, Input] = {}
    faults = []
    for number, cells in table.iterrows():
        given: dict[str, Any] = cells[["fps", "start", "end", "neutral"]].dropna().astype(float).to_dict()
        if cells["face"]:
            given["face"] = EVERYONE if cells["face"] == EVERYONE else int(cells["face"])
        columns = {name: as_cell(cell) for name, cell in carried.loc[number].items()}
        try:
            line = Line(replace(options, **given), columns, number, names_face="face" in given)
        except BrowError as error:
            faults.append(f"line {number}: {error}")
            continue
        name = cells["recording"]
        sheet_range = (given.get("start"), given.get("end")) if has_ranges else None
        first = Input(name, Path(cells["path"]), cells["typed"], (), sheet, sheet_range, bool(cells["is_named"]))
        known = inputs.get(name, first)
        inputs[name] = replace(known, lines=(*known.lines, line))
    refuse_faults(path, faults)
    counts = Counter((one.path, one.sheet_range) for one in inputs.values())
    return [replace(one, shares_passage=counts[one.path, one.sheet_range] > 1) for one in inputs.values()]


def as_cell(value: object) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def with_digests(
    given: Input, records: Sequence[Record], known: Mapping[str, tuple[str, ...]], codes: Sequence[str]
) -> Input:
    """With what its file is known by, or why that cannot be read. `known` has that for files that were read before."""
    try:
        if given.path.suffix.lower() == ".eaf":
            given = _recording_of_elan(given, records, codes)
        return replace(given, digests=known.get(content_digest(given.path)) or digests_of(given.path))
    except InputError as error:
        return replace(given, failure=error.about(given.path))


def _recording_of_elan(given: Input, records: Sequence[Record], codes: Sequence[str]) -> Input:
    """The recording that an ELAN file marks. Its range holds unless the run gives one."""
    elan = given.path
    file = read_elan(elan)
    content = file.notes.get("content", "")
    same = [record for record in records if content in record.digests]
    places = [*(elan.parent / place for place in file.notes.get("source", [])), *file.media]
    places += [elan.parent / place.name for place in places]
    places += [path for record in same for path in record.row.paths]
    if not content:
        file.events(file.codes([*ACTIONS, *codes]))  # someone else's file must have tiers that we can read
    if not places:
        raise InputError(elan, "it links no recording. Link one in ELAN")
    digests = {content}.union(*(record.digests for record in same)) if content else set()
    try:
        path = locate(given.name, list(map(absolute, places)), digests)
    except InputError as error:
        if any(place.exists() for place in places):
            raise InputError(elan, f"{places[0].name} is not the recording that it marks. Put that one back") from error
        raise InputError(elan, f"its recording, {places[0].name}, was not found. Put the two in one folder") from error

    settings = settings_in(file)
    line = given.lines[0]
    if line.options.start is None and line.options.end is None:
        line = replace(line, options=replace(line.options, start=settings.start, end=settings.end))
    made_with = Options(**vars(settings), neutral=file.notes.get("neutral"))
    shown = link_from(Path.cwd(), path)
    return replace(given, path=path, shown=shown, lines=(line,), elan=elan, elan_options=made_with)
