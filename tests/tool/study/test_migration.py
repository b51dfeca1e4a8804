"""A folder that release 0.1.0 or 0.2.0 wrote becomes a study, whole."""

import json
import shutil
from functools import cache

import pandas as pd
import pytest
from conftest import ROOT
from studies import add_frown, brow, contents, in_elan, pair, raises, starts, table

import brow_lib
from brow_lib.io.files import file_digest
from brow_lib.tool.actions.catalogue import CORE_ACTIONS  # noqa: F401  (read by `query`)
from brow_lib.tool.events import ORIGINS
from brow_lib.tool.study.editing import read_marks
from brow_lib.tool.study.store import Study
from brow_lib.tool.study.summary import COMBINATIONS

STORED, SECOND = ROOT / "tests/format1", ROOT / "tests/format2"
LATER_ACTIONS = ["AU14", "AU20"]  # which those releases did not look for


@pytest.fixture
def study(tmp_path):
    shutil.copytree(STORED / "recordings", tmp_path / "recordings")
    return shutil.copytree(STORED / "study", tmp_path / "study")


def add_a_recording(study):
    return brow("analyze", raises(study.parent / "new.csv"), "-o", study)


@pytest.mark.parametrize("is_reachable", [True, False])
def test_every_row_and_every_correction_stays(study, is_reachable):
    if not is_reachable:
        shutil.rmtree(study.parent / "recordings")
    assert add_a_recording(study) == 0
    for name in ("recordings", "events", "segments"):
        then = table(STORED / "study", name).drop(columns="message", errors="ignore")
        pd.testing.assert_frame_equal(table(study, name)[list(then)][: len(then)], then, check_dtype=False)
    origins = table(study, "events").set_index(["recording", "event"])["origin"]
    assert set(origins) <= set(ORIGINS)
    assert (origins["raises", 2], origins["smile", 1]) == ("accepted", "automatic")
    assert all(contents(study)[name] == contents(STORED / "study")[name] for name in ("raises.eaf", "6_fs_1.eaf"))
    assert contents(study / "earlier")["events.csv"] == contents(STORED / "study")["events.csv"]


def test_analysing_again_keeps_the_names_and_uses_the_corrections(study):
    (study.parent / "recordings/raises.csv").rename(study.parent / "recordings/anna.csv")
    assert brow("analyze", study.parent / "recordings", "-o", study) == 0
    assert table(study, "recordings")["recording"].tolist() == ["6_fs_1", "raises", "smile"]
    events = table(study, "events").query("recording == 'raises' and action in ('AU1', 'AU2', 'AU4', 'AU12')")
    assert events[["action", "start", "origin"]].to_numpy().tolist() == [
        ["AU2", 0.8, "changed"],
        ["AU1", 1.016, "accepted"],
        ["AU4", 3.2, "added"],
        ["AU1", 4.015, "accepted"],
        ["AU12", 6.033, "accepted"],
    ]
    assert (study / "smile.eaf").read_bytes() != (STORED / "study/smile.eaf").read_bytes()


def test_a_corrected_file_gains_the_actions_that_it_had_no_tier_for(study):
    recording = study.parent / "recordings/6_fs_1.points.csv"
    automatic = brow_lib.analyze(recording).events.query("action not in @CORE_ACTIONS")
    events = brow_lib.analyze(recording, study).events
    assert events.query("action in @CORE_ACTIONS")[["action", "start", "end"]].to_numpy().tolist() == [
        ["AU12", 0.3, 1.2]
    ]
    gained = events.query("origin == 'automatic'")
    assert len(gained)
    assert gained["start"].tolist() == automatic["start"].tolist()


def test_a_correction_that_was_never_measured_is(study):
    add_frown(study / "smile.eaf", 0.5)
    add_a_recording(study)
    assert starts(study, "AU4", "smile") == [0.5]


@pytest.mark.parametrize(("face", "number_then", "faces"), [("all", 2, [1, 2]), (None, 5, [2])])
def test_corrections_stay_with_the_face_that_was_followed(study, face, number_then, faces):
    """That release named the face only in the message, and could count more faces than there were."""
    recording = pair(study.parent / "recordings/raises.csv")
    with in_elan(study / "raises.eaf") as document:
        notes = json.loads(document.properties.pop()[1]) | {"content": file_digest(recording)}
        document.add_property("brow_lib", json.dumps(notes))
    rows = table(study, "recordings")
    rows.loc[1, "message"] += f"; 9 faces were seen; face {number_then}, counting from the left, was followed"
    rows.to_csv(study / "recordings.csv", index=False)
    result = brow_lib.analyze(recording, study, face=face)
    assert result.study.tables().recordings.query("recording == 'raises'")["face"].tolist() == faces
    assert result.events.query("action == 'AU4'")["face"].tolist() == [2]


def test_a_file_with_an_annotator_is_theirs(study):
    with in_elan(study / "smile.eaf") as document:
        document.tiers["AU1"][2]["ANNOTATOR"] = "AB"
    saved = (study / "smile.eaf").read_bytes()
    brow("analyze", study.parent / "recordings", "-o", study)
    assert (study / "smile.eaf").read_bytes() == saved


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("events", "AU4,both,3.2", "AU4,left,3.2"),
        ("events", ",model\n", ",model,notes\n"),
        ("recordings", "0.139,posed", "0.139,spontaneous"),
        ("segments", "smile,1,AU12,offset,2.041,2.559,0.517,0.1145,0.3045,none\n", ""),
    ],
)
def test_a_table_that_was_edited_is_theirs(study, name, old, new):
    (file := study / f"{name}.csv").write_bytes(edited := file.read_bytes().replace(old.encode(), new.encode()))
    assert add_a_recording(study) == 1
    assert file.read_bytes() == edited
    assert [path.name for path in study.glob("*.new.*")] == [f"{name}.new.csv"]
    assert set(table(study, f"{name}.new")["recording"]) == {"6_fs_1", "raises", "smile", "new"}


@pytest.fixture(params=["whole", "without hidden folders"])
def second(tmp_path, request):
    shutil.copytree(SECOND, tmp_path, dirs_exist_ok=True, copy_function=shutil.copy)
    if request.param != "whole":
        for hidden in (".brow", ".cache"):
            shutil.rmtree(tmp_path / "study" / hidden)
    return tmp_path / "study"


@cache
def frames_then(recording, face):
    return table(SECOND / "study", f"{recording}.frames").query("face == @face").set_index("time")


def scores_after_the_bang(action, seconds):
    """Each face's, under its person's name, from the frames that the second release wrote."""
    trials = [("anna", "talk", 1, 0.5), ("anna", "talk_2", 1, 8.5), ("ben", "pair", 1, 0.5), ("cleo", "pair", 2, 0.5)]
    scores = [
        frames_then(recording, face)[action].reindex([onset + seconds], method="nearest").item()
        for _, recording, face, onset in trials
    ]
    return pd.Series(scores, [person for person, *_ in trials])


def test_a_study_of_the_second_release_keeps_every_table_and_coder(second):
    assert brow("analyze", "-o", second) == 0
    for name in ("recordings", "events", "segments", "summary", "trials", "time_courses", "synchrony", "automatic"):
        then, now = (table(folder, name) for folder in (SECOND / "study", second))
        if name in ("summary", "trials"):
            is_later = now["action"].isin(LATER_ACTIONS)
            assert now["count"][is_later].isna().all()
            now = now[~is_later & ~(now["action"].isin(COMBINATIONS) & (name == "trials"))].reset_index(drop=True)
        if name == "time_courses":  # they now run on with the longest trial, and weigh people and not faces alike
            now = then[["condition", "action", "time"]].merge(now, how="left")
            has_repeats = then["faces"] == 4  # two of the four are anna's
            assert has_repeats.any()
            assert now["people"].equals(then["faces"] - has_repeats)
            for row in then[has_repeats].itertuples():
                scores = scores_after_the_bang(row.action, row.time)
                assert scores.mean() == pytest.approx(row.score, abs=0.0002)
                by_person = scores.groupby(level=0).mean()
                then.loc[row.Index, ["score", "standard_error"]] = by_person.mean(), by_person.sem()
        pd.testing.assert_frame_equal(now[list(then)], then, check_dtype=False, atol=0.002, obj=name)
    study, coded = Study(second), table(SECOND / "study/coders/AB", "events")
    marks = [mark.start for face in study.faces for mark in read_marks(study, face, "AB").marks]
    assert marks == coded["start"].tolist()
    assert not list(second.glob("*.new.*"))


def test_it_takes_corrections_without_any_recording(second):
    shutil.rmtree(second.parent / "recordings")
    add_frown(second / "smile.eaf", 3.0)
    assert brow("analyze", "-o", second) == 0
    then, now = (table(folder, "events") for folder in (SECOND / "study", second))
    assert len(now) == len(then) + 1
    assert starts(second, "AU4", "smile")[-1] == 3


def test_its_sheet_gives_the_same_people_and_corrections_again(second):
    brow("analyze", "--manifest", second.parent / "sheet.csv", "-o", second)
    then, now = (table(folder, "recordings").query("status == 'ok'") for folder in (SECOND / "study", second))
    assert now[["recording", "face", "subject"]].equals(then[["recording", "face", "subject"]])
    then, now = (table(one, "events").query("origin in ('added', 'changed')") for one in (SECOND / "study", second))
    columns = ["recording", "face", "action", "start"]
    assert now[columns].to_numpy().tolist() == then[columns].to_numpy().tolist()
    assert len(now := table(second, "trials")) - now["action"].isin([*LATER_ACTIONS, *COMBINATIONS]).sum() == len(
        table(SECOND / "study", "trials")
    )
