"""The default tracker: flow measures the motion in every frame, and key frames add what only the networks see."""

import math

import numpy as np

from brow_lib.core.points import MESH_VERTICES, TEN_POINTS, both
from brow_lib.core.tracks import Source
from brow_lib.io.frames import Frame
from brow_lib.tracking.appearance import (
    APPEARANCE_SIGNALS,
    GAZE_SIGNALS,
    LIDS,
    PICTURE_SIGNALS,
    SKIN_SIGNALS,
    measure_appearance,
    measure_eyes,
    measure_picture,
    measure_skin,
    with_outside_covered,
)
from brow_lib.tracking.flow import Anchors, checked, coarse_flow, patches, site_offsets, texture
from brow_lib.tracking.mesh import VIEW_EYE_DISTANCE, VIEW_SIZE, Sighting
from brow_lib.tracking.windows import Window, transform, untransform

# Each part that flow follows: its patience in seconds and its leash in eye distances (see `Anchors`), and its region.
_PARTS = {
    "brow_outer": (3.0, 0.16, "brows"),
    "brow_inner": (3.0, 0.20, "brows"),
    "brow_middle": (3.0, 0.16, "brows"),
    "eye_inner": (0.3, 0.06, "eyes"),
    "eye_outer": (0.3, 0.06, "eyes"),
    "nostril": (0.5, 0.10, "cheeks"),
    "lip_corner": (0.5, 0.20, "mouth"),
    "cheek": (1.0, 0.12, "cheeks"),
}
_PATIENCE, _LEASH, _REGION = (np.repeat(column, 2) for column in zip(*_PARTS.values(), strict=True))
_NAMES, _SITES = tuple(MESH_VERTICES), both(*_PARTS)
_FOLLOWED, _LIDS = ([_NAMES.index(name) for name in names] for names in (_SITES, LIDS))
_OFFSETS = site_offsets(_SITES)
_BROWS = _REGION == "brows"
_COVERED = [APPEARANCE_SIGNALS.index(f"{region}_covered") for region in _REGION]
_ROLL = 3 * len(_NAMES) + 2  # its place in a row


def _means(*groups: tuple[str, ...]) -> np.ndarray:
    """The matrix that gives the mean of each group of sites."""
    return np.array([[(name in group) / len(group) for name in _SITES] for group in groups])


_HEAD = _means(both("eye_inner", "eye_outer", "nostril"))[0]  # the parts that move least on the skull
_EYES = _means(("right_eye_inner", "right_eye_outer"), ("left_eye_inner", "left_eye_outer"))
_EYES_AND_MOUTH = np.vstack([_EYES, _means(both("lip_corner"))])  # these can change while no site moves

_SAME_PATCH = 0.97  # correlation; an iris that shifts by a twentieth of the eye's width falls below it
_SAME_SHAPE, _SAME_PLACE = 0.01 * VIEW_EYE_DISTANCE, 0.25 * VIEW_EYE_DISTANCE
_SOUND_SHARE, _SOUND_BROWS = 0.6, 3  # of all sites, and of the six on the brows, below which flow is in trouble
_PERHAPS_COVERED, _PLAINLY_CLEAR = -3.0, -5.0  # logits; a clear face gives about -10


OPENING_SIGNALS = ("eye_opening", "mouth_opening")
_UPPER = [_NAMES.index(name) for name in (*both("upper_lid"), "upper_lip_inner")]
_LOWER = [_NAMES.index(name) for name in (*both("lower_lid"), "lower_lip_inner")]
_LIPS = [_NAMES.index(name) for name in ("upper_lip", "lower_lip")]
_LID_OFFSET = np.array([0, -0.035]) * VIEW_EYE_DISTANCE  # from an eye's middle to the patch that its lid sweeps
_LIP_OFFSETS = np.array([(0, -0.05), (0, 0.12)]) * VIEW_EYE_DISTANCE  # keep the teeth out of the lips' patches
_BLURRING = 3.0  # pixels a frame of head motion, at which the lids' flow counts for half


class Openings:
    """From one key frame to the next. Positions are in the pixels of the upright view, and gaps in eye distances."""

    def __init__(self, points: np.ndarray) -> None:
        """`points` are all the named points at the key frame."""
        gaps = np.hypot(*(points[_UPPER] - points[_LOWER]).T) / VIEW_EYE_DISTANCE
        self.at_key = np.array([gaps[:2].mean(), gaps[2]])
        self._lips = points[_LIPS] + _LIP_OFFSETS
        self._steps = [(0.0, 0.0)]

    def sites(self, eye_middles: np.ndarray) -> np.ndarray:
        """Where flow should look: the two lids, then the two lips."""
        return np.concatenate([eye_middles + _LID_OFFSET, self._lips])

    def step(self, motion: np.ndarray, head_motion: np.ndarray) -> None:
        """Take in how the `sites` moved to the next frame."""
        motion = np.where(np.isnan(motion), head_motion, motion)
        self._lips = self._lips + motion[2:]
        right_lid, left_lid, upper_lip, lower_lip = (motion[:, 1] - head_motion[1]).tolist()
        # A blink moves both lids, and a slip of the flow only one: the lesser motion counts, if they agree.
        lowered = sorted([right_lid, left_lid, 0])[1]
        trust = 1 / (1 + (math.hypot(*head_motion) / _BLURRING) ** 2)
        self._steps.append((-trust * lowered, lower_lip - upper_lip))

    def until(self, following: "Openings", progress: np.ndarray) -> np.ndarray:
        """Both gaps in each frame up to the next key frame, whose measure takes over as `progress` goes to 1."""
        flowed = self.at_key + np.cumsum(self._steps, axis=0)[-len(progress) :] / VIEW_EYE_DISTANCE
        return (flowed + np.outer(progress, following.at_key - flowed[-1])).clip(0)


class FlowTracker:
    """Sites are in the pixels of the upright view of the last key frame, and points in those of the picture."""

    source = Source.FLOW
    names = _NAMES
    signals = (
        "yaw",
        "pitch",
        "roll",
        *GAZE_SIGNALS,
        *SKIN_SIGNALS,
        *APPEARANCE_SIGNALS,
        *PICTURE_SIGNALS,
        *OPENING_SIGNALS,
    )
    bears_covers = True
    _view: np.ndarray  # the latest frame's, as local contrast
    _sites: np.ndarray
    _slipped: np.ndarray  # whether each site's flow has failed since the last key frame
    _key_sites: np.ndarray
    _key_patches: np.ndarray
    _openings: Openings

    def __init__(self) -> None:
        self.troubled = False
        self._anchors: Anchors | None = None
        self._anchored_under_cover = np.zeros(len(_SITES), bool)
        self._eyes = np.zeros(1)  # as they looked when last measured

    def start(self, sighting: Sighting, points: np.ndarray | None) -> None:
        view, mesh = texture(sighting.grey), _in_view(sighting.mesh.points, sighting)
        if self._anchors is None:
            placed = sighting.mesh.points.copy()
            if points is not None:
                placed[: len(TEN_POINTS), :2] = points
            sites = _in_view(placed, sighting)
            self._anchor(view, sites, mesh, _appearance(sighting)[_COVERED])
        else:
            sites = self._anchors.expected(mesh)
        self._key: np.ndarray | None = None  # what the last key frame measured
        self._head_motion = np.zeros(2)  # since the previous frame
        self._restart(sighting, view, sites, mesh)
        self._steps = [(sighting.frame.time, sites)]

    def follow(self, frame: Frame) -> Window | None:
        view, before = texture(self._sighting.mesh.view.grey(frame, VIEW_SIZE)), self._sites
        lids_and_lips = self._openings.sites(_EYES @ before)
        moved = coarse_flow(self._view, view, np.concatenate([before, lids_and_lips]), self._head_motion)
        self._sites, sound = checked(self._view, view, before, moved[: len(before)])
        self._view, self._head_motion = view, _HEAD @ (self._sites - before)
        self._openings.step(moved[len(before) :] - lids_and_lips, self._head_motion)
        self._steps.append((frame.time, self._sites))
        self.troubled = False
        if not sound.all():
            self._slipped |= ~sound
            self.troubled = bool(sound.mean() < _SOUND_SHARE or sound[_BROWS].sum() < _SOUND_BROWS)
        since_key = _HEAD @ (self._sites - self._key_sites)
        return self._sighting.mesh.window.shifted(self._sighting.matrix[:, :2] @ since_key)

    def is_still(self) -> bool:
        moved = self._sites - self._key_sites
        if np.abs(moved - _HEAD @ moved).max() > _SAME_SHAPE or np.abs(moved).max() > _SAME_PLACE:
            return False
        if (patches(self._view, _EYES_AND_MOUTH @ self._sites) * self._key_patches).sum(axis=1).min() < _SAME_PATCH:
            return False
        self._still_until = self._steps[-1][0]
        return True

    def confirm(self, sighting: Sighting) -> np.ndarray:
        times, steps = (np.array(column) for column in zip(*self._steps, strict=True))
        flowed = transform(steps - _OFFSETS, self._sighting.matrix)
        progress = np.interp(times, [self._sighting.frame.time, times[-1]], [0, 1])
        not_still = np.interp(times, [self._still_until, times[-1]], [0, 1])
        appearance = _appearance(sighting)
        self._correct(sighting, flowed[-1], appearance[_COVERED])
        followed = transform(self._sites - _OFFSETS, sighting.matrix)
        flowed += progress[:, None, None] * (followed - flowed[-1])

        # What only key frames measure is interpolated, riding on the head's motion from the flow.
        key = self._measure_key(sighting, followed, appearance)
        rows = key + np.outer(1 - not_still, (key if self._key is None else self._key) - key)
        points, signals = rows[:, : 3 * len(_NAMES)].reshape(len(rows), -1, 3), rows[:, 3 * len(_NAMES) :]
        points[..., :2] += (_HEAD @ flowed)[:, None]
        points[:, _FOLLOWED, :2] = flowed

        openings = Openings(untransform(points[-1, :, :2], sighting.matrix))
        gaps = (openings if self._key is None else self._openings).until(openings, progress)
        self._key, self._openings = key, openings
        return np.hstack([points.reshape(len(rows), -1), signals, gaps])

    def _anchor(self, view: np.ndarray, sites: np.ndarray, mesh: np.ndarray, covered: np.ndarray) -> None:
        self._anchors = Anchors(view, sites, mesh, _PATIENCE, _LEASH)
        self._anchored_under_cover = covered > _PERHAPS_COVERED

    def _correct(self, sighting: Sighting, flowed: np.ndarray, covered: np.ndarray) -> None:
        """Go on from this key frame, with the flowed points put right by the anchors."""
        assert self._anchors
        view = self._view if sighting is self._sighting else texture(sighting.grey)
        mesh = _in_view(sighting.mesh.points, sighting)
        sites = untransform(flowed, sighting.matrix) + _OFFSETS
        sites[self._slipped] = (mesh + self._from_mesh)[self._slipped]
        sites = self._anchors.correct(view, sites, mesh, sighting.frame.time - self._sighting.frame.time)
        uncovered = self._anchored_under_cover & (covered < _PLAINLY_CLEAR)
        if uncovered.any() and not self.troubled:  # their anchors show a hand, and would never match again
            sites[uncovered] = self._anchors.expected(mesh)[uncovered]
            self._anchor(view, sites, mesh, covered)
        self._restart(sighting, view, sites, mesh)

    def _restart(self, sighting: Sighting, view: np.ndarray, sites: np.ndarray, mesh: np.ndarray) -> None:
        self._sighting, self._view, self._sites, self._from_mesh = sighting, view, sites, sites - mesh
        self._key_sites, self._key_patches = sites, patches(view, _EYES_AND_MOUTH @ sites)
        self._slipped = np.zeros(len(sites), bool)
        self._steps, self._still_until = [], sighting.frame.time

    def _measure_key(self, sighting: Sighting, followed: np.ndarray, appearance: np.ndarray) -> np.ndarray:
        """Each point about the head's place, then the signals."""
        eye_middles, eyes = np.tile(_EYES @ followed, (2, 1)), self._key_patches[:2]
        view_to_picture = sighting.matrix[:, :2].T
        if self._key is None or (eyes * self._eyes).sum(axis=1).min() < _SAME_PATCH:  # the dearest step
            lids, self._gaze = measure_eyes(sighting)
            self._eyes, self._lids = eyes, (lids - eye_middles) @ np.linalg.inv(view_to_picture)
        points = sighting.mesh.points.copy()
        points[_LIDS, :2] = eye_middles + self._lids @ view_to_picture
        points[:, :2] -= _HEAD @ followed
        yaw, pitch, roll = sighting.mesh.pose
        if self._key is not None:  # a face that is upside down must not spin between 180 and -180 degrees
            roll += 360 * round((self._key[_ROLL] - roll) / 360)
        signals = (yaw, pitch, roll), self._gaze, measure_skin(sighting), appearance, measure_picture(sighting)
        return np.concatenate([points.ravel(), *signals])


def _appearance(sighting: Sighting) -> np.ndarray:
    return with_outside_covered(measure_appearance(sighting), sighting)


def _in_view(points: np.ndarray, sighting: Sighting) -> np.ndarray:
    return untransform(points[_FOLLOWED, :2], sighting.matrix) + _OFFSETS
