"""One person of a recording: stepping their tracker from key frame to key frame, and noticing when they are lost."""

import math
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import cv2
import numpy as np

from brow_lib.core.points import TEN_POINTS
from brow_lib.core.tracks import Source
from brow_lib.io.frames import Frame
from brow_lib.tracking.finding import face_box
from brow_lib.tracking.identity import Gallery, is_same_picture
from brow_lib.tracking.mesh import VIEW_EYE_DISTANCES, Mesh, Sighting, fit_mesh
from brow_lib.tracking.windows import Window


@dataclass(frozen=True)
class Moment:
    """A frame, and its place in the recording."""

    frame: Frame
    previous: Frame
    row: int
    is_key: bool  # whether it is the networks' turn
    is_last: bool


class Tracker(Protocol):
    """Follows points through stretches of frames. Finding the face and noticing its loss are not its job."""

    source: Source
    names: tuple[str, ...]
    signals: tuple[str, ...]
    bears_covers: bool  # whether it can go on while part of the face is covered
    troubled: bool  # asks for a key frame at once

    def start(self, sighting: Sighting, points: np.ndarray | None) -> None:
        """Begin a stretch, from the ten points if they are given."""

    def follow(self, frame: Frame) -> Window | None:
        """Step to the next frame. Gives the window in which the mesh should be, or None if the face is lost."""

    def is_still(self) -> bool:
        """Whether so little has changed since the last key frame that the next can wait."""

    def confirm(self, sighting: Sighting) -> np.ndarray:
        """At a key frame, a row for each frame since the last: x, y and depth of each point, then the signals."""


class Rows:
    """Equal rows of float32 in one growing buffer: an hour of small arrays would take several times the memory."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._values = array("f")

    def __len__(self) -> int:
        return len(self._values) // self._width

    def extend(self, rows: np.ndarray) -> None:
        self._values.frombytes(rows.astype(np.float32).tobytes())

    def pad_to(self, count: int) -> None:
        self.extend(np.full((count - len(self), self._width), np.nan, np.float32))

    def array(self) -> np.ndarray:
        return np.frombuffer(self._values, np.float32).reshape(-1, self._width)


_SIZE = 24  # pixels of a glance at the face
_STILL, _STEADY = 0.8, 0.85  # correlations with the glance at the last key frame, and with the previous frame's


class Watcher:
    """A tracker of no points. It only says when the mesh should look again."""

    source = Source.UNKNOWN
    names: tuple[str, ...] = ()
    signals: tuple[str, ...] = ()
    bears_covers = True
    troubled = False

    def start(self, sighting: Sighting, points: np.ndarray | None) -> None:
        self._mesh = sighting.mesh
        self._key = self._latest = self._mesh.view.grey(sighting.frame, _SIZE)

    def follow(self, frame: Frame) -> Window:
        previous, self._latest = self._latest, self._mesh.view.grey(frame, _SIZE)
        self.troubled = _correlation(previous, self._latest) < _STEADY
        return self._mesh.window

    def is_still(self) -> bool:
        return _correlation(self._key, self._latest) > _STILL

    def confirm(self, sighting: Sighting) -> np.ndarray:
        self.start(sighting, None)
        return np.empty((0, 0))


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    return cv2.matchTemplate(one, other, cv2.TM_CCOEFF_NORMED).item()


_LONGEST_WAIT = 0.35  # seconds for which a still face may go without a key frame
_SHORTEST_GAP = 0.2  # seconds; longer than the dropouts that measurement bridges
_DOUBT = 0.75  # share of its usual score below which the mesh doubts the face
_COVERED, _RECOGNISABLE, _PLAINLY_CLEAR = 0.3, 0.5, 0.7  # clearness of a region
_PROFILE = 55.0  # degrees of yaw, beyond which half of the points are guesses
_SCORE_UPTAKE = 0.3  # a plainly clear sighting's share in the usual score
_OFF_CENTRE, _REFITS = 0.04, 2  # window sides by which a face may miss its window before the mesh is fitted again
_JUMP = 0.1  # widths of the view that a face may move between two frames, besides what its speed explains
_BLURRING, _FASTEST = 0.6, 3.0  # widths of the view a second: a head that blurs, and one that starts with a jerk
_OVERLAP = 0.6  # window sides between two faces, below which one may hide the other
_MORE_ALIKE = 0.1  # likeness by which a face must favour a neighbour to be theirs
_ALIVE = 0.015  # eye distances of motion that no move of a flat picture explains; see docs/trackers.md
_WANDERED = 0.5  # widths of the view; a camera on a tripod or in a steady hand moves a picture less

Detector = Callable[[Sighting], np.ndarray]


class Person:
    """Frames count only once a later key frame confirms the face, so no point is stale."""

    def __init__(self, first: Sighting) -> None:
        self.number: int | None = None  # given once they are known to be somebody new
        self.gallery = Gallery(first)
        self.first_seen = self.last_seen = first.frame.time
        self.first_view = first.mesh.view
        self.window = first.mesh.window  # where they were last
        self.seconds_seen = 0.0
        self.sighting: Sighting | None = None  # at the latest key frame; None while they are lost
        self.was_cut_off = False  # whether they were lost to a cut, so that their place says nothing
        self.away_until = -math.inf
        self.has_moved = False  # unlike a portrait on the wall
        self._first_points: np.ndarray | None = None
        self.measure_with(Watcher())

    @property
    def is_measured(self) -> bool:
        return not isinstance(self.tracker, Watcher)

    def measure_with(self, tracker: Tracker, detector: Detector | None = None) -> None:
        """Start the record afresh. `detector` places the first points, in place of the mesh."""
        self.tracker, self._detector = tracker, detector
        self.rows = Rows(3 * len(tracker.names) + len(tracker.signals) + 1)
        if self.sighting:
            tracker.start(self.sighting, None)

    def enter(self, sighting: Sighting, moment: Moment) -> None:
        """Begin a stretch, unless the face is too covered for the tracker."""
        clearness = self.gallery.clearness(sighting)
        if not self.tracker.bears_covers and clearness.min() < _COVERED:
            return
        self.tracker.start(sighting, self._detector(sighting) if self._detector and not len(self.rows) else None)
        if self.is_measured:
            self.rows.pad_to(moment.row)
        self._usual_score, self._speed = sighting.mesh.score, 0.0
        self._keep(sighting, clearness)

    def follow(self, moment: Moment, others: Sequence["Person"]) -> None:
        before, frame = self.sighting, moment.frame
        assert before
        if moment.previous is before.frame:
            self._first_unconfirmed = frame.time
        window = self.tracker.follow(frame)
        troubled = self.tracker.troubled
        if window and not (troubled or moment.is_last):
            overdue = frame.time - before.frame.time > _LONGEST_WAIT
            if not moment.is_key or (not overdue and self.tracker.is_still()):
                self.window = window
                return
        if not window:
            return self.lose(cut_off=False)
        sighting = Sighting(frame, mesh := self._fit(frame, window, troubled))
        clearness = self.gallery.clearness(sighting)
        if not mesh.is_face and clearness.min() < _RECOGNISABLE:
            return self.lose(cut_off=False)
        near = [other for other in others if other is not self and other.window.distance_to(self.window) < _OVERLAP]
        if (troubled and self._is_cut(before, moment.previous, sighting)) or self._is_anothers(sighting, near):
            return self.lose(cut_off=True)
        # A strong expression changes the look as much as a hand does, but troubles neither the mesh nor the flow.
        if troubled or mesh.score < _DOUBT * self._usual_score:
            if (clearness.max() if self.tracker.bears_covers else clearness.min()) < _COVERED:
                return self.lose(cut_off=False)
        elif not near:
            self.gallery.add(sighting)
        if clearness.min() > _PLAINLY_CLEAR:
            self._usual_score += _SCORE_UPTAKE * (mesh.score - self._usual_score)
        self._speed = _speed(before, sighting)
        self.seconds_seen += frame.time - before.frame.time
        self._keep(sighting, clearness)

    def lose(self, cut_off: bool) -> None:
        self.sighting, self.was_cut_off = None, cut_off
        self.away_until = self._first_unconfirmed + _SHORTEST_GAP - 1e-6

    def _keep(self, sighting: Sighting, clearness: np.ndarray) -> None:
        self.sighting, self.window = sighting, sighting.mesh.window
        self.last_seen = self._first_unconfirmed = sighting.frame.time
        confirmed = self.tracker.confirm(sighting)
        if not self.is_measured:
            return
        if abs(sighting.mesh.pose[0]) > _PROFILE:
            confirmed = np.full_like(confirmed, np.nan)
        self.rows.extend(np.column_stack([confirmed, np.full(len(confirmed), clearness.min().clip(0))]))
        self.has_moved = self.has_moved or self._shows_life(confirmed[-1], sighting)

    def _fit(self, frame: Frame, window: Window, troubled: bool) -> Mesh:
        """Where flow has failed or the mesh doubts, the face may have outrun its window."""
        mesh = fit_mesh(frame, window)
        if not troubled and mesh.score >= _DOUBT * self._usual_score:
            return mesh
        if not mesh.is_face:
            window = replace(face_box(frame, window), mirrored=window.mirrored)
            mesh = fit_mesh(frame, window)
        for _ in range(_REFITS):
            if not mesh.is_face or mesh.window.distance_to(window) < _OFF_CENTRE:
                break
            window = mesh.window
            mesh = fit_mesh(frame, window)
        return mesh

    def _is_cut(self, key: Sighting, previous: Frame, now: Sighting) -> bool:
        """Whether, from one frame to the next, the face has changed or jumped more than a moving head does."""
        before, speed = key, self._speed
        if previous is not key.frame:
            before = Sighting(previous, fit_mesh(previous, self.window))
            speed = _speed(key, before)
        elapsed = now.frame.time - previous.time
        if now.mesh.view.distance_to(before.mesh.view) > _JUMP + (_FASTEST + speed) * elapsed:
            return True
        if is_same_picture(before, now):
            return False
        return speed < _BLURRING or not self.gallery.has_colours_of(now)

    def _is_anothers(self, sighting: Sighting, near: list["Person"]) -> bool:
        """When two people cross, the mesh of the one behind slides onto the one in front."""
        theirs = [other.gallery.likeness(sighting) for other in near if other.number]
        return bool(theirs) and max(theirs) > self.gallery.likeness(sighting) + _MORE_ALIKE

    def _shows_life(self, row: np.ndarray, sighting: Sighting) -> bool:
        if sighting.mesh.view.distance_to(self.first_view) > _WANDERED:
            return True
        points = row[: 3 * len(TEN_POINTS)].reshape(-1, 3)[:, :2]
        if np.isnan(points).any():
            return False
        if self._first_points is None:
            self._first_points = np.column_stack([points, np.ones(len(points))])
        as_flat_picture = self._first_points @ np.linalg.lstsq(self._first_points, points, rcond=None)[0]
        eye_distance = sighting.mesh.view.side / VIEW_EYE_DISTANCES
        return bool(np.hypot(*(points - as_flat_picture).T).max() > _ALIVE * eye_distance)


def _speed(before: Sighting, after: Sighting) -> float:
    return after.mesh.view.distance_to(before.mesh.view) / (after.frame.time - before.frame.time)
