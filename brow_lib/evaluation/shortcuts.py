"""What a classifier would score without looking at the face. A recipe has to beat these to mean anything."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier

from brow_lib.core.tracks import Track
from brow_lib.core.verdicts import verdicts_from
from brow_lib.learn.folds import folds_by_person

_FOLDS = 10


def label_follows_dataset(clips: pd.DataFrame) -> bool:
    """Whether knowing the dataset all but gives the label, as in both papers."""
    shares = pd.crosstab(clips["dataset"], clips["label"], normalize="columns")
    return bool(shares.max(axis=1).sum() / 2 >= 0.9)


def shortcut_predictions(clips: pd.DataFrame, tracks: Mapping[str, Track]) -> dict[str, pd.DataFrame]:
    clips = clips[clips["recording"].isin(tracks)]
    own = [tracks[name] for name in clips["recording"]]
    cues = {
        "frame rate": np.array([[round(1 / (track.step or 1), 1)] for track in own]),
        "length": np.log([[track.duration + 0.01] for track in own]).round(2),
        "dataset": pd.get_dummies(clips["dataset"]).to_numpy(float),
    }
    cues["all three"] = np.hstack(list(cues.values()))
    spontaneous, fold = (clips["label"] == "spontaneous").to_numpy(), folds_by_person(clips["subject"], _FOLDS)
    predictions = {}
    for name, features in cues.items():
        probability = np.full(len(clips), 0.5)
        for held in (fold == number for number in np.unique(fold)):
            if 0 < spontaneous[~held].mean() < 1:
                trees = ExtraTreesClassifier(50, min_samples_leaf=0.02, class_weight="balanced", random_state=0)
                probability[held] = (
                    trees.fit(features[~held], spontaneous[~held]).predict_proba(features[held])[:, 1].round(4)
                )
        predictions[name] = clips[["recording", "subject", "label"]].assign(
            p_spontaneous=probability, verdict=verdicts_from(probability - 0.5)
        )
    return predictions
