"""Following one person through a recording: key frames, gaps, and finding them again."""

import math
from array import array
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from brow_lib.core.errors import MeasureError
from brow_lib.core.tracks import Track, several_faces_note
from brow_lib.io.frames import Frame
from brow_lib.io.packed import decimals
from brow_lib.tracking.looks import Gallery, look_of
from brow_lib.tracking.sighting import Sighting
from brow_lib.tracking.subject import Subject
from brow_lib.tracking.tracker import Rows, Tracker

KEY_INTERVAL = 0.1  # seconds; the networks at every frame took three times as long and judged no better
_LONGEST_WAIT = 0.35  # seconds for which a still face may go without a key frame
_SHORTEST_GAP = 0.2  # seconds; longer than the dropouts that measurement bridges
_CUT = 0.6  # likeness from one key frame to the next, below which the scene has cut
_JUMP, _FASTEST_HEAD = 0.05, 2.0  # widths of the view: the mesh's own unsteadiness, and a head's motion in a second
_KEY_SLACK = 0.02  # of the key interval, so that a rounded time stamp keeps its turn

Detector = Callable[[Sighting], np.ndarray]


def follow_face(
    frames: Iterable[Frame],
    tracker: Tracker,
    detector: Detector | None = None,
    face: int | np.ndarray | None = None,
) -> Track:
    """Track one face. Frames count only once a later key frame confirms the face, so no point is stale.

    `detector` places the first points, in place of the mesh. `face` is as in `Subject`.
    """
    subject = Subject(face)
    follower = _Follower(subject, tracker, detector)
    times, numbers = array("d"), array("q")
    previous_turn = None
    for frame, last in _marking_last(frames):
        times.append(frame.time)
        numbers.append(frame.number)
        turn = math.floor(frame.time / KEY_INTERVAL + _KEY_SLACK)
        follower.see(frame, times, is_key=turn != previous_turn, last=last)
        previous_turn = turn
    if not len(follower.rows):
        raise MeasureError(_why_no_face(len(times), subject, face))
    follower.rows.pad_to(len(times))
    notes = several_faces_note(subject.people_seen, subject.number)
    return _as_track(np.array(times), np.array(numbers), follower.rows.array(), tracker, notes)


class _Follower:
    """Looks for the subject while they are lost, and steps the tracker from key frame to key frame while not."""

    def __init__(self, subject: Subject, tracker: Tracker, detector: Detector | None) -> None:
        self.rows = Rows(3 * len(tracker.names) + len(tracker.signals) + 1)
        self._subject, self._tracker, self._detector = subject, tracker, detector
        self._sighting: Sighting | None = None  # at the latest key frame
        self._resume = -math.inf

    def see(self, frame: Frame, times: array, is_key: bool, last: bool) -> None:
        if self._sighting is not None:
            self._follow(self._sighting, frame, times, is_key, last)
        elif frame.time >= self._resume and (sighting := self._subject.find(frame, search=is_key)):
            is_first = not len(self.rows)
            self._tracker.start(sighting, self._detector(sighting) if self._detector and is_first else None)
            self.rows.pad_to(len(times) - 1)
            self._keep(sighting)

    def _follow(self, before: Sighting, frame: Frame, times: array, is_key: bool, last: bool) -> None:
        window = self._tracker.follow(frame)
        troubled = self._tracker.troubled
        if window and not (troubled or last):
            overdue = frame.time - before.frame.time > _LONGEST_WAIT
            if not is_key or (not overdue and self._tracker.is_still()):
                return
        sighting = self._subject.confirm(frame, window, troubled, last) if window else None
        if sighting is None or (troubled and _is_cut(before, sighting)):
            self._sighting, self._resume = None, times[len(self.rows)] + _SHORTEST_GAP - 1e-6
        else:
            self._keep(sighting)

    def _keep(self, sighting: Sighting) -> None:
        self._sighting, confirmed = sighting, self._tracker.confirm(sighting)
        self.rows.extend(np.column_stack([confirmed, np.full(len(confirmed), self._subject.clearness)]))


def _marking_last(frames: Iterable[Frame]) -> Iterator[tuple[Frame, bool]]:
    held = None
    for frame in frames:
        if held:
            yield held, False
        held = frame
    if held:
        yield held, True


def _is_cut(before: Sighting, after: Sighting) -> bool:
    """Flow has failed, and the face has changed or jumped further than a head moves."""
    one, other = before.mesh.view, after.mesh.view
    jump = (math.hypot(one.x - other.x, one.y - other.y) + abs(one.side - other.side)) / one.side
    elapsed = after.frame.time - before.frame.time
    return jump > _JUMP + _FASTEST_HEAD * elapsed or Gallery(look_of(before)).likeness(look_of(after)) < _CUT


def _why_no_face(frames: int, subject: Subject, face: int | np.ndarray | None) -> str:
    if not frames:
        return "it has no frames in the time range asked for"
    if isinstance(face, int) and subject.people_seen:
        return f"face {face} was asked for, but {subject.people_seen} found. Choose another with --face"
    return "no face was found. A face should be uncovered, near frontal and at least 40 pixels wide"


def _as_track(
    times: np.ndarray, numbers: np.ndarray, rows: np.ndarray, tracker: Tracker, notes: tuple[str, ...]
) -> Track:
    # Rounded to what the files keep, so that a video and its points file give the same result.
    count = 3 * len(tracker.names)
    for column, name in enumerate(["x", "y", "z"] * len(tracker.names) + [*tracker.signals, "confidence"]):
        rows[:, column] = rows[:, column].astype(float).round(decimals(name))
    points = rows[:, :count].reshape(len(rows), -1, 3)
    seen = np.isfinite(points[:, 0, 0])
    depth = points[..., 2] if np.isfinite(points[seen, 0, 2]).all() else None
    signals = dict(zip(tracker.signals, rows[:, count:-1].T, strict=True))
    return Track(
        times.round(6),
        tracker.names,
        points[..., :2],
        np.where(seen, rows[:, -1], 0),
        numbers,
        depth,
        signals,
        notes,
        tracker.source,
    )
