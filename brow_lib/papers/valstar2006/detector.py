"""Section 3: the detector of action units and their phases."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score
from sklearn.svm import SVC

from brow_lib.core.events import PHASES
from brow_lib.core.tracks import Track
from brow_lib.learn.gentle_boost import GentleBoostClassifier
from brow_lib.learn.kernel_machine import KernelMachine
from brow_lib.papers.valstar2006.features import frame_features
from brow_lib.papers.valstar2006.registration import register
from brow_lib.papers.valstar2006.segments import BROW_ACTIONS, phases_from_segments, segments_from_phases

_BOOSTING_ROUNDS = 20  # the paper gives no number
_MOST_FRAMES = 4000  # to an SVM: neighbouring frames are near copies, and its cost grows with their square
PHASE_PAIRS = tuple(combinations(range(len(PHASES)), 2))


@dataclass(frozen=True)
class CodedClip:
    """A clip whose segments are known."""

    subject: str
    times: np.ndarray
    features: np.ndarray  # (frames, 144)
    segments: pd.DataFrame


def coded_clip(subject: object, track: Track, segments: pd.DataFrame) -> CodedClip:
    """A track with known segments, as the detector learns from it.

    Parameters
    ----------
    subject : object
        Whose face it is.
    track : Track
    segments : DataFrame
        `action`, `phase`, and `start` and `end` in seconds.

    Returns
    -------
    CodedClip
    """
    times, points = register(track)
    return CodedClip(str(subject), times, frame_features(points), segments)


@dataclass(frozen=True)
class ActionDetector:
    """One AU's classifiers: of its presence in a frame, and of each pair of phases."""

    presence: KernelMachine
    threshold: float  # the AU is in a clip if more frames than this show it
    phase_pairs: dict[tuple[int, int], KernelMachine]

    def is_shown(self, features: np.ndarray) -> bool:
        return bool((self.presence.score(features) > 0).sum() > self.threshold)

    def phases(self, features: np.ndarray) -> np.ndarray:
        """Each frame's phase by a vote of the one-versus-one classifiers. Ties go to the earlier phase."""
        votes = np.zeros((len(features), len(PHASES)), int)
        for (first, second), machine in self.phase_pairs.items():
            votes[np.arange(len(features)), np.where(machine.score(features) > 0, second, first)] += 1
        return votes.argmax(axis=1)


Detectors = dict[str, ActionDetector]


def adaptive_threshold(shown: np.ndarray, not_shown: np.ndarray) -> float:
    """The number of frames above which a clip shows the AU (section 3).

    Parameters
    ----------
    shown, not_shown : ndarray
        The frames found in each clip with the AU, and in each without: the paper's Np and Nn.

    Returns
    -------
    float
        Halfway between the fewest of `shown`, and the most of `not_shown` below that.
    """
    fewest = shown.min()
    return float(fewest + not_shown[not_shown < fewest].max(initial=0)) / 2


def train_detector(clips: Sequence[CodedClip], action: str, seed: int = 0) -> ActionDetector:
    rng = np.random.default_rng(seed)
    features = np.vstack([clip.features for clip in clips])
    phases = np.concatenate([phases_from_segments(clip.segments, action, clip.times) for clip in clips])
    clip_of = np.repeat(np.arange(len(clips)), [len(clip.times) for clip in clips])
    # People are dealt into three folds, in order of how much they show the AU, so that every training set has some.
    person = np.unique([clip.subject for clip in clips], return_inverse=True)[1][clip_of]
    fold = (np.bincount(person, phases).argsort(kind="stable").argsort() % 3)[person]

    def fitted(negative: np.ndarray, positive: np.ndarray) -> KernelMachine:
        kept = _MOST_FRAMES / (negative | positive).sum()
        rows = [rng.permutation(np.flatnonzero(mask))[: math.ceil(kept * mask.sum())] for mask in (negative, positive)]
        return _boosted_svm(features[np.concatenate(rows)], np.repeat([False, True], [len(part) for part in rows]))

    found = np.zeros(len(features))  # out of fold: frames that the SVM has seen would set the threshold too high
    for held in (fold == number for number in np.unique(fold)):
        found[held] = fitted(~held & (phases == 0), ~held & (phases > 0)).score(features[held]) > 0
    counts, shown = np.bincount(clip_of, found), np.bincount(clip_of, phases) > 0
    pairs = [pair for pair in PHASE_PAIRS if np.isin(pair, phases).all()]
    return ActionDetector(
        fitted(phases == 0, phases > 0),
        adaptive_threshold(counts[shown], counts[~shown]),
        {(first, second): fitted(phases == first, phases == second) for first, second in pairs},
    )


def train_detectors(clips: Sequence[CodedClip], seed: int = 0) -> Detectors:
    """A detector for each of AU1, AU2 and AU4 (section 3).

    Parameters
    ----------
    clips : sequence of CodedClip
    seed : int
        For the choice of training frames.

    Returns
    -------
    dict of str to ActionDetector
    """
    return {action: train_detector(clips, action, seed) for action in BROW_ACTIONS}


def detect_segments(detectors: Detectors, times: np.ndarray, features: np.ndarray, step: float) -> pd.DataFrame:
    """The onset, apex and offset segments of each AU that a clip shows (section 3).

    Parameters
    ----------
    detectors : dict of str to ActionDetector
    times : ndarray of shape (frames,)
        Seconds.
    features : ndarray of shape (frames, 144)
    step : float
        Seconds that a frame lasts.

    Returns
    -------
    DataFrame
        `action`, `phase`, and `start` and `end` in seconds.
    """
    phases = {action: found.phases(features) for action, found in detectors.items() if found.is_shown(features)}
    return segments_from_phases(phases, times, step)


def _boosted_svm(features: np.ndarray, positive: np.ndarray) -> KernelMachine:
    columns = GentleBoostClassifier(_BOOSTING_ROUNDS).fit(features, positive).selected_features_
    chosen = features[:, columns]
    mean, scale, gamma = chosen.mean(axis=0), chosen.std(axis=0) + 1e-12, 1 / len(columns)
    svm = SVC(gamma=gamma).fit((chosen - mean) / scale, positive)
    return KernelMachine(columns, mean, scale, svm.support_vectors_, svm.dual_coef_[0], svm.intercept_[0], gamma)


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
