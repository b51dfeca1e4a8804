"""A folder of results, each stamped with all that it was made from; and running the notebooks that make them.

A result is current while the corpus, the data, its notebook's code, the library's code that this imports, and every
result that it loaded are as they were. So a change anywhere reaches everything that follows from it, and nothing else.
"""

import json
import os
import sys
from collections.abc import Mapping
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from brow_lib.core.errors import BrowError, InputError
from brow_lib.io.code_digests import code_digest, modules_imported_in
from brow_lib.io.files import digest_of, file_digest, replacing
from brow_lib.io.manifests import read_manifest

Inputs = dict[str, tuple[str, str]]  # by result: the notebook that makes it, and its digest

_PACKAGES = ("numpy", "scipy", "scikit-learn", "pandas", "matplotlib", "opencv-python-headless", "av", "ai-edge-litert")


class Results:
    """The results of one corpus. A result is named by its path in `folder`, such as "brows/table3.csv"."""

    def __init__(self, notebooks: Path, manifest: Path, folder: Path | None, people: int = 0, seed: int = 0) -> None:
        self.notebooks, self.manifest, self.people, self.seed = notebooks, manifest, people, seed
        self._project = Path(os.path.normpath(notebooks / ".."))
        self.folder = folder or self.usual_folder()

    @property
    def is_of_shipped_corpus(self) -> bool:
        return self.manifest.resolve() == (self._project / "data/pedfe/manifest.csv").resolve()

    def usual_folder(self, *changes: str) -> Path:
        """results/ holds the committed run, so any other gets a folder within it that is named for what differs."""
        differences = list(changes)
        if not self.is_of_shipped_corpus:
            differences.insert(0, f"{self.manifest.stem}-{digest_of(self.manifest.resolve())[:8]}")
        differences += [f"{name}={value}" for name, value in (("people", self.people), ("seed", self.seed)) if value]
        return self._project / "results" / "+".join(differences)

    @cached_property
    def conditions(self) -> str:
        """A fingerprint of what every result depends on."""
        clips = read_manifest(self.manifest)
        corpus = [Path(cell) for column in ("path", "annotations") for cell in clips[column] if cell]
        data = sorted(path for path in (self._project / "data").rglob("*") if path.suffix != ".md")
        contents = [file_digest(file) for file in (self.manifest, *corpus, *data) if file.is_file()]
        return digest_of([contents, self.people, self.seed, list(map(version, _PACKAGES))])

    def notebook_digests(self) -> dict[str, str]:
        """By name, a fingerprint of each notebook's code as it is saved."""
        return {path.stem: notebook_digest(path) for path in self.notebooks.glob("[0-9]*.ipynb")}

    def stamp(self, name: str, inputs: Inputs) -> None:
        """A kernel does not know its notebook, so all are noted, and whoever loads the result says which counts."""
        made_from: dict[str, Any] = {
            "conditions": self.conditions,
            "notebooks": self.notebook_digests(),
            "inputs": inputs,
        }
        made_from["cells"] = [digest_of(cell) for cell in cells_run()]
        self._write(f"{name}.stamp", made_from | {"digest": file_digest(self.folder / name)})

    def run_otherwise(self, name: str, notebook: str) -> set[str]:
        """The notebooks behind a result that ran code which they do not hold, such as an edit that was never saved."""
        stamp = self._read(f"{name}.stamp")
        saved = {digest_of(cell.strip()) for cell in code_cells(self.notebooks / f"{notebook}.ipynb")}
        is_of_whole_run = self._read(f"{notebook}.run").get("outputs", {}).get(name) == stamp["digest"]
        notebooks = set() if is_of_whole_run or set(stamp["cells"]) <= saved else {notebook}
        for earlier, (made_by, _) in stamp["inputs"].items():
            notebooks |= self.run_otherwise(earlier, made_by)
        return notebooks

    def bring_up_to_date(self, name: str, notebook: str) -> None:
        """Make a result again if it is not current, after those that it was made from."""
        for earlier, (made_by, _) in self._read(f"{name}.stamp").get("inputs", {}).items():
            if self._is_as_stamped(name, notebook):
                self.bring_up_to_date(earlier, made_by)
        if not self._is_current(name, notebook):
            print(f"Running {notebook} first, for {Path(name).name}, with whatever it needs. This can take minutes.")
            self.run(notebook)
            if not self._is_current(name, notebook):
                raise InputError(self.folder / name, f"{notebook} did not make it. Open that notebook to see why")

    def _is_as_stamped(self, name: str, notebook: str) -> bool:
        stamp, path, source = self._read(f"{name}.stamp"), self.folder / name, self.notebooks / f"{notebook}.ipynb"
        if stamp.get("conditions") != self.conditions or not path.is_file() or not source.is_file():
            return False
        same_code = stamp["notebooks"].get(notebook) == notebook_digest(source)
        return same_code and stamp["digest"] == file_digest(path)

    def _is_current(self, name: str, notebook: str) -> bool:
        return self._is_as_stamped(name, notebook) and all(
            self._read(f"{earlier}.stamp").get("digest") == digest
            for earlier, (_, digest) in self._read(f"{name}.stamp")["inputs"].items()
        )

    def has_run(self, notebook: str) -> bool:
        """Whether its results are those of a whole run of it as it is saved, from its inputs as they are now."""
        record = self._read(f"{notebook}.run")
        return (
            record.get("conditions") == self._run_conditions(notebook)
            and self.executed(notebook).is_file()
            and all(
                self._is_current(name, notebook) and self._read(f"{name}.stamp")["digest"] == digest
                for name, digest in record["outputs"].items()
            )
        )

    def run(self, notebook: str) -> None:
        """Run a notebook with this folder's settings. The notebook itself is not changed."""
        source, before = self.notebooks / f"{notebook}.ipynb", self._stamp_times()
        if not source.is_file():
            raise InputError(source, "no such notebook. Run notebooks from the folder that holds them")
        self._write(f"{notebook}.run", {})
        common = {"MANIFEST": self.manifest, "RESULTS": self.folder, "PEOPLE": self.people, "SEED": self.seed}
        run_notebook(source, self.executed(notebook), common | self._read("settings"))
        written = [name for name, time in self._stamp_times().items() if before.get(name) != time]
        nested = {name for path in self._records.glob("*.run") for name in self._read(path.name).get("outputs", ())}
        outputs = {name: self._read(f"{name}.stamp")["digest"] for name in written if name not in nested}
        self._write(f"{notebook}.run", {"conditions": self._run_conditions(notebook), "outputs": outputs})

    def executed(self, notebook: str) -> Path:
        """The copy of a notebook with the outputs of its run."""
        return self.folder / "notebooks" / f"{notebook}.ipynb"

    def keep_settings(self, settings: Mapping[str, Any]) -> None:
        """Values for the notebooks' parameters, which hold for every run into this folder."""
        self._write("settings", settings)

    def _run_conditions(self, notebook: str) -> str:
        return digest_of([self.conditions, self.notebook_digests()[notebook], self._read("settings")])

    @property
    def _records(self) -> Path:
        return self.folder / "runs"

    def _stamp_times(self) -> dict[str, int]:
        stamps = self._records.glob("*/*.stamp")
        return {path.relative_to(self._records).with_suffix("").as_posix(): path.stat().st_mtime_ns for path in stamps}

    def _read(self, record: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self._records / record).read_text()))
        except (OSError, ValueError, TypeError):  # what it told of is made again
            return {}

    def _write(self, record: str, content: Mapping[str, Any]) -> None:
        with replacing(self._records / record) as draft:
            draft.write_text(json.dumps(content, indent=1))


def cells_run() -> list[str]:
    """The code that this kernel has run since it last ran the parameter cell."""
    from IPython import get_ipython  # of the notebooks extra

    kernel = get_ipython()
    cells = [cell.strip() for cell in kernel.history_manager.input_hist_raw if cell] if kernel else []
    first = max((place for place, cell in enumerate(cells) if "MANIFEST = os.environ" in cell), default=0)
    return cells[first:]


def notebook_digest(notebook: Path) -> str:
    """A fingerprint of a notebook's code, and of the library's code that it imports."""
    cells = code_cells(notebook)
    return digest_of([cells, code_digest(*modules_imported_in("\n".join(cells)))])


def code_cells(notebook: Path) -> list[str]:
    cells = json.loads(notebook.read_bytes())["cells"]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]


def run_notebook(notebook: Path, executed: Path, parameters: Mapping[str, Any]) -> None:
    """Run a notebook in its own folder, with those of the parameters that it has, and save that run as `executed`."""
    import papermill  # of the notebooks extra

    known = papermill.inspect_notebook(str(notebook))
    given = {
        name: os.path.relpath(value, notebook.parent) if isinstance(value, Path) else value
        for name, value in parameters.items()
        if name in known
    }
    executed.parent.mkdir(parents=True, exist_ok=True)
    try:
        papermill.execute_notebook(
            notebook,
            executed,
            given,
            cwd=notebook.parent,
            progress_bar=sys.stderr.isatty(),
            extra_arguments=["--IPKernelApp.log_level=ERROR"],
        )
    except papermill.PapermillExecutionError as error:
        raise BrowError(f"{executed}: cell {error.exec_count} failed with {error.ename}: {error.evalue}") from error
