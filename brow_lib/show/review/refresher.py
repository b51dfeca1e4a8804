"""Bringing the tables up to date behind the coder, who never waits for them."""

import logging
import threading
from pathlib import Path

from brow_lib.analysis.coding import version_of, write_coder_tables
from brow_lib.analysis.study import Study
from brow_lib.core.errors import BrowError
from brow_lib.show.review.table_writer import TableWriter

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
