"""Pictures as a player shows them: progressive, upright, with square pixels, and in a window of one size."""

from collections import deque
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import av
import av.filter
import numpy as np

from brow_lib.core import limits
from brow_lib.io.frames import Frame

_BLACK = (16, 128, 128)  # in the three planes
_SAME_SHAPE = 0.01  # ratios of width to height that differ by less are only rounded differently


class Decoded(NamedTuple):
    number: int
    time: float
    picture: Any


class Screen:
    """The window that the first picture opens. A later one of another shape is fitted in, between black bars."""

    def __init__(self, path: Path, stream: Any) -> None:
        self._path = path
        # A container's word on the pixels' shape overrules the codec's.
        stated, coded = stream.sample_aspect_ratio, stream.codec_context.sample_aspect_ratio
        self._stated_aspect = stated if stated != coded else None
        self._aspects: dict[tuple[int, int], Fraction] = {}
        self._size: tuple[int, int] | None = None
        self._matrix: np.ndarray = np.eye(2)

    def frames(self, decoded: Iterable[Decoded], stream: Any) -> Iterator[Frame]:
        for _, alike in groupby(decoded, lambda own: self._layout(own.picture, stream.codec_context)):
            for number, time, picture in _deinterlace(alike):
                yield Frame(number, time, *(self._upright(plane) for plane in self._fitted(picture)))

    def _layout(self, picture: Any, codec: Any) -> tuple[int, int, str]:
        """Notes the pixels' shape under the picture's size, since the decoder runs ahead of the pictures."""
        self._aspects[codec.width, codec.height] = codec.sample_aspect_ratio or Fraction(1)
        if self._size is None:
            self._size = self._square_size(picture)
            if (tag := picture.side_data.get("DISPLAYMATRIX")) is not None:
                self._matrix = np.frombuffer(bytes(tag), np.int32).reshape(3, 3)[:2, :2]
        return picture.width, picture.height, picture.format.name

    def _square_size(self, picture: Any) -> tuple[int, int]:
        aspect = self._stated_aspect or self._aspects.get((picture.width, picture.height), 1)
        width = round(picture.width * aspect)
        limits.check_picture(self._path, width, picture.height)
        return width, picture.height

    def _fitted(self, picture: Any) -> list[np.ndarray]:
        assert self._size is not None
        own = self._square_size(picture)
        scales = self._size[0] / own[0], self._size[1] / own[1]
        if max(scales) / min(scales) < 1 + _SAME_SHAPE:
            return _planes(picture, *self._size)
        width, height = (max(2, int(side * min(scales)) // 2 * 2) for side in own)
        left, top = (self._size[0] - width) // 4 * 2, (self._size[1] - height) // 4 * 2
        bars = np.array([[top, self._size[1] - height - top], [left, self._size[0] - width - left]])
        return [
            np.pad(plane, margins, constant_values=black)
            for plane, margins, black in zip(
                _planes(picture, width, height), (bars, (bars + 1) // 2, (bars + 1) // 2), _BLACK, strict=True
            )
        ]

    def _upright(self, plane: np.ndarray) -> np.ndarray:
        """The display matrix sends (x, y) to (ax + cy, bx + dy): one of four turns, mirrored or not."""
        (a, b), (c, d) = self._matrix
        if abs(b) > abs(a):
            plane, a, d = plane.T, c, b
        elif a >= 0 and d >= 0:
            return plane
        return np.ascontiguousarray(plane[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1])


def _planes(picture: Any, width: int, height: int) -> list[np.ndarray]:
    if (picture.format.name, picture.width, picture.height) != ("yuv420p", width, height):
        picture = picture.reformat(width, height, format="yuv420p")
    return [
        np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[: plane.height, : plane.width]
        for plane in picture.planes
    ]


def _deinterlace(alike: Iterable[Decoded]) -> Iterator[Decoded]:
    """For pictures of one size and format. The filter gives one for one, a picture late."""
    graph = None
    waiting: deque[Decoded] = deque()
    for own in alike:
        picture = own.picture
        if graph is None and picture.interlaced_frame:
            graph = av.filter.Graph()
            source = graph.add_buffer(
                width=picture.width, height=picture.height, format=picture.format, time_base=Fraction(1)
            )
            graph.link_nodes(source, graph.add("yadif", "deint=interlaced"), graph.add("buffersink")).configure()
        if graph is None:
            yield own
        else:
            waiting.append(own)
            picture.pts = own.number  # the filter drops a first picture that has no stamp
            graph.push(picture)
            yield from _drain(graph, waiting)
    if graph is not None:
        graph.push(None)
        yield from _drain(graph, waiting)


def _drain(graph: Any, waiting: deque[Decoded]) -> Iterator[Decoded]:
    while True:
        try:
            picture = graph.pull()
        except (av.BlockingIOError, av.EOFError):
            return
        yield waiting.popleft()._replace(picture=picture)
