"""Which of a study's records each input is. What could be either of two is refused.

A file is known by its content, wherever it lies. A sheet's row is known by its name, or else by its file and range.
A name is only a claim: `faces.recognised` holds it to the movement once the file has been tracked.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from brow_lib.core.errors import InputError
from brow_lib.core.settings import TrackSettings
from brow_lib.core.spans import overlap_seconds
from brow_lib.io.names import stem_of
from brow_lib.tool.study.inputs import Input
from brow_lib.tool.study.records import WHOLE, Record, absolute


@dataclass(frozen=True)
class Match:
    given: Input
    earlier: Record | None
    passages: tuple[Record, ...]  # all the records of its file


def match(inputs: Sequence[Input], records: Sequence[Record]) -> list[Match]:
    """An input that says nothing of ranges, of a file that has several passages, gives a match for each."""
    by_file: dict[Path, list[Input]] = {}
    for given in inputs:
        by_file.setdefault(absolute(given.path), []).append(given)
    by_name = {record.name.casefold(): record for record in records}
    passages = _passages_by_file(by_file, records)

    named = {}
    for given in inputs:
        if given.is_named and given.name.casefold() in by_name:
            named[given] = by_name[given.name.casefold()]
            _check_name(given, named[given], passages[absolute(given.path)])
    claimed = {*named.values(), *(record for own in passages.values() for record in own)}

    matches: dict[Input, list[Match]] = {}
    for path, of_file in by_file.items():
        own = passages[path] or _in_its_place(path, of_file, records, claimed, named)
        earlier = _pair(of_file, own, named)
        for given in of_file:
            if given not in earlier and _is_for_every_passage(given, own):
                matches[given] = [Match(given, record, own) for record in _within_range(given, own)]
            else:
                matches[given] = [Match(given, earlier.get(given), own)]
    return [one for given in inputs for one in matches[given]]


def _passages_by_file(by_file: dict[Path, list[Input]], records: Sequence[Record]) -> dict[Path, tuple[Record, ...]]:
    """The records of each input file: first those that are still in place, then those that have moved."""
    by_digest: dict[str, list[Record]] = {}
    for record in records:
        for digest in record.digests or [""]:  # one whose content is not known goes by its place alone
            by_digest.setdefault(digest, []).append(record)
    candidates = {}
    passages = {}
    for path, (given, *_) in by_file.items():
        digests = [*given.digests, ""] if given.digests else []
        candidates[path] = list(dict.fromkeys(record for digest in digests for record in by_digest.get(digest, [])))
        passages[path] = tuple(record for record in candidates[path] if _is_at(record, given))
    claimed = {record for found in passages.values() for record in found}
    for has_moved in (_is_namesake, _is_gone):
        for path in by_file:
            if not passages[path]:
                unclaimed = [record for record in candidates[path] if record.digests and record not in claimed]
                moved = [record for record in unclaimed if has_moved(record, path)]
                passages[path] = tuple(record for record in moved if record.row.places == moved[0].row.places)
                claimed.update(passages[path])
    return passages


def _is_at(record: Record, given: Input) -> bool:
    return absolute(given.path) in record.row.paths or (not record.digests and record.row.path == given.shown)


def _is_namesake(record: Record, path: Path) -> bool:
    """A copy under the same name is the same recording. One under another name, beside its original, is not."""
    return stem_of(path) in map(stem_of, record.row.paths)


def _is_gone(record: Record, _: Path) -> bool:
    try:
        record.row.locate()
    except InputError:
        return True
    return False


def _in_its_place(
    path: Path, of_file: Sequence[Input], records: Sequence[Record], claimed: set[Record], named: dict[Input, Record]
) -> tuple[Record, ...]:
    """For a file that is new, the records that its sheet says it is: by their names, or by the same path as before."""
    by_name = [named[given] for given in of_file if given in named]
    places = {record.row.places for record in by_name}
    found = list(by_name)
    for record in records:
        is_there = path in record.row.paths or record.row.places in places
        if is_there and record not in claimed and record.row.is_listed_in(of_file[0].sheet):
            found.append(record)
    return tuple(found)


def _check_name(given: Input, namesake: Record, passages: Sequence[Record]) -> None:
    if passages and namesake not in passages:
        _refuse(
            given,
            f"the study knows this file as {passages[0].name!r}, and another as {namesake.name!r}. Give it a new name, "
            "or first take one out with `brow remove`",
        )


def _pair(of_file: Sequence[Input], passages: Sequence[Record], named: dict[Input, Record]) -> dict[Input, Record]:
    """By name; then by the same range; then, in their order, with those that the sheet replaces.

    The last decides only who keeps a name. Marks and trials go by their times.
    """
    earlier = {given: named[given] for given in of_file if given in named}
    rows = [given for given in of_file if not _is_for_every_passage(given, passages)]
    for fits in (_has_its_faces, _has_its_range, _is_replaced_by):
        for given in rows:
            for record in passages:
                if given not in earlier and record not in earlier.values() and fits(record, given):
                    earlier[given] = record
    for record in passages:
        for given in rows:
            if record not in earlier.values() and _counts_twice(record, given):
                _refuse(
                    given,
                    f"its range overlaps that of {record.name!r}, which another sheet lists. Take that out with `brow "
                    "remove` or, to count both, give each a name under `recording`",
                )
    return earlier


def _is_for_every_passage(given: Input, passages: Sequence[Record]) -> bool:
    is_restated = any(record.row.is_listed_in(given.sheet) for record in passages)
    return bool(passages) and given.sheet_range is None and not given.is_named and not is_restated


def _within_range(given: Input, passages: Sequence[Record]) -> Sequence[Record]:
    """Passages that lie outside the run's own range are left as they are."""
    options = given.lines[0].options
    span = TrackSettings(None, options.start, options.end).span
    return [record for record in passages if overlap_seconds(record.row.passage, span)] or passages[:1]


def _has_its_range(record: Record, given: Input) -> bool:
    is_free = not (record.row.is_named and given.is_named) or record.row.is_listed_in(given.sheet)
    return record.row.sheet_range == (given.sheet_range or WHOLE) and (is_free or _shares_a_face(record, given))


def _has_its_faces(record: Record, given: Input) -> bool:
    return _has_its_range(record, given) and _shares_a_face(record, given)


def _is_replaced_by(record: Record, given: Input) -> bool:
    return record.row.is_listed_in(given.sheet) or not any(wish.sheet for wish in record.row.wishes)


def _shares_a_face(record: Record, given: Input) -> bool:
    asked = [line.options.face for line in given.lines]
    numbers = {face.number for face in record.faces}
    return any(not isinstance(face, int) or face in numbers for face in asked)


def _counts_twice(record: Record, given: Input) -> bool:
    if record.row.is_listed_in(given.sheet) or (record.row.is_named and given.is_named):
        return False
    span = TrackSettings(None, *(given.sheet_range or WHOLE)).span
    return overlap_seconds(record.row.passage, span) > 0 and _shares_a_face(record, given)


def _refuse(given: Input, cause: str) -> None:
    assert given.sheet
    raise InputError(Path(given.sheet.path).name, f"line {given.lines[0].number}: {cause}")
