"""The tests of `compare`: textbook values, and simulated studies. `make comparisons` runs many more of those."""

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from hypothesis import given
from hypothesis import strategies as st
from measure_comparisons import DESIGNS, TABLE, as_markdown, p_values
from scipy import stats
from simulated_studies import GROUPS, Design, Effect, simulate

from brow_lib.tool.compare.differences import PARTLY_WITHIN, contrast, holm, weighed
from brow_lib.tool.compare.durations import expected_lengths
from brow_lib.tool.compare.measures import RATE, run_test
from brow_lib.tool.compare.samples import Sample

# Student's sleep data, for which R's t.test is documented.
FIRST_DRUG = np.array([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0])
SECOND_DRUG = np.array([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4])


def between(a, b):
    values = np.full((len(a) + len(b), 2), np.nan)
    values[: len(a), 0], values[len(a) :, 1] = a, b
    return values


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.column_stack([FIRST_DRUG, SECOND_DRUG]), [4.0621, 9, 0.002833, 0.7001, 2.4599, 1.2846]),
        (between(FIRST_DRUG + 1e6, SECOND_DRUG + 1e6), [1.8608, 17.776, 0.07939, -0.2055, 3.3655, 0.8322]),
    ],
    ids=["paired", "Welch's, far from 0, where the level does not matter"],
)
def test_each_design_equals_the_textbooks_value(values, expected):
    found = contrast(values, weighed(values))
    size, low, high = found.effect_size()
    assert [found.t, found.df, found.p, *found.interval, size] == pytest.approx(expected, rel=1e-3)
    assert (low > 0) == (found.p < 0.05)
    assert low < size < high


def test_cohens_d_is_on_the_pooled_deviation():
    values = between(10 + 2 * stats.zscore(np.arange(40), ddof=1), 11 + 0.5 * stats.zscore(np.arange(10), ddof=1))
    assert contrast(values, weighed(values)).effect_size()[0] == pytest.approx(0.55, abs=0.005)


def test_holms_adjustment_by_hand():
    assert holm(np.array([0.04, np.nan, 0.01, 0.03])) == pytest.approx([0.06, np.nan, 0.03, 0.06], nan_ok=True)


@given(st.lists(st.tuples(st.integers(1, 9), st.booleans()), max_size=25))
def test_expected_lengths_have_the_mean_of_scipys_kaplan_meier_curve(rows):
    seen, is_cut_off = (np.array(column) for column in zip((10, False), *rows, strict=True))
    curve = stats.ecdf(stats.CensoredData.right_censored(seen, is_cut_off)).cdf
    expected = expected_lengths(seen.astype(float), is_cut_off)
    assert expected.mean() == pytest.approx(curve.quantiles @ np.diff(curve.probabilities, prepend=0))
    assert np.array_equal(expected > seen, is_cut_off)


def test_people_in_one_group_and_in_both_are_all_used():
    found = run_test(
        simulate(Design("", 6, (6, 6), seconds=(300, 300)), Effect(), np.random.default_rng(0)), "amplitude"
    )
    assert found.test.design == PARTLY_WITHIN
    assert (found.test.weights > 0).any(axis=1).sum() == 18


def test_a_face_that_was_seen_for_a_moment_weighs_next_to_nothing():
    sample = simulate(Design("", only=(5, 5)), Effect(), np.random.default_rng(0))
    moment = {"subject": 99, "unit": 99, "group": "a", "seconds": 0.9, "starts": np.zeros(0)}
    with_it = Sample(sample.events, pd.concat([sample.watched, pd.DataFrame([moment])]), GROUPS)
    before, after = (run_test(one, RATE).test for one in (sample, with_it))
    assert after.weights[-1, 0] < 0.01
    assert after.means == pytest.approx(before.means, rel=0.01)


@pytest.mark.parametrize("measure", [RATE, "duration", "amplitude"])
def test_the_interval_agrees_with_the_p_value_and_covers_the_truth(measure):
    rng, design = np.random.default_rng(0), Design("", 12, seconds=(30, 7), clips=(6, 6), length=4)
    usual = {RATE: 6, "duration": 4, "amplitude": 0.12}[measure]
    effect = Effect(rate=1.3) if measure == RATE else Effect(size=1.3)
    covered, estimates = [], []
    for _ in range(60):
        found = run_test(simulate(design, effect, rng), measure)
        low, high = found.interval()
        assert low < found.estimate.difference < high
        assert (low > 0 or high < 0) == (found.test.p < 0.05)
        covered.append(low < 0.3 * usual < high)
        estimates.append(found.estimate.difference)
    assert np.mean(covered) >= 0.9
    assert np.median(estimates) == pytest.approx(0.3 * usual, rel=0.3)


@pytest.mark.parametrize(
    ("name", "measure"),
    [
        ("30 in both; the same", RATE),
        ("12 in both; the same, with skewed durations", "duration"),
        ("6 pairs against 6", "amplitude"),
    ],
)
def test_a_design_that_fools_a_plain_t_test_does_not_fool_ours(name, measure):
    [design] = (design for design in DESIGNS if design.name == name)
    [(ours, plain)] = (p_values(design, Effect(), (measure,), 600, seed=5) < 0.05).mean(axis=2)
    assert ours <= 0.07 < plain


def test_the_committed_table_meets_its_aims_and_stands_in_the_manual():
    table = pd.read_csv(TABLE)
    assert table["design"].unique().tolist() == [design.name for design in DESIGNS]
    assert table["tested"][table["tested"] > 0].min() >= 1000
    assert table["false"].max() <= 0.07
    equal = table[table["design"].isin([design.name for design in DESIGNS if not design.is_cut])]
    assert (equal["plain_power"] - equal["power"]).max() <= 0.05
    assert as_markdown(table) in (ROOT / "docs/statistics.md").read_text(encoding="utf-8")
