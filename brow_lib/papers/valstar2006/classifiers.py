"""A GentleRVM for each AU and phase, and leaving one subject out."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit

from brow_lib.core.verdicts import LABELS
from brow_lib.learn.folds import folds_by_person
from brow_lib.learn.gentle_rvm import GentleRVM
from brow_lib.learn.kernel_machine import KernelMachine
from brow_lib.papers.valstar2006.parameters import PARAMETER_NAMES

_FEWEST_OF_A_CLASS = 3

SegmentModels = dict[tuple[str, str], KernelMachine]


def fit_segment_models(segments: pd.DataFrame, parameters: Sequence[str] = PARAMETER_NAMES) -> SegmentModels:
    """A GentleRVM for each AU and phase that has enough segments of both classes."""
    models = {}
    for kind, rows in segments.groupby(["action", "phase"]):
        if min((rows["label"] == label).sum() for label in LABELS) >= _FEWEST_OF_A_CLASS:
            model = GentleRVM().fit(rows[list(parameters)].to_numpy(), (rows["label"] == "spontaneous").to_numpy())
            kept, rvm = model.selected_features_, model.rvm_
            models[kind] = KernelMachine(
                np.array([PARAMETER_NAMES.index(parameters[column]) for column in kept]),
                model.scaler_.mean_[kept],
                model.scaler_.scale_[kept],
                rvm.relevance_vectors_,
                rvm.dual_coef_,
                rvm.intercept_,
                rvm.gamma_,
            )
    return models


def judge_segments(models: SegmentModels, segments: pd.DataFrame) -> pd.Series:
    """Each segment's probability of being spontaneous: a half where there is no model for its kind."""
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
) -> tuple[pd.Series, list[SegmentModels]]:
    """Each segment's probability from models that never saw its person, and every fold's models."""
    fold = folds_by_person(segments["subject"], folds)
    held_out = [fold == number for number in np.unique(fold)]
    fitted = Parallel(jobs)(delayed(fit_segment_models)(segments[~held], parameters) for held in held_out)
    judged = [judge_segments(models, segments[held]) for models, held in zip(fitted, held_out, strict=True)]
    return pd.concat(judged).reindex(segments.index), fitted
