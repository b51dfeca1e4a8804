"""Known movements added to real tracks, which bring their own faces, head motion and noise."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from brow_lib.core.points import TEN_POINTS, both
from brow_lib.core.tracks import Track
from brow_lib.core.verdicts import LABELS
from brow_lib.simulate.tracks import INNER_EYE_SPAN, pulse, random_brow_actions

# The planted difference has the direction that both papers expect: posed movements are larger and quicker.
AMPLITUDES = {"posed": (0.09, 0.15), "spontaneous": (0.05, 0.10)}  # eye distances
ONSETS = {"posed": (0.2, 0.45), "spontaneous": (0.4, 0.8)}  # seconds
CONTRASTS = (1, 0.75, 0.5, 0.25, 0.125, 0)  # shares of that difference
_START_SECONDS, _APEX_SECONDS = (0.2, 0.5), (0.4, 1.5)  # ranges, the same in both classes
MIN_TRACK_SECONDS = 1.4  # so that the latest and slowest onset ends within it

# Where each point moves, for one unit of amplitude. x runs to the subject's left and y down.
MOVEMENTS = {
    "raise": dict.fromkeys(both("brow_outer", "brow_inner"), (0.0, -1.0)),
    "frown": {
        "right_brow_outer": (0.3, 0.4),
        "right_brow_inner": (0.6, 0.8),
        "left_brow_inner": (-0.6, 0.8),
        "left_brow_outer": (-0.3, 0.4),
    },
    "smile": {"right_lip_corner": (-0.8, -0.6), "left_lip_corner": (0.8, -0.6)},
}
_EYES_TO_NOSTRILS = 0.6  # eye distances, on the London Set's average face


def add_motion(track: Track, names: Sequence[str], motion: np.ndarray) -> Track:
    """A track's ten points, with some of them moved.

    Parameters
    ----------
    track : Track
    names : sequence of str
        The points to move.
    motion : ndarray of shape (frames, names, 2)
        Eye distances, along the face's own axes.

    Returns
    -------
    Track
    """
    eyes, nostrils = (np.nanmedian(track.select(both(part)), axis=0) for part in ("eye_inner", "nostril"))
    across = (eyes[1] - eyes[0]) / INNER_EYE_SPAN
    down = (nostrils.mean(axis=0) - eyes.mean(axis=0)) / _EYES_TO_NOSTRILS
    points = track.select(TEN_POINTS)
    points[:, [TEN_POINTS.index(name) for name in names]] += motion @ np.array([across, down])
    return Track.from_points(track.times, points)


def plant_brow_actions(track: Track, rng: np.random.Generator) -> tuple[Track, pd.DataFrame]:
    """Add the simulator's random brow actions to a track, for training the AU detector.

    Parameters
    ----------
    track : Track
        Without a brow action of its own.
    rng : Generator

    Returns
    -------
    track : Track
    segments : DataFrame
        The truth: `action`, `phase`, and `start` and `end` in seconds.
    """
    motion, segments = random_brow_actions(track.times, rng)
    return add_motion(track, TEN_POINTS[:4], motion), segments


def plant_difference(
    clips: pd.DataFrame,
    tracks: Mapping[str, Track],
    movements: Sequence[str],
    count: int,
    contrast: float = 1,
    seed: int = 0,
) -> tuple[pd.DataFrame, dict[str, Track]]:
    """A corpus in which posed and spontaneous truly differ, by a known amount.

    Each clip gets a new label at random, and one movement whose size and speed follow that label.

    Parameters
    ----------
    clips : DataFrame
        `recording` and `subject` of clips without such a movement of their own. Those under `MIN_TRACK_SECONDS` are
        left out.
    tracks : mapping of str to Track
        By recording.
    movements : sequence of str
        Names in `MOVEMENTS`, of which each clip gets one at random.
    count : int
        The most clips to use, drawn at random.
    contrast : float
        At 1 the classes draw from `AMPLITUDES` and `ONSETS`. Towards 0 their ranges meet in the middle.
    seed : int
        One seed gives the same labels, movements and starts at every contrast.

    Returns
    -------
    planted : DataFrame
        `recording`, `subject`, the new `label`, `planted_amplitude` in eye distances and `planted_onset` in seconds.
    tracks : dict of str to Track
    """
    rng = np.random.default_rng(seed)
    long_enough = [name for name, track in tracks.items() if track.duration >= MIN_TRACK_SECONDS]
    clips = clips[clips["recording"].isin(long_enough)].sample(frac=1, random_state=rng).head(count)
    labels = np.resize(LABELS, len(clips))
    planted = {}
    amplitudes, onsets = (_spread_over(ranges, labels, contrast, rng) for ranges in (AMPLITUDES, ONSETS))
    for name, amplitude, onset in zip(clips["recording"], amplitudes, onsets, strict=True):
        start, hold = tracks[name].times[0] + rng.uniform(*_START_SECONDS), rng.uniform(*_APEX_SECONDS)
        strength = amplitude * pulse(tracks[name].times, *np.cumsum([start, onset, hold, onset]))
        shape = MOVEMENTS[rng.choice(movements)]
        planted[name] = add_motion(tracks[name], list(shape), np.multiply.outer(strength, list(shape.values())))
    truth = clips[["recording", "subject"]].assign(label=labels, planted_amplitude=amplitudes, planted_onset=onsets)
    return truth.reset_index(drop=True), planted


def _spread_over(
    ranges: Mapping[str, tuple[float, float]], labels: np.ndarray, contrast: float, rng: np.random.Generator
) -> np.ndarray:
    """Each class's values fill its range evenly, in random order, so that chance adds no difference of its own."""
    middle, values = np.mean(list(ranges.values()), axis=0), np.zeros(len(labels))
    for label, full_range in ranges.items():
        low, high = middle + contrast * (np.array(full_range) - middle)
        values[labels == label] = rng.permutation(np.linspace(low, high, (labels == label).sum()))
    return values
