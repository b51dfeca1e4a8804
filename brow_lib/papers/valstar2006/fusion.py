"""Section 5, equation 16: from the segments' probabilities to one verdict for a clip."""

import numpy as np
import pandas as pd

from brow_lib.core.verdicts import verdicts_from
from brow_lib.papers.valstar2006.classifiers import leave_people_out


def weighted_sum(probabilities: np.ndarray | pd.Series) -> float:
    """Gamma of equation 16: each segment's class (+1 spontaneous, -1 posed) times its confidence |2P - 1|.

    Parameters
    ----------
    probabilities : array-like
        P, that each of a clip's segments is spontaneous.

    Returns
    -------
    float
        Above 0 for a spontaneous clip.
    """
    return float(np.sum(2 * probabilities - 1))


def plain_vote(probabilities: np.ndarray | pd.Series) -> float:
    """Gamma without the confidences (the end of section 7).

    Parameters
    ----------
    probabilities : array-like
        That each of a clip's segments is spontaneous.

    Returns
    -------
    float
        The segments called spontaneous, less those called posed.
    """
    return float(np.sum(np.sign(probabilities - 0.5)))


def fuse(clips: pd.DataFrame, segments: pd.DataFrame, probabilities: pd.Series) -> pd.DataFrame:
    """Equation 16 and the plain vote for every clip.

    Parameters
    ----------
    clips, segments : DataFrame
        Each with the column `recording`.
    probabilities : Series
        That each segment is spontaneous, with the index of `segments`.

    Returns
    -------
    DataFrame
        `clips` with `gamma`, its `verdict` and the plain `vote`. No segment, or a sum of 0, is undetermined.
    """
    by_clip = probabilities.groupby(segments["recording"])
    gamma = clips["recording"].map(by_clip.agg(weighted_sum)).astype(float)
    votes = clips["recording"].map(by_clip.agg(plain_vote)).astype(float)
    return clips.assign(gamma=gamma, verdict=verdicts_from(gamma), vote=verdicts_from(votes))


def judge_clips(clips: pd.DataFrame, segments: pd.DataFrame, folds: int | None = None) -> pd.DataFrame:
    """The experiment of section 7 in one call: `leave_people_out`, then `fuse`.

    Parameters
    ----------
    clips : DataFrame
        `recording`, `subject` and `label`. These labels are the ones learned and scored.
    segments : DataFrame
        With `recording` and the parameters. Those of other clips are left out.
    folds : int, optional
        The number of groups of people. By default one person is left out at a time.

    Returns
    -------
    DataFrame
        As from `fuse`.
    """
    labelled = segments.drop(columns=["subject", "label"]).merge(clips[["recording", "subject", "label"]])
    probabilities, _ = leave_people_out(labelled, folds=folds)
    return fuse(clips, labelled, probabilities)
