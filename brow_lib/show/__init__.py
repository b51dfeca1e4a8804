"""The look that figures, tables and reports share."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "pages": ["LABEL_COLOURS"],
        "plots": [
            "as_in_a_paper",
            "draw_intervals",
            "draw_lanes",
            "draw_paths",
            "draw_time_courses",
            "shade_phases",
            "use_style",
        ],
    },
)
