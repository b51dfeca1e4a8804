"""Lucas-Kanade flow between two upright views of a face.

Flow follows a small patch for each point. The patch's centre, its "site", keeps a fixed offset from the point.
"""

from collections.abc import Iterable

import cv2
import numpy as np

from brow_lib.tracking.mesh import VIEW_EYE_DISTANCE, VIEW_SIZE

PATCH_SIZE = 16  # pixels of the view: about 0.3 eye distances, which keeps a brow's patch off the eyelid
_PATCH_GRID = np.stack(np.meshgrid(*[np.linspace(-7, 7, 8, dtype=np.float32)] * 2)).reshape(2, 1, -1)
# From a point to its site: towards the midline and upwards, in eye distances. This keeps a patch off the hair, and off
# the eyelids and the skin above them, which stretches in a raise.
_SITE_OFFSETS = {
    "brow_outer": (0.08, 0.10),
    "brow_inner": (-0.02, 0.11),
    "brow_middle": (0.0, 0.06),
    "eye_inner": (0.05, -0.07),
    "eye_outer": (-0.05, -0.08),
    "bridge": (0.0, -0.1),
    "tip": (0.0, -0.1),
}

_SURROUND = (17, 17)  # pixels against whose mean a pixel's contrast is taken
_GAIN, _NO_CONTRAST = 48, 128  # spread a face's contrast over 8 bits
_MID_FACE = np.s_[VIEW_SIZE // 5 : 4 * VIEW_SIZE // 5, VIEW_SIZE // 4 : 3 * VIEW_SIZE // 4]
_BACKDROP_SPREAD = 5  # grey levels that compression adds to a plain backdrop
_MASK_KERNEL = np.ones((5, 5), np.uint8)

_STOP_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.02)
_PYRAMID_LEVELS, _MAX_SMALL_STEP = 2, 2.0  # halvings of the view; a step of up to this many pixels needs none
_MAX_ROUND_TRIP_ERROR = 0.5  # pixels by which flow forwards and back may miss its start


def site_offsets(names: Iterable[str]) -> np.ndarray:
    """From each point to its site, in the pixels of the upright view."""
    offsets = []
    for side, _, part in (name.partition("_") for name in names):
        inwards, upwards = _SITE_OFFSETS.get(part, (0.0, 0.0))
        offsets.append((inwards if side == "right" else -inwards, -upwards))
    return np.array(offsets) * VIEW_EYE_DISTANCE


def texture(view: np.ndarray) -> np.ndarray:
    """Each pixel's contrast with its surround, over the contrast that is usual there.

    Flow assumes constant brightness. This is the same whatever the light adds to the picture, or multiplies it by.
    """
    contrast = local_contrast(view.astype(np.float32), view)
    usual = cv2.blur(np.abs(contrast), _SURROUND)
    usual += cv2.mean(usual[_MID_FACE])[0] + 1e-3  # so that the noise of plain skin is not made into texture
    contrast /= usual
    return cv2.addWeighted(contrast, _GAIN, usual, 0, _NO_CONTRAST, dtype=cv2.CV_8U)


def local_contrast(values: np.ndarray, view: np.ndarray) -> np.ndarray:
    """Each of the view's `values` less the mean of its surround."""
    if (backdrop := _plain_backdrop(view)) is None:
        return values - cv2.blur(values, _SURROUND)
    # A plain backdrop, as round a masked face, has an edge that would hold nearby brows still.
    plain = cv2.inRange(view, (backdrop - _BACKDROP_SPREAD,), (backdrop + _BACKDROP_SPREAD,))
    face = (cv2.dilate(cv2.erode(plain, _MASK_KERNEL), _MASK_KERNEL, iterations=2) == 0).astype(np.float32)
    return face * (values - cv2.blur(face * values, _SURROUND) / (cv2.blur(face, _SURROUND) + 1e-3))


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


def _plain_backdrop(view: np.ndarray) -> int | None:
    """The grey level that three of the view's corners share, if they do."""
    darkest, second, third, lightest = sorted(map(view.item, (0, 0, -1, -1), (0, -1, 0, -1)))
    return second if third - darkest <= 1 or lightest - second <= 1 else None
