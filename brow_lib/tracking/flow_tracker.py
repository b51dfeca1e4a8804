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
from brow_lib.tracking.drift import OffsetSolver
from brow_lib.tracking.flow import check_round_trip, coarse_flow, patches, site_offsets, texture
from brow_lib.tracking.mesh import VIEW_EYE_DISTANCE, VIEW_SIZE, Sighting
from brow_lib.tracking.windows import Window, transform, untransform

OPENING_SIGNALS = ("eye_opening", "mouth_opening")

# Each point that flow follows: its time constant (see `OffsetSolver`), and its region of the face. The mesh sees little
# of the brows' movement, and lifts the eye corners and the nose with them, so there it has little say.
_FOLLOWED = {
    **dict.fromkeys(both("brow_outer", "brow_inner", "brow_middle"), (10.0, "brows")),
    **dict.fromkeys(both("eye_inner", "eye_outer"), (3.0, "eyes")),
    **dict.fromkeys((*both("nostril", "cheek"), "nose_bridge", "nose_tip"), (3.0, "cheeks")),
    **dict.fromkeys(both("lip_corner"), (0.7, "mouth")),
}
_TIME_CONSTANT, _REGION = map(np.array, zip(*_FOLLOWED.values(), strict=True))
_NAMES, _SITES = tuple(MESH_VERTICES), tuple(_FOLLOWED)
_SITE_INDICES, _LID_INDICES = ([_NAMES.index(name) for name in names] for names in (_SITES, LIDS))
_SITE_OFFSETS, _IS_SITE = site_offsets(_SITES), np.isin(_NAMES, _SITES)
_ON_BROW = _REGION == "brows"
_COVER_COLUMNS = [APPEARANCE_SIGNALS.index(f"{region}_covered") for region in _REGION]
_ROLL_COLUMN = 3 * len(_NAMES) + 2  # in a row of points and signals

# Limits of change since the last key frame, within which a face is still and the next key frame can wait.
_MIN_STILL_MATCH = 0.97  # correlation; an iris that shifts by a twentieth of the eye's width falls below it
_MAX_STILL_DEFORMATION, _MAX_STILL_SHIFT = 0.01 * VIEW_EYE_DISTANCE, 0.25 * VIEW_EYE_DISTANCE

_MIN_RELIABLE_SHARE, _MIN_RELIABLE_BROWS = 0.75, 3  # of all sites, and of the six on the brows; fewer force a key frame
_MIN_COVERED_LOGIT = -2.0  # a clear face gives about -10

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
    _key_sites: np.ndarray
    _key_patches: np.ndarray
    _openings: Openings

    def __init__(self) -> None:
        self.needs_key_frame = False
        self._solver = OffsetSolver(_TIME_CONSTANT)
        self._placing = np.zeros((len(_SITES), 2))  # from the mesh's points to those that a user or a detector gave
        self._is_placed = False
        self._eyes = np.zeros(1)  # the eyes' patches when the iris network last ran
        self._view_to_picture: list[np.ndarray] = []  # for each key frame
        self._key_rows: list[int] = []  # its place among all the rows that were confirmed

    def start(self, sighting: Sighting, points: np.ndarray | None) -> None:
        if points is not None:
            given, found = (untransform(ten, sighting.matrix) for ten in (points, sighting.mesh.points[:10, :2]))
            self._placing[[_SITES.index(name) for name in TEN_POINTS]], self._is_placed = given - found, True
        self._key: np.ndarray | None = None  # what the last key frame measured
        self._head_motion = np.zeros(2)  # since the previous frame
        self._restart(sighting)
        self._steps = [(sighting.frame.time, self._sites)]

    def follow(self, frame: Frame) -> Window | None:
        view, before = texture(self._sighting.mesh.view.grey(frame, VIEW_SIZE)), self._sites
        lids_and_lips = self._openings.sites(_EYE_MEANS @ before)
        moved = coarse_flow(self._view, view, np.concatenate([before, lids_and_lips]), self._head_motion)
        self._sites, reliable = check_round_trip(self._view, view, before, moved[: len(before)])
        self._view, self._head_motion = view, _HEAD_MEAN @ (self._sites - before)
        self._openings.step(moved[len(before) :] - lids_and_lips, self._head_motion)
        self._steps.append((frame.time, self._sites))
        self.needs_key_frame = bool(
            reliable.mean() < _MIN_RELIABLE_SHARE or reliable[_ON_BROW].sum() < _MIN_RELIABLE_BROWS
        )
        window = self._sighting.mesh.window
        key_sites, sites = (transform(places, self._sighting.matrix) for places in (self._key_sites, self._sites))
        edge = window.x + window.side * math.cos(window.angle), window.y + window.side * math.sin(window.angle)
        (x, y), beside = _carried(np.array([(window.x, window.y), edge]), key_sites, sites[None])[0]
        across, down = beside - (x, y)
        return Window(x, y, math.hypot(across, down), math.atan2(down, across), window.mirrored)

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
        """The rows pass through the mesh's points at each key frame. `finish` then moves them to the skin's."""
        before, is_first = self._sighting, self._key is None
        times, steps = (np.array(column) for column in zip(*self._steps, strict=True))
        progress = np.interp(times, [before.frame.time, times[-1]], [0, 1])
        not_still = np.interp(times, [self._still_until, times[-1]], [0, 1])
        sites, first_sites = transform(steps, before.matrix), transform(self._key_sites, before.matrix)
        self._restart(sighting)
        appearance = with_outside_covered(measure_appearance(sighting), sighting)
        arrived = None if is_first else untransform(sites[-1], sighting.matrix)
        self._solver.add(times[-1], self._view, self._sites, arrived, appearance[_COVER_COLUMNS] > _MIN_COVERED_LOGIT)
        self._view_to_picture.append(sighting.matrix[:, :2].T)
        self._key_rows.append(len(times) + (self._key_rows[-1] if self._key_rows else -1))

        # The last key frame's points move with the head, and the sites' with their own flow. What is then left to
        # reach this key frame's is spread over the frames between; for other points, over those that were not still.
        key = self._measure_key(sighting, appearance)
        earlier, later = (
            row[: 3 * len(_NAMES)].reshape(-1, 3) for row in (key if self._key is None else self._key, key)
        )
        points = _carried(earlier, first_sites, sites)
        points[:, _SITE_INDICES, :2] += sites - _carried(first_sites, first_sites, sites)
        points += progress[:, None, None] * (_HEAD_MEAN @ (later - points[-1])[_SITE_INDICES])
        shares = np.where(_IS_SITE, progress[:, None], not_still[:, None])
        points += shares[..., None] * (later - points[-1])
        signals = (key + np.outer(1 - not_still, (key if self._key is None else self._key) - key))[:, 3 * len(_NAMES) :]

        openings = Openings(untransform(points[-1, :, :2], sighting.matrix))
        gaps = (openings if is_first else self._openings).until(openings, progress)
        self._key, self._openings = key, openings
        return np.hstack([points.reshape(len(times), -1), signals, gaps])

    def finish(self, rows: np.ndarray, confirmed: np.ndarray) -> None:
        offsets = self._solver.solve()
        if self._is_placed:  # the points then pass through the given ones
            offsets -= offsets[0]
        offsets = offsets @ np.array(self._view_to_picture)
        of_head = np.einsum("s,ksc->kc", _HEAD_MEAN, offsets)
        for index, name in enumerate(_NAMES):
            at_keys = offsets[:, _SITES.index(name)] if name in _SITES else of_head
            for axis in (0, 1):
                rows[confirmed, 3 * index + axis] += np.interp(
                    np.arange(len(confirmed)), self._key_rows, at_keys[:, axis]
                )

    def _restart(self, sighting: Sighting) -> None:
        """Go on from this key frame, with the sites where its mesh puts them."""
        self._sighting, self._view = sighting, texture(sighting.grey)
        on_mesh = untransform(sighting.mesh.points[_SITE_INDICES, :2], sighting.matrix)
        self._sites = self._key_sites = on_mesh + self._placing + _SITE_OFFSETS
        self._key_patches = patches(self._view, _EYES_MOUTH @ self._sites)
        self._steps, self._still_until = [], sighting.frame.time

    def _measure_key(self, sighting: Sighting, appearance: np.ndarray) -> np.ndarray:
        """One row: each point in the picture, then the signals."""
        points, view_to_picture = sighting.mesh.points.copy(), sighting.matrix[:, :2].T
        points[_SITE_INDICES, :2] += self._placing @ view_to_picture
        eye_middles, eyes = np.tile(_EYE_MEANS @ points[_SITE_INDICES, :2], (2, 1)), self._key_patches[:2]
        if self._key is None or (eyes * self._eyes).sum(axis=1).min() < _MIN_STILL_MATCH:  # the slowest step
            lids, self._gaze = measure_eyes(sighting)
            self._eyes, self._lids = eyes, (lids - eye_middles) @ np.linalg.inv(view_to_picture)
        points[_LID_INDICES, :2] = eye_middles + self._lids @ view_to_picture
        yaw, pitch, roll = sighting.mesh.pose
        if self._key is not None:  # a face that is upside down must not spin between 180 and -180 degrees
            roll += 360 * round((self._key[_ROLL_COLUMN] - roll) / 360)
        signals = (yaw, pitch, roll), self._gaze, measure_skin(sighting), appearance, measure_picture(sighting)
        return np.concatenate([points.ravel(), *signals])


def _carried(points: np.ndarray, sites: np.ndarray, moved: np.ndarray) -> np.ndarray:
    """The `points` in each frame, shifted, turned and scaled as the head is from its `sites` to that frame's `moved`.

    As complex numbers, a turn with a change of size is one factor, fitted by least squares.
    """
    origin, origins = _HEAD_MEAN @ sites @ (1, 1j), _HEAD_MEAN @ moved @ (1, 1j)
    weights = _HEAD_MEAN * (sites @ (1, 1j) - origin).conj()
    factors = (moved @ (1, 1j) @ weights / (sites @ (1, 1j) @ weights))[:, None]
    flat = origins[:, None] + factors * (points[:, :2] @ (1, 1j) - origin)
    return np.dstack([flat.real, flat.imag, np.abs(factors)[..., None] * points[:, 2:]])
