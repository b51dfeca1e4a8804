"""Telling what is still as release 0.1.0 wrote it. That release recorded neither its files nor what it offered."""

import hashlib
import html
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.core.events import fill_phases
from brow_lib.io.elan import ElanFile, tier_name
from brow_lib.io.inputs import OVERLAY_SUFFIX
from brow_lib.study.marks import Mark, Span, overlap_test

FIRST_ACTIONS = ("AU1", "AU2", "AU4", "AU12")  # those of release 0.1.0, whose files do not say what they offered
_NEAR = 0.25  # seconds by which that release's boundaries may differ from today's, for an event left as it was
HEADERS = {
    "recordings": "recording,path,status,message,duration,tracked_share,p_spontaneous,verdict,reason,model,events",
    "events": "recording,event,action,side,start,apex_start,apex_end,end,amplitude,peak_speed,asymmetry,onset_speed,"
    "offset_speed,duration,onset_duration,apex_duration,offset_duration,apexes,right_amplitude,left_amplitude,cut_off,"
    "p_spontaneous,verdict,reason,model",
    "segments": "recording,event,action,phase,start,end,duration,amplitude,peak_speed,cut_off",
}
_ELAN_PARTS = {"HEADER": 1, "TIME_ORDER": 1, "TIER": 8, "LINGUISTIC_TYPE": 2, "CONSTRAINT": 4}


def is_untouched_first_format(file: ElanFile) -> bool:
    """Whether the actions' tiers are as release 0.1.0 wrote them."""
    tiers = {tier_name(role): file.tiers[name] for role, name in file.roles(ACTIONS).items()}
    return file.notes.get("annotations") == hashlib.sha256(json.dumps(tiers, sort_keys=True).encode()).hexdigest()


def looks_offered(mark: Mark) -> bool:
    """The program gives every event a side, and phases that fill it exactly."""
    return bool(mark.side and mark.phases) and fill_phases(mark.event) == mark.event


def likely_offered(marks: Sequence[Mark], automatic: Iterable[Mark], spans: Mapping[str, Sequence[Span]]) -> list[Mark]:
    """For a file that does not say: its marks that look like ours, and today's automatic events elsewhere."""

    def was_open(mark: Mark) -> bool:
        return any(first <= mark.middle <= last for first, last in spans.get(mark.action, ()))

    todays = list(filter(was_open, automatic))

    def is_unmoved(mark: Mark) -> bool:
        rivals = [own for own in todays if own.action == mark.action and own.start < mark.end and own.end > mark.start]
        return len(rivals) != 1 or max(abs(rivals[0].start - mark.start), abs(rivals[0].end - mark.end)) < _NEAR

    kept = [mark for mark in marks if looks_offered(mark) and is_unmoved(mark)]
    is_kept = overlap_test(kept)
    return [*kept, *(mark for mark in todays if not is_kept(mark))]


def is_as_written(file: ElanFile) -> bool:
    """ELAN leaves its traces in every file that it saves, and so does whatever adds media, people or vocabularies."""
    root, linked = file.root, [place.name for place in file.media[:1]]
    return (
        is_untouched_first_format(file)
        and (root.get("AUTHOR"), root.get("VERSION")) == ("brow_lib", "2.8")
        and Counter(part.tag for part in root) == _ELAN_PARTS
        and all(set(tier.attrib) <= {"TIER_ID", "LINGUISTIC_TYPE_REF", "PARENT_REF"} for tier in root.iter("TIER"))
        and set(file.tiers) == {name for action in FIRST_ACTIONS for name in (action, f"{action} phases")}
        and len(root.findall("HEADER/*")) == 2 + len(linked)
        and set(linked) <= {Path(file.notes["source"][0]).name, file.path.stem + OVERLAY_SUFFIX}
    )


def unedited_files(home: Path, tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """The report repeats most of the tables, and so shows which of them someone has edited."""
    page = home / "report.html"
    report = html.unescape(page.read_text("utf-8", "replace")) if page.is_file() else ""
    if not re.search(r"Made by brow-lib 0\.1\.0\.</p>\s*</main>", report) or "<h2>Overview</h2>" not in report:
        return []
    checks = {"recordings": _shows_recordings, "events": _shows_events, "segments": _shows_segments}
    return [
        "report.html",
        *(
            f"{name}.csv"
            for name, header in HEADERS.items()
            if _first_line(home / f"{name}.csv") == f"{header}\n".encode() and checks[name](report, tables[name])
        ),
    ]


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
