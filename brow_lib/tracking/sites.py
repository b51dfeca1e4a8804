"""The sites that flow follows, and the head's motion among them. A site is the centre of a point's patch."""

import numpy as np

from brow_lib.core.points import MESH_VERTICES, both

# Each point that flow follows: its time constant (see `OffsetSolver`), and its region of the face. The mesh sees little
# of the brows' movement, and lifts the eye corners and the nose with them, so there it has little say.
_FOLLOWED = {
    **dict.fromkeys(both("brow_outer", "brow_inner", "brow_middle"), (10.0, "brows")),
    **dict.fromkeys(both("eye_inner", "eye_outer"), (3.0, "eyes")),
    **dict.fromkeys((*both("nostril", "cheek"), "nose_bridge", "nose_tip"), (3.0, "cheeks")),
    **dict.fromkeys(both("lip_corner"), (0.7, "mouth")),
}
SITE_TIME_CONSTANTS, SITE_REGIONS = map(np.array, zip(*_FOLLOWED.values(), strict=True))
POINTS, SITES = tuple(MESH_VERTICES), tuple(_FOLLOWED)


def indices_of(*names: str) -> np.ndarray:
    return np.array([POINTS.index(name) for name in names])


def mean_matrix(*groups: tuple[str, ...]) -> np.ndarray:
    """The matrix that gives the mean of each group of sites."""
    return np.array([[(name in group) / len(group) for name in SITES] for group in groups])


SITE_INDICES = indices_of(*SITES)
HEAD_MEAN = mean_matrix(both("eye_inner", "eye_outer", "nostril"))[0]  # the parts that move least on the skull
EYE_MEANS = mean_matrix(("right_eye_inner", "right_eye_outer"), ("left_eye_inner", "left_eye_outer"))


def as_complex(places: np.ndarray) -> np.ndarray:
    """Places as x + iy, with which a turn and a change of size are one factor."""
    return np.ascontiguousarray(places[..., :2], float).view(complex)[..., 0]


def as_places(numbers: np.ndarray) -> np.ndarray:
    return numbers[..., None].view(float)


class HeadMotion:
    """How the head has shifted, turned and grown since its sites were at these places. All places are complex."""

    def __init__(self, sites: np.ndarray) -> None:
        self.origin = sites @ HEAD_MEAN
        weights = HEAD_MEAN * (sites - self.origin).conj()
        self._fit = np.array([HEAD_MEAN, weights / (sites @ weights)])

    def to(self, moved: np.ndarray) -> np.ndarray:
        """The new origin and the factor about it, by least squares, for one frame's sites or for rows of them."""
        return self._fit @ moved.T
