"""A video's frames and sound, in order or by time; and footage, which is a video or a folder of pictures."""

import hashlib
import threading
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np

from brow_lib.core.errors import InputError
from brow_lib.core.settings import TrackSettings
from brow_lib.io.decoding import (
    RAW_STREAMS,
    Clock,
    Decoded,
    Decoder,
    Screen,
    format_of,
    open_stream,
    other_streams_note,
    stamped,
    start_of,
    stated_duration,
)
from brow_lib.io.files import digest_of, file_digest
from brow_lib.io.frames import SAME_TIME, Frame, Pictures
from brow_lib.io.names import PICTURE_SUFFIXES, pictures_in
from brow_lib.io.seeking import Index

_CUT_SHORT = 0.25  # seconds missing from the header's length before a file counts as truncated
_KEPT_PIXELS = 50_000_000  # of the frames that are kept for stepping back: 24 in full HD
_MAX_KEPT = 100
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
            kept = min(_MAX_KEPT, _KEPT_PIXELS // max(1, stream.width * stream.height) + 1)
        self._index = Index(path, fps)
        self._recent: deque[Frame] = deque(maxlen=kept)
        self._ahead: Generator[Frame, None, None] | None = None
        self._lock = threading.Lock()

    def __iter__(self) -> Iterator[Frame]:
        with open_stream(self.path) as stream:
            self.notes = other_streams_note(stream)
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
            self.notes.append(f"truncated: only {end:.1f} s of {self.duration:.1f} s could be decoded")
        elif decoder.damaged:
            self.notes.append("damaged or truncated: part of the video could not be decoded")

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

    def close(self) -> None:
        """Let go of the file and the frames that `frame_at` keeps."""
        with self._lock:
            self._ahead = None
            self._recent.clear()

    def _frames_from(self, place: int) -> Generator[Frame, None, None]:
        """From the second frame of this group, or else from the start."""
        with open_stream(self.path) as stream:
            screen, decoder = Screen(self.path, stream), Decoder(stream)
            next(screen.frames(self._index.timed(decoder.pictures(decoder.packets()), 0), stream))  # sets the window
            if decoded := self._index.decode_from(stream, place):
                yield from islice(screen.frames(decoded, stream), 1, None)
                return
        yield from self


SOUND_RATE = 24_000  # samples a second
_RUN_UP = 2.0  # seconds; containers seek only roughly
_MAX_SOUND_SLIP = 0.02  # seconds by which time stamps are rounded; a larger jump is a gap in the sound
_SOUND_PIECE = 60  # seconds that are read at once


def read_sound(path: Path, start: float, seconds: float) -> np.ndarray:
    """16-bit mono samples, which are silent wherever the sound cannot be decoded. Without sound there are none."""
    with open_stream(path, for_pictures=False) as video:
        container, origin = video.container, start_of(video) + start
        if not container.streams.audio or container.streams.audio[0].codec_context is None:
            return np.zeros(0, np.int16)
        passage = np.zeros(round(seconds * SOUND_RATE), np.int16)
        resampler, place = av.AudioResampler("s16", "mono", SOUND_RATE), None
        with suppress(av.FFmpegError, ValueError):  # the resampler refuses a change of format
            if start > _RUN_UP:
                container.seek(round((origin - _RUN_UP) * av.time_base))
            for piece in (piece for frame in container.decode(audio=0) for piece in resampler.resample(frame)):
                stamped_place = round(((piece.time or 0.0) - origin) * SOUND_RATE)
                if place is None or stamped_place - place > _MAX_SOUND_SLIP * SOUND_RATE:
                    place = stamped_place
                if place >= len(passage):
                    break
                samples = piece.to_ndarray()[0, max(0, -place) : len(passage) - place]
                passage[max(0, place) :][: len(samples)] = samples
                place += piece.samples
        return passage


def loudness_at(path: Path, times: np.ndarray) -> np.ndarray | None:
    """Decibels below full scale in the twentieth of a second about each time of a video. None if it has no sound."""
    window, parts = SOUND_RATE // 20, []
    for start in np.arange(times[0], times[-1] + 1e-6, _SOUND_PIECE):
        seconds = np.ceil(min(_SOUND_PIECE, times[-1] - start + 0.1))
        if not len(samples := read_sound(path, start, seconds)):
            return None
        parts.append(np.square(samples.reshape(-1, window) / np.float32(2**15)).mean(axis=1))
    power = np.concatenate(parts)
    return np.interp(times, times[0] + (np.arange(len(power)) + 0.5) / 20, 10 * np.log10(power + 1e-9))


class Footage:
    """Iterate for the frames. Afterwards `notes` says what was wrong with the file, if anything."""

    def __init__(self, path: Path, settings: TrackSettings) -> None:
        kind = Pictures if path.is_dir() or path.suffix.lower() in PICTURE_SUFFIXES else Video
        self._stored = kind(path, settings.fps)
        self._settings, self.is_video = settings, kind is Video
        self.duration = self._stored.duration and self._stored.duration / settings.slow_motion

    @property
    def notes(self) -> list[str]:
        return self._stored.notes

    def __iter__(self) -> Iterator[Frame]:
        return map(self._as_filmed, self._stored)

    def in_range(self) -> Iterator[Frame]:
        """The frames from the settings' start to their end."""
        start, end = self._settings.start, self._settings.end
        for frame in self:
            if end is not None and frame.time > end + 1e-6:
                return
            if start is None or frame.time >= start - 1e-6:
                yield frame

    def frame_at(self, time: float) -> Frame:
        """The frame that is shown at this time in seconds, exactly as iterating gives it."""
        return self._as_filmed(self._stored.frame_at(time * self._settings.slow_motion))

    def close(self) -> None:
        if isinstance(self._stored, Video):
            self._stored.close()

    def _as_filmed(self, frame: Frame) -> Frame:
        if self._settings.mirrored:
            luma, cb, cr = (cv2.flip(plane, 1) for plane in (frame.luma, frame.cb, frame.cr))
            frame = replace(frame, luma=luma, cb=cb, cr=cr)
        return replace(frame, time=frame.time / self._settings.slow_motion)


def pictures_digest(path: Path) -> str:
    """A fingerprint of the pictures alone, which a new title or a stray file in a folder of frames does not change."""
    if path.is_dir():
        return digest_of({file.name: file_digest(file) for file in pictures_in(path)})
    if path.suffix.lower() in PICTURE_SUFFIXES:
        return file_digest(path)
    digest = hashlib.sha256()
    with open_stream(path, for_pictures=False) as stream:
        for packet in Decoder(stream).packets():
            digest.update(packet)
    return digest.hexdigest()
