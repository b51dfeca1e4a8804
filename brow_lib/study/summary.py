"""Summing up events: how often, how long and how strongly a face showed each action, and how two faces go together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.core.events import Span
from brow_lib.study.scores import Seen

FACE = ["recording", "face"]
BROW_RAISE, DUCHENNE, NON_DUCHENNE = "brow_raise", "duchenne_smile", "non_duchenne_smile"
# Rows that regroup events, and the actions that must be seen for each.
COMBINATIONS = {BROW_RAISE: ("AU1", "AU2"), DUCHENNE: ("AU12", "AU6"), NON_DUCHENNE: ("AU12", "AU6")}
_MEANS = (
    *("duration", "onset_duration", "apex_duration", "offset_duration"),
    *("amplitude", "peak_speed", "onset_speed", "offset_speed", "asymmetry", "score", "intensity"),
)
SUMMARY_COLUMNS = ("action", "count", "per_minute", "share", "seconds_seen", *(f"mean_{name}" for name in _MEANS))
SYNCHRONY_COLUMNS = (
    *("action", "seconds_seen", "seconds_a", "seconds_b", "together", "chance_together", "p_together"),
    *("paired_onsets", "leader", "lag"),
)
_SYNCHRONY_RATE = 50  # samples a second
_MAX_LAG = 2.0  # seconds between two onsets that count as one answering the other
_MIN_LEAD = 0.05  # seconds of lag within which nobody leads: under two frames


@dataclass(frozen=True)
class Occurrences:
    """One face's events of one action, in order of time."""

    rows: np.ndarray  # in the table of events, from which they have their measures
    starts: np.ndarray
    ends: np.ndarray
    seen_starts: np.ndarray  # without events that were under way when the face came into view
    is_whole: np.ndarray  # whether neither end is cut off


def occurrences_by_action(events: pd.DataFrame) -> dict[str, Occurrences]:
    """One face's events of each action and, once more, each whole or partial brow raise and each smile by its kind."""
    starts, ends, amplitudes = (events[name].to_numpy(float) for name in ("start", "end", "amplitude"))
    is_start_seen = ~events["cut_off"].isin(["start", "both"]).to_numpy()
    is_whole = (events["cut_off"] == "none").to_numpy()
    in_order = starts.argsort(kind="stable")
    actions, kinds = (events[name].to_numpy(object)[in_order] for name in ("action", "duchenne"))
    rows_of = {code: in_order[actions == code] for code in ACTIONS}
    rows_of |= {DUCHENNE: in_order[kinds == "yes"], NON_DUCHENNE: in_order[kinds == "no"]}
    found = {
        action: Occurrences(rows, starts[rows], ends[rows], starts[rows[is_start_seen[rows]]], is_whole[rows])
        for action, rows in rows_of.items()
    }
    # A new raise begins with each event that starts after all earlier ones have ended.
    parts = in_order[np.isin(actions, COMBINATIONS[BROW_RAISE])]
    is_new = starts[parts[1:]] >= np.maximum.accumulate(ends[parts])[:-1]
    raises = np.split(parts, np.flatnonzero(is_new) + 1) if len(parts) else []
    firsts = np.array([rows[0] for rows in raises], int)
    # A raise has the measures of whichever of its parts went furthest.
    furthest = np.array([rows[np.nan_to_num(amplitudes[rows], nan=-np.inf).argmax()] for rows in raises], int)
    last_ends = np.array([ends[rows].max() for rows in raises], float)
    wholes = np.array([is_whole[rows].all() for rows in raises], bool)
    seen_starts = starts[firsts[is_start_seen[firsts]]]
    return found | {BROW_RAISE: Occurrences(furthest, starts[firsts], last_ends, seen_starts, wholes)}


def summary_table(events: pd.DataFrame, seen: Seen) -> pd.DataFrame:
    """One face's row for each action. One that could not be seen has no count, which is not 0."""
    measures, occurrences, rows = events[list(_MEANS)].to_numpy(float), occurrences_by_action(events), []
    for action in (*ACTIONS, *COMBINATIONS):
        found, seconds = occurrences[action], sum(end - start for start, end in spans_seen(seen, action))
        values, watched = measures[found.rows], seconds or np.nan
        if action == BROW_RAISE:
            values[:, _MEANS.index("duration")] = np.where(found.is_whole, found.ends - found.starts, np.nan)
        count, known = len(values) if len(values) or seconds else np.nan, np.isfinite(values).sum(axis=0)
        share = np.minimum((found.ends - found.starts).sum() / watched, 1)
        means = np.nansum(values, axis=0) / np.where(known, known, np.nan)
        rows.append((action, count, 60 * count / watched, share, float(seconds), *means))
    return pd.DataFrame(rows, columns=SUMMARY_COLUMNS).astype({"count": "Int64"}).round(4)


def spans_seen(seen: Seen, action: str) -> list[Span]:
    first, *others = (seen.get(code, ()) for code in COMBINATIONS.get(action, (action,)))
    return common_spans(first, others[0]) if others else list(first)


def common_spans(one: Sequence[Span], other: Sequence[Span]) -> list[Span]:
    """The times that lie in both of two lists, each in order and without overlaps."""
    # Count 1 up at each start and 1 down at each end: both lists are open where the count is 2.
    edges = sorted((time, step) for span in (*one, *other) for time, step in zip(span, (1, -1), strict=True))
    depths = np.cumsum([step for _, step in edges])
    return [(edges[index][0], edges[index + 1][0]) for index in np.flatnonzero(depths == 2)]


@dataclass(frozen=True)
class Partner:
    """One face of a pair."""

    number: int
    events: Mapping[str, Occurrences]
    seen: Seen


def synchrony_table(first: Partner, second: Partner) -> pd.DataFrame:
    """A row for each action that could be seen on both faces at once, beside what chance would give."""
    rows = []
    for action in (*ACTIONS, *COMBINATIONS):
        if spans := common_spans(spans_seen(first.seen, action), spans_seen(second.seen, action)):
            lags = _lags(first.events[action].seen_starts, second.events[action].seen_starts)
            lag = float(np.median(lags)) if len(lags) else np.nan
            leader = first.number if lag > _MIN_LEAD else second.number if lag < -_MIN_LEAD else None
            together = _time_together(first.events[action], second.events[action], spans)
            rows.append({"action": action, **together, "paired_onsets": len(lags), "leader": leader, "lag": lag})
    return pd.DataFrame(rows, columns=SYNCHRONY_COLUMNS).astype({"leader": "Int64"}).round(4)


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
        "seconds_a": a.sum() / _SYNCHRONY_RATE,
        "seconds_b": b.sum() / _SYNCHRONY_RATE,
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
