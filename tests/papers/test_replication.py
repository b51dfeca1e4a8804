"""The designs and controls of the replication, against known answers."""

import numpy as np
import pandas as pd
import pytest
from faces import face
from hypothesis import given
from hypothesis import strategies as st

from brow_lib.papers import cohn2004, effect_needed, score_studies, table_of_differences, valstar2006
from brow_lib.papers.cohn2004.control import add_smile
from brow_lib.papers.valstar2006.sampling import brow_actions


def segments_of(**actions):
    return pd.DataFrame([(name, one) for name, own in actions.items() for one in own], columns=["recording", "action"])


@pytest.mark.parametrize(("start", "end", "frame"), [(1.205, 1.215, 30), (1.23, 1.235, 31), (3.97, 3.99, 99)])
def test_a_segment_between_two_frames_is_described_by_the_nearer(start, end, frame):
    times, points = valstar2006.register(face([("raise", 0.1, (1, 1.4, 4, 5))], rate=25))
    segments = pd.DataFrame({"start": [start, 9], "end": [end, 10]})
    [row] = valstar2006.describe_segments(segments, times, points).to_dict("records")
    assert row["mp10(d)"] == 1
    assert row["mp2(S2,y)"] == pytest.approx(points[frame, 1, 1] - points[0, 1, 1])


def test_coding_is_right_where_just_the_coders_brow_actions_are_found():
    clips = pd.DataFrame(
        {"recording": list("abcde"), "subject": list("abcde"), "label": ["posed"] * 3 + ["spontaneous"] * 2}
    )
    coded = segments_of(a=["AU1", "AU2", "AU12"], b=["AU4"], c=["AU4"], d=["AU1"], e=["AU12"])
    found = segments_of(a=["AU2", "AU1", "AU1"], b=["AU4", "AU1"], d=["AU1"], e=["AU4"])
    assert set(valstar2006.correctly_coded(found, coded)["recording"]) == {"a", "d"}
    rates = valstar2006.coding_rates(clips, found, coded)
    assert rates["clips"].to_dict() == {"posed": 3, "spontaneous": 1}
    assert rates["correct"].tolist() == pytest.approx([1 / 3, 1])


@given(
    st.lists(st.tuples(st.booleans(), st.sets(st.sampled_from(["AU1", "AU2", "AU4"]))), max_size=40), st.integers(0, 9)
)
def test_matched_classes_show_each_combination_equally_often_and_lose_no_more(rows, seed):
    rows = [(True, {"AU1"}), (False, {"AU1"}), *rows]
    labels = ["posed" if is_posed else "spontaneous" for is_posed, _ in rows]
    clips = pd.DataFrame({"recording": [f"r{n}" for n in range(len(rows))], "label": labels})
    segments = segments_of(**{f"r{n}": actions for n, (_, actions) in enumerate(rows)})

    def counts(some):
        return pd.crosstab(some["recording"].map(brow_actions(segments)), some["label"])

    fewer = counts(clips).min(axis=1)
    matched = counts(valstar2006.matched_sample(clips, segments, seed))
    assert matched["posed"].to_dict() == matched["spontaneous"].to_dict() == fewer[fewer > 0].to_dict()


@pytest.mark.parametrize("cause", ["head", "brow"])
def test_a_parameter_that_is_only_a_turn_of_the_head_is_found_out(cause):
    rng = np.random.default_rng(0)
    clips = pd.DataFrame({"recording": range(40), "subject": range(40), "label": ["posed", "spontaneous"] * 20})
    tracks = {}
    for clip in clips.itertuples():
        is_spontaneous = clip.label == "spontaneous"
        yaw = rng.normal(8 * (is_spontaneous and cause == "head"), 3)
        frown = 0.3 * (is_spontaneous and cause == "brow")
        tracks[clip.recording] = face(
            [("right frown", frown, (0.2, 0.6, 3, 4))],
            seconds=2,
            head=lambda times, yaw=yaw: (0 * times, yaw * times.clip(0, 1), 0 * times),
            seed=clip.recording,
        )
    given = clips[["recording"]].assign(action="AU1", phase="apex", start=1.2, end=1.8)
    segments = valstar2006.describe_given_segments(clips, given, tracks)
    found = valstar2006.against_head(segments, valstar2006.describe_head(segments, tracks), "mp9(S1,x)")
    assert found["auc_parameter"] > 0.9
    assert (abs(found["r"]) > 0.9) == (cause == "head")
    assert (found["auc_remainder"] < 0.7) == (cause == "head")


def test_the_drawn_smiles_have_the_papers_table_1_and_so_its_ratio():
    rng = np.random.default_rng(0)
    smiles = pd.concat(cohn2004.draw_published_smiles(rng) for _ in range(500)).groupby("label")
    assert (smiles.size() / 500).to_dict() == {"posed": 33, "spontaneous": 48}
    for measure, (means, deviations) in cohn2004.published.TABLE_1.items():
        assert smiles[measure].mean()[::-1].tolist() == pytest.approx(means, rel=0.04)
        assert smiles[measure].std()[::-1].tolist() == pytest.approx(deviations, rel=0.13)


@pytest.mark.parametrize(("duration", "amplitude"), [(0.5, 0.14), (0.9, 0.05)])
def test_a_planted_smile_is_measured_as_it_was_planted(duration, amplitude):
    smile = cohn2004.describe_smile(add_smile(face(noise=0), duration, amplitude))
    assert smile["amplitude"] == pytest.approx(amplitude, abs=0.003)
    assert smile["duration"] == pytest.approx(duration, abs=0.07)


def test_simulated_studies_are_scored_by_their_mean_and_range():
    labels = ["posed", "spontaneous"] * 5
    studies = [
        pd.DataFrame({"subject": range(10), "label": labels, "verdict": verdicts})
        for verdicts in (labels, ["posed"] * 10) * 20
    ]
    row = score_studies(studies)
    assert [row[f"balanced_accuracy{end}"] for end in ("", "_low", "_high")] == [0.75, 0.5, 1]


def test_the_effect_needed_lies_between_those_that_were_planted():
    contrasts = pd.DataFrame({"amplitude_d": [3, 2, 0], "balanced_accuracy": [0.95, 0.85, 0.5]})
    assert effect_needed(contrasts, 0.9) == pytest.approx(2.5)
    assert np.isnan(effect_needed(contrasts, 0.99))


def test_a_difference_between_the_classes_leaves_out_what_is_missing():
    labels = ["posed", "spontaneous"] * 4
    clips = pd.DataFrame({"subject": np.arange(8) // 2, "label": labels, "seconds": [1, 3, 2, 4, 3, 5, None, None]})
    row = table_of_differences(clips, ["seconds"]).iloc[0]
    assert row[["posed", "spontaneous", "difference", "difference_low"]].tolist() == [2, 4, 2, 2]
