"""The brow paper's second tracker: a cylinder follows the head, and flow follows the points in its frontal view.

The cylinder's six degrees of freedom are fitted as in Xiao et al. (2003). Places on the head are in eye distances about
the middle of the eyes: x to the subject's left, y down, z backwards.
"""

from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from brow_lib.core.points import EYE_CORNER_VERTICES, STABILISED_SIGNALS, TEN_POINTS, mean_face
from brow_lib.core.pose import head_angles
from brow_lib.core.tracks import Source
from brow_lib.io.frames import Frame
from brow_lib.tracking.classic.ten_points import TenPointTracker
from brow_lib.tracking.flow import check_round_trip, coarse_flow, flow, patches, site_offsets, texture
from brow_lib.tracking.mesh import VIEW_EYE_DISTANCE, VIEW_SIZE, Sighting
from brow_lib.tracking.windows import Window, untransform

_RADIUS, _FRONT, _LEAN = 1.0, -0.31, -0.02  # the cylinder: a least-squares fit to the average face, less its nose
_MAX_CURVED_X = 0.95  # of the radius; beyond it the cylinder would be seen edge on
_PERSPECTIVE = 0.08  # one over the camera's distance, which no video states; this is about 80 cm
_SPACING = 0.04  # between the template's places
_MID_FACE, _PICTURE_SIDE = np.array([0, 0.45, 0]), 3.4  # the part of a frame that is looked at
_UNPROJECT_STEPS, _UNPROJECT_DAMPING = 30, 0.7

# Fitting the pose.
_SKIN_WEIGHTS = {"nose": 0.15, "expressive": 0.3}  # in the fit, against 1 for skin that moves only with the skull
_ABOVE_MOUTH = 0.7  # eye distances below the eyes; the jaw is left out of the first pose
_OUTLIER_SCALE = 3  # median errors at which a place has half its weight
_DAMPING = 1e-4  # Levenberg's, as a share of the curvature
_MAX_STEP, _MIN_STEP = 0.15, 5e-4  # radians, eye distances and log scale
_BLURS = (3.0, 1.0)  # pixels of the view, coarse and then fine
_MAX_ITERATIONS = 6
_MIN_MATCH, _MIN_RELIABLE_MATCH = 0.4, 0.75  # correlations with the previous frame
_MIN_REFERENCE_ANGLE = 12.0  # degrees from every stored pose
_REFERENCE_MATCH_RANGE = (0.5, 0.95)  # correlations with a stored template, over which its weight goes from 0 to 1

_VIEW_ORIGIN = np.array([0.5, 0.35]) * (VIEW_SIZE - 1)  # the middle of the eyes, in the frontal view
_VIEW_PIXELS = np.dstack(np.meshgrid(np.arange(VIEW_SIZE), np.arange(VIEW_SIZE)))
_ANCHOR_MATCH_RANGE = (0.65, 0.9)  # correlations with the first view's patch, over which its weight goes from 0 to 1
_MIN_RETRY_GAIN = 0.1  # correlation by which a second match must beat the first
_SITE_OFFSETS = site_offsets(TEN_POINTS)
# In the frontal view a point at rest stays put, so its first place is its anchor (see `Anchors`).
# For each part: its time constant in seconds, and its maximum distance in eye distances.
_PARTS = {
    "brow_outer": (10.0, 0.3),
    "brow_inner": (10.0, 0.3),
    "eye_inner": (0.5, 0.12),
    "nostril": (2.0, 0.2),
    "lip_corner": (10.0, 0.35),
}
_TIME_CONSTANT, _MAX_DISTANCE = np.array([_PARTS[name.partition("_")[2]] for name in TEN_POINTS]).T


def on_cylinder(places: np.ndarray) -> np.ndarray:
    """Adds z to x and y. Past the cylinder's sides, where it would be edge on, the surface goes on flat."""
    depth = _FRONT + _RADIUS - np.sqrt(_RADIUS**2 - np.minimum(places[..., :1] ** 2, (_MAX_CURVED_X * _RADIUS) ** 2))
    return np.concatenate([places, depth + _LEAN * places[..., 1:2]], axis=-1)


_VIEW_GRID = on_cylinder((_VIEW_PIXELS - _VIEW_ORIGIN) / VIEW_EYE_DISTANCE)


@dataclass(frozen=True)
class HeadPose:
    rotation: np.ndarray
    place: np.ndarray  # of the middle of the eyes, in the picture
    scale: float  # pixels to an eye distance, which stands for the head's distance

    def project(self, places: np.ndarray) -> np.ndarray:
        turned = places @ self.rotation.T
        return self.place + self.scale * turned[..., :2] / (1 + _PERSPECTIVE * turned[..., 2:])

    def unproject(self, points: np.ndarray) -> np.ndarray:
        """The x and y on the cylinder of points in the picture."""
        places = (points - self.place) / self.scale @ self.rotation[:2, :2]
        for _ in range(_UNPROJECT_STEPS):
            miss = points - self.project(on_cylinder(places))
            places += _UNPROJECT_DAMPING * miss / self.scale @ self.rotation[:2, :2]
        return places

    def stepped(self, step: np.ndarray) -> "HeadPose":
        """After a turn (a rotation vector), a shift in eye distances, and a change of log scale."""
        turn, shift, growth = Rotation.from_rotvec(step[:3]).as_matrix(), self.scale * step[3:5], np.exp(step[5])
        return HeadPose(turn @ self.rotation, self.place + shift, self.scale * growth)

    def towards(self, other: "HeadPose", share: float) -> "HeadPose":
        turn = Rotation.from_matrix(other.rotation @ self.rotation.T).as_rotvec()
        place, scale = self.place + share * (other.place - self.place), self.scale + share * (other.scale - self.scale)
        return HeadPose(Rotation.from_rotvec(share * turn).as_matrix() @ self.rotation, place, scale)

    def rotation_seen_from(self, first: "HeadPose", picture_side: int) -> np.ndarray:
        """A head that moves across the picture is seen from another side without turning. This takes that out."""
        x, y = (self.place - first.place) / max(first.scale / _PERSPECTIVE, picture_side)
        return Rotation.from_rotvec(np.arctan([-y, x, 0])).as_matrix() @ self.rotation

    def angle_to(self, other: "HeadPose") -> float:
        """In degrees, but for roll, which changes nothing on the template."""
        return float(np.degrees(np.arccos(min(1.0, self.rotation[2] @ other.rotation[2]))))


@dataclass(frozen=True)
class Template:
    pose: HeadPose  # in which it was seen
    levels: list[np.ndarray]


class HeadPicture:
    """The part of a frame about a head, as local contrast with its slopes at each of `_BLURS`."""

    def __init__(self, frame: Frame, near: HeadPose) -> None:
        x, y = near.project(_MID_FACE)
        window = Window(x, y, _PICTURE_SIDE * near.scale, float(np.arctan2(near.rotation[1, 0], near.rotation[0, 0])))
        self._matrix, self._contrast = window.matrix(VIEW_SIZE), texture(window.grey(frame, VIEW_SIZE))
        self._levels = []
        for blur in _BLURS:
            level = cv2.GaussianBlur(self._contrast.astype(np.float32), (0, 0), blur)
            self._levels.append(cv2.merge([level, *(cv2.Sobel(level, -1, *axis) / 8 for axis in ((1, 0), (0, 1)))]))

    def unwrap(self, pose: HeadPose, places: np.ndarray) -> np.ndarray:
        """The picture at a grid of places on the head."""
        return self._read(self._contrast, pose.project(places))

    def template(self, pose: HeadPose) -> Template:
        return Template(pose, [self._sample(level, pose)[:, 0] for level in range(len(_BLURS))])

    def register(self, template: Template, pose: HeadPose, coarse: bool = True) -> tuple[HeadPose, float]:
        """The pose, from a guess, that best lays the template on this picture, and their correlation there."""
        _, normals, rigidity = _surface()
        # A place counts by how squarely both pictures see it.
        seen = rigidity * (-normals @ pose.rotation[2]).clip(0) * (-normals @ template.pose.rotation[2]).clip(0)
        for level in range(0 if coarse else 1, len(_BLURS)):
            for _ in range(_MAX_ITERATIONS):
                sampled = self._sample(level, pose)
                step = self._gauss_newton_step(sampled, template.levels[level], pose, seen)
                pose = pose.stepped(step)
                if np.abs(step).max() < _MIN_STEP * _BLURS[level] ** 2:
                    break
        spread = np.cov(sampled[:, 0], template.levels[-1], aweights=seen + 1e-9)
        return pose, float(spread[0, 1] / np.sqrt(spread[0, 0] * spread[1, 1] + 1e-9))

    def _gauss_newton_step(
        self, sampled: np.ndarray, wanted: np.ndarray, pose: HeadPose, seen: np.ndarray
    ) -> np.ndarray:
        """Iteratively reweighted: what moves by itself, or covers the face, has a large error and little weight."""
        error = wanted - sampled[:, 0]
        weights = seen / (1 + (error / (_OUTLIER_SCALE * np.median(np.abs(error)) + 1)) ** 2)
        x, y, z = pose.rotation @ _surface()[0].T
        across, down = pose.scale * (sampled[:, 1:] @ np.linalg.inv(self._matrix[:, :2])).T
        outwards = across * x + down * y
        deeper = -_PERSPECTIVE * outwards
        slopes = np.array(
            [deeper * y - down * z, across * z - deeper * x, down * x - across * y, across, down, outwards]
        )
        curvature = (slopes * weights) @ slopes.T
        damped = curvature + (_DAMPING * curvature.trace() + 1) * np.eye(6)
        return np.linalg.solve(damped, slopes @ (weights * error)).clip(-_MAX_STEP, _MAX_STEP)

    def _sample(self, level: int, pose: HeadPose) -> np.ndarray:
        return self._read(self._levels[level], pose.project(_surface()[0])[None])[0]

    def _read(self, picture: np.ndarray, points: np.ndarray) -> np.ndarray:
        x, y = np.moveaxis(untransform(points, self._matrix).astype(np.float32), -1, 0)
        return cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


class Anchors:
    """Keeps flow in the frontal view from drifting, by the first view's patches and each point's first place."""

    def __init__(self, view: np.ndarray, sites: np.ndarray) -> None:
        self._view, self._sites, self._patches = view, sites, patches(view, sites)

    def correct(self, view: np.ndarray, sites: np.ndarray, elapsed: float) -> np.ndarray:
        """The flowed `sites`, moved to the first view's patches where those match, and else back a little."""
        matched, similarity = self._match(view, sites)
        if similarity.min() < _ANCHOR_MATCH_RANGE[0]:  # a point may have slipped, so search from its first place too
            retried, retried_similarity = self._match(view, self._sites)
            better = retried_similarity > similarity + _MIN_RETRY_GAIN
            matched[better], similarity[better] = retried[better], retried_similarity[better]
        match_weight = np.interp(similarity, _ANCHOR_MATCH_RANGE, (0, 1))[:, None]
        place_weight = (1 - match_weight) * (1 - np.exp(-elapsed / _TIME_CONSTANT)[:, None])
        away = (1 - place_weight) * (sites - self._sites) + match_weight**2 * (matched - sites)
        shrinkage = np.minimum(1, _MAX_DISTANCE * VIEW_EYE_DISTANCE / (np.hypot(*away.T) + 1e-6))
        return self._sites + away * shrinkage[:, None]

    def _match(self, view: np.ndarray, guess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        matched = flow(self._view, view, self._sites, guess, levels=0)
        near = np.hypot(*(matched - self._sites).T) < _MAX_DISTANCE * VIEW_EYE_DISTANCE
        matched = np.where(near[:, None], matched, guess)
        return matched, near * (patches(view, matched) * self._patches).sum(axis=1)


class CylinderTracker(TenPointTracker):
    source = Source.CYLINDER
    signals = ("yaw", "pitch", "roll", *STABILISED_SIGNALS)
    _sites: np.ndarray  # in the pixels of the frontal view

    def _begin(self, sighting: Sighting, points: np.ndarray) -> None:
        self._pose = _first_pose(sighting)
        picture = HeadPicture(sighting.frame, self._pose)
        self._references, self._picture_side = [picture.template(self._pose)], max(sighting.frame.size)
        self._place(sighting.frame, picture, points)
        self._anchors = Anchors(self._view, self._sites)

    def _resume(self, sighting: Sighting, points: np.ndarray) -> None:
        self._pose = _first_pose(sighting)
        picture = HeadPicture(sighting.frame, self._pose)
        self._reregister(picture, coarse=True)
        self._place(sighting.frame, picture, points)
        self._sites = self._anchors.correct(self._view, self._sites, 0)

    def _place(self, frame: Frame, picture: HeadPicture, points: np.ndarray) -> None:
        self._time, self._template = frame.time, picture.template(self._pose)
        self._view = picture.unwrap(self._pose, _VIEW_GRID)
        self._sites = self._pose.unproject(points) * VIEW_EYE_DISTANCE + _VIEW_ORIGIN + _SITE_OFFSETS

    def _step(self, frame: Frame, jump: np.ndarray) -> bool:
        self._pose = replace(self._pose, place=self._pose.place + jump)
        picture = HeadPicture(frame, self._pose)
        self._pose, similarity = picture.register(self._template, self._pose)
        if not similarity > _MIN_MATCH:
            return False
        self.needs_key_frame = similarity < _MIN_RELIABLE_MATCH
        self._reregister(picture, coarse=False)
        self._template = picture.template(self._pose)  # the dynamic template follows changes of light and expression
        if (
            not self.needs_key_frame
            and min(self._pose.angle_to(stored.pose) for stored in self._references) > _MIN_REFERENCE_ANGLE
        ):
            self._references.append(self._template)
        view = picture.unwrap(self._pose, _VIEW_GRID)
        flowed, _ = check_round_trip(self._view, view, self._sites, coarse_flow(self._view, view, self._sites))
        self._sites = self._anchors.correct(view, flowed, frame.time - self._time)
        self._view, self._time = view, frame.time
        return True

    def _reregister(self, picture: HeadPicture, coarse: bool) -> None:
        """Errors add up from one dynamic template to the next. The stored one of the nearest pose undoes them."""
        nearest = min(self._references, key=lambda stored: self._pose.angle_to(stored.pose))
        pose, similarity = picture.register(nearest, self._pose, coarse)
        self._pose = self._pose.towards(pose, float(np.interp(similarity, _REFERENCE_MATCH_RANGE, (0, 1))))

    def _state(self) -> tuple[np.ndarray, np.ndarray]:
        stabilised = self._sites - _SITE_OFFSETS - _VIEW_ORIGIN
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


@cache
def _surface() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The template's places, their outward normals, and how far each can be trusted to move with the skull."""
    x, y = np.mgrid[-1:1.001:_SPACING, -0.6:1.5:_SPACING].reshape(2, -1)
    # The outlines are drawn on the average face.
    half_width = 0.85 - 0.45 * (y - 0.6).clip(0) ** 2  # narrowing from the nose to the chin
    places = on_cylinder(np.column_stack([x, y])[np.abs(x) < half_width])
    x, y, z = places.T
    normals = np.column_stack([x, np.zeros_like(y), z - _FRONT - _RADIUS]) / _RADIUS
    brows, mouth, eyes = y < -0.12, y > 0.85, np.hypot(np.abs(x) - 0.5, 1.5 * y) < 0.2
    expressive = brows | mouth | eyes
    nose = (y > 0.1) & (y < 0.7) & (np.abs(x) < 0.12 + 0.25 * y)  # it stands far off the cylinder
    return places, normals, np.select([nose, expressive], [_SKIN_WEIGHTS["nose"], _SKIN_WEIGHTS["expressive"]], 1.0)
