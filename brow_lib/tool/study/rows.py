"""A run's inputs, resolved once into frozen rows and set beside the stored ones. Nothing is changed here."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.limits import NAME_BYTES, check_name
from brow_lib.core.spans import overlap_seconds
from brow_lib.io.names import names_for
from brow_lib.tool.formats.elan import read_elan
from brow_lib.tool.study.inputs import KEPT_SETTINGS, Input, Options
from brow_lib.tool.study.matching import Match, match
from brow_lib.tool.study.pipeline import program_digest
from brow_lib.tool.study.records import (
    RECORD_SUFFIX,
    WHOLE,
    ListFile,
    Range,
    Record,
    Row,
    Wish,
    absolute,
    key_of,
    places_of,
)
from brow_lib.tool.study.trials_assigning import TrialsFile, trials_by_time
from brow_lib.tool.study.wishes import wishes_of, with_exclusion


@dataclass(frozen=True, eq=False)
class Change:
    """One recording that the run analyses."""

    row: Row
    path: Path
    earlier: Record | None = None
    passages: tuple[Record, ...] = ()  # all the stored records of its file
    sheet: ListFile | None = None
    elan: Path | None = None  # the ELAN file that was given in place of the recording
    failure: str = ""
    is_pick: bool = False  # someone has just picked another face, which is meant to be someone else

    @property
    def is_renamed(self) -> bool:
        return self.earlier is not None and self.earlier.name != self.row.name


@dataclass(frozen=True)
class Plan:
    changes: tuple[Change, ...] = ()
    amended: tuple[Record, ...] = ()  # other records, with new trials, fewer faces or another exclusion
    dropped: tuple[Record, ...] = ()


def resolve(inputs: Sequence[Input], trials: TrialsFile | None, records: Sequence[Record], home: Path) -> Plan:
    """Raises InputError for whatever is ambiguous."""
    matches = match(inputs, [record for record in records if not record.has_failed])
    matched = {one.earlier for one in matches}
    sheet = inputs[0].sheet if inputs else None
    others = []
    dropped = []
    for record in records:
        if record in matched:
            continue
        unlisted = [face for face in record.faces if sheet and sheet.is_same(face.wish.sheet)]
        if len(unlisted) == len(record.faces) or (record.has_failed and _is_retried(record, inputs)):
            dropped.append(record)
        else:
            others.append(record.without(unlisted) if unlisted else record)

    changes = _Namer(home, matches, others, dropped).changes()
    moved = trials_by_time([(change.row, change.earlier, change.passages) for change in changes])
    changes = [replace(change, row=row) for change, row in zip(changes, moved, strict=True)]
    if trials:
        rows = trials.assigned([change.row for change in changes], [one.row for one in others if one.measured])
        changes = [replace(change, row=rows.get(change.row.name, change.row)) for change in changes]
        others = [record.with_row(rows[record.name]) if record.name in rows else record for record in others]
    stored = set(records)
    return Plan(tuple(changes), tuple(record for record in others if record not in stored), tuple(dropped))


def _is_retried(failed: Record, inputs: Sequence[Input]) -> bool:
    """A failure is listed until its input is tried again or, if that could not even be read, until the next run."""
    for given in inputs:
        is_namesake = given.is_named and given.name.casefold() == failed.name.casefold()
        is_same_place = given.shown == failed.row.path or absolute(given.path) in failed.row.paths
        if is_namesake or is_same_place or not failed.row.content:
            return True
    return False


class _Namer:
    """Makes each match's row, with a name and a record's folder that no other has."""

    def __init__(
        self, home: Path, matches: Sequence[Match], others: Sequence[Record], dropped: Sequence[Record]
    ) -> None:
        self._home = home
        self._matches = matches
        staying = [*others, *(one.earlier for one in matches if one.earlier)]
        self._names = {record.name.casefold() for record in staying}
        self._names |= {face.files.stem.casefold() for record in staying for face in record.faces}
        self._names |= {one.given.name.casefold() for one in matches if one.given.is_named}
        with_files = [*staying, *(record for record in dropped if not record.has_failed)]
        self._folders = {record.row.folder_name.casefold() for record in with_files}
        self._displaced = {path: record for record in others for path in record.row.paths}
        self._twins = {digest: record for record in reversed(staying) for digest in record.digests}

    def changes(self) -> list[Change]:
        return [_change(one, self._first_row(one)) for one in self._matches]

    def _first_row(self, one: Match) -> Row:
        """The stored row or, for a new passage, one that is read like the others of its file."""
        given = one.given
        if one.earlier:
            return replace(one.earlier.row, name=given.name if given.is_named else one.earlier.name, remark="")
        name = given.name if given.is_named else self._free_name(given)
        row = Row(self._home, self._free_folder(name), name, "", (), remark=self._remark(given))
        for passage in one.passages[:1]:
            row = replace(row, settings=passage.row.settings, model=passage.row.model)
            row = replace(row, calibrations=passage.row.calibrations)
        return row

    def _free_name(self, given: Input) -> str:
        path = absolute(given.path)
        names = names_for(given.name, None if path in self._displaced else path)
        name = next(
            name for name in names if name.casefold() not in self._names and not self._marks_another(name, given)
        )
        self._names.add(name.casefold())
        return name

    def _marks_another(self, name: str, given: Input) -> bool:
        """A name whose ELAN file is of another recording is not given again."""
        with suppress(InputError, OSError):
            content = read_elan(self._home / f"{name}.eaf").notes.get("content")
            return bool(given.digests and content and content not in given.digests)
        return False

    def _free_folder(self, name: str) -> str:
        short = name if len(name.encode(errors="replace")) <= NAME_BYTES else key_of(name)
        folders = (stem + RECORD_SUFFIX for stem in names_for(short, None))
        folder = next(folder for folder in folders if folder.casefold() not in self._folders)
        self._folders.add(folder.casefold())
        return folder

    def _remark(self, given: Input) -> str:
        path = absolute(given.path)
        displaced = self._displaced.get(path)
        if displaced and displaced.digests.isdisjoint(given.digests):
            return (
                f"another file was analysed under this path, and stays as {displaced.name} until `brow remove` takes "
                "it out. If this is the same recording encoded again, a study sheet's `recording` can say so"
            )
        twin = next((self._twins[digest] for digest in given.digests if digest in self._twins), None)
        if twin and path not in twin.row.paths:
            return f"it is a copy of {twin.name}, and both are counted"
        return ""


def _change(one: Match, before: Row) -> Change:
    given = _with_elan_options(one.given, is_new=one.earlier is None)
    is_restated = before.is_listed_in(given.sheet)
    is_same_file = not set(before.digests).isdisjoint(given.digests)
    is_sheets_file = absolute(given.path) in before.paths and any(wish.sheet for wish in before.wishes)
    row = replace(
        before,
        path=before.path if is_sheets_file and not given.sheet else given.shown,
        places=places_of(given.path, before.home),
        digests=tuple(dict.fromkeys([*given.digests, *before.digests])) if is_same_file else given.digests,
        is_named=given.is_named or (before.is_named and not is_restated),
        sheet_range=given.sheet_range or (WHOLE if is_restated else before.sheet_range),
        wishes=wishes_of(given, one.earlier),
        code=program_digest(),
    )
    row = with_exclusion(row, row.exclusion) if one.earlier else _as_reviewed_before_split(row, one)
    had_rate = any(wish.columns.get("fps") for wish in before.wishes)
    if had_rate and (is_restated or "fps" in given.lines[0].columns):
        row = replace(row, settings=replace(row.settings, fps=None))
    for line in reversed(given.lines):
        settings = replace(row.settings, **line.options.given(KEPT_SETTINGS))
        row = replace(row, settings=settings, **line.options.given(["model", "calibrations"]))

    failure = given.failure
    try:
        row = _with_range(row, given)
    except InputError as error:
        failure = failure or error.about(given.path)
    return Change(row, given.path, one.earlier, one.passages, given.sheet, given.elan, failure)


def _as_reviewed_before_split(row: Row, one: Match) -> Row:
    """A new passage has the pick and the exclusion of the one that its sheet has cut it from."""
    for whole in one.passages:
        is_replaced = whole.row.is_listed_in(one.given.sheet) or not any(wish.sheet for wish in whole.row.wishes)
        if is_replaced and overlap_seconds(whole.row.passage, row.passage):
            wishes = tuple(_with_pick_in(whole, wish) for wish in row.wishes)
            return with_exclusion(replace(row, wishes=wishes), whole.row.exclusion)
    return row


def _with_pick_in(whole: Record, wish: Wish) -> Wish:
    subject = wish.columns.get("subject", "").casefold()
    picks = [face.wish.pick for face in whole.faces if face.wish.pick and face.subject in ("", subject)]
    return replace(wish, pick=picks[0]) if picks and wish.face is None else wish


def _with_elan_options(given: Input, is_new: bool) -> Input:
    """An ELAN file supplies the options that neither the run nor the study has."""
    if not given.elan:
        return given
    [line] = given.lines
    names = ["face", *KEPT_SETTINGS, "init", "neutral"] if is_new else ["face"]
    lacking = [name for name in names if getattr(line.options, name) is None]
    return replace(given, lines=(replace(line, options=replace(line.options, **given.elan_options.given(lacking))),))


def _with_range(row: Row, given: Input) -> Row:
    check_name(row.name, given.path)
    options = given.lines[0].options
    start, end = (options.start, options.end) if given.sheet_range else _common_range(row.sheet_range, options)
    try:
        settings = replace(row.settings, start=start, end=end)
    except BrowError as error:
        raise InputError(given.path, "the range lies outside the one that a study sheet gave it") from error
    first, last = settings.span
    for line in given.lines:
        neutral = line.options.neutral
        if isinstance(neutral, int | float) and not first <= neutral <= last:
            raise InputError(given.path, f"the neutral time, {neutral:g} s, is outside what was analysed. Name another")
    return replace(row, settings=settings)


def _common_range(sheet_range: Range, options: Options) -> Range:
    starts = [time for time in (sheet_range[0], options.start) if time is not None]
    ends = [time for time in (sheet_range[1], options.end) if time is not None]
    return max(starts, default=None), min(ends, default=None)
