"""Run the numbered notebooks in order with papermill, skipping each whose code, inputs and outputs are unchanged."""

import argparse
import json
import platform
import sys
import time
from importlib.metadata import version
from pathlib import Path

import nbformat

from brow_lib.core.errors import BrowError
from brow_lib.experiment import Experiment, run_notebook
from brow_lib.io.files import digest_of, file_digest, replacing

NOTEBOOKS, DATA, RESULTS = Path("notebooks"), Path("data"), Path("results")
CORPUS = DATA / "pedfe/manifest.csv"
OWN_DATA = NOTEBOOKS / "10_your_own_data.ipynb"  # not a part of the reproduction, but committed with its outputs too
PACKAGES = ("numpy", "scipy", "scikit-learn", "pandas", "matplotlib", "opencv-python-headless", "av", "ai-edge-litert")
NOT_OUTPUTS = ("cache", "notebooks", "runs")  # folders of results/


def numbered_notebooks() -> list[Path]:
    return [path for path in sorted(NOTEBOOKS.glob("[0-9][0-9]_*.ipynb")) if path != OWN_DATA]


def common_conditions(manifest: Path, results: Path, seed: int) -> dict[str, object]:
    """What every notebook depends on: the corpus, the seed, the library, the committed measurements and packages."""
    measurements = [path for path in DATA.rglob("*") if path.is_file() and path.suffix != ".md"]
    return {
        "experiment": Experiment(str(manifest), str(results), "", seed=seed).stamp,
        "data": digest_of({path.as_posix(): file_digest(path) for path in measurements}),
        "versions": {"python": platform.python_version()} | {package: version(package) for package in PACKAGES},
    }


def own_conditions(notebook: Path, results: Path) -> dict[str, object]:
    """Its cells, and the outputs of the notebooks that its code names, as it must to load them."""
    cells = nbformat.read(notebook, 4).cells
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    named = [other for other in numbered_notebooks() if other != notebook and other.stem in code]
    return {
        "notebook": digest_of([cell.source for cell in cells]),
        "inputs": {other.stem: record_of(other, results).get("outputs") for other in named},
    }


def record_of(notebook: Path, results: Path) -> dict:
    path = results / "runs" / f"{notebook.stem}.json"
    return json.loads(path.read_text()) if path.is_file() else {}


def is_current(notebook: Path, conditions: dict[str, object], results: Path) -> bool:
    record = record_of(notebook, results)
    if record.get("conditions") != conditions or not (results / "notebooks" / notebook.name).is_file():
        return False
    return all(
        (results / file).is_file() and file_digest(results / file) == digest
        for file, digest in record["outputs"].items()
    )


def written_times(results: Path) -> dict[Path, int]:
    files = (file for file in results.glob("*/*") if file.is_file() and file.parent.name not in NOT_OUTPUTS)
    return {file: file.stat().st_mtime_ns for file in files}


def run(notebook: Path, manifest: Path, results: Path, seed: int, conditions: dict[str, object]) -> None:
    before, record = written_times(results), results / "runs" / f"{notebook.stem}.json"
    record.unlink(missing_ok=True)
    run_notebook(notebook, results / "notebooks", {"MANIFEST": manifest, "RESULTS": results, "PEOPLE": 0, "SEED": seed})
    written = sorted(file for file, written_at in written_times(results).items() if before.get(file) != written_at)
    outputs = {file.relative_to(results).as_posix(): file_digest(file) for file in written}
    with replacing(record) as draft:
        draft.write_text(json.dumps({"conditions": conditions, "outputs": outputs}, indent=1))


def publish(notebook: Path, results: Path) -> None:
    """Copy a run's outputs into the committed notebook, without papermill's paths and clock times."""
    executed = nbformat.read(results / "notebooks" / notebook.name, 4)
    executed.cells = [cell for cell in executed.cells if "injected-parameters" not in cell.metadata.get("tags", [])]
    executed.metadata = {"kernelspec": executed.metadata.kernelspec, "language_info": {"name": "python"}}
    for cell in executed.cells:
        cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.get("tags") else {}
    nbformat.write(executed, notebook)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--manifest", type=Path, help="a corpus of your own, whose results get a folder of their own")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", type=int, nargs="+", metavar="N", help="the numbers of the notebooks to run")
    parser.add_argument("--publish", action="store_true", help="copy the outputs into notebooks/")
    options = parser.parse_args(arguments)
    manifest, results = options.manifest or CORPUS, RESULTS
    if options.manifest:
        results /= f"{manifest.stem}-{digest_of(manifest.resolve())[:8]}"

    def is_wanted(notebook: Path) -> bool:
        return not options.only or int(notebook.name[:2]) in options.only

    common = common_conditions(manifest, results, options.seed)
    for notebook in filter(is_wanted, numbered_notebooks()):
        conditions, began = common | own_conditions(notebook, results), time.monotonic()
        print(f"{notebook.stem}: ", end="", flush=True)
        if is_current(notebook, conditions, results):
            print("unchanged")
        else:
            run(notebook, manifest, results, options.seed, conditions)
            print(f"{time.monotonic() - began:.0f} s")
        if options.publish:
            publish(notebook, results)
    if options.publish and is_wanted(OWN_DATA):
        run_notebook(OWN_DATA, results / "notebooks", {"OUTPUT": results / "my_recordings"})
        publish(OWN_DATA, results)
    print(f"The tables and figures are in {results}")


if __name__ == "__main__":
    try:
        main()
    except BrowError as error:
        sys.exit(str(error))
