"""Runs, gaps and steady rates: the time axis that every measurement stands on."""

import numpy as np

from brow_lib.core.tracks import Track

_BRIDGED = 0.15  # seconds; a shorter dropout is interpolated, and a longer one is a gap


def runs(flags: np.ndarray) -> list[tuple[int, int]]:
    """The start and stop, as in a slice, of each run of true values."""
    edges = np.flatnonzero(np.diff(flags.astype(np.int8), prepend=0, append=0))
    return list(zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True))


def stretches(track: Track) -> list[np.ndarray]:
    """The tracked rows, split at every gap: where the face is lost, or the file skips half a second."""
    rows = np.flatnonzero(track.tracked)
    if not len(rows):
        return []
    unseen = np.diff(track.times[rows]) - track.step
    broken = np.where(np.diff(rows) > 1, unseen > _BRIDGED, unseen > 0.5)
    return np.split(rows, np.flatnonzero(broken) + 1)


def gaps(track: Track) -> list[tuple[float, float]]:
    """The start and end in seconds of each time without a face."""
    seen = [(track.times[rows[0]], track.times[rows[-1]]) for rows in stretches(track)]
    bounds = [track.times[0], *(time for stretch in seen for time in stretch), track.times[-1]]
    return [(float(start), float(end)) for start, end in zip(bounds[::2], bounds[1::2], strict=True) if end > start]


def gaps_note(track: Track) -> list[str]:
    if not (lost := gaps(track)):
        return []
    return [f"no face for {sum(end - start for start, end in lost):.1f} s, in {len(lost)} gap{'s' * (len(lost) > 1)}"]


def steady_times(times: np.ndarray, rate: float) -> np.ndarray:
    return times[0] + np.arange(int((times[-1] - times[0]) * rate + 0.01) + 1) / rate


def interpolate(times: np.ndarray, values: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Each series along the first axis of `values`, read at other times and across its missing values."""
    columns = values.reshape(len(times), -1)
    read = np.full((len(at), columns.shape[1]), np.nan)
    for index, column in enumerate(columns.T):
        if (known := np.isfinite(column)).any():
            read[:, index] = np.interp(at, times[known], column[known])
    return read.reshape(len(at), *values.shape[1:])


def longest_stretch(track: Track, points: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Steady times, and `points` at them, over the longest stretch: both papers need an unbroken sequence."""
    rows = max(stretches(track), key=len)
    times = steady_times(track.times[rows], rate)
    return times, interpolate(track.times[rows], points[rows], times)
