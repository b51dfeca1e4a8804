"""One picture of a recording, kept in the planes that decoders give."""

from dataclasses import dataclass

import cv2
import numpy as np

SAME_TIME = 0.001  # seconds; ELAN and Matroska keep times in whole milliseconds


@dataclass(frozen=True)
class Frame:
    """An upright picture with square pixels: brightness at full size and two colour planes at half."""

    number: int
    time: float
    luma: np.ndarray
    cb: np.ndarray
    cr: np.ndarray

    @classmethod
    def from_rgb(cls, number: int, time: float, rgb: np.ndarray) -> "Frame":
        even = cv2.copyMakeBorder(rgb, 0, rgb.shape[0] % 2, 0, rgb.shape[1] % 2, cv2.BORDER_REPLICATE)
        height, width = even.shape[:2]
        planes = cv2.cvtColor(even, cv2.COLOR_RGB2YUV_I420)
        cb, cr = planes[height:].reshape(2, height // 2, width // 2)
        return cls(number, time, planes[:height], cb, cr)

    @property
    def size(self) -> tuple[int, int]:
        return self.luma.shape[1], self.luma.shape[0]

    def rgb(self) -> np.ndarray:
        """The whole picture, less an odd last row or column."""
        height, width = (side // 2 for side in self.luma.shape)
        return planes_to_rgb(self.luma[: 2 * height, : 2 * width], self.cb[:height, :width], self.cr[:height, :width])


def planes_to_rgb(luma: np.ndarray, cb: np.ndarray, cr: np.ndarray) -> np.ndarray:
    return cv2.cvtColorTwoPlane(luma, cv2.merge([cb, cr]), cv2.COLOR_YUV2RGB_NV12)
