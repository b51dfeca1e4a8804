"""Actions that are a back and forth: nods, shakes, speech and blinks."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import minimum_filter1d

from brow_lib.core.points import both
from brow_lib.core.tracks import Track, interpolate, runs
from brow_lib.tool.actions.movements import Departures, Displacement
from brow_lib.tool.actions.signals import EYE_SPAN, SIGNAL_RATE, eye_openings, smooth

_TURN = 1.0  # degrees that the head must come back for a swing to have ended
_HEAD_SWING, _HEAD_PAUSE = 0.5, 0.3  # seconds: the longest swing of a nod or shake, and the longest pause between two
_SINGLE_NOD = 0.5  # seconds within which the head must go down and up again for that alone to be a nod
_SYLLABLE, _SPEECH_PAUSE = 0.3, 0.6  # seconds: the longest opening or closing of the lips, and pause, within speech
_SPEECH_SWINGS = 6  # a gasp and its release make four
_MAX_SYLLABLE_PERIOD = 0.5  # seconds from one opening to the next, in the quickest third of speech; chewing is slower
_MIN_LOUDNESS_RANGE, _MIN_VOICE = 12.0, 6.0  # decibels: of sound that can tell, and of a voice above its silence
_LIPS_BLUR_SPEED, _LIDS_BLUR_SPEED = 2.0, 3.5  # eye distances a second, at which blur makes each seem to flutter
_LIP_TURN = 0.01  # eye distances
_JITTER_RANGE = 7  # deviations between the highest and lowest that noise reaches in a few minutes
_LASHES = 0.02  # eye distances added to the opening, so that the noise of shut eyes stays small in its logarithm
_LEAST_DIP = 0.1  # in that logarithm; a smaller one is not looked at
_LID_SECONDS = 0.2  # a blink shuts or opens the eyes within this time, and a glance down is slower
# Log-odds of shut eyes' appearance, between which a dip must be deeper by nothing and by the third.
_LOOKS_SHUT, _LOOKS_OPEN, _OPEN_LOOK_ALLOWANCE = -3.0, -6.0, 0.15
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
    spread = np.maximum.accumulate(values) - np.minimum.accumulate(values)
    if not spread[-1] >= turn:
        return []
    first_swing = values[: (spread >= turn).argmax() + 1]
    turns = sorted([int(first_swing.argmin()), int(first_swing.argmax())])
    rising = np.diff(values) > 0
    for frame in [*(np.flatnonzero(rising[1:] != rising[:-1]) + 1).tolist(), len(values) - 1]:
        if frame > turns[-1]:
            onwards = (values[frame] - values[turns[-1]]) * np.sign(values[turns[-1]] - values[turns[-2]])
            if onwards > 0:
                turns[-1] = frame
            elif onwards <= -turn:
                turns.append(frame)
    return turns


def nod(face: Departures) -> Displacement:
    return _gesture(face.signals["pitch"], face.signals["yaw"], once_will_do=True)


def shake(face: Departures) -> Displacement:
    return _gesture(face.signals["yaw"], face.signals["pitch"], once_will_do=False)


def speech(face: Departures) -> Displacement:
    """The lips open and close again and again, at the pace of syllables. The evidence is the least swing needed."""
    gap = face.signals["mouth_opening"]
    evidence = np.zeros(len(gap))
    for chain in _chains(swings(gap, _LIP_TURN), _SYLLABLE, _SPEECH_PAUSE):
        if len(chain) >= _SPEECH_SWINGS:
            during = slice(max(chain[0].first - 1, 0), chain[-1].last + 2)
            periods = [
                (later.first - swing.first) / SIGNAL_RATE for swing, later in zip(chain, chain[2:], strict=False)
            ]
            if np.percentile(periods, 33) < _MAX_SYLLABLE_PERIOD and not _is_silent(face.track, face.times[during]):
                evidence[during] = sorted(abs(swing.size) for swing in chain)[-_SPEECH_SWINGS]
    evidence = evidence / (1 + (_picture_speed(face.track, face.times) / _LIPS_BLUR_SPEED) ** 2)
    evidence -= _JITTER_RANGE * face.signals["jitter"]
    return Displacement(smooth(np.abs(np.diff(gap, prepend=gap[:1])) * SIGNAL_RATE, 0.2)[:, None], evidence)


def _is_silent(track: Track, times: np.ndarray) -> bool:
    """Sound can only rule speech out, since a voice may be someone else's. Sound that hardly varies says nothing."""
    loudness = track.signals.get("loudness", np.zeros(1))
    silence, loudest = np.percentile(np.nan_to_num(loudness), [5, 99])
    if loudest - silence < _MIN_LOUDNESS_RANGE:
        return False
    return bool(np.percentile(np.interp(times, track.times, loudness), 90) < silence + _MIN_VOICE)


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
    times, step = face.track.times, face.track.step or 1 / SIGNAL_RATE
    gaps = interpolate(times, eye_openings(face.track), times).clip(0)
    gap = gaps.mean(axis=1)
    shut = -np.log(gap + _LASHES)
    if step < 1 / 45:  # as smooth as at 30 frames a second
        shut = smooth(shut, 0.01, 1 / step)
    looks = face.track.signals.get("AU43_appearance", np.full(len(gap), _LOOKS_SHUT))
    level, evidence, lid_frames = np.zeros_like(gaps), np.zeros(len(gap)), round(_LID_SECONDS / step)
    for peak, first, last in _dips(shut, max(2, round(LONGEST_BLINK / step))):
        during, depth = slice(first, last + 1), shut[peak] - max(shut[first], shut[last])
        if (shut[during] > shut[peak] - depth / 2).sum() * step < LONGEST_BLINK:
            open_eyes = interpolate(times[[first, last]], gaps[[first, last]], times[during]).clip(_LASHES)
            level[during] = np.maximum(level[during], 1 - gaps[during] / open_eyes)
            quick = shut[peak] - shut[max(first, peak - lid_frames) : min(last, peak + lid_frames) + 1].min()
            doubt = np.interp(looks[during].max(), (_LOOKS_OPEN, _LOOKS_SHUT), (_OPEN_LOOK_ALLOWANCE, 0))
            evidence[during] = np.maximum(evidence[during], shut[during] - shut[peak] + min(depth, quick) - doubt)
    evidence -= _JITTER_RANGE * face.signals["jitter"][0] / (np.median(gap) + _LASHES)
    return Displacement(level, evidence / np.maximum(1, _picture_speed(face.track, times) / _LIDS_BLUR_SPEED), times)


def _dips(shut: np.ndarray, reach: int) -> Iterator[tuple[int, int, int]]:
    """Each peak, with the lowest frame on either side before a higher one comes, within `reach` frames."""
    is_peak = (shut[1:-1] > shut[:-2]) & (shut[1:-1] >= shut[2:])
    stands_out = shut - minimum_filter1d(shut, 2 * reach + 1) > _LEAST_DIP
    for peak in (np.flatnonzero(is_peak & stands_out[1:-1]) + 1).tolist():
        sides = shut[max(0, peak - reach) : peak + 1][::-1], shut[peak : peak + reach + 1]
        before, after = (int(side[np.maximum.accumulate(side) <= shut[peak]].argmin()) for side in sides)
        yield peak, peak - before, peak + after


def _gesture(angle: np.ndarray, across: np.ndarray, once_will_do: bool) -> Displacement:
    """Three quick swings about one axis, larger than those about the other. The evidence is the least of the three."""
    level, evidence = np.zeros(len(angle)), np.zeros(len(angle))
    for chain in _chains(swings(angle, _TURN), _HEAD_SWING, _HEAD_PAUSE):
        groups = [(chain[start : start + 3], 1.0) for start in range(len(chain) - 2)]
        if once_will_do:  # a dip of the head is common, so alone it must be quick and twice as large
            dips = ([down, up] for down, up in pairwise(chain) if down.size < 0)
            groups += [(dip, 0.5) for dip in dips if dip[1].last - dip[0].first <= _SINGLE_NOD * SIGNAL_RATE]
        for group, worth in groups:
            if all(abs(swing.size) > abs(across[swing.last] - across[swing.first]) for swing in group):
                during = slice(group[0].first, group[-1].last + 1)
                evidence[during] = np.maximum(evidence[during], worth * min(abs(swing.size) for swing in group))
    for first, stop in runs(evidence > 0):
        level[first:stop] = np.abs(angle[first:stop] - angle[first])
    return Displacement(level[:, None], evidence)


def _chains(found: list[Swing], longest: float, pause: float) -> list[list[Swing]]:
    """Runs of swings of at most `longest` seconds each and at most `pause` apart."""
    chains: list[list[Swing]] = []
    for swing in (swing for swing in found if swing.last - swing.first <= longest * SIGNAL_RATE):
        before = chains[-1][-1] if chains else None
        if before and swing.first - before.last <= pause * SIGNAL_RATE:
            chains[-1].append(swing)
        else:
            chains.append([swing])
    return chains
