"""The second stage: one baseline for all of a person's rows in a sheet."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from brow_lib.core.errors import InputError, MeasureError
from brow_lib.core.tracks import Track
from brow_lib.tool.actions.measuring import measure
from brow_lib.tool.actions.rest_sharing import shared_rest
from brow_lib.tool.choices import EVERYONE
from brow_lib.tool.study.findings import read_track
from brow_lib.tool.study.records import Face, key_of

_SECONDS_AROUND_NEUTRAL = 120.0  # on either side of a named neutral time, by which it is checked


def people_among(faces: Iterable[Face]) -> list[list[Face]]:
    """Each person's faces, in the order of their sheet. A face that no line names by itself stands alone."""
    people: dict[object, list[Face]] = {}
    for face in faces:
        wish = face.wish
        is_listed = wish.face != EVERYONE and face.subject and face.tracked.file and not wish.exclusion
        people.setdefault((wish.sheet.sha256, face.subject) if wish.sheet and is_listed else face, []).append(face)
    return [sorted(own, key=lambda face: face.wish.line) for own in people.values()]


def baseline_key(faces: Collection[Face]) -> str:
    """A digest of what the baseline is found in. Someone with one face shares none."""
    return key_of([(face.tracked.file, face.wish.neutral) for face in faces]) if len(faces) > 1 else ""


def shared_baseline(_: Path, faces: Sequence[Face]) -> dict[str, object]:
    """The face at the first neutral time that one of a person's rows names or, without one, the rest that all show."""
    for face in faces:
        time = face.wish.neutral
        if time is None:
            continue
        for track in _tracks([face]):
            around = track.between(time - _SECONDS_AROUND_NEUTRAL, time + _SECONDS_AROUND_NEUTRAL)
            with suppress(MeasureError):
                rest = measure(around, time).rest if len(around) else None
                if rest and rest.is_named:
                    return asdict(replace(rest, time=None, is_named=False))
    return asdict(shared_rest(_tracks(faces)))


def _tracks(faces: Sequence[Face]) -> Iterator[Track]:
    for face in faces:
        with suppress(InputError):  # it fails with its cause when it is scored
            yield read_track(face)
