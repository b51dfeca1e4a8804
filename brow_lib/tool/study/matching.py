"""Which of a study's recordings each input is, and a name for each that is new.

A file is known by its content, wherever it lies. A study sheet can make one file into several recordings, its passages.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from pathlib import Path

from brow_lib.core.errors import InputError
from brow_lib.core.spans import Span, overlap_seconds
from brow_lib.io.names import names_for, stem_of
from brow_lib.tool.formats.elan import read_elan
from brow_lib.tool.study.records import Range, Record, is_same_file
from brow_lib.tool.study.requests import Request

_ENDLESS = 1e12  # seconds: stands for the end of a range that has none, so that overlaps can be compared


def match(requests: Sequence[Request], records: Sequence[Record], home: Path) -> tuple[list[Request], list[Record]]:
    """Give each request its record. Also gives the passages that a sheet has done away with.

    A plain input of a file that has several passages becomes a request for each.
    """
    by_file: dict[Path, list[Request]] = {}
    for request in requests:
        by_file.setdefault(_absolute(request.path), []).append(request)
    measured = [record for record in records if record.measured]
    passages = _passages_by_file(by_file, measured)
    expanded: dict[Request, list[Request]] = {}
    replaced = []
    for path, of_file in by_file.items():
        for request in of_file:
            if any(is_same_file(request.sheet, record.sheet) for record in passages[path]):
                request.sheet_range = request.sheet_range or (None, None)
            if request.sheet_range is None and not request.is_named:
                expanded[request] = _for_each_passage(request, passages[path])
        replaced += _pair_passages([request for request in of_file if request not in expanded], passages[path])
    matched = [each for request in requests for each in expanded.get(request, [request])]
    _match_by_name(matched, measured)
    _begin_records(matched, records, home)
    return matched, [record for record in replaced if all(record is not request.earlier for request in matched)]


def is_retried(failed: Record, requests: Sequence[Request]) -> bool:
    """A failure is listed until its input is tried again or, if that could not even be read, until the next run."""
    places = set(map(str, failed.paths))
    return not failed.content or any(
        failed.path == str(request.path) or os.path.abspath(request.path) in places  # noqa: PTH100
        for request in requests
    )


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100  (resolve would rename links)


def _passages_by_file(by_file: dict[Path, list[Request]], records: Sequence[Record]) -> dict[Path, list[Record]]:
    """The records of each input file: first those that are still in place, then those that have moved."""
    by_digest: dict[str, list[Record]] = {}
    for record in records:
        for digest in record.digests or [""]:  # release 0.1.0 did not always say what content its results were of
            by_digest.setdefault(digest, []).append(record)
    candidates, passages = {}, {}
    for path, (request, *_) in by_file.items():
        digests = [*request.digests, ""] if request.digests else []
        candidates[path] = list(dict.fromkeys(record for digest in digests for record in by_digest.get(digest, [])))
        passages[path] = [
            record
            for record in candidates[path]
            if path in record.paths or (not record.content and record.path == str(request.path))
        ]
    claimed = {record for found in passages.values() for record in found}
    for only_namesakes in (True, False):
        for path in (path for path in by_file if not passages[path]):
            unclaimed = [record for record in candidates[path] if record.content and record not in claimed]
            moved = [one for one in unclaimed if (_is_namesake(one, path) if only_namesakes else _is_gone(one))]
            passages[path] = [record for record in moved if record.places == moved[0].places]
            claimed.update(passages[path])
    return passages


def _is_namesake(record: Record, path: Path) -> bool:
    """A copy under the same name is the same recording. One under another name, beside its original, is not."""
    return stem_of(path) in map(stem_of, record.paths)


def _is_gone(record: Record) -> bool:
    with suppress(InputError):
        return not record.locate()
    return True


def _for_each_passage(request: Request, passages: Sequence[Record]) -> list[Request]:
    """Passages that lie outside the run's own range are left as they are."""
    within = [record for record in passages if _length(_span(request.range_within(record))) > 0]
    requests = []
    for record in within or passages[:1]:
        requests.append(each := copy(request))
        each.earlier = record
    return requests or [request]


def _pair_passages(requests: Sequence[Request], passages: Sequence[Record]) -> list[Record]:
    """Pair a sheet's rows with a file's records by name, then by overlap. Gives the records that no row wants."""

    def affinity(request: Request, record: Record) -> tuple[bool, float, bool] | None:
        one, other = _span(request.sheet_range or record.sheet_range), _span(record.sheet_range)
        overlap = overlap_seconds(one, other) / (max(one[1], other[1]) - min(one[0], other[0]))
        is_namesake = request.name.casefold() == record.name.casefold()
        numbers = {row.options.face for row in request.rows}
        shares_face = any(not isinstance(n, int) for n in numbers) or bool(numbers & {f.number for f in record.faces})
        # Two sheets that give names of their own to overlapping ranges, or speak of other faces, mean to have both.
        is_replaced = overlap == 1 or (overlap > 0 and shares_face and not (request.is_named and record.is_named))
        if (request.is_named and is_namesake) or is_replaced or is_same_file(request.sheet, record.sheet):
            return request.is_named and is_namesake, overlap + shares_face, is_namesake
        return None

    pairs = [(found, one, other) for one in requests for other in passages if (found := affinity(one, other))]
    unwanted = dict.fromkeys(record for _, _, record in pairs)
    for _, request, record in sorted(pairs, key=lambda pair: pair[0], reverse=True):
        if request.earlier is None and record in unwanted:
            request.earlier = record
            del unwanted[record]
    return [
        record
        for record in unwanted
        if any(_supersedes(request, record) for request in requests if request.sheet_range is not None)
    ]


def _supersedes(request: Request, record: Record) -> bool:
    return is_same_file(request.sheet, record.sheet) or not (record.is_named and request.is_named)


def _span(sheet_range: Range) -> Span:
    start, end = sheet_range
    return start or 0.0, _ENDLESS if end is None else end


def _length(span: Span) -> float:
    return span[1] - span[0]


def _match_by_name(requests: Sequence[Request], records: Sequence[Record]) -> None:
    """A name that the study knows, with a file that it does not, says that this is the same recording."""
    by_name = {record.name.casefold(): record for record in records}
    claimed = {request.earlier for request in requests}
    for request in requests:
        namesake = by_name.get(request.name.casefold()) if request.is_named else None
        if namesake is None or namesake is request.earlier:
            continue
        if request.earlier or namesake in claimed:
            assert request.sheet
            raise InputError(
                request.sheet["path"],
                f"line {request.rows[0].line}: the study knows another file as {namesake.name!r}, and cannot tell "
                "whose corrections are whose. Give this one a new name, or take the other out with `brow remove`",
            )
        request.earlier = namesake


def _begin_records(requests: Sequence[Request], records: Sequence[Record], home: Path) -> None:
    staying = [record for record in records if record.measured or not is_retried(record, requests)]
    taken = {name.casefold() for record in staying for name in (record.name, *(face.stem for face in record.faces))}
    taken |= {request.name.casefold() for request in requests if request.is_named}
    found_again = {request.earlier for request in requests}
    displaced = {path: record for record in staying if record not in found_again for path in record.paths}
    twins = {digest: record for record in reversed(staying) for digest in record.digests}
    positions = {record.name: record.position for record in records}
    next_position = max(positions.values(), default=0) + 1
    for number, request in enumerate(requests):
        path, remark = _absolute(request.path), ""
        if request.earlier and not request.is_named:
            request.name = request.earlier.name
        elif not request.is_named:
            names = names_for(request.name, None if path in displaced else path)
            request.name = next(
                name for name in names if name.casefold() not in taken and _is_free(name, request, home)
            )
            taken.add(request.name.casefold())
        if not request.earlier:
            twin = next((twins[digest] for digest in request.digests if digest in twins), None)
            remark = _naming_remark(request, displaced.get(path), twin)
        request.begin_record(home, positions.get(request.name, next_position + number), remark)


def _is_free(name: str, request: Request, home: Path) -> bool:
    """A name whose ELAN file marks another recording is not given again."""
    with suppress(InputError, OSError):
        return not request.digests or read_elan(home / f"{name}.eaf").notes.get("content") in (None, *request.digests)
    return True


def _naming_remark(request: Request, displaced: Record | None, twin: Record | None) -> str:
    if displaced and not set(displaced.digests) & set(request.digests):
        return (
            f"another file was analysed under this path, and stays as {displaced.name} until `brow remove` takes it "
            "out. If this is the same recording encoded again, a study sheet's `recording` can say so"
        )
    if twin and _absolute(request.path) not in twin.paths:
        return f"it is a copy of {twin.name}, and both are counted"
    return ""
