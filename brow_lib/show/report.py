"""The report of an analysis. Its charts are inline SVG, so that an hour's opens as readily as a clip's."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.analysis.findings import Findings
from brow_lib.analysis.tables import Tables
from brow_lib.core.timeline import runs
from brow_lib.show.pages import clock, write_page

_WIDTH, _PIXELS_A_SECOND, _WIDEST = 900, 12, 30_000  # a long recording scrolls sideways
_LANE, _BETWEEN, _BELOW_ZERO = 62, 8, 0.35
_TICKS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 300, 1800)


def write_index(
    path: Path,
    tables: Tables,
    pages: Mapping[tuple[str, int], str],
    overlays: Mapping[tuple[str, int], str],
    cards: Sequence[Mapping[str, Any]],
) -> None:
    """`pages` and `overlays` are paths from the study's folder, by recording and face."""
    counts = tables.events.groupby(["recording", "face", "action"]).size().to_dict()
    write_page(
        path,
        "analysis.html",
        rows=tables.recordings.to_dict("records"),
        actions={code: action for code, action in ACTIONS.items() if action.has_events},
        counts=counts,
        totals=tables.events["action"].value_counts().to_dict(),
        duration=tables.recordings["duration"].sum(),
        pages=pages,
        overlays=overlays,
        cards=cards,
    )


def write_recording_page(path: Path, row: Mapping[str, Any], found: Findings, overlay: str | None) -> None:
    """`row` is the face's row of recordings.csv. Results taken over from an earlier release have no scores."""
    events = found.events.to_dict("records")
    write_page(
        path,
        "recording.html",
        row=row,
        found=found,
        chart=_chart(found),
        events=events,
        overlay=overlay,
        actions=ACTIONS,
    )


def _chart(found: Findings) -> dict[str, Any]:
    first, last = found.span
    length = max(last - first, 0.1)
    width = int(np.clip(length * _PIXELS_A_SECOND, _WIDTH, _WIDEST))
    shown = [code for code in ACTIONS if code in found.offer.actions or code in set(found.events["action"])]
    levels, ceiling = found.scores.reindex(columns=["time", *shown]).to_numpy(float), 1.0

    def x(time: Any) -> Any:
        return np.round((time - first) / length * width, 1)

    def box(start: float, end: float) -> tuple[float, float]:
        return x(start), max(0.5, round(x(end) - x(start), 1))

    lanes = []
    for index, (action, level) in enumerate(zip(shown, levels[:, 1:].T, strict=True)):
        top, zero = index * (_LANE + _BETWEEN), index * (_LANE + _BETWEEN) + round(_LANE / (1 + _BELOW_ZERO))
        corners = np.column_stack([x(levels[:, 0]), zero - (zero - top) * (level / ceiling).clip(-_BELOW_ZERO)])
        lines = (" ".join(f"{a:.1f},{b:.1f}" for a, b in corners[one:other]) for one, other in runs(np.isfinite(level)))
        boxes = [
            (*box(row.start, row.end), row.phase, f"{action} {row.phase}, {row.start:.2f}–{row.end:.2f} s")
            for row in found.segments[found.segments["action"] == action].itertuples()
        ]
        path = "".join(f"M{line}" for line in lines)
        lanes.append({"action": action, "top": top, "zero": zero, "height": _LANE, "path": path, "boxes": boxes})
    step = next((step for step in _TICKS if step / length * width >= 70), _TICKS[-1])
    return {
        "width": width,
        "height": len(shown) * (_LANE + _BETWEEN) + 12,
        "ceiling": ceiling,
        "lanes": lanes,
        "gaps": [box(start, end) for start, end in found.gaps],
        "ticks": [(x(time), clock(time)) for time in np.arange(np.ceil(first / step) * step, last - step / 3, step)],
    }
