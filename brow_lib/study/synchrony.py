"""`synchrony.csv`: how two faces' actions go together, beside what chance would give."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.study.marks import Span
from brow_lib.study.summary import COMBINATIONS, FACE, Seen, common_spans, seen_onsets, spans_seen, with_combinations

_RATE = 50  # samples a second
_FOLLOWS_WITHIN = 2.0  # seconds between two onsets that count as one answering the other
_AT_ONCE = 0.05  # seconds of lag within which nobody leads: under two frames
_COLUMNS = (
    *("recording", "face_a", "face_b", "action", "seconds_seen", "seconds_a", "seconds_b"),
    *("together", "chance_together", "p_together", "paired_onsets", "leader", "lag"),
)
Face = tuple[str, int]


def synchrony(events: pd.DataFrame, seen: Mapping[Face, Seen], scenes: Iterable[Sequence[Face]]) -> pd.DataFrame:
    """A row for each pair of faces in a scene, and each action that could be seen on both at once."""
    pairs = []
    for faces in scenes:
        by_number = sorted(faces, key=lambda face: face[1])
        pairs += [(a, b) for a, b in combinations(by_number, 2) if a[1] != b[1]]  # passages of one face are no pair
    if not pairs:
        return pd.DataFrame(columns=_COLUMNS)
    own = dict(list(with_combinations(events)[[*FACE, "action", "start", "end", "cut_off"]].groupby([*FACE, "action"])))
    rows = []
    for a, b in pairs:
        for action in (*ACTIONS, *COMBINATIONS):
            if spans := common_spans(spans_seen(seen[a], action), spans_seen(seen[b], action)):
                first, second = own.get((*a, action), events[:0]), own.get((*b, action), events[:0])
                row = {"recording": a[0], "face_a": a[1], "face_b": b[1], "action": action}
                rows.append(row | _overlap(first, second, spans) | _lead(first, second, a[1], b[1]))
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"leader": "Int64"}).round(4)


def _overlap(first: pd.DataFrame, second: pd.DataFrame, spans: Sequence[Span]) -> dict[str, float]:
    """Chance is every circular shift of one person's events through the time in which both were seen.

    Shifting keeps each person's own rate and rhythm, and breaks only the link between the two.
    """
    times = np.concatenate([np.arange(start + 0.5 / _RATE, end, 1 / _RATE) for start, end in spans])
    a, b = _present(first, times), _present(second, times)
    shifted = np.zeros(1)
    if a.any() and b.any():
        # The circular cross-correlation is the overlap under every shift; the first is no shift.
        shifted = np.fft.irfft(np.fft.rfft(a) * np.fft.rfft(b).conj(), len(times)).round().clip(0)
    return {
        "seconds_seen": len(times) / _RATE,
        "seconds_a": a.sum() / _RATE,
        "seconds_b": b.sum() / _RATE,
        "together": shifted[0] / _RATE,
        "chance_together": shifted.mean() / _RATE,
        "p_together": float((shifted >= shifted[0]).mean()),
    }


def _present(events: pd.DataFrame, times: np.ndarray) -> np.ndarray:
    begun, ended = (np.sort(events[name].to_numpy(float)).searchsorted(times) for name in ("start", "end"))
    return begun > ended


def _lead(first: pd.DataFrame, second: pd.DataFrame, face_a: int, face_b: int) -> dict[str, float | None]:
    """From the pairs of onsets that are each other's nearest. The lag is positive where the second face follows."""
    a, b = seen_onsets(first), seen_onsets(second)
    lags = np.zeros(0)
    if len(a) and len(b):
        nearest_b, nearest_a = _nearest(a, b), _nearest(b, a)
        is_mutual = nearest_a[nearest_b] == np.arange(len(a))
        lags = (b[nearest_b] - a)[is_mutual]
        lags = lags[np.abs(lags) <= _FOLLOWS_WITHIN]
    lag = float(np.median(lags)) if len(lags) else np.nan
    leader = face_a if lag > _AT_ONCE else face_b if lag < -_AT_ONCE else None
    return {"paired_onsets": len(lags), "leader": leader, "lag": lag}


def _nearest(times: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each time, the index of the nearest of the `others`."""
    order = others.argsort()
    midpoints = (others[order][1:] + others[order][:-1]) / 2
    return order[midpoints.searchsorted(times)]
