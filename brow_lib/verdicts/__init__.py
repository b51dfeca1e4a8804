"""Posed or spontaneous: our model, the papers' methods as models, and model files."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "features": ["emphasis_of", "part_and_kind"],
        "wholeface": ["TrainingSet", "WholeFaceModel"],
    },
)
