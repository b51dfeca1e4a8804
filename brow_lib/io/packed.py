"""Packed tracks: the content of a points CSV in about a tenth of the space, for keeping a whole corpus."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from brow_lib.core.errors import InputError
from brow_lib.core.spilling import empty_rows, release
from brow_lib.core.tracks import Track
from brow_lib.io.archives import read_archive, write_archive
from brow_lib.io.points_csv import measured_columns, track_columns, track_from_rows

PACKED_SUFFIX = ".track.npz"
_KIND, _VERSION = "brow track", 1
_BLOCK = 2000  # frames; arrays after the first block are named by their first frame
_DECIMALS = {"time": 6, "frame": 0, "confidence": 2, "x": 2, "y": 2, "z": 1, "yaw": 1, "pitch": 1, "roll": 1}
_DECIMALS |= {"appearance": 2, "covered": 1}  # logits


def decimals(column: str) -> int:
    """How finely trackers report a column. Positions are kept to a hundredth of a pixel."""
    return 3 if column.startswith("gaze") else _DECIMALS.get(column.rpartition("_")[2], 3)


def write_packed(track: Track, path: Path) -> None:
    columns = track_columns(track)
    places = [decimals(name) for name in columns]

    def blocks() -> Iterator[tuple[str, np.ndarray]]:
        for first in range(0, len(track), _BLOCK):
            values = np.array([column[first : first + _BLOCK] for column in columns.values()], float)
            yield f"bytes{first or ''}", _pack(np.rint(np.nan_to_num(values) * 10.0 ** np.array(places)[:, None]))
            yield f"missing{first or ''}", np.packbits(np.isnan(values), axis=1)

    header = {"columns": list(columns), "decimals": places, "notes": track.notes, "source": track.source}
    write_archive(path, _KIND, _VERSION, header | {"face": track.face}, blocks())


def read_packed(path: Path) -> Track:
    header, arrays = read_archive(path, _KIND, _VERSION)
    try:
        stored, columns = header["columns"], measured_columns(header["columns"])
        blocks = [name.removeprefix("bytes") for name in arrays if name.startswith("bytes")]
        count = sum(arrays[f"bytes{block}"].shape[2] for block in blocks)
        clocks, values, first = np.empty((2, count)), empty_rows(count, len(columns)), 0
        for block in blocks:
            series = _unpack(arrays.pop(f"bytes{block}")) / 10.0 ** np.array(header["decimals"])[:, None]
            series[np.unpackbits(arrays[f"missing{block}"], axis=1, count=series.shape[1]).astype(bool)] = np.nan
            rows = slice(first, first := first + series.shape[1])
            clocks[:, rows] = series[[stored.index("time"), stored.index("frame")]]
            values[rows] = series[[stored.index(name) for name in columns]].T
            release(values)
        track = track_from_rows(clocks[0], clocks[1], values, columns, header.get("source"))
        return replace(track, notes=tuple(header["notes"]), face=header.get("face"))
    except (KeyError, ValueError, IndexError, TypeError) as error:
        raise InputError(path, "a damaged track file. Make it again") from error


def _pack(whole: np.ndarray) -> np.ndarray:
    """Second differences are small where motion is smooth, and their high bytes then compress to nothing."""
    steps = np.diff(whole.astype(np.int64), n=2, prepend=np.zeros((len(whole), 2), int))
    folded = np.where(steps < 0, -2 * steps - 1, 2 * steps).astype("<u8")
    used = max(1, (int(folded.max()).bit_length() + 7) // 8)
    return np.ascontiguousarray(folded[..., None].view(np.uint8).transpose(2, 0, 1)[:used])


def _unpack(planes: np.ndarray) -> np.ndarray:
    folded = np.tensordot(256 ** np.arange(len(planes)), planes, 1)
    return np.where(folded % 2, -(folded + 1) // 2, folded // 2).cumsum(axis=1).cumsum(axis=1)
