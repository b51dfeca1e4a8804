"""The review's overview of a study: its cards, their stills, and the picks and exclusions that are made on them."""

from collections.abc import Callable
from contextlib import closing
from functools import lru_cache
from typing import Any

from brow_lib.core.errors import BrowError, InputError
from brow_lib.io.video import Footage
from brow_lib.tool.reviewing.cards import card_id, card_of, card_version, seen_faces
from brow_lib.tool.reviewing.frames import FrameSource, seen_face_still
from brow_lib.tool.reviewing.jobs import Jobs
from brow_lib.tool.reviewing.session import ReviewSession
from brow_lib.tool.study.records import Record, key_of
from brow_lib.tool.study.run import RunEach
from brow_lib.tool.study.screening import (
    as_reason,
    face_to_replace,
    pick_face,
    set_exclusion,
    why_not_exclude,
    why_not_include,
)
from brow_lib.tool.study.store import Study
from brow_lib.tracking.sources import is_footage

Json = dict[str, Any]


class Overview:
    """Recordings are named by the ids of their cards. What is refused raises BrowError at once."""

    def __init__(self, session: ReviewSession) -> None:
        self._session = session
        self._jobs = Jobs()
        self._cards_of = lru_cache(maxsize=1)(self._make_cards)

    def close(self) -> None:
        self._jobs.close()

    def listing(self, known: str) -> Json:
        """The jobs under way and, unless their version is the `known` one, the cards."""
        jobs = self._jobs.listed()  # read first, so that a finished job comes with its results
        version, cards = self._cards_of(self._session.study())
        return {"jobs": jobs, "version": version, "cards": None if version == known else cards}

    def still(self, recording: str, number: int, is_whole: bool) -> Json:
        """A `picture`; or, for a face that was measured, its points; or neither. A `note` says why there is none."""
        study = self._session.study()
        record = _record(study, recording)
        seen = seen_faces(study, record).get(number)
        note = ""
        if seen:
            try:
                path = record.row.locate()
                if is_footage(path):
                    with closing(Footage(path, record.row.settings)) as footage:
                        return seen_face_still(footage, seen, is_whole)
            except InputError as error:
                note = error.cause
        for face in record.faces:
            if face.number == number and face.tracked.file:
                source = FrameSource(study, face)
                source.open()
                return source.portrait() | {"note": note or source.note.removeprefix(f"{record.name}: ")}
            if face.number == number and face.scores:  # tracking it again would take far too long for a still
                note = "an earlier release kept no points of it. Analyse it again"
        return {"note": note}

    def pick(self, recording: str, version: str, number: int, in_place_of: int) -> None:
        """`version` is that of the card on which the face was seen."""

        def check(record: Record) -> None:
            if card_version(record) != version:
                raise InputError(record.name, "it has been analysed again meanwhile. Look at its faces once more")
            face_to_replace(record, number, in_place_of)

        def work(study: Study, record: Record, for_each: RunEach) -> None:
            check(record)
            pick_face(study, record, number, in_place_of, for_each)

        check(self._to_change(recording))
        self._start(recording, f"Following face {number}", work)

    def exclude(self, recording: str, typed: str) -> None:
        record = self._to_change(recording)
        _refuse(record, why_not_exclude(record))
        self._set_exclusion(recording, "Excluding it", as_reason(typed, record))

    def include(self, recording: str) -> None:
        record = self._to_change(recording)
        _refuse(record, why_not_include(record))
        self._set_exclusion(recording, "Bringing it back", "")

    def _set_exclusion(self, recording: str, title: str, reason: str) -> None:
        self._start(recording, title, lambda study, record, for_each: set_exclusion(study, record, reason, for_each))

    def _to_change(self, recording: str) -> Record:
        if self._session.coder:
            raise BrowError("a second coder can neither pick a face nor exclude a recording")
        return _record(self._session.study(), recording)

    def _start(self, recording: str, title: str, work: Callable[[Study, Record, RunEach], None]) -> None:
        def locked(for_each: RunEach) -> None:
            study = Study(self._session.home)  # its own, since the session's is shared by all requests
            with study.folder.lock("run"):
                study.reload()
                work(study, _record(study, recording), for_each)
            study.folder.report_left()

        self._jobs.start(recording, title, locked)

    def _make_cards(self, study: Study) -> tuple[str, list[Json]]:
        cards = [card_of(study, record, with_notes=not self._session.coder) for record in study.records.values()]
        return key_of(cards), cards


def _record(study: Study, recording: str) -> Record:
    for record in study.records.values():
        if card_id(record) == recording:
            return record
    raise BrowError("the study no longer has this recording. Reload the page")


def _refuse(record: Record, refusal: str) -> None:
    if refusal:
        raise InputError(record.name, refusal)
