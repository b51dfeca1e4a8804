"""What one run asks of each recording: read from its options, a study sheet, ELAN files and a trials file."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any

import pandas as pd

from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.limits import check_name
from brow_lib.core.settings import TrackSettings
from brow_lib.io.files import content_digest, file_digest, link_from
from brow_lib.io.manifests import refuse_faults
from brow_lib.io.names import stem_of
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.choices import AUTOMATIC_NEUTRAL, EVERYONE
from brow_lib.tool.formats.elan import read_elan
from brow_lib.tool.formats.sheets import read_study_sheet
from brow_lib.tool.formats.trials_files import read_trials
from brow_lib.tool.study.coding import settings_in
from brow_lib.tool.study.records import Face, ListFile, Range, Record, Trial, is_same_file, pictures_digest_of

_KEPT_SETTINGS = ("fps", "tracker", "detector", "mirrored", "slow_motion")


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
    model: str | None = None  # this and the next are as in `Record`
    calibrations: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.face, str) and self.face != EVERYONE:
            raise BrowError(f"a face is a number from 1, or {EVERYONE!r}, not {self.face!r}")
        if isinstance(self.neutral, str) and self.neutral != AUTOMATIC_NEUTRAL:
            raise BrowError(f"the neutral time is in seconds, or {AUTOMATIC_NEUTRAL!r}, not {self.neutral!r}")
        self.settings()  # refuses values that make no sense

    def settings(self) -> TrackSettings:
        """The settings of a recording that has had none."""
        number = None if isinstance(self.face, str) else self.face
        return TrackSettings(start=self.start, end=self.end, face=number, init=self.init, **self.given(_KEPT_SETTINGS))

    def given(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name)) is not None}


@dataclass(frozen=True)
class Row:
    """What is asked of one face or of all. The run's options fill the empty cells of a sheet's row."""

    options: Options
    columns: Mapping[str, str] = field(default_factory=dict)
    line: int = 0

    def apply_to(self, face: Face, sheet: ListFile | None) -> None:
        """A sheet replaces all that the same file said before, and adds to what another said."""
        if sheet:
            earlier = face.columns
            face.columns = {**({} if is_same_file(sheet, face.sheet) else earlier), **self.columns}
            face.sheet, face.line = sheet, 0 if self.options.face == EVERYONE else self.line
            if earlier.get("neutral") and not face.columns.get("neutral"):
                face.neutral = None
        if (neutral := self.options.neutral) is not None:
            face.neutral = None if isinstance(neutral, str) else float(neutral)


@dataclass(eq=False)
class Request:
    """One recording of a run. It gains its record as the run goes on, or a failure."""

    name: str  # the one that it would like, until it is matched with the study's records
    path: Path
    rows: list[Row]
    sheet: ListFile | None = None
    sheet_range: Range | None = None  # None where no sheet speaks of ranges
    is_named: bool = False
    other_faces: set[int] = field(default_factory=set)  # that the sheet makes into recordings of their own
    elan: Path | None = None  # the ELAN file that was given in place of the recording
    elan_options: Options | None = None  # those that it was made with
    digests: list[str] = field(default_factory=list)  # the file's SHA-256 first; none if it cannot be read
    trials: list[Trial] | None = None
    earlier: Record | None = None  # as the study has it
    record: Record = field(init=False)  # as this run makes it
    failure: str = ""

    @property
    def restates(self) -> bool:
        """Whether it comes from the same sheet as last time, and so replaces all that this sheet said."""
        return self.earlier is not None and is_same_file(self.sheet, self.earlier.sheet)

    def fail(self, error: InputError) -> None:
        self.failure = error.about(self.path)

    def range_within(self, record: Record) -> Range:
        """The sheet's range or, where an earlier sheet gave one, the part of that which the run's own range covers."""
        options = self.rows[0].options
        if self.sheet_range is not None:
            return options.start, options.end
        starts, ends = zip(record.sheet_range, (options.start, options.end), strict=True)
        start = max((time for time in starts if time is not None), default=None)
        return start, min((time for time in ends if time is not None), default=None)

    def begin_record(self, home: Path, position: int, remark: str) -> None:
        """Copy the study's record, or make a new one, with what this run says of the whole recording."""
        self.record = record = deepcopy(self.earlier) or Record(home, self.name, position)
        record.place_at(self.path)
        record.content, record.remark = next(iter(self.digests), ""), remark
        record.digests = list(dict.fromkeys([*record.digests, *self.digests]))
        if self.elan_options:
            self.rows = [Row(self._with_elan_options(self.rows[0].options, self.elan_options))]
        if self.sheet:
            self._take_sheet(record)
        for row in reversed(self.rows):
            record.settings = replace(record.settings, **row.options.given(_KEPT_SETTINGS))
            record.model = record.model if row.options.model is None else row.options.model
            record.calibrations = record.calibrations if row.options.calibrations is None else row.options.calibrations
        try:
            check_name(record.name, self.path)
            start, end = self.range_within(record)
            record.settings = replace(record.settings, start=start, end=end)
        except InputError as error:
            self.fail(error)
        except BrowError:
            self.failure = "the range lies outside the one that a study sheet gave it"

    def failed_record(self) -> Record:
        """A record that only lists the failure, for each face that was asked for."""
        record = Record(self.record.home, self.name, self.record.position, is_named=self.record.is_named)
        record.place_at(self.path)
        is_empty_folder = self.digests and self.path.is_dir() and not any(self.path.iterdir())  # most likely mistyped
        record.content = "" if is_empty_folder else self.record.content
        for row in self.rows:
            face = record.add_face(row.options.settings().face or 1)
            row.apply_to(face, self.sheet)
            face.failure = self.failure
        return record

    def _take_sheet(self, record: Record) -> None:
        speaks_of_rate = self.restates or "fps" in self.rows[0].columns
        if speaks_of_rate and any(face.columns.get("fps") for face in record.faces):
            record.settings = replace(record.settings, fps=None)
        record.is_named = self.is_named or (record.is_named and not self.restates)
        record.sheet, record.sheet_range = self.sheet, self.sheet_range or record.sheet_range

    def _with_elan_options(self, given: Options, of_file: Options) -> Options:
        """An ELAN file supplies the options that neither the run nor the study has."""
        names = [] if self.earlier else [*_KEPT_SETTINGS, "init", "neutral"]
        mirrored = self.earlier.settings.mirrored if self.earlier and given.mirrored is None else given.mirrored
        if mirrored in (None, of_file.mirrored):  # else its face has another number now
            names.append("face")
        return replace(given, **of_file.given(name for name in names if getattr(given, name) is None))


def requests_in_sheet(path: Path, options: Options, home: Path) -> list[Request]:
    """A request for each file and range, with a row for each of its faces."""
    table, carried = read_study_sheet(path)
    sheet, has_ranges = _described(path, home), "start" in carried or "end" in carried
    requests: dict[str, Request] = {}
    faults = []
    for line, cells in table.iterrows():
        given: dict[str, Any] = cells[["fps", "start", "end", "neutral"]].dropna().astype(float).to_dict()
        if cells["face"]:
            given["face"] = EVERYONE if cells["face"] == EVERYONE else int(cells["face"])
        try:
            row = Row(
                replace(options, **given), {name: as_cell(cell) for name, cell in carried.loc[line].items()}, line
            )
        except BrowError as error:
            faults.append(f"line {line}: {error}")
            continue
        name, sheet_range = cells["recording"], (given.get("start"), given.get("end")) if has_ranges else None
        request = Request(name, Path(cells["path"]), [], sheet, sheet_range, bool(cells["is_named"]))
        requests.setdefault(name, request).rows.append(row)
    refuse_faults(path, faults)
    by_passage: dict[object, list[Request]] = {}
    for request in requests.values():
        by_passage.setdefault((request.path, request.sheet_range), []).append(request)
    for together in by_passage.values():
        numbers = [{row.options.face for row in one.rows if isinstance(row.options.face, int)} for one in together]
        for request, own_numbers in zip(together, numbers, strict=True):
            request.other_faces = set().union(*numbers) - own_numbers
    return list(requests.values())


def as_cell(value: object) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def read_digests(
    request: Request, records: Sequence[Record], known: Mapping[str, list[str]], codes: Sequence[str] = ()
) -> None:
    """Find what the request's file is known by. `known` has that for the SHA-256 of each file that was read before."""
    try:
        if request.path.suffix.lower() == ".eaf":
            _follow_elan(request, records, codes)
        content = content_digest(request.path)
        request.digests = known.get(content) or list(filter(None, [content, pictures_digest_of(request.path)]))
    except InputError as error:
        request.fail(error)


def _follow_elan(request: Request, records: Sequence[Record], codes: Sequence[str]) -> None:
    """Put the recording that an ELAN file marks in its place. Its range holds unless the run gives one."""
    elan = request.path
    file = read_elan(elan)
    content = file.notes.get("content", "")
    same = [record for record in records if content in record.digests]
    places = [*(elan.parent / place for place in file.notes.get("source", [])), *file.media]
    places += [elan.parent / place.name for place in places]
    places += [path for record in same for path in record.paths]
    if not content:
        file.events(file.codes([*ACTIONS, *codes]))  # someone else's file must have tiers that we can read
    if not places:
        raise InputError(elan, "it links no recording. Link one in ELAN")
    digests = [content, *(digest for record in same for digest in record.digests)]
    marked = Record(elan.parent, "", 0, "", [str(place.absolute()) for place in places], content, digests)
    try:
        request.path = marked.locate()
    except InputError as error:
        if any(place.exists() for place in places):
            raise InputError(elan, f"{places[0].name} is not the recording that it marks. Put that one back") from error
        raise InputError(elan, f"its recording, {places[0].name}, was not found. Put the two in one folder") from error
    settings, options = settings_in(file), request.rows[0].options
    request.elan, request.elan_options = elan, Options(**vars(settings), neutral=file.notes.get("neutral"))
    if options.start is None and options.end is None:
        request.rows = [Row(replace(options, start=settings.start, end=settings.end))]


class TrialsFile:
    """It is read at once, so that a bad row is named before any recording is read."""

    def __init__(self, path: Path, home: Path, tier: str | None, window: float | None) -> None:
        self._path, self._file = path, read_trials(path, tier, window)
        self.described = _described(path, home)

    def trials_of(self, of_run: Sequence[Record], others: Sequence[Record]) -> dict[str, list[Trial]]:
        """The trials by recording. They may name any of the study's; those that name none are the run's only one's.

        Among several, those are of the recording that the file itself is named after.
        """
        by_name: dict[str, dict[str, Record]] = {"": {record.name: record for record in of_run or others}}
        by_file: dict[str, dict[str, Record]] = {}
        for record in [*others, *of_run]:
            by_name.setdefault(_folded(record.name), {})[record.name] = record
            for spelling in (Path(record.path).name, stem_of(Path(record.path))):
                by_file.setdefault(_folded(spelling), {})[record.name] = record
        trials: dict[str, list[Trial]] = {}
        namesake = _folded(re.sub(r"(_events)?(\.[a-z]{2}(-\w+)?)?$", "", self._path.stem))
        if len(by_name[""]) > 1 and (namesake in by_name or namesake in by_file):
            by_name[""], by_file[""] = by_name.get(namesake, {}), by_file.get(namesake, {})
        records = {record.name: record for record in [*others, *of_run]}
        faults, carried = [], self._file.carried.to_dict("index")
        for row in self._file.rows.itertuples():
            key = _folded(row.recording)
            found = _recordings_meant(by_name.get(key, {}), by_file.get(key, {}), row.onset)
            if len(found) == 1:
                face = int(row.face) if row.face.isdigit() else None
                onset, duration = self._file.true_seconds(
                    row.onset, row.duration, records[found[0]].settings.slow_motion
                )
                trials.setdefault(found[0], []).append(Trial(onset, duration, face, carried.get(row.Index, {})))
            else:
                faults.append(f"line {row.Index}: {_why_unassigned(row.recording, found)}")
        refuse_faults(self._path, faults)
        return trials


def _recordings_meant(named: Mapping[str, Record], filed: Mapping[str, Record], onset: float) -> list[str]:
    """The recordings that a trial could be in: those of that name, or else those with a file of that name."""
    if len({record.content for record in filed.values()}) == 1 and not any(one.is_named for one in named.values()):
        # The passages of one file share its stem, and a trial goes to the one that it begins in.
        for name, record in filed.items():
            start, end = TrackSettings(None, *record.sheet_range).span
            if record.sheet_range != (None, None) and start <= onset < end:
                return [name]
    return list(named or filed)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", PureWindowsPath(name).name).casefold()


def _why_unassigned(name: str, found: Sequence[str]) -> str:
    if not name:
        return "there are several recordings, so it needs a recording column"
    return f"{name!r} could be {' or '.join(found)}. Name one" if found else f"there is no recording {name!r}"


def _described(path: Path, home: Path) -> ListFile:
    return {"path": str(path), "place": link_from(home, path.absolute()), "sha256": file_digest(path)}
