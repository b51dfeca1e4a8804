"""Eyelids and gaze, which the mesh alone barely sees.

A small network of our own reads each eye's pixels and the mesh network's layers around it. It has learned from
Google's iris network, which takes twenty times as long. See docs/appearance.md.
"""

import math
from functools import cache

import numpy as np

from brow_lib.core.points import EYE_CORNER_VERTICES, both
from brow_lib.core.shipped import shipped_file
from brow_lib.tracking.appearance import HALVES, Head, read_head
from brow_lib.tracking.convolutions import convolved
from brow_lib.tracking.mesh import Mesh, Sighting
from brow_lib.tracking.windows import Window, transform

LIDS = both("upper_lid", "lower_lid")
GAZE_SIGNALS = ("gaze_x", "gaze_y")
# The outputs for one eye, in eye widths from the middle of its corners, with x towards the nose and y down.
UPPER_LID, LOWER_LID, IRIS = range(3)

LAYERS = ((5, 2, 16), (3, 1, 24), (3, 1, 24))

_PATCH_SIZE, _PATCH_WIDTHS = 32, 1.5  # pixels, and eye widths, along the side of an eye's cut-out
_PATCH_ROWS = slice(5, 26)
_SITES = np.array(
    [[HALVES[0].tolist().index(vertex) for vertex in eye] for eye in ((159, 145, 33, 133), (386, 374, 263, 362))]
)
_TOWARDS_NOSE = np.array([(1, 1), (-1, 1)])  # for the right eye and the left, from the upright picture's axes


def measure_eyes(sighting: Sighting, channels: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `LIDS` in the picture, and the irises' mean offset from the eyes' middles in eye widths (right, down).

    `channels` and `places` are from `read_sites`.
    """
    found = apply_eye_head(shipped_eye_head(), *eye_inputs(sighting, channels, places))
    upright = as_network_saw(found, sighting.mesh) * _TOWARDS_NOSE[:, None]
    lids = [
        transform(of_eye[:IRIS], eye.matrix(1)) for of_eye, eye in zip(upright, eye_windows(sighting.mesh), strict=True)
    ]
    return np.stack(lids, axis=1).reshape(len(LIDS), 2), upright[:, IRIS].mean(axis=0)


def eye_windows(mesh: Mesh, widths: float = 1.0) -> list[Window]:
    """The right eye's and the left's, with a side of so many eye widths."""
    windows = []
    for first, second in mesh.vertices[np.array(EYE_CORNER_VERTICES)].tolist():
        x, y = second[0] - first[0], second[1] - first[1]
        windows.append(Window(first[0] + x / 2, first[1] + y / 2, widths * math.dist(first, second), math.atan2(y, x)))
    return windows


def eye_inputs(sighting: Sighting, channels: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each eye's patch, and a row of what the mesh network saw around it, in the order of `as_network_saw`."""
    right, left = (eye.grey(sighting.frame, _PATCH_SIZE) for eye in eye_windows(sighting.mesh, _PATCH_WIDTHS))
    patches = np.stack([right, left[:, ::-1]])[:, _PATCH_ROWS]
    at_sites = np.hstack([values[0, _SITES].reshape(2, -1) for values in (channels, places)])
    return as_network_saw(patches, sighting.mesh), at_sites


def as_network_saw(of_eyes: np.ndarray, mesh: Mesh) -> np.ndarray:
    """With the eyes swapped if the mesh network was shown the mirror image. Twice, it changes nothing."""
    return of_eyes[::-1] if mesh.mirrored else of_eyes


def apply_eye_head(head: Head, patches: np.ndarray, at_sites: np.ndarray) -> np.ndarray:
    """As (eyes, outputs, x and y). Each eye reads its sites with its own weights: the mesh network is not symmetric."""
    from_pixels = convolved(patches, LAYERS, head, "eye").reshape(2, -1) @ head["pixel_weights"]
    from_sites = (at_sites[:, None] @ head["site_weights"] + head["site_bias"])[:, 0]
    first = np.maximum(from_pixels + from_sites, 0)
    second = np.maximum(first @ head["second_weights"] + head["second_bias"], 0)
    return (second @ head["output_weights"] + head["output_bias"]).reshape(2, -1, 2)


@cache
def shipped_eye_head() -> Head:
    return read_head(shipped_file("models/eyes.npz"))
