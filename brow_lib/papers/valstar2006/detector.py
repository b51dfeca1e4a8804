"""Section 3: the features of a frame (equations 1-4), and the detector of action units and their phases.

`training` makes a detector.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.ndimage import convolve1d
from sklearn.metrics import balanced_accuracy_score

from brow_lib.core.phases import PHASES
from brow_lib.core.tracks import Track
from brow_lib.learn.kernels import KernelMachine
from brow_lib.papers.valstar2006.registration import register
from brow_lib.papers.valstar2006.segments import phases_from_segments, segments_from_phases
from brow_lib.papers.valstar2006.settings import OUR_READING, BrowSettings

_PAIRS = list(combinations(range(8), 2))
_STATIC_NAMES = [
    *(f"{feature}(P{point + 1})" for feature in ("f1", "f2") for point in range(8)),
    *(f"{feature}(P{one + 1},P{other + 1})" for feature in ("f3", "f4") for one, other in _PAIRS),
]
FEATURE_NAMES = (*_STATIC_NAMES, *(f"d{name}/dt" for name in _STATIC_NAMES))


def frame_features(points: np.ndarray, settings: BrowSettings = OUR_READING) -> np.ndarray:
    """Equations 1-4 and their derivatives (section 3).

    Parameters
    ----------
    points : ndarray of shape (frames, 8, 2)
        Registered points, in eye distances. y runs down, so a raised brow has a negative f1.
    settings : BrowSettings

    Returns
    -------
    ndarray of shape (frames, 144)
        In the order of `FEATURE_NAMES`. Eye distances, and for the derivatives eye distances a frame.
    """
    one, other = np.array(_PAIRS).T
    f1 = points[:, :, 1] - points[0, :, 1]
    f2 = points[:, :, 0] - points[0, :, 0]
    f3 = np.linalg.norm(points[:, one] - points[:, other], axis=2)
    f4 = f3 - f3[0]
    static = np.hstack([f1, f2, f3, f4])
    if settings.differences == "central" and len(static) > 1:
        return np.hstack([static, np.gradient(static, axis=0)])
    return np.hstack([static, np.diff(static, axis=0, prepend=static[:1])])


@dataclass(frozen=True)
class ActionDetector:
    """One AU's classifiers (section 3). Its methods take a clip's (frames, 144) features.

    Attributes
    ----------
    presence : KernelMachine
        The SVM that scores above 0 for a frame with the AU.
    threshold : float
        The AU is in a clip if more frames than this show it.
    phase_pairs : dict of (int, int) to KernelMachine
        An SVM for each pair of indices into `PHASES`, which scores above 0 for the second.
    vote_frames : int
        The frames about each frame whose votes are pooled. The paper's rule is 1.
    counts : pair of ndarray, optional
        The frames found in each training clip with the AU, and in each without, which set the threshold.
    """

    presence: KernelMachine
    threshold: float
    phase_pairs: dict[tuple[int, int], KernelMachine]
    vote_frames: int
    counts: tuple[np.ndarray, np.ndarray] | None = None

    def is_shown(self, features: np.ndarray) -> bool:
        """Whether the clip shows the AU."""
        return bool((self.presence.score(features) > 0).sum() > self.threshold)

    def phases(self, features: np.ndarray) -> np.ndarray:
        """Each frame's index into `PHASES`, by a vote of the one-versus-one SVMs. Ties go to the earlier phase."""
        votes = np.zeros((len(features), len(PHASES)), int)
        for (first, second), machine in self.phase_pairs.items():
            votes[np.arange(len(features)), np.where(machine.score(features) > 0, second, first)] += 1
        return convolve1d(votes, np.ones(self.vote_frames), axis=0, mode="nearest").argmax(axis=1)


Detectors = dict[str, ActionDetector]


def detect_segments(
    detectors: Detectors, times: np.ndarray, features: np.ndarray, settings: BrowSettings = OUR_READING
) -> pd.DataFrame:
    """The onset, apex and offset segments of each AU that a clip shows (section 3).

    Parameters
    ----------
    detectors : dict of str to ActionDetector
    times : ndarray of shape (frames,)
        Seconds.
    features : ndarray of shape (frames, 144)
    settings : BrowSettings

    Returns
    -------
    DataFrame
        `action`, `phase`, and `start` and `end` in seconds.
    """
    phases = {action: found.phases(features) for action, found in detectors.items() if found.is_shown(features)}
    return segments_from_phases(phases, times, 1 / settings.frame_rate)


@dataclass(frozen=True)
class CodedClip:
    """A clip whose segments are known."""

    subject: str
    times: np.ndarray
    features: np.ndarray  # (frames, 144)
    segments: pd.DataFrame


def coded_clip(
    subject: object, track: Track, segments: pd.DataFrame, settings: BrowSettings = OUR_READING
) -> CodedClip:
    """A track with known segments, as the detector learns from it.

    Parameters
    ----------
    subject : object
        Whose face it is.
    track : Track
    segments : DataFrame
        `action`, `phase`, and `start` and `end` in seconds.
    settings : BrowSettings

    Returns
    -------
    CodedClip
    """
    times, points = register(track, settings)
    return CodedClip(str(subject), times, frame_features(points, settings), segments)


def score_segments(found: Sequence[pd.DataFrame], clips: Sequence[CodedClip], actions: Sequence[str]) -> pd.DataFrame:
    """How well found segments match the known ones.

    Parameters
    ----------
    found : sequence of DataFrame
        The segments found in each of `clips`.
    clips : sequence of CodedClip
    actions : sequence of str

    Returns
    -------
    DataFrame
        By action: how well clips with and without it are told apart, and the share of frames, in clips with it,
        that get the right phase.
    """
    scores = {}
    for action in actions:
        shown, called, right_phase = np.zeros(len(clips), bool), np.zeros(len(clips), bool), []
        for number, (clip, segments) in enumerate(zip(clips, found, strict=True)):
            truth = phases_from_segments(clip.segments, action, clip.times)
            guess = phases_from_segments(segments, action, clip.times)
            shown[number], called[number] = truth.any(), guess.any()
            if truth.any():
                right_phase.extend(truth == guess)
        scores[action] = {
            "clips": len(clips),
            "clips_with_action": shown.sum(),
            "clip_balanced_accuracy": balanced_accuracy_score(shown, called) if 0 < shown.mean() < 1 else np.nan,
            "phase_accuracy": np.mean(right_phase) if right_phase else np.nan,
        }
    return pd.DataFrame.from_dict(scores, orient="index")
