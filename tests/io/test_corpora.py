"""Small trees in each corpus's layout, as docs/inputs.md describes it."""

from pathlib import Path

import numpy as np
import pytest
from faces import RAISE, face, landmark_table

from brow_lib import track
from brow_lib.core.errors import InputError
from brow_lib.core.points import LANDMARKS_68
from brow_lib.io.manifests import read_manifest
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.cli import main
from brow_lib.tool.formats.marks import read_annotations


def listed(corpus, folder, files, *options):
    for name, text in files.items():
        (folder / corpus / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / corpus / name).write_text(text)
    assert main(["manifest", corpus, str(folder / corpus), "-o", str(folder / "m.csv"), *options]) == 0
    return read_manifest(folder / "m.csv")


def marks(row, rate, seconds=4):
    events = read_annotations(Path(row["annotations"]), face(seconds=seconds, rate=rate), ACTIONS)
    return [(event.action, round(event.start * rate), round(event.end * rate)) for event in events], events


def test_pedfe(tmp_path):
    rows = listed(
        "pedfe", tmp_path, dict.fromkeys(["a/57_ss_1.avi", "a/2_fg_10.avi", "a/._2_fg_10.avi", "table.csv"], "")
    )
    assert rows[["subject", "label", "emotion"]].to_numpy().tolist() == [
        ["2", "spontaneous", "happiness"],
        ["57", "posed", "surprise"],
    ]


def test_mmi(tmp_path):
    markers = "".join(
        f'<Marker Type="{kind}" Frame="{frame}"/>' for kind, frame in ((0, 1), (1, 11), (2, 21), (3, 41), (0, 51))
    )
    units = "".join(f'<ActionUnit Number="{number}">{markers}</ActionUnit>' for number in ("1", "2L", "25", "AD19"))
    coded = '<session><track view="0"><annotation filename="S001-003-oao_aucs.xml"/></track></session>'
    files = {
        "Sessions/7/session.xml": coded,
        "Sessions/7/S001-003.avi": "",
        "Sessions/7/S001-003-oao_aucs.xml": f"<ActionUnitCoding>{units}</ActionUnitCoding>",
        "Sessions/8/session.xml": '<session><subject id="2"/><track view="1"/></session>',
        "Sessions/8/S002-001.avi": "",
    }
    rows = listed("mmi", tmp_path, files)
    assert rows[["subject", "label", "view"]].to_numpy().tolist() == [["S001", "posed", "0"], ["2", "posed", "1"]]
    spans, events = marks(rows.iloc[0], 25)
    assert spans == [("AU1", 10, 50), ("AU2", 10, 50), ("AU25", 10, 50)]
    assert rows["annotations"][1] == ""
    assert events[0].phases == (("onset", 0.4, 0.8), ("apex", 0.8, 1.6), ("offset", 1.6, 2.0))


def test_ck_with_frames_or_with_landmarks_alone(tmp_path):
    original = face([RAISE], 1.5, names=LANDMARKS_68)
    numbered = landmark_table(original).to_numpy().reshape(-1, 2, 68)
    files = {
        f"Landmarks/S005/001/S005_001_{number:08}_landmarks.txt": "\n".join(
            f"   {x:.7e}   {y:.7e}" for x, y in points.T
        )
        for number, points in enumerate(numbered, 1)
    }
    files["FACS/S005/001/S005_001_00000045_facs.txt"] = (
        "   1.0000000e+00   0.0000000e+00\n   2.5000000e+01   3.0000000e+00\n"
    )
    files |= {f"cohn-kanade-images/S010/002/S010_002_0000000{number}.png": "" for number in (1, 2)}
    rows = listed("ck", tmp_path, files)
    assert rows[["subject", "fps"]].to_numpy().tolist() == [["S005", 30], ["S010", 30]]
    assert Path(rows["path"][1]).is_dir()
    assert np.allclose(track(rows["path"][0]).points, original.points, atol=0.01)
    assert marks(rows.iloc[0], 30)[0] == [("AU1", 0, 45), ("AU25", 0, 45)]


def test_disfa_joined_to_uva_nemo(tmp_path):
    def intensities(*runs):
        return "".join(f"{frame},{3 * any(frame in run for run in runs)}\n" for frame in range(1, 401))

    files = {
        "Videos_LeftCamera/LeftVideoSN001_comp.avi": "",
        "Videos_RightCamera/RightVideoSN001_comp.avi": "",
        "ActionUnit_Labels/SN001/SN001_au1.txt": intensities(range(41, 61), range(301, 321)),
        "ActionUnit_Labels/SN001/SN001_au12.txt": intensities(range(51, 81)),
    }
    rows = listed("disfa", tmp_path, files)
    assert rows[["start", "end"]].to_numpy().tolist() == [[1.5, 4.45], [14.5, 16.45]]
    assert "Left" in rows["path"][0]
    assert marks(rows.iloc[0], 20, 5)[0] == [("AU1", 40, 60), ("AU12", 50, 80)]

    details = "header\n" * 5 + "001_deliberate_smile_2.mp4   \t001   \tfemale \t25  \tdeliberate\n"
    files = {"videos/001_deliberate_smile_2.mp4": "", "videos/020_spontaneous_smile_1.mp4": ""}
    rows = listed("uva-nemo", tmp_path, files | {"UvA-NEMO_Smile_Database_File_Details.txt": details}, "--append")
    assert rows[["dataset", "subject", "label", "age"]].to_numpy().tolist()[1:] == [
        ["disfa", "SN001", "spontaneous", ""],
        ["uva-nemo", "001", "posed", "25"],
        ["uva-nemo", "020", "spontaneous", ""],
    ]


@pytest.mark.parametrize("corpus", ["pedfe", "mmi", "ck", "disfa", "uva-nemo"])
def test_a_folder_without_the_corpus(tmp_path, capsys, corpus):
    assert main(["manifest", corpus, str(tmp_path), "-o", str(tmp_path / "m.csv")]) == 1
    assert f"no recordings of {corpus}" in capsys.readouterr().err
    assert not (tmp_path / "m.csv").exists()


def test_actions_are_read_as_coders_write_them_and_never_dropped_unread(tmp_path):
    (tmp_path / "a.csv").write_text("action,start,end\nau 01,0,1\nL12B,1,2\n4,2,3\nAU38,0,1\n")
    assert [event.action for event in read_annotations(tmp_path / "a.csv", face(), ACTIONS)] == ["AU1", "AU4", "AU12"]
    (tmp_path / "a.csv").write_text("action,start,end\nAU1+2,0,1\n")
    with pytest.raises(InputError, match=r"line 2: 'AU1\+2' is not an action"):
        read_annotations(tmp_path / "a.csv", face(), ACTIONS)


def test_ck_frames_of_many_people_in_one_folder_are_refused(tmp_path, capsys):
    for name in ("S005_001_00000001", "S005_001_00000002", "S010_002_00000001", "S010_002_00000002"):
        (tmp_path / f"{name}.png").touch()
    assert main(["manifest", "ck", str(tmp_path), "-o", str(tmp_path / "m.csv")]) == 1
    assert "its own folder" in capsys.readouterr().err
    with pytest.raises(InputError, match="2 sequences"):
        track(tmp_path, fps=30)
