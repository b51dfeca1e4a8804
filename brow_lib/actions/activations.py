"""How strongly each action is shown at each moment, and how much of that the head's motion could explain.

Lengths are in eye distances. The allowances were set by eye on BUHMAP, Libras and warped photos.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from brow_lib.actions.rest import Region, at_rest, brow_region, mouth_region
from brow_lib.core.points import both
from brow_lib.core.tracks import Track

_BROW_STATE = ("brow_inner_height", "brow_outer_height", "brow_inner_spread")
_MOUTH_STATE = ("lip_corner_spread", "lip_corner_height")
_POSE_LEAK = 0.002  # eye distances a degree of turn: what a depth error of 7 mm gives
_CLEAR_SMILE, _BROAD_SMILE = 0.1, 0.08  # a smile that counts one log-odds against rest; one that lowers the brows
_OPEN_EYE, _SQUINT = 0.12, 0.05  # the usual opening, and the narrowing that counts one log-odds against rest
_SLACK = 0.01  # what tracking noise may take from a movement
_OUTER_SHARE = 0.7  # the worth of the outer brow's drop in a frown, against the inner end's
_DRAG = 3  # either end of a brow drags the other a third of the way
_SLIP = 0.08  # how far flow slips along a brow, as a share of the smile
_ONE_SIDE = 0.7  # the worth of one side moving alone: errors of pose push the sides apart


@dataclass(frozen=True)
class Activation:
    """One action over one stretch, in eye distances from rest."""

    times: np.ndarray
    sides: np.ndarray  # (frames, 2): right and left
    evidence: np.ndarray  # what is left after allowing for pose and for other actions

    @property
    def level(self) -> np.ndarray:
        return self.sides.mean(axis=1)


class Departures:
    """How far the brows and lip corners are from rest over one stretch, each as (frames, 2) for right and left.

    `neutral` is the signals of a face known to be at rest.
    """

    def __init__(self, signals: pd.DataFrame, track: Track, neutral: pd.Series | None = None) -> None:
        self.signals = signals
        self.is_flow = track.source.has_mesh_points
        # A smile lifts and widens the nose, by which the head's pose is judged: partly, or wholly without its tip.
        self.nose_lift, self.nose_flare = (0.2, 0.0) if "nose_tip" in track.names else (0.8, 0.15)

        nothing, everything = np.zeros(len(signals)), np.ones(len(signals))
        mouth, self.mouth_turn = _from_rest(signals, _MOUTH_STATE, mouth_region(), nothing, everything, neutral)
        self.lip_spread, self.lip_height = mouth
        self.lip_pull = (self.lip_spread + self.lip_height) / np.sqrt(2)
        self.smiling = self.lip_pull.mean(axis=1, keepdims=True).clip(0)

        against_rest = (self.smiling[:, 0] / _CLEAR_SMILE).clip(max=2) + _squint(signals)
        rest_weight = 1 / (1 + (self.smiling[:, 0] / _BROAD_SMILE) ** 4)
        brows, turn = _from_rest(signals, _BROW_STATE, brow_region(track.source), against_rest, rest_weight, neutral)
        self.inner, self.outer, self.spread = brows
        self.yaw_leak, self.pitch_leak = _POSE_LEAK * np.abs(turn).T[..., None]
        self.upward_leak = _POSE_LEAK * turn[:, 1:].clip(0)

    def activation(self, sides: np.ndarray, evidence: np.ndarray) -> Activation:
        return Activation(self.signals.index.to_numpy(), sides.astype(np.float32), evidence.astype(np.float32))


def inner_raise(face: Departures) -> Activation:
    sure_inner, sure_outer = _sure_raises(face)
    return face.activation(face.inner, _either_side(np.minimum(sure_inner, _DRAG * face.inner - sure_outer)))


def outer_raise(face: Departures) -> Activation:
    sure_inner, sure_outer = _sure_raises(face)
    return face.activation(face.outer, _either_side(np.minimum(sure_outer, _DRAG * face.outer - sure_inner)))


def brow_lowering(face: Departures) -> Activation:
    # Where AU1 holds the inner end up, the lowering shows only at the outer end.
    outer_drop = -_OUTER_SHARE * face.outer
    lowering = np.maximum(-face.inner, outer_drop).clip(0)
    allowance = face.yaw_leak + face.pitch_leak / 2 + face.nose_lift * face.smiling
    sure_lowering = (np.maximum(-face.inner, outer_drop - face.pitch_leak) - allowance).clip(0)
    drawn = -face.spread
    if face.is_flow:  # it can slip along a brow, so one drawn inwards counts only if the other is too
        drawn = np.minimum(drawn, 2 * drawn[:, ::-1].clip(0) + _SLACK) - _SLIP * face.smiling
    sure_drawn = drawn - face.yaw_leak / 2 - face.nose_flare * face.smiling
    return face.activation(lowering - face.spread, _either_side(sure_drawn + sure_lowering))


def smile(face: Departures) -> Activation:
    """The corners must move both outwards and upwards: speech seldom does both."""
    both_ways = 2 * np.minimum(face.lip_spread, face.lip_height + _SLACK)
    allowance = _POSE_LEAK / 2 * np.abs(face.mouth_turn).sum(axis=1)
    return face.activation(face.lip_pull, _either_side(np.minimum(face.lip_pull, both_ways)) - allowance)


def _sure_raises(face: Departures) -> tuple[np.ndarray, np.ndarray]:
    """The rise of the inner and of the outer brow that the head's pose cannot explain."""
    outer_leak = face.yaw_leak + face.pitch_leak
    # Against a frown the inner brow rises little, and AU1 shows as the brow's slant.
    slant = np.minimum((-face.outer - outer_leak).clip(0), 2 * face.inner.clip(0))
    return face.inner + slant - face.pitch_leak, face.outer - outer_leak - face.upward_leak


def _squint(signals: pd.DataFrame) -> np.ndarray:
    """Log-odds against rest from narrowed eyes."""
    if not set(both("upper_lid_height", "lower_lid_height")) <= set(signals):
        return np.zeros(len(signals))
    upper = signals[list(both("upper_lid_height"))].to_numpy().mean(axis=1)
    lower = signals[list(both("lower_lid_height"))].to_numpy().mean(axis=1)
    return np.nan_to_num((_OPEN_EYE - upper + lower) / _SQUINT).clip(0, 1.5)


def _either_side(sides: np.ndarray) -> np.ndarray:
    alone = _ONE_SIDE * sides.max(axis=1) + (1 - _ONE_SIDE) * sides.min(axis=1).clip(max=0)
    return np.maximum(sides.mean(axis=1), alone)


def _from_rest(
    signals: pd.DataFrame,
    parts: tuple[str, ...],
    region: Region,
    against_rest: np.ndarray,
    rest_weight: np.ndarray,
    neutral: pd.Series | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Each part's (frames, 2) departure from rest, and the head's from its pose at rest."""
    own = signals[[*both(*parts), "yaw", "pitch"]]
    state = own.to_numpy(float)[:, :-2].reshape(len(own), -1, 2).mean(axis=2)
    rest = at_rest(own, state, region, against_rest, rest_weight) if neutral is None else neutral[own.columns]
    moved = own.to_numpy() - rest.to_numpy(float)
    return moved[:, :-2].reshape(len(own), -1, 2).transpose(1, 0, 2), moved[:, -2:]
