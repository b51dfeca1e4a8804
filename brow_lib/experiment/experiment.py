"""A notebook's corpus, and the folder through which it hands results to the others."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from brow_lib.core.errors import InputError
from brow_lib.core.tracks import Track
from brow_lib.experiment.results import Inputs, Results
from brow_lib.io.files import file_digest, replacing
from brow_lib.io.manifests import check_trainable, read_manifest
from brow_lib.io.packed_tracks import read_packed
from brow_lib.io.tables import as_typed, write_table
from brow_lib.papers.settings import PaperSettings

Settings = TypeVar("Settings", bound=PaperSettings)

_TEXT_COLUMNS = ("recording", "subject", "dataset")  # never read as numbers, so that 007 stays 007


class Experiment:
    """A corpus, and the results made from it.

    Loading a result that is missing, or behind which a setting, a cell or an input has changed, first runs the notebook
    that makes it. So the notebooks can be opened in any order, from the folder that holds them.

    Parameters
    ----------
    manifest : str
        The corpus's manifest.
    results : str
        The folder of all results. Left empty, it is results/ for the whole of PEDFE with seed 0, and otherwise a folder
        within that.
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
        Whether the clips are all from PEDFE, and so have its `emotion` and its coded stills.
    """

    def __init__(self, manifest: str, results: str, part: str, people: int = 0, seed: int = 0) -> None:
        clips = read_manifest(manifest)
        check_trainable(clips, manifest)
        self.clips = clips[clips["subject"].isin(clips["subject"].unique()[: people or None])].reset_index(drop=True)
        self.is_pedfe = bool((clips["dataset"] == "pedfe").all()) and "emotion" in clips
        self.results = Results(Path(), Path(manifest), Path(results) if results else None, people, seed)
        self.folder = self.results.folder / part
        self._inputs: Inputs = {}
        self._named_as_edited: set[str] = set()

    def __repr__(self) -> str:
        return f"{len(self.clips)} recordings of {self.clips['subject'].nunique()} people"

    @cached_property
    def tracks(self) -> dict[str, Track]:
        """The tracks by recording. A clip in which no face is found has none, but stays in `clips` as undetermined."""
        if self.results.is_of_shipped_corpus:
            return {clip.recording: read_packed(Path(clip.path)) for clip in self.clips.itertuples()}
        from brow_lib.tracking.keeping import corpus_tracks  # only a corpus of one's own needs the first stage

        found = corpus_tracks(self.clips, self.results.folder / "cache")
        for failure in (result for result in found.values() if isinstance(result, InputError)):
            print(failure)
        return {name: track for name, track in found.items() if isinstance(track, Track)}

    def save_table(self, name: str, table: pd.DataFrame) -> None:
        """Write `table`, without its index, to `<name>.csv` in this part's folder."""
        write_table(table, path := self.folder / f"{name}.csv")
        self._stamp(path)

    def save_arrays(self, name: str, arrays: Mapping[str, np.ndarray]) -> None:
        """Write an array for each recording, with a row a frame, to `<name>.npz` in this part's folder."""
        with replacing(path := self.folder / f"{name}.npz") as draft:
            lengths = [len(values) for values in arrays.values()]
            np.savez(draft, recordings=list(arrays), lengths=lengths, rows=np.concatenate(list(arrays.values())))
        self._stamp(path)

    def save_figure(self, name: str, figure: Figure) -> None:
        """Write `figure` to `<name>.png` in this part's folder."""
        with replacing(self.folder / f"{name}.png") as draft:
            figure.savefig(draft, dpi=130, metadata={"Software": None})

    def save_settings(self, notebook: str, settings: PaperSettings) -> None:
        """Hand on the settings of this notebook, which is named `notebook`, with its results."""
        with replacing(path := self.folder / f"settings_{notebook}.json") as draft:
            draft.write_text(json.dumps(asdict(settings), indent=1))
        self._stamp(path)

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
        return _read_table(self._loaded(f"{name}.csv", made_by, part))

    def load_our_segments(self) -> pd.DataFrame:
        """The segments that our own detector finds in the clips: of AU1, AU2, AU4 and AU12, with a row for each phase.

        PEDFE's are committed, by `make segments`. For any other corpus, notebook 11 makes them.
        """
        if not self.results.is_of_shipped_corpus:
            return self.load_table("segments", made_by="11_actions", part="actions")
        segments = _read_table(self.results.manifest.with_name("segments.csv"))
        return segments[segments["recording"].isin(self.clips["recording"])]

    def load_arrays(self, name: str, *, made_by: str, part: str | None = None) -> dict[str, np.ndarray]:
        """The arrays, by recording, that another notebook saves. The parameters are those of `load_table`."""
        with np.load(self._loaded(f"{name}.npz", made_by, part)) as saved:
            parts = np.split(saved["rows"], saved["lengths"].cumsum()[:-1])
            return dict(zip(saved["recordings"].tolist(), parts, strict=True))

    def load_settings(self, kind: type[Settings], *, made_by: str, **changes: object) -> Settings:
        """The settings under which the notebook `made_by` made its results, with this notebook's own `changes`."""
        saved = json.loads(self._loaded(f"settings_{made_by}.json", made_by, None).read_text())
        return kind(**saved | changes)

    def _loaded(self, file: str, notebook: str, part: str | None) -> Path:
        name = f"{part or self.folder.name}/{file}"
        self.results.bring_up_to_date(name, notebook)
        for edited in sorted(self.results.run_otherwise(name, notebook) - self._named_as_edited):
            print(
                f"These results rest on code that {edited} ran but does not hold. To undo that, run it as it is saved."
            )
            self._named_as_edited.add(edited)
        self._inputs[name] = notebook, file_digest(self.results.folder / name)
        return self.results.folder / name

    def _stamp(self, path: Path) -> None:
        self.results.stamp(f"{self.folder.name}/{path.name}", self._inputs)


def _read_table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, converters=dict.fromkeys(_TEXT_COLUMNS, as_typed))
