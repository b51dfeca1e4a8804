"""A video's frames, one after another or by their time."""

import threading
from collections import deque
from collections.abc import Generator, Iterator
from itertools import islice
from pathlib import Path

from brow_lib.core.errors import InputError
from brow_lib.io.frames import SAME_TIME, Frame
from brow_lib.io.video.clock import Clock, stamped
from brow_lib.io.video.display import Decoded, Screen
from brow_lib.io.video.seeking import Index
from brow_lib.io.video.streams import RAW_STREAMS, Decoder, format_of, open_stream, stated_duration

_CUT_SHORT = 0.25  # seconds missing from the header's length before a file counts as truncated
_KEPT_PIXELS = 50_000_000  # of the frames that are kept for stepping back: 24 in full HD
_MOST_KEPT = 100
_NO_PICTURE = "no picture in it can be decoded. Copy or export it again"


class Video:
    """Iterate for the frames. Afterwards `notes` says what was wrong with the file, if anything."""

    def __init__(self, path: Path, fps: float | None = None) -> None:
        self.path = path
        self.fps = fps
        self.notes: list[str] = []
        with open_stream(path) as stream:
            if format_of(stream) in RAW_STREAMS and fps is None:
                raise InputError(path, "a raw stream holds no times. Give its frame rate with --fps")
            self.duration = stated_duration(stream)
            kept = min(_MOST_KEPT, _KEPT_PIXELS // max(1, stream.width * stream.height) + 1)
        self._index = Index(path, fps)
        self._recent: deque[Frame] = deque(maxlen=kept)
        self._ahead: Generator[Frame, None, None] | None = None
        self._lock = threading.Lock()

    def __iter__(self) -> Iterator[Frame]:
        self.notes = []
        with open_stream(self.path) as stream:
            decoder, clock = Decoder(stream), Clock(stream, self.fps)
            last_shown_for = None

            def decoded() -> Iterator[Decoded]:
                nonlocal last_shown_for
                for number, (stamp, picture) in enumerate(stamped(decoder.pictures(decoder.packets()), stream)):
                    last_shown_for = float((picture.duration or 0) * stream.time_base)
                    yield Decoded(number, clock.advance(stamp), picture)

            yield from Screen(self.path, stream).frames(decoded(), stream)
        if last_shown_for is None:
            raise InputError(self.path, _NO_PICTURE)
        end = clock.time + max(clock.step, last_shown_for)
        if self.duration and self.duration - end > _CUT_SHORT:
            self.notes = [f"truncated: only {end:.1f} s of {self.duration:.1f} s could be decoded"]
        elif decoder.damaged:
            self.notes = ["damaged or truncated: part of the video could not be decoded"]

    def frame_at(self, time: float) -> Frame:
        """The frame that is shown at this time in seconds, exactly as iterating gives it.

        The file stays open, so that the frames nearby come at once.
        """
        with self._lock:
            number, recent = self._index.number_at(time + SAME_TIME), self._recent
            if not self._index.times:
                raise InputError(self.path, _NO_PICTURE)
            # Deinterlacing needs the frame before.
            place = self._index.group_of(number - 1)
            if not recent or number < recent[0].number or place > self._index.group_of(recent[-1].number + 1):
                recent.clear()
                self._ahead = self._frames_from(place)
            while (not recent or recent[-1].number < number) and self._ahead and (frame := next(self._ahead, None)):
                recent.append(frame)
            if not recent:
                raise InputError(self.path, f"it is damaged at {time:.1f} s")
            return recent[min(number - recent[0].number, len(recent) - 1)]

    def _frames_from(self, place: int) -> Generator[Frame, None, None]:
        """From the second frame of this group, or else from the start."""
        with open_stream(self.path) as stream:
            screen, decoder = Screen(self.path, stream), Decoder(stream)
            next(screen.frames(self._index.timed(decoder.pictures(decoder.packets()), 0), stream))  # sets the window
            if decoded := self._index.decode_from(stream, place):
                yield from islice(screen.frames(decoded, stream), 1, None)
                return
        yield from self
