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

_OUTPUT_FILES = ("summary.json", "predictions.csv", "report.html")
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
        are for the recordings as given; `cuts` has those for each trimming, and `conclusion` the finding in words.
    """
    folder = OutputFolder(Path(output)) if output else None
    if within_person and recipe != RECIPES[0]:
        raise BrowError(f"standardising within each person is for the {RECIPES[0]} recipe only")
    manifest = Path(manifest).expanduser()
    if recipe == ACTIONS_RECIPE:
        return _evaluate_actions(manifest, folder, folds, jobs, progress)
    kind = model_class(recipe)
    if folder:
        folder.require(_OUTPUT_FILES, folder.owner_for("evaluate", manifest))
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
            (stage / _OUTPUT_FILES[0]).write_text(json.dumps(plain, indent=1))
            write_table(predictions, stage / _OUTPUT_FILES[1])
            write_evaluation_report(stage / _OUTPUT_FILES[2], summary, predictions)
            folder.publish(stage, folder.owner_for("evaluate", manifest))
        folder.report_left()
    return Evaluation(summary, predictions)


def _evaluate_actions(
    source: Path, folder: OutputFolder | None, folds: int | None, jobs: int, progress: bool
) -> Evaluation:
    if folder:
        folder.require(("summary.json", "actions.csv"), folder.owner_for("evaluate actions", source))
    learned = learn_from(source, folder.path / CACHE if folder else None, folds, jobs, progress)
    summary = {"recipe": ACTIONS_RECIPE, "actions": learned.report, "failed": learned.failed}
    table = pd.DataFrame(learned.report, columns=REPORT_COLUMNS)
    if folder:
        with folder.staging() as stage:
            write_json(stage / "summary.json", summary, indent=1)
            write_table(table, stage / "actions.csv")
            folder.publish(stage, folder.owner_for("evaluate actions", source))
        folder.report_left()
    return Evaluation(summary, table)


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


def score_au_detection(corpus: Corpus) -> dict[str, dict[str, float]]:
    """Score two detectors on the annotated clips: ours, and the brow paper's, trained without each fold's people."""
    coded = coded_clips(corpus.clips, corpus.tracks)
    if not coded:
        return {}
    clips, unphased = list(coded.values()), [_marked_without_phases(corpus, name) for name in coded]
    fold = folds_by_person(pd.Series([clip.subject for clip in clips]), _AU_DETECTION_FOLDS)
    trained = {
        number: coded_detectors([clip for clip, clip_fold in zip(clips, fold, strict=True) if clip_fold != number])
        for number in set(fold)
    }
    by_paper = [
        detect_segments(trained[clip_fold], clip.times, clip.features)
        for clip, clip_fold in zip(clips, fold, strict=True)
    ]
    ours = [measure(corpus.tracks[name]).segments for name in coded]
    trainable = [action for action in ACTIONS if all(action in detectors for detectors in trained.values())]
    marked = [action for action in ACTIONS if any((clip.segments["action"] == action).any() for clip in clips)]
    detectors = {"valstar2006, trained on these": (by_paper, trainable), "ours": (ours, marked)}
    return {
        f"{action}: {name}": _score_action(found, clips, action, unphased)
        for name, (found, actions) in detectors.items()
        for action in actions
    }


def _marked_without_phases(corpus: Corpus, name: str) -> set[str]:
    path = corpus.clips["annotations"][corpus.clips["recording"] == name].item()
    return {mark.action for mark in read_annotations(Path(path), corpus.tracks[name], ACTIONS) if not mark.phases}


def _score_action(
    found: list[pd.DataFrame], clips: list[CodedClip], action: str, unphased: list[set[str]]
) -> dict[str, float]:
    """Phases are scored only where a person marked them: elsewhere the known ones are our own detector's."""
    row = score_segments(found, clips, [action]).to_dict("index")[action]
    phased = [number for number, actions in enumerate(unphased) if action not in actions]
    if not phased:
        return row | {"phase_accuracy": np.nan}
    phased_scores = score_segments([found[number] for number in phased], [clips[number] for number in phased], [action])
    return row | {"phase_accuracy": phased_scores.loc[action, "phase_accuracy"]}


def write_evaluation_report(path: Path, summary: Mapping[str, Any], predictions: pd.DataFrame) -> None:
    draw_roc_and_calibration(figure := Figure(figsize=(9, 4), layout="constrained"), predictions)
    figure.savefig(picture := io.BytesIO(), format="png", dpi=110, metadata={"Software": None})
    reasons = predictions["reason"][predictions["reason"] != ""].value_counts().to_dict()
    write_page(
        path, "evaluation.html", summary=summary, reasons=reasons, curves=base64.b64encode(picture.getvalue()).decode()
    )
