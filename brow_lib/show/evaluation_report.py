"""The report of an evaluation."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from brow_lib.evaluation.scores import calibration
from brow_lib.show.colours import LABEL_COLOURS
from brow_lib.show.pages import write_page


def draw_roc_and_calibration(figure: Figure, predictions: pd.DataFrame) -> None:
    """Draw two panels.

    Parameters
    ----------
    figure : Figure
    predictions : DataFrame
        `label` and `p_spontaneous`. No probability is a half in the ROC curve, and is left out of the calibration.
    """
    roc, curve = figure.subplots(1, 2)
    colour, bins = LABEL_COLOURS["spontaneous"], calibration(predictions.dropna(subset="p_spontaneous"))
    probability = predictions["p_spontaneous"].fillna(0.5)
    roc.plot(*roc_curve(predictions["label"] == "spontaneous", probability)[:2], color=colour)
    roc.set(title="ROC curve", xlabel="posed clips called spontaneous", ylabel="spontaneous clips called spontaneous")
    curve.plot(bins["predicted"], bins["observed"], color=colour)
    curve.scatter(bins["predicted"], bins["observed"], s=600 * bins["weight"], color=colour)
    curve.set(
        title="Calibration (larger dots hold more clips)",
        xlabel="P(spontaneous) given",
        ylabel="share that were spontaneous",
    )
    for axes in (roc, curve):
        axes.plot([0, 1], [0, 1], color="grey", linestyle=":")
        axes.set_aspect("equal")
        axes.spines[["top", "right"]].set_visible(False)


def write_evaluation_report(path: Path, summary: Mapping[str, Any], predictions: pd.DataFrame) -> None:
    draw_roc_and_calibration(figure := Figure(figsize=(9, 4), layout="constrained"), predictions)
    figure.savefig(picture := io.BytesIO(), format="png", dpi=110, metadata={"Software": None})
    reasons = predictions["reason"][predictions["reason"] != ""].value_counts().to_dict()
    write_page(
        path, "evaluation.html", summary=summary, reasons=reasons, curves=base64.b64encode(picture.getvalue()).decode()
    )
