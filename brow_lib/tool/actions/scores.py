"""Each action's score in each frame: its appearance and its movement joined, so that 0.5 decides."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import expit

from brow_lib.tool.actions.catalogue import Action
from brow_lib.tool.actions.fitted import MOTION_SLOPE, calibration
from brow_lib.tool.actions.movements import Departures, Displacement
from brow_lib.tool.actions.signals import SIGNAL_RATE

SERIES = ("sides", "log_odds", "intensity")  # the fields of an `Activation` that have a value for each frame
MAX_INTENSITY = 5
_HEAD_MOTION_ALLOWANCE = (
    0.008  # eye distances more that movement alone needs, for each degree a second of the head's motion
)
_MOVEMENT_PER_RISE = 0.4  # the cue of movement that usually goes with a rise of one log-odds in appearance
_PICTURE_SHIFT = 0.4  # log-odds; a single picture has no movement and no rise to add to its appearance
_PEAK_SECONDS = 3.0
_MAX_CONTRARY_MOVEMENT = 0.5  # movement the other way says little, since the baseline may itself hold the action
_USUAL_NOISE = 0.04  # pixel noise, as a share of the face's contrast, that ordinary video stays under
_APPEARANCE_PENALTY = 3.0  # log-odds taken from movement alone for each that the appearance falls short by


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
        return action.gives_events(self.with_appearance) if self.threshold is None else action.has_events

    def __getitem__(self, rows: slice) -> "Activation":
        series = {name: values[rows] for name in SERIES if (values := getattr(self, name)) is not None}
        return replace(self, times=self.times[rows], **series)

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
    """`unseen` is true for each of the signals' frames in which the action's region is hidden."""
    movement = action.movement(face)
    fitted = calibration(action.code) if f"{action.code}_appearance" in face.signals else None
    if fitted:
        log_odds = fitted.apply(cues(action, face, movement)) + (_PICTURE_SHIFT if face.is_picture else 0)
        if action.least_look is not None:
            log_odds = np.maximum(log_odds, _clean_movement(action, face, movement, action.least_look))
        if action.peak_look is not None and not face.is_picture:
            peak = maximum_filter1d(face.signals[f"{action.code}_appearance"], round(_PEAK_SECONDS * SIGNAL_RATE))
            log_odds = np.minimum(log_odds, _APPEARANCE_PENALTY * (peak - action.peak_look))
        if action.least_level is not None and not face.is_picture:
            log_odds = np.minimum(log_odds, MOTION_SLOPE * (movement.evidence / action.least_level - 1))
    else:
        log_odds = MOTION_SLOPE * (movement.evidence / action.threshold - 1)
    times = face.times if movement.times is None else movement.times
    hidden = (np.interp(times, face.times, unseen) > 0.5) | np.isnan(log_odds) | np.isnan(movement.sides).any(axis=1)
    blank = np.where(hidden, np.nan, 0)
    sides, log_odds = (movement.sides + blank[:, None]).astype(np.float32), (log_odds + blank).astype(np.float32)
    intensity = _intensity(action, face, movement, with_appearance=fitted is not None)
    if intensity is not None:
        intensity = (intensity.clip(0, MAX_INTENSITY) + blank).astype(np.float32)
    return Activation(times, sides, log_odds, fitted is not None, intensity=intensity)


def _intensity(action: Action, face: Departures, movement: Displacement, with_appearance: bool) -> np.ndarray | None:
    if action.code == "AU45":  # no still can grade a blink, so it is graded by how far the eyes shut
        return MAX_INTENSITY * movement.sides.max(axis=1)
    if with_appearance and (fitted := calibration(action.code, "intensities")):
        return fitted.apply(cues(action, face, movement))
    fitted = calibration(action.code, "intensities from points")
    is_validated = action.gives_events(with_appearance=False)
    return fitted.apply(movement_cue(action, movement)[:, None]) if fitted and is_validated else None


def movement_cue(action: Action, movement: Displacement) -> np.ndarray:
    """The evidence in thresholds, compressed so that a slip of the tracker does not outweigh all else."""
    return np.arcsinh(movement.evidence / action.threshold)


def _clean_movement(action: Action, face: Departures, movement: Displacement, least_look: float) -> np.ndarray:
    """Log-odds from movement alone, which on a still head finds what is too slight to crease the skin.

    The more the head moves, the more is asked, above all in a noisy picture; and the appearance must have risen by
    `least_look`.
    """
    needed = action.threshold + _HEAD_MOTION_ALLOWANCE * face.signals["head_speed"] * _noisiness(face)
    moved = MOTION_SLOPE * (movement.evidence / needed - 1)
    return moved - _APPEARANCE_PENALTY * (least_look - face.moved(f"{action.code}_appearance")[:, 0]).clip(0)


def cues(action: Action, face: Departures, movement: Displacement) -> np.ndarray:
    """What a calibration weighs, as (frames, cues).

    The movement's evidence comes first, in thresholds. There follow the appearance's log-odds, which find a held
    expression, and their rise from the person's own quiet level, which sets habitual lines aside.
    """
    name = f"{action.code}_appearance"
    moved, rise = movement_cue(action, movement), face.moved(name)[:, 0]
    moved = moved.clip(-_MAX_CONTRARY_MOVEMENT)
    if movement.slips:
        moved = moved / _noisiness(face)
    if action.region == "brows" and "eyes_covered" in face.signals:  # the brows' points are measured from the eyes'
        moved = np.where(face.signals["eyes_covered"] > 0, _MOVEMENT_PER_RISE * rise, moved)
    return np.column_stack([moved, face.signals[name], rise])


def _noisiness(face: Departures) -> np.ndarray:
    """1 in ordinary video, and more where noise lets the points slip."""
    return np.maximum(face.signals.get("noise", 0) / _USUAL_NOISE, 1)
