"""The Track: the one type that flows from every kind of input into every measurement."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

import numpy as np

from brow_lib.core.errors import MeasureError
from brow_lib.core.points import TEN_POINTS, opposite
from brow_lib.core.spilling import release

INTENSITY = "_intensity"  # ends the name of a signal that is another program's reading of an AU, as in AU12_intensity
# Signals that point to one side, and so change sign in a mirror.
_SIDEWAYS = ("yaw", "roll", "gaze_x", "stabilised_x")


class Source(StrEnum):
    """What measured a track. Each puts the same named points in slightly different places."""

    FLOW = "flow"
    PARTICLES = "particles"
    CYLINDER = "cylinder"
    MESH = "mesh"  # another program's 478 points
    LANDMARKS_68 = "landmarks68"  # OpenFace or py-feat
    UNKNOWN = "unknown"
    # Tables without points, which hold that program's own intensity of each AU.
    OPENFACE = "openface"
    OPENFACE_3 = "openface3"
    PY_FEAT = "py-feat"
    LIBREFACE = "libreface"

    @property
    def has_mesh_points(self) -> bool:
        return self in (Source.FLOW, Source.MESH)


@dataclass(frozen=True, eq=False)
class Track:
    """Named points of one face over time. Missing values are NaN.

    Attributes
    ----------
    times : (frames,) array
        Seconds from the recording's start, increasing.
    names : tuple of str
        The points' names. Left and right are the subject's.
    points : (frames, names, 2) array
        Pixels of the upright picture, with y down.
    confidence : (frames,) array
        From 0 to 1.
    frames : (frames,) array
        The frames' numbers in the recording, from 0.
    depth : (frames, names) array or None
        Pixels, away from the camera.
    signals : mapping of str to (frames,) array
        Whatever else the tracker measured, such as pose, gaze and skin; see docs/formats.md.
    notes : tuple of str
        What a user should know about the recording.
    source : Source
        What measured it.
    """

    times: np.ndarray
    names: tuple[str, ...]
    points: np.ndarray
    confidence: np.ndarray
    frames: np.ndarray
    depth: np.ndarray | None = None
    signals: Mapping[str, np.ndarray] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    source: Source = Source.UNKNOWN
    face: int | None = None  # which person of the recording, from 1, where that is known

    def __post_init__(self) -> None:
        if self.points.shape != (len(self.times), len(self.names), 2):
            raise ValueError(f"points has shape {self.points.shape}, not (frames, names, 2)")
        for array in (
            self.times,
            self.points,
            self.confidence,
            self.frames,
            self.depth,
            *self.signals.values(),
        ):
            if array is not None:
                array.flags.writeable = False

    @classmethod
    def from_points(
        cls, times: np.ndarray, points: np.ndarray, names: Iterable[str] = TEN_POINTS, source: Source = Source.UNKNOWN
    ) -> "Track":
        """A track from (frames, points, 2) positions, or (frames, points, 3) with depth."""
        points = np.array(points, np.float32)
        depth = points[..., 2] if points.shape[-1] == 3 else None
        seen = np.isfinite(points).all(axis=(1, 2)).astype(np.float32)
        return cls(
            np.array(times, float), tuple(names), points[..., :2], seen, np.arange(len(times)), depth, source=source
        )

    def __len__(self) -> int:
        return len(self.times)

    def __repr__(self) -> str:
        return f"Track({len(self)} frames, {self.duration:.2f} s, {len(self.names)} points)"

    def __getitem__(self, rows: slice | np.ndarray) -> "Track":
        release(self.points)  # a long track is worked through piece by piece
        return replace(
            self,
            times=self.times[rows],
            points=self.points[rows],
            confidence=self.confidence[rows],
            frames=self.frames[rows],
            depth=None if self.depth is None else self.depth[rows],
            signals={name: values[rows] for name, values in self.signals.items()},
        )

    def select(self, names: Iterable[str]) -> np.ndarray:
        """The (frames, names, 2) positions of these points."""
        self.require_points()
        return self.points[:, [self.names.index(name) for name in names]].astype(float)

    def require_points(self) -> None:
        if not self.names:
            raise MeasureError("it holds AUs but no points, so only `analyze` can use it. Export its landmarks too")

    def only(self, names: Iterable[str], source: Source = Source.UNKNOWN) -> "Track":
        """These points alone, without depth or signals, as the simpler `source` would give them."""
        names = tuple(names)
        return replace(
            self, names=names, points=self.select(names).astype(np.float32), depth=None, signals={}, source=source
        )

    def between(self, start: float | None, end: float | None) -> "Track":
        first = 0 if start is None else np.searchsorted(self.times, start - 1e-6)
        last = len(self) if end is None else np.searchsorted(self.times, end + 1e-6)
        return self[first:last]

    def mirrored(self) -> "Track":
        """The track that the mirrored video would give, but for a shift along x."""
        order = [self.names.index(opposite(name)) for name in self.names]
        return replace(
            self,
            points=self.points[:, order] * np.array([-1, 1], np.float32),
            depth=None if self.depth is None else self.depth[:, order],
            signals={opposite(name): -v if name.endswith(_SIDEWAYS) else v for name, v in self.signals.items()},
        )

    @cached_property
    def tracked(self) -> np.ndarray:
        """Whether each frame has all of the ten points that this track holds or, without points, a face."""
        tracked = np.ones(len(self), bool) if self.names else self.confidence > 0
        for index in (index for index, name in enumerate(self.names) if name in TEN_POINTS):
            tracked &= np.isfinite(self.points[:, index, 0] + self.points[:, index, 1])
        tracked.flags.writeable = False
        release(self.points)
        return tracked

    @property
    def step(self) -> float:
        """The usual time between frames."""
        return float(np.median(np.diff(self.times))) if len(self) > 1 else 0.0

    @property
    def duration(self) -> float:
        return float(self.times[-1] - self.times[0]) + self.step if len(self) else 0.0


def several_faces_note(count: int, followed: int | None) -> tuple[str, ...]:
    if count < 2:
        return ()
    return (f"{count} faces were seen; face {followed}, counting from the left, was followed (--face picks another)",)
