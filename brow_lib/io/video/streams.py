"""Opening a file's moving picture, and what its header says."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import av

from brow_lib.core import limits
from brow_lib.core.errors import InputError

RAW_STREAMS = ("h264", "hevc", "m4v", "mjpeg", "jpeg_pipe", "obu")
_CONTAINERS = ("mov", "avi", "matroska", "mpeg", "mpegts", "mpegvideo", "flv", "asf", "nut", "ogg", "mxf", "dv")
# Naming the formats shuts out playlists (HLS, concat, DASH), which would open other files or the network.
_FORMATS = ",".join((*_CONTAINERS, *RAW_STREAMS, "gif", "ivf", "yuv4mpegpipe"))


@contextmanager
def open_stream(path: Path) -> Iterator[Any]:
    if path.stat().st_size == 0:
        raise InputError(path, "the file is empty. Copy or export it again")
    try:
        container = av.open(
            f"file:{path.resolve()}",
            container_options={"format_whitelist": _FORMATS, "protocol_whitelist": "file"},
            metadata_errors="replace",
        )
    except PermissionError as error:
        raise InputError(path, f"it cannot be read ({error.strerror})") from error
    except av.FFmpegError as error:
        raise InputError(
            path, "not a video that can be read: damaged, truncated or a playlist. Export it again"
        ) from error
    with container:
        moving = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
        if not moving:
            raise InputError(path, "it holds no video, only audio or cover art")
        if moving[0].codec_context is None:
            raise InputError(path, "its video codec is not supported. Export it as H.264")
        limits.check_picture(path, moving[0].width, moving[0].height)
        moving[0].codec_context.thread_count = 1  # threads hide decoding errors and add CPU time
        yield moving[0]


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
    # What is left tells the clock at the end, and the clock need not start at 0.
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
        """In display order. Each has the `pts` of the packet that held it."""
        for packet in chain(packets, [None]):  # None brings out the pictures that the decoder holds back
            try:
                yield from self.stream.codec_context.decode(packet)
            except av.FFmpegError:
                self.damaged = True
