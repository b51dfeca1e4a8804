"""Spans of time, and the union, intersection and difference of lists of them."""

import math
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain
from typing import TypeVar

Span = tuple[float, float]  # a start and an end in seconds
Time = TypeVar("Time", int, float)  # frames or seconds


def overlap_seconds(one: Span, other: Span) -> float:
    return max(0.0, min(one[1], other[1]) - max(one[0], other[0]))


def joined_spans(spans: Iterable[tuple[Time, Time]]) -> list[tuple[Time, Time]]:
    """In order, with those that overlap or meet made into one."""
    joined: list[tuple[Time, Time]] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            earlier = joined.pop()
            start, end = earlier[0], max(end, earlier[1])
        joined.append((start, end))
    return joined


def common_spans(one: Sequence[Span], other: Sequence[Span]) -> list[Span]:
    """The times that lie in both of two lists, each in order and without overlaps."""
    # Count 1 up at each start and 1 down at each end: both lists are open where the count is 2.
    edges = sorted((time, step) for span in (*one, *other) for time, step in zip(span, (1, -1), strict=True))
    depths = accumulate(step for _, step in edges)
    return [(edges[index][0], edges[index + 1][0]) for index, depth in enumerate(depths) if depth == 2]


def spans_without(spans: Sequence[Span], taken: Iterable[Span]) -> list[Span]:
    edges = [-math.inf, *chain(*joined_spans(taken)), math.inf]
    return common_spans(spans, list(zip(edges[::2], edges[1::2], strict=True)))


def seconds_in(spans: Iterable[Span]) -> float:
    return float(sum(end - start for start, end in spans))
