"""Tracks whose truth is known: brow actions with their phases, and smiles with the EMG that drives them.

The brow paper's AU detector learns from the brow actions what stills cannot teach. The simulator knows nothing of posed
and spontaneous, and no verdict is learned from it. Lengths are in eye distances and times in seconds. A pair of numbers
is the range from which a value is drawn.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from brow_lib.core.phases import MARK_COLUMNS
from brow_lib.core.points import (
    MESH_VERTICES,
    PAPER_POINTS,
    TEN_POINTS,
    both,
    mean_face,
    mean_shape,
)
from brow_lib.core.tracks import Track

INNER_EYE_SPAN = 0.55  # between the inner eye corners of the London Set's average face

# A clip of brow actions.
_BROW_FRAME_RATE = 25  # frames a second
_BROW_EYE_PIXELS = 100  # to an eye distance
_CLIP_SECONDS = (2, 5)
_COMBINATIONS = {  # and the share of clips with each
    (): 0.25,
    ("AU1", "AU2"): 0.25,
    ("AU4",): 0.25,
    ("AU1",): 0.06,
    ("AU2",): 0.07,
    ("AU1", "AU4"): 0.07,
    ("AU1", "AU2", "AU4"): 0.05,
}

# A brow action's time course. A ramp is an onset or an offset.
_START_SECONDS = (0.05, 2.0)  # but within the clip's first half
_RAMP_SECONDS, _APEX_SECONDS = (0.2, 0.6), (0.2, 3.0)
_STAGGER_SECONDS = (0, 0.08)  # between the AUs of one expression
_SECOND_APEX_SHARE, _DIP = 0.05, (0.1, 0.4)  # the dip between two apexes, as a share of their strength
_APEX_VARIATION = (0, 0.25)  # a real apex is not flat: its standard deviation, as a share of the strength
_SLOW_NOISE_SECONDS = 0.3  # the width of the Gaussian that smooths every slow noise

# A brow action's shape. The sizes span those of PEDFE's coded stills.
_BROW_AMPLITUDES = (0.05, 0.22)
_OTHER_END_SHARE = (0, 0.3)  # the share of a lift that the brow's other end follows
_OUTWARDS = (-0.1, 0.4)  # a lifted end moves outwards by this share of its lift
_DRAWN_IN, _LOWERED, _OUTER_SHARE = (0.02, 0.1), (0.2, 0.7), (0.1, 0.7)  # AU4; lowering is a share of the size
_WEAKER_SIDE, _ONE_SIDED, _ONE_SIDED_SHARE = (0.7, 1), (0, 0.3), 0.15  # only AU2 is ever one-sided

# What registration mistakes for brow actions.
_SMILE_SHARE, _NOSTRIL_LIFT, _NOSTRIL_SPREAD = 0.5, (0, 0.12), (0.3, 1)  # PEDFE's broad smiles lift them by 0.10
_NOD_SHARE, _NOD_DEGREES = 0.3, (-15, 15)
_POSE_DEGREES, _SWAY_DEGREES = (8, 12, 4), (0, 3)  # standard deviations; the pose's are of pitch, yaw and roll
_NOISE_SPREAD = 0.5  # between clips, in the logarithm of the tracker's noise

# A smile with its EMG.
_SMILE_FRAME_RATE, _EMG_SAMPLE_RATE = 30, 1000  # Hz
_SMILE_EYE_PIXELS = 100  # to an eye distance
_SMILE_ONSET_SECONDS = (0.3, 0.8)  # about the smile paper's mean onset of 0.5 s
_SMILE_AMPLITUDES = (0.05, 0.15)
_SMILE_JITTER = 0.0005  # about the flow tracker's
_LIP_CORNER_DIRECTIONS = np.array([[-0.8, -0.6], [0.8, -0.6]])  # the right and the left move out and up
_EMG_BURST_HEIGHTS = (4, 12)  # times the resting noise


@dataclass(frozen=True)
class TrackerNoise:
    """Standard deviations in eye distances."""

    jitter: float  # from frame to frame
    drift: float  # slow error


def measure_noise(tracks: Iterable[Track]) -> TrackerNoise:
    """A tracker's noise, from the distance between the inner eye corners, which no brow action changes.

    Parameters
    ----------
    tracks : iterable of Track

    Returns
    -------
    TrackerNoise
        The median over the tracks of more than ten frames.
    """
    jitters, drifts = [], []
    for track in tracks:
        span = np.linalg.norm(np.diff(track.select(both("eye_inner"))[track.tracked], axis=1)[:, 0], axis=1)
        if len(span) > 10:
            span *= INNER_EYE_SPAN / span.mean() / np.sqrt(2)  # both of its ends are noisy
            jitters.append(np.diff(span, 2).std() / np.sqrt(6))  # a second difference has six times the variance
            drifts.append(span.std())
    return TrackerNoise(float(np.median(jitters or [0])), float(np.median(drifts or [0])))


def simulate_brows(count: int, noise: TrackerNoise, seed: int = 0) -> Iterator[tuple[str, Track, pd.DataFrame]]:
    """Resting faces of the London Set that move their brows, smile and nod.

    Parameters
    ----------
    count : int
        The number of clips.
    noise : TrackerNoise
    seed : int

    Yields
    ------
    subject : str
        Whose resting face it is.
    track : Track
        Of P1-P8.
    segments : DataFrame
        The truth: `action`, `phase`, and `start` and `end` in seconds.
    """
    rng = np.random.default_rng(seed)
    shapes = mean_face()["resting_shapes"][:, [list(MESH_VERTICES).index(name) for name in PAPER_POINTS]]
    for _ in range(count):
        person = rng.integers(len(shapes))
        times = np.arange(0, rng.uniform(*_CLIP_SECONDS), 1 / _BROW_FRAME_RATE)
        points = np.tile(shapes[person].astype(float), (len(times), 1, 1))
        motion, segments = random_brow_actions(times, rng)
        points[:, :4, :2] += motion
        if rng.random() < _SMILE_SHARE:
            points[:, 6:, :2] += _smiling_nostrils(times, rng)
        flat = _turn_head(times, points, rng)[..., :2]
        error = noise.jitter * rng.normal(size=flat.shape) + noise.drift * _slow_noise(
            flat.shape, _BROW_FRAME_RATE, rng
        )
        flat += rng.lognormal(0, _NOISE_SPREAD) * error
        yield f"london {person}", Track.from_points(times, _BROW_EYE_PIXELS * flat, PAPER_POINTS), segments


def random_brow_actions(times: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, pd.DataFrame]:
    """The (frames, 4, 2) motion of P1-P4 in a random combination of AUs, and its segments. `times` are even."""
    motion, segments = np.zeros((len(times), 4, 2)), []
    knots, levels = _course(times, rng)
    for action in list(_COMBINATIONS)[rng.choice(len(_COMBINATIONS), p=list(_COMBINATIONS.values()))]:
        action_knots = knots + rng.uniform(*_STAGGER_SECONDS)
        wobble = rng.uniform(*_APEX_VARIATION) * _slow_noise((len(times),), 1 / np.diff(times).mean(), rng)
        motion += np.multiply.outer(_strength(times, action_knots, levels) * (1 + wobble), _shape(action, rng))
        for start, end, change in zip(action_knots[:-1], action_knots[1:], np.diff(levels), strict=True):
            if start < times[-1]:
                segments.append((action, "onset" if change > 0 else "offset" if change < 0 else "apex", start, end))
    return motion, pd.DataFrame(segments, columns=MARK_COLUMNS)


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
    frames, samples = np.arange(0, onset + 4, 1 / _SMILE_FRAME_RATE), np.arange(0, onset + 4, 1 / _EMG_SAMPLE_RATE)
    rise = rng.uniform(*_SMILE_ONSET_SECONDS)
    points = np.tile(mean_shape(TEN_POINTS)[:, :2], (len(frames), 1, 1))
    smile = rng.uniform(*_SMILE_AMPLITUDES) * pulse(frames - lag, onset, onset + rise, onset + 2, onset + 2.8)
    points[:, 8:] += smile[:, None, None] * _LIP_CORNER_DIRECTIONS
    activity = 1 + rng.uniform(*_EMG_BURST_HEIGHTS) * pulse(samples, onset, onset + 0.1, onset + 2, onset + 2.5)
    track = Track.from_points(frames, _SMILE_EYE_PIXELS * (points + rng.normal(0, _SMILE_JITTER, points.shape)))
    return track, samples, activity * rng.normal(size=len(samples))


def ease(share: np.ndarray) -> np.ndarray:
    """From 0 to 1 along half a cosine, flat beyond."""
    return (1 - np.cos(np.pi * np.clip(share, 0, 1))) / 2


def pulse(times: np.ndarray, start: float, apex_start: float, apex_end: float, end: float) -> np.ndarray:
    """An action that rises from 0 to 1, holds, and falls back."""
    return ease((times - start) / (apex_start - start)) * ease((end - times) / (end - apex_end))


def _course(times: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The times at which phases change, and the strength there."""
    second_apex = [rng.uniform(*_DIP), 1, 1] if rng.random() < _SECOND_APEX_SHARE else []
    levels = np.array([0.0, 1, 1, *second_apex, 0])
    lengths = [rng.uniform(*(_RAMP_SECONDS if change else _APEX_SECONDS)) for change in np.diff(levels)]
    start = rng.uniform(_START_SECONDS[0], np.clip(np.ptp(times) / 2, *_START_SECONDS))
    return times[0] + start + np.cumsum([0, *lengths]), levels


def _strength(times: np.ndarray, knots: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return ease((times[:, None] - knots[:-1]) / np.diff(knots)) @ np.diff(levels)


def _shape(action: str, rng: np.random.Generator) -> np.ndarray:
    """The (4, 2) displacement of P1-P4 at full strength, as FACS describes it. `inner` and `outer` are the right's."""
    size = rng.uniform(*_BROW_AMPLITUDES)
    if action == "AU4":  # lowers the brows and draws them together, the inner ends most
        inner = np.array([rng.uniform(*_DRAWN_IN), size * rng.uniform(*_LOWERED)])
        outer = inner * rng.uniform(*_OUTER_SHARE)
    else:  # AU1 lifts the inner end and AU2 the outer
        lifted = -size * np.array([rng.uniform(*_OUTWARDS), 1])
        following = rng.uniform(*_OTHER_END_SHARE) * lifted
        inner, outer = (lifted, following) if action == "AU1" else (following, lifted)
    one_sided = action == "AU2" and rng.random() < _ONE_SIDED_SHARE
    right, left = rng.permutation([1, rng.uniform(*(_ONE_SIDED if one_sided else _WEAKER_SIDE))])
    return np.array([right * outer, right * inner, left * inner * (-1, 1), left * outer * (-1, 1)])


def _smiling_nostrils(times: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A smile lifts and spreads P7 and P8, which registration takes as fixed, and so seems to lift the brows."""
    right_spread, left_spread = rng.uniform(*_NOSTRIL_SPREAD, 2)
    shape = rng.uniform(*_NOSTRIL_LIFT) * np.array([[-right_spread, -1], [left_spread, -1]])
    return np.multiply.outer(_strength(times, *_course(times, rng)), shape)


def _turn_head(times: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    degrees = rng.normal(0, _POSE_DEGREES) + rng.uniform(*_SWAY_DEGREES) * _slow_noise(
        (len(times), 3), _BROW_FRAME_RATE, rng
    )
    if rng.random() < _NOD_SHARE:
        degrees[:, 0] += rng.uniform(*_NOD_DEGREES) * _strength(times, *_course(times, rng))
    return points @ Rotation.from_euler("xyz", degrees, degrees=True).as_matrix().transpose(0, 2, 1)


def _slow_noise(shape: tuple[int, ...], rate: float, rng: np.random.Generator) -> np.ndarray:
    """Noise of unit spread that changes over about a second, at `rate` frames a second."""
    sigma = _SLOW_NOISE_SECONDS * rate
    return gaussian_filter1d(rng.normal(size=shape), sigma, axis=0, mode="wrap") * np.sqrt(2 * np.sqrt(np.pi) * sigma)
