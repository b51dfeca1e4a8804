"""Section 4, equations 5-15: the 62 mid-level parameters of a segment."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from brow_lib.core.phases import MARK_COLUMNS
from brow_lib.core.tracks import Track
from brow_lib.papers.valstar2006.detector import Detectors, detect_segments, frame_features
from brow_lib.papers.valstar2006.registration import register
from brow_lib.papers.valstar2006.segments import BROW_ACTIONS, frames_of
from brow_lib.papers.valstar2006.settings import OUR_READING, BrowSettings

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


def segment_parameters(moved: np.ndarray, order: int, settings: BrowSettings = OUR_READING) -> np.ndarray:
    """Equations 5-15 for one segment (section 4).

    We take maxima of magnitudes: the paper finds mp3 telling in both onsets and offsets, which move opposite ways.

    Parameters
    ----------
    moved : ndarray of shape (frames, 4, 2)
        How far P1-P4 are from where the clip's first frame has them, in eye distances.
    order : int
        The segment's place in its clip, from 1.
    settings : BrowSettings

    Returns
    -------
    ndarray of shape (62,)
        In the order of `PARAMETER_NAMES`. Lengths are in eye distances and time is in frames.
    """
    frames = len(moved)
    signals = moved.reshape(frames, len(_SIGNALS))
    velocity = np.diff(signals, axis=0) if frames > 1 else np.zeros_like(signals)
    right, left = moved[:, [0, 1]], moved[:, [3, 2]]
    size = np.abs if settings.maxima == "magnitude" else np.positive
    return np.concatenate(
        [
            size(signals).max(axis=0),  # equation 5
            signals.mean(axis=0),  # 6
            size(velocity).max(axis=0),  # 7
            velocity.mean(axis=0),  # 8
            np.abs(right[..., 1] - left[..., 1]).sum(axis=0),  # 9
            np.abs(right[..., 0] + left[..., 0]).sum(axis=0),  # 10
            fit_parabolas(signals).ravel(),  # 11-13
            [frames, order],  # 14, 15
        ]
    )


def fit_parabolas(signals: np.ndarray) -> np.ndarray:
    """The least-squares g(t) = a t² + b t + c, for t = 1 to n (equations 11-13).

    Parameters
    ----------
    signals : ndarray of shape (frames, signals)

    Returns
    -------
    ndarray of shape (3, signals)
        a, b and c. Two frames give a line and one a constant.
    """
    degree = min(2, len(signals) - 1)
    coefficients = np.zeros((3, signals.shape[1]))
    coefficients[2 - degree :] = np.polyfit(np.arange(1, len(signals) + 1), signals, degree)
    return coefficients


def describe_segments(
    segments: pd.DataFrame, times: np.ndarray, points: np.ndarray, settings: BrowSettings = OUR_READING
) -> pd.DataFrame:
    """One clip's segments with their parameters (section 4).

    Parameters
    ----------
    segments : DataFrame
        With `start` and `end` in seconds.
    times, points : ndarray
        As `register` gives them.
    settings : BrowSettings

    Returns
    -------
    DataFrame
        `segments`, with a column for each of `PARAMETER_NAMES`. One that falls between two frames is described by the
        nearer, and one that lies outside `times` is left out.
    """
    step = 1 / settings.frame_rate
    segments = segments[(segments["end"] > times[0] - step) & (segments["start"] < times[-1] + step)]
    moved = points[:, :4] - points[0, :4]
    orders = segments["start"].rank(method="dense" if settings.tied_order == "shared" else "first")
    values = [
        segment_parameters(moved[_at_least_one_frame(start, end, times)], order, settings)
        for start, end, order in zip(segments["start"], segments["end"], orders, strict=True)
    ]
    return segments.join(pd.DataFrame(np.reshape(values, (-1, len(PARAMETER_NAMES))), segments.index, PARAMETER_NAMES))


def _at_least_one_frame(start: float, end: float, times: np.ndarray) -> slice:
    frames = frames_of(start, end, times)
    if frames.stop > frames.start:
        return frames
    nearest = np.abs(times - (start + end) / 2).argmin()
    return slice(nearest, nearest + 1)


def describe_track(track: Track, detectors: Detectors, settings: BrowSettings = OUR_READING) -> pd.DataFrame:
    """Sections 2-4 in one call: register a track, find its segments and describe them.

    Parameters
    ----------
    track : Track
    detectors : dict of str to ActionDetector
        By action.
    settings : BrowSettings

    Returns
    -------
    DataFrame
        `action`, `phase`, `start` and `end` in seconds, and `PARAMETER_NAMES`.
    """
    times, points = register(track, settings)
    segments = detect_segments(detectors, times, frame_features(points, settings), settings)
    return describe_segments(segments, times, points, settings)


def describe_corpus(
    clips: pd.DataFrame,
    tracks: Mapping[str, Track],
    detectors: Mapping[str, Detectors],
    settings: BrowSettings = OUR_READING,
) -> pd.DataFrame:
    """`describe_track` for every clip.

    Parameters
    ----------
    clips : DataFrame
        With `recording`, `subject` and `label`.
    tracks : mapping of str to Track
        By recording. A clip without a track has no segment.
    detectors : mapping of str to dict
        By subject, as from `detectors_by_person`.
    settings : BrowSettings

    Returns
    -------
    DataFrame
        A row a segment, with its clip's `recording`, `subject` and `label`.
    """
    described = [
        describe_track(tracks[name], detectors[subject], settings).assign(recording=name)
        for name, subject in zip(clips["recording"], clips["subject"], strict=True)
        if name in tracks
    ]
    return _with_their_clips(described, clips)


def describe_given_segments(
    clips: pd.DataFrame, segments: pd.DataFrame, tracks: Mapping[str, Track], settings: BrowSettings = OUR_READING
) -> pd.DataFrame:
    """As `describe_corpus`, for the brow actions among segments that a coder or another detector has found.

    Parameters
    ----------
    clips : DataFrame
        With `recording`, `subject` and `label`.
    segments : DataFrame
        `recording`, `action`, `phase`, and `start` and `end` in seconds. Other columns are kept.
    tracks : mapping of str to Track
        By recording.
    settings : BrowSettings
    """
    of_brows = segments[segments["action"].isin(BROW_ACTIONS)].sort_values(["start", "action"])
    described = [
        describe_segments(rows, *register(tracks[name], settings), settings)
        for name, rows in of_brows.groupby("recording")
    ]
    return _with_their_clips(described, clips)


def _with_their_clips(described: list[pd.DataFrame], clips: pd.DataFrame) -> pd.DataFrame:
    empty = pd.DataFrame(columns=[*MARK_COLUMNS, *PARAMETER_NAMES, "recording"])
    return pd.concat(described or [empty]).merge(clips[["recording", "subject", "label"]])
