"""The points CSV: a row a frame, with time and each point's x and y."""

import re
from collections.abc import Mapping, Set
from pathlib import Path

import numpy as np
import pandas as pd

from brow_lib.core.errors import InputError
from brow_lib.core.points import LANDMARKS_68, MESH_VERTICES, STABILISED_SIGNALS, TEN_POINTS
from brow_lib.core.tracks import Source, Track
from brow_lib.io.files import replacing
from brow_lib.io.tables import Table
from brow_lib.io.timing import times_of

TEN_COLUMNS = tuple(f"{name}_{axis}" for name in TEN_POINTS for axis in "xy")
_POINT_COLUMNS = frozenset(f"{name}_{axis}" for name in MESH_VERTICES for axis in "xyz")
_SIGNAL = re.compile(
    r"yaw|pitch|roll|gaze_[xy]|light|noise|(eye|mouth)_opening|\w+_(wrinkling|shade|appearance|covered|stabilised_[xy])"
)


def track_columns(track: Track) -> dict[str, np.ndarray]:
    columns = {"frame": track.frames, "time": track.times, "confidence": track.confidence}
    for index, name in enumerate(track.names):
        columns[f"{name}_x"], columns[f"{name}_y"] = track.points[:, index].T
    if track.depth is not None:
        columns |= {f"{name}_z": track.depth[:, index] for index, name in enumerate(track.names)}
    return columns | dict(track.signals)


def track_from_columns(columns: Mapping[str, np.ndarray], source: str | None, notes: tuple[str, ...] = ()) -> Track:
    def stacked(names: list[str]) -> np.ndarray:
        return np.stack([columns[name] for name in names], axis=1, dtype=np.float32)

    times = columns["time"]
    names = tuple(name for name in MESH_VERTICES if f"{name}_x" in columns and f"{name}_y" in columns)
    points = stacked([f"{name}_{axis}" for name in names for axis in "xy"]).reshape(len(times), -1, 2)
    points[(points == 0).all(axis=2) | np.isnan(points).any(axis=2)] = np.nan  # many trackers write 0, 0 for missing
    depth_columns = [f"{name}_z" for name in names]
    frames = columns.get("frame")
    return Track(
        times=times,
        names=names,
        points=points,
        confidence=columns.get("confidence", np.isfinite(points[:, 0, 0])).astype(np.float32),
        frames=np.arange(len(times)) if frames is None or np.isnan(frames).any() else frames.astype(int),
        depth=stacked(depth_columns) if set(depth_columns) <= set(columns) else None,
        signals={name: values.astype(np.float32) for name, values in columns.items() if _SIGNAL.fullmatch(name)},
        notes=notes,
        source=Source(source) if source else _unstated_source(columns.keys()),
    )


def _unstated_source(columns: Set[str]) -> Source:
    """Files of format 1, and users' own, do not say what measured them. Each tracker wrote columns of its own."""
    if "chin_shade" in columns and "left_cheek_x" in columns:
        return Source.FLOW
    if set(STABILISED_SIGNALS) <= columns:
        return Source.CYLINDER
    for source, names in ((Source.MESH, MESH_VERTICES), (Source.LANDMARKS_68, LANDMARKS_68)):
        if {f"{name}_x" for name in names} <= columns:
            return source
    return Source.UNKNOWN


def write_points(track: Track, path: Path) -> None:
    with replacing(path) as draft:
        table = pd.DataFrame(track_columns(track) | {"source": track.source.value}, copy=False)
        table.to_csv(draft, index=False, lineterminator="\n")


def read_points(table: Table, fps: float | None = None) -> Track:
    if absent := [name for name in TEN_COLUMNS if name not in table.columns]:
        raise InputError(table.path, f"a points file needs all ten points, but lacks {', '.join(absent)}")
    known = _POINT_COLUMNS | {"time", "frame", "confidence"}
    rows = table.numbers([name for name in table.columns if name in known or _SIGNAL.fullmatch(name)])
    if rows.empty:
        raise InputError(table.path, "it has a header but no rows")
    rows["time"] = times_of(table.path, rows.get("time"), rows.get("frame"), rows.index, fps)
    if not rows["time"].is_monotonic_increasing:
        rows = rows.sort_values("time", kind="stable")
    if rows["time"].duplicated().any():
        rows = rows.drop_duplicates()
        if (repeated := rows["time"].duplicated()).any():
            line = repeated.idxmax()
            raise InputError(
                table.path,
                f"line {line} repeats the time {rows['time'][line]:g} s. Give one row a frame, with unrounded times",
            )
    return track_from_columns({name: rows[name].to_numpy() for name in rows}, _stated_source(table))


def _stated_source(table: Table) -> str | None:
    """A column of this name in a user's own file may hold anything, and is then passed over."""
    if "source" not in table.columns:
        return None
    stated = set(table.text(["source"])["source"].str.lower())
    return stated.pop() if len(stated) == 1 and stated <= set(Source) - {Source.UNKNOWN} else None
