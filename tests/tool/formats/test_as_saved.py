"""Files as programs and people really leave them."""

import gzip

import pandas as pd
import pytest
from faces import RAISE, intensity_table, openface_table
from studies import raises

import brow_lib
from brow_lib import BrowError
from brow_lib.io import downloads
from brow_lib.tool.compare.agreement_inputs import read_coded
from brow_lib.tool.formats.elan_text import read_elan_text
from brow_lib.tool.formats.folders import find_recordings
from brow_lib.tool.formats.trials_files import read_trials


def analysed(table, path, index=False, **options):
    table.to_csv(path, index=index)
    return brow_lib.analyze(path, jobs=1, **options)


def test_openfaces_own_folder_and_a_bids_folder(tmp_path):
    openface_table([RAISE]).to_csv(tmp_path / "x.csv", index=False)
    (tmp_path / "x.avi").touch()
    (tmp_path / "participants.tsv").write_text("participant_id\tage\nsub-01\t30\n")
    (tmp_path / "sub-01_scans.tsv").write_text("filename\tacq_time\nx.avi\tn/a\n")
    assert find_recordings([tmp_path]) == {"x": tmp_path / "x.csv"}


def test_a_compressed_points_file(tmp_path):
    plain = raises(tmp_path / "p01.points.csv")
    (tmp_path / "in").mkdir()
    (packed := tmp_path / "in/p01.points.csv.gz").write_bytes(gzip.compress(plain.read_bytes()))
    pd.testing.assert_frame_equal(brow_lib.analyze(tmp_path / "in").events, brow_lib.analyze(plain).events)
    packed.write_bytes(packed.read_bytes()[:2000])
    assert "cut short" in brow_lib.analyze(packed).recordings["message"][0]


def test_the_rows_that_libreface_deletes_are_gaps(tmp_path):
    rows = intensity_table("libreface", (6.0, 6.4, 7.2, 7.8), seconds=20)
    kept = rows[rows["frame_idx"].between(150, 299) | (rows["frame_idx"] >= 540)]
    row = analysed(kept, tmp_path / "a.csv").recordings.iloc[0]
    assert row[["duration", "tracked_share", "events"]].tolist() == pytest.approx([20, 7 / 20, 1], abs=0.01)


def test_openface_3_on_single_pictures_of_two_people(tmp_path):
    left, right = (intensity_table("openface3", (t, t + 0.4, t + 1.2, t + 1.8), seconds=10) for t in (1, 5))
    right = right.assign(face_id=1, face_detection="[490.0, 80.0, 690.0, 330.0, 0.99, 150.0]")
    right["action_units"] = right["action_units"].str.replace("[[0.0", "[[0.01")
    rows = pd.concat([left, right]).drop(columns="video_path")
    rows["image_path"] = rows.pop("frame_index").map("frames/{}.png".format)
    result = analysed(rows.sort_values("image_path"), tmp_path / "a.csv", fps=30, face="all")
    assert result.recordings["duration"].tolist() == [10, 10]
    assert result.events["start"].tolist() == pytest.approx([1, 5], abs=0.1)


def test_py_feats_index_beside_its_frame_column(tmp_path):
    rows = intensity_table("py-feat").set_index("frame", drop=False)
    assert analysed(rows, tmp_path / "a.csv", index=True, fps=30).events["action"].tolist() == ["AU12"]


def test_rescaled_intensities_are_remarked_on(tmp_path):
    rows = intensity_table("openface")
    rows[rows.filter(like="_r").columns] /= 5
    assert "no value reaches 1" in analysed(rows, tmp_path / "a.csv").recordings["message"][0]


@pytest.mark.parametrize("line", [21, 221])
def test_a_decimal_comma_among_commas_is_refused_with_its_line(tmp_path, line):
    lines = (path := raises(tmp_path / "a.csv")).read_text().splitlines()
    lines[line - 1] = lines[line - 1].replace(".", ",", 1)
    path.write_text("\n".join(lines))
    with pytest.raises(BrowError, match=f"line {line} has more cells"):
        brow_lib.track(path)


def test_a_cache_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setenv("BROW_DOWNLOADS", str(tmp_path))
    monkeypatch.setattr(downloads, "_download", lambda *_: tmp_path / "a.whl")
    monkeypatch.setattr(downloads, "_unpack", refuse)
    with pytest.raises(BrowError, match=f"{tmp_path}.*BROW_DOWNLOADS"):
        downloads.face_model("face_landmark")


def test_stray_spaces_and_tabs_in_exports_change_nothing(tmp_path):
    (tmp_path / "a.txt").write_text("AU1\t\t1.5\t2.25\t0.75\tleft\u00a0C\t\n  \n", encoding="utf-8")
    [[event]] = (coded.events for coded in read_coded(tmp_path / "a.txt", []))
    assert (event.start, event.end, event.intensity) == (1.5, 2.25, 3)
    [[marked]] = (file.events(["AU1"]) for file in read_elan_text(tmp_path / "a.txt"))  # a comparison keeps no side
    assert marked.side == "left"
    (tmp_path / "a.srt").write_text("1 \n00:00:01,500 --> 00:00:02,000 \nso \n \n")
    assert read_trials(tmp_path / "a.srt").rows[["onset", "duration", "text"]].to_numpy().tolist() == [[1.5, 0.5, "so"]]
