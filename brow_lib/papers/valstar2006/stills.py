"""Section 3 without FACS-coded video: detectors from coded stills and simulated actions, with people held out.

The stills teach which frames of real faces show an AU. Phases come from simulated actions, some on simulated faces
and some added to real tracks. Nothing here knows posed from spontaneous.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import precision_recall_fscore_support

from brow_lib.core.tracks import Track
from brow_lib.learn.validation import folds_by_person
from brow_lib.papers.valstar2006.detector import CodedClip, Detectors, coded_clip, frame_features
from brow_lib.papers.valstar2006.registration import register
from brow_lib.papers.valstar2006.segments import BROW_ACTIONS
from brow_lib.papers.valstar2006.settings import OUR_READING, BrowSettings
from brow_lib.papers.valstar2006.training import ClipWithStills, train_detectors
from brow_lib.simulate.planting import MIN_TRACK_SECONDS, plant_brow_actions
from brow_lib.simulate.tracks import measure_noise, simulate_brows

_SIMULATED_CLIPS, _PLANTED_CLIPS = 200, 400
_MAX_PLANTED_SECONDS = 5.0  # as long as the simulator's clips, so that rest does not outweigh the actions


def read_stills(path: str | Path, clips: pd.DataFrame) -> pd.DataFrame:
    """The coded stills of a corpus.

    Parameters
    ----------
    path : str or Path
        A table like data/stills/codes.csv.
    clips : DataFrame
        With `recording` and `subject`. Stills of other clips are left out.

    Returns
    -------
    DataFrame
        `recording`, `subject`, `time` in seconds, and for AU1, AU2 and AU4 1, 0, or NaN if it is doubtful.
    """
    codes = pd.read_csv(path, usecols=["clip", "time", *BROW_ACTIONS]).rename(columns={"clip": "recording"})
    return clips[["recording", "subject"]].merge(codes)


def training_clips(
    stills: pd.DataFrame, tracks: Mapping[str, Track], seed: int = 0, settings: BrowSettings = OUR_READING
) -> tuple[list[CodedClip], list[ClipWithStills]]:
    """All that the detector learns from.

    Parameters
    ----------
    stills : DataFrame
        From `read_stills`.
    tracks : mapping of str to Track
        By recording.
    seed : int
    settings : BrowSettings

    Returns
    -------
    coded : list of CodedClip
        Simulated clips, then real ones whose stills show no brow action, with simulated actions added.
    with_stills : list of ClipWithStills
        The real clips as they are.
    """
    with_stills = {
        name: _clip_with_stills(rows, tracks[name], settings)
        for name, rows in stills.groupby("recording")
        if name in tracks
    }
    quiet = [
        name
        for name, clip in with_stills.items()
        if all(clip.shows(action) is False for action in BROW_ACTIONS)
        and tracks[name].duration >= MIN_TRACK_SECONDS
        and tracks[name].tracked.all()
    ]
    rng = np.random.default_rng(seed)
    simulated = simulate_brows(_SIMULATED_CLIPS, measure_noise(tracks.values()), seed)
    coded = [coded_clip(*clip, settings) for clip in simulated]
    for name in np.resize(rng.permutation(quiet), _PLANTED_CLIPS):
        background = tracks[name].between(None, tracks[name].times[0] + _MAX_PLANTED_SECONDS)
        coded.append(coded_clip(with_stills[name].subject, *plant_brow_actions(background, rng), settings))
    return coded, list(with_stills.values())


def _clip_with_stills(stills: pd.DataFrame, track: Track, settings: BrowSettings) -> ClipWithStills:
    times, points = register(track, settings)
    distances = np.abs(stills["time"].to_numpy()[:, None] - times)
    codes = stills[list(BROW_ACTIONS)].set_axis(distances.argmin(axis=1))
    tracked = distances.min(axis=1) <= 1 / settings.frame_rate
    return ClipWithStills(stills["subject"].iloc[0], frame_features(points, settings), codes[tracked])


def detectors_by_person(
    people: pd.Series,
    coded: list[CodedClip],
    with_stills: list[ClipWithStills],
    folds: int = 4,
    seed: int = 0,
    jobs: int = -1,
    settings: BrowSettings = OUR_READING,
) -> dict[str, Detectors]:
    """For each person, detectors that have seen neither their codes nor their tracks.

    Parameters
    ----------
    people : Series
        Whose clips are to be coded. They need not have stills.
    coded, with_stills : list
        From `training_clips`.
    folds : int
        The people are dealt into this many groups, and each group shares its detectors.
    seed : int
    jobs : int
        Processes; -1 is one a core.
    settings : BrowSettings

    Returns
    -------
    dict of str to dict of str to ActionDetector
        By person, then by action.
    """
    groups = [set(group) for _, group in people.groupby(folds_by_person(people, folds, seed))]
    trained = Parallel(jobs)(
        delayed(train_detectors)(
            [clip for clip in coded if clip.subject not in group],
            [clip for clip in with_stills if clip.subject not in group],
            seed,
            settings,
        )
        for group in groups
    )
    return {person: detectors for group, detectors in zip(groups, trained, strict=True) for person in sorted(group)}


def score_on_stills(segments: pd.DataFrame, stills: pd.DataFrame) -> pd.DataFrame:
    """How well segments agree with coded stills. A still counts as called if a segment of the AU covers its time.

    Parameters
    ----------
    segments : DataFrame
        `recording`, `action`, and `start` and `end` in seconds.
    stills : DataFrame
        From `read_stills`. Doubtful codes are not scored.

    Returns
    -------
    DataFrame
        By action: the numbers of `stills` and of those `with_action`, `precision`, `recall` and `f1`.
    """
    pairs = stills.reset_index(names="still").merge(segments[["recording", "action", "start", "end"]])
    covering = pairs[pairs["time"].between(pairs["start"], pairs["end"])]
    scores = {}
    for action in BROW_ACTIONS:
        truth = stills[action].dropna() == 1
        called = truth.index.isin(covering.loc[covering["action"] == action, "still"])
        precision, recall, f1, _ = precision_recall_fscore_support(truth, called, average="binary", zero_division=0)
        scores[action] = {
            "stills": len(truth),
            "with_action": truth.sum(),
            "precision": precision,
            "recall": recall,
            "f1": f1,
        }
    return pd.DataFrame.from_dict(scores, orient="index")
