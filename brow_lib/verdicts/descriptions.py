"""What our model measures in a recording, without looking at its label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from brow_lib.actions.measure import Measured, measure
from brow_lib.core.timeline import stretches
from brow_lib.core.tracks import Track
from brow_lib.verdicts.channels import EXPRESSIVE, Face
from brow_lib.verdicts.disturbances import disturbed, quiet_spells
from brow_lib.verdicts.dynamics import describe_movement, measure_names
from brow_lib.verdicts.movements import Movement, find_movements
from brow_lib.verdicts.tiers import WHOLE_FACE, as_tier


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
