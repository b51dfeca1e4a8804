"""The two papers' methods, as written. A reader of one needs only its folder."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "designs": [
            "draw_contrasts",
            "draw_designs",
            "draw_readings",
            "read_readings",
            "score_design",
            "table_of_contrasts",
            "table_of_designs",
            "table_of_readings",
        ],
        "settings": ["as_text"],
    },
)
