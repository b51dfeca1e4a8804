"""Only what a person has looked at counts as checked, in ELAN and in the review's edits alike."""

import html
import shutil
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from studies import add_frown, brow, in_elan, raises, starts, table

import brow_lib
from brow_lib import BrowError, agree, analyze
from brow_lib.tool.checked import Checked
from brow_lib.tool.events import Event, side_and_intensity
from brow_lib.tool.study.coding import ConflictError
from brow_lib.tool.study.editing import change_marks, read_marks, write_coder_tables
from brow_lib.tool.study.store import Study


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checked")
    brow("analyze", raises(folder / "p01.csv"), raises(folder / "p02.csv", [2], seed=1), "-o", folder / "out")
    return folder


@pytest.fixture
def out(analysed, tmp_path):
    return shutil.copytree(analysed, tmp_path / "copy") / "out"


def check_in_elan(path, start, end, text=""):
    with in_elan(path) as document:
        document.add_annotation("checked", round(start * 1000), round(end * 1000), text)


def delete_in_elan(path, action, time):
    with in_elan(path) as document:
        document.remove_annotation(action, round(time * 1000))


def origins(out, recording="p01"):
    brow("analyze", "-o", out)
    return table(out, "events").query("recording == @recording").groupby("action")["origin"].agg(list).to_dict()


def change(out, *lists, name="p01", **more):
    study = Study(out)
    return change_marks(study, study.face(name), *lists, **more)


def marks(out, action):
    study = Study(out)
    return [mark for mark in read_marks(study, study.face("p01")).marks if mark.action == action]


def test_one_deletion_in_elan_checks_nothing_else(out):
    delete_in_elan(out / "p01.eaf", "AU1", 1.5)
    assert origins(out) == {"AU1": ["automatic"], "AU2": ["automatic"] * 2}
    with pytest.raises(BrowError, match="checked time"):
        agree(out, out / "automatic.csv")


def test_checked_time_accepts_and_is_all_that_is_compared(out):
    delete_in_elan(out / "p01.eaf", "AU1", 1.5)
    check_in_elan(out / "p01.eaf", 0, 4)
    check_in_elan(out / "p01.eaf", 4, 8, "au 2")
    assert origins(out) == {"AU1": ["automatic"], "AU2": ["accepted"] * 2}
    found = agree(out, out / "automatic.csv").set_index("action")
    assert found[["recordings", "seconds", "events_a", "events_b"]].to_numpy().tolist() == [[1, 4, 0, 1], [1, 8, 2, 2]]
    assert table(out, "checked")[["start", "end"]].to_numpy().tolist() == [[0, 4], [4, 8]]
    methods = analyze(output=out).methods
    assert "3 of 6 events (50%) were checked" in methods
    assert "F1 of 0.80 over all events" in methods
    assert "50% of the time, 8 s, (25% for all actions; 25% for AU2)" in methods
    assert "AU2 1.00 / 1.00" in methods


def test_a_checked_text_that_names_no_action_is_refused(out):
    check_in_elan(out / "p01.eaf", 0, 4, "only the smiles")
    assert brow("analyze", "-o", out) == 1
    assert "Name actions" in table(out, "recordings")["message"][0]


def test_unchecked_events_follow_a_new_setting_and_checked_time_does_not(out):
    """With the raised brows as the neutral face, the raises are gone and the rest is a frown."""
    check_in_elan(out / "p01.eaf", 0, 8, "AU1")
    brow("analyze", out.parent / "p01.csv", "-o", fresh := out.with_name("fresh"), "--neutral", 1.7)
    brow("analyze", out.parent / "p01.csv", "-o", out, "--neutral", 1.7)
    assert starts(fresh, "AU2") == []
    assert starts(fresh, "AU4")
    assert [starts(out, action, "p01") for action in ("AU1", "AU2", "AU4")] == [[1, 5], [], starts(fresh, "AU4")]


def test_a_second_coders_time_stays_when_the_range_is_widened(out):
    brow("analyze", out.parent / "p01.csv", "-o", out, "--end", 4.7)
    change(out, [], [Event("AU1", 1, 2.6)], check=[("AU1", 0, 4.7)], coder="B")
    before = agree(out, out / "coders/B")
    brow("analyze", out.parent / "p01.csv", "-o", out)
    pd.testing.assert_frame_equal(agree(out, out / "coders/B"), before)
    assert before["kappa"][0] > 0.9


def test_a_second_coder_can_take_back_that_a_recording_is_coded(out):
    def coded():
        return table(write_coder_tables(Study(out), "B"), "recordings")["recording"].tolist()

    frown = Event("AU4", 3, 3.5)
    change(out, [], [frown], coder="B")
    change(out, [frown], coder="B")
    assert coded() == []
    change(out, check=[("", 0, 8)], coder="B")
    assert coded() == ["p01"]
    change(out, uncheck=[("", 0, 8)], coder="B")
    assert coded() == []


def test_what_only_one_coder_marked_is_a_disagreement(out):
    for coder, names in ((None, ["p01", "p02"]), ("B", ["p01"])):
        for name in ("p01", "p02"):
            change(out, [], [Event("AU9", 3, 4)] * (name in names), check=[("", 0, 8)], name=name, coder=coder)
    row = agree(out, out / "coders/B").set_index("action").loc["AU9"]
    assert row[["recordings", "events_a", "events_b"]].tolist() == [2, 2, 1]
    assert row["kappa"] < 0.7


@pytest.mark.parametrize("code", ["AU9", "AU14", "AU23", "gaze away", "<laugh>", "time"])
def test_any_code_is_counted_with_true_zeros_in_checked_time(out, code):
    (trials := out.with_name("trials.csv")).write_text("recording,onset,duration\np01,2.5,2\np01,6,1\np02,1,2\np02,6,1")
    brow("analyze", "-o", out, "--trials", trials, "--codes", code)
    with in_elan(out / "p01.eaf") as document:
        if code not in document.tiers:
            document.add_tier(code)
        document.add_annotation(code, 3000, 3600, "L D")
    check_in_elan(out / "p01.eaf", 0, 5)
    check_in_elan(out / "p02.eaf", 0, 4)
    result = analyze(output=out)
    event = result.events.query("action == @code")
    assert event[["start", "duration", "side", "intensity"]].to_numpy().tolist() == [[3, 0.6, "left", 4]]
    summary = result.summary.query("action == @code")
    assert summary[["count", "per_minute", "seconds_seen"]].to_numpy().tolist() == [[1, 12, 5], [0, 0, 4]]
    assert result.trials.query("action == @code")["count"].fillna(-1).tolist() == [1, -1, 0, -1]
    assert html.escape(code) in (out / "pages/p01.html").read_text()


def test_a_code_from_the_review_reaches_every_recording_and_goes_with_its_last_mark(out):
    away = Event("gaze away", 3, 4, intensity=2)
    change(out, [], [away])
    with in_elan(out / "p01.eaf") as document:
        assert document.get_annotation_data_for_tier("gaze away") == [(3000, 4000, "B")]
    analyze(output=out)  # as the review does, which gives the other file a tier for it
    check_in_elan(out / "p02.eaf", 0, 8)
    assert analyze(output=out).summary.query("action == 'gaze away'")["count"].tolist() == [1, 0]
    change(out, [away])
    assert "gaze away" not in set(analyze(output=out).summary["action"])
    with pytest.raises(BrowError, match="cannot name a code"):
        change(out, [], [Event("checked", 3, 4)])


def test_a_code_cannot_begin_like_a_formula(out):
    with pytest.raises(BrowError, match="cannot name a code"):
        analyze(output=out, codes="=laugh")


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("D", (None, 4)),
        ("L", ("left", None)),
        ("R12b", ("right", 2)),
        ("both, a shrug", ("both", None)),
        ("E left", ("left", 5)),
    ],
)
def test_a_marks_text(text, meaning):
    assert side_and_intensity(text)[:2] == meaning


def test_a_changed_action_stays_changed_when_it_is_trimmed(out):
    outer = marks(out, "AU2")[0]
    change(out, [outer], [replace(outer, action="AU4", phases=())])
    (frown,) = marks(out, "AU4")
    assert change(out, [frown], [replace(frown, end=2.0)]).rejected == []
    assert origins(out)["AU4"] == ["changed"]


def test_a_mark_past_the_end_is_named(out):
    add_frown(out / "p01.eaf", 9)
    brow("analyze", "-o", out)
    assert "lie outside the recording: AU4 at 9.00 s" in table(out, "recordings")["message"][0]


def test_a_lost_tier_is_not_checked(out):
    check_in_elan(out / "p01.eaf", 0, 8)
    with in_elan(out / "p01.eaf") as document:
        document.remove_tiers(["AU1 phases", "AU1"])
    assert origins(out) == {"AU1": ["automatic"] * 2, "AU2": ["accepted"] * 2}


times = st.integers(0, 15).map(lambda half: half / 2)
passages = st.tuples(st.sampled_from(["", "AU1", "AU2"]), times, st.sampled_from([0.5, 2, 4]))
steps = st.one_of(
    st.tuples(st.sampled_from(["accept", "reject", "side", "delete in ELAN"]), st.integers(0, 3)),
    st.tuples(st.sampled_from(["check", "uncheck", "check in ELAN"]), passages),
    st.tuples(st.sampled_from(["add", "add in ELAN", "range"]), times),
)


@settings(max_examples=25, suppress_health_check=[HealthCheck.too_slow])
@given(st.lists(steps, max_size=6))
def test_no_untouched_event_is_accepted_outside_checked_time(analysed, tmp_path_factory, sequence):
    out = shutil.copytree(analysed, tmp_path_factory.mktemp("edits") / "copy") / "out"
    events, touched, looked_through = [*marks(out, "AU1"), *marks(out, "AU2")], set(), Checked()
    for step, value in sequence:
        if isinstance(value, int):
            event = events[value]
            now = [mark for mark in marks(out, event.action) if mark.start < event.end and mark.end > event.start]
            touched.add((event.action, event.start > 4))
            if step == "delete in ELAN":
                delete_in_elan(out / "p01.eaf", event.action, event.start + 0.7)
            else:
                side = "left" if step == "side" else event.side
                change(out, now, [replace(mark, side=side, origin="accepted") for mark in now if step != "reject"])
        elif isinstance(value, tuple):
            passage = value[0], value[1], value[1] + value[2]
            if step == "check in ELAN":
                check_in_elan(out / "p01.eaf", *passage[1:], passage[0])
            else:
                change(out, **{step: [passage]})
            looked_through = looked_through.changed(*([[], [passage]] if step == "uncheck" else [[passage], []]))
        elif step == "range":
            brow("analyze", out.parent / "p01.csv", "-o", out, "--end", value + 1)
        elif not marks(out, "AU4"):
            try:
                add_frown(out / "p01.eaf", value) if "ELAN" in step else change(
                    out, [], [Event("AU4", value, value + 0.4)]
                )
            except ConflictError:
                continue
    for row in analyze(output=out).events.query("origin == 'accepted'").itertuples():
        is_in_checked_time = any(start < row.end and end > row.start for start, end in looked_through.of(row.action))
        assert row.recording == "p01"
        assert is_in_checked_time or (row.action, row.start > 4) in touched


def test_agreeing_with_the_program_needs_checked_time_and_no_other_recording(out, caplog):
    with pytest.raises(BrowError, match="checked"):
        agree(out, out / "automatic.csv")
    check_in_elan(out / "p01.eaf", 0, 5)
    assert set(agree(out, out / "automatic.csv")["recordings"]) == {1}
    assert "only in" not in caplog.text


@pytest.mark.parametrize("place", ["here", "another recording", "an option", "a tier in ELAN"])
def test_time_that_was_checked_before_a_code_existed_is_not_checked_for_it(tmp_path, place):
    brow("analyze", raises(tmp_path / "p01.csv"), raises(tmp_path / "p02.csv", [2]), "-o", out := tmp_path / "out")
    study = Study(out)
    change_marks(study, study.face("p01"), check=[("", 0, 3)])
    if place == "an option":
        brow("analyze", "-o", out, "--codes", "AU23")
    elif place == "a tier in ELAN":
        with in_elan(out / "p01.eaf") as document:
            document.add_tier("AU23")
            document.add_annotation("AU23", 3200, 3600, "")
    else:
        change_marks(study, study.face("p01" if place == "here" else "p02"), add=[Event("AU23", 3.2, 3.6)])

    def seconds_seen():
        summary = brow_lib.analyze(output=out).summary.query("recording == 'p01'").set_index("action")
        return summary.loc[["AU23", "AU6"], "seconds_seen"].fillna(0).tolist()

    assert seconds_seen() == [0, 3]
    assert "for all of the program's actions" in brow_lib.analyze(output=out).methods
    study.reload()
    change_marks(study, study.face("p01"), check=[("", 4, 8)])
    assert seconds_seen() == [4, 7]
