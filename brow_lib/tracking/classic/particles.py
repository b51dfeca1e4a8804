"""Particle filtering with factorized likelihoods (Patras and Pantic 2004), the brow paper's first tracker.

Each point is filtered on its own. Joint samples, drawn from the product of those ten posteriors, are then
reweighted by a prior on the face's shape.
"""

import cmath
from functools import cache

import cv2
import numpy as np

from brow_lib.core.points import TEN_POINTS, mean_shape
from brow_lib.core.tracks import Source
from brow_lib.io.frames import Frame
from brow_lib.tracking.classic.ten_points import TenPointTracker
from brow_lib.tracking.flow import local_contrast, patches, site_offsets
from brow_lib.tracking.mesh import VIEW_EYE_DISTANCE, VIEW_SIZE, Sighting
from brow_lib.tracking.windows import Window, transform, untransform

_PARTICLES, _JOINT_SAMPLES = 150, 600
_RESTING_PARTICLES = 20  # particles that try the resting place anew in every frame
# A template's peak is far narrower than a frame's possible motion, so particles close in on it in layers:
# how far they scatter, in pixels of the view, and the log-likelihood of a unit of correlation.
_LAYERS = ((2.5, 12.0), (0.8, 40.0), (0.3, 150.0))
_DOF, _MAX_T = 4, 8  # the scatter is Student's t with these degrees of freedom, cut off at 8 scales
_SPEED_KEPT = (-0.2, 1.4)  # the range of shares of the last speed
_BLUR = 0.9  # pixels of the view
_DARK_NOISE = 16  # grey levels added before the logarithm, which would magnify the noise of black
_RECENT_WEIGHT = 0.4  # the previous frame's share in a template, which carries a point through wrinkles and turns
_MIN_RELIABLE_MATCH, _MIN_MATCH = 0.7, 0.4  # the points' median correlation with the previous frame
_SITE_OFFSETS = site_offsets(TEN_POINTS)
_VIEW_WEIGHTS = np.array([0.2, 0.1, 0.1, 0.2, 1, 1, 0.7, 0.7, 0.1, 0.1])  # each point's weight in placing the view

# The prior on shape. For each muscle, how it usually moves each part: towards the midline and down, in eye distances.
_MUSCLE_MOTIONS = (
    {"brow_inner": (0, -0.08), "brow_outer": (0, -0.08)},
    {"brow_inner": (0, -0.04)},
    {"brow_inner": (0.05, 0.03), "brow_outer": (0.02, 0.01)},
    {"lip_corner": (-0.1, -0.08), "nostril": (-0.025, -0.02)},
    {"lip_corner": (0.04, 0.08)},
    {"nostril": (0, -0.03)},
)
_ONE_SIDED_SHARE = 0.5  # how much each side acts alone, against both together
_RESIDUAL_SD = 0.02  # eye distances, for each point alone
_TURN_SD, _STRETCH_SD = 0.3, 0.05  # radians of yaw and pitch, and the foreshortening that they bring


class ParticleTracker(TenPointTracker):
    """Particles and sites are in the pixels of an upright view that moves with the points."""

    source = Source.PARTICLES

    def __init__(self, seed: int = 0) -> None:
        super().__init__()
        self._rng = np.random.default_rng(seed)

    def _begin(self, sighting: Sighting, points: np.ndarray) -> None:
        self._place(sighting, points)
        self._first_sites = self._sites
        self._first = self._recent = patches(self._texture(sighting.frame), self._sites)

    def _resume(self, sighting: Sighting, points: np.ndarray) -> None:
        self._place(sighting, points)
        self._recent = self._first
        self._filter(self._texture(sighting.frame))

    def _place(self, sighting: Sighting, points: np.ndarray) -> None:
        self._view, self._velocity = sighting.mesh.view, np.zeros((10, 2))
        self._sites = untransform(points, sighting.matrix) + _SITE_OFFSETS
        self._particles = self._sites[:, None].repeat(_PARTICLES, axis=1)

    def _step(self, frame: Frame, jump: np.ndarray) -> bool:
        self._move_view()
        if jump.any():
            self._view, self._velocity = self._view.shifted(jump), np.zeros((10, 2))
        before = self._sites
        # Each particle carries on at its own share of the last speed, since a movement may stop at any frame.
        self._particles += self._rng.uniform(*_SPEED_KEPT, (10, _PARTICLES, 1)) * self._velocity[:, None]
        self._particles[:, :_RESTING_PARTICLES] = self._first_sites[:, None]
        similarity = self._filter(self._texture(frame))
        self._velocity, self.needs_key_frame = self._sites - before, similarity < _MIN_RELIABLE_MATCH
        return similarity > _MIN_MATCH

    def _state(self) -> tuple[np.ndarray, np.ndarray]:
        return transform(self._sites - _SITE_OFFSETS, self._view.matrix(VIEW_SIZE)), np.zeros(0)

    def _texture(self, frame: Frame) -> np.ndarray:
        """Correlation ignores the gain already, and flow's `texture` would flatten the corners that it holds on to."""
        view = self._view.grey(frame, VIEW_SIZE)
        contrast = local_contrast(np.log(view.astype(np.float32) + _DARK_NOISE), view)
        return cv2.GaussianBlur(contrast, (5, 5), _BLUR)

    def _filter(self, view: np.ndarray) -> float:
        """Update the particles and the sites. Gives the sites' median similarity to the previous frame's."""
        particles = self._particles
        # The better of two templates counts, so that a point which has slipped can return to its first patch.
        templates = np.stack([self._first, (1 - _RECENT_WEIGHT) * self._first + _RECENT_WEIGHT * self._recent], axis=2)
        for scatter, sharpness in _LAYERS:
            particles = particles + scatter * self._rng.standard_t(_DOF, particles.shape).clip(-_MAX_T, _MAX_T)
            seen = patches(view, particles.reshape(-1, 2)).reshape(10, _PARTICLES, -1)
            drawn = self._resample(sharpness * (seen @ templates).max(axis=2), _JOINT_SAMPLES)
            joint = np.take_along_axis(particles, drawn[..., None], axis=1)
            prior = shape_log_prior(joint.transpose(1, 0, 2) - self._first_sites)
            particles = joint[:, self._resample(prior[None] * sharpness / _LAYERS[-1][1], _PARTICLES)[0]]
        self._particles, self._sites = particles, particles.mean(axis=1)
        before, self._recent = self._recent, patches(view, self._sites)
        return float(np.median((before * self._recent).sum(axis=1)))

    def _resample(self, log_weights: np.ndarray, count: int) -> np.ndarray:
        """For each row, `count` indices by systematic resampling, shuffled so that the rows are independent."""
        total = np.exp(log_weights - log_weights.max(axis=1, keepdims=True), dtype=float).cumsum(axis=1)
        marks = (np.arange(count) + self._rng.random()) / count
        return self._rng.permuted(np.array([row.searchsorted(marks * row[-1]) for row in total]), axis=1)

    def _move_view(self) -> None:
        """Shift, turn and scale the view so that the sites lie as near as they can to their first places."""
        weights = _VIEW_WEIGHTS / _VIEW_WEIGHTS.sum()
        middle = (VIEW_SIZE - 1) / 2
        first, now = ((sites - middle) @ (1, 1j) for sites in (self._first_sites, self._sites))
        centred = first - weights @ first
        # Followed gradually: a quick change of scale is likelier to be an expression or noise than the head.
        turn = ((weights * centred.conj()) @ now / (weights @ np.abs(centred) ** 2)) ** 0.5
        shift = weights @ (now - turn * first)
        before = self._view.matrix(VIEW_SIZE)
        x, y = transform(np.array([shift.real, shift.imag]) + middle, before)
        self._view = Window(x, y, self._view.side * abs(turn), self._view.angle + cmath.phase(turn))
        after = self._view.matrix(VIEW_SIZE)
        self._sites, self._particles = (
            untransform(transform(points, before), after) for points in (self._sites, self._particles)
        )


def shape_log_prior(displacements: np.ndarray) -> np.ndarray:
    """The log prior on shape: how likely the ten points are to move together in this way.

    `displacements` are (samples, 10, 2), from the first frame, in the pixels of the upright view.
    """
    return -(((displacements.reshape(len(displacements), -1) @ _whitening()) ** 2).sum(axis=1)) / 2


@cache
def _whitening() -> np.ndarray:
    x, y, z = mean_shape(TEN_POINTS).T
    zero, one = np.zeros(10), np.ones(10)
    free = [(one, zero), (zero, one), (x, y), (-y, x)]  # place, size and roll
    posed = [(_TURN_SD * z, zero), (zero, _TURN_SD * z), (_STRETCH_SD * x, zero), (zero, _STRETCH_SD * y)]
    modes = [np.column_stack(mode) for mode in free + posed]
    right = np.array([[name.startswith("right")] for name in TEN_POINTS])
    for action in _MUSCLE_MOTIONS:
        motion = np.array([action.get(name.partition("_")[2], (0, 0)) for name in TEN_POINTS])
        motion = np.where(right, motion, motion * (-1, 1))
        modes += [motion, _ONE_SIDED_SHARE * motion * right, _ONE_SIDED_SHARE * motion * ~right]
    flat = np.reshape(modes, (len(modes), -1))
    return np.linalg.cholesky(np.linalg.inv(flat.T @ flat + _RESIDUAL_SD**2 * np.eye(20))) / VIEW_EYE_DISTANCE
