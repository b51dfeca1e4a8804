"""A study of release 0.3.0 opens whole. Commit eb0c9bb wrote `format3/`; never rewrite it.

It has a sheet, trials, two passages of `talk`, the faces of `pair`, those of `selfie` after a mirrored run, marks and
checked time from the review and from ELAN, an own code, a second coder and learned calibrations.
"""

import json
import shutil

import pandas as pd
import pytest
from conftest import ROOT
from studies import add_frown, brow, in_elan, starts, table

import brow_lib
from brow_lib.io.files import file_digest

THIRD = ROOT / "tests/format3"
TABLES = ("recordings", "events", "segments", "summary", "trials", "time_courses", "synchrony", "automatic", "checked")
MARK = ["recording", "face", "action", "side", "start", "end"]


@pytest.fixture
def study(tmp_path):
    shutil.copytree(THIRD, tmp_path, dirs_exist_ok=True, copy_function=shutil.copy)
    return tmp_path / "study"


def assert_as_stored(study, name):
    then, now = table(THIRD / "study", name), table(study, name)
    pd.testing.assert_frame_equal(now[list(then)], then, check_dtype=False, obj=name)


def coders_marks(study):
    return table(study, "events").query("origin in ('added', 'changed')")[MARK].to_numpy().tolist()


@pytest.mark.parametrize("is_reachable", [True, False])
def test_every_table_stays(study, is_reachable):
    if not is_reachable:
        shutil.rmtree(study.parent / "recordings")
    for name in TABLES:
        (study / f"{name}.csv").unlink()
    assert brow("analyze", "-o", study) == 0
    for name in TABLES:
        assert_as_stored(study, name)
    assert not list(study.glob("*.new.*"))


def test_it_takes_corrections_without_any_recording(study):
    shutil.rmtree(study.parent / "recordings")
    add_frown(study / "talk_2.eaf", 15.0)
    assert brow("analyze", "-o", study) == 0
    assert starts(study, "AU4", "talk_2") == [15]
    assert len(table(study, "events")) == len(table(THIRD / "study", "events")) + 1


def test_a_correction_is_judged_by_todays_model_and_the_other_verdicts_stay(study):
    add_frown(study / "talk_2.eaf", 15.0)
    assert brow("analyze", "-o", study) == 0
    then, now = (table(one, "recordings").set_index("recording") for one in (THIRD / "study", study))
    assert now["p_spontaneous"].drop("talk_2").tolist() == then["p_spontaneous"].drop("talk_2").tolist()
    assert now.loc["talk_2", "p_spontaneous"] != then.loc["talk_2", "p_spontaneous"]
    assert table(study, "events").query("recording == 'talk_2'")["model"].eq("ten points").all()


def test_a_tier_that_did_not_count_then_can_be_named_now(study):
    with in_elan(study / "talk.eaf") as document:
        document.add_tier("yawn")
        document.add_annotation("yawn", 4000, 5000, "")
    record = study / "brow-records/talk.record/record.json"
    stored = json.loads(record.read_text())
    stored["faces"][0]["corrections"] = file_digest(study / "talk.eaf")  # as if that release had read this file
    record.write_text(json.dumps(stored))
    assert brow("analyze", "-o", study) == 0
    assert starts(study, "yawn", "talk") == []
    assert brow("analyze", "-o", study, "--codes", "yawn") == 0
    assert starts(study, "yawn", "talk") == [4]


def test_its_recordings_are_analysed_again_with_every_mark_in_place(study):
    assert brow("analyze", "--manifest", study.parent / "sheet.csv", "-o", study) == 0
    assert brow("analyze", study.parent / "recordings/selfie.csv", "-o", study) == 0
    # That release numbered the faces of `selfie` in the mirrored picture.
    then = [
        [name, 3 - face if name == "selfie" else face, *rest] for name, face, *rest in coders_marks(THIRD / "study")
    ]
    assert coders_marks(study) == then
    checked = table(THIRD / "study", "checked")
    checked["face"] = checked["face"].where(checked["recording"] != "selfie", 3 - checked["face"])
    pd.testing.assert_frame_equal(table(study, "checked"), checked)
    raised = [
        table(one, "events").query("recording == 'selfie' and action == 'AU1'") for one in (THIRD / "study", study)
    ]
    assert dict(zip(3 - raised[0]["face"], raised[0]["start"].round(1), strict=True)) == dict(
        zip(raised[1]["face"], raised[1]["start"].round(1), strict=True)
    )
    assert starts(study, "AU1", "R02") == [3.5, 8.5, 13.5]  # the coder rejected the three faint ones
    people = ["recording", "face", "subject", "group"]
    assert table(study, "recordings")[people].equals(table(THIRD / "study", "recordings")[people])
    assert len(table(study, "trials")) == len(table(THIRD / "study", "trials"))


def test_its_second_coder_agrees_as_before(study):
    then = table(THIRD, "agreement")
    now = brow_lib.agree(study / "coders/AB", study)
    columns = ["action", "seconds", "events_a", "events_b", "f1", "kappa"]
    pd.testing.assert_frame_equal(now[columns], then[columns], check_dtype=False, atol=0.001)


def test_its_calibrations_still_leave_out_the_faint_raises():
    recording = THIRD / "recordings/story.csv"
    shipped = brow_lib.analyze(recording, jobs=1).events
    learned = brow_lib.analyze(recording, actions=THIRD / "calibrations.json", jobs=1).events
    assert (shipped["action"] == "AU1").sum() == 6
    assert learned.query("action == 'AU1'")["start"].tolist() == pytest.approx([3.5, 8.5, 13.5], abs=0.1)


def test_its_points_file_holds_what_its_packed_track_does():
    written = brow_lib.track(THIRD / "smile.points.csv")
    packed = brow_lib.track(THIRD / "recordings/smile.track.npz")
    assert written.source == packed.source
    assert written.points == pytest.approx(packed.points)
    assert list(written.signals) == list(packed.signals)
