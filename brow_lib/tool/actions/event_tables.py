"""The tables of events and segments, measured between given phase boundaries, whoever set them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from brow_lib.core.points import SIDES
from brow_lib.tool.actions.catalogue import ACTIONS, action_of, in_catalogue_order
from brow_lib.tool.actions.scores import Activation
from brow_lib.tool.actions.signals import SIGNAL_RATE
from brow_lib.tool.actions.stretches import Stretch
from brow_lib.tool.events import AUTOMATIC, Event

EVENT_COLUMNS = (
    "event", "action", "side", "start", "apex_start", "apex_end", "end", "amplitude", "peak_speed", "asymmetry",
    "onset_speed", "offset_speed", "duration", "onset_duration", "apex_duration", "offset_duration", "apexes",
    "right_amplitude", "left_amplitude", "cut_off", "score", "accompanied_by", "duchenne", "during_speech",
    "timing_error", "intensity",
)  # fmt: skip
SEGMENT_COLUMNS = ("event", "action", "phase", "start", "end", "duration", "amplitude", "peak_speed", "cut_off")
_TEXTS = ("action", "side", "phase", "cut_off", "accompanied_by", "duchenne", "during_speech")
_NOT_FLOATS = {"event": int, "apexes": int} | dict.fromkeys(_TEXTS, object)
MAX_TIMING_STEP = 0.105  # seconds between frames, above which an onset or offset needs `_MIN_PHASE_FRAMES`
_MIN_PHASE_FRAMES = 4
_ONE_SIDED = 0.35  # the weaker side's share of the stronger below which only one side moved
_MIN_AMPLITUDE = 0.1  # thresholds; a smaller amplitude cannot be told from noise
_MIN_AMPLITUDE_OF_SIDES = 0.5  # thresholds; below this, nor can the ratio of its sides
# Seconds from the edge of what was seen within which a phase is cut off.
_AT_EDGE = 0.5 / SIGNAL_RATE  # where it runs into the edge
_NEAR_EDGE = 1.6 / SIGNAL_RATE  # where only the briefest apex lies between the two
# The terms of `_timing_error`, fitted to how far boundaries move under `make repeatability`.
_MIN_ERROR = 0.03  # seconds
_NOISE = 0.11  # thresholds
_STRAY_SHARE = 0.18
_STEADY_SHARE = 0.1  # of the peak; a level whose deviation within the event is less tells little of the sides
_BATCH = 500  # events; as rows of Python objects they take ten times the memory
_TOGETHER = 0.5  # the share of the shorter of two events for which they must overlap


def tabulate(placed: Sequence[tuple[Event, Stretch]]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Events, which must be in order of time, numbered from 1, and their segments. Levels are in each action's unit."""
    event_tables = []
    segment_tables = []
    for first in range(0, max(len(placed), 1), _BATCH):  # no events still give one batch, of empty tables
        event_rows = []
        segment_rows = []
        for number, (event, stretch) in enumerate(placed[first : first + _BATCH], start=first + 1):
            activation = stretch.activations.get(event.action) or _unseen(stretch)
            row, phase_rows = _measure(event, activation, stretch.picture_step(event.start, event.end))
            identity = {"event": number, "action": event.action}
            event_rows.append(identity | row | _context(event, stretch))
            segment_rows += [identity | phase_row for phase_row in phase_rows]
        event_tables.append(_table(event_rows, EVENT_COLUMNS))
        segment_tables.append(_table(segment_rows, SEGMENT_COLUMNS))
    events = pd.concat(event_tables, ignore_index=True)
    segments = pd.concat(segment_tables, ignore_index=True)
    return with_company(events, [event for event, _ in placed]), segments


def _table(rows: list[dict[str, Any]], columns: Sequence[str]) -> pd.DataFrame:
    """Its numbers are typed even without rows, or joining it to another recording's would make objects of them."""
    table = pd.DataFrame(rows, columns=columns)
    return table if rows else table.astype({name: _NOT_FLOATS.get(name, float) for name in columns})


def with_company(table: pd.DataFrame, events: Sequence[Event]) -> pd.DataFrame:
    """The events' table with the two columns that depend on other events: `accompanied_by` and `duchenne`."""
    accompanied_by = []
    duchenne = []
    for event, company, earlier_answer in zip(events, _company(events), table["duchenne"].fillna(""), strict=True):
        others = in_catalogue_order(set(company) - {event.action}) if company else []
        accompanied_by.append("+".join(others))
        if event.action == "AU12" and "AU6" in company:
            duchenne.append("yes")
        elif earlier_answer:
            duchenne.append("no")
        else:  # it is no smile, or the cheeks cannot be seen
            duchenne.append("")
    return table.assign(accompanied_by=accompanied_by, duchenne=duchenne)


def _company(events: Sequence[Event]) -> list[list[str]]:
    """For each event, the other actions whose events go with it."""
    company: list[list[str]] = [[] for _ in events]
    ongoing: list[int] = []
    for number, event in enumerate(events):
        ongoing = [earlier for earlier in ongoing if events[earlier].end > event.start]
        for earlier in ongoing:
            other = events[earlier]
            shorter = min(event.end - event.start, other.end - other.start)
            overlap = min(event.end, other.end) - event.start
            if overlap >= _TOGETHER * shorter:
                company[number].append(other.action)
                company[earlier].append(event.action)
        ongoing.append(number)
    return company


def _context(event: Event, stretch: Stretch) -> dict[str, str]:
    """Whether a smile has AU6 and whether the person is talking are left empty where that cannot be seen."""

    def share_present(code: str) -> float:
        activation = stretch.activations.get(code)
        return np.nan if activation is None else activation.share_present(event.start, event.end)

    context = {"duchenne": "", "during_speech": ""}
    is_smile_with_cheeks = event.action == "AU12" and np.isfinite(share_present("AU6"))
    if is_smile_with_cheeks and stretch.activations["AU6"].gives_events(ACTIONS["AU6"]):
        context["duchenne"] = "no"  # until `with_company` finds an AU6
    talking = share_present("speech")
    if np.isfinite(talking):
        context["during_speech"] = "yes" if talking >= _TOGETHER else "no"
    return context


def _unseen(stretch: Stretch) -> Activation:
    """For an action that someone has marked and the input cannot give."""
    nothing = np.broadcast_to(np.nan, (len(stretch.times), 1))
    return Activation(stretch.times, nothing, nothing[:, 0])


def _highest(values: np.ndarray) -> float:
    """Passing over what is unseen."""
    return np.fmax.reduce(values)


def _measure(event: Event, activation: Activation, frame_step: float) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The event's row and those of its phases. What an edge or an occlusion has cut off is empty."""
    curve = _Curve(activation, event, frame_step)
    threshold = activation.threshold or action_of(event.action).threshold
    segments = [curve.segment(start, end, phase) for phase, start, end in event.phases]
    apexes = [segment for segment in segments if segment.phase == "apex"]
    if apexes:
        apex_start = apexes[0].start
        apex_end = apexes[-1].end
    else:
        onset_ends = [end for phase, _, end in event.phases if phase == "onset"]
        apex_start = round(max(onset_ends, default=event.start), 3)
        apex_end = apex_start
    # A phase of no length was not there, and has no duration or speed.
    onset_duration = curve.segment(event.start, apex_start, "onset").duration or np.nan
    offset_duration = curve.segment(apex_end, event.end, "offset").duration or np.nan

    whole = curve.segment(event.start, event.end)
    peak_speeds = [segment.peak_speed for segment in segments if segment.phase != "apex"]
    frames = curve.during(event.start, event.end)
    row: dict[str, Any] = {
        "start": whole.start,
        "apex_start": apex_start,
        "apex_end": apex_end,
        "end": whole.end,
        "peak_speed": _highest(np.array(peak_speeds)) if peak_speeds else whole.peak_speed,
        "onset_speed": curve.change(event.start, apex_start) / onset_duration,
        "offset_speed": curve.change(apex_end, event.end) / offset_duration,
        "duration": whole.duration,
        "onset_duration": onset_duration,
        "apex_duration": round(sum(apex.duration for apex in apexes), 3),
        "offset_duration": offset_duration,
        "apexes": len(apexes),
        "cut_off": whole.cut_off,
        "score": float(_highest(curve.scores[frames])),
        "timing_error": _timing_error(event, curve, threshold) if event.origin == AUTOMATIC else np.nan,
    }
    row |= _amplitudes(curve.sides_at_peak(event), event.side, threshold)
    if event.intensity is not None:
        row["intensity"] = event.intensity
    elif curve.intensity is not None:
        row["intensity"] = round(float(_highest(curve.intensity[frames])), 2)
    return row, [segment._asdict() for segment in segments]


class _Segment(NamedTuple):
    """The measures of one phase, or of a whole event. Its fields are columns of the segments' table."""

    phase: str  # empty for a whole event
    start: float
    end: float
    duration: float
    amplitude: float
    peak_speed: float
    cut_off: str


class _Curve:
    """An action's level around one event."""

    def __init__(self, activation: Activation, event: Event, frame_step: float) -> None:
        near = activation.between(event.start - 2 / SIGNAL_RATE, event.end + 2 / SIGNAL_RATE)
        self.frame_step = frame_step
        self.intensity = near.intensity
        self.scores = near.score
        self._times = near.times
        self._sides = near.sides.astype(float)
        self.level = self._sides.mean(axis=1)
        self._speed = np.abs(np.gradient(self.level, self._times)) if len(self.level) > 1 else np.full(1, np.nan)
        seen = near.times[np.isfinite(near.log_odds)]
        if len(seen) == 0:
            seen = activation.times
        self._first_seen = seen[0]
        self._last_seen = seen[-1]

    def during(self, start: float, end: float) -> np.ndarray:
        """Whether each frame lies in this time, or is the nearest to it."""
        distance = np.abs(self._times - (start + end) / 2)
        return distance <= max((end - start) / 2, distance.min()) + 1e-6

    def change(self, start: float, end: float) -> float:
        return float(np.ptp(np.interp([start, end], self._times, self.level)))

    def segment(self, start: float, end: float, phase: str = "") -> _Segment:
        cut_off = self._cut_off(start, end, phase)
        is_too_quick = self.frame_step > MAX_TIMING_STEP and end - start < _MIN_PHASE_FRAMES * self.frame_step
        is_unknown = cut_off != "none" or (is_too_quick and phase != "")
        frames = self.during(start, end)
        return _Segment(
            phase=phase,
            start=round(start, 3),
            end=round(end, 3),
            duration=np.nan if is_unknown else round(end - start, 3),
            amplitude=_highest(self.level[frames]),
            peak_speed=np.nan if is_unknown else _highest(self._speed[frames]),
            cut_off=cut_off,
        )

    def _cut_off(self, start: float, end: float, phase: str) -> str:
        start_margin = _NEAR_EDGE if phase == "offset" else _AT_EDGE
        end_margin = _NEAR_EDGE if phase == "onset" else _AT_EDGE
        lacks_start = start < self._first_seen + start_margin
        lacks_end = end > self._last_seen - end_margin
        if lacks_start and lacks_end:
            return "both"
        if lacks_start:
            return "start"
        if lacks_end:
            return "end"
        return "none"

    def sides_at_peak(self, event: Event) -> np.ndarray:
        """The level's peak, shared out by how far each side moves with it, since a side's own rest is uncertain."""
        frames = self.during(event.start, event.end) & np.isfinite(self.level)
        if not frames.any():
            return np.full(self._sides.shape[1], np.nan)
        level = self.level[frames]
        sides = self._sides[frames]
        peak = level.max()
        at_peak = sides[level.argmax()]
        # Each side's slope on the level. Where the level hardly changes, the sides at the peak decide.
        covariance = (level - level.mean()) @ sides / len(level) + _STEADY_SHARE**2 * peak * at_peak
        return peak * covariance / (covariance.mean() + 1e-12)


def _amplitudes(sides: np.ndarray, side: str | None, threshold: float) -> dict[str, Any]:
    """`amplitude` is the mean of the sides at the level's peak, also where only one of them moves."""
    amplitude = sides.mean() if sides.mean() > _MIN_AMPLITUDE * threshold else np.nan
    sides = sides.clip(0, 2 * amplitude)  # a side that moves the other way counts as still
    if len(sides) != len(SIDES) or np.isnan(amplitude):
        return {"amplitude": amplitude, "side": side or "both"}
    right, left = sides
    is_one_sided = sides.min() < _ONE_SIDED * sides.max() and sides.max() > threshold
    measured_side = SIDES[sides.argmax()] if is_one_sided else "both"
    return {
        "amplitude": amplitude,
        "side": side or measured_side,
        "right_amplitude": right,
        "left_amplitude": left,
        "asymmetry": abs(left - right) / (left + right) if amplitude > _MIN_AMPLITUDE_OF_SIDES * threshold else np.nan,
    }


def _timing_error(event: Event, curve: _Curve, threshold: float) -> float:
    """How far the boundaries are likely to move if the same moment is filmed or encoded again, in seconds.

    Noise in the level moves a boundary the further, the slower the face moves there. And the more of the event's height
    an onset or offset leaves unexplained, the likelier it is that another part of the curve is taken for it.
    """
    height = float(_highest(curve.level[curve.during(event.start, event.end)]))
    errors = [_MIN_ERROR, curve.frame_step / 2]
    for name, start, end in (event.phases[0], event.phases[-1]):
        if name != "apex":
            change = curve.change(start, end) + _NOISE * threshold
            unexplained = np.clip(1 - change / max(height, change), 0, 1)
            errors.append(_MIN_ERROR + (end - start) * (_NOISE * threshold / change + _STRAY_SHARE * unexplained))
    return round(max(errors), 3)
