"""Frozen pictures, as when a call stalls: the face stands still, and then jumps to where it has got to.

Repeats alone are no fault. A photo repeats, a still face compresses to repeats, and so does a slow camera in a fast
file. So a run of repeats is a gap only if it is long, interrupts a live picture, and ends in a jump.
"""

from collections import deque
from dataclasses import replace

import cv2
import numpy as np

from brow_lib.core.points import TEN_POINTS, both
from brow_lib.core.tracks import Track
from brow_lib.io.frames import Frame

_TILES = 16  # along a side of the picture; one person's part of a call can freeze while the rest goes on
_TILE_SAMPLES = 8  # pixels that are compared, along a tile's side
# Mean changes of a tile in grey levels. Frozen and encoded again it changes by up to 0.3, a still face by 0.4 to 2.
_MIN_CHANGE = 0.35
_MIN_JUMP = 5.0
_JUMP_RATIO = 2.0  # times the change in the frames after; a movement that starts from rest gathers speed
_FRAMES_AFTER = 2  # with which a jump is compared
_MIN_FREEZE = 0.2  # seconds without a new picture; measurement bridges shorter gaps
_MIN_WAIT_RATIO = 2.5  # times the usual wait for a new picture
_MAX_REDRAW = 0.11  # seconds for which an encoder may redraw a frozen picture
_MIN_LIVE_PICTURES, _LIVE_SECONDS = 4, 2.0  # a live face shows at least 4 new pictures in 2 seconds
_MIN_HIDDEN_MOTION = 0.03  # eye distances moved by some point: about the least that makes an action
_MAX_UNSEEN = 0.35  # seconds before a freeze and after it, in which the face must be seen


class Repeats:
    """Call `see` on every frame. It records which tiles of the picture changed and which jumped, in a bit each."""

    def __init__(self) -> None:
        self._changed, self._jumped = bytearray(), bytearray()
        self._changes: deque[np.ndarray] = deque(maxlen=1 + _FRAMES_AFTER)
        self._last: np.ndarray | None = None
        self._size = (1, 1)

    def see(self, frame: Frame) -> None:
        sampled = cv2.resize(frame.luma, (_TILES * _TILE_SAMPLES,) * 2, interpolation=cv2.INTER_NEAREST)
        difference = cv2.absdiff(sampled, sampled if self._last is None else self._last)
        self._changes.append(cv2.resize(difference.astype(np.float32), (_TILES, _TILES), interpolation=cv2.INTER_AREA))
        self._changed += np.packbits(self._changes[-1] > _MIN_CHANGE).tobytes()
        if len(self._changes) > _FRAMES_AFTER:
            change, *following = self._changes
            self._jumped += np.packbits(change > np.maximum(_MIN_JUMP, _JUMP_RATIO * np.maximum(*following))).tobytes()
        self._last, self._size = sampled, frame.size

    def without_freezes(self, track: Track) -> Track:
        """A track of the frames that were seen, with a gap for each freeze of its face."""
        if track.tracked.sum() < _MIN_LIVE_PICTURES:
            return track
        freezes = _freezes(track, self._on_face(self._changed, track), self._on_face(self._jumped, track))
        if not freezes:
            return track
        frozen = np.zeros(len(track), bool)
        for held, resumed in freezes:
            frozen[min(held + 1, resumed - 1) : resumed] = True  # where frames were skipped, the held one is the gap

        def blanked(values: np.ndarray) -> np.ndarray:
            values = values.copy()
            values[frozen] = np.nan
            return values

        seconds = sum(track.times[resumed] - track.times[held] for held, resumed in freezes)
        return replace(
            track,
            points=blanked(track.points),
            confidence=np.where(frozen, 0, track.confidence),
            depth=None if track.depth is None else blanked(track.depth),
            signals={name: blanked(values) for name, values in track.signals.items()},
            notes=(*track.notes, f"the picture was frozen for {seconds:.1f} s, which counts as without a face"),
        )

    def _on_face(self, bits: bytearray, track: Track) -> np.ndarray:
        """For each frame, whether the bit is set for any tile in which the face is, or was last seen."""
        tiles = np.frombuffer(bits, np.uint8).reshape(-1, _TILES**2 // 8)
        tracked, rows = track.tracked, np.arange(len(tiles))
        last_seen = np.maximum.accumulate(np.where(tracked[rows], rows, tracked.argmax()))
        found = np.zeros(len(track), bool)
        for name in TEN_POINTS:
            place = track.select([name])[last_seen, 0] / self._size * _TILES
            column, line = place.astype(int).clip(0, _TILES - 1).T
            byte, bit = np.divmod(line * _TILES + column, 8)
            found[rows] |= tiles[rows, byte] & (128 >> bit) > 0
        return found


def _freezes(track: Track, changed: np.ndarray, jumped: np.ndarray) -> list[tuple[int, int]]:
    """The row of the picture that was held, and of the next new one, for each freeze."""
    new = np.flatnonzero(changed)
    if len(new) <= _MIN_LIVE_PICTURES:
        return []
    times, seen = track.times[new], np.flatnonzero(track.tracked)
    usual = float(np.median(np.diff(times)))
    stalls = np.flatnonzero(np.diff(times) > max(_MAX_REDRAW, _MIN_WAIT_RATIO * usual))  # held pictures, in `new`
    freezes = []
    for last in np.flatnonzero(jumped[new[1:]]):
        first = last
        for stall in stalls[stalls < last][::-1]:
            if times[first] - times[stall + 1] > _MAX_REDRAW or jumped[new[stall + 1 : first + 1]].any():
                break
            first = stall
        lasting = np.diff(times[first : last + 2]).max() > max(_MIN_FREEZE, _MIN_WAIT_RATIO * usual)
        live = first + 1 - np.searchsorted(times, times[first] - _LIVE_SECONDS) >= _MIN_LIVE_PICTURES
        if lasting and live and _hides_motion(track, seen, new[first], new[last + 1]):
            freezes.append((int(new[first]), int(new[last + 1])))
    return freezes


def _hides_motion(track: Track, seen: np.ndarray, held: int, resumed: int) -> bool:
    """Whether the face has moved: a change of light or of the encoder's quality leaves its points in place."""
    times = track.times[seen]
    before = seen[(seen <= held) & (times >= track.times[held] - _MAX_UNSEEN)]
    after = seen[(seen >= resumed) & (times <= track.times[resumed] + _MAX_UNSEEN)]
    if not len(before) or not len(after):
        return False
    ends = track[np.array([before[-1], after[: 1 + _FRAMES_AFTER][-1]])]  # the tracker takes some frames to catch up
    points, eyes = ends.select(TEN_POINTS), ends.select(both("eye_inner"))[0]
    eye_distance = 2 * np.linalg.norm(eyes[0] - eyes[1])  # the inner corners are half as far apart as the pupils
    return bool(np.linalg.norm(points[1] - points[0], axis=1).max() > _MIN_HIDDEN_MOTION * eye_distance)
