"""Summing up held-out verdicts: how good they are, under the worst cut, and whether they beat chance and shortcuts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from brow_lib.core.verdicts import LABELS
from brow_lib.evaluation import scores
from brow_lib.evaluation.recuts import AS_CUT

FIGURES = {
    "balanced_accuracy": scores.forced_balanced_accuracy,
    "auc": scores.auc,
    "coverage": scores.coverage,
    "verdict_accuracy": scores.accuracy,
}
# Where there is nothing to learn, A's luck on B's clips is also B's luck on A's. That doubles the variance of a
# cross-validated score over what the differences between people show.
_SHARED_LUCK = 2.0


def margin_of_error(rows: pd.DataFrame, statistic: scores.Statistic) -> float:
    """Half of the 95% interval of a cross-validated figure.

    The variance is the jackknife's over people, and the quantile is Student's, so it holds for a few people too.

    Parameters
    ----------
    rows : DataFrame
        With `subject`, and whatever `statistic` reads.
    statistic : callable
        From rows to a number.
    """
    person = pd.factorize(rows["subject"])[0]
    plain = rows.astype(dict.fromkeys(rows.select_dtypes(exclude=["number", "bool"]), object))
    without = np.array([statistic(plain[person != number]) for number in range(person.max(initial=-1) + 1)])
    if len(without) < 2 or np.isnan(without).any():
        return np.nan
    variance = _SHARED_LUCK * (len(without) - 1) * without.var()
    return float(stats.t.ppf(0.975, len(without) - 1) * np.sqrt(variance))


def with_interval(rows: pd.DataFrame, name: str) -> dict[str, float]:
    """One of `FIGURES` under its name, and the ends of its 95% interval as `<name>_low` and `<name>_high`."""
    value, margin = FIGURES[name](rows), margin_of_error(rows, FIGURES[name])
    low, high = np.clip([value - margin, value + margin], 0, 1).tolist()
    return {name: value, f"{name}_low": low, f"{name}_high": high}


def summarise_predictions(predictions: pd.DataFrame) -> dict[str, Any]:
    """The headline figures, as shares from 0 to 1, each with its 95% interval.

    Parameters
    ----------
    predictions : DataFrame
        A row for each recording: `subject`, `label`, `p_spontaneous` and `verdict`. No probability counts as a coin
        toss, but for the calibration, which is that of the probabilities given.
    """
    given = predictions[["subject", "label", "p_spontaneous", "verdict"]]
    rows = given.fillna({"p_spontaneous": 0.5})
    summary: dict[str, Any] = {"clips": len(rows), "people": rows["subject"].nunique()}
    for name in FIGURES:
        summary |= with_interval(rows, name)
    return summary | {"calibration_error": scores.calibration_error(given.dropna())}


def summarise_cuts(predictions: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """By cut: the headline figures, and how far the probabilities move.

    Parameters
    ----------
    predictions : DataFrame
        From `cross_validate`.

    Returns
    -------
    dict
        By cut. `median_change` is that of the probability, against the recording as cut.
    """
    probability = predictions.pivot(index="recording", columns="cut", values="p_spontaneous").fillna(0.5)
    change = probability.sub(probability[AS_CUT], axis=0).abs().median()
    return {
        cut: summarise_predictions(rows) | {"median_change": float(change[cut])}
        for cut, rows in predictions.groupby("cut", sort=False)
    }


def contradicted_share(predictions: pd.DataFrame) -> float:
    """The share of recordings that are posed under one cut and spontaneous under another."""
    verdicts = predictions["verdict"].where(predictions["verdict"].isin(LABELS))
    return float((verdicts.groupby(predictions["recording"]).nunique() > 1).mean())


def worst_cut(cuts: Mapping[str, Mapping[str, Any]]) -> str:
    """The one with the lowest balanced accuracy."""
    return min(cuts, key=lambda cut: cuts[cut]["balanced_accuracy"])


def beats(predictions: pd.DataFrame, rival: pd.DataFrame | None = None) -> bool:
    """Whether the balanced accuracy is above a rival's on the same recordings by more than the margin of error.

    Parameters
    ----------
    predictions, rival : DataFrame
        A row for each `recording`. The default rival is chance.
    """
    rows = predictions[["subject", "label", "p_spontaneous"]].assign(rival=0.5)
    if rival is not None:
        rows["rival"] = predictions["recording"].map(rival.set_index("recording")["p_spontaneous"])

    def lead(own: pd.DataFrame) -> float:
        return scores.forced_balanced_accuracy(own) - scores.forced_balanced_accuracy(own, "rival")

    return bool(lead(rows) > margin_of_error(rows, lead))


def conclusion(predictions: pd.DataFrame, shortcuts: Mapping[str, pd.DataFrame]) -> str:
    """Whether a model beats chance and the shortcuts, as the end of a sentence that says under which cut.

    Parameters
    ----------
    predictions : DataFrame
        The model's, under one cut.
    shortcuts : mapping
        From `shortcut_predictions`.
    """
    figure = f"the model has a balanced accuracy of {scores.forced_balanced_accuracy(predictions):.1%}"
    if not beats(predictions):
        return f"{figure}, and is not shown to beat chance with these {predictions['subject'].nunique()} people."
    if unbeaten := [name for name, rival in shortcuts.items() if not beats(predictions, rival)]:
        return f"{figure}: it beats chance, but is not shown to beat these shortcuts: {', '.join(unbeaten)}."
    return f"{figure}: it beats chance and every shortcut."
