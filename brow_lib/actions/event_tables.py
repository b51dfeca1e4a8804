"""The tables of events and segments, measured between given phase boundaries, whoever set them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from brow_lib.actions.activations import Activation
from brow_lib.actions.signals import SIGNAL_RATE
from brow_lib.core.events import Event
from brow_lib.core.points import SIDES

EVENT_COLUMNS = (
    *("event", "action", "side", "start", "apex_start", "apex_end", "end", "amplitude", "peak_speed", "asymmetry"),
    *("onset_speed", "offset_speed", "duration", "onset_duration", "apex_duration", "offset_duration", "apexes"),
    *("right_amplitude", "left_amplitude", "cut_off"),
)
SEGMENT_COLUMNS = ("event", "action", "phase", "start", "end", "duration", "amplitude", "peak_speed", "cut_off")
_ONE_SIDED = 0.35  # the weaker side's share of the stronger below which only one side moved


def tabulate(events: Iterable[tuple[Event, Activation]]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Events numbered from 1 in order of time, and their segments. Lengths are in eye distances."""
    rows, segments = [], []
    for number, (event, activation) in enumerate(sorted(events, key=lambda pair: (pair[0].start, pair[0].action)), 1):
        row, own = _measure(event, activation)
        rows.append({"event": number, "action": event.action} | row)
        segments += [{"event": number, "action": event.action} | segment for segment in own]
    return pd.DataFrame(rows, columns=EVENT_COLUMNS), pd.DataFrame(segments, columns=SEGMENT_COLUMNS)


def _measure(event: Event, activation: Activation) -> tuple[dict[str, object], list[dict[str, object]]]:
    first, last = np.searchsorted(activation.times, [event.start, event.end])
    near = slice(max(first - 1, 0), last + 2)
    times, sides = activation.times[near], activation.sides[near].astype(float)

    def during(start: float, end: float) -> np.ndarray:
        return (
            np.abs(times - (start + end) / 2) <= max((end - start) / 2, np.abs(times - (start + end) / 2).min()) + 1e-6
        )

    right, left = sides[during(event.start, event.end)].max(axis=0).clip(0)
    side = event.side or ("both" if min(right, left) >= _ONE_SIDED * max(right, left) else SIDES[int(left > right)])
    level = sides.mean(axis=1) if side == "both" else sides[:, SIDES.index(side)]
    speed = np.abs(np.gradient(level)) * SIGNAL_RATE if len(level) > 1 else np.zeros(1)

    def measured(start: float, end: float) -> dict[str, object]:
        opens, closes = start < activation.times[0] + 0.5 / SIGNAL_RATE, end > activation.times[-1] - 0.5 / SIGNAL_RATE
        return {
            "start": round(start, 3),
            "end": round(end, 3),
            "duration": round(end - start, 3),
            "amplitude": level[during(start, end)].max(),
            "peak_speed": speed[during(start, end)].max(),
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
    }
    return row, [{"phase": name} | measured(start, end) for name, start, end in event.phases]
