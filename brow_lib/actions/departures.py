"""One stretch of a face, and how far each of its signals is from rest."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from brow_lib.actions.fitted import Allowances, allowances
from brow_lib.core.points import both
from brow_lib.core.tracks import Track


@dataclass(frozen=True)
class Movement:
    """What the points say of one action, in the action's unit."""

    sides: np.ndarray  # (frames, 2) for right and left, or (frames, 1) on the midline: the distance from rest
    evidence: np.ndarray  # what is left of it after allowing for pose and for other actions
    times: np.ndarray | None = None  # where they are not the signals' own
    slips: bool = False  # whether pixel noise can make its points slide as the action would


@dataclass(frozen=True)
class Departures:
    """Lengths are in eye distances, each as (frames, 2) for right and left unless it lies on the midline."""

    track: Track  # the stretch's own frames
    times: np.ndarray
    signals: Mapping[str, np.ndarray]
    rest: Mapping[str, np.ndarray]
    allowed: Allowances = field(default_factory=allowances)

    def moved(self, name: str) -> np.ndarray:
        names = (name,) if name in self.signals else both(name)
        return np.column_stack([self.signals[own] - self.rest[own] for own in names])

    def turned(self, part: str) -> np.ndarray:
        """The head's yaw and pitch, in degrees from where they were when the part was at rest."""
        return np.column_stack([self.signals[axis] - self.rest[f"{part}_{axis}"] for axis in ("yaw", "pitch")])

    @cached_property
    def inner(self) -> np.ndarray:
        return self.moved("brow_inner_height")

    @cached_property
    def outer(self) -> np.ndarray:
        return self.moved("brow_outer_height")

    @cached_property
    def lip_pull(self) -> np.ndarray:
        """The corners' movement outwards and upwards."""
        return (self.moved("lip_corner_spread") + self.moved("lip_corner_height")) / np.sqrt(2)

    @cached_property
    def smiling(self) -> np.ndarray:
        return self.lip_pull.mean(axis=1, keepdims=True).clip(0)
