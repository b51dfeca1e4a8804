"""The report of a study: an index of its recordings, and a page for each. Neither holds a face."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.actions.intensities import SCALES
from brow_lib.analysis.findings import Findings
from brow_lib.analysis.tables import Tables
from brow_lib.show.charts import condition_styles, time_courses, timeline
from brow_lib.show.pages import write_page


def write_index(
    path: Path,
    tables: Tables,
    pages: Mapping[tuple[str, int], str],
    overlays: Mapping[tuple[str, int], str],
    cards: Sequence[Mapping[str, Any]],
    methods: str,
) -> None:
    """`pages` and `overlays` are paths from the study's folder, by recording and face. `methods` is a paragraph."""
    recordings, events = tables.recordings, tables.events
    totals = events["action"].value_counts().to_dict()
    script = files("brow_lib.show").joinpath("templates/sorting.js").read_text("utf-8")
    write_page(
        path,
        "analysis.html",
        rows=recordings.to_dict("records"),
        several_faces=set(recordings["recording"][recordings["face"] > 1]),
        actions=ACTIONS,
        totals={code: totals[code] for code in ACTIONS if code in totals},
        counts=events.groupby(["recording", "face", "action"]).size().to_dict(),
        checked=int((events["origin"] != "automatic").sum()),
        duration=recordings.groupby("recording")["duration"].max().sum(),
        pages=pages,
        overlays=overlays,
        cards=cards,
        methods=methods,
        courses=list(time_courses(tables.time_courses)),
        conditions=condition_styles(tables.time_courses),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def write_recording_page(path: Path, row: Mapping[str, Any], found: Findings, overlay: str | None) -> None:
    """`row` is the face's row of recordings.csv. Results taken over from an earlier release have no scores."""
    events = {
        code: own.to_dict("records") for code in ACTIONS if len(own := found.events[found.events["action"] == code])
    }
    others = [code for code in ACTIONS if code in found.scores and code not in events]
    write_page(
        path,
        "recording.html",
        row=row,
        found=found,
        scale=SCALES.get(row.get("source", "")),
        actions=ACTIONS,
        events=events,
        lines=timeline(found, list(events)) if events else [],
        other_lines=timeline(found, others, wrap=False) if others else [],
        none_found=[code for code in others if code in found.offer.actions],
        score_only=[code for code in others if code not in found.offer.actions],
        not_measured=[code for code in ACTIONS if len(found.scores) and code not in (*found.scores, *events)],
        overlay=overlay,
    )
