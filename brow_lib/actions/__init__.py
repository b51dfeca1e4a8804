"""Our method for continuous video: the catalogue of actions, their strength in each frame, and their events."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "catalogue": ["ACTIONS", "CORE_ACTIONS"],
        "fitted": ["measured_f1"],
        "measuring": ["frame_table", "measure"],
    },
)
