"""How often `compare` finds what is not there, and what is: python scripts/measure_comparisons.py

It writes data/comparisons.csv, from simulated studies. Beside each figure is that of a plain t test on people's means.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats
from simulated_studies import Design, Effect, simulate

from brow_lib.io.tables import write_table
from brow_lib.tool.compare.measures import RATE, run_test
from brow_lib.tool.compare.samples import Cells, Sample

TABLE = Path(__file__).parents[1] / "data/comparisons.csv"
NULL_STUDIES = 2000
PLANTED_STUDIES = 1000
ALPHA = 0.05
SIZES = ("duration", "amplitude", "offset_speed")
MORE_OFTEN = Effect(rate=1.5)
LONGER_AND_LARGER = Effect(size=1.4)

DESIGNS = [
    Design("8 people in both; equal times, nothing cut off", 8, is_cut=False),
    Design("20 in both; the same", 20, is_cut=False),
    Design("4 against 4; the same", only=(4, 4), is_cut=False),
    Design("15 against 15; the same", only=(15, 15), is_cut=False),
    Design("6 in both, and 6 in each alone; the same", 6, (6, 6), is_cut=False),
    Design("11 in both, and 1 in one; the same", 11, (1, 0), is_cut=False),
    Design("8 in both; 295 s against 5 s", 8, seconds=(295, 5)),
    Design("20 in both; 300 s against 10 s", 20, seconds=(300, 10)),
    Design("20 in both; the same, in bursts", 20, seconds=(300, 10), burst=3),
    Design("20 against 20; 300 s against 10 s", only=(20, 20), seconds=(300, 10)),
    Design("12 in both; six clips of 7 s in each", 12, seconds=(7, 7), clips=(6, 6)),
    Design("12 in both; three clips of 7 s in each", 12, seconds=(7, 7), clips=(3, 3)),
    Design("12 in both; six clips of 7 s in each, events of 4 s", 12, seconds=(7, 7), clips=(6, 6), length=4),
    Design("12 in both; clips of 30 s against 7 s, events of 4 s", 12, seconds=(30, 7), clips=(6, 6), length=4),
    Design("8 in both; clips of 30 s against 7 s", 8, seconds=(30, 7), clips=(4, 4)),
    Design("30 in both; the same", 30, seconds=(30, 7), clips=(4, 4)),
    Design("30 against 30; the same", only=(30, 30), seconds=(30, 7), clips=(2, 2)),
    Design("12 in both; the same, with skewed durations", 12, seconds=(30, 7), clips=(4, 4), skew=2),
    Design("12 in both; clips of 10 s against 3 s, most cut off", 12, seconds=(10, 3), clips=(8, 8)),
    Design("10 against 10; times from seconds to minutes", only=(10, 10), time_spread=1.2),
    Design("8 in both; bursts", 8, burst=3),
    Design("25 against 5", only=(25, 5)),
    Design("25 against 5; bursts and skewed durations", only=(25, 5), burst=3, skew=2),
    Design("40 against 10, who differ twice as much", only=(40, 10), spread=(1, 2)),
    Design("40 against 10, who differ half as much", only=(40, 10), spread=(1, 0.5)),
    Design("4 in both, and 10 and 4 alone; 60 s against 20 s", 4, (10, 4), seconds=(60, 20)),
    Design("4 pairs of partners in both", 8, has_partners=True),
    Design("6 pairs against 6", only=(12, 12), has_partners=True),
]


def plain_p(sample: Sample, measure: str) -> float:
    """The paired or Welch's t test on each person's mean, without the events that were cut off."""
    people = sample.of_watched.people.max() + 1
    of_watched, of_events = (
        Cells(people, 2 * cells.people + cells.is_b, cells.people) for cells in (sample.of_watched, sample.of_events)
    )
    seconds = of_watched.sums(sample.watched["seconds"].to_numpy())
    if measure == RATE:
        means = of_events.sums() / np.where(seconds > 0, seconds, np.nan)
    else:
        values = sample.events[measure].to_numpy()
        means = of_events[np.isfinite(values)].means(values[np.isfinite(values)])
    in_both = (seconds > 0).all(axis=1)
    if 2 * in_both.sum() >= (seconds > 0).sum(axis=0).max():
        differences = np.diff(means[np.isfinite(means).all(axis=1)]).ravel()
        if len(differences) < 3 or not differences.std():
            return np.nan
        t = differences.mean() / differences.std(ddof=1) * np.sqrt(len(differences))
        return 2 * stats.t.sf(abs(t), len(differences) - 1)
    a, b = (own[np.isfinite(own)] for own in means[~in_both].T)
    if min(len(a), len(b)) < 3:
        return np.nan
    return stats.ttest_ind_from_stats(a.mean(), a.std(ddof=1), len(a), b.mean(), b.std(ddof=1), len(b), False).pvalue


def p_values(design: Design, effect: Effect, measures: tuple[str, ...], studies: int, seed: int) -> np.ndarray:
    """Of shape (measures, ours and the plain test's, studies). NaN is no test."""
    rng = np.random.default_rng([seed, *design.name.encode()])
    p = []
    for _ in range(studies):
        sample = simulate(design, effect, rng)
        p.append([(run_test(sample, measure).test.p, plain_p(sample, measure)) for measure in measures])
    return np.moveaxis(p, 0, -1)


def measure_design(design: Design) -> list[dict[str, object]]:
    """False findings are a share of the studies that could be tested, and power a share of all."""
    null = p_values(design, Effect(), (RATE, *SIZES), NULL_STUDIES, 0)
    planted = [
        *p_values(design, MORE_OFTEN, (RATE,), PLANTED_STUDIES, 1),
        *p_values(design, LONGER_AND_LARGER, SIZES[:2], PLANTED_STUDIES, 2),
        np.full((2, 1), np.nan),  # that effect leaves the speed as it is
    ]
    rows = []
    for measure, of_null, of_planted in zip((RATE, *SIZES), null, planted, strict=True):
        tested = np.isfinite(of_null).sum(axis=1)
        false, plain_false = (of_null < ALPHA).sum(axis=1) / np.where(tested, tested, np.nan)
        power, plain_power = (of_planted < ALPHA).mean(axis=1) if measure != SIZES[-1] else (np.nan, np.nan)
        rows.append(
            {"design": design.name, "measure": measure, "studies": NULL_STUDIES, "tested": tested[0]}
            | {"false": false, "power": power, "plain_false": plain_false, "plain_power": plain_power}
        )
    return rows


def as_markdown(table: pd.DataFrame) -> str:
    """The rows of the table in docs/statistics.md."""

    def cell(ours: float, plain: float, places: int) -> str:
        return f"{'–' if np.isnan(ours) else f'{100 * ours:.{places}f}'} ({100 * plain:.0f})"

    lines = []
    for design, rows in table.groupby("design", sort=False):
        false = [cell(row.false, row.plain_false, 1) for row in rows.itertuples()]
        power = [cell(row.power, row.plain_power, 0) for row in rows[:-1].itertuples()]
        lines.append(f"| {' | '.join([design, *false, *power])} |")
    return "\n".join(lines)


if __name__ == "__main__":
    measured = Parallel(-1)(delayed(measure_design)(design) for design in DESIGNS)
    table = pd.DataFrame([row for rows in measured for row in rows]).round(3)
    write_table(table, TABLE)
    print(as_markdown(table))
