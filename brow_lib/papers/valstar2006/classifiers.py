"""Sections 5 and 7: a GentleRVM for each kind of segment (an AU and a phase), tested by leaving one subject out.

Equation 16 fuses the probabilities of a clip's segments into one verdict.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit

from brow_lib.core.verdicts import LABELS, verdicts_from
from brow_lib.learn.gentle_rvm import GentleRVM
from brow_lib.learn.kernels import KernelMachine
from brow_lib.learn.validation import folds_by_person, summarise
from brow_lib.papers.valstar2006.parameters import FAMILIES, PARAMETER_NAMES
from brow_lib.papers.valstar2006.settings import OUR_READING, BrowSettings

_MIN_SEGMENTS_PER_CLASS = 3  # with fewer, that AU and phase gets no model

SegmentModels = dict[tuple[str, str], KernelMachine]


def gentle_rvm(settings: BrowSettings = OUR_READING) -> GentleRVM:
    """An unfitted classifier for one kind of segment."""
    return GentleRVM(settings.parameters_kept, settings.kernel_widths, settings.ranking_rounds)


def fit_segment_models(
    segments: pd.DataFrame, parameters: Sequence[str] = PARAMETER_NAMES, settings: BrowSettings = OUR_READING
) -> SegmentModels:
    """The nine GentleRVMs (section 5).

    Parameters
    ----------
    segments : DataFrame
        With `action`, `phase`, `label` and the parameters.
    parameters : sequence of str
        Those that Gentle Boost may choose from.
    settings : BrowSettings

    Returns
    -------
    dict of (action, phase) to KernelMachine
        For each kind that has enough segments of both classes. Its `columns` index `PARAMETER_NAMES`.
    """
    models = {}
    for kind, rows in segments.groupby(["action", "phase"]):
        if min((rows["label"] == label).sum() for label in LABELS) >= _MIN_SEGMENTS_PER_CLASS:
            model = gentle_rvm(settings).fit(
                rows[list(parameters)].to_numpy(), (rows["label"] == "spontaneous").to_numpy()
            )
            kept = model.selected_features_
            models[kind] = KernelMachine(
                columns=np.array([PARAMETER_NAMES.index(parameters[column]) for column in kept]),
                mean=model.scaler_.mean_[kept],
                scale=model.scaler_.scale_[kept],
                vectors=model.rvm_.relevance_vectors_,
                weights=model.rvm_.dual_coef_,
                intercept=model.rvm_.intercept_,
                gamma=model.rvm_.gamma_,
            )
    return models


def judge_segments(models: SegmentModels, segments: pd.DataFrame) -> pd.Series:
    """Each segment's probability of being spontaneous (section 5).

    Parameters
    ----------
    models : dict
        From `fit_segment_models`.
    segments : DataFrame
        With `action`, `phase` and the parameters.

    Returns
    -------
    Series
        With the index of `segments`. A half where there is no model for its kind.
    """
    probability = pd.Series(0.5, segments.index)
    for kind, rows in segments.groupby(["action", "phase"]):
        if kind in models:
            probability[rows.index] = expit(models[kind].score(rows[list(PARAMETER_NAMES)].to_numpy(float)))
    return probability


def leave_people_out(
    segments: pd.DataFrame,
    parameters: Sequence[str] = PARAMETER_NAMES,
    folds: int | None = None,
    jobs: int = -1,
    settings: BrowSettings = OUR_READING,
) -> tuple[pd.Series, list[SegmentModels]]:
    """Judge each segment with models that never saw its person (section 7).

    Parameters
    ----------
    segments : DataFrame
        With `subject`, `action`, `phase`, `label` and the parameters.
    parameters : sequence of str
        Those that Gentle Boost may choose from.
    folds : int, optional
        The number of groups of people. By default, as in the paper, one person is left out at a time.
    jobs : int
        Processes; -1 is one a core.
    settings : BrowSettings

    Returns
    -------
    probability : Series
        That each segment is spontaneous.
    models : list of dict
        Each fold's models.
    """
    fold = folds_by_person(segments["subject"], folds)
    held_out = [fold == number for number in np.unique(fold)]
    fitted = Parallel(jobs)(delayed(fit_segment_models)(segments[~held], parameters, settings) for held in held_out)
    judged = [judge_segments(models, segments[held]) for models, held in zip(fitted, held_out, strict=True)]
    return pd.concat(judged or [pd.Series(dtype=float)]).reindex(segments.index), fitted


def with_verdicts(segments: pd.DataFrame, probabilities: pd.Series) -> pd.DataFrame:
    """Segments without their parameters, each with its probability as `p_spontaneous`, and its own `verdict`."""
    about = segments[["recording", "subject", "label", "action", "phase"]]
    return about.assign(p_spontaneous=probabilities, verdict=verdicts_from(probabilities - 0.5))


def weighted_votes(probabilities: np.ndarray | pd.Series, settings: BrowSettings = OUR_READING) -> np.ndarray:
    """The terms of equation 16: each segment's class (+1 spontaneous, -1 posed) times its confidence."""
    margin = 2 * np.asarray(probabilities, float) - 1
    return margin if settings.confidence == "margin" else np.sign(margin) * (1 + np.abs(margin)) / 2


def weighted_sum(probabilities: np.ndarray | pd.Series, settings: BrowSettings = OUR_READING) -> float:
    """Gamma of equation 16: the sum of `weighted_votes`.

    Parameters
    ----------
    probabilities : array-like
        P, that each of a clip's segments is spontaneous.
    settings : BrowSettings

    Returns
    -------
    float
        Above 0 for a spontaneous clip.
    """
    return float(weighted_votes(probabilities, settings).sum())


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


def fuse(
    clips: pd.DataFrame, segments: pd.DataFrame, probabilities: pd.Series, settings: BrowSettings = OUR_READING
) -> pd.DataFrame:
    """Equation 16 and the plain vote for every clip.

    Parameters
    ----------
    clips, segments : DataFrame
        Each with the column `recording`.
    probabilities : Series
        That each segment is spontaneous, with the index of `segments`.
    settings : BrowSettings

    Returns
    -------
    DataFrame
        `clips` with `gamma`, its `verdict` and the plain `vote`. No segment, or a sum of 0, is undetermined.
    """
    by_clip = probabilities.groupby(segments["recording"])
    gamma = clips["recording"].map(by_clip.agg(weighted_sum, settings)).astype(float)
    votes = clips["recording"].map(by_clip.agg(plain_vote)).astype(float)
    return clips.assign(gamma=gamma, verdict=verdicts_from(gamma), vote=verdicts_from(votes))


def judge_clips(
    clips: pd.DataFrame, segments: pd.DataFrame, folds: int | None = None, settings: BrowSettings = OUR_READING
) -> pd.DataFrame:
    """The experiment of section 7 in one call: `leave_people_out`, then `fuse`.

    Parameters
    ----------
    clips : DataFrame
        `recording`, `subject` and `label`. These labels are the ones learned and scored.
    segments : DataFrame
        With `recording` and the parameters. Those of other clips are left out.
    folds : int, optional
        The number of groups of people. By default one person is left out at a time.
    settings : BrowSettings

    Returns
    -------
    DataFrame
        As from `fuse`.
    """
    labelled = segments.drop(columns=["subject", "label"]).merge(clips[["recording", "subject", "label"]])
    probabilities, _ = leave_people_out(labelled, folds=folds, settings=settings)
    return fuse(clips, labelled, probabilities, settings)


def judge_families(clips: pd.DataFrame, segments: pd.DataFrame, settings: BrowSettings = OUR_READING) -> pd.DataFrame:
    """The figures of `summarise` for each `family` of parameters alone, with a fifth of the people left out at once."""
    rows = []
    for family, parameters in FAMILIES.items():
        probabilities, _ = leave_people_out(segments, parameters, folds=5, settings=settings)
        rows.append({"family": family, **summarise(fuse(clips, segments, probabilities, settings))})
    return pd.DataFrame(rows)
