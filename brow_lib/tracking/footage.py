"""Tracks from a video or a folder of pictures."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
from tqdm import tqdm

from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import Track
from brow_lib.io.footage import Footage
from brow_lib.io.frames import Frame
from brow_lib.tracking.choices import follow_all_as_set, follow_as_set
from brow_lib.tracking.freezes import Repeats


def track_footage(path: Path, settings: TrackSettings, progress: bool, everyone: bool) -> list[Track]:
    footage = Footage(path, settings)
    shape = "{desc} {bar} {n:.0f} of {total:.0f} s, {remaining} left" if footage.duration else "{desc} {n:.0f} s"
    bar = tqdm(desc=path.name, total=footage.duration, bar_format=shape, delay=2, leave=False, disable=not progress)
    repeats = Repeats()

    def frames() -> Iterator[Frame]:
        for frame in footage.in_range():
            bar.update(min(frame.time, footage.duration or frame.time) - bar.n)
            repeats.see(frame)
            yield frame

    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)  # the pictures are too small for threads to pay
    try:
        with bar:
            followed = follow_all_as_set(frames(), settings) if everyone else [follow_as_set(frames(), settings)]
    finally:
        cv2.setNumThreads(threads)
    return [replace(own, notes=(*footage.notes, *own.notes)) for own in map(repeats.without_freezes, followed)]
