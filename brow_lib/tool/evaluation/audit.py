"""Summing up held-out verdicts: how good they are, and whether they beat chance and the shortcuts.

A cut is one way of trimming the clips, with more or less still face around the movement (see `cross_validation`).
A shortcut is a cue other than the movement, such as the light. A recipe has to beat the shortcuts to mean anything.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from brow_lib.core.points import TEN_POINTS
from brow_lib.core.pose import undo_pose
from brow_lib.core.tracks import Track
from brow_lib.core.verdicts import LABELS, verdicts_from
from brow_lib.learn import validation
from brow_lib.learn.intervals import Estimate, estimate
from brow_lib.learn.kernels import fit_kernel_ridge
from brow_lib.learn.validation import folds_by_person
from brow_lib.tool.evaluation.cross_validation import AS_CUT

FIGURES = {
    "balanced_accuracy": validation.forced_balanced_accuracy,
    "auc": validation.auc,
    "coverage": validation.coverage,
    "verdict_accuracy": validation.accuracy,
}

# The shortcuts.
_SHORTCUT_FOLDS = 10
_MIN_CONFOUNDED_ACCURACY = 0.9  # the balanced accuracy, from the dataset alone, at which it all but gives the label
_DISPLACEMENT_SHARES = (0.25, 0.5, 0.75, 1.0)  # stages: shares of the largest displacement from the first frame
_LOG_OFFSET_SECONDS = 0.1  # added to a duration, so that 0 has a logarithm


def with_interval(rows: pd.DataFrame, name: str) -> dict[str, float]:
    """One of `FIGURES` under its name, and the ends of its 95% interval as `<name>_low` and `<name>_high`."""
    return estimate(rows, FIGURES[name]).as_share(name)


def summarise_predictions(predictions: pd.DataFrame) -> dict[str, Any]:
    """The headline figures, as shares from 0 to 1, each with its 95% interval.

    Parameters
    ----------
    predictions : DataFrame
        A row for each recording: `subject`, `label`, `p_spontaneous` and `verdict`. A clip without a probability is
        scored as a guess, and is left out of the calibration.
    """
    given = predictions[["subject", "label", "p_spontaneous", "verdict"]]
    rows = given.fillna({"p_spontaneous": 0.5})
    summary: dict[str, Any] = {"clips": len(rows), "people": rows["subject"].nunique()}
    for name in FIGURES:
        summary |= with_interval(rows, name)
    summary["calibration_error"] = validation.calibration_error(given.dropna())
    return summary


def summarise_cuts(predictions: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """By cut: the headline figures, and how far the probabilities move.

    Parameters
    ----------
    predictions : DataFrame
        From `cross_validate`.

    Returns
    -------
    dict
        By cut. `median_change` is how far the probability moves from that of the clip as it was given.
    """
    probability = predictions.pivot(index="recording", columns="cut", values="p_spontaneous").fillna(0.5)
    change = probability.sub(probability[AS_CUT], axis=0).abs().median()
    return {
        cut: summarise_predictions(rows) | {"median_change": float(change[cut])}
        for cut, rows in predictions.groupby("cut", sort=False)
    }


def contradicted_share(predictions: pd.DataFrame) -> float:
    """The share of recordings that are posed under one cut and spontaneous under another."""
    verdicts = predictions["verdict"].where(predictions["verdict"].isin(LABELS))
    is_contradicted = verdicts.groupby(predictions["recording"]).nunique() > 1
    return float(is_contradicted.mean())


def worst_cut(cuts: Mapping[str, Mapping[str, Any]]) -> str:
    """The name of the cut with the lowest balanced accuracy."""
    return min(cuts, key=lambda cut: cuts[cut]["balanced_accuracy"])


def lead_over(
    predictions: pd.DataFrame, rival: pd.DataFrame | None = None, figure: str = "balanced_accuracy"
) -> Estimate:
    """By how much a figure is above a rival's on the same recordings, with its 95% interval.

    Parameters
    ----------
    predictions, rival : DataFrame
        A row for each `recording`. The default rival is chance.
    figure : {"balanced_accuracy", "auc"}
    """
    rows = predictions[["subject", "label", "p_spontaneous"]].assign(rival=0.5)
    if rival is not None:
        rows["rival"] = predictions["recording"].map(rival.set_index("recording")["p_spontaneous"])

    def lead(sample: pd.DataFrame) -> float:
        return FIGURES[figure](sample) - FIGURES[figure](sample, "rival")

    return estimate(rows.fillna({"p_spontaneous": 0.5, "rival": 0.5}), lead)


def conclusion(predictions: pd.DataFrame, shortcuts: Mapping[str, pd.DataFrame]) -> str:
    """Whether a model beats chance and the shortcuts, as the end of a sentence that says under which cut.

    Parameters
    ----------
    predictions : DataFrame
        The model's, under one cut.
    shortcuts : mapping
        From `shortcut_predictions`.
    """
    figure = f"the model has a balanced accuracy of {validation.forced_balanced_accuracy(predictions):.1%}"
    if not _beats(predictions):
        return f"{figure}, and is not shown to beat chance with these {predictions['subject'].nunique()} people."
    unbeaten = [name for name, rival in shortcuts.items() if not _beats(predictions, rival)]
    if unbeaten:
        return f"{figure}: it beats chance, but is not shown to beat these shortcuts: {', '.join(unbeaten)}."
    return f"{figure}: it beats chance and every shortcut."


def _beats(predictions: pd.DataFrame, rival: pd.DataFrame | None = None) -> bool:
    """Whether the whole interval of the lead lies above 0. The default rival is chance."""
    return bool(lead_over(predictions, rival).low > 0)


def shortcut_predictions(clips: pd.DataFrame, tracks: Mapping[str, Track]) -> dict[str, pd.DataFrame]:
    """The held-out predictions of a classifier that sees one shortcut alone.

    Parameters
    ----------
    clips : DataFrame
        The manifest's rows.
    tracks : mapping of str to Track

    Returns
    -------
    dict of DataFrame
        For the cut, the first frame, the light (where the tracks have it), the frame rate and the dataset.
    """
    clips = clips[clips["recording"].isin(tracks)]
    clip_tracks = [tracks[name] for name in clips["recording"]]
    cues = {
        "the cut": pd.DataFrame([_trimming_cues(track) for track in clip_tracks]),
        "the first frame": pd.DataFrame([_first_frame_cues(track) for track in clip_tracks]),
        "the light": pd.DataFrame([_light_cues(track) for track in clip_tracks]),
        "frame rate": pd.DataFrame([round(1 / (track.step or 1), 1) for track in clip_tracks]),
        "dataset": pd.get_dummies(clips["dataset"]),
    }
    predictions = {}
    for name, table in cues.items():
        known = table.dropna(axis=1, how="all").astype(float)
        if len(known.columns) > 0:
            predictions[name] = _predict_from_cues(clips, known.fillna(known.mean()))
    return predictions


def label_follows_dataset(clips: pd.DataFrame) -> bool:
    """Whether knowing the dataset all but gives the label, as in both papers."""
    shares = pd.crosstab(clips["dataset"], clips["label"], normalize="columns")
    balanced_accuracy = shares.max(axis=1).sum() / 2  # of giving each dataset its likelier label
    return bool(balanced_accuracy >= _MIN_CONFOUNDED_ACCURACY)


def _trimming_cues(track: Track) -> np.ndarray:
    """The length, and how long before and after each stage of the largest movement the recording runs."""
    points = track.select(TEN_POINTS)[track.tracked]
    times = track.times[track.tracked]
    shape = points - points.mean(axis=1, keepdims=True)
    moved = np.linalg.norm(shape - shape[0], axis=(1, 2))
    stage_frames = [np.argmax(moved >= share * moved.max()) for share in _DISPLACEMENT_SHARES]
    before = times[stage_frames] - track.times[0]
    after = track.times[-1] - times[stage_frames]
    log_durations = np.log(np.concatenate([[track.duration], before, after]) + _LOG_OFFSET_SECONDS)
    shares_before = before / (track.duration + _LOG_OFFSET_SECONDS)
    return np.concatenate([log_durations, shares_before]).round(2)


def _first_frame_cues(track: Track) -> dict[str, float]:
    """The face's shape and pose, and all else that the tracker measured there."""
    first = track[np.flatnonzero(track.tracked)[:1]]
    frontal = undo_pose(first)
    cues = {name: values[0] for name, values in first.signals.items()}
    for number, name in enumerate(track.names):
        cues[f"{name}_x"] = frontal.points[0, number, 0]
        cues[f"{name}_y"] = frontal.points[0, number, 1]
    cues["yaw"], cues["pitch"], cues["roll"] = frontal.angles[0]
    return cues


def _light_cues(track: Track) -> dict[str, float]:
    """The face's brightness and the picture's noise."""
    return {name: pd.Series(track.signals[name]).median() for name in ("light", "noise") if name in track.signals}


def _predict_from_cues(clips: pd.DataFrame, cues: pd.DataFrame) -> pd.DataFrame:
    features = cues.to_numpy()
    subjects = clips["subject"].to_numpy(str)
    is_spontaneous = (clips["label"] == "spontaneous").to_numpy()
    fold = folds_by_person(clips["subject"], _SHORTCUT_FOLDS)
    cues_vary = np.ptp(features, axis=0).any()
    log_odds = np.zeros(len(clips))
    for number in np.unique(fold):
        held_out = fold == number
        training = ~held_out
        if cues_vary and 0 < is_spontaneous[training].mean() < 1:
            machine, _ = fit_kernel_ridge(features[training], is_spontaneous[training], subjects[training])
            log_odds[held_out] = machine.score(features[held_out]).round(4)
    about = clips[["recording", "subject", "label"]]
    return about.assign(p_spontaneous=expit(log_odds), verdict=verdicts_from(log_odds))
