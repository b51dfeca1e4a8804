"""From a table of OpenFace, py-feat or LibreFace to its people."""

import numpy as np
import pandas as pd

from brow_lib.core.errors import InputError
from brow_lib.io.others.intensities import read_intensities
from brow_lib.io.others.landmarks import LANDMARK_COLUMNS, read_landmarks
from brow_lib.io.others.people import People, tell_apart
from brow_lib.io.tables import Table
from brow_lib.io.timing import times_of

# Two of these make a header one of theirs.
OTHERS_COLUMNS = frozenset(
    {
        *LANDMARK_COLUMNS,
        *("timestamp", "success", "face_id", "frame_index", "action_units"),
        *("facerectx", "facescore", "frame_idx", "frame_time_in_ms"),
        *(name for unit in range(1, 46) for name in (f"au{unit:02}_r", f"au{unit:02}_c", f"au_{unit}_intensity")),
        *(f"au{unit:02}" for unit in range(1, 46)),
    }
)
_FRAMES = ("frame", "frame_idx", "frame_index")
_NUMBERS = (*_FRAMES, "timestamp", "frame_time_in_ms", "face_id", "success", "confidence", "facescore")
_OPENFACE_SURE = 0.7  # below this confidence OpenFace still writes numbers, but they are not the face's


def read_people(table: Table, fps: float | None, mirrored: bool) -> People:
    """Where the picture is `mirrored`, people are numbered from the left of the true one."""
    numbers = [name for name in _NUMBERS if name in table.columns]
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
        seen &= confidence >= _OPENFACE_SURE
    if not seen.any():
        raise InputError(table.path, "no row holds a face that was tracked with confidence")

    frames = next((rows[name] for name in _FRAMES if name in rows), None)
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
        persons[seen] = tell_apart(stamps[seen], faces.boxes[seen] * (-1 if mirrored else 1, 1, 1), labels[seen])
    numbered = np.arange(len(times)) if frames is None else frames.fillna(-1).to_numpy(int)[first_rows]
    return People(faces, times, numbered, moments, confidence, persons)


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
    """Rows of one frame, with one face number, that differ."""
    if (another := rows.drop_duplicates().duplicated(["moment", "label"])).any():
        raise InputError(
            table.path,
            f"line {another.idxmax()} is a second face in its frame, and nothing tells the two apart. "
            "Keep the face_id or FaceRect columns",
        )
