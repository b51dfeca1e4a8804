"""A passage of a video's sound, on the clock of its frames."""

from contextlib import suppress
from pathlib import Path

import av
import numpy as np

from brow_lib.io.video.streams import open_stream, start_of

SOUND_RATE = 24_000  # samples a second
_RUN_UP = 2.0  # seconds; containers seek only roughly


def read_sound(path: Path, start: float, seconds: float) -> np.ndarray:
    """16-bit mono samples, which are silent wherever the sound cannot be decoded. Without sound there are none."""
    with open_stream(path) as video:
        container, origin = video.container, start_of(video) + start
        if not container.streams.audio or container.streams.audio[0].codec_context is None:
            return np.zeros(0, np.int16)
        passage = np.zeros(round(seconds * SOUND_RATE), np.int16)
        resampler, place = av.AudioResampler("s16", "mono", SOUND_RATE), None
        with suppress(av.FFmpegError, ValueError):  # the resampler refuses a change of format
            if start > _RUN_UP:
                container.seek(round((origin - _RUN_UP) * av.time_base))
            for piece in (own for frame in container.decode(audio=0) for own in resampler.resample(frame)):
                if place is None:
                    place = round(((piece.time or 0.0) - origin) * SOUND_RATE)
                if place >= len(passage):
                    break
                samples = piece.to_ndarray()[0, max(0, -place) : len(passage) - place]
                passage[max(0, place) :][: len(samples)] = samples
                place += piece.samples
        return passage
