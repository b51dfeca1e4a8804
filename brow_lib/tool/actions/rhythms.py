"""Actions that are a back and forth: nods, shakes, speech and blinks."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import minimum_filter1d

from brow_lib.core.points import both
from brow_lib.core.tracks import Track, interpolate, runs
from brow_lib.tool.actions.movements import Departures, Displacement
from brow_lib.tool.actions.signals import EYE_SPAN, SIGNAL_RATE, eye_openings, smooth

_HEAD_TURN = 1.0  # degrees that the head must come back for a swing to have ended
_HEAD_SWING = 0.5  # seconds: the longest swing of a nod or shake
_HEAD_PAUSE = 0.3  # seconds: the longest pause between two
_SINGLE_NOD = 0.5  # seconds within which the head must go down and up again for that alone to be a nod

_LIP_TURN = 0.01  # eye distances that the lips must come back for a swing to have ended
_LIP_SWING = 0.3  # seconds: the longest opening or closing of the lips within speech
_SPEECH_PAUSE = 0.6  # seconds: the longest pause between two
_SPEECH_SWINGS = 6  # a gasp and its release make four
_MAX_SYLLABLE_PERIOD = 0.5  # seconds from one opening to the next, in the quickest third of speech; chewing is slower
_MIN_LOUDNESS_RANGE = 12.0  # decibels; sound that varies by less cannot tell
_MIN_VOICE = 6.0  # decibels above the recording's silence
# The sound holds a person's voice if it is loud in this share of the time in which their lips move as in speech,
_MIN_VOICED_SHARE = 0.35
_MIN_VOICED_EXCESS = 0.2  # and in a share of the other time that is lower by this much
_MAX_SILENT_SHARE = 0.1  # lips that move with sound in less of their time do not speak

_LIPS_BLUR_SPEED = 2.0  # eye distances a second, at which blur makes the lips seem to flutter
_LIDS_BLUR_SPEED = 3.5  # the same for the lids
_JITTER_RANGE = 7  # deviations between the highest and lowest that noise reaches in a few minutes

_LASHES = 0.02  # eye distances added to the opening, so that the noise of shut eyes stays small in its logarithm
_LEAST_DIP = 0.1  # in that logarithm; a smaller one is not looked at
_LID_SECONDS = 0.2  # a blink shuts or opens the eyes within this time, and a glance down is slower
_SHUT_LOG_ODDS = -3.0  # of AU43's appearance, from which a dip counts in full
_OPEN_LOG_ODDS = -6.0  # at which the eyes look open, and a dip must be deeper by `_OPEN_ALLOWANCE`
_OPEN_ALLOWANCE = 0.15
# Lids that sink and rise without shutting, as in a glance down or between two stares, are slower than in a blink.
_SNAP_SECONDS = 0.1
_MIN_SNAP = 0.3  # the change of the opening's logarithm that a dip must make in that time,
_SNAP_LOG_ODDS = (-3.5, -1.0)  # in full up to the first of these appearances, and not at all from the second
LONGEST_BLINK = 0.5  # seconds with the eyes half shut; longer is AU43


@dataclass(frozen=True)
class Swing:
    """A movement one way, from a tenth to nine tenths of it, in frames."""

    first: int
    last: int
    size: float  # signed


def swings(values: np.ndarray, turn: float) -> list[Swing]:
    """The movements between turning points, where a turning point needs a return of `turn`."""
    found = []
    for one, other in pairwise(_turning_points(values, turn)):
        share = (values[one : other + 1] - values[one]) / (values[other] - values[one])
        last = int((share >= 0.9).argmax())
        first = int(np.flatnonzero(share[:last] <= 0.1)[-1])
        found.append(Swing(one + first, one + last, float(values[other] - values[one])))
    return found


def _turning_points(values: np.ndarray, turn: float) -> list[int]:
    range_so_far = np.maximum.accumulate(values) - np.minimum.accumulate(values)
    has_swung = range_so_far >= turn
    if not has_swung[-1]:
        return []
    first_swing = values[: has_swung.argmax() + 1]
    turns = sorted([int(first_swing.argmin()), int(first_swing.argmax())])
    rising = np.diff(values) > 0
    reversals = np.flatnonzero(rising[1:] != rising[:-1]) + 1
    for frame in [*reversals.tolist(), len(values) - 1]:
        if frame > turns[-1]:
            direction = np.sign(values[turns[-1]] - values[turns[-2]])
            onwards = (values[frame] - values[turns[-1]]) * direction
            if onwards > 0:
                turns[-1] = frame
            elif onwards <= -turn:
                turns.append(frame)
    return turns


def nod(face: Departures) -> Displacement:
    return _gesture(face.signals["pitch"], face.signals["yaw"], once_will_do=True)


def shake(face: Departures) -> Displacement:
    return _gesture(face.signals["yaw"], face.signals["pitch"], once_will_do=False)


class _Talk(NamedTuple):
    """A time in which the lips move as in speech."""

    during: slice
    evidence: float


def speech(face: Departures) -> Displacement:
    """The lips open and close again and again, at the pace of syllables. The evidence is the least swing needed."""
    gap = face.signals["mouth_opening"]
    talks = []
    for chain in _chains(swings(gap, _LIP_TURN), _LIP_SWING, _SPEECH_PAUSE):
        if len(chain) < _SPEECH_SWINGS:
            continue
        starts = np.array([swing.first for swing in chain])
        periods = (starts[2:] - starts[:-2]) / SIGNAL_RATE  # a syllable is two swings
        if np.percentile(periods, 33) < _MAX_SYLLABLE_PERIOD:
            sizes = sorted(abs(swing.size) for swing in chain)
            talks.append(_Talk(slice(max(chain[0].first - 1, 0), chain[-1].last + 2), sizes[-_SPEECH_SWINGS]))
    evidence = np.zeros(len(gap))
    for talk in _not_silent(talks, face):
        evidence[talk.during] = talk.evidence
    blur = _picture_speed(face.track, face.times) / _LIPS_BLUR_SPEED
    evidence = evidence / (1 + blur**2)
    evidence -= _JITTER_RANGE * face.signals["jitter"]
    lip_speed = np.abs(np.diff(gap, prepend=gap[:1])) * SIGNAL_RATE
    return Displacement(smooth(lip_speed, 0.2)[:, None], evidence)


def _not_silent(talks: list[_Talk], face: Departures) -> list[_Talk]:
    """Sound can only rule speech out, and only if it holds this person's voice: if it comes and goes with their lips.

    Their microphone may be off, and the sound another person's, or a stimulus's.
    """
    if "loudness" not in face.track.signals or not talks:
        return talks
    loudness = interpolate(face.track.times, face.track.signals["loudness"], face.times)
    silence, loudest = np.percentile(loudness, [5, 99])
    if not loudest - silence >= _MIN_LOUDNESS_RANGE:
        return talks
    is_loud = loudness > silence + _MIN_VOICE
    is_moving = np.zeros(len(loudness), bool)
    for talk in talks:
        is_moving[talk.during] = True
    if is_moving.all():
        return talks
    loud_share = is_loud[is_moving].mean()
    if loud_share < max(_MIN_VOICED_SHARE, is_loud[~is_moving].mean() + _MIN_VOICED_EXCESS):
        return talks
    return [talk for talk in talks if is_loud[talk.during].mean() > _MAX_SILENT_SHARE]


def _picture_speed(track: Track, times: np.ndarray) -> np.ndarray:
    """How fast the face moves across the picture at these times, in eye distances a second."""
    if len(track) < 2:
        return np.zeros(len(times))
    right, left = track.select(both("eye_outer")).transpose(1, 0, 2)
    eye_distance = np.median(np.linalg.norm(left - right, axis=1)) / EYE_SPAN
    speed = np.linalg.norm(np.gradient((right + left) / 2, track.times, axis=0), axis=1) / eye_distance
    return smooth(np.interp(times, track.times, np.nan_to_num(speed)), 0.1)


def blink(face: Departures) -> Displacement:
    """The level is the share of its opening that each eye loses, in the recording's own frames. A wink is one side's.

    The evidence is the depth of each brief, quick dip in the opening's logarithm, so that narrowed eyes blink too.
    """
    times = face.track.times
    step = face.track.step or 1 / SIGNAL_RATE
    gaps = interpolate(times, eye_openings(face.track), times).clip(0)
    gap = gaps.mean(axis=1)
    closure = -np.log(gap + _LASHES)
    if step < 1 / 45:  # as smooth as at 30 frames a second
        closure = smooth(closure, 0.01, 1 / step)
    appearance = face.track.signals.get("AU43_appearance", np.zeros(len(gap)))
    before, after = (np.interp(times + shift, times, closure) for shift in (-_SNAP_SECONDS / 2, _SNAP_SECONDS / 2))
    snap = np.abs(after - before)
    lid_frames = round(_LID_SECONDS / step)
    reach = max(2, round(LONGEST_BLINK / step))

    level = np.zeros_like(gaps)
    evidence = np.zeros(len(gap))
    for first, peak, last in _dips(closure, reach):
        during = slice(first, last + 1)
        depth = closure[peak] - max(closure[first], closure[last])
        half_shut_seconds = (closure[during] > closure[peak] - depth / 2).sum() * step
        if half_shut_seconds >= LONGEST_BLINK:
            continue
        open_gaps = interpolate(times[[first, last]], gaps[[first, last]], times[during]).clip(_LASHES)
        level[during] = np.maximum(level[during], 1 - gaps[during] / open_gaps)

        most_shut = appearance[during].max()
        if snap[during].max() < np.interp(most_shut, _SNAP_LOG_ODDS, (_MIN_SNAP, 0)):
            continue
        near_peak = slice(max(first, peak - lid_frames), min(last, peak + lid_frames) + 1)
        quick_depth = closure[peak] - closure[near_peak].min()
        allowance = np.interp(most_shut, (_OPEN_LOG_ODDS, _SHUT_LOG_ODDS), (_OPEN_ALLOWANCE, 0))
        of_dip = closure[during] - closure[peak] + min(depth, quick_depth) - allowance
        evidence[during] = np.maximum(evidence[during], of_dip)

    evidence -= _JITTER_RANGE * face.signals["jitter"][0] / (np.median(gap) + _LASHES)
    blur = _picture_speed(face.track, times) / _LIDS_BLUR_SPEED
    return Displacement(level, evidence / np.maximum(1, blur), times)


class _Dip(NamedTuple):
    """A dip in the eyes' opening, in frames."""

    first: int
    peak: int  # where they are most shut
    last: int


def _dips(closure: np.ndarray, reach: int) -> Iterator[_Dip]:
    """Each peak, with the lowest frame on either side before a higher one comes, within `reach` frames."""
    is_peak = (closure[1:-1] > closure[:-2]) & (closure[1:-1] >= closure[2:])
    stands_out = closure - minimum_filter1d(closure, 2 * reach + 1) > _LEAST_DIP
    peaks = np.flatnonzero(is_peak & stands_out[1:-1]) + 1
    for peak in peaks.tolist():
        backwards = closure[max(0, peak - reach) : peak + 1][::-1]
        forwards = closure[peak : peak + reach + 1]
        yield _Dip(peak - frames_to_lowest(backwards), peak, peak + frames_to_lowest(forwards))


def frames_to_lowest(from_peak: np.ndarray) -> int:
    """From the peak in the first frame to the lowest frame before a higher one comes."""
    is_before_higher = np.maximum.accumulate(from_peak) <= from_peak[0]
    return int(from_peak[is_before_higher].argmin())


def _gesture(angle: np.ndarray, across: np.ndarray, once_will_do: bool) -> Displacement:
    """Three quick swings about one axis, larger than those about the other. The evidence is the least of the three."""
    evidence = np.zeros(len(angle))
    for chain in _chains(swings(angle, _HEAD_TURN), _HEAD_SWING, _HEAD_PAUSE):
        for group, weight in _gesture_groups(chain, once_will_do):
            if all(abs(swing.size) > abs(across[swing.last] - across[swing.first]) for swing in group):
                during = slice(group[0].first, group[-1].last + 1)
                smallest = min(abs(swing.size) for swing in group)
                evidence[during] = np.maximum(evidence[during], weight * smallest)
    level = np.zeros(len(angle))
    for first, stop in runs(evidence > 0):
        level[first:stop] = np.abs(angle[first:stop] - angle[first])
    return Displacement(level[:, None], evidence)


def _gesture_groups(chain: list[Swing], once_will_do: bool) -> Iterator[tuple[list[Swing], float]]:
    """Each group of swings that could be a gesture, with the weight of its evidence."""
    for start in range(len(chain) - 2):
        yield chain[start : start + 3], 1.0
    if once_will_do:  # a dip of the head is common, so alone it must be quick and twice as large
        for down, up in pairwise(chain):
            if down.size < 0 and up.last - down.first <= _SINGLE_NOD * SIGNAL_RATE:
                yield [down, up], 0.5


def _chains(found: list[Swing], longest: float, pause: float) -> list[list[Swing]]:
    """Runs of swings of at most `longest` seconds each and at most `pause` apart."""
    chains: list[list[Swing]] = []
    quick = [swing for swing in found if swing.last - swing.first <= longest * SIGNAL_RATE]
    for swing in quick:
        before = chains[-1][-1] if chains else None
        if before and swing.first - before.last <= pause * SIGNAL_RATE:
            chains[-1].append(swing)
        else:
            chains.append([swing])
    return chains
