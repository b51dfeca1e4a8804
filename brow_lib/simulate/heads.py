"""Videos of a head with a known pose: a photo laid on its own 3D face mesh, turned, and seen in perspective."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation

from brow_lib.core.points import EYE_CORNER_VERTICES
from brow_lib.io.frames import Frame
from brow_lib.tracking.finder import find_faces
from brow_lib.tracking.mesh import VIEW_EYE_DISTANCES

_CAMERA_DISTANCE, _NECK = 10.0, np.array([0, 0.8, 1.2])  # eye distances; the head turns about its neck
_BACKDROP = (110, 120, 130)
_SIDE_ROOM = 80  # pixels added on either side, for the head to turn into
_NOISE = 2  # grey levels
_FRACTION_BITS = 4  # of the corners that OpenCV draws from


def turning_head(photo: np.ndarray, times: np.ndarray, angles: np.ndarray, seed: int = 0) -> Iterator[Frame]:
    """`angles` are each frame's yaw (to the picture's right), pitch (up) and roll (clockwise), in degrees."""
    mesh = find_faces(Frame.from_rgb(0, 0, photo))[0]
    eyes = mesh.vertices[np.ravel(EYE_CORNER_VERTICES)].mean(axis=0)
    eye_distance, triangles = mesh.view.side / VIEW_EYE_DISTANCES, Delaunay(mesh.vertices[:, :2]).simplices
    height, width = photo.shape[0], photo.shape[1] + 2 * _SIDE_ROOM
    pixels = np.dstack([*np.meshgrid(np.arange(width), np.arange(height)), np.ones((height, width))]).astype(np.float32)
    rng = np.random.default_rng(seed)
    for number, (time, (yaw, pitch, roll)) in enumerate(zip(times, angles, strict=True)):
        rotation = Rotation.from_euler("xyz", [-pitch, -yaw, roll], degrees=True)
        turned = rotation.apply((mesh.vertices - eyes) / eye_distance - _NECK) + _NECK
        flat = eyes[:2] + (_SIDE_ROOM, 0) + eye_distance * turned[:, :2] / (1 + turned[:, 2:] / _CAMERA_DISTANCE)
        corners = np.dstack([flat[triangles], np.ones(triangles.shape)])
        to_photo = (np.linalg.pinv(corners) @ mesh.vertices[triangles, :2]).astype(np.float32)
        shown = np.full((height, width), -1, np.int32)
        for triangle in np.argsort(-turned[triangles, 2].mean(axis=1)):  # the furthest first
            outline = np.rint(2**_FRACTION_BITS * flat[triangles[triangle]]).astype(np.int32)
            cv2.fillConvexPoly(shown, outline, int(triangle), shift=_FRACTION_BITS)
        source = np.einsum("hwi,hwij->jhw", pixels, to_photo[shown])
        picture = cv2.remap(photo, source[0], source[1], cv2.INTER_LINEAR)
        picture[shown < 0] = _BACKDROP
        noisy = picture + _NOISE * rng.standard_normal((height, width, 1), np.float32)
        yield Frame.from_rgb(number, float(time), noisy.clip(0, 255).astype(np.uint8))
