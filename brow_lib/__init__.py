"""The timing of facial movement: events, phases and posed-or-spontaneous verdicts.

`brow_lib.tool` is for one's own studies. All else is the kit, which the two papers' notebooks use.
"""

import lazy_loader

__version__ = "0.4.0"

NAMES_BY_MODULE = {
    "core.errors": ["BrowError"],
    "core.tracks": ["Track"],
    "learn.gentle_boost": ["GentleBoostClassifier"],
    "learn.gentle_rvm": ["GentleRVM"],
    "learn.rvm": ["RVMClassifier"],
    "papers.cohn2004.radius": ["smooth_t4253h"],
    "tracking.sources": ["track"],
    "tool.compare.agreement": ["agree"],
    "tool.compare.comparing": ["compare"],
    "tool.evaluation.evaluating": ["evaluate"],
    "tool.evaluation.training": ["train"],
    "tool.reviewing.server": ["review"],
    "tool.study.commands": ["analyze"],
    "tool.study.removing": ["remove"],
    "tool.verdicts.model_files": ["load_model"],
}

# Each name is imported on first use: scikit-learn alone takes longer to load than a short clip takes to analyse.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs=NAMES_BY_MODULE)
