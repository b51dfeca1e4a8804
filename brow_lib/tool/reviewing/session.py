"""The study as one coder sees and changes it. Runs, ELAN and other tabs may change it at any moment."""

import logging
import os
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, NamedTuple

import pandas as pd

from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.spans import Span, seconds_in, spans_without
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.checked import Checked
from brow_lib.tool.events import AUTOMATIC, Event
from brow_lib.tool.reviewing.frames import FrameSource
from brow_lib.tool.reviewing.sampling import sampled_passages
from brow_lib.tool.study.coding import ConflictError, Edit
from brow_lib.tool.study.corrections import Corrections
from brow_lib.tool.study.editing import change_marks, check_coder, read_marks, version_of, write_coder_tables
from brow_lib.tool.study.records import CODERS, Face, key_of
from brow_lib.tool.study.scores import Scores
from brow_lib.tool.study.store import Study, open_study
from brow_lib.tool.study.tables import Results

Json = dict[str, Any]
_MAX_OPEN_SOURCES = 3  # each holds a track and two decoders
# No verdict, which would lead the coder.
_MEASURES = ("action", "start", "end", "event", "apex_start", "apex_end", "score", "intensity")
_ROUNDING = 0.005  # seconds of a passage that may be left unchecked
_PAUSE = 0.1  # seconds without an edit before the tables are refreshed
_log = logging.getLogger(__name__)


class _Snapshot(NamedTuple):
    """The study as it was last read."""

    study: Study
    faces: dict[str, Face]  # by the id that the page knows


class ReviewSession:
    """A second `coder` is given no score, count, verdict or mark but their own. Faces are named by ids from `faces`."""

    def __init__(self, folder: str | os.PathLike[str], coder: str | None) -> None:
        check_coder(coder)
        study = open_study(folder)
        self.home = study.home
        self.coder = coder
        self._ledger = study.folder.ledger
        self._snapshot_at = lru_cache(maxsize=1)(self._read_snapshot)
        self._load_scores = lru_cache(maxsize=2)(Scores.load)
        self._sources: dict[object, FrameSource] = {}
        self._saving = threading.Lock()
        self._opening = threading.Lock()
        self._refresher = Refresher(study, coder)

    def close(self) -> None:
        with self._saving:
            self._refresher.close()

    def study(self) -> Study:
        """As it is now. It is the same object for as long as nothing changes."""
        return self._snapshot().study

    def faces(self) -> list[Json]:
        return [
            {
                "id": key,
                "name": face.row.name,
                "face": face.number,
                "failure": _why_unmeasured(face),
                "isExcluded": bool(face.wish.exclusion),
            }
            for key, face in self._snapshot().faces.items()
        ]

    def codes(self) -> list[str]:
        return self._snapshot().study.codes

    def counts(self) -> Json:
        """For each face: its events of each action, how many nobody has checked, and the share of its time checked."""
        study, faces = self._snapshot()

        def count(face_id: str, face: Face) -> Json:
            _, results = self._results(face_id)
            counts: Mapping[str, int] = {}
            unchecked = 0
            checked = Checked()
            if not self.coder:
                counts = results.counts
                unchecked = results.origins.get(AUTOMATIC, 0)
                checked = Checked(results.checked)
            elif version_of(study, face, self.coder):
                work = read_marks(study, face, self.coder)
                counts = Counter(mark.action for mark in work.marks)
                checked = work.checked
            share = seconds_in(checked.for_any_action) / (seconds_in([results.span]) or 1)
            return {"actions": counts, "unchecked": unchecked, "checkedShare": share}

        return {face_id: count(face_id, face) for face_id, face in faces.items() if face.is_measured}

    def next_passage(self, action: str) -> Json:
        """How much of the random sample is checked, for this action or for all; and its `next` passage that is not."""
        study, faces = self._snapshot()
        measured = {face_id: self._results(face_id) for face_id, face in faces.items() if face.is_measured}

        @cache
        def checked(face_id: str) -> list[Span]:
            face, results = measured[face_id]
            if study.folder.may_replace(face.elan_of(self.coder)):
                return []
            is_in_tables = not self.coder and not study.is_edited(face)
            times = Checked(results.checked) if is_in_tables else self._corrections(face_id).checked
            return times.of_all([action] if action else ACTIONS)

        passages = sampled_passages(measured)
        left = [seconds_in(spans_without([(start, end)], checked(face_id))) for face_id, start, end in passages]
        undone = [passage for passage, seconds in zip(passages, left, strict=True) if seconds > _ROUNDING]
        seconds = sum(end - start for _, start, end in passages)
        return {
            "next": dict(zip(("id", "start", "end"), undone[0], strict=True)) if undone else None,
            "passages": len(passages),
            "passagesDone": len(passages) - len(undone),
            "seconds": seconds,
            "secondsDone": seconds - sum(left),
        }

    def outline(self, face_id: str) -> Json:
        face, results = self._results(face_id)
        found = self._scores(face).findings
        notes = [] if self.coder else [face.failure, results.row["message"]]
        note = "; ".join(text for text in notes if text)
        return {"span": found.span, "gaps": found.gaps, "note": note}

    def scores(self, face_id: str, every_frame: bool) -> pd.DataFrame:
        """The thinned scores come at once, and those of every frame take a moment for an hour."""
        if self.coder:
            return pd.DataFrame()
        _, face = self._face(face_id)
        scores = self._scores(face)
        return scores.frames.assign(**scores.curves()) if every_frame else scores.for_chart()

    def marks(self, face_id: str) -> Json:
        face, results = self._results(face_id)
        return _listed(self._corrections(face_id), face) | {
            "span": results.span,
            "measures": [] if self.coder else _measures(results),
            "measured": face.results,
            "rest": self._scores(face).findings.rest_time,
        }

    def state(self, face_id: str) -> Json:
        """Enough to tell whether anything has changed. A change made in ELAN is also taken into the tables."""
        study, face = self._face(face_id)
        version = version_of(study, face, self.coder)
        self._refresher.notice(face_id, version)
        refreshing = self._refresher.state  # read first, so that a finished refresh comes with its results
        _, face = self._face(face_id)
        return {
            "version": version,
            "analysis": _analysis(face),
            "measured": face.results,
            "codes": face.codes,
        } | refreshing

    def change(self, face_id: str, edits: Sequence[Edit], version: str, analysis: str) -> Json:
        """Save the edits that a coder made while seeing this `version`. `refused` has a reason or "" for each."""

        with self._saving:
            study, face = self._face(face_id)
            is_behind = version != version_of(study, face, self.coder)
            outcomes = self._save_all(face_id, edits, analysis, is_behind)
            last = outcomes[-1] if outcomes else None
            now = last if isinstance(last, Corrections) else self._corrections(face_id)
            self._refresher.notice(face_id, now.version)
        refused = [outcome if isinstance(outcome, str) else "" for outcome in outcomes]
        _, face = self._face(face_id)
        return _listed(now, face) | {"refused": refused}

    def frame_source(self, face_id: str) -> FrameSource:
        study, face = self._face(face_id)
        key = face_id, _analysis(face), *face.row.places
        with self._opening:
            source = self._sources.pop(key, None) or FrameSource(study, face)
            self._sources[key] = source  # at the end, as the one that was used last
            if len(self._sources) > _MAX_OPEN_SOURCES:
                longest_unused = next(iter(self._sources))
                del self._sources[longest_unused]
        source.open()
        return source

    def _save_all(self, face_id: str, edits: Sequence[Edit], analysis: str, is_behind: bool) -> list[Corrections | str]:
        """An hour's file is slow to write, so edits that have queued up go together unless one is refused."""
        can_join = len(edits) > 1 and not any(edit.check or edit.uncheck for edit in edits)
        if can_join:
            outcome = self._save(face_id, _joined(edits), analysis, is_behind)
            if isinstance(outcome, Corrections):
                return [outcome] * len(edits)
        return [self._save(face_id, edit, analysis, is_behind) for edit in edits]

    def _save(self, face_id: str, edit: Edit, analysis: str, is_behind: bool) -> Corrections | str:
        """The marks after the edit, or why it was refused. A page that `is_behind` did not show the latest marks."""
        try:
            study, face = self._face(face_id)
            if analysis != _analysis(face):
                raise ConflictError("the recording has been analysed again with other settings")
            if is_behind:
                _refuse_if_checked(edit.remove, self._corrections(face_id).marks)
            return change_marks(study, face, *edit, coder=self.coder, scores=self._scores(face))
        except InputError as error:
            return error.cause
        except BrowError as error:
            return str(error)

    def _scores(self, face: Face) -> Scores:
        return self._load_scores(face.row.folder / face.scores)

    def _corrections(self, face_id: str) -> Corrections:
        study, face = self._face(face_id)
        return read_marks(study, face, self.coder, self._scores(face))

    def _results(self, face_id: str) -> tuple[Face, Results]:
        study, face = self._face(face_id)
        results = study.results(face)
        if results is None:  # a refresh has just replaced them
            self._snapshot_at.cache_clear()
            study, face = self._face(face_id)
            results = study.results(face)
        if results is None:
            raise BrowError("the results of this recording are being made again. Reload the page")
        return face, results

    def _face(self, face_id: str) -> tuple[Study, Face]:
        study, faces = self._snapshot()
        if face_id not in faces or not faces[face_id].is_measured:
            raise BrowError("the study has no results for this recording. Reload the page")
        return study, faces[face_id]

    def _snapshot(self) -> _Snapshot:
        """Every change of the study ends by writing its ledger, and the study is then read again."""
        ledger = self._ledger.stat()
        return self._snapshot_at((ledger.st_ino, ledger.st_mtime_ns, ledger.st_size))

    def _read_snapshot(self, _cache_key: object) -> _Snapshot:
        study = Study(self.home)
        faces = {}
        for record in study.records.values():
            for face in record.faces:
                faces[id_of(face)] = face
        return _Snapshot(study, faces)


def id_of(face: Face) -> str:
    return key_of([*face.id, face.row.content])


def _why_unmeasured(face: Face) -> str:
    if face.wish.exclusion:
        return f"it is excluded: {face.wish.exclusion}"
    return "" if face.scores else face.failure


def _analysis(face: Face) -> str:
    """Changes with whatever could put the marks on another clock, side or face."""
    return key_of([repr(face.settings), face.scores])


def _listed(now: Corrections, face: Face) -> Json:
    return {
        "marks": [vars(mark) for mark in now.marks],
        "rejected": [vars(replace(mark, origin="rejected")) for mark in now.rejected],
        "checked": now.checked.passages,
        "tiers": now.actions,
        "codes": face.codes,
        "version": now.version,
        "analysis": _analysis(face),
    }


def _measures(results: Results) -> list[Json]:
    """Of the automatic events, which may have been rejected, and then of those in the tables."""
    tables = [results.table("automatic").drop(columns="event")] if results.is_corrected else []
    tables.append(results.table("events"))
    rows = pd.concat([table.reindex(columns=_MEASURES).astype(object) for table in tables])
    rows = rows.drop_duplicates(["action", "start", "end"], keep="last")
    return list(rows.where(rows.notna(), None).to_dict("records"))


def _joined(edits: Sequence[Edit]) -> Edit:
    remove: list[Event] = []
    add: list[Event] = []
    for edit in edits:
        for mark in edit.remove:
            if mark in add:
                add.remove(mark)
            else:
                remove.append(mark)
        add.extend(edit.add)
    return Edit(remove, add)


def _refuse_if_checked(remove: Sequence[Event], now: Sequence[Event]) -> None:
    """An acceptance changes nothing but a mark's origin, and is a coder's work too."""
    checked = {mark for mark in now if mark.origin != AUTOMATIC}
    for mark in remove:
        if mark.origin == AUTOMATIC and mark in checked:
            raise ConflictError(f"the {mark.action} at {mark.start:.2f} s has been accepted meanwhile")


class Refresher:
    """Keeps the tables up to date, in a thread. It starts with what was saved while no review ran."""

    def __init__(self, study: Study, coder: str | None) -> None:
        self._study = study
        self._coder = coder
        self._versions: dict[str, str] = {}
        self._asked = 1  # refreshes, counted from the start
        self._done = 0
        self._trouble = ""
        self._is_closing = False
        self._news = threading.Condition()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    @property
    def state(self) -> dict[str, object]:
        return {"isRefreshing": self._done < self._asked, "tablesTrouble": self._trouble}

    def notice(self, face: str, version: str) -> None:
        """Refresh if the face's marks have changed since they were last noticed."""
        with self._news:
            if self._versions.get(face) != version:
                self._versions[face] = version
                self._asked += 1
                self._news.notify()

    def close(self) -> None:
        with self._news:
            if not self._is_closing:  # ELAN may have saved a recording that no page shows
                self._asked += 1
            self._is_closing = True
            self._news.notify()
        self._thread.join()
        if self._trouble:
            _log.warning("%s", self._trouble)

    def _work(self) -> None:
        while not (self._is_closing and self._done == self._asked):
            with self._news:
                self._news.wait_for(lambda: self._done < self._asked)
                while not self._is_closing and self._news.wait(_PAUSE):
                    pass  # edits are still coming
                asked = self._asked
            self._refresh()
            self._done = asked

    def _refresh(self) -> None:
        study = self._study
        try:
            study.reload()
            study.folder.left.clear()
            if self._coder:
                if (study.home / CODERS / self._coder).is_dir():
                    write_coder_tables(study, self._coder)
                failures = []
            else:
                if study.is_behind():
                    study.refresh()
                failures = [face.failure for face in study.faces if face.failure]
            troubles = failures + study.folder.left
            self._trouble = troubles[0] if troubles else ""
        except Exception as error:  # the marks are safe, and the coder must hear that the tables are not
            self._trouble = f"the tables are not up to date: {error}"
            if not isinstance(error, BrowError | OSError):
                _log.exception("%s", self._trouble)
