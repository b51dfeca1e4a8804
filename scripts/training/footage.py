"""Footage for measuring the trackers: real clips filmed again in other conditions, and a photo on a turning head."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import takewhile
from pathlib import Path

import av
import cv2
import numpy as np
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation

from brow_lib.core.points import EYE_CORNER_VERTICES
from brow_lib.io.frames import Frame
from brow_lib.io.video import Video
from brow_lib.tracking.finding import find_faces
from brow_lib.tracking.mesh import VIEW_EYE_DISTANCES

_DIM_GAIN, _SENSOR_NOISE = 0.5, 2.0  # a share of the brightness; a standard deviation in grey levels
_FLICKER_DEPTH = 0.15  # a share of the brightness
_BAND_SCALE, _BAND_SPEED = 12.0, 9.0  # pixels a radian; radians a second
_MAX_MASK_GREY = 12  # the grey level up to which a picture counts as masked

# For `turning_head`.
_CAMERA_DISTANCE, _NECK = 10.0, np.array([0, 0.8, 1.2])  # eye distances; the head turns about its neck
_HEAD_BACKDROP = (110, 120, 130)
_SIDE_ROOM = 80  # pixels added on either side, for the head to turn into
_HEAD_NOISE = 2  # grey levels
_FRACTION_BITS = 4  # of the corners that OpenCV draws from

Pictures = list[np.ndarray]  # RGB, 8 bits


def pictures_of(path: Path, seconds: float = np.inf) -> tuple[Pictures, Fraction]:
    """A video's first `seconds`, and its mean frame rate."""
    frames = [(frame.time, frame.rgb()) for frame in takewhile(lambda frame: frame.time < seconds, Video(path))]
    rate = (len(frames) - 1) / (frames[-1][0] - frames[0][0])
    return [picture for _, picture in frames], Fraction(rate).limit_denominator(1001)


def encode(pictures: Pictures, rate: Fraction, path: Path) -> Path:
    height, width = (side // 2 * 2 for side in pictures[0].shape[:2])
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate, {"crf": "16", "preset": "ultrafast"}, width=width, height=height)
        assert isinstance(stream, av.VideoStream)
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture[:height, :width].copy(), format="rgb24")))
        container.mux(stream.encode())
    return path


def dimmed(pictures: Pictures) -> Pictures:
    """At half the brightness, with a sensor's noise."""
    random = np.random.default_rng(0)
    noises = (_SENSOR_NOISE * random.standard_normal((*picture.shape[:2], 1), np.float32) for picture in pictures)
    return [_as_bytes(np.float32(_DIM_GAIN) * picture + noise) for picture, noise in zip(pictures, noises, strict=True)]


def flickering(pictures: Pictures, rate: Fraction) -> Pictures:
    """With the rolling bands that mains light makes in a camera."""
    phase = np.arange(len(pictures[0]))[:, None, None] / _BAND_SCALE
    gains = (1 + _FLICKER_DEPTH * np.sin(phase + _BAND_SPEED * number / float(rate)) for number in range(len(pictures)))
    return [_as_bytes(picture * gain.astype(np.float32)) for picture, gain in zip(pictures, gains, strict=True)]


def on_a_backdrop(picture: np.ndarray) -> np.ndarray:
    """A face that is masked on black, a quarter larger, before a mottled wall."""
    face = cv2.resize(picture, None, fx=1.25, fy=1.25, interpolation=cv2.INTER_CUBIC)
    face = cv2.copyMakeBorder(face, 20, 60, 120, 0, cv2.BORDER_CONSTANT)
    wall = cv2.resize(np.random.default_rng(0).integers(60, 200, (12, 16, 3), np.uint8), face.shape[1::-1])
    outline = cv2.convexHull(cv2.findNonZero(cv2.medianBlur((face.max(axis=2) > _MAX_MASK_GREY).astype(np.uint8), 7)))
    return np.where(cv2.fillConvexPoly(np.zeros(face.shape, np.uint8), outline, (1, 1, 1)), face, wall)


def turning_head(photo: np.ndarray, times: np.ndarray, angles: np.ndarray, seed: int = 0) -> Iterator[Frame]:
    """Frames of a photo that is laid on its own mesh and turned.

    `angles` are each frame's yaw (to the picture's right), pitch (up) and roll (clockwise), in degrees.
    """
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
        picture[shown < 0] = _HEAD_BACKDROP
        noisy = picture + _HEAD_NOISE * rng.standard_normal((height, width, 1), np.float32)
        yield Frame.from_rgb(number, float(time), noisy.clip(0, 255).astype(np.uint8))


def _as_bytes(picture: np.ndarray) -> np.ndarray:
    return picture.round().clip(0, 255).astype(np.uint8)
