"""A study: the folder of `brow analyze`, with a record for each recording, and its tables and report."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "editing": ["change_marks", "read_marks", "write_coder_tables"],
        "store": ["Study"],
    },
)
