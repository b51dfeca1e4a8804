"""A setting that is changed in a real notebook reaches Table 3. This is slow, so `make notebook-tests` runs it."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from conftest import ROOT

from brow_lib.experiment import Experiment
from brow_lib.experiment.results import run_notebook

pytestmark = pytest.mark.skipif("BROW_RESULTS" not in os.environ, reason="`make notebook-tests` runs these")


@pytest.fixture
def table3(tmp_path, monkeypatch):
    """Loads Table 3 in a copy of the notebooks and of the results that nbval has left."""
    for name in ("notebooks", "data"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copytree(os.environ["BROW_RESULTS"], tmp_path / "results")
    monkeypatch.chdir(tmp_path / "notebooks")
    monkeypatch.setenv("BROW_RESULTS", "../results")

    def load():
        experiment = Experiment("../data/pedfe/manifest.csv", "../results", "brows", int(os.environ["BROW_PEOPLE"]))
        return experiment.load_table("table3", made_by="06_tables_and_fig5")["measured"]

    return load


def in_force(name):
    return pd.read_csv("../results/brows/table_settings.csv", index_col="setting")["value"][name]


def test_smoothing_that_is_edited_in_notebook_1_reaches_table_3(table3):
    before, notebook = table3(), Path("01_tracking.ipynb")
    notebook.write_bytes(notebook.read_bytes().replace(b"SMOOTHING_FRAMES = 5", b"SMOOTHING_FRAMES = 9"))
    assert not table3().equals(before) and in_force("smoothing_frames") == "9"


def test_a_kernel_width_that_papermill_gives_notebook_4_reaches_table_3(table3):
    before, segments = table3(), Path("../results/brows/segments.csv").stat().st_mtime_ns
    run_notebook(Path("04_gentle_rvm.ipynb"), Path("../run.ipynb"), {"KERNEL_WIDTHS": [10]})
    assert not table3().equals(before) and in_force("kernel_widths") == "10"
    assert Path("../results/brows/segments.csv").stat().st_mtime_ns == segments
