"""The numbered landmarks of OpenFace and py-feat, as our named points."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from brow_lib.core.errors import InputError
from brow_lib.core.points import LANDMARKS_68, MESH_VERTICES
from brow_lib.core.tracks import Source
from brow_lib.io.others.faces import Faces
from brow_lib.io.tables import Table

LANDMARK_COLUMNS = ("x_0", "x_1", "X_0", "X_1")
_FOCAL_LENGTH = 500.0  # pixels; for files with only 3D points, where any value gives the same measures


def read_landmarks(table: Table, also: list[str]) -> tuple[Faces, pd.DataFrame]:
    """The faces, and the numbers in the columns `also`."""
    table = replace(table, columns=_in_own_case(table.columns))
    source, scheme = (Source.MESH, MESH_VERTICES) if "x_467" in table.columns else (Source.LANDMARKS_68, LANDMARKS_68)
    numbers = sorted({number for group in scheme.values() for number in group})
    axes = [axis for axis in "xyXYZ" if all(f"{axis}_{number}" in table.columns for number in numbers)]
    if not ({"x", "y"} <= set(axes) or {"X", "Y", "Z"} <= set(axes)):
        raise InputError(table.path, "some landmark columns are missing. Export all 68 points")
    points = np.empty((table.count_lines(), len(scheme), 3 if {"X", "Y", "Z"} <= set(axes) else 2), np.float32)
    others, count = [], 0
    for block in table.blocks([*also, *(f"{axis}_{number}" for axis in axes for number in numbers)]):
        points[count : count + len(block)] = _points({axis: _named(block, axis, scheme) for axis in axes})
        others.append(block[also].copy())
        count += len(block)
    points = points[:count]
    boxes = np.column_stack([points[..., :2].mean(axis=1), np.ptp(points[..., 0], axis=1)])
    seen = np.isfinite(points).all(axis=(1, 2)) & (boxes[:, 2] > 0)
    return Faces(source, seen, boxes, tuple(scheme), points), pd.concat(others)


def _in_own_case(columns: tuple[str, ...]) -> tuple[str, ...]:
    """OpenFace writes pixels under x_0 and then millimetres under X_0. Their order outlasts a change of case."""
    lower = [name.lower() for name in columns]
    if "z_0" not in lower or "x_467" in lower or not {"Z_0", "timestamp", "success"} & set(columns):
        return tuple(lower)
    if {"X_0", "Y_0", "Z_0"} <= set(columns) and columns.count("X_0") == 1:
        return columns
    last = {name: place for place, name in enumerate(lower) if re.fullmatch(r"[xyz]_\d+", name)}
    return tuple(name.upper() if last.get(name) == place else name for place, name in enumerate(lower))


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
