"""Fitting `tool/models/actions.json`: the allowances on PEDFE's stills, and each action's calibration and intensity."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
from coded_stills import Stills
from scipy.optimize import least_squares, minimize
from scipy.special import expit, logit

from brow_lib.tool.actions.calibrating import fit_calibration
from brow_lib.tool.actions.catalogue import ACTIONS, CORE_ACTIONS
from brow_lib.tool.actions.fitted import MOTION_SLOPE, Allowances
from brow_lib.tool.actions.movements import Departures
from brow_lib.tool.actions.scores import MAX_INTENSITY, cues, movement_cue
from brow_lib.tool.actions.stretches import departures

# From anatomy and from warped photos. The fit is drawn back towards each, and moves none by more than 40%: stills
# at an apex cannot show what a larger change would cost in a long recording.
START = Allowances(outer_share=0.7, drag=1 / 3, slip=0.08, nose_lift=0.19, slack=0.01)
_ALLOWANCE_DOUBT, _FURTHEST = 0.2, np.log(1.4)
_USUAL_WEIGHTS, _WEIGHT_DOUBT = (0.5, 1.0, 0.3), 0.25
_GRADE_WEIGHT_DOUBT, _MAX_STRETCH = 0.5, 1.3
_CALLED_AT = 1 / 3  # the probability that a score of 0.5 stands for; F1 is best at half of what it can reach
# Talk parts the lips in four of five stills, and spreads them in many. At a third, most doubtful mouths would be
# called, and those are more often dark-skinned people's.
_CALLED_LATER = {"AU12": 0.5, "AU25": 0.65}
_WORTH = {"natural": 1.0, "pedfe": 0.5, "fairface": 0.5}  # of a still; users' footage is most like the first


def faces_at_stills(stills: Stills) -> Departures:
    """One `Departures` whose frames are the stills, in their order. An untracked still is NaN."""
    signals, rests = {}, {}
    for clip, coded in stills.codes.groupby("clip"):
        for face, _ in departures(stills.tracks[clip]):
            for still, frame in coded["frame"][coded["frame"].isin(face.track.frames)].items():
                at = np.abs(face.times - face.track.times[face.track.frames == frame]).argmin()
                signals[still] = {name: values[at] for name, values in face.signals.items()}
                rests[still] = {name: values[at] for name, values in face.rest.items()}

    def columns(rows: Mapping[int, dict[str, float]]) -> dict[str, np.ndarray]:
        table = pd.DataFrame.from_dict(rows, orient="index").reindex(stills.codes.index)
        return {name: table[name].to_numpy(float) for name in table}

    return Departures(face.track, np.arange(len(stills.codes)), columns(signals), columns(rests))


def fit(stills: Stills, faces: Departures, training: np.ndarray) -> dict[str, Any]:
    """From the stills for which `training` is true."""
    is_pedfe = (stills.codes["set"] == "pedfe").to_numpy()
    faces = replace(faces, allowed=_fit_allowances(stills, faces, training & is_pedfe))
    numbers: dict[str, Any] = {"allowances": asdict(faces.allowed), "calibrations": {}, "intensities": {}}
    numbers["intensities from points"] = {}
    for code in (code for code in stills.actions if f"{code}_appearance" in faces.signals):
        action, present = ACTIONS[code], stills.codes[code].to_numpy()
        of_stills = cues(action, faces, action.movement(faces))
        rows = training & np.isfinite(present) & np.isfinite(of_stills).all(axis=1)
        called_at = _CALLED_LATER.get(code, _CALLED_AT)
        numbers["calibrations"][code] = _joined(of_stills[rows], present[rows], stills.codes["set"][rows], called_at)
        # A photo has no movement, so only PEDFE can tell what that says of the grade.
        grades = stills.codes[f"{code}_grade"].to_numpy()
        rows = training & is_pedfe & np.isfinite(grades) & np.isfinite(of_stills).all(axis=1)
        numbers["intensities"][code] = _graded(of_stills[rows], grades[rows])
        numbers["intensities from points"][code] = _graded(
            movement_cue(action, action.movement(faces))[rows, None], grades[rows]
        )
    return numbers


def _graded(of_stills: np.ndarray, grades: np.ndarray) -> dict[str, Any]:
    """A line with weights that cannot be negative, which is cut off at 0 and at 5.

    Least squares would shrink the intensities towards their mean, so they are given the grades' own spread.
    """

    def intensities(numbers: np.ndarray) -> np.ndarray:
        return np.minimum(np.logaddexp(0, 4 * (of_stills @ numbers[:-1] + numbers[-1])) / 4, MAX_INTENSITY)

    def misses(numbers: np.ndarray) -> np.ndarray:
        return np.append(intensities(numbers) - grades, numbers[:-1] / _GRADE_WEIGHT_DOUBT)

    lowest = [*np.zeros(of_stills.shape[1]), -np.inf]
    numbers = least_squares(misses, [*np.full(of_stills.shape[1], 0.2), 0.5], bounds=(lowest, np.inf)).x
    *weights, bias = numbers * min(grades.std() / (intensities(numbers).std() + 1e-9), _MAX_STRETCH)
    return {"weights": np.round(weights, 3).tolist(), "bias": round(float(bias), 3)}


def _fit_allowances(stills: Stills, faces: Departures, training: np.ndarray) -> Allowances:
    """Those with which movement alone best tells the four released actions, near where they start."""
    start = np.array(list(asdict(START).values()))

    def cost(changes: np.ndarray) -> float:
        trial = replace(faces, allowed=Allowances(*start * np.exp(changes)))
        total = (changes**2).sum() / (2 * _ALLOWANCE_DOUBT**2)
        for code in CORE_ACTIONS:
            present, evidence = stills.codes[code].to_numpy(), ACTIONS[code].movement(trial).evidence
            rows = training & np.isfinite(present + evidence)
            # Rest is sometimes wrong, and then no allowance would help: a tenth of the stills are put down to that.
            score = 0.05 + 0.9 * expit(MOTION_SLOPE * (evidence[rows] / ACTIONS[code].threshold - 1))
            total -= np.log(np.where(present[rows], score, 1 - score)).sum()
        return float(total)

    bounds = [(-_FURTHEST, _FURTHEST)] * len(start)
    changes = minimize(cost, np.zeros(len(start)), method="Powell", bounds=bounds, options={"xtol": 0.02}).x
    return Allowances(*(float(f"{value:.3g}") for value in start * np.exp(changes)))


def _joined(of_stills: np.ndarray, present: np.ndarray, sets: pd.Series, called_at: float) -> dict[str, Any]:
    """Shifted so that a score of 0.5 stands for the probability `called_at`."""
    fit = fit_calibration(of_stills, present, sets.map(_WORTH).to_numpy(), _USUAL_WEIGHTS, _WEIGHT_DOUBT)
    return {"weights": list(fit.weights), "bias": round(float(fit.bias - logit(called_at)), 3)}
