"""Telling a person from a picture of one: a portrait on the wall, a slide, or a profile picture."""

import numpy as np

from brow_lib.core.points import TEN_POINTS
from brow_lib.tracking.appearance import CODED_ACTIONS, measure_appearance
from brow_lib.tracking.flow import coarse_flow, patches, site_offsets, texture
from brow_lib.tracking.mesh import VIEW_EYE_DISTANCE, Sighting
from brow_lib.tracking.sites import SITE_INDICES, SITES
from brow_lib.tracking.windows import Window, untransform

# In eye distances, of motion that no move of a flat picture explains. The mesh is the noisier.
_MIN_MESH_MOTION, _MIN_SKIN_MOTION = 0.015, 0.01
_MIN_PATCH_MATCH = 0.8  # correlation; a patch that has changed more says nothing of where its skin went
_MIN_SITES = 10  # a flat picture's move takes three
_MIN_APPEARANCE_CHANGE = 4.0  # log-odds of an action; on a noisy photo they wander by up to 2
_ABSENT_LOG_ODDS = -4.0  # changes below this are not of an action
_MAX_SHIFT = 0.5  # widths of the view; a camera on a tripod or in a steady hand moves a picture less


class Life:
    """Whether a face has moved as no picture can. Only change within a shot counts, since slides differ too."""

    def __init__(self) -> None:
        self.is_shown = False
        self._first: _Look | None = None  # of the present shot
        self._origin: Window | None = None

    def start_shot(self, was_moving: bool = False) -> None:
        """A face that was lost on the move may have gone on to where it is found again."""
        self._first = None
        if not was_moving:
            self._origin = None

    def see(self, sighting: Sighting) -> None:
        if self.is_shown:
            return
        self._origin = self._origin or sighting.mesh.view
        if sighting.mesh.view.distance_to(self._origin) > _MAX_SHIFT:
            self.is_shown = True
        elif self._first:
            self.is_shown = self._first.differs_from(sighting)
        else:
            self._first = _Look(sighting)


class _Look:
    """All that is measured of a face in one picture, whether it is the one that is followed or not."""

    def __init__(self, sighting: Sighting) -> None:
        self._points = _points_in_view(sighting)
        self._texture = texture(sighting.grey)
        self._sites = self._points[SITE_INDICES] + site_offsets(SITES)
        self._appearance = _appearance(sighting)

    def differs_from(self, sighting: Sighting) -> bool:
        ten = slice(len(TEN_POINTS))
        if _bending(self._points[ten], _points_in_view(sighting)[ten]).max() > _MIN_MESH_MOTION:
            return True
        if self._skin_motion(sighting) > _MIN_SKIN_MOTION:  # the mesh sees little of a frown
            return True
        return bool(np.abs(_appearance(sighting) - self._appearance).max() > _MIN_APPEARANCE_CHANGE)

    def _skin_motion(self, sighting: Sighting) -> float:
        now = texture(sighting.grey)
        moved = coarse_flow(self._texture, now, self._sites)
        match = (patches(self._texture, self._sites) * patches(now, np.nan_to_num(moved))).sum(axis=1)
        is_found = np.isfinite(moved[:, 0]) & (match > _MIN_PATCH_MATCH)
        if is_found.sum() < _MIN_SITES:
            return 0.0
        return float(np.sort(_bending(self._sites[is_found], moved[is_found]))[-2])  # one patch alone can slip


def _points_in_view(sighting: Sighting) -> np.ndarray:
    return untransform(sighting.mesh.points[:, :2], sighting.matrix)


def _appearance(sighting: Sighting) -> np.ndarray:
    return measure_appearance(sighting)[: len(CODED_ACTIONS)].clip(_ABSENT_LOG_ODDS)


def _bending(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """How far, in eye distances, each of the view's places is from where an affine map would put it."""
    flat = np.column_stack([before, np.ones(len(before))])
    as_picture = flat @ np.linalg.lstsq(flat, after, rcond=None)[0]
    return np.hypot(*(after - as_picture).T) / VIEW_EYE_DISTANCE
