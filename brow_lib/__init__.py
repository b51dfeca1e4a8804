"""The timing of facial movement: events, phases and posed-or-spontaneous verdicts."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Imported on first use: scikit-learn alone takes longer to load than a short clip takes to analyse.
_HOMES = {
    "BrowError": "core.errors",
    "GentleBoostClassifier": "learn.gentle_boost",
    "GentleRVM": "learn.gentle_rvm",
    "RVMClassifier": "learn.rvm",
    "Track": "core.tracks",
    "agree": "evaluation.agreement",
    "analyze": "analysis.analyze",
    "evaluate": "evaluation.evaluate",
    "load_model": "verdicts.model_files",
    "remove": "analysis.study",
    "review": "show.review.server",
    "smooth_t4253h": "papers.cohn2004.smoothing",
    "track": "tracking.sources",
    "train": "evaluation.train",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'brow_lib' has no attribute {name!r}")
    return getattr(import_module(f"brow_lib.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
