"""The brow paper's second tracker: a cylinder follows the head, and flow follows the points in its frontal view."""

from dataclasses import replace

import numpy as np

from brow_lib.core.mean_face import mean_face
from brow_lib.core.points import EYE_CORNER_VERTICES, STABILISED_SIGNALS, TEN_POINTS
from brow_lib.core.pose import head_angles
from brow_lib.core.tracks import Source
from brow_lib.io.frames import Frame
from brow_lib.tracking.anchoring import Anchors
from brow_lib.tracking.classic.cylinder_head import HeadPicture, HeadPose, on_cylinder
from brow_lib.tracking.classic.ten_points import TenPointTracker
from brow_lib.tracking.flow import checked, coarse_flow
from brow_lib.tracking.sighting import VIEW_EYE_DISTANCE, VIEW_SIZE, Sighting
from brow_lib.tracking.sites import site_offsets

_EYES = np.array([0.5, 0.35]) * (VIEW_SIZE - 1)  # their middle, in the frontal view
_PIXELS = np.dstack(np.meshgrid(np.arange(VIEW_SIZE), np.arange(VIEW_SIZE)))
_GRID = on_cylinder((_PIXELS - _EYES) / VIEW_EYE_DISTANCE)
_ABOVE_MOUTH = 0.7  # eye distances below the eyes; the jaw has no say in the first pose
_OFFSETS = site_offsets(TEN_POINTS)
_NEW_REFERENCE = 12.0  # degrees from every stored pose
_LOST, _TROUBLED = 0.4, 0.75  # correlations with the previous frame
_ALIKE = (0.5, 0.95)  # correlations with a stored template, between which it gains its say
# In the frontal view a point at rest stays put, so its first place is its anchor (see `Anchors`).
# For each part: its patience in seconds, and its leash in eye distances.
_PARTS = {
    "brow_outer": (10.0, 0.3),
    "brow_inner": (10.0, 0.3),
    "eye_inner": (0.5, 0.12),
    "nostril": (2.0, 0.2),
    "lip_corner": (10.0, 0.35),
}
_PATIENCE, _LEASH = np.array([_PARTS[name.partition("_")[2]] for name in TEN_POINTS]).T


class CylinderTracker(TenPointTracker):
    source = Source.CYLINDER
    signals = ("yaw", "pitch", "roll", *STABILISED_SIGNALS)
    _sites: np.ndarray  # in the pixels of the frontal view

    def _begin(self, sighting: Sighting, points: np.ndarray) -> None:
        self._pose = _first_pose(sighting)
        picture = HeadPicture(sighting.frame, self._pose)
        self._references, self._picture_side = [picture.template(self._pose)], max(sighting.frame.size)
        self._place(sighting.frame, picture, points)
        self._first_sites = self._sites
        self._anchors = Anchors(self._view, self._sites, self._sites, _PATIENCE, _LEASH)

    def _resume(self, sighting: Sighting, points: np.ndarray) -> None:
        self._pose = _first_pose(sighting)
        picture = HeadPicture(sighting.frame, self._pose)
        self._reregister(picture, coarse=True)
        self._place(sighting.frame, picture, points)
        self._sites = self._anchors.correct(self._view, self._sites, self._first_sites, 0)

    def _place(self, frame: Frame, picture: HeadPicture, points: np.ndarray) -> None:
        self._time, self._template = frame.time, picture.template(self._pose)
        self._view = picture.unwrap(self._pose, _GRID)
        self._sites = self._pose.unproject(points) * VIEW_EYE_DISTANCE + _EYES + _OFFSETS

    def _step(self, frame: Frame, jump: np.ndarray) -> bool:
        self._pose = replace(self._pose, place=self._pose.place + jump)
        picture = HeadPicture(frame, self._pose)
        self._pose, likeness = picture.register(self._template, self._pose)
        if not likeness > _LOST:
            return False
        self.troubled = likeness < _TROUBLED
        self._reregister(picture, coarse=False)
        self._template = picture.template(self._pose)  # the dynamic template follows changes of light and expression
        if not self.troubled and min(self._pose.angle_to(kept.pose) for kept in self._references) > _NEW_REFERENCE:
            self._references.append(self._template)
        view = picture.unwrap(self._pose, _GRID)
        flowed, _ = checked(self._view, view, self._sites, coarse_flow(self._view, view, self._sites))
        self._sites = self._anchors.correct(view, flowed, self._first_sites, frame.time - self._time)
        self._view, self._time = view, frame.time
        return True

    def _reregister(self, picture: HeadPicture, coarse: bool) -> None:
        """Errors add up from one dynamic template to the next. The stored one of the nearest pose undoes them."""
        nearest = min(self._references, key=lambda kept: self._pose.angle_to(kept.pose))
        pose, likeness = picture.register(nearest, self._pose, coarse)
        self._pose = self._pose.towards(pose, float(np.interp(likeness, _ALIKE, (0, 1))))

    def _state(self) -> tuple[np.ndarray, np.ndarray]:
        stabilised = self._sites - _OFFSETS - _EYES
        points = self._pose.project(on_cylinder(stabilised / VIEW_EYE_DISTANCE))
        rotation = self._pose.rotation_seen_from(self._references[0].pose, self._picture_side)
        return points, np.concatenate([head_angles(rotation[None])[0], stabilised.ravel()])


def _first_pose(sighting: Sighting) -> HeadPose:
    """The paper has a person place the cylinder on a frontal face. Here the mesh places it, on any."""
    average, vertices = mean_face()["vertices"], sighting.mesh.vertices
    skull = average[:, 1] < _ABOVE_MOUTH
    seen, upright = (part - part.mean(axis=0) for part in (vertices[skull], average[skull]))
    left, _, right = np.linalg.svd(seen.T @ upright)
    eyes = vertices[np.ravel(EYE_CORNER_VERTICES), :2].mean(axis=0)
    return HeadPose(left @ right, eyes, sighting.mesh.view.side * VIEW_EYE_DISTANCE / VIEW_SIZE)
