"""Bringing a study's tables up to date in a process of its own. In a thread, an hour's would hold up the video."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from brow_lib.core.errors import BrowError
from brow_lib.study.study import Study


class TableWriter:
    """The process starts when first needed, keeps the last face's scores, and ends when this one does."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._process: subprocess.Popen[str] | None = None

    def write(self) -> str:
        """Gives what a coder should know, if anything."""
        if self._process is None or self._process.poll() is not None:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, self._home],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,  # so that Ctrl-C leaves it to finish
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # the same on Windows
            )
        assert self._process.stdin and self._process.stdout
        print(file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            raise BrowError("the process that writes them has failed. The terminal may say why")
        return str(json.loads(answer))

    def close(self) -> None:
        if self._process:
            self._process.communicate()
            self._process = None


def _serve(study: Study) -> None:
    """A line in asks for a refresh, and a line out answers."""
    for _ in sys.stdin:
        try:
            study.refresh()
            notes = [*(entry.failure for entry in study.entries if entry.result and entry.failure), *study.folder.left]
            study.folder.left.clear()
        except (BrowError, OSError) as error:
            notes = [f"the tables are not up to date: {error}"]
        with suppress(OSError):  # the review has been killed
            os.write(sys.stdout.fileno(), f"{json.dumps(notes[0] if notes else '')}\n".encode())


if __name__ == "__main__":
    _serve(Study(sys.argv[1]))
