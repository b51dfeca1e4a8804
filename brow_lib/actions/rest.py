"""Finding the resting face, without trusting the first frame or the commonest expression.

Each moment is tried as the rest. Its cost is the sum, over the moments that depart from it, of exp(-L / 2), where L
is the log-odds that a muscle moves the face that way and not the opposite way. So a raise held for most of a clip
costs less as a raise than its remainder would as a frown.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from brow_lib.actions.signals import SIGNAL_RATE, smooth
from brow_lib.core.mean_face import mean_face, mean_shape
from brow_lib.core.timeline import interpolate
from brow_lib.core.tracks import Source

_KNOT, _CONTEXT = 10.0, 30.0  # seconds: the rest is found this often, from this much on either side
_MOMENTS = 240
_ENDS = np.array([0.8, 0.3])  # the extra weight of a short clip's first and last moment: most are cut at rest


@dataclass(frozen=True)
class Region:
    """A part of the face, whose state is a few lengths in eye distances."""

    near: float  # a smaller departure is still rest
    lean: Callable[[np.ndarray], np.ndarray]  # for unit departures, the log-odds of that way against the opposite
    usual: np.ndarray  # the average person's rest
    spread: np.ndarray  # how much people and trackers differ in it; infinite where it is unknown


def brow_region(source: Source) -> Region:
    """The state is the inner height, outer height and inner spread."""

    def lean(way: np.ndarray) -> np.ndarray:
        inner, outer, spread = np.moveaxis(way, -1, 0)
        # A raise lifts the outer brow as much as the inner. A frown ends with the inner ends rising and parting.
        upwards = np.tanh(4 * (inner + outer))
        return 1.8 * upwards + 3 * (outer - inner) * np.minimum(1, np.abs(inner + outer)) - 4 * spread

    if source.has_mesh_points:  # midway between the London Set's average and PEDFE's
        return Region(0.02, lean, np.array([0.33, 0.22, 0.22]), np.array([0.05, 0.07, 0.05]))
    if source is Source.LANDMARKS_68:  # along the brow's upper edge, and moved as a whole by a shape model
        inner, outer, eye = mean_face()["vertices"][[336, 300, 362]]
        usual = np.array([eye[1] - inner[1], eye[1] - outer[1], inner[0]])
        return Region(0.02, lambda way: 0.4 * lean(way), usual, np.array([0.08, 0.1, 0.07]))
    return Region(0.02, lean, np.zeros(3), np.full(3, np.inf))


def mouth_region() -> Region:
    """The state is the lip corners' spread and height. Speech and an open jaw move them too, but seldom both."""

    def lean(way: np.ndarray) -> np.ndarray:
        return 2.5 * np.sign(way[..., 0]) * (2 * way.prod(axis=-1)).clip(0)

    return Region(0.035, lean, mean_shape(("left_lip_corner",))[0, :2], np.array([0.05, np.inf]))


def at_rest(
    signals: pd.DataFrame, state: np.ndarray, region: Region, against_rest: np.ndarray, rest_weight: np.ndarray
) -> pd.DataFrame:
    """What `signals`, which include yaw and pitch, are while the region's `state` is at rest. It changes slowly.

    `against_rest` is each frame's log-odds against rest, from what the other parts of the face are doing.
    `rest_weight` is low in a frame in which they drag this part along, since that tells little of its rest.
    """
    count, values, pose = len(state), signals.to_numpy(), signals[["yaw", "pitch"]].to_numpy()
    speed = smooth(np.linalg.norm(np.diff(state, axis=0, prepend=state[:1]), axis=1) * SIGNAL_RATE, 0.1)
    stillness = rest_weight * (0.2 + 1 / (1 + (speed / (3 * region.near)) ** 2))
    knots = np.linspace(0, count - 1, int(count / SIGNAL_RATE / _KNOT) + 1 if count > _CONTEXT * SIGNAL_RATE else 1)
    region = replace(region, near=float(np.clip(2 * _wander(state), region.near, 3 * region.near)))
    rests = []
    for knot in knots:
        first, last = max(0, knot - _CONTEXT * SIGNAL_RATE), min(count - 1, knot + _CONTEXT * SIGNAL_RATE)
        moments = np.unique(np.linspace(first, last, _MOMENTS).round().astype(int))
        weights = stillness[moments] / stillness[moments].sum()
        weights[[0, -1]] += _ENDS * min(1, 4 * SIGNAL_RATE / count)
        rests.append(
            _resting_weights(state[moments], pose[moments], against_rest[moments], weights, region) @ values[moments]
        )
    return pd.DataFrame(interpolate(knots, np.array(rests), np.arange(count)), signals.index, signals.columns)


def _wander(state: np.ndarray) -> float:
    """How far the state moves in a quiet second. Counted as departures, that would make a rare low moment the rest.

    A short clip may be movement throughout, so the estimate comes in between 5 and 15 seconds of recording.
    """
    lag, trust = round(SIGNAL_RATE), min(1.0, (len(state) / SIGNAL_RATE - 5) / 10)
    return trust * float(np.percentile(np.linalg.norm(state[lag:] - state[:-lag], axis=1), 30)) if trust > 0 else 0.0


def _resting_weights(
    states: np.ndarray, poses: np.ndarray, against_rest: np.ndarray, weights: np.ndarray, region: Region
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
