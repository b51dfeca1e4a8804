"""The default tracker: flow measures the motion in every frame, and key frames add what only the networks see.

A key frame is one on which the networks run. A site is the centre of the patch that flow follows for a point.
"""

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
from brow_lib.tracking.flow import Anchors, check_round_trip, coarse_flow, patches, site_offsets, texture
from brow_lib.tracking.mesh import VIEW_EYE_DISTANCE, VIEW_SIZE, Sighting
from brow_lib.tracking.windows import Window, transform, untransform

OPENING_SIGNALS = ("eye_opening", "mouth_opening")

# Each part that flow follows: its time constant and maximum distance (see `Anchors`), and its region of the face.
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
_TIME_CONSTANT, _MAX_DISTANCE, _REGION = (np.repeat(column, 2) for column in zip(*_PARTS.values(), strict=True))
_NAMES, _SITES = tuple(MESH_VERTICES), both(*_PARTS)
_SITE_INDICES, _LID_INDICES = ([_NAMES.index(name) for name in names] for names in (_SITES, LIDS))
_SITE_OFFSETS = site_offsets(_SITES)
_ON_BROW = _REGION == "brows"
_COVER_COLUMNS = [APPEARANCE_SIGNALS.index(f"{region}_covered") for region in _REGION]
_ROLL_COLUMN = 3 * len(_NAMES) + 2  # in a row of points and signals

# Limits of change since the last key frame, within which a face is still and the next key frame can wait.
_MIN_STILL_MATCH = 0.97  # correlation; an iris that shifts by a twentieth of the eye's width falls below it
_MAX_STILL_DEFORMATION, _MAX_STILL_SHIFT = 0.01 * VIEW_EYE_DISTANCE, 0.25 * VIEW_EYE_DISTANCE

_MIN_RELIABLE_SHARE, _MIN_RELIABLE_BROWS = 0.6, 3  # of all sites, and of the six on the brows; fewer force a key frame
_MIN_COVERED_LOGIT, _MAX_CLEAR_LOGIT = -3.0, -5.0  # logits; a clear face gives about -10

# For `Openings`: the gaps between the lids and between the lips.
_GAP_TOPS = [_NAMES.index(name) for name in (*both("upper_lid"), "upper_lip_inner")]
_GAP_BOTTOMS = [_NAMES.index(name) for name in (*both("lower_lid"), "lower_lip_inner")]
_LIP_INDICES = [_NAMES.index(name) for name in ("upper_lip", "lower_lip")]
_LID_OFFSET = np.array([0, -0.035]) * VIEW_EYE_DISTANCE  # from an eye's middle to the patch that its lid sweeps
_LIP_OFFSETS = np.array([(0, -0.05), (0, 0.12)]) * VIEW_EYE_DISTANCE  # keep the teeth out of the lips' patches
_BLUR_SPEED = 3.0  # head motion in pixels a frame, at which the lids' flow has half its weight


def _mean_matrix(*groups: tuple[str, ...]) -> np.ndarray:
    """The matrix that gives the mean of each group of sites."""
    return np.array([[(name in group) / len(group) for name in _SITES] for group in groups])


_HEAD_MEAN = _mean_matrix(both("eye_inner", "eye_outer", "nostril"))[0]  # the parts that move least on the skull
_EYE_MEANS = _mean_matrix(("right_eye_inner", "right_eye_outer"), ("left_eye_inner", "left_eye_outer"))
_EYES_MOUTH = np.vstack([_EYE_MEANS, _mean_matrix(both("lip_corner"))])  # these can change while no site moves


class Openings:
    """How far the eyes and the mouth are open in every frame, since key frames are too slow for blinks and speech.

    The networks measure both gaps at a key frame, and flow follows the lids and the lips until the next. Positions are
    in the pixels of the upright view, and gaps in eye distances.
    """

    def __init__(self, points: np.ndarray) -> None:
        """`points` are all the named points at the key frame."""
        gaps = np.hypot(*(points[_GAP_TOPS] - points[_GAP_BOTTOMS]).T) / VIEW_EYE_DISTANCE
        self.at_key = np.array([gaps[:2].mean(), gaps[2]])
        self._lips = points[_LIP_INDICES] + _LIP_OFFSETS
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
        weight = 1 / (1 + (math.hypot(*head_motion) / _BLUR_SPEED) ** 2)
        self._steps.append((-weight * lowered, lower_lip - upper_lip))

    def until(self, following: "Openings", progress: np.ndarray) -> np.ndarray:
        """Both gaps in each frame up to the next key frame, whose measure takes over as `progress` goes to 1."""
        flowed = self.at_key + np.cumsum(self._steps, axis=0)[-len(progress) :] / VIEW_EYE_DISTANCE
        return (flowed + np.outer(progress, following.at_key - flowed[-1])).clip(0)


class FlowTracker:
    """A `Tracker`. Sites are in the pixels of the last key frame's upright view, and points in those of the picture."""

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
    tolerates_occlusion = True
    _view: np.ndarray  # the latest frame's, as local contrast
    _sites: np.ndarray
    _slipped: np.ndarray  # whether each site's flow has failed since the last key frame
    _key_sites: np.ndarray
    _key_patches: np.ndarray
    _openings: Openings

    def __init__(self) -> None:
        self.needs_key_frame = False
        self._anchors: Anchors | None = None
        self._anchored_occluded = np.zeros(len(_SITES), bool)
        self._eyes = np.zeros(1)  # the eyes' patches when the iris network last ran

    def start(self, sighting: Sighting, points: np.ndarray | None) -> None:
        view, mesh = texture(sighting.grey), _sites_in_view(sighting.mesh.points, sighting)
        if self._anchors is None:
            placed = sighting.mesh.points.copy()
            if points is not None:
                placed[: len(TEN_POINTS), :2] = points
            sites = _sites_in_view(placed, sighting)
            self._anchor(view, sites, mesh, _appearance(sighting)[_COVER_COLUMNS])
        else:
            sites = self._anchors.expected(mesh)
        self._key: np.ndarray | None = None  # what the last key frame measured
        self._head_motion = np.zeros(2)  # since the previous frame
        self._restart(sighting, view, sites, mesh)
        self._steps = [(sighting.frame.time, sites)]

    def follow(self, frame: Frame) -> Window | None:
        view, before = texture(self._sighting.mesh.view.grey(frame, VIEW_SIZE)), self._sites
        lids_and_lips = self._openings.sites(_EYE_MEANS @ before)
        moved = coarse_flow(self._view, view, np.concatenate([before, lids_and_lips]), self._head_motion)
        self._sites, reliable = check_round_trip(self._view, view, before, moved[: len(before)])
        self._view, self._head_motion = view, _HEAD_MEAN @ (self._sites - before)
        self._openings.step(moved[len(before) :] - lids_and_lips, self._head_motion)
        self._steps.append((frame.time, self._sites))
        self.needs_key_frame = False
        if not reliable.all():
            self._slipped |= ~reliable
            self.needs_key_frame = bool(
                reliable.mean() < _MIN_RELIABLE_SHARE or reliable[_ON_BROW].sum() < _MIN_RELIABLE_BROWS
            )
        since_key = _HEAD_MEAN @ (self._sites - self._key_sites)
        return self._sighting.mesh.window.shifted(self._sighting.matrix[:, :2] @ since_key)

    def is_still(self) -> bool:
        moved = self._sites - self._key_sites
        if np.abs(moved - _HEAD_MEAN @ moved).max() > _MAX_STILL_DEFORMATION or np.abs(moved).max() > _MAX_STILL_SHIFT:
            return False
        correlations = (patches(self._view, _EYES_MOUTH @ self._sites) * self._key_patches).sum(axis=1)
        if correlations.min() < _MIN_STILL_MATCH:
            return False
        self._still_until = self._steps[-1][0]
        return True

    def confirm(self, sighting: Sighting) -> np.ndarray:
        times, steps = (np.array(column) for column in zip(*self._steps, strict=True))
        flowed = transform(steps - _SITE_OFFSETS, self._sighting.matrix)
        progress = np.interp(times, [self._sighting.frame.time, times[-1]], [0, 1])
        not_still = np.interp(times, [self._still_until, times[-1]], [0, 1])
        appearance = _appearance(sighting)
        self._correct(sighting, flowed[-1], appearance[_COVER_COLUMNS])
        followed = transform(self._sites - _SITE_OFFSETS, sighting.matrix)
        flowed += progress[:, None, None] * (followed - flowed[-1])

        # What only key frames measure is interpolated, and then moved with the head as flow saw it.
        key = self._measure_key(sighting, followed, appearance)
        rows = key + np.outer(1 - not_still, (key if self._key is None else self._key) - key)
        points, signals = rows[:, : 3 * len(_NAMES)].reshape(len(rows), -1, 3), rows[:, 3 * len(_NAMES) :]
        points[..., :2] += (_HEAD_MEAN @ flowed)[:, None]
        points[:, _SITE_INDICES, :2] = flowed

        openings = Openings(untransform(points[-1, :, :2], sighting.matrix))
        gaps = (openings if self._key is None else self._openings).until(openings, progress)
        self._key, self._openings = key, openings
        return np.hstack([points.reshape(len(rows), -1), signals, gaps])

    def _anchor(self, view: np.ndarray, sites: np.ndarray, mesh: np.ndarray, covered: np.ndarray) -> None:
        self._anchors = Anchors(view, sites, mesh, _TIME_CONSTANT, _MAX_DISTANCE)
        self._anchored_occluded = covered > _MIN_COVERED_LOGIT

    def _correct(self, sighting: Sighting, flowed: np.ndarray, covered: np.ndarray) -> None:
        """Go on from this key frame, with the flowed points corrected by the anchors."""
        assert self._anchors
        view = self._view if sighting is self._sighting else texture(sighting.grey)
        mesh = _sites_in_view(sighting.mesh.points, sighting)
        sites = untransform(flowed, sighting.matrix) + _SITE_OFFSETS
        sites[self._slipped] = (mesh + self._from_mesh)[self._slipped]
        sites = self._anchors.correct(view, sites, mesh, sighting.frame.time - self._sighting.frame.time)
        uncovered = self._anchored_occluded & (covered < _MAX_CLEAR_LOGIT)
        if uncovered.any() and not self.needs_key_frame:  # their anchors show the occluder, so can never match
            sites[uncovered] = self._anchors.expected(mesh)[uncovered]
            self._anchor(view, sites, mesh, covered)
        self._restart(sighting, view, sites, mesh)

    def _restart(self, sighting: Sighting, view: np.ndarray, sites: np.ndarray, mesh: np.ndarray) -> None:
        self._sighting, self._view, self._sites, self._from_mesh = sighting, view, sites, sites - mesh
        self._key_sites, self._key_patches = sites, patches(view, _EYES_MOUTH @ sites)
        self._slipped = np.zeros(len(sites), bool)
        self._steps, self._still_until = [], sighting.frame.time

    def _measure_key(self, sighting: Sighting, followed: np.ndarray, appearance: np.ndarray) -> np.ndarray:
        """One row: each point relative to the head's position, then the signals."""
        eye_middles, eyes = np.tile(_EYE_MEANS @ followed, (2, 1)), self._key_patches[:2]
        view_to_picture = sighting.matrix[:, :2].T
        if self._key is None or (eyes * self._eyes).sum(axis=1).min() < _MIN_STILL_MATCH:  # the slowest step
            lids, self._gaze = measure_eyes(sighting)
            self._eyes, self._lids = eyes, (lids - eye_middles) @ np.linalg.inv(view_to_picture)
        points = sighting.mesh.points.copy()
        points[_LID_INDICES, :2] = eye_middles + self._lids @ view_to_picture
        points[:, :2] -= _HEAD_MEAN @ followed
        yaw, pitch, roll = sighting.mesh.pose
        if self._key is not None:  # a face that is upside down must not spin between 180 and -180 degrees
            roll += 360 * round((self._key[_ROLL_COLUMN] - roll) / 360)
        signals = (yaw, pitch, roll), self._gaze, measure_skin(sighting), appearance, measure_picture(sighting)
        return np.concatenate([points.ravel(), *signals])


def _appearance(sighting: Sighting) -> np.ndarray:
    return with_outside_covered(measure_appearance(sighting), sighting)


def _sites_in_view(points: np.ndarray, sighting: Sighting) -> np.ndarray:
    return untransform(points[_SITE_INDICES, :2], sighting.matrix) + _SITE_OFFSETS
