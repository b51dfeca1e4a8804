"""Our own files of points: the points CSV, with a row a frame, and packed tracks, a tenth of its size."""

import re
from collections.abc import Collection, Iterator, Set
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from brow_lib.core import limits
from brow_lib.core.errors import InputError
from brow_lib.core.points import LANDMARKS_68, MESH_VERTICES, STABILISED_SIGNALS, TEN_POINTS
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import Source, Track, empty_rows, release
from brow_lib.io.files import read_archive, replacing, write_archive
from brow_lib.io.tables import Table, number_lines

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
_SIGNAL = re.compile(
    r"yaw|pitch|roll|gaze_[xy]|light|noise|loudness|(eye|mouth)_opening|box_(x|y|width)|AU\d+_intensity"
    r"|\w+_(wrinkling|shade|appearance|covered|stabilised_[xy])"
)


def track_columns(track: Track) -> dict[str, np.ndarray]:
    columns = {"frame": track.frames, "time": track.times, "confidence": track.confidence}
    for index, name in enumerate(track.names):
        columns[f"{name}_x"], columns[f"{name}_y"] = track.points[:, index].T
    if track.depth is not None:
        columns |= {f"{name}_z": track.depth[:, index] for index, name in enumerate(track.names)}
    return columns | dict(track.signals)


def measured_columns(columns: Collection[str]) -> list[str]:
    """Those that a Track keeps, but for time and frame, in the order that `track_from_rows` takes them."""
    names = [name for name in MESH_VERTICES if f"{name}_x" in columns and f"{name}_y" in columns]
    depths = [f"{name}_z" for name in names]
    return [
        *(f"{name}_{axis}" for name in names for axis in "xy"),
        *(depths if set(depths) <= set(columns) else ()),
        *(name for name in columns if name == "confidence" or _SIGNAL.fullmatch(name)),
    ]


def track_from_rows(
    times: np.ndarray, frames: np.ndarray, values: np.ndarray, columns: list[str], source: str | None
) -> Track:
    """A track whose points and signals are views of `values`, so that hours of them are held only once."""
    names = tuple(name for name in MESH_VERTICES if f"{name}_x" in columns)
    count = len(names)
    points = values[:, : 2 * count].reshape(len(times), count, 2)
    for place in range(count):
        x, y = points[:, place].T
        points[((x == 0) & (y == 0)) | np.isnan(x + y), place] = np.nan  # many trackers write 0, 0 for missing
        release(values)
    series = dict(zip(columns, values.T, strict=True))
    confidence = series["confidence"] if "confidence" in series else np.isfinite(points[:, 0, 0])
    return Track(
        times=times,
        names=names,
        points=points,
        confidence=confidence.astype(np.float32),
        frames=np.arange(len(times)) if np.isnan(frames).any() else frames.astype(int),
        depth=values[:, 2 * count : 3 * count] if names and f"{names[0]}_z" in columns else None,
        # The table reader gives names in lower case, and an action's code is in capitals.
        signals={re.sub("^au", "AU", name): series[name] for name in columns if _SIGNAL.fullmatch(name)},
        source=Source(source) if source else _unstated_source(set(columns)),
    )


def _unstated_source(columns: Set[str]) -> Source:
    """Files of format 1, and users' own, do not say what measured them. Each tracker wrote columns of its own."""
    if "chin_shade" in columns and "left_cheek_x" in columns:
        return Source.FLOW
    if set(STABILISED_SIGNALS) <= columns:
        return Source.CYLINDER
    for source, names in ((Source.MESH, MESH_VERTICES), (Source.LANDMARKS_68, LANDMARKS_68)):
        if {f"{name}_x" for name in names} <= columns:
            return source
    return Source.UNKNOWN


def write_points(track: Track, path: Path) -> None:
    track.require_points()
    columns = track_columns(track)
    with replacing(path) as draft, draft.open("w", newline="") as file:
        file.write(",".join([*columns, "source"]) + "\n")
        frames, times = columns.pop("frame"), columns.pop("time")
        for rows in (slice(first, first + _BLOCK) for first in range(0, len(track), _BLOCK)):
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


PACKED_SUFFIX = ".track.npz"
_KIND, _VERSION = "brow track", 2
_MAX_PACKED = 2**52  # larger whole numbers are not exact as floats
_BLOCK = 2000  # frames; arrays after the first block are named by their first frame
_DECIMALS = {"time": 6, "frame": 0, "confidence": 2, "x": 2, "y": 2, "z": 1, "yaw": 1, "pitch": 1, "roll": 1}
_DECIMALS |= {"appearance": 2, "covered": 1}  # logits


def decimals(column: str) -> int:
    """How finely trackers report a column. Positions are kept to a hundredth of a pixel."""
    return 3 if column.startswith("gaze") else _DECIMALS.get(column.rpartition("_")[2], 3)


def write_packed(track: Track, path: Path) -> None:
    """Nothing is lost: a column with more decimals than our trackers give is stored as it is."""
    columns = track_columns(track)
    exact = {name: values for name, values in columns.items() if not _survives_rounding(values, decimals(name))}
    rounded = {name: values for name, values in columns.items() if name not in exact}
    places = [decimals(name) for name in rounded]

    def arrays() -> Iterator[tuple[str, np.ndarray]]:
        for first in range(0, len(track), _BLOCK):
            values = np.array([column[first : first + _BLOCK] for column in rounded.values()], float)
            yield f"bytes{first or ''}", _pack(np.rint(np.nan_to_num(values) * 10.0 ** np.array(places)[:, None]))
            yield f"missing{first or ''}", np.packbits(np.isnan(values), axis=1)
        for name, column in exact.items():
            yield f"column {name}", np.ascontiguousarray(column)

    header = {"columns": list(rounded), "decimals": places, "notes": track.notes, "source": track.source}
    header |= {"face": track.face, "clock_start": track.clock_start, "order": list(columns)}
    write_archive(path, _KIND, _VERSION, header, arrays())


def read_packed(path: Path, is_input: bool = True) -> Track:
    header, arrays = read_archive(path, _KIND, _VERSION, is_input)
    try:
        rounded, columns = header["columns"], measured_columns(header.get("order", header["columns"]))
        blocks = [name.removeprefix("bytes") for name in arrays if name.startswith("bytes")]
        count = sum(arrays[f"bytes{block}"].shape[2] for block in blocks)
        times, frames, values = np.empty(count), np.empty(count), empty_rows(count, len(columns))
        targets = {"time": times, "frame": frames} | dict(zip(columns, values.T, strict=True))
        first = 0
        for block in blocks:
            series = _unpack(arrays.pop(f"bytes{block}")) / 10.0 ** np.array(header["decimals"])[:, None]
            series[np.unpackbits(arrays[f"missing{block}"], axis=1, count=series.shape[1]).astype(bool)] = np.nan
            for name, column in zip(rounded, series, strict=True):
                if name in targets:
                    targets[name][first : first + len(column)] = column
            first += series.shape[1]
            release(values)
        for name in targets.keys() - set(rounded):
            targets[name][:] = arrays.pop(f"column {name}")
        track = track_from_rows(times, frames, values, columns, header.get("source"))
        notes, clock_start = tuple(header["notes"]), header.get("clock_start", 0.0)
        return replace(track, notes=notes, face=header.get("face"), clock_start=clock_start)
    except (KeyError, ValueError, IndexError, TypeError) as error:
        raise InputError(path, "a damaged track file. Make it again") from error


def _survives_rounding(values: np.ndarray, places: int) -> bool:
    whole = np.rint(values.astype(float) * 10.0**places)
    is_same = np.array_equal((whole / 10.0**places).astype(values.dtype), values, equal_nan=True)
    return is_same and not (np.abs(whole) > _MAX_PACKED).any()


def _pack(whole: np.ndarray) -> np.ndarray:
    """Second differences are small where motion is smooth, and their high bytes then compress to nothing."""
    steps = np.diff(whole.astype(np.int64), n=2, prepend=np.zeros((len(whole), 2), int))
    folded = np.where(steps < 0, -2 * steps - 1, 2 * steps).astype("<u8")
    used = max(1, (int(folded.max()).bit_length() + 7) // 8)
    return np.ascontiguousarray(folded[..., None].view(np.uint8).transpose(2, 0, 1)[:used])


def _unpack(planes: np.ndarray) -> np.ndarray:
    folded = np.tensordot(256 ** np.arange(len(planes)), planes, 1)
    return np.where(folded % 2, -(folded + 1) // 2, folded // 2).cumsum(axis=1).cumsum(axis=1)
