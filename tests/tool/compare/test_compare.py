"""Comparing conditions from end to end: a planted effect, and designs in which the groups differ in other ways."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from browsers import LAPTOP, PHONE, overflows
from conftest import ROOT
from faces import face, intensity_table, openface_table
from studies import brow, in_elan, pair, raises, table

import brow_lib
from brow_lib import BrowError
from brow_lib.io.points_files import write_points
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.actions.fitted import repeatability
from brow_lib.tool.compare.observations import observe
from brow_lib.tool.compare.rows import run_tests
from brow_lib.tool.compare.wording import number, p_value

STARTS = (1, 5, 9, 13)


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
    assert f"onset duration of the smile (AU12) was {number(onset['mean_b'])} s for slow and" in result.results
    by_hand = planted.events.groupby([by.lower(), "subject"])["onset_duration"].mean()["slow"].mean()
    assert onset["mean_b"] == pytest.approx(by_hand)


@pytest.mark.parametrize("is_within", [True, False])
def test_shuffled_labels_find_nothing(planted, is_within):
    observed, rng = observe(planted, "condition", ""), np.random.default_rng(0)
    tables = []
    for _ in range(60):
        is_swapped = rng.permutation(np.arange(12) % 2)
        places = np.arange(24)  # each person has two in a row
        groups = (places + is_swapped[places // 2]) % 2 if is_within else is_swapped[places // 2]
        events, watched = (
            rows.assign(group=np.array(observed.groups)[groups[rows["place"]]])
            for rows in (observed.events, observed.watched)
        )
        tables.append(run_tests(replace(observed, events=events, watched=watched), ["AU12"])[0])
    assert (pd.concat(tables)["p"].dropna() < 0.05).mean() <= 0.07
    assert np.mean([(one["p_adjusted"] < 0.05).any() for one in tables]) <= 0.06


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


def test_trials_make_the_groups(tmp_path):
    """Each person has a raise in the one second of `a`, and in the four of `b` a whole one and one that is cut off."""
    recordings = [raises(tmp_path / f"p{seed}.csv", (1, 4, 7), seed=seed) for seed in range(2)]
    trials = "".join(f"p{seed},0.5,1.5,a\np{seed},3.8,7.8,b\n" for seed in range(2))
    (tmp_path / "trials.csv").write_text(f"recording,start,end,kind\n{trials}")
    result = brow_lib.compare(brow_lib.analyze(recordings, trials=tmp_path / "trials.csv", jobs=1), "kind", only="AU1")
    rows = result.table.set_index("measure")
    assert rows.loc["per_minute", ["mean_a", "mean_b", "events"]].tolist() == pytest.approx([60, 30, 6])
    assert rows.loc["per_minute", ["seconds_a", "seconds_b"]].tolist() == pytest.approx([2, 8], abs=0.05)
    assert rows.loc["duration", ["events_a", "events_b", "cut_off_a", "cut_off_b"]].tolist() == [2, 4, 0, 0.5]
    assert rows.loc["onset_duration", ["mean_b", "cut_off_b"]].tolist() == pytest.approx([0.4, 0], abs=0.1)
    cut_off = result.events.query("cut_off == 'end'")
    assert cut_off["duration_at_least"].tolist() == pytest.approx([1, 1], abs=0.1)
    assert rows["p"].isna().all()
    assert rows.loc[["per_minute", "duration", "amplitude"], "note"].str.startswith("too few people").all()
    assert rows.loc["offset_speed", "note"].startswith("one group left its events less time to end")


def study_of(folder, rows, columns=("path", "subject", "group"), **options):
    pd.DataFrame(rows, columns=columns).to_csv(folder / "sheet.csv", index=False)
    return brow_lib.analyze(manifest=folder / "sheet.csv", output=folder / "out", jobs=1, **options)


def smiling(path, seconds, starts, lengths, seed):
    smiles = [("smile", 0.15, (t, t + 0.5, t + n - 0.5, t + n)) for t, n in zip(starts, lengths, strict=True)]
    write_points(face(smiles, seconds=seconds, rate=15, seed=seed), path)
    return path


def test_the_same_smiles_are_no_shorter_in_shorter_clips(tmp_path):
    rng, rows = np.random.default_rng(0), []
    for person in range(8):
        for clip, length in enumerate(rng.permutation([2, 3, 5, 7]) + rng.normal(0, 0.3, 4)):
            for group, seconds in (("long", 24), ("short", 7)):
                path = smiling(tmp_path / f"{len(rows)}.csv", seconds, [2.6 + clip / 10], [length], len(rows))
                rows.append((path, person, group))
    found = brow_lib.compare(study_of(tmp_path, rows), "group", only="AU12").table.set_index("measure")
    assert found.loc["duration", ["cut_off_a", "cut_off_b"]].tolist() == pytest.approx([0, 0.5], abs=0.07)
    assert found.loc["duration", ["mean_a", "mean_b"]].tolist() == pytest.approx([4.25, 4.25], abs=0.4)
    assert found.loc[["duration", "apex_duration"], "p"].min() > 0.3
    assert found.loc["offset_speed", "note"].startswith("one group left its events less time to end")
    assert np.isnan(found.loc["offset_speed", "p"])


def test_a_brief_probe_without_an_event_is_no_finding(tmp_path):
    rng = np.random.default_rng(0)
    starts = [np.arange(8, 115, 14) + rng.uniform(0, 3) for _ in range(8)]
    paths = [
        smiling(tmp_path / f"p{n}.csv", 120, own[n % 3 :], [2] * len(own[n % 3 :]), n) for n, own in enumerate(starts)
    ]
    trials = "".join(f"p{n},0,2,probe\np{n},2,120,rest\n" for n in range(8))
    (tmp_path / "trials.csv").write_text(f"recording,start,end,kind\n{trials}")
    rate = brow_lib.compare(brow_lib.analyze(paths, trials=tmp_path / "trials.csv", jobs=1), "kind").table.iloc[0]
    assert rate[["measure", "events_a"]].tolist() == ["per_minute", 0]
    assert rate["p"] > 0.2


@pytest.fixture
def six(tmp_path):
    return [raises(tmp_path / f"p{seed}.csv", (1 + seed / 10, 5), seed=seed) for seed in range(6)]


@pytest.mark.parametrize(
    ("kinds", "cause"),
    [
        (("openface", "py-feat"), "different scales: OpenFace, py-feat"),
        (("points", "openface"), "different scales: OpenFace, points"),
        (("points", "landmarks"), "the source follows the group"),
    ],
)
def test_groups_from_different_sources_are_refused(tmp_path, six, kinds, cause, capsys):
    for place, path in enumerate(six):
        if kinds[place % 2] == "landmarks":
            openface_table(seed=place).to_csv(path, index=False)
        elif kinds[place % 2] != "points":
            intensity_table(kinds[place % 2], seconds=4 + place).to_csv(path, index=False)
    study_of(tmp_path, [(path, place, "ab"[place % 2]) for place, path in enumerate(six)], fps=30)
    assert brow("compare", tmp_path / "out", "--by", "group", "-o", tmp_path / "comparison") == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "comparison").exists()


def test_each_action_has_its_own_reliability_or_is_said_to_have_none(first_study, tmp_path, monkeypatch):
    figures = {"AU12": {"amplitude": 0.97}, "AU25": {"amplitude": 0.61}}
    monkeypatch.setitem(repeatability(), "by_action", figures)
    found = brow_lib.compare(first_study, "condition", tmp_path, only=["AU12", "AU25"])
    rows = found.table.set_index(["measure", "action"])
    assert rows.loc["amplitude", "reliability"].to_dict() == {"AU12": 0.97, "AU25": 0.61}
    assert "low reliability" in rows.loc[("amplitude", "AU25"), "note"]
    assert "has not been measured" in rows.loc[("onset_duration", "AU25"), "note"]
    assert "AU25 not measured / 0.61" in found.methods
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "ICC 0.61" in report
    assert "reliability not measured" in report


def test_the_shipped_reliabilities_name_every_action_that_has_events():
    assert list(repeatability()["by_action"]) == [code for code, action in ACTIONS.items() if action.has_events]


def test_our_reliability_is_not_quoted_for_another_program(tmp_path, six):
    for place, path in enumerate(six):
        intensity_table("openface", (1, 1.4 + place / 30, 2.2, 2.8)).to_csv(path, index=False)
    found = brow_lib.compare(study_of(tmp_path, [(path, n, "ab"[n % 2]) for n, path in enumerate(six)]), "group")
    assert found.table["reliability"].isna().all()
    assert "ICC" not in found.methods


@pytest.mark.parametrize("damage", ["done", "truncated"])
def test_corrections_that_cannot_be_read_are_refused(tmp_path, six, damage):
    study_of(tmp_path, [(path, place, "ab"[place % 2]) for place, path in enumerate(six)])
    file = tmp_path / "out/p1.eaf"
    if damage == "done":
        with in_elan(file) as document:
            document.add_annotation("checked", 0, 3000, "done")
    else:
        file.write_bytes(file.read_bytes()[:900])
    for _ in range(2):
        with pytest.raises(BrowError, match=r"p1\.eaf"):
            brow_lib.compare(tmp_path / "out", "group")


def test_groups_are_read_as_they_were_meant_and_the_methods_count_the_rest(tmp_path, six):
    more = [raises(tmp_path / f"q{seed}.csv", seed=9 + seed) for seed in range(3)]
    more[2].write_text("not points")
    cells = ["1", "1.0", "1", "2", "2.0", "2", "NA", "", "1"]
    study = study_of(
        tmp_path, [(path, f"s{n}", cell) for n, (path, cell) in enumerate(zip(six + more, cells, strict=True))]
    )
    found = brow_lib.compare(study, "group", only="brow_raise")
    assert found.table.loc[0, ["group_a", "group_b", "people", "events"]].tolist() == ["1", "2", 6, 12]
    assert "on 6 faces" in found.methods
    assert "took in 6 people" in found.methods
    assert "3 did not enter it: 2 with no group, 1 that failed" in found.methods
    assert len(found.events) == 12  # each raise once


def test_only_the_recordings_that_were_passed_are_compared(tmp_path, six):
    study_of(tmp_path, [(path, place, "ab"[place % 2]) for place, path in enumerate(six)])
    some = brow_lib.analyze(six[:4], tmp_path / "out", jobs=1)
    assert brow_lib.compare(some, "group").table["people"].max() == 4
    assert brow_lib.compare(tmp_path / "out", "group").table["people"].max() == 6


def test_partners_in_one_picture_or_of_one_pair_count_as_one(tmp_path, six):
    both = pair(tmp_path / "both.csv")
    rows = [(both, "ann", "a", 1, ""), (both, "bo", "a", 2, "")]
    rows += [(path, f"s{n}", "ab"[n // 3], "", "x" if n > 3 else "") for n, path in enumerate(six)]
    for seed, path in enumerate(six):
        openface_table(seed=seed).to_csv(path, index=False)
    found = brow_lib.compare(study_of(tmp_path, rows, ["path", "subject", "group", "face", "pair"]), "group")
    assert set(found.people["subject"]) == {"ann + bo", "s0", "s1", "s2", "s3", "s4 + s5"}
    assert found.table.loc[0, "note"].startswith("too few separate pairs or people")
    assert "left 6 independent units" in found.methods


@pytest.fixture(scope="module")
def first_study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    sheet = pd.read_csv(ROOT / "data/pedfe/smiles.csv")
    sheet["path"] = [ROOT / "data/pedfe" / path for path in sheet["path"]]
    sheet["three"] = np.resize(["posed", "spontaneous", "a third, whose name goes on and on"], len(sheet))
    sheet.to_csv(folder / "sheet.csv", index=False)
    return brow_lib.analyze(manifest=folder / "sheet.csv", output=folder / "out", jobs=1)


def test_the_first_study_says_what_was_cut_off_and_tests_no_amplitude_without_a_baseline(first_study):
    found = brow_lib.compare(first_study, "condition", only="AU12")
    rows = found.table.set_index("measure")
    smiles = first_study.events.query("action == 'AU12'")
    without_onset = smiles["onset_duration"].isna().groupby(smiles["condition"]).mean()
    assert rows.loc["onset_duration", ["cut_off_a", "cut_off_b"]].tolist() == without_onset.tolist()
    assert "cut off in" in rows.loc["onset_duration", "note"]
    assert rows.loc[["duration", "apex_duration", "offset_duration"], "p"].isna().all()
    held = first_study.recordings.query("message.str.contains('never without[^;]*AU12')")["recording"]
    assert smiles[smiles["recording"].isin(held)]["amplitude"].notna().sum() > 20
    assert found.events[found.events["recording"].isin(held)]["amplitude"].isna().all()
    assert "never show a neutral face" in rows.loc["amplitude", "note"]


@pytest.mark.parametrize("by", ["condition", "three"])
def test_a_figure_draws_what_was_tested_and_its_labels_stand_apart(first_study, by, tmp_path):
    found = brow_lib.compare(first_study, by, tmp_path, only=["AU12", "AU25"])
    written, people = table(tmp_path, "comparison").dropna(subset="p"), table(tmp_path, "people")
    assert ((written["difference_low"] > 0) | (written["difference_high"] < 0)).equals(written["p"] < 0.05)
    assert ((written["effect_size_low"] > 0) | (written["effect_size_high"] < 0)).equals(written["p"] < 0.05)
    for action, tests in written.groupby("action"):
        figure = found.figures[f"{action}_people"]
        assert {axes.get_label() for axes in figure.axes} == set(tests["measure"])
        for axes in figure.axes:
            own = tests[tests["measure"] == axes.get_label()]
            bars = [line.get_xdata()[0] for line in axes.lines if line.get_label().startswith("mean of")]
            assert bars == pytest.approx(own[["mean_a", "mean_b"]].to_numpy().ravel(), rel=1e-6)
            dots = [(one.get_offsets()[:, 0], one.get_sizes()) for one in axes.collections]
            assert [np.average(x, weights=areas) for x, areas in dots] == pytest.approx(bars)
            assert [len(x) for x, _ in dots] == own[["people_a", "people_b"]].to_numpy().ravel().tolist()
            listed = people[(people["action"] == action) & (people["measure"] == axes.get_label())]["value"]
            assert all(np.isclose(value, listed).any() for x, _ in dots for value in x)
        figure.draw_without_rendering()
        labels = [label for axes in figure.axes for label in (*axes.get_yticklabels(), axes.xaxis.label)]
        boxes = [label.get_window_extent() for label in labels]
        assert all(box.count_overlaps(boxes) == 1 for box in boxes)
        assert "The values that were tested" in found.captions[f"{action}_people"]


def test_the_report_fits_a_laptop_a_phone_and_a_sheet_with_every_note(first_study, page, tmp_path):
    found = brow_lib.compare(first_study, "three", tmp_path, only="AU12")
    page.goto((tmp_path / "report.html").as_uri())
    for media, size in (("screen", LAPTOP), ("screen", PHONE), ("print", {"width": 718, "height": 1000})):
        page.emulate_media(media=media)
        page.set_viewport_size(size)
        assert not overflows(page), (media, size)
        shown = page.locator("main").inner_text().lower()
        assert all(note.lower() in shown for note in found.table["note"])


def test_the_results_paragraph_has_units_and_plain_names(tmp_path, six):
    study = study_of(tmp_path, [(path, place, "ab"[place % 2]) for place, path in enumerate(six)])
    text = brow_lib.compare(study, "group", only="brow_raise").results
    assert "of the brow raise (AU1 or AU2) was" in text
    assert "_" not in text
    assert [p_value(p) for p in (1, 0.0314, 1e-9)] == ["> .999", "= .031", "< .001"]
    assert [number(value) for value in (1234.5, -0.00012345, 2)] == ["1230", "−0.000123", "2"]
