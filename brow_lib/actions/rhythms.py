"""Actions that are a back and forth: nods, shakes, speech and blinks."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import minimum_filter1d

from brow_lib.actions.departures import Departures, Movement
from brow_lib.actions.signals import SIGNAL_RATE, opening, smooth
from brow_lib.core.timeline import interpolate, runs

_TURN = 1.0  # degrees that the head must come back for a swing to have ended
_HEAD_SWING, _HEAD_PAUSE = 0.5, 0.3  # seconds: the longest swing of a nod or shake, and the longest pause between two
_SINGLE_NOD = 0.5  # seconds within which the head must go down and up again for that alone to be a nod
_SYLLABLE, _SPEECH_PAUSE = 0.3, 0.45  # seconds: the longest opening or closing of the lips, and pause, within speech
_LIP_TURN = 0.015  # eye distances
_LASHES = 0.02  # eye distances added to the opening, so that the noise of shut eyes stays small in its logarithm
_LEAST_DIP = 0.1  # in that logarithm; a smaller one is not looked at
_LONGEST_BLINK = 0.5  # seconds with the eyes half shut; longer is AU43


@dataclass(frozen=True)
class Swing:
    """A movement one way, from a tenth to nine tenths of it, in frames."""

    first: int
    last: int
    size: float  # signed


def swings(values: np.ndarray, turn: float) -> list[Swing]:
    """The movements between turning points, where a turning point needs a return of `turn`."""
    rising = np.diff(values) > 0
    candidates = [0, *(np.flatnonzero(rising[1:] != rising[:-1]) + 1), len(values) - 1]
    turns: list[int] = []
    low = high = 0
    for frame in candidates:
        low, high = (frame if values[frame] < values[low] else low), (frame if values[frame] > values[high] else high)
        if values[high] - values[low] >= turn:
            if not turns or min(low, high) != turns[-1]:
                turns.append(min(low, high))
            if values[high] - values[frame] >= turn and low < high:
                turns.append(high)
                low = frame
            elif values[frame] - values[low] >= turn and high < low:
                turns.append(low)
                high = frame
    found = []
    for one, other in pairwise([*turns, max(low, high)] if turns else []):
        share = (values[one : other + 1] - values[one]) / (values[other] - values[one])
        last = int((share >= 0.9).argmax())
        first = int(np.flatnonzero(share[:last] <= 0.1)[-1])
        found.append(Swing(one + first, one + last, float(values[other] - values[one])))
    return found


def nod(face: Departures) -> Movement:
    return _gesture(face.signals["pitch"], face.signals["yaw"], once_will_do=True)


def shake(face: Departures) -> Movement:
    return _gesture(face.signals["yaw"], face.signals["pitch"], once_will_do=False)


def speech(face: Departures) -> Movement:
    """The lips open and close at least twice, at the pace of syllables. The evidence is their fourth largest swing."""
    gap = np.nan_to_num(face.signals["mouth_opening"])
    evidence = np.zeros(len(gap))
    for chain in _chains(swings(gap, _LIP_TURN), _SYLLABLE, _SPEECH_PAUSE):
        if len(chain) >= 4:
            evidence[chain[0].first : chain[-1].last + 1] = sorted(abs(swing.size) for swing in chain)[-4]
    return Movement(smooth(np.abs(np.diff(gap, prepend=gap[:1])) * SIGNAL_RATE, 0.2)[:, None], evidence)


def blink(face: Departures) -> Movement:
    """The level is the share of their opening that the eyes lose, in the recording's own frames.

    The evidence is the depth of each brief dip in the opening's logarithm, so that narrowed eyes blink too.
    """
    times, step = face.track.times, face.track.step or 1 / SIGNAL_RATE
    gap = np.nan_to_num(interpolate(times, opening(face.track, "eye_opening"), times)).clip(0)
    shut = -np.log(gap + _LASHES)
    if step < 1 / 45:  # as smooth as at 30 frames a second
        shut = smooth(shut, 0.01, 1 / step)
    level, evidence = np.zeros(len(gap)), np.zeros(len(gap))
    for peak, first, last in _dips(shut, max(2, round(_LONGEST_BLINK / step))):
        during, depth = slice(first, last + 1), shut[peak] - max(shut[first], shut[last])
        if (shut[during] > shut[peak] - depth / 2).sum() * step < _LONGEST_BLINK:
            open_eye = np.interp(times[during], times[[first, last]], gap[[first, last]]).clip(_LASHES)
            level[during] = np.maximum(level[during], 1 - gap[during] / open_eye)
            evidence[during] = np.maximum(evidence[during], shut[during] - shut[peak] + depth)
    return Movement(level[:, None], evidence, times)


def _dips(shut: np.ndarray, reach: int) -> Iterator[tuple[int, int, int]]:
    """Each peak, with the lowest frame on either side before a higher one comes, within `reach` frames."""
    is_peak = (shut[1:-1] > shut[:-2]) & (shut[1:-1] >= shut[2:])
    stands_out = shut - minimum_filter1d(shut, 2 * reach + 1) > _LEAST_DIP
    for peak in np.flatnonzero(is_peak & stands_out[1:-1]) + 1:
        sides = shut[max(0, peak - reach) : peak + 1][::-1], shut[peak : peak + reach + 1]
        before, after = (int(side[np.maximum.accumulate(side) <= shut[peak]].argmin()) for side in sides)
        yield peak, peak - before, peak + after


def _gesture(angle: np.ndarray, across: np.ndarray, once_will_do: bool) -> Movement:
    """Three quick swings about one axis, larger than those about the other. The evidence is the least of the three."""
    level, evidence = np.zeros(len(angle)), np.zeros(len(angle))
    along = [s for s in swings(angle, _TURN) if abs(s.size) > abs(across[s.last] - across[s.first])]
    for chain in _chains(along, _HEAD_SWING, _HEAD_PAUSE):
        for count in (2, 3) if once_will_do else (3,):
            for group in (chain[start : start + count] for start in range(len(chain) - count + 1)):
                during, size = slice(group[0].first, group[-1].last + 1), min(abs(swing.size) for swing in group)
                if count == 2:  # a dip in the pitch is common, so it must be quick and twice as large
                    is_dip = group[0].size < 0 and group[1].last - group[0].first <= _SINGLE_NOD * SIGNAL_RATE
                    size = size / 2 * is_dip
                evidence[during] = np.maximum(evidence[during], size)
    for first, stop in runs(evidence > 0):
        level[first:stop] = np.abs(angle[first:stop] - angle[first])
    return Movement(level[:, None], evidence)


def _chains(found: list[Swing], longest: float, pause: float) -> list[list[Swing]]:
    """Runs of swings, this way and that, of at most `longest` seconds each and at most `pause` apart."""
    chains: list[list[Swing]] = []
    for swing in (swing for swing in found if swing.last - swing.first <= longest * SIGNAL_RATE):
        before = chains[-1][-1] if chains else None
        if before and swing.first - before.last <= pause * SIGNAL_RATE and swing.size * before.size < 0:
            chains[-1].append(swing)
        else:
            chains.append([swing])
    return chains
