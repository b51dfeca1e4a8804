"""The smile paper's tables, measured, beside the published values.

`samples` are tables of smiles by name, with `subject`, `label` and the measures. `draws` has, under the same names,
the random samples of `draw_separate_groups`; a figure on them is their median, and its interval holds 95% of them.
"""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from brow_lib.learn.intervals import estimate
from brow_lib.learn.validation import accuracy, balanced_accuracy, finding
from brow_lib.papers.cohn2004 import published, statistics
from brow_lib.papers.cohn2004.discriminant import MEASURES, judge_smiles
from brow_lib.papers.cohn2004.published import GROUPS
from brow_lib.papers.cohn2004.settings import OUR_READING, SmileSettings

Samples = Mapping[str, pd.DataFrame]
Draws = Mapping[str, Sequence[pd.DataFrame]]
Row = dict[str, float]

_MIN_PEOPLE = 10  # to test a claim


def table1(samples: Samples, draws: Draws) -> pd.DataFrame:
    """Table 1: each group's mean and standard deviation, and t for spontaneous minus deliberate.

    Parameters
    ----------
    samples, draws : mapping
        As the module describes.

    Returns
    -------
    DataFrame
        By measure and source. Durations are in seconds and amplitudes in mouth widths.
    """
    rows = {}
    for measure in MEASURES:
        rows[measure, "published"] = _compare_groups(*published.TABLE_1[measure], published.GROUP_SIZES)
        for name, smiles in samples.items():
            drawn = [_describe_groups(draw, measure) for draw in draws[name]]
            rows[measure, f"measured: paper's design, {name}"] = _over_draws(drawn, "t")
            paired = statistics.paired_t_test(_within_people(smiles, measure).to_numpy())
            test = {"t": paired.statistic, "df": paired.df, "p": paired.p}
            rows[measure, f"measured: all smiles, {name}, paired t"] = _describe_groups(smiles, measure) | test
    return pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows, names=["measure", "source"])).round(4)


def _describe_groups(smiles: pd.DataFrame, measure: str) -> Row:
    one, other = (smiles.loc[smiles["label"] == label, measure] for label in GROUPS.values())
    return _compare_groups((one.mean(), other.mean()), (one.std(), other.std()), (len(one), len(other)))


def _compare_groups(means: tuple[float, float], sds: tuple[float, float], sizes: tuple[int, int]) -> Row:
    row: Row = {}
    for group, size, mean, sd in zip(GROUPS, sizes, means, sds, strict=True):
        row |= {f"{group}_n": size, f"{group}_mean": mean, f"{group}_sd": sd}
    test = statistics.t_test(means, sds, sizes)
    return row | {"t": test.statistic, "df": test.df, "p": test.p}


def _within_people(smiles: pd.DataFrame, measure: str) -> pd.Series:
    """Each person's spontaneous mean minus their posed mean."""
    means = smiles.pivot_table(measure, "subject", "label").reindex(columns=GROUPS.values()).dropna()
    return means["spontaneous"] - means["posed"]


def _over_draws(rows: Sequence[Row], with_interval: str) -> Row:
    """Medians that are values of some draw, so that counts stay whole."""
    table = pd.DataFrame(rows)
    low, high = table[with_interval].quantile([0.025, 0.975])
    medians = table.quantile(0.5, interpolation="lower").to_dict()
    return medians | {f"{with_interval}_low": low, f"{with_interval}_high": high}


def onsets_of(smiles: pd.DataFrame, label: str) -> tuple[np.ndarray, np.ndarray]:
    """The durations, in seconds, and the amplitudes, in mouth widths, of the smiles with this label."""
    chosen = smiles[smiles["label"] == label]
    return chosen["duration"].to_numpy(), chosen["amplitude"].to_numpy()


def regressions(samples: Samples, draws: Draws) -> pd.DataFrame:
    """The regressions of amplitude on duration behind Fig. 4, and the test of their slopes.

    Parameters
    ----------
    samples, draws : mapping
        As the module describes.

    Returns
    -------
    DataFrame
        A row a quantity, and a column a source.
    """
    columns = {}
    for name, smiles in samples.items():
        columns[f"measured: all smiles, {name}"] = _regress(smiles)
        columns[f"measured: paper's design, {name}"] = _over_draws(list(map(_regress, draws[name])), "spontaneous_r2")
    return pd.DataFrame(columns | {"published": published.REGRESSIONS}).round(4).rename_axis("quantity")


def _regress(smiles: pd.DataFrame) -> Row:
    row: Row = {}
    for group, label in GROUPS.items():
        line = statistics.regress(*onsets_of(smiles, label))
        figures = {"slope": line.slope, "r2": line.r_squared, "F": line.f.statistic, "df": line.f.df, "p": line.f.p}
        row |= {f"{group}_{name}": value for name, value in figures.items()}
    test = statistics.slopes_test(onsets_of(smiles, "spontaneous"), onsets_of(smiles, "posed"))
    return row | {"slopes_t": test.statistic, "slopes_df": test.df, "slopes_p": test.p}


def discriminant_table(
    samples: Samples,
    draws: Draws,
    measures: Sequence[str],
    theirs: published.Discrimination,
    settings: SmileSettings = OUR_READING,
) -> pd.DataFrame:
    """Table 2 or 3: the discriminant's verdicts, leaving one person out, and Wilks' lambda.

    Parameters
    ----------
    samples, draws : mapping
        As the module describes.
    measures : sequence of str
        The predictors.
    theirs : Discrimination
        The published table.
    settings : SmileSettings

    Returns
    -------
    DataFrame
        A row a quantity, and a column a source.
    """
    columns = {}
    for name, smiles in samples.items():
        interval = estimate(judge_smiles(smiles, measures, settings), accuracy).as_share("classification_rate")
        columns[f"measured: all smiles, {name}"] = _discriminate(smiles, measures, settings) | interval
        drawn = Parallel(-1)(delayed(_discriminate)(draw, measures, settings) for draw in draws[name])
        columns[f"measured: paper's design, {name}"] = _over_draws(drawn, "classification_rate")
    cells = [f"{truth}_called_{called}" for truth in GROUPS for called in GROUPS]
    columns["published"] = dict(zip(cells, theirs.cells, strict=True)) | {
        "n": sum(theirs.cells),
        "classification_rate": theirs.classification_rate,
        "balanced_accuracy": theirs.balanced_accuracy,
        "wilks_lambda": theirs.wilks_lambda,
        "chi_squared": theirs.chi_squared,
    }
    return pd.DataFrame(columns).round(4).rename_axis("quantity")


def _discriminate(smiles: pd.DataFrame, measures: Sequence[str], settings: SmileSettings) -> Row:
    judged = judge_smiles(smiles, measures, settings)
    wilks = statistics.wilks_lambda(smiles[list(measures)].to_numpy(), (smiles["label"] == "spontaneous").to_numpy())
    test = statistics.wilks_test(wilks, len(smiles), len(measures))
    cells = {
        f"{truth}_called_{called}": ((judged["label"] == GROUPS[truth]) & (judged["verdict"] == GROUPS[called])).sum()
        for truth in GROUPS
        for called in GROUPS
    }
    return cells | {
        "n": len(smiles),
        "classification_rate": accuracy(judged),
        "balanced_accuracy": balanced_accuracy(judged),
        "wilks_lambda": wilks,
        "chi_squared": test.statistic,
        "p": test.p,
    }


def claims(samples: Samples, settings: SmileSettings = OUR_READING) -> pd.DataFrame:
    """The claims of section 3.2, each as an effect that the paper expects above 0.

    Parameters
    ----------
    samples : mapping
        As the module describes.
    settings : SmileSettings

    Returns
    -------
    DataFrame
        By claim and sample: the `unit`, the `published` effect, ours with its 95% interval, the number of `people`
        and the `finding`. dz is the mean of people's own differences over its standard deviation, and is set beside
        the paper's Cohen's d between groups.
    """
    gap = published.REGRESSIONS["spontaneous_r2"] - published.REGRESSIONS["deliberate_r2"]
    above_chance = "balanced accuracy - 0.5"
    tests = {
        "spontaneous smiles are smaller": ("dz", -_published_d("amplitude"), partial(_paired_effect, "amplitude", -1)),
        "their ratio of duration to amplitude is larger": (
            "dz",
            _published_d("ratio"),
            partial(_paired_effect, "ratio", 1),
        ),
        "onset durations are alike": ("dz", _published_d("duration"), partial(_paired_effect, "duration", 1)),
        "amplitude is tied more closely to duration": ("difference in R²", gap, _r_squared_gap),
        "the three measures tell the kinds apart": (
            above_chance,
            published.TABLE_2.balanced_accuracy - 0.5,
            partial(_above_chance, MEASURES, settings),
        ),
        "the ratio alone does": (
            above_chance,
            published.TABLE_3.balanced_accuracy - 0.5,
            partial(_above_chance, ["ratio"], settings),
        ),
    }
    rows = [
        (claim, name, unit, theirs, *effect(smiles))  # type: ignore[operator]
        for name, smiles in samples.items()
        for claim, (unit, theirs, effect) in tests.items()
    ]
    table = pd.DataFrame(rows, columns=["claim", "sample", "unit", "published", "effect", "low", "high", "people"])
    table["finding"] = [finding(row.low, row.high, row.people, _MIN_PEOPLE) for row in table.itertuples()]
    negated = {"holds": "contradicted", "reversed": "contradicted", "not shown": "not contradicted"}
    table.loc[table["claim"] == "onset durations are alike", "finding"] = table["finding"].replace(negated)
    return table.round(3).set_index(["claim", "sample"])


def _published_d(measure: str) -> float:
    t = statistics.t_test(*published.TABLE_1[measure], published.GROUP_SIZES).statistic
    return t * np.sqrt(sum(1 / size for size in published.GROUP_SIZES))


def _paired_effect(measure: str, sign: int, smiles: pd.DataFrame) -> tuple[float, ...]:
    def dz(people: pd.DataFrame) -> float:
        return people["difference"].mean() / (people["difference"].std() or np.nan)

    differences = (sign * _within_people(smiles, measure)).reset_index(name="difference")
    return (*estimate(differences, dz, is_cross_validated=False), len(differences))


def _r_squared_gap(smiles: pd.DataFrame) -> tuple[float, ...]:
    def gap(rows: pd.DataFrame) -> float:
        if rows["label"].nunique() < 2:
            return np.nan
        spontaneous, posed = (statistics.regress(*onsets_of(rows, label)).r_squared for label in GROUPS.values())
        return spontaneous - posed

    return (
        *estimate(smiles[["subject", "label", "duration", "amplitude"]], gap, is_cross_validated=False),
        smiles["subject"].nunique(),
    )


def _above_chance(measures: Sequence[str], settings: SmileSettings, smiles: pd.DataFrame) -> tuple[float, ...]:
    ends = estimate(judge_smiles(smiles, measures, settings), balanced_accuracy)
    return (*(end - 0.5 for end in ends), smiles["subject"].nunique())
