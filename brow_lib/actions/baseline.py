"""Finding the resting face, without trusting the first frame or the commonest expression.

For the brows and the lip corners, each moment is tried as the rest. Its cost is the sum, over the moments that depart
from it, of exp(-L / 2), where L is the log-odds that a muscle moves the face that way and not the opposite way. So a
raise held for most of a clip costs less as a raise than its remainder would as a frown. Where the track has
appearance, a moment that looks expressive is the less likely to be the rest, and where the look varies widely it
chooses alone.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from brow_lib.actions.signals import SIGNAL_RATE, is_unseen, smooth
from brow_lib.core.points import both, mean_face, mean_shape
from brow_lib.core.tracks import Source, interpolate

# Each part that finds its rest alone, with the words by which its signals are known.
PARTS = {
    "brows": ("brow",),
    "corners": ("lip_corner", "cheek", "nostril"),
    "lips": ("upper_lip", "lower_lip", "chin", "mouth_opening"),
    "lids": ("_lid_", "eye_opening"),
}
STATES = {
    "brows": ("brow_inner_height", "brow_outer_height", "brow_inner_spread"),
    "corners": ("lip_corner_spread", "lip_corner_height"),
}
LOOKS = {"brows": ("AU1", "AU2", "AU4"), "corners": ("AU12", "AU18")}  # the actions that move each

_KNOT, _CONTEXT = 10.0, 30.0  # seconds: the rest is found this often, from this much on either side
_MOMENTS = 240
_ENDS = np.array([0.8, 0.3])  # the extra weight of a short clip's first and last moment: most are cut at rest
_CLEAR_SMILE, _BROAD_SMILE = 0.1, 0.08  # eye distances: a smile worth one log-odds against rest; one that lowers brows
_OPEN_EYE, _SQUINT = 0.12, 0.05  # eye distances: the usual opening, and the narrowing worth one log-odds against rest
_PARTED = 0.02  # eye distances between the lips, at which a moment counts e times less for the jaw's rest
_TELLING_LOOK = 1.5  # log-odds; where the appearance varies by more it begins to choose the rest, and by twice it does
_LOOK_SOFTNESS = 0.7  # log-odds of appearance at which a moment counts e times less for the rest
_NO_LOOK = -4.0  # log-odds of appearance below which an action is simply absent
_MOTIONLESS = 2.5  # degrees a second; 19 in 20 of PEDFE's seated people move their heads more
_QUIET = 20  # the percentile of an action's appearance that is put down, at most, to the person's own lines


@dataclass(frozen=True)
class RestingFace:
    """One person's face at rest. It holds only numbers and text, so it can be stored as JSON."""

    signals: Mapping[str, float]  # as `find_rest` names them
    source: str  # what measured it: another tracker puts the same points elsewhere
    time: float | None = None  # seconds: a moment that shows it; None where it comes from several recordings
    is_named: bool = False  # by the user, and so to be used as it is


@dataclass(frozen=True)
class _Region:
    """A part of the face, whose state is a few lengths in eye distances."""

    near: float  # a smaller departure is still rest
    lean: Callable[[np.ndarray], np.ndarray]  # for unit departures, the log-odds of that way against the opposite
    usual: np.ndarray  # the average person's rest
    spread: np.ndarray  # how much people and trackers differ in it; infinite where it is unknown


def find_rest(signals: pd.DataFrame, source: Source, steady: bool = False) -> dict[str, np.ndarray]:
    """What each signal is at rest, in each frame. It changes slowly, or not at all if `steady`.

    `brows_yaw`, `corners_pitch` and the like are the head's pose in the moments that gave that part's rest.
    """
    windows = _Windows(len(signals), steady)
    seen = {region: 1e-6 + ~is_unseen(signals, region) for region in ("brows", "eyes", "mouth")}
    corners = _cheapest(signals, "corners", _mouth_region(), np.zeros(len(signals)), seen["mouth"], windows)
    rest = _part_at(signals, "corners", windows, corners)

    moved = _state(signals, "corners") - _state(rest, "corners")
    smiling = (moved.sum(axis=1) / np.sqrt(2)).clip(0)
    against_rest = (smiling / _CLEAR_SMILE).clip(max=2) + _squint(signals)
    unsmiling = 1 / (1 + (smiling / _BROAD_SMILE) ** 4)
    brows = _cheapest(signals, "brows", _brow_region(source), against_rest, seen["brows"] * unsmiling, windows)
    rest |= _part_at(signals, "brows", windows, brows)

    if "mouth_opening" in signals:
        closed = 1e-9 + np.exp(-np.nan_to_num(signals["mouth_opening"].to_numpy(float)).clip(0) / _PARTED)
        weights = closed * unsmiling * seen["mouth"]
        rest |= _part_at(signals, "lips", windows, [weights[at] / weights[at].sum() for at in windows.moments])
    rest |= _percentile(signals, columns_of(signals, "lids"), 60, seen["eyes"] > 0.5, windows)  # blinks only lower it
    looks = [name for name in signals if name.endswith("_appearance")]
    quiet = _percentile(signals, looks, _QUIET, np.minimum(seen["brows"], seen["mouth"]) > 0.5, windows)
    return rest | {name: np.minimum(values, rest.get(name, values)) for name, values in quiet.items()}


def columns_of(names: Iterable[str], part: str) -> list[str]:
    words = (*PARTS[part], *(f"{code}_appearance" for code in LOOKS.get(part, ())))
    return [name for name in names if any(word in name for word in words) and not name.endswith("_covered")]


def state_of(signals: Mapping[str, float], part: str) -> np.ndarray:
    """The few lengths that say what the brows or the lip corners are doing, with the sides averaged."""
    return _state({name: np.array([value]) for name, value in signals.items()}, part)[0]


class _Windows:
    """The knots at which the rest is found, and the moments that each looks at."""

    def __init__(self, count: int, steady: bool) -> None:
        reach = count if steady else _CONTEXT * SIGNAL_RATE
        self.count = count
        self.knots = np.linspace(0, count - 1, int(count / SIGNAL_RATE / _KNOT) + 1 if count > reach else 1)
        self.moments = [
            np.unique(np.linspace(max(0, knot - reach), min(count - 1, knot + reach), _MOMENTS).round().astype(int))
            for knot in self.knots
        ]

    def spread(self, names: Iterable[str], at_knots: list[np.ndarray]) -> dict[str, np.ndarray]:
        values = interpolate(self.knots, np.array(at_knots), np.arange(self.count))
        return dict(zip(names, values.T.astype(np.float32), strict=True))


def _brow_region(source: Source) -> _Region:
    def lean(way: np.ndarray) -> np.ndarray:
        inner, outer, spread = np.moveaxis(way, -1, 0)
        # A raise lifts the outer brow as much as the inner. A frown ends with the inner ends rising and parting.
        upwards = np.tanh(4 * (inner + outer))
        return 1.8 * upwards + 3 * (outer - inner) * np.minimum(1, np.abs(inner + outer)) - 4 * spread

    if source.has_mesh_points:  # midway between the London Set's average and PEDFE's
        return _Region(0.02, lean, np.array([0.33, 0.22, 0.22]), np.array([0.075, 0.1, 0.075]))
    if source is Source.LANDMARKS_68:  # along the brow's upper edge, and moved as a whole by a shape model
        inner, outer, eye = mean_face()["vertices"][[336, 300, 362]]
        usual = np.array([eye[1] - inner[1], eye[1] - outer[1], inner[0]])
        return _Region(0.02, lambda way: 0.4 * lean(way), usual, np.array([0.08, 0.1, 0.07]))
    return _Region(0.02, lean, np.zeros(3), np.full(3, np.inf))


def _mouth_region() -> _Region:
    """Speech and an open jaw move the corners outwards or upwards too, but seldom both."""

    def lean(way: np.ndarray) -> np.ndarray:
        return 2.5 * np.sign(way[..., 0]) * (2 * way.prod(axis=-1)).clip(0)

    return _Region(0.035, lean, mean_shape(("left_lip_corner",))[0, :2], np.array([0.05, np.inf]))


def _state(signals: pd.DataFrame | Mapping[str, np.ndarray], part: str) -> np.ndarray:
    return np.column_stack([np.mean([signals[name] for name in both(length)], axis=0) for length in STATES[part]])


def _expressive(signals: pd.DataFrame, part: str) -> np.ndarray:
    """Log-odds against rest from how far each of the part's actions looks stronger than at its quietest.

    It counts less on a motionless head, whose points are exact.
    """
    looks = [np.nan_to_num(signals[name]) for code in LOOKS[part] if (name := f"{code}_appearance") in signals]
    louder = (look - max(np.percentile(look, 5), _NO_LOOK) for look in looks)
    worth = min(1.0, signals["head_speed"].mean() / _MOTIONLESS)
    return worth * sum((look.clip(0) for look in louder), np.zeros(len(signals)))


def _squint(signals: pd.DataFrame) -> np.ndarray:
    """Log-odds against rest from narrowed eyes."""
    if not set(both("upper_lid_height", "lower_lid_height")) <= set(signals):
        return np.zeros(len(signals))
    upper = signals[list(both("upper_lid_height"))].to_numpy().mean(axis=1)
    lower = signals[list(both("lower_lid_height"))].to_numpy().mean(axis=1)
    return np.nan_to_num((_OPEN_EYE - upper + lower) / _SQUINT).clip(0, 1.5)


def _part_at(signals: pd.DataFrame, part: str, windows: _Windows, weights: list[np.ndarray]) -> dict[str, np.ndarray]:
    names = columns_of(signals, part)
    values = signals[[*names, "yaw", "pitch"]].to_numpy()
    means = [own @ values[moments] for own, moments in zip(weights, windows.moments, strict=True)]
    return windows.spread([*names, f"{part}_yaw", f"{part}_pitch"], means)


def _percentile(
    signals: pd.DataFrame, names: list[str], share: float, seen: np.ndarray, windows: _Windows
) -> dict[str, np.ndarray]:
    if not names:
        return {}
    values = signals[names].to_numpy()
    usable = [moments[seen[moments]] if seen[moments].any() else moments for moments in windows.moments]
    return windows.spread(names, [np.percentile(values[moments], share, axis=0) for moments in usable])


def _cheapest(
    signals: pd.DataFrame,
    part: str,
    region: _Region,
    against_rest: np.ndarray,
    rest_weight: np.ndarray,
    windows: _Windows,
) -> list[np.ndarray]:
    """For each window, the weights of its moments in the part's rest.

    `against_rest` is each frame's log-odds against rest, from what the other parts are doing.
    `rest_weight` is low in a frame in which this part is hidden or dragged along, since that tells little of its rest.
    """
    state, pose = _state(signals, part).astype(float), signals[["yaw", "pitch"]].to_numpy()
    speed = smooth(np.linalg.norm(np.diff(state, axis=0, prepend=state[:1]), axis=1) * SIGNAL_RATE, 0.1)
    stillness = rest_weight * (0.2 + 1 / (1 + (speed / (3 * region.near)) ** 2))
    region = replace(region, near=float(np.clip(2 * _wander(state), region.near, 3 * region.near)))
    look, found = _expressive(signals, part), []
    against_rest = against_rest + look
    for moments in windows.moments:
        weights = stillness[moments] / stillness[moments].sum()
        weights[[0, -1]] += _ENDS * min(1, 4 * SIGNAL_RATE / len(state))
        trust = np.clip(np.ptp(np.percentile(look[moments], [5, 95])) / _TELLING_LOOK - 1, 0, 1)
        by_look = weights * np.exp((against_rest[moments].min() - against_rest[moments]) / _LOOK_SOFTNESS)
        found.append(trust * by_look / by_look.sum())
        if trust < 1:
            by_movement = _resting_weights(state[moments], pose[moments], against_rest[moments], weights, region)
            found[-1] += (1 - trust) * by_movement
    return found


def _wander(state: np.ndarray) -> float:
    """How far the state moves in a quiet second. Counted as departures, that would make a rare low moment the rest.

    A short clip may be movement throughout, so the estimate comes in between 5 and 15 seconds of recording.
    """
    lag, trust = round(SIGNAL_RATE), min(1.0, (len(state) / SIGNAL_RATE - 5) / 10)
    return trust * float(np.percentile(np.linalg.norm(state[lag:] - state[:-lag], axis=1), 30)) if trust > 0 else 0.0


def _resting_weights(
    states: np.ndarray, poses: np.ndarray, against_rest: np.ndarray, weights: np.ndarray, region: _Region
) -> np.ndarray:
    """Weights, summing to 1, of the moments that are like the cheapest."""
    departure = states - states[:, None]  # from each candidate to each moment
    size = np.linalg.norm(departure, axis=2) + 1e-9
    strangeness = against_rest + (((states - region.usual) / region.spread) ** 2).sum(axis=1) / 2
    # The state that is further from the average person's rest is likelier to be the action.
    odds = region.lean(departure / size[..., None]) + (strangeness - strangeness[:, None]).clip(-3, 3)
    turned = np.linalg.norm(poses - poses[:, None], axis=2)
    away = 1 - np.exp(-((size / (region.near + 0.002 * turned)) ** 2))
    best = ((away * np.exp(-odds / 2) + 0.01 * turned) @ weights).argmin()
    like = weights * np.exp(-((size[best] / (0.6 * region.near)) ** 2) - (turned[best] / 8) ** 2)
    return like / like.sum()
