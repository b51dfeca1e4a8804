"""Run the numbered notebooks in order with papermill, skipping each whose code, inputs and outputs are unchanged."""

import argparse
import sys
import time
from dataclasses import fields
from pathlib import Path

import nbformat

from brow_lib.core.errors import BrowError
from brow_lib.experiment.results import Results, run_notebook
from brow_lib.papers.cohn2004 import SmileSettings
from brow_lib.papers.settings import as_text
from brow_lib.papers.valstar2006 import BrowSettings

NOTEBOOKS, CORPUS = Path("notebooks"), Path("data/pedfe/manifest.csv")
ON_STUDIES = ("10", "12")  # not a part of the reproduction, but committed with their outputs too
PAPERS = (BrowSettings, SmileSettings)


def read_settings(assignments: list[str]) -> dict[str, object]:
    """From words like smoothing_frames=1. A name that both papers have is set for both."""
    settings = {}
    for assignment in assignments:
        name, _, text = assignment.partition("=")
        papers = [paper for paper in PAPERS if name.lower() in {field.name for field in fields(paper)}]
        if not papers:
            known = dict.fromkeys(field.name for paper in PAPERS for field in fields(paper))
            raise BrowError(f"there is no setting {name!r}. Write name=value, with one of: {', '.join(known)}")
        for paper in papers:
            settings[name.lower()] = getattr(paper(**{name.lower(): parse(text)}), name.lower())
    return dict(sorted(settings.items()))


def parse(text: str) -> object:
    try:
        numbers = [float(number) for number in text.strip("[]()").split(",")]
    except ValueError:
        return text
    return numbers if len(numbers) > 1 else numbers[0]


def publish(notebook: Path, executed: Path) -> None:
    """Copy a run's outputs into the committed notebook, without papermill's paths and clock times."""
    committed, run = nbformat.read(notebook, 4), nbformat.read(executed, 4)
    ran = [cell for cell in run.cells if cell.cell_type == "code" and "injected-parameters" not in cell.metadata.tags]
    code = [cell for cell in committed.cells if cell.cell_type == "code"]
    for count, (cell, ran_cell) in enumerate(zip(code, ran, strict=True), 1):
        cell.execution_count, cell.outputs = count, ran_cell.outputs
        for output in (output for output in cell.outputs if "execution_count" in output):
            output.execution_count = count
    nbformat.write(committed, notebook)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--manifest", type=Path, default=CORPUS, help="a corpus of your own")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--set", nargs="+", default=[], metavar="NAME=VALUE", help="settings; see docs/papers.md")
    parser.add_argument("--only", type=int, nargs="+", metavar="N", help="the numbers of the notebooks to run")
    parser.add_argument("--publish", action="store_true", help="copy the outputs into notebooks/")
    options = parser.parse_args(arguments)
    settings = read_settings(options.set)
    results = Results(NOTEBOOKS, options.manifest, None, seed=options.seed)
    results.folder = results.usual_folder(*(f"{name}={as_text(value)}" for name, value in settings.items()))
    results.keep_settings({name.upper(): list(v) if isinstance(v, tuple) else v for name, v in settings.items()})

    for notebook in sorted(NOTEBOOKS.glob("[0-9][0-9]_*.ipynb")):
        is_wanted = not options.only or int(notebook.name[:2]) in options.only
        is_on_studies = notebook.name.startswith(ON_STUDIES)
        if not is_wanted or "-Copy" in notebook.stem or (is_on_studies and not options.publish):
            continue
        began = time.monotonic()
        print(f"{notebook.stem}: ", end="", flush=True)
        is_unchanged = results.has_run(notebook.stem)
        if is_on_studies:
            run_notebook(notebook, results.executed(notebook.stem), {"OUTPUT": results.folder / "my_recordings"})
        elif not is_unchanged:
            results.run(notebook.stem)
        print("unchanged" if is_unchanged else f"{time.monotonic() - began:.0f} s")
        if options.publish:
            publish(notebook, results.executed(notebook.stem))
    print(f"The tables and figures are in {results.folder}")


if __name__ == "__main__":
    try:
        main()
    except BrowError as error:
        sys.exit(str(error))
