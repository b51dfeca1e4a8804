"""Reading and writing the files that users bring and keep."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "downloads": ["sample_clip"],
        "video": ["Video"],
    },
)
