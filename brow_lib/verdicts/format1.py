"""A `wholeface` model that version 0.1.0 trained.

Its classifiers of whole clips read where a clip was cut, so only those of events are used.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from brow_lib.actions.catalogue import CORE_ACTIONS
from brow_lib.actions.measure import Measured
from brow_lib.actions.signals import face_signals
from brow_lib.core.errors import MeasureError
from brow_lib.core.tracks import Track
from brow_lib.core.verdicts import Verdict, pooled
from brow_lib.learn.kernel_machine import KernelMachine, squared_distances
from brow_lib.verdicts.format1_measures import describe_window
from brow_lib.verdicts.model import Model
from brow_lib.verdicts.tiers import TIERS, WHOLE_FACE, as_tier, tiers_of
from brow_lib.verdicts.wholeface import NO_ACTION, UNFAMILIAR

_BEFORE_ONSET, _AFTER_ONSET = 0.5, 0.3  # seconds
_FROM_VIDEO = ("gaze_x", "gaze_y", "chin_shade")


@dataclass
class Format1Model(Model):
    recipe = "wholeface"
    notes = ("the model is of version 0.1.0, so only its classifiers of single events are used; train it again",)
    about: dict[str, dict[str, Any]]  # by classifier: its `features` and its `reach`
    machines: dict[str, KernelMachine]
    cards: dict[str, dict[str, Any]] = field(default_factory=dict)

    def judge(self, track: Track, measured: Measured) -> tuple[Verdict, list[Verdict]]:
        """A recording gets the mean log-odds of its events."""
        tier = next(tier for tier in tiers_of(track, _FROM_VIDEO) if _classifier_for(tier, self.machines))
        name, tables = _classifier_for(tier, self.machines), face_signals(as_tier(track, tier))
        events = []
        for event in measured.events.itertuples():
            if event.action not in CORE_ACTIONS:
                events.append(Verdict(np.nan, "this action is not judged", name))
            elif event.cut_off in ("start", "both"):
                events.append(Verdict(np.nan, "its onset was not seen", name))
            else:
                measures = describe_window(_onset(tables, event.start, event.apex_start), posture=tier == WHOLE_FACE)
                events.append(self._judge_window(name, measures))
        if not any(np.isfinite(event.p_spontaneous) for event in events):
            return Verdict(np.nan, NO_ACTION, name), events
        return pooled(events, np.ones(len(events))), events

    def _judge_window(self, name: str, measures: dict[str, float]) -> Verdict:
        machine, features = self.machines[name], self.about[name]["features"]
        if missing := [feature for feature in features if feature not in measures]:
            raise MeasureError(f"it lacks {missing[0].split(':')[0]}, which the model needs")
        row = np.nan_to_num(machine.standardise(np.array([[measures[feature] for feature in features]])))
        distances = squared_distances(row, machine.vectors)
        verdict = Verdict.from_log_odds(machine.score_distances(distances)[0], name)
        return replace(verdict, reason=UNFAMILIAR) if distances.min() > self.about[name]["reach"] else verdict

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        arrays = {key: value for name, own in self.machines.items() for key, value in own.to_arrays(name).items()}
        return {"heads": self.about}, arrays

    @classmethod
    def from_contents(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        stored = header["heads"]
        if not _classifier_for("ten points", stored):
            raise ValueError("it has no classifier for the ten points")
        about: dict[str, dict[str, Any]] = {
            name: {"features": list(stored[name]["features"]), "reach": float(stored[name]["reach"])}
            for tier in TIERS
            if (name := _classifier_for(tier, stored))
        }
        return cls(
            about, {name: KernelMachine.from_arrays(arrays, name, len(about[name]["features"])) for name in about}
        )


def _classifier_for(tier: str, stored: Mapping[str, object]) -> str:
    """Where a corpus had too few events, its classifier of clips judged them."""
    return next((name for name in (f"{tier}, events", tier) if name in stored), "")


def _onset(tables: list[pd.DataFrame], start: float, apex_start: float) -> pd.DataFrame:
    signals = max(tables, key=lambda own: min(apex_start, own.index[-1]) - max(start, own.index[0]))
    first, last = signals.index.searchsorted([start - _BEFORE_ONSET, apex_start + _AFTER_ONSET])
    return signals.iloc[min(first, len(signals) - 1) : last + 1]
