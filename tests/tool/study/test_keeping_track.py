"""Ordinary steps never give one person's work to another, count someone twice or drop their settings."""

import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import cv2
import pytest
from faces import face
from studies import add_frown, brow, contents, pair, raises, starts, table

import brow_lib
from brow_lib.core.settings import TrackSettings
from brow_lib.io.points_files import write_points
from brow_lib.io.video import Footage
from brow_lib.tool.events import Event
from brow_lib.tool.study import pipeline, scores
from brow_lib.tool.study.editing import change_marks, write_coder_tables
from brow_lib.tool.study.store import Study
from brow_lib.tracking import keeping


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def p01(tmp_path):
    return raises(tmp_path / "in/p01.csv")


def written(path, text):
    path.write_text(text)
    return path


def by_sheet(out, text, *options):
    return brow("analyze", "--manifest", written(out.parent / "sheet.csv", text), "-o", out, *options)


def settings_used(out):
    return [one["settings"] for one in json.loads((out / "run.json").read_text())["recordings"]]


def test_a_mirror_changes_no_faces_number_or_corrections(tmp_path, out):
    brow("analyze", pair(tmp_path / "pair.csv"), "-o", out, "--face", "all")
    add_frown(out / "pair.eaf")
    brow("analyze", tmp_path / "pair.csv", "-o", out, "--face", "all", "--mirrored")
    events = table(out, "events").set_index("action")
    frowner = events.loc[["AU4"], "face"].item()
    assert frowner == 1
    assert events.query("face == @frowner").loc["AU1", "start"] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("inputs", [["in"], []], ids=["the folder", "no input"])
def test_taking_in_a_correction_changes_nothing_else(p01, out, inputs):
    by_sheet(out, "path,subject,start,end,neutral\nin/p01.csv,anna,2.8,8,3\n")
    before, settings = table(out, "recordings"), settings_used(out)
    add_frown(out / "p01.eaf", 3.5)
    assert brow("analyze", *(out.parent / name for name in inputs), "-o", out) == 0
    kept = ["recording", "duration", "subject", "start", "end", "neutral"]
    assert table(out, "recordings")[kept].equals(before[kept])
    assert settings_used(out) == settings
    assert (settings[0]["neutral"], starts(out, "AU1"), starts(out, "AU4")) == (3, [5], [3.5])


def test_settings_hold_until_they_are_changed(p01, out):
    brow("analyze", p01, "-o", out, "--mirrored", "--neutral", 0.3, "--slow-motion", 2, "--end", 3)
    brow("analyze", p01, "-o", out)
    kept = {"mirrored": True, "neutral": 0.3, "slow_motion": 2, "end": None}
    assert kept.items() <= settings_used(out)[0].items()
    brow("analyze", p01, "-o", out, "--no-mirrored", "--neutral", "auto", "--slow-motion", 1)
    assert {"mirrored": False, "neutral": None, "slow_motion": 1}.items() <= settings_used(out)[0].items()


@pytest.mark.parametrize("later", ["0,7", "4,8", ","])
def test_a_changed_row_replaces_the_earlier_one(p01, out, later):
    by_sheet(out, "path,subject,start,end\nin/p01.csv,anna,0,3\n")
    by_sheet(out, f"path,subject,start,end\nin/p01.csv,anna,{later}\n")
    assert table(out, "recordings")["recording"].tolist() == ["p01"]


def test_trials_stay_until_a_file_names_their_recording(p01, out, tmp_path):
    raises(p01.with_name("p02.csv"), [2])
    brow("analyze", p01, "-o", out, "--trials", written(tmp_path / "d1.csv", "recording,onset,duration\np01,0.5,2\n"))
    second = written(tmp_path / "d2.csv", "recording,onset,duration\np02,1.5,2\n")
    brow("analyze", p01.parent, "-o", out, "--trials", second)
    assert table(out, "trials").groupby("recording")["onset"].first().to_dict() == {"p01": 0.5, "p02": 1.5}


@pytest.mark.parametrize("first_time", [-4.7, 1.7e9])
def test_a_mark_is_added_whatever_the_clock(tmp_path, out, first_time):
    track = face([("raise", 0.1, (t, t + 0.4, t + 1.1, t + 1.6)) for t in (1, 5)], seconds=8)
    write_points(replace(track, times=track.times + first_time), tmp_path / "p01.csv")
    before = brow_lib.analyze(tmp_path / "p01.csv", out).events
    change_marks(study := Study(out), study.face("p01"), add=[Event("AU4", first_time + 3, first_time + 3.5)])
    after = brow_lib.analyze(output=out).events
    assert after.query("action != 'AU4'")["start"].tolist() == before["start"].tolist()
    assert len(before) == 4
    assert after.query("action == 'AU4'")["start"].item() - first_time == pytest.approx(3, abs=0.002)


def test_nothing_that_matters_is_hidden(p01, out, tmp_path):
    trials = written(tmp_path / "trials.csv", "onset,duration\n3,1\n")
    by_sheet(out, "path,subject,group\nin/p01.csv,anna,control\n", "--trials", trials)
    copy = shutil.copytree(out, tmp_path / "synced", ignore=shutil.ignore_patterns(".*"))
    add_frown(copy / "p01.eaf", 3.2)
    assert brow("analyze", p01, "-o", copy) == 0
    row = table(copy, "trials").query("action == 'AU4'").iloc[0]
    assert row[["subject", "group", "count"]].tolist() == ["anna", "control", 1]


def test_a_correction_needs_neither_video_nor_scores_again(smile_clip, out, tmp_path, monkeypatch):
    brow("analyze", video := Path(shutil.copy(smile_clip, tmp_path / "clip.mp4")), "-o", out)
    video.unlink()
    for module in (keeping, pipeline):
        monkeypatch.setattr(module, "code_digest", lambda *_: "a later release")
    monkeypatch.setattr(scores, "measure", None)
    add_frown(out / "clip.eaf", 1.0)
    assert brow("analyze", "-o", out) == 0
    assert starts(out, "AU4") == [1]


def test_new_code_for_the_tables_makes_an_inputs_results_again_but_not_its_scores(p01, out, monkeypatch):
    def kept(kind):
        return sorted(out.rglob(f"*.{kind}.*"))

    brow("analyze", p01, "-o", out)
    scores_then, results_then = kept("scores"), kept("results")
    digest = pipeline.code_digest
    monkeypatch.setattr(pipeline, "code_digest", lambda *own: "later" if own == (pipeline.__name__,) else digest(*own))
    brow("analyze", "-o", out)
    assert kept("results") == results_then
    brow("analyze", p01, "-o", out)
    assert kept("results") != results_then
    assert kept("scores") == scores_then


def test_a_correction_touches_only_its_own_recording(p01, out):
    brow("analyze", p01, raises(p01.with_name("p02.csv"), [2]), "-o", out)

    def others():
        return {file: file.stat().st_mtime_ns for file in out.rglob("*") if "p02" in str(file.relative_to(out))}

    before = others()
    add_frown(out / "p01.eaf")
    brow("analyze", "-o", out)
    assert others() == before
    assert starts(out, "AU4") == [3]


def test_a_stray_file_among_frames_makes_no_second_recording(smile_clip, out, tmp_path):
    (frames := tmp_path / "frames").mkdir()
    for number, frame in zip(range(40), Footage(smile_clip, TrackSettings()).in_range(), strict=False):
        cv2.imwrite(str(frames / f"{number:03}.png"), frame.rgb()[..., ::-1])
    brow("analyze", frames, "-o", out, "--fps", 25)
    add_frown(out / "frames.eaf", 0.5)
    (frames / ".DS_Store").write_bytes(b"\0\0\0\1Bud1")
    brow("analyze", frames, "-o", out)
    assert len(table(out, "recordings")) == 1
    assert starts(out, "AU4") == [0.5]


def test_a_new_title_is_the_same_video_and_a_sheet_says_so_of_a_new_encoding(smile_clip, out, tmp_path):
    def convert(*options):
        subprocess.run(["ffmpeg", "-v", "error", "-y", "-i", smile_clip, *options, tmp_path / "clip.mp4"], check=True)

    if not shutil.which("ffmpeg"):
        pytest.skip("it needs ffmpeg")
    convert("-c", "copy")
    brow("analyze", tmp_path / "clip.mp4", "-o", out)
    add_frown(out / "clip.eaf", 1.0)
    convert("-c", "copy", "-metadata", "title=Anna")
    brow("analyze", tmp_path / "clip.mp4", "-o", out)
    assert len(table(out, "recordings")) == 1
    assert starts(out, "AU4") == [1]
    convert("-crf", "26")
    assert by_sheet(out, "recording,path\nclip,clip.mp4\n") == 0
    assert len(table(out, "recordings")) == 1
    assert starts(out, "AU4") == [1]


def test_a_sheets_name_keeps_the_files_name_out_of_every_table_and_page(tmp_path, out):
    raises(tmp_path / "Anna Smith.csv")
    by_sheet(out, "recording,path\nP07,Anna Smith.csv\n")
    shared = [file for file in out.rglob("*") if file.suffix in (".csv", ".html") or file.name == "run.json"]
    assert (out / "P07.eaf").exists()
    assert not any(b"Smith" in file.read_bytes() for file in shared)


def test_removing_someone_deletes_what_is_ours_and_names_the_rest(p01, out):
    brow("analyze", p01, raises(p01.with_name("p07.csv"), [2]), "-o", out)
    study = Study(out)
    for coder in (None, "AB"):
        change_marks(study, study.face("p07"), add=[Event("AU4", 5, 6)], coder=coder)
    write_coder_tables(study, "AB")
    assert brow_lib.remove(out, "p07") == ["p07.eaf", "coders/AB/p07.eaf"]
    traces = [file for file in out.rglob("*") if "p07" in file.name or (file.is_file() and b"p07" in file.read_bytes())]
    assert sorted(traces) == [out / "coders/AB/p07.eaf", out / "p07.eaf"]


def test_a_points_file_has_no_second_face(p01, out, capsys):
    brow("analyze", p01, "-o", out)
    assert brow("analyze", p01, "-o", out, "--face", 2) == 1
    assert "face" in capsys.readouterr().err
    assert table(out, "recordings")["face"].tolist() == [1]
    assert not (out / "synchrony.csv").exists()


def test_a_neutral_time_that_was_refused_is_not_reported_as_used(tmp_path, out):
    result = brow_lib.analyze(raises(tmp_path / "p01.csv", (1, 5, 9), seconds=14), out, neutral=1.7)
    assert "neutral time" in result.recordings["message"][0]
    assert "named as neutral" not in result.methods
    assert settings_used(out)[0]["neutral"] is None


def test_a_truncated_elan_file_fails_alone_and_by_name(p01, out, capsys):
    brow("analyze", p01, raises(p01.with_name("p02.csv"), [2]), "-o", out)
    (out / "p01.eaf").write_bytes((out / "p01.eaf").read_bytes()[:900])
    add_frown(out / "p02.eaf")
    assert brow("analyze", "-o", out) == 1
    assert "p01.eaf" in capsys.readouterr().err
    assert (starts(out, "AU1", "p01"), starts(out, "AU4", "p02")) == ([1, 5], [3])
    first, second = json.loads((out / "run.json").read_text())["recordings"]
    assert first["elan"] is None
    assert "p01.eaf" in first["problem"]
    assert len(second["elan"]["sha256"]) == 64


def test_pages_hold_no_path_of_the_machine(p01, out, tmp_path):
    brow("analyze", p01, written(p01.with_name("empty.csv"), ""), tmp_path / "missing.mp4", "-o", out)
    (out / "p01.eaf").write_text("<ANNOTATION_DOCUMENT")
    brow("analyze", "-o", out)
    pages = list(out.rglob("*.html"))
    assert len(pages) == 2
    assert not any(str(tmp_path) in page.read_text("utf-8") for page in pages)


def test_a_name_too_long_fails_alone(p01, out):
    shutil.copy(raises(out.parent / "other.csv", [2]), p01.with_name("n" * 246 + ".csv"))
    assert brow("analyze", p01.parent, "-o", out) == 1
    rows = table(out, "recordings").set_index("status")
    assert rows.loc["ok", "recording"] == "p01"
    assert "name" in rows.loc["failed", "message"]


@pytest.mark.parametrize("held", [["events.csv"], ["events.csv", "events.new.csv"]])
def test_tables_are_replaced_all_or_none(p01, out, monkeypatch, held):
    def refusing(draft, target, move=Path.replace):
        if target.parent == out and target.name in held:
            raise PermissionError
        return move(draft, target)

    brow("analyze", p01, "-o", out)
    shutil.copy(out / "events.csv", out / "events.new.csv") if len(held) > 1 else None
    before = contents(out)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", refusing)
        assert brow("analyze", raises(p01.with_name("p02.csv"), [2]), "-o", out) == 1
    assert before.items() <= contents(out).items()
    assert brow("analyze", "-o", out) == 0
    assert all(set(table(out, name)["recording"]) == {"p01", "p02"} for name in ("recordings", "events", "summary"))


def test_a_columns_name_is_never_a_formula(p01, out):
    by_sheet(out, "path,=1+1\nin/p01.csv,a\n")
    assert all("'=1+1" in table(out, name) for name in ("recordings", "summary"))
    assert Study(out).tables().recordings["=1+1"].item() == "a"
