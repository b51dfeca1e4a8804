"""The convolutions with which our small networks read the pixels of the lips and the eyes."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from brow_lib.tracking.mesh import LOG_BRIGHTNESS

Layers = Sequence[tuple[int, int, int]]  # each convolution's kernel size, stride and channels
_PLAIN_CONTRAST = 0.05  # in log brightness; a flatter patch is not magnified


def standardised(patches: np.ndarray) -> np.ndarray:
    """Grey patches, the same whatever the light, and nearly so whatever the skin."""
    values = LOG_BRIGHTNESS.take(patches).reshape(len(patches), -1)
    pixels = values.shape[1]
    values -= values.sum(axis=1, keepdims=True) / pixels
    values /= np.sqrt((values * values).sum(axis=1, keepdims=True) / pixels) + _PLAIN_CONTRAST
    return values.reshape(patches.shape)


def convolved(patches: np.ndarray, layers: Layers, head: Mapping[str, np.ndarray], name: str) -> np.ndarray:
    """Grey patches after the layers that `head` holds under this name, as (patches, rows, columns, channels)."""
    values = standardised(patches)[..., None]
    for number, (size, stride, _) in enumerate(layers):
        places = _window_places(values.shape[1:], size, stride)
        windows = values.reshape(len(values), -1).take(places, axis=1, mode="clip")
        sums = windows.reshape(-1, places.shape[-1]) @ head[f"{name}_weights_{number}"]
        sums += head[f"{name}_bias_{number}"]
        values = np.maximum(sums, 0, out=sums).reshape(*windows.shape[:3], -1)
    return values


@cache
def _window_places(shape: tuple[int, ...], size: int, stride: int) -> np.ndarray:
    """For each row and column of a layer's output, where its inputs lie in the flattened layer before."""
    places = np.arange(np.prod(shape)).reshape(shape)
    windows = sliding_window_view(places, (size, size), axis=(0, 1))[::stride, ::stride]
    return windows.reshape(*windows.shape[:2], -1)
