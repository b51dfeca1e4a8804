"""Each paper's method under several designs, beside its published figure.

A design says which clips are compared, such as both kinds from the same people, or each kind from its own source.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from brow_lib.core.verdicts import LABELS, UNDETERMINED
from brow_lib.learn.intervals import estimate
from brow_lib.learn.validation import balanced_accuracy
from brow_lib.papers.settings import PaperSettings

_KIND_COLOURS = {"published": "black", "simulated": "#009E73", "measured": "#0072B2"}
_LABEL_BOX = {"facecolor": "white", "linewidth": 0, "pad": 0}  # hides the lines behind a number
_SCORE_COLUMNS = ("balanced_accuracy", "balanced_accuracy_low", "balanced_accuracy_high")


def score_design(verdicts: pd.DataFrame, kind: str = "measured") -> dict[str, object]:
    """A row of the table of designs.

    Parameters
    ----------
    verdicts : DataFrame
        A row a clip, with `subject`, `label` and `verdict`.
    kind : {"measured", "simulated"}

    Returns
    -------
    dict
        `kind`, `balanced_accuracy` with its interval, the number of `clips`, and among those with a verdict the
        numbers of `posed` and `spontaneous` ones and of `people`.
    """
    judged = verdicts.loc[verdicts["verdict"] != UNDETERMINED, ["subject", "label", "verdict"]]
    scores = estimate(judged, balanced_accuracy).as_share("balanced_accuracy")
    counts = {label: int((judged["label"] == label).sum()) for label in LABELS}
    return {"kind": kind, **scores, "clips": len(verdicts), **counts, "people": judged["subject"].nunique()}


def score_draws(draws: Sequence[pd.DataFrame], kind: str = "measured") -> dict[str, object]:
    """`score_design` for several samples of the same people: their verdicts pooled, and the mean of each count."""
    counts = pd.DataFrame(map(score_design, draws))[["clips", *LABELS, "people"]]
    pooled = score_design(pd.concat(draws, ignore_index=True), kind)
    return pooled | counts.mean().round().astype(int).to_dict()


def score_studies(studies: Sequence[pd.DataFrame]) -> dict[str, object]:
    """`score_design` for many simulated studies: their mean, with an interval that holds 95% of them."""
    scores = pd.Series([balanced_accuracy(verdicts) for verdicts in studies])
    row = score_draws(studies, "simulated")
    return row | dict(zip(_SCORE_COLUMNS, (scores.mean(), *scores.quantile([0.025, 0.975])), strict=True))


def table_of_differences(clips: pd.DataFrame, properties: Sequence[str]) -> pd.DataFrame:
    """How the classes differ in each of these columns: both means, and their `difference` with its interval."""
    rows = []
    for name in properties:
        values = clips[["subject", "label"]].assign(value=clips[name].astype(float)).dropna()
        difference, low, high = estimate(values, _spontaneous_less_posed, is_cross_validated=False)
        means = values.groupby("label")["value"].mean().to_dict()
        rows.append(
            {"property": name, **means, "difference": difference, "difference_low": low, "difference_high": high}
        )
    return pd.DataFrame(rows).round(3)


def _spontaneous_less_posed(rows: pd.DataFrame) -> float:
    is_posed = rows["label"] == "posed"
    return rows["value"][~is_posed].mean() - rows["value"][is_posed].mean()


def table_of_designs(rows: Mapping[str, Mapping[str, object]], two_sources: str | Path, paper: str) -> pd.DataFrame:
    """One paper's designs, with those that need a second source.

    Parameters
    ----------
    rows : mapping of str to dict
        By design, as from `score_design`.
    two_sources : str or Path
        The summary that `make two-sources` writes.
    paper : {"brows", "smiles"}

    Returns
    -------
    DataFrame
        A row a `design`.
    """
    two_source_rows = pd.read_csv(two_sources)
    given_rows = pd.DataFrame([{"design": design, **row} for design, row in rows.items()])
    table = pd.concat([given_rows, two_source_rows[two_source_rows["paper"] == paper]], ignore_index=True)
    return table[list(two_source_rows.columns.drop("paper"))].astype({"people": "Int64"}).round(3)


def table_of_readings(
    designs: pd.DataFrame, readings: Sequence[Mapping[str, object]], settings: PaperSettings
) -> pd.DataFrame:
    """A paper's figure with one setting changed at a time, below the published one and that of this run.

    Parameters
    ----------
    designs : DataFrame
        From `table_of_designs`.
    readings : sequence of dict
        Each with a `setting`, its `value`, and the fields of `score_design`.
    settings : PaperSettings
        Those of this run, whose row is named for what they change.

    Returns
    -------
    DataFrame
    """
    changes = settings.changes()
    names = {"published": "published", "same people": f"this run: {changes}" if changes else "none changed"}
    first = designs.set_index("design").loc[list(names)].assign(setting=list(names.values()), value="")
    table = pd.DataFrame([*first.to_dict("records"), *readings])
    return table[["setting", "value", *designs.columns.drop("design")]].astype({"people": "Int64"}).round(3)


def read_readings(path: str | Path, paper: str) -> list[dict[str, object]]:
    """The readings of "brows" or "smiles" that `make readings` has measured, for `table_of_readings`."""
    measured = pd.read_csv(path, dtype={"value": str})
    return list(measured[measured["paper"] == paper].to_dict("records"))


def draw_readings(axes: Axes, readings: pd.DataFrame, title: str) -> None:
    """As `draw_designs`, for a table from `table_of_readings`."""
    changes = (readings["setting"] + " = " + readings["value"]).str.removesuffix(" = ")
    draw_designs(axes, readings.assign(design=changes), title)


def table_of_contrasts(planted: pd.DataFrame) -> pd.DataFrame:
    """How well ever smaller planted differences are found.

    Parameters
    ----------
    planted : DataFrame
        The clips of `plant_difference`, with their `contrast` and `verdict`.

    Returns
    -------
    DataFrame
        A row a `contrast`: the planted difference in amplitude and in the onset's duration as Cohen's d, the columns
        of `score_design`, and whether it is `found`, which is that its interval lies above chance.
    """
    rows = []
    for contrast, clips in planted.groupby("contrast", sort=False):
        by_label = clips.groupby("label")[["planted_amplitude", "planted_onset"]]
        amplitude, onset = by_label.mean().diff().abs().max() / np.sqrt(by_label.var().mean())
        rows.append(
            {"contrast": contrast, "amplitude_d": amplitude, "onset_d": onset, **score_design(clips, "simulated")}
        )
    table = pd.DataFrame(
        rows, columns=["contrast", "amplitude_d", "onset_d", *_SCORE_COLUMNS, "clips", *LABELS, "people"]
    )
    return table.assign(found=table["balanced_accuracy_low"] > 0.5).round(3)


def effect_needed(contrasts: pd.DataFrame, accuracy: float) -> float:
    """The smallest planted d that gives this balanced accuracy, between the rows of `table_of_contrasts`, or NaN."""
    rising = contrasts.sort_values("amplitude_d")
    return float(np.interp(accuracy, rising["balanced_accuracy"].cummax(), rising["amplitude_d"], right=np.nan))


def draw_designs(axes: Axes, designs: pd.DataFrame, title: str) -> None:
    """A dot and an interval for each design, with lines at chance and at the published figure.

    Parameters
    ----------
    axes : Axes
    designs : DataFrame
        From `table_of_designs`.
    title : str
    """
    for place, row in enumerate(designs.itertuples()):
        colour, (value, low, high) = _KIND_COLOURS[row.kind], (100 * getattr(row, name) for name in _SCORE_COLUMNS)
        axes.hlines(place, low, high, color=colour)
        axes.plot(value, place, "D" if row.kind == "published" else "o", color=colour)
        axes.annotate(
            f"{value:.0f}%",
            (value, place),
            (0, 6),
            textcoords="offset points",
            ha="center",
            color=colour,
            bbox=_LABEL_BOX,
        )
        if row.kind == "published":
            axes.axvline(value, color="grey", linestyle="--", linewidth=0.8, zorder=0, ymax=1 - 1 / len(designs))
    axes.axvline(50, color="grey", linestyle=":")
    labels = [f"{row.design} (simulated)" if row.kind == "simulated" else row.design for row in designs.itertuples()]
    axes.set_yticks(range(len(designs)), labels)
    axes.set(title=title, xlim=(min(30, axes.get_xlim()[0]), 102), ylim=(len(designs) - 0.5, -0.8))
    axes.set_xlabel("balanced accuracy (%), 95% interval\nblue is measured; 50 is chance")


def draw_contrasts(axes: Axes, contrasts: pd.DataFrame, real: pd.Series) -> None:
    """Accuracy against the size of the planted difference, over the band of the real result.

    Parameters
    ----------
    axes : Axes
    contrasts : DataFrame
        From `table_of_contrasts`.
    real : Series
        The row of the design "same people".
    """
    value, low, high = (100 * contrasts[name] for name in _SCORE_COLUMNS)
    axes.axhspan(
        *(100 * real[name] for name in _SCORE_COLUMNS[1:]),
        color=_KIND_COLOURS["measured"],
        alpha=0.2,
        linewidth=0,
        label="real labels (measured)",
    )
    axes.vlines(contrasts["contrast"], low, high, color=_KIND_COLOURS["simulated"])
    axes.plot(contrasts["contrast"], value, "o-", color=_KIND_COLOURS["simulated"], label="planted (simulated)")
    axes.axhline(50, color="grey", linestyle=":")
    axes.set(xlabel="share of the planted difference", ylabel="balanced accuracy (%)")
    axes.legend()
