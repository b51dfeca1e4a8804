"""Tracks from a video or a folder of pictures, with the tracker, first points and face that a user has chosen."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from brow_lib.core.errors import BrowError, InputError, MeasureError
from brow_lib.core.parallel import read_ahead
from brow_lib.core.points import TEN_POINTS
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import Track
from brow_lib.io.frames import Frame
from brow_lib.io.points_files import TEN_COLUMNS, read_points
from brow_lib.io.tables import open_table
from brow_lib.io.video import Footage, loudness_at
from brow_lib.tracking.classic.cylinder import CylinderTracker
from brow_lib.tracking.classic.gabor import detect_with_gabor
from brow_lib.tracking.classic.particles import ParticleTracker
from brow_lib.tracking.flow_tracker import FlowTracker
from brow_lib.tracking.mesh import VIEW_EYE_DISTANCE, Sighting
from brow_lib.tracking.people import follow_everyone, follow_face
from brow_lib.tracking.person import Tracker
from brow_lib.tracking.windows import untransform

_TRACKERS: dict[str, type[Tracker]] = {"flow": FlowTracker, "particles": ParticleTracker, "cylinder": CylinderTracker}
_DETECTORS = {"mesh": None, "gabor": detect_with_gabor}
_MAX_INIT_DISTANCE = 0.4  # eye distances from the mesh's point; the nearest two points are about this far apart


def track_footage(path: Path, settings: TrackSettings, progress: bool, everyone: bool) -> list[Track]:
    footage = Footage(path, settings)
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)  # the pictures are too small for threads to pay
    try:
        with ExitStack() as passes:
            frames = _Passes(footage, path.name if progress else None, passes)
            followed = follow_all_as_set(frames, settings) if everyone else [follow_as_set(frames, settings)]
    finally:
        cv2.setNumThreads(threads)
    if footage.is_video and (loudness := loudness_at(path, followed[0].times * settings.slow_motion)) is not None:
        heard = {"loudness": loudness.round().astype(np.float32)}
        followed = [replace(track, signals={**track.signals, **heard}) for track in followed]
    return [replace(track, notes=(*footage.notes, *track.notes)) for track in followed]


@dataclass(frozen=True)
class _Passes:
    """The footage's frames, decoded ahead, as often as they are gone through."""

    footage: Footage
    label: str | None  # of the progress bar, if there is to be one
    to_close: ExitStack

    def __iter__(self) -> Iterator[Frame]:
        return self.to_close.enter_context(closing(read_ahead(self._with_progress())))

    def _with_progress(self) -> Iterator[Frame]:
        seconds = self.footage.duration
        layout = "{desc} {bar} {n:.0f} of {total:.0f} s, {remaining} left" if seconds else "{desc} {n:.0f} s"
        with tqdm(
            desc=self.label, total=seconds, bar_format=layout, delay=2, leave=False, disable=not self.label
        ) as bar:
            for frame in self.footage.in_range():
                bar.update(min(frame.time, seconds or frame.time) - bar.n)
                yield frame


def follow_as_set(frames: Iterable[Frame], settings: TrackSettings) -> Track:
    """Track one face with the tracker, the first points and the face that `settings` choose."""
    tracker = _TRACKERS[settings.tracker]()
    if (init := settings.init) is None:
        return follow_face(frames, tracker, _DETECTORS[settings.detector], settings.face, settings.mirrored)
    points = read_first_points(init, settings.start)

    def given_points(sighting: Sighting) -> np.ndarray:
        placed, found = (untransform(pixels, sighting.matrix) for pixels in (points, sighting.mesh.points[:10, :2]))
        distance = np.hypot(*(placed - found).T) / VIEW_EYE_DISTANCE
        if distance.max() > _MAX_INIT_DISTANCE:
            raise MeasureError(
                f"{init.name} puts {TEN_POINTS[distance.argmax()]} far from its place at {sighting.frame.time:.2f} s. "
                "Give this recording's own first points, in pixels, with left and right as the subject's"
            )
        return points

    return follow_face(frames, tracker, given_points, settings.face or points.mean(axis=0), settings.mirrored)


def follow_all_as_set(frames: Iterable[Frame], settings: TrackSettings) -> list[Track]:
    if settings.init is not None:
        raise BrowError("--init places the points of one face, so it cannot be used for everyone")
    return follow_everyone(frames, _TRACKERS[settings.tracker](), _DETECTORS[settings.detector], settings.mirrored)


def read_first_points(path: Path, start: float | None = None) -> np.ndarray:
    """The ten points in a points CSV: its first complete row from `start` on or, failing that, its first of all."""
    if not path.is_file():
        raise InputError(path, "no such file")
    rows = read_points(open_table(path, TEN_COLUMNS, "<point>_x and <point>_y for the ten points"), fps=1)
    if not rows.tracked.any():
        raise InputError(path, "no row has all ten points")
    complete = rows[rows.tracked]
    return (complete.between(start, None) or complete).select(TEN_POINTS)[0]
