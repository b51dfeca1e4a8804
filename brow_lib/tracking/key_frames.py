"""The default tracker's rows: what the networks see in each key frame, joined to what flow has followed between.

Following the face needs none of this, so it can be done on another core, a few key frames behind.
"""

from array import array
from dataclasses import dataclass, field

import numpy as np

from brow_lib.core.points import both
from brow_lib.tracking.appearance import (
    APPEARANCE_SIGNALS,
    SKIN_SIGNALS,
    apply_head,
    measure_skin,
    read_sites,
    shipped_head,
    with_outside_covered,
)
from brow_lib.tracking.drift import OffsetSolver
from brow_lib.tracking.eyes import GAZE_SIGNALS, LIDS, measure_eyes
from brow_lib.tracking.lips import parted_logits
from brow_lib.tracking.mesh import VIEW_EYE_DISTANCE, Sighting
from brow_lib.tracking.picture import PICTURE_SIGNALS, measure_picture
from brow_lib.tracking.sites import (
    HEAD_MEAN,
    POINTS,
    SITE_INDICES,
    SITE_REGIONS,
    SITE_TIME_CONSTANTS,
    SITES,
    HeadMotion,
    as_complex,
    as_places,
    indices_of,
)
from brow_lib.tracking.windows import transform, untransform

OPENING_SIGNALS = ("eye_opening", "mouth_opening")
SIGNALS = (
    *("yaw", "pitch", "roll", *GAZE_SIGNALS, *SKIN_SIGNALS),
    *(*APPEARANCE_SIGNALS, *PICTURE_SIGNALS, *OPENING_SIGNALS),
)

_LID_INDICES, _IS_SITE = indices_of(*LIDS), np.isin(POINTS, SITES)
_GAP_TOPS = indices_of(*both("upper_lid"), "upper_lip_inner")
_GAP_BOTTOMS = indices_of(*both("lower_lid"), "lower_lip_inner")
_COVER_COLUMNS = [APPEARANCE_SIGNALS.index(f"{region}_covered") for region in SITE_REGIONS]
_PARTED_COLUMN = 3 * len(POINTS) + SIGNALS.index("AU25_appearance")
_HEAD_SHARE = 0.3  # of AU25's appearance. The two together rank best, but the head errs more on full lips
_MIN_COVERED_LOGIT = -2.0  # a clear face gives about -10
_PICTURE_INTERVAL = 0.25  # seconds between measures of the picture's quality, which changes slowly


@dataclass
class KeyFrame:
    """A key frame, and the frames through which flow has since gone on from it. Places are in its upright view."""

    sighting: Sighting
    view: np.ndarray  # as local contrast
    sites: np.ndarray
    patches: np.ndarray  # of the eyes and the mouth
    still_until: float  # the latest time at which the face was found unchanged
    lips: list[np.ndarray]  # its own patch of them, and each step's
    # For each frame: its time, its sites, and by how many pixels the eyes and the mouth have opened since the last.
    steps: list[tuple[float, np.ndarray, tuple[float, float]]] = field(default_factory=list)


@dataclass(frozen=True)
class _Measures:
    """Of one key frame."""

    points: np.ndarray  # in the picture, with depth
    signals: np.ndarray  # all but the openings
    openings: np.ndarray  # in eye distances


class KeyFrames:
    """Call `rows` for each key frame, in order."""

    _measures: _Measures  # of the latest
    _picture: np.ndarray  # its `PICTURE_SIGNALS`
    _picture_due: float

    def __init__(self) -> None:
        self.placing: np.ndarray | None = None  # from the mesh's points to those that a user or a detector gave
        self._solver = OffsetSolver(SITE_TIME_CONSTANTS)
        self._excess = 0.0
        self._view_to_picture = array("d")  # for each key frame, 2 x 2
        self._key_rows = array("q")  # its place among all the rows

    def rows(self, before: KeyFrame | None, key: KeyFrame) -> np.ndarray:
        """A row for each frame after `before`, up to `key`. At the start of a stretch there is only the key frame's.

        The rows pass through the mesh's points at each key frame. `move_to_skin` corrects that.
        """
        sighting = key.sighting
        at_sites = read_sites(sighting.mesh)
        appearance = with_outside_covered(apply_head(shipped_head(), *at_sites), sighting)
        arrived = None
        if before:
            arrived = untransform(transform(before.steps[-1][1], before.sighting.matrix), sighting.matrix)
        covered = appearance[_COVER_COLUMNS] > _MIN_COVERED_LOGIT
        self._solver.add(sighting.frame.time, key.view, key.sites, arrived, covered)
        later = self._measure(sighting, at_sites, appearance, is_first=before is None)
        if before:
            rows = _rows_between(before, self._measures, later)
        else:
            rows = np.concatenate([later.points.ravel(), later.signals, later.openings])[None]
        self._read_lips(rows, [*(before.lips[1:-1] if before else ()), key.lips[0]])
        self._measures = later
        self._view_to_picture.extend(sighting.matrix[:, :2].T.flat)
        self._key_rows.append(len(rows) + (self._key_rows[-1] if self._key_rows else -1))
        return rows

    def move_to_skin(self, rows: np.ndarray, confirmed: np.ndarray, is_repeat: np.ndarray) -> None:
        new_pictures = np.diff(np.cumsum(~is_repeat)[self._key_rows], prepend=0)  # since the key frame before
        offsets = self._solver.solve(is_repeat=new_pictures == 0)
        if self.placing is not None:  # the points then pass through the given ones
            offsets -= offsets[0]
        offsets = offsets @ np.reshape(self._view_to_picture, (-1, 2, 2))
        of_head, numbers = np.einsum("s,ksc->kc", HEAD_MEAN, offsets), np.arange(len(confirmed))
        for index, name in enumerate(POINTS):
            at_keys = offsets[:, SITES.index(name)] if name in SITES else of_head
            for axis in (0, 1):
                rows[confirmed, 3 * index + axis] += np.interp(numbers, self._key_rows, at_keys[:, axis])

    def _read_lips(self, rows: np.ndarray, patches: list[np.ndarray]) -> None:
        """AU25 follows the lips' own network. By how much the appearance head differs is known only at key frames."""
        logits = parted_logits(shipped_head(), np.array(patches))
        excess = rows[-1, _PARTED_COLUMN] - logits[-1]
        excesses = np.linspace(self._excess, excess, len(rows) + 1)[1:]
        rows[:, _PARTED_COLUMN] = logits + _HEAD_SHARE * excesses
        self._excess = excess

    def _measure(
        self, sighting: Sighting, at_sites: tuple[np.ndarray, np.ndarray], appearance: np.ndarray, is_first: bool
    ) -> _Measures:
        points, view_to_picture = sighting.mesh.points.copy(), sighting.matrix[:, :2].T
        if self.placing is not None:
            points[SITE_INDICES, :2] += self.placing @ view_to_picture
        points[_LID_INDICES, :2], gaze = measure_eyes(sighting, *at_sites)
        yaw, pitch, roll = sighting.mesh.pose
        if not is_first:  # a face that is upside down must not spin between 180 and -180 degrees
            roll += 360 * round((self._measures.signals[SIGNALS.index("roll")] - roll) / 360)
        if is_first or sighting.frame.time >= self._picture_due:
            self._picture, self._picture_due = measure_picture(sighting), sighting.frame.time + _PICTURE_INTERVAL
        signals = (yaw, pitch, roll), gaze, measure_skin(sighting), appearance, self._picture
        eye_distance = VIEW_EYE_DISTANCE * np.hypot(*view_to_picture[0])
        right, left, mouth = np.hypot(*(points[_GAP_TOPS, :2] - points[_GAP_BOTTOMS, :2]).T) / eye_distance
        return _Measures(points, np.concatenate(signals), np.array([(right + left) / 2, mouth]))


def _rows_between(before: KeyFrame, earlier: _Measures, later: _Measures) -> np.ndarray:
    """The earlier key frame's points move with the head, and its sites and openings with their own flow.

    What is then left to reach the later one's is spread over the frames between; for the points that flow does not
    follow and for the signals, over those that were not still.
    """
    times, sites, opened = map(np.array, zip(*before.steps, strict=True))
    progress = np.interp(times, [before.sighting.frame.time, times[-1]], [0, 1])[:, None]
    not_still = np.interp(times, [before.still_until, times[-1]], [0, 1])[:, None]
    first_sites, sites = (as_complex(transform(places, before.sighting.matrix)) for places in (before.sites, sites))
    head = HeadMotion(first_sites)
    origins, factors = head.to(sites)[..., None]
    flat = origins + factors * (as_complex(earlier.points) - head.origin)
    flat[:, SITE_INDICES] += sites - (origins + factors * (first_sites - head.origin))
    points = np.dstack([as_places(flat), np.abs(factors) * earlier.points[:, 2]])
    points += progress[..., None] * (HEAD_MEAN @ (later.points - points[-1])[SITE_INDICES])
    points += np.where(_IS_SITE, progress, not_still)[..., None] * (later.points - points[-1])
    signals = later.signals + (1 - not_still) * (earlier.signals - later.signals)
    openings = earlier.openings + opened.cumsum(axis=0) / VIEW_EYE_DISTANCE
    openings += progress * (later.openings - openings[-1])
    return np.hstack([points.reshape(len(times), -1), signals, openings.clip(0)])
