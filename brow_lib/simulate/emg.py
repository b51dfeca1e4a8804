"""A smile and the EMG that drives it, with a known lag between them."""

import numpy as np

from brow_lib.core.mean_face import mean_shape
from brow_lib.core.points import TEN_POINTS
from brow_lib.core.tracks import Track
from brow_lib.simulate.warps import pulse

_FRAME_RATE, _SAMPLE_RATE = 30, 1000  # a second
_EYE_DISTANCE = 100  # pixels
_RISE_SECONDS = (0.3, 0.8)  # about the paper's mean onset of 0.5 s
_AMPLITUDES = (0.05, 0.15)  # eye distances
_JITTER = 0.0005  # eye distances, about the flow tracker's
_OUT_AND_UP = np.array([[-0.8, -0.6], [0.8, -0.6]])  # the directions of the right and the left lip corner
_BURSTS = (4, 12)  # times the resting noise


def simulate_smile_with_emg(onset: float, lag: float, rng: np.random.Generator) -> tuple[Track, np.ndarray, np.ndarray]:
    """A smile that is held until two seconds after its onset, and the raw EMG of its muscle.

    Parameters
    ----------
    onset : float
        Seconds at which the muscle starts.
    lag : float
        Seconds until the lip corners follow.
    rng : Generator

    Returns
    -------
    track : Track
        At 30 frames a second.
    times, values : ndarray
        The EMG at 1 kHz: seconds, and standard deviations of its noise at rest.
    """
    frames, samples = np.arange(0, onset + 4, 1 / _FRAME_RATE), np.arange(0, onset + 4, 1 / _SAMPLE_RATE)
    rise = rng.uniform(*_RISE_SECONDS)
    points = np.tile(mean_shape(TEN_POINTS)[:, :2], (len(frames), 1, 1))
    smile = rng.uniform(*_AMPLITUDES) * pulse(frames - lag, onset, onset + rise, onset + 2, onset + 2.8)
    points[:, 8:] += smile[:, None, None] * _OUT_AND_UP
    activity = 1 + rng.uniform(*_BURSTS) * pulse(samples, onset, onset + 0.1, onset + 2, onset + 2.5)
    track = Track.from_points(frames, _EYE_DISTANCE * (points + rng.normal(0, _JITTER, points.shape)))
    return track, samples, activity * rng.normal(size=len(samples))
