"""A picture, or a folder of numbered pictures, read as a recording."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from brow_lib.core import limits
from brow_lib.core.errors import InputError
from brow_lib.io.frames import SAME_TIME, Frame
from brow_lib.io.picture_names import pictures_in


def read_picture(path: Path) -> np.ndarray:
    """Upright 8-bit RGB."""
    try:
        with Image.open(path) as picture:
            limits.check_picture(path, *picture.size)
            upright = ImageOps.exif_transpose(picture)
            if upright.mode.startswith("I"):  # 16-bit grey, which Pillow would clip and not scale
                upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
            return np.asarray(upright.convert("RGB"))
    except Image.DecompressionBombError as error:
        raise InputError(path, f"the limit is {limits.PICTURE_SIDE} pixels a side. Scale it down") from error
    except OSError as error:
        raise InputError(path, "not a picture that can be read. Copy or export it again") from error


def _sequences(files: list[Path]) -> list[str]:
    """The names under which frames are counted from the start, as S005_001 is in S005_001_00000001.png."""
    numbers = defaultdict(set)
    for file in files:
        if parts := re.fullmatch(r"(.*[a-z].*?)[-_. ]*(?<!\d)(\d+)", file.stem, re.IGNORECASE):
            numbers[parts[1]].add(int(parts[2]))
    return [name for name, own in numbers.items() if {1, 2} <= own]


class Pictures:
    """Iterate for the frames, as with a `Video`."""

    def __init__(self, path: Path, fps: float | None = None) -> None:
        self.files = pictures_in(path) if path.is_dir() else [path]
        if not self.files:
            raise InputError(path, "the folder holds no pictures")
        if len(sequences := _sequences(self.files)) > 1:
            raise InputError(
                path, f"it holds {len(sequences)} sequences ({', '.join(sequences[:2])} ...). Give each its own folder"
            )
        if fps is None and len(self.files) > 1:
            raise InputError(path, "a folder of frames holds no times. Give its frame rate with --fps")
        self.fps = fps or 1.0
        self.duration: float | None = len(self.files) / self.fps
        self.notes: list[str] = []

    def frame_at(self, time: float) -> Frame:
        number = min(max(0, int((time + SAME_TIME) * self.fps)), len(self.files) - 1)
        return Frame.from_rgb(number, number / self.fps, read_picture(self.files[number]))

    def __iter__(self) -> Iterator[Frame]:
        for number, file in enumerate(self.files):
            yield Frame.from_rgb(number, number / self.fps, read_picture(file))
