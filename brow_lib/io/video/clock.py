"""From a stream's time stamps to seconds of the recording."""

import heapq
import math
from collections import deque
from collections.abc import Iterator
from typing import Any

from brow_lib.io.video.streams import RAW_STREAMS, format_of, start_of

_REORDER_DEPTH = 16  # H.264 holds back at most this many frames
_SLIP = 5  # frames; an MPEG file's stamps now and then go to a neighbouring picture


class Clock:
    """Tell it each frame's stamp, in display order, for times that start with the container and always increase."""

    def __init__(self, stream: Any, fps: float | None) -> None:
        self._stream = stream
        self._fps = fps if format_of(stream) in RAW_STREAMS else None
        self._tick = stream.time_base
        self._origin = start_of(stream)
        self._count = 0
        self._stamp = math.inf
        self.step = 1 / (self._fps or float(stream.guessed_rate or stream.average_rate or 25))
        self.time = 0.0

    def advance(self, pts: int | None) -> float:
        stamp = None if pts is None else float(pts) * self._tick.numerator / self._tick.denominator
        if self._fps:
            self.time = self._count / self._fps
        elif self._count == 0:
            if has_storage_stamps(self._stream):
                self._origin = stamp or 0.0  # they count the decoder's delay
            self.time = 0.0 if stamp is None else max(0.0, stamp - self._origin)
        elif stamp is None:
            self.time += self.step
        elif stamp - self._origin > self.time:
            self.time = stamp - self._origin
        elif stamp - self._origin > self.time - _SLIP * self.step:
            self.time += self.step / 2  # until the stamps catch up
        else:
            # Joined files start their clock again; the recording's goes on.
            self.time += self.step
            self._origin = stamp - self.time
        if not self._fps and stamp is not None and stamp > self._stamp:
            self.step = min(self.step, stamp - self._stamp)
        self._stamp = math.inf if stamp is None else stamp
        self._count += 1
        return self.time


def has_storage_stamps(stream: Any) -> bool:
    """AVI keeps no display times, so with B-frames its stamps tell only the order of storage."""
    return format_of(stream) == "avi" and bool(stream.codec_context.has_b_frames)


def stamped(pictures: Iterator[Any], stream: Any) -> Iterator[tuple[int | None, Any]]:
    """Each picture with its stamp. Those of an AVI file are first put in order."""
    depth = _REORDER_DEPTH if format_of(stream) == "avi" else 0
    waiting: deque[Any] = deque()
    stamps: list[int] = []
    for picture in pictures:
        waiting.append(picture)
        if picture.pts is not None:
            heapq.heappush(stamps, picture.pts)
        if len(waiting) > depth:
            yield (heapq.heappop(stamps) if stamps else None), waiting.popleft()
    while waiting:
        yield (heapq.heappop(stamps) if stamps else None), waiting.popleft()
