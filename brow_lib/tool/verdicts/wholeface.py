"""Our model: posed or spontaneous, from the movements of the whole face."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from brow_lib.core.errors import BrowError, MeasureError
from brow_lib.core.tracks import Track
from brow_lib.core.verdicts import LABELS, Verdict, pooled
from brow_lib.learn.kernels import KernelMachine, fit_kernel_ridge
from brow_lib.tool.actions.measuring import Measured, measure
from brow_lib.tool.verdicts.channels import as_tier, shared_tiers, tiers_of
from brow_lib.tool.verdicts.features import (
    Description,
    describe_again,
    describe_person,
    describe_recording,
    emphasis_of,
    part_and_kind,
)
from brow_lib.tool.verdicts.model import Recipe
from brow_lib.tool.verdicts.movements import TALKING, Movement, why_not_judged

UNFAMILIAR = "the movement is unlike the training data"
UNKNOWN_KIND = "the model has not learned from this kind of movement ({})"
STILL, NO_ACTION = "no facial expression was seen", "no expression was seen to set in, or the lips only part"
UNCHANGED = "the points move but the face looks the same, as when a picture is turned"
_MAX_TRAINING_MOVEMENTS = 2000  # fitting grows with their cube
_FAMILIAR_PERCENTILE = 99.5  # of the distances between people's movements, up to which a new one is familiar
_SAME_MOVEMENT = 0.12  # the share of that squared distance within which it is a training movement, tracked afresh
_PEOPLE_FOR_A_KIND = 5  # who must have shown a kind of movement, or half of the people in a smaller corpus
_MIN_TALKING_SHARE = 0.15  # the share of each class's movements that must be made while talking for such to be judged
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
    kinds: tuple[str, ...]  # of movement, which enough people showed, and in both classes

    @classmethod
    def of(cls, recordings: Sequence[Description], subjects: Sequence[str], labels: Sequence[str]) -> Self:
        rows = pd.DataFrame(
            [
                (number, row, subjects[number], labels[number], movement.is_talking, movement.kind, weight)
                for number, recording in enumerate(recordings)
                for row, (movement, weight) in enumerate(zip(recording.movements, recording.weights, strict=True))
                if not movement.doubt
            ],
            columns=["recording", "row", "subject", "label", "is_talking", "kind", "weight"],
        )
        if rows["label"].nunique() < len(LABELS):
            raise BrowError("too few recordings of each class show a facial action setting in, which wholeface needs")
        has_speech = bool(rows.groupby("label")["is_talking"].mean().min() >= _MIN_TALKING_SHARE)
        shown = rows.groupby("kind")[["subject", "label"]].nunique()
        is_known = shown["subject"] >= min(_PEOPLE_FOR_A_KIND, rows["subject"].nunique() / 2)
        kinds = tuple(filter(None, shown.index[is_known & (shown["label"] == len(LABELS))]))
        rows = rows.iloc[:: len(rows) // _MAX_TRAINING_MOVEMENTS + 1]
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
            kinds=kinds,
        )


@dataclass(frozen=True)
class Classifier:
    names: tuple[str, ...]  # of the measures that it reads
    machine: KernelMachine
    reach: float  # the squared distance from every training movement beyond which one is unfamiliar
    judges_speech: bool
    kinds: tuple[str, ...] | None  # of movement, that it learned from; a file of version 0.2.0 does not say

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
        return cls(
            rows.names, machine, float(np.percentile(nearest, _FAMILIAR_PERCENTILE)), rows.has_speech, rows.kinds
        )

    def judge(self, described: Description) -> tuple[np.ndarray, np.ndarray]:
        """Each movement's log-odds of being spontaneous, and its distance from the training data over `reach`."""
        count, log_odds, nearest = len(described.measures), [], []
        for batch in np.array_split(np.arange(count), count // _BATCH + 1):
            distances = self._distances(self._standard(described, batch))
            log_odds.append(self.machine.score_distances(distances))
            nearest.append(distances.min(axis=1))
        return np.concatenate(log_odds), np.concatenate(nearest) / self.reach

    def why_unknown(self, movement: Movement) -> str:
        """Why it knows nothing of this movement, or empty."""
        if movement.doubt or (movement.is_talking and not self.judges_speech):
            return movement.doubt or TALKING
        is_known = self.kinds is None or movement.kind in ("", *self.kinds)
        return "" if is_known else UNKNOWN_KIND.format(movement.kind)

    def drivers(self, described: Description, weights: np.ndarray) -> list[tuple[str, float]]:
        """The groups of measures that would change the pooled log-odds most if they were average."""
        heaviest = np.argsort(-weights)[:_DRIVER_MOVEMENTS]
        rows, weights = self._standard(described, heaviest), weights[heaviest] / weights[heaviest].sum()
        distances, pushes = self._distances(rows), {}
        log_odds = self.machine.score_distances(distances)
        for group, columns in self._groups.items():
            in_group, vectors = rows[:, columns], self.machine.vectors[:, columns]
            without = distances - (in_group**2).sum(axis=1)[:, None] + 2 * in_group @ vectors.T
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
        groups = pd.Series(
            f"{part}: position" if kind == "shape" else f"{part}: {kind} of movement"
            for part, kind in map(part_and_kind, self.names)
        )
        return groups.groupby(groups).indices


@dataclass
class WholeFaceModel(Recipe):
    recipe = "wholeface"
    heads: dict[str, Classifier]  # by tier, richest first
    cards: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def describe(
        cls, clips: pd.DataFrame, tracks: Mapping[str, Track], jobs: int, tier: str | None = None
    ) -> dict[str, Description]:
        """In the richest tier that every track has, so that no model can tell the classes by their trackers' extras."""
        tier = tier or shared_tiers(tracks.values())[0]
        people = clips[clips["recording"].isin(tracks)].groupby("subject")["recording"].agg(list)
        found = Parallel(jobs)(delayed(describe_person)([tracks[name] for name in names], tier) for names in people)
        return dict(zip(chain(*people), chain(*found), strict=True))

    @classmethod
    def fit(cls, clips: pd.DataFrame, described: Mapping[str, Description]) -> Self:
        recordings = [described[name] for name in clips["recording"]]
        rows = TrainingSet.of(recordings, clips["subject"].tolist(), clips["label"].tolist())
        return cls({recordings[0].tier: Classifier.fit(rows)})

    def judge(self, track: Track, measured: Measured) -> tuple[Verdict, list[Verdict]]:
        return self.judge_prepared(self.prepare(track, measured), lambda: track, measured)

    def prepare(self, track: Track, measured: Measured) -> dict[str, np.ndarray]:
        return describe_recording(track, measured, self._tier_for(track)).to_arrays()

    def judge_prepared(
        self, prepared: Mapping[str, np.ndarray], read_track: Callable[[], Track], measured: Measured
    ) -> tuple[Verdict, list[Verdict]]:
        """Each event has the verdict of the movement in which it sets in."""
        described = describe_again(Description.from_arrays(prepared), read_track, measured)
        whole, each = self._verdicts(described)
        events = [Verdict(np.nan, reason, described.tier) for reason in why_not_judged(measured)]
        for movement, verdict in zip(described.movements, each, strict=True):
            for row in movement.events:
                events[row] = verdict
        if np.isfinite(whole.p_spontaneous):
            weights = described.weights * np.isfinite([verdict.p_spontaneous for verdict in each])
            whole = replace(whole, drivers=self.heads[described.tier].drivers(described, weights))
        return whole, events

    def judge_described(self, described: Description) -> Verdict:
        return self._verdicts(described)[0]

    def judge_track(self, track: Track) -> Verdict:
        tier = self._tier_for(track)
        return self.judge_described(describe_recording(track, measure(as_tier(track, tier)), tier))

    def _tier_for(self, track: Track) -> str:
        return next(tier for tier in tiers_of(track) if tier in self.heads)

    def _verdicts(self, described: Description) -> tuple[Verdict, list[Verdict]]:
        """On the recording, and on each movement."""
        if not described.movements:
            return Verdict(np.nan, STILL, described.tier), []
        head, each = self.heads[described.tier], []
        judged = zip(described.movements, *head.judge(described), described.looks_unchanged(), strict=True)
        for movement, log_odds, distance, looks_unchanged in judged:
            verdict = Verdict.from_log_odds(log_odds, described.tier)
            if reason := head.why_unknown(movement) or (UNCHANGED if looks_unchanged else ""):
                verdict = Verdict(np.nan, reason, described.tier)
            elif distance > 1 or not movement.kind:
                verdict = replace(verdict, reason=UNFAMILIAR if distance > 1 else NO_ACTION)
            each.append(replace(verdict, is_from_training=bool(distance < _SAME_MOVEMENT)))
        whole = pooled(each, described.weights)
        return replace(whole, is_from_training=any(verdict.is_from_training for verdict in each)), each

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        about = {
            tier: {
                "features": head.names,
                "reach": head.reach,
                "judges_speech": head.judges_speech,
                "kinds": head.kinds,
            }
            for tier, head in self.heads.items()
        }
        arrays = {
            key: value for tier, head in self.heads.items() for key, value in head.machine.to_arrays(tier).items()
        }
        return {"classifiers": about}, arrays

    @classmethod
    def from_contents(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        heads = {
            tier: Classifier(
                tuple(head["features"]),
                KernelMachine.from_arrays(arrays, tier, len(head["features"])),
                float(head["reach"]),
                bool(head["judges_speech"]),
                None if head.get("kinds") is None else tuple(head["kinds"]),
            )
            for tier, head in header["classifiers"].items()
        }
        if "ten points" not in heads:
            raise ValueError("it has no classifier for the ten points")
        return cls(heads)
