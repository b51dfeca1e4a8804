"""General estimators, folds and scores, which know nothing of faces."""
