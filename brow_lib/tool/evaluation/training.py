"""`train`: a recipe fitted to a whole manifest, with its measured accuracy."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from brow_lib.core.errors import InputError
from brow_lib.core.tracks import Track
from brow_lib.tool.actions.calibrating import LearnedCalibrations
from brow_lib.tool.choices import ACTIONS_RECIPE, RECIPES
from brow_lib.tool.evaluation.audit import contradicted_share, summarise_cuts, worst_cut
from brow_lib.tool.evaluation.cross_validation import Corpus, cross_validate, open_corpus
from brow_lib.tool.evaluation.learning import learn_from
from brow_lib.tool.formats.outputs import OutputFolder
from brow_lib.tool.verdicts.channels import shared_tiers
from brow_lib.tool.verdicts.model import Model, Recipe
from brow_lib.tool.verdicts.model_files import model_class, save_model
from brow_lib.tool.verdicts.wholeface import WholeFaceModel
from brow_lib.tracking.keeping import CACHE


def train(
    manifest: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    recipe: str = RECIPES[0],
    folds: int | None = None,
    jobs: int = -1,
    progress: bool = False,
) -> Model | LearnedCalibrations:
    """Fit a recipe to a whole corpus.

    Parameters
    ----------
    manifest
        A table of each recording's path, subject and label; see docs/formats.md. For the recipe "actions", one with
        `annotations`, or the folder of a study that has checked time.
    output
        The model's file, such as model.npz. Without it, nothing is kept.
    recipe
        "wholeface" (ours), "valstar2006" or "cohn2004" for verdicts; "actions" for the actions' calibrations.
    folds
        The number of folds by person. By default one for each person, up to 50; for "actions", five.
    jobs
        The number of cores to use; -1 is all.
    progress
        Whether to show a progress bar while tracking.

    Returns
    -------
    Model or LearnedCalibrations
        For `analyze`. Its `cards` hold its cross-validated accuracy under the worst of several ways of trimming
        the clips. Calibrations have a `report` of F1 before and after.
    """
    recipe_class = None if recipe == ACTIONS_RECIPE else model_class(recipe)
    target = Path(output).expanduser() if output else None
    manifest = Path(manifest).expanduser()
    folder = OutputFolder(target.parent) if target else None
    if target and folder:
        if target.is_dir():
            raise InputError(target, "it is a folder. Name a file for the model, such as model.npz")
        folder.require([target.name], folder.owner_for("train", manifest))
    cache = folder.path / CACHE if folder else None
    model: Model | LearnedCalibrations
    if recipe_class:
        corpus = open_corpus(manifest, cache, jobs, progress)
        model = fit_corpus(recipe_class, corpus, folds, jobs)
    else:
        model = learn_from(manifest, cache, folds, jobs, progress)
    if target and folder:
        with folder.staging() as stage:
            if isinstance(model, Model):
                save_model(model, stage / target.name)
            else:
                model.save(stage / target.name)
            folder.publish(stage, folder.owner_for("train", manifest))
        folder.report_left()
    return model


def fit_corpus(recipe_class: type[Recipe], corpus: Corpus, folds: int | None, jobs: int) -> Model:
    """Fit to every tracked clip, and attach the cross-validated figures as the model's `cards`."""
    clips = corpus.clips[corpus.clips["recording"].isin(corpus.tracks)]
    about = {
        "datasets": ", ".join(clips["dataset"].unique()),
        "failed": {name: error.cause for name, error in corpus.failures.items()},
    }

    def card(name: str, described: Mapping[str, Any], recut: Mapping[str, Track] | None) -> dict[str, Any]:
        judged = cross_validate(recipe_class, clips, described, recut=recut, folds=folds, jobs=jobs)
        cuts = summarise_cuts(judged)
        worst = worst_cut(cuts)
        entries = {**about, "name": name, **cuts[worst], "worst_cut": worst, "cuts": cuts}
        if recut:
            entries["contradicted"] = contradicted_share(judged)
        return entries

    if recipe_class is not WholeFaceModel:
        described = recipe_class.describe(clips, corpus.tracks, jobs)
        model = recipe_class.fit(clips, described)
        model.cards = {recipe_class.recipe: card(recipe_class.recipe, described, corpus.tracks)}
        return model
    ours = WholeFaceModel({})
    tiers = shared_tiers(corpus.tracks.values())
    for tier in tiers:
        described = WholeFaceModel.describe(clips, corpus.tracks, jobs, tier)
        ours.heads |= WholeFaceModel.fit(clips, described).heads
        # Trimming the clips anew is most of the work, so it is done only for the tier that judges these recordings.
        recut = corpus.tracks if tier == tiers[0] else None
        ours.cards[tier] = card(tier, described, recut)
    return ours
