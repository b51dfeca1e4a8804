"""Section 3: training the detector's SVMs, and setting its adaptive threshold."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.svm import SVC

from brow_lib.core.phases import PHASES
from brow_lib.core.tracks import Track
from brow_lib.learn.gentle_boost import GentleBoostClassifier
from brow_lib.learn.kernels import KernelMachine
from brow_lib.papers.valstar2006.detector import ActionDetector, CodedClip, Detectors, coded_clip
from brow_lib.papers.valstar2006.segments import BROW_ACTIONS, phases_from_segments
from brow_lib.papers.valstar2006.settings import OUR_READING, BrowSettings
from brow_lib.simulate.tracks import measure_noise, simulate_brows

# These only bound the work.
_BOOSTING_BINS = 64
_CODED_FRAMES = 2000  # for each SVM: neighbouring frames are near copies, and its cost grows with their square
_QUIET_FRAMES = 1000  # added for the presence SVM, from real clips in which no still shows the AU
_THRESHOLD_FOLDS = 3
_SIMULATED_CLIPS = 500


@dataclass(frozen=True)
class ClipWithStills:
    """A real clip of which a few frames are coded, without phases."""

    subject: str
    features: np.ndarray  # (frames, 144)
    codes: pd.DataFrame  # by row of `features`, a column for each AU: 1, 0, or NaN if it is doubtful

    def shows(self, action: str) -> bool | None:
        """True if any still shows the AU, False if none does, and None if that is in doubt."""
        codes = self.codes[action].to_numpy()
        if (codes == 1).any():
            return True
        return False if len(codes) and (codes == 0).all() else None


def adaptive_threshold(shown: np.ndarray, not_shown: np.ndarray, settings: BrowSettings = OUR_READING) -> float:
    """The number of frames above which a clip shows the AU: (mp + mnp) / 2 (section 3).

    The paper takes mp as the fewest frames found in a clip with the AU, on the premise that none was missed. With
    real faces some are, and would bring the threshold to 0. So the clips with the fewest frames are set aside as
    missed, as far as that leaves fewer clips miscoded. Where the two kinds of clip do not overlap, none is.

    Parameters
    ----------
    shown, not_shown : ndarray
        The frames found in each clip with the AU, and in each without: the paper's Np and Nn.
    settings : BrowSettings
        A "literal" `threshold` sets no clip aside.

    Returns
    -------
    float
        Frames: halfway between mp and mnp, the most of `not_shown` below it.
    """
    if settings.threshold == "literal":
        mp = shown.min()
    else:
        # Smoothing spreads any movement over its window, so a clip with fewer frames than that has been missed.
        candidates = np.unique(shown.clip(min=settings.smoothing_frames))
        miscoded = [(shown < count).sum() + (not_shown >= count).sum() for count in candidates]
        mp = candidates[np.argmin(miscoded)]
    mnp = not_shown[not_shown < mp].max(initial=0)
    return float(mp + mnp) / 2


def train_detectors(
    clips: Sequence[CodedClip],
    stills: Sequence[ClipWithStills] = (),
    seed: int = 0,
    settings: BrowSettings = OUR_READING,
) -> Detectors:
    """A detector for each of AU1, AU2 and AU4 (section 3).

    Parameters
    ----------
    clips : sequence of CodedClip
        They teach presence and phases.
    stills : sequence of ClipWithStills
        They teach presence.
    seed : int
        For the choice of training frames.
    settings : BrowSettings

    Returns
    -------
    dict of str to ActionDetector
    """
    return {action: train_detector(clips, action, stills, seed, settings) for action in BROW_ACTIONS}


def train_on_simulated(tracks: Iterable[Track], seed: int = 0, settings: BrowSettings = OUR_READING) -> Detectors:
    """Detectors for a corpus of which nothing is coded, from simulated clips alone.

    Parameters
    ----------
    tracks : iterable of Track
        They give the simulator its tracker's noise, and nothing else.
    seed : int
    settings : BrowSettings

    Returns
    -------
    dict of str to ActionDetector
    """
    simulated = simulate_brows(_SIMULATED_CLIPS, measure_noise(tracks), seed)
    return train_detectors([coded_clip(*clip, settings) for clip in simulated], seed=seed, settings=settings)


def train_detector(
    clips: Sequence[CodedClip],
    action: str,
    stills: Sequence[ClipWithStills] = (),
    seed: int = 0,
    settings: BrowSettings = OUR_READING,
) -> ActionDetector:
    """One AU's detector, as in `train_detectors`."""
    rng = np.random.default_rng(seed)
    phased = [
        _PhasedClip(clip.subject, clip.features, phases_from_segments(clip.segments, action, clip.times))
        for clip in clips
    ]
    counts = _count_out_of_fold(phased, stills, action, rng, settings)
    return ActionDetector(
        presence=_fit_presence(phased, stills, action, rng, settings),
        threshold=adaptive_threshold(*counts, settings),
        phase_pairs=_fit_phase_pairs(phased, rng, settings),
        vote_frames=settings.vote_frames,
        counts=counts,
    )


@dataclass(frozen=True)
class _PhasedClip:
    subject: str
    features: np.ndarray
    phases: np.ndarray  # each frame's index into PHASES, for one AU


def _fit_presence(
    clips: Sequence[_PhasedClip],
    stills: Sequence[ClipWithStills],
    action: str,
    rng: np.random.Generator,
    settings: BrowSettings,
) -> KernelMachine:
    features, active = np.vstack([clip.features for clip in clips]), np.concatenate([clip.phases > 0 for clip in clips])
    rows = _draw_rows(~active, active, rng)
    examples = [(features[rows], active[rows])]
    for clip in stills:
        sure = clip.codes[action].dropna()
        examples.append((clip.features[sure.index], sure.to_numpy() == 1))
    if quiet := [clip.features for clip in stills if clip.shows(action) is False]:
        drawn = rng.permutation(np.vstack(quiet))[:_QUIET_FRAMES]
        examples.append((drawn, np.zeros(len(drawn), bool)))
    frames, has_action = (np.concatenate(parts) for parts in zip(*examples, strict=True))
    return _fit_boosted_svm(frames, has_action, settings)


def _count_out_of_fold(
    clips: Sequence[_PhasedClip],
    stills: Sequence[ClipWithStills],
    action: str,
    rng: np.random.Generator,
    settings: BrowSettings,
) -> tuple[np.ndarray, np.ndarray]:
    """Np and Nn, from SVMs that have not seen the person: frames that they had seen would flatter the counts."""
    known = [(clip.subject, clip.features, bool(clip.phases.any())) for clip in clips]
    known += [
        (clip.subject, clip.features, bool(clip.shows(action))) for clip in stills if clip.shows(action) is not None
    ]
    # People are dealt in order of how often they show the AU, so that every training set has some who do.
    clips_showing = pd.Series([shows for _, _, shows in known]).groupby([subject for subject, _, _ in known]).sum()
    people = clips_showing.sort_values(kind="stable").index
    shown: list[int] = []
    not_shown: list[int] = []
    for fold in range(_THRESHOLD_FOLDS):
        held = set(people[fold::_THRESHOLD_FOLDS])
        presence = _fit_presence(
            [clip for clip in clips if clip.subject not in held],
            [clip for clip in stills if clip.subject not in held],
            action,
            rng,
            settings,
        )
        for subject, features, shows in known:
            if subject in held:
                (shown if shows else not_shown).append((presence.score(features) > 0).sum())
    return np.array(shown), np.array(not_shown)


def _fit_phase_pairs(
    clips: Sequence[_PhasedClip], rng: np.random.Generator, settings: BrowSettings
) -> dict[tuple[int, int], KernelMachine]:
    """An SVM for each pair of phases. Only clips with the AU train them, since they are asked about no others."""
    showing = [clip for clip in clips if clip.phases.any()]
    features, phases = np.vstack([clip.features for clip in showing]), np.concatenate([clip.phases for clip in showing])
    machines = {}
    for first, second in combinations(range(len(PHASES)), 2):
        if first in phases and second in phases:
            rows = _draw_rows(phases == first, phases == second, rng)
            machines[first, second] = _fit_boosted_svm(features[rows], phases[rows] == second, settings)
    return machines


def _draw_rows(negative: np.ndarray, positive: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """About `_CODED_FRAMES` rows, with the two classes in proportion, and at least one of each."""
    share = _CODED_FRAMES / (negative | positive).sum()
    return np.concatenate(
        [rng.permutation(np.flatnonzero(rows))[: math.ceil(share * rows.sum())] for rows in (negative, positive)]
    )


def _fit_boosted_svm(features: np.ndarray, positive: np.ndarray, settings: BrowSettings) -> KernelMachine:
    """A Gaussian SVM on the features that Gentle Boost picks."""
    # Registration holds some features constant. Rounding keeps boosting from picking their rounding error.
    boosted = GentleBoostClassifier(settings.detector_rounds, _BOOSTING_BINS).fit(features.round(9), positive)
    columns = boosted.selected_features_
    chosen = features[:, columns]
    mean, scale, gamma = chosen.mean(axis=0), chosen.std(axis=0) + 1e-9, 1 / len(columns)
    svm = SVC(C=settings.svm_cost, gamma=gamma).fit((chosen - mean) / scale, positive)
    return KernelMachine(columns, mean, scale, svm.support_vectors_, svm.dual_coef_[0], svm.intercept_[0], gamma)
