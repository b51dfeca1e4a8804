"""What every trained model offers, and what a recipe adds in order to be trained and evaluated."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from brow_lib.core.tracks import Track
from brow_lib.core.verdicts import Verdict
from brow_lib.learn.kernels import KernelMachine
from brow_lib.tool.actions.measuring import Measured


class Model(ABC):
    recipe: ClassVar[str]
    notes: ClassVar[tuple[str, ...]] = ()  # what a user should know of every recording that it judges
    cards: dict[str, dict[str, Any]]  # by `Verdict.model`: the training data and the measured accuracy

    @abstractmethod
    def judge(self, track: Track, measured: Measured) -> tuple[Verdict, list[Verdict]]:
        """The verdict on a recording, and on each of its events."""

    def prepare(self, track: Track, measured: Measured) -> dict[str, np.ndarray]:
        """Do the slow part of judging that no correction changes. A study keeps these arrays for `judge_prepared`."""
        return {}

    def judge_prepared(
        self, prepared: Mapping[str, np.ndarray], read_track: Callable[[], Track], measured: Measured
    ) -> tuple[Verdict, list[Verdict]]:
        """Like `judge`, for the events as they now are."""
        return self.judge(read_track(), measured)

    @abstractmethod
    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The header and arrays of its file."""

    @classmethod
    @abstractmethod
    def from_contents(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self: ...


class Recipe(Model):
    """Training has two steps, so that cross-validation describes each clip once and fits many times."""

    @classmethod
    @abstractmethod
    def describe(cls, clips: pd.DataFrame, tracks: Mapping[str, Track], jobs: int) -> dict[str, Any]:
        """What the recipe measures in each track, without looking at its label."""

    @classmethod
    @abstractmethod
    def fit(cls, clips: pd.DataFrame, described: Mapping[str, Any]) -> Self: ...

    @abstractmethod
    def judge_described(self, described: Any) -> Verdict: ...

    @abstractmethod
    def judge_track(self, track: Track) -> Verdict:
        """The verdict on a recording that has not been described."""


def machine_arrays(machines: Mapping[str, KernelMachine]) -> dict[str, np.ndarray]:
    """The arrays of a model's file, with each machine's under its name."""
    arrays: dict[str, np.ndarray] = {}
    for name, machine in machines.items():
        arrays |= machine.to_arrays(name)
    return arrays
