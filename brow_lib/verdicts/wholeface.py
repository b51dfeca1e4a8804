"""Our model: posed or spontaneous, from the movement of the whole face."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit

from brow_lib.actions.catalogue import CORE_ACTIONS
from brow_lib.actions.measure import Measured, measure
from brow_lib.core.errors import MeasureError
from brow_lib.core.tracks import Track
from brow_lib.core.verdicts import LABELS, Verdict
from brow_lib.learn.kernel_machine import KernelMachine, squared_distances
from brow_lib.learn.kernel_ridge import fit_kernel_ridge
from brow_lib.verdicts.dynamics import part_and_kind
from brow_lib.verdicts.model import Model
from brow_lib.verdicts.windows import TIERS, Excerpt, Excerpts, as_tier, tiers_of, windows_of

SURE = 2 / 3  # a verdict needs odds of two to one
NEAR_HALF, UNFAMILIAR = "the probability is near a half", "the movement is unlike the training data"
_MOST_WINDOWS = 4000  # fitting grows with their cube
_DRIVERS, _DRIVER_WINDOWS = 4, 20


@dataclass(frozen=True)
class Head:
    """One classifier, for one kind of window in one tier."""

    names: tuple[str, ...]
    machine: KernelMachine
    reach: float  # the squared distance from every training window beyond which a window is unfamiliar

    @classmethod
    def fit(cls, names: tuple[str, ...], windows: Sequence[tuple[Excerpt, str, str]]) -> Self:
        """From each window with its subject and label."""
        kept, subjects, labels = zip(*windows[:: len(windows) // _MOST_WINDOWS + 1], strict=True)
        features = np.array([window.measures for window in kept], float)
        machine, nearest = fit_kernel_ridge(features, np.array(labels) == "spontaneous", np.array(subjects))
        return cls(names, machine, float(np.percentile(nearest, 99.5)))

    def judge(self, names: tuple[str, ...], windows: Sequence[Excerpt]) -> tuple[np.ndarray, list[str]]:
        """Each window's log-odds, and its reason for doubt."""
        log_odds, doubts = [], []
        for first in range(0, len(windows), 200):
            batch = windows[first : first + 200]
            distances = squared_distances(self._standard(names, batch), self.machine.vectors)
            log_odds.append(self.machine.score_distances(distances))
            far = distances.min(axis=1) > self.reach
            doubts += [
                window.doubt or (UNFAMILIAR if is_far else "") for window, is_far in zip(batch, far, strict=True)
            ]
        return np.concatenate(log_odds or [np.zeros(0)]), doubts

    def drivers(self, names: tuple[str, ...], windows: Sequence[Excerpt]) -> list[tuple[str, float]]:
        """The groups of measures that would change the log-odds most if they were average."""
        rows, vectors = self._standard(names, windows[:: len(windows) // _DRIVER_WINDOWS + 1]), self.machine.vectors
        distances, pushes = squared_distances(rows, vectors), {}
        score = self.machine.score_distances(distances)
        for group, columns in self._groups.items():
            without = (
                distances - (rows[:, columns] ** 2).sum(axis=1)[:, None] + 2 * rows[:, columns] @ vectors[:, columns].T
            )
            pushes[group] = round(float((score - self.machine.score_distances(without)).mean()), 2)
        return sorted(pushes.items(), key=lambda push: -abs(push[1]))[:_DRIVERS]

    @cached_property
    def _groups(self) -> dict[str, np.ndarray]:
        groups = pd.Series(["{1} of the {0}".format(*part_and_kind(name)) for name in self.names])
        return groups.groupby(groups).indices

    def _standard(self, names: tuple[str, ...], windows: Sequence[Excerpt]) -> np.ndarray:
        columns = pd.Index(names).get_indexer(self.names)
        if (columns < 0).any():
            raise MeasureError(f"it lacks {self.names[columns.argmin()].split(':')[0]}, which the model needs")
        features = np.array([window.measures[columns] for window in windows], float)
        return np.nan_to_num(self.machine.standardise(features))


@dataclass
class WholeFaceModel(Model):
    recipe = "wholeface"
    heads: dict[str, Head]  # by tier, and "<tier>, events" for the onsets of events
    cards: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def describe(
        cls, clips: pd.DataFrame, tracks: Mapping[str, Track], jobs: int, tier: str | None = None
    ) -> dict[str, Excerpts]:
        """In the richest tier that every track has, so that no model can tell the classes by their trackers' extras."""
        tier = tier or shared_tiers(tracks)[0]
        return dict(
            zip(tracks, Parallel(jobs)(delayed(_describe)(track, tier) for track in tracks.values()), strict=True)
        )

    @classmethod
    def fit(cls, clips: pd.DataFrame, described: Mapping[str, Excerpts]) -> Self:
        rows = [(described[row.recording], row.subject, row.label) for row in clips.itertuples()]
        tier, names = rows[0][0].tier, rows[0][0].names
        heads = {tier: Head.fit(names, [(found.clip, subject, label) for found, subject, label in rows])}
        onsets = [
            (window, subject, label) for found, subject, label in rows for window in found.events if not window.doubt
        ]
        if all(len({subject for _, subject, own in onsets if own == label}) > 1 for label in LABELS):
            heads[f"{tier}, events"] = Head.fit(names, onsets)
        return cls(heads)

    def judge_described(self, described: Excerpts, explain: bool = False) -> Verdict:
        """A long recording is judged by the mean log-odds of its events, which is no surer than one of them."""
        onsets = [window for window in described.events if not window.doubt] if described.is_long else []
        name, windows = (self._event_head(described), onsets) if onsets else (described.tier, [described.clip])
        log_odds, doubts = self.heads[name].judge(described.names, windows)
        doubt = max(doubts, key=doubts.count)
        if not (onsets if described.is_long else described.events):
            doubt = doubt or "no brow action or smile was found to judge"
        verdict = _verdict(log_odds.mean(), described.doubt or doubt, name)
        return replace(verdict, drivers=self.heads[name].drivers(described.names, windows)) if explain else verdict

    def judge_events(self, described: Excerpts) -> list[Verdict]:
        name = self._event_head(described)
        return [
            _verdict(*judged, name)
            for judged in zip(*self.heads[name].judge(described.names, described.events), strict=True)
        ]

    def judge(self, track: Track, measured: Measured) -> tuple[Verdict, list[Verdict]]:
        tier = next(tier for tier in tiers_of(track) if tier in self.heads)
        described = windows_of(track, measured.events, tier)
        judged, other = iter(self.judge_events(described)), Verdict(np.nan, "this action is not judged", tier)
        each = [next(judged) if action in CORE_ACTIONS else other for action in measured.events["action"]]
        return self.judge_described(described, explain=True), each

    def _event_head(self, described: Excerpts) -> str:
        return name if (name := f"{described.tier}, events") in self.heads else described.tier

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        header = {"heads": {name: {"features": head.names, "reach": head.reach} for name, head in self.heads.items()}}
        return header, {
            key: value for name, head in self.heads.items() for key, value in head.machine.to_arrays(name).items()
        }

    @classmethod
    def from_contents(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        heads = {
            name: Head(
                tuple(head["features"]),
                KernelMachine.from_arrays(arrays, name, len(head["features"])),
                float(head["reach"]),
            )
            for name, head in header["heads"].items()
        }
        if "ten points" not in heads:
            raise ValueError("it has no classifier for the ten points")
        return cls(heads)


def shared_tiers(tracks: Mapping[str, Track]) -> list[str]:
    owned = [tiers_of(track) for track in tracks.values()]
    return [tier for tier in TIERS if all(tier in tiers for tiers in owned)]


def _describe(track: Track, tier: str) -> Excerpts:
    measured = measure(as_tier(track, tier))
    return windows_of(track, measured.events, tier)


def _verdict(log_odds: float, doubt: str, model: str) -> Verdict:
    probability = float(expit(log_odds))
    return Verdict(probability, doubt or (NEAR_HALF if 1 - SURE < probability < SURE else ""), model)
