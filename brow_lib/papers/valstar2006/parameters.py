"""The brow paper's 62 mid-level parameters of a segment: equations 5-15."""

import numpy as np
import pandas as pd

from brow_lib.core.tracks import Track
from brow_lib.papers.valstar2006.detector import Detectors, detect_segments
from brow_lib.papers.valstar2006.features import frame_features
from brow_lib.papers.valstar2006.registration import BROW_RATE, register
from brow_lib.papers.valstar2006.segments import frames_of

_SIGNALS = [f"S{point},{axis}" for point in (1, 2, 3, 4) for axis in "xy"]
PARAMETER_NAMES = (
    *(f"mp{number}({signal})" for number in (1, 2, 3, 4) for signal in _SIGNALS),
    *(f"mp{number}({pair})" for number in (5, 6) for pair in ("P1,P4", "P2,P3")),
    *(f"mp{number}({signal})" for number in (7, 8, 9) for signal in _SIGNALS),
    "mp10(d)",
    "mp11(d)",
)
_FAMILY_NUMBERS = {
    "intensity": (1, 2),
    "speed": (3, 4),
    "symmetry": (5, 6),
    "trajectory": (7, 8, 9),
    "duration": (10,),
    "order": (11,),
}
FAMILIES = {
    family: [name for name in PARAMETER_NAMES if name.startswith(tuple(f"mp{number}(" for number in numbers))]
    for family, numbers in _FAMILY_NUMBERS.items()
}


def segment_parameters(moved: np.ndarray, order: int) -> np.ndarray:
    """The parameters of one segment, from the (frames, 4, 2) displacements of P1-P4 since the first frame.

    Maxima are of magnitudes: the paper finds mp3 telling in both onsets and offsets, which move opposite ways.
    """
    count = len(moved)
    signals = moved.reshape(count, 8)
    steps = np.diff(signals, axis=0) if count > 1 else np.zeros((1, 8))
    right, left = moved[:, [0, 1]], moved[:, [3, 2]]
    degree = min(2, count - 1)
    polynomial = np.zeros((3, 8))
    polynomial[2 - degree :] = np.polyfit(np.arange(1, count + 1), signals, degree)
    return np.concatenate(
        [
            np.abs(signals).max(axis=0),
            signals.mean(axis=0),
            np.abs(steps).max(axis=0),
            steps.mean(axis=0),
            np.abs(right[..., 1] - left[..., 1]).sum(axis=0),
            np.abs(right[..., 0] + left[..., 0]).sum(axis=0),
            polynomial.ravel(),
            [count, order],
        ]
    )


def describe_segments(segments: pd.DataFrame, times: np.ndarray, points: np.ndarray) -> pd.DataFrame:
    """One recording's segments with their parameters. Segments that start together share a place in the order."""
    moved = points[:, :4] - points[0, :4]
    orders = segments["start"].rank(method="dense")
    values = [
        segment_parameters(moved[frames_of(start, end, times)], order)
        for start, end, order in zip(segments["start"], segments["end"], orders, strict=True)
    ]
    return segments.join(pd.DataFrame(np.reshape(values, (-1, 62)), segments.index, PARAMETER_NAMES))


def describe_track(track: Track, detectors: Detectors) -> pd.DataFrame:
    """The segments that the detectors find in a track, with their 62 parameters."""
    times, points = register(track)
    return describe_segments(detect_segments(detectors, times, frame_features(points), 1 / BROW_RATE), times, points)
