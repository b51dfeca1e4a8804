"""A track as named columns with a row a frame, which is how both of our files of points hold it."""

import re
from collections.abc import Collection, Set

import numpy as np

from brow_lib.core.points import LANDMARKS_68, MESH_VERTICES, STABILISED_SIGNALS
from brow_lib.core.tracks import Source, Track, release

_SIGNAL = re.compile(
    r"yaw|pitch|roll|gaze_[xy]|light|noise|sharpness|detail|picture_rate|loudness|(eye|mouth)_opening|box_(x|y|width)"
    r"|AU\d+_intensity|\w+_(wrinkling|shade|appearance|covered|stabilised_[xy])"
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
    confidence = series["confidence"] if "confidence" in series else np.isfinite(points[:, 0, 0])
    return Track(
        times=times,
        names=names,
        points=points,
        confidence=confidence.astype(np.float32),
        frames=np.arange(len(times)) if np.isnan(frames).any() else frames.astype(int),
        depth=values[:, 2 * count : 3 * count] if names and f"{names[0]}_z" in columns else None,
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
