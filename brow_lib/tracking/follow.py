"""Following one person through a recording, or everyone, in one pass over its frames."""

import math
from array import array
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from itertools import chain, pairwise

import numpy as np

from brow_lib.core.errors import MeasureError
from brow_lib.core.tracks import Track, several_faces_note
from brow_lib.io.frames import Frame
from brow_lib.io.packed import decimals
from brow_lib.tracking.people import People
from brow_lib.tracking.person import Detector, Person
from brow_lib.tracking.tracker import Moment, Tracker
from brow_lib.tracking.watcher import Watcher

KEY_INTERVAL = 0.1  # seconds; the networks at every frame took three times as long and judged no better
_KEY_SLACK = 0.02  # of the key interval, so that a rounded time stamp keeps its turn

Wanted = Callable[[Person, People], bool]  # whether someone may yet turn out to be asked for


def follow_face(
    frames: Iterable[Frame], tracker: Tracker, detector: Detector | None = None, face: int | np.ndarray | None = None
) -> Track:
    """Track one face with a copy of `tracker`. `detector` places the first points, in place of the mesh.

    `face` is a person's number (see `People`) or a place in the first picture that has a face. By default it is the
    largest face at the start, passing over any that never moves if another does.
    """
    wanted = _first_living if face is None else _at(face) if isinstance(face, np.ndarray) else _numbered(face)
    recording = _Recording(frames, tracker, detector, wanted)
    everyone = recording.people.numbered
    candidates = [person for person in recording.people.all if person.is_measured]
    if not candidates and isinstance(face, np.ndarray):
        raise MeasureError("the face at the given points is lost at once. Choose another start")
    if not candidates:
        raise MeasureError(f"face {face} was asked for, but {len(everyone)} found. Choose another with --face")
    chosen = next((person for person in candidates if person.has_moved), candidates[0])
    passed_over = _pictures_note(candidates[: candidates.index(chosen)])
    return recording.track_of(chosen, (*several_faces_note(len(everyone), chosen.number), *passed_over))


def follow_everyone(frames: Iterable[Frame], tracker: Tracker, detector: Detector | None = None) -> list[Track]:
    """A track for each person, in the order of their numbers. Faces that never move are left out if another does."""
    recording = _Recording(frames, tracker, detector, lambda person, people: True)
    everyone = recording.people.numbered
    living = [person for person in everyone if person.has_moved] or everyone
    notes = _pictures_note([person for person in everyone if person not in living])
    return [recording.track_of(person, notes) for person in living]


def _first_living(person: Person, people: People) -> bool:
    return not any(other.number and other.has_moved for other in people.all[: people.all.index(person)])


def _numbered(number: int) -> Wanted:
    return lambda person, people: person.number == number if person.number else len(people.numbered) < number


def _at(place: np.ndarray) -> Wanted:
    def is_nearest(person: Person, people: People) -> bool:
        first = [other for other in people.all if other.first_seen == people.all[0].first_seen]
        return person is min(first, key=lambda other: math.dist(place, (other.first_view.x, other.first_view.y)))

    return is_nearest


def _pictures_note(pictures: list[Person]) -> tuple[str, ...]:
    return tuple(
        f"face {picture.number} never moved, and was taken for a picture (--face {picture.number} follows it)"
        for picture in pictures
    )


class _Recording:
    """One pass over the frames, which measures the people who are wanted and only watches the others."""

    def __init__(self, frames: Iterable[Frame], tracker: Tracker, detector: Detector | None, wanted: Wanted) -> None:
        def welcome(newcomers: list[Person]) -> None:
            for person in newcomers:
                if wanted(person, self.people):
                    person.measure_with(deepcopy(tracker), detector)

        self.people = People(welcome)
        self._times, self._numbers = array("d"), array("q")
        for moment in _moments(frames):
            self._times.append(moment.frame.time)
            self._numbers.append(moment.frame.number)
            self.people.see(moment)
            for person in self.people.all if moment.is_key or moment.is_last else ():
                if person.is_measured and not wanted(person, self.people):
                    person.measure_with(Watcher())
        if not self._times:
            raise MeasureError("it has no frames in the time range asked for")
        if not self.people.all:
            raise MeasureError(
                "no face was found. A face should be uncovered, near frontal and at least 40 pixels wide"
            )

    def track_of(self, person: Person, notes: tuple[str, ...]) -> Track:
        person.rows.pad_to(len(self._times))
        rows, tracker = person.rows.array(), person.tracker
        # Rounded to what the files keep, so that a video and its points file give the same result.
        for column, name in enumerate(["x", "y", "z"] * len(tracker.names) + [*tracker.signals, "confidence"]):
            rows[:, column] = rows[:, column].astype(float).round(decimals(name))
        count = 3 * len(tracker.names)
        points = rows[:, :count].reshape(len(rows), -1, 3)
        seen = np.isfinite(points[:, 0, 0])
        return Track(
            times=np.array(self._times).round(6),
            names=tracker.names,
            points=points[..., :2],
            confidence=np.where(seen, rows[:, -1], 0),
            frames=np.array(self._numbers),
            depth=points[..., 2] if np.isfinite(points[seen, 0, 2]).all() else None,
            signals=dict(zip(tracker.signals, rows[:, count:-1].T, strict=True)),
            notes=notes,
            source=tracker.source,
            face=person.number,
        )


def _moments(frames: Iterable[Frame]) -> Iterator[Moment]:
    previous, previous_turn = None, None
    for row, (frame, following) in enumerate(pairwise(chain(frames, [None]))):
        assert frame
        turn = math.floor(frame.time / KEY_INTERVAL + _KEY_SLACK)
        yield Moment(frame, previous or frame, row, is_key=turn != previous_turn, is_last=following is None)
        previous, previous_turn = frame, turn
