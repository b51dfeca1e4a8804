"""How the notebooks hand results to each other, and make again those that a change has reached."""

from brow_lib.experiment.experiment import Experiment

__all__ = ["Experiment"]
