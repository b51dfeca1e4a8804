"""One picture of a recording, and folders of pictures read as recordings."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from brow_lib.core import limits
from brow_lib.core.errors import InputError
from brow_lib.io.names import pictures_in

SAME_TIME = 0.001  # seconds; ELAN and Matroska keep times in whole milliseconds
LumaWeights = tuple[float, float]  # the shares of red and of blue in a picture's brightness
BT601, BT709, BT2020 = (0.299, 0.114), (0.2126, 0.0722), (0.2627, 0.0593)


@dataclass(frozen=True)
class Frame:
    """An upright picture with square pixels: brightness at full size and two colour planes at half.

    All are in video's range, whatever the file's.
    """

    number: int
    time: float
    luma: np.ndarray
    cb: np.ndarray
    cr: np.ndarray
    weights: LumaWeights = BT601

    @classmethod
    def from_rgb(cls, number: int, time: float, rgb: np.ndarray) -> "Frame":
        even = cv2.copyMakeBorder(rgb, 0, rgb.shape[0] % 2, 0, rgb.shape[1] % 2, cv2.BORDER_REPLICATE)
        height, width = even.shape[:2]
        luma, *colours = cv2.split(cv2.transform(even, ycbcr_matrix(*BT601)))
        cb, cr = (cv2.resize(plane, (width // 2, height // 2), interpolation=cv2.INTER_AREA) for plane in colours)
        return cls(number, time, luma, cb, cr)

    @property
    def size(self) -> tuple[int, int]:
        return self.luma.shape[1], self.luma.shape[0]

    def rgb(self) -> np.ndarray:
        """The whole picture, less an odd last row or column."""
        height, width = (side // 2 for side in self.luma.shape)
        luma, cb, cr = self.luma[: 2 * height, : 2 * width], self.cb[:height, :width], self.cr[:height, :width]
        return planes_to_rgb(luma, cb, cr, self.weights)


def planes_to_rgb(luma: np.ndarray, cb: np.ndarray, cr: np.ndarray, weights: LumaWeights) -> np.ndarray:
    colours = (cv2.resize(plane, luma.shape[::-1], interpolation=cv2.INTER_LINEAR) for plane in (cb, cr))
    return cv2.transform(cv2.merge([luma, *colours]), _rgb_matrix(*weights))


def ycbcr_matrix(red: float, blue: float) -> np.ndarray:
    """The 3 x 4 affine map from RGB to video's Y, Cb and Cr, whose ranges are 16-235 and 16-240."""
    brightness = np.array([red, 1 - red - blue, blue])
    differences = (np.eye(3)[[2, 0]] - brightness) / [[2 * (1 - blue)], [2 * (1 - red)]]
    return np.column_stack([np.vstack([219 * brightness, 224 * differences]) / 255, (16, 128, 128)])


@cache
def _rgb_matrix(red: float, blue: float) -> np.ndarray:
    return np.linalg.inv(np.vstack([ycbcr_matrix(red, blue), (0, 0, 0, 1)]))[:3]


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


class Pictures:
    """A picture, or a folder of numbered pictures, read as a recording. Iterate for its frames, as with a `Video`."""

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


def _sequences(files: list[Path]) -> list[str]:
    """The names under which frames are counted from the start, as S005_001 is in S005_001_00000001.png."""
    numbers = defaultdict(set)
    for file in files:
        if parts := re.fullmatch(r"(.*[a-z].*?)[-_. ]*(?<!\d)(\d+)", file.stem, re.IGNORECASE):
            numbers[parts[1]].add(int(parts[2]))
    return [name for name, frame_numbers in numbers.items() if {1, 2} <= frame_numbers]
