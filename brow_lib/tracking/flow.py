"""Lucas-Kanade flow between two upright views of a face, and the anchors that keep it from drifting.

Flow follows a small patch for each point. The patch's centre, its "site", keeps a fixed offset from the point.
"""

from collections.abc import Iterable

import cv2
import numpy as np

from brow_lib.tracking.mesh import LOG_BRIGHTNESS, VIEW_EYE_DISTANCE

PATCH_SIZE = 16  # pixels of the view: about 0.3 eye distances, which keeps a brow's patch off the eyelid
_PATCH_GRID = np.stack(np.meshgrid(*[np.linspace(-7, 7, 8, dtype=np.float32)] * 2)).reshape(2, 1, -1)
# From a point to its site: towards the midline and upwards, in eye distances. This keeps a patch off the hair, and off
# the eyelids and the skin above them, which stretches in a raise.
_SITE_OFFSETS = {
    "brow_outer": (0.08, 0.10),
    "brow_inner": (-0.02, 0.11),
    "brow_middle": (0.0, 0.06),
    "eye_inner": (0.07, 0.0),
    "eye_outer": (-0.06, 0.0),
}

_LOG_TABLE = np.rint((LOG_BRIGHTNESS - LOG_BRIGHTNESS[0]) * 64).astype(np.uint8)
_SURROUND = (17, 17)  # pixels against whose mean a pixel's contrast is taken
_GAIN, _NO_CONTRAST = 3, 128  # spread a face's contrast over 8 bits
_BACKDROP_SPREAD = 5  # grey levels that compression adds to a plain backdrop
_MASK_KERNEL = np.ones((5, 5), np.uint8)

_STOP_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.02)
_PYRAMID_LEVELS, _MAX_SMALL_STEP = 2, 2.0  # halvings of the view; a step of up to this many pixels needs none
_MAX_ROUND_TRIP_ERROR = 0.5  # pixels by which flow forwards and back may miss its start
_MIN_MATCH, _FULL_MATCH = 0.65, 0.9  # correlations with the first view's patch, at which its weight is 0 and 1
_MIN_RETRY_GAIN = 0.1  # correlation by which a second match must beat the first


def site_offsets(names: Iterable[str]) -> np.ndarray:
    """From each point to its site, in the pixels of the upright view."""
    offsets = []
    for side, _, part in (name.partition("_") for name in names):
        inwards, upwards = _SITE_OFFSETS.get(part, (0.0, 0.0))
        offsets.append((inwards if side == "right" else -inwards, -upwards))
    return np.array(offsets) * VIEW_EYE_DISTANCE


def texture(view: np.ndarray) -> np.ndarray:
    """The view's local contrast: flow assumes constant brightness, which light and shadow do not give."""
    log = cv2.LUT(view, _LOG_TABLE)
    backdrop = _plain_backdrop(view)
    if backdrop is None:
        return cv2.addWeighted(log, _GAIN, cv2.blur(log, _SURROUND), -_GAIN, _NO_CONTRAST)
    # A plain backdrop, as round a masked face, has an edge that would hold nearby brows still.
    plain = cv2.inRange(view, (backdrop - _BACKDROP_SPREAD,), (backdrop + _BACKDROP_SPREAD,))
    face = cv2.bitwise_not(cv2.dilate(cv2.erode(plain, _MASK_KERNEL), _MASK_KERNEL, iterations=2))
    log = cv2.bitwise_and(log, face)
    total, share = (cv2.boxFilter(part, cv2.CV_32F, _SURROUND) for part in (log, face))
    surround = cv2.convertScaleAbs(total / (share + 1e-3), alpha=255)
    return cv2.addWeighted(log, _GAIN, cv2.bitwise_and(surround, face), -_GAIN, _NO_CONTRAST)


def flow(before: np.ndarray, after: np.ndarray, points: np.ndarray, guess: np.ndarray, levels: int) -> np.ndarray:
    """Where the patches about `points` went, searching from `guess`. NaN for a patch without texture."""
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        points.astype(np.float32),
        guess.astype(np.float32),
        winSize=(PATCH_SIZE, PATCH_SIZE),
        maxLevel=levels,
        criteria=_STOP_CRITERIA,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    return np.where(found, moved, np.nan)


def coarse_flow(before: np.ndarray, after: np.ndarray, points: np.ndarray, shift: np.ndarray | float = 0) -> np.ndarray:
    """Flow from one frame to the next, to which the head is expected to have moved by `shift`."""
    return flow(before, after, points, points + shift, _PYRAMID_LEVELS)


def check_round_trip(
    before: np.ndarray, after: np.ndarray, points: np.ndarray, moved: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The `moved` points, and whether flow backwards returns each to its start. Failures take the median step."""
    if np.abs(moved - points).max() < _MAX_ROUND_TRIP_ERROR:  # too short a step to go astray
        return moved, np.ones(len(points), bool)
    reached = np.where(np.isnan(moved), points, moved)
    steps = reached - points
    large = np.abs(steps).max() > _MAX_SMALL_STEP
    guess = reached - np.median(steps, axis=0) if large else reached
    returned = flow(after, before, reached, guess, _PYRAMID_LEVELS if large else 0)
    reliable = (np.abs(returned - points).max(axis=1) < _MAX_ROUND_TRIP_ERROR) & ~np.isnan(moved[:, 0])
    if not reliable.all():
        reached[~reliable] = points[~reliable] + (np.median(steps[reliable], axis=0) if reliable.any() else 0)
    return reached, reliable


def patches(picture: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The patch about each point as a row of mean 0 and length 1, so that products are correlations."""
    x, y = points.T.astype(np.float32)[:, :, None] + _PATCH_GRID
    rows = cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).astype(np.float32)
    rows -= rows.sum(axis=1, keepdims=True) / rows.shape[1]
    return rows / (np.sqrt((rows * rows).sum(axis=1, keepdims=True)) + 1e-3)


class Anchors:
    """Keeps flow from drifting or slipping, without losing the motion that the mesh cannot see.

    The mesh follows almost none of a frown, so it cannot simply pull the points to itself. The face's first view is the
    better anchor, and the mesh takes over only as far as a patch no longer looks as it did there.

    Positions are in the pixels of the upright view. Each point has a `time_constant`, the seconds over which it gives
    way to the mesh while unmatched, and a `max_distance` from where the mesh puts it, in eye distances.
    """

    def __init__(
        self,
        view: np.ndarray,
        points: np.ndarray,
        mesh: np.ndarray,
        time_constant: np.ndarray,
        max_distance: np.ndarray,
    ) -> None:
        self._view, self._points, self._patches = view, points, patches(view, points)
        self._from_mesh = points - mesh
        self._time_constant, self._max_distance = time_constant, max_distance * VIEW_EYE_DISTANCE

    def expected(self, mesh: np.ndarray) -> np.ndarray:
        return mesh + self._from_mesh

    def correct(self, view: np.ndarray, points: np.ndarray, mesh: np.ndarray, elapsed: float) -> np.ndarray:
        """The flowed `points`, moved to the first view's patches where those match, and else towards the mesh."""
        expected = self.expected(mesh)
        matched, similarity = self._match(view, points, expected)
        if similarity.min() < _MIN_MATCH:  # a point may have slipped, so search from the mesh's estimate too
            retried, retried_similarity = self._match(view, expected, expected)
            better = retried_similarity > similarity + _MIN_RETRY_GAIN
            matched[better], similarity[better] = retried[better], retried_similarity[better]
        match_weight = ((similarity - _MIN_MATCH) / (_FULL_MATCH - _MIN_MATCH)).clip(0, 1)[:, None]
        to_first_view = match_weight**2 * (matched - points)
        mesh_weight = 1 - np.exp(-elapsed / self._time_constant)[:, None]
        to_mesh = (1 - match_weight) * mesh_weight * (expected - points)
        away = points + to_first_view + to_mesh - expected
        shrinkage = np.minimum(1, self._max_distance / (np.hypot(*away.T) + 1e-6))
        return expected + away * shrinkage[:, None]

    def _match(self, view: np.ndarray, guess: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        matched = flow(self._view, view, self._points, guess, levels=0)
        near = np.hypot(*(matched - expected).T) < self._max_distance
        matched = np.where(near[:, None], matched, guess)
        return matched, near * (patches(view, matched) * self._patches).sum(axis=1)


def _plain_backdrop(view: np.ndarray) -> int | None:
    """The grey level that three of the view's corners share, if they do."""
    darkest, second, third, lightest = sorted(map(view.item, (0, 0, -1, -1), (0, -1, 0, -1)))
    return second if third - darkest <= 1 or lightest - second <= 1 else None
