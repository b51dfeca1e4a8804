"""Faces and signals whose true motion is known."""
