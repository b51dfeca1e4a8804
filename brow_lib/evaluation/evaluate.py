"""`evaluate`: a recipe's cross-validated accuracy on a manifest, beside what shortcuts would score."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.actions.measure import measure
from brow_lib.analysis.batch import CACHE
from brow_lib.core.errors import BrowError
from brow_lib.core.settings import RECIPES
from brow_lib.evaluation.cross_validation import (
    Corpus,
    cross_validate,
    open_corpus,
    standardise_within_people,
    summarise_predictions,
)
from brow_lib.evaluation.shortcuts import label_follows_dataset, shortcut_predictions
from brow_lib.io.outputs import OutputFolder
from brow_lib.io.tables import write_table
from brow_lib.learn.folds import folds_by_person
from brow_lib.papers.valstar2006.detector import detect_segments, score_segments
from brow_lib.papers.valstar2006.registration import BROW_RATE
from brow_lib.show.evaluation_report import write_evaluation_report
from brow_lib.verdicts.model_files import model_class
from brow_lib.verdicts.paper_models import coded_clips, coded_detectors

_FILES = ("summary.json", "predictions.csv", "report.html")
_DETECTOR_FOLDS = 5


@dataclass(frozen=True)
class Evaluation:
    summary: dict[str, Any]
    predictions: pd.DataFrame


def evaluate(
    manifest: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    recipe: str = RECIPES[0],
    folds: int | None = None,
    within_person: bool = False,
    jobs: int = -1,
    progress: bool = False,
) -> Evaluation:
    """Judge every recording of a corpus with a model that never saw its person.

    Parameters
    ----------
    manifest
        A table of each recording's path, subject and label; see docs/formats.md.
    output
        The folder for summary.json, predictions.csv and report.html. Without it, nothing is kept.
    recipe
        "wholeface" (ours), "valstar2006" or "cohn2004".
    folds
        The number of folds by person. By default one for each person, up to 50.
    within_person
        Whether to add a separate figure with each person's measures standardised over their own clips.
    jobs
        The number of cores to use; -1 is all.
    progress
        Whether to show a progress bar while tracking.

    Returns
    -------
    Evaluation
        The figures, as shares from 0 to 1, and each recording's held-out probability and verdict.
    """
    kind, folder = model_class(recipe), OutputFolder(Path(output)) if output else None
    if within_person and recipe != RECIPES[0]:
        raise BrowError(f"standardising within each person is for the {RECIPES[0]} recipe only")
    manifest = Path(manifest).expanduser()
    if folder:
        folder.require(_FILES, folder.owner_for("evaluate", manifest))
    corpus = open_corpus(manifest, folder.path / CACHE if folder else None, jobs, progress)
    clips = corpus.clips
    described = kind.describe(clips, corpus.tracks, jobs)
    predictions, _ = cross_validate(kind, clips, described, folds, jobs)
    summary = {"recipe": recipe, "label_follows_dataset": label_follows_dataset(clips)} | summarise_predictions(
        predictions
    )
    summary |= {
        "folds": predictions["fold"].nunique(),
        "datasets": {name: summarise_predictions(rows, 200) for name, rows in predictions.groupby("dataset")},
        "shortcuts": {
            name: summarise_predictions(rows, 200) for name, rows in shortcut_predictions(clips, corpus.tracks).items()
        },
        "au_detection": _score_au_detection(corpus),
        "failed": {name: error.cause for name, error in corpus.failures.items()},
    }
    if within_person:
        summary["within_person"] = summarise_predictions(
            cross_validate(kind, clips, standardise_within_people(clips, described), folds, jobs)[0]
        )
    if folder:
        with folder.staging() as stage:
            # JSON has no NaN, so a figure that cannot be worked out is null.
            plain = json.loads(
                json.dumps(summary), parse_constant=lambda _: None, parse_float=lambda text: round(float(text), 4)
            )
            (stage / _FILES[0]).write_text(json.dumps(plain, indent=1))
            write_table(predictions, stage / _FILES[1])
            write_evaluation_report(stage / _FILES[2], summary, predictions)
            folder.publish(stage, folder.owner_for("evaluate", manifest))
        folder.report_left()
    return Evaluation(summary, predictions)


def _score_au_detection(corpus: Corpus) -> dict[str, dict[str, float]]:
    """On the annotated clips: the brow paper's detector, trained without each fold's people, and our own."""
    coded = coded_clips(corpus.clips, corpus.tracks)
    if not coded:
        return {}
    clips = list(coded.values())
    fold = folds_by_person(pd.Series([clip.subject for clip in clips]), _DETECTOR_FOLDS)
    trained = {
        number: coded_detectors([clip for clip, own in zip(clips, fold, strict=True) if own != number])
        for number in set(fold)
    }
    papers = [
        detect_segments(trained[own], clip.times, clip.features, 1 / BROW_RATE)
        for clip, own in zip(clips, fold, strict=True)
    ]
    ours = [measure(corpus.tracks[name]).segments for name in coded]
    trainable = [action for action in ACTIONS if all(action in detectors for detectors in trained.values())]
    marked = [action for action in ACTIONS if any((clip.segments["action"] == action).any() for clip in clips)]
    tables = {
        "valstar2006, trained on these": score_segments(papers, clips, trainable),
        "ours": score_segments(ours, clips, marked),
    }
    return {
        f"{action}: {name}": row for name, table in tables.items() for action, row in table.to_dict("index").items()
    }
