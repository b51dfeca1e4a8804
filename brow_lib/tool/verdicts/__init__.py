"""Posed or spontaneous: our model, the papers' methods as models, and model files."""
