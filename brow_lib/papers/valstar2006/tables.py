"""The brow paper's tables, measured, beside the published values."""

import numpy as np
import pandas as pd

from brow_lib.core.phases import PHASES
from brow_lib.core.verdicts import UNDETERMINED
from brow_lib.learn.intervals import Statistic, estimate
from brow_lib.learn.validation import balanced_accuracy, finding, summarise
from brow_lib.papers.valstar2006 import published
from brow_lib.papers.valstar2006.classifiers import SegmentModels
from brow_lib.papers.valstar2006.parameters import PARAMETER_NAMES
from brow_lib.papers.valstar2006.segments import BROW_ACTIONS


def action_shares(clips: pd.DataFrame, segments: pd.DataFrame) -> pd.DataFrame:
    """The share of clips in which each AU is found.

    Parameters
    ----------
    clips, segments : DataFrame
        With `recording`.

    Returns
    -------
    DataFrame
        By emotion (or by dataset, where there is none) and label, with the number of `clips`.
    """
    shows = {
        action: clips["recording"].isin(segments["recording"][segments["action"] == action]) for action in BROW_ACTIONS
    }
    groups = clips.assign(**shows).groupby(["emotion" if "emotion" in clips else "dataset", "label"])
    return groups[list(BROW_ACTIONS)].mean().assign(clips=groups.size())


def kept_parameters(folds: list[SegmentModels]) -> pd.DataFrame:
    """What each fold's models kept.

    Parameters
    ----------
    folds : list of dict
        From `leave_people_out`.

    Returns
    -------
    DataFrame
        A row for each `fold`, `action`, `phase` and `rank`, with the `parameter` and the model's `relevance_vectors`.
    """
    rows = [
        (fold, action, phase, rank, PARAMETER_NAMES[column], len(model.vectors))
        for fold, models in enumerate(folds)
        for (action, phase), model in models.items()
        for rank, column in enumerate(model.columns, 1)
    ]
    return pd.DataFrame(rows, columns=["fold", "action", "phase", "rank", "parameter", "relevance_vectors"])


def of_kind(table: pd.DataFrame, action: str, phase: str) -> pd.DataFrame:
    """The rows of one of the nine kinds of segment."""
    return table[(table["action"] == action) & (table["phase"] == phase)]


def most_informative(kept: pd.DataFrame, action: str, phase: str) -> list[str]:
    """The three parameters of one kind of segment whose reciprocal ranks in `kept` sum highest over the folds."""
    rows = of_kind(kept, action, phase)
    return list((1 / rows["rank"].astype(float)).groupby(rows["parameter"]).sum().nlargest(3).index)


def table1(segments: pd.DataFrame, kept: pd.DataFrame) -> pd.DataFrame:
    """Table 1: the parameters that Gentle Boost selects.

    Parameters
    ----------
    segments : DataFrame
    kept : DataFrame
        From `kept_parameters`.

    Returns
    -------
    DataFrame
        A row a `class` of segment, with the median number of parameters kept, and the most informative.
    """
    return pd.DataFrame(
        {
            "class": f"{action}-{phase}",
            "n_segments": len(of_kind(segments, action, phase)),
            "measured_kept": of_kind(kept, action, phase).groupby("fold").size().median(),
            "measured_most_informative": ", ".join(most_informative(kept, action, phase)),
            "published_kept": count,
            "published_most_informative": ", ".join(names),
        }
        for (action, phase), (count, names) in published.TABLE_1.items()
    )


def table2(judged: pd.DataFrame) -> pd.DataFrame:
    """Table 2: correct classification of single segments.

    Parameters
    ----------
    judged : DataFrame
        The segments, with `action`, `phase`, `subject`, `label` and `verdict`.

    Returns
    -------
    DataFrame
        By action and phase: the `published` rate, then the figures of `summarise`.
    """
    kinds = pd.MultiIndex.from_product([BROW_ACTIONS, PHASES[1:]], names=["AU", "phase"])
    table = pd.DataFrame([summarise(of_kind(judged, *kind)) for kind in kinds], kinds)
    table.insert(0, "published", np.ravel(list(published.TABLE_2.values())))
    return table.round(3)


def phases_across(table: pd.DataFrame) -> pd.DataFrame:
    """`table2` in the paper's shape: a row an `AU`, and the columns `<phase>_<figure>`."""
    phases = [table.xs(phase, level="phase").add_prefix(f"{phase}_") for phase in PHASES[1:]]
    return pd.concat(phases, axis=1).reset_index()


def table3(verdicts: pd.DataFrame) -> pd.DataFrame:
    """Table 3: correct classification of whole clips. Spontaneous is the target class.

    Parameters
    ----------
    verdicts : DataFrame
        From `fuse`.

    Returns
    -------
    DataFrame
        A row a quantity, for equation 16 and for the plain vote.
    """
    columns = {
        "measured": _outcome(verdicts, "verdict"),
        "published": published.TABLE_3,
        "measured_plain_vote": _outcome(verdicts, "vote"),
        "published_plain_vote": {"classification_rate": published.PLAIN_VOTE_RATE},
    }
    return pd.DataFrame(columns).round(3).rename_axis("quantity")


def _outcome(verdicts: pd.DataFrame, column: str) -> dict[str, float]:
    decided = verdicts[verdicts[column] != UNDETERMINED]
    spontaneous, called_spontaneous = decided["label"] == "spontaneous", decided[column] == "spontaneous"
    hits, summary = (spontaneous & called_spontaneous).sum(), summarise(verdicts, column)
    return {
        "classification_rate": summary["accuracy"],
        "recall": hits / (spontaneous.sum() or np.nan),
        "precision": hits / (called_spontaneous.sum() or np.nan),
        "total_spontaneous": spontaneous.sum(),
        "correct_spontaneous": hits,
        "total_deliberate": (~spontaneous).sum(),
        "correct_deliberate": (~spontaneous & ~called_spontaneous).sum(),
        "classification_rate_low": summary["accuracy_low"],
        "classification_rate_high": summary["accuracy_high"],
    } | {name: value for name, value in summary.items() if not name.startswith("accuracy")}


def claims(verdicts: pd.DataFrame, judged: pd.DataFrame, families: pd.DataFrame) -> pd.DataFrame:
    """The claims of section 7, each as a difference in balanced accuracy that the paper expects above 0.

    Parameters
    ----------
    verdicts, judged : DataFrame
        The clips and the segments, with `subject`, `label` and `verdict`.
    families : DataFrame
        Each `family` of parameters alone, with the figures of `summarise`.

    Returns
    -------
    DataFrame
        By claim: the `published` effect where the paper gives one, ours as `effect` with its 95% interval, the `n` of
        clips or segments, and the `finding`. But for the first, the published ones are of plain accuracy.
    """
    columns = ["subject", "label", "verdict"]
    decided = verdicts[verdicts["verdict"] != UNDETERMINED]
    levels = pd.concat([verdicts[columns].assign(level="clip"), judged[columns].assign(level="segment")])
    au1_offsets = of_kind(judged, "AU1", "offset")
    onset, apex, offset = np.mean(list(published.TABLE_2.values()), axis=0)
    rate = published.TABLE_3["classification_rate"]

    def alone(family: str) -> tuple[float, ...]:
        row = families.set_index("family").loc[family]
        ends = row[["balanced_accuracy", "balanced_accuracy_low", "balanced_accuracy_high"]]
        return (np.nan, *(ends - 0.5), round(row["n"] * row["coverage"]))

    effects = {
        "whole clips are told apart": (
            published.TABLE_3["balanced_accuracy"] - 0.5,
            *estimate(decided, _above_chance),
            len(decided),
        ),
        "AU1's offset tells them apart": (
            published.TABLE_2["AU1"][2] - 0.5,
            *estimate(au1_offsets, _above_chance),
            len(au1_offsets),
        ),
        **{f"{family} matters": alone(family) for family in ("intensity", "speed", "order")},
        "symmetry does not matter": alone("symmetry"),
        "onset and offset beat apex": (
            (onset + offset) / 2 - apex,
            *estimate(judged[[*columns, "phase"]], _gain_over("phase", "apex")),
            len(judged),
        ),
        "fusion beats single segments": (
            rate - published.SEGMENT_RATE,
            *estimate(levels, _gain_over("level", "segment")),
            len(decided),
        ),
        "confidence beats the vote": (
            rate - published.PLAIN_VOTE_RATE,
            *estimate(decided, _gain_over_vote),
            len(decided),
        ),
    }
    table = pd.DataFrame.from_dict(effects, "index", columns=["published", "effect", "low", "high", "n"])
    table["finding"] = [finding(row.low, row.high, row.n) for row in table.itertuples()]
    # Its row is of symmetry alone against chance, so a gain there speaks against the claim.
    symmetry = table.loc["symmetry does not matter", "finding"]
    negated = {"holds": "reversed", "not shown": "not contradicted", "reversed": "not contradicted"}
    table.loc["symmetry does not matter", "finding"] = negated.get(symmetry, symmetry)
    return table.round(3).rename_axis("claim")


def _above_chance(rows: pd.DataFrame) -> float:
    return balanced_accuracy(rows) - 0.5


def _gain_over(column: str, value: str) -> Statistic:
    """The balanced accuracy of the other rows, less that of the rows with this value."""
    return lambda rows: balanced_accuracy(rows[rows[column] != value]) - balanced_accuracy(rows[rows[column] == value])


def _gain_over_vote(rows: pd.DataFrame) -> float:
    return balanced_accuracy(rows) - balanced_accuracy(rows, "vote")
