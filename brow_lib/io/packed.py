"""Packed tracks: the content of a points CSV in about a tenth of the space, for keeping a whole corpus."""

from pathlib import Path

import numpy as np

from brow_lib.errors import InputError
from brow_lib.io.archives import read_archive, write_archive
from brow_lib.io.points_csv import track_columns, track_from_columns
from brow_lib.tracks import Track

PACKED_SUFFIX = ".track.npz"
_KIND, _VERSION = "brow track", 1
_DECIMALS = {"time": 6, "frame": 0, "confidence": 2, "x": 2, "y": 2, "z": 1, "yaw": 1, "pitch": 1, "roll": 1}


def decimals(column: str) -> int:
    """How finely trackers report a column. Positions are kept to a hundredth of a pixel."""
    return 3 if column.startswith("gaze") else _DECIMALS.get(column.rpartition("_")[2], 3)


def write_packed(track: Track, path: Path) -> None:
    columns = track_columns(track)
    places = [decimals(name) for name in columns]
    scaled = np.array([values.astype(float) * 10.0**p for values, p in zip(columns.values(), places, strict=True)])
    # Second differences are small where motion is smooth, and their high bytes then compress to nothing.
    steps = np.diff(np.rint(np.nan_to_num(scaled)).astype(np.int64), n=2, prepend=np.zeros((len(scaled), 2), int))
    folded = np.where(steps < 0, -2 * steps - 1, 2 * steps).astype("<u8")
    planes = folded[..., None].view(np.uint8).transpose(2, 0, 1)[: max(1, (int(folded.max()).bit_length() + 7) // 8)]
    header = {"columns": list(columns), "decimals": places, "notes": track.notes}
    arrays = {"bytes": np.ascontiguousarray(planes), "missing": np.packbits(np.isnan(scaled), axis=1)}
    write_archive(path, _KIND, _VERSION, header, arrays)


def read_packed(path: Path) -> Track:
    header, arrays = read_archive(path, _KIND, _VERSION)
    try:
        folded = sum(plane.astype(np.int64) << 8 * place for place, plane in enumerate(arrays["bytes"]))
        steps = np.where(folded % 2, -(folded + 1) // 2, folded // 2)
        values = steps.cumsum(axis=1).cumsum(axis=1) / 10.0 ** np.array(header["decimals"])[:, None]
        values[np.unpackbits(arrays["missing"], axis=1, count=values.shape[1]).astype(bool)] = np.nan
        return track_from_columns(dict(zip(header["columns"], values, strict=True)), tuple(header["notes"]))
    except (KeyError, ValueError, IndexError) as error:
        raise InputError(path, "a damaged track file. Make it again") from error
