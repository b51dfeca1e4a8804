"""Comparing conditions: known answers, a planted effect, and shuffled labels."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from faces import face
from measure_comparisons import false_findings
from studies import brow, raises, table

import brow_lib
from brow_lib.io.points_files import write_points
from brow_lib.tool.compare.differences import holm, t_test
from brow_lib.tool.compare.observations import observe

STARTS = (1, 5, 9, 13)
# Student's sleep data, for which R's t.test is documented.
FIRST_DRUG = np.array([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0])
SECOND_DRUG = np.array([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4])


@pytest.mark.parametrize(
    ("is_paired", "expected"),
    [
        (True, [4.0621, 9, 0.002833, 0.7001, 2.4599, 1.2846]),
        (False, [1.8608, 17.776, 0.07939, -0.2055, 3.3655, 0.8322]),
    ],
)
def test_each_design_equals_the_textbooks_value(is_paired, expected):
    found = t_test(FIRST_DRUG, SECOND_DRUG, is_paired)
    figures = [found.t, found.df, found.p, found.difference_low, found.difference_high, found.effect_size]
    assert figures == pytest.approx(expected, rel=1e-3)
    assert (found.effect_size_low > 0) == is_paired
    assert found.effect_size_low < found.effect_size < found.effect_size_high


def test_holms_adjustment_by_hand():
    assert holm(np.array([0.04, np.nan, 0.01, 0.03])) == pytest.approx([0.06, np.nan, 0.03, 0.06], nan_ok=True)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Twelve people who smile four times in each of two recordings. In the second, onsets take a third longer."""
    folder, random, rows = tmp_path_factory.mktemp("planted"), np.random.default_rng(0), []
    for person in range(12):
        usual, size = random.normal(0.6, 0.06), random.normal(0.15, 0.02)
        for condition, factor in (("quick", 1), ("slow", 4 / 3)):
            onsets = factor * usual + random.normal(0, 0.06, len(STARTS))
            smiles = [
                ("smile", size, (t, t + onset, t + 1.8, t + 2.5)) for t, onset in zip(STARTS, onsets, strict=True)
            ]
            write_points(face(smiles, seconds=17, seed=len(rows)), folder / f"{len(rows)}.csv")
            group = condition if (person % 2 == 0) == (condition == "quick") else ""
            rows.append((f"{len(rows)}.csv", f"s{person}", condition, group, onsets.mean()))
    sheet = pd.DataFrame(rows, columns=["path", "subject", "Condition", "group", "true_onset"])
    sheet.to_csv(folder / "sheet.csv", index=False)
    return brow_lib.analyze(manifest=folder / "sheet.csv", output=folder / "out", jobs=1)


@pytest.mark.parametrize(("by", "design"), [("Condition", "within people"), ("group", "between people")])
def test_a_slowing_by_a_third_is_found_with_twelve_people(planted, by, design):
    result = brow_lib.compare(planted, by)
    rows = result.table.query("action == 'AU12'").set_index("measure")
    onset = rows.loc["onset_duration"]
    assert (onset["design"], onset["people"], onset["group_b"]) == (design, 12, "slow")
    assert onset["p_adjusted"] < 0.05
    assert onset["difference_low"] < 0.2 < onset["difference_high"]
    assert not (rows.loc[["amplitude", "per_minute", "offset_duration"], "p_adjusted"] < 0.05).any()
    assert "onset duration of AU12 was longer for slow" in result.results
    by_hand = planted.events.groupby([by.lower(), "subject"])["onset_duration"].mean()["slow"].mean()
    assert onset["mean_b"] == pytest.approx(by_hand)


@pytest.mark.parametrize("is_within", [True, False])
def test_shuffled_labels_find_nothing(planted, is_within):
    """`make comparisons` does the same on PEDFE, many more times."""
    observed = observe(planted.study, "condition")
    found = false_findings(observed, 8, is_within, runs=100)
    assert found["tests_under_alpha"] <= 0.07
    assert found["runs_with_a_finding"] <= 0.06


def test_the_command_writes_tables_and_vector_figures(planted, tmp_path, capsys):
    assert brow("compare", planted.study.home, "--by", "condition", "-o", tmp_path) == 0
    assert "Holm" in capsys.readouterr().out
    assert "paired t tests" in (tmp_path / "report.html").read_text()
    for name in ("people", "curves", "amplitude_duration"):
        assert (tmp_path / f"figures/AU12_{name}.pdf").read_bytes().startswith(b"%PDF")
        assert "slow" in ElementTree.parse(tmp_path / f"figures/AU12_{name}.svg").getroot().itertext()
    curves = table(tmp_path, "curves").set_index(["clock", "time", "group"])["level"]
    assert curves["real", 0.4, "quick"] > 1.3 * curves["real", 0.4, "slow"]
    assert curves["normalised", 0.5, "quick"] == pytest.approx(curves["normalised", 0.5, "slow"], rel=0.1)
    assert brow("compare", planted.study.home, "--by", "group", "-o", tmp_path) == 1
    assert brow("compare", planted.study.home, "--by", "mood", "-o", tmp_path / "other") == 1
    assert "There are: condition, group, subject, true_onset" in capsys.readouterr().err


def test_trials_make_the_groups_and_what_is_cut_off_is_left_out(tmp_path):
    """Each person has a raise in the one second of `a`, and in the four of `b` a whole one and one that is cut off."""
    recordings = [raises(tmp_path / f"p{seed}.csv", (1, 4, 7), seed=seed) for seed in range(2)]
    trials = "".join(f"p{seed},0.5,1.5,a\np{seed},3.8,7.8,b\n" for seed in range(2))
    (tmp_path / "trials.csv").write_text(f"recording,start,end,kind\n{trials}")
    result = brow_lib.compare(brow_lib.analyze(recordings, trials=tmp_path / "trials.csv", jobs=1), "kind", only="AU1")
    rows = result.table.set_index("measure")
    assert rows.loc["per_minute", ["mean_a", "mean_b", "events"]].tolist() == pytest.approx([60, 30, 6])
    assert rows.loc["duration", ["mean_b", "events"]].tolist() == pytest.approx([1.6, 4], abs=0.1)
    assert rows["p"].isna().all()
    assert rows["note"].str.startswith("too few people").all()
