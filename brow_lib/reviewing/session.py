"""The study as one coder sees and changes it. Runs, ELAN and other tabs may change it at any moment."""

import logging
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from brow_lib.core.errors import BrowError, InputError
from brow_lib.io.files import digest_of
from brow_lib.io.outputs import RECORDS
from brow_lib.reviewing.frames import Reel
from brow_lib.reviewing.table_writer import TableWriter
from brow_lib.study.coding import Marks, change_marks, read_marks, version_of, write_coder_tables
from brow_lib.study.entries import Entry
from brow_lib.study.findings import Findings
from brow_lib.study.marks import AUTOMATIC, ConflictError, Mark
from brow_lib.study.study import Study, open_study
from brow_lib.study.tables import row_of

Json = dict[str, Any]
Result = TypeVar("Result")
_OPEN_REELS = 3  # each holds a track and two decoders
_MEASURES = ("action", "start", "end", "event", "apex_start", "apex_end", "score", "verdict", "reason")


class Edit(NamedTuple):
    remove: list[Mark]
    add: list[Mark]


class Desk:
    """A second `coder` is given no score, count, verdict or mark but their own."""

    def __init__(self, folder: str | os.PathLike[str], coder: str | None) -> None:
        study = open_study(folder)
        self.home, self.coder = study.home, coder
        version_of(study, study.entries[0], coder)  # refuses a name that cannot be a folder's
        self._study_at = lru_cache(maxsize=1)(self._read_study)
        self._found: tuple[str, Findings] | None = None  # the last that were read, by their name
        self._counts: dict[str, Json] = {}
        self._reels: dict[object, Reel] = {}
        self._saving, self._opening, self._reading = (threading.Lock() for _ in range(3))
        self._refresher = Refresher(self.home, coder)

    def close(self) -> None:
        with self._saving:
            self._refresher.close()

    def faces(self) -> list[Json]:
        return [
            {"id": face, "name": entry.name, "face": entry.face, "failure": "" if entry.result else entry.failure}
            for face, entry in self._study()[1].items()
        ]

    def counts(self) -> Json:
        """For each face, how many events it has of each action, and how many of them nobody has checked."""

        def count(study: Study, entry: Entry) -> Json:
            if self.coder:
                marks = read_marks(study, entry, self.coder).marks if version_of(study, entry, self.coder) else []
                return _counted(pd.DataFrame({"action": [mark.action for mark in marks], "origin": ""}))
            if entry.result not in self._counts:
                self._counts[entry.result] = _counted(self._findings(study, entry).events)
            return self._counts[entry.result]

        return {face: self._with(face, count) for face, entry in self._study()[1].items() if entry.result}

    def outline(self, face: str) -> Json:
        def outlined(study: Study, entry: Entry) -> Json:
            found = self._findings(study, entry)
            note = "" if self.coder else row_of(entry, found)["message"]
            return {"span": found.span, "gaps": found.gaps, "note": note}

        return self._with(face, outlined)

    def scores(self, face: str, every_frame: bool) -> pd.DataFrame:
        """The thinned scores come at once, and those of every frame take a moment for an hour."""
        if self.coder:
            return pd.DataFrame()
        return self._with(
            face, Study.frames if every_frame else lambda study, entry: self._findings(study, entry).scores
        )

    def marks(self, face: str) -> Json:
        def described(study: Study, entry: Entry) -> Json:
            found = self._findings(study, entry)
            measures = [] if self.coder else _measures(found)
            marks = _listed(read_marks(study, entry, self.coder), entry)
            return marks | {"measures": measures, "measured": entry.result, "rest": found.rest_time}

        return self._with(face, described)

    def state(self, face: str) -> Json:
        """Enough to tell whether anything has changed. A change made in ELAN is also taken into the tables."""
        study, entry = self._entry(face)
        version = version_of(study, entry, self.coder)
        self._refresher.notice(face, version)
        return {"version": version, "analysis": _analysis(entry), "measured": entry.result} | self._refresher.state

    def change(self, face: str, edits: Sequence[Edit], version: str, analysis: str) -> Json:
        """Save the edits that a coder made while seeing this `version`. `refused` has a reason or "" for each."""

        def save(study: Study, entry: Entry, edit: Edit) -> Marks:
            if analysis != _analysis(entry):
                raise ConflictError("the recording has been analysed again with other settings")
            if is_behind:
                _refuse_if_checked(edit.remove, read_marks(study, entry, self.coder).marks)
            return change_marks(study, entry, edit.remove, edit.add, self.coder)

        def attempt(edit: Edit) -> Marks | str:
            try:
                return self._with(face, lambda study, entry: save(study, entry, edit))
            except BrowError as error:
                return error.cause if isinstance(error, InputError) else str(error)

        with self._saving:
            is_behind = version != version_of(*self._entry(face), self.coder)
            # An hour's file is slow to write, so edits that have queued up go together unless one is refused.
            outcomes = [attempt(_joined(edits))] * len(edits)
            if len(edits) > 1 and isinstance(outcomes[0], str):
                outcomes = [attempt(edit) for edit in edits]
            now = outcomes[-1] if outcomes else None
            if not isinstance(now, Marks):
                now = self._with(face, lambda study, entry: read_marks(study, entry, self.coder))
            self._refresher.notice(face, now.version)
        refused = [outcome if isinstance(outcome, str) else "" for outcome in outcomes]
        return _listed(now, self._entry(face)[1]) | {"refused": refused}

    def reel(self, face: str) -> Reel:
        study, entry = self._entry(face)
        name = face, _analysis(entry), entry.places
        with self._opening:
            self._reels[name] = reel = self._reels.pop(name, None) or Reel(study, entry)
            if len(self._reels) > _OPEN_REELS:
                del self._reels[next(iter(self._reels))]
        reel.open()
        return reel

    def _findings(self, study: Study, entry: Entry) -> Findings:
        with self._reading:
            if not self._found or self._found[0] != entry.result:
                self._found = entry.result, study.findings(entry)
            return self._found[1]

    def _with(self, face: str, work: Callable[[Study, Entry], Result]) -> Result:
        try:
            return work(*self._entry(face))
        except (FileNotFoundError, InputError):  # a refresh may have just replaced its stored findings
            return work(*self._entry(face))

    def _entry(self, face: str) -> tuple[Study, Entry]:
        study, entries = self._study()
        if face not in entries or not entries[face].result:
            raise BrowError("the study has no results for this recording. Reload the page")
        return study, entries[face]

    def _study(self) -> tuple[Study, dict[str, Entry]]:
        """Read again whenever one of the folder's records has been replaced."""
        records = (path.stat() for path in sorted((self.home / RECORDS).glob("[!.]*.json")))
        return self._study_at(tuple((own.st_ino, own.st_mtime_ns, own.st_size) for own in records))

    def _read_study(self, _when: object) -> tuple[Study, dict[str, Entry]]:
        study = Study(self.home)
        return study, {digest_of([*entry.id, entry.content])[:16]: entry for entry in study.entries}


def _analysis(entry: Entry) -> str:
    """Changes with whatever could put the marks on another clock, side or face."""
    return digest_of([repr(entry.request.settings), entry.key])


def _listed(now: Marks, entry: Entry) -> Json:
    return {
        "marks": [vars(mark) for mark in now.marks],
        "rejected": [vars(replace(mark, origin="rejected")) for mark in now.rejected],
        "tiers": now.actions,
        "version": now.version,
        "analysis": _analysis(entry),
    }


def _measures(found: Findings) -> list[Json]:
    """Of the automatic events, which may have been rejected, and then of those in the tables."""
    tables = [found.events] if found.automatic is None else [found.automatic.drop(columns="event"), found.events]
    rows = pd.concat([table.reindex(columns=_MEASURES).astype(object) for table in tables])
    rows = rows.drop_duplicates(["action", "start", "end"], keep="last")
    return list(rows.where(rows.notna(), None).to_dict("records"))


def _counted(events: pd.DataFrame) -> Json:
    return {"actions": events["action"].value_counts().to_dict(), "unchecked": int(sum(events["origin"] == AUTOMATIC))}


def _joined(edits: Sequence[Edit]) -> Edit:
    joined = Edit([], [])
    for edit in edits:
        for mark in edit.remove:
            if mark in joined.add:
                joined.add.remove(mark)
            else:
                joined.remove.append(mark)
        joined.add.extend(edit.add)
    return joined


def _refuse_if_checked(remove: Sequence[Mark], now: Sequence[Mark]) -> None:
    """An acceptance changes nothing but a mark's origin, and is a coder's work too."""
    checked = {mark for mark in now if mark.origin != AUTOMATIC}
    for mark in remove:
        if mark.origin == AUTOMATIC and mark in checked:
            raise ConflictError(f"the {mark.action} at {mark.start:.2f} s has been accepted meanwhile")


_PAUSE = 0.5  # seconds without an edit before a refresh
_log = logging.getLogger(__name__)


class Refresher:
    """It starts by taking in what was saved while no review ran, or by one that was killed."""

    def __init__(self, home: Path, coder: str | None) -> None:
        self._home, self._coder, self._writer = home, coder, TableWriter(home)
        self._versions: dict[str, str] = {}
        self._asked, self._done, self._trouble = 1, 0, ""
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
            self._asked += not self._is_closing  # ELAN may have saved a recording that no page shows
            self._is_closing = True
            self._news.notify()
        self._thread.join()
        self._writer.close()
        if self._trouble:
            _log.warning("%s", self._trouble)

    def _work(self) -> None:
        while not (self._is_closing and self._done == self._asked):
            with self._news:
                self._news.wait_for(lambda: self._done < self._asked)
                while not self._is_closing and self._news.wait(_PAUSE):
                    pass
                asked = self._asked
            self._refresh()
            self._done = asked

    def _refresh(self) -> None:
        try:
            study = Study(self._home)
            measured = [entry for entry in study.entries if entry.result]
            if not self._coder:
                if any(study.is_stale(entry) or not entry.is_published for entry in measured):
                    self._trouble = self._writer.write()
            elif any(version_of(study, entry, self._coder) for entry in measured):
                write_coder_tables(study, self._coder)
                self._trouble = "; ".join(study.folder.left)
        except Exception as error:  # the marks are safe, and the coder must hear that the tables are not
            self._trouble = f"the tables are not up to date: {error}"
            if not isinstance(error, BrowError | OSError):
                _log.exception("%s", self._trouble)
