import errno
import re
import shutil
from itertools import pairwise

import numpy as np
import pandas as pd
import pympi
import pytest
from faces import RAISE, face
from studies import brow, contents, table

import brow_lib
from brow_lib.core import limits
from brow_lib.core.errors import InputError
from brow_lib.io.points_files import write_points
from brow_lib.io.video import Video
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.formats.elan import read_elan
from brow_lib.tracking import keeping


@pytest.fixture
def folder(tmp_path):
    write_points(face([RAISE]), tmp_path / "in/raise.csv")
    write_points(face(), tmp_path / "in/still.csv")
    return tmp_path


def test_a_bad_input_fails_alone(folder, capsys):
    (folder / "in/empty.mp4").touch()
    assert brow("analyze", folder / "in", "-o", folder / "out") == 1
    assert capsys.readouterr().err == f"{folder / 'in/empty.mp4'}: the file is empty. Copy or export it again\n"
    assert set(contents(folder / "out")) == {
        "recordings.csv",
        "events.csv",
        "segments.csv",
        "summary.csv",
        "run.json",
        "report.html",
        "raise.frames.csv",
        "still.frames.csv",
        "raise.eaf",
        "still.eaf",
    }
    recordings = table(folder / "out", "recordings").set_index("recording")
    assert recordings["status"].to_dict() == {"empty": "failed", "raise": "ok", "still": "ok"}
    assert recordings.loc["still", ["verdict", "reason"]].tolist() == ["undetermined", "no facial expression was seen"]
    assert recordings["p_spontaneous"].between(0, 1).to_dict() == {"empty": False, "raise": True, "still": False}
    assert sorted(table(folder / "out", "events")["action"]) == ["AU1", "AU2"]


def test_no_events_still_gives_the_header(folder):
    assert brow("analyze", folder / "in/still.csv", "-o", folder / "out") == 0
    events = table(folder / "out", "events")
    required = (
        "recording action start apex_start apex_end end amplitude peak_speed asymmetry p_spontaneous verdict side"
    )
    assert events.empty
    assert set(required.split()) <= set(events)


@pytest.mark.parametrize(
    "wrong", [["--fps", "0"], ["--fps", "nan"], ["--start", "3", "--end", "1"], ["--face", "0"], ["--tracker", "x"]]
)
def test_wrong_usage_is_status_2(folder, wrong):
    with pytest.raises(SystemExit) as stop:
        brow("analyze", folder / "in", "-o", folder / "out", *wrong)
    assert stop.value.code == 2
    assert not (folder / "out").exists()


def test_a_time_range_keeps_the_recordings_clock(smile_clip):
    part = brow_lib.track(smile_clip, start=1, end=2)
    assert (part.times[0], part.times[-1], part.frames[0]) == (1, 2, 30)


def test_a_video_and_its_points_file_give_the_same_result(tmp_path, smile_clip):
    assert brow("track", smile_clip, "-o", tmp_path) == 0
    video, points = brow_lib.analyze(smile_clip), brow_lib.analyze(tmp_path / "single_face.points.csv")
    assert video.events.query("action == 'AU12'")["start"].tolist() == pytest.approx([0.45], abs=0.15)
    pd.testing.assert_frame_equal(video.events, points.events, check_exact=True)
    pd.testing.assert_frame_equal(
        video.recordings.drop(columns="path"), points.recordings.drop(columns="path"), check_exact=True
    )


def test_overlay_and_the_link_to_the_video(tmp_path, smile_clip):
    shutil.copy(smile_clip, video := tmp_path / "a smile 50%.mp4")
    brow_lib.analyze(video, tmp_path / "plain")
    assert not re.search("<img|<video|https?:", (tmp_path / "plain/report.html").read_text())
    assert [place.resolve() for place in read_elan(tmp_path / "plain/a smile 50%.eaf").media] == [video, video]
    brow_lib.analyze(video, tmp_path / "out", overlay=True)
    frames = list(Video(tmp_path / "out/a smile 50%.overlay.mp4"))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(72) / 30, abs=1e-3)
    x, y = brow_lib.track(video).points[40, 8].round().astype(int)
    assert frames[40].rgb()[y, x].argmax() == 1  # a green dot on the lip corner


def test_each_frames_scores_are_written_and_returned(folder):
    frames = brow_lib.analyze(folder / "in", folder / "out", jobs=1).frames.set_index("recording").loc["raise"]
    pd.testing.assert_frame_equal(frames.reset_index(drop=True), table(folder / "out", "raise.frames"))
    assert list(frames)[:7] == ["frame", "time", "face", "confidence", "yaw", "pitch", "roll"]
    assert frames["frame"].tolist() == list(range(120))
    assert frames["AU45"].isna().all()
    assert frames.loc[frames["AU1"] >= 0.5, "time"].agg(["min", "max"]).tolist() == pytest.approx([1.2, 2.5], abs=0.2)
    assert len(brow_lib.analyze(folder / "in/raise.csv").frames) == 120


def test_names_stay_text(folder):
    name = "=1+1<img src=x onerror=alert(1)>&'\""
    (folder / "in/raise.csv").rename(folder / f"in/{name}.csv")
    brow_lib.analyze(folder / "in", folder / "out", jobs=1)
    assert "<img" not in (folder / "out/report.html").read_text()
    assert set(table(folder / "out", "events")["recording"]) == {f"'{name}"}
    assert len(read_elan(folder / f"out/{name}.eaf").events(ACTIONS)) == 2


def test_an_input_is_never_overwritten(folder, capsys):
    for command, name in (("analyze", "events.csv"), ("track", "a.points.csv")):
        shutil.copy(folder / "in/raise.csv", folder / name)
        assert brow(command, folder / name, "-o", folder) == 1
        assert (folder / name).read_bytes() == (folder / "in/raise.csv").read_bytes()
        assert "would overwrite this input" in capsys.readouterr().err


def test_results_beside_their_inputs_are_not_read_back(folder):
    first = brow_lib.analyze(folder / "in", folder / "in", jobs=1)
    assert brow_lib.analyze(folder / "in", folder / "in", jobs=1).recordings.equals(first.recordings)


def test_a_full_disk_leaves_the_earlier_result_whole(folder, monkeypatch, capsys):
    def fill(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    brow("analyze", folder / "in/still.csv", "-o", folder / "out")
    before = contents(folder / "out")
    monkeypatch.setattr("brow_lib.tool.study.keeping.write_index", fill)
    assert brow("analyze", folder / "in", "-o", folder / "out") == 1
    assert contents(folder / "out") == before
    assert "No space left" in capsys.readouterr().err


def test_finished_work_is_kept_by_content_and_settings(tmp_path, smile_clip, monkeypatch):
    tracked, read_track = [], keeping.read_tracks
    monkeypatch.setattr(keeping, "read_tracks", lambda *arguments: tracked.append(1) or read_track(*arguments))
    video = shutil.copy(smile_clip, tmp_path / "smile.mp4")
    model = brow_lib.load_model()
    other_model = type(model)({"ten points": model.heads["ten points"]})
    first = brow_lib.analyze(video, tmp_path / "out")
    video = video.rename(tmp_path / "renamed.mp4")
    assert (
        brow_lib.analyze(tmp_path / "renamed.mp4", tmp_path / "out", model=other_model).recordings["model"][0]
        == "ten points"
    )
    assert len(tracked) == 1
    brow_lib.analyze(video, tmp_path / "out", end=2)
    assert len(tracked) == 2
    for kept in (tmp_path / "out").rglob("*.npz"):
        kept.write_bytes(kept.read_bytes()[:100])
    assert brow_lib.analyze(video, tmp_path / "out", model="shipped").events.equals(first.events)


def test_elan_file_is_well_formed(folder):
    result = brow_lib.analyze(folder / "in/raise.csv", folder / "out")
    document, event = pympi.Eaf(str(folder / "out/raise.eaf")), result.events.query("action == 'AU1'").iloc[0]
    assert {"AU1", "AU1 phases", "AU12", "AU12 phases"} <= set(document.get_tier_names())
    assert document.get_annotation_data_for_tier("AU1") == [
        (round(event["start"] * 1000), round(event["end"] * 1000), "both")
    ]
    phases = document.get_annotation_data_for_tier("AU1 phases")
    assert [text for *_, text in phases] == ["onset", "apex", "offset"]
    assert all(a[1] == b[0] for a, b in pairwise(phases))
    again = brow_lib.analyze(folder / "out/raise.eaf", folder / "again")
    pd.testing.assert_frame_equal(again.events, result.events, atol=0.002)


def correct(path):
    document = pympi.Eaf(str(path))
    for tier in ("AU1", "AU1 phases", "AU2", "AU2 phases"):
        document.remove_all_annotations_from_tier(tier)
    document.add_annotation("AU1", 1000, 1200, "both")
    document.add_annotation("AU1 phases", 1000, 1200, "Onset")
    document.add_annotation("AU2", 800, 3000, "")
    document.to_file(str(path))


@pytest.mark.parametrize(
    ("given", "output"), [("in/raise.csv", "out"), ("out/raise.eaf", "out"), ("out/raise.eaf", "new")]
)
def test_corrections_are_measured_and_never_overwritten(folder, given, output):
    brow_lib.analyze(folder / "in/raise.csv", folder / "out")
    correct(elan := folder / "out/raise.eaf")
    corrected = elan.read_bytes()
    outer, inner = brow_lib.analyze(folder / given, folder / output).events.to_dict("records")
    assert (inner["start"], inner["end"], inner["amplitude"]) == (1, 1.2, pytest.approx(0.05, abs=0.005))
    assert (outer["start"], outer["end"], outer["apex_start"]) == (0.8, 3, pytest.approx(1.4, abs=0.08))
    assert elan.read_bytes() == corrected


def test_someone_elses_elan_file_is_left_alone(folder):
    document = pympi.Eaf()
    document.add_annotation("default", 0, 500, "hello")
    document.to_file(str(elan := folder / "in/raise.eaf"))
    transcript = elan.read_bytes()
    result = brow_lib.analyze(folder / "in/raise.csv", folder / "in")
    assert elan.read_bytes() == transcript
    assert len(result.events) == 2
    assert "left as it is" in result.recordings["message"][0]


def elan_text(doctype="", text="apex"):
    slots = "".join(
        f'<TIME_SLOT TIME_SLOT_ID="t{n}" {value}/>'
        for n, value in enumerate(['TIME_VALUE="100"', "", 'TIME_VALUE="900"'])
    )
    marks = "".join(
        f'<ANNOTATION><ALIGNABLE_ANNOTATION TIME_SLOT_REF1="t{n}" TIME_SLOT_REF2="t{n + 1}">'
        f"<ANNOTATION_VALUE>{value}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>"
        for n, value in enumerate(["onset", text])
    )
    header = '<HEADER><MEDIA_DESCRIPTOR MEDIA_URL="file:///a.mp4" TIME_ORIGIN="2000"/></HEADER>'
    body = f'<TIME_ORDER>{slots}</TIME_ORDER><TIER TIER_ID="AU4 phases">{marks}</TIER>'
    return f"{doctype}<ANNOTATION_DOCUMENT>{header}{body}</ANNOTATION_DOCUMENT>"


def test_time_origin_and_unaligned_times(tmp_path):
    (tmp_path / "a.eaf").write_text(elan_text())
    (event,) = read_elan(tmp_path / "a.eaf").events(ACTIONS)
    assert (event.action, event.phases) == ("AU4", (("onset", 2.1, 2.5), ("apex", 2.5, 2.9)))


def test_bad_elan_files_are_refused(tmp_path, monkeypatch):
    (tmp_path / "secret").write_text("apex")
    entity = f'<!DOCTYPE a [<!ENTITY x SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
    for text, cause in (
        (elan_text(entity, "&x;"), "entities"),
        (elan_text(text="apx"), "'apx'"),
        (elan_text()[:99], "not readable"),
    ):
        (tmp_path / "a.eaf").write_text(text)
        with pytest.raises(InputError, match=cause):
            read_elan(tmp_path / "a.eaf").events(ACTIONS)
    monkeypatch.setattr(limits, "XML_BYTES", 10)
    with pytest.raises(InputError, match="the limit"):
        read_elan(tmp_path / "a.eaf")
