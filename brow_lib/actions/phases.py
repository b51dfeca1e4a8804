"""Cutting one action's activation into events, and each event into onsets, apexes and offsets."""

from itertools import chain, pairwise

import numpy as np

from brow_lib.actions.catalogue import Action
from brow_lib.actions.scores import Activation
from brow_lib.actions.signals import SIGNAL_RATE
from brow_lib.core.events import Phase
from brow_lib.core.tracks import runs

_WAVERING, _ABSENT = -1.0, -2.5  # log-odds: down to the first an event is held on, and at the second it has ended
_UNMOVED, _LOOK_ALONE = 0.25, 0.75  # where the level stays under so many thresholds, so many log-odds more are needed
_CLEAR = 2.0  # thresholds; two movements as large, with a return to rest between them, are two events
_PARTING = 4.0  # log-odds: the depth of a dip that can part two events, however brief it is
_LOOK_SHARE = 0.15  # thresholds of level that a score of 0.5 is worth in timing the phases
_LEAST_DIP = 0.6  # thresholds; a smaller fall and rise is noise
_RELEASED = 0.3  # share of the lower neighbouring peak below which one event has ended
_SETTLED = 0.8  # seconds near the bottom of a deep dip after which the face has found a new rest
_DIP = 0.25  # share of the lower neighbouring peak by which a dip parts two apexes
_SLOWEST = 1.5  # thresholds a second; what never moves faster is drift, of the tracker or the posture
_MOVING = 0.25  # share of a phase's top speed above which the face is still moving


def find_events(activation: Activation, action: Action) -> list[list[Phase]]:
    """The phases of each event. One that a stretch's end or a cover cuts off lacks its onset or its offset."""
    if not (activation.log_odds >= 0).any():
        return []
    parts = (activation[first:stop] for first, stop in runs(np.isfinite(activation.log_odds)))
    find = _unphased if not action.has_phases else _by_score if activation.with_appearance else _by_level
    return [phases for part in parts for phases in find(part, action)]


def phases_within(activation: Activation | None, action: Action, start: float, end: float) -> list[Phase]:
    """The phases of an event whose start and end someone has marked. It is all apex where nothing was measured."""
    if activation is None or not action.has_phases:
        return [("apex", start, end)]
    near = activation.between(start - 1, end + 1)
    level = np.nan_to_num(_course(near, action))
    first, last = np.searchsorted(near.times, [start, end]).clip(max=len(level) - 1)
    peak = first + int(level[first : last + 1].argmax())
    _, apex_start, apex_end = next(p for p in _phases(near.times, level, level, [peak], first, last) if p[0] == "apex")
    apex_start, apex_end = np.clip([apex_start, apex_end], start, end)
    return [
        p
        for p in (("onset", start, apex_start), ("apex", apex_start, apex_end), ("offset", apex_end, end))
        if p[2] > p[1]
    ]


def _course(activation: Activation, action: Action) -> np.ndarray:
    """What the phases are timed by: the level, and with it the log-odds, since a face shows more than its points do."""
    level = activation.level.astype(float)
    if not activation.with_appearance:
        return level
    return level.clip(0) + _LOOK_SHARE * action.threshold * (1 - activation.log_odds.astype(float) / _ABSENT).clip(0)


def _present(activation: Activation, action: Action) -> list[tuple[int, int]]:
    """The runs of frames in which the action is present for long enough, each held on while its score only wavers."""
    log_odds, step = activation.log_odds, _step(activation.times)
    return [
        (first, stop)
        for first, stop in runs(log_odds > _WAVERING)
        if (log_odds[first:stop] >= 0).sum() * step >= max(action.shortest, step) - 1e-6
    ]


def _step(times: np.ndarray) -> float:
    return float(times[-1] - times[0]) / (len(times) - 1) if len(times) > 1 else 1 / SIGNAL_RATE


def _unphased(activation: Activation, action: Action) -> list[list[Phase]]:
    spans = (activation.times[a:b][activation.log_odds[a:b] >= 0] for a, b in _present(activation, action))
    return [[("apex", float(times[0]), float(times[-1]))] for times in spans]


def _by_level(activation: Activation, action: Action) -> list[list[Phase]]:
    """From points alone, events are parted where the level falls."""
    times, level, least = activation.times, _course(activation, action), _LEAST_DIP * action.threshold
    present = _present(activation, action)
    peaks = [peak for first, stop in present for peak in _peaks(level, first, stop, least) if level[peak] > 0]
    groups = _group(level, peaks, least, _SETTLED / _step(times))
    valleys = [_lowest(level, one[-1], other[0]) for one, other in pairwise(groups)]
    # An event's flanks end where its score does, even if the head's pose keeps the level up.
    flanks = np.where(activation.log_odds > _ABSENT, level, level.clip(max=0))
    events = (
        _phases(times, level, flanks, group, first, last)
        for group, (first, last) in zip(groups, pairwise([0, *valleys, len(level) - 1]), strict=False)
    )
    return [phases for phases in events if not _is_drift(phases, times, level, action)]


def _by_score(activation: Activation, action: Action) -> list[list[Phase]]:
    """With appearance the score says where the action is, whatever rest the level was measured from."""
    times, level, least = activation.times, _course(activation, action), _LEAST_DIP * action.threshold
    spans, flanks = _spans(activation, action), np.zeros(len(level))
    for first, last in spans:
        flanks[first : last + 1] = level[first : last + 1]
    valleys = [_lowest(level, one[1], other[0]) for one, other in pairwise(spans)]
    events = []
    for (first, last), edges in zip(spans, pairwise([0, *valleys, len(level) - 1]), strict=False):
        peaks = list(chain(*_group(level, _peaks(level, first, last + 1, least), least, np.inf)))
        phases = _phases(times, level, flanks, peaks, *edges)
        # A slight smile may be held before it grows, and is part of the event.
        phases[0] = (phases[0][0], min(phases[0][1], float(times[first])), phases[0][2])
        phases[-1] = (*phases[-1][:2], max(phases[-1][2], float(times[last])))
        events.append(phases)
    return events


def _spans(activation: Activation, action: Action) -> list[tuple[int, int]]:
    """The first and last frame of each event's presence.

    A dip under 0.5 parts two events if it is long, if the points return to rest, or if it is deep and they fall too.
    """
    log_odds, level, step = activation.log_odds, activation.level, _step(activation.times)
    spans: list[tuple[int, int]] = []
    for first, stop in runs(log_odds >= 0):
        if spans and (first - spans[-1][1]) * step < _SETTLED:
            one, dip, other = slice(spans[-1][0], spans[-1][1] + 1), slice(spans[-1][1], first), slice(first, stop)
            is_deep = min(log_odds[one].max(), log_odds[other].max()) - log_odds[dip].min() >= _PARTING
            valley, lower = level[dip].min(), min(level[one].max(), level[other].max())
            is_released = valley < _RELEASED * lower and lower > _CLEAR * action.threshold
            if not (is_released or (is_deep and valley < (1 - _DIP) * lower)):
                first = spans.pop()[0]
        spans.append((first, stop - 1))

    def is_event(during: slice) -> bool:
        is_unmoved = level[during].max() < _UNMOVED * action.threshold
        is_long = (log_odds[during] >= 0).sum() * step >= action.shortest - 1e-6
        return bool(is_long and log_odds[during].max() >= action.convincing + _LOOK_ALONE * is_unmoved)

    return [(first, last) for first, last in spans if is_event(slice(first, last + 1))]


def _is_drift(phases: list[Phase], times: np.ndarray, level: np.ndarray, action: Action) -> bool:
    first, last = np.searchsorted(times, [phases[0][1], phases[-1][2]])
    speed = np.abs(np.diff(level[max(first - 1, 0) : last + 1])).max(initial=0) / _step(times)
    # An event that fills its stretch can only have been found against a rest from elsewhere.
    return bool(speed < _SLOWEST * action.threshold and len(phases) > 1)


def _lowest(level: np.ndarray, first: int, last: int) -> int:
    return first + int(level[first : last + 1].argmin())


def _peaks(level: np.ndarray, first: int, stop: int, least: float) -> list[int]:
    """The highest frame of each part between falls and rises of at least `least`."""
    peaks, top, bottom = [], first, None
    for frame in range(first, stop):
        if bottom is None:
            top = frame if level[frame] > level[top] else top
            if level[top] - level[frame] > least:
                peaks.append(top)
                bottom = frame
        elif level[frame] < level[bottom]:
            bottom = frame
        elif level[frame] - level[bottom] > least:
            top, bottom = frame, None
    return [*peaks, top] if bottom is None else peaks


def _group(level: np.ndarray, peaks: list[int], least: float, settling: float) -> list[list[int]]:
    """Peaks by event. Of two with no real dip between them, only the higher is an apex. `settling` is in frames."""
    groups: list[list[int]] = [peaks[:1]] if peaks else []
    for peak in peaks[1:]:
        before = groups[-1][-1]
        valley, lower = level[before:peak].min(), min(level[before], level[peak])
        settled = (level[before:peak] < valley + 0.3 * (lower - valley)).sum() > settling
        if valley < _RELEASED * lower or (settled and lower - valley > max(0.4 * lower, least)):
            groups.append([peak])
        elif lower - valley > max(_DIP * lower, least):
            groups[-1].append(peak)
        elif level[peak] > level[before]:
            groups[-1][-1] = peak
    return groups


def _phases(
    times: np.ndarray, level: np.ndarray, flanks: np.ndarray, peaks: list[int], first: int, last: int
) -> list[Phase]:
    edges = [first, *(_lowest(level, one, other) for one, other in pairwise(peaks)), last]
    phases: list[Phase] = []

    def floor(edge: int, outer: bool) -> float:
        """Rest, or the valley towards a neighbour where that lies higher."""
        return 0.0 if outer and (edge in (0, len(level) - 1) or level[edge] < 0) else level[edge]

    for number, (peak, (before, after)) in enumerate(zip(peaks, pairwise(edges), strict=True)):
        # Between two apexes the level falls only to the valley, and the offset runs into the next onset.
        opens, closes = number == 0, number == len(peaks) - 1
        rising, falling = slice(before, peak + 1), slice(peak, after + 1)
        start, top = _ramp(level[rising], (flanks if opens else level)[rising], floor(before, opens))
        end, drop = _ramp(level[falling][::-1], (flanks if closes else level)[falling][::-1], floor(after, closes))
        frames = np.array([before + start * opens, before + top, after - drop, after - end * closes])
        if frames[2] - frames[1] < 1:  # a sharp peak still has a frame of apex
            frames[1:3] = np.clip(frames[1:3].mean() + np.array([-0.5, 0.5]), frames[0], frames[3])
        bounds = np.interp(frames, np.arange(before, after + 1), times[before : after + 1])
        named = zip(("onset", "apex", "offset"), bounds, bounds[1:], strict=False)
        phases += [
            (name, float(one), float(other)) for name, one, other in named if other - one > 0.002 or name == "apex"
        ]
    return phases


def _ramp(level: np.ndarray, flank: np.ndarray, floor: float) -> tuple[float, float]:
    """Where, in frames, a level that ends at its peak starts and stops rising.

    The rise covers at least a quarter to three quarters of the height, and goes on outwards while it is fast.
    So a plateau that sags, or a rest that drifts, does not lengthen it.
    """
    low = np.flatnonzero(flank <= floor + 0.25 * (level[-1] - floor))
    first = int(low[-1]) if len(low) else 0
    last = first + int((level[first:] >= floor + 0.75 * (level[-1] - floor)).argmax())
    if last == 0:  # already at its height
        return 0.0, 0.0
    speed = np.diff(level)  # speed[i] is at frame i + 0.5
    moving = _MOVING * speed[max(first - 1, 0) : last + 1].max()
    slow = np.flatnonzero(speed < moving)
    earlier, later = slow[slow < first], slow[slow >= last]

    def crossing(slow_frame: int, towards: int) -> float:
        gain = speed[slow_frame + towards] - speed[slow_frame]
        return slow_frame + 0.5 + towards * (min(1, (moving - speed[slow_frame]) / gain) if gain > 0 else 0.5)

    start = crossing(earlier[-1], 1) if len(earlier) and earlier[-1] + 1 < len(speed) else 0.0
    return start, max(start, crossing(later[0], -1) if len(later) else len(speed))
