"""Everything that is reported about one recording: small enough to keep for a whole corpus."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from brow_lib.io.archives import read_archive, write_archive

_KIND, _VERSION = "brow findings", 1


@dataclass(frozen=True)
class Findings:
    summary: dict[str, Any]  # its cells of recordings.csv
    span: tuple[float, float]
    gaps: list[tuple[float, float]]
    drivers: list[tuple[str, float]]  # the measures that moved its probability most, in log-odds
    events: pd.DataFrame
    segments: pd.DataFrame
    levels: np.ndarray  # time, then each action's level; a row of NaN at each gap

    def save(self, path: Path) -> None:
        header = {name: getattr(self, name) for name in ("summary", "span", "gaps", "drivers")}
        tables = {"events": self.events.to_dict("list"), "segments": self.segments.to_dict("list")}
        write_archive(path, _KIND, _VERSION, header | tables, {"levels": self.levels}.items())

    @classmethod
    def load(cls, path: Path) -> "Findings":
        header, arrays = read_archive(path, _KIND, _VERSION)
        tables = pd.DataFrame(header["events"]), pd.DataFrame(header["segments"])
        return cls(header["summary"], header["span"], header["gaps"], header["drivers"], *tables, arrays["levels"])
