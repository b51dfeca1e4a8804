"""A notebook's corpus, and the folder through which it hands results to the next."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from brow_lib.analysis.batch import corpus_tracks
from brow_lib.core.errors import InputError
from brow_lib.core.tracks import Track
from brow_lib.io.files import replacing
from brow_lib.io.manifest import check_trainable, read_manifest
from brow_lib.io.tables import as_typed, write_table

_TEXT = ("recording", "subject", "dataset")


class Experiment:
    """`people` keeps only the manifest's first so many people, for a quick run; 0 keeps everyone."""

    def __init__(self, manifest: str, results: str, part: str, people: int = 0) -> None:
        clips = read_manifest(manifest)
        check_trainable(clips, manifest)
        self.clips = clips[clips["subject"].isin(clips["subject"].unique()[: people or None])].reset_index(drop=True)
        self.is_pedfe = bool((clips["dataset"] == "pedfe").all()) and "emotion" in clips
        self.folder = Path(results) / part

    def __repr__(self) -> str:
        return f"{len(self.clips)} recordings of {self.clips['subject'].nunique()} people"

    @cached_property
    def tracks(self) -> dict[str, Track]:
        """By recording, without those in which no face is found. They stay in `clips`, as undetermined."""
        found = corpus_tracks(self.clips, self.folder.parent / "cache")
        for failure in (result for result in found.values() if isinstance(result, InputError)):
            print(failure)
        return {name: track for name, track in found.items() if isinstance(track, Track)}

    def save_table(self, name: str, table: pd.DataFrame) -> None:
        write_table(table, self.folder / f"{name}.csv")

    def load_table(self, name: str) -> pd.DataFrame:
        converters = dict.fromkeys(_TEXT, as_typed)
        return pd.read_csv(self._saved(f"{name}.csv"), converters=converters, float_precision="round_trip")

    def save_arrays(self, name: str, arrays: Mapping[str, np.ndarray]) -> None:
        with replacing(self.folder / f"{name}.npz") as draft:
            lengths = [len(values) for values in arrays.values()]
            np.savez(draft, recordings=list(arrays), lengths=lengths, rows=np.concatenate(list(arrays.values())))

    def load_arrays(self, name: str) -> dict[str, np.ndarray]:
        with np.load(self._saved(f"{name}.npz")) as saved:
            parts = np.split(saved["rows"], saved["lengths"].cumsum()[:-1])
            return dict(zip(saved["recordings"].tolist(), parts, strict=True))

    def save_figure(self, name: str, figure: Figure) -> None:
        with replacing(self.folder / f"{name}.png") as draft:
            figure.savefig(draft, dpi=130, metadata={"Software": None})

    def _saved(self, name: str) -> Path:
        if not (self.folder / name).is_file():
            raise InputError(self.folder / name, "not made yet. Run the notebooks before this one, or `make reproduce`")
        return self.folder / name
