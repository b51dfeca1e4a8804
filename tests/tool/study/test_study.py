"""An output folder keeps every recording's results, and every file that a person has made or changed."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from studies import add_frown, brow, contents, pair, raises, starts, table

import brow_lib
from brow_lib.io.points_files import write_points
from brow_lib.simulate.tracks import simulate_smile_with_emg
from brow_lib.tool.formats import outputs

CORPUS = ROOT / "tests/format1/manifest.csv"


@pytest.fixture
def out(tmp_path):
    assert brow("analyze", raises(tmp_path / "p01.csv"), "-o", tmp_path / "out") == 0
    return tmp_path / "out"


def names(out):
    return table(out, "recordings")["recording"].tolist()


def test_a_second_batch_is_added(out, tmp_path):
    second = raises(tmp_path / "p02.csv", [2])
    assert brow("analyze", second, "-o", out) == 0
    assert names(out) == ["p01", "p02"]
    assert starts(out, "AU1") == [1, 5, 2]
    assert "p01" in (out / "report.html").read_text()
    assert brow_lib.analyze(second, out).recordings["recording"].tolist() == ["p02"]


def test_a_mistyped_input_changes_nothing(out, tmp_path):
    before = contents(out)
    assert brow("analyze", tmp_path / "p1.csv", "-o", out) == 1
    assert contents(out) == before


def test_a_failed_run_keeps_the_earlier_results(out, tmp_path):
    assert brow("analyze", tmp_path / "p01.csv", "-o", out, "--start", 100) == 1
    assert starts(out, "AU1") == [1, 5]
    assert table(out, "recordings")["status"].tolist() == ["ok"]


def test_a_failure_is_listed_until_its_input_is_mended(out, tmp_path):
    (tmp_path / "p02.csv").touch()
    brow("analyze", tmp_path / "p02.csv", tmp_path / "typo.csv", "-o", out)
    assert names(out) == ["p01", "p02", "typo"]
    assert brow("analyze", raises(tmp_path / "p02.csv", [2]), "-o", out) == 0
    assert names(out) == ["p01", "p02"]
    assert set(table(out, "recordings")["status"]) == {"ok"}


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    raises(tmp_path / "videos/p01.csv")
    brow("analyze", "~/videos", "-o", "~/out")
    assert starts(tmp_path / "out", "AU1") == [1, 5]


def test_another_file_under_the_same_path_is_another_recording(out, tmp_path):
    brow("analyze", raises(tmp_path / "p01.csv", [2]), "-o", out)
    assert (starts(out, "AU1", "p01"), starts(out, "AU1", "p01_2")) == ([1, 5], [2])
    assert "brow remove" in table(out, "recordings")["message"][1]


def test_a_copy_elsewhere_is_the_same_recording_but_one_under_another_name_is_not(out, tmp_path):
    (tmp_path / "disk").mkdir()
    brow("analyze", shutil.copy(tmp_path / "p01.csv", tmp_path / "disk"), "-o", out)
    assert names(out) == ["p01"]
    brow("analyze", shutil.copy(tmp_path / "p01.csv", tmp_path / "p02.csv"), "-o", out)
    assert names(out) == ["p01", "p02"]
    assert "a copy of p01" in table(out, "recordings")["message"][1]


def test_a_recording_is_taken_out_but_its_corrections_stay(out, tmp_path, capsys):
    brow("analyze", raises(tmp_path / "p02.csv", [2]), "-o", out)
    corrected = add_frown(out / "p01.eaf")
    assert brow("remove", "p03", "-o", out) == 1
    assert names(out) == ["p01", "p02"]
    assert brow("remove", "p01", "p02", "-o", out) == 0
    assert "p01.eaf holds someone's work" in capsys.readouterr().err
    assert names(out) == []
    assert table(out, "events").empty
    assert not list(out.rglob("p02*"))
    brow("analyze", tmp_path / "p01.csv", "-o", out)
    assert starts(out, "AU4") == [3]
    assert (out / "p01.eaf").read_bytes() == corrected


def test_a_recording_that_is_taken_out_leaves_no_track(tmp_path, smile_clip):
    brow("analyze", smile_clip, "-o", out := tmp_path / "out", "--end", 0.5)
    assert len(list(out.rglob("*.track.npz"))) == 1
    brow("remove", smile_clip.stem, "-o", out)
    assert not list(out.rglob("*.track.npz"))


def test_results_outlast_their_video(tmp_path, smile_clip):
    brow("analyze", shutil.copy(smile_clip, tmp_path), "-o", out := tmp_path / "out", "--end", 1.5)
    before = table(out, "events")
    (tmp_path / smile_clip.name).unlink()
    brow("analyze", raises(tmp_path / "p01.csv"), "-o", out)
    assert len(before)
    assert table(out, "events")["start"][: len(before)].equals(before["start"])


@pytest.mark.parametrize("is_edited", [False, True], ids=["the user's own", "ours, edited"])
def test_a_table_that_someone_wrote_is_kept(tmp_path, capsys, is_edited):
    recording, out = raises(tmp_path / "in/p01.csv"), tmp_path
    if is_edited:
        brow("analyze", recording, "-o", out)
    (out / "events.csv").write_text(theirs := "onset,stimulus\n1,dog\n")
    status = brow("analyze", recording, "-o", out)
    assert (out / "events.csv").read_text() == theirs
    assert status == 1
    assert "events.new.csv" in capsys.readouterr().err
    assert len(table(out, "events.new")) >= 4
    (out / "events.csv").unlink()
    assert brow("analyze", recording, "-o", out) == 0
    assert starts(out, "AU1") == [1, 5]
    assert not (out / "events.new.csv").exists()


def test_a_file_that_windows_holds_open_is_left(out, tmp_path, monkeypatch):
    def replace(draft, target, replace=Path.replace):
        if target == out / "events.csv":
            raise PermissionError
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", replace)
    assert brow("analyze", raises(tmp_path / "p02.csv", [2]), "-o", out) == 1
    assert set(table(out, "events.new")["recording"]) == {"p01", "p02"}


def test_a_file_saved_at_the_last_moment_is_kept(out, tmp_path, monkeypatch):
    saved, record = [], outputs.OutputFolder._record
    monkeypatch.setattr(
        outputs.OutputFolder, "_record", lambda *all: (record(*all), saved or saved.append(add_frown(out / "p01.eaf")))
    )
    brow("analyze", tmp_path / "p01.csv", "-o", out, "--end", 7)
    assert [(out / "p01.eaf").read_bytes()] == saved


def test_evaluate_does_not_replace_an_analysis(out):
    before = contents(out)
    status = brow("evaluate", CORPUS, "-o", out, "--recipe", "cohn2004")
    assert contents(out) == before
    assert status == 1


def test_train_replaces_only_its_own_model(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    status = brow("train", CORPUS, "-o", notes, "--recipe", "cohn2004", "--folds", 2)
    assert notes.read_bytes() == b"mine"
    assert status == 1
    for _ in range(2):
        assert brow("train", CORPUS, "-o", tmp_path / "model.npz", "--recipe", "cohn2004", "--folds", 2) == 0


def test_emg_replaces_only_its_own_files(tmp_path):
    track, times, values = simulate_smile_with_emg(1.0, 0.2, np.random.default_rng(0))
    write_points(track, tmp_path / "p01.csv")
    pd.DataFrame({"time": times, "value": values}).to_csv(tmp_path / "emg.csv", index=False)
    command = ["emg", tmp_path / "p01.csv", tmp_path / "emg.csv", "-o", tmp_path]
    assert brow(*command) == brow(*command) == 0
    (tmp_path / "summary.json").write_text("mine")
    status = brow(*command)
    assert (tmp_path / "summary.json").read_text() == "mine"
    assert status == 1


def test_track_keeps_another_recordings_points(tmp_path):
    brow("track", raises(tmp_path / "day1/p01.csv"), "-o", out := tmp_path / "out")
    first = contents(out)
    for _ in range(2):
        assert brow("track", raises(tmp_path / "day2/p01.csv", [2]), "-o", out) == 0
        assert contents(out)["p01.points.csv"] == first["p01.points.csv"]
        assert set(contents(out)) == {"p01.points.csv", "day2_p01.points.csv"}


@pytest.mark.parametrize("command", ["analyze", "track"])
def test_a_second_face_is_added_to_the_first(tmp_path, command):
    for face in (1, 2):
        brow(command, pair(tmp_path / "pair.csv"), "-o", out := tmp_path / "out", "--face", face)
    if command == "track":
        assert set(contents(out)) == {"pair.points.csv", "pair.face2.points.csv"}
        return
    assert starts(out, "AU1") == [1, 2]
    assert table(out, "pair.frames")["face"].tolist() == [1] * 120 + [2] * 120
    add_frown(out / "pair.face2.eaf")
    brow("analyze", tmp_path / "pair.csv", "-o", out, "--face", 1)
    assert table(out, "events").query("action == 'AU4'")["face"].tolist() == [2]
    brow("remove", "pair", "--face", 1, "-o", out)
    assert starts(out, "AU1") == [2]
    assert set(table(out, "pair.frames")["face"]) == {2}


@pytest.mark.parametrize("options", [[], ["--append"]])
def test_an_edited_manifest_is_kept(tmp_path, options):
    (corpus := tmp_path / "pedfe").mkdir()
    for name in ("1_fs_1", "1_fg_1", "2_fs_1"):
        (corpus / f"{name}.avi").touch()
    brow("manifest", "pedfe", corpus, "-o", manifest := tmp_path / "m.csv")
    rows = pd.read_csv(manifest)[:2].assign(label="posed", notes="seen; twice")
    rows.to_csv(manifest, sep=";", index=False)
    edited = manifest.read_text()
    (corpus / "3_fs_1.avi").touch()
    status = brow("manifest", "pedfe", corpus, "-o", manifest, *options)
    assert manifest.read_text() == edited + "pedfe/3_fs_1.avi;3;posed;pedfe;happiness;\n" * len(options)
    assert status == (0 if options else 1)


def test_two_runs_at_once_both_arrive(tmp_path):
    for number in range(8):
        raises(tmp_path / f"batch{number % 2}/p{number}.csv", seed=number)
    script = "import sys, brow_lib.tool.cli as cli; sys.exit(cli.main())"
    command = [sys.executable, "-c", script, "analyze", "-o", "out", "--jobs", "1"]
    runs = [subprocess.Popen([*command, batch], cwd=tmp_path) for batch in ("batch0", "batch1")]
    assert [run.wait() for run in runs] == [0, 0]
    assert len(names(tmp_path / "out")) == len(list(tmp_path.glob("out/*.eaf"))) == 8


def test_the_report_keeps_its_videos(tmp_path, smile_clip):
    brow("analyze", smile_clip, "-o", tmp_path, "--end", 0.5, "--overlay")
    brow("analyze", smile_clip, "-o", tmp_path, "--end", 0.5, "--neutral", 0)
    assert all("single_face.overlay.mp4" in page.read_text() for page in tmp_path.rglob("*.html"))
    assert (tmp_path / "single_face.overlay.mp4").exists()


def test_a_note_on_many_recordings_is_printed_once(corpus, tmp_path, capsys):
    assert brow("analyze", *corpus["path"][:8], "-o", tmp_path, "--jobs", 1) == 0
    assert table(tmp_path, "recordings")["message"].str.contains("learned from this very").sum() == 8
    assert 0 < capsys.readouterr().err.count("learned from this very") <= 4
