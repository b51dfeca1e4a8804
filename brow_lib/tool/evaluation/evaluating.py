"""`evaluate`: a recipe's cross-validated accuracy on a manifest, and the report of it.

The accuracy is given for each way of trimming the clips, beside what the shortcuts of `audit` would score. Where the
manifest has annotations, the detection of action units is scored against them too.
"""

import base64
import io
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from brow_lib.core.errors import BrowError
from brow_lib.io.files import write_json
from brow_lib.io.tables import write_table
from brow_lib.learn.validation import folds_by_person
from brow_lib.papers.valstar2006.detector import CodedClip, detect_segments, score_segments
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.actions.measuring import measure
from brow_lib.tool.choices import ACTIONS_RECIPE, RECIPES
from brow_lib.tool.evaluation.audit import (
    conclusion,
    contradicted_share,
    label_follows_dataset,
    shortcut_predictions,
    summarise_cuts,
    summarise_predictions,
    worst_cut,
)
from brow_lib.tool.evaluation.cross_validation import (
    Corpus,
    as_cut,
    cross_validate,
    open_corpus,
    standardise_within_people,
)
from brow_lib.tool.evaluation.figures import draw_roc_and_calibration
from brow_lib.tool.evaluation.learning import REPORT_COLUMNS, learn_from
from brow_lib.tool.formats.marks import read_annotations
from brow_lib.tool.formats.outputs import OutputFolder
from brow_lib.tool.pages import write_page
from brow_lib.tool.verdicts.model_files import model_class
from brow_lib.tool.verdicts.paper_models import coded_clips, coded_detectors
from brow_lib.tracking.keeping import CACHE

_SUMMARY_FILE = "summary.json"
_PREDICTIONS_FILE = "predictions.csv"
_REPORT_FILE = "report.html"
_ACTIONS_FILE = "actions.csv"
_AU_DETECTION_FOLDS = 5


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
        A table of each recording's path, subject and label; see docs/formats.md. For the recipe "actions", one with
        `annotations`, or the folder of a study that has checked time.
    output
        The folder for summary.json, predictions.csv and report.html. Without it, nothing is kept.
    recipe
        "wholeface" (ours), "valstar2006" or "cohn2004" for verdicts. "actions" tests calibrations of the actions,
        and gives a row for each action, in actions.csv and as `predictions`.
    folds
        The number of folds by person. By default one for each person, up to 50; for "actions", five.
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
        are for the recordings as given; `cuts` has those for each trimming, and `conclusion` the finding in words.
    """
    folder = OutputFolder(Path(output)) if output else None
    if within_person and recipe != RECIPES[0]:
        raise BrowError(f"standardising within each person is for the {RECIPES[0]} recipe only")
    manifest = Path(manifest).expanduser()
    if recipe == ACTIONS_RECIPE:
        return _evaluate_actions(manifest, folder, folds, jobs, progress)
    recipe_class = model_class(recipe)
    if folder:
        folder.require((_SUMMARY_FILE, _PREDICTIONS_FILE, _REPORT_FILE), folder.owner_for("evaluate", manifest))
    cache = folder.path / CACHE if folder else None
    corpus = open_corpus(manifest, cache, jobs, progress)
    clips = corpus.clips
    described = recipe_class.describe(clips, corpus.tracks, jobs)
    judged = cross_validate(recipe_class, clips, described, recut=corpus.tracks, folds=folds, jobs=jobs)
    summary = {"recipe": recipe} | _summary(corpus, judged)
    predictions = as_cut(judged)
    if within_person:
        standard = standardise_within_people(clips, described)
        judged_within_person = cross_validate(recipe_class, clips, standard, folds=folds, jobs=jobs)
        summary["within_person"] = summarise_predictions(judged_within_person)
    if folder:
        with folder.staging() as stage:
            _write_summary(stage / _SUMMARY_FILE, summary)
            write_table(predictions, stage / _PREDICTIONS_FILE)
            write_evaluation_report(stage / _REPORT_FILE, summary, predictions)
            folder.publish(stage, folder.owner_for("evaluate", manifest))
        folder.report_left()
    return Evaluation(summary, predictions)


def _write_summary(path: Path, summary: Mapping[str, Any]) -> None:
    """Figures are rounded. JSON has no NaN, so one that cannot be worked out is null."""
    # Parsing the text again reaches every number, however deep it lies.
    exact = json.dumps(summary)
    rounded = json.loads(exact, parse_constant=lambda _: None, parse_float=lambda text: round(float(text), 4))
    path.write_text(json.dumps(rounded, indent=1))


def _evaluate_actions(
    source: Path, folder: OutputFolder | None, folds: int | None, jobs: int, progress: bool
) -> Evaluation:
    if folder:
        folder.require((_SUMMARY_FILE, _ACTIONS_FILE), folder.owner_for("evaluate actions", source))
    cache = folder.path / CACHE if folder else None
    learned = learn_from(source, cache, folds, jobs, progress)
    summary = {"recipe": ACTIONS_RECIPE, "actions": learned.report, "failed": learned.failed}
    table = pd.DataFrame(learned.report, columns=REPORT_COLUMNS)
    if folder:
        with folder.staging() as stage:
            write_json(stage / _SUMMARY_FILE, summary, indent=1)
            write_table(table, stage / _ACTIONS_FILE)
            folder.publish(stage, folder.owner_for("evaluate actions", source))
        folder.report_left()
    return Evaluation(summary, table)


def _summary(corpus: Corpus, judged: pd.DataFrame) -> dict[str, Any]:
    predictions = as_cut(judged)
    cuts = summarise_cuts(judged)
    worst = worst_cut(cuts)
    shortcuts = shortcut_predictions(corpus.clips, corpus.tracks)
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


def score_au_detection(corpus: Corpus) -> dict[str, dict[str, float]]:
    """Score two detectors on the annotated clips: ours, and the brow paper's, trained without each fold's people."""
    coded = coded_clips(corpus.clips, corpus.tracks)
    if not coded:
        return {}
    clips = list(coded.values())
    unphased = [_marked_without_phases(corpus, name) for name in coded]
    clip_folds = folds_by_person(pd.Series([clip.subject for clip in clips]), _AU_DETECTION_FOLDS)
    detectors_by_fold = {}
    for held_out in set(clip_folds):
        training = [clip for clip, fold in zip(clips, clip_folds, strict=True) if fold != held_out]
        detectors_by_fold[held_out] = coded_detectors(training)
    found_by_paper = [
        detect_segments(detectors_by_fold[fold], clip.times, clip.features)
        for clip, fold in zip(clips, clip_folds, strict=True)
    ]
    found_by_ours = [measure(corpus.tracks[name]).segments for name in coded]

    scores = {}
    for action in ACTIONS:
        if all(action in detectors for detectors in detectors_by_fold.values()):
            scores[f"{action}: valstar2006, trained on these"] = _score_action(found_by_paper, clips, action, unphased)
    for action in ACTIONS:
        if any((clip.segments["action"] == action).any() for clip in clips):
            scores[f"{action}: ours"] = _score_action(found_by_ours, clips, action, unphased)
    return scores


def _marked_without_phases(corpus: Corpus, name: str) -> set[str]:
    path = corpus.clips["annotations"][corpus.clips["recording"] == name].item()
    marks = read_annotations(Path(path), corpus.tracks[name], ACTIONS)
    return {mark.action for mark in marks if not mark.phases}


def _score_action(
    found: list[pd.DataFrame], clips: list[CodedClip], action: str, unphased: list[set[str]]
) -> dict[str, float]:
    """Phases are scored only where a person marked them: elsewhere the known ones are our own detector's."""
    row = score_segments(found, clips, [action]).to_dict("index")[action]
    phased = [number for number, actions in enumerate(unphased) if action not in actions]
    if not phased:
        return row | {"phase_accuracy": np.nan}
    phased_found = [found[number] for number in phased]
    phased_clips = [clips[number] for number in phased]
    phased_scores = score_segments(phased_found, phased_clips, [action])
    return row | {"phase_accuracy": phased_scores.loc[action, "phase_accuracy"]}


def write_evaluation_report(path: Path, summary: Mapping[str, Any], predictions: pd.DataFrame) -> None:
    figure = Figure(figsize=(9, 4), layout="constrained")
    draw_roc_and_calibration(figure, predictions)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110, metadata={"Software": None})
    curves = base64.b64encode(picture.getvalue()).decode()
    reasons = predictions["reason"][predictions["reason"] != ""].value_counts().to_dict()
    write_page(path, "evaluation.html", summary=summary, reasons=reasons, curves=curves)
