"""One tier's classifier of movements."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from brow_lib.core.errors import BrowError, MeasureError
from brow_lib.core.verdicts import LABELS
from brow_lib.learn.kernel_machine import KernelMachine
from brow_lib.learn.kernel_ridge import fit_kernel_ridge
from brow_lib.verdicts.descriptions import Description
from brow_lib.verdicts.dynamics import emphasis_of, part_and_kind

_MOST_MOVEMENTS = 2000  # fitting grows with their cube
_FAMILIAR = 99.5  # the percentile of the distances between people's movements up to which a new one is familiar
_TALKATIVE = 0.15  # the share of each class's movements that must be made while talking for such to be judged
_DRIVERS, _DRIVER_MOVEMENTS = 4, 20
_BATCH = 200  # movements judged at once, so that memory does not grow with the recording


@dataclass(frozen=True)
class TrainingSet:
    """A row for each movement, and another for its disturbed copy."""

    names: tuple[str, ...]  # of the measures
    measures: np.ndarray
    is_spontaneous: np.ndarray
    subjects: np.ndarray
    weights: np.ndarray  # a recording's add up to the same, however many movements it has
    has_speech: bool

    @classmethod
    def of(cls, recordings: Sequence[Description], subjects: Sequence[str], labels: Sequence[str]) -> Self:
        rows = pd.DataFrame(
            [
                (number, row, subjects[number], labels[number], movement.is_talking, weight)
                for number, own in enumerate(recordings)
                for row, (movement, weight) in enumerate(zip(own.movements, own.weights, strict=True))
                if not movement.doubt
            ],
            columns=["recording", "row", "subject", "label", "is_talking", "weight"],
        )
        if rows["label"].nunique() < len(LABELS):
            raise BrowError("too few recordings of each class show a facial action setting in, which wholeface needs")
        has_speech = bool(rows.groupby("label")["is_talking"].mean().min() >= _TALKATIVE)
        rows = rows.iloc[:: len(rows) // _MOST_MOVEMENTS + 1]
        weights = rows["weight"] / rows.groupby("recording")["weight"].transform("sum")
        places = rows[["recording", "row"]].to_numpy().tolist()
        measures = [recordings[number].measures[row] for number, row in places]
        copies = [recordings[number].disturbed[row] for number, row in places]
        return cls(
            names=recordings[places[0][0]].names,
            measures=np.array(measures + copies),
            is_spontaneous=np.tile(rows["label"] == "spontaneous", 2),
            subjects=np.tile(rows["subject"].to_numpy(str), 2),
            weights=np.tile(weights, 2),
            has_speech=has_speech,
        )


@dataclass(frozen=True)
class Classifier:
    names: tuple[str, ...]  # of the measures that it reads
    machine: KernelMachine
    reach: float  # the squared distance from every training movement beyond which one is unfamiliar
    judges_speech: bool

    @classmethod
    def fit(cls, rows: TrainingSet) -> Self:
        machine, nearest = fit_kernel_ridge(
            rows.measures,
            rows.is_spontaneous,
            rows.subjects,
            weights=rows.weights,
            cases=np.tile(np.arange(len(rows.measures) // 2), 2),
            emphasis=emphasis_of(rows.names),
        )
        return cls(rows.names, machine, float(np.percentile(nearest, _FAMILIAR)), rows.has_speech)

    def judge(self, described: Description) -> tuple[np.ndarray, np.ndarray]:
        """Each movement's log-odds of being spontaneous, and whether it is unlike the training data."""
        count, log_odds, nearest = len(described.measures), [], []
        for batch in np.array_split(np.arange(count), count // _BATCH + 1):
            distances = self._distances(self._standard(described, batch))
            log_odds.append(self.machine.score_distances(distances))
            nearest.append(distances.min(axis=1))
        return np.concatenate(log_odds), np.concatenate(nearest) > self.reach

    def drivers(self, described: Description, weights: np.ndarray) -> list[tuple[str, float]]:
        """The groups of measures that would change the pooled log-odds most if they were average."""
        heaviest = np.argsort(-weights)[:_DRIVER_MOVEMENTS]
        rows, weights = self._standard(described, heaviest), weights[heaviest] / weights[heaviest].sum()
        distances, pushes = self._distances(rows), {}
        log_odds = self.machine.score_distances(distances)
        for group, columns in self._groups.items():
            own, vectors = rows[:, columns], self.machine.vectors[:, columns]
            without = distances - (own**2).sum(axis=1)[:, None] + 2 * own @ vectors.T
            push = log_odds - self.machine.score_distances(without)
            pushes[group] = round(float(weights @ push), 2)
        return sorted(pushes.items(), key=lambda push: -abs(push[1]))[:_DRIVERS]

    def _standard(self, described: Description, movements: np.ndarray) -> np.ndarray:
        measures = described.measures[movements]
        if described.names != self.names:
            columns = pd.Index(described.names).get_indexer(self.names)
            if (columns < 0).any():
                raise MeasureError(f"it lacks {self.names[columns.argmin()].split(':')[0]}, which the model needs")
            measures = measures[:, columns]
        return self.machine.standardise(measures).astype(np.float32)

    def _distances(self, rows: np.ndarray) -> np.ndarray:
        return (rows**2).sum(axis=1)[:, None] - 2 * rows @ self.machine.vectors.T + self._squared_lengths

    @cached_property
    def _squared_lengths(self) -> np.ndarray:
        return (self.machine.vectors**2).sum(axis=1)

    @cached_property
    def _groups(self) -> dict[str, np.ndarray]:
        groups = pd.Series(["{1} of the {0}".format(*part_and_kind(name)) for name in self.names])
        return groups.groupby(groups).indices
