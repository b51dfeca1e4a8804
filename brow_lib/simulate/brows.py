"""Simulated tracks with known brow actions, for training the AU detector where no FACS-coded video is at hand.

The simulator knows nothing of posed and spontaneous, and no verdict is learned from it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from brow_lib.core.events import MARK_COLUMNS
from brow_lib.core.mean_face import mean_face
from brow_lib.core.points import MESH_VERTICES, PAPER_POINTS, both
from brow_lib.core.tracks import Track
from brow_lib.simulate.warps import ease

_RATE = 25
_COMBINATIONS = {
    "": 0.25,
    "AU1 AU2": 0.25,
    "AU4": 0.25,
    "AU1": 0.06,
    "AU2": 0.07,
    "AU1 AU4": 0.07,
    "AU1 AU2 AU4": 0.05,
}


@dataclass(frozen=True)
class TrackerNoise:
    """Standard deviations in eye distances."""

    jitter: float  # from frame to frame
    drift: float  # slow error


def measure_noise(tracks: Iterable[Track]) -> TrackerNoise:
    """From the distance between the inner eye corners, which no brow action changes."""
    jitters, drifts = [], []
    for track in tracks:
        span = np.linalg.norm(np.diff(track.select(both("eye_inner"))[track.tracked], axis=1)[:, 0], axis=1)
        if len(span) > 10:
            span *= 0.55 / span.mean() / np.sqrt(2)  # the span is 0.55 eye distances, and has two ends
            jitters.append(np.diff(span, 2).std() / np.sqrt(6))
            drifts.append(span.std())
    return TrackerNoise(float(np.median(jitters or [0])), float(np.median(drifts or [0])))


def simulate_brows(count: int, noise: TrackerNoise, seed: int = 0) -> Iterator[tuple[int, Track, pd.DataFrame]]:
    """For each clip: whose resting face it has, its track, and its true segments."""
    rng = np.random.default_rng(seed)
    shapes = mean_face()["resting_shapes"][:, [list(MESH_VERTICES).index(name) for name in PAPER_POINTS]]
    for _ in range(count):
        person = int(rng.integers(len(shapes)))
        times = np.arange(rng.integers(2 * _RATE, 5 * _RATE)) / _RATE
        points = np.tile(shapes[person].astype(float), (len(times), 1, 1))
        segments = []
        knots, levels = _course(rng)
        for action in str(rng.choice(list(_COMBINATIONS), p=list(_COMBINATIONS.values()))).split():
            own = knots + rng.uniform(0, 0.12)
            points += _activation(times, own, levels)[:, None, None] * _motion(action, rng)
            for start, end, change in zip(own, own[1:], np.diff(levels), strict=False):
                if start < times[-1]:
                    segments.append((action, "onset" if change > 0 else "offset" if change < 0 else "apex", start, end))
        if rng.random() < 0.5:  # smiles and nose wrinkles lift the nostrils, which registration takes as fixed
            lift = rng.uniform(0, 0.06) * np.array([[-0.5, -1, 0], [0.5, -1, 0]])
            points[:, 6:] += _activation(times, *_course(rng))[:, None, None] * lift
        flat = _turn_head(points, rng)[..., :2]
        flat += rng.lognormal(0, 0.5) * (
            noise.jitter * rng.normal(size=flat.shape) + noise.drift * _wander(flat.shape, rng)
        )
        yield (
            person,
            Track.from_points(times, 100 * flat, PAPER_POINTS),
            pd.DataFrame(segments, columns=MARK_COLUMNS),
        )


def _course(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The times at which phases change, and the strength there. One action in four has a second apex."""
    levels = (
        [0.0, 1, 1, 0.0] if rng.random() < 0.75 else [0, *[rng.uniform(0.8, 1)] * 2, rng.uniform(0.2, 0.5), 1, 1, 0]
    )
    lengths = [rng.uniform(0.15, 2.0 if change == 0 else 0.9) for change in np.diff(levels)]
    return rng.uniform(0.1, 1.0) + np.cumsum([0, *lengths]), np.array(levels)


def _activation(times: np.ndarray, knots: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return ease((times[:, None] - knots[:-1]) / np.diff(knots)) @ np.diff(levels)


def _motion(action: str, rng: np.random.Generator) -> np.ndarray:
    """The (8, 3) displacement at full strength, as FACS describes it, in eye distances."""
    size, spill = rng.uniform(0.035, 0.16), rng.uniform(0, 0.3)
    if action == "AU4":  # lowers the brows and draws them together, the inner ends most
        inner = np.array([rng.uniform(0.015, 0.07), 0.7 * size * rng.uniform(0.3, 1)])
        outer = inner * rng.uniform(0.1, 0.7)
    else:  # AU1 lifts the inner end and AU2 the outer; each takes the other end a little way along
        lifted = np.array([rng.uniform(-0.2, 0.1), -1]) * size
        inner, outer = (lifted, spill * lifted) if action == "AU1" else (spill * lifted, lifted)
    weaker = rng.uniform(0, 0.3) if action == "AU2" and rng.random() < 0.15 else rng.uniform(0.7, 1)
    right, left = rng.permutation([1, weaker])
    motion = np.zeros((8, 3))
    motion[:4, :2] = [right * outer, right * inner, left * inner * (-1, 1), left * outer * (-1, 1)]
    return motion


def _wander(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Noise of unit spread that changes over about a second."""
    sigma = 0.3 * _RATE
    return gaussian_filter1d(rng.normal(size=shape), sigma, axis=0, mode="wrap") * np.sqrt(2 * np.sqrt(np.pi) * sigma)


def _turn_head(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    degrees = rng.normal(0, (8, 12, 4)) + rng.uniform(0, 3) * _wander((len(points), 3), rng)
    return points @ Rotation.from_euler("xyz", degrees, degrees=True).as_matrix().transpose(0, 2, 1)
