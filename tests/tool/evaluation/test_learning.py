"""A study learns the actions' calibrations from its coder."""

import json

import pandas as pd
import pytest
from faces import face
from measure_learning import strict_coder
from studies import brow, starts, table

import brow_lib
from brow_lib.io.points_files import write_points
from brow_lib.tool.study.editing import change_marks, read_marks
from brow_lib.tool.study.store import Study

STRONG, SLIGHT = (1, 9, 17), (5, 13)


def person(folder, seed):
    sizes = dict.fromkeys(STRONG, 0.12) | dict.fromkeys(SLIGHT, 0.055)
    raises = [("raise", size, (start, start + 0.4, start + 1.1, start + 1.6)) for start, size in sizes.items()]
    write_points(face(raises, seconds=20, seed=seed), path := folder / f"p{seed}.csv")
    return path


def test_a_study_learns_from_checked_time_and_keeps_what_does_not_gain(tmp_path, capsys):
    brow("analyze", *(person(tmp_path, seed) for seed in range(3)), "-o", out := tmp_path / "out")
    file = tmp_path / "actions.json"
    assert brow("train", out, "--recipe", "actions", "-o", file) == 1
    assert "no time has been checked" in capsys.readouterr().err
    for one in (study := Study(out)).faces:
        slight = [mark for mark in read_marks(study, one).marks if mark.action == "AU1" and round(mark.start) in SLIGHT]
        change_marks(study, one, slight, check=[("", 0, 20)])
    assert brow("train", out, "--recipe", "actions", "-o", file) == 0
    report = pd.DataFrame(json.loads(file.read_text())["report"]).set_index("action")
    assert report[["f1_before", "f1_after"]].to_numpy().tolist() == [[0.75, 1], [1, 1]]
    assert report["calibration"].to_dict() == {"AU1": "learned", "AU2": "shipped"}

    brow("analyze", new := person(tmp_path, 9), "-o", out, "--actions", file)
    file.unlink()
    brow("analyze", new, "-o", out, "--end", 19.5)
    assert (starts(out, "AU1", "p9"), starts(out, "AU2", "p9")) == ([1, 9, 17], [1, 5, 9, 13, 17])
    assert "AU1 from 0.75 to 1.00" in json.loads((out / "run.json").read_text())["methods"]
    brow("analyze", new, "-o", out, "--actions", "shipped")
    assert len(starts(out, "AU1", "p9")) == 5


def test_a_manifests_annotations_need_no_label(tmp_path):
    rows = "".join(f"AU1,{start},{start + 1.6}\n" for start in STRONG)
    (tmp_path / "marks.csv").write_text(f"action,start,end\n{rows}")
    manifest = "".join(f"{person(tmp_path, seed).name},s{seed},marks.csv\n" for seed in range(3))
    (tmp_path / "m.csv").write_text(f"path,subject,annotations\n{manifest}")
    assert brow("evaluate", tmp_path / "m.csv", "--recipe", "actions", "-o", tmp_path / "out") == 0
    row = table(tmp_path / "out", "actions").iloc[0]
    assert row[["action", "people", "marks", "f1_before", "f1_after"]].tolist() == ["AU1", 3, 9, 0.75, 1]


def test_a_file_that_holds_no_calibrations_is_refused(tmp_path):
    with pytest.raises(brow_lib.BrowError, match="not a file from"):
        brow_lib.analyze(path := person(tmp_path, 0), actions=path)


@pytest.mark.slow
def test_ten_checked_minutes_remove_half_of_the_disagreements_on_other_people():
    total = strict_coder(seed=0, other_people=6).sum(numeric_only=True)
    assert total["after"] <= total["before"] / 2
