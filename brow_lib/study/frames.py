"""`<recording>.frames.csv`: each face's rows are written by its worker, and joined when they are published."""

import shutil
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import pandas as pd

from brow_lib.actions.measuring import Measured, frame_table
from brow_lib.core.tracks import Track

FRAMES_SUFFIX = ".frames.csv"
_PIECE = 2000  # frames at a time, so that memory does not grow with the recording


def write_frames(path: Path, track: Track, measured: Measured, face: int) -> None:
    with path.open("w", newline="") as file:
        for first in range(0, len(track), _PIECE):
            rows = frame_table(track[first : first + _PIECE], measured)
            rows = rows.astype(float).round(dict.fromkeys(rows, 4) | {"time": 6})
            rows = rows.assign(face=face).astype({"frame": int})
            rows.to_csv(file, header=not first, index=False, lineterminator="\n")


def join_frames(target: Path, parts: Mapping[int, Path], earlier: Path | None, faces: Collection[int]) -> None:
    """The rows of `faces`, one after another: from a face's new part or, failing that, from the `earlier` file."""
    if not parts and not earlier:
        return
    columns = pd.read_csv(next(iter(parts.values()), earlier), nrows=0).columns
    with target.open("w", newline="") as file:
        file.write(",".join(columns) + "\n")
        for face in sorted(faces):
            if face in parts:
                with parts[face].open(newline="") as part:
                    part.readline()
                    shutil.copyfileobj(part, file)
            elif earlier:
                for rows in _pieces(earlier):
                    own = rows[rows["face"] == str(face)].reindex(columns=columns)
                    own.to_csv(file, header=False, index=False, lineterminator="\n")


def _pieces(path: Path) -> Iterator[pd.DataFrame]:
    with pd.read_csv(path, dtype=str, chunksize=_PIECE) as pieces:
        yield from pieces
