"""Notebook 10 with each mix of a user's inputs. Its cells run in this process, without those that use no input."""

import shutil
from functools import partial
from itertools import product

import matplotlib.pyplot as plt
import nbformat
import pytest
from conftest import ROOT
from studies import raises

import brow_lib
from brow_lib import BrowError, simulate
from brow_lib.io.files import file_digest
from brow_lib.tracking import keeping

pytestmark = pytest.mark.slow

INPUTS = {"FOLDER": "interviews", "PAIRS": "pairs", "SHEET": "sheet.csv", "TRIALS": "trials.csv"}


@pytest.fixture(scope="module", autouse=True)
def examples_are_made_once(tmp_path_factory):
    folder, write_scene, read_tracks, tracked = (
        tmp_path_factory.mktemp("scenes"),
        simulate.write_scene,
        keeping.read_tracks,
        {},
    )

    def written(path, *scene, **length):
        if not (folder / path.name).exists():
            write_scene(folder / path.name, *scene, **length)
        return shutil.copy(folder / path.name, path)

    def read(path, *options):
        if (key := file_digest(path)) not in tracked:
            tracked[key] = read_tracks(path, *options)
        return tracked[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(simulate, "write_scene", written)
        patch.setattr(keeping, "read_tracks", read)
        patch.setattr(brow_lib, "analyze", partial(brow_lib.analyze, jobs=1))
        yield


@pytest.fixture
def yours(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT / "notebooks")
    folder = tmp_path / "yours"
    for name in ("interviews", "pairs"):
        (folder / name).mkdir(parents=True)
    raises(folder / "interviews/ann.csv")
    raises(folder / "pairs/both.csv", seed=1)
    (folder / "sheet.csv").write_text("path,subject\ninterviews/ann.csv,ann\n")
    (folder / "trials.csv").write_text("recording,onset,duration,condition\nann,0.5,2,joke\nann,4.5,2,bang\n")
    return folder


def run(folder, **inputs):
    """The notebook's variables after its last cell. It must leave the user's files as they were."""

    def contents():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    before, names = contents(), {}
    cells = nbformat.read("10_your_own_data.ipynb", 4).cells
    try:
        for cell in (cell for cell in cells if cell.cell_type == "code" and cell.metadata.get("tags") != ["example"]):
            exec(cell.source.replace("%matplotlib inline", ""), names)
            if cell.metadata.get("tags") == ["parameters"]:
                names |= {name: str(folder / path) for name, path in inputs.items()}
                names["OUTPUT"] = str(folder.with_name("out"))
        return names | {"titles": [axes.get_title() for n in plt.get_fignums() for axes in plt.figure(n).axes]}
    finally:
        plt.close("all")
        if "page" in names:
            names["page"].close()
        assert contents() == before


@pytest.mark.parametrize("given", list(product([False, True], repeat=len(INPUTS))), ids=str)
def test_each_mix_of_inputs_is_used_and_left_as_it_was(yours, given):
    inputs = {name: path for (name, path), is_given in zip(INPUTS.items(), given, strict=True) if is_given}
    if "TRIALS" in inputs and not {"FOLDER", "SHEET"} & set(inputs):
        with pytest.raises(BrowError, match="give SHEET or FOLDER"):
            run(yours, **inputs)
        return
    found = run(yours, **inputs)
    has_experiment = bool({"SHEET", "TRIALS"} & set(inputs))
    assert [found[job].recordings["recording"].tolist() for job in ("interviews", "pairs", "experiment")] == [
        ["ann" if "FOLDER" in inputs else "interview"],
        ["both"] if "PAIRS" in inputs else ["pair"] * 2,
        ["ann"] if has_experiment else ["p01", "p02"],
    ]
    if "TRIALS" in inputs:
        assert found["responses"]["onset"].tolist() == [0.5, 4.5]
    assert ["simulated" in title for title in found["titles"][:2]] == [
        name not in inputs for name in ("FOLDER", "PAIRS")
    ]


@pytest.mark.parametrize("name", INPUTS)
def test_a_mistyped_input_is_named_before_any_work(yours, name):
    with pytest.raises(BrowError, match=f"{name}: there is no file or folder .*mistyped"):
        run(yours, **INPUTS | {name: "mistyped"})
    assert not yours.with_name("out").exists()


@pytest.mark.parametrize("name", ["FOLDER", "PAIRS"])
def test_a_damaged_video_is_named_with_its_cause(yours, name, capsys):
    (yours / INPUTS[name] / "broken.mp4").write_bytes(b"not a video")
    run(yours, **INPUTS)
    assert "broken: " in capsys.readouterr().out
    with pytest.raises(BrowError, match=r"could be analysed.*\nbroken: "):
        run(yours, **{name: f"{INPUTS[name]}/broken.mp4"})
