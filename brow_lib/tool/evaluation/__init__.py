"""How far a method can be trusted: scores, cross-validation, shortcuts, `evaluate` and `train`."""
