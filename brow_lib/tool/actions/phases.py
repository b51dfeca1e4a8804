"""Cutting one action's activation into events, and each event into onsets, apexes and offsets.

The score says whether: an event is a run of frames whose evidence adds up to the action's shortest time. The level says
when: each of its peaks is an apex, and each rise or fall is a pulse of speed v. The phase is centred where that speed
is highest, and lasts the pulse's equivalent width, (sum of v)^2 / (sum of v^2). Both are sums over the whole pulse, so
a small change of the curve makes a small change of the answer.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from brow_lib.core.phases import PHASES
from brow_lib.core.tracks import runs
from brow_lib.tool.actions.catalogue import Action
from brow_lib.tool.actions.rhythms import frames_to_lowest
from brow_lib.tool.actions.scores import Activation
from brow_lib.tool.actions.signals import SIGNAL_RATE, smooth
from brow_lib.tool.events import Phase


@dataclass(frozen=True)
class PhaseSettings:
    """Chosen on two thirds of the people of `make repeatability`. Levels are in the action's thresholds."""

    score_smoothing: float = 0.09  # seconds, as a Gaussian's deviation, or the action's shortest time if that is less
    level_smoothing: float = 0.05  # the same, besides the signals' own
    hold_log_odds: float = -1.0  # an event goes on while the score only wavers down to this,
    raised_log_odds: float = 0.4  # or by this much further while the level is still a threshold up
    absent_log_odds: float = -2.5  # below this the action is simply absent, and the score tells nothing more
    min_evidence: float = 0.5  # the share of the action's shortest time for which a sure score must last
    min_level: float = 0.5  # below this the face has hardly moved, and the score counts for less,
    unmoved_weight: float = 0.3  # down to this share
    plain_log_odds: tuple[float, float] = (2.0, 4.0)  # but between these it regains its weight, moved or not
    level_per_log_odds: float = 0.15  # the score's worth in level, so that an action that moves no point is timed too
    clear_rise: float = 3.0  # in a phase in which the level moves by this much, the score has half that say
    apex_dip: float = 0.3  # the share of a peak by which the level must dip for that peak to be an apex of its own
    min_dip: float = 1.0  # a smaller dip is noise
    event_dip: float = 0.55  # the share of the lower peak by which it must dip between two events
    reach: float = 0.5  # seconds beyond the score's run in which the face may already, or still, be moving
    undershoot: float = 1.5  # a movement may begin this far below rest, or an error of the baseline would cut it short
    early: tuple[float, float] = (0.1, 0.45)  # a phase spans at least from when it passes these shares of its height,
    late: tuple[float, float] = (0.4, 0.8)  # on average, to when it passes these
    cut_log_odds: float = 1.5  # an event is cut off if its score at the edge of what was seen is above this,
    cut_level: float = 0.3  # or its level there is above this share of its peak;
    cut_apex_level: float = 0.55  # above this share, it is cut off in its apex


SETTINGS = PhaseSettings()
_COSINE_WIDTH = 8 / np.pi**2  # the equivalent width of a raised cosine's speed, over its whole duration
_GAUSSIAN_WIDTH = 2 * np.sqrt(np.pi)  # that of a Gaussian, over its deviation
# Shares of a movement's height. A raised cosine begins as long before its foot as its foot is before its flank.
_FOOT = (0.05, 0.15)
_LOWER_FLANK = (0.2, 0.5)
_UPPER_FLANK = (0.5, 0.8)
_TOP = (0.85, 0.95)
_SHARE_RANGES = (_FOOT, _LOWER_FLANK, _UPPER_FLANK, _TOP, SETTINGS.early, SETTINGS.late)
_SHARES = np.array([np.linspace(low, high, 32) for low, high in _SHARE_RANGES])


def find_events(activation: Activation, action: Action) -> list[list[Phase]]:
    """The phases of each event. One that the end of a stretch or an occlusion cuts off runs up to that."""
    if not (activation.log_odds >= 0).any():
        return []
    events: list[list[Phase]] = []
    for first, stop in runs(np.isfinite(activation.log_odds)):
        events += _Curves(activation[first:stop], action).events()
    return events


def phases_within(activation: Activation | None, action: Action, start: float, end: float) -> list[Phase]:
    """The phases of an event whose start and end someone has marked. It is all apex where nothing was measured."""
    all_apex = [("apex", start, end)]
    if activation is None or not action.has_phases:
        return all_apex
    near = activation.between(start, end)
    if not np.isfinite(near.log_odds).all():
        return all_apex
    curves = _Curves(near, action)
    peak = int(curves.course.argmax())
    _, apex_start, apex_end, _ = curves.seconds(curves.bounds(0, peak, len(near.times) - 1))
    apex_start, apex_end = np.clip([apex_start, apex_end], start, end)
    return _named_phases([start, apex_start, apex_end, end])


@dataclass
class _Candidate:
    """An event before it is timed. All are frames."""

    peaks: list[int]
    first: int  # of its score's run, or of its part of that
    stop: int


class _Bounds(NamedTuple):
    """In frames, with fractions: where the rise to one peak starts and stops, and where the fall from it does."""

    start: float
    apex_start: float
    apex_end: float
    end: float


class _Curves:
    """One action's curves, over a time in which it is seen throughout."""

    def __init__(self, activation: Activation, action: Action) -> None:
        self._action = action
        self._times = activation.times
        self._last = len(self._times) - 1
        self._frames = np.arange(len(self._times), dtype=float)
        self._step = np.ptp(self._times) / self._last if self._last else 1 / SIGNAL_RATE

        shortest = action.shortest if action.has_phases else 0
        level_smoothing = min(shortest, SETTINGS.level_smoothing)
        score_smoothing = min(shortest, SETTINGS.score_smoothing)
        if not activation.with_appearance:  # the score is then only the level's, and no noisier
            score_smoothing = 0
        self._blur = np.hypot(action.smoothing, level_smoothing) / self._step
        # One frame that is far below must not outweigh its neighbours.
        self._log_odds = self._smoothed(activation.log_odds.clip(1.5 * SETTINGS.absent_log_odds), score_smoothing)
        self._level = self._smoothed(activation.level / action.threshold, level_smoothing)

        if activation.with_appearance:
            above_absent = (self._log_odds - SETTINGS.absent_log_odds).clip(0)
            self._score_level = SETTINGS.level_per_log_odds * above_absent
            self._hold = SETTINGS.hold_log_odds - SETTINGS.raised_log_odds * self._level.clip(0, 1)
        else:
            self._score_level = np.zeros_like(self._level)
            self._hold = np.full_like(self._level, SETTINGS.hold_log_odds)
        self.course = self._level + self._score_level  # the curve whose peaks are apexes

    def events(self) -> Iterator[list[Phase]]:
        candidates = self._joined_candidates()
        reach = round(SETTINGS.reach / self._step)
        valleys = [self._valley(one.peaks[-1], following.peaks[0]) for one, following in pairwise(candidates)]
        limits = [0, *valleys, self._last]
        for event, (earliest, latest) in zip(candidates, pairwise(limits), strict=False):
            if self._action.has_phases:
                first = max(earliest, event.first - reach)
                last = min(latest, event.stop + reach)
                yield self._phases(event, first, last)
            else:
                frames = slice(event.first, event.stop)
                present = self._times[frames][self._log_odds[frames] >= 0]
                yield [("apex", float(present[0]), float(present[-1]))]

    def bounds(self, first: int, peak: int, last: int) -> _Bounds:
        """Those of one peak, kept between the frames `first` and `last`."""
        start, apex_start = first + self._ramp(np.arange(first, peak + 1))
        end, apex_end = last - self._ramp(np.arange(last, peak - 1, -1))  # a fall is a rise, read backwards
        return _Bounds(*np.clip([start, apex_start, apex_end, end], first, last))

    def seconds(self, bounds: _Bounds) -> np.ndarray:
        """Bounds as times. A sharp peak still has a frame of apex."""
        start, apex_start, apex_end, end = bounds
        if apex_end - apex_start < 1:
            margin = min(1, (end - start) / 4)
            middle = np.clip((apex_start + apex_end) / 2, start + margin, end - margin)
            apex_start = start if apex_start <= start else middle - margin / 2
            apex_end = end if apex_end >= end else middle + margin / 2
        return np.interp([start, apex_start, apex_end, end], self._frames, self._times)

    def _joined_candidates(self) -> list[_Candidate]:
        """Two candidates that are one movement become one, and keep the higher of their neighbouring peaks."""
        joined: list[_Candidate] = []
        for candidate in self._candidates():
            if joined and self._action.has_phases and self._is_one_movement(joined[-1], candidate):
                earlier = joined[-1]
                lower = min(earlier.peaks[-1], candidate.peaks[0], key=lambda peak: self.course[peak])
                peaks = [peak for peak in earlier.peaks + candidate.peaks if peak != lower]
                joined[-1] = _Candidate(peaks, earlier.first, candidate.stop)
            else:
                joined.append(candidate)
        return joined

    def _candidates(self) -> Iterator[_Candidate]:
        evidence = self._evidence()
        needed = SETTINGS.min_evidence * self._action.shortest / self._step
        for first, stop in runs(self._log_odds > self._hold):
            if evidence[first:stop].sum() > needed:
                parts = self._parted(first, stop) if self._action.has_phases else [_Candidate([first], first, stop)]
                for part in parts:
                    if evidence[part.first : part.stop].sum() > needed:
                        yield part

    def _evidence(self) -> np.ndarray:
        """What each frame counts towards an event, from 0 to 1."""
        if not self._action.has_phases:  # its own rule has weighed the whole of it
            return self._log_odds >= 0
        sureness = np.tanh(self._log_odds / (2 * self._action.clear_log_odds)).clip(0)
        by_movement = np.interp(self._level, (0, SETTINGS.min_level), (SETTINGS.unmoved_weight, 1))
        by_score = np.interp(self._log_odds, SETTINGS.plain_log_odds, (SETTINGS.unmoved_weight, 1))
        return sureness * np.maximum(by_movement, by_score)

    def _is_one_movement(self, one: _Candidate, following: _Candidate) -> bool:
        """Whether the score only dipped for a moment, in which the face did not turn back."""
        pause = (following.first - one.stop) * self._step
        peak, next_peak = one.peaks[-1], following.peaks[0]
        return pause <= SETTINGS.reach and self._valley(peak, next_peak) in (peak, next_peak)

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
        valleys = [self._valley(peak, next_peak) for peak, next_peak in pairwise(event.peaks)]
        limits = pairwise([first, *valleys, last])
        bounds = [self.bounds(before, peak, after) for peak, (before, after) in zip(event.peaks, limits, strict=True)]
        for number, valley in enumerate(valleys):  # between two apexes, the offset runs into the next onset
            bounds[number] = bounds[number]._replace(end=valley)
            bounds[number + 1] = bounds[number + 1]._replace(start=valley)

        if event.first == 0:
            from_edge = np.arange(event.peaks[0] + 1)
            if self._is_cut_in_apex(from_edge):
                bounds[0] = bounds[0]._replace(start=0, apex_start=0)
            elif self._is_cut_in_ramp(from_edge):
                bounds[0] = bounds[0]._replace(start=0)
        if event.stop > self._last:
            from_edge = np.arange(self._last, event.peaks[-1] - 1, -1)
            if self._is_cut_in_apex(from_edge):
                bounds[-1] = bounds[-1]._replace(apex_end=self._last, end=self._last)
            elif self._is_cut_in_ramp(from_edge):
                bounds[-1] = bounds[-1]._replace(end=self._last)

        phases = []
        for of_peak in bounds:
            phases += _named_phases(self.seconds(of_peak))
        return phases

    def _is_cut_in_apex(self, frames: np.ndarray) -> bool:
        """Whether a whole onset or offset lies beyond the edge. `frames` run from the edge to the peak."""
        course = self.course[frames]
        peak = course[-1]
        return bool(course.min() >= min(SETTINGS.cut_apex_level * peak, peak))

    def _is_cut_in_ramp(self, frames: np.ndarray) -> bool:
        """Whether part of it does."""
        course = self.course[frames]
        stays_raised = course.min() > SETTINGS.cut_level * course[-1]
        return bool(stays_raised or self._log_odds[frames[0]] > SETTINGS.cut_log_odds)

    def _ramp(self, frames: np.ndarray) -> np.ndarray:
        """Where, counted along `frames`, the movement to the peak at their end starts and stops."""
        level_speed = _advance(self._level[frames].clip(-SETTINGS.undershoot))
        score_speed = _advance(self._score_level[frames])
        speed = level_speed + score_speed / (1 + (level_speed.sum() / SETTINGS.clear_rise) ** 2)
        if not speed.any():
            return np.array([len(frames) - 2.0, len(frames) - 1.0])

        middle = np.average(np.arange(len(speed)) + 0.5, weights=(speed / speed.max()) ** 2)
        width = speed.sum() ** 2 / (speed**2).sum()
        # Widths add as squares, so what smoothing has added can be taken away.
        unsmoothed = np.sqrt(max(width**2 - (_GAUSSIAN_WIDTH * self._blur) ** 2, width**2 / 4))
        duration = unsmoothed / _COSINE_WIDTH

        risen = np.append(0, np.cumsum(speed)) / speed.sum()
        # For each range of shares of its height, the mean of the times at which the movement passes them.
        foot, lower, upper, top, early, late = np.interp(_SHARES, risen, self._frames[: len(risen)]).mean(axis=1)
        # A lopsided pulse does not reach beyond where its own flanks lead, and one in two steps takes in both.
        start = max(middle - duration / 2, 2 * foot - lower)
        stop = min(middle + duration / 2, 2 * top - upper)
        return np.array([min(start, early), max(stop, late)])

    def _valley(self, first: int, last: int) -> int:
        return first + int(self.course[first : last + 1].argmin())

    def _smoothed(self, values: np.ndarray, seconds: float) -> np.ndarray:
        return smooth(values.astype(float), seconds, 1 / self._step) if seconds else values.astype(float)


def _apexes(course: np.ndarray) -> np.ndarray:
    """The highest frame, and each other peak that a real dip parts from all higher ones."""
    tilted = course + 1e-9 * np.arange(len(course))  # or peaks of equal height would each count as the highest
    padded = np.pad(tilted, 1, constant_values=-np.inf)  # so that a first or last frame can be a peak
    peaks = np.flatnonzero((tilted > padded[:-2]) & (tilted > padded[2:]))
    heights = course[peaks]
    valleys = [max(_lowest_before_higher(padded[peak::-1]), _lowest_before_higher(padded[peak:])) for peak in peaks + 1]
    dips = heights - valleys
    is_highest = np.isinf(dips)
    stands_apart = np.minimum(dips, heights) > np.maximum(SETTINGS.apex_dip * heights, SETTINGS.min_dip)
    return peaks[is_highest | stands_apart]


def _lowest_before_higher(from_peak: np.ndarray) -> float:
    """One side of a peak's prominence. SciPy's `signal` has it too, but takes longer to import than a clip to score."""
    return from_peak[frames_to_lowest(from_peak)]


def _advance(curve: np.ndarray) -> np.ndarray:
    """In each step from the curve's lowest point on, how far it rises above all that it has reached so far."""
    from_lowest = np.where(np.arange(len(curve)) < curve.argmin(), curve.min(), curve)
    return np.diff(np.maximum.accumulate(from_lowest))


def _named_phases(times: np.ndarray | list[float]) -> list[Phase]:
    """The onset, apex and offset between four times. An onset or offset of no length is left out."""
    phases = []
    for name, (start, end) in zip(PHASES[1:], pairwise(times), strict=True):
        if name == "apex" or end - start > 0.002:
            phases.append((name, float(start), float(end)))
    return phases
