"""Decoding a video into upright frames with their true times."""

import heapq
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import takewhile
from pathlib import Path
from typing import Any

import av
import av.filter
import numpy as np

from brow_lib.core import limits
from brow_lib.core.errors import InputError
from brow_lib.io.frames import Frame

_RAW_STREAMS = ("h264", "hevc", "m4v", "mjpeg", "jpeg_pipe", "obu")
_CONTAINERS = (
    "mov",
    "avi",
    "matroska",
    "mpeg",
    "mpegts",
    "mpegvideo",
    "flv",
    "asf",
    "nut",
    "ogg",
    "mxf",
    "dv",
)
# Naming the formats shuts out playlists (HLS, concat, DASH), which would open other files or the network.
_FORMATS = ",".join((*_CONTAINERS, *_RAW_STREAMS, "gif", "ivf", "yuv4mpegpipe"))
_REORDER_DEPTH = 16  # H.264 holds back at most this many frames
_CUT_SHORT = 0.25  # seconds missing from the header's length before a file counts as truncated


class Video:
    """Iterate for the frames. Afterwards `notes` says what was wrong with the file, if anything."""

    def __init__(self, path: Path, fps: float | None = None) -> None:
        self.path = path
        self.fps = fps
        self.notes: list[str] = []
        with self._open() as (container, stream):
            if container.format.name in _RAW_STREAMS and fps is None:
                raise InputError(path, "a raw stream holds no times. Give its frame rate with --fps")
            self.duration = _stated_duration(container, stream)

    def __iter__(self) -> Iterator[Frame]:
        self.notes = []
        with self._open() as (container, stream):
            origin = (container.start_time or 0) / av.time_base
            step = 1 / float(stream.guessed_rate or stream.average_rate or 25)
            pictures = _deinterlace(self._decode(container, stream), stream.time_base)
            if container.format.name in _RAW_STREAMS:
                assert self.fps is not None
                timed: Iterator[tuple[float | None, Any]] = ((n / self.fps, p) for n, p in enumerate(pictures))
                origin = 0.0
            else:
                timed = _in_time_order(pictures, _REORDER_DEPTH if container.format.name == "avi" else 0)
            size, last = None, None
            for number, (stamp, picture) in enumerate(timed):
                if last is None:
                    size = self._display_size(picture, stream)
                    if container.format.name == "avi" and stream.codec_context.has_b_frames:
                        origin = stamp or 0.0  # AVI stamps count the decoder's delay
                    last = max(0.0, (stamp or origin) - origin)
                elif stamp is None or stamp - origin <= last:
                    # Joined files start their clock again; the recording's goes on.
                    last += step
                    origin = origin if stamp is None else stamp - last
                else:
                    step, last = min(step, stamp - origin - last), stamp - origin
                assert size is not None
                yield Frame(number, last, *_planes(picture, size))
            if last is None:
                raise InputError(self.path, "no picture in it can be decoded. Copy or export it again")
            if self.duration and self.duration - last - step > _CUT_SHORT:
                self.notes = [f"truncated: only {last + step:.1f} s of {self.duration:.1f} s could be decoded"]

    def frame_at(self, time: float) -> Frame:
        """The frame shown at about this time, found by seeking, so its number is unknown."""
        with self._open() as (container, stream):
            if container.format.name in _RAW_STREAMS:
                return min(
                    takewhile(lambda frame: frame.time <= time + 1, self), key=lambda frame: abs(frame.time - time)
                )
            wanted = time + (container.start_time or 0) / av.time_base
            container.seek(int(wanted / stream.time_base), stream=stream)
            shown = None
            for shown in self._decode(container, stream):
                if (shown.time or 0) >= wanted - 1e-3:
                    break
            return Frame(-1, time, *_planes(shown, self._display_size(shown, stream))) if shown else next(iter(self))

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, Any]]:
        if self.path.stat().st_size == 0:
            raise InputError(self.path, "the file is empty. Copy or export it again")
        try:
            container = av.open(
                f"file:{self.path.resolve()}",
                container_options={"format_whitelist": _FORMATS, "protocol_whitelist": "file"},
                metadata_errors="replace",
            )
        except av.FFmpegError as error:
            raise InputError(
                self.path, "not a video that can be read: damaged, truncated or a playlist. Export it again"
            ) from error
        with container:
            moving = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
            if not moving:
                raise InputError(self.path, "it holds no video, only audio or cover art")
            if moving[0].codec_context is None:
                raise InputError(self.path, "its video codec is not supported. Export it as H.264")
            limits.check_picture(self.path, moving[0].width, moving[0].height)
            moving[0].codec_context.thread_count = 1  # threads hide decoding errors and add CPU time
            yield container, moving[0]

    def _decode(self, container: Any, stream: Any) -> Iterator[Any]:
        damaged = False
        try:
            for packet in container.demux(stream):
                damaged |= packet.is_corrupt
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    damaged = True
        except av.FFmpegError:
            damaged = True
        if damaged:
            self.notes = ["damaged or truncated: part of the video could not be decoded"]

    def _display_size(self, picture: Any, stream: Any) -> tuple[int, int]:
        width = round(picture.width * (stream.sample_aspect_ratio or Fraction(1)))
        limits.check_picture(self.path, width, picture.height)
        return width, picture.height


def _stated_duration(container: Any, stream: Any) -> float | None:
    """When the header says that the picture ends. Sound may run longer, so the stream is asked first."""
    if container.format.name == "avi" and stream.frames:
        return float(stream.frames * stream.time_base)
    if stream.duration:
        return float(stream.duration * stream.time_base)
    if tag := stream.metadata.get("DURATION"):
        return sum(float(part) * 60**power for power, part in enumerate(reversed(tag.split(":"))))
    return container.duration / av.time_base if container.duration and not container.streams.audio else None


def _deinterlace(pictures: Iterator[Any], time_base: Fraction) -> Iterator[Any]:
    graph = None
    for picture in pictures:
        if graph is None and picture.interlaced_frame:
            graph = av.filter.Graph()
            source = graph.add_buffer(
                width=picture.width, height=picture.height, format=picture.format, time_base=time_base
            )
            graph.link_nodes(source, graph.add("yadif", "deint=interlaced"), graph.add("buffersink")).configure()
        if graph is None:
            yield picture
        else:
            graph.push(picture)
            yield from _drain(graph)
    if graph is not None:
        graph.push(None)
        yield from _drain(graph)


def _drain(graph: Any) -> Iterator[Any]:
    while True:
        try:
            yield graph.pull()
        except (av.BlockingIOError, av.EOFError):
            return


def _in_time_order(pictures: Iterator[Any], depth: int) -> Iterator[tuple[float | None, Any]]:
    """Pictures come in display order but, from AVI, with the stamps of their storage order."""
    waiting: deque[Any] = deque()
    stamps: list[float] = []
    for picture in pictures:
        waiting.append(picture)
        if picture.time is not None:
            heapq.heappush(stamps, picture.time)
        if len(waiting) > depth:
            yield (heapq.heappop(stamps) if stamps else None), waiting.popleft()
    while waiting:
        yield (heapq.heappop(stamps) if stamps else None), waiting.popleft()


def _planes(picture: Any, size: tuple[int, int]) -> list[np.ndarray]:
    turns = round(picture.rotation / 90) % 4
    if picture.format.name != "yuv420p" or (picture.width, picture.height) != size:
        picture = picture.reformat(*size, format="yuv420p")
    planes = [
        np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[: plane.height, : plane.width]
        for plane in picture.planes
    ]
    return [np.ascontiguousarray(np.rot90(plane, turns)) for plane in planes] if turns else planes
