"""One person of a recording: stepping their tracker from key frame to key frame, and noticing when they are lost."""

import math
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import cv2
import numpy as np

from brow_lib.core.parallel import Defer
from brow_lib.core.tracks import SeenFace, Source
from brow_lib.io.frames import Frame
from brow_lib.tracking.finding import face_box
from brow_lib.tracking.identity import Gallery, is_same_picture
from brow_lib.tracking.life import Life
from brow_lib.tracking.mesh import Mesh, Sighting, fit_mesh
from brow_lib.tracking.repeats import Changes
from brow_lib.tracking.windows import Window

KEY_INTERVAL = 0.1  # seconds; the networks at every frame took three times as long and judged no better
_MAX_KEY_INTERVAL = 0.35  # seconds for which a still face may go without a key frame
_MIN_GAP = 0.2  # seconds; longer than the dropouts that measurement bridges
_MAX_YAW = 55.0  # degrees of yaw, beyond which half of the points are guesses
_MIN_VISIBILITY, _MIN_RECOGNISABLE, _MIN_CLEAR = 0.3, 0.5, 0.7  # of a region; see `Gallery.visibility`
_MIN_SCORE_SHARE = 0.75  # of the mesh's usual score, below which the fit is doubtful
_SCORE_UPDATE_RATE = 0.3  # a clear sighting's weight in the running mean of the mesh's score
_MAX_OFF_CENTRE, _MAX_REFITS = 0.04, 2  # window sides by which a face may miss its window without a refit
_MAX_SLIDE = 0.07  # window sides between the mesh and where a reliable tracker expects it

# Telling a cut or another person from the person.
_MAX_JUMP = 0.1  # widths of the view that a face may move between two frames, besides what its speed explains
_BLUR_SPEED, _MAX_SPEED_GAIN = 0.6, 3.0  # view widths a second: a head that blurs; one that starts with a jerk
# Someone who dashes off, in view widths a second, can leave the mesh on whomever they hid.
_DASH_SPEED, _MIN_DASH_SIMILARITY = 1.0, 0.25
_MIN_APART = 0.6  # window sides between two faces, below which one may hide the other
_MIN_SWAP_MARGIN = 0.1  # a face is a neighbour's if its similarity to them is higher by this much

_FACE_WIDTH = 0.75  # of the view's
_INSTANT = 0.001  # seconds that a face in a single picture counts as

_WATCHER_SIZE = 24  # pixels of the thumbnail that a `Watcher` takes of the face
_MIN_STILL_MATCH, _MIN_STEADY_MATCH = 0.8, 0.85  # correlations with the last key frame's, and the previous frame's

Detector = Callable[[Sighting], np.ndarray]


@dataclass(frozen=True)
class Moment:
    """A frame, and its place in the recording."""

    frame: Frame
    previous: Frame
    row: int
    is_key: bool  # whether a key frame is due: one on which the networks run
    is_last: bool
    defer: Defer  # takes work that need only be done by the recording's end, in order


class Tracker(Protocol):
    """Follows points through stretches of frames. Finding the face and noticing its loss are not its job."""

    source: Source
    names: tuple[str, ...]
    signals: tuple[str, ...]
    tolerates_occlusion: bool  # whether it can go on while part of the face is covered
    needs_key_frame: bool  # whether the last step was so unreliable that the networks must run at once

    def start(self, sighting: Sighting, points: np.ndarray | None) -> None:
        """Begin a stretch, from the ten points if they are given."""

    def follow(self, frame: Frame) -> Window | None:
        """Step to the next frame. Gives the window in which the mesh should be, or None if the face is lost."""

    def is_still(self) -> bool:
        """Whether so little has changed since the last key frame that the next can wait."""

    def confirm(self, sighting: Sighting) -> Callable[[], np.ndarray]:
        """Go on from a key frame. Gives the work that following need not wait for, to be done in order.

        That work gives a row for each frame since the last key frame: x, y and depth of each point, then the signals.
        """

    def finish(self, rows: np.ndarray, confirmed: np.ndarray, is_repeat: np.ndarray) -> None:
        """Correct the recording's rows in hindsight.

        `confirmed` are the numbers of those that `confirm` gave. `is_repeat` says of each if its picture was the last.
        """


class Person:
    """One person's identity and measurements. A frame counts only once a later key frame confirms the face."""

    def __init__(self, first: Sighting) -> None:
        self.number: int | None = None  # given once they are known to be somebody new
        self.gallery = Gallery(first)
        self.first_seen = self.last_seen = first.frame.time
        self.first_view = first.mesh.view
        self.window = first.mesh.window  # where they were last
        self.seconds_seen = 0.0
        self.sighting: Sighting | None = None  # at the latest key frame; None while they are lost
        self.was_cut_off = False  # whether they were lost to a cut, so that their place says nothing
        self.away_until = -math.inf  # once lost, they cannot come back before this time
        self.life = Life()
        self.changes = Changes()
        self.speed = 0.0  # view widths a second, up to the latest key frame
        self._width_seconds = 0.0
        self._best_shown = (-math.inf, first.frame.time, first.mesh.view)  # how clearly, when and where
        self.measure_with(Watcher())

    @property
    def is_measured(self) -> bool:
        return not isinstance(self.tracker, Watcher)

    @property
    def seen(self) -> SeenFace:
        _, time, view = self._best_shown
        width = _FACE_WIDTH * (self._width_seconds / self.seconds_seen if self.seconds_seen else view.side)
        return SeenFace(
            number=self.number or 0,
            seconds=round(max(self.seconds_seen, _INSTANT), 3),
            time=round(time, 6),
            x=round(view.x, 1),
            y=round(view.y, 1),
            width=round(width, 1),
            is_picture=not self.life.is_shown,
        )

    def measure_with(self, tracker: Tracker, detector: Detector | None = None) -> None:
        """Start the record afresh. `detector` places the first points, in place of the mesh."""
        self.tracker, self._detector = tracker, detector
        self.rows = Rows(3 * len(tracker.names) + len(tracker.signals) + 1)
        if self.sighting:
            tracker.start(self.sighting, None)

    def enter(self, sighting: Sighting, moment: Moment) -> None:
        """Begin a stretch, unless the face is too covered for the tracker."""
        visibility = self.gallery.visibility(sighting)
        if not self.tracker.tolerates_occlusion and visibility.min() < _MIN_VISIBILITY:
            return
        self.tracker.start(sighting, self._detector(sighting) if self._detector else None)
        self._detector = None
        self.life.start_shot(was_moving=self.speed > _BLUR_SPEED)
        self._usual_score, self.speed = sighting.mesh.score, 0.0
        self._keep(sighting, visibility, moment)

    def follow(self, moment: Moment, others: Sequence["Person"]) -> None:
        """Step to this frame. At a key frame, either confirm the frames since the last or lose the person."""
        before, frame = self.sighting, moment.frame
        assert before
        if moment.previous is before.frame:
            self._first_unconfirmed = frame.time
        self.changes.see(moment.row, moment.previous, frame, before.mesh.view)
        if self.changes.ends_stillness:  # as when the next slide is shown
            self.life.start_shot()
        window = self.tracker.follow(frame)
        if not window:
            return self.lose(cut_off=False)
        unreliable, overdue = self.tracker.needs_key_frame, frame.time - before.frame.time > _MAX_KEY_INTERVAL
        can_wait = not (unreliable or moment.is_last or (moment.is_key and overdue))
        is_due = moment.is_key
        if self.changes.padded_step > KEY_INTERVAL:  # each new picture is then a key frame, as in the camera's own file
            is_due = not self.changes.is_repeat
        is_dashing = self.speed > _DASH_SPEED
        if can_wait and (not is_due or (not is_dashing and self.tracker.is_still())):
            self.window = window
            return
        sighting = Sighting(frame, mesh := self._fit(frame, window))
        visibility = self.gallery.visibility(sighting)
        if can_wait and mesh.window.distance_to(window) > _MAX_SLIDE and visibility.min() < _MIN_VISIBILITY:
            self.window = window  # the mesh has slid off, as onto a neighbour, while the tracker has not
            return
        if not mesh.is_face and visibility.min() < _MIN_RECOGNISABLE:
            return self.lose(cut_off=False)
        near = [other for other in others if other is not self and other.window.distance_to(self.window) < _MIN_APART]
        if unreliable and self._is_cut(before, moment.previous, sighting):
            return self.lose(cut_off=True)
        if is_dashing and self.number and self.gallery.similarity(sighting) < _MIN_DASH_SIMILARITY:
            return self.lose(cut_off=True)
        if near and self._may_be_a_neighbour(sighting, visibility, near):
            return self.lose(cut_off=True)
        # A strong expression changes the template as much as a hand does, but disturbs neither the mesh nor the flow.
        if unreliable or mesh.score < _MIN_SCORE_SHARE * self._usual_score:
            if (visibility.max() if self.tracker.tolerates_occlusion else visibility.min()) < _MIN_VISIBILITY:
                return self.lose(cut_off=False)
        elif not near:
            self.gallery.add(sighting)
        if visibility.min() > _MIN_CLEAR:
            self._usual_score += _SCORE_UPDATE_RATE * (mesh.score - self._usual_score)
        self.speed = _speed(before, sighting)
        self.seconds_seen += frame.time - before.frame.time
        self._width_seconds += mesh.view.side * (frame.time - before.frame.time)
        self._keep(sighting, visibility, moment)

    def lose(self, cut_off: bool) -> None:
        self.sighting, self.was_cut_off = None, cut_off
        self.away_until = self._first_unconfirmed + _MIN_GAP - 1e-6

    def _keep(self, sighting: Sighting, visibility: np.ndarray, moment: Moment) -> None:
        self.sighting, self.window = sighting, sighting.mesh.window
        self.last_seen = self._first_unconfirmed = sighting.frame.time
        yaw = abs(sighting.mesh.pose[0])
        is_in_profile = yaw > _MAX_YAW
        if (clearness := sighting.mesh.score - yaw / 2) > self._best_shown[0]:
            self._best_shown = (clearness, sighting.frame.time, sighting.mesh.view)
        if not is_in_profile:
            self.life.see(sighting)
        make_rows, rows = self.tracker.confirm(sighting), self.rows
        if not self.is_measured:
            return

        def record() -> None:
            confirmed = make_rows() * (np.nan if is_in_profile else 1)
            rows.pad_to(moment.row + 1 - len(confirmed))
            rows.extend(np.column_stack([confirmed, np.full(len(confirmed), max(visibility.min(), 0))]))

        moment.defer(record)

    def _fit(self, frame: Frame, window: Window) -> Mesh:
        """Fit the mesh, and again if the face has outrun its window: what the networks see depends on the window."""
        mesh = fit_mesh(frame, window)
        if not mesh.is_face:
            window = replace(face_box(frame, window), mirrored=window.mirrored)
            mesh = fit_mesh(frame, window)
        for _ in range(_MAX_REFITS):
            if not mesh.is_face or mesh.window.distance_to(window) < _MAX_OFF_CENTRE:
                break
            window = mesh.window
            mesh = fit_mesh(frame, window)
        return mesh

    def _is_cut(self, key: Sighting, previous: Frame, now: Sighting) -> bool:
        """Whether, from one frame to the next, the face has changed or jumped more than a moving head does."""
        before, speed = key, self.speed
        padded_step = self.changes.padded_step
        if previous is not key.frame and padded_step <= KEY_INTERVAL:
            before = Sighting(previous, fit_mesh(previous, self.window))
            speed = _speed(key, before)
        elapsed = padded_step or now.frame.time - previous.time
        if now.mesh.view.distance_to(before.mesh.view) > _MAX_JUMP + (_MAX_SPEED_GAIN + speed) * elapsed:
            return True
        if is_same_picture(before, now):
            return False
        return speed < _BLUR_SPEED or not self.gallery.has_colours_of(now)

    def _may_be_a_neighbour(self, sighting: Sighting, visibility: np.ndarray, near: list["Person"]) -> bool:
        """When two people cross, the mesh of the one behind slides between the faces, and onto the one in front."""
        if visibility.max() < _MIN_RECOGNISABLE:
            return True
        theirs = [other.gallery.similarity(sighting) for other in near if other.number]
        return bool(theirs) and max(theirs) > self.gallery.similarity(sighting) + _MIN_SWAP_MARGIN


class Watcher:
    """Follows someone who is not measured, so that they are never taken for someone who is.

    It is a `Tracker` of no points, which only says when the mesh should be fitted again.
    """

    source = Source.UNKNOWN
    names: tuple[str, ...] = ()
    signals: tuple[str, ...] = ()
    tolerates_occlusion = True
    needs_key_frame = False

    def start(self, sighting: Sighting, points: np.ndarray | None) -> None:
        self._mesh = sighting.mesh
        self._key = self._latest = self._mesh.view.grey(sighting.frame, _WATCHER_SIZE)

    def follow(self, frame: Frame) -> Window:
        previous, self._latest = self._latest, self._mesh.view.grey(frame, _WATCHER_SIZE)
        self.needs_key_frame = _correlation(previous, self._latest) < _MIN_STEADY_MATCH
        return self._mesh.window

    def is_still(self) -> bool:
        return _correlation(self._key, self._latest) > _MIN_STILL_MATCH

    def confirm(self, sighting: Sighting) -> Callable[[], np.ndarray]:
        self.start(sighting, None)
        return lambda: np.empty((0, 0))

    def finish(self, rows: np.ndarray, confirmed: np.ndarray, is_repeat: np.ndarray) -> None:
        """It has no rows."""


class Rows:
    """Equal rows of float32 in one growing buffer: an hour of small arrays would take several times the memory."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._values = array("f")
        self.measured = array("q")  # the numbers of the rows that are not padding

    def __len__(self) -> int:
        return len(self._values) // self._width

    def extend(self, rows: np.ndarray) -> None:
        self.measured.extend(range(len(self), len(self) + len(rows)))
        self._values.frombytes(rows.astype(np.float32).tobytes())

    def pad_to(self, count: int) -> None:
        self._values.extend(array("f", [np.nan]) * ((count - len(self)) * self._width))

    def array(self) -> np.ndarray:
        return np.frombuffer(self._values, np.float32).reshape(-1, self._width)


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    return cv2.matchTemplate(one, other, cv2.TM_CCOEFF_NORMED).item()


def _speed(before: Sighting, after: Sighting) -> float:
    return after.mesh.view.distance_to(before.mesh.view) / (after.frame.time - before.frame.time)
