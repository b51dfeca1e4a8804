"""A smile and the EMG that drives it, with a known lag between them."""

import numpy as np

from brow_lib.core.mean_face import mean_shape
from brow_lib.core.points import TEN_POINTS
from brow_lib.core.tracks import Track
from brow_lib.simulate.warps import pulse


def simulate_smile_with_emg(onset: float, lag: float, rng: np.random.Generator) -> tuple[Track, np.ndarray, np.ndarray]:
    """A track whose lip corners move `lag` seconds after the muscle's `onset`, then raw EMG's times and values."""
    frames, samples = np.arange(0, onset + 4, 1 / 30), np.arange(0, onset + 4, 1 / 1000)
    rise = rng.uniform(0.3, 0.8)
    points = np.tile(mean_shape(TEN_POINTS)[:, :2], (len(frames), 1, 1))
    smile = rng.uniform(0.05, 0.15) * pulse(frames - lag, onset, onset + rise, onset + 2, onset + 2.8)
    points[:, 8:] += smile[:, None, None] * np.array([[-0.8, -0.6], [0.8, -0.6]])
    activity = 1 + rng.uniform(4, 12) * pulse(samples, onset, onset + 0.1, onset + 2, onset + 2.5)
    track = Track.from_points(frames, 100 * (points + rng.normal(0, 0.0005, points.shape)))
    return track, samples, activity * rng.normal(size=len(samples))
