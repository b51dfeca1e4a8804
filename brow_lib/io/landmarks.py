"""The landmark tables of OpenFace and py-feat: a row a face, with numbered points."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from brow_lib.core.errors import InputError
from brow_lib.core.points import LANDMARKS_68, MESH_VERTICES
from brow_lib.core.tracks import Source, Track, several_faces_note
from brow_lib.io.tables import Table
from brow_lib.io.timing import times_of

LANDMARK_COLUMNS = ("x_0", "x_1", "X_0", "X_1")
_OPENFACE_SURE = 0.7  # below this confidence OpenFace still writes numbers, but they are not the face's
_FOCAL_LENGTH = 500.0  # pixels; for files with only 3D points, where any value gives the same measures


def read_landmarks(table: Table, fps: float | None = None, face: int | None = None) -> Track:
    if "X_0" in table.columns and "Z_0" not in table.columns:
        raise InputError(table.path, "it has X_0 but no Z_0. Keep the header's case: x_0 is 2D, and X_0 is 3D")
    source, scheme = (Source.MESH, MESH_VERTICES) if "x_467" in table.columns else (Source.LANDMARKS_68, LANDMARKS_68)
    numbers = sorted({number for group in scheme.values() for number in group})
    axes = [axis for axis in "xyXYZ" if all(f"{axis}_{number}" in table.columns for number in numbers)]
    if not ({"x", "y"} <= set(axes) or {"X", "Y", "Z"} <= set(axes)):
        raise InputError(table.path, "some landmark columns are missing. Export all 68 points")
    others = [name for name in ("frame", "timestamp", "success", "confidence", "facescore") if name in table.columns]
    rows = table.numbers([*others, *(f"{axis}_{number}" for axis in axes for number in numbers)])
    if rows.empty:
        raise InputError(table.path, "it has a header but no rows")
    _refuse_several_videos(table, rows)

    points = _points({axis: _named(rows, axis, scheme) for axis in axes})
    confidence = rows.get("confidence", rows.get("facescore", pd.Series(1.0, rows.index))).to_numpy()
    seen = np.isfinite(points).all(axis=(1, 2)) & (np.ptp(points[..., 0], axis=1) > 0)
    if "success" in rows:
        seen &= rows["success"].to_numpy() != 0
    if "confidence" in rows:
        seen &= confidence >= _OPENFACE_SURE
    if not seen.any():
        raise InputError(table.path, "no row holds a face that was tracked with confidence")

    counts_from = 1 if "timestamp" in rows or "success" in rows else 0  # OpenFace from 1, py-feat from 0
    frames = rows["frame"] - counts_from if "frame" in rows else None
    stamps = times_of(table.path, rows.get("timestamp"), frames, rows.index, fps)
    times, first_row, moment = np.unique(stamps, return_index=True, return_inverse=True)
    people = _people(moment, points, seen)
    chosen = seen & (people == (followed := _choose(table, people, moment, points, face)))
    placed, sureness = (
        np.full((len(times), *points.shape[1:]), np.nan, np.float32),
        np.zeros(len(times), np.float32),
    )
    placed[moment[chosen]], sureness[moment[chosen]] = points[chosen], confidence[chosen]
    return Track(
        times=times,
        names=tuple(scheme),
        points=placed[..., :2],
        confidence=sureness,
        frames=np.arange(len(times)) if frames is None else frames.fillna(-1).to_numpy(int)[first_row],
        depth=placed[..., 2] if placed.shape[2] == 3 else None,
        notes=several_faces_note(people.max(), followed),
        source=source,
    )


def _refuse_several_videos(table: Table, rows: pd.DataFrame) -> None:
    if "input" in table.columns and "frame" in rows:
        sources = table.text(["input"])["input"]
        if sources.groupby(rows["frame"]).nunique().max() > 1:
            raise InputError(table.path, f"it mixes {sources.nunique()} inputs. Save one file for each video")


def _named(rows: pd.DataFrame, axis: str, scheme: Mapping[str, tuple[int, ...]]) -> np.ndarray:
    means = [rows[[f"{axis}_{number}" for number in group]].to_numpy().mean(axis=1) for group in scheme.values()]
    return np.column_stack(means)


def _points(axes: dict[str, np.ndarray]) -> np.ndarray:
    """Pixels, with depth in pixels where there is 3D. OpenFace's 3D points project exactly onto its 2D ones."""
    if not {"X", "Y", "Z"} <= set(axes):
        return np.stack([axes["x"], axes["y"]], axis=2)
    with np.errstate(invalid="ignore", divide="ignore"):
        distance = np.where(axes["Z"] > 0, axes["Z"], np.nan)
        rays = np.stack([axes["X"] / distance, axes["Y"] / distance], axis=2)
        flat = np.stack([axes["x"], axes["y"]], axis=2) if {"x", "y"} <= set(axes) else _FOCAL_LENGTH * rays
        focal_length = flat[..., 0].std(axis=1, keepdims=True) / rays[..., 0].std(axis=1, keepdims=True)
        return np.dstack([flat, focal_length * (distance / distance.mean(axis=1, keepdims=True) - 1)])


def _people(moment: np.ndarray, points: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Each row's person, from 1, by where they last were: both tools reuse and reorder their own face numbers."""
    people = seen.astype(int)
    if np.bincount(moment[seen]).max() == 1:
        return people
    centres, widths = points[..., :2].mean(axis=1), np.ptp(points[..., 0], axis=1)
    places: list[np.ndarray] = []
    order = np.flatnonzero(seen)[np.lexsort((centres[seen, 0], moment[seen]))]
    for rows in np.split(order, np.flatnonzero(np.diff(moment[order])) + 1):
        people[rows] = 0
        pairs = sorted((np.hypot(*(centres[row] - place)), row, n) for row in rows for n, place in enumerate(places, 1))
        for distance, row, person in pairs:
            if distance < widths[row] and not people[row] and person not in people[rows]:
                people[row], places[person - 1] = person, centres[row]
        for row in rows[people[rows] == 0]:
            repeats = (other for other in rows if people[other] and (centres[other] == centres[row]).all())
            if next(repeats, None) is None:
                places.append(centres[row])
                people[row] = len(places)
    return people


def _choose(table: Table, people: np.ndarray, moment: np.ndarray, points: np.ndarray, face: int | None) -> int:
    if face is None:
        at_start = np.flatnonzero((people > 0) & (moment == moment[people > 0].min()))
        return int(people[at_start[np.ptp(points[at_start, :, 0], axis=1).argmax()]])
    if face > people.max():
        raise InputError(table.path, f"face {face} was asked for, but {people.max()} found. Choose another with --face")
    return face
