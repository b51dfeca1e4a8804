"""How two faces go together: their time in an action at once, beside what chance would give, and who leads."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from brow_lib.core.spans import Span, common_spans
from brow_lib.tool.study.scores import Seen
from brow_lib.tool.study.summary import Occurrences, occurrences_by_action

SYNCHRONY_COLUMNS = (
    *("action", "seconds_seen", "seconds_a", "seconds_b", "together", "chance_together", "p_together"),
    *("paired_onsets", "leader", "lag", "pair", "recording_b", "leader_recording"),
)
_SYNCHRONY_RATE = 50  # samples a second
_MAX_LAG = 2.0  # seconds between two onsets that count as one answering the other
_MIN_LEAD = 0.05  # seconds of lag within which nobody leads: under two frames


@dataclass(frozen=True)
class Partner:
    """One face of a pair, on the pair's clock."""

    recording: str
    number: int
    events: Mapping[str, Occurrences]
    watched: Seen

    @classmethod
    def of(cls, recording: str, number: int, events: pd.DataFrame, watched: Seen, offset: float = 0.0) -> Self:
        events = events.assign(start=events["start"] + offset, end=events["end"] + offset)
        shifted = {code: [(start + offset, end + offset) for start, end in spans] for code, spans in watched.items()}
        return cls(recording, number, occurrences_by_action(events, watched), shifted)


def synchrony_rows(first: Partner, second: Partner) -> Iterator[dict[str, Any]]:
    """A row for each action that could be seen on both faces at once."""
    names = {"recording": first.recording, "face_a": first.number}
    names |= {"recording_b": second.recording, "face_b": second.number}
    for action in first.watched:
        if spans := common_spans(first.watched[action], second.watched.get(action, ())):
            lags = _lags(first.events[action].seen_starts, second.events[action].seen_starts)
            lag = float(np.median(lags)) if len(lags) else np.nan
            row = names | {"action": action, "paired_onsets": len(lags), "lag": lag}
            if abs(lag) > _MIN_LEAD:
                leader = first if lag > 0 else second
                row |= {"leader": leader.number, "leader_recording": leader.recording}
            yield row | _time_together(first.events[action], second.events[action], spans)


def _time_together(first: Occurrences, second: Occurrences, spans: Sequence[Span]) -> dict[str, float]:
    """Chance is every circular shift of one person's events through the time in which both were seen.

    Shifting keeps each person's own rate and rhythm, and breaks only the link between the two.
    """
    times = np.concatenate([np.arange(start + 0.5 / _SYNCHRONY_RATE, end, 1 / _SYNCHRONY_RATE) for start, end in spans])
    a, b = (events.starts.searchsorted(times) > np.sort(events.ends).searchsorted(times) for events in (first, second))
    shifted = np.zeros(1)
    if a.any() and b.any():
        # The circular cross-correlation is the overlap under every shift; the first is no shift.
        shifted = np.fft.irfft(np.fft.rfft(a) * np.fft.rfft(b).conj(), len(times)).round().clip(0)
    return {
        "seconds_seen": len(times) / _SYNCHRONY_RATE,
        "seconds_a": np.count_nonzero(a) / _SYNCHRONY_RATE,
        "seconds_b": np.count_nonzero(b) / _SYNCHRONY_RATE,
        "together": shifted[0] / _SYNCHRONY_RATE,
        "chance_together": shifted.mean() / _SYNCHRONY_RATE,
        "p_together": float((shifted >= shifted[0]).mean()),
    }


def _lags(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between onsets that are each other's nearest. A lag is positive where the second face follows."""
    if not len(first) or not len(second):
        return np.zeros(0)
    nearest_second, nearest_first = _nearest(first, second), _nearest(second, first)
    lags = (second[nearest_second] - first)[nearest_first[nearest_second] == np.arange(len(first))]
    return lags[np.abs(lags) <= _MAX_LAG]


def _nearest(times: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each time, the index of the nearest of the `others`, which are in order."""
    return ((others[1:] + others[:-1]) / 2).searchsorted(times)
