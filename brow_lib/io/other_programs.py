"""The tables of OpenFace, py-feat and LibreFace, which have a row for each face in each frame.

`read_people` reads a table's numbered landmarks as our named points or, if it has none, the program's own AU
intensities. It tells people apart by where they are, since the programs reuse and reorder their face numbers.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from brow_lib.core.errors import InputError
from brow_lib.core.points import LANDMARKS_68, MESH_VERTICES
from brow_lib.core.tracks import BOX_SIGNALS, INTENSITY, SeenFace, Source, Track
from brow_lib.io.files import natural_order
from brow_lib.io.points_files import TEN_COLUMNS, times_of
from brow_lib.io.tables import Table, open_table

# Landmarks.
LANDMARK_COLUMNS = ("x_0", "x_1", "X_0", "X_1")
_FOCAL_LENGTH = 500.0  # pixels; for files with only 3D points, where any value gives the same measures

# AU intensities.
_AU_COLUMN = {
    Source.OPENFACE: re.compile(r"au(\d\d)_r"),
    Source.LIBREFACE: re.compile(r"au_(\d+)_intensity"),
    Source.PY_FEAT: re.compile(r"au(\d\d)"),
}
_OPENFACE_3_AUS = (1, 2, 4, 6, 9, 12, 25, 26)  # it names none; these are the eight of DISFA, on which it learnt
_PY_FEAT_BOX = ["facerectx", "facerecty", "facerectwidth", "facerectheight"]
_OPENFACE_PLACE = ["pose_tx", "pose_ty"]  # millimetres
_FACE_WIDTH = 140.0  # millimetres

# A header with two of these names is taken as one of these programs'.
OTHERS_COLUMNS = frozenset(
    {
        *LANDMARK_COLUMNS,
        *("timestamp", "success", "face_id", "frame_index", "action_units"),
        *("facerectx", "facescore", "frame_idx", "frame_time_in_ms"),
        *(name for unit in range(1, 46) for name in (f"au{unit:02}_r", f"au{unit:02}_c", f"au_{unit}_intensity")),
        *(f"au{unit:02}" for unit in range(1, 46)),
    }
)
_FRAME_COLUMNS = ("frame", "frame_idx", "frame_index")
_NUMERIC_COLUMNS = (*_FRAME_COLUMNS, "timestamp", "frame_time_in_ms", "face_id", "success", "confidence", "facescore")
_MIN_OPENFACE_CONFIDENCE = 0.7  # below this, OpenFace still writes numbers, but they are not the face's

# Telling people apart.
_MAX_UNSEEN_SECONDS = 0.5  # after longer, a person may come back anywhere in the picture
# A face is a false detection if it is seen for under this long, and in under this share of the commonest face's rows.
_MIN_SEEN_SECONDS, _MIN_SEEN_SHARE = 0.5, 0.1


@dataclass(frozen=True)
class Faces:
    """What a table says of its faces, whichever program wrote it. Each array has an entry for every row."""

    source: Source
    seen: np.ndarray
    boxes: np.ndarray | None  # the face's centre and its width, in any one unit
    names: tuple[str, ...]
    points: np.ndarray  # (rows, names, 2), or 3 with depth
    signals: dict[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True)
class FaceTable:
    """A table's faces, each assigned to a frame and a person."""

    faces: Faces
    # For each frame:
    times: np.ndarray
    frames: np.ndarray
    # For each row:
    moments: np.ndarray  # its place in `times`
    confidence: np.ndarray
    persons: np.ndarray  # from 1, or 0 for no one

    @property
    def count(self) -> int:
        return int(self.persons.max())

    def seen(self, start: float | None = None, end: float | None = None) -> tuple[SeenFace, ...]:
        """Each person who is seen within this time. Without boxes, all count as of one size."""
        times = self.times[self.moments]
        is_within = (times >= (-np.inf if start is None else start)) & (times <= (np.inf if end is None else end))
        boxes = np.ones((len(times), 3)) if self.faces.boxes is None else self.faces.boxes
        step = float(np.median(np.diff(self.times))) if len(self.times) > 1 else 1.0
        seen = []
        for person in range(1, self.count + 1):
            if len(rows := np.flatnonzero(is_within & (self.persons == person))):
                middle = rows[len(rows) // 2]
                x, y, _ = boxes[middle].tolist()
                seen.append(
                    SeenFace(person, step * len(rows), float(times[middle]), x, y, float(boxes[rows, 2].mean()))
                )
        return tuple(seen)

    def track_of(self, person: int) -> Track:
        is_person = self.persons == person
        row_of = np.full(len(self.times), -1)
        row_of[self.moments[is_person]] = np.flatnonzero(is_person)

        def placed(values: np.ndarray, absent: float = np.nan) -> np.ndarray:
            values = values[row_of].astype(np.float32, copy=False)
            values[row_of < 0] = absent
            return values

        points = placed(self.faces.points)
        return Track(
            times=self.times,
            names=self.faces.names,
            points=points[..., :2],
            confidence=placed(self.confidence, 0),
            frames=self.frames,
            depth=points[..., 2] if points.shape[2] == 3 else None,
            signals={name: placed(values) for name, values in self.faces.signals.items()},
            source=self.faces.source,
            face=person,
        )


def read_people(table: Table, fps: float | None) -> FaceTable:
    """Read a table, and find whose each row is."""
    numbers = [name for name in _NUMERIC_COLUMNS if name in table.columns]
    if "action_units" in table.columns and "timestamp" in numbers:
        numbers.remove("timestamp")  # OpenFace 3 writes the date and hour at which it ran
    faces, rows = (read_landmarks if set(LANDMARK_COLUMNS) & set(table.columns) else read_intensities)(table, numbers)
    if not len(rows):
        raise InputError(table.path, "it has a header but no rows")
    _refuse_several_videos(table, rows)

    confidence = rows.get("confidence", rows.get("facescore", pd.Series(1.0, rows.index))).to_numpy()
    seen = faces.seen.copy()
    if "success" in rows:
        seen &= rows["success"].to_numpy() != 0
    if "confidence" in rows:
        seen &= confidence >= _MIN_OPENFACE_CONFIDENCE
    if not seen.any():
        raise InputError(table.path, "no row holds a face that was tracked with confidence")

    frames = next((rows[name] for name in _FRAME_COLUMNS if name in rows), None)
    if "frame" in rows and ("timestamp" in rows or "success" in rows):
        frames = rows["frame"] - 1  # OpenFace counts from 1
    stamps = times_of(table.path, _stamps(rows), frames, rows.index, fps)
    times, first_rows, moments = np.unique(stamps, return_index=True, return_inverse=True)

    labels = rows["face_id"].fillna(0).to_numpy() if "face_id" in rows else np.zeros(len(rows))
    persons = np.zeros(len(rows), int)
    if faces.boxes is None:
        _refuse_unplaced_faces(
            table, pd.DataFrame(faces.signals | {"moment": moments, "label": labels}, rows.index)[seen]
        )
        persons[seen] = np.unique(labels[seen], return_inverse=True)[1] + 1
    else:
        persons[seen] = tell_apart(stamps[seen], faces.boxes[seen], labels[seen])
    numbered = np.arange(len(times)) if frames is None else frames.fillna(-1).to_numpy(int)[first_rows]
    if faces.source is Source.LIBREFACE and numbered[0] > 1 and times[0] > 0:  # it deletes the rows without a face
        times, numbered, moments = np.append(0.0, times), np.append(0, numbered), moments + 1
    return FaceTable(faces, times, numbered, moments, confidence, persons)


def _stamps(rows: pd.DataFrame) -> pd.Series | None:
    if "frame_time_in_ms" not in rows:
        return rows.get("timestamp")
    # Despite the name, LibreFace 0.2 writes seconds. Frames are under a second apart, and over a millisecond.
    stamps = rows["frame_time_in_ms"]
    return stamps / 1000 if stamps.sort_values().diff().median() >= 1 else stamps


def _refuse_several_videos(table: Table, rows: pd.DataFrame) -> None:
    if "input" in table.columns and "frame" in rows:
        sources = table.text(["input"])["input"]
        if sources.groupby(rows["frame"]).nunique().max() > 1:
            raise InputError(table.path, f"it mixes {sources.nunique()} inputs. Save one file for each video")


def _refuse_unplaced_faces(table: Table, rows: pd.DataFrame) -> None:
    """Without positions, two different rows with the same frame and face number cannot be told apart."""
    if (another := rows.drop_duplicates().duplicated(["moment", "label"])).any():
        raise InputError(
            table.path,
            f"line {another.idxmax()} is a second face in its frame, and nothing tells the two apart. "
            "Keep the face_id or FaceRect columns",
        )


def tell_apart(times: np.ndarray, boxes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each row's person, numbered from 1 as they appear, and from the left where they appear together.

    A face is the person last seen within its width of there. Failing that, it is one who has been away and had the
    same label, which is the program's own number for the face. Failing that, it is someone new.
    """
    order = np.lexsort((boxes[:, 0], times))
    leaps = np.linalg.norm(np.diff(boxes[order, :2], axis=0), axis=1) >= boxes[order[1:], 2]
    if not leaps.any() and (np.diff(times[order]) > 0).all():
        return np.ones(len(times), int)
    persons = np.zeros(len(times), int)
    places = boxes[:, 0] + 1j * boxes[:, 1]
    last: dict[int, int] = {}  # each person's latest row
    for together in np.split(order, np.flatnonzero(np.diff(times[order])) + 1):
        rows = list({places[row]: row for row in together}.values())  # a row that is there twice counts once
        pairs = sorted((abs(places[row] - places[seen]), row, person) for row in rows for person, seen in last.items())
        for distance, row, person in pairs:
            seen = last[person]
            is_back = times[row] - times[seen] > _MAX_UNSEEN_SECONDS and labels[row] == labels[seen]
            if not persons[row] and times[seen] < times[row] and (distance < boxes[row, 2] or is_back):
                persons[row], last[person] = person, row
        for row in rows:
            if not persons[row]:
                persons[row] = len(last) + 1
                last[len(last) + 1] = row
    return _without_false_detections(persons, times)


def _without_false_detections(persons: np.ndarray, times: np.ndarray) -> np.ndarray:
    counts, steps = np.bincount(persons)[1:], np.diff(np.unique(times))
    step = np.median(steps) if len(steps) else 0.0
    real = (counts * step >= _MIN_SEEN_SECONDS) | (counts >= _MIN_SEEN_SHARE * counts.max())
    return np.append(0, np.cumsum(real) * real)[persons]


def read_landmarks(table: Table, extra_columns: list[str]) -> tuple[Faces, pd.DataFrame]:
    """The faces with their landmarks as our named points, and the numbers in `extra_columns`."""
    table = replace(table, columns=_with_openface_case(table.columns))
    source, scheme = (Source.MESH, MESH_VERTICES) if "x_467" in table.columns else (Source.LANDMARKS_68, LANDMARKS_68)
    numbers = sorted({number for group in scheme.values() for number in group})
    axes = [axis for axis in "xyXYZ" if all(f"{axis}_{number}" in table.columns for number in numbers)]
    if not ({"x", "y"} <= set(axes) or {"X", "Y", "Z"} <= set(axes)):
        raise InputError(table.path, "some landmark columns are missing. Export all 68 points")
    points = np.empty((table.count_lines(), len(scheme), 3 if {"X", "Y", "Z"} <= set(axes) else 2), np.float32)
    others, count = [], 0
    for block in table.blocks([*extra_columns, *(f"{axis}_{number}" for axis in axes for number in numbers)]):
        points[count : count + len(block)] = _points({axis: _named_points(block, axis, scheme) for axis in axes})
        others.append(block[extra_columns].copy())
        count += len(block)
    points = points[:count]
    boxes = np.column_stack([points[..., :2].mean(axis=1), np.ptp(points[..., 0], axis=1)])
    seen = np.isfinite(points).all(axis=(1, 2)) & (boxes[:, 2] > 0)
    return Faces(source, seen, boxes, tuple(scheme), points), pd.concat(others)


def _with_openface_case(columns: tuple[str, ...]) -> tuple[str, ...]:
    """OpenFace writes pixels under x_0 and then millimetres under X_0. Their order outlasts a change of case."""
    lower = [name.lower() for name in columns]
    if "z_0" not in lower or "x_467" in lower or not {"Z_0", "timestamp", "success"} & set(columns):
        return tuple(lower)
    if {"X_0", "Y_0", "Z_0"} <= set(columns) and columns.count("X_0") == 1:
        return columns
    last = {name: place for place, name in enumerate(lower) if re.fullmatch(r"[xyz]_\d+", name)}
    return tuple(name.upper() if last.get(name) == place else name for place, name in enumerate(lower))


def _named_points(rows: pd.DataFrame, axis: str, scheme: Mapping[str, tuple[int, ...]]) -> np.ndarray:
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


def read_intensities(table: Table, extra_columns: list[str]) -> tuple[Faces, pd.DataFrame]:
    """The faces with the program's own reading of each AU, and the numbers in `extra_columns`."""
    if "action_units" in table.columns:
        return _read_openface_3(table, extra_columns)
    source, units = _units_in(table)
    box_columns = next((names for names in (_PY_FEAT_BOX, _OPENFACE_PLACE) if set(names) <= set(table.columns)), [])
    rows = table.numbers([*extra_columns, *box_columns, *units])
    if source == Source.PY_FEAT and (beyond := (rows[list(units)] > 1).any(axis=1)).any():
        raise InputError(
            table.path,
            f"line {beyond.idxmax()} has an AU above 1, but columns such as AU12 are py-feat's probabilities. "
            "Name intensities from 0 to 5 as OpenFace does: AU12_r",
        )
    boxes = None
    if box_columns == _PY_FEAT_BOX:
        left, top, width, height = rows[box_columns].to_numpy().T
        boxes = np.column_stack([left + width / 2, top + height / 2, width])
    elif box_columns:
        boxes = np.column_stack([rows[box_columns], np.full(len(rows), _FACE_WIDTH)])
    return _faces(source, rows[list(units)].to_numpy(), list(units.values()), boxes), rows[extra_columns]


def _units_in(table: Table) -> tuple[Source, dict[str, int]]:
    """The program, and the AU that each of its columns holds."""
    for source, pattern in _AU_COLUMN.items():
        if units := {name: int(found[1]) for name in table.columns if (found := pattern.fullmatch(name))}:
            return source, units
    raise InputError(
        table.path,
        "it has neither landmarks (x_0) nor AU intensities (AU01_r, AU01 or au_1_intensity). Export it with either",
    )


def _read_openface_3(table: Table, extra_columns: list[str]) -> tuple[Faces, pd.DataFrame]:
    """OpenFace 3 writes a list in a cell. It may copy a frame's first face's AUs to the others; copies are dropped."""
    texts = [name for name in ("action_units", "face_detection", "image_path") if name in table.columns]
    rows = pd.concat(table.blocks(extra_columns, texts))
    if "image_path" in rows and "frame_index" not in rows:  # it was run on single pictures, which are the frames
        pictures = sorted(rows["image_path"].dropna().unique(), key=lambda name: natural_order(Path(name)))
        rows["frame_index"] = rows["image_path"].map({name: float(number) for number, name in enumerate(pictures)})
        extra_columns = [*extra_columns, "frame_index"]
    if "frame_index" in rows:
        rows.loc[rows.duplicated(["frame_index", "action_units"]), "action_units"] = np.nan
    values = _lists(table, rows["action_units"], len(_OPENFACE_3_AUS), exact=True)
    boxes = None
    if "face_detection" in rows:
        left, top, right, bottom = _lists(table, rows["face_detection"], 4, exact=False).T
        boxes = np.column_stack([(left + right) / 2, (top + bottom) / 2, right - left])
    return _faces(Source.OPENFACE_3, values, list(_OPENFACE_3_AUS), boxes), rows[extra_columns]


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
    signals = {f"AU{unit}{INTENSITY}": column for unit, column in zip(units, values.T.astype(np.float32), strict=True)}
    if boxes is not None:
        signals |= dict(zip(BOX_SIGNALS, boxes.T.astype(np.float32), strict=True))
    return Faces(source, seen, boxes, (), np.empty((len(values), 0, 2), np.float32), signals)


_EXPECTED = "time and <point>_x, <point>_y, or the landmarks or AUs of OpenFace, py-feat or LibreFace"


def open_face_table(path: Path) -> Table:
    table = open_table(path, {*TEN_COLUMNS, *OTHERS_COLUMNS}, _EXPECTED)
    return replace(table, columns=tuple(map(_as_py_feat_writes, table.columns)))


def _as_py_feat_writes(name: str) -> str:
    """Tools that tidy names, such as R's janitor, make face_score of FaceScore."""
    joined = name.replace("_", "")
    return joined if joined in (*_PY_FEAT_BOX, "facescore") else name
