"""Rendering a report as one HTML file. All that comes from a user is escaped."""

import math
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from brow_lib import __version__
from brow_lib.core.colours import LABEL_COLOURS, PHASE_COLOURS
from brow_lib.core.shipped import shipped_file
from brow_lib.io.files import replacing
from brow_lib.tool.events import grade_of


def clock(seconds: float, places: int = 1) -> str:
    """A time as text: "4.5 s" under a minute, and then "1:05", which has decimals only if `places` is above 1."""
    if round(seconds, places) < 60:
        return f"{round(seconds, places):g} s"
    shown_places = places if places > 1 else 0
    minutes, rest = divmod(round(seconds, shown_places), 60)
    hours, minutes = divmod(int(minutes), 60)
    whole_minutes = f"{hours}:{minutes:02}" if hours else str(minutes)
    leading_zero = "0" if rest < 10 else ""
    return f"{whole_minutes}:{leading_zero}{round(rest, places):g}"


def write_page(path: Path, template: str, **values: Any) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        stream = _templates().get_template(template).stream(values)
        stream.dump(file, encoding="utf-8", errors="replace")


@cache
def _templates() -> Environment:
    pages = Environment(
        loader=FileSystemLoader(shipped_file("tool/templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    pages.filters |= {
        "clock": clock,
        "fixed": lambda value, places: "–" if _is_missing(value) else f"{value:.{places}f}",
        "grade": lambda value: "–" if _is_missing(value) else f"{grade_of(value)} ({value:.1f})",
        "percent": lambda value: "–" if _is_missing(value) else f"{value:.0%}",
    }
    pages.tests["missing"] = _is_missing
    pages.globals |= {"version": __version__, "label_colours": LABEL_COLOURS, "phase_colours": PHASE_COLOURS}
    return pages


def _is_missing(value: object) -> bool:
    return value is None or value == "" or (isinstance(value, float) and math.isnan(value))
