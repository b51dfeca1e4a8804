"""How far two sets of marks agree: by events, by frames, and in what they measure."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from brow_lib.core.spans import Span, common_spans, joined_spans

COUNTS = ("events_a", "events_b", "matched", "frames", "frames_a", "frames_b", "frames_both")
ALONE = -1  # in a pair, in place of an event's number
_ROUNDING = 0.0005  # seconds; times are kept in milliseconds, so a frame's own may lie this far before its mark
_FEWEST_PAIRS = 8  # for an ICC


def match_events(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Pair (start, end) rows that overlap, one to one: as many as can be, and then those that overlap longest.

    Gives a row for each pair and for each event left `ALONE`: its number in `a`, and in `b`.
    """
    spans = np.vstack([a, b])
    order = np.argsort(spans[:, 0], kind="stable")
    apart = spans[order[1:], 0] > np.maximum.accumulate(spans[order, 1])[:-1]
    rows = []
    for group in np.split(order, np.flatnonzero(apart) + 1):
        ones, others = [n for n in group.tolist() if n < len(a)], [n - len(a) for n in group.tolist() if n >= len(a)]
        paired = {ones[one]: others[other] for one, other in _best_pairs(a[ones], b[others])}
        rows += [(one, paired.get(one, ALONE)) for one in ones]
        rows += [(ALONE, other) for other in others if other not in paired.values()]
    return np.array(rows, int).reshape(-1, 2)


def _best_pairs(ones: np.ndarray, others: np.ndarray) -> list[tuple[int, int]]:
    meet = (ones[:, :1] < others[:, 1]) & (others[:, 0] < ones[:, 1:]) | (ones[:, :1] == others[:, 0])
    if meet.size <= 1:
        return [(0, 0)] if meet.any() else []
    from scipy.optimize import linear_sum_assignment  # slow to import, and most corrections need none of it

    overlap = np.minimum(ones[:, 1:], others[:, 1]) - np.maximum(ones[:, :1], others[:, 0])
    worth = meet * (1 + overlap / (1 + overlap[meet].sum()))
    return [pair for pair in zip(*linear_sum_assignment(worth, True), strict=True) if meet[pair]]


def compare_marks(
    a: np.ndarray, b: np.ndarray, checked: Sequence[Span], step: float
) -> tuple[np.ndarray, dict[str, int]]:
    """The pairs as from `match_events`, and the `COUNTS`, within the checked time. Frames are `step` seconds apart.

    A pair counts if the middle of either event was checked. So an edge of that time parts no pair.
    """
    a, b = (np.reshape(spans, (-1, 2)).astype(float) for spans in (a, b))
    starts, ends = np.reshape(checked, (-1, 2)).T

    def reach_in(lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
        return starts.searchsorted(highs, "right") > ends.searchsorted(lows)

    near_a, near_b = (np.flatnonzero(reach_in(*spans.T)) for spans in (a, b))
    pairs = match_events(a[near_a], b[near_b])
    pairs = np.column_stack(
        [np.append(near, ALONE)[side] for near, side in zip((near_a, near_b), pairs.T, strict=True)]
    )
    middles = [np.append(spans.mean(axis=1), np.nan)[side] for spans, side in zip((a, b), pairs.T, strict=True)]
    pairs = pairs[reach_in(middles[0], middles[0]) | reach_in(middles[1], middles[1])]

    def frames_in(spans: Sequence[Span]) -> int:
        """A mark holds the frames from its start up to, but not at, its end."""
        return int(np.diff(np.ceil((np.reshape(spans, (-1, 2)) - _ROUNDING) / step)).sum())

    of_a, of_b = (common_spans(joined_spans(map(tuple, spans.tolist())), checked) for spans in (a[near_a], b[near_b]))
    events = *(pairs != ALONE).sum(axis=0).tolist(), int((pairs != ALONE).all(axis=1).sum())
    frames = map(frames_in, (checked, of_a, of_b, common_spans(of_a, of_b)))
    return pairs, dict(zip(COUNTS, (*events, *frames), strict=True))


def event_f1(counts: Mapping[str, Any]) -> Any:
    """This and the next two take the `COUNTS`, as numbers or as columns."""
    return _ratio(2 * counts["matched"], counts["events_a"] + counts["events_b"])


def frame_f1(counts: Mapping[str, Any]) -> Any:
    return _ratio(2 * counts["frames_both"], counts["frames_a"] + counts["frames_b"])


def cohens_kappa(counts: Mapping[str, Any]) -> Any:
    a, b, both = (_ratio(counts[name], counts["frames"]) for name in ("frames_a", "frames_b", "frames_both"))
    by_chance = a * b + (1 - a) * (1 - b)
    return _ratio(1 - (a + b - 2 * both) - by_chance, 1 - by_chance)


def icc(one: Any, other: Any) -> float:
    """ICC(2,1) of Shrout and Fleiss (1979), over the pairs that have both."""
    values = np.column_stack([one, other]).astype(float)
    values = values[np.isfinite(values).all(axis=1)]
    if (count := len(values)) < _FEWEST_PAIRS:
        return np.nan
    between_events, between_sides = 2 * values.mean(axis=1).var(ddof=1), count * values.mean(axis=0).var(ddof=1)
    error = np.diff(values).var(ddof=1) / 2
    return float(_ratio(between_events - error, between_events + error + 2 * (between_sides - error) / count))


def _ratio(part: Any, whole: Any) -> Any:
    return part / np.where(whole != 0, whole, np.nan)
