"""The report of an analysis. Its charts are inline SVG, so that an hour's opens as readily as a clip's."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.analysis.findings import Findings
from brow_lib.core.timeline import runs
from brow_lib.io.inputs import OVERLAY_SUFFIX
from brow_lib.show.pages import clock, write_page

_WIDTH, _PIXELS_A_SECOND, _WIDEST = 900, 12, 30_000  # a long recording scrolls sideways
_LANE, _BETWEEN, _BELOW_ZERO = 62, 8, 0.35
_TICKS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 300, 1800)


def write_report(
    path: Path, recordings: pd.DataFrame, findings: Mapping[str, Findings], cards: Sequence[Mapping[str, Any]]
) -> None:
    panels: list[dict[str, Any]] = []
    for row in recordings.to_dict("records"):
        panels.append({"row": row, "chart": None})
        if found := findings.get(row["recording"]):
            overlay = path.with_name(row["recording"] + OVERLAY_SUFFIX)
            panels[-1] |= {
                "chart": _chart(found),
                "events": found.events.to_dict("records"),
                "counts": found.events["action"].value_counts().to_dict(),
                "gaps": found.gaps,
                "drivers": found.drivers,
                "overlay": overlay.exists() and overlay.name,
            }
    counts = {action: sum(panel.get("counts", {}).get(action, 0) for panel in panels) for action in ACTIONS}
    totals = {"counts": counts, "duration": recordings["duration"].sum(), "failed": len(recordings) - len(findings)}
    write_page(path, "analysis.html", panels=panels, actions=ACTIONS, cards=cards, **totals)


def _chart(found: Findings) -> dict[str, Any]:
    first, last = found.span
    length = max(last - first, 0.1)
    width = int(np.clip(length * _PIXELS_A_SECOND, _WIDTH, _WIDEST))
    ceiling = max(0.1, np.ceil(20 * np.nan_to_num(found.levels[:, 1:]).max()) / 20)

    def x(time: Any) -> Any:
        return np.round((time - first) / length * width, 1)

    def box(start: float, end: float) -> tuple[float, float]:
        return x(start), max(0.5, round(x(end) - x(start), 1))

    lanes = []
    for index, (action, level) in enumerate(zip(ACTIONS, found.levels[:, 1:].T, strict=True)):
        top, zero = index * (_LANE + _BETWEEN), index * (_LANE + _BETWEEN) + round(_LANE / (1 + _BELOW_ZERO))
        corners = np.column_stack([x(found.levels[:, 0]), zero - (zero - top) * (level / ceiling).clip(-_BELOW_ZERO)])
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
        "height": len(ACTIONS) * (_LANE + _BETWEEN) + 12,
        "ceiling": ceiling,
        "lanes": lanes,
        "gaps": [box(start, end) for start, end in found.gaps],
        "ticks": [(x(time), clock(time)) for time in np.arange(np.ceil(first / step) * step, last - step / 3, step)],
    }
