"""The two papers' methods, as written. A reader of one needs only its folder."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "designs": ["draw_contrasts", "draw_designs", "score_design", "table_of_contrasts", "table_of_designs"],
    },
)
