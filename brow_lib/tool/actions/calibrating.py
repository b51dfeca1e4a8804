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
_KIND = "brow actions"
_VERSION = 1
_LINEAR_LOG_ODDS = 4.0  # beyond about this the shipped log-odds are compressed, so that no extreme frame outweighs all


def fit_calibration(
    cues: np.ndarray, present: np.ndarray, sample_weights: np.ndarray, prior_weights: Sequence[float], prior_sd: float
) -> Calibration:
    """Logistic regression with weights that cannot be negative, and that are drawn towards `prior_weights`.

    `cues` has a row for each example, and `sample_weights` says how much each counts.
    """
    from scipy.optimize import minimize  # slow to import, and analysing needs none of it

    def cost(parameters: np.ndarray) -> float:
        weights, bias = parameters[:-1], parameters[-1]
        log_odds = cues @ weights + bias
        log_losses = np.logaddexp(0, log_odds) - present * log_odds
        penalty = ((weights - prior_weights) ** 2).sum() / (2 * prior_sd**2)
        return float(sample_weights @ log_losses + penalty)

    weight_bounds = [(0, None)] * len(prior_weights)
    best = minimize(cost, [*prior_weights, 0], bounds=[*weight_bounds, (None, None)])
    *weights, bias = best.x.round(3).tolist()
    return Calibration(tuple(weights), bias)


def learning_cues(code: str, activation: Activation) -> np.ndarray:
    """What a lab's calibration weighs, as (frames, cues): the shipped log-odds, the movement and the intensity."""
    shipped = _LINEAR_LOG_ODDS * np.arcsinh(activation.log_odds.astype(float) / _LINEAR_LOG_ODDS)
    moved = np.arcsinh(activation.level / (activation.threshold or ACTIONS[code].threshold))
    intensity = activation.intensity
    if intensity is None:
        intensity = np.where(np.isfinite(moved), np.zeros_like(moved), np.nan)
    return np.column_stack([shipped, moved, intensity])


def recalibrated(code: str, activation: Activation, calibration: Calibration) -> Activation:
    log_odds = calibration.apply(learning_cues(code, activation)).astype(activation.log_odds.dtype)
    return replace(activation, log_odds=log_odds, is_learned=True)


def kind_of_input(activation: Activation, source: Source | str) -> str:
    """Scores from video, from points and from another program differ, so each kind has calibrations of its own."""
    if source in SCALES:
        return SCALES[source].program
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
            of_kind = self.calibrations.get(kind_of_input(activation, source), {})
            if code in of_kind:
                activations[code] = recalibrated(code, activation, of_kind[code])
        return replace(stretch, activations=activations)

    def save(self, path: Path) -> None:
        header = {"format": _KIND, "format_version": _VERSION, "made_by": f"brow-lib {__version__}"}
        fields = asdict(self)
        write_json(path, header | {"calibrations": fields["calibrations"], "report": fields["report"]}, indent=1)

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
            calibrations = {}
            for kind, of_kind in stored["calibrations"].items():
                calibrations[kind] = {code: _checked_calibration(**numbers) for code, numbers in of_kind.items()}
            report = [dict(row) for row in stored["report"]]
            return cls(calibrations, report)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(path, "not a file from `brow train --recipe actions`, or a damaged one") from error


def _checked_calibration(weights: Sequence[float], bias: float) -> Calibration:
    if len(weights) != len(AS_SHIPPED) or not np.isfinite([*weights, bias]).all():
        raise ValueError(weights)
    return Calibration(tuple(weights), bias)
