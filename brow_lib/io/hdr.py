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
_GAIN_STEPS = 64  # to a gain of 1, in a table of 8 bits
# From BT.2020's primaries to BT.709's.
_TO_NARROW_GAMUT = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])


def tone_mapped(luma: np.ndarray, cb: np.ndarray, cr: np.ndarray) -> list[np.ndarray]:
    """All are 8-bit planes in video's range."""
    brightness = cv2.resize(luma, cb.shape[::-1], interpolation=cv2.INTER_NEAREST)
    gains = cv2.LUT(brightness, _colour_gains())
    colours = []
    for weights in _gamut_matrix():
        tint = cv2.addWeighted(cb, weights[0], cr, weights[1], -128 * weights.sum(), dtype=cv2.CV_16S)
        tint = cv2.multiply(tint, gains, scale=1 / _GAIN_STEPS, dtype=cv2.CV_16S)
        colours.append((tint + 128).clip(16, 240).astype(np.uint8))
    return [cv2.LUT(luma, _luma_table()), *colours]


def _light() -> np.ndarray:
    """At each grey level, as a share of white."""
    root = ((np.arange(256) - 16) / 219).clip(0, 1) ** (1 / _M2)
    return ((root - _C1).clip(0) / (_C2 - _C3 * root)) ** (1 / _M1) * _PEAK_NITS / _WHITE_NITS


def _shown(light: np.ndarray) -> np.ndarray:
    """From 0 to 1, as an ordinary video would store it."""
    pressed = _SHOULDER + (1 - _SHOULDER) * np.tanh((light - _SHOULDER) / (1 - _SHOULDER))
    return np.minimum(light, np.maximum(pressed, _SHOULDER)) ** (1 / _SCREEN_GAMMA)


@cache
def _luma_table() -> np.ndarray:
    return (16 + 219 * _shown(_light())).round().astype(np.uint8)


@cache
def _colour_gains() -> np.ndarray:
    """A pale colour, as that of skin is, grows by the curve's slope at its grey level. The shoulder keeps colours."""
    light = _light()
    unpressed = light ** (1 / _SCREEN_GAMMA)
    slope = 219 * np.gradient(unpressed) * _shown(light) / (unpressed + 1e-9)
    return (_GAIN_STEPS * slope).round().clip(0, 255).astype(np.uint8)


@cache
def _gamut_matrix() -> np.ndarray:
    """The 2 x 2 map of Cb and Cr."""
    to_ycbcr = ycbcr_matrix(*BT2020)[:, :3]
    return (to_ycbcr @ _TO_NARROW_GAMUT @ np.linalg.inv(to_ycbcr))[1:, 1:]
