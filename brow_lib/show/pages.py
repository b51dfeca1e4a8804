"""Rendering a report as one HTML file. Everything that comes from a user is escaped."""

import math
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from brow_lib import __version__
from brow_lib.io.files import replacing
from brow_lib.show.colours import LABEL_COLOURS, PHASE_COLOURS


def clock(seconds: float) -> str:
    if seconds < 60:
        return f"{round(seconds, 1):g} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}:{rest:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def write_page(path: Path, template: str, **values: Any) -> None:
    pages = Environment(
        loader=PackageLoader("brow_lib.show"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    pages.filters |= {
        "clock": clock,
        "fixed": lambda value, places: "–" if math.isnan(value) else f"{value:.{places}f}",
        "percent": lambda value: "–" if math.isnan(value) else f"{value:.0%}",
    }
    shared = {"version": __version__, "label_colours": LABEL_COLOURS, "phase_colours": PHASE_COLOURS}
    with replacing(path) as draft, draft.open("wb") as file:
        pages.get_template(template).stream(values | shared).dump(file, "utf-8", "replace")
