"""Telling a table's people apart by where they are, since the programs reuse and reorder their own face numbers."""

from dataclasses import dataclass

import numpy as np

from brow_lib.core.tracks import Track
from brow_lib.io.others.faces import Faces

_AWAY = 0.5  # seconds unseen, after which a person may come back anywhere in the picture
_FLEETING = (0.5, 0.1)  # a face seen for under so many seconds, and this share of the commonest one's, is a false find


@dataclass(frozen=True)
class People:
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

    def largest_at(self, time: float) -> int:
        """The largest face in the first frame that has any, from this time on."""
        rows = np.flatnonzero((self.persons > 0) & (self.times[self.moments] >= time))
        if self.faces.boxes is None or not len(rows):
            return 1
        rows = rows[self.moments[rows] == self.moments[rows].min()]
        return int(self.persons[rows[self.faces.boxes[rows, 2].argmax()]])

    def track_of(self, person: int) -> Track:
        own = self.persons == person
        row_of = np.full(len(self.times), -1)
        row_of[self.moments[own]] = np.flatnonzero(own)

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
            is_back = times[row] - times[seen] > _AWAY and labels[row] == labels[seen]
            if not persons[row] and times[seen] < times[row] and (distance < boxes[row, 2] or is_back):
                persons[row], last[person] = person, row
        for row in rows:
            if not persons[row]:
                persons[row] = len(last) + 1
                last[len(last) + 1] = row
    return _without_false_finds(persons, times)


def _without_false_finds(persons: np.ndarray, times: np.ndarray) -> np.ndarray:
    counts, steps = np.bincount(persons)[1:], np.diff(np.unique(times))
    step = np.median(steps) if len(steps) else 0.0
    real = (counts * step >= _FLEETING[0]) | (counts >= _FLEETING[1] * counts.max())
    return np.append(0, np.cumsum(real) * real)[persons]
