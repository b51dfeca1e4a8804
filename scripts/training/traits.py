"""What varies between faces and is no action: skin, hair, glasses and occlusions. Also the furrows of actions."""

import string

import cv2
import numpy as np

from training.portraits import (
    LIPS,
    LOWER_LIP_EDGE,
    OVAL,
    SIZE,
    UPPER_LIP_EDGE,
    Portrait,
    blur,
    mottle,
    polygon,
    ramp,
    strokes,
)

_EYES = [[33, 160, 158, 133, 153, 144], [263, 387, 385, 362, 380, 373]]
_BROWS = [[70, 63, 105, 66, 107, 55, 65, 52, 53, 46], [300, 293, 334, 296, 336, 285, 295, 282, 283, 276]]
_MOUTH_OPENING = [78, 81, 13, 311, 308, 402, 14, 178]
_NOSE_FOLDS = [[209, 129, 203, 206], [429, 358, 423, 426]]
# Lines that come with age, by the vertices that they pass: from the nose to the mouth, down the chin, under the eyes,
# beside them, across the chin, and down the cheeks.
_AGE_LINES = [
    [[129, 203, 206, 216, 212], [358, 423, 426, 436, 432]],
    [[57, 202, 210], [287, 422, 430]],
    [[233, 231, 230, 229, 228], [453, 451, 450, 449, 448]],
    [[128, 121, 120, 119, 118], [357, 350, 349, 348, 347]],
    [[61, 43, 204, 211, 170], [291, 273, 424, 431, 395]],
    [[130, 35, 143], [226, 111, 116], [359, 265, 372], [446, 340, 345]],
    [[194, 83, 18, 313, 418]],
    [[205, 207, 214, 135], [425, 427, 434, 364]],
]
# The vertices at which a cover is aimed. Most are near the mouth.
_COVER_CENTRES = [13, 13, 13, 17, 152, 4, 168, 168, 9, 151, 159, 386, 205, 425]

Covered = tuple[Portrait, np.ndarray]  # a portrait with something in front of the face, and that cover's opacity


def with_forehead_lines(face: Portrait, depth: float, outer: float, rng: np.random.Generator) -> Portrait:
    """Lines across the forehead: in its middle only, or as far as over the outer brows where `outer` is 1."""
    across = np.linspace(-1, 1, 15) * (0.4 + 0.4 * outer) * rng.uniform(0.85, 1.1)
    brow_x, brow_y = face.vertices[[70, 105, 107, 336, 334, 300], :2].T
    x = face.vertices[9, 0] + across * face.eye_distance
    follows = rng.uniform(0.3, 0.9)
    along_brows = follows * np.interp(x, brow_x, brow_y) + (1 - follows) * brow_y[1:-1].mean()
    heights = rng.uniform(0.14, 0.24) + rng.uniform(0.08, 0.14) * np.arange(rng.integers(2, 6))
    lines = [np.column_stack([x, along_brows - h * face.eye_distance + rng.normal(0, 0.5, len(x))]) for h in heights]
    uneven = (1 + 0.4 * mottle(rng, 30, 12)).clip(0, 2)
    return _creased(face, strokes(lines, 1, rng.uniform(0.7, 1.3)) * uneven, depth)


def with_frown_lines(face: Portrait, depth: float, rng: np.random.Generator) -> Portrait:
    """One or two upright furrows between the brows."""
    down = np.linspace(-rng.uniform(0.1, 0.25), rng.uniform(0.08, 0.18), 4)
    sides = rng.uniform(0.04, 0.11) * np.array([-1, 1]) if rng.random() < 0.75 else rng.normal(0, 0.04, 1)
    lines = [np.column_stack([side + rng.normal(0, 0.012, 4), down]) * face.eye_distance for side in sides]
    return _creased(face, strokes([line + face.vertices[9, :2] for line in lines], 1, rng.uniform(0.8, 1.5)), depth)


def with_nose_folds(face: Portrait, depth: float) -> Portrait:
    """The folds that a raised upper lip deepens beside the nostrils."""
    return _creased(face, strokes([face.vertices[line] for line in _NOSE_FOLDS], 2, 1.5), depth)


def with_age_lines(face: Portrait, rng: np.random.Generator) -> Portrait:
    drawn = sum(
        rng.uniform(0, 1) * strokes([face.vertices[line] + rng.normal(0, 0.7, (len(line), 3)) for line in pair], 1, 1.3)
        for pair in _AGE_LINES
    )
    return _creased(face, drawn + 0.05 * mottle(rng, 60) * polygon(face.vertices[OVAL]), rng.uniform(0.2, 0.7))


def with_darker_skin(face: Portrait, rng: np.random.Generator) -> Portrait:
    """Skin darkens and its highlights stand out, while eyes and teeth stay as they are."""
    spared = sum(polygon(face.vertices[outline]) for outline in (*_EYES, _MOUTH_OPENING))
    darkness = rng.uniform(0.3, 1)
    skin = face.skin_colour() + 1
    relative = (face.picture / skin).clip(0.01, 1.5)
    darker = cv2.pow(relative, rng.uniform(0.9, 1.6)) * (skin * np.array([0.5, 0.42, 0.4], np.float32) ** darkness)
    return face.painted(darker, np.clip(1 - 0.8 * spared, 0, 1))


def with_other_brows(face: Portrait, rng: np.random.Generator) -> Portrait:
    """Brows that have faded into the skin, or are drawn darker."""
    brows = np.maximum(*(polygon(face.vertices[outline], 1.5) for outline in _BROWS))
    if rng.random() < 0.5:
        return face.shaded(1 - rng.uniform(0.15, 0.5) * brows)
    lighter = cv2.dilate(blur(face.picture, 1.5), np.ones((11, 3), np.uint8))
    return face.painted(lighter, rng.uniform(0.4, 0.85) * cv2.dilate(brows, np.ones((5, 3), np.uint8)))


def with_make_up(face: Portrait, rng: np.random.Generator) -> Portrait:
    lips = (polygon(face.vertices[LIPS]) - polygon(face.vertices[_MOUTH_OPENING])).clip(0, 1)
    lipstick = face.picture * np.array([rng.uniform(0.8, 1.1), 0.5, 0.6], np.float32)
    upper_lids = [face.vertices[outline[:4]] for outline in _EYES]
    liner = rng.uniform(0, 0.6) * strokes(upper_lids, 2) + rng.uniform(0, 0.4) * strokes(upper_lids, 6, 2.5)
    return face.painted(lipstick, rng.random() * lips).shaded(1 - liner)


def with_two_toned_lips(face: Portrait, rng: np.random.Generator) -> Portrait:
    """A dark outline and upper lip, and a lower lip that is pink or glossy within: closed, they can pass for open."""
    vertices, skin = face.vertices, face.skin_colour()
    upper_border, lower_border = vertices[LIPS[:11]], vertices[[LIPS[0], *LIPS[:9:-1]]]
    upper_edge, lower_edge = vertices[UPPER_LIP_EDGE], vertices[LOWER_LIP_EDGE]
    upper_lip = polygon(np.vstack([upper_border, upper_edge[::-1]]))
    outline = strokes([upper_border, lower_border], rng.uniform(1, 3), rng.uniform(0.7, 1.5))
    darker = face.shaded((1 - rng.uniform(0, 0.4) * upper_lip) * (1 - rng.uniform(0, 0.45) * outline))

    towards_border = lower_border - lower_edge
    inner_end = lower_edge + rng.uniform(0.5, 0.9) * towards_border
    inner_lip = polygon(np.vstack([(lower_edge + 0.15 * towards_border)[1:-1], inner_end[-2:0:-1]]), 1)
    pink = skin[0] * rng.uniform(0.9, 1.45) * np.array([1, 0.6, 0.62]) * rng.normal(1, [0, 0.06, 0.08])
    two_toned = darker.painted(pink, rng.uniform(0.1, 0.8) * inner_lip)

    ridge = (lower_edge + rng.uniform(0.3, 0.6) * towards_border)[3:-3]
    gloss = strokes([ridge], rng.uniform(1, 2.5), 0.8) * (0.6 + 0.5 * mottle(rng, 30, 70)).clip(0, 1)
    return two_toned.painted(np.full(3, min(1.6 * skin[0], 255)), rng.uniform(-0.4, 0.7, 1).clip(0) * gloss)


def with_beard(face: Portrait, rng: np.random.Generator) -> Portrait:
    moustache = [2, 326, 391, 410, 287, 409, 269, 0, 39, 185, 57, 186, 165, 97]
    goatee = [2, 391, 436, 432, 430, 378, 152, 149, 210, 212, 216, 165]
    full = [2, 423, 427, 411, 323, 288, 365, 378, 152, 149, 136, 58, 93, 187, 207, 203]
    grown = polygon(face.vertices[[moustache, goatee, full, full][rng.integers(4)]], 2.5)
    density = (rng.uniform(0.4, 0.95) + 0.2 * mottle(rng, 70, 140)).clip(0, 1)
    return face.painted(_hair_colour(rng), grown * density * (1 - polygon(face.vertices[LIPS], 1.2)))


def with_fringe(face: Portrait, rng: np.random.Generator) -> Portrait:
    """Hair or a hat, down to the brows or a little short of them."""
    x, y = face.around(168)
    edge = y + float(rng.normal(0, 0.15)) * x + rng.uniform(0, 0.08) * mottle(rng, 2, 60)
    lowest = -rng.uniform(0.2, 0.6)
    opacity = ramp(edge, lowest + 0.05, lowest - 0.08) * ramp(x**2 + (y + 0.1) ** 2, 1.8, 1.5)
    return face.painted(_hair_colour(rng), opacity).shaded(1 + 0.2 * opacity * mottle(rng, 6, 90))


def with_glasses(face: Portrait, rng: np.random.Generator) -> Portrait:
    right, left = lens_outlines(face, rng)
    glare = (polygon(right) + polygon(left)) * (rng.uniform(0, 0.2) * (1 + mottle(rng, 20))).clip(0, 0.6)
    bridge = np.array([right[23], left[23]])
    arms = [np.array([lens[13], face.vertices[temple, :2]]) for lens, temple in ((right, 127), (left, 356))]
    frame = strokes([right, left, bridge, *arms], rng.choice([1, 1, 2, 3])) * rng.uniform(0.5, 1)
    colour = rng.uniform(0, 60, 3) if rng.random() < 0.75 else np.full(3, rng.uniform(90, 220))
    return face.painted(rng.uniform(150, 230, 3), glare).painted(colour, frame)


def lens_outlines(face: Portrait, rng: np.random.Generator) -> list[np.ndarray]:
    turn = np.linspace(0, 2 * np.pi, 25)
    circle = np.column_stack([np.cos(turn), np.sin(turn)])
    lens = np.sign(circle) * np.abs(circle) ** rng.uniform(0.4, 1) * (rng.uniform(0.36, 0.44), rng.uniform(0.2, 0.36))
    lens[:, 1] += rng.uniform(0.02, 0.13)
    return [
        np.column_stack([side * (0.53 - lens[:, 0]), lens[:, 1], np.full(len(lens), -0.3), np.ones(len(lens))])
        @ face.placing[:, :2]
        for side in (-1, 1)
    ]


def random_cover(face: Portrait, rng: np.random.Generator) -> Covered:
    covers = [hand, hand, hand, hand, microphone, microphone, board, board, board, mask, sunglasses, picture_edge]
    covers += [caption, caption, cap, cap, cap, headband, headset, headset]
    return covers[rng.integers(len(covers))](face, rng)


def share_hidden(opacity: np.ndarray, places: np.ndarray) -> float:
    x, y = places[:, :2].clip(0, SIZE - 1).astype(np.float32).T[:, None].copy()
    return float(cv2.remap(opacity, x, y, cv2.INTER_LINEAR).mean())


def hand(face: Portrait, rng: np.random.Generator) -> Covered:
    placing = _random_placing(face, rng, rng.normal(0, 1.1))
    length, splay, width = rng.uniform(0.4, 1.2), rng.uniform(0, 0.12), rng.uniform(0.26, 0.34)
    opacity = strokes([_to_pixels([(0, 0.6), (0, 1.1), (0.1, 3)], placing)], 3.6 * width * face.eye_distance, 1)
    relief = 0.7 + 0.3 * blur(opacity, 6)
    for finger in (-1.5, -0.5, 0.5, 1.5):
        reach = length * (1 - 0.12 * finger**2)
        joints = [
            (finger * width * 0.9, 0.5),
            (finger * width, 0),
            (finger * (width + splay) + rng.normal(0, 0.04), -reach),
        ]
        drawn = strokes([_to_pixels(joints, placing)], width * face.eye_distance, 0.9)
        relief += drawn * (0.35 + 0.7 * blur(drawn, 3) - relief) * (1 - 0.7 * opacity)
        opacity = np.maximum(opacity, drawn)
    colour = face.skin_colour() * rng.uniform(0.8, 1.2) * rng.normal(1, 0.03, 3)
    return _paint_cover(face, colour, opacity, relief * (1 + 0.06 * mottle(rng, 16) + 0.02 * mottle(rng, 70)))


def microphone(face: Portrait, rng: np.random.Generator) -> Covered:
    placing = _random_placing(face, rng, rng.normal(0, 0.7))
    width = rng.uniform(0.6, 1.5) * face.eye_distance
    head = strokes([_to_pixels([(0, 0), (0, rng.uniform(0.01, 0.7))], placing)], width)
    opacity = np.maximum(head, strokes([_to_pixels([(0, 0), (0, 4)], placing)], width / 2))
    return _paint_cover(face, _any_colour(rng), opacity, 0.5 + 0.5 * blur(opacity, 6) + 0.08 * mottle(rng, 100))


def board(face: Portrait, rng: np.random.Generator) -> Covered:
    """A bar, a caption, a cup, a phone or a sheet of paper: plain, or patterned."""
    placing = _random_placing(face, rng, rng.normal(0, rng.choice([0.03, 0.8])))
    x, y = rng.uniform(0.5, 2.2), rng.uniform(0.15, 0.7)
    opacity = polygon(_to_pixels([(-x, -y), (x, -y), (x, y), (-x, y)], placing))
    return _paint_cover(
        face, _any_colour(rng), opacity, 1 + rng.choice([0, 0.1, 0.4]) * mottle(rng, int(rng.integers(4, 50)))
    )


def mask(face: Portrait, rng: np.random.Generator) -> Covered:
    top = [[116, 120, 197, 349, 345], [123, 101, 5, 330, 352], [147, 205, 2, 425, 376]][rng.integers(3)]
    opacity = polygon(face.vertices[[*top, 323, 288, 365, 378, 152, 149, 136, 58, 93]] + (0, 1, 0))
    colour = _any_colour(rng) if rng.random() < 0.6 else np.array([150, 190, 220]) * rng.uniform(0.7, 1.1)
    return _paint_cover(face, colour, opacity, 0.7 + 0.3 * blur(opacity, 8) + rng.uniform(0, 0.1) * mottle(rng, 40, 5))


def sunglasses(face: Portrait, rng: np.random.Generator) -> Covered:
    right, left = lens_outlines(face, rng)
    frame = strokes([right, left, np.array([right[23], left[23]])], 3)
    opacity = (polygon(right) + polygon(left) + frame).clip(0, 1)
    return _paint_cover(face, rng.uniform(5, 35, 3), opacity, 1 + 0.4 * mottle(rng, 16))


def caption(face: Portrait, rng: np.random.Generator) -> Covered:
    """A line of outlined text across the lips, or anywhere from the nose to below the chin."""
    letters = [*string.ascii_lowercase * 3, *string.ascii_uppercase, *" " * 16]
    text = "".join(rng.choice(letters, 60))
    height = rng.uniform(0.18, 0.5) * face.eye_distance
    lips = face.vertices[[13, 14], 1].mean()
    middle = lips + face.eye_distance * (rng.normal(0, 0.1) if rng.random() < 0.65 else rng.uniform(-0.6, 1.3))
    font = int(rng.choice([cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_COMPLEX]))
    scale = cv2.getFontScaleFromHeight(font, round(height))
    canvas = np.zeros((SIZE, SIZE), np.uint8)
    corner = (-int(rng.integers(20)), round(middle + 0.35 * height))
    cv2.putText(canvas, text, corner, font, scale, (255,), int(rng.integers(1, 3)), cv2.LINE_AA)
    tilt = cv2.getRotationMatrix2D((SIZE / 2, middle), rng.normal(0, 4), 1)
    ink = cv2.warpAffine(canvas, tilt, (SIZE, SIZE)) / np.float32(255)
    outline = cv2.dilate(ink, np.ones((3, 3), np.uint8))
    colours = [(255, 255, 255), (255, 255, 255), (250, 230, 40), rng.uniform(100, 255, 3)]
    written = face.painted(np.zeros(3), rng.uniform(0.5, 1) * outline)
    written = written.painted(np.array(colours[rng.integers(len(colours))]), ink)
    # What shows between the letters, and just above and below them, is too little to judge by.
    return written, cv2.dilate(outline, np.ones((5, 15), np.uint8))


def cap(face: Portrait, rng: np.random.Generator) -> Covered:
    """A cap or a woollen hat, pulled over the brows or worn above them."""
    x, y = face.around(168)
    brows = (face.vertices[[105, 334, 107, 336], 1].mean() - face.vertices[168, 1]) / face.eye_distance
    lowest = brows + (rng.uniform(0.1, 0.28) if rng.random() < 0.45 else -rng.uniform(0.04, 0.35))
    edge = y + float(rng.normal(0, 0.04)) * x - rng.uniform(-0.06, 0.12) * x**2
    dome = (x / rng.uniform(1.2, 1.6)) ** 2 + ((y - float(lowest)) / rng.uniform(1.3, 2)) ** 2
    opacity = ramp(edge, lowest + 0.015, lowest - 0.015) * ramp(dome, 1.03, 0.97)
    under_peak = ramp(edge, lowest + rng.uniform(0.1, 0.7), lowest) * ramp(dome, 1.03, 0.97)
    shadowed = face.shaded(1 - rng.uniform(0, 0.6) * under_peak)
    return _paint_cover(shadowed, _any_colour(rng), opacity, _cloth(rng))


def headband(face: Portrait, rng: np.random.Generator) -> Covered:
    """A band or a bar, over the brows alone or above them."""
    x, y = face.around(9)
    half_height = rng.uniform(0.12, 0.35)
    lowest = rng.uniform(0.1, 0.32) if rng.random() < 0.75 else -rng.uniform(0.2, 0.4)
    from_middle = np.abs(y + float(rng.normal(0, 0.04)) * x - (lowest - half_height))
    half_width = rng.uniform(1.1, 3)
    opacity = ramp(from_middle, half_height + 0.01, half_height - 0.01) * ramp(np.abs(x), half_width, half_width - 0.03)
    colour = _any_colour(rng) if rng.random() < 0.6 else np.full(3, rng.uniform(190, 255))
    return _paint_cover(face, colour, opacity, _cloth(rng))


def headset(face: Portrait, rng: np.random.Generator) -> Covered:
    """A visor for virtual reality, from the forehead to the nose, with a front plate of another shade."""
    x, y = face.around(168)
    top, bottom = -rng.uniform(0.45, 0.9), rng.uniform(0.35, 0.8)
    across = (x - float(rng.normal(0, 0.08))) / rng.uniform(1.15, 1.6)
    down = (2 * y - top - bottom) / (bottom - top)
    squareness = rng.uniform(3, 14)
    outwards = (np.abs(across) ** squareness + np.abs(down) ** squareness) ** (1 / squareness)
    opacity = ramp(outwards, 1.02, 0.98)
    plate = ramp(outwards - rng.uniform(0.7, 0.9), 0.02, 0)
    relief = 1 + rng.uniform(-0.6, 0.8) * plate + rng.uniform(0, 0.15) * mottle(rng, 6)
    return _paint_cover(face, _any_colour(rng), opacity, relief)


def picture_edge(face: Portrait, rng: np.random.Generator) -> Covered:
    """Beyond the picture, the tracker's windows are black."""
    x, y = face.around(rng.choice([13, 2, 17, 152]) if (below := rng.random() < 0.65) else rng.choice([151, 9, 168, 6]))
    beyond = (y + float(rng.normal(0, 0.1)) * x + float(rng.normal(0, 0.1))) * (1 if below else -1)
    opacity = ramp(beyond, 0, 0.02)
    return face.painted(np.zeros(3), opacity), opacity


def _creased(face: Portrait, lines: np.ndarray, depth: float) -> Portrait:
    """A crease is dark, between ridges that catch the light."""
    return face.shaded(1 - float(depth) * (lines - 0.8 * blur(lines, 2.5)))


def _hair_colour(rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.25:
        return np.full(3, rng.uniform(90, 200))
    return rng.uniform(15, 90) * np.array([1, 0.8, 0.65])


def _random_placing(face: Portrait, rng: np.random.Generator, angle: float) -> np.ndarray:
    """A 3 x 2 map from eye distances about some part of the face, turned by `angle`, to pixels."""
    middle = face.vertices[rng.choice(_COVER_CENTRES), :2] + rng.normal(0, 0.2 * face.eye_distance, 2)
    axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return np.vstack([axes * face.eye_distance, middle])


def _to_pixels(points: list[tuple[float, float]], placing: np.ndarray) -> np.ndarray:
    return np.array(points) @ placing[:2] + placing[2]


def _paint_cover(face: Portrait, colour: np.ndarray, opacity: np.ndarray, relief: np.ndarray) -> Covered:
    """Paint the cover with its own light and shade, and its shadow on the face."""
    shadowed = face.shaded(1 - 0.3 * np.roll(blur(opacity, 4), 3, axis=0))
    return shadowed.painted(colour, opacity).shaded(1 + (relief - 1) * opacity), opacity


def _cloth(rng: np.random.Generator) -> np.ndarray:
    """Light and shade that is plain, folded or finely knitted."""
    return 1 + rng.choice([0, 0.08, 0.25]) * mottle(rng, int(rng.integers(4, 150)), int(rng.integers(4, 150)))


def _any_colour(rng: np.random.Generator) -> np.ndarray:
    return (rng.choice([5, 30, 120, 220]) + rng.normal(0, rng.choice([3, 40]), 3)).clip(0, 255)
