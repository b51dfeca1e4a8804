"""Making a study of a folder that has tables and ELAN files but no records, as release 0.1.0 left it."""

import re
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import pandas as pd

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.core.errors import InputError
from brow_lib.io.elan import ElanFile, read_elan
from brow_lib.io.files import link_from, present_digest
from brow_lib.io.inputs import OVERLAY_SUFFIX
from brow_lib.io.outputs import OutputFolder
from brow_lib.io.tables import as_typed, open_table, to_numbers
from brow_lib.study.elan_notes import request_of
from brow_lib.study.entries import Entry, Request
from brow_lib.study.examine import RESULTS
from brow_lib.study.findings import Findings
from brow_lib.study.first_release import FIRST_ACTIONS, HEADERS, is_as_written, looks_offered, unedited_files
from brow_lib.study.marks import ACCEPTED, AUTOMATIC, CHANGED, Mark
from brow_lib.study.publishing import STUDY

EARLIER = "earlier"  # the folder that keeps a copy of every file that was taken for ours
_TEXTS = ("recording", "path", "status", "message", "verdict", "reason", "model", "action", "side", "phase", "cut_off")
_COUNTS = ("event", "events", "apexes", "face")


def take_over(folder: OutputFolder) -> list[Entry]:
    """Every recording's results are kept as they are, whether or not the recording can still be reached."""
    home, elans = folder.path, {}
    for path in home.glob("*.eaf"):
        with suppress(InputError):
            if "content" in (file := read_elan(path)).notes:
                elans[path.name] = file
    tables = {name: _read(home / f"{name}.csv", header) for name, header in HEADERS.items()}
    owners = {name: str(file.notes["content"]) for name, file in elans.items() if is_as_written(file)}
    owners |= dict.fromkeys(unedited_files(home, tables), STUDY)
    for name in owners:
        (home / EARLIER).mkdir(exist_ok=True)
        if not (home / EARLIER / name).exists():
            shutil.copy2(home / name, home / EARLIER / name)
    rows = {name: dict(list(table.groupby(["recording", "face"]))) for name, table in tables.items()}
    entries = []
    for row in tables["recordings"].drop_duplicates(["recording", "face"]).to_dict("records"):
        if Path(name := row["recording"]).name == name:
            events, segments = (rows[n].get((name, row["face"]), tables[n][:0]) for n in ("events", "segments"))
            entries.append(entry := _entry(row, events, segments, elans, home))
            if entry.content and (home / (entry.stem + OVERLAY_SUFFIX)).exists():
                owners[entry.stem + OVERLAY_SUFFIX] = entry.content
    folder.adopt(owners)
    return entries


def _entry(row: dict, events: pd.DataFrame, segments: pd.DataFrame, elans: dict[str, ElanFile], home: Path) -> Entry:
    name, path = row["recording"], row["path"]
    # The path was given from a working folder that is not known; the study's parent is the likeliest.
    entry = Entry(name, path, (link_from(home, home.parent / path),), "", Request(), int(row["face"]))
    if row["status"] != "ok":
        return replace(entry, failure=row["message"], content="unknown")
    stem = f"{name}.face{entry.face}" if f"{name}.face{entry.face}.eaf" in elans else name
    file = elans.get(f"{stem}.eaf")
    if file and "left as it is, and not used" in row["message"] and not _is_of(file, path):
        file = None
    if file:
        entry = replace(entry, places=tuple(file.notes["source"]), content=file.notes["content"], elan=file.path.name)
        with suppress(InputError):
            entry = replace(entry, request=request_of(file))
    followed = re.search(r"face (\d+), counting from the left, was followed", row["message"])
    entry = replace(entry, face=int(followed[1]) if followed else entry.request.settings.face or entry.face)
    if "origin" not in events:
        is_corrected = file and "measured from the" in row["message"]
        events = events.assign(origin=_origins(events, file) if file and is_corrected else AUTOMATIC)
    if file and not is_as_written(file) and _is_measured(file, events):
        entry = replace(entry, marks_digest=present_digest(file.path))
    summary = {column: row[column] for column in HEADERS["recordings"].split(",")[3:]}
    first = entry.request.span[0]
    events, segments = (table.drop(columns=["recording", "face"]) for table in (events, segments))
    # Where its gaps lay is not known, but only their length matters to a rate.
    seen = dict.fromkeys(FIRST_ACTIONS, ((first, first + row["duration"] * row["tracked_share"]),))
    found = Findings(summary, (first, first + row["duration"]), events, segments, seen=seen)
    remark = "these are an earlier run's results; analyse it again for today's actions"
    entry = replace(entry, stem=stem, result=uuid4().hex, remark=remark)
    found.save(home / RESULTS / entry.result)
    return entry


def _is_of(file: ElanFile, path: str) -> bool:
    return Path(file.notes["source"][-1]).parts[-2:] == Path(path).parts[-2:]


def _is_measured(file: ElanFile, events: pd.DataFrame) -> bool:
    """Whether the table already has the file's marks."""
    with suppress(InputError):
        marks = {(event.action, event.start, event.end) for event in file.as_marked(ACTIONS)}
        return marks == set(zip(events["action"], events["start"], events["end"], strict=True))
    return False


def _origins(events: pd.DataFrame, file: ElanFile) -> list[str]:
    """Without the automatic events, an added one cannot be told from a changed one."""
    unmoved = set()
    with suppress(InputError):
        unmoved = {(m.action, m.start) for m in map(Mark.of, file.as_marked(ACTIONS)) if looks_offered(m)}
    return [ACCEPTED if key in unmoved else CHANGED for key in zip(events["action"], events["start"], strict=True)]


def _read(path: Path, header: str) -> pd.DataFrame:
    """No rows if there is no such table, or it is not one of ours."""
    columns = header.split(",")
    with suppress(InputError, OSError):
        rows = open_table(path, columns, "").text().map(as_typed)
        if set(columns[:4]) <= set(rows):
            rows = rows.reindex(columns=list(dict.fromkeys([*columns, *rows])), fill_value="")
            for name in [name for name in [*columns, "face", "score"] if name in rows and name not in _TEXTS]:
                rows[name] = to_numbers(path, rows[name])
                rows[name] = rows[name].fillna(0).astype(int) if name in _COUNTS else rows[name]
            return rows.assign(face=rows.get("face", 1))
    return pd.DataFrame(columns=[*columns, "face"])
