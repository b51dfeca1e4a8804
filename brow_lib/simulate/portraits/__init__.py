"""Varied pictures of known facial actions, made from a few coded ones, for the appearance head to learn from."""
