import os
import subprocess
import sys
from pathlib import Path

import pytest
from faces import RAISE, face
from media import counter, write_video

from brow_lib import analyze
from brow_lib.core.errors import BrowError
from brow_lib.io.downloads import face_model
from brow_lib.io.points_files import write_points
from brow_lib.io.video import Video
from brow_lib.tool.formats.elan import read_elan
from brow_lib.tool.formats.folders import find_recordings


def found_among(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return {name: path.relative_to(folder).as_posix() for name, path in find_recordings([folder]).items()}


def test_names_are_stems_made_unique(tmp_path):
    for name in (
        "007.mp4",
        "a/x.mp4",
        "b/x.mp4",
        "b/y.mp4",
        "b/y.csv",
        "z.points.csv",
        ".hidden.mp4",
        "out/old.mp4",
        "notes.docx",
        "shots/1.png",
        "shots/2.png",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert set(find_recordings([tmp_path, tmp_path / "007.mp4"], tmp_path / "out")) == {
        "007",
        "a_x",
        "b_x",
        "y.mp4",
        "y.csv",
        "z",
        "shots",
    }


def test_notes_among_frames_do_not_hide_them(tmp_path):
    files = {"p01/1.png": "", "p01/2.png": "", "p01/notes.csv": "take,remark\n1,good\n"}
    assert found_among(tmp_path, files) == {"p01": "p01"}


def test_figures_beside_a_table_of_faces_are_no_recording(tmp_path):
    files = {"p01.csv": "frame,timestamp,success\n", "fig1.png": "", "fig2.png": ""}
    assert found_among(tmp_path, files) == {"p01": "p01.csv"}


def test_footage_beside_its_own_points_counts_once(tmp_path):
    names = ["a.mp4", "a.points.csv", "b/1.png", "b/2.png", "b.points.csv", "c.points.csv"]
    assert found_among(tmp_path, dict.fromkeys(names, "")) == {"a": "a.mp4", "b": "b", "c": "c.points.csv"}


def test_sheets_and_earlier_results_are_no_recordings(tmp_path):
    files = {"a.mp4": "", "Study 2.csv": "Path;Subject\n", "stimuli.tsv": "recording\tonset\tduration\n"}
    files |= dict.fromkeys(["old/.brow/lock", "old/a.frames.csv", "old/earlier/b.points.csv"], "")
    assert found_among(tmp_path, files) == {"a": "a.mp4"}


def test_the_home_folder_may_be_written_as_a_tilde(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "a.mp4").touch()
    assert find_recordings(["~"]) == {"a": tmp_path / "a.mp4"}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names and links")
def test_odd_entries_of_a_folder_do_not_stop_the_others(tmp_path, monkeypatch):
    (closed := tmp_path / "in/closed").mkdir(parents=True)
    (tmp_path / "in/loop.mp4").symlink_to("loop.mp4")
    (tmp_path / "in/up").symlink_to("..")
    write_points(face([RAISE]), tmp_path / "in" / os.fsdecode(b"caf\xe9.csv"))
    listing = Path.iterdir

    def guarded(folder):  # permissions do not bind a test that runs as root
        if folder == closed:
            raise PermissionError(13, "Permission denied")
        return listing(folder)

    monkeypatch.setattr(Path, "iterdir", guarded)
    rows = analyze(tmp_path / "in", tmp_path / "out", jobs=1).recordings.set_index("recording")
    assert rows["status"].to_dict() == {"café": "ok", "closed": "failed", "loop": "failed"}
    assert "Permission denied" in rows["message"]["closed"]
    assert "link" in rows["message"]["loop"]
    assert len(read_elan(tmp_path / "out/café.eaf").events(["AU1"])) == 1
    video = write_video(tmp_path / "a.mp4", [counter(0)]).rename(tmp_path / os.fsdecode(b"caf\xe9.mp4"))
    assert len(list(Video(video))) == 1


def test_a_failed_download_shows_the_reason_that_pip_gives(tmp_path, monkeypatch):
    said = "WARNING: Retrying after ProxyError('Cannot connect to proxy.')\nERROR: No matching distribution found\n"
    monkeypatch.setenv("BROW_DOWNLOADS", str(tmp_path))
    monkeypatch.setattr(subprocess, "run", lambda command, **_: subprocess.CompletedProcess(command, 1, "", said))
    with pytest.raises(BrowError, match="Cannot connect to proxy"):
        face_model("face_landmark")
