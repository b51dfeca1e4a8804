"""Actions that are a back and forth: nods, shakes, speech and blinks."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import maximum_filter1d, percentile_filter

from brow_lib.actions.departures import Departures, Movement
from brow_lib.actions.signals import SIGNAL_RATE, opening, smooth
from brow_lib.core.timeline import interpolate, runs

_TURN = 1.0  # degrees that the head must come back for a swing to have ended
_HEAD_SWING, _HEAD_PAUSE = 0.5, 0.3  # seconds: the longest swing of a nod or shake, and the longest pause between two
_SINGLE_NOD = 0.5  # seconds within which the head must go down and up again for that alone to be a nod
_SYLLABLE, _SPEECH_PAUSE = 0.3, 0.45  # seconds: the longest opening or closing of the lips, and pause, within speech
_LIP_TURN = 0.015  # eye distances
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
    """The share of their opening that the eyes lose and soon regain, in the recording's own frames."""
    times = face.track.times
    gap = np.nan_to_num(interpolate(times, opening(face.track, "eye_opening"), times))
    reach = max(1, round(_LONGEST_BLINK / (face.track.step or 1)))
    before = maximum_filter1d(gap, reach + 1, origin=reach // 2, mode="nearest")
    after = maximum_filter1d(gap[::-1], reach + 1, origin=reach // 2, mode="nearest")[::-1]
    usual = percentile_filter(gap, 70, 4 * reach + 1, mode="reflect").clip(0.03)
    closed = (1 - gap / usual).clip(0, 1)
    evidence = (np.minimum(np.minimum(before, after), usual) - gap) / usual
    for first, stop in runs(closed > 0.5):
        if times[stop - 1] - times[first] >= _LONGEST_BLINK:
            evidence[first:stop] = 0
    return Movement(closed[:, None], evidence, times)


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
