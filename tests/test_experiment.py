"""Running the notebooks: any can be opened first, and unchanged work is skipped. These use three tiny ones."""

import re
import runpy
import shutil
from importlib import import_module
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from conftest import ROOT

from brow_lib.core.errors import BrowError
from brow_lib.experiment import Experiment
from brow_lib.io import files

TESTS = Path(__file__).parent
reproduce = runpy.run_path(str(TESTS.parent / "scripts/reproduce.py"))["main"]

OPENING = """import pandas as pd
from brow_lib.experiment import Experiment
experiment = Experiment(MANIFEST, RESULTS, "part", PEOPLE, SEED)
"""
COUNT = 'experiment.save_table("count", pd.DataFrame({"n": [len(experiment.clips) + SEED]}))'
DOUBLE = 'experiment.save_table("double", 2 * experiment.load_table("count", made_by="01_count"))'


def write_notebook(name, code):
    parameters = nbformat.v4.new_code_cell("MANIFEST = RESULTS = PEOPLE = SEED = 0", metadata={"tags": ["parameters"]})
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


def run_in_process(notebook, folder, parameters):
    """As `run_notebook`, without the seconds that a kernel takes to start."""
    names = {name: str(value) if isinstance(value, Path) else value for name, value in parameters.items()}
    exec(nbformat.read(notebook, 4).cells[1].source, names)
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(notebook, folder)


def test_only_what_a_change_reaches_is_run_again(project, capsys, monkeypatch):
    monkeypatch.setitem(reproduce.__globals__, "run_notebook", run_in_process)

    def rerun(*arguments):
        reproduce(list(arguments))
        lines = capsys.readouterr().out.splitlines()[:-1]
        return [int(line[:2]) for line in lines if not line.endswith("unchanged")]

    assert rerun() == [1, 2, 3]
    assert rerun() == []
    write_notebook("01_count", OPENING + COUNT + "  # the same result")
    assert rerun() == [1]
    write_notebook("01_count", OPENING + COUNT.replace("+ SEED", "+ 1"))
    assert rerun() == [1, 2]
    Path("results/part/double.csv").write_text("n\n0\n")
    assert rerun() == [2]
    assert pd.read_csv("results/part/double.csv")["n"].tolist() == [42]
    Path("data/measured.csv").write_text("new")
    assert rerun() == [1, 2, 3]
    shutil.copy("data/pedfe/tracks/1_fg_1.track.npz", "data/pedfe/tracks/1_fs_1.track.npz")
    assert rerun() == [1, 2, 3]
    monkeypatch.setattr("brow_lib.experiment.code_digest", lambda: files.digest_of("another library"))
    assert rerun() == [1, 2, 3]
    assert rerun("--seed", "1") == [1, 2, 3]


def test_a_result_that_is_missing_or_stale_is_made_first(project, monkeypatch, capsys):
    monkeypatch.chdir("notebooks")
    shipped = Path("01_count.ipynb").read_bytes()

    def load(people):
        experiment = Experiment("../data/pedfe/manifest.csv", "../results", "other", people)
        return experiment.load_table("double", made_by="02_double", part="part")["n"][0], bool(capsys.readouterr().out)

    assert load(people=0) == (40, True)
    assert load(people=0) == (40, False)
    assert load(people=2) == (16, True)
    assert Path("01_count.ipynb").read_bytes() == shipped


def test_a_failure_names_the_notebook_and_its_cause(project, monkeypatch):
    write_notebook("01_count", "1 / 0")
    monkeypatch.chdir("notebooks")
    with pytest.raises(BrowError, match=r"01_count\.ipynb: cell \d failed with ZeroDivisionError"):
        Experiment("../data/pedfe/manifest.csv", "../results", "part").load_table("count", made_by="01_count")


@pytest.mark.parametrize("notebook", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_import_only_what_packages_export(notebook):
    code = "\n".join(cell.source for cell in nbformat.read(notebook, 4).cells if cell.cell_type == "code")
    modules = re.findall(r"^from (brow_lib\S*) import", code, re.MULTILINE)
    assert modules and all(
        hasattr(import_module(name), "__path__") or name == "brow_lib.experiment" for name in modules
    )
