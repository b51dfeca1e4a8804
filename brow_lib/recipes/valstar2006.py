"""Valstar, Pantic, Ambadar and Cohn (2006): posed or spontaneous, from the timing of brow actions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit

from brow_lib.learn.gentle_rvm import GentleRVM
from brow_lib.learn.kernel_machine import KernelMachine
from brow_lib.measure.frame_features import frame_features
from brow_lib.measure.parameters import PARAMETER_NAMES, describe_segments
from brow_lib.measure.registration import to_first_frame, to_standard_face
from brow_lib.measure.scores import folds_by_person, verdicts_from
from brow_lib.measure.smoothing import smooth_five_frames
from brow_lib.measure.timeline import longest_stretch
from brow_lib.points import PAPER_POINTS, STABILISED_SIGNALS
from brow_lib.recipes.au_detector import CodedClip, Detectors, detect_segments
from brow_lib.tracks import Track
from brow_lib.verdicts import LABELS

RATE = 25.0  # the parameters count frames, so every clip is brought to one rate; the paper gives none
_FEWEST_OF_A_CLASS = 3

SegmentModels = dict[tuple[str, str], KernelMachine]


def register(track: Track) -> tuple[np.ndarray, np.ndarray]:
    """Times, and P1-P8 at them: smoothed over five frames, then mapped by T1 and T2.

    As in the paper, the cylinder tracker's stabilised view takes the place of T1.
    """
    if set(STABILISED_SIGNALS) <= set(track.signals):
        stabilised = np.column_stack([track.signals[name] for name in STABILISED_SIGNALS]).reshape(len(track), -1, 2)
        times, points = longest_stretch(track, stabilised[:, : len(PAPER_POINTS)], RATE)
        return times, to_standard_face(smooth_five_frames(points))
    times, points = longest_stretch(track, track.select(PAPER_POINTS), RATE)
    return times, to_standard_face(to_first_frame(smooth_five_frames(points)))


def coded_clip(subject: object, track: Track, segments: pd.DataFrame) -> CodedClip:
    """A track with known segments, as the AU detector learns from it."""
    times, points = register(track)
    return CodedClip(str(subject), times, frame_features(points), segments)


def describe(track: Track, detectors: Detectors) -> pd.DataFrame:
    """The segments that the detectors find in a track, with their 62 parameters."""
    times, points = register(track)
    return describe_segments(detect_segments(detectors, times, frame_features(points), 1 / RATE), times, points)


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


def weighted_sum(probabilities: np.ndarray | pd.Series) -> float:
    """Gamma of equation 16: each segment's class (+1 spontaneous, -1 posed) times its confidence |2P - 1|."""
    return float(np.sum(2 * probabilities - 1))


def plain_vote(probabilities: np.ndarray | pd.Series) -> float:
    """Gamma without the confidences."""
    return float(np.sum(np.sign(probabilities - 0.5)))


def fuse(clips: pd.DataFrame, segments: pd.DataFrame, probabilities: pd.Series) -> pd.DataFrame:
    """`clips` with `gamma`, its `verdict` and the plain `vote`. No segment, or a sum of 0, is undetermined."""
    by_clip = probabilities.groupby(segments["recording"])
    gamma, votes = (clips["recording"].map(by_clip.agg(rule)).astype(float) for rule in (weighted_sum, plain_vote))
    return clips.assign(gamma=gamma, verdict=verdicts_from(gamma), vote=verdicts_from(votes))
