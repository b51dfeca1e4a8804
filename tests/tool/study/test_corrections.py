"""Corrections made in ELAN keep their meaning, whatever is run afterwards."""

import os
import shutil
import sys
import time
from datetime import datetime
from xml.etree import ElementTree

import pandas as pd
import pytest
from studies import add_frown, brow, in_elan, raises, starts, table

from brow_lib.tool.study import run


@pytest.fixture
def p01(tmp_path):
    return raises(tmp_path / "in/p01.csv")


@pytest.fixture
def out(p01, tmp_path):
    assert brow("analyze", p01, "-o", tmp_path / "out") == 0
    return tmp_path / "out"


def message(out):
    return table(out, "recordings")["message"].fillna("")[0]


def move(document, action, number, by):
    """Move the start and end of one event, in milliseconds, and leave its phases."""
    first, last, *_ = list(document.tiers[action][0].values())[number]
    document.timeslots[first] += by[0]
    document.timeslots[last] += by[1]


def test_a_file_saved_during_a_run_is_kept_and_used(out, p01, monkeypatch):
    saved, draft_results = [], run.draft_results

    def save_afterwards(*arguments):
        done = draft_results(*arguments)
        saved[:] = saved or [add_frown(out / "p01.eaf")]
        return done

    monkeypatch.setattr(run, "draft_results", save_afterwards)
    brow("analyze", p01, raises(p01.with_name("p02.csv"), [2]), "-o", out, "--end", 7.5)
    assert [(out / "p01.eaf").read_bytes()] == saved
    assert starts(out, "AU4", "p01") == [3]


@pytest.mark.parametrize(("later", "raised", "frowned"), [([], [1, 5], [3]), (["--start", 4.5], [5], [])])
def test_automatic_events_fill_the_time_that_was_not_open(p01, tmp_path, later, raised, frowned):
    brow("analyze", p01, "-o", out := tmp_path / "out", "--end", 4)
    add_frown(out / "p01.eaf")
    brow("analyze", p01, "-o", out, *later)
    assert (starts(out, "AU1"), starts(out, "AU4")) == (raised, frowned)
    assert table(out, "events").query("start > 4.5")["origin"].eq("automatic").all()


def test_an_event_that_the_range_cut_off_becomes_whole(p01, tmp_path):
    brow("analyze", p01, "-o", out := tmp_path / "out", "--end", 5.9)
    add_frown(out / "p01.eaf")
    brow("analyze", p01, "-o", out)
    assert table(out, "events").query("action == 'AU1'")["end"].tolist() == pytest.approx([2.6, 6.6], abs=0.1)


def test_marks_move_with_their_frames(p01, tmp_path):
    pd.read_csv(p01).drop(columns="time").to_csv(p01, index=False)
    brow("analyze", p01, "-o", out := tmp_path / "out", "--fps", 30)
    add_frown(out / "p01.eaf")
    brow("analyze", p01, "-o", out, "--fps", 15)
    assert (starts(out, "AU1"), starts(out, "AU4")) == ([2, 10], [6])


def test_a_rate_that_timed_nothing_moves_nothing(p01, tmp_path):
    brow("analyze", p01, "-o", out := tmp_path / "out", "--fps", 15)
    add_frown(out / "p01.eaf")
    brow("analyze", p01, "-o", out, "--fps", 30)
    assert starts(out, "AU4") == [3]


def test_marks_follow_slow_motion_and_a_mirror(out, p01):
    with in_elan(out / "p01.eaf") as document:
        document.add_annotation("AU4", 3000, 3600, "left")
    brow("analyze", p01, "-o", out, "--slow-motion", 2, "--mirrored")
    frown = table(out, "events").query("action == 'AU4'")
    assert frown[["start", "end", "side"]].to_numpy().tolist() == [[1.5, 1.8, "right"]]


@pytest.mark.parametrize("change", ["a namesake", "renamed", "both renamed"])
def test_corrections_follow_their_recording(out, p01, change):
    add_frown(out / "p01.eaf")
    if change == "a namesake":
        raises(p01.parent / "day2/p01.csv", [2])
    else:
        p01.rename(p01.with_name("anna.csv"))
    if change == "both renamed":
        (out / "p01.eaf").rename(out / "anna.eaf")
    brow("analyze", p01.parent, "-o", out)
    assert starts(out, "AU4") == [3]
    assert starts(out, "AU4", "p01") == [3]
    assert len(table(out, "recordings")) == 1 + (change == "a namesake")


@pytest.mark.parametrize("addition", ["media", "annotator", "vocabulary"])
def test_whatever_is_added_in_elan_is_kept(out, p01, addition):
    with in_elan(out / "p01.eaf") as document:
        if addition == "media":
            document.add_linked_file("file:///p01.wav")
        elif addition == "annotator":
            document.tiers["AU1"][2]["ANNOTATOR"] = "AB"
        else:
            document.add_controlled_vocabulary("sides")
    saved = (out / "p01.eaf").read_bytes()
    brow("analyze", p01, "-o", out, "--end", 7)
    assert (out / "p01.eaf").read_bytes() == saved
    assert set(table(out, "events")["origin"]) == {"automatic"}


def test_a_rival_tier_is_named_and_not_used(out, p01):
    with in_elan(out / "p01.eaf") as document:
        document.add_tier("AU01")
        document.add_annotation("AU01", 3000, 3400, "both")
    brow("analyze", p01, "-o", out)
    assert starts(out, "AU1") == [1, 5]
    assert "not used: AU01" in message(out)


@pytest.mark.parametrize(("name", "said"), [("AU1@P01", ""), ("inner brows", "not used: inner brows")])
def test_a_renamed_tier_loses_no_events(out, p01, name, said):
    with in_elan(out / "p01.eaf") as document:
        document.remove_tier("AU1 phases")
        document.rename_tier("AU1", name)
    brow("analyze", p01, "-o", out)
    assert starts(out, "AU1") == [1, 5]
    assert said in message(out)


@pytest.mark.parametrize("by", [(-400, 300), (200, -200)])
def test_the_tables_agree_on_an_event_that_was_resized(out, p01, by):
    with in_elan(out / "p01.eaf") as document:
        move(document, "AU1", 0, by)
    brow("analyze", p01, "-o", out)
    event = table(out, "events").query("action == 'AU1'").iloc[0]
    phases = table(out, "segments").query("event == @event.event").set_index("phase")
    assert phases.loc["onset", ["start", "duration"]].tolist() == event[["start", "onset_duration"]].tolist()
    assert phases.loc["offset", ["end", "duration"]].tolist() == event[["end", "offset_duration"]].tolist()


def test_each_event_says_where_it_came_from_and_the_automatic_ones_remain(out, p01):
    automatic = table(out, "events")
    with in_elan(out / "p01.eaf") as document:
        move(document, "AU1", 0, (-400, 0))
        for tier in ("AU2", "AU2 phases"):
            document.remove_all_annotations_from_tier(tier)
    add_frown(out / "p01.eaf")
    brow("analyze", raises(p01.with_name("p02.csv"), []), "-o", out)  # any run takes corrections in
    origins = table(out, "events")[["action", "origin"]].to_numpy().tolist()
    assert origins == [["AU1", "changed"], ["AU4", "added"], ["AU1", "automatic"]]
    assert table(out, "automatic")["start"].equals(automatic["start"])
    (out / "p01.eaf").unlink()
    brow("analyze", p01, "-o", out)
    assert table(out, "events").equals(automatic)
    assert (out / "p01.eaf").exists()


def test_an_elan_file_is_not_measured_on_another_recording(out, p01, capsys):
    add_frown(out / "p01.eaf")
    raises(p01, [2], seed=1)
    assert brow("analyze", out / "p01.eaf", "-o", out.with_name("new")) == 1
    assert "p01.csv is not the recording that it marks" in capsys.readouterr().err


def test_a_range_applies_to_an_elan_input(out):
    add_frown(out / "p01.eaf")
    brow("analyze", out / "p01.eaf", "-o", new := out.with_name("new"), "--end", 4)
    assert (starts(new, "AU1"), starts(new, "AU4")) == ([1], [3])


def test_marks_from_another_folder_stay_in_the_study(out, p01):
    add_frown(out / "p01.eaf")
    brow("analyze", out / "p01.eaf", "-o", new := out.with_name("new"))
    shutil.rmtree(out)
    brow("analyze", p01, "-o", new)
    assert starts(new, "AU4") == [3]


def test_a_damaged_file_costs_no_results(out, p01):
    saved = add_frown(out / "p01.eaf")
    brow("analyze", p01, "-o", out)
    (out / "p01.eaf").write_bytes(saved[:500])
    brow("analyze", p01, "-o", out, "--end", 7)
    assert starts(out, "AU4") == [3]
    assert "not readable" in message(out)


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the time zone cannot be set on Windows")
def test_the_date_is_valid_in_a_half_hour_time_zone(p01, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "IST-5:30")
        time.tzset()
        brow("analyze", p01, "-o", tmp_path)
    time.tzset()
    date = ElementTree.parse(tmp_path / "p01.eaf").getroot().get("DATE")
    assert datetime.fromisoformat(date).isoformat() == date


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only Unicode names")
def test_a_latin_1_name_gives_a_well_formed_file(tmp_path, smile_clip):
    video = shutil.copy(smile_clip, tmp_path / os.fsdecode(b"ren\xe9e.mp4"))
    brow("analyze", video, "-o", out := tmp_path / "out", "--end", 0.5)
    (elan,) = out.glob("*.eaf")
    assert ElementTree.parse(elan).find("HEADER/MEDIA_DESCRIPTOR").get("MEDIA_URL").endswith("ren%E9e.mp4")
    assert brow("analyze", elan, "-o", out) == 0
    assert len(table(out, "recordings")) == 1


def test_recordings_on_another_windows_drive(tmp_path, smile_clip, monkeypatch):
    def relpath(*_):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", relpath)
        statuses = [
            brow("analyze", given, "-o", tmp_path, "--end", 0.5) for given in (smile_clip, tmp_path / "single_face.eaf")
        ]
    assert statuses == [0, 0]
