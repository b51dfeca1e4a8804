"""Data augmentation: from coded stills to an endless supply of varied portraits, each with its true codes."""

from collections.abc import Collection, Sequence

import cv2
import numpy as np

from brow_lib.tracking.mesh import MESH_SIZE, Mesh, mesh_in
from brow_lib.tracking.windows import Window
from training import portraits, traits
from training.portraits import SIZE, Codes, Portrait, Shapes, blur, graft, mottle, with_background
from training.stills import Still
from training.traits import random_cover, share_hidden

# Each region's vertices, and the actions that cannot be judged once it is covered.
REGIONS = {
    "brows": ([63, 105, 66, 107, 336, 296, 334, 293], ["AU1", "AU2", "AU4"]),
    "eyes": ([33, 159, 145, 133, 362, 386, 374, 263], ["AU5", "AU7", "AU43", "AU6"]),
    "cheeks": ([197, 4, 129, 358, 101, 330, 117, 346], ["AU6", "AU9"]),
    "mouth": (
        [61, 39, 0, 269, 291, 405, 17, 181, 13, 14],
        ["AU10", "AU12", "AU14", "AU15", "AU17", "AU18", "AU20", "AU24", "AU25", "AU26"],
    ),
}
_MAX_CLEAR_SHARE, _MIN_COVERED_SHARE = 0.2, 0.5  # shares of a region's vertices; between them, its label is NaN
_BROW_ACTIONS = ["AU1", "AU2", "AU4", "AU9"]
_LIP_ACTIONS = ["AU6", "AU9", "AU10", "AU12", "AU14", "AU15", "AU17", "AU18", "AU20", "AU24", "AU26"]
_THINNING_ACTIONS = ["AU12", "AU20", "AU24"]  # thin lips are a true sign of these, which must be kept
_LOOKALIKE_ACTIONS = ["AU4", "AU7", "AU12", "AU17"]  # what lines of age and full lips are mistaken for

CORPUS_SHARES = {"pedfe": 0.53, "london": 0.09, "fairface": 0.26, "sfhq": 0.12}
FAVOUR = 3  # how many times as often a favoured person is drawn, in a still without the lookalike actions
# The probability of each step.
CHANCES = {
    "graft": 0.88,
    "retouched photo": 0.5,  # FairFace and SFHQ are varied as they are
    "other shape": 0.6,
    "brow action": 0.3,
    "mouth action": 0.6,
    "turn": 0.8,
    "furrows": 0.5,
    "other brows": 0.3,
    "make-up": 0.2,
    "age": 0.3,
    "beard": 0.15,
    "dark skin": 0.25,
    "glasses": 0.14,
    "fringe": 0.12,
    "cover": 0.21,
}
# Only for the lips' own network. The head reads smiles and presses less well if it learns from these.
LIP_CHANCES = {"other lips": 0.4, "two-toned lips": 0.35}


class Studio:
    def __init__(
        self,
        stills: Sequence[Still],
        expression_shapes: Shapes,
        rng: np.random.Generator,
        favoured: Collection[str] = (),
        varies_lips: bool = False,
    ) -> None:
        self._chances = CHANCES | (LIP_CHANCES if varies_lips else dict.fromkeys(LIP_CHANCES, 0))
        self._expression_shapes, self._rng = expression_shapes, rng
        calm = [still for still in stills if still.person in favoured and still.lacks(_LOOKALIKE_ACTIONS)]
        drawn = [*stills, *calm * (FAVOUR - 1)]
        self._stills = {corpus: [still for still in drawn if still.corpus == corpus] for corpus in CORPUS_SHARES}
        self._heads = [still for still in drawn if still.corpus != "pedfe" and _is_plain(still)]
        people = {still.person for still in (*self._stills["pedfe"], *self._stills["london"], *self._heads)}
        self._resting_shapes = {person: _resting_shape(stills, person) for person in people}

    def _takes(self, step: str) -> bool:
        return self._rng.random() < self._chances[step]

    def _one_of(self, stills: Sequence[Still]) -> Still:
        return stills[int(self._rng.integers(len(stills)))]

    def sitting(self) -> tuple[str, Portrait, Codes, Codes]:
        """A new face: whose expression it has, its portrait, its actions, and the grades of those that are its own."""
        still = self._one_of(self._stills[self._rng.choice(list(CORPUS_SHARES), p=list(CORPUS_SHARES.values()))])
        face, head = still.portrait(), self._one_of(self._heads)
        if still.corpus == "london":
            face = with_background(face, self._rng)
        elif still.corpus == "pedfe" and self._takes("graft"):
            host = with_background(head.portrait(), self._rng) if head.corpus == "london" else head.portrait()
            face = graft(face, still.shown, host, self._rng)
        face, codes = self._reshaped(face, still, head)
        if still.corpus in ("pedfe", "london") or self._takes("retouched photo"):
            face = self._with_traits(self._with_furrows(face, codes), codes)
        grades = {code: grade if codes[code] == still.codes[code] else np.nan for code, grade in still.grades.items()}
        return still.person, face, codes, grades

    def covered(self, face: Portrait, codes: Codes) -> tuple[Portrait, Codes]:
        """Sometimes occlude the face. The codes gain a label for each region, and lose those of hidden actions."""
        if not self._takes("cover"):
            return face, codes | dict.fromkeys(REGIONS, 0.0)
        face, opacity = random_cover(face, self._rng)
        codes = dict(codes)
        for region, (vertices, actions) in REGIONS.items():
            share = share_hidden(opacity, face.vertices[vertices])
            codes[region] = 0.0 if share < _MAX_CLEAR_SHARE else 1.0 if share > _MIN_COVERED_SHARE else np.nan
            if share > _MIN_COVERED_SHARE:
                codes |= dict.fromkeys(actions, np.nan)
        return face, codes

    def _reshaped(self, face: Portrait, still: Still, head: Still) -> tuple[Portrait, Codes]:
        """Another person's proportions, added actions and a turn of the head, all in one warp."""
        rng, shape, codes = self._rng, face.shape, dict(still.codes)
        if still.person in self._resting_shapes and self._takes("other shape"):
            change = self._resting_shapes[head.person] - self._resting_shapes[still.person]
            change[portraits.LOWER_LIP_EDGE] = change[portraits.UPPER_LIP_EDGE]  # closed lips stay closed
            shape = shape + rng.uniform(0.3, 1) * change
        if still.lacks(_THINNING_ACTIONS) and self._takes("other lips"):
            gain = rng.uniform(-0.3, 0.9)  # age thins the lips
            shape = portraits.fuller_lips(shape, gain * rng.uniform(0.7, 1.3), gain * rng.uniform(0.6, 1))
        if still.lacks(_BROW_ACTIONS) and self._takes("brow action"):
            mix, added = portraits.brow_action(rng)
            shape, codes = shape + portraits.offsets_of(mix, self._expression_shapes, rng), codes | added
        opened = False
        if still.lacks(_LIP_ACTIONS) and self._takes("mouth action"):
            mix, added = portraits.mouth_action(rng, parted=codes["AU25"] > 0)
            shape = shape + portraits.offsets_of(mix, self._expression_shapes, rng)
            opened = "jawOpen" in mix
            codes |= added | portraits.opening_codes(codes, portraits.lip_gap(shape), mix)
        vertices = shape @ face.placing[:3] + face.placing[3]
        face = face.warped(turned(vertices, rng) if self._takes("turn") else vertices)
        return (portraits.with_mouth_inside(face, 0.14, rng) if opened else face), codes

    def _with_furrows(self, face: Portrait, codes: Codes) -> Portrait:
        """PEDFE's masks cut off the forehead, so its lines are drawn."""
        if codes["AU1"] > 0 and self._takes("furrows"):
            depth = codes["AU1"] * self._rng.uniform(0.1, 0.5)
            face = traits.with_forehead_lines(face, depth, codes["AU2"], self._rng)
        if codes["AU4"] > 0 and self._takes("furrows"):
            face = traits.with_frown_lines(face, codes["AU4"] * self._rng.uniform(0.2, 0.7), self._rng)
        if codes["AU10"] > 0 and self._takes("furrows"):
            face = traits.with_nose_folds(face, codes["AU10"] * self._rng.uniform(0.2, 0.6))
        return face

    def _with_traits(self, face: Portrait, codes: Codes) -> Portrait:
        rng = self._rng
        if self._takes("age"):
            face = traits.with_forehead_lines(traits.with_age_lines(face, rng), rng.uniform(0, 0.25), 1, rng)
            face = traits.with_frown_lines(face, rng.uniform(0, 0.25), rng)
        steps = {
            "other brows": traits.with_other_brows,
            "make-up": traits.with_make_up,
            "dark skin": traits.with_darker_skin,
            "two-toned lips": traits.with_two_toned_lips,
            "beard": traits.with_beard,
            "fringe": traits.with_fringe,
            "glasses": traits.with_glasses,
        }
        for step, add in steps.items():
            if self._takes(step):
                face = add(face, rng)
        return face


def _is_plain(still: Still) -> bool:
    """Frontal and at rest, so that it can lend its head and its proportions. FairFace is scored on, and lends none."""
    return (
        still.corpus != "fairface"
        and still.lacks([*_BROW_ACTIONS, "AU12", "AU25"])
        and abs(Mesh(still.vertices, 0).pose[0]) < 12
    )


def _resting_shape(stills: Sequence[Still], person: str) -> np.ndarray:
    """The mean shape of the person's calmest stills."""
    theirs = [still for still in stills if still.person == person]
    activity = np.array([np.nansum(list(still.codes.values())) for still in theirs])
    calmest = [still for still, level in zip(theirs, activity, strict=True) if level <= np.quantile(activity, 0.2)]
    return np.mean([still.portrait().shape for still in calmest], axis=0)


def turned(vertices: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The vertices after a random yaw and pitch, within what a warp of one picture can show."""
    pitch, yaw = np.radians([rng.normal(0, 9), rng.normal(0, 13)]).clip(-0.5, 0.5)
    rotation, _ = cv2.Rodrigues(np.array([pitch, yaw, 0]))
    middle = vertices.mean(axis=0)
    return (vertices - middle) @ rotation.T * (rng.normal(1, 0.03), 1, 1) + middle


def filmed(face: Portrait, rng: np.random.Generator) -> np.ndarray:
    """The portrait as a video would show it, through random light, lens, sensor and codec. It is 8-bit RGB."""
    picture = face.shaded(np.exp(rng.uniform(0, 0.22) * mottle(rng, 3) + rng.uniform(0, 0.07) * mottle(rng, 9))).picture
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    if rng.random() < 0.5:  # harder or flatter light deepens or fills every fold
        relief = ((grey + 8) / (blur(grey, rng.uniform(3, 8)) + 8)).clip(0.3, 2)
        picture = picture * cv2.merge([cv2.pow(relief, rng.uniform(-0.3, 0.45))] * 3)

    saturation = 0 if rng.random() < 0.07 else rng.uniform(0.75, 1.5)
    colours = (saturation * np.eye(3) + (1 - saturation) / 3) * np.exp(rng.normal(0, 0.06 * saturation, (3, 1)))
    middle = slice(SIZE // 4, -SIZE // 4, 4)
    exposure = rng.triangular(60, 240, 270) / max(np.quantile(picture[middle, middle], 0.97), 60)
    exposed = cv2.convertScaleAbs(cv2.transform(picture.clip(0, None), colours * exposure))
    haze = rng.uniform(-10, 25)
    tones = haze + (255 - haze) * np.linspace(0, 1, 256) ** np.exp(rng.normal(-0.05, 0.17))
    exposed = cv2.LUT(exposed, tones.clip(0, 255).astype(np.uint8))

    side = SIZE if rng.random() < 0.7 else int(rng.integers(80, SIZE))
    small = cv2.resize(exposed, (side, side), interpolation=cv2.INTER_AREA) if side < SIZE else exposed
    if rng.random() < 0.1:
        small = cv2.blur(small, (int(rng.choice([1, 3, 5])), int(rng.choice([1, 3]))))
    if rng.random() < 0.3:
        noise = rng.exponential(5) * rng.standard_normal((side, side, 1), np.float32)
        small = (small + noise).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.4:
        packed = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 90))])[1]
        small = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
    return cv2.resize(small, (SIZE, SIZE))


def rough_window(face: Portrait, rng: np.random.Generator) -> Window:
    """The mesh's window, a little off, as one carried over from the last frame is."""
    true = Mesh(face.vertices, 0).window
    x, y = rng.normal((true.x, true.y), 0.015 * true.side)
    return Window(x, y, true.side * rng.normal(1, 0.035), rng.normal(true.angle, 0.04), bool(rng.integers(2)))


def tracked(face: Portrait, rng: np.random.Generator) -> Mesh:
    """Film the face and fit the mesh."""
    window = rough_window(face, rng)
    picture = cv2.warpAffine(
        filmed(face, rng),
        window.matrix(MESH_SIZE),
        (MESH_SIZE, MESH_SIZE),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return mesh_in(picture, window)
