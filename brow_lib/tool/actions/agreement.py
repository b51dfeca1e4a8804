"""How far two sets of marks agree: by events, by frames, and in what they measure."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from brow_lib.core.spans import Span, common_spans, joined_spans

COUNTS = ("events_a", "events_b", "matched", "frames", "frames_a", "frames_b", "frames_both")
ALONE = -1  # in a pair, in place of an event's number
_ROUNDING = 0.0005  # seconds; times are kept in milliseconds, so a frame's own may lie this far before its mark
FEWEST_PAIRS = 8  # for an ICC


def match_events(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Pair (start, end) rows that overlap, one to one: as many as can be, and then those that overlap longest.

    Gives a row for each pair and for each event left `ALONE`: its number in `a`, and in `b`.
    """
    rows = []
    for group in _overlapping_groups(np.vstack([a, b])):
        in_a = [number for number in group if number < len(a)]
        in_b = [number - len(a) for number in group if number >= len(a)]
        partners = {in_a[one]: in_b[other] for one, other in _best_pairs(a[in_a], b[in_b])}
        rows += [(one, partners.get(one, ALONE)) for one in in_a]
        rows += [(ALONE, other) for other in in_b if other not in partners.values()]
    return np.array(rows, int).reshape(-1, 2)


def _overlapping_groups(spans: np.ndarray) -> list[list[int]]:
    """The spans' numbers, split wherever no span is going on. No pair crosses a split, so each is matched alone."""
    order = np.argsort(spans[:, 0], kind="stable")
    latest_end = np.maximum.accumulate(spans[order, 1])
    follows_gap = spans[order[1:], 0] > latest_end[:-1]
    return [group.tolist() for group in np.split(order, np.flatnonzero(follows_gap) + 1)]


def _best_pairs(a: np.ndarray, b: np.ndarray) -> list[tuple[int, int]]:
    a_starts, a_ends = a[:, :1], a[:, 1:]  # as columns, so that each of `a` is compared with each of `b`
    b_starts, b_ends = b[:, 0], b[:, 1]
    meet = ((a_starts < b_ends) & (b_starts < a_ends)) | (a_starts == b_starts)
    if meet.size <= 1:
        return [(0, 0)] if meet.any() else []
    from scipy.optimize import linear_sum_assignment  # slow to import, and most corrections need none of it

    overlap = np.minimum(a_ends, b_ends) - np.maximum(a_starts, b_starts)
    # All overlaps together are worth less than one more pair.
    worth = np.where(meet, 1 + overlap / (1 + overlap[meet].sum()), 0)
    ones, others = linear_sum_assignment(worth, maximize=True)
    return [(one, other) for one, other in zip(ones, others, strict=True) if meet[one, other]]


def compare_marks(
    a: np.ndarray, b: np.ndarray, checked: Sequence[Span], step: float
) -> tuple[np.ndarray, dict[str, int]]:
    """The pairs as from `match_events`, and the `COUNTS`, within the checked time. Frames are `step` seconds apart.

    A pair counts if the middle of either event was checked. So an edge of that time parts no pair.
    """
    a = np.reshape(a, (-1, 2)).astype(float)
    b = np.reshape(b, (-1, 2)).astype(float)
    checked_starts, checked_ends = np.reshape(checked, (-1, 2)).T

    def touches_checked(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        return checked_starts.searchsorted(ends, "right") > checked_ends.searchsorted(starts)

    near_a = np.flatnonzero(touches_checked(a[:, 0], a[:, 1]))
    near_b = np.flatnonzero(touches_checked(b[:, 0], b[:, 1]))
    near_pairs = match_events(a[near_a], b[near_b])
    in_a = _look_up(near_a, near_pairs[:, 0], if_alone=ALONE)
    in_b = _look_up(near_b, near_pairs[:, 1], if_alone=ALONE)

    middles_a = _look_up(a.mean(axis=1), in_a, if_alone=np.nan)
    middles_b = _look_up(b.mean(axis=1), in_b, if_alone=np.nan)
    is_counted = touches_checked(middles_a, middles_a) | touches_checked(middles_b, middles_b)
    pairs = np.column_stack([in_a, in_b])[is_counted]

    has_event = pairs != ALONE
    marked_a = _marked_time(a[near_a], checked)
    marked_b = _marked_time(b[near_b], checked)
    counts = {
        "events_a": int(has_event[:, 0].sum()),
        "events_b": int(has_event[:, 1].sum()),
        "matched": int(has_event.all(axis=1).sum()),
        "frames": _count_frames(checked, step),
        "frames_a": _count_frames(marked_a, step),
        "frames_b": _count_frames(marked_b, step),
        "frames_both": _count_frames(common_spans(marked_a, marked_b), step),
    }
    return pairs, counts


def _look_up(values: np.ndarray, numbers: np.ndarray, if_alone: float) -> np.ndarray:
    """The value for each event's number. `ALONE` is -1, so it picks what is appended."""
    return np.append(values, if_alone)[numbers]


def _marked_time(marks: np.ndarray, checked: Sequence[Span]) -> list[Span]:
    spans = [(start, end) for start, end in marks.tolist()]
    return common_spans(joined_spans(spans), checked)


def _count_frames(spans: Sequence[Span], step: float) -> int:
    """A mark holds the frames from its start up to, but not at, its end."""
    frame_bounds = np.ceil((np.reshape(spans, (-1, 2)) - _ROUNDING) / step)
    return int(np.diff(frame_bounds).sum())


def event_f1(counts: Mapping[str, Any]) -> Any:
    """This and the next two take the `COUNTS`, as numbers or as columns."""
    return _ratio(2 * counts["matched"], counts["events_a"] + counts["events_b"])


def frame_f1(counts: Mapping[str, Any]) -> Any:
    return _ratio(2 * counts["frames_both"], counts["frames_a"] + counts["frames_b"])


def cohens_kappa(counts: Mapping[str, Any]) -> Any:
    share_a = _ratio(counts["frames_a"], counts["frames"])
    share_b = _ratio(counts["frames_b"], counts["frames"])
    share_both = _ratio(counts["frames_both"], counts["frames"])
    observed = 1 - (share_a + share_b - 2 * share_both)
    by_chance = share_a * share_b + (1 - share_a) * (1 - share_b)
    return _ratio(observed - by_chance, 1 - by_chance)


def icc(one: Any, other: Any) -> float:
    """ICC(2,1) of Shrout and Fleiss (1979), over the pairs that have both."""
    values = np.column_stack([one, other]).astype(float)
    values = values[np.isfinite(values).all(axis=1)]
    count = len(values)
    if count < FEWEST_PAIRS:
        return np.nan
    between_events = 2 * values.mean(axis=1).var(ddof=1)
    between_sides = count * values.mean(axis=0).var(ddof=1)
    error = np.diff(values).var(ddof=1) / 2
    return float(_ratio(between_events - error, between_events + error + 2 * (between_sides - error) / count))


def _ratio(part: Any, whole: Any) -> Any:
    return part / np.where(whole != 0, whole, np.nan)
