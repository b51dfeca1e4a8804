"""The tables of events and segments, measured between given phase boundaries, whoever set them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.actions.scores import Activation
from brow_lib.actions.signals import SIGNAL_RATE
from brow_lib.actions.stretches import Stretch
from brow_lib.core.events import Event
from brow_lib.core.points import SIDES

EVENT_COLUMNS = (
    *("event", "action", "side", "start", "apex_start", "apex_end", "end", "amplitude", "peak_speed", "asymmetry"),
    *("onset_speed", "offset_speed", "duration", "onset_duration", "apex_duration", "offset_duration", "apexes"),
    *("right_amplitude", "left_amplitude", "cut_off", "score", "accompanied_by", "duchenne", "during_speech"),
)
SEGMENT_COLUMNS = ("event", "action", "phase", "start", "end", "duration", "amplitude", "peak_speed", "cut_off")
_ONE_SIDED = 0.35  # the weaker side's share of the stronger below which only one side moved
_BATCH = 500  # events; as rows of Python objects they take ten times the memory
_TOGETHER = 0.5  # the share of the shorter of two events for which they must overlap


def tabulate(placed: Sequence[tuple[Event, Stretch]]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Events, which must be in order of time, numbered from 1, and their segments. Levels are in each action's unit."""
    tables = []
    for first in range(0, len(placed) or 1, _BATCH):
        rows, segments = [], []
        for number, (event, stretch) in enumerate(placed[first : first + _BATCH], first):
            row, event_segments = _measure(event, stretch.activations.get(event.action) or _unseen(stretch))
            name = {"event": number + 1, "action": event.action}
            rows.append(name | row | _context(event, stretch))
            segments += [name | segment for segment in event_segments]
        tables.append((pd.DataFrame(rows, columns=EVENT_COLUMNS), pd.DataFrame(segments, columns=SEGMENT_COLUMNS)))
    events, phases = (pd.concat(parts, ignore_index=True) for parts in zip(*tables, strict=True))
    return with_company(events, [event for event, _ in placed]), phases


def with_company(table: pd.DataFrame, events: Sequence[Event]) -> pd.DataFrame:
    """The events' table with the two columns that depend on other events: `accompanied_by` and `duchenne`."""
    accompanied_by, duchenne = [], []
    for event, company, kind in zip(events, _company(events), table["duchenne"].fillna(""), strict=True):
        accompanied_by.append("+".join(code for code in ACTIONS if code in company and code != event.action))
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
        own = stretch.activations.get(code)
        return np.nan if own is None else own.share_present(event.start, event.end)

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


def _measure(event: Event, activation: Activation) -> tuple[dict[str, object], list[dict[str, object]]]:
    near = activation.between(event.start - 1 / SIGNAL_RATE, event.end + 1 / SIGNAL_RATE)
    times, sides = near.times, near.sides.astype(float)
    seen_times = times[np.isfinite(near.log_odds)]
    first_seen, last_seen = (seen_times if len(seen_times) else activation.times)[[0, -1]]

    def during(start: float, end: float) -> np.ndarray:
        distance = np.abs(times - (start + end) / 2)
        return distance <= max((end - start) / 2, distance.min()) + 1e-6

    right = left = np.nan
    side, level = event.side or "both", sides.mean(axis=1)
    if sides.shape[1] == len(SIDES):
        right, left = _highest(sides[during(event.start, event.end)]).clip(0)
        is_one_sided = (
            min(right, left) < _ONE_SIDED * max(right, left) and max(right, left) > ACTIONS[event.action].threshold
        )
        side = event.side or (SIDES[int(left > right)] if is_one_sided else "both")
        level = level if side == "both" else sides[:, SIDES.index(side)]
    speed = np.abs(np.gradient(level, times)) if len(level) > 1 else np.zeros(1)

    def measured(start: float, end: float) -> dict[str, object]:
        opens, closes = start < first_seen + 0.5 / SIGNAL_RATE, end > last_seen - 0.5 / SIGNAL_RATE
        return {
            "start": round(start, 3),
            "end": round(end, 3),
            "duration": round(end - start, 3),
            "amplitude": _highest(level[during(start, end)]),
            "peak_speed": _highest(speed[during(start, end)]),
            "cut_off": ("none", "start", "end", "both")[opens + 2 * closes],
        }

    def mean_speed(start: float, end: float) -> float:
        return float(np.ptp(np.interp([start, end], times, level))) / (end - start) if end - start > 0.002 else np.nan

    apexes = [(start, end) for name, start, end in event.phases if name == "apex"]
    turn = max((end for name, _, end in event.phases if name == "onset"), default=event.start)
    apex_start, apex_end = (apexes[0][0], apexes[-1][1]) if apexes else (turn, turn)
    row = measured(event.start, event.end) | {
        "side": side,
        "apex_start": round(apex_start, 3),
        "apex_end": round(apex_end, 3),
        "asymmetry": abs(left - right) / (left + right) if left + right else np.nan,
        "onset_speed": mean_speed(event.start, apex_start),
        "offset_speed": mean_speed(apex_end, event.end),
        "onset_duration": round(apex_start - event.start, 3) or np.nan,
        "apex_duration": round(apex_end - apex_start, 3),
        "offset_duration": round(event.end - apex_end, 3) or np.nan,
        "apexes": len(apexes),
        "right_amplitude": right,
        "left_amplitude": left,
        "score": float(_highest(near.score[during(event.start, event.end)])),
    }
    return row, [{"phase": name} | measured(start, end) for name, start, end in event.phases]
