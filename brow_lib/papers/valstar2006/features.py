"""Section 3, equations 1-4: the 144 features of a frame."""

from itertools import combinations

import numpy as np

_PAIRS = list(combinations(range(8), 2))
_STATIC_NAMES = [
    *(f"{feature}(P{point + 1})" for feature in ("f1", "f2") for point in range(8)),
    *(f"{feature}(P{one + 1},P{other + 1})" for feature in ("f3", "f4") for one, other in _PAIRS),
]
FEATURE_NAMES = (*_STATIC_NAMES, *(f"d{name}/dt" for name in _STATIC_NAMES))


def frame_features(points: np.ndarray) -> np.ndarray:
    """Equations 1-4 and their derivatives (section 3).

    Parameters
    ----------
    points : ndarray of shape (frames, 8, 2)
        Registered points, in eye distances. y runs down, so a raised brow has a negative f1.

    Returns
    -------
    ndarray of shape (frames, 144)
        In the order of `FEATURE_NAMES`. Eye distances, and for the derivatives eye distances a frame.
    """
    one, other = np.array(_PAIRS).T
    f1 = points[:, :, 1] - points[0, :, 1]
    f2 = points[:, :, 0] - points[0, :, 0]
    f3 = np.linalg.norm(points[:, one] - points[:, other], axis=2)
    f4 = f3 - f3[0]
    static = np.hstack([f1, f2, f3, f4])
    derivatives = np.diff(static, axis=0, prepend=static[:1])
    return np.hstack([static, derivatives])
