"""The fitted numbers of `tool/models/actions.json`, which `make event-scores` writes."""

import json
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from brow_lib.core.shipped import shipped_file

LEAST_F1 = 0.4  # on the stills of unseen people; a weaker action gets a score and no events
MOTION_SLOPE = 2.5  # log-odds for each threshold's worth of evidence, where motion is all there is


@dataclass(frozen=True)
class Allowances:
    """How much of a movement is put down to something other than its muscle."""

    outer_share: float  # the worth of the outer brow's drop in a frown, against the inner end's
    drag: float  # either end of a brow drags the other this share of the way
    slip: float  # how far flow slips along a brow, as a share of the smile
    nose_lift: float  # how far a smile lowers the brows, by lifting the nose that the pose is read from, as its share
    slack: float  # eye distances that tracking noise may take from a movement


@dataclass(frozen=True)
class Calibration:
    """An action's log-odds, or its intensity before that is kept within 0 to 5; see `scores.cues`."""

    weights: tuple[float, ...]
    bias: float

    def apply(self, cues: np.ndarray) -> np.ndarray:
        return cues @ np.array(self.weights, np.float32) + np.float32(self.bias)


@cache
def fitted() -> dict[str, Any]:
    return json.loads(shipped_file("tool/models/actions.json").read_text(encoding="utf-8"))


def allowances() -> Allowances:
    return Allowances(**fitted()["allowances"])


def calibration(code: str, kind: str = "calibrations") -> Calibration | None:
    """`kind` is "calibrations" for log-odds, "intensities", or "intensities from points"."""
    numbers = fitted().get(kind, {}).get(code)
    return Calibration(**numbers) if numbers else None


def measured_f1(code: str, with_appearance: bool) -> float | None:
    """On stills, each scored by numbers that had not met its person. None for what stills cannot show."""
    return fitted()["f1"]["video" if with_appearance else "points"].get(code)


@cache
def repeatability() -> dict[str, Any]:
    """What `make repeatability` found on the people kept aside, under the worst of its three main changes.

    Those figures are of the papers' four actions together. `by_action` is read by `measured_icc`.
    """
    return dict(json.loads(shipped_file("tool/models/repeatability.json").read_text(encoding="utf-8")))


def measured_icc(code: str, measure: str) -> float:
    """How well an action's measure repeats over all people, under the worst change. NaN where it was not measured."""
    return float(repeatability()["by_action"].get(code, {}).get(measure, np.nan))
