"""The look that figures, tables and reports share."""

from brow_lib.core.colours import LABEL_COLOURS
from brow_lib.show.plots import (
    as_in_a_paper,
    draw_intervals,
    draw_lanes,
    draw_paths,
    draw_time_courses,
    shade_phases,
    use_style,
)

__all__ = [
    "LABEL_COLOURS",
    "as_in_a_paper",
    "draw_intervals",
    "draw_lanes",
    "draw_paths",
    "draw_time_courses",
    "shade_phases",
    "use_style",
]
