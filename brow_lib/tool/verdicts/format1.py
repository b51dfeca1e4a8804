"""A `wholeface` model that version 0.1.0 trained, and the measures that it reads.

Its classifiers of whole clips depend on how a clip was trimmed, so only those of events are used. Stored models depend
on every number in the measures, so none may change.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple, Self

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
from brow_lib.tool.verdicts.model import Model, machine_arrays
from brow_lib.tool.verdicts.wholeface import NO_ACTION, UNFAMILIAR

_BEFORE_ONSET = 0.5  # seconds
_AFTER_ONSET = 0.3
_WHOLE_FACE_SIGNALS = ("gaze_x", "gaze_y", "chin_shade")

# The measures: each is one statistic of one channel, over the window around an onset.
_SKIN_SUFFIXES = ("wrinkling", "shade")
_SKIN_KINDS = ("posture", "amplitude")  # the only kinds of statistic that the skin's channels have
_STATISTICS_BY_KIND = {
    "posture": ("mean", "first", "last"),
    "amplitude": ("rise", "fall", "net", "mean_change", "spread"),
    "speed": ("rise_speed", "fall_speed", "mean_speed", "median_speed", "relative_speed"),
    "smoothness": ("acceleration", "directness"),
    "timing": ("when", "how_long", "held", "early_speed", "late_speed", "early_trend", "late_trend"),
}
_ASYMMETRIC = ("brow_inner_height", "brow_outer_height", "lip_corner_height", "lip_corner_spread")
# Roughly how much each channel varies within a PEDFE clip, by a word in its name. The first word that fits counts.
_UNITS = {
    **dict.fromkeys(("yaw", "pitch"), 2.2),
    **dict.fromkeys(("wrinkling", "shade"), 0.04),
    **dict.fromkeys(("gaze", "look"), 0.013),
    **dict.fromkeys(("asymmetry", "lower_lid", "cheek", "nostril", "brow_inner_spread", "thickness"), 0.01),
    **dict.fromkeys(("lower_lip", "mouth", "chin"), 0.033),
}
_USUAL_UNIT = 0.018  # of every other length
_EDGE_FRAMES = round(0.25 * SIGNAL_RATE)  # at each end of the window, for the early and late statistics


class _Classifier(NamedTuple):
    features: list[str]
    reach: float  # the largest familiar squared distance
    machine: KernelMachine


@dataclass
class Format1Model(Model):
    recipe = "wholeface"
    notes = ("the model is of version 0.1.0, so only its classifiers of single events are used; train it again",)
    classifiers: dict[str, _Classifier]  # by their stored names
    cards: dict[str, dict[str, Any]] = field(default_factory=dict)

    def judge(self, track: Track, measured: Measured) -> tuple[Verdict, list[Verdict]]:
        """A recording gets the mean log-odds of its events."""
        tier = next(tier for tier in tiers_of(track, _WHOLE_FACE_SIGNALS) if _classifier_for(tier, self.classifiers))
        name = _classifier_for(tier, self.classifiers)
        tables = face_signals(as_tier(track, tier))
        events = []
        for event in measured.events.itertuples():
            if event.action not in CORE_ACTIONS:
                events.append(Verdict(np.nan, "this action is not judged", name))
            elif event.cut_off in ("start", "both"):
                events.append(Verdict(np.nan, "its onset was not seen", name))
            else:
                window = _onset_window(tables, event.start, event.apex_start)
                measures = describe_window(window, posture=tier == WHOLE_FACE)
                events.append(self._judge_window(name, measures))
        if not any(np.isfinite(event.p_spontaneous) for event in events):
            return Verdict(np.nan, NO_ACTION, name), events
        return pooled(events, np.ones(len(events))), events

    def _judge_window(self, name: str, measures: dict[str, float]) -> Verdict:
        classifier = self.classifiers[name]
        for feature in classifier.features:
            if feature not in measures:
                channel = feature.split(":")[0]
                raise MeasureError(f"it lacks {channel}, which the model needs")
        machine = classifier.machine
        row = np.array([[measures[feature] for feature in classifier.features]])
        standard_row = np.nan_to_num(machine.standardise(row))
        distances = squared_distances(standard_row, machine.vectors)
        verdict = Verdict.from_log_odds(machine.score_distances(distances)[0], name)
        if distances.min() > classifier.reach:
            return replace(verdict, reason=UNFAMILIAR)
        return verdict

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        stored = {}
        machines = {}
        for name, classifier in self.classifiers.items():
            stored[name] = {"features": classifier.features, "reach": classifier.reach}
            machines[name] = classifier.machine
        return {"heads": stored}, machine_arrays(machines)

    @classmethod
    def from_contents(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        stored = header["heads"]
        if not _classifier_for("ten points", stored):
            raise ValueError("it has no classifier for the ten points")
        classifiers = {}
        for tier in TIERS:
            name = _classifier_for(tier, stored)
            if name:
                features = list(stored[name]["features"])
                machine = KernelMachine.from_arrays(arrays, name, len(features))
                classifiers[name] = _Classifier(features, float(stored[name]["reach"]), machine)
        return cls(classifiers)


def describe_window(signals: pd.DataFrame, posture: bool = True) -> dict[str, float]:
    """`channel:statistic` values. Without `posture`, only changes count, and not where a tracker puts its points."""
    channels = _channels(signals)
    statistics = _statistics(np.column_stack(list(channels.values())))
    measures = {}
    for kind, names in _STATISTICS_BY_KIND.items():
        if kind == "posture" and not posture:
            continue
        for name in names:
            for channel, value in zip(channels, statistics[name].tolist(), strict=True):
                if kind in _SKIN_KINDS or not channel.endswith(_SKIN_SUFFIXES):
                    measures[f"{channel}:{name}"] = value
    return measures


def _classifier_for(tier: str, stored: Mapping[str, object]) -> str:
    """The name of the tier's classifier of events, or of clips where the corpus had too few events; or empty."""
    for name in (f"{tier}, events", tier):
        if name in stored:
            return name
    return ""


def _onset_window(tables: list[pd.DataFrame], start: float, apex_start: float) -> pd.DataFrame:
    def overlap_with_onset(table: pd.DataFrame) -> float:
        return min(apex_start, table.index[-1]) - max(start, table.index[0])

    signals = max(tables, key=overlap_with_onset)
    first, last = signals.index.searchsorted([start - _BEFORE_ONSET, apex_start + _AFTER_ONSET])
    first = min(first, len(signals) - 1)
    return signals.iloc[first : last + 1]


def _channels(signals: pd.DataFrame) -> dict[str, np.ndarray]:
    """One window's signals with the sides averaged, each in units of an ordinary movement."""
    given = dict(zip(signals.columns, signals.to_numpy(float).T, strict=True))
    channels = {name.removeprefix("left_"): values for name, values in given.items() if not name.startswith("right_")}
    for name in channels:
        if f"right_{name}" in given:
            channels[name] = (channels[name] + given[f"right_{name}"]) / 2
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
        channels["look_x"] = channels["gaze_x"] + channels["yaw"] / 200
        channels["look_y"] = channels["gaze_y"] - channels["pitch"] / 300
    return {name: values / _unit(name) for name, values in channels.items()}


@cache
def _unit(channel: str) -> float:
    for word, unit in _UNITS.items():
        if word in channel:
            return unit
    return _USUAL_UNIT


def _statistics(level: np.ndarray) -> dict[str, np.ndarray]:
    """Each column's statistics. Logarithms and roots keep a few large movements from drowning the many small."""
    if len(level) < 3:
        level = level.repeat(3, axis=0)
    change = level - level[0]
    velocity = np.gradient(level, axis=0) * SIGNAL_RATE
    speed = np.abs(velocity)
    share = np.linspace(0, 1, len(level))[:, None]
    energy = velocity**2 + 1e-3
    energy = energy / energy.sum(axis=0)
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
