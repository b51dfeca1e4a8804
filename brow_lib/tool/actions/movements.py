"""What the points say of each action unit: how far its part has moved, and how much of that nothing else explains.

Lengths are in eye distances. `face.allowed` holds the fitted allowances.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from brow_lib.core.points import both
from brow_lib.core.tracks import Track
from brow_lib.tool.actions.fitted import Allowances, allowances

# PEDFE's heads barely move, so what concerns the pose is not fitted on it.
_POSE_LEAK = 0.002  # eye distances a degree of turn: what a depth error of 7 mm gives
_ONE_SIDE = 0.7  # the worth of one side moving alone, since errors of pose push the sides apart; chosen on BUHMAP
# Without the nose's tip the pose rests on the nostrils, which a smile lifts and parts by these shares of itself.
_NOSTRIL_LIFT = 0.8
_NOSTRIL_FLARE = 0.15
# Points lag behind a head that turns fast, and the brows then seem to close in. Chosen on BUHMAP's nods and shakes.
_CALM_HEAD_SPEED = 10.0  # degrees a second, up to which they keep pace
_LAG = 0.0007  # eye distances at most, for each degree a second more
_OUTER_LEVEL = 0.7  # the share of the outer brow's drop that counts in AU4's level; it defines the amplitude
_JITTER_GAP = 3  # deviations of noise by which closed lips may seem apart
_LEAST_OPENING = 0.03  # eye distances; eyes whose usual opening is less are shut throughout


@dataclass(frozen=True)
class Displacement:
    """What the points say of one action, in the action's unit."""

    sides: np.ndarray  # (frames, 2) for right and left, or (frames, 1) on the midline: the distance from rest
    evidence: np.ndarray  # what is left of it after allowing for pose and for other actions
    times: np.ndarray | None = None  # where they are not the signals' own
    slips: bool = False  # whether pixel noise can make its points slide as the action would


@dataclass(frozen=True)
class Departures:
    """Lengths are in eye distances, each as (frames, 2) for right and left unless it lies on the midline."""

    track: Track  # the stretch's own frames
    times: np.ndarray
    signals: Mapping[str, np.ndarray]
    rest: Mapping[str, np.ndarray]
    allowed: Allowances = field(default_factory=allowances)

    is_picture: bool = False  # the whole input is one frame, and not merely this stretch

    def moved(self, name: str) -> np.ndarray:
        names = (name,) if name in self.signals else both(name)
        return np.column_stack([self.signals[side] - self.rest[side] for side in names])

    def turned(self, part: str) -> np.ndarray:
        """The head's yaw and pitch, in degrees from where they were when the part was at rest."""
        return np.column_stack([self.signals[axis] - self.rest[f"{part}_{axis}"] for axis in ("yaw", "pitch")])

    @cached_property
    def inner(self) -> np.ndarray:
        return self.moved("brow_inner_height")

    @cached_property
    def outer(self) -> np.ndarray:
        return self.moved("brow_outer_height")

    @cached_property
    def lip_pull(self) -> np.ndarray:
        """The corners' movement outwards and upwards."""
        return (self.moved("lip_corner_spread") + self.moved("lip_corner_height")) / np.sqrt(2)

    @cached_property
    def smiling(self) -> np.ndarray:
        return self.lip_pull.mean(axis=1, keepdims=True).clip(0)


def inner_raise(face: Departures) -> Displacement:
    sure_inner, sure_outer = _sure_raises(face)
    beyond_drag = face.inner / face.allowed.drag - sure_outer
    return Displacement(face.inner, _either_side(np.minimum(sure_inner, beyond_drag)))


def outer_raise(face: Departures) -> Displacement:
    sure_inner, sure_outer = _sure_raises(face)
    beyond_drag = face.outer / face.allowed.drag - sure_inner
    return Displacement(face.outer, _either_side(np.minimum(sure_outer, beyond_drag)))


def brow_lowering(face: Departures) -> Displacement:
    allowed = face.allowed
    yaw_leak, pitch_leak = _pose_leaks(face, "brows")
    if "nose_tip" in face.track.names:
        lift = allowed.nose_lift
        flare = 0.0
    else:
        lift = _NOSTRIL_LIFT
        flare = _NOSTRIL_FLARE

    # Where AU1 holds the inner end up, the lowering shows only at the outer end.
    outer_drop = -allowed.outer_share * face.outer
    lowering = np.maximum(-face.inner, -_OUTER_LEVEL * face.outer).clip(0)
    allowance = yaw_leak + pitch_leak / 2 + lift * face.smiling
    sure_lowering = (np.maximum(-face.inner, outer_drop - pitch_leak) - allowance).clip(0)

    drawn_in = -face.moved("brow_inner_spread")
    sure_drawn_in = drawn_in
    if face.track.source.has_mesh_points:  # flow can slip along a brow, so one drawn in counts only if the other is too
        other_brow = drawn_in[:, ::-1].clip(0)
        sure_drawn_in = np.minimum(drawn_in, 2 * other_brow + allowed.slack) - allowed.slip * face.smiling
    sure_drawn_in = sure_drawn_in - yaw_leak / 2 - flare * face.smiling

    lag = _LAG * (face.signals["head_speed"] - _CALM_HEAD_SPEED).clip(0)
    evidence = _either_side(sure_drawn_in + sure_lowering) - lag
    return Displacement(lowering + drawn_in, evidence, slips=True)


def smile(face: Departures) -> Displacement:
    """The corners must move both outwards and upwards: speech seldom does both."""
    both_ways = 2 * np.minimum(face.moved("lip_corner_spread"), face.moved("lip_corner_height") + face.allowed.slack)
    allowance = _pose_leaks(face, "corners").mean(axis=0)[:, 0]
    evidence = _either_side(np.minimum(face.lip_pull, both_ways)) - allowance
    return Displacement(face.lip_pull, evidence)


def upper_lid_raise(face: Departures) -> Displacement:
    return _without_allowance(face.moved("upper_lid_height"))


def cheek_raise(face: Departures) -> Displacement:
    return _without_allowance(face.moved("cheek_height"))


def lid_tightening(face: Departures) -> Displacement:
    return _without_allowance(face.moved("lower_lid_height"))


def nose_wrinkle(face: Departures) -> Displacement:
    rise = face.moved("nostril_height")
    return Displacement(rise, (rise - face.smiling / 2).mean(axis=1))


def upper_lip_raise(face: Departures) -> Displacement:
    rise = face.moved("upper_lip_height")
    return Displacement(rise, (rise - face.smiling / 2)[:, 0])


def corner_depression(face: Departures) -> Displacement:
    """Against the middle of the lips, since a dropping jaw lowers the corners too."""
    middle = (face.moved("upper_lip_inner_height") + face.moved("lower_lip_inner_height")) / 2
    return _without_allowance(middle - face.moved("lip_corner_height"))


def dimple(face: Departures) -> Displacement:
    """The corners tighten outwards, further than a smile of their height would take them."""
    spread = face.moved("lip_corner_spread")
    return Displacement(spread, _either_side(spread - face.moved("lip_corner_height").clip(0)))


def lip_stretch(face: Departures) -> Displacement:
    """The corners move outwards and somewhat down."""
    return _without_allowance(face.moved("lip_corner_spread") - face.moved("lip_corner_height") / 2)


def chin_raise(face: Departures) -> Displacement:
    rise = face.moved("lower_lip_height")
    return Displacement(rise, (rise - face.smiling / 2)[:, 0])


def pucker(face: Departures) -> Displacement:
    return _without_allowance(-face.moved("lip_corner_spread"))


def lip_press(face: Departures) -> Displacement:
    return _without_allowance(face.moved("lower_lip_height") - face.moved("upper_lip_height"))


def lips_part(face: Departures) -> Displacement:
    """From closed lips, whatever the person's rest. The level is as if the lips were of the usual fullness."""
    gap = face.signals["mouth_opening"]
    level = (gap - face.signals["extra_gap"]).clip(0)
    return Displacement(level[:, None], gap - _JITTER_GAP * face.signals["jitter"])


def jaw_drop(face: Departures) -> Displacement:
    """The level is the chin's fall. The lips' gap is better evidence, less what a smile bares of the teeth."""
    gap = face.signals["mouth_opening"][:, None]
    evidence = (gap - face.smiling / 2)[:, 0]
    # Without the eyes and the nose, as under a headset, the mesh stretches the mouth by half, and a smile looks agape.
    is_unscaled = (face.signals.get("eyes_covered", 0) > 0) & (face.signals.get("cheeks_covered", 0) > 0)
    return Displacement(-face.moved("chin_height"), np.where(is_unscaled, np.nan, evidence))


def eye_closure(face: Departures) -> Displacement:
    """The share of each eye's opening that is lost. The lids' points say how the eyes differ."""
    lids = face.moved("upper_lid_height") - face.moved("lower_lid_height")
    openings = face.signals["eye_opening"][:, None] + lids - lids.mean(axis=1, keepdims=True)
    return _without_allowance(1 - openings / face.rest["eye_opening"][:, None].clip(_LEAST_OPENING))


def _without_allowance(sides: np.ndarray) -> Displacement:
    return Displacement(sides, sides.mean(axis=1))


def _pose_leaks(face: Departures, part: str) -> np.ndarray:
    """What the head's yaw and its pitch could have added to a length, each as (frames, 1)."""
    return _POSE_LEAK * np.abs(face.turned(part)).T[..., None]


def _sure_raises(face: Departures) -> tuple[np.ndarray, np.ndarray]:
    """The rise of the inner and of the outer brow that the head's pose cannot explain."""
    yaw_leak, pitch_leak = _pose_leaks(face, "brows")
    outer_leak = yaw_leak + pitch_leak
    upward_leak = _POSE_LEAK * face.turned("brows")[:, 1:].clip(0)
    # Against a frown the inner brow rises little, and AU1 shows as the brow's slant.
    slant = np.minimum((-face.outer - outer_leak).clip(0), 2 * face.inner.clip(0))
    sure_inner = face.inner + slant - pitch_leak
    sure_outer = face.outer - outer_leak - upward_leak
    return sure_inner, sure_outer


def _either_side(sides: np.ndarray) -> np.ndarray:
    alone = _ONE_SIDE * sides.max(axis=1) + (1 - _ONE_SIDE) * sides.min(axis=1).clip(max=0)
    return np.maximum(sides.mean(axis=1), alone)
