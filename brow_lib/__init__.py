"""The timing of facial movement: events, phases and posed-or-spontaneous verdicts."""

import lazy_loader

__version__ = "0.3.0"

# Each name is imported on first use: scikit-learn alone takes longer to load than a short clip takes to analyse.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "core.errors": ["BrowError"],
        "core.tracks": ["Track"],
        "evaluation.evaluating": ["evaluate"],
        "evaluation.training": ["train"],
        "learn.gentle_boost": ["GentleBoostClassifier"],
        "learn.gentle_rvm": ["GentleRVM"],
        "learn.rvm": ["RVMClassifier"],
        "papers.cohn2004.radius": ["smooth_t4253h"],
        "reviewing.server": ["review"],
        "study.agreement": ["agree"],
        "study.commands": ["analyze", "remove"],
        "study.compare": ["compare"],
        "tracking.sources": ["track"],
        "verdicts.model_files": ["load_model"],
    },
)
