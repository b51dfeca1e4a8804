"""A `wholeface` model that version 0.1.0 trained, and the measures that it reads.

Its classifiers of whole clips depend on how a clip was trimmed, so only those of events are used. Stored models depend
on every number in the measures, so none may change.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd

from brow_lib.core.errors import MeasureError
from brow_lib.core.tracks import Track
from brow_lib.core.verdicts import Verdict, pooled
from brow_lib.learn.kernels import KernelMachine, squared_distances
from brow_lib.tool.actions.catalogue import CORE_ACTIONS
from brow_lib.tool.actions.measuring import Measured
from brow_lib.tool.actions.signals import SIGNAL_RATE, face_signals
from brow_lib.tool.verdicts.channels import TIERS, WHOLE_FACE, as_tier, tiers_of
from brow_lib.tool.verdicts.model import Model
from brow_lib.tool.verdicts.wholeface import NO_ACTION, UNFAMILIAR

_BEFORE_ONSET, _AFTER_ONSET = 0.5, 0.3  # seconds
_WHOLE_FACE_SIGNALS = ("gaze_x", "gaze_y", "chin_shade")

# The measures: each is one statistic of one channel, over the window around an onset.
_SKIN_SUFFIXES = ("wrinkling", "shade")
_STATISTICS_BY_KIND = {
    "posture": ("mean", "first", "last"),
    "amplitude": ("rise", "fall", "net", "mean_change", "spread"),
    "speed": ("rise_speed", "fall_speed", "mean_speed", "median_speed", "relative_speed"),
    "smoothness": ("acceleration", "directness"),
    "timing": ("when", "how_long", "held", "early_speed", "late_speed", "early_trend", "late_trend"),
}
_STATISTICS = [name for names in _STATISTICS_BY_KIND.values() for name in names]
_ASYMMETRIC = ("brow_inner_height", "brow_outer_height", "lip_corner_height", "lip_corner_spread")
# Roughly how much each channel varies within a PEDFE clip, by a word in its name. Other lengths vary by 0.018.
_UNITS = {
    **dict.fromkeys(("yaw", "pitch"), 2.2),
    **dict.fromkeys(("wrinkling", "shade"), 0.04),
    **dict.fromkeys(("gaze", "look"), 0.013),
    **dict.fromkeys(("asymmetry", "lower_lid", "cheek", "nostril", "brow_inner_spread", "thickness"), 0.01),
    **dict.fromkeys(("lower_lip", "mouth", "chin"), 0.033),
}
_EDGE_FRAMES = round(0.25 * SIGNAL_RATE)  # at each end of the window, for the early and late statistics


@dataclass
class Format1Model(Model):
    recipe = "wholeface"
    notes = ("the model is of version 0.1.0, so only its classifiers of single events are used; train it again",)
    about: dict[str, dict[str, Any]]  # by classifier: `features`, and `reach`, the largest familiar squared distance
    machines: dict[str, KernelMachine]
    cards: dict[str, dict[str, Any]] = field(default_factory=dict)

    def judge(self, track: Track, measured: Measured) -> tuple[Verdict, list[Verdict]]:
        """A recording gets the mean log-odds of its events."""
        tier = next(tier for tier in tiers_of(track, _WHOLE_FACE_SIGNALS) if _classifier_for(tier, self.machines))
        name, tables = _classifier_for(tier, self.machines), face_signals(as_tier(track, tier))
        events = []
        for event in measured.events.itertuples():
            if event.action not in CORE_ACTIONS:
                events.append(Verdict(np.nan, "this action is not judged", name))
            elif event.cut_off in ("start", "both"):
                events.append(Verdict(np.nan, "its onset was not seen", name))
            else:
                measures = describe_window(
                    _onset_window(tables, event.start, event.apex_start), posture=tier == WHOLE_FACE
                )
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
        arrays = {
            key: value for name, machine in self.machines.items() for key, value in machine.to_arrays(name).items()
        }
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


def describe_window(signals: pd.DataFrame, posture: bool = True) -> dict[str, float]:
    """`channel:statistic` values. Without `posture`, only changes count, and not where a tracker puts its points."""
    channels = _channels(signals)
    statistics = _statistics(np.column_stack(list(channels.values())))
    return {
        f"{channel}:{name}": value
        for channel, column in zip(
            channels, np.array([statistics[name] for name in _STATISTICS]).T.tolist(), strict=True
        )
        for name, value in zip(_STATISTICS, column, strict=True)
        if (posture or name not in _STATISTICS_BY_KIND["posture"])
        and (
            not channel.endswith(_SKIN_SUFFIXES)
            or name in _STATISTICS_BY_KIND["posture"] + _STATISTICS_BY_KIND["amplitude"]
        )
    }


def _classifier_for(tier: str, stored: Mapping[str, object]) -> str:
    """The name of the tier's classifier of events, or of clips where the corpus had too few events; or empty."""
    return next((name for name in (f"{tier}, events", tier) if name in stored), "")


def _onset_window(tables: list[pd.DataFrame], start: float, apex_start: float) -> pd.DataFrame:
    signals = max(tables, key=lambda table: min(apex_start, table.index[-1]) - max(start, table.index[0]))
    first, last = signals.index.searchsorted([start - _BEFORE_ONSET, apex_start + _AFTER_ONSET])
    return signals.iloc[min(first, len(signals) - 1) : last + 1]


def _channels(signals: pd.DataFrame) -> dict[str, np.ndarray]:
    """One window's signals with the sides averaged, each in units of an ordinary movement."""
    given = dict(zip(signals.columns, signals.to_numpy(float).T, strict=True))
    channels = {name.removeprefix("left_"): values for name, values in given.items() if not name.startswith("right_")}
    channels |= {
        name: (values + given[f"right_{name}"]) / 2 for name, values in channels.items() if f"right_{name}" in given
    }
    for name in _ASYMMETRIC:
        difference = given[f"left_{name}"] - given[f"right_{name}"]
        channels[f"{name}_asymmetry"] = np.abs(difference - difference[0])
    if "upper_lid_height" in channels:
        channels["eye_opening"] = channels["upper_lid_height"] - channels["lower_lid_height"]
        channels["mouth_opening"] = channels["upper_lip_inner_height"] - channels["lower_lip_inner_height"]
        channels["lip_thickness"] = (
            channels["upper_lip_height"] - channels["lower_lip_height"] - channels["mouth_opening"]
        )
        channels["lip_corner_curve"] = (
            channels["lip_corner_height"] - channels["lower_lip_inner_height"] - channels["mouth_opening"] / 2
        )
    away = np.tanh(channels["yaw"].mean() / 3)  # sideways is measured away from the camera, not to the left
    channels["yaw"] = channels["yaw"] * away
    if "gaze_x" in channels:
        channels["gaze_x"] = channels["gaze_x"] * away
        channels["look_x"], channels["look_y"] = (
            channels["gaze_x"] + channels["yaw"] / 200,
            channels["gaze_y"] - channels["pitch"] / 300,
        )
    return {name: values / _unit(name) for name, values in channels.items()}


@cache
def _unit(channel: str) -> float:
    return next((unit for word, unit in _UNITS.items() if word in channel), 0.018)


def _statistics(level: np.ndarray) -> dict[str, np.ndarray]:
    """Each column's statistics. Logarithms and roots keep a few large movements from drowning the many small."""
    level = level.repeat(3, axis=0) if len(level) < 3 else level
    change, velocity = level - level[0], np.gradient(level, axis=0) * SIGNAL_RATE
    speed, share = np.abs(velocity), np.linspace(0, 1, len(level))[:, None]
    energy = (velocity**2 + 1e-3) / (velocity**2 + 1e-3).sum(axis=0)
    when = (energy * share).sum(axis=0)
    return {
        "mean": level.mean(axis=0),
        "first": level[0],
        "last": level[-1],
        "rise": np.sqrt(change.max(axis=0)),
        "fall": np.sqrt(-change.min(axis=0)),
        "net": np.arcsinh(change[-1]),
        "mean_change": np.arcsinh(change.mean(axis=0)),
        "spread": np.log(level.std(axis=0) + 0.1),
        "rise_speed": np.log(velocity.max(axis=0).clip(0) + 0.5),
        "fall_speed": np.log((-velocity).max(axis=0).clip(0) + 0.5),
        "mean_speed": np.log(speed.mean(axis=0) + 0.1),
        "median_speed": np.log(np.median(speed, axis=0) + 0.1),
        "relative_speed": np.log(speed.max(axis=0) / (np.ptp(level, axis=0) + 0.1) + 0.1),
        "acceleration": np.log(np.abs(np.gradient(velocity, axis=0)).mean(axis=0) + 0.02),
        "directness": np.abs(change[-1]) / (speed.sum(axis=0) / SIGNAL_RATE + 0.1),
        "when": when,  # as a share of the window; the differences between parts are their lags
        "how_long": np.sqrt((energy * (share - when) ** 2).sum(axis=0)),
        "held": np.abs(change).mean(axis=0) / (np.abs(change).max(axis=0) + 0.1),
        "early_speed": np.log(speed[:_EDGE_FRAMES].mean(axis=0) + 0.3),
        "late_speed": np.log(speed[-_EDGE_FRAMES:].mean(axis=0) + 0.3),
        "early_trend": np.arcsinh(velocity[:_EDGE_FRAMES].mean(axis=0)),
        "late_trend": np.arcsinh(velocity[-_EDGE_FRAMES:].mean(axis=0)),
    }
