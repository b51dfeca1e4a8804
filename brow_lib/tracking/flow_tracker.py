"""The default tracker: flow measures the motion in every frame, and key frames add what only the networks see."""

import numpy as np

from brow_lib.core.points import MESH_VERTICES, TEN_POINTS, both
from brow_lib.core.tracks import Source
from brow_lib.io.frames import Frame
from brow_lib.tracking.anchoring import Anchors
from brow_lib.tracking.appearance import APPEARANCE_SIGNALS, measure_appearance
from brow_lib.tracking.eyes import GAZE_SIGNALS, LIDS, measure_eyes
from brow_lib.tracking.flow import checked_flow, patches, texture
from brow_lib.tracking.sighting import VIEW_EYE_DISTANCE, VIEW_SIZE, Sighting
from brow_lib.tracking.sites import site_offsets
from brow_lib.tracking.skin import SKIN_SIGNALS, measure_skin
from brow_lib.tracking.windows import Window, transform, untransform

# Each part that flow follows, with its patience and leash (see `Anchors`).
_PARTS = {
    "brow_outer": (3.0, 0.16),
    "brow_inner": (3.0, 0.20),
    "brow_middle": (3.0, 0.16),
    "eye_inner": (0.3, 0.06),
    "eye_outer": (0.3, 0.06),
    "nostril": (0.5, 0.10),
    "lip_corner": (0.5, 0.20),
    "cheek": (1.0, 0.12),
}
_NAMES = tuple(MESH_VERTICES)
_FOLLOWED = [_NAMES.index(name) for name in both(*_PARTS)]
_STEADY = [both(*_PARTS).index(name) for name in both("eye_inner", "eye_outer", "nostril")]
_BROWS = [index for index, name in enumerate(both(*_PARTS)) if "brow" in name]
_LIDS = [_NAMES.index(name) for name in LIDS]
_PATIENCE, _LEASH = np.array(list(_PARTS.values())).repeat(2, axis=0).T
_OFFSETS = site_offsets(both(*_PARTS))
_CORNERS = np.array(
    [[both(*_PARTS).index(name) for name in both(part)] for part in ("eye_inner", "eye_outer", "lip_corner")]
)
_SAME_PATCH = 0.97  # correlation; an iris that shifts by a twentieth of the eye's width falls below it
_SOUND_SHARE, _SOUND_BROWS = 0.6, 3  # of all points, and of the six on the brows, below which flow is in trouble
_SAME_SHAPE = 0.01 * VIEW_EYE_DISTANCE


class FlowTracker:
    source = Source.FLOW
    names = _NAMES
    signals = ("yaw", "pitch", "roll", *GAZE_SIGNALS, *SKIN_SIGNALS, *APPEARANCE_SIGNALS)

    def __init__(self) -> None:
        self.troubled = False
        self._anchors: Anchors | None = None
        self._eyes = np.zeros(1)  # as they looked when last measured

    def start(self, sighting: Sighting, points: np.ndarray | None) -> None:
        view, mesh = texture(sighting.grey), _in_view(sighting.mesh.points, sighting)
        if self._anchors is None:
            placed = sighting.mesh.points.copy()
            if points is not None:
                placed[: len(TEN_POINTS), :2] = points
            sites = _in_view(placed, sighting)
            self._anchors = Anchors(view, sites, mesh, _PATIENCE, _LEASH)
        else:
            sites = self._anchors.expected(mesh)
        self._key: np.ndarray | None = None
        self._restart(sighting, view, sites)
        self._steps = [(sighting.frame.time, transform(sites - _OFFSETS, sighting.matrix))]

    def _restart(self, sighting: Sighting, view: np.ndarray, sites: np.ndarray) -> None:
        self._sighting, self._view, self._sites = sighting, view, sites
        self._from_mesh = sites - _in_view(sighting.mesh.points, sighting)
        self._key_middle = _middle(transform(sites - _OFFSETS, sighting.matrix))
        self._slipped = np.zeros(len(sites), bool)
        self._steps = []
        self._still_until = sighting.frame.time
        self._key_sites, self._key_openings = sites, _openings(view, sites)

    def follow(self, frame: Frame) -> Window | None:
        view = texture(self._sighting.mesh.view.grey(frame, VIEW_SIZE))
        self._sites, sound = checked_flow(self._view, view, self._sites)
        self._view = view
        self._slipped |= ~sound
        self.troubled = bool(sound.sum() < _SOUND_SHARE * len(sound) or sound[_BROWS].sum() < _SOUND_BROWS)
        points = transform(self._sites - _OFFSETS, self._sighting.matrix)
        self._steps.append((frame.time, points))
        return self._sighting.mesh.window.shifted(_middle(points) - self._key_middle)

    def is_still(self) -> bool:
        moved = self._sites - self._key_sites
        alike = (_openings(self._view, self._sites) * self._key_openings).sum(axis=1)
        if np.abs(moved - _middle(moved)).max() > _SAME_SHAPE or alike.min() < _SAME_PATCH:
            return False
        self._still_until = self._steps[-1][0]
        return True

    def confirm(self, sighting: Sighting) -> np.ndarray:
        assert self._anchors
        times, flowed = (np.array(column) for column in zip(*self._steps, strict=True))
        elapsed = times[-1] - self._sighting.frame.time
        view = self._view if sighting is self._sighting else texture(sighting.grey)
        mesh = _in_view(sighting.mesh.points, sighting)
        sites = untransform(flowed[-1], sighting.matrix) + _OFFSETS
        sites[self._slipped] = (mesh + self._from_mesh)[self._slipped]
        sites = self._anchors.correct(view, sites, mesh, elapsed)
        followed = transform(sites - _OFFSETS, sighting.matrix)

        # What only key frames measure is interpolated, riding on the head's motion from the flow.
        key = self._measure_key(sighting, followed, _openings(view, sites)[:2])
        before = np.interp(times, [self._still_until, times[-1]], [1, 0])
        rows = key + np.outer(before, (key if self._key is None else self._key) - key)
        flowed += np.interp(times, [times[-1] - elapsed, times[-1]], [0, 1])[:, None, None] * (followed - flowed[-1])
        points = rows[:, : 3 * len(_NAMES)].reshape(len(rows), -1, 3)
        points[..., :2] += _middle(flowed)[:, None]
        points[:, _FOLLOWED, :2] = flowed
        self._key = key
        self._restart(sighting, view, sites)
        return np.hstack([points.reshape(len(rows), -1), rows[:, 3 * len(_NAMES) :]])

    def _measure_key(self, sighting: Sighting, followed: np.ndarray, eyes: np.ndarray) -> np.ndarray:
        eye_middles = np.tile(followed[_CORNERS[:2]].sum(axis=0) / 2, (2, 1))
        if self._key is None or (eyes * self._eyes).sum(axis=1).min() < _SAME_PATCH:  # the dearest step
            lids, self._gaze = measure_eyes(sighting)
            self._eyes, self._lids = (
                eyes,
                untransform(lids, sighting.matrix) - untransform(eye_middles, sighting.matrix),
            )
        points = sighting.mesh.points.copy()
        points[_LIDS, :2] = eye_middles + self._lids @ sighting.matrix[:, :2].T
        points[:, :2] -= _middle(followed)
        return np.concatenate(
            [points.ravel(), sighting.mesh.pose, self._gaze, measure_skin(sighting), measure_appearance(sighting)]
        )


def _in_view(points: np.ndarray, sighting: Sighting) -> np.ndarray:
    return untransform(points[_FOLLOWED, :2], sighting.matrix) + _OFFSETS


def _middle(followed: np.ndarray) -> np.ndarray:
    return followed[..., _STEADY, :].sum(axis=-2) / len(_STEADY)


def _openings(view: np.ndarray, sites: np.ndarray) -> np.ndarray:
    """The patches of the two eyes and of the mouth, which can change while no followed point moves."""
    return patches(view, np.vstack([sites[_CORNERS[:2]].sum(axis=0), sites[_CORNERS[2]].sum(axis=0)]) / 2)
