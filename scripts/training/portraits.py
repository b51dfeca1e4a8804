"""A face cut out upright with its mesh, and the ways of changing it: bending, grafting and lighting."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.spatial import KDTree

from brow_lib.core.points import mean_face
from brow_lib.tracking.appearance import placing_of

SIZE = 208  # pixels; the mesh network's window takes the middle 192, and an eye distance is about 48
_COLUMNS, _ROWS = np.meshgrid(np.arange(SIZE, dtype=np.float32), np.arange(SIZE, dtype=np.float32))
PIXELS = np.dstack([_COLUMNS, _ROWS])
_MAX_MASK_GREY = 14  # grey level; compression leaves the mask's ground a little above 0
_LIP_CLEARANCE = 0.03  # eye distances; closed lips touch, and each must take its own lip's motion
_LIP_REACH = 0.3  # eye distances of skin that give way to a fuller lip

# Outlines, as mesh vertices.
_EYES_AND_BROWS = [[70, 63, 105, 66, 107, 55, 245, 231, 229, 35], [300, 293, 334, 296, 336, 285, 465, 451, 449, 265]]
# fmt: off
OVAL = [10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377,
        152, 148, 176, 149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109]
UPPER_LIP_EDGE = [78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308]
LOWER_LIP_EDGE = [78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308]
LIPS = [61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291, 375, 321, 405, 314, 17, 84, 181, 91, 146]
# The mesh's vertex for each of the usual 68 landmarks.
_LANDMARKS = [127, 234, 93, 58, 172, 136, 149, 148, 152, 377, 378, 365, 397, 288, 323, 454, 356,
              70, 63, 105, 66, 107, 336, 296, 334, 293, 300, 168, 197, 5, 4, 98, 97, 2, 326, 327,
              33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,
              61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 78, 82, 13, 312, 308, 317, 14, 87]
# fmt: on

Shapes = dict[str, np.ndarray]  # ICT-FaceKit's expression shapes, by name
Mix = dict[str, float]  # a weight for each of some `Shapes`
Codes = dict[str, float]  # an action's truth, from 0 to 1; NaN where it is unknown


@dataclass(frozen=True)
class Portrait:
    """Face coordinates are those of `mean_face`: eye distances to the right, down and back from between the eyes."""

    picture: np.ndarray  # (SIZE, SIZE, 3), float32 RGB from 0 to 255
    vertices: np.ndarray  # (468, 3) in pixels

    @cached_property
    def placing(self) -> np.ndarray:
        """The 4 x 3 affine map from face coordinates to pixels."""
        return placing_of(self.vertices)

    @cached_property
    def shape(self) -> np.ndarray:
        """The vertices in face coordinates."""
        return (self.vertices - self.placing[3]) @ np.linalg.inv(self.placing[:3])

    @property
    def eye_distance(self) -> float:
        return float(np.linalg.norm(self.placing[0]))

    def around(self, vertex: int) -> tuple[np.ndarray, np.ndarray]:
        """How far each pixel lies to the right of a vertex and below it, in eye distances."""
        x, y = ((PIXELS[..., axis] - float(self.vertices[vertex, axis])) / self.eye_distance for axis in (0, 1))
        return x, y

    def painted(self, colour: np.ndarray, opacity: np.ndarray) -> "Portrait":
        paint = colour if colour.ndim == 3 else cv2.repeat(colour.astype(np.float32)[None, None], SIZE, SIZE)
        opacity = opacity.astype(np.float32, copy=False)
        return replace(
            self, picture=cv2.blendLinear(paint.astype(np.float32, copy=False), self.picture, opacity, 1 - opacity)
        )

    def shaded(self, gain: np.ndarray) -> "Portrait":
        return replace(self, picture=self.picture * cv2.merge([gain.astype(np.float32, copy=False)] * 3))

    def warped(self, vertices: np.ndarray, reach: float = 2.5) -> "Portrait":
        """Move each vertex to its new place. Skin follows the vertices within about `reach` pixels, or the nearest."""
        back = _interpolate(vertices[:, :2], (self.vertices - vertices)[:, :2], reach)
        picture = cv2.remap(self.picture, PIXELS + back, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        return Portrait(picture, vertices)

    def skin_colour(self) -> np.ndarray:
        x, y = self.vertices[[101, 330, 50, 280, 197, 9], :2].clip(0, SIZE - 1).astype(int).T
        return np.median(self.picture[y, x], axis=0)


def blur(values: np.ndarray, pixels: float) -> np.ndarray:
    if pixels < 3:
        return cv2.GaussianBlur(values, (0, 0), pixels)
    small = cv2.resize(values, (SIZE // 4, SIZE // 4), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), pixels / 4), (SIZE, SIZE))


def polygon(corners: np.ndarray, softness: float = 0.7) -> np.ndarray:
    """1 inside and 0 outside."""
    canvas = np.zeros((SIZE, SIZE), np.uint8)
    cv2.fillPoly(canvas, [np.rint(corners[:, :2] * 16).astype(np.int32)], (255,), cv2.LINE_AA, 4)
    return blur(canvas / np.float32(255), softness)


def strokes(lines: Sequence[np.ndarray], width: float, softness: float = 0.7) -> np.ndarray:
    """1 on the lines and 0 elsewhere."""
    canvas = np.zeros((SIZE, SIZE), np.uint8)
    fixed_point = [np.rint(line[:, :2] * 16).astype(np.int32) for line in lines]
    cv2.polylines(canvas, fixed_point, False, (255,), max(round(width), 1), cv2.LINE_AA, 4)
    return blur(canvas / np.float32(255), softness)


def mottle(rng: np.random.Generator, rows: int, columns: int | None = None) -> np.ndarray:
    """Smooth noise of about unit size, with `rows` and `columns` independent values down and across the picture."""
    coarse = rng.standard_normal((rows, columns or rows), np.float32)
    return cv2.resize(coarse, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)


def ramp(values: np.ndarray, zero: float, one: float) -> np.ndarray:
    return ((values - float(zero)) / float(one - zero)).clip(0, 1)


def read_shapes(path: Path) -> Shapes:
    """Each expression shape of ICT-FaceKit, both sides together, as offsets of the vertices in face coordinates."""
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
    shapes["jawOpenLipsClosed"] = shapes["jawOpen"] + shapes["mouthClose"]
    shapes["jawOpenLipsClosed"][LOWER_LIP_EDGE] = shapes["jawOpenLipsClosed"][UPPER_LIP_EDGE]
    return shapes


def offsets_of(mix: Mix, shapes: Shapes, rng: np.random.Generator) -> np.ndarray:
    """The shapes added up, a little stronger on one side than on the other."""
    total = sum((weight * shapes[name] for name, weight in mix.items()), np.zeros((468, 3)))
    return total * (1 + rng.normal(0, 0.25) * mean_face()["vertices"][:, :1])


def brow_action(rng: np.random.Generator) -> tuple[Mix, Codes]:
    """A raise, a frown or worried brows, of any strength, for a face whose brows are at rest."""
    amount = rng.uniform(0.1, 1.0)
    truth = _soft_label(amount, 0.12, 0.5)
    kind = rng.choice(["raise", "frown", "worry"], p=[0.5, 0.3, 0.2])
    if kind == "raise":
        mix = {"browInnerUp": amount * rng.uniform(0.5, 0.9), "browOuterUp": amount * rng.uniform(0.6, 1)}
        return mix, {"AU1": truth, "AU2": truth}
    if kind == "frown":
        return {"browDown": amount}, {"AU4": truth}
    return {"browInnerUp": amount, "browDown": 0.5 * amount}, {"AU1": truth, "AU4": 0.8 * truth}


def mouth_action(rng: np.random.Generator, parted: bool) -> tuple[Mix, Codes]:
    """A speech sound or a lip action, never a smile, for a face whose lips are at rest or merely `parted`."""
    amount = rng.uniform(0.2, 1.1)
    truth = _soft_label(amount, 0.25, 0.65)
    kinds = ["open", "spread", "round", "sneer"] + ([] if parted else ["pucker", "press", "droop", "hum"])
    odds = np.array([3, 3, 3, 1, 1, 1.5, 1, 2][: len(kinds)])
    kind = rng.choice(kinds, p=odds / odds.sum())
    if kind == "open":
        return {"jawOpen": 0.5 * amount**2, "mouthLowerDown": rng.uniform(0, 0.4)}, {}
    if kind == "hum":  # the lips meet for an m, b or p, while the jaw stays down
        mix = {"jawOpenLipsClosed": 0.25 * amount, "mouthPucker": rng.uniform(0, 0.2)}
        return mix, dict.fromkeys(["AU17", "AU24", "AU26"], np.nan)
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


def fuller_lips(shape: np.ndarray, upper_gain: float, lower_gain: float) -> np.ndarray:
    """The shape with each lip thicker by this share, or thinner. The gap between the lips and their corners stay."""
    x, y = shape[:, 0], shape[:, 1]
    left, right = shape[[61, 291], 0]
    across = (2 * x - left - right) / (right - left)
    taper = (1 - across**2).clip(0) ** 0.5
    fuller = shape.copy()
    for edge, border, down, gain in ((UPPER_LIP_EDGE, 0, -1, upper_gain), (LOWER_LIP_EDGE, 17, 1, lower_gain)):
        from_edge = down * (y - np.interp(x, x[edge], y[edge]))
        thickness = max(from_edge[border], 0.02)
        carried = np.interp(from_edge, [0, thickness, thickness + _LIP_REACH], [0, thickness, 0])
        fuller[:, 1] += down * gain * taper * carried
    return fuller


def lip_gap(shape: np.ndarray) -> float:
    """In eye distances."""
    return float(shape[14, 1] - shape[13, 1])


def opening_codes(before: Mapping[str, float], gap: float, mix: Mix) -> Codes:
    """Whether the lips are parted and the jaw dropped, once the gap between the lips has grown to `gap`."""
    if "jawOpen" not in mix:
        return {}
    dropped = _soft_label(gap, 0.13, 0.25) * _soft_label(mix["jawOpen"], 0.05, 0.2)
    return {"AU25": max(before["AU25"], _soft_label(gap, 0.02, 0.06)), "AU26": max(before["AU26"], dropped)}


def with_mouth_inside(face: Portrait, teeth: float, rng: np.random.Generator) -> Portrait:
    """Paint the dark of the mouth between lips that a warp has parted, and up to `teeth` eye distances of teeth."""
    opening = polygon(face.vertices[UPPER_LIP_EDGE + LOWER_LIP_EDGE[::-1]], 0.8) * _soft_label(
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
    tongue = max(skin[0], 130) * rng.uniform(0.6, 1.1) * np.array([1, 0.55, 0.58])
    tongue_height = rng.uniform(-0.15, 0.8) * lip_gap(face.shape)
    on_tongue = ramp(above_lower + x**2, tongue_height + 0.02, tongue_height - 0.02) * (rng.random() < 0.4)
    whiteness = max(skin.max(), rng.uniform(120, 230))  # teeth are no darker for a darker skin
    enamel = whiteness * (0.6 + 0.4 * skin / (skin.max() + 1)) * rng.uniform(0.7, 1.1)
    inside = face.painted(dark, opening).painted(tongue, opening * on_tongue)
    return inside.painted(enamel, (opening * lit).clip(0, 1))


def unmasked(face: Portrait) -> np.ndarray:
    """1 where a masked picture shows the face, less its dark rim."""
    lit = cv2.morphologyEx(
        (np.maximum.reduce(cv2.split(face.picture)) > _MAX_MASK_GREY).astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3))
    )
    shown = cv2.fillConvexPoly(np.zeros_like(lit), cv2.convexHull(cv2.findNonZero(lit)), (1,))
    return cv2.erode(shown, np.ones((5, 5), np.uint8))


def graft(face: Portrait, shown: np.ndarray, head: Portrait, rng: np.random.Generator) -> Portrait:
    """Give a face that was masked on black another person's forehead, hair, neck and background.

    The `shown` part of `face` is set into `head`. The expression is the face's; the colouring is partly the head's.
    """
    host = head.warped(face.vertices, reach=5).picture + 4
    guest = face.picture + 4
    inside = shown.astype(np.float32)
    features = sum(polygon(face.vertices[outline], 1.5) for outline in (*_EYES_AND_BROWS, LIPS))
    skin = cv2.merge([inside * np.clip(1 - features, 0.02, 1) * polygon(face.vertices[OVAL])] * 3)

    # The two are matched in their slow changes of colour, which hides the seam and keeps the wrinkles.
    width = rng.uniform(7, 14)
    host_over_guest = (blur(host * skin, width) + 1e-3 * head.skin_colour() + 1e-3) / (
        blur(guest * skin, width) + 1e-3 * face.skin_colour() + 1e-3
    )
    guest *= host_over_guest
    if rng.random() < 0.45:  # the head's stubble, freckles and lines
        guest *= 1 + (host * (blur(skin, 4) + 1e-3) / (blur(host * skin, 4) + 0.1) - 1).clip(-0.5, 0.3) * skin

    opacity = ramp(blur(inside, 2.0), 0.5, 0.95)
    return Portrait(host - 4, face.vertices).painted(guest - 4, opacity)


def with_background(head: Portrait, rng: np.random.Generator) -> Portrait:
    """Replace a studio's pale wall and white shirt with patches of colour."""
    red, green, blue = cv2.split(head.picture)
    pale = ramp(np.minimum(np.minimum(red, green), blue), 150, 190) * ramp(np.abs(red - blue), 30, 15)
    wall = pale * (1 - polygon(head.vertices[OVAL], 1.5))
    cells = rng.integers(2, 14, 2)
    patches = (
        rng.uniform(10, 220) + rng.normal(0, 45, (*cells, 1)) + rng.normal(0, 20, 3) + rng.normal(0, 12, (*cells, 3))
    )
    scene = cv2.resize(patches.clip(0, 255).astype(np.float32), (SIZE, SIZE), interpolation=int(rng.integers(2)))
    return head.painted(scene, wall).shaded(1 + 0.08 * wall * mottle(rng, 30))


def _interpolate(places: np.ndarray, values: np.ndarray, reach: float) -> np.ndarray:
    """Interpolate values over the picture, as a weighted mean that fades to 0 far from every place."""
    cells = round(SIZE / reach)
    centres = (np.arange(cells, dtype=np.float32) + 0.5) * SIZE / cells - 0.5
    squares = (centres[:, None] - np.ascontiguousarray(places.T[:, None], np.float32)) ** 2
    weighted = np.array([*values.T, np.ones(len(values))], np.float32)
    total = np.zeros((3, cells, cells), np.float32)
    for width, weight in ((reach, 1), (4 * reach, 0.004)):
        across, down = np.exp(np.maximum(squares / (-2 * width**2), -25))
        total += (down * (weight * weighted[:, None])) @ across.T
    return cv2.resize(cv2.merge(list(total[:2] / (total[2] + 1e-4))), (SIZE, SIZE))


def _soft_label(amount: float, absent: float, present: float) -> float:
    """0 up to an `amount` of `absent`, rising evenly to 1 at `present`."""
    return float(np.clip((amount - absent) / (present - absent), 0, 1))
