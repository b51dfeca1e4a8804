"""How far a method can be trusted: scores, cross-validation, shortcuts, `evaluate` and `train`."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "audit": [
            "FIGURES",
            "conclusion",
            "contradicted_share",
            "shortcut_predictions",
            "summarise_cuts",
            "summarise_predictions",
            "lead_over",
            "with_interval",
            "worst_cut",
        ],
        "cross_validation": ["as_cut", "cross_validate"],
        "evaluating": ["draw_roc_and_calibration"],
    },
)
