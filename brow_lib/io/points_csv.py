"""The points CSV: a row a frame, with time and each point's x and y."""

import re
from collections.abc import Collection, Set
from pathlib import Path

import numpy as np
import pandas as pd

from brow_lib.core.errors import InputError
from brow_lib.core.points import LANDMARKS_68, MESH_VERTICES, STABILISED_SIGNALS, TEN_POINTS
from brow_lib.core.spilling import empty_rows, release
from brow_lib.core.tracks import Source, Track
from brow_lib.io.files import replacing
from brow_lib.io.tables import Table
from brow_lib.io.timing import times_of

TEN_COLUMNS = tuple(f"{name}_{axis}" for name in TEN_POINTS for axis in "xy")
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


def measured_columns(columns: Collection[str]) -> list[str]:
    """Those that a Track keeps, but for time and frame, in the order that `track_from_rows` takes them."""
    names = [name for name in MESH_VERTICES if f"{name}_x" in columns and f"{name}_y" in columns]
    depths = [f"{name}_z" for name in names]
    return [
        *(f"{name}_{axis}" for name in names for axis in "xy"),
        *(depths if set(depths) <= set(columns) else ()),
        *(name for name in columns if name == "confidence" or _SIGNAL.fullmatch(name)),
    ]


def track_from_rows(
    times: np.ndarray, frames: np.ndarray, values: np.ndarray, columns: list[str], source: str | None
) -> Track:
    """A track whose points and signals are views of `values`, so that hours of them are held only once."""
    names = tuple(name for name in MESH_VERTICES if f"{name}_x" in columns)
    count = len(names)
    points = values[:, : 2 * count].reshape(len(times), count, 2)
    for place in range(count):
        x, y = points[:, place].T
        points[((x == 0) & (y == 0)) | np.isnan(x + y), place] = np.nan  # many trackers write 0, 0 for missing
        release(values)
    series = dict(zip(columns, values.T, strict=True))
    return Track(
        times=times,
        names=names,
        points=points,
        confidence=series.get("confidence", np.isfinite(points[:, 0, 0])).astype(np.float32),
        frames=np.arange(len(times)) if np.isnan(frames).any() else frames.astype(int),
        depth=values[:, 2 * count : 3 * count] if f"{names[0]}_z" in columns else None,
        # The table reader gives names in lower case, and an action's code is in capitals.
        signals={re.sub("^au", "AU", name): series[name] for name in columns if _SIGNAL.fullmatch(name)},
        source=Source(source) if source else _unstated_source(set(columns)),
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
    track.require_points()
    with replacing(path) as draft:
        table = pd.DataFrame(track_columns(track) | {"source": track.source.value}, copy=False)
        table.to_csv(draft, index=False, lineterminator="\n")


def read_points(table: Table, fps: float | None = None) -> Track:
    if absent := [name for name in TEN_COLUMNS if name not in table.columns]:
        raise InputError(table.path, f"a points file needs all ten points, but lacks {', '.join(absent)}")
    columns = measured_columns(table.columns)
    clocks = [name for name in ("time", "frame") if name in table.columns]
    values = empty_rows(table.count_lines(), len(columns))
    timed, count = [], 0
    stated: set[str] = set()
    for block in table.blocks([*clocks, *columns], ["source"] if "source" in table.columns else []):
        values[count : count + len(block)] = block[columns]
        count += len(block)
        release(values)
        timed.append(block[clocks].copy())
        stated.update(block["source"].dropna().unique() if "source" in block else ())
    if not count:
        raise InputError(table.path, "it has a header but no rows")
    rows = pd.concat(timed)
    times = times_of(table.path, rows.get("time"), rows.get("frame"), rows.index, fps)
    frames = rows["frame"].to_numpy() if "frame" in rows else np.full(count, np.nan)
    order = slice(count) if (np.diff(times) > 0).all() else _in_time_order(table, rows.index, times, values)
    return track_from_rows(times[order], frames[order], values[order], columns, _stated_source(stated))


def _in_time_order(table: Table, lines: pd.Index, times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The rows by their times. One that is there twice counts once."""
    _, order, place = np.unique(times, return_index=True, return_inverse=True)
    for row in np.setdiff1d(np.arange(len(times)), order):
        if not np.array_equal(values[row], values[order[place[row]]], equal_nan=True):
            raise InputError(
                table.path,
                f"line {lines[row]} repeats the time {times[row]:g} s. Give one row a frame, with unrounded times",
            )
    return order


def _stated_source(cells: set[str]) -> str | None:
    """A column of this name in a user's own file may hold anything, and is then passed over."""
    stated = {cell.strip().lower() for cell in cells}
    return stated.pop() if len(stated) == 1 and stated <= set(Source) - {Source.UNKNOWN} else None
