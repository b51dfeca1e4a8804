"""The Track, the one type that flows from every kind of input into every measurement, and its time axis."""

import mmap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from tempfile import TemporaryFile

import numpy as np

from brow_lib.core.errors import MeasureError
from brow_lib.core.points import TEN_POINTS, opposite

_HELD_BYTES = 30_000_000  # a smaller array stays in memory: half an hour of our tracker's columns


def empty_rows(count: int, columns: int) -> np.ndarray:
    """Like `np.empty`, in single precision. A large one lies column by column, so that one can be read alone."""
    if 4 * count * columns <= _HELD_BYTES:
        return np.empty((count, columns), np.float32)
    with TemporaryFile() as file:
        for _ in range(columns):
            file.write(bytes(4 * count))  # a full disk is an error here, and would be a crash later
        file.flush()
        return np.ndarray((count, columns), np.float32, mmap.mmap(file.fileno(), 0), order="F")


def release(array: np.ndarray) -> None:
    """Give back the memory of a view of such an array. Its values are read from the file again when they are used."""
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, mmap.mmap) and hasattr(owner, "madvise"):  # Windows takes it back by itself
        owner.madvise(mmap.MADV_DONTNEED)


INTENSITY = "_intensity"  # ends the name of a signal that is another program's reading of an AU, as in AU12_intensity
BOX_SIGNALS = ("box_x", "box_y", "box_width")  # where the face is, in a track that has no points
PICTURE_RATE = "picture_rate"  # the signal that says how many pictures a second differ, where the tracker could tell
_MAX_SKIP = 0.5  # seconds without a row, beyond which the face was not seen
_NEAR_TIE = 0.9  # a face that fills this share of what another does is as good, so that noise does not choose
# Signals that point to one side, and so change sign in a mirror.
_SIDEWAYS = ("yaw", "roll", "gaze_x", "stabilised_x", "box_x")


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


@dataclass(frozen=True)
class SeenFace:
    """One of a recording's faces, whether it was measured or not."""

    number: int
    seconds: float  # for which it was seen
    time: float  # a moment that shows it, at which its middle is at `x` and `y`
    x: float
    y: float
    width: float  # its mean, in the same unit
    is_picture: bool = False  # such as a portrait on the wall, a slide or a profile picture


def main_face(faces: Sequence[SeenFace]) -> SeenFace:
    """The living face that fills the most of the recording, by its width times its seconds. Of equals, the first."""
    living = [face for face in faces if not face.is_picture] or faces
    most = max(face.width * face.seconds for face in living)
    return next(face for face in living if face.width * face.seconds >= _NEAR_TIE * most)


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
    face : int or None
        Which person of the recording it follows, from 1, where that is known.
    faces : tuple of SeenFace
        Everyone who was seen in the recording, by number. A points file does not say.
    clock_start : float
        The time in its file at which the whole recording starts, if that is below 0 or is a computer's clock time.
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
    face: int | None = None
    clock_start: float = 0.0
    faces: tuple[SeenFace, ...] = ()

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

    @cached_property
    def frame_seconds(self) -> np.ndarray:
        """For how long each frame is shown."""
        return np.append(np.diff(self.times), self.step)

    @property
    def tracked_share(self) -> float:
        """Of the time, counting what a file skips, as some programs do where they find no face."""
        if len(self) == 1:
            return float(self.tracked[0])
        seen = np.where(self.frame_seconds - self.step > _MAX_SKIP, self.step, self.frame_seconds)
        return float(seen[self.tracked].sum() / self.duration)

    @property
    def duration(self) -> float:
        return float(self.times[-1] - self.times[0]) + self.step if len(self) else 0.0


def several_faces_note(count: int, followed: int | None) -> tuple[str, ...]:
    if count < 2:
        return ()
    return (f"{count} faces were seen; face {followed}, counting from the left, was followed (--face picks another)",)


_BRIDGED = 0.15  # seconds; a shorter dropout is interpolated, and a longer one is a gap


def runs(flags: np.ndarray) -> list[tuple[int, int]]:
    """The start and stop, as in a slice, of each run of true values."""
    edges = np.flatnonzero(np.diff(flags.astype(np.int8), prepend=0, append=0))
    return list(zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True))


def stretches(track: Track) -> list[np.ndarray]:
    """The tracked rows, split at every gap: where the face is lost, or the file skips half a second."""
    rows = np.flatnonzero(track.tracked)
    if not len(rows):
        return []
    unseen = np.diff(track.times[rows]) - track.step
    broken = np.where(np.diff(rows) > 1, unseen > _BRIDGED, unseen > _MAX_SKIP)
    return np.split(rows, np.flatnonzero(broken) + 1)


def gaps(track: Track) -> list[tuple[float, float]]:
    """The start and end in seconds of each time without a face."""
    seen = [(track.times[rows[0]], track.times[rows[-1]]) for rows in stretches(track)]
    bounds = [track.times[0], *(time for stretch in seen for time in stretch), track.times[-1]]
    return [(float(start), float(end)) for start, end in zip(bounds[::2], bounds[1::2], strict=True) if end > start]


def gaps_note(track: Track) -> list[str]:
    if not (lost := gaps(track)):
        return []
    return [f"no face for {sum(end - start for start, end in lost):.1f} s, in {len(lost)} gap{'s' * (len(lost) > 1)}"]


def steady_times(times: np.ndarray, rate: float) -> np.ndarray:
    return times[0] + np.arange(int((times[-1] - times[0]) * rate + 0.01) + 1) / rate


def interpolate(times: np.ndarray, values: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Each series along the first axis of `values`, read at other times and across its missing values."""
    columns = values.reshape(len(times), -1)
    read = np.full((len(at), columns.shape[1]), np.nan)
    for index, column in enumerate(columns.T):
        if (known := np.isfinite(column)).any():
            read[:, index] = np.interp(at, times[known], column[known])
    return read.reshape(len(at), *values.shape[1:])


def longest_stretch(track: Track, points: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Steady times, and `points` at them, over the longest stretch: both papers need an unbroken sequence."""
    rows = max(stretches(track), key=len)
    times = steady_times(track.times[rows], rate)
    return times, interpolate(track.times[rows], points[rows], times)
