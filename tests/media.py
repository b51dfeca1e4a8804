"""Writing the small videos that tests need."""

from fractions import Fraction

import av
import numpy as np

CLOCK = Fraction(1, 600)


def write_video(
    path, pictures, times=None, *, codec="libx264", pixels="yuv420p", options=None, prepare=None, muxer=None
):
    """RGB pictures at 30 frames a second, or at `times`. `prepare` may change the stream before encoding."""
    clock = Fraction(1, 30) if times is None else CLOCK
    with av.open(f"file:{path}", "w", options=muxer or {}) as container:
        defaults = {"crf": "16", "preset": "veryfast"} if codec == "libx264" else {}
        stream = container.add_stream(codec, rate=30, options=defaults | (options or {}))
        stream.pix_fmt, stream.codec_context.time_base, stream.codec_context.thread_count = pixels, clock, 1
        for number, picture in enumerate(pictures):
            if number == 0:
                stream.height, stream.width = picture.shape[:2]
                if prepare:
                    prepare(stream)
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
            frame.pts, frame.time_base = number if times is None else round(times[number] / clock), clock
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def counter(number, width=320, height=240):
    """The number in binary as eight bars, below a red corner that marks the top left."""
    picture = np.zeros((height, width, 3), np.uint8)
    picture[:] = (255 * (number >> (np.arange(width) * 8 // width) & 1))[:, None]
    picture[: height // 4] = 128
    picture[: height // 4, : width // 4] = (220, 30, 30)
    return picture


def read_counter(frame):
    width, height = frame.size
    return sum(int(frame.luma[height // 2, (2 * bit + 1) * width // 16] > 128) << bit for bit in range(8))
