import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from brow_lib import smooth_t4253h
from brow_lib.io.points_files import write_points
from brow_lib.papers.cohn2004 import statistics
from brow_lib.papers.cohn2004.discriminant import draw_separate_groups, fit_discriminant, judge
from brow_lib.papers.cohn2004.emg import compare_onsets, emg_envelope, emg_onset
from brow_lib.papers.cohn2004.radius import describe_smile, find_smile, lip_radius
from brow_lib.papers.cohn2004.screening import still_stretches
from brow_lib.simulate.tracks import pulse, simulate_smile_with_emg
from brow_lib.tool.emg import check_against_emg
from brow_lib.tracking.flow_tracker import FlowTracker
from brow_lib.tracking.people import follow_face


def test_smoother_matches_nag(shared):
    nag = pd.read_csv(shared / "oracles/nag_g10caf_4253H_twice.csv")
    known = nag["nag_published_smooth"].notna()
    assert known.sum() == 37
    assert smooth_t4253h(nag["data"])[known] == pytest.approx(nag["nag_published_smooth"][known], abs=0.0501)


@given(st.integers(0, 10_000), st.integers(1, 40))
def test_smoother_commutes_with_reversal_and_units(seed, length):
    series = np.random.default_rng(seed).normal(size=length)
    assert smooth_t4253h(3 - 2 * series[::-1]) == pytest.approx(3 - 2 * smooth_t4253h(series)[::-1])


def test_smoother_removes_a_spike_and_keeps_a_line():
    assert smooth_t4253h([1] * 6 + [50] + [1] * 6) == pytest.approx(np.ones(13))
    assert smooth_t4253h(np.arange(12)) == pytest.approx(np.arange(12))


@pytest.mark.parametrize(
    ("means", "sds", "t"),
    [
        ((0.521, 0.538), (0.315, 0.153), -0.29),
        ((0.051, 0.142), (0.067, 0.041), -6.95),
        ((17.963, 4.017), (13.49, 1.39), 5.91),
    ],
)
def test_t_values_of_table_1(means, sds, t):
    assert statistics.t_test(means, sds, (48, 33))[:2] == (pytest.approx(t, abs=0.005), 79)


def test_wilks_lambda_of_table_3_from_table_1():
    rng = np.random.default_rng(0)
    groups = [
        mean + sd * stats.zscore(rng.normal(size=n), ddof=1) for mean, sd, n in ((17.963, 13.49, 48), (4.017, 1.39, 33))
    ]
    wilks = statistics.wilks_lambda(np.concatenate(groups)[:, None], np.arange(81) < 48)
    assert wilks == pytest.approx(0.694, abs=0.001)
    assert statistics.wilks_test(wilks, 81, 1).statistic == pytest.approx(28.72, abs=0.05)
    assert statistics.wilks_test(0.425, 81, 3).statistic == pytest.approx(66.35, abs=0.05)


def test_published_f_values():
    assert statistics.f_test(0.6927, 48)[:2] == (pytest.approx(103.68, abs=0.05), 46)
    assert statistics.f_test(0.0932, 33)[:2] == (pytest.approx(3.186, abs=0.005), 31)


def test_slopes_test_is_the_interaction_of_one_regression():
    rng = np.random.default_rng(0)
    x, group = rng.uniform(size=81), np.arange(81) < 48
    y = x * (1 + group) + rng.normal(size=81)
    design = np.column_stack([np.ones(81), x, group, x * group])
    weights, residual, *_ = np.linalg.lstsq(design, y)
    t = weights[3] / np.sqrt(residual[0] / 77 * np.linalg.inv(design.T @ design)[3, 3])
    assert statistics.slopes_test((x[group], y[group]), (x[~group], y[~group]))[:2] == (pytest.approx(t), 77)


def test_discriminant_is_fishers_with_pooled_variance():
    # The means are 1 and 5, the pooled variance is (2 + 8) / 3, and the prior odds are 3 to 2.
    features, spontaneous = np.array([[0.0], [2], [3], [5], [7]]), np.arange(5) >= 2
    discriminant = fit_discriminant(features, spontaneous)
    assert discriminant == pytest.approx([1.2, np.log(1.5) - 1.2 * 3])
    assert judge(discriminant, np.array([[3.0]])) == pytest.approx(0.6)


def test_radius_is_held_to_the_eye_corners():
    rest = np.array([[-1, 0], [1, 0], [-2, 4], [2, 4]], float)
    smiling = rest + np.array([[0, 0], [0, 0], [-2, -3], [0, 0]])  # 4 across and 3 up from the centre
    turned = 2 * smiling @ np.array([[0.8, 0.6], [-0.6, 0.8]]) + 50
    assert lip_radius(np.array([rest, smiling, turned])) == pytest.approx([0.5, 1.25, 1.25])


def test_onset_is_the_longest_rise_and_ties_go_to_the_larger():
    radius = np.array([0, 0.9, 0, 0.1, 0.2, 0, 0.3, 0.6, 0.6, 0.5, 0.5, 0.4, 0.3])
    smile = find_smile(np.arange(13) / 10, radius)
    assert (smile.onset_start, smile.duration, smile.amplitude, smile.ratio) == pytest.approx((0.5, 0.2, 0.6, 1 / 3))
    assert (smile.peak_duration, smile.offset_end) == pytest.approx((0.3, 1.2))
    assert find_smile(np.arange(5) / 30, np.linspace(0.5, 0.505, 5)) is None


def test_a_known_smile_on_warped_photos(faces):
    times, ratios = np.arange(60) / 30, []
    for face, duration in zip(faces, [0.3, 0.5, 0.8] * 2, strict=False):
        amount = 0.1 * pulse(times, 0.5, 0.5 + duration, 9, 10)
        smile = describe_smile(follow_face(face.frames(times, {"smile": amount}), FlowTracker()))
        right, left = face.points[8:]
        moved = right + 0.1 * face.displacement("smile", right)
        ratios.append(
            smile["amplitude"] / (np.linalg.norm(moved - (right + left) / 2) / np.linalg.norm(left - right) - 0.5)
        )
        assert smile["duration"] == pytest.approx(duration, abs=0.1001)
    assert np.mean(ratios) == pytest.approx(1, abs=0.1)


def test_the_papers_design_takes_one_smile_a_person():
    smiles = pd.DataFrame({"subject": np.arange(324) // 4, "label": ["posed", "spontaneous"] * 162})
    draws = list(draw_separate_groups(smiles, 3))
    assert all(draw["subject"].is_unique and draw["label"].value_counts().tolist() == [48, 33] for draw in draws)
    assert set(draws[0].index) != set(draws[1].index)


@pytest.mark.parametrize(("lag", "rectified"), [(0.1, False), (0.23, True), (0.4, False)])
def test_emg_lag_is_recovered_from_files(tmp_path, lag, rectified):
    rng, pairs = np.random.default_rng(0), []
    for number, onset in enumerate(np.linspace(1, 3, 6)):
        track, times, raw = simulate_smile_with_emg(onset, lag, rng)
        pairs.append((tmp_path / f"{number}.csv", tmp_path / f"{number}_emg.csv"))
        write_points(track, pairs[-1][0])
        pd.DataFrame({"time": times, "value": np.abs(raw) if rectified else raw + 100}).to_csv(
            pairs[-1][1], index=False
        )
    check_against_emg(pairs, tmp_path / "out")
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert (summary["mean_lag"], summary["agreement"]) == (pytest.approx(lag, abs=0.05), 1)
    assert summary["correlation"] > 0.99


def test_resting_emg_has_no_onset_and_counts_against_nothing():
    times = np.arange(5000) / 1000
    assert np.isnan(emg_onset(times, emg_envelope(times, np.random.default_rng(0).normal(size=5000))))
    onsets = pd.DataFrame({"emg_onset": [1, 2, np.nan, 3], "visible_onset": [1.2, np.nan, 5, 3.4]})
    assert (compare_onsets(onsets)["agreement"], compare_onsets(onsets)["mean_lag"]) == pytest.approx((2 / 3, 0.3))


@pytest.mark.parametrize("seconds", [1, 3, 10, 60])
@pytest.mark.parametrize("rectified", [False, True])
def test_a_burst_that_lasts_to_the_end_has_its_onset(seconds, rectified):
    times = np.arange(1000 * seconds) / 1000
    for seed in range(10):
        raw = np.where(times < 0.4, 1, 8) * np.random.default_rng(seed).normal(size=len(times))
        envelope = emg_envelope(times, np.abs(raw) if rectified else raw)
        assert emg_onset(times, envelope) == pytest.approx(0.4, abs=0.05)


def test_a_still_stretch_avoids_the_smile():
    track, _, _ = simulate_smile_with_emg(1.0, 0, np.random.default_rng(0))  # moves at 1.0-1.8 s and 3.0-3.8 s
    stretch = still_stretches({"smile": track}, seconds=0.9, most_movement=0.01)["smile"]
    assert stretch.duration == pytest.approx(0.9, abs=0.04)
    assert np.isnan(describe_smile(stretch)["amplitude"])
    assert not still_stretches({"smile": track}, seconds=2.5, most_movement=0.01)
