"""Where the skin is, from flow that drifts and a mesh that misses much of a movement.

At each key frame, flow starts afresh from the mesh's places. It measures how the skin's offset from the mesh has
changed since the previous key frame, and since an earlier one that looks alike. Afterwards all offsets are found at
once, by least squares. No frame is special, so a video gives the same points backwards, or from another start.
"""

from array import array

import numpy as np
from scipy.linalg import solveh_banded

from brow_lib.tracking.flow import PATCH_SIZE, flow, patches
from brow_lib.tracking.mesh import VIEW_EYE_DISTANCE, VIEW_SIZE

_MEMORY = 128  # key frames to which a later one can be linked: from 13 s of lively video to 45 s of a still face
_MIN_AGE = 0.45  # seconds; a link goes to the most similar key frame that is older than this
_TILE = PATCH_SIZE + 8  # pixels kept around a site: its patch, and a margin for gradients
_LINK_MATCH_RANGE = (0.65, 0.9)  # correlations between two patches, over which their link's weight goes from 0 to 1
_MAX_SHIFT = 0.15 * VIEW_EYE_DISTANCE  # pixels; a larger change of offset is a false match
_LINK_SECONDS = 0.2  # the time within which a full link overrules the flow from frame to frame
_STEP_MATCH_RANGE = (0.3, 0.8)  # the same for a step from the previous key frame, which always keeps a little weight
_MIN_STEP_WEIGHT = 0.02
_MAX_REFINEMENT = 2.0  # pixels by which flow between two key frames may differ from that through all frames
_REPEAT_WEIGHT = 0.01  # of the time for which a picture is repeated
_COVERED_SECONDS = 0.2  # the time within which a covered site returns to the mesh


class OffsetSolver:
    """Collects links between key frames. Places are in the pixels of the upright view.

    Each site has a `time_constant`: the seconds over which it gives way to the mesh, where nothing else holds it.
    """

    _view: np.ndarray  # the latest key frame's, with its sites
    _sites: np.ndarray

    def __init__(self, time_constant: np.ndarray) -> None:
        self._time_constant, count = time_constant, len(time_constant)
        # Flat buffers, since an hour of small arrays would take several times the memory.
        self._times, self._covered = array("d"), bytearray()
        self._links = bytearray()  # for each key frame, (2 links, sites, 4): how far back, x, y and weight
        self._tiles = np.zeros((_MEMORY, count, _TILE, _TILE), np.uint8)
        self._in_tile = np.zeros((_MEMORY, count, 2))
        self._patches = np.zeros((count, _MEMORY, 64), np.float32)
        self._kept_at = np.full(_MEMORY, np.inf)

    def add(
        self, time: float, view: np.ndarray, sites: np.ndarray, arrived: np.ndarray | None, covered: np.ndarray
    ) -> None:
        """Take in a key frame, with the mesh's `sites`, and where flow from the previous one `arrived`, if it ran."""
        looks = patches(view, sites)
        links = np.zeros((2, len(sites), 4), np.float32)
        if arrived is not None:
            links[0] = self._step(view, sites, arrived, covered)
            links[0, :, 3] /= time - self._times[-1]
        if (is_old := self._kept_at <= time - _MIN_AGE).any():
            similarity = (self._patches @ looks[..., None])[..., 0]
            links[1] = self._link(view, sites, np.where(is_old, similarity, -np.inf).argmax(axis=1))
            links[1, covered, 3] = 0
        self._keep(time, view, sites, looks * ~covered[:, None])
        self._view, self._sites = view, sites
        self._times.append(time)
        self._covered += covered.tobytes()
        self._links += links.tobytes()

    def solve(self, is_repeat: np.ndarray) -> np.ndarray:
        """The skin's offset from the mesh, as (key frames, sites, 2).

        A key frame that only repeats a picture is no new evidence, so that holding a frame moves no point.
        """
        times = np.array(self._times)
        links = np.frombuffer(self._links, np.float32).reshape(len(times), 2, -1, 4)
        covered = np.frombuffer(self._covered, bool).reshape(len(times), -1)
        seconds = _seconds_stood_for(np.diff(times))
        new_seconds = _seconds_stood_for(np.diff(times) * np.where(is_repeat[1:], _REPEAT_WEIGHT, 1))
        to_mesh = new_seconds[:, None] / np.where(covered, _COVERED_SECONDS, self._time_constant) ** 2
        sites = range(len(self._time_constant))
        return np.stack([_solve_site(links[:, :, site], seconds, to_mesh[:, site]) for site in sites], axis=1)

    def _step(self, view: np.ndarray, sites: np.ndarray, arrived: np.ndarray, covered: np.ndarray) -> np.ndarray:
        """Flow from frame to frame is biased where a face grows or rolls. Key frames' views are free of both."""
        direct = flow(self._view, view, self._sites, arrived, levels=0)
        arrived = np.where(np.hypot(*(direct - arrived).T)[:, None] < _MAX_REFINEMENT, direct, arrived)
        similarity = (patches(view, arrived) * self._patches[:, (len(self._times) - 1) % _MEMORY]).sum(axis=1)
        trust = np.interp(similarity, _STEP_MATCH_RANGE, (0, 1)) * ~covered
        # What flow cannot vouch for is left to the mesh.
        shifts = (arrived - sites) * np.minimum(1, 2 * trust)[:, None]
        return np.column_stack([np.ones(len(sites)), shifts, np.maximum(trust**2, _MIN_STEP_WEIGHT)])

    def _link(self, view: np.ndarray, sites: np.ndarray, slots: np.ndarray) -> np.ndarray:
        """Each site is matched with a key frame of its own. Their tiles are laid side by side, for one call of flow."""
        numbers, across = np.arange(len(sites)), VIEW_SIZE // _TILE
        tiles = np.zeros((across * across, _TILE, _TILE), np.uint8)
        tiles[numbers] = self._tiles[slots, numbers]
        mosaic = tiles.reshape(across, across, _TILE, _TILE).swapaxes(1, 2).reshape(VIEW_SIZE, VIEW_SIZE)
        places = self._in_tile[slots, numbers] + _TILE * np.column_stack([numbers % across, numbers // across])
        shifts = flow(mosaic, view, places, sites, levels=0) - sites
        is_near = np.hypot(*shifts.T) < _MAX_SHIFT
        shifts[~is_near] = 0
        similarity = (patches(view, sites + shifts) * self._patches[numbers, slots]).sum(axis=1)
        weights = is_near * np.interp(similarity, _LINK_MATCH_RANGE, (0, 1)) ** 2
        return np.column_stack([(len(self._times) - 1 - slots) % _MEMORY + 1, shifts, weights])

    def _keep(self, time: float, view: np.ndarray, sites: np.ndarray, looks: np.ndarray) -> None:
        slot = len(self._times) % _MEMORY
        corners = (sites.round().astype(int) - _TILE // 2).clip(0, VIEW_SIZE - _TILE)
        self._tiles[slot] = [view[top : top + _TILE, left : left + _TILE] for left, top in corners.tolist()]
        self._in_tile[slot], self._patches[:, slot], self._kept_at[slot] = sites - corners, looks, time


def _seconds_stood_for(waits: np.ndarray) -> np.ndarray:
    """By each key frame, given the waits between them."""
    return np.gradient(np.append(0, np.cumsum(waits))).clip(max=1) if len(waits) else np.ones(1)


def _solve_site(links: np.ndarray, seconds: np.ndarray, to_mesh: np.ndarray) -> np.ndarray:
    """Weighted least squares. The normal equations are banded, since no link reaches further back than the memory."""
    count, links = len(links), links.copy()
    links[:, 1, 3] *= seconds / _LINK_SECONDS**2
    later, kind = np.nonzero(links[..., 3])
    back, shifts, weights = links[later, kind, 0].astype(int), links[later, kind, 1:3], links[later, kind, 3]
    earlier = later - back
    bands = np.zeros((back.max(initial=0) + 1, count))
    bands[0] = to_mesh + np.bincount(later, weights, count) + np.bincount(earlier, weights, count)
    np.subtract.at(bands, (back, earlier), weights)
    pulls = [np.bincount(later, pull, count) - np.bincount(earlier, pull, count) for pull in weights * shifts.T]
    return solveh_banded(bands, np.column_stack(pulls).astype(float), overwrite_ab=True, lower=True)
