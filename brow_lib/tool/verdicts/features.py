"""Describing a movement by its shape, size, speed, course and order.

Each channel is followed only while it advances, that is, while it goes beyond where it has been since the movement
began, and moments weigh by how fast the face advances. So stillness and the way back add nothing, however much of
either a recording shows. Every measure is the same for the mirrored face.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter1d

from brow_lib.core.tracks import Track, interpolate, stretches
from brow_lib.tool.actions.measuring import Measured, measure
from brow_lib.tool.actions.signals import SIGNAL_RATE
from brow_lib.tool.verdicts.channels import EXPRESSIVE, PARTS, SIDEWAYS, WHOLE_FACE, ChannelReader, Channels, as_tier
from brow_lib.tool.verdicts.movements import (
    Bout,
    BoutFinder,
    Movement,
    bouts_with_actions,
    find_bouts,
    kind_of,
    movement_in,
)

KINDS = {
    "shape": ("middle", "last", "highest", "lowest"),
    "size": ("rise", "fall", "early_change", "middle_change", "late_change"),
    "speed": ("rise_speed", "fall_speed", "mean_speed", "early_trend"),
    "course": ("abruptness", "acceleration", "how_long"),
    "order": ("lag", "with_the_face"),
}
_STATISTICS = tuple(name for names in KINDS.values() for name in names)
# Of the face as a whole, each with its kind. The times are those between `_MILESTONES`.
_FACE_MEASURES = {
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
_FACE_MEASURES_SHARE = 0.1  # their weight in the distance between two movements, against all channels' measures
_POSTURE = (*PARTS["head"], *PARTS["gaze"], *SIDEWAYS)  # where these lie tells of the room; only their change counts
_STAGE_WIDTH = 0.15  # the width of a stage of the movement, as a share of its path
# About what tracking noise makes of a still part. They keep logarithms and ratios from magnifying that noise.
_CHANGE_FLOOR = 0.5  # units
_SPEED_FLOOR = 2.0  # units a second
_ACCELERATION_FLOOR = 0.2  # units a second, gained in a frame
_TIME_FLOOR = 0.05  # seconds
_MIN_OWN_ENERGY = 30.0  # squared units a second by which a part that hardly moves is timed with the whole face
_LAG_SCALE = 1 / 3  # seconds; longer lags are compressed
# Log-odds by which some action's appearance must change, and by one for each unit of the movement's size. That is more
# than in any of 216 videos of photos that were turned, zoomed or dimmed, and less than in 97% of PEDFE's movements.
_MIN_APPEARANCE_CHANGE = 2.0

# Disturbed copies, for training:
_MARGIN_FRAMES = round(1.5 * SIGNAL_RATE)  # frames
_MAX_RESTING_MOTION = 0.5  # the furthest that a resting face moves in a margin, as a bout's size
_MAX_TRIMMED_FRAMES = round(0.3 * SIGNAL_RATE)  # frames from a bout's start, which reaches into its onset
# How far a channel drifts, in its units, when a PEDFE clip is dimmed or flickers and is tracked afresh. It is shifted
# by about that much throughout, and wanders by as much again.
_USUAL_DRIFT = 0.2
_DRIFTS = {
    **dict.fromkeys((*PARTS["gaze"], *PARTS["asymmetry"]), 0.4),
    **dict.fromkeys(("cheek_height", "AU25"), 0.5),
}
_DRIFT_SHARES = (0.25, 1.1)  # the range of a copy's share of that
_NOISE_SMOOTHING = 0.08 * SIGNAL_RATE  # frames over which the noise is smooth


@cache
def measure_names(channels: tuple[str, ...], with_shape: bool) -> tuple[str, ...]:
    """`channel:statistic`. Another tracker puts the same points in other places, so its shapes cannot be compared."""
    every_name = np.array(_every_name(channels))
    of_channels = every_name[_is_kept(channels, with_shape)].tolist()
    of_face = [f"face:{name}" for name in _FACE_MEASURES]
    return tuple(of_channels + of_face)


def describe_movement(channels: Channels, with_shape: bool) -> np.ndarray:
    """The measures of one movement, in the order of `measure_names`."""
    change = channels.values - channels.values[0]
    change = np.where(channels.among(SIDEWAYS), np.abs(change), change)
    statistics = _statistics(channels.values, change, channels.expressive)
    every_measure = np.concatenate([statistics[name] for name in _STATISTICS])
    of_channels = every_measure[_is_kept(channels.names, with_shape)]
    of_face = _face_measures(change[:, channels.expressive])
    return np.concatenate([of_channels, of_face], dtype=np.float32)


def emphasis_of(names: tuple[str, ...]) -> np.ndarray:
    """The deviation that each measure is given, so that the few of the whole face are not lost among the many."""
    is_of_face = np.char.startswith(names, "face:")
    face_emphasis = np.sqrt(_FACE_MEASURES_SHARE * len(names) / len(_FACE_MEASURES))
    return np.where(is_of_face, face_emphasis, 1.0)


def part_and_kind(measure: str) -> tuple[str, str]:
    channel, statistic = measure.split(":")
    if channel == "face":
        return "whole face", _FACE_MEASURES[statistic]
    part = next(part for part, names in PARTS.items() if channel in names)
    kind = next(kind for kind, names in KINDS.items() if statistic in names)
    return part, kind


def _every_name(channels: tuple[str, ...]) -> list[str]:
    return [f"{channel}:{statistic}" for statistic in _STATISTICS for channel in channels]


@cache
def _is_kept(channels: tuple[str, ...], with_shape: bool) -> np.ndarray:
    """For each of `_every_name`, whether it is a measure. Only the statistics of shape are ever left out."""
    has_shape = np.array([with_shape and channel not in _POSTURE for channel in channels])
    return np.concatenate([has_shape | (statistic not in KINDS["shape"]) for statistic in _STATISTICS])


def _statistics(values: np.ndarray, change: np.ndarray, expressive: np.ndarray) -> dict[str, np.ndarray]:
    """Of each channel. Logarithms and roots keep a few large movements from drowning the many small."""
    risen = np.maximum.accumulate(change)
    fallen = np.maximum.accumulate(-change)
    velocity = np.diff(change, axis=0) * SIGNAL_RATE
    rising = np.diff(risen, axis=0) * SIGNAL_RATE
    falling = np.diff(fallen, axis=0) * SIGNAL_RATE
    advance = rising + falling
    path = _shares(np.linalg.norm(advance[:, expressive], axis=1))  # of the face's whole advance, in each step
    face_energy = _shares(path**2)

    def stage(share: float) -> np.ndarray:
        """Weights for the steps at which the face has come about this share of its way."""
        widths_away = (path.cumsum() - share) / _STAGE_WIDTH
        return _shares(path * np.exp(-(widths_away**2)))

    times = np.arange(len(advance)) / SIGNAL_RATE
    times = (times - face_energy @ times)[:, None]  # from the heart of the movement
    energy = _shares(advance**2 + _MIN_OWN_ENERGY * face_energy[:, None])
    lag = (energy * times).sum(axis=0)
    spread_in_time = np.sqrt((energy * (times - lag) ** 2).sum(axis=0))
    acceleration = np.diff(velocity, axis=0, prepend=0)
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
        "rise_speed": np.log(rising.max(axis=0) + _SPEED_FLOOR),
        "fall_speed": np.log(falling.max(axis=0) + _SPEED_FLOOR),
        "mean_speed": np.log(path @ np.abs(velocity) + _CHANGE_FLOOR),
        "early_trend": np.arcsinh(stage(0.1) @ velocity),
        "abruptness": np.log(advance.max(axis=0) / (risen[-1] + fallen[-1] + _CHANGE_FLOOR) + _CHANGE_FLOOR),
        "acceleration": np.log(path @ np.abs(acceleration) + _ACCELERATION_FLOOR),
        "how_long": np.log(spread_in_time + _TIME_FLOOR),
        "lag": np.arcsinh(lag / _LAG_SCALE),
        "with_the_face": face_energy @ advance / (advance.max(axis=0) + _SPEED_FLOOR),
    }


def _face_measures(change: np.ndarray) -> np.ndarray:
    """In the order of `_FACE_MEASURES`."""
    covered = np.maximum.accumulate(change) - np.minimum.accumulate(change)
    steps = np.linalg.norm(np.diff(covered, axis=0), axis=1) + 1e-9
    path = steps.sum()
    furthest = np.linalg.norm(change, axis=1).max() + 1e-9
    step_times = np.arange(len(steps)) / SIGNAL_RATE
    milestone_times = np.interp(_MILESTONES, steps.cumsum() / path, step_times)
    durations = np.diff(milestone_times) + _TIME_FLOOR
    top_speed = steps.max()
    abruptness = top_speed / path
    directness = furthest / path
    logarithms = np.log([*durations, abruptness, top_speed, furthest])
    return np.append(logarithms, directness)


def _shares(amounts: np.ndarray) -> np.ndarray:
    amounts = amounts + 1e-12
    return amounts / amounts.sum(axis=0)


def quiet_spells(stretches: Sequence[Channels]) -> list[np.ndarray]:
    """The quieter half of one person's time, in pieces: their own blinks, glances and fidgets. Each ends at zero."""
    spells = []
    sizes = []
    for channels in stretches:
        for first in range(0, len(channels.values) - _MARGIN_FRAMES, _MARGIN_FRAMES // 2):
            spell = channels.values[first : first + _MARGIN_FRAMES]
            size = np.sqrt(np.mean(np.ptp(spell[:, channels.expressive], axis=0) ** 2))
            spells.append((spell - spell[-1]) * _MAX_RESTING_MOTION / max(size, _MAX_RESTING_MOTION))
            sizes.append(size)
    quieter_half = np.argsort(sizes)[: len(spells) // 2]
    return [spells[number] for number in quieter_half]


def disturbed_copy(movement: Channels, spells: Sequence[np.ndarray], random: np.random.Generator) -> Channels:
    """The movement as another recording might show it, with other margins, light and noise, for training."""
    max_trimmed = min(_MAX_TRIMMED_FRAMES, len(movement.values) // 3)
    trimmed = random.integers(max_trimmed + 1)
    values = movement.values[trimmed:]
    if spells:
        before, after = random.integers(len(spells), size=2)
        margin_before = values[0] + spells[before]
        margin_after = values[-1] + spells[after][::-1]
        values = np.vstack([margin_before, values, margin_after])

    full_drift = np.array([_DRIFTS.get(name, _USUAL_DRIFT) for name in movement.names])
    drift = random.uniform(*_DRIFT_SHARES) * full_drift
    wander = gaussian_filter1d(random.normal(size=values.shape), _NOISE_SMOOTHING, axis=0)
    shift = random.normal(size=len(drift))
    values = values + drift * (wander / wander.std() + shift)

    copy = replace(movement, times=np.arange(len(values)) / SIGNAL_RATE, values=values)
    largest = max(BoutFinder(copy), key=lambda bout: bout.size, default=None)
    if largest is None:
        return movement
    return replace(copy, times=largest.times, values=interpolate(copy.times, values, largest.times))


@dataclass(frozen=True)
class Description:
    """What our model measures in a recording, without looking at its label."""

    tier: str
    bouts: list[Bout]  # all of them, also those in which no action sets in
    names: tuple[str, ...] = ()  # of the measures; none without a movement
    movements: list[Movement] = field(default_factory=list)
    measures: np.ndarray = field(default_factory=lambda: np.zeros(0))  # (movements, names)
    disturbed: np.ndarray = field(default_factory=lambda: np.zeros(0))  # the same from `disturbed_copy`, for training

    @property
    def weights(self) -> np.ndarray:
        """Each movement's weight in its recording: the square of its size."""
        return np.array([movement.bout.size**2 for movement in self.movements])

    def looks_unchanged(self) -> np.ndarray:
        """For each movement, whether the points moved while the face looks as it did, as in a photo that is turned."""
        codes = [code for code in PARTS["actions"] if code != "AU43" and f"{code}:rise" in self.names]
        if not codes:
            return np.zeros(len(self.movements), bool)
        rises = self.measures[:, [self.names.index(f"{code}:rise") for code in codes]]
        falls = self.measures[:, [self.names.index(f"{code}:fall") for code in codes]]
        change = (rises**2 + falls**2).max(axis=1)  # both are stored as square roots
        sizes = [movement.bout.size for movement in self.movements]
        return change < np.maximum(_MIN_APPEARANCE_CHANGE, sizes)

    def to_arrays(self) -> dict[str, np.ndarray]:
        number_of = {bout: number for number, bout in enumerate(self.bouts)}
        return {
            "tier": np.array(self.tier),
            "bouts": np.array([[bout.stretch, bout.start, bout.end, bout.size, bout.frames] for bout in self.bouts]),
            "names": np.array(self.names),
            "movements": np.array([number_of[movement.bout] for movement in self.movements], int),
            "doubts": np.array([movement.doubt for movement in self.movements]),
            "talking": np.array([movement.is_talking for movement in self.movements]),
            "silence": np.array([movement.doubt_of_silence for movement in self.movements]),
            "measures": self.measures,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """The movements come without their events, which `describe_again` gives them."""
        rows = arrays["bouts"].tolist()
        bouts = [Bout(int(stretch), start, end, size, int(frames)) for stretch, start, end, size, frames in rows]
        movements = []
        silence = arrays.get("silence", np.full(len(arrays["movements"]), ""))  # release 0.3.0 did not tell
        columns = (column.tolist() for column in (arrays["movements"], arrays["doubts"], arrays["talking"], silence))
        for number, doubt, is_talking, doubt_of_silence in zip(*columns, strict=True):
            movements.append(Movement(bouts[number], (), doubt, is_talking, doubt_of_silence=doubt_of_silence))
        names = tuple(arrays["names"].tolist())
        return cls(str(arrays["tier"]), bouts, names, movements, arrays["measures"])


def describe_recording(track: Track, measured: Measured, tier: str) -> Description:
    """Describe a recording in order to judge it."""
    course = [reader.course(EXPRESSIVE) for reader in _readers(track, tier)]
    bouts = find_bouts(course, measured)
    return describe_again(Description(tier, bouts), lambda: track, measured)


def describe_again(known: Description, read_track: Callable[[], Track], measured: Measured) -> Description:
    """The description under other events, as after a correction. The track is read only for a new movement.

    Each movement is measured on its own frames, so nothing else in the recording can change its measures.
    """
    movement_of = {movement.bout: movement for movement in known.movements}
    measures_of = dict(zip(movement_of, known.measures, strict=True))
    names = known.names
    events_by_bout = bouts_with_actions(known.bouts, measured)
    new_bouts = [bout for bout in events_by_bout if bout not in movement_of]
    if new_bouts:
        track = read_track()
        readers = _readers(track, known.tier)
        with_shape = known.tier == WHOLE_FACE
        for bout in new_bouts:
            channels = readers[bout.stretch].at(bout.times)
            names = measure_names(channels.names, with_shape)
            movement_of[bout] = movement_in(bout, track, measured)
            measures_of[bout] = describe_movement(channels, with_shape)

    actions = measured.events["action"].to_numpy()
    movements = []
    for bout, events in events_by_bout.items():
        kind = kind_of({actions[row] for row in events})
        movements.append(replace(movement_of[bout], events=events, kind=kind))
    measures = np.array([measures_of[bout] for bout in events_by_bout])
    return replace(known, names=names, movements=movements, measures=measures)


def describe_person(tracks: Sequence[Track], tier: str) -> list[Description]:
    """Describe one person's recordings in order to learn from them. Random margins are their own quiet moments."""
    tracks = [as_tier(track, tier) for track in tracks]
    courses = []
    for track in tracks:
        courses.append([reader.course() for reader in _readers(track, tier)])
    spells = quiet_spells([channels for course in courses for channels in course])
    return [_with_disturbed_copies(track, course, tier, spells) for track, course in zip(tracks, courses, strict=True)]


def _with_disturbed_copies(track: Track, course: list[Channels], tier: str, spells: list[np.ndarray]) -> Description:
    measured = measure(track)
    bouts = find_bouts(course, measured)
    described = describe_again(Description(tier, bouts), lambda: track, measured)
    readers = _readers(track, tier)
    random = np.random.default_rng(len(track))
    copies = []
    for movement in described.movements:
        original = readers[movement.bout.stretch].at(movement.bout.times)
        copy = disturbed_copy(original, spells, random)
        copies.append(describe_movement(copy, with_shape=tier == WHOLE_FACE))
    return replace(described, disturbed=np.array(copies))


def _readers(track: Track, tier: str) -> list[ChannelReader]:
    """One for each stretch of the track."""
    return [ChannelReader(track, rows, tier) for rows in stretches(track)]
