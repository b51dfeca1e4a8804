"""Which files are still as an earlier release wrote them, in a folder that has no ledger to say so."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from brow_lib.core.errors import InputError
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.events import Event
from brow_lib.tool.formats.elan import ElanFile
from brow_lib.tool.study.coding import FIRST_ACTIONS, is_untouched_first_format

# The columns of release 0.1.0.
FIRST_HEADERS = {
    "recordings": "recording,path,status,message,duration,tracked_share,p_spontaneous,verdict,reason,model,events",
    "events": "recording,event,action,side,start,apex_start,apex_end,end,amplitude,peak_speed,asymmetry,onset_speed,"
    "offset_speed,duration,onset_duration,apex_duration,offset_duration,apexes,right_amplitude,left_amplitude,cut_off,"
    "p_spontaneous,verdict,reason,model",
    "segments": "recording,event,action,phase,start,end,duration,amplitude,peak_speed,cut_off",
}
_SAME_RUN_SECONDS = 10  # a table that is younger than its report by more has been saved by someone


def unedited_files(home: Path, names: Iterable[str], tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """Those of `names` that nobody seems to have saved since. `tables` are the folder's, by name."""
    page = home / "report.html"
    report = html.unescape(page.read_text("utf-8", "replace")) if page.is_file() else ""
    if not re.search(r"Made by brow-lib [\d.]+</p>\s*</main>", report):
        return []
    if "<h2>Overview</h2>" not in report:
        latest = page.stat().st_mtime + _SAME_RUN_SECONDS
        return [name for name in names if (home / name).is_file() and (home / name).stat().st_mtime <= latest]
    # The report of release 0.1.0 repeats most of its tables, and so shows which of them someone has edited.
    checks = {"recordings": _shows_recordings, "events": _shows_events, "segments": _shows_segments}
    unedited = [
        f"{name}.csv"
        for name, header in FIRST_HEADERS.items()
        if _first_line(home / f"{name}.csv") == f"{header}\n".encode() and checks[name](report, tables[name])
    ]
    return ["report.html", *unedited]


def is_as_written(file: ElanFile) -> bool:
    """ELAN leaves its traces in every file that it saves, and so does whatever adds media, people or vocabularies."""
    root, notes = file.root, file.notes
    actions = list(notes.get("open", FIRST_ACTIONS))
    parts = {
        "HEADER": 1,
        "TIME_ORDER": 1,
        "TIER": 2 * len(actions) + ("accepted" in notes),
        "LINGUISTIC_TYPE": 2,
        "CONSTRAINT": 4,
    }
    has_offered_marks = is_untouched_first_format(file)
    with suppress(InputError, KeyError):
        offered = set(map(Event.from_json, notes["offered"]))
        has_offered_marks = not notes["revision"] and set(file.as_marked(file.codes(ACTIONS))) == offered
    linked = {Path(place).name for place in notes["source"]} | {f"{file.path.stem}.overlay.mp4"}
    return (
        has_offered_marks
        and not any(file.tiers[name] for name in file.checked_tiers)
        and (root.get("AUTHOR"), root.get("VERSION")) == ("brow_lib", "2.8")
        and Counter(part.tag for part in root) == parts
        and all(set(tier.attrib) <= {"TIER_ID", "LINGUISTIC_TYPE_REF", "PARENT_REF"} for tier in root.iter("TIER"))
        and len(root.findall("HEADER/*")) == 2 + bool(file.media)
        and all(place.name in linked for place in file.media[:1])
    )


def _shows_recordings(report: str, rows: pd.DataFrame) -> bool:
    def texts(row: Any) -> list[str]:
        if row.status != "ok":
            return [f"<tr><td>{row.recording}<td colspan", f"<td>{row.message}</tr>"]
        notes = "".join(f" · {note}" for note in (row.message, row.reason) if note)
        return [
            f'<h2>{row.recording} <span class="badge {row.verdict}">',
            f'<p class="soft small">{row.path} · ',
            f"P(spontaneous) {_fixed(row.p_spontaneous)} ({row.model} model){notes}</p>",
        ]

    listed = f"<div><b>{len(rows)}</b>recording" in report
    return listed and all(text in report for row in rows.itertuples() for text in texts(row))


def _shows_events(report: str, rows: pd.DataFrame) -> bool:
    shown = re.findall(r"<tr><td>(AU\d+<td>(?:both|left|right)<.*?)</span></tr>", report)
    cells = [
        f"{row.action}|{row.side}|{_fixed(row.start)}|{_fixed(row.apex_start)}–{_fixed(row.apex_end)}|"
        f"{_fixed(row.end)}|{_fixed(row.amplitude, 3)}|{_fixed(row.peak_speed)}|{_fixed(row.asymmetry)}|"
        f"{row.cut_off.replace('none', '')}|{_fixed(row.p_spontaneous)}||{row.verdict}"
        for row in rows.itertuples()
    ]
    named = all(f"<h2>{name} <" in report for name in set(rows["recording"]))
    return named and cells == [re.sub("<[^>]*>", "|", row) for row in shown]


def _shows_segments(report: str, rows: pd.DataFrame) -> bool:
    titles = Counter(f"{row.action} {row.phase}, {row.start:.2f}–{row.end:.2f} s" for row in rows.itertuples())
    return titles == Counter(re.findall(r"<title>(AU\d+ \w+, [^<]* s)</title>", report))


def _fixed(value: float, places: int = 2) -> str:
    return "–" if pd.isna(value) else f"{value:.{places}f}"


def _first_line(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.readline()
