"""Giving a face that was masked on black a forehead, hair, neck and background, and another person's skin."""

import cv2
import numpy as np

from brow_lib.simulate.portraits.portrait import LIPS, OVAL, SIZE, Portrait, blur, mottle, polygon, ramp

_BLACK = 14  # grey level; compression leaves the mask's ground a little above 0
_EYES_AND_BROWS = [[70, 63, 105, 66, 107, 55, 245, 231, 229, 35], [300, 293, 334, 296, 336, 285, 465, 451, 449, 265]]


def unmasked(face: Portrait) -> np.ndarray:
    """1 where a masked picture shows the face, less its dark rim."""
    lit = cv2.morphologyEx(
        (np.maximum.reduce(cv2.split(face.picture)) > _BLACK).astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3))
    )
    shown = cv2.fillConvexPoly(np.zeros_like(lit), cv2.convexHull(cv2.findNonZero(lit)), (1,))
    return cv2.erode(shown, np.ones((5, 5), np.uint8))


def graft(face: Portrait, shown: np.ndarray, head: Portrait, rng: np.random.Generator) -> Portrait:
    """Set the `shown` part of a face into a head. The expression is the face's; the colouring is partly the head's."""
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
