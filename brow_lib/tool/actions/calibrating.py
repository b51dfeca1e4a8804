"""Fitting an action's calibration to marked frames, and the calibrations that a lab has learned from its own marks."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from brow_lib import __version__
from brow_lib.core import limits
from brow_lib.core.errors import InputError
from brow_lib.core.tracks import Source
from brow_lib.io.files import write_json
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.actions.fitted import Calibration
from brow_lib.tool.actions.intensities import SCALES
from brow_lib.tool.actions.scores import Activation
from brow_lib.tool.actions.stretches import Stretch

AS_SHIPPED = (1.0, 0.0, 0.0)  # the weights of `learning_cues` that change nothing
_KIND, _VERSION = "brow actions", 1
_LINEAR_LOG_ODDS = 4.0  # beyond about this the shipped log-odds are compressed, so that no extreme frame outweighs all


def fit_calibration(
    cues: np.ndarray, present: np.ndarray, worth: np.ndarray, usual: Sequence[float], doubt: float
) -> Calibration:
    """Logistic regression with weights that cannot be negative, and that are drawn towards the `usual` ones.

    `cues` has a row for each example, and `worth` says how much it counts. `doubt` is the weights' prior deviation.
    """
    from scipy.optimize import minimize  # slow to import, and analysing needs none of it

    def cost(numbers: np.ndarray) -> float:
        log_odds = cues @ numbers[:-1] + numbers[-1]
        misses = np.logaddexp(0, log_odds) - present * log_odds
        return float(worth @ misses + ((numbers[:-1] - usual) ** 2).sum() / (2 * doubt**2))

    *weights, bias = minimize(cost, [*usual, 0], bounds=[*[(0, None)] * len(usual), (None, None)]).x.round(3).tolist()
    return Calibration(tuple(weights), bias)


def learning_cues(code: str, activation: Activation) -> np.ndarray:
    """What a lab's calibration weighs, as (frames, cues): the shipped log-odds, the movement and the intensity."""
    shipped = _LINEAR_LOG_ODDS * np.arcsinh(activation.log_odds.astype(float) / _LINEAR_LOG_ODDS)
    moved = np.arcsinh(activation.level / (activation.threshold or ACTIONS[code].threshold))
    return np.column_stack([shipped, moved, 0 * moved if activation.intensity is None else activation.intensity])


def recalibrated(code: str, activation: Activation, calibration: Calibration) -> Activation:
    log_odds = calibration.apply(learning_cues(code, activation)).astype(activation.log_odds.dtype)
    return replace(activation, log_odds=log_odds, is_learned=True)


def kind_of_input(activation: Activation, source: Source | str) -> str:
    """Scores from video, from points and from another program differ, so each kind has calibrations of its own."""
    if scale := SCALES.get(source):
        return scale.program
    return "video" if activation.with_appearance else "points"


@dataclass(frozen=True)
class LearnedCalibrations:
    """From `train` with the recipe "actions". An action that is not listed keeps the shipped calibration.

    Attributes
    ----------
    calibrations : dict
        By kind of input, and then by action.
    report : list of dict
        For each action that was marked, its F1 before and after on people left out; see docs/calibrating.md.
    failed : dict
        The recordings that could not be used, with the cause. They are not saved.
    """

    calibrations: Mapping[str, Mapping[str, Calibration]]
    report: Sequence[Mapping[str, Any]]
    failed: Mapping[str, str] = field(default_factory=dict)

    def applied_to(self, stretch: Stretch, source: Source) -> Stretch:
        activations = dict(stretch.activations)
        for code, activation in stretch.activations.items():
            if calibration := self.calibrations.get(kind_of_input(activation, source), {}).get(code):
                activations[code] = recalibrated(code, activation, calibration)
        return replace(stretch, activations=activations)

    def save(self, path: Path) -> None:
        header = {"format": _KIND, "format_version": _VERSION, "made_by": f"brow-lib {__version__}"}
        write_json(path, header | {name: asdict(self)[name] for name in ("calibrations", "report")}, indent=1)

    @classmethod
    def load(cls, path: Path) -> Self:
        if not path.is_file():
            raise InputError(path, "no such file")
        limits.check_size(path, path.stat().st_size, limits.XML_BYTES)
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] != _KIND:
                raise ValueError(stored["format"])
            if stored["format_version"] > _VERSION:
                raise InputError(path, "its format is newer than this release. Upgrade brow-lib")
            calibrations = {
                kind: {code: _calibration(**numbers) for code, numbers in of_kind.items()}
                for kind, of_kind in stored["calibrations"].items()
            }
            return cls(calibrations, list(map(dict, stored["report"])))
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(path, "not a file from `brow train --recipe actions`, or a damaged one") from error


def _calibration(weights: Sequence[float], bias: float) -> Calibration:
    if len(weights) != len(AS_SHIPPED) or not np.isfinite([*weights, bias]).all():
        raise ValueError(weights)
    return Calibration(tuple(weights), bias)
