"""The tables of events and segments, measured between given phase boundaries, whoever set them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from brow_lib.core.points import SIDES
from brow_lib.tool.actions.catalogue import ACTIONS, action_of, in_catalogue_order
from brow_lib.tool.actions.scores import Activation
from brow_lib.tool.actions.signals import SIGNAL_RATE
from brow_lib.tool.actions.stretches import Stretch
from brow_lib.tool.events import AUTOMATIC, Event

EVENT_COLUMNS = (
    *("event", "action", "side", "start", "apex_start", "apex_end", "end", "amplitude", "peak_speed", "asymmetry"),
    *("onset_speed", "offset_speed", "duration", "onset_duration", "apex_duration", "offset_duration", "apexes"),
    *("right_amplitude", "left_amplitude", "cut_off", "score", "accompanied_by", "duchenne", "during_speech"),
    *("timing_error", "intensity"),
)
SEGMENT_COLUMNS = ("event", "action", "phase", "start", "end", "duration", "amplitude", "peak_speed", "cut_off")
_TEXTS = ("action", "side", "phase", "cut_off", "accompanied_by", "duchenne", "during_speech")
_NOT_FLOATS = {"event": int, "apexes": int} | dict.fromkeys(_TEXTS, object)
MAX_TIMING_STEP, _MIN_PHASE_FRAMES = 0.105, 4  # with more seconds between frames, an onset or offset needs this many
_ONE_SIDED = 0.35  # the weaker side's share of the stronger below which only one side moved
# In thresholds: below the first an amplitude cannot be told from noise, and below the second the ratio of its sides.
_MIN_AMPLITUDE, _MIN_AMPLITUDE_OF_SIDES = 0.1, 0.5
# Seconds from the edge of what was seen within which a phase is cut off: where it runs into the edge, and where only
# the briefest apex lies between the two.
_AT_EDGE, _NEAR_EDGE = 0.5 / SIGNAL_RATE, 1.6 / SIGNAL_RATE
# The terms of `_timing_error`, fitted to how far boundaries move under `make repeatability`.
_MIN_ERROR, _NOISE, _STRAY_SHARE = 0.03, 0.11, 0.18
_STEADY_SHARE = 0.1  # of the peak; a level whose deviation within the event is less tells little of the sides
_BATCH = 500  # events; as rows of Python objects they take ten times the memory
_TOGETHER = 0.5  # the share of the shorter of two events for which they must overlap


def tabulate(placed: Sequence[tuple[Event, Stretch]]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Events, which must be in order of time, numbered from 1, and their segments. Levels are in each action's unit."""
    tables = []
    for first in range(0, len(placed) or 1, _BATCH):
        rows, segments = [], []
        for number, (event, stretch) in enumerate(placed[first : first + _BATCH], first):
            row, event_segments = _measure(
                event, stretch.activations.get(event.action) or _unseen(stretch), stretch.frame_step
            )
            name = {"event": number + 1, "action": event.action}
            rows.append(name | row | _context(event, stretch))
            segments += [name | segment for segment in event_segments]
        tables.append((_table(rows, EVENT_COLUMNS), _table(segments, SEGMENT_COLUMNS)))
    events, phases = (pd.concat(parts, ignore_index=True) for parts in zip(*tables, strict=True))
    return with_company(events, [event for event, _ in placed]), phases


def _table(rows: list[dict[str, Any]], columns: Sequence[str]) -> pd.DataFrame:
    """Its numbers are typed even without rows, or joining it to another recording's would make objects of them."""
    table = pd.DataFrame(rows, columns=columns)
    return table if rows else table.astype({name: _NOT_FLOATS.get(name, float) for name in columns})


def with_company(table: pd.DataFrame, events: Sequence[Event]) -> pd.DataFrame:
    """The events' table with the two columns that depend on other events: `accompanied_by` and `duchenne`."""
    accompanied_by, duchenne = [], []
    for event, company, kind in zip(events, _company(events), table["duchenne"].fillna(""), strict=True):
        accompanied_by.append("+".join(in_catalogue_order({*company} - {event.action})) if company else "")
        if event.action == "AU12" and "AU6" in company:
            duchenne.append("yes")
        else:
            duchenne.append("no" if kind else "")  # it is empty where the cheeks cannot be seen
    return table.assign(accompanied_by=accompanied_by, duchenne=duchenne)


def _company(events: Sequence[Event]) -> list[list[str]]:
    """For each event, the other actions whose events go with it."""
    company: list[list[str]] = [[] for _ in events]
    going: list[int] = []
    for number, event in enumerate(events):
        going = [other for other in going if events[other].end > event.start]
        for other in going:
            shorter = min(event.end - event.start, events[other].end - events[other].start)
            if min(event.end, events[other].end) - event.start >= _TOGETHER * shorter:
                company[number].append(events[other].action)
                company[other].append(event.action)
        going.append(number)
    return company


def _context(event: Event, stretch: Stretch) -> dict[str, str]:
    """Whether a smile has AU6 and whether the person is talking are left empty where that cannot be seen."""

    def share(code: str) -> float:
        activation = stretch.activations.get(code)
        return np.nan if activation is None else activation.share_present(event.start, event.end)

    def answer(yes: bool, seen: bool) -> str:
        return "yes" if yes else "no" if seen else ""

    has_cheeks = np.isfinite(share("AU6")) and stretch.activations["AU6"].gives_events(ACTIONS["AU6"])
    return {
        "duchenne": answer(False, has_cheeks) if event.action == "AU12" else "",
        "during_speech": answer(share("speech") >= _TOGETHER, np.isfinite(share("speech"))),
    }


def _unseen(stretch: Stretch) -> Activation:
    """For an action that someone has marked and the input cannot give."""
    nothing = np.broadcast_to(np.nan, (len(stretch.times), 1))
    return Activation(stretch.times, nothing, nothing[:, 0])


def _highest(values: np.ndarray) -> np.ndarray:
    """Along the first axis, passing over what is unseen."""
    return np.fmax.reduce(values, axis=0)


def _measure(
    event: Event, activation: Activation, frame_step: float
) -> tuple[dict[str, object], list[dict[str, object]]]:
    """The event's row and those of its phases. What an edge or an occlusion has cut off is empty."""
    curve = _Curve(
        activation.between(event.start - 2 / SIGNAL_RATE, event.end + 2 / SIGNAL_RATE), activation, frame_step
    )
    threshold = activation.threshold or action_of(event.action).threshold
    phases: list[dict[str, Any]] = [{"phase": name} | curve.row(start, end, name) for name, start, end in event.phases]
    apexes = [phase for phase in phases if phase["phase"] == "apex"]
    turn = max((end for name, _, end in event.phases if name == "onset"), default=event.start)
    apex_start, apex_end = (apexes[0]["start"], apexes[-1]["end"]) if apexes else (round(turn, 3),) * 2
    onset, offset = curve.row(event.start, apex_start, "onset"), curve.row(apex_end, event.end, "offset")
    row = curve.row(event.start, event.end) | _amplitudes(curve.sides_at_peak(event), event.side, threshold)
    if moving := [phase["peak_speed"] for phase in phases if phase["phase"] != "apex"]:
        row["peak_speed"] = _highest(np.array(moving))
    row |= {
        "apex_start": apex_start,
        "apex_end": apex_end,
        "onset_speed": curve.change(event.start, apex_start) / (onset["duration"] or np.nan),
        "offset_speed": curve.change(apex_end, event.end) / (offset["duration"] or np.nan),
        "onset_duration": onset["duration"] or np.nan,
        "apex_duration": round(sum(apex["duration"] for apex in apexes), 3),
        "offset_duration": offset["duration"] or np.nan,
        "apexes": len(apexes),
        "score": float(_highest(curve.scores[curve.during(event.start, event.end)])),
        "timing_error": _timing_error(event, curve, threshold) if event.origin == AUTOMATIC else np.nan,
    }
    if event.intensity is not None:
        row["intensity"] = event.intensity
    elif curve.intensity is not None:
        row["intensity"] = round(float(_highest(curve.intensity[curve.during(event.start, event.end)])), 2)
    return row, phases


class _Curve:
    """An action's level around one event."""

    def __init__(self, near: Activation, whole: Activation, frame_step: float) -> None:
        self.frame_step, self.intensity = frame_step, near.intensity
        self._times, self._sides, self.scores = near.times, near.sides.astype(float), near.score
        self.level = self._sides.mean(axis=1)
        self._speed = np.abs(np.gradient(self.level, self._times)) if len(self.level) > 1 else np.full(1, np.nan)
        seen = near.times[np.isfinite(near.log_odds)]
        self._first_seen, self._last_seen = (seen if len(seen) else whole.times)[[0, -1]]

    def during(self, start: float, end: float) -> np.ndarray:
        """Whether each frame lies in this time, or is the nearest to it."""
        distance = np.abs(self._times - (start + end) / 2)
        return distance <= max((end - start) / 2, distance.min()) + 1e-6

    def change(self, start: float, end: float) -> float:
        return float(np.ptp(np.interp([start, end], self._times, self.level)))

    def row(self, start: float, end: float, phase: str = "") -> dict[str, Any]:
        opens = start < self._first_seen + (_NEAR_EDGE if phase == "offset" else _AT_EDGE)
        closes = end > self._last_seen - (_NEAR_EDGE if phase == "onset" else _AT_EDGE)
        frames = self.during(start, end)
        is_too_quick = self.frame_step > MAX_TIMING_STEP and end - start < _MIN_PHASE_FRAMES * self.frame_step
        is_unknown = opens or closes or (is_too_quick and phase != "")
        return {
            "start": round(start, 3),
            "end": round(end, 3),
            "duration": np.nan if is_unknown else round(end - start, 3),
            "amplitude": _highest(self.level[frames]),
            "peak_speed": np.nan if is_unknown else _highest(self._speed[frames]),
            "cut_off": ("none", "start", "end", "both")[opens + 2 * closes],
        }

    def sides_at_peak(self, event: Event) -> np.ndarray:
        """The level's peak, shared out by how far each side moves with it, since a side's own baseline is uncertain."""
        frames = self.during(event.start, event.end) & np.isfinite(self.level)
        if not frames.any():
            return np.full(self._sides.shape[1], np.nan)
        level, sides = self.level[frames], self._sides[frames]
        peak, at_peak = level.max(), sides[level.argmax()]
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
    return {
        "amplitude": amplitude,
        "side": side or (SIDES[sides.argmax()] if is_one_sided else "both"),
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
