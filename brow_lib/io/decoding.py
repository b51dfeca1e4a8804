"""Decoding a video's stream into the pictures that a player shows, with their true times.

`open_stream` opens the file, `Decoder` reads its pictures, `Clock` turns their time stamps (`pts`) into seconds, and
`Screen` makes them frames: progressive, upright, with square pixels, and all of one size.
"""

import heapq
import math
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple

import av
import av.filter
import cv2
import numpy as np
from av.stream import Disposition
from av.video.reformatter import Colorspace, VideoReformatter

from brow_lib.core import limits
from brow_lib.core.errors import InputError
from brow_lib.io.frames import BT601, BT709, BT2020, Frame
from brow_lib.io.hdr import tone_mapped

RAW_STREAMS = ("h264", "hevc", "m4v", "mjpeg", "jpeg_pipe", "obu")
_CONTAINERS = ("mov", "avi", "matroska", "mpeg", "mpegts", "mpegvideo", "flv", "asf", "nut", "ogg", "mxf", "dv")
# Naming the formats shuts out playlists (HLS, concat, DASH), which would open other files or the network.
_ALLOWED_FORMATS = ",".join((*_CONTAINERS, *RAW_STREAMS, "gif", "ivf", "yuv4mpegpipe"))

# Time stamps.
_REORDER_DEPTH = 16  # H.264 holds back at most this many frames
_MAX_SLIP_FRAMES = 5  # an MPEG file's stamps now and then go to a neighbouring picture

# Display.
_TEN_BITS = "yuv420p10le"  # as phones film
_READ_AS_THEY_ARE = ("yuv420p", "yuvj420p", _TEN_BITS)  # FFmpeg converts the others
_BLACK_YUV = (16, 128, 128)
_LUMA_WEIGHTS = {1: BT709, 9: BT2020, 10: BT2020}  # by FFmpeg's number for the colour space; any other is BT.601
_VIDEO_RANGE, _FULL_RANGE, _PQ_CURVE = 1, 2, 16  # FFmpeg's numbers
_NO_MATRIX = Colorspace.ITU601  # on both sides of a conversion, so that the colours keep their own
_TO_VIDEO_LUMA, _TO_VIDEO_COLOUR = (np.linspace(16, highest, 256).round().astype(np.uint8) for highest in (235, 240))
_ASPECT_TOLERANCE = 0.01  # ratios of width to height that differ by less are only rounded differently


@contextmanager
def open_stream(path: Path, for_pictures: bool = True) -> Iterator[Any]:
    """The file's video stream that a player would show: the first that is flagged as the default, or else the first.

    To open a file `for_pictures`, FFmpeg decodes one or more, which takes most of the time.
    """
    if path.stat().st_size == 0:
        raise InputError(path, "the file is empty. Copy or export it again")
    try:
        container = av.open(
            f"file:{path.resolve()}",
            container_options={"format_whitelist": _ALLOWED_FORMATS, "protocol_whitelist": "file"},
            options={} if for_pictures else {"skip_frame": "all"},
            metadata_errors="replace",
        )
    except PermissionError as error:
        raise InputError(path, f"it cannot be read ({error.strerror})") from error
    except av.FFmpegError as error:
        raise InputError(
            path, "not a video that can be read: damaged, truncated or a playlist. Export it again"
        ) from error
    with container:
        moving = sorted(_moving_streams(container), key=lambda stream: not stream.disposition & Disposition.default)
        if not moving:
            raise InputError(path, "it holds no video, only audio or cover art")
        if moving[0].codec_context is None:
            raise InputError(path, "its video codec is not supported. Export it as H.264")
        limits.check_picture(path, moving[0].width, moving[0].height)
        moving[0].codec_context.thread_count = 1  # threads hide decoding errors and add CPU time
        yield moving[0]


def _moving_streams(container: Any) -> list[Any]:
    return [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]


def other_streams_note(stream: Any) -> list[str]:
    moving = _moving_streams(stream.container)
    place = f"of its {len(moving)} video streams, only number {moving.index(stream) + 1} was used"
    return [f"{place}. Export another to a file of its own"] if len(moving) > 1 else []


def format_of(stream: Any) -> str:
    return str(stream.container.format.name)


def start_of(stream: Any) -> float:
    """The container's clock, in seconds, when the recording starts."""
    return float((stream.container.start_time or 0) / av.time_base)


def stated_duration(stream: Any) -> float | None:
    """How long the header says that the picture lasts. Sound may run longer, so the stream is asked first."""
    container = stream.container
    if format_of(stream) == "avi" and stream.frames:
        return float(stream.frames * stream.time_base)
    if stream.duration and format_of(stream) != "asf":
        return float(stream.duration * stream.time_base)
    # The remaining sources give the time of the end, not a length, and the clock need not start at 0.
    if tag := stream.metadata.get("DURATION"):
        end = sum(float(part) * 60**power for power, part in enumerate(reversed(tag.split(":"))))
    elif container.duration and not container.streams.audio:
        end = container.duration / av.time_base
    else:
        return None
    return end - start_of(stream) if end > start_of(stream) else None


class Decoder:
    """Gives whatever can be read of a stream. Afterwards `damaged` says whether anything could not."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream
        self.damaged = False

    def packets(self) -> Iterator[Any]:
        try:
            for packet in self.stream.container.demux(self.stream):
                self.damaged |= packet.is_corrupt
                if packet.size:
                    yield packet
        except av.FFmpegError:
            self.damaged = True

    def pictures(self, packets: Iterable[Any]) -> Iterator[Any]:
        """The pictures in display order. Each has the `pts` of the packet that held it."""
        for packet in chain(packets, [None]):  # None brings out the pictures that the decoder holds back
            try:
                yield from self.stream.codec_context.decode(packet)
            except av.FFmpegError:
                self.damaged = True


class Clock:
    """Turns each frame's stamp, given in display order, into seconds from the container's start, always increasing."""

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
        elif stamp - self._origin > self.time - _MAX_SLIP_FRAMES * self.step:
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


class Decoded(NamedTuple):
    number: int
    time: float
    picture: Any


class Screen:
    """Makes frames of the first picture's size. A later picture of another shape is fitted in between black bars."""

    def __init__(self, path: Path, stream: Any) -> None:
        self._path = path
        # The pixel aspect ratio that the container states overrules the codec's.
        stated, coded = stream.sample_aspect_ratio, stream.codec_context.sample_aspect_ratio
        self._stated_aspect = stated if stated != coded else None
        self._scaler = VideoReformatter()  # setting one up takes longer than using it
        self._is_pq = stream.codec_context.color_trc == _PQ_CURVE
        self._aspects: dict[tuple[int, int], Fraction] = {}
        self._size: tuple[int, int] | None = None
        self._matrix: np.ndarray = np.eye(2)

    def frames(self, decoded: Iterable[Decoded], stream: Any) -> Iterator[Frame]:
        for _, alike in groupby(decoded, lambda item: self._layout(item.picture, stream.codec_context)):
            for number, time, picture in _deinterlace(alike):
                luma, cb, cr = map(self._upright, self._fitted(picture))
                yield Frame(number, time, luma, cb, cr, _LUMA_WEIGHTS.get(picture.colorspace, BT601))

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
        width = picture.width if abs(aspect - 1) < _ASPECT_TOLERANCE else round(picture.width * aspect)
        limits.check_picture(self._path, width, picture.height)
        return width, picture.height

    def _fitted(self, picture: Any) -> list[np.ndarray]:
        assert self._size is not None
        square_size = self._square_size(picture)
        scales = self._size[0] / square_size[0], self._size[1] / square_size[1]
        if max(scales) / min(scales) < 1 + _ASPECT_TOLERANCE:
            return self._planes(picture, *self._size)
        width, height = (max(2, int(side * min(scales)) // 2 * 2) for side in square_size)
        left, top = (self._size[0] - width) // 4 * 2, (self._size[1] - height) // 4 * 2
        bars = np.array([[top, self._size[1] - height - top], [left, self._size[0] - width - left]])
        return [
            np.pad(plane, margins, constant_values=black)
            for plane, margins, black in zip(
                self._planes(picture, width, height),
                (bars, (bars + 1) // 2, (bars + 1) // 2),
                _BLACK_YUV,
                strict=True,
            )
        ]

    def _planes(self, picture: Any, width: int, height: int) -> list[np.ndarray]:
        """In video's range. PyAV's releases differ in when they convert a range, so they are never asked to."""
        is_always_full = picture.format.is_rgb or picture.format.name.startswith(("yuvj", "gray", "pal", "ya", "mono"))
        is_full = is_always_full or picture.color_range == _FULL_RANGE
        if picture.format.name not in _READ_AS_THEY_ARE or (picture.width, picture.height) != (width, height):
            name, kept = "yuvj420p" if is_always_full else "yuv420p", _FULL_RANGE if is_full else _VIDEO_RANGE
            picture = self._scaler.reformat(
                picture, width, height, name, _NO_MATRIX, _NO_MATRIX, src_color_range=kept, dst_color_range=kept
            )
        planes = [_in_eight_bits(plane, picture.format.name) for plane in picture.planes]
        if is_full:
            tables = _TO_VIDEO_LUMA, _TO_VIDEO_COLOUR, _TO_VIDEO_COLOUR
            planes = [cv2.LUT(plane, table) for plane, table in zip(planes, tables, strict=True)]
        return tone_mapped(*planes) if self._is_pq else planes

    def _upright(self, plane: np.ndarray) -> np.ndarray:
        """The display matrix sends (x, y) to (ax + cy, bx + dy): one of four turns, mirrored or not."""
        (a, b), (c, d) = self._matrix
        if abs(b) > abs(a):
            plane, a, d = cv2.transpose(plane), c, b
        if a < 0:
            plane = cv2.flip(plane, 1)
        if d < 0:
            plane = cv2.flip(plane, 0)
        return plane


def _in_eight_bits(plane: Any, format_name: str) -> np.ndarray:
    is_ten_bits = format_name == _TEN_BITS
    rows = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size).view("<u2" if is_ten_bits else np.uint8)
    shown = rows[: plane.height, : plane.width]
    return cv2.convertScaleAbs(shown, alpha=1 / 4) if is_ten_bits else shown


def _deinterlace(alike: Iterable[Decoded]) -> Iterator[Decoded]:
    """Deinterlace pictures of one size and format. The filter returns one picture for each, but one picture late."""
    graph = None
    waiting: deque[Decoded] = deque()
    for decoded in alike:
        picture = decoded.picture
        if graph is None and picture.interlaced_frame:
            graph = av.filter.Graph()
            source = graph.add_buffer(
                width=picture.width, height=picture.height, format=picture.format, time_base=Fraction(1)
            )
            graph.link_nodes(source, graph.add("yadif", "deint=interlaced"), graph.add("buffersink")).configure()
        if graph is None:
            yield decoded
        else:
            waiting.append(decoded)
            picture.pts = decoded.number  # the filter drops a first picture that has no stamp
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
