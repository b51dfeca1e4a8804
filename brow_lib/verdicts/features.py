"""Describing a movement by its shape, size, speed, course and order.

Each channel is followed only while it advances, that is, while it goes beyond where it has been since the movement
began, and moments weigh by how fast the face advances. So stillness and the way back add nothing, however much of
either a recording shows. Every measure is the same for the mirrored face.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter1d

from brow_lib.actions.measuring import Measured, measure
from brow_lib.actions.signals import SIGNAL_RATE
from brow_lib.core.tracks import Track, interpolate, stretches
from brow_lib.verdicts.channels import EXPRESSIVE, PARTS, SIDEWAYS, WHOLE_FACE, Channels, Face, as_tier
from brow_lib.verdicts.movements import BoutFinder, Movement, find_movements

KINDS = {
    "shape": ("middle", "last", "highest", "lowest"),
    "size": ("rise", "fall", "early_change", "middle_change", "late_change"),
    "speed": ("rise_speed", "fall_speed", "mean_speed", "early_trend"),
    "course": ("abruptness", "acceleration", "how_long"),
    "order": ("lag", "with_the_face"),
}
_STATISTICS = tuple(name for names in KINDS.values() for name in names)
# Of the face as a whole, each with its kind. The times are those between `_MILESTONES`.
_WHOLE = {
    "starting_time": "course",
    "early_time": "course",
    "late_time": "course",
    "finishing_time": "course",
    "abruptness": "course",
    "top_speed": "speed",
    "furthest": "size",
    "directness": "course",
}
_MILESTONES = (0.1, 0.25, 0.5, 0.75, 0.9)  # shares of the movement's path
_WHOLE_SHARE = 0.1  # their say in the distance between two movements, against that of all channels' measures
_SEATING = (*PARTS["head"], *PARTS["gaze"], *SIDEWAYS)  # where these lie tells of the room; only their change counts
_STAGE = 0.15  # the width of a stage of the movement, as a share of its path
# About what tracking noise makes of a still part. They keep logarithms and ratios from magnifying that noise.
_NO_CHANGE, _NO_SPEED, _NO_ACCELERATION, _NO_TIME = 0.5, 2.0, 0.2, 0.05  # units, and per second, frame and seconds
_WITH_THE_FACE = 30.0  # squared units a second by which a part that hardly moves is timed with the whole face
_LAG = 1 / 3  # seconds; longer lags are compressed


@cache
def measure_names(channels: tuple[str, ...], with_shape: bool) -> tuple[str, ...]:
    """`channel:statistic`. Another tracker puts the same points in other places, so its shapes cannot be compared."""
    kept = np.array(_every_name(channels))[_is_kept(channels, with_shape)]
    return (*kept.tolist(), *(f"face:{name}" for name in _WHOLE))


def describe_movement(channels: Channels, with_shape: bool) -> np.ndarray:
    """The measures of one movement, in the order of `measure_names`."""
    change = channels.values - channels.values[0]
    change = np.where(channels.among(SIDEWAYS), np.abs(change), change)
    statistics = _statistics(channels.values, change, channels.expressive)
    kept = np.concatenate([statistics[name] for name in _STATISTICS])[_is_kept(channels.names, with_shape)]
    return np.concatenate([kept, _of_the_whole(change[:, channels.expressive])], dtype=np.float32)


def emphasis_of(names: tuple[str, ...]) -> np.ndarray:
    """The deviation that each measure is given, so that the few of the whole face are not lost among the many."""
    is_whole = np.char.startswith(names, "face:")
    return np.where(is_whole, np.sqrt(_WHOLE_SHARE * len(names) / len(_WHOLE)), 1.0)


def part_and_kind(measure: str) -> tuple[str, str]:
    channel, statistic = measure.split(":")
    if channel == "face":
        return "whole face", _WHOLE[statistic]
    part = next(part for part, names in PARTS.items() if channel in names)
    return part, next(kind for kind, names in KINDS.items() if statistic in names)


def _every_name(channels: tuple[str, ...]) -> list[str]:
    return [f"{channel}:{statistic}" for statistic in _STATISTICS for channel in channels]


@cache
def _is_kept(channels: tuple[str, ...], with_shape: bool) -> np.ndarray:
    has_shape = np.array([with_shape and channel not in _SEATING for channel in channels])
    return np.concatenate([has_shape | (statistic not in KINDS["shape"]) for statistic in _STATISTICS])


def _statistics(values: np.ndarray, change: np.ndarray, expressive: np.ndarray) -> dict[str, np.ndarray]:
    """Of each channel. Logarithms and roots keep a few large movements from drowning the many small."""
    risen, fallen = np.maximum.accumulate(change), np.maximum.accumulate(-change)
    velocity, rising, falling = (np.diff(own, axis=0) * SIGNAL_RATE for own in (change, risen, fallen))
    advance = rising + falling
    path = _shares(np.linalg.norm(advance[:, expressive], axis=1))  # of the face's whole advance, in each step
    thrust = _shares(path**2)

    def stage(share: float) -> np.ndarray:
        """Weights for the steps at which the face has come about this share of its way."""
        return _shares(path * np.exp(-(((path.cumsum() - share) / _STAGE) ** 2)))

    times = np.arange(len(advance)) / SIGNAL_RATE
    times = (times - thrust @ times)[:, None]  # from the heart of the movement
    energy = _shares(advance**2 + _WITH_THE_FACE * thrust[:, None])
    lag = (energy * times).sum(axis=0)
    return {
        "middle": path @ values[1:],
        "last": stage(1) @ values[1:],
        "highest": values.max(axis=0),
        "lowest": values.min(axis=0),
        "rise": np.sqrt(risen[-1]),
        "fall": np.sqrt(fallen[-1]),
        "early_change": np.arcsinh(stage(0.2) @ change[1:]),
        "middle_change": np.arcsinh(stage(0.55) @ change[1:]),
        "late_change": np.arcsinh(stage(1) @ change[1:]),
        "rise_speed": np.log(rising.max(axis=0) + _NO_SPEED),
        "fall_speed": np.log(falling.max(axis=0) + _NO_SPEED),
        "mean_speed": np.log(path @ np.abs(velocity) + _NO_CHANGE),
        "early_trend": np.arcsinh(stage(0.1) @ velocity),
        "abruptness": np.log(advance.max(axis=0) / (risen[-1] + fallen[-1] + _NO_CHANGE) + _NO_CHANGE),
        "acceleration": np.log(path @ np.abs(np.diff(velocity, axis=0, prepend=0)) + _NO_ACCELERATION),
        "how_long": np.log(np.sqrt((energy * (times - lag) ** 2).sum(axis=0)) + _NO_TIME),
        "lag": np.arcsinh(lag / _LAG),
        "with_the_face": thrust @ advance / (advance.max(axis=0) + _NO_SPEED),
    }


def _of_the_whole(change: np.ndarray) -> np.ndarray:
    reach = np.maximum.accumulate(change) - np.minimum.accumulate(change)
    steps = np.linalg.norm(np.diff(reach, axis=0), axis=1) + 1e-9
    path, furthest = steps.sum(), np.linalg.norm(change, axis=1).max() + 1e-9
    passed = np.interp(_MILESTONES, steps.cumsum() / path, np.arange(len(steps)) / SIGNAL_RATE)
    return np.r_[np.log([*np.diff(passed) + _NO_TIME, steps.max() / path, steps.max(), furthest]), furthest / path]


def _shares(amounts: np.ndarray) -> np.ndarray:
    amounts = amounts + 1e-12
    return amounts / amounts.sum(axis=0)


_MARGIN = round(1.5 * SIGNAL_RATE)  # frames
_LIVELIEST = 0.5  # the furthest that a resting face moves in a margin, as a bout's size
_MOST_TRIMMED = round(0.3 * SIGNAL_RATE)  # frames from a bout's start, which reaches into its onset
# How far a channel strays, in its units, when a PEDFE clip is dimmed or flickers and is tracked afresh. It is shifted
# by about that much throughout, and wanders by as much again.
_USUAL_STRAY = 0.2
_STRAYS = {
    **dict.fromkeys((*PARTS["gaze"], *PARTS["asymmetry"]), 0.4),
    **dict.fromkeys(("cheek_height", "AU25"), 0.5),
}
_STRENGTHS = (0.25, 1.1)  # the range of a copy's share of that
_WANDER = 0.08 * SIGNAL_RATE  # frames over which the noise is smooth


def quiet_spells(stretches: Sequence[Channels]) -> list[np.ndarray]:
    """The quieter half of one person's time, in pieces: their own blinks, glances and fidgets. Each ends at zero."""
    spells, sizes = [], []
    for channels in stretches:
        for first in range(0, len(channels.values) - _MARGIN, _MARGIN // 2):
            spell = channels.values[first : first + _MARGIN]
            size = np.sqrt(np.mean(np.ptp(spell[:, channels.expressive], axis=0) ** 2))
            spells.append((spell - spell[-1]) * _LIVELIEST / max(size, _LIVELIEST))
            sizes.append(size)
    return [spells[number] for number in np.argsort(sizes)[: len(spells) // 2]]


def disturbed(movement: Channels, spells: Sequence[np.ndarray], random: np.random.Generator) -> Channels:
    """The movement, found afresh in a disturbed copy of its channels."""
    values = movement.values[random.integers(min(_MOST_TRIMMED, len(movement.values) // 3) + 1) :]
    if spells:
        before, after = (spells[number] for number in random.integers(len(spells), size=2))
        values = np.vstack([values[0] + before, values, values[-1] + after[::-1]])
    stray = random.uniform(*_STRENGTHS) * np.array([_STRAYS.get(name, _USUAL_STRAY) for name in movement.names])
    noise = gaussian_filter1d(random.normal(size=values.shape), _WANDER, axis=0)
    values = values + stray * (noise / noise.std() + random.normal(size=len(stray)))
    copy = replace(movement, times=np.arange(len(values)) / SIGNAL_RATE, values=values)
    if bout := max(BoutFinder(copy), key=lambda own: own.size, default=None):
        return replace(copy, times=bout.times, values=interpolate(copy.times, values, bout.times))
    return movement


@dataclass(frozen=True)
class Description:
    tier: str
    names: tuple[str, ...]  # of the measures; none without a movement
    movements: list[Movement]
    measures: np.ndarray  # (movements, names)
    disturbed: np.ndarray  # the same under random margins, light and noise; for training only

    @property
    def weights(self) -> np.ndarray:
        """Each movement's say in its recording: the square of its size."""
        return np.array([movement.bout.size**2 for movement in self.movements])


def describe_recording(track: Track, measured: Measured, tier: str) -> Description:
    """To judge it."""
    courses = [face.course(EXPRESSIVE) for face in _faces(track, tier)]
    return _described(track, find_movements(track, courses, measured), tier, None)


def describe_person(tracks: Sequence[Track], tier: str) -> list[Description]:
    """One person's recordings, to learn from. Their random margins are this person's own quiet moments."""
    tracks = [as_tier(track, tier) for track in tracks]
    courses = [[face.course() for face in _faces(track, tier)] for track in tracks]
    spells = quiet_spells([channels for own in courses for channels in own])
    return [
        _described(track, find_movements(track, own, measure(track)), tier, spells)
        for track, own in zip(tracks, courses, strict=True)
    ]


def _faces(track: Track, tier: str) -> list[Face]:
    return [Face(track, rows, tier) for rows in stretches(track)]


def _described(track: Track, movements: list[Movement], tier: str, spells: list[np.ndarray] | None) -> Description:
    """Each movement is measured on its own frames, so nothing else in the recording can change its measures."""
    faces, with_shape, random = _faces(track, tier), tier == WHOLE_FACE, np.random.default_rng(len(track))
    names: tuple[str, ...] = ()
    measures, copies = [], []
    for movement in movements:
        channels = faces[movement.stretch].at(movement.bout.times)
        names = measure_names(channels.names, with_shape)
        measures.append(describe_movement(channels, with_shape))
        if spells is not None:
            copies.append(describe_movement(disturbed(channels, spells, random), with_shape))
    return Description(tier, names, movements, np.array(measures), np.array(copies))
