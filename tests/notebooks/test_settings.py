"""A setting that is changed in a real notebook reaches Table 3."""

import shutil
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest
from conftest import ROOT

from brow_lib.experiment import Experiment
from brow_lib.experiment.results import run_notebook

pytestmark = pytest.mark.slow
PEOPLE = 10


def table3():
    experiment = Experiment("../data/pedfe/manifest.csv", "../results", "brows", PEOPLE)
    return experiment.load_table("table3", made_by="06_tables_and_fig5")["measured"]


@pytest.fixture(scope="module")
def reproduced(tmp_path_factory):
    """A copy of the project, with the results of notebooks 1-6."""
    folder = tmp_path_factory.mktemp("project")
    for name in ("notebooks", "data"):
        shutil.copytree(ROOT / name, folder / name)
    with chdir(folder / "notebooks"):
        table3()
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(reproduced, tmp_path, monkeypatch):
    shutil.copytree(reproduced, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path / "notebooks")
    monkeypatch.setenv("BROW_RESULTS", "../results")
    monkeypatch.setenv("BROW_PEOPLE", str(PEOPLE))


def in_force(name):
    return pd.read_csv("../results/brows/table_settings.csv", index_col="setting")["value"][name]


def test_smoothing_that_is_edited_in_notebook_1_reaches_table_3(capsys):
    before, notebook = table3(), Path("01_tracking.ipynb")
    notebook.write_bytes(notebook.read_bytes().replace(b"SMOOTHING_FRAMES = 5", b"SMOOTHING_FRAMES = 9"))
    assert not table3().equals(before)
    assert in_force("smoothing_frames") == "9"
    assert "does not hold" not in capsys.readouterr().out


def test_a_kernel_width_that_papermill_gives_notebook_4_reaches_table_3_which_says_so(capsys):
    before, segments = table3(), Path("../results/brows/segments.csv").stat().st_mtime_ns
    run_notebook(Path("04_gentle_rvm.ipynb"), Path("../run.ipynb"), {"KERNEL_WIDTHS": [10]})
    assert not table3().equals(before)
    assert in_force("kernel_widths") == "10"
    assert "code that 04_gentle_rvm ran but does not hold" in capsys.readouterr().out
    assert "this run: kernel_widths=10" in pd.read_csv("../results/brows/table_readings.csv")["setting"].tolist()
    assert Path("../results/brows/segments.csv").stat().st_mtime_ns == segments
