"""The manual's examples run, and the README's figures are those of the committed results."""

import re
import shlex
import shutil
import subprocess

import nbformat
import pandas as pd
import pytest
from conftest import ROOT
from studies import brow, raises
from write_report import REPORT, TEXT, report

from brow_lib import load_model
from brow_lib.papers import effect_needed
from brow_lib.tool import cli
from brow_lib.tool.study.editing import change_marks, read_marks
from brow_lib.tool.study.store import Study

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ONLY_PARSED = ("review", "manifest", "emg")  # these wait for a person, or need data that is not ours
TEXTGRID = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n' + "\n".join(
    ["0", "8", "<exists>", "1", '"IntervalTier"', '"words"', "0", "8", "1", "1", "2", '"so"', ""]
)


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def look_through(folder, coder=None):
    """What a person does in the review: they mark just what the program found, in the first few recordings."""
    study = Study(folder)
    for face in study.faces[:12]:
        marks = read_marks(study, face).marks if coder else ()
        change_marks(study, face, add=marks, check=[("", 0, 8)], coder=coder)
    assert brow("analyze", "-o", folder) == 0


@pytest.fixture(scope="module")
def lab(tmp_path_factory, smile_clip):
    """A folder with each file that the examples name, and the study `out`, which two coders have checked."""
    folder = tmp_path_factory.mktemp("lab")
    (folder / "recordings").mkdir()
    rows = pd.DataFrame({"subject": [f"p{number:02}" for number in range(1, 9)], "group": ["a", "b"] * 4})
    rows["path"] = "recordings/" + rows["subject"] + ".csv"
    for number, path in enumerate(rows["path"]):
        raises(folder / path, starts=(1 + number / 10, 5), seed=number)
    for day, name in (("day1", "p01.csv"), ("day2", "p02.csv")):
        (folder / day).mkdir()
        shutil.copy(folder / "recordings" / name, folder / day)
    rows.to_csv(folder / "sheet.csv", index=False)
    shutil.copytree(ROOT / "tests/format1/tracks", folder / "tracks")
    shutil.copy(ROOT / "tests/format1/manifest.csv", folder)
    shutil.copy(smile_clip, folder / "interview.mp4")
    (folder / "trials.tsv").write_text("recording\tonset\tduration\np01\t0.5\t2\n")
    (folder / "p01.TextGrid").write_text(TEXTGRID)
    for name in ("codes.csv", "second.csv"):
        (folder / name).write_text("recording,action,start,end\np01,AU1,1,2.5\n")
    assert brow("analyze", "--manifest", folder / "sheet.csv", "-o", folder / "out", "--jobs", 1) == 0
    for coder in (None, "AB"):
        look_through(folder / "out", coder)
    shutil.copy(folder / "out/p01.eaf", folder / "first.eaf")
    return folder


def run_line(line):
    program, *arguments = shlex.split(line, comments=True)
    if program == "make":
        subprocess.run(["make", "--dry-run", *arguments], cwd=ROOT, check=True, capture_output=True)
    elif program.endswith("brow") and arguments[0] in ONLY_PARSED:
        parsed = cli._parser(shows_all=False).parse_args(arguments)
        if (
            arguments[0] == "review"
            and not parsed.coder
            and not any(face.corrections for face in Study(parsed.output).faces)
        ):
            look_through(parsed.output)
    elif program.endswith("brow"):
        assert brow(*arguments) == 0, line


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
@pytest.mark.slow
def test_the_examples_run(page, lab, tmp_path, monkeypatch):
    shutil.copytree(lab, tmp_path, dirs_exist_ok=True)
    (tmp_path / "data").symlink_to(ROOT / "data")
    monkeypatch.chdir(tmp_path)
    for language, text in examples(page):
        if "dask_jobqueue" in text:  # it needs a cluster, and the page calls it untried
            compile(text, page.name, "exec")
        elif language == "python":
            exec(text, {})
        else:
            for line in text.replace("\\\n", " ").splitlines():
                run_line(line)


def test_the_readme_gives_the_committed_figures():
    brows, smiles = (
        pd.read_csv(ROOT / f"results/{paper}/table_designs.csv", index_col=0) for paper in ("brows", "smiles")
    )
    methods = pd.read_csv(ROOT / "results/beyond/table_methods.csv").query("emotion == 'all'").set_index("method")
    readings = pd.concat(pd.read_csv(ROOT / f"results/{paper}/table_readings.csv") for paper in ("brows", "smiles"))
    figure, text = "balanced_accuracy", (ROOT / "README.md").read_text(encoding="utf-8")
    designs = ["published", "planted, as published", "same people", "same people, best segments", "two sources"]
    designs.append("two sources, both posed")
    expected = [f"{table[figure][name]:.0%}" for name in designs for table in (brows, smiles) if name in table.index]
    needed = effect_needed(pd.read_csv(ROOT / "results/brows/table_planted.csv"), brows[figure]["published"])
    assert f"a Cohen's d of {needed:.1f}" in text
    expected.append(f"{readings[figure][readings['kind'] == 'measured'].max():.0%}")
    expected.append(f"{load_model().cards['whole face'][figure]:.0%}")
    expected += [f"{methods[figure][method]:.0%}" for method in ("one rater", "the first frame alone")]
    assert [share for share in re.findall(r"\d+(?:\.\d+)?%", text) if share != "50%"] == expected


def test_the_report_of_the_replication_has_the_committed_figures_and_no_others():
    assert REPORT.read_text(encoding="utf-8") == report()
    assert set(re.findall(r"\d+%", TEXT.read_text(encoding="utf-8"))) == {"50%", "95%"}


def notebook_text(number):
    [path] = (ROOT / "notebooks").glob(f"{number:02}_*[a-z5].ipynb")
    return " ".join(" ".join(cell.source for cell in nbformat.read(path, 4).cells).split())


def test_notebook_6_says_what_else_differs_between_the_classes():
    methods = pd.read_csv(ROOT / "results/beyond/table_methods.csv").query("emotion == 'all'").set_index("method")
    rate, frame = methods["balanced_accuracy"][["frame rate alone", "the first frame alone"]]
    assert f"the frame rate alone scores {rate:.0%}, and a clip's first frame alone {frame:.0%}" in notebook_text(6)
    assert "when only spontaneity differs" not in notebook_text(6)


def test_the_notebooks_say_what_was_looked_at_and_what_comes_next():
    assert "we have looked at their figures" in notebook_text(11)
    for number in range(1, 10):
        assert f"Next, [notebook {number + 1}]" in notebook_text(number)


@pytest.mark.parametrize("number", range(1, 13))
def test_no_notebook_asserts_what_holds_only_for_the_shipped_corpus_and_settings(number):
    assert not re.findall(r"as_shipped|or not experiment|settings [!=]= ", notebook_text(number))


def test_the_committed_notebooks_name_no_folder_of_the_machine_that_ran_them():
    for notebook in (ROOT / "notebooks").glob("[0-9][0-9]_*.ipynb"):
        assert not re.findall(r"[ '\"(]/(?:tmp|home|root|work|Users|var)/\S+", notebook.read_text(encoding="utf-8"))
