"""Packed tracks: all that a points CSV holds, in a tenth of its size."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from brow_lib.core.errors import InputError
from brow_lib.core.tracks import SeenFace, Track, empty_rows, release
from brow_lib.io.files import read_archive, write_archive
from brow_lib.io.track_columns import measured_columns, track_columns, track_from_rows

PACKED_SUFFIX = ".track.npz"
_KIND, _VERSION = "brow track", 2
_MAX_PACKED = 2**52  # larger whole numbers are not exact as floats
_BLOCK = 2000  # frames; arrays after the first block are named by their first frame
_DECIMALS = {"time": 6, "frame": 0, "confidence": 2, "x": 2, "y": 2, "z": 1, "yaw": 1, "pitch": 1, "roll": 1}
_DECIMALS |= {"appearance": 2, "covered": 1}  # logits
_DECIMALS |= {"rate": 1}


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
    header["faces"] = [vars(face) for face in track.faces]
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
        faces = tuple(SeenFace(**face) for face in header.get("faces", ()))
        return replace(track, notes=notes, face=header.get("face"), clock_start=clock_start, faces=faces)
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
