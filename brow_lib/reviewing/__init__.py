"""The review page: a server on this machine, and in page/ what the browser runs."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "server": ["review"],
    },
)
