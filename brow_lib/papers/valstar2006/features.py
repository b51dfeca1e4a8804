"""The brow paper's 144 features of a frame: equations 1-4 and their derivatives."""

from itertools import combinations

import numpy as np

_PAIRS = list(combinations(range(8), 2))
_STATIC = [
    *(f"{feature}(P{point + 1})" for feature in ("f1", "f2") for point in range(8)),
    *(f"{feature}(P{one + 1},P{other + 1})" for feature in ("f3", "f4") for one, other in _PAIRS),
]
FEATURE_NAMES = (*_STATIC, *(f"d{name}/dt" for name in _STATIC))


def frame_features(points: np.ndarray) -> np.ndarray:
    """(frames, 144) from registered points. y runs down, so a raised brow has a negative f1."""
    moved = points - points[0]
    one, other = np.array(_PAIRS).T
    distances = np.linalg.norm(points[:, one] - points[:, other], axis=2)
    static = np.hstack([moved[..., 1], moved[..., 0], distances, distances - distances[0]])
    return np.hstack([static, np.diff(static, axis=0, prepend=static[:1])])
