"""The figure of a cross-validation."""

import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from brow_lib.core.colours import LABEL_COLOURS
from brow_lib.learn.validation import calibration


def draw_roc_and_calibration(figure: Figure, predictions: pd.DataFrame) -> None:
    """Draw the ROC curve and the calibration curve side by side.

    Parameters
    ----------
    figure : Figure
    predictions : DataFrame
        `label` and `p_spontaneous`. A clip without a probability counts as 0.5 in the ROC curve, and is left out of
        the calibration.
    """
    roc, curve = figure.subplots(1, 2)
    colour = LABEL_COLOURS["spontaneous"]
    bins = calibration(predictions.dropna(subset="p_spontaneous"))
    probability = predictions["p_spontaneous"].fillna(0.5)
    false_positive_rate, true_positive_rate, _ = roc_curve(predictions["label"] == "spontaneous", probability)
    roc.plot(false_positive_rate, true_positive_rate, color=colour)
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
