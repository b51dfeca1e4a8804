"""What a single picture shows: a logit for each action, and for each region being covered. See docs/appearance.md.

A small network of our own, the head, reads the face mesh network's inner layers at sites on the face.
"""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files

import cv2
import numpy as np

from brow_lib.core.mean_face import mean_face
from brow_lib.tracking.mesh import MESH_SIZE, Mesh
from brow_lib.tracking.sighting import Sighting

CODED_ACTIONS = tuple(f"AU{number}" for number in (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 18, 20, 24, 25, 26, 43))
REGIONS = ("brows", "eyes", "cheeks", "mouth")
APPEARANCE_SIGNALS = (*(f"{code}_appearance" for code in CODED_ACTIONS), *(f"{name}_covered" for name in REGIONS))

# The head reads each half of the face apart, so that it cannot guess the brows from the mouth. Sites are mesh vertices.
# fmt: off
HALVES = np.array([
    [151, 9, 168, 197, 108, 337, 69, 299, 104, 333,  # forehead and the root of the nose
     107, 336, 66, 296, 105, 334, 70, 300, 55, 285, 52, 282,  # brows
     159, 386, 145, 374, 33, 263, 133, 362, 230, 450, 143, 372,  # eyes
     217, 437, 117, 346],  # beside the nose, and the cheekbones
    [4, 164, 0, 13, 14, 17, 200, 175,  # down the middle
     217, 437, 117, 346, 129, 358, 101, 330, 205, 425, 206, 426, 216, 436,  # nose and cheeks
     39, 269, 81, 311, 61, 291, 181, 405, 212, 432, 204, 424,  # lips and around them
     230, 450, 143, 372],  # under and beside the eyes
])
# fmt: on
_RIGID = [33, 133, 362, 263, 168, 6, 197, 195, 4, 127, 234, 356, 454]  # eye corners, nose ridge and temples

Head = Mapping[str, np.ndarray]


def measure_appearance(sighting: Sighting) -> np.ndarray:
    """Score one key frame.

    Returns
    -------
    ndarray
        A logit for each of `APPEARANCE_SIGNALS`. The actions' logits are not calibrated, and know nothing of the
        person's resting face. A region is covered where its logit is above 0.
    """
    return apply_head(_shipped_head(), *read_sites(sighting.mesh))


def read_sites(mesh: Mesh) -> tuple[np.ndarray, np.ndarray]:
    """The layers' 224 channels at each site of `HALVES`, and each site's place on the face.

    Both are read as the network saw the face, which is the same for a video and its mirror image.
    """
    vertices = mesh.layers["conv2d_21"].reshape(-1, 3)
    sites = vertices[HALVES]
    fine, middle, coarse = (mesh.layers[name][0] for name in ("p_re_lu_6", "p_re_lu_9", "p_re_lu_12"))
    pooled = cv2.resize(fine, middle.shape[:2], interpolation=cv2.INTER_AREA)
    channels = np.concatenate(_sample([pooled, middle], sites) + _sample([coarse], sites), axis=-1)
    placing = placing_of(vertices)
    return channels, ((sites - placing[3]) @ np.linalg.inv(placing[:3])).astype(np.float32)


def apply_head(head: Head, channels: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The weights' first two axes are the members of an ensemble and the halves of the face. Their logits add up."""
    at_sites = np.maximum(channels @ head["site_weights"] + head["site_bias"], 0)
    in_halves = at_sites.reshape(*at_sites.shape[:2], 1, -1) @ head["hidden_weights"]
    in_halves += places.reshape(len(HALVES), 1, -1) @ head["place_weights"] + head["hidden_bias"]
    return np.maximum(in_halves, 0).ravel() @ head["output_weights"] + head["output_bias"]


def placing_of(vertices: np.ndarray) -> np.ndarray:
    """The 4 x 3 affine map that lays the mean face on these vertices, by the parts that no expression moves."""
    return _rigid_fit() @ vertices[_RIGID]


@cache
def _rigid_fit() -> np.ndarray:
    return np.linalg.pinv(np.column_stack([mean_face()["vertices"][_RIGID], np.ones(len(_RIGID))]))


def _sample(layers: list[np.ndarray], sites: np.ndarray) -> list[np.ndarray]:
    """Bilinear interpolation in layers of one size. OpenCV's takes four channels at most."""
    cells = len(layers[0])
    place = (sites[..., :2] * (cells / MESH_SIZE) - 0.5).clip(0, cells - 1.001)
    share, whole = np.modf(place)
    corners = (whole @ (1, cells)).astype(int)[..., None] + (0, 1, cells, cells + 1)
    x, y = share[..., 0], share[..., 1]
    weights = np.stack([(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y], axis=-1)[..., None, :]
    return [(weights @ layer.reshape(cells * cells, -1).take(corners, axis=0))[..., 0, :] for layer in layers]


@cache
def _shipped_head() -> Head:
    with files("brow_lib").joinpath("models/appearance.npz").open("rb") as file:
        stored = np.load(file)
        return {name: stored[name].astype(np.float32) for name in stored if name != "header.json"}
