"""Manifest rows for the corpora that we know, from their folders as they are distributed."""

import re
from pathlib import Path

import pandas as pd

from brow_lib.errors import InputError
from brow_lib.io.pictures import natural_order

_PEDFE_NAME = re.compile(r"(\d+)_([fsrtpd])([gs])_\d+")
_PEDFE_EMOTIONS = {
    "f": "happiness",
    "s": "surprise",
    "r": "anger",
    "t": "sadness",
    "p": "fear",
    "d": "disgust",
}


def pedfe(folder: Path) -> pd.DataFrame:
    """In a name such as 10_fs_1, f is the emotion, and s (simulated) or g (genuine) the kind."""
    rows = [
        (path, name[1], "posed" if name[3] == "s" else "spontaneous", "pedfe", _PEDFE_EMOTIONS[name[2]])
        for path in sorted(folder.rglob("*"), key=natural_order)
        if path.suffix.lower() in (".avi", ".mp4") and (name := _PEDFE_NAME.fullmatch(path.stem.strip().lower()))
    ]
    if not rows:
        raise InputError(folder, "no PEDFE clips, named like 10_fs_1.avi, are in it")
    return pd.DataFrame(rows, columns=["path", "subject", "label", "dataset", "emotion"])
