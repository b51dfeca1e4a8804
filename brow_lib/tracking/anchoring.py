"""Keeping flow from drifting or slipping, without losing the motion that the mesh cannot see.

The mesh follows almost none of a frown, so it cannot simply pull the points to itself. The face's first view
is the better anchor, and the mesh takes over only as far as a patch no longer looks as it did there.
"""

import numpy as np

from brow_lib.tracking.flow import flow, patches
from brow_lib.tracking.sighting import VIEW_EYE_DISTANCE

_UNLIKE, _ALIKE = 0.65, 0.9  # correlation with the first view's patch
_CLEARLY_BETTER = 0.1  # correlation by which a second match must beat the first


class Anchors:
    """Positions are in the pixels of the upright view.

    `patience` is the time in seconds over which each unmatched point gives way to the mesh, and `leash` how
    far, in eye distances, it may ever be from where the mesh puts it.
    """

    def __init__(
        self, view: np.ndarray, points: np.ndarray, mesh: np.ndarray, patience: np.ndarray, leash: np.ndarray
    ) -> None:
        self._view, self._points, self._patches = view, points, patches(view, points)
        self._from_mesh = points - mesh
        self._patience, self._leash = patience, leash * VIEW_EYE_DISTANCE

    def expected(self, mesh: np.ndarray) -> np.ndarray:
        return mesh + self._from_mesh

    def correct(self, view: np.ndarray, points: np.ndarray, mesh: np.ndarray, elapsed: float) -> np.ndarray:
        """The flowed `points`, moved to the first view's patches where those match, and else towards the mesh."""
        expected = self.expected(mesh)
        matched, likeness = self._match(view, points, expected)
        if likeness.min() < _UNLIKE:  # perhaps slipped: the mesh's guess gets a try too
            retried, retried_likeness = self._match(view, expected, expected)
            better = retried_likeness > likeness + _CLEARLY_BETTER
            matched[better], likeness[better] = retried[better], retried_likeness[better]
        trust = ((likeness - _UNLIKE) / (_ALIKE - _UNLIKE)).clip(0, 1)[:, None]
        to_first_view = trust**2 * (matched - points)
        given_way = 1 - np.exp(-elapsed / self._patience)[:, None]
        to_mesh = (1 - trust) * given_way * (expected - points)
        away = points + to_first_view + to_mesh - expected
        within_leash = np.minimum(1, self._leash / (np.hypot(*away.T) + 1e-6))
        return expected + away * within_leash[:, None]

    def _match(self, view: np.ndarray, guess: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        matched = flow(self._view, view, self._points, guess, levels=0)
        near = np.hypot(*(matched - expected).T) < self._leash
        matched = np.where(near[:, None], matched, guess)
        return matched, near * (patches(view, matched) * self._patches).sum(axis=1)
