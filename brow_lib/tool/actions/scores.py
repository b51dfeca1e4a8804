"""Each action's score in each frame: its appearance and its movement joined, so that 0.5 decides."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import expit

from brow_lib.tool.actions.catalogue import Action
from brow_lib.tool.actions.fitted import MOTION_SLOPE, Calibration, calibration
from brow_lib.tool.actions.movements import Departures, Displacement
from brow_lib.tool.actions.signals import SIGNAL_RATE

SERIES = ("sides", "log_odds", "intensity")  # the fields of an `Activation` that have a value for each frame
MAX_INTENSITY = 5
_HEAD_MOTION_ALLOWANCE = 0.008  # eye distances more that movement alone needs, for each degree a second of head speed
_MOVEMENT_PER_RISE = 0.4  # the cue of movement that usually goes with a rise of one log-odds in appearance
_PICTURE_SHIFT = 0.4  # log-odds; a single picture has no movement and no rise to add to its appearance
_PLAINLY_ABSENT = -6.0  # log-odds of appearance; a rise from further below, as from an open jaw, is no more of one
_PEAK_SECONDS = 3.0
_MAX_CONTRARY_MOVEMENT = 0.5  # movement the other way says little, since the rest may itself hold the action
_USUAL_NOISE = 0.04  # pixel noise, as a share of the face's contrast, that ordinary video stays under
_APPEARANCE_PENALTY = 3.0  # log-odds taken from movement alone for each that the appearance falls short by
_SILENT_SCORE = expit(-MOTION_SLOPE)  # of speech, on lips that are still
_UNMOVED_PENALTY = 3.0  # log-odds taken from a smile in talk, if the lip corners have not moved at all


@dataclass(frozen=True)
class Activation:
    """One action over one stretch. It is NaN where the action cannot be seen."""

    times: np.ndarray
    sides: np.ndarray  # in the action's unit: (frames, 2) for right and left, or (frames, 1)
    log_odds: np.ndarray  # that the action is present
    with_appearance: bool = False
    threshold: float | None = None  # only where the level is another program's reading, on that program's scale
    intensity: np.ndarray | None = None  # on FACS's scale from 0 to 5; only an AU has one
    is_learned: bool = False  # whether it was calibrated on a lab's own marks

    @property
    def level(self) -> np.ndarray:
        return self.sides.mean(axis=1, dtype=np.float32)

    @property
    def score(self) -> np.ndarray:
        return expit(self.log_odds.astype(np.float32))

    def gives_events(self, action: Action) -> bool:
        if self.is_learned:
            return True
        if self.threshold is not None:  # another program's reading
            return action.has_events
        return action.gives_events(self.with_appearance)

    def series(self) -> dict[str, np.ndarray]:
        """Those of the `SERIES` that it has."""
        series = {name: getattr(self, name) for name in SERIES}
        return {name: values for name, values in series.items() if values is not None}

    def __getitem__(self, rows: slice) -> "Activation":
        sliced: dict[str, Any] = {name: values[rows] for name, values in self.series().items()}
        return replace(self, times=self.times[rows], **sliced)

    def between(self, start: float, end: float) -> "Activation":
        """With one frame to spare on either side."""
        first, last = np.searchsorted(self.times, [start, end])
        return self[max(first - 1, 0) : last + 2]

    def share_present(self, start: float, end: float) -> float:
        """Of the frames of this time in which it can be seen; NaN if there are none."""
        first, last = np.searchsorted(self.times, [start, end]).clip(max=len(self.times) - 1)
        log_odds = self.log_odds[first : last + 1]
        seen = np.isfinite(log_odds).sum()
        return float((log_odds >= 0).sum() / seen) if seen else np.nan


def activation_of(action: Action, face: Departures, unseen: np.ndarray) -> Activation:
    """`unseen` is true for each of the signals' frames in which the action is covered or beyond its limits."""
    movement = action.movement(face)
    fitted = calibration(action.code) if f"{action.code}_appearance" in face.signals else None
    with_appearance = fitted is not None
    if fitted:
        log_odds = _joint_log_odds(action, face, movement, fitted)
    else:
        log_odds = _movement_log_odds(movement, action.threshold)

    times = face.times if movement.times is None else movement.times
    is_hidden = np.interp(times, face.times, unseen) > 0.5
    is_unknown = is_hidden | np.isnan(log_odds) | np.isnan(movement.sides).any(axis=1)
    nan_if_unknown = np.where(is_unknown, np.nan, 0)
    sides = (movement.sides + nan_if_unknown[:, None]).astype(np.float32)
    log_odds = (log_odds + nan_if_unknown).astype(np.float32)
    intensity = _intensity(action, face, movement, with_appearance)
    if intensity is not None:
        intensity = (intensity.clip(0, MAX_INTENSITY) + nan_if_unknown).astype(np.float32)
    return Activation(times, sides, log_odds, with_appearance, intensity=intensity)


def smile_in_talk(smile: Activation, speech: Activation, threshold: float) -> Activation:
    """A vowel can look like a smile, above all on full lips. So in talk the lip corners must also have moved."""
    if not smile.with_appearance:
        return smile
    shortfall = (1 - smile.level / threshold).clip(0, 1)
    talk = np.interp(np.nan_to_num(speech.score), (_SILENT_SCORE, 1), (0, 1)).astype(np.float32)
    return replace(smile, log_odds=smile.log_odds - _UNMOVED_PENALTY * talk * shortfall)


def _joint_log_odds(action: Action, face: Departures, movement: Displacement, fitted: Calibration) -> np.ndarray:
    """From appearance and movement together, within the limits that the catalogue sets for the action."""
    log_odds = fitted.apply(cues(action, face, movement))
    if face.is_picture:
        log_odds = log_odds + _PICTURE_SHIFT
    if action.min_appearance_rise is not None:
        log_odds = np.maximum(log_odds, _clean_movement(action, face, movement, action.min_appearance_rise))
    if action.min_appearance_peak is not None and not face.is_picture:
        peak = maximum_filter1d(face.signals[f"{action.code}_appearance"], round(_PEAK_SECONDS * SIGNAL_RATE))
        log_odds = np.minimum(log_odds, _APPEARANCE_PENALTY * (peak - action.min_appearance_peak))
    if action.min_movement is not None and not face.is_picture:
        log_odds = np.minimum(log_odds, _movement_log_odds(movement, action.min_movement))
    return log_odds


def _movement_log_odds(movement: Displacement, threshold: float | np.ndarray) -> np.ndarray:
    """Even odds where the evidence is at the threshold."""
    return MOTION_SLOPE * (movement.evidence / threshold - 1)


def _intensity(action: Action, face: Departures, movement: Displacement, with_appearance: bool) -> np.ndarray | None:
    if action.code == "AU45":  # no still can grade a blink, so it is graded by how far the eyes shut
        return MAX_INTENSITY * movement.sides.max(axis=1)
    from_video = calibration(action.code, "intensities")
    if with_appearance and from_video:
        return from_video.apply(cues(action, face, movement))
    from_points = calibration(action.code, "intensities from points")
    if from_points and action.gives_events(with_appearance=False):
        return from_points.apply(movement_cue(action, movement)[:, None])
    return None


def movement_cue(action: Action, movement: Displacement) -> np.ndarray:
    """The evidence in thresholds, compressed so that a slip of the tracker does not outweigh all else."""
    return np.arcsinh(movement.evidence / action.threshold)


def _clean_movement(action: Action, face: Departures, movement: Displacement, min_rise: float) -> np.ndarray:
    """Log-odds from movement alone, which on a still head finds what is too slight to crease the skin.

    The more the head moves, the more is asked, above all in a noisy picture; and the appearance must have risen by
    `min_rise`.
    """
    needed = action.threshold + _HEAD_MOTION_ALLOWANCE * face.signals["head_speed"] * _noisiness(face)
    rise = face.moved(f"{action.code}_appearance")[:, 0]
    shortfall = (min_rise - rise).clip(0)
    return _movement_log_odds(movement, needed) - _APPEARANCE_PENALTY * shortfall


def cues(action: Action, face: Departures, movement: Displacement) -> np.ndarray:
    """What a calibration weighs, as (frames, cues).

    The movement's evidence comes first, in thresholds. There follow the appearance's log-odds, which find a held
    expression, and their rise from the person's own quiet level, which sets habitual lines aside.
    """
    name = f"{action.code}_appearance"
    rise = np.maximum(face.signals[name], _PLAINLY_ABSENT) - np.maximum(face.rest[name], _PLAINLY_ABSENT)
    moved = movement_cue(action, movement).clip(-_MAX_CONTRARY_MOVEMENT)
    if movement.slips:
        moved = moved / _noisiness(face)
    if action.region == "brows" and "eyes_covered" in face.signals:  # the brows' points are measured from the eyes'
        moved = np.where(face.signals["eyes_covered"] > 0, _MOVEMENT_PER_RISE * rise, moved)
    return np.column_stack([moved, face.signals[name], rise])


def _noisiness(face: Departures) -> np.ndarray:
    """1 in ordinary video, and more where noise lets the points slip."""
    return np.maximum(face.signals.get("noise", 0) / _USUAL_NOISE, 1)
