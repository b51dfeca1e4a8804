"""Beyond an action's limits it is unseen, and within them it is counted."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from faces import RAISE, face

import brow_lib
from brow_lib.core.points import MESH_VERTICES
from brow_lib.io.points_files import write_points
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.actions.measuring import measure
from brow_lib.tool.actions.viewing import CONDITIONS, UNCLEAR, UNSEEN, limits

MESH = {"names": MESH_VERTICES, "depth": True}
TALK = [("jaw", 0.12, (t, t + 0.11, t + 0.12, t + 0.23)) for t in np.arange(1, 9, 0.25)]


def scaled(track, eye_distance):
    return replace(track, points=track.points * eye_distance / 100, depth=track.depth * eye_distance / 100)


def test_every_action_has_both_limits_in_every_condition():
    for code in ACTIONS:
        for condition in CONDITIONS:
            unseen, unclear = (limits()[level][code][condition.name] for level in (UNSEEN, UNCLEAR))
            assert unclear >= unseen if condition.more_is_better else unclear <= unseen


@pytest.mark.parametrize("name", ["sharpness", "detail", "noise", "picture_rate"])
def test_speech_is_seen_up_to_its_limit_and_not_beyond(name):
    track = face(TALK, 11, **MESH)
    limit, better = limits()[UNSEEN]["speech"][name], 0.95 if name == "noise" else 1.05
    values = np.where(track.times < 5.5, limit * better, limit / better)
    values = (values * np.random.default_rng(0).normal(1, 0.001, len(values))).astype(np.float32)
    measured = measure(replace(track, signals={"noise": 0 * values, name: values}))
    assert measured.seen_seconds("speech") == pytest.approx(5.5, abs=0.1)
    assert measured.events.query("action == 'speech'")["cut_off"].tolist() == ["end"]
    assert measured.events.query("action in ('AU25', 'AU26')").empty


def test_a_face_that_is_too_small_has_empty_counts_and_no_verdict(tmp_path):
    write_points(scaled(face([RAISE], **MESH), 8), tmp_path / "far.csv")
    result = brow_lib.analyze(tmp_path / "far.csv")
    row = result.recordings.iloc[0]
    assert result.summary["count"].isna().all()
    assert np.isnan(row["p_spontaneous"])
    assert row["quality"] == "poor"
    assert row["message"].startswith("the eyes are only 8 pixels apart, which cannot show any action")


def test_the_figures_of_a_recording(tmp_path):
    turning = face([RAISE], 8, rate=25, head=lambda t: [0 * t, np.interp(t, [5.8, 6.2], [25, 35]), 0 * t], **MESH)
    write_points(scaled(turning, 64), tmp_path / "a.csv")
    row = brow_lib.analyze(tmp_path / "a.csv").recordings.iloc[0]
    assert row["eye_distance"] == pytest.approx(64, abs=1)
    assert row["frontal_share"] == pytest.approx(0.75, abs=0.02)
    assert row["picture_rate"] == 25


def test_points_in_an_unknown_unit_have_no_size(tmp_path):
    track = face([RAISE])
    write_points(replace(track, points=track.points / 20), tmp_path / "a.csv")
    result = brow_lib.analyze(tmp_path / "a.csv")
    assert result.recordings[["eye_distance", "frontal_share"]].isna().all(axis=None)
    assert result.events["action"].tolist() == ["AU1", "AU2"]


def test_a_view_that_wavers_about_a_limit_is_unseen_throughout():
    track = face(TALK, 10, **MESH)
    rates = np.where(track.times % 1 < 0.5, 3, 30).astype(np.float32)
    assert "speech" in measure(replace(track, signals={"picture_rate": rates})).not_measured


def test_a_long_recording_keeps_its_limits_through_its_pieces():
    track = face([], 700, rate=15, **MESH)
    rates = np.where(track.times < 400, 15, 3).astype(np.float32)
    measured = measure(replace(track, signals={"picture_rate": rates}))
    assert measured.seen_seconds("speech") == pytest.approx(400, abs=1)
    assert "a rate of 3 pictures a second for 300" in measured.notes[0]


@pytest.mark.parametrize(
    "loud",
    [lambda t: t < 0.9, lambda t: t % 4 < 0.25, lambda t: (t < 1.2) | (t > 8.8)],
    ids=["another's voice", "beeps", "an interviewer who takes turns"],
)
def test_sound_without_this_persons_voice_does_not_overrule_the_lips(loud):
    track = face(TALK, 11, **MESH)
    heard = replace(track, signals={"loudness": np.where(loud(track.times), -20, -60).astype(np.float32)})
    pd.testing.assert_frame_equal(measure(heard).events, measure(track).events)


def test_the_shipped_limits_keep_their_promise_on_people_kept_aside():
    talkers = pd.read_csv(ROOT / "data/limits/talkers.csv").query("kind != 'full quality'")
    assert talkers["zero"].sum() <= 0.1 * talkers["clips"].sum()
    assert talkers["verdicts"].sum() == 0
    unseen = pd.read_csv(ROOT / "data/limits/unseen.csv", index_col="action")["share"]
    assert unseen.drop(["AU18", "any"]).max() <= 0.05
    assert unseen["any"] <= 0.075  # the aim is 0.05; see docs/quality.md
