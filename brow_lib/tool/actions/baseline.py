"""Finding the baseline, the neutral face, without trusting the first frame or the commonest expression.

The brows and the lip corners each have their own, which is a weighted mean of still moments. Where appearance varies
widely, those that look least expressive weigh most. Otherwise those weigh most from which the rest of the recording is
best explained as muscle activity: a raise that is held for most of a clip is likelier than a frown in the remainder.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from brow_lib.core.points import both, mean_face, mean_shape
from brow_lib.core.tracks import Source, interpolate
from brow_lib.tool.actions.signals import SIGNAL_RATE, is_unseen, smooth

# Each part that has a baseline of its own, with the words by which its signals are known.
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
LOOKS = {"brows": ("AU1", "AU2", "AU4"), "corners": ("AU12", "AU15", "AU18")}  # the actions that move each


@dataclass(frozen=True)
class BaselineSettings:
    """Lengths are in eye distances. Chosen on BUHMAP, the coded stills and two thirds of `make repeatability`."""

    interval: float = 10.0  # seconds: in a long recording the baseline is found this often,
    context: float = 30.0  # from this much on either side,
    moments: int = 240  # at this many moments
    end_weights: tuple[float, float] = (0.8, 0.3)  # added to a short clip's first and last moment: most are cut at rest
    still_speed: float = 3.0  # the part's tolerances a second, at which a moment has about half its weight
    moving_weight: float = 0.2  # the weight that is left to a moment however fast it moves
    cost_softness: float = 0.3  # the cost by which a candidate is e times less likely
    look_softness: float = 0.55  # the same in log-odds of appearance
    telling_look: float = 1.5  # log-odds; where appearance varies by more it begins to decide, and by twice it does
    absent_look: float = -4.0  # log-odds of appearance below which an action is simply absent
    motionless: float = 2.5  # degrees a second; 19 in 20 of PEDFE's seated people move their heads more
    pose_tolerance: float = 0.002  # added to a part's tolerance for each degree between two moments' poses
    pose_cost: float = 0.01  # for each such degree, so that the baseline has the usual pose
    like_pose: float = 8.0  # degrees within which moments are averaged
    clear_smile: float = 0.1  # a smile that is worth one log-odds against the brows being at rest
    broad_smile: float = 0.08  # a smile that drags the brows and the jaw along
    open_eye: float = 0.12  # the usual gap between the lids
    squint: float = 0.05  # a narrowing of it that is worth one log-odds against the brows being at rest
    parted_lips: float = 0.02  # a gap at which a moment counts e times less for the jaw's baseline
    lids_percentile: float = 60  # blinks only lower the lids
    quiet_percentile: float = 20  # of an action's appearance, which is put down at most to the person's own lines


SETTINGS = BaselineSettings()


@dataclass(frozen=True)
class RestingFace:
    """One person's baseline. It holds only numbers and text, so it can be stored as JSON."""

    signals: Mapping[str, float]  # as `find_rest` names them
    source: str  # what measured it: another tracker puts the same points elsewhere
    time: float | None = None  # seconds: a moment that shows it; None where it comes from several recordings
    is_named: bool = False  # by the user, and so to be used as it is


@dataclass(frozen=True)
class _Anatomy:
    """What is known beforehand of a part of the face, whose state is a few lengths in eye distances."""

    tolerance: float  # a smaller displacement is still rest
    pull: Callable[
        [np.ndarray], np.ndarray
    ]  # for directions, the log-odds that a muscle pulls so and not the other way
    usual: np.ndarray  # the average person's baseline
    spread: np.ndarray  # how much people and trackers differ in it; infinite where it is unknown


def find_rest(signals: pd.DataFrame, source: Source, steady: bool = False) -> dict[str, np.ndarray]:
    """Each signal's baseline in each frame. It changes slowly, or not at all if `steady`.

    `brows_yaw`, `corners_pitch` and the like are the head's pose in the moments that gave that part's baseline.
    """
    windows = _Windows(len(signals), steady)
    seen = {region: 1e-6 + ~is_unseen(signals, region) for region in ("brows", "eyes", "mouth")}
    corners = _resting_moments(signals, "corners", _corners_anatomy(), np.zeros(len(signals)), seen["mouth"], windows)
    rest = _part_at(signals, "corners", windows, corners)

    smile = ((_state(signals, "corners") - _state(rest, "corners")).sum(axis=1) / np.sqrt(2)).clip(0)
    against_rest = (smile / SETTINGS.clear_smile).clip(max=2) + _squint(signals)
    unsmiling = 1 / (1 + (smile / SETTINGS.broad_smile) ** 4)
    brows = _resting_moments(signals, "brows", _brows_anatomy(source), against_rest, seen["brows"] * unsmiling, windows)
    rest |= _part_at(signals, "brows", windows, brows)

    if "mouth_opening" in signals:
        gap = np.nan_to_num(signals["mouth_opening"].to_numpy(float)).clip(0)
        weights = (1e-9 + np.exp(-gap / SETTINGS.parted_lips)) * unsmiling * seen["mouth"]
        rest |= _part_at(signals, "lips", windows, [weights[at] / weights[at].sum() for at in windows.moments])
    looks = [name for name in signals if name.endswith("_appearance")]
    is_clear = np.minimum(seen["brows"], seen["mouth"]) > 0.5
    quiet = _percentile(signals, looks, SETTINGS.quiet_percentile, is_clear, windows)
    rest |= {name: np.minimum(values, rest.get(name, values)) for name, values in quiet.items()}
    return rest | _open_eyes(signals, seen["eyes"] > 0.5, windows)


def columns_of(names: Iterable[str], part: str) -> list[str]:
    words = (*PARTS[part], *(f"{code}_appearance" for code in LOOKS.get(part, ())))
    return [name for name in names if any(word in name for word in words) and not name.endswith("_covered")]


def state_of(signals: Mapping[str, float], part: str) -> np.ndarray:
    """The few lengths that say what the brows or the lip corners are doing, with the sides averaged."""
    return _state({name: np.array([value]) for name, value in signals.items()}, part)[0]


class _Windows:
    """The frames at which the baseline is found, and the moments that each looks at."""

    def __init__(self, count: int, steady: bool) -> None:
        reach = count if steady else SETTINGS.context * SIGNAL_RATE
        self.count = count
        self.knots = np.linspace(0, count - 1, int(count / SIGNAL_RATE / SETTINGS.interval) + 1 if count > reach else 1)
        bounds = ((max(0, knot - reach), min(count - 1, knot + reach)) for knot in self.knots)
        self.moments = [np.unique(np.linspace(*ends, SETTINGS.moments).round().astype(int)) for ends in bounds]

    def spread(self, names: Iterable[str], at_knots: list[np.ndarray]) -> dict[str, np.ndarray]:
        values = interpolate(self.knots, np.array(at_knots), np.arange(self.count))
        return dict(zip(names, values.T.astype(np.float32), strict=True))


def _brows_anatomy(source: Source) -> _Anatomy:
    def pull(direction: np.ndarray) -> np.ndarray:
        inner, outer, spread = np.moveaxis(direction, -1, 0)
        # A raise lifts the outer brow as much as the inner. A frown ends with the inner ends rising and parting.
        upwards = np.tanh(4 * (inner + outer))
        return 1.8 * upwards + 3 * (outer - inner) * np.minimum(1, np.abs(inner + outer)) - 4 * spread

    if source.has_mesh_points:  # midway between the London Set's average and PEDFE's
        return _Anatomy(0.02, pull, np.array([0.33, 0.22, 0.22]), np.array([0.075, 0.1, 0.075]))
    if source is Source.LANDMARKS_68:  # along the brow's upper edge, and moved as a whole by a shape model
        inner, outer, eye = mean_face()["vertices"][[336, 300, 362]]
        usual = np.array([eye[1] - inner[1], eye[1] - outer[1], inner[0]])
        return _Anatomy(0.02, lambda direction: 0.4 * pull(direction), usual, np.array([0.08, 0.1, 0.07]))
    return _Anatomy(0.02, pull, np.zeros(3), np.full(3, np.inf))


def _corners_anatomy() -> _Anatomy:
    """Speech and an open jaw move the corners outwards or upwards too, but seldom both."""

    def pull(direction: np.ndarray) -> np.ndarray:
        return 2.5 * np.sign(direction[..., 0]) * (2 * direction.prod(axis=-1)).clip(0)

    return _Anatomy(0.035, pull, mean_shape(("left_lip_corner",))[0, :2], np.array([0.05, np.inf]))


def _state(signals: pd.DataFrame | Mapping[str, np.ndarray], part: str) -> np.ndarray:
    return np.column_stack([np.mean([signals[name] for name in both(length)], axis=0) for length in STATES[part]])


def _expressiveness(signals: pd.DataFrame, part: str) -> np.ndarray:
    """Log-odds against rest, from how far each of the part's actions looks stronger than at its weakest.

    It counts less on a motionless head, whose points are exact.
    """
    looks = [np.nan_to_num(signals[name]) for code in LOOKS[part] if (name := f"{code}_appearance") in signals]
    rises = (look - max(np.percentile(look, 5), SETTINGS.absent_look) for look in looks)
    weight = min(1.0, signals["head_speed"].mean() / SETTINGS.motionless)
    return weight * sum((rise.clip(0) for rise in rises), np.zeros(len(signals)))


def _squint(signals: pd.DataFrame) -> np.ndarray:
    """Log-odds against rest from narrowed eyes."""
    if not set(both("upper_lid_height", "lower_lid_height")) <= set(signals):
        return np.zeros(len(signals))
    upper = signals[list(both("upper_lid_height"))].to_numpy().mean(axis=1)
    lower = signals[list(both("lower_lid_height"))].to_numpy().mean(axis=1)
    return np.nan_to_num((SETTINGS.open_eye - upper + lower) / SETTINGS.squint).clip(0, 1.5)


def _open_eyes(signals: pd.DataFrame, is_seen: np.ndarray, windows: _Windows) -> dict[str, np.ndarray]:
    """The lids' baseline is from frames in which the eyes do not look shut. If they always do, it is the usual one."""
    is_open = is_seen & ~(np.asarray(signals.get("AU43_appearance", -np.inf)) > 0)
    rest = _percentile(signals, columns_of(signals, "lids"), SETTINGS.lids_percentile, is_open, windows)
    if "AU43_appearance" in signals and "eye_opening" in rest and is_open.mean() < is_seen.mean() / 2:
        rest["eye_opening"] = np.maximum(rest["eye_opening"], SETTINGS.open_eye)
        rest["AU43_appearance"] = np.full(len(signals), SETTINGS.absent_look, np.float32)
    return rest


def _part_at(signals: pd.DataFrame, part: str, windows: _Windows, weights: list[np.ndarray]) -> dict[str, np.ndarray]:
    names = columns_of(signals, part)
    values = signals[[*names, "yaw", "pitch"]].to_numpy()
    means = [of_window @ values[moments] for of_window, moments in zip(weights, windows.moments, strict=True)]
    return windows.spread([*names, f"{part}_yaw", f"{part}_pitch"], means)


def _percentile(
    signals: pd.DataFrame, names: list[str], share: float, seen: np.ndarray, windows: _Windows
) -> dict[str, np.ndarray]:
    if not names:
        return {}
    values = signals[names].to_numpy()
    usable = [moments[seen[moments]] if seen[moments].any() else moments for moments in windows.moments]
    return windows.spread(names, [np.percentile(values[moments], share, axis=0) for moments in usable])


def _resting_moments(
    signals: pd.DataFrame, part: str, anatomy: _Anatomy, against_rest: np.ndarray, trust: np.ndarray, windows: _Windows
) -> list[np.ndarray]:
    """For each window, the weights of its moments in the part's baseline.

    `against_rest` is each frame's log-odds against rest, from what the other parts are doing. `trust` is low in a frame
    in which this part is hidden or dragged along, since that tells little of its baseline.
    """
    state, pose = _state(signals, part).astype(float), signals[["yaw", "pitch"]].to_numpy()
    speed = smooth(np.linalg.norm(np.diff(state, axis=0, prepend=state[:1]), axis=1) * SIGNAL_RATE, 0.1)
    stillness = trust * (SETTINGS.moving_weight + 1 / (1 + (speed / (SETTINGS.still_speed * anatomy.tolerance)) ** 2))
    anatomy = replace(anatomy, tolerance=float(np.clip(2 * _wander(state), anatomy.tolerance, 3 * anatomy.tolerance)))
    look, found = _expressiveness(signals, part), []
    against_rest, shortness = against_rest + look, min(1, 4 * SIGNAL_RATE / len(state))
    for moments in windows.moments:
        weights = stillness[moments] / stillness[moments].sum()
        weights[[0, -1]] += shortness * np.sqrt(stillness[moments[[0, -1]]] / stillness.max()) * SETTINGS.end_weights
        by_look = weights * np.exp((against_rest[moments].min() - against_rest[moments]) / SETTINGS.look_softness)
        look_share = np.clip(np.ptp(np.percentile(look[moments], [5, 95])) / SETTINGS.telling_look - 1, 0, 1)
        found.append(look_share * by_look / by_look.sum())
        if look_share < 1:
            by_movement = _by_movement(state[moments], pose[moments], against_rest[moments], weights, anatomy)
            found[-1] += (1 - look_share) * by_movement
    return found


def _wander(state: np.ndarray) -> float:
    """How far the state moves in a quiet second. Counted as actions, that would make a rare low moment the baseline.

    A short clip may be movement throughout, so the estimate comes in between 5 and 15 seconds of recording.
    """
    lag, trust = round(SIGNAL_RATE), min(1.0, (len(state) / SIGNAL_RATE - 5) / 10)
    return trust * float(np.percentile(np.linalg.norm(state[lag:] - state[:-lag], axis=1), 30)) if trust > 0 else 0.0


def _by_movement(
    states: np.ndarray, poses: np.ndarray, against_rest: np.ndarray, weights: np.ndarray, anatomy: _Anatomy
) -> np.ndarray:
    """Weights that sum to 1. Each moment is a candidate, and costs more the less a muscle explains all the others."""
    displacement = states - states[:, None]  # from each candidate to each moment
    size, turned = np.linalg.norm(displacement, axis=2) + 1e-9, np.linalg.norm(poses - poses[:, None], axis=2)
    # The state that is further from the average person's baseline is likelier to be the action.
    strangeness = against_rest + (((states - anatomy.usual) / anatomy.spread) ** 2).sum(axis=1) / 2
    log_odds = anatomy.pull(displacement / size[..., None]) + (strangeness - strangeness[:, None]).clip(-3, 3)
    has_moved = 1 - np.exp(-((size / (anatomy.tolerance + SETTINGS.pose_tolerance * turned)) ** 2))
    cost = (has_moved * np.exp(-log_odds / 2) + SETTINGS.pose_cost * turned) @ weights
    belief = weights * np.exp((cost.min() - cost) / SETTINGS.cost_softness)
    # Between two rival baselines, a mean would be neither.
    is_near = np.exp(-((size / (2 * anatomy.tolerance)) ** 2))
    belief *= is_near[cost.argmin()]
    is_like = weights * np.exp(-((size / (0.6 * anatomy.tolerance)) ** 2) - (turned / SETTINGS.like_pose) ** 2)
    return belief @ (is_like / is_like.sum(axis=1, keepdims=True)) / belief.sum()
