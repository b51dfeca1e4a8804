"""The time of each row of a table. A frame rate is asked for, never guessed."""

from pathlib import Path

import numpy as np
import pandas as pd

from brow_lib.core import limits
from brow_lib.core.errors import InputError
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import Track

_PLAUSIBLE_RATES = (2, 500)  # frames a second; old OpenFace writes 1000 where it cannot read the rate
_SAME_RATE = 0.02  # 29.97 fps is 30


def times_of(
    path: Path, stamps: pd.Series | None, frames: pd.Series | None, lines: pd.Index, fps: float | None
) -> np.ndarray:
    """The file's own times in seconds where they are plausible, and otherwise frame / fps."""
    numbers = np.arange(len(lines)) if frames is None else frames.to_numpy()
    count = len(np.unique(numbers))
    if stamps is not None and stamps.notna().any():
        if stamps.isna().any():
            raise InputError(path, f"line {stamps.isna().idxmax()} has no time. Fill it in or delete the row")
        distinct = np.unique(stamps)
        if count == 1 or (len(distinct) > max(1, count / 2) and _plausible(float(np.median(np.diff(distinct))))):
            return _without_leaps(path, stamps.to_numpy(), lines)
        trouble = f"its times are not seconds of a video (from {distinct[0]:g} to {distinct[-1]:g} in {count} frames)"
    else:
        trouble = "it holds no exact times"
    if fps is None and count > 1:
        raise InputError(path, f"{trouble}. Give the video's frame rate with --fps")
    if np.isnan(numbers).any():
        raise InputError(path, f"line {lines[np.isnan(numbers)][0]} has no frame number. Fill it in or delete the row")
    return _without_leaps(path, (numbers / (fps or 1.0)).round(6), lines)


def unused_rate_note(track: Track, settings: TrackSettings) -> tuple[str, ...]:
    """What to say where a rate was given, and the input's own times show another."""
    if settings.fps is None or len(track) < 2:
        return ()
    # Over several frames, since times are often rounded to milliseconds.
    lag = min(10, len(track) - 1)
    rates = (track.frames[lag:] - track.frames[:-lag]) / (track.times[lag:] - track.times[:-lag])
    own = float(np.median(rates)) / settings.slow_motion
    if own <= 0 or abs(settings.fps / own - 1) < _SAME_RATE:
        return ()
    unused = f"--fps {settings.fps:g} was not used: it has times of its own, at {own:.4g} fps"
    if settings.slow_motion != 1 or settings.fps < own:
        return (unused,)
    return (f"{unused}. If it is slow motion, give --slow-motion {settings.fps / own:.3g}",)


def _without_leaps(path: Path, times: np.ndarray, lines: pd.Index) -> np.ndarray:
    """A time from another clock, such as a computer's, would make a recording that lasts for years."""
    order = np.argsort(times, kind="stable")
    if len(leaps := np.flatnonzero(np.diff(times[order]) > limits.PAUSE_SECONDS)):
        stray = order[leaps[0] + (leaps[0] >= len(times) / 2)]  # on the side that has fewer rows
        raise InputError(
            path,
            f"line {lines[stray]} is at {times[stray]:.0f} s, more than {limits.PAUSE_SECONDS // 3600} hours "
            "from the other rows. Correct or delete it",
        )
    return times


def _plausible(step: float) -> bool:
    return 0.99 / _PLAUSIBLE_RATES[1] <= step <= 1.01 / _PLAUSIBLE_RATES[0]
