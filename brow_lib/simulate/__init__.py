"""Faces and signals whose true motion is known."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "planting": ["CONTRASTS", "plant_difference"],
        "tracks": ["simulate_smile_with_emg"],
        "videos": ["ACTION_SECONDS", "warped_face", "write_scene"],
    },
)
