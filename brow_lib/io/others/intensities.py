"""Another program's own reading of each AU, from a table that has no landmarks in pixels."""

import json
import re

import numpy as np
import pandas as pd

from brow_lib.core.errors import InputError
from brow_lib.core.tracks import INTENSITY, Source
from brow_lib.io.others.faces import Faces
from brow_lib.io.tables import Table

_AU_COLUMN = {
    Source.OPENFACE: re.compile(r"au(\d\d)_r"),
    Source.LIBREFACE: re.compile(r"au_(\d+)_intensity"),
    Source.PY_FEAT: re.compile(r"au(\d\d)"),
}
_OPENFACE_3_AUS = (1, 2, 4, 6, 9, 12, 25, 26)  # it names none; these are the eight of DISFA, on which it learnt
_PY_FEAT_BOX = ["facerectx", "facerecty", "facerectwidth", "facerectheight"]
_OPENFACE_PLACE = ["pose_tx", "pose_ty"]  # millimetres
_FACE_WIDTH = 140.0  # millimetres


def read_intensities(table: Table, also: list[str]) -> tuple[Faces, pd.DataFrame]:
    """The faces, and the numbers in the columns `also`."""
    if "action_units" in table.columns:
        return _read_openface_3(table, also)
    source, units = _units_in(table)
    placing = next((own for own in (_PY_FEAT_BOX, _OPENFACE_PLACE) if set(own) <= set(table.columns)), [])
    rows = table.numbers([*also, *placing, *units])
    if source == Source.PY_FEAT and (beyond := (rows[list(units)] > 1).any(axis=1)).any():
        raise InputError(
            table.path,
            f"line {beyond.idxmax()} has an AU above 1, but columns such as AU12 are py-feat's probabilities. "
            "Name intensities from 0 to 5 as OpenFace does: AU12_r",
        )
    boxes = None
    if placing == _PY_FEAT_BOX:
        left, top, width, height = rows[placing].to_numpy().T
        boxes = np.column_stack([left + width / 2, top + height / 2, width])
    elif placing:
        boxes = np.column_stack([rows[placing], np.full(len(rows), _FACE_WIDTH)])
    return _faces(source, rows[list(units)].to_numpy(), list(units.values()), boxes), rows[also]


def _units_in(table: Table) -> tuple[Source, dict[str, int]]:
    """The program, and the AU that each of its columns holds."""
    for source, pattern in _AU_COLUMN.items():
        if units := {name: int(found[1]) for name in table.columns if (found := pattern.fullmatch(name))}:
            return source, units
    raise InputError(
        table.path,
        "it has neither landmarks (x_0) nor AU intensities (AU01_r, AU01 or au_1_intensity). Export it with either",
    )


def _read_openface_3(table: Table, also: list[str]) -> tuple[Faces, pd.DataFrame]:
    """It writes a whole list in a cell. It may give every face of a frame the first one's AUs, which are not theirs."""
    rows = pd.concat(table.blocks(also, [name for name in ("action_units", "face_detection") if name in table.columns]))
    if "frame_index" in rows:
        rows.loc[rows.duplicated(["frame_index", "action_units"]), "action_units"] = np.nan
    values = _lists(table, rows["action_units"], len(_OPENFACE_3_AUS), exact=True)
    boxes = None
    if "face_detection" in rows:
        left, top, right, bottom = _lists(table, rows["face_detection"], 4, exact=False).T
        boxes = np.column_stack([(left + right) / 2, (top + bottom) / 2, right - left])
    return _faces(Source.OPENFACE_3, values, list(_OPENFACE_3_AUS), boxes), rows[also]


def _lists(table: Table, cells: pd.Series, count: int, exact: bool) -> np.ndarray:
    """The first `count` numbers in each cell."""
    values = np.full((len(cells), count), np.nan)
    for row in np.flatnonzero(cells.notna()):
        try:
            numbers = np.ravel(json.loads(cells.iloc[row]))
            values[row] = (numbers if exact else numbers[:count]).reshape(count)
        except (ValueError, TypeError) as error:
            raise InputError(
                table.path, f"line {cells.index[row]}: {cells.name} is not OpenFace 3's list of {count} numbers"
            ) from error
    return values


def _faces(source: Source, values: np.ndarray, units: list[int], boxes: np.ndarray | None) -> Faces:
    seen = np.isfinite(values).any(axis=1) & (True if boxes is None else np.isfinite(boxes).all(axis=1))
    signals = {f"AU{unit}{INTENSITY}": own for unit, own in zip(units, values.T.astype(np.float32), strict=True)}
    return Faces(source, seen, boxes, (), np.empty((len(values), 0, 2), np.float32), signals)
