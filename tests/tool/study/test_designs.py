"""Study sheets, trials and pairs, on motion whose times are known."""

import json
import shutil

import pandas as pd
import pytest
from faces import face
from studies import add_frown, brow, pair, raises, table

import brow_lib
from brow_lib import BrowError
from brow_lib.io.files import file_digest
from brow_lib.io.points_files import write_points
from brow_lib.simulate.videos import write_scene
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.actions.fitted import measured_f1
from brow_lib.tracking import keeping


def write(path, text):
    path.write_text(text)
    return path


def analyse(folder, sheet=None, trials=None, *inputs):
    files = {
        name: write(folder / f"{name}.txt", text) for name, text in (("manifest", sheet), ("trials", trials)) if text
    }
    return brow_lib.analyze(inputs, folder / "out", jobs=1, **files)


@pytest.fixture
def folder(tmp_path):
    raises(tmp_path / "p01.csv")
    raises(tmp_path / "p02.csv", [2])
    return tmp_path


def test_two_warped_faces_side_by_side(tmp_path, sample_face, monkeypatch):
    left, right = {"raise": [1, 7], "smile": [4]}, {"raise": [1.5, 7.5], "smile": []}
    video = write_scene(tmp_path / "pair.mp4", [(sample_face, left), (sample_face, right)], 10)
    trials = write(tmp_path / "trials.txt", "recording,onset,duration\npair,0.6,2\npair,3.5,2\n")
    brow("analyze", video, "-o", out := tmp_path / "out", "--face", "all", "--trials", trials)
    counts = table(out, "summary").pivot(index="action", columns="face", values="count")
    assert counts.loc[["AU1", "AU2", "brow_raise", "AU4", "AU12"]].to_numpy().tolist() == [
        *[[2, 2]] * 3,
        [0, 0],
        [1, 0],
    ]
    latency = table(out, "trials").set_index(["trial", "face", "action"])["latency"]
    assert latency[[(1, 1, "AU1"), (1, 2, "AU1"), (2, 1, "AU12")]].tolist() == pytest.approx([0.4, 0.9, 0.5], abs=0.1)
    together = table(out, "synchrony").set_index("action").loc["brow_raise"]
    assert (together["leader"], together["lag"]) == (1, pytest.approx(0.5, abs=0.1))

    monkeypatch.setattr(keeping, "read_tracks", None)  # a sheet with a row for each person needs no second decoding
    named = analyse(tmp_path, "path,subject,face\npair.mp4,anna,1\npair.mp4,ben,2\n")
    assert named.recordings[["face", "subject", "status"]].to_numpy().tolist() == [[1, "anna", "ok"], [2, "ben", "ok"]]


@pytest.mark.parametrize("clip", ["c29", "c38", "c45"])
@pytest.mark.slow
def test_natural_pairs_are_two_people(shared, clip):
    rows = brow_lib.analyze(next((shared / "natural").rglob(f"{clip}.*")), face="all", jobs=1).recordings
    assert rows["face"].tolist() == [1, 2]
    assert (rows["tracked_share"] > 0.5).all()


def test_everyone_in_an_openface_file(tmp_path):
    result = brow_lib.analyze(pair(tmp_path / "pair.csv"), face="all")
    assert result.synchrony.set_index("action").loc["AU1", "lag"] == pytest.approx(1, abs=0.05)
    assert brow("track", tmp_path / "pair.csv", "-o", tmp_path / "out", "--face", "all") == 0
    assert len(list(tmp_path.glob("out/*.points.csv"))) == 2


def test_a_sheets_columns_are_carried_and_stay(folder):
    analyse(folder, "path;subject;Group;dose;count\np01.csv;007;=a;1,5;3\np02.csv;008;b;2;4\n")
    brow("analyze", folder / "p01.csv", "-o", folder / "out", "--end", 7)
    for name in ("recordings", "summary"):
        rows = pd.read_csv(folder / f"out/{name}.csv", dtype={"subject": str}).drop_duplicates("recording")
        assert rows[["subject", "group", "dose"]].to_numpy().tolist() == [["007", "'=a", 1.5], ["008", "b", 2]]
    assert rows["sheet_count"].tolist() == [3, 4]
    assert rows["count"].tolist() == [2, 1]


def test_passages_of_one_file_are_recordings_of_their_own(folder):
    for _ in range(2):
        result = analyse(folder, "path,start,end\np01.csv,0,4\np01.csv,4,8\n", "recording,onset,duration\np01,4.5,2\n")
        assert table(folder / "out", "recordings")["recording"].tolist() == ["p01", "p01_2"]
    assert result.events.query("action == 'AU1'")["start"].tolist() == pytest.approx([1, 5], abs=0.1)
    assert set(result.trials["recording"]) == {"p01_2"}


@pytest.mark.parametrize("neutral", ["", "0.2"])
def test_a_persons_recordings_share_a_resting_face(folder, neutral):
    write_points(face([("raise", 0.1, (-2, -1, 5, 6))]), folder / "held.csv")
    counts = {
        subject: analyse(folder, f"path,subject,neutral\np01.csv,anna,{neutral}\nheld.csv,{subject},\n").recordings[
            "events"
        ][1]
        for subject in ("Anna", "ben")
    }
    assert counts == {"Anna": 2, "ben": 0}


def test_every_bad_row_is_named_before_any_recording_is_read(folder, monkeypatch):
    monkeypatch.setattr(keeping, "read_tracks", None)
    rows = ["p01.csv,a,,", "p03.csv,a,,", "p02.csv,a,left,", "p01.csv,b,,", "p02.csv,,2,-1"]
    with pytest.raises(BrowError) as raised:
        analyse(folder, "\n".join(["path,subject,face,neutral", *rows]))
    for cause in ("3: .*p03.csv does not", "4: the face 'left'", "lines 2, 5", "6: no subject", "6: the neutral"):
        raised.match(cause)
    for row, cause in (("p03,1,2", "no recording 'p03'"), ("p01,soon,2", "'soon'"), ("p01,1,n/a", "its duration")):
        with pytest.raises(BrowError, match=f"line 3: .*{cause}"):
            analyse(folder, None, f"recording,onset,duration\np01,1,2\n{row}\n", folder / "p01.csv")
    assert not (folder / "out/events.csv").exists()


def test_a_stem_that_two_recordings_have_is_refused(folder):
    recordings = [raises(folder / day / "p.csv", [start]) for start, day in enumerate(("day1", "day2"), 1)]
    with pytest.raises(BrowError, match="'p' could be day1_p or day2_p"):
        analyse(folder, None, "recording,onset,duration\np,1,2\n", *recordings)


def test_trials_are_measured_within_the_whole_recording(folder):
    trials = "recording\tonset\tduration\ttrial_type\n" + "".join(
        f"p01.csv\t{onset}\t{duration}\t{kind}\n"
        for onset, duration, kind in (
            (0.5, 2, "dog"),
            (1.6, 0.3, "late"),
            (3, 1.5, "cat"),
            (4.5, 2, "dog"),
            (20, 1, "cat"),
        )
    )
    result = analyse(folder, None, trials, folder / "p01.csv")
    inner = result.trials.query("action == 'AU1'")
    assert inner["count"].astype(float).tolist() == pytest.approx([1, 0, 0, 1, float("nan")], nan_ok=True)
    assert inner["latency"].dropna().tolist() == pytest.approx([0.5, 0.5], abs=0.05)
    assert inner["peak"].tolist()[:3] == pytest.approx([0.1, 0.1, 0], abs=0.01)
    assert inner["ongoing"].tolist()[:3] == ["no", "yes", "no"]
    assert inner["trial_type"].tolist()[:2] == ["dog", "late"]
    course = result.time_courses.set_index(["action", "condition", "time"])["score"]["AU1"]
    assert course["dog", 0.0] < 0.1
    assert course["dog", 1.2] > 0.9
    assert course["cat", 1.2] < 0.1

    add_frown(folder / "out/p01.eaf", 3.5)
    brow("analyze", folder / "p02.csv", "-o", folder / "out")
    assert table(folder / "out", "trials").query("action == 'AU4'")["latency"].dropna().tolist() == [0.5]


def test_each_time_of_a_course_has_the_trials_that_reach_it(folder):
    result = analyse(
        folder,
        None,
        "recording,onset,duration\np01,0.5,1\np01,4,2\np02,1,3\np02,5000,2\n",
        folder / "p01.csv",
        folder / "p02.csv",
    )
    course = result.time_courses.query("action == 'AU1'").set_index("time")
    assert course.index.max() == 3
    assert course.loc[[2.0, 2.1], "people"].tolist() == [2, 1]
    # At 1.7 s, p01's first trial would be in a raise, but has ended. Its second is, and p02's.
    assert course.loc[1.7, "level"] == pytest.approx(0.1, abs=0.01)
    assert "1 of 2 trials lie outside" in result.recordings["message"][1]


def test_trials_can_name_a_recording_of_an_earlier_run(folder):
    analyse(folder, None, None, folder / "p01.csv")
    analyse(folder, None, "recording,onset,duration\np01,0.5,2\np02,1,2\n", folder / "p02.csv")
    assert table(folder / "out", "trials").query("action == 'AU1'")["count"].tolist() == [1, 1]


def test_the_summary_tells_none_from_unseen(folder):
    rows = pd.read_csv(folder / "p01.csv")
    rows.loc[100:129, rows.columns.str.endswith(("_x", "_y"))] = None
    rows.to_csv(folder / "p01.csv", index=False)
    summary = analyse(folder, None, None, folder / "p01.csv").summary.set_index("action")
    assert set(ACTIONS) < set(summary.index)
    assert summary.loc["AU4", "count"] == 0
    assert pd.isna(summary.loc["AU45", "count"])
    figures = summary.loc["brow_raise", ["count", "seconds_seen", "per_minute", "share", "mean_amplitude"]]
    assert figures.tolist() == pytest.approx([2, 7, 2 * 60 / 7, 2 * 1.55 / 7, 0.1], rel=0.05)


def test_the_record_and_the_methods_say_what_was_done(folder):
    analyse(folder, "path,subject,end\np01.csv,a,7\np02.csv,b,\n")
    add_frown(folder / "out/p02.eaf")
    brow("analyze", shutil.copy(folder / "p01.csv", folder / "p03.csv"), "-o", folder / "out")
    record = json.loads((folder / "out/run.json").read_text())
    first, second, _ = record["recordings"]
    assert (first["sha256"], first["settings"]["end"], first["elan"]) == (file_digest(folder / "p01.csv"), 7, None)
    assert second["elan"]["sha256"] == file_digest(folder / "out/p02.eaf")
    assert second["manifest"]["sha256"] == file_digest(folder / "manifest.txt")
    for said in (
        brow_lib.__version__,
        "end = 7.0 (1 face)",
        "1 of 11 events (9.1%) were checked",
        "0 were left as found, 0 changed, 1 added",
        f"inner brow raise (AU1) {measured_f1('AU1', with_appearance=True):.2f}",
    ):
        assert said in record["methods"]
    assert "blink" not in record["methods"]
