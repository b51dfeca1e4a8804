"""Marks stay on the movement that they were made on, or the step is refused, or they are named and kept."""

import json
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from conftest import ROOT
from faces import face
from studies import add_frown, brow, contents, in_elan, pair, raises, starts, table

import brow_lib
from brow_lib.core import limits
from brow_lib.io.points_files import write_points
from brow_lib.tool.events import Event
from brow_lib.tool.study.editing import change_marks, read_marks
from brow_lib.tool.study.store import Study

TWO_PASSAGES = "path,start,end\np01.csv,0,4\np01.csv,4,8\n"


@pytest.fixture
def out(tmp_path):
    raises(tmp_path / "p01.csv")
    raises(tmp_path / "p02.csv", [2, 6], seed=1)
    return tmp_path / "out"


def by_sheet(out, text, *options, name="sheet.csv"):
    (out.parent / name).write_text(text)
    return brow("analyze", "--manifest", out.parent / name, "-o", out, *options)


def mark(out, name, start, number=1, coder=None, check=()):
    study = Study(out)
    frowns = [Event("AU4", start, start + 0.4, side="left")] if start else []
    change_marks(study, study.face(name, number), add=frowns, check=[("", *span) for span in check], coder=coder)


def frowns(out, coder=None):
    study = Study(out)
    marks = {face.id: read_marks(study, face, coder).marks for face in study.faces}
    return [(*key, mark.start) for key, own in marks.items() for mark in own if mark.action == "AU4"]


def checked(out):
    return table(out, "checked")[["recording", "start", "end"]].to_numpy().tolist()


def names(out):
    return table(out, "recordings")["recording"].tolist()


def stored(out):
    """All but the tracks, which a refused run keeps for the next."""
    files = [file for file in out.rglob("[!.]*") if file.is_file() and file.suffix != ".npz"]
    return {file: file.read_bytes() for file in files if "signature" not in file.name}


def assert_refused(out, capsys, step, cause):
    before = stored(out)
    capsys.readouterr()
    assert step() == 1
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
    assert stored(out) == before


def trimmed(path, seconds):
    track = brow_lib.track(path).between(seconds, None)
    write_points(replace(track, times=track.times - seconds, frames=track.frames - track.frames[0]), path)


@pytest.mark.parametrize("is_marked", [True, False])
def test_a_second_sheet_cannot_give_a_name_to_another_person(out, capsys, is_marked):
    by_sheet(out, "recording,path\nR01,p01.csv\n")
    if is_marked:
        mark(out, "R01", 3)
    assert_refused(out, capsys, lambda: by_sheet(out, "recording,path\nR01,p02.csv\n", name="b.csv"), "a new name")


@pytest.mark.parametrize("coder", [None, "AB"])
@pytest.mark.parametrize("seconds", [0.1, 1.5])
def test_a_trimmed_recording_does_not_get_the_marks(out, capsys, seconds, coder):
    by_sheet(out, sheet := "recording,path\nR01,p01.csv\n")
    mark(out, "R01", 3, coder=coder, check=[(0, 8)])
    trimmed(out.parent / "p01.csv", seconds)
    assert_refused(out, capsys, lambda: by_sheet(out, sheet), "was trimmed")
    assert brow("remove", "R01", "-o", out) == by_sheet(out, sheet) == 0
    assert frowns(out, coder) == []


@pytest.mark.parametrize("sheet", ["recording,path\nclip,clip.mp4\n", "path\nclip.mp4\n"])
@pytest.mark.parametrize(("change", "side"), [("null", "left"), ("scale=iw/2:-2", "left"), ("hflip", "right")])
def test_a_video_that_is_encoded_again_keeps_its_marks(smile_clip, out, sheet, change, side):
    if not shutil.which("ffmpeg"):
        pytest.skip("it needs ffmpeg")
    video = shutil.copy(smile_clip, out.parent / "clip.mp4")
    by_sheet(out, sheet)
    mark(out, "clip", 1)
    subprocess.run(["ffmpeg", "-v", "error", "-y", "-i", smile_clip, "-vf", change, "-crf", "26", video], check=True)
    for start in (0.2, 1.6):
        assert by_sheet(out, sheet) == 0
        assert table(out, "events").query("action == 'AU4' and start == 1")["side"].tolist() == [side]
        mark(out, "clip", start)
    assert names(out) == ["clip"]


def test_a_mirror_changes_nothing_but_the_sides(out):
    pair(out.parent / "pair.csv")
    by_sheet(out, sheet := "path,subject,face\npair.csv,anna,1\npair.csv,ben,2\n")
    mark(out, "pair", 3, number=2)
    brow("analyze", "-o", out)
    before = table(out, "events")
    assert by_sheet(out, sheet, "--mirrored") == 0
    after = table(out, "events")
    same = ["subject", "face", "action", "start", "end"]
    pd.testing.assert_frame_equal(after[same], before[same], atol=0.02)
    assert after.query("action == 'AU4'")[["subject", "side"]].to_numpy().tolist() == [["ben", "right"]]


def test_a_sheet_whose_number_now_means_someone_else_is_refused(out, capsys):
    """The right person is there first, and so is face 1, until the file is exported again with all its rows."""
    rows = pd.read_csv(pair(out.parent / "pair.csv"))
    rows[(rows["face_id"] == 1) | (rows["timestamp"] > 1.5)].to_csv(out.parent / "pair.csv", index=False)
    by_sheet(out, "path,subject,face\npair.csv,ben,1\n")
    mark(out, "pair", 3)
    rows.to_csv(out.parent / "pair.csv", index=False)
    sheet = "path,subject,face\npair.csv,ben,1\npair.csv,anna,2\n"
    assert_refused(out, capsys, lambda: by_sheet(out, sheet), "They are now face 2")
    assert by_sheet(out, "path,subject,face\npair.csv,ben,2\npair.csv,anna,1\n") == 0
    assert frowns(out) == [("pair", 2, 3)]


@pytest.mark.parametrize("coder", [None, "AB"])
def test_another_faces_file_is_refused(out, capsys, coder):
    other = out.with_name("other")
    for study in (out, other):
        brow("analyze", pair(out.parent / "pair.csv"), "-o", study, "--face", "all")
    mark(other, "pair", 3, number=2, coder=coder)
    folder = Path("coders", coder) if coder else Path()
    (out / folder).mkdir(parents=True, exist_ok=True)
    shutil.copy(other / folder / "pair.face2.eaf", out / folder / "pair.eaf")
    assert (brow("agree", out, out / folder, "-o", out.parent / "agreed") if coder else brow("analyze", "-o", out)) == 1
    assert "made on another face" in capsys.readouterr().err
    assert starts(out, "AU4") == []


@pytest.mark.parametrize(
    ("later", "owners"),
    [("0,8", ["p01"] * 3), ("0,6\np01.csv,6,8", ["p01", "p01", "p01_2"]), ("0,2.7\np01.csv,2.7,8", ["p01_2"] * 3)],
    ids=["joined", "later", "earlier"],
)
def test_marks_checked_time_and_trials_stay_at_their_times(out, later, owners):
    (trials := out.parent / "trials.csv").write_text("recording,onset,duration\np01,2.8,1\np01,4.2,1\np01,6.5,1\n")
    by_sheet(out, TWO_PASSAGES, "--trials", trials)
    for coder in (None, "AB"):
        mark(out, "p01", 3, coder=coder, check=[(2.8, 3.8)])
        mark(out, "p01_2", 4.2, coder=coder, check=[(4.1, 4.8)])
        mark(out, "p01_2", 7, coder=coder)
    study = Study(out)
    [raised] = (one for one in read_marks(study, study.face("p01_2")).marks if one.action == "AU1")
    change_marks(study, study.face("p01_2"), remove=[raised])
    for sheet, held_by in ((f"path,start,end\np01.csv,{later}\n", owners), (TWO_PASSAGES, ["p01", "p01_2", "p01_2"])):
        assert by_sheet(out, sheet) == 0
        expected = [(name, 1, start) for name, start in zip(held_by, (3, 4.2, 7), strict=True)]
        assert frowns(out) == frowns(out, "AB") == expected
        assert checked(out) == [[held_by[0], 2.8, 3.8], [held_by[1], 4.1, 4.8]]
        assert starts(out, "AU1") == [1]
        listed = table(out, "trials").query("action == 'AU4'")
        assert listed[["recording", "count"]].to_numpy().tolist() == [[name, 1] for name in held_by]
        assert not table(out, "recordings")["message"].str.contains("not used").any()


def test_a_mark_that_was_taken_back_does_not_return_with_its_passage(out):
    by_sheet(out, TWO_PASSAGES)
    mark(out, "p01_2", 4.2)
    by_sheet(out, "path,start,end\np01.csv,0,8\n")
    study = Study(out)
    change_marks(study, study.face("p01"), remove=[Event("AU4", 4.2, 4.6, side="left")])
    by_sheet(out, TWO_PASSAGES)
    assert frowns(out) == []


def test_a_passage_that_left_earlier_brings_its_marks_back(out):
    by_sheet(out, TWO_PASSAGES)
    mark(out, "p01_2", 7)
    by_sheet(out, "path,start,end\np01.csv,0,4\n")
    by_sheet(out, "path,start,end\np01.csv,0,8\n")
    assert frowns(out) == [("p01", 1, 7)]


def test_another_sheets_overlapping_range_is_refused(out, capsys):
    by_sheet(out, "path,start,end\np01.csv,0,4\n")
    assert_refused(out, capsys, lambda: by_sheet(out, "path,start,end\np01.csv,2,8\n", name="b.csv"), "overlaps")
    assert by_sheet(out, "path,start,end\np01.csv,4,8\n", name="b.csv") == 0
    assert names(out) == ["p01", "p01_2"]


@pytest.mark.parametrize("is_reviewed", [False, True])
@pytest.mark.parametrize("is_measured_first", [False, True])
def test_a_colleagues_older_file_takes_nothing_in_silence(out, capsys, is_reviewed, is_measured_first):
    brow("analyze", out.parent / "p01.csv", "-o", out)
    theirs = shutil.copytree(out, out.with_name("theirs"))
    if is_reviewed:
        mark(theirs, "p01", 7)
    mark(out, "p01", 3)
    mark(out, "p01", None, check=[(0, 8)])
    if is_measured_first:
        brow("analyze", "-o", out)
    mine = (out / "p01.eaf").read_bytes()
    shutil.copy(theirs / "p01.eaf", out)
    capsys.readouterr()
    brow("analyze", "-o", out)
    said = capsys.readouterr().err
    assert "AU4 at 3.00 s or 8.0 s of checked time" in said
    assert (out / said.split("kept as ")[1].strip()).read_bytes() == mine
    assert starts(out, "AU4") == [7] * is_reviewed
    study = Study(out)
    assert not read_marks(study, study.face("p01")).checked
    brow("analyze", "-o", out)
    assert not capsys.readouterr().err


def test_every_version_that_a_run_has_read_is_kept_until_its_recording_is_removed(out):
    brow("analyze", out.parent / "p01.csv", "-o", out)
    saved = []
    for start in (3, 7):
        saved.append(add_frown(out / "p01.eaf", start))
        brow("analyze", "-o", out)
    (out / "p01.eaf").unlink()
    brow("analyze", out.parent / "p01.csv", "-o", out)
    assert [file.read_bytes() for file in sorted(out.glob("brow-records/versions/p01/*.eaf"))] == saved
    brow("remove", "p01", "-o", out)
    assert not list(out.rglob("*.eaf"))


@pytest.mark.parametrize("copy", ["p01_corrected.eaf", "p01 (conflicted copy).eaf", "coders/AB/p01 2.eaf"])
@pytest.mark.parametrize("inputs", [[], ["p01.csv"]])
def test_a_copy_under_another_name_is_named_as_not_used(out, capsys, copy, inputs):
    brow("analyze", out.parent / "p01.csv", "-o", out)
    mark(out, "p01", 7, coder="AB")
    add_frown(Path(shutil.copy(out / "p01.eaf", out / copy)))
    brow("analyze", *(out.parent / name for name in inputs), "-o", out)
    assert f"not used: {copy}" in capsys.readouterr().err
    assert f"not used: {copy}" in table(out, "recordings")["message"][0]
    assert starts(out, "AU4") == []


@pytest.mark.parametrize("damage", ["done", "truncated"])
def test_corrections_that_cannot_be_read_stop_a_comparison(out, capsys, damage):
    by_sheet(out, "path,subject,group\np01.csv,a,x\np02.csv,b,y\n")
    if damage == "done":
        with in_elan(out / "p01.eaf") as document:
            document.add_annotation("checked", 0, 4000, "done")
    else:
        (out / "p01.eaf").write_bytes(add_frown(out / "p01.eaf")[:900])
    assert brow("compare", out, "--by", "group", "-o", out.parent / "compared") == 1
    assert "p01.eaf" in capsys.readouterr().err


COMMANDS = {
    "analyze": lambda out: ["analyze", out.parent / "p01.csv", "-o", out],
    "refresh": lambda out: ["analyze", "-o", out],
    "compare": lambda out: ["compare", out, "--by", "group", "-o", out.parent / "compared"],
    "agree": lambda out: ["agree", out, out / "automatic.csv", "-o", out.parent / "agreed"],
    "remove": lambda out: ["remove", "p01", "-o", out],
    "review": lambda out: ["review", out, "--no-browser"],
    "train": lambda out: ["train", out, "--recipe", "actions", "-o", out.parent / "learned.json"],
}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_study_that_is_not_whole_says_so_and_loses_nothing(out, capsys, command):
    by_sheet(out, "path,subject,group\np01.csv,a,x\np02.csv,b,y\n")
    record = out / "brow-records/p02.record/record.json"
    waiting = record.replace(out.parent / "record.json")
    assert_refused(out, capsys, lambda: brow(*COMMANDS[command](out)), "not whole: the record of 'p02'")
    waiting.replace(record)
    assert brow("analyze", "-o", out) == 0
    assert starts(out, "AU1", "p02") == [2, 6]


def test_a_record_that_is_lost_for_good_can_be_taken_out(out):
    by_sheet(out, "path\np01.csv\np02.csv\n")
    shutil.rmtree(out / "brow-records/p02.record")
    assert brow("analyze", "-o", out) == 1
    assert brow("remove", "p02", "-o", out) == 0
    assert names(out) == ["p01"]


def test_a_study_that_has_lost_its_index_is_whole_again(out):
    by_sheet(out, "path,subject\np01.csv,a\np02.csv,b\n")
    before = contents(out)
    (out / "brow-records/format.json").unlink()
    assert brow("analyze", "-o", out) == 0
    assert contents(out) == before


def test_a_study_of_the_third_release_is_not_converted_until_it_is_whole(tmp_path, capsys):
    study = shutil.copytree(ROOT / "tests/format3/study", tmp_path / "study", copy_function=shutil.copy)
    (study / "brow-records/pair.record/record.json").unlink()
    assert_refused(study, capsys, lambda: brow("analyze", "-o", study), "the record of 'pair'")


def test_the_study_is_what_its_sheet_says(out, capsys):
    raises(out.parent / "p03.csv", [3], seed=2)
    brow("analyze", raises(out.parent / "apart.csv", [4]), "-o", out)
    by_sheet(out, "path,subject\np01.csv,a\np02.csv,b\n")
    saved = add_frown(out / "p02.eaf")
    assert by_sheet(out, "path,subject\np03.csv,a\n") == 0
    assert names(out) == ["apart", "p03"]
    assert "p02 is no longer in the sheet, and has left the tables. What people have marked stays in p02.eaf" in (
        capsys.readouterr().err
    )
    assert (out / "p02.eaf").read_bytes() == saved
    by_sheet(out, "path,subject\np03.csv,a\np02.csv,b\n")
    assert frowns(out) == [("p02", 1, 3)]


def test_a_named_rows_path_can_be_corrected_until_it_is_marked(out, capsys):
    by_sheet(out, "recording,path\nR01,p01.csv\n")
    assert by_sheet(out, "recording,path\nR01,p02.csv\n") == 0
    assert (names(out), starts(out, "AU1")) == (["R01"], [2, 6])
    mark(out, "R01", 3)
    assert_refused(out, capsys, lambda: by_sheet(out, "recording,path\nR01,p01.csv\n"), "that was marked")


@pytest.mark.parametrize("is_analysed_first", [False, True])
def test_an_excluded_recording_is_listed_and_counted_but_in_no_other_table(out, capsys, is_analysed_first):
    sheet = "path,subject,exclude\np01.csv,a,no\np02.csv,b,{}\n"
    if is_analysed_first:
        by_sheet(out, sheet.format(""))
        mark(out, "p02", 3)
    assert by_sheet(out, sheet.format("wore a mask") + "lost.csv,c,camera failed\n") == 0
    assert "1 of 3 recordings (2 excluded)" in capsys.readouterr().out
    rows = table(out, "recordings")[["status", "message"]][1:]
    assert rows.to_numpy().tolist() == [["excluded", "wore a mask"], ["excluded", "camera failed"]]
    assert all(set(table(out, name)["recording"]) == {"p01"} for name in ("events", "segments", "summary"))
    methods = json.loads((out / "run.json").read_text())["methods"]
    assert "excluded 2 further faces (wore a mask: 1; camera failed: 1)" in methods
    assert by_sheet(out, sheet.format("")) == 0
    assert (starts(out, "AU1", "p02"), starts(out, "AU4")) == ([2, 6], [3] * is_analysed_first)


def test_accepting_in_the_second_release_was_not_checking(tmp_path):
    shutil.copytree(ROOT / "tests/format2", tmp_path, dirs_exist_ok=True, copy_function=shutil.copy)
    study = Study(tmp_path / "study")
    first, second = (read_marks(study, study.face("talk"), coder) for coder in (None, "AB"))
    assert "accepted" in {one.origin for one in first.marks}
    assert second.marks
    assert not first.checked
    assert not second.checked


def test_no_table_page_or_run_record_has_a_path_of_the_machine(out):
    (trials := out.parent / "trials.csv").write_text("recording,onset,duration\np01,1,1\n")
    (out.parent / "empty.csv").touch()
    by_sheet(out, "path,subject\np01.csv,a\nempty.csv,b\n", "--trials", trials)
    assert table(out, "recordings")["path"].tolist() == ["p01.csv", "empty.csv"]
    shared = [file for file in out.rglob("*") if file.suffix in (".csv", ".html") or file.name == "run.json"]
    assert not [file.name for file in shared if out.parent.name in file.read_text("utf-8")]


def test_an_analysis_is_compared_without_the_studys_other_recordings(out):
    for name in ("p03", "p04"):
        raises(out.parent / f"{name}.csv", [3], seed=int(name[-1]))
    by_sheet(out, "path,subject,group\np03.csv,c,x\np04.csv,d,y\n", name="b.csv")
    (sheet := out.parent / "sheet.csv").write_text("path,subject,group\np01.csv,a,x\np02.csv,b,y\n")
    result = brow_lib.compare(brow_lib.analyze(manifest=sheet, output=out, jobs=1), "group", only="AU1")
    assert set(result.events["subject"]) == {"a", "b"}


class Killed(BaseException):
    pass


def test_a_rename_that_is_killed_at_any_step_goes_on(out, monkeypatch):
    by_sheet(out, "recording,path\nR01,p01.csv\n")
    for coder in (None, "AB"):
        mark(out, "R01", 3, coder=coder)
    brow("analyze", "-o", out)
    before = shutil.copytree(out, out.with_name("before"))
    for moves in range(100):
        shutil.rmtree(out)
        shutil.copytree(before, out)
        left = iter(range(moves))

        def move(*paths, left=left, real=os.replace):
            if next(left, None) is None:
                raise Killed
            real(*paths)

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", move)
            try:
                by_sheet(out, "recording,path\nanna,p01.csv\n")
                break
            except Killed:
                pass
        assert by_sheet(out, "recording,path\nanna,p01.csv\n") == 0, moves
        assert frowns(out) == frowns(out, "AB") == [("anna", 1, 3)], moves
        assert sorted(file.name for file in out.glob("*.eaf")) == ["anna.eaf"], moves
    assert 10 < moves < 99


@pytest.mark.parametrize("sheet", ["path,subject\np01.csv,a\np02.csv,b\n", "recording,path\nR1,p01.csv\nR2,p02.csv\n"])
def test_a_checkout_with_windows_line_endings_is_the_same_study(out, sheet):
    by_sheet(out, sheet)
    first = names(out)[0]
    add_frown(out / f"{first}.eaf")
    brow("analyze", "-o", out)
    before = table(out, "events")
    for file in out.parent.rglob("*"):
        if file.suffix in (".csv", ".eaf", ".json", ".html"):
            file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert brow("analyze", "--manifest", out.parent / "sheet.csv", "-o", out) == 0
    assert table(out, "events").equals(before)
    assert not list(out.rglob("*.new.*"))


def test_a_copy_of_a_record_is_named_and_brings_nobody_back(out, capsys):
    by_sheet(out, "path\np01.csv\np02.csv\n")
    shutil.copytree(out / "brow-records/p02.record", out / "brow-records/p02 copy.record")
    assert brow_lib.remove(out, "p02") == ["brow-records/p02 copy.record"]
    capsys.readouterr()
    brow("analyze", "-o", out)
    assert names(out) == ["p01"]
    assert "p02 copy.record is no part of the study" in capsys.readouterr().err


def test_ten_hours_of_dense_events_are_within_the_limit_for_elan_files(tmp_path):
    actions = [(kind, 0.12, (t, t + 0.3, t + 0.7, t + 1)) for t in range(1, 119, 2) for kind in ("raise", "smile")]
    write_points(face(actions, seconds=120), tmp_path / "dense.csv")
    assert len(brow_lib.analyze(tmp_path / "dense.csv", tmp_path / "out").events) > 170
    assert 2 * 300 * (tmp_path / "out/dense.eaf").stat().st_size < limits.XML_BYTES


def test_no_file_is_moved_for_a_new_name_while_one_of_them_is_anothers(out, capsys):
    pair(out.parent / "pair.csv")
    by_sheet(out, "path,face\npair.csv,all\n")
    mark(out, "pair", 3)
    shutil.copy(out / "pair.eaf", out / "pair.face2.eaf")
    brow("analyze", "-o", out)
    assert_refused(out, capsys, lambda: by_sheet(out, "recording,path,face\nR1,pair.csv,all\n"), "another face")


def test_two_faces_become_recordings_of_their_own_and_one_again(out):
    brow("analyze", pair(out.parent / "pair.csv"), "-o", out, "--face", "all")
    for coder in (None, "AB"):
        mark(out, "pair", 0.2, coder=coder)
        mark(out, "pair", 3, number=2, coder=coder)
    assert by_sheet(out, "recording,path,face\nB,pair.csv,2\nA,pair.csv,1\n") == 0
    assert sorted(frowns(out)) == sorted(frowns(out, "AB")) == [("A", 1, 0.2), ("B", 2, 3)]
    assert by_sheet(out, "recording,path,face\nAB,pair.csv,1\nAB,pair.csv,2\n") == 0
    assert frowns(out) == frowns(out, "AB") == [("AB", 1, 0.2), ("AB", 2, 3)]


def test_a_face_whose_row_is_deleted_leaves_and_its_marks_are_named(out, capsys):
    pair(out.parent / "pair.csv")
    by_sheet(out, both := "path,subject,face\npair.csv,anna,1\npair.csv,ben,2\n")
    mark(out, "pair", 3)
    assert by_sheet(out, "path,subject,face\npair.csv,ben,2\n") == 0
    assert "not used: pair.eaf" in capsys.readouterr().err
    assert (table(out, "recordings")["subject"].tolist(), frowns(out)) == (["ben"], [])
    by_sheet(out, both)
    assert frowns(out) == [("pair", 1, 3)]


def test_a_study_can_exclude_all_that_it_has(out):
    by_sheet(out, "path,exclude\np01.csv,\n")
    assert by_sheet(out, "path,exclude\np01.csv,asleep\n") == brow("analyze", "-o", out) == 0
    assert table(out, "events").empty
    assert "asleep" in (out / "report.html").read_text("utf-8")


def test_a_trimmed_recording_starts_afresh_under_a_new_name(out, capsys):
    (trials := out.parent / "trials.csv").write_text("recording,onset,duration\nR1,1,1\n")
    by_sheet(out, "recording,path\nR1,p01.csv\n", "--trials", trials)
    mark(out, "R1", 3)
    trimmed(out.parent / "p01.csv", 1.5)
    assert by_sheet(out, "recording,path\nR1b,p01.csv\n") == 0
    assert "stays in R1.eaf" in capsys.readouterr().err
    assert (names(out), frowns(out)) == (["R1b"], [])
    assert table(out, "trials").empty
    assert sorted(file.name for file in out.glob("*.eaf")) == ["R1.eaf", "R1b.eaf"]


def test_a_recording_that_returns_as_two_passages_has_its_marks_in_both(out):
    by_sheet(out, "path\np01.csv\n")
    for start in (3, 7):
        mark(out, "p01", start)
    by_sheet(out, "path\np02.csv\n")
    by_sheet(out, TWO_PASSAGES)
    assert frowns(out) == [("p01", 1, 3), ("p01_2", 1, 7)]


def test_marks_that_are_left_behind_do_not_go_to_another_file_that_moves_alike(out):
    by_sheet(out, "path\np01.csv\n")
    mark(out, "p01", 3)
    raises(out.parent / "twin.csv", seed=5)
    by_sheet(out, "path\ntwin.csv\n")
    assert (names(out), frowns(out)) == (["twin"], [])
