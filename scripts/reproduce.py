"""Run the numbered notebooks in order with papermill, skipping each whose code, inputs and outputs are unchanged."""

import argparse
import json
import os
import platform
import sys
import time
from importlib.metadata import version
from pathlib import Path

import nbformat
import papermill

from brow_lib.core.errors import BrowError
from brow_lib.io.digests import code_digest, digest_of, file_digest
from brow_lib.io.files import replacing
from brow_lib.io.manifest import check_trainable, read_manifest

NOTEBOOKS = Path("notebooks")
OWN_DATA = "10_your_own_data"  # not a part of the reproduction, but committed with its outputs too
CORPUS = Path("data/pedfe/manifest.csv")
PACKAGES = (
    "brow-lib",
    "numpy",
    "scipy",
    "scikit-learn",
    "pandas",
    "opencv-python-headless",
    "av",
    "ai-edge-litert",
)
# For each notebook: the notebooks whose results it reads, and the committed measurements that it shows.
STEPS: dict[str, tuple[list[str], list[str]]] = {
    "01_tracking": ([], []),
    "02_features": (["01_tracking"], []),
    "03_au_detection": (["01_tracking", "02_features"], []),
    "04_gentle_rvm": (["03_au_detection"], []),
    "05_decision_fusion": (["03_au_detection", "04_gentle_rvm"], []),
    "06_tables_and_fig5": (["03_au_detection", "04_gentle_rvm", "05_decision_fusion"], []),
    "07_smile_timing": ([], ["data/smile_reliability.csv"]),
    "08_beyond_the_papers": (["05_decision_fusion"], ["data/raters.csv"]),
    "09_trackers_compared": (
        [],
        [f"data/trackers/{name}.csv" for name in ("detectors", "motion", "experiment", "identity")],
    ),
}


def corpus_digests(manifest: Path) -> dict[str, str]:
    clips = read_manifest(manifest)
    check_trainable(clips, manifest)
    files = [Path(cell) for column in ("path", "annotations") for cell in clips[column] if cell]
    return {"manifest": file_digest(manifest), "recordings": digest_of([file_digest(file) for file in files])}


def conditions_of(name: str, corpus: dict[str, str], results: Path, settings: dict[str, int]) -> dict[str, object]:
    cells = [cell.source for cell in nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4).cells]
    earlier, measurements = STEPS[name]
    inputs = corpus | {file: file_digest(Path(file)) for file in measurements}
    for step in earlier:
        inputs |= record_of(step, results)["outputs"]
    return {
        "notebook": digest_of(cells),
        "library": code_digest(),
        "inputs": inputs,
        "settings": settings,
        "versions": {"python": platform.python_version()} | {package: version(package) for package in PACKAGES},
    }


def record_of(name: str, results: Path) -> dict:
    path = results / "runs" / f"{name}.json"
    return json.loads(path.read_text()) if path.is_file() else {}


def is_current(record: dict, conditions: dict[str, object], results: Path) -> bool:
    return record.get("conditions") == conditions and all(
        (results / file).is_file() and file_digest(results / file) == digest
        for file, digest in record["outputs"].items()
    )


def written_times(results: Path) -> dict[Path, int]:
    files = (file for part in ("brows", "smiles", "beyond") for file in (results / part).glob("*.*"))
    return {file: file.stat().st_mtime_ns for file in files}


def execute(name: str, results: Path, parameters: dict[str, object]) -> None:
    executed = results / "notebooks" / f"{name}.ipynb"
    executed.parent.mkdir(parents=True, exist_ok=True)
    try:
        papermill.execute_notebook(
            NOTEBOOKS / executed.name,
            executed,
            parameters,
            cwd=NOTEBOOKS,
            progress_bar=sys.stderr.isatty(),
            extra_arguments=["--IPKernelApp.log_level=ERROR"],
        )
    except papermill.PapermillExecutionError as error:
        raise BrowError(f"{executed}: cell {error.exec_count} failed with {error.ename}: {error.evalue}") from error


def run(name: str, manifest: Path, results: Path, settings: dict[str, int], conditions: dict[str, object]) -> None:
    before = written_times(results)
    places = {"MANIFEST": os.path.relpath(manifest, NOTEBOOKS), "RESULTS": os.path.relpath(results, NOTEBOOKS)}
    (results / "runs" / f"{name}.json").unlink(missing_ok=True)
    execute(name, results, places | settings)
    written = sorted(file for file, stamp in written_times(results).items() if before.get(file) != stamp)
    outputs = {file.relative_to(results).as_posix(): file_digest(file) for file in written}
    with replacing(results / "runs" / f"{name}.json") as draft:
        draft.write_text(json.dumps({"conditions": conditions, "outputs": outputs}, indent=1))


def publish(name: str, results: Path) -> None:
    """Copy a run's outputs into the committed notebook, without papermill's paths and clock times."""
    notebook = nbformat.read(results / "notebooks" / f"{name}.ipynb", 4)
    notebook.cells = [cell for cell in notebook.cells if "injected-parameters" not in cell.metadata.get("tags", [])]
    notebook.metadata = {"kernelspec": notebook.metadata.kernelspec, "language_info": {"name": "python"}}
    for cell in notebook.cells:
        cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.get("tags") else {}
    nbformat.write(notebook, NOTEBOOKS / f"{name}.ipynb")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--manifest", type=Path, help="a corpus of your own, whose results get a folder of their own")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--publish", action="store_true", help="copy the outputs into notebooks/")
    arguments = parser.parse_args()
    manifest, results = arguments.manifest or CORPUS, Path("results")
    if arguments.manifest:
        results /= f"{manifest.stem}-{digest_of(manifest.resolve())[:8]}"
    corpus, settings = corpus_digests(manifest), {"PEOPLE": 0, "SEED": arguments.seed}
    for name in STEPS:
        conditions, began = conditions_of(name, corpus, results, settings), time.monotonic()
        print(f"{name}: ", end="", flush=True)
        if is_current(record_of(name, results), conditions, results):
            print("unchanged")
        else:
            run(name, manifest, results, settings, conditions)
            print(f"{time.monotonic() - began:.0f} s")
        if arguments.publish:
            publish(name, results)
    if arguments.publish:
        execute(OWN_DATA, results, {"OUTPUT": os.path.relpath(results / "my_recordings", NOTEBOOKS)})
        publish(OWN_DATA, results)
    print(f"The tables and figures are in {results}")


if __name__ == "__main__":
    try:
        main()
    except BrowError as error:
        sys.exit(str(error))
