"""Cutting one action's activation into events, and each event into onsets, apexes and offsets.

The score says whether: an event is a run of frames whose evidence adds up to the action's shortest time. The level says
when: each of its peaks is an apex, and each rise or fall is a pulse of speed v. The phase is centred where that speed
is highest, and lasts the pulse's equivalent width, (sum of v)^2 / (sum of v^2). Both are sums over the whole pulse, so
a small change of the curve makes a small change of the answer.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from brow_lib.core.phases import PHASES
from brow_lib.core.tracks import runs
from brow_lib.tool.actions.catalogue import Action
from brow_lib.tool.actions.scores import Activation
from brow_lib.tool.actions.signals import SIGNAL_RATE, smooth
from brow_lib.tool.events import Phase


@dataclass(frozen=True)
class PhaseSettings:
    """Chosen on two thirds of the people of `make repeatability`. Levels are in the action's thresholds."""

    score_smoothing: float = 0.09  # seconds, as a Gaussian's deviation, or the action's shortest time if that is less
    level_smoothing: float = 0.05  # the same, besides the signals' own
    hold_log_odds: float = -1.0  # an event goes on while the score only wavers down to this
    absent_log_odds: float = -2.5  # below this the action is simply absent, and the score tells nothing more
    min_evidence: float = 0.5  # the share of the action's shortest time for which a sure score must last
    min_level: float = 0.5  # below this the face has hardly moved, and the score counts for less,
    unmoved_weight: float = 0.3  # down to this share
    score_share: float = (
        0.15  # the level that one log-odds is worth, so that an action that moves no point is timed too
    )
    clear_rise: float = 3.0  # in a phase in which the level moves by this much, the score has half that say
    apex_dip: float = 0.3  # the share of a peak by which the level must dip for that peak to be an apex of its own
    min_dip: float = 1.0  # a smaller dip is noise
    event_dip: float = 0.55  # the share of the lower peak by which it must dip between two events
    reach: float = 0.5  # seconds beyond the score's run in which the face may already, or still, be moving
    undershoot: float = 0.3  # the share of the peak by which a movement may begin below the baseline
    early: tuple[float, float] = (0.1, 0.5)  # a phase spans at least from when it passes these shares of its height,
    late: tuple[float, float] = (0.4, 0.8)  # on average, to when it passes these
    # An event at the edge of what was seen is cut off if its score there is above the first, or its level above the
    # second share of its peak. If the level is above the third, it is cut off in its apex.
    cut_log_odds: float = 1.5
    cut_level: float = 0.3
    cut_apex_level: float = 0.55


SETTINGS = PhaseSettings()
_COSINE_WIDTH = 8 / np.pi**2  # the equivalent width of a raised cosine's speed, over its whole duration
# Shares of a movement's height. A raised cosine begins as long before its foot as its foot is before its flank.
_FOOT, _LOWER_FLANK, _UPPER_FLANK, _TOP = (0.05, 0.15), (0.2, 0.5), (0.5, 0.8), (0.85, 0.95)
_SHARES = np.array(
    [np.linspace(*ends, 32) for ends in (_FOOT, _LOWER_FLANK, _UPPER_FLANK, _TOP, SETTINGS.early, SETTINGS.late)]
)
_GAUSSIAN_WIDTH = 2 * np.sqrt(np.pi)  # that of a Gaussian, over its deviation


def find_events(activation: Activation, action: Action) -> list[list[Phase]]:
    """The phases of each event. One that the end of a stretch or an occlusion cuts off runs up to that."""
    if not (activation.log_odds >= 0).any():
        return []
    seen = (activation[first:stop] for first, stop in runs(np.isfinite(activation.log_odds)))
    return [phases for part in seen for phases in _Curves(part, action).events()]


def phases_within(activation: Activation | None, action: Action, start: float, end: float) -> list[Phase]:
    """The phases of an event whose start and end someone has marked. It is all apex where nothing was measured."""
    near = activation.between(start, end) if activation and action.has_phases else None
    if near is None or not np.isfinite(near.log_odds).all():
        return [("apex", start, end)]
    curves = _Curves(near, action)
    _, *apex, _ = curves.seconds(curves.bounds(0, int(curves.course.argmax()), len(near.times) - 1))
    return _named([start, *np.clip(apex, start, end), end])


@dataclass
class _Candidate:
    """An event before it is timed. All are frames."""

    peaks: list[int]
    first: int  # of its score's run, or of its part of that
    stop: int


class _Curves:
    """One action's curves, over a time in which it is seen throughout."""

    def __init__(self, activation: Activation, action: Action) -> None:
        self._action, self._times, self._last = action, activation.times, len(activation.times) - 1
        self._frames = np.arange(len(self._times), dtype=float)
        self._step = np.ptp(self._times) / self._last if self._last else 1 / SIGNAL_RATE
        shortest = action.shortest if action.has_phases else 0
        score_smoothing, level_smoothing = np.minimum(shortest, [SETTINGS.score_smoothing, SETTINGS.level_smoothing])
        if not activation.with_appearance:  # the score is then only the level's, and no noisier
            score_smoothing = 0
        self._blur = np.hypot(action.smoothing, level_smoothing) / self._step
        # One frame that is far below must not outweigh its neighbours.
        self._log_odds = self._smoothed(activation.log_odds.clip(1.5 * SETTINGS.absent_log_odds), score_smoothing)
        self._level = self._smoothed(activation.level / action.threshold, level_smoothing)
        looks = (self._log_odds - SETTINGS.absent_log_odds).clip(0) if activation.with_appearance else 0 * self._level
        self._looks = SETTINGS.score_share * looks
        self.course = self._level + self._looks

    def events(self) -> Iterator[list[Phase]]:
        candidates: list[_Candidate] = []
        for candidate in self._candidates():
            if candidates and self._action.has_phases and self._is_one_movement(candidates[-1], candidate):
                earlier = candidates.pop()
                lower = min(earlier.peaks[-1], candidate.peaks[0], key=self.course.__getitem__)
                peaks = [peak for peak in earlier.peaks + candidate.peaks if peak != lower]
                candidate = _Candidate(peaks, earlier.first, candidate.stop)
            candidates.append(candidate)
        reach = round(SETTINGS.reach / self._step)
        valleys = [self._valley(one.peaks[-1], other.peaks[0]) for one, other in pairwise(candidates)]
        for event, (earliest, latest) in zip(candidates, pairwise([0, *valleys, self._last]), strict=False):
            if self._action.has_phases:
                yield self._phases(event, max(earliest, event.first - reach), min(latest, event.stop + reach))
            else:
                present = self._times[event.first : event.stop][self._log_odds[event.first : event.stop] >= 0]
                yield [("apex", float(present[0]), float(present[-1]))]

    def bounds(self, first: int, peak: int, last: int) -> np.ndarray:
        """The frames at which the rise to a peak starts and stops, and at which the fall from it does."""
        rising, falling = np.arange(first, peak + 1), np.arange(last, peak - 1, -1)
        return np.concatenate([first + self._ramp(rising), last - self._ramp(falling)[::-1]]).clip(first, last)

    def seconds(self, bounds: np.ndarray) -> np.ndarray:
        """Bounds as times. A sharp peak still has a frame of apex."""
        start, apex_start, apex_end, end = bounds
        if apex_end - apex_start < 1:
            margin = min(1, (end - start) / 4)
            middle = np.clip((apex_start + apex_end) / 2, start + margin, end - margin)
            apex_start = start if apex_start <= start else middle - margin / 2
            apex_end = end if apex_end >= end else middle + margin / 2
        return np.interp([start, apex_start, apex_end, end], self._frames, self._times)

    def _candidates(self) -> Iterator[_Candidate]:
        sureness = np.tanh(self._log_odds / (2 * self._action.clear_log_odds)).clip(0)
        evidence = sureness * np.interp(self._level, (0, SETTINGS.min_level), (SETTINGS.unmoved_weight, 1))
        if not self._action.has_phases:  # its own rule has weighed the whole of it
            evidence = self._log_odds >= 0
        needed = SETTINGS.min_evidence * self._action.shortest / self._step
        for first, stop in runs(self._log_odds > SETTINGS.hold_log_odds):
            if evidence[first:stop].sum() > needed:
                parts = self._parted(first, stop) if self._action.has_phases else [_Candidate([first], first, stop)]
                yield from (part for part in parts if evidence[part.first : part.stop].sum() > needed)

    def _is_one_movement(self, one: _Candidate, following: _Candidate) -> bool:
        """Whether the score only dipped for a moment, in which the face did not turn back."""
        peaks = one.peaks[-1], following.peaks[0]
        return (following.first - one.stop) * self._step <= SETTINGS.reach and self._valley(*peaks) in peaks

    def _parted(self, first: int, stop: int) -> list[_Candidate]:
        """A run's peaks, as one event or, where the face returns towards rest between them, as several."""
        peaks = first + _apexes(self.course[first:stop])
        events = [_Candidate([peaks[0]], first, stop)]
        for before, peak in pairwise(peaks):
            valley = self._valley(before, peak)
            if self.course[valley] < (1 - SETTINGS.event_dip) * self.course[[before, peak]].min():
                events[-1].stop = valley
                events.append(_Candidate([], valley, stop))
            events[-1].peaks.append(peak)
        return events

    def _phases(self, event: _Candidate, first: int, last: int) -> list[Phase]:
        edges = [first, *(self._valley(*pair) for pair in pairwise(event.peaks)), last]
        bounds = np.array([self.bounds(a, peak, b) for peak, (a, b) in zip(event.peaks, pairwise(edges), strict=True)])
        bounds[1:, 0] = bounds[:-1, 3] = edges[1:-1]  # between two apexes, the offset runs into the next onset
        if event.first == 0:
            bounds[0, : self._bounds_cut_off(np.arange(event.peaks[0] + 1))] = 0
        if event.stop > self._last:
            bounds[-1, 4 - self._bounds_cut_off(np.arange(self._last, event.peaks[-1] - 1, -1)) :] = self._last
        return [phase for of_apex in bounds for phase in _named(self.seconds(of_apex))]

    def _bounds_cut_off(self, frames: np.ndarray) -> int:
        """How many of a phase's two bounds lie beyond the edge. `frames` run from the edge to the peak."""
        lowest, peak = self.course[frames].min(), self.course[frames[-1]]
        if lowest >= min(SETTINGS.cut_apex_level * peak, peak):
            return 2
        return int(lowest > SETTINGS.cut_level * peak or self._log_odds[frames[0]] > SETTINGS.cut_log_odds)

    def _ramp(self, frames: np.ndarray) -> np.ndarray:
        """Where, counted along `frames`, the movement to the peak at their end starts and stops."""
        level = self._level[frames]
        speed = _advance(level.clip(-SETTINGS.undershoot * abs(level[-1])))
        speed += _advance(self._looks[frames]) / (1 + (speed.sum() / SETTINGS.clear_rise) ** 2)
        if not speed.any():
            return np.array([len(frames) - 2.0, len(frames) - 1.0])
        middle = np.average(np.arange(len(speed)) + 0.5, weights=(speed / speed.max()) ** 3)
        width = speed.sum() ** 2 / (speed**2).sum()
        # Widths add as squares, so what smoothing has added can be taken away.
        unsmoothed = np.sqrt(max(width**2 - (_GAUSSIAN_WIDTH * self._blur) ** 2, width**2 / 4))
        start, stop = middle + np.array([-0.5, 0.5]) * unsmoothed / _COSINE_WIDTH
        risen = np.append(0, np.cumsum(speed)) / speed.sum()
        # For each range of shares of its height, the mean of the times at which the movement passes them.
        foot, lower, upper, top, early, late = np.interp(_SHARES, risen, self._frames[: len(risen)]).mean(axis=1)
        # A lopsided pulse does not reach beyond where its own flanks lead, and one in two steps takes in both.
        start = max(start, 2 * foot - lower)
        stop = min(stop, 2 * top - upper)
        return np.array([min(start, early), max(stop, late)])

    def _valley(self, first: int, last: int) -> int:
        return first + int(self.course[first : last + 1].argmin())

    def _smoothed(self, values: np.ndarray, seconds: float) -> np.ndarray:
        return smooth(values.astype(float), seconds, 1 / self._step) if seconds else values.astype(float)


def _apexes(course: np.ndarray) -> np.ndarray:
    """The highest frame, and each other peak that a real dip parts from all higher ones."""
    from scipy.signal import find_peaks  # slow to import, and a correction needs none of it

    tilted = course + 1e-9 * np.arange(len(course))  # or peaks of equal height would each count as the highest
    peaks, found = find_peaks(np.pad(tilted, 1, constant_values=-np.inf), prominence=0)
    heights, dips = course[peaks - 1], found["prominences"]
    is_apex = np.minimum(dips, heights) > np.maximum(SETTINGS.apex_dip * heights, SETTINGS.min_dip)
    return peaks[is_apex | np.isinf(dips)] - 1


def _advance(curve: np.ndarray) -> np.ndarray:
    """In each step from the curve's lowest point on, how far it rises above all that it has reached so far."""
    from_lowest = np.where(np.arange(len(curve)) < curve.argmin(), curve.min(), curve)
    return np.diff(np.maximum.accumulate(from_lowest))


def _named(bounds: np.ndarray | list[float]) -> list[Phase]:
    phases = zip(PHASES[1:], pairwise(map(float, bounds)), strict=True)
    return [(name, start, end) for name, (start, end) in phases if end - start > 0.002 or name == "apex"]
