"""The points CSV, with a row a frame, and the times of any table of frames."""

from pathlib import Path

import numpy as np
import pandas as pd

from brow_lib.core import limits
from brow_lib.core.errors import InputError
from brow_lib.core.points import TEN_POINTS
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import Source, Track, empty_rows, release
from brow_lib.io.files import replacing
from brow_lib.io.tables import Table, number_lines
from brow_lib.io.track_columns import measured_columns, track_columns, track_from_rows

_PLAUSIBLE_RATES = (2, 500)  # frames a second; old OpenFace writes 1000 where it cannot read the rate
_ROWS_AT_ONCE = 2000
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
    file_rate = float(np.median(rates)) / settings.slow_motion
    if file_rate <= 0 or abs(settings.fps / file_rate - 1) < _SAME_RATE:
        return ()
    unused = f"--fps {settings.fps:g} was not used: it has times of its own, at {file_rate:.4g} fps"
    if settings.slow_motion != 1 or settings.fps < file_rate:
        return (unused,)
    return (f"{unused}. If it is slow motion, give --slow-motion {settings.fps / file_rate:.3g}",)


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


TEN_COLUMNS = tuple(f"{name}_{axis}" for name in TEN_POINTS for axis in "xy")


def write_points(track: Track, path: Path) -> None:
    track.require_points()
    columns = track_columns(track)
    with replacing(path) as draft, draft.open("w", newline="") as file:
        file.write(",".join([*columns, "source"]) + "\n")
        frames, times = columns.pop("frame"), columns.pop("time")
        for rows in (slice(first, first + _ROWS_AT_ONCE) for first in range(0, len(track), _ROWS_AT_ONCE)):
            front = map("{},{}".format, frames[rows].tolist(), times[rows].tolist())
            values = np.column_stack([column[rows] for column in columns.values()])
            file.write(number_lines(front, values, f",{track.source.value}"))


def read_points(table: Table, fps: float | None = None) -> Track:
    if absent := [name for name in TEN_COLUMNS if name not in table.columns]:
        raise InputError(table.path, f"a points file needs all ten points, but lacks {', '.join(absent)}")
    columns = measured_columns(table.columns)
    clocks = [name for name in ("time", "frame") if name in table.columns]
    values = empty_rows(table.count_lines(), len(columns))
    timed, count = [], 0
    stated: set[str] = set()
    for block in table.blocks([*clocks, *columns], ["source"] if "source" in table.columns else []):
        values[count : count + len(block)] = block[columns]
        count += len(block)
        release(values)
        timed.append(block[clocks].copy())
        stated.update(block["source"].dropna().unique() if "source" in block else ())
    if not count:
        raise InputError(table.path, "it has a header but no rows")
    rows = pd.concat(timed)
    times = times_of(table.path, rows.get("time"), rows.get("frame"), rows.index, fps)
    frames = rows["frame"].to_numpy() if "frame" in rows else np.full(count, np.nan)
    order = slice(count) if (np.diff(times) > 0).all() else _in_time_order(table, rows.index, times, values)
    return track_from_rows(times[order], frames[order], values[order], columns, _stated_source(stated))


def _in_time_order(table: Table, lines: pd.Index, times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The rows by their times. One that is there twice counts once."""
    _, order, place = np.unique(times, return_index=True, return_inverse=True)
    for row in np.setdiff1d(np.arange(len(times)), order):
        if not np.array_equal(values[row], values[order[place[row]]], equal_nan=True):
            raise InputError(
                table.path,
                f"line {lines[row]} repeats the time {times[row]:g} s. Give one row a frame, with unrounded times",
            )
    return order


def _stated_source(cells: set[str]) -> str | None:
    """A column of this name in a user's own file may hold anything, and is then passed over."""
    stated = {cell.strip().lower() for cell in cells}
    return stated.pop() if len(stated) == 1 and stated <= set(Source) - {Source.UNKNOWN} else None
