"""The kit stands apart from the tool, and what a stage keeps goes stale only with that stage's own code."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import grimp
import pandas as pd
import pytest
from conftest import ROOT

from brow_lib.core.shipped import PACKAGE
from brow_lib.experiment.results import code_cells
from brow_lib.io.code_digests import files_behind
from brow_lib.io.packed_tracks import read_packed
from brow_lib.tool.actions.corpus_segments import corpus_segments

NOTEBOOKS = sorted((ROOT / "notebooks").glob("[0-9][0-9]_*.ipynb"))
LIST_LOADED = """
import json, sys
print(json.dumps([module.__file__ for name, module in sys.modules.items() if name.startswith("brow_lib")]))
"""
LIST_KEYS = """
import json, sys
from pathlib import Path
from brow_lib.core.settings import TrackSettings
from brow_lib.experiment.results import notebook_digest
from brow_lib.io.code_digests import code_digest
from brow_lib.tool.study.scores import SCORING_CODE
from brow_lib.tracking.keeping import track_key
keys = {"tracks": track_key("", TrackSettings()), "scores": code_digest(*SCORING_CODE)}
keys["results"] = code_digest("brow_lib.tool.study.pipeline")
print(json.dumps(keys | {Path(name).name[:2]: notebook_digest(Path(name)) for name in sys.argv[1:]}))
"""
STAGES = {"tracks", "scores", "results", *(path.name[:2] for path in NOTEBOOKS)}
TEMPLATE = {"10", "12"}  # notebooks that call the whole tool, and hand nothing on


def printed_by(code, *arguments, folder=ROOT):
    run = subprocess.run([sys.executable, "-c", code, *arguments], cwd=folder, check=True, capture_output=True)
    return json.loads(run.stdout)


def imports_of(notebook):
    return re.findall(r"^(?:from \S+ import (?:\([^)]*\)|.*)|import .*)", "\n".join(code_cells(notebook)), re.M)


def test_the_papers_notebooks_load_a_thin_kit_and_nothing_of_the_tool():
    imports = [line for notebook in NOTEBOOKS[1:7] for line in imports_of(notebook)]
    loaded = [Path(file) for file in printed_by("\n".join(imports) + LIST_LOADED)]
    assert not [file for file in loaded if file.is_relative_to(PACKAGE / "tool")]
    assert not [file for file in loaded if file.is_relative_to(PACKAGE / "tracking")]
    assert 3000 < sum(len(file.read_text(encoding="utf-8").splitlines()) for file in loaded) <= 7000


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks_import_no_private_name(notebook):
    ours = [line for line in imports_of(notebook) if "brow_lib" in line]
    assert ours
    assert not re.findall(r"\b_\w+", "\n".join(ours))


def test_the_committed_segments_are_those_of_todays_detector(corpus):
    clips = corpus[::25]
    found = corpus_segments({clip.recording: read_packed(Path(clip.path)) for clip in clips.itertuples()})
    committed = pd.read_csv(ROOT / "data/pedfe/segments.csv")
    committed = committed[committed["recording"].isin(clips["recording"])].reset_index(drop=True)
    pd.testing.assert_frame_equal(found, committed, check_dtype=False, atol=0.001)


def test_a_digest_covers_every_module_that_an_independent_reader_finds_imported():
    graph = grimp.build_graph("brow_lib", cache_dir=None)
    for module in ("brow_lib.tracking.keeping", "brow_lib.tool.study.pipeline", "brow_lib.tool.cli"):
        files = [path.relative_to(PACKAGE.parent) for path in files_behind([module]) if path.suffix == ".py"]
        covered = {".".join(file.with_suffix("").parts).removesuffix(".__init__") for file in files}
        assert graph.find_upstream_modules(module) <= covered


def test_every_shipped_file_is_named_by_the_code_that_reads_it():
    shipped = {path for path in PACKAGE.rglob("*.*") if path.suffix not in (".py", ".pyc", ".typed")}
    assert shipped - files_behind(["brow_lib.tool.cli"]) == set()


@pytest.fixture(scope="module")
def copy_and_keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("copy")
    shutil.copytree(PACKAGE, folder / "brow_lib")
    return folder, printed_by(LIST_KEYS, *NOTEBOOKS, folder=folder)


@pytest.mark.parametrize(
    ("file", "stale"),
    [
        ("tool/reviewing/page/style.css", TEMPLATE),
        ("tool/formats/elan_writing.py", {"results", *TEMPLATE}),
        ("tool/templates/recording.html", {"results", *TEMPLATE}),
        ("tool/actions/phases.py", {"scores", "results", "08", "11", *TEMPLATE}),
        ("tool/models/actions.json", {"scores", "results", "08", "11", *TEMPLATE}),
        ("tracking/flow.py", STAGES),
        ("models/appearance.npz", STAGES),
    ],
)
def test_a_change_reaches_only_the_stages_that_run_it(copy_and_keys, file, stale):
    folder, before = copy_and_keys
    path = folder / "brow_lib" / file
    content = path.read_bytes()
    path.write_bytes(content + b"\n")
    after = printed_by(LIST_KEYS, *NOTEBOOKS, folder=folder)
    path.write_bytes(content)
    assert {stage for stage in before if after[stage] != before[stage]} == stale
