"""Long videos made from a short one."""

from fractions import Fraction
from itertools import count
from pathlib import Path

import av
import numpy as np

SIZES = {"480p": (640, 480), "1080p": (1920, 1080), "4K": (3840, 2160)}
# Each has its encoder, its pixels and its options.
H264 = "libx264", "yuv420p", {"preset": "veryfast"}
PHONE = "libx265", "yuv420p10le", {"preset": "ultrafast", "crf": "20", "x265-params": "log-level=none"}
Codec = tuple[str, str, dict[str, str]]


def encode_cycle(clip: Path, size: str, target: Path, copies: int = 1, codec: Codec = H264) -> Path:
    """The clip scaled to fit and padded, forwards and then backwards so that it repeats without a cut.

    `copies` stand side by side, each in a picture of that size.
    """
    width, height = SIZES[size]
    with av.open(clip) as source, av.open(target, "w") as container:
        pictures, rate = list(source.decode(video=0)), round(source.streams.video[0].average_rate)
        encoder, pixels, options = codec
        stream = container.add_stream(encoder, rate, options, width=copies * width, height=height, pix_fmt=pixels)
        graph = av.filter.Graph()
        graph.link_nodes(
            graph.add_buffer(template=source.streams.video[0]),
            graph.add("scale", f"{width}:{height}:force_original_aspect_ratio=decrease:force_divisible_by=2"),
            graph.add("pad", f"{width}:{height}:-1:-1"),
            graph.add("buffersink"),
        ).configure()
        for number, picture in enumerate([*pictures, *reversed(pictures)]):
            graph.push(picture)
            scaled = graph.pull()
            if copies > 1:
                scaled = av.VideoFrame.from_ndarray(np.tile(scaled.to_ndarray(format="rgb24"), (1, copies, 1)))
            scaled.pts, scaled.time_base, scaled.pict_type = number, Fraction(1, rate), 0
            container.mux(stream.encode(scaled))
        container.mux(stream.encode())
    return target


def repeat(cycle: Path, seconds: float, target: Path) -> Path:
    """The cycle over and over, copied without encoding it again."""
    with av.open(target, "w") as container:
        for turn in count():
            with av.open(cycle) as source:
                video = source.streams.video[0]
                stream = container.streams.video[0] if turn else container.add_stream_from_template(video)
                for packet in (packet for packet in source.demux(video) if packet.size):
                    packet.pts, packet.dts = (stamp + turn * video.duration for stamp in (packet.pts, packet.dts))
                    if packet.dts * video.time_base >= seconds:
                        return target
                    packet.stream = stream
                    container.mux(packet)
    return target
