"""HDR video with the PQ curve (SMPTE ST 2084), shown as an ordinary screen would. Read as it is, a face looks flat.

The other HDR curve, HLG, was made to look right without this.
"""

from functools import cache

import cv2
import numpy as np

from brow_lib.io.frames import BT2020, ycbcr_matrix

# The curve's constants.
_M1, _M2 = 2610 / 16384, 2523 / 32
_C1, _C2, _C3 = 3424 / 4096, 2413 / 128, 2392 / 128
_PEAK_NITS = 10_000

_WHITE_NITS = 203  # of paper in HDR (ITU-R BT.2408)
_SHOULDER = 0.5  # of white; brighter light is pressed into the rest of the range
_SCREEN_GAMMA = 2.4
_COLOUR_GAIN = 2.2  # the slope of the whole mapping at about the brightness of skin
# From BT.2020's primaries to BT.709's.
_TO_NARROW_GAMUT = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])


def tone_mapped(luma: np.ndarray, cb: np.ndarray, cr: np.ndarray) -> list[np.ndarray]:
    """All are 8-bit planes in video's range."""
    colours = cv2.transform(cv2.merge([cb, cr]), _colour_matrix())
    return [cv2.LUT(luma, _luma_table()), *cv2.split(colours)]


@cache
def _luma_table() -> np.ndarray:
    root = ((np.arange(256) - 16) / 219).clip(0, 1) ** (1 / _M2)
    light = ((root - _C1).clip(0) / (_C2 - _C3 * root)) ** (1 / _M1) * _PEAK_NITS / _WHITE_NITS
    pressed = _SHOULDER + (1 - _SHOULDER) * np.tanh((light - _SHOULDER) / (1 - _SHOULDER))
    luma = 16 + 219 * np.minimum(light, np.maximum(pressed, _SHOULDER)) ** (1 / _SCREEN_GAMMA)
    return luma.round().astype(np.uint8)


@cache
def _colour_matrix() -> np.ndarray:
    """The 2 x 3 affine map of Cb and Cr. It is exact only for pale colours, as those of skin are."""
    to_ycbcr = ycbcr_matrix(*BT2020)[:, :3]
    linear = _COLOUR_GAIN * (to_ycbcr @ _TO_NARROW_GAMUT @ np.linalg.inv(to_ycbcr))[1:, 1:]
    return np.column_stack([linear, 128 - linear @ (128, 128)])
