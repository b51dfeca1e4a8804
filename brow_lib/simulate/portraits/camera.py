"""How a face reaches a video: the head's turn, the light, the lens, the sensor and the codec."""

import cv2
import numpy as np

from brow_lib.simulate.portraits.portrait import SIZE, Portrait, blur, mottle
from brow_lib.tracking.mesh import MESH_SIZE, Mesh, mesh_in
from brow_lib.tracking.windows import Window


def turned(vertices: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The vertices after a random yaw and pitch, within what a warp of one picture can show."""
    pitch, yaw = np.radians([rng.normal(0, 9), rng.normal(0, 13)]).clip(-0.5, 0.5)
    rotation, _ = cv2.Rodrigues(np.array([pitch, yaw, 0]))
    middle = vertices.mean(axis=0)
    return (vertices - middle) @ rotation.T * (rng.normal(1, 0.03), 1, 1) + middle


def filmed(face: Portrait, rng: np.random.Generator) -> np.ndarray:
    """An 8-bit RGB picture."""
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


def tracked(face: Portrait, rng: np.random.Generator) -> Mesh:
    """Film the face and fit the mesh, in a window that is a little off, as one carried over from the last frame is."""
    true = Mesh(face.vertices, 0).window
    x, y = rng.normal((true.x, true.y), 0.015 * true.side)
    window = Window(x, y, true.side * rng.normal(1, 0.035), rng.normal(true.angle, 0.04), bool(rng.integers(2)))
    picture = cv2.warpAffine(
        filmed(face, rng),
        window.matrix(MESH_SIZE),
        (MESH_SIZE, MESH_SIZE),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return mesh_in(picture, window)
