"""Running the notebooks: any can be opened first, and unchanged work is skipped. These use three tiny ones."""

import runpy
import shutil
from contextlib import chdir
from dataclasses import asdict
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from conftest import ROOT

from brow_lib.core.errors import BrowError
from brow_lib.experiment import Experiment
from brow_lib.experiment.results import code_cells
from brow_lib.papers.cohn2004 import SmileSettings
from brow_lib.papers.valstar2006 import BrowSettings

TESTS = Path(__file__).parent
reproduce = runpy.run_path(str(TESTS.parent / "scripts/reproduce.py"))["main"]

OPENING = """import pandas as pd
from brow_lib.experiment import Experiment
experiment = Experiment(MANIFEST, RESULTS, "part", PEOPLE, SEED)
"""
COUNT = 'experiment.save_table("count", pd.DataFrame({"n": [len(experiment.clips) + SEED]}))'
DOUBLE = 'experiment.save_table("double", 2 * experiment.load_table("count", made_by="01_count"))'


def write_notebook(name, code):
    defaults = 'MANIFEST = ""\nRESULTS = ""\nPEOPLE = 0\nSEED = 0\nSMOOTHING_FRAMES = 5'
    parameters = nbformat.v4.new_code_cell(defaults, metadata={"tags": ["parameters"]})
    kernel = {"name": "python3", "language": "python", "display_name": "Python"}
    cells = [parameters, nbformat.v4.new_code_cell(code)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), f"notebooks/{name}.ipynb")


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(TESTS / "format1/tracks", "data/pedfe/tracks")
    shutil.copy(TESTS / "format1/manifest.csv", "data/pedfe")
    Path("notebooks").mkdir()
    write_notebook("01_count", OPENING + COUNT)
    write_notebook("02_double", OPENING + DOUBLE)
    write_notebook("03_apart", "pass")
    return tmp_path


def run_in_process(notebook, executed, parameters):
    """As `run_notebook`, without the seconds that a kernel takes to start."""
    defaults, code = (cell.source for cell in nbformat.read(notebook, 4).cells)
    exec(defaults, names := {})
    names |= {name: str(value.absolute()) if isinstance(value, Path) else value for name, value in parameters.items()}
    with chdir(notebook.parent):
        exec(code, names)
    executed.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(notebook, executed)


@pytest.fixture
def rerun(project, capsys, monkeypatch):
    """`make reproduce`, giving the numbers of the notebooks that it ran."""
    monkeypatch.setattr("brow_lib.experiment.results.run_notebook", run_in_process)

    def ran(*arguments):
        capsys.readouterr()
        reproduce(list(arguments))
        lines = capsys.readouterr().out.splitlines()[:-1]
        return [int(line[:2]) for line in lines if not line.endswith("unchanged")]

    return ran


def number_in(table):
    return pd.read_csv(table)["n"].item()


def test_only_what_a_change_reaches_is_run_again(rerun, monkeypatch):
    assert rerun() == [1, 2, 3]
    assert rerun() == []
    write_notebook("01_count", OPENING + COUNT + "  # the same result")
    assert rerun() == [1]
    write_notebook("01_count", OPENING + COUNT.replace("+ SEED", "+ 1"))
    assert rerun() == [1, 2]
    Path("results/part/double.csv").write_text("n\n0\n")
    assert rerun() == [2]
    assert number_in("results/part/double.csv") == 42
    Path("data/measured.csv").write_text("new")
    assert rerun() == [1, 2, 3]
    shutil.copy("data/pedfe/tracks/1_fg_1.track.npz", "data/pedfe/tracks/1_fs_1.track.npz")
    assert rerun() == [1, 2, 3]
    monkeypatch.setattr("brow_lib.experiment.results.code_digest", lambda *_: "another library")
    assert rerun() == [1, 2, 3]


def test_other_settings_and_seeds_get_a_folder_of_their_own(rerun):
    write_notebook("01_count", OPENING + COUNT.replace("+ SEED", "+ SEED + SMOOTHING_FRAMES"))
    assert rerun() == rerun("--set", "SMOOTHING_FRAMES=1") == rerun("--seed", "2") == [1, 2, 3]
    doubles = [number_in(f"results/{folder}/part/double.csv") for folder in (".", "smoothing_frames=1", "seed=2")]
    assert doubles == [50, 42, 54]
    assert rerun() == []


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("smothing=1", "no setting 'smothing'.*smoothing_frames"),
        ("smoothing_frames=4", "odd"),
        ("smoothing_frames=1.5", "whole number"),
        ("kernel_widths=wide", "number"),
        ("smoother=loess", "one of 'T4253H'"),
    ],
)
def test_a_mistaken_setting_is_refused_before_any_work(rerun, setting, cause):
    with pytest.raises(BrowError, match=cause):
        rerun("--set", setting)
    assert not Path("results").exists()


def test_an_edit_that_was_run_but_not_saved_reaches_later_notebooks_until_the_next_reproduction(rerun):
    rerun()
    with chdir("notebooks"):
        experiment = Experiment("../data/pedfe/manifest.csv", "", "part")
        experiment.save_table("count", pd.DataFrame({"n": [7]}))
        assert experiment.load_table("double", made_by="02_double")["n"].item() == 14
    assert rerun() == [1, 2]
    assert number_in("results/part/double.csv") == 40


def test_results_of_an_edit_that_was_never_saved_say_so(rerun, capsys, monkeypatch):
    def loading_double():
        Experiment("../data/pedfe/manifest.csv", "", "part").load_table("double", made_by="02_double")
        return capsys.readouterr().out

    def run_by_hand(cell):
        with monkeypatch.context() as patch:
            patch.setattr("brow_lib.experiment.results.cells_run", lambda: [cell])
            exec(cell, {"MANIFEST": "../data/pedfe/manifest.csv", "RESULTS": "", "PEOPLE": 0, "SEED": 0})

    rerun()
    with chdir("notebooks"):
        run_by_hand(OPENING + COUNT.replace("+ SEED", "+ 1"))
        assert "rest on code that 01_count ran but does not hold" in loading_double()
        run_by_hand(OPENING + COUNT)
        assert "does not hold" not in loading_double()


@pytest.mark.slow
def test_a_result_that_is_missing_or_stale_is_made_first(project, monkeypatch, capsys):
    monkeypatch.chdir("notebooks")

    def load(people=0):
        experiment = Experiment("../data/pedfe/manifest.csv", "", "other", people)
        return experiment.load_table("double", made_by="02_double", part="part")["n"][0], bool(capsys.readouterr().out)

    assert load() == (40, True)
    assert load() == (40, False)
    assert load(people=2) == (16, True)
    assert number_in("../results/people=2/part/double.csv") == 16
    assert load() == (40, False)
    with chdir(project):
        write_notebook("01_count", OPENING + COUNT.replace("+ SEED", "+ 1"))
    edited = Path("01_count.ipynb").read_bytes()
    assert load() == (42, True)
    assert Path("01_count.ipynb").read_bytes() == edited


@pytest.mark.parametrize(("paper", "pattern"), [(BrowSettings, "0[1-6]_*"), (SmileSettings, "07_*")])
def test_each_setting_stands_in_one_parameter_cell_with_its_default(paper, pattern):
    given = []
    for notebook in (ROOT / "notebooks").glob(f"{pattern}.ipynb"):
        exec(code_cells(notebook)[0], names := {})
        given += [(name.lower(), value) for name, value in names.items() if name.lower() in asdict(paper())]
    assert sorted(name for name, _ in given) == sorted(asdict(paper()))
    assert paper(**dict(given)) == paper()


def test_a_failure_names_the_notebook_and_its_cause(project, monkeypatch):
    write_notebook("01_count", "1 / 0")
    monkeypatch.chdir("notebooks")
    with pytest.raises(BrowError, match=r"01_count\.ipynb: cell \d failed with ZeroDivisionError"):
        Experiment("../data/pedfe/manifest.csv", "../results", "part").load_table("count", made_by="01_count")
