"""The two papers' methods, as written. A reader of one needs only its folder."""

from brow_lib.papers.designs import (
    draw_contrasts,
    draw_designs,
    draw_readings,
    effect_needed,
    read_readings,
    score_design,
    score_draws,
    score_studies,
    table_of_contrasts,
    table_of_designs,
    table_of_differences,
    table_of_readings,
)
from brow_lib.papers.settings import as_text

__all__ = [
    "as_text",
    "draw_contrasts",
    "draw_designs",
    "draw_readings",
    "effect_needed",
    "read_readings",
    "score_design",
    "score_draws",
    "score_studies",
    "table_of_contrasts",
    "table_of_designs",
    "table_of_differences",
    "table_of_readings",
]
