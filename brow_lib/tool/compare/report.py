"""A comparison's report: its paragraphs, its figures, and a table for each action and pair of groups."""

import base64
import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from brow_lib.tool.compare import wording
from brow_lib.tool.compare.figures import Captioned, save_as_vectors
from brow_lib.tool.compare.measures import MEASURES
from brow_lib.tool.pages import write_page


def write_report(
    folder: Path,
    table: pd.DataFrame,
    figures: Mapping[str, Captioned],
    units: Mapping[str, str],
    by: str,
    results: str,
    methods: str,
) -> None:
    """Write report.html, and each figure as SVG and PDF in figures/."""
    pictures = {}
    for name, (figure, caption) in figures.items():
        stem = re.sub(r"\W", "_", name)
        svg = save_as_vectors(figure, folder / "figures" / stem)
        pictures[stem] = base64.b64encode(svg.read_bytes()).decode(), caption
    sections = {
        names: rows.to_dict("records") for names, rows in table.groupby(["action", "group_a", "group_b"], sort=False)
    }
    write_page(
        folder / "report.html",
        "comparison.html",
        by=by,
        results=results,
        methods=methods,
        sections=sections,
        pictures=pictures,
        units=units,
        measures=MEASURES,
        wording=wording,
    )
