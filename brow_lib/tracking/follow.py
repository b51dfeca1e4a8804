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
    times, numbers = array("d"), array("q")
    rows = Rows(3 * len(tracker.names) + len(tracker.signals) + 1)
    sighting: Sighting | None = None
    resume, slot = -math.inf, None
    for frame, last in _marking_last(frames):
        times.append(frame.time)
        numbers.append(frame.number)
        previous_slot, slot = slot, math.floor(frame.time / KEY_INTERVAL + 0.02)
        is_key = slot != previous_slot
        if sighting is None:
            if frame.time < resume or (sighting := subject.find(frame, search=is_key)) is None:
                continue
            tracker.start(sighting, detector(sighting) if detector and not len(rows) else None)
            rows.pad_to(len(times) - 1)
        else:
            window = tracker.follow(frame)
            if window and not (tracker.troubled or last):
                overdue = frame.time - sighting.frame.time > _LONGEST_WAIT
                if not is_key or (not overdue and tracker.is_still()):
                    continue
            before, sighting = (
                sighting,
                subject.confirm(frame, window, tracker.troubled, last) if window else None,
            )
            if sighting is None or (tracker.troubled and _is_cut(before, sighting)):
                sighting, resume = None, times[len(rows)] + _SHORTEST_GAP - 1e-6
                continue
        confirmed = tracker.confirm(sighting)
        rows.extend(np.column_stack([confirmed, np.full(len(confirmed), subject.clearness)]))
    if not len(rows):
        raise MeasureError(_why_no_face(len(times), subject, face))
    rows.pad_to(len(times))
    notes = several_faces_note(subject.people_seen, subject.number)
    return _as_track(np.array(times), np.array(numbers), rows.array(), tracker, notes)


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
    return jump > 0.05 + 2 * elapsed or Gallery(look_of(before)).likeness(look_of(after)) < _CUT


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
