"""What the overview says of one recording: whom it shows, who is followed, and how usable it is."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from brow_lib.core.errors import InputError
from brow_lib.core.tracks import SeenFace
from brow_lib.tool.reviewing.session import id_of
from brow_lib.tool.study.records import Face, Record, key_of
from brow_lib.tool.study.scores import Scores
from brow_lib.tool.study.screening import why_not_exclude, why_not_include, why_not_replace
from brow_lib.tool.study.store import Study
from brow_lib.tool.study.tables import FOOTAGE_COLUMNS, Tables
from brow_lib.tool.study.usability import usability_of, worst_usability

Json = dict[str, Any]
_FIGURES = ("duration", "tracked_share", *FOOTAGE_COLUMNS)


def card_id(record: Record) -> str:
    return key_of([record.name, record.row.content])


def card_version(record: Record) -> str:
    """Changes with whatever could give its faces other numbers."""
    return key_of([repr(record.row.settings), [(face.number, face.tracked.file) for face in record.faces]])


def card_of(study: Study, record: Record, with_notes: bool) -> Json:
    """Notes can tell of the program's events and of corrections, so a second coder gets none."""
    rows = Tables([(face, study.results(face)) for face in record.faces]).rows
    seen = seen_faces(study, record)
    numbers = [face.number for face in record.faces]
    followed = []
    for face, row in zip(record.faces, rows, strict=True):
        about = {
            "id": id_of(face),
            "isMeasured": face.is_measured,
            "hasStill": bool(face.scores),
            "isPicked": bool(face.wish.pick),
            "usability": usability_of(row),
            "message": row["message"] if with_notes or not face.is_measured else "",
            "figures": {name: _known(row[name]) for name in _FIGURES},
            "whyNotReplace": why_not_replace(face),
        }
        followed.append(_described(face.number, seen.get(face.number)) | about)
    return {
        "id": card_id(record),
        "version": card_version(record),
        "name": record.name,
        "usability": worst_usability(rows),
        "followed": followed,
        "others": [_described(number, one) for number, one in seen.items() if number not in numbers],
        "whyNotExclude": why_not_exclude(record),
        "whyNotInclude": why_not_include(record),
    }


def seen_faces(study: Study, record: Record) -> dict[int, SeenFace]:
    """By number. Points files and the results of earlier releases list none."""
    listed = [SeenFace(**seen) for face in record.faces for seen in _seen_beside(study, face)]
    return {seen.number: seen for seen in sorted(listed, key=lambda seen: seen.number)}


def _seen_beside(study: Study, face: Face) -> Sequence[Mapping[str, Any]]:
    results = study.results(face)
    if results:
        return results.faces
    with suppress(InputError, OSError):  # a run may just have replaced them, and the page then asks again
        return _seen_in_scores(face.row.folder / face.scores) if face.scores else ()
    return ()


@lru_cache(maxsize=1024)
def _seen_in_scores(path: Path) -> Sequence[Mapping[str, Any]]:
    """An excluded face has no results, but keeps its scores."""
    return Scores.load(path).findings.faces


def _described(number: int, seen: SeenFace | None) -> Json:
    if seen is None:
        return {"number": number, "seconds": None, "isPicture": False}
    return {"number": number, "seconds": seen.seconds, "isPicture": seen.is_picture}


def _known(value: object) -> object:
    """JSON has no NaN."""
    return None if isinstance(value, float) and math.isnan(value) else value
