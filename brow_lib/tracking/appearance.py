"""What a single picture shows: actions, covered regions and wrinkles.

Actions and occlusion are scored by the "head": a small network of our own, which reads the mesh network's inner layers
at chosen vertices, the "sites". See docs/appearance.md.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from brow_lib.core.points import both, mean_face, mesh_vertices
from brow_lib.core.shipped import shipped_file
from brow_lib.tracking.mesh import (
    MESH_SIZE,
    VIEW_EYE_DISTANCE,
    VIEW_EYE_DISTANCES,
    VIEW_SIZE,
    Mesh,
    Sighting,
)

CODED_ACTIONS = tuple(f"AU{number}" for number in (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 18, 20, 24, 25, 26, 43))
REGIONS = ("brows", "eyes", "cheeks", "mouth")
APPEARANCE_SIGNALS = (*(f"{code}_appearance" for code in CODED_ACTIONS), *(f"{name}_covered" for name in REGIONS))

# The head reads the upper and lower sites separately, so that it cannot guess the brows from the mouth.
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
# Lines of age pass for these actions. So each loses this many log-odds for each year that a face looks older than this.
_LIKE_LINES_OF_AGE = {"AU4_appearance": 0.04, "AU7_appearance": 0.04, "AU17_appearance": 0.03}
_UNLINED_AGE = 35
_AGE_ALLOWANCES = np.array([_LIKE_LINES_OF_AGE.get(name, 0) for name in APPEARANCE_SIGNALS], np.float32)
_RIGID_VERTICES = [33, 133, 362, 263, 168, 6, 197, 195, 4, 127, 234, 356, 454]  # eye corners, nose ridge and temples

# Skin. Each region has its mesh vertex on either side, then half its width and height in eye distances.
_SKIN_REGIONS = {
    "glabella": (9, 9, 0.16, 0.10),
    "nose_root": (168, 168, 0.14, 0.10),
    "crows_feet": (226, 446, 0.08, 0.12),
    "under_eye": (230, 450, 0.16, 0.07),
    "nose_side": (196, 419, 0.08, 0.12),
    "nasolabial": (206, 426, 0.14, 0.16),
    "mouth": (13, 13, 0.30, 0.10),
    "dimple": (57, 287, 0.10, 0.12),
    "chin": (200, 200, 0.25, 0.10),
}
SKIN_SIGNALS = tuple(f"{region}_{kind}" for kind in ("wrinkling", "shade") for region in _SKIN_REGIONS)
_SKIN_VERTICES = np.array([region[:2] for region in _SKIN_REGIONS.values()])
_SKIN_HALF_SIZES = np.array([region[2:] for region in _SKIN_REGIONS.values()])[:, None] * VIEW_EYE_DISTANCE
_MID_FACE_VERTICES = [101, 330, 50, 280, 195, 5]  # vertices on the cheeks and the nose
_SLOPE_SCALE = VIEW_EYE_DISTANCE / 10 / 8  # to a tenth of an eye distance; Sobel's kernel has a gain of 8

_REGION_VERTICES = {
    "brows_covered": mesh_vertices(*both("brow_outer", "brow_middle", "brow_inner")),
    "eyes_covered": mesh_vertices(*both("eye_outer", "upper_lid", "lower_lid")),
    "cheeks_covered": mesh_vertices(*both("nostril", "cheek")),
    "mouth_covered": mesh_vertices(*both("lip_corner"), "lower_lip"),
}
_EDGE_MARGIN = 0.05  # eye distances; the mesh draws a region that is just outside the picture just inside it
_LOGIT_SLOPE, _MAX_LOGIT = 100, 10  # for a region outside the picture; the slope is in logits per eye distance

Head = Mapping[str, np.ndarray]  # the head's weights by name


def measure_appearance(sighting: Sighting) -> np.ndarray:
    """Score one key frame.

    Returns
    -------
    ndarray
        A logit for each of `APPEARANCE_SIGNALS`. The actions' logits are not calibrated, and know nothing of the
        person's resting face. A region is covered where its logit is above 0.
    """
    return apply_head(shipped_head(), *read_sites(sighting.mesh))


def with_outside_covered(appearance: np.ndarray, sighting: Sighting) -> np.ndarray:
    """The `APPEARANCE_SIGNALS`, with a region counted as covered once part of it leaves the picture."""
    places = sighting.mesh.vertices[:, :2]
    eye_distance = sighting.mesh.view.side / VIEW_EYE_DISTANCES
    if places.min() > 0 and (places.max(axis=0) < sighting.frame.size).all():
        return appearance
    to_edge = np.minimum(places, sighting.frame.size - places).min(axis=1) / eye_distance
    raised = appearance.copy()
    for name, vertices in _REGION_VERTICES.items():
        outside = min(_LOGIT_SLOPE * (_EDGE_MARGIN - to_edge[vertices].min()), _MAX_LOGIT)
        raised[APPEARANCE_SIGNALS.index(name)] = max(raised[APPEARANCE_SIGNALS.index(name)], outside)
    return raised


def measure_skin(sighting: Sighting) -> np.ndarray:
    """Wrinkling and shading of the skin, which show muscles that move no point much.

    Wrinkling is a region's mean slope of log brightness per tenth of an eye distance. Shade is its mean log brightness,
    less that of the cheeks and nose.
    """
    slopes = (cv2.Sobel(sighting.log_grey, -1, *axis, scale=_SLOPE_SCALE) for axis in ((1, 0), (0, 1)))
    centres = sighting.vertices[_SKIN_VERTICES]
    left, top = np.rint(centres - _SKIN_HALF_SIZES).clip(0, VIEW_SIZE - 1).astype(int).T
    right, bottom = np.rint(centres + _SKIN_HALF_SIZES).clip(0, VIEW_SIZE - 1).astype(int).T + 1

    def means(values: np.ndarray) -> np.ndarray:
        total = cv2.integral(values)
        sums = total[bottom, right] - total[top, right] - total[bottom, left] + total[top, left]
        return (sums / ((right - left) * (bottom - top))).sum(axis=0) / 2

    shade = means(sighting.log_grey) - sighting.shade[_MID_FACE_VERTICES].mean()
    return np.concatenate([means(cv2.magnitude(*slopes)), shade])


def read_sites(mesh: Mesh) -> tuple[np.ndarray, np.ndarray]:
    """The layers' 224 channels at each site of `HALVES`, and each site's place on the face.

    Both are read as the network saw the face, which is the same for a video and its mirror image.
    """
    vertices = mesh.layers["conv2d_21"].reshape(-1, 3)
    sites = vertices[HALVES]
    fine, middle, coarse = (mesh.layers[name][0] for name in ("p_re_lu_6", "p_re_lu_9", "p_re_lu_12"))
    pooled = cv2.resize(fine, middle.shape[:2], interpolation=cv2.INTER_AREA)
    channels = np.concatenate(_sample_layers([pooled, middle], sites) + _sample_layers([coarse], sites), axis=-1)
    placing = placing_of(vertices)
    return channels, ((sites - placing[3]) @ np.linalg.inv(placing[:3])).astype(np.float32)


def apply_head(head: Head, channels: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The logits, summed over the weights' first two axes: the members of an ensemble, and the halves of the face."""
    at_sites = np.maximum(channels @ head["site_weights"] + head["site_bias"], 0)
    in_halves = at_sites.reshape(*at_sites.shape[:2], 1, -1) @ head["hidden_weights"]
    in_halves += places.reshape(len(HALVES), 1, -1) @ head["place_weights"] + head["hidden_bias"]
    logits = np.maximum(in_halves, 0).ravel() @ head["output_weights"] + head["output_bias"]
    looks_aged = (channels.ravel() @ head["age_weights"] + head["age_bias"]).item()
    return logits - _AGE_ALLOWANCES * max(looks_aged - _UNLINED_AGE, 0)


def placing_of(vertices: np.ndarray) -> np.ndarray:
    """The 4 x 3 affine map that lays the mean face on these vertices, by the parts that no expression moves."""
    return _rigid_fit() @ vertices[_RIGID_VERTICES]


@cache
def _rigid_fit() -> np.ndarray:
    return np.linalg.pinv(np.column_stack([mean_face()["vertices"][_RIGID_VERTICES], np.ones(len(_RIGID_VERTICES))]))


def _sample_layers(layers: list[np.ndarray], sites: np.ndarray) -> list[np.ndarray]:
    """Bilinear interpolation in layers of one size. OpenCV's takes four channels at most."""
    cells = len(layers[0])
    place = (sites[..., :2] * (cells / MESH_SIZE) - 0.5).clip(0, cells - 1.001)
    fraction, whole = np.modf(place)
    corners = (whole @ (1, cells)).astype(int)[..., None] + (0, 1, cells, cells + 1)
    x, y = fraction[..., 0], fraction[..., 1]
    weights = np.stack([(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y], axis=-1)[..., None, :]
    return [(weights @ layer.reshape(cells * cells, -1).take(corners, axis=0))[..., 0, :] for layer in layers]


@cache
def shipped_head() -> dict[str, np.ndarray]:
    return read_head(shipped_file("models/appearance.npz"))


def read_head(path: Path) -> dict[str, np.ndarray]:
    with np.load(path) as stored:
        return {name: stored[name].astype(np.float32) for name in stored if name != "header.json"}
