"""Our model: posed or spontaneous, from the movements of the whole face."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from brow_lib.actions.measure import Measured, measure
from brow_lib.core.tracks import Track
from brow_lib.core.verdicts import Verdict, pooled
from brow_lib.learn.kernel_machine import KernelMachine
from brow_lib.verdicts.classifier import Classifier, TrainingSet
from brow_lib.verdicts.descriptions import Description, describe_person, describe_recording
from brow_lib.verdicts.model import Recipe
from brow_lib.verdicts.movements import TALKING, why_not_judged
from brow_lib.verdicts.tiers import as_tier, shared_tiers, tiers_of

UNFAMILIAR = "the movement is unlike the training data"
STILL, NO_ACTION = "nothing moves", "no facial action was seen to set in"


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
        return {name: own for person in zip(people, found, strict=True) for name, own in zip(*person, strict=True)}

    @classmethod
    def fit(cls, clips: pd.DataFrame, described: Mapping[str, Description]) -> Self:
        recordings = [described[name] for name in clips["recording"]]
        rows = TrainingSet.of(recordings, clips["subject"].tolist(), clips["label"].tolist())
        return cls({recordings[0].tier: Classifier.fit(rows)})

    def judge(self, track: Track, measured: Measured) -> tuple[Verdict, list[Verdict]]:
        """Each event has the verdict of the movement in which it sets in."""
        described = describe_recording(track, measured, self._tier_for(track))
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
        for movement, log_odds, is_unfamiliar in zip(described.movements, *head.judge(described), strict=True):
            verdict = Verdict.from_log_odds(log_odds, described.tier)
            if movement.doubt or (movement.is_talking and not head.judges_speech):
                verdict = Verdict(np.nan, movement.doubt or TALKING, described.tier)
            elif is_unfamiliar or not movement.events:
                verdict = replace(verdict, reason=UNFAMILIAR if is_unfamiliar else NO_ACTION)
            each.append(verdict)
        return pooled(each, described.weights), each

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        about = {
            tier: {"features": head.names, "reach": head.reach, "judges_speech": head.judges_speech}
            for tier, head in self.heads.items()
        }
        arrays = {key: value for tier, own in self.heads.items() for key, value in own.machine.to_arrays(tier).items()}
        return {"classifiers": about}, arrays

    @classmethod
    def from_contents(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        heads = {
            tier: Classifier(
                tuple(head["features"]),
                KernelMachine.from_arrays(arrays, tier, len(head["features"])),
                float(head["reach"]),
                bool(head["judges_speech"]),
            )
            for tier, head in header["classifiers"].items()
        }
        if "ten points" not in heads:
            raise ValueError("it has no classifier for the ten points")
        return cls(heads)
