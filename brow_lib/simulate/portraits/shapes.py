"""Bending a face by the expression shapes of ICT-FaceKit, into actions and into the mouths of speech."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.spatial import KDTree

from brow_lib.core.mean_face import mean_face
from brow_lib.simulate.portraits.portrait import (
    LOWER_LIP_EDGE,
    UPPER_LIP_EDGE,
    Portrait,
    mottle,
    polygon,
    ramp,
)

# The mesh's vertex for each of the usual 68 landmarks.
# fmt: off
_LANDMARKS = [127, 234, 93, 58, 172, 136, 149, 148, 152, 377, 378, 365, 397, 288, 323, 454, 356,
              70, 63, 105, 66, 107, 336, 296, 334, 293, 300, 168, 197, 5, 4, 98, 97, 2, 326, 327,
              33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,
              61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 78, 82, 13, 312, 308, 317, 14, 87]
# fmt: on
_LIP_CLEARANCE = 0.03  # eye distances; closed lips touch, and each must take its own lip's motion

Shapes = dict[str, np.ndarray]
Mix = dict[str, float]
Codes = dict[str, float]  # an action's truth, from 0 to 1; NaN where it is unknown


def read_shapes(path: Path) -> Shapes:
    """Each named shape, both sides together, as offsets of the mesh's vertices in face coordinates."""
    model, mean = np.load(path), mean_face()["vertices"]
    landmarks = model["neutral"][model["landmarks68"]]
    eye_distance = np.linalg.norm(landmarks[[36, 39]].mean(axis=0) - landmarks[[42, 45]].mean(axis=0))
    to_face = np.array([1, -1, -1]) / eye_distance
    fitted = RBFInterpolator(landmarks * to_face, mean[_LANDMARKS], smoothing=1e-3)(model["neutral"] * to_face)
    probes = mean.copy()
    probes[UPPER_LIP_EDGE[1:-1], 1] -= _LIP_CLEARANCE
    probes[LOWER_LIP_EDGE[1:-1], 1] += _LIP_CLEARANCE
    nearest = KDTree(fitted).query(probes)[1]
    shapes: Shapes = {}
    for name, offsets in zip(model["expression_names"], model["expression"], strict=True):
        both_sides = str(name).removesuffix("_L").removesuffix("_R")
        shapes[both_sides] = shapes.get(both_sides, 0) + offsets[nearest] * to_face
    return shapes


def offsets_of(mix: Mix, shapes: Shapes, rng: np.random.Generator) -> np.ndarray:
    """The shapes added up, a little stronger on one side than on the other."""
    total = sum((weight * shapes[name] for name, weight in mix.items()), np.zeros((468, 3)))
    return total * (1 + rng.normal(0, 0.25) * mean_face()["vertices"][:, :1])


def _truth(amount: float, absent: float, present: float) -> float:
    return float(np.clip((amount - absent) / (present - absent), 0, 1))


def brow_action(rng: np.random.Generator) -> tuple[Mix, Codes]:
    """A raise, a frown or worried brows, of any strength, for a face whose brows are at rest."""
    amount = rng.uniform(0.1, 1.0)
    truth = _truth(amount, 0.12, 0.5)
    kind = rng.choice(["raise", "frown", "worry"], p=[0.5, 0.3, 0.2])
    if kind == "raise":
        mix = {"browInnerUp": amount * rng.uniform(0.5, 0.9), "browOuterUp": amount * rng.uniform(0.6, 1)}
        return mix, {"AU1": truth, "AU2": truth}
    if kind == "frown":
        return {"browDown": amount}, {"AU4": truth}
    return {"browInnerUp": amount, "browDown": 0.5 * amount}, {"AU1": truth, "AU4": 0.8 * truth}


def mouth_action(rng: np.random.Generator, parted: bool) -> tuple[Mix, Codes]:
    """A vowel or a lip action, never a smile, for a face whose lips are at rest or merely `parted`."""
    amount = rng.uniform(0.2, 1.1)
    truth = _truth(amount, 0.25, 0.65)
    kinds = ["open", "spread", "round", "sneer"] + ([] if parted else ["pucker", "press", "droop"])
    odds = np.array([3, 3, 3, 1, 1, 1.5, 1][: len(kinds)])
    kind = rng.choice(kinds, p=odds / odds.sum())
    if kind == "open":
        return {"jawOpen": 0.5 * amount**2, "mouthLowerDown": rng.uniform(0, 0.4)}, {}
    if kind == "spread":
        mix = {"jawOpen": rng.uniform(0, 0.2), "mouthStretch": rng.uniform(0, 0.4), "mouthDimple": rng.uniform(0, 0.4)}
        return mix | {"mouthLowerDown": 0.6 * amount, "mouthUpperUp": rng.uniform(0, 0.25)}, {"AU20": np.nan}
    if kind == "round":
        funnel = rng.uniform(0.1, 0.7)
        mix = {"mouthFunnel": amount * funnel, "mouthPucker": amount * (1.1 - funnel)}
        return mix | {"jawOpen": rng.uniform(0.03, 0.3)}, {"AU18": truth}
    if kind == "sneer":
        return {"mouthUpperUp": amount, "noseSneer": 0.25 * amount, "jawOpen": rng.uniform(0, 0.15)}, {"AU10": truth}
    if kind == "pucker":
        return {"mouthPucker": amount}, {"AU18": truth}
    if kind == "press":
        mix = {"mouthPress": amount * rng.random(), "mouthRollLower": 0.5 * amount, "mouthRollUpper": 0.5 * amount}
        return mix, {"AU24": truth, "AU17": np.nan, "AU14": np.nan}
    return {"mouthFrown": amount, "mouthShrugLower": 0.6 * amount}, {"AU15": truth, "AU17": np.nan}


def lip_gap(shape: np.ndarray) -> float:
    """In eye distances."""
    return float(shape[14, 1] - shape[13, 1])


def opening_codes(before: Mapping[str, float], gap: float, mix: Mix) -> Codes:
    """Whether the lips are parted and the jaw dropped, once the gap between the lips has grown to `gap`."""
    if "jawOpen" not in mix:
        return {}
    dropped = _truth(gap, 0.13, 0.25) * _truth(mix["jawOpen"], 0.05, 0.2)
    return {"AU25": max(before["AU25"], _truth(gap, 0.02, 0.06)), "AU26": max(before["AU26"], dropped)}


def with_mouth_inside(face: Portrait, teeth: float, rng: np.random.Generator) -> Portrait:
    """Paint the dark of the mouth between lips that a warp has parted, and up to `teeth` eye distances of teeth."""
    opening = polygon(face.vertices[UPPER_LIP_EDGE + LOWER_LIP_EDGE[::-1]], 0.8) * _truth(
        lip_gap(face.shape), 0.01, 0.05
    )
    x, below_upper = face.around(13)
    above_lower = -face.around(14)[1]
    upper, lower = rng.uniform(-0.3, 1) * teeth, rng.uniform(-1, 0.6) * teeth
    rows = np.maximum(
        ramp(below_upper, upper + 0.015, upper - 0.015), 0.7 * ramp(above_lower, lower + 0.015, lower - 0.015)
    )
    lit = rows * ramp(np.abs(x), rng.uniform(0.25, 0.4), 0.08) * (1 + 0.1 * mottle(rng, 4, 90))
    skin = face.skin_colour()
    dark = skin * (1, 0.65, 0.7) * rng.uniform(0.1, 0.4)
    enamel = (0.4 * skin + 0.6 * skin.max()) * rng.uniform(0.7, 1.1)
    return face.painted(dark, opening).painted(enamel, (opening * lit).clip(0, 1))
