"""General estimators, folds and scores, which know nothing of faces."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "gentle_boost": ["GentleBoostClassifier"],
        "gentle_rvm": ["GentleRVM"],
        "kernels": ["fit_kernel_ridge"],
        "rvm": ["RVMClassifier"],
        "validation": ["auc", "balanced_accuracy", "folds_by_person", "summarise"],
    },
)
