"""A face's signature, which is kept with its marks; and the one check of whether marks fit a track.

Within one file, a face is known by where it is in the same frames. In another file, as after encoding again, it is
known by moving alike at the same times. docs/validation.md gives the margins that `make signatures` measures.
"""

import base64
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path
from typing import Any, Self

import numpy as np

from brow_lib.core.points import both
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import BOX_SIGNALS, INTENSITY, Track
from brow_lib.io.files import json_in, write_json

_INTERVAL = 0.2  # seconds between samples; it is doubled until they are few enough, so that any two have some in common
_MAX_SAMPLES = 1500
_REACH = 0.2  # seconds before and after a sample, between which its movement is taken
_AU_UNIT = 0.1  # spans of the inner eye corners that stand for a whole step of another program's intensity
_AUS = ("AU1", "AU4", "AU12")

_MAX_DISTANCE = 1.5  # in spans of the inner eye corners, which is about a quarter of the face's width
_CLEAR_MOVEMENT = 0.02  # the same unit. Less is mostly the tracker's noise, and more counts for little more
_NOISE = 0.25  # of a clear movement
_WINDOW = 30  # samples, each run of which must fit, so that a cut in the middle is found too
_MIN_EVIDENCE = 2.0  # clear movements, without which two still faces would be alike
_MAX_MISMATCH = 0.45
_MAX_LAG = 0.045  # seconds; a change of frame rate moves pictures by up to half a frame
_SLOPE_REACH = 0.05  # seconds


class Fit(Enum):
    SAME = auto()
    FLIPPED = auto()  # the same movement, in a file that is the mirror image of the other
    OTHER = auto()
    UNKNOWN = auto()  # the two have too little time, or too little movement, in common

    @property
    def is_sure(self) -> bool:
        return self in (Fit.SAME, Fit.FLIPPED)


@dataclass(frozen=True, eq=False)
class Signature:
    """Samples of one face, a few times a second. It holds no picture, and nothing of the face's shape.

    Attributes
    ----------
    digests : tuple of str
        Those by which its file is known.
    is_mirrored : bool
        Whether `x` is that of the mirrored picture, in which the first column is the file's `last_column`.
    samples : mapping of str to array
        `frame`, and `time` on a player's clock; the face's `x`, `y` and `size` in pixels; how each measure changes
        about that time, from -1 to 1, under `d_` and its name; and that change's slope under `s_`. What an input does
        not give is left out.
    """

    digests: tuple[str, ...]
    is_mirrored: bool
    last_column: int | None
    samples: Mapping[str, np.ndarray]

    @classmethod
    def of(cls, track: Track, digests: tuple[str, ...], settings: TrackSettings, last_column: int | None) -> Self:
        rows = np.flatnonzero(track.tracked)
        times = track.times[rows] * settings.slow_motion
        interval = _INTERVAL
        while (times[-1] - times[0]) / interval > _MAX_SAMPLES:
            interval *= 2
        at = np.arange(np.ceil(times[0] / interval), np.floor(times[-1] / interval) + 1) * interval
        nearest = times.searchsorted(at - 1e-6).clip(max=len(times) - 1)
        is_seen = times[nearest] - at < _REACH
        at, nearest = at[is_seen], nearest[is_seen]

        samples = {"frame": track.frames[rows[nearest]].astype(float), "time": at}
        places = _places(track, rows)
        samples |= {name: values[nearest] for name, values in places.items()}
        for name, values in _measures(track, rows, places).items():
            before, now, after = (_change_about(at + by, times, values) for by in (-_SLOPE_REACH, 0, _SLOPE_REACH))
            samples[f"d_{name}"] = now
            samples[f"s_{name}"] = (after - before) / (2 * _SLOPE_REACH)
        return cls(digests, settings.mirrored, last_column, samples)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"samples": {name: _packed(name, values) for name, values in self.samples.items()}}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        samples = {name: _unpacked(name, text) for name, text in stored["samples"].items()}
        return cls(tuple(stored["digests"]), stored["is_mirrored"], stored["last_column"], samples)

    def save(self, path: Path) -> None:
        write_json(path, self.to_json())

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.from_json(json_in(path))

    def is_of_file(self, other: "Signature") -> bool:
        return not set(self.digests).isdisjoint(other.digests)

    def extended(self, earlier: "Signature") -> Self:
        """With the samples of the same face that lie outside this range, since its marks there stay."""
        is_alike = earlier.is_mirrored == self.is_mirrored and set(earlier.samples) == set(self.samples)
        if not (is_alike and self.is_of_file(earlier) and len(self.samples["frame"])):
            return self
        frames = earlier.samples["frame"]
        before = frames < self.samples["frame"][0]
        after = frames > self.samples["frame"][-1]
        samples = {
            name: np.concatenate([earlier.samples[name][before], own, earlier.samples[name][after]])
            for name, own in self.samples.items()
        }
        return replace(self, samples=samples)


def fit(marked: Signature | None, seen: Signature | None) -> Fit:
    """Whether marks that were made on one face belong to another."""
    if marked is None or seen is None:
        return Fit.UNKNOWN
    if marked.is_of_file(seen) and "x" in marked.samples and "x" in seen.samples:
        distance = distance_between(marked, seen)
        if np.isnan(distance):
            return Fit.UNKNOWN
        return Fit.SAME if distance <= _MAX_DISTANCE else Fit.OTHER
    plain = mismatch(marked, seen, is_flipped=False)
    flipped = mismatch(marked, seen, is_flipped=True)
    if np.isnan(plain):
        return Fit.UNKNOWN
    is_flipped = flipped < plain / 2
    if min(plain, flipped) > _MAX_MISMATCH or abs(lag(marked, seen, flipped < plain)) > _MAX_LAG:
        return Fit.OTHER
    return Fit.FLIPPED if is_flipped else Fit.SAME


def distance_between(marked: Signature, seen: Signature) -> float:
    """How far apart two faces of one file are, at the marked one's frames. NaN if the other is not seen near any."""
    frames, seen_frames = marked.samples["frame"], seen.samples["frame"]
    if not len(frames) or not len(seen_frames):
        return np.nan
    x = marked.samples["x"]
    if marked.is_mirrored != seen.is_mirrored:
        last_column = marked.last_column if seen.last_column is None else seen.last_column
        x = (np.nan if last_column is None else last_column) - x
    following = seen_frames.searchsorted(frames).clip(max=len(seen_frames) - 1)
    interval = np.median(np.diff(seen_frames)) if len(seen_frames) > 1 else 1
    is_near = np.abs(seen_frames[following] - frames) <= interval
    if not is_near.any():
        return np.nan
    there = {name: np.interp(frames, seen_frames, seen.samples[name]) for name in ("x", "y", "size")}
    distances = np.hypot(x - there["x"], marked.samples["y"] - there["y"]) / there["size"]
    return float(np.median(distances[is_near]))


def mismatch(marked: Signature, seen: Signature, is_flipped: bool = False) -> float:
    """From 0 for the same movement to about 1 for unrelated ones, where they differ most. NaN if nothing tells."""
    one, other = _in_common(marked, seen, "d_", is_flipped)
    is_known = np.isfinite(one + other)
    differences = np.where(is_known, (one - other) ** 2, 0)
    movements = np.where(is_known, one**2 + other**2, 0)
    is_moving = movements > 2 * _NOISE**2
    if movements[is_moving].sum() < _MIN_EVIDENCE:
        return np.nan
    while_moving = differences[is_moving].sum() / movements[is_moving].sum()
    window = np.ones(min(_WINDOW, len(movements)))
    with_noise = movements + _NOISE**2 * is_known + 1e-9
    in_windows = np.convolve(differences.sum(axis=1), window, "valid") / np.convolve(
        with_noise.sum(axis=1), window, "valid"
    )
    return float(max(while_moving, in_windows.max()))


def lag(marked: Signature, seen: Signature, is_flipped: bool = False) -> float:
    """Seconds by which the one movement is ahead of the other, by least squares. It holds for about a tenth of one."""
    one, other = _in_common(marked, seen, "d_", is_flipped)
    slopes = np.mean(_in_common(marked, seen, "s_", is_flipped), axis=0)
    is_known = np.isfinite(one + other + slopes)
    if not slopes[is_known].any():
        return 0.0
    return float((other - one)[is_known] @ slopes[is_known] / (slopes[is_known] @ slopes[is_known]))


def _in_common(marked: Signature, seen: Signature, prefix: str, is_flipped: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each one's (times, measures) array of what both have."""
    names = [name for name in marked.samples if name.startswith(prefix) and name in seen.samples]
    if not names:
        return np.zeros((0, 0)), np.zeros((0, 0))
    ticks = [np.round(one.samples["time"] / _INTERVAL) for one in (marked, seen)]
    _, marked_rows, seen_rows = np.intersect1d(*ticks, return_indices=True)
    one = np.column_stack([marked.samples[name][marked_rows] for name in names])
    other = np.column_stack([seen.samples[name][seen_rows] for name in names])
    is_turned = (marked.is_mirrored != seen.is_mirrored) != is_flipped
    if is_turned and prefix + "x" in names:
        other[:, names.index(prefix + "x")] *= -1
    return one, other


def _places(track: Track, rows: np.ndarray) -> dict[str, np.ndarray]:
    """The point between the eyes and the span of their inner corners. There are none if the input gives no place."""
    if track.names:
        right, left = track.select(both("eye_inner"))[rows].transpose(1, 0, 2)
        x, y = (right + left).T / 2
        return {"x": x, "y": y, "size": np.linalg.norm(left - right, axis=1)}
    if set(BOX_SIGNALS) <= set(track.signals):
        x, y, width = (track.signals[name][rows].astype(float) for name in BOX_SIGNALS)
        return {"x": x, "y": y, "size": width / 4}
    return {}


def _measures(track: Track, rows: np.ndarray, places: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Each is the same at any scale and, but for `x`, in a mirror."""
    if not track.names:
        given = [unit for unit in _AUS if unit + INTENSITY in track.signals]
        return {unit: _AU_UNIT * track.signals[unit + INTENSITY][rows] for unit in given}
    size = np.median(places["size"])
    pixels = {"x": places["x"], "y": places["y"]}
    if set(both("brow_inner")) <= set(track.names):
        pixels["brows"] = places["y"] - track.select(both("brow_inner"))[rows, :, 1].mean(axis=1)
    if set(both("lip_corner")) <= set(track.names):
        right, left = track.select(both("lip_corner"))[rows].transpose(1, 0, 2)
        pixels["mouth"] = np.linalg.norm(left - right, axis=1)
    return {name: values / size for name, values in pixels.items()}


def _change_about(at: np.ndarray, times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean just after each time, less that just before. It is NaN where the face was not seen throughout."""
    is_finite = np.isfinite(values)
    times, values = times[is_finite], values[is_finite]
    if len(times) < 2:
        return np.full(len(at), np.nan)
    offsets = _REACH * np.linspace(0.25, 1, 4)
    after = np.interp(at[:, None] + offsets, times, values).mean(axis=1)
    before = np.interp(at[:, None] - offsets, times, values).mean(axis=1)
    first = times.searchsorted(at - _REACH, "right") - 1
    last = times.searchsorted(at + _REACH)
    is_inside = (first >= 0) & (last < len(times))
    seconds = times[last.clip(max=len(times) - 1)] - times[first]
    is_unbroken = seconds < (last - first + 2) * np.median(np.diff(times))
    return np.where(is_inside & is_unbroken, np.tanh((after - before) / _CLEAR_MOVEMENT), np.nan)


def _type_of(name: str) -> str:
    return "<f8" if name in ("frame", "time") else "<f2"


def _packed(name: str, values: np.ndarray) -> str:
    return base64.b64encode(zlib.compress(values.astype(_type_of(name)).tobytes())).decode()


def _unpacked(name: str, text: str) -> np.ndarray:
    content = zlib.decompressobj().decompress(base64.b64decode(text), max_length=10_000_000)
    return np.frombuffer(content, _type_of(name)).astype(float)
