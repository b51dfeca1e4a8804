"""Finding the resting face, without trusting the first frame or the commonest expression.

The brows and the lip corners each have their own rest, a weighted mean of still moments. Where appearance varies
widely, those that look least expressive weigh most. Otherwise those weigh most from which the whole recording is
best explained as muscle activity: a raise that is held for most of a clip is likelier than a frown in the remainder.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from brow_lib.core.points import both, mean_face, mean_shape
from brow_lib.core.tracks import Source, interpolate
from brow_lib.tool.actions.signals import SIGNAL_RATE, is_covered, smooth

# Each part that has a rest of its own, with the words by which its signals are known.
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
_PART_ACTIONS = {"brows": ("AU1", "AU2", "AU4"), "corners": ("AU12", "AU15", "AU18")}  # the actions that move each


@dataclass(frozen=True)
class RestSettings:
    """Lengths are in eye distances. Chosen on BUHMAP, the coded stills and two thirds of `make repeatability`."""

    interval: float = 10.0  # seconds: in a long recording the rest is found this often,
    context: float = 30.0  # from this much on either side,
    moments: int = 240  # at this many moments
    end_weights: tuple[float, float] = (0.8, 0.3)  # added to a short clip's first and last moment: most are cut at rest
    still_speed: float = 3.0  # the part's tolerances a second, at which a moment has about half its weight
    moving_weight: float = 0.2  # the weight that is left to a moment however fast it moves
    temperature: float = 0.3  # the cost by which a candidate is e times less likely
    appearance_temperature: float = 0.55  # the same in log-odds of appearance
    min_appearance_range: float = 1.5  # log-odds; appearance that varies by more begins to decide, and by twice it does
    absent_log_odds: float = -4.0  # of appearance, below which an action is simply absent
    motionless: float = 2.5  # degrees a second; 19 in 20 of PEDFE's seated people move their heads more
    pose_tolerance: float = 0.002  # added to a part's tolerance for each degree between two moments' poses
    pose_cost: float = 0.01  # for each such degree, so that the rest has the usual pose
    like_pose: float = 8.0  # degrees within which moments are averaged
    clear_smile: float = 0.1  # a smile that is worth one log-odds against the brows being at rest
    broad_smile: float = 0.08  # a smile that drags the brows and the jaw along
    open_eye: float = 0.12  # the usual gap between the lids
    squint: float = 0.05  # a narrowing of it that is worth one log-odds against the brows being at rest
    parted_lips: float = 0.02  # a gap at which a moment counts e times less for the jaw's rest
    lids_percentile: float = 60  # blinks only lower the lids
    quiet_percentile: float = 20  # of an action's appearance, which is put down at most to the person's own lines


SETTINGS = RestSettings()


@dataclass(frozen=True)
class RestingFace:
    """One person's face at rest. It holds only numbers and text, so it can be stored as JSON."""

    signals: Mapping[str, float]  # as `find_rest` names them
    source: str  # what measured it: another tracker puts the same points elsewhere
    time: float | None = None  # seconds: a moment that shows it; None where it comes from several recordings
    is_named: bool = False  # by the user, and so to be used as it is


@dataclass(frozen=True)
class _Anatomy:
    """What is known beforehand of a part of the face, whose state is a few lengths in eye distances."""

    tolerance: float  # a smaller displacement is still rest
    # For directions, the log-odds that a muscle pulls so and not the other way.
    pull: Callable[[np.ndarray], np.ndarray]
    usual: np.ndarray  # the average person's rest
    deviation: np.ndarray  # how much people and trackers differ in it; infinite where it is unknown


def find_rest(signals: pd.DataFrame, source: Source, steady: bool = False) -> dict[str, np.ndarray]:
    """Each signal's rest in each frame. It changes slowly, or not at all if `steady`.

    `brows_yaw`, `corners_pitch` and the like are the head's pose in the moments that gave that part's rest.
    """
    windows = _Windows(len(signals), steady)
    brows_seen = _visibility(signals, "brows")
    eyes_seen = _visibility(signals, "eyes")
    mouth_seen = _visibility(signals, "mouth")

    # The corners come first, because a smile drags the other parts along.
    weights = _resting_weights(signals, "corners", _corners_anatomy(), np.zeros(len(signals)), mouth_seen, windows)
    rest = _weighted_rest(signals, "corners", windows, weights)
    corners_moved = _state(signals, "corners") - _state(rest, "corners")
    smile = (corners_moved.sum(axis=1) / np.sqrt(2)).clip(0)
    unsmiling = 1 / (1 + (smile / SETTINGS.broad_smile) ** 4)

    against_rest = (smile / SETTINGS.clear_smile).clip(max=2) + _squint(signals)
    weights = _resting_weights(signals, "brows", _brows_anatomy(source), against_rest, brows_seen * unsmiling, windows)
    rest |= _weighted_rest(signals, "brows", windows, weights)

    if "mouth_opening" in signals:
        gap = np.nan_to_num(signals["mouth_opening"].to_numpy(float)).clip(0)
        closedness = (1e-9 + np.exp(-gap / SETTINGS.parted_lips)) * unsmiling * mouth_seen
        weights = [closedness[moments] / closedness[moments].sum() for moments in windows.moments]
        rest |= _weighted_rest(signals, "lips", windows, weights)

    appearances = [name for name in signals if name.endswith("_appearance")]
    is_clear = np.minimum(brows_seen, mouth_seen) > 0.5
    quiet = _percentile_rest(signals, appearances, SETTINGS.quiet_percentile, is_clear, windows)
    for name, values in quiet.items():
        rest[name] = np.minimum(values, rest.get(name, values))

    return rest | _lids_rest(signals, eyes_seen > 0.5, windows)


def columns_of(names: Iterable[str], part: str) -> list[str]:
    """Those of the signals' names that belong to this part."""
    words = [*PARTS[part], *appearances_of(part)]
    of_part = [name for name in names if any(word in name for word in words)]
    return [name for name in of_part if not name.endswith("_covered")]


def appearances_of(part: str) -> list[str]:
    """The names of the appearance signals of the actions that move this part."""
    return [f"{code}_appearance" for code in _PART_ACTIONS.get(part, ())]


def state_of(signals: Mapping[str, float], part: str) -> np.ndarray:
    """The few lengths that say what the brows or the lip corners are doing, with the sides averaged."""
    one_frame = {name: np.array([value]) for name, value in signals.items()}
    return _state(one_frame, part)[0]


class _Windows:
    """The knots, which are the frames at which the rest is found, and the moments that each looks at."""

    def __init__(self, frame_count: int, steady: bool) -> None:
        self.frame_count = frame_count
        reach = frame_count if steady else SETTINGS.context * SIGNAL_RATE
        knot_count = 1
        if frame_count > reach:
            knot_count += int(frame_count / SIGNAL_RATE / SETTINGS.interval)
        self.knots = np.linspace(0, frame_count - 1, knot_count)
        self.moments: list[np.ndarray] = []
        for knot in self.knots:
            first = max(0, knot - reach)
            last = min(frame_count - 1, knot + reach)
            frames = np.linspace(first, last, SETTINGS.moments).round().astype(int)
            self.moments.append(np.unique(frames))

    def in_each_frame(self, names: Iterable[str], at_knots: list[np.ndarray]) -> dict[str, np.ndarray]:
        values = interpolate(self.knots, np.array(at_knots), np.arange(self.frame_count))
        return dict(zip(names, values.T.astype(np.float32), strict=True))


def _visibility(signals: pd.DataFrame, region: str) -> np.ndarray:
    """A weight for each frame. It is never quite 0, so that a region that is hidden throughout still has a rest."""
    return np.where(is_covered(signals, region), 0.0, 1.0) + 1e-6


def _brows_anatomy(source: Source) -> _Anatomy:
    def pull(direction: np.ndarray) -> np.ndarray:
        inner, outer, spread = np.moveaxis(direction, -1, 0)
        # A raise lifts the outer brow as much as the inner. A frown ends with the inner ends rising and parting.
        upwards = np.tanh(4 * (inner + outer))
        return 1.8 * upwards + 3 * (outer - inner) * np.minimum(1, np.abs(inner + outer)) - 4 * spread

    if source.has_mesh_points:  # midway between the London Set's average and PEDFE's
        return _Anatomy(0.02, pull, usual=np.array([0.33, 0.22, 0.22]), deviation=np.array([0.075, 0.1, 0.075]))
    if source is Source.LANDMARKS_68:  # along the brow's upper edge, and moved as a whole by a shape model
        inner, outer, eye = mean_face()["vertices"][[336, 300, 362]]
        usual = np.array([eye[1] - inner[1], eye[1] - outer[1], inner[0]])
        return _Anatomy(0.02, lambda direction: 0.4 * pull(direction), usual, deviation=np.array([0.08, 0.1, 0.07]))
    return _Anatomy(0.02, pull, usual=np.zeros(3), deviation=np.full(3, np.inf))


def _corners_anatomy() -> _Anatomy:
    """Speech and an open jaw move the corners outwards or upwards too, but seldom both."""

    def pull(direction: np.ndarray) -> np.ndarray:
        return 2.5 * np.sign(direction[..., 0]) * (2 * direction.prod(axis=-1)).clip(0)

    usual = mean_shape(("left_lip_corner",))[0, :2]
    return _Anatomy(0.035, pull, usual, deviation=np.array([0.05, np.inf]))


def _state(signals: pd.DataFrame | Mapping[str, np.ndarray], part: str) -> np.ndarray:
    lengths = []
    for length in STATES[part]:
        sides = [signals[name] for name in both(length)]
        lengths.append(np.mean(sides, axis=0))
    return np.column_stack(lengths)


def _expressiveness(signals: pd.DataFrame, part: str) -> np.ndarray:
    """Log-odds against rest, from how far each of the part's actions looks stronger than at its weakest.

    It counts less on a motionless head, whose points are exact.
    """
    total_rise = np.zeros(len(signals))
    for name in appearances_of(part):
        if name in signals:
            appearance = np.nan_to_num(signals[name])
            weakest = max(np.percentile(appearance, 5), SETTINGS.absent_log_odds)
            total_rise += (appearance - weakest).clip(0)
    weight = min(1.0, signals["head_speed"].mean() / SETTINGS.motionless)
    return weight * total_rise


def _squint(signals: pd.DataFrame) -> np.ndarray:
    """Log-odds against rest from narrowed eyes."""
    if not set(both("upper_lid_height", "lower_lid_height")) <= set(signals):
        return np.zeros(len(signals))
    upper = signals[list(both("upper_lid_height"))].to_numpy().mean(axis=1)
    lower = signals[list(both("lower_lid_height"))].to_numpy().mean(axis=1)
    return np.nan_to_num((SETTINGS.open_eye - upper + lower) / SETTINGS.squint).clip(0, 1.5)


def _lids_rest(signals: pd.DataFrame, is_seen: np.ndarray, windows: _Windows) -> dict[str, np.ndarray]:
    """The lids' rest is from frames in which the eyes do not look shut. If they always do, it is the usual one."""
    has_appearance = "AU43_appearance" in signals
    is_open = is_seen
    if has_appearance:
        looks_shut = signals["AU43_appearance"].to_numpy() > 0
        is_open = is_seen & ~looks_shut
    rest = _percentile_rest(signals, columns_of(signals, "lids"), SETTINGS.lids_percentile, is_open, windows)
    if has_appearance and "eye_opening" in rest and is_open.mean() < is_seen.mean() / 2:
        rest["eye_opening"] = np.maximum(rest["eye_opening"], SETTINGS.open_eye)
        rest["AU43_appearance"] = np.full(len(signals), SETTINGS.absent_log_odds, np.float32)
    return rest


def _weighted_rest(
    signals: pd.DataFrame, part: str, windows: _Windows, weights: list[np.ndarray]
) -> dict[str, np.ndarray]:
    """The part's signals and the head's pose, as the weighted mean of each window's moments."""
    names = columns_of(signals, part)
    values = signals[[*names, "yaw", "pitch"]].to_numpy()
    means = [of_window @ values[moments] for of_window, moments in zip(weights, windows.moments, strict=True)]
    return windows.in_each_frame([*names, f"{part}_yaw", f"{part}_pitch"], means)


def _percentile_rest(
    signals: pd.DataFrame, names: list[str], percentile: float, is_usable: np.ndarray, windows: _Windows
) -> dict[str, np.ndarray]:
    """A percentile of each window's usable moments, or of all of them where none is usable."""
    if not names:
        return {}
    values = signals[names].to_numpy()
    at_knots = []
    for moments in windows.moments:
        usable = moments[is_usable[moments]]
        if len(usable) == 0:
            usable = moments
        at_knots.append(np.percentile(values[usable], percentile, axis=0))
    return windows.in_each_frame(names, at_knots)


def _resting_weights(
    signals: pd.DataFrame, part: str, anatomy: _Anatomy, against_rest: np.ndarray, trust: np.ndarray, windows: _Windows
) -> list[np.ndarray]:
    """For each window, the weights of its moments in the part's rest.

    `against_rest` is each frame's log-odds against rest, from what the other parts are doing. `trust` is low in a frame
    in which this part is hidden or dragged along, since that tells little of its rest.
    """
    state = _state(signals, part).astype(float)
    pose = signals[["yaw", "pitch"]].to_numpy()
    stillness = trust * _stillness(state, anatomy.tolerance)
    tolerance = np.clip(2 * _wander(state), anatomy.tolerance, 3 * anatomy.tolerance)
    anatomy = replace(anatomy, tolerance=float(tolerance))
    expressiveness = _expressiveness(signals, part)
    against_rest = against_rest + expressiveness
    shortness = min(1, 4 * SIGNAL_RATE / len(state))

    weights_by_window = []
    for moments in windows.moments:
        prior = stillness[moments] / stillness[moments].sum()
        stillness_at_ends = stillness[moments[[0, -1]]] / stillness.max()
        prior[[0, -1]] += shortness * np.sqrt(stillness_at_ends) * SETTINGS.end_weights

        appearance_range = np.ptp(np.percentile(expressiveness[moments], [5, 95]))
        appearance_share = np.clip(appearance_range / SETTINGS.min_appearance_range - 1, 0, 1)
        log_odds = against_rest[moments]
        by_appearance = prior * np.exp((log_odds.min() - log_odds) / SETTINGS.appearance_temperature)
        weights = appearance_share * by_appearance / by_appearance.sum()
        if appearance_share < 1:
            by_movement = _weights_by_movement(state[moments], pose[moments], log_odds, prior, anatomy)
            weights += (1 - appearance_share) * by_movement
        weights_by_window.append(weights)
    return weights_by_window


def _stillness(state: np.ndarray, tolerance: float) -> np.ndarray:
    """A weight for each frame, which falls as the part moves faster."""
    steps = np.diff(state, axis=0, prepend=state[:1])
    speed = smooth(np.linalg.norm(steps, axis=1) * SIGNAL_RATE, 0.1)
    return SETTINGS.moving_weight + 1 / (1 + (speed / (SETTINGS.still_speed * tolerance)) ** 2)


def _wander(state: np.ndarray) -> float:
    """How far the state moves in a quiet second. Counted as actions, that would make a rare low moment the rest.

    A short clip may be movement throughout, so the estimate comes in between 5 and 15 seconds of recording.
    """
    trust = min(1.0, (len(state) / SIGNAL_RATE - 5) / 10)
    if trust <= 0:
        return 0.0
    lag = round(SIGNAL_RATE)
    moved_in_a_second = np.linalg.norm(state[lag:] - state[:-lag], axis=1)
    return trust * float(np.percentile(moved_in_a_second, 30))


def _weights_by_movement(
    states: np.ndarray, poses: np.ndarray, against_rest: np.ndarray, prior: np.ndarray, anatomy: _Anatomy
) -> np.ndarray:
    """Weights that sum to 1. Each moment is a candidate, and costs more the less a muscle explains all the others."""
    displacement = states - states[:, None]  # from each candidate to each moment
    distance = np.linalg.norm(displacement, axis=2) + 1e-9
    turned = np.linalg.norm(poses - poses[:, None], axis=2)

    # The state that is further from the average person's rest is likelier to be the action.
    strangeness = against_rest + (((states - anatomy.usual) / anatomy.deviation) ** 2).sum(axis=1) / 2
    log_odds = anatomy.pull(displacement / distance[..., None]) + (strangeness - strangeness[:, None]).clip(-3, 3)
    tolerance = anatomy.tolerance + SETTINGS.pose_tolerance * turned
    has_moved = 1 - np.exp(-((distance / tolerance) ** 2))
    cost = (has_moved * np.exp(-log_odds / 2) + SETTINGS.pose_cost * turned) @ prior
    belief = prior * np.exp((cost.min() - cost) / SETTINGS.temperature)

    # Between two rival rests, a mean would be neither.
    nearness = np.exp(-((distance / (2 * anatomy.tolerance)) ** 2))
    belief *= nearness[cost.argmin()]

    # Each candidate stands for the mean of the moments that are like it.
    likeness = prior * np.exp(-((distance / (0.6 * anatomy.tolerance)) ** 2) - (turned / SETTINGS.like_pose) ** 2)
    return belief @ (likeness / likeness.sum(axis=1, keepdims=True)) / belief.sum()
