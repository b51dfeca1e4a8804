"""What a classifier would score without looking at the movement. A recipe has to beat these to mean anything."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import expit

from brow_lib.core.points import TEN_POINTS
from brow_lib.core.pose import undo_pose
from brow_lib.core.tracks import Track
from brow_lib.core.verdicts import verdicts_from
from brow_lib.learn.folds import folds_by_person
from brow_lib.learn.kernel_ridge import fit_kernel_ridge

_FOLDS = 10
_GIVES_THE_LABEL = 0.9  # balanced accuracy
_STAGES = (0.25, 0.5, 0.75, 1.0)  # shares of the furthest that the points get from the first frame
_BRIEF = 0.1  # seconds added before a logarithm


def label_follows_dataset(clips: pd.DataFrame) -> bool:
    """Whether knowing the dataset all but gives the label, as in both papers."""
    shares = pd.crosstab(clips["dataset"], clips["label"], normalize="columns")
    return bool(shares.max(axis=1).sum() / 2 >= _GIVES_THE_LABEL)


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
    own = [tracks[name] for name in clips["recording"]]
    cues = {
        "the cut": pd.DataFrame(map(_cut, own)),
        "the first frame": pd.DataFrame(map(_first_frame, own)),
        "the light": pd.DataFrame(map(_light, own)),
        "frame rate": pd.DataFrame([round(1 / (track.step or 1), 1) for track in own]),
        "dataset": pd.get_dummies(clips["dataset"]),
    }
    known = {name: table.dropna(axis=1, how="all").astype(float) for name, table in cues.items()}
    return {name: _held_out(clips, table.fillna(table.mean())) for name, table in known.items() if table.shape[1]}


def _cut(track: Track) -> np.ndarray:
    """The length, and how long before and after each stage of the largest movement the recording runs."""
    points, times = track.select(TEN_POINTS)[track.tracked], track.times[track.tracked]
    shape = points - points.mean(axis=1, keepdims=True)
    moved = np.linalg.norm(shape - shape[0], axis=(1, 2))
    reached = times[[np.argmax(moved >= stage * moved.max()) for stage in _STAGES]]
    before, after = reached - track.times[0], track.times[-1] - reached
    return np.r_[np.log(np.r_[track.duration, before, after] + _BRIEF), before / (track.duration + _BRIEF)].round(2)


def _first_frame(track: Track) -> dict[str, float]:
    """The face's shape and pose, and all else that the tracker measured there."""
    first = track[np.flatnonzero(track.tracked)[:1]]
    frontal = undo_pose(first)
    places = {
        f"{name}_{axis}": frontal.points[0, n, i] for n, name in enumerate(track.names) for i, axis in enumerate("xy")
    }
    pose = dict(zip(("yaw", "pitch", "roll"), frontal.angles[0], strict=True))
    return {name: values[0] for name, values in first.signals.items()} | places | pose


def _light(track: Track) -> dict[str, float]:
    """The face's brightness and the picture's noise."""
    return {name: pd.Series(track.signals[name]).median() for name in ("light", "noise") if name in track.signals}


def _held_out(clips: pd.DataFrame, cues: pd.DataFrame) -> pd.DataFrame:
    features, subjects = cues.to_numpy(), clips["subject"].to_numpy(str)
    spontaneous, fold = (clips["label"] == "spontaneous").to_numpy(), folds_by_person(clips["subject"], _FOLDS)
    log_odds = np.zeros(len(clips))
    for held in (fold == number for number in np.unique(fold)):
        if np.ptp(features, axis=0).any() and 0 < spontaneous[~held].mean() < 1:
            machine, _ = fit_kernel_ridge(features[~held], spontaneous[~held], subjects[~held])
            log_odds[held] = machine.score(features[held]).round(4)
    about = clips[["recording", "subject", "label"]]
    return about.assign(p_spontaneous=expit(log_odds), verdict=verdicts_from(log_odds))
