"""From pictures to named points."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "point_editor": ["PointEditor"],
        "sources": ["track"],
    },
)
