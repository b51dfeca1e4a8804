"""Notebook 10 with each mix of a user's inputs. Its cells run in this process."""

import nbformat
import pytest
from conftest import ROOT
from studies import pair, raises

from brow_lib import BrowError

INPUTS = {"FOLDER": "interviews", "SHEET": "sheet.csv", "TRIALS": "trials.csv"}


@pytest.fixture
def yours(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT / "notebooks")
    folder = tmp_path / "yours"
    (folder / "interviews").mkdir(parents=True)
    raises(folder / "interviews/ann.csv")
    pair(folder / "both.csv")
    (folder / "sheet.csv").write_text("path,subject\ninterviews/ann.csv,ann\n")
    (folder / "trials.csv").write_text("recording,onset,duration,condition\nann,0.5,2,joke\nann,4.5,2,bang\n")
    return folder


def run(folder, face=None, **inputs):
    """The notebook's analysis after its last cell. It must leave the user's files as they were."""

    def contents():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    before, names = contents(), {}
    try:
        for cell in nbformat.read("10_your_own_data.ipynb", 4).cells:
            if cell.cell_type == "code":
                exec(cell.source.replace("%matplotlib inline", ""), names)
            if cell.metadata.get("tags") == ["parameters"]:
                names |= {name: str(folder / path) for name, path in inputs.items()}
                names |= {"OUTPUT": str(folder.with_name("out")), "FACE": face}
        return names["analysis"]
    finally:
        assert contents() == before


@pytest.mark.parametrize("given", [["FOLDER"], ["SHEET"], ["FOLDER", "TRIALS"], ["SHEET", "TRIALS"]], ids=str)
def test_each_mix_of_inputs_is_used_and_left_as_it_was(yours, given):
    analysis = run(yours, **{name: INPUTS[name] for name in given})
    assert analysis.recordings["recording"].tolist() == ["ann"]
    assert ("subject" in analysis.recordings) == ("SHEET" in given)
    responses = analysis.trials.query("action == 'AU1' and count > 0")
    assert responses["onset"].tolist() == ([0.5, 4.5] if "TRIALS" in given else [])


@pytest.mark.parametrize("given", [["FOLDER", "SHEET"], ["TRIALS"]], ids=str)
def test_a_mix_that_names_no_one_study_is_refused(yours, given):
    with pytest.raises(BrowError):
        run(yours, **{name: INPUTS[name] for name in given})


def test_a_pair_is_two_faces(yours):
    assert run(yours, face="all", FOLDER="both.csv").recordings["face"].tolist() == [1, 2]


@pytest.mark.parametrize("inputs", [{"SHEET": "mistyped"}, {"FOLDER": "interviews", "TRIALS": "mistyped"}], ids=str)
def test_a_mistyped_table_is_named_before_any_work(yours, inputs):
    with pytest.raises(BrowError, match="mistyped: no such file"):
        run(yours, **inputs)
    assert not list(yours.with_name("out").glob("*.csv"))


def test_a_mistyped_folder_and_a_damaged_video_are_named_with_their_cause(yours):
    (yours / "interviews/broken.mp4").write_bytes(b"not a video")
    assert run(yours, FOLDER="interviews").recordings["status"].tolist() == ["ok", "failed"]
    assert "no such file" in run(yours, FOLDER="mistyped").recordings["message"].item()
