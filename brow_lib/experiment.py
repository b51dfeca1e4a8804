"""A notebook's corpus, and the folder through which it hands results to the others."""

import os
import sys
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.tracks import Track
from brow_lib.io.files import code_digest, digest_of, file_digest, replacing
from brow_lib.io.sheets import check_trainable, read_manifest
from brow_lib.io.tables import as_typed, write_table
from brow_lib.tracking.keeping import corpus_tracks

_TEXT_COLUMNS = ("recording", "subject", "dataset")  # never read as numbers, so that 007 stays 007


class Experiment:
    """A corpus, and the results made from it.

    Each saved result is stamped with the corpus, settings and library that made it. Loading one that is missing or has
    another stamp first runs the notebook that makes it, so notebooks can be opened in any order.

    Parameters
    ----------
    manifest : str
        The corpus's manifest.
    results : str
        The folder of all results.
    part : str
        This notebook's folder within it, such as "brows".
    people : int
        The number of people to keep from the start of the manifest, for a quick run; 0 keeps everyone.
    seed : int
        The notebook's random seed.

    Attributes
    ----------
    clips : DataFrame
        The manifest's rows, with `recording`, `subject` and `label`.
    is_pedfe : bool
        Whether the clips are all from PEDFE, so that a notebook may assert what is known of that corpus.
    """

    def __init__(self, manifest: str, results: str, part: str, people: int = 0, seed: int = 0) -> None:
        clips = read_manifest(manifest)
        check_trainable(clips, manifest)
        self.clips = clips[clips["subject"].isin(clips["subject"].unique()[: people or None])].reset_index(drop=True)
        self.is_pedfe = bool((clips["dataset"] == "pedfe").all()) and "emotion" in clips
        self.folder = Path(results) / part
        self._manifest, self._results, self._people, self._seed = Path(manifest), Path(results), people, seed

    def __repr__(self) -> str:
        return f"{len(self.clips)} recordings of {self.clips['subject'].nunique()} people"

    @cached_property
    def tracks(self) -> dict[str, Track]:
        """The tracks by recording. A clip in which no face is found has none, but stays in `clips` as undetermined."""
        found = corpus_tracks(self.clips, self._results / "cache")
        for failure in (result for result in found.values() if isinstance(result, InputError)):
            print(failure)
        return {name: track for name, track in found.items() if isinstance(track, Track)}

    @cached_property
    def stamp(self) -> str:
        """A fingerprint of the corpus, the settings and the library."""
        files = [Path(cell) for column in ("path", "annotations") for cell in self.clips[column] if cell]
        contents = [file_digest(file) for file in (self._manifest, *files) if file.exists()]
        return digest_of([contents, self._people, self._seed, code_digest()])

    def save_table(self, name: str, table: pd.DataFrame) -> None:
        """Write `table`, without its index, to `<name>.csv` in this part's folder."""
        write_table(table, path := self.folder / f"{name}.csv")
        self._put_stamp(path)

    def save_arrays(self, name: str, arrays: Mapping[str, np.ndarray]) -> None:
        """Write an array for each recording, with a row a frame, to `<name>.npz` in this part's folder."""
        with replacing(path := self.folder / f"{name}.npz") as draft:
            lengths = [len(values) for values in arrays.values()]
            np.savez(draft, recordings=list(arrays), lengths=lengths, rows=np.concatenate(list(arrays.values())))
        self._put_stamp(path)

    def save_figure(self, name: str, figure: Figure) -> None:
        """Write `figure` to `<name>.png` in this part's folder."""
        with replacing(self.folder / f"{name}.png") as draft:
            figure.savefig(draft, dpi=130, metadata={"Software": None})

    def load_table(self, name: str, *, made_by: str, part: str | None = None) -> pd.DataFrame:
        """A table that another notebook saves.

        Parameters
        ----------
        name : str
        made_by : str
            That notebook, such as "03_au_detection", in the working folder. It is run first if need be.
        part : str, optional
            Its folder of results, if that is not this one's.

        Returns
        -------
        DataFrame
        """
        path = self._up_to_date_path(f"{name}.csv", made_by, part)
        return pd.read_csv(path, converters=dict.fromkeys(_TEXT_COLUMNS, as_typed))

    def load_arrays(self, name: str, *, made_by: str, part: str | None = None) -> dict[str, np.ndarray]:
        """The arrays, by recording, that another notebook saves. The parameters are those of `load_table`."""
        with np.load(self._up_to_date_path(f"{name}.npz", made_by, part)) as saved:
            parts = np.split(saved["rows"], saved["lengths"].cumsum()[:-1])
            return dict(zip(saved["recordings"].tolist(), parts, strict=True))

    def _up_to_date_path(self, file: str, notebook: str, part: str | None) -> Path:
        path = (self._results / part if part else self.folder) / file
        if not self._is_stamped(path):
            print(f"Running {notebook} first, for {file}, with whatever it needs. This can take a few minutes.")
            parameters: dict[str, Path | int] = {
                "MANIFEST": self._manifest,
                "RESULTS": self._results,
                "PEOPLE": self._people,
                "SEED": self._seed,
            }
            run_notebook(Path(f"{notebook}.ipynb"), self._results / "notebooks", parameters)
            if not self._is_stamped(path):
                raise InputError(path, f"{notebook} did not make it. Open that notebook to see why")
        return path

    def _stamp_file(self, path: Path) -> Path:
        return self._results / "runs" / path.parent.name / f"{path.name}.stamp"

    def _put_stamp(self, path: Path) -> None:
        with replacing(self._stamp_file(path)) as draft:
            draft.write_text(self.stamp + file_digest(path))

    def _is_stamped(self, path: Path) -> bool:
        stamp_file = self._stamp_file(path)
        return path.is_file() and stamp_file.is_file() and stamp_file.read_text() == self.stamp + file_digest(path)


def run_notebook(notebook: Path, folder: Path, parameters: Mapping[str, Path | int]) -> None:
    """Run a notebook in its own folder, and leave the executed copy in `folder`. The notebook itself is not changed.

    Parameters
    ----------
    notebook, folder : Path
    parameters : mapping
        Values for its `parameters` cell. Paths are from the present working folder.
    """
    import papermill  # of the notebooks extra

    if not notebook.is_file():
        raise InputError(notebook, "no such notebook. Run notebooks from the folder that holds them")
    folder.mkdir(parents=True, exist_ok=True)
    executed = folder / notebook.name
    given = {
        name: os.path.relpath(value, notebook.parent) if isinstance(value, Path) else value
        for name, value in parameters.items()
    }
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
