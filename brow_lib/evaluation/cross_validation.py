"""Measuring a recipe on people whom it has not seen."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs, parallel_config

from brow_lib.analysis.batch import corpus_tracks
from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.tracks import Track
from brow_lib.core.verdicts import Verdict
from brow_lib.evaluation import scores
from brow_lib.io.manifest import check_trainable, read_manifest
from brow_lib.learn.folds import folds_by_person
from brow_lib.verdicts.model import Model
from brow_lib.verdicts.wholeface import WholeFaceModel
from brow_lib.verdicts.windows import Excerpts

MOST_FOLDS = 50  # up to this many people, each is a fold of their own
_NO_TRACK = "no face was tracked"


@dataclass(frozen=True)
class Corpus:
    clips: pd.DataFrame
    tracks: dict[str, Track]
    failures: dict[str, InputError]


def open_corpus(manifest: Path, cache: Path | None, jobs: int = -1, progress: bool = False) -> Corpus:
    """The manifest is checked whole before anything is tracked."""
    clips = read_manifest(manifest)
    check_trainable(clips, manifest)
    found = corpus_tracks(clips, cache, jobs, progress)
    failures = {name: result for name, result in found.items() if isinstance(result, InputError)}
    if failures and len(failures) == len(found):
        raise BrowError("\n".join(map(str, failures.values())))
    check_trainable(clips[~clips["recording"].isin(failures)], f"{manifest} (without {len(failures)} unreadable rows)")
    return Corpus(clips, {name: result for name, result in found.items() if isinstance(result, Track)}, failures)


def cross_validate(
    recipe: type[Model], clips: pd.DataFrame, described: Mapping[str, Any], folds: int | None = None, jobs: int = -1
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The held-out verdict on each clip and, for our recipe, on each event. A clip without a track gets a half."""
    clips = clips.assign(fold=folds_by_person(clips["subject"], folds or MOST_FOLDS))
    usable = clips[clips["recording"].isin(described)]
    with parallel_config(backend="loky", inner_max_num_threads=1):
        # The workers get the folds in as few parcels as there are workers: each parcel carries the whole corpus.
        parcels = np.array_split(usable["fold"].unique(), effective_n_jobs(jobs))
        done = Parallel(jobs)(delayed(_judge_folds)(recipe, usable, described, parcel) for parcel in parcels)
    judged = {name: verdicts for parcel in done for name, verdicts in parcel.items()}
    about = clips[["recording", "subject", "dataset", "fold", "label"]]
    whole = [(name, judged[name][0] if name in judged else Verdict(0.5, _NO_TRACK)) for name in clips["recording"]]
    events = [(name, verdict) for name in usable["recording"] for verdict in judged[name][1]]
    return about.merge(_table(whole)), about.merge(_table(events))


def _judge_folds(
    recipe: type[Model], clips: pd.DataFrame, described: Mapping[str, Any], folds: np.ndarray
) -> dict[str, tuple[Verdict, list[Verdict]]]:
    judged = {}
    for fold in folds:
        if clips["label"][clips["fold"] != fold].nunique() < 2:
            raise BrowError("one fold holds every person of a class. Ask for more folds")
        model = recipe.fit(clips[clips["fold"] != fold], described)
        for name in clips["recording"][clips["fold"] == fold]:
            events = model.judge_events(described[name]) if isinstance(model, WholeFaceModel) else []
            judged[name] = model.judge_described(described[name]), events
    return judged


def _table(verdicts: list[tuple[str, Verdict]]) -> pd.DataFrame:
    rows = [(name, round(verdict.p_spontaneous, 4), verdict.label, verdict.reason) for name, verdict in verdicts]
    return pd.DataFrame(rows, columns=["recording", "p_spontaneous", "verdict", "reason"])


def forced_balanced_accuracy(rows: pd.DataFrame) -> float:
    """Over all rows, each called by its side of a half. A probability of exactly a half counts as a coin toss."""
    spontaneous = rows["label"].to_numpy() == "spontaneous"
    called = (np.sign(rows["p_spontaneous"].to_numpy(float) - 0.5) + 1) / 2
    return (
        float(called[spontaneous].mean() + 1 - called[~spontaneous].mean()) / 2
        if 0 < spontaneous.sum() < len(rows)
        else np.nan
    )


def summarise_predictions(predictions: pd.DataFrame, draws: int = 1000) -> dict[str, Any]:
    """The headline figures, each with its 95% interval from resampling people."""
    rows = predictions[["subject", "label", "p_spontaneous", "verdict"]]
    summary: dict[str, Any] = {"clips": len(rows), "people": rows["subject"].nunique()}
    statistics = {
        "balanced_accuracy": forced_balanced_accuracy,
        "auc": scores.auc,
        "coverage": scores.coverage,
        "verdict_accuracy": scores.accuracy,
    }
    for name, statistic in statistics.items():
        summary |= zip(
            (name, f"{name}_low", f"{name}_high"), scores.estimate(rows, statistic, draws=draws), strict=True
        )
    return summary | {"calibration_error": scores.calibration_error(rows)}


def standardise_within_people(clips: pd.DataFrame, described: Mapping[str, Excerpts]) -> dict[str, Excerpts]:
    """Each clip's measures against the same person's other clips. No label is used, but no clip is judged alone."""
    clips = clips[clips["recording"].isin(described)]
    measures = pd.DataFrame([described[name].clip.measures for name in clips["recording"]])
    by_person = measures.groupby(clips["subject"].to_numpy())
    standard = (
        ((measures - by_person.transform("mean")) / by_person.transform("std")).replace([np.inf, -np.inf], 0).fillna(0)
    )
    return {
        name: replace(described[name], clip=replace(described[name].clip, measures=row), events=[], is_long=False)
        for name, row in zip(clips["recording"], standard.to_numpy(), strict=True)
    }
