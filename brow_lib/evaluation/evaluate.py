"""`evaluate`: a recipe's cross-validated accuracy on a manifest under each cut, beside what shortcuts would score."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from brow_lib.analysis.batch import CACHE
from brow_lib.core.errors import BrowError
from brow_lib.core.settings import RECIPES
from brow_lib.evaluation.audit import conclusion, contradicted_share, summarise_cuts, summarise_predictions, worst_cut
from brow_lib.evaluation.cross_validation import Corpus, as_cut, cross_validate, open_corpus, standardise_within_people
from brow_lib.evaluation.detection import score_au_detection
from brow_lib.evaluation.shortcuts import label_follows_dataset, shortcut_predictions
from brow_lib.io.outputs import OutputFolder
from brow_lib.io.tables import write_table
from brow_lib.show.evaluation_report import write_evaluation_report
from brow_lib.verdicts.model_files import model_class

_FILES = ("summary.json", "predictions.csv", "report.html")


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
        The figures, as shares from 0 to 1, and each recording's held-out probability and verdict. The figures
        are for the recordings as cut; `cuts` has those for each re-cutting, and `conclusion` the finding in words.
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
    judged = cross_validate(kind, clips, described, recut=corpus.tracks, folds=folds, jobs=jobs)
    summary, predictions = {"recipe": recipe} | _summary(corpus, judged), as_cut(judged)
    if within_person:
        standard = standardise_within_people(clips, described)
        summary["within_person"] = summarise_predictions(cross_validate(kind, clips, standard, folds=folds, jobs=jobs))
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


def _summary(corpus: Corpus, judged: pd.DataFrame) -> dict[str, Any]:
    predictions, cuts = as_cut(judged), summarise_cuts(judged)
    shortcuts, worst = shortcut_predictions(corpus.clips, corpus.tracks), worst_cut(cuts)
    return {
        "conclusion": "Under its worst cut " + conclusion(judged[judged["cut"] == worst], shortcuts),
        "label_follows_dataset": label_follows_dataset(corpus.clips),
        **summarise_predictions(predictions),
        "folds": predictions["fold"].nunique(),
        "worst_cut": worst,
        "cuts": cuts,
        "contradicted": contradicted_share(judged),
        "shortcuts": {name: summarise_predictions(rows) for name, rows in shortcuts.items()},
        "datasets": {name: summarise_predictions(rows) for name, rows in predictions.groupby("dataset")},
        "au_detection": score_au_detection(corpus),
        "failed": {name: error.cause for name, error in corpus.failures.items()},
    }
