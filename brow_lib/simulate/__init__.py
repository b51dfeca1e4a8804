"""Faces and signals whose true motion is known."""

from brow_lib.simulate.planting import CONTRASTS, plant_difference
from brow_lib.simulate.tracks import simulate_smile_with_emg

__all__ = ["CONTRASTS", "plant_difference", "simulate_smile_with_emg"]
