"""General scikit-learn estimators that know nothing of faces."""
