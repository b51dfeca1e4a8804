"""Pictures that repeat: a slow camera in a fast file, a call that stalls, and a still picture in a person's place.

All three are read from one fact, by how much the face's part of the picture changed in each frame. Repeats alone are
no fault, since a still face compresses to repeats. A slow camera repeats between plain changes, again and again. A
freeze interrupts a live picture and ends in a jump. A still picture comes and goes with a cut, or stays for long.
"""

import math
from array import array
from collections import deque
from dataclasses import replace

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import binary_opening

from brow_lib.core.points import TEN_POINTS, both
from brow_lib.core.tracks import PICTURE_RATE, Track, runs
from brow_lib.io.frames import Frame
from brow_lib.tracking.windows import Window

_FACE_SHARE = 1 / 3  # of the view's side, from its middle to the edge of the face
_TILES, _TILE_SAMPLES = 4, 12  # tiles along the face's side, and pixels that are compared along a tile's
# Mean changes of a tile in grey levels. Frozen and encoded again it changes by up to 0.3, a still face by 0.4 to 2.
_MIN_CHANGE, _MIN_PLAIN_CHANGE, _MIN_JUMP, _MIN_CUT = 0.35, 2.0, 5.0, 15.0
# An encoder goes on sharpening a repeated picture: by less than this share of the change that brought it,
_REPEAT_SHARE = 0.15
_MAX_SHARPENING, _SHARPENING_SECONDS = 1.0, 0.35  # and in any case by so many grey levels, for so long
_PADDING_SHARE = 0.25  # of a plain change; a frame just before it that changed by less was a repeat
_JUMP_RATIO = 2.0  # times the change in the frames after; a movement that starts from rest gathers speed
_FRAMES_AFTER = 2  # with which a jump is compared

_MAX_WAIT = 1.1  # seconds between the pictures of the slowest camera
_WAITS = 15  # from which the rate at a moment is found
_MAX_WAIT_RATIO = 2.5  # times the usual wait for a new picture; a longer one is a pause, and tells nothing of the rate
_MIN_PADDED_FRAMES = 1.5  # to a picture, from which a file counts as padded

_MIN_FREEZE = 0.2  # seconds without a new picture; measurement bridges shorter gaps
_MAX_REDRAW = 0.11  # seconds for which an encoder may redraw a frozen picture
_MIN_LIVE_PICTURES, _LIVE_SECONDS = 4, 2.0  # a live face shows at least 4 new pictures in 2 seconds
_MIN_HIDDEN_MOTION = 0.03  # eye distances moved by some point: about the least that makes an action
_MAX_UNSEEN = 0.35  # seconds before a freeze and after it, in which the face must be seen

_LONG_STILL = 4.0  # seconds; a first or last frame that was held as a margin is shorter
_MIN_LIVE_SHARE = 0.6  # of its other frames must change, for so long a stillness not to be the face's own
_MAX_REDRAWN_SHARE = 0.2  # of a still picture's frames
_MAX_STILL_MOTION = 0.02  # eye distances; the points wander less on a picture that is only redrawn


class Changes:
    """By how much one face's part of the picture changes in each frame: 0 in a repeat, and NaN if not followed."""

    def __init__(self) -> None:
        self._values = array("f")
        self._waits = deque([0.0] * 3, maxlen=3)  # for the latest new pictures, in seconds
        self._new_at, self._new_by = -math.inf, 0.0
        self._frame_step = 0.0
        self.is_repeat = False  # of the latest frame, as is the next
        self.ends_stillness = False

    def see(self, row: int, previous: Frame, frame: Frame, view: Window) -> None:
        change = _change(previous, frame, view)
        wait, self._frame_step = frame.time - self._new_at, frame.time - previous.time
        sharpening = min(_REPEAT_SHARE * self._new_by, _MAX_SHARPENING) if wait < _SHARPENING_SECONDS else 0
        self.is_repeat = change < max(_MIN_CHANGE, sharpening)
        self.ends_stillness = change > _MIN_JUMP and wait > _MAX_WAIT
        self._pad_to(row)
        self._values.append(0 if self.is_repeat else change)
        if not self.is_repeat:
            self._waits.append(wait)
            self._new_at, self._new_by = frame.time, change

    @property
    def padded_step(self) -> float:
        """The seconds between pictures if each of the latest has filled several frames, or else 0."""
        step = min(self._waits)
        return step if _MIN_PADDED_FRAMES * self._frame_step < step < _MAX_WAIT else 0.0

    def array(self, rows: int) -> np.ndarray:
        self._pad_to(rows)
        return np.array(self._values)

    def _pad_to(self, rows: int) -> None:
        self._values.extend(array("f", [np.nan]) * (rows - len(self._values)))


def _change(previous: Frame, frame: Frame, view: Window) -> float:
    """The mean difference in grey levels, in the part of the face that changed most."""
    parts = view.around(previous.luma, _FACE_SHARE), view.around(frame.luma, _FACE_SHARE)
    if not parts[0].size or not parts[1].size:
        return np.nan
    before, after = (cv2.resize(part, (_TILES * _TILE_SAMPLES,) * 2, interpolation=cv2.INTER_NEAREST) for part in parts)
    difference = cv2.absdiff(before, after).astype(np.float32)
    return float(cv2.resize(difference, (_TILES, _TILES), interpolation=cv2.INTER_AREA).max())


def picture_rates(times: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """For each frame, how many pictures a second differ. Only a face that changes plainly can tell."""
    shown = np.flatnonzero(changes > _MIN_PLAIN_CHANGE)
    waits = times[shown] - times[_pictures_before(shown, times, changes)]
    shown, waits = shown[waits < _MAX_WAIT], waits[waits < _MAX_WAIT]
    if len(shown) < _MIN_LIVE_PICTURES:
        return np.full(len(times), np.nan)
    nearby = sliding_window_view(np.pad(waits, _WAITS // 2, "reflect"), _WAITS)
    usual = np.median(nearby, axis=1, keepdims=True)
    is_usual = (nearby < _MAX_WAIT_RATIO * usual) & (_MAX_WAIT_RATIO * nearby > usual)
    return np.interp(times, times[shown], 1 / nearby.mean(axis=1, where=is_usual))


def _pictures_before(shown: np.ndarray, times: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """For each of the rows `shown`, the row in which the picture before it first appeared."""
    least = _PADDING_SHARE * changes[shown]
    before = shown - 1
    while (is_repeat := (changes[before] < least) & (times[shown] - times[before] < _MAX_WAIT)).any():
        before -= is_repeat
    return before


def fill_padding(rows: np.ndarray, times: np.ndarray, changes: np.ndarray, rates: np.ndarray) -> None:
    """Make the rows of a slow camera's repeats run from one picture to the next, as they would in its own file."""
    shown = np.flatnonzero(changes > _MIN_PLAIN_CHANGE)
    for first, last in zip(_pictures_before(shown, times, changes).tolist(), shown.tolist(), strict=True):
        wait, step = times[last] - times[first], times[last] - times[last - 1]
        is_padded = _MIN_PADDED_FRAMES * step < min(wait, 1 / rates[last]) and wait * rates[last] < _MAX_WAIT_RATIO
        if is_padded and np.isfinite(rows[[first, last], 0]).all():
            progress = (times[first:last, None] - times[first]) / wait
            rows[first:last] = rows[first] + progress * (rows[last] - rows[first])


def without_stills(track: Track, changes: np.ndarray, is_living: bool) -> Track:
    """The track with a gap for each freeze, and for each still picture that stands in for a living person."""
    if track.tracked.sum() < _MIN_LIVE_PICTURES:
        return track
    stills = _still_pictures(track, changes)
    if not is_living:  # a face that is only a picture has its points, but can show no movement
        rates = np.where(stills, 0, track.signals[PICTURE_RATE]).astype(np.float32)
        return replace(track, signals={**track.signals, PICTURE_RATE: rates})
    frozen = np.zeros(len(track), bool)
    for held, resumed in _freezes(track, changes):
        frozen[min(held + 1, resumed - 1) : resumed] = True  # where frames were skipped, the held one is the gap
    frozen &= ~stills
    if not (stills | frozen).any():
        return track

    def blanked(values: np.ndarray) -> np.ndarray:
        values = values.copy()
        values[stills | frozen] = np.nan
        return values

    causes = {"the picture was frozen": frozen, "a still picture stood in": stills}
    notes = [
        f"{cause} for {track.frame_seconds[rows].sum():.1f} s, which counts as without a face"
        for cause, rows in causes.items()
        if rows.any()
    ]
    return replace(
        track,
        points=blanked(track.points),
        confidence=np.where(stills | frozen, 0, track.confidence),
        depth=None if track.depth is None else blanked(track.depth),
        signals={name: blanked(values) for name, values in track.signals.items()},
        notes=(*track.notes, *notes),
    )


def _jumps(changes: np.ndarray) -> np.ndarray:
    following = sliding_window_view(np.pad(np.nan_to_num(changes[1:]), (0, _FRAMES_AFTER)), _FRAMES_AFTER)
    return changes > np.maximum(_MIN_JUMP, _JUMP_RATIO * following.max(axis=1))


def _still_pictures(track: Track, changes: np.ndarray) -> np.ndarray:
    """For each frame, whether it shows a picture that never changes, in place of the person."""
    changed = changes > 0
    longer_than_redraw = np.ones(int(_MAX_REDRAW / track.step) + 2)
    is_live = (changes > _MIN_PLAIN_CHANGE) | binary_opening(changed, longer_than_redraw)
    is_replaced = changes > _MIN_CUT
    is_cut = np.append(is_replaced | ~track.tracked, True)  # with a place that stands for both ends of the recording
    stills = np.zeros(len(track), bool)
    for first, stop in runs(track.tracked & ~is_live):
        seconds = track.frame_seconds[first:stop].sum()
        if seconds <= _MAX_WAIT or changed[first:stop].mean() > _MAX_REDRAWN_SHARE:
            continue
        others = np.delete(changed, np.s_[first:stop])[np.delete(track.tracked, np.s_[first:stop])]
        is_long = seconds > _LONG_STILL and others.sum() >= _MIN_LIVE_SHARE * len(others)
        is_between_cuts = is_cut[first - 1] and is_cut[stop]
        if (is_long or is_between_cuts) and _motion(track[first:stop]) < _MAX_STILL_MOTION:
            stills[first:stop] = True
            stills[first - 1] |= first > 0 and is_replaced[first - 1]  # the frame that brought it
    return stills


def _freezes(track: Track, changes: np.ndarray) -> list[tuple[int, int]]:
    """The row of the picture that was held, and of the next new one, for each freeze."""
    new = np.flatnonzero(changes > 0)
    if len(new) <= _MIN_LIVE_PICTURES:
        return []
    times, seen = track.times[new], np.flatnonzero(track.tracked)
    jumped = _jumps(changes)
    usual = np.nan_to_num(1 / track.signals[PICTURE_RATE][new[1:]], nan=track.step)
    waits = np.diff(times)
    stalls = np.flatnonzero(waits > np.maximum(_MAX_REDRAW, _MAX_WAIT_RATIO * usual))  # held pictures, in `new`
    freezes = []
    for last in np.flatnonzero(jumped[new[1:]]):
        first = last
        for stall in stalls[stalls < last][::-1]:
            if times[first] - times[stall + 1] > _MAX_REDRAW or jumped[new[stall + 1 : first + 1]].any():
                break
            first = stall
        lasting = waits[first : last + 1].max() > max(_MIN_FREEZE, _MAX_WAIT_RATIO * usual[last])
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
    return _motion(ends) > _MIN_HIDDEN_MOTION


def _motion(track: Track) -> float:
    """How far any of the ten points gets from its first place, in eye distances."""
    points, eyes = track.select(TEN_POINTS), track.select(both("eye_inner"))[0]
    eye_distance = 2 * np.linalg.norm(eyes[0] - eyes[1])  # the inner corners are half as far apart as the pupils
    return float(np.linalg.norm(points - points[0], axis=2).max() / eye_distance)
