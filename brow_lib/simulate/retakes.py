"""The same take in another light or setting, as a video that is tracked afresh."""

from fractions import Fraction
from itertools import takewhile
from pathlib import Path

import av
import cv2
import numpy as np

from brow_lib.io.video import Video

Pictures = list[np.ndarray]  # RGB, 8 bits

_DIMMED, _SENSOR_NOISE = 0.5, 2.0  # a share of the brightness; a deviation in grey levels
_FLICKER, _BAND, _ROLL = 0.15, 12.0, 9.0  # a share of the brightness; pixels a radian; radians a second
_MASK = 12  # the grey level up to which a picture counts as masked


def pictures_of(path: Path, seconds: float = np.inf) -> tuple[Pictures, Fraction]:
    """A video's first so many seconds, and its mean frame rate."""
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
    noise = (_SENSOR_NOISE * random.standard_normal((*own.shape[:2], 1), np.float32) for own in pictures)
    return [_as_bytes(np.float32(_DIMMED) * picture + own) for picture, own in zip(pictures, noise, strict=True)]


def flickering(pictures: Pictures, rate: Fraction) -> Pictures:
    """With the rolling bands that mains light makes in a camera."""
    phase = np.arange(len(pictures[0]))[:, None, None] / _BAND
    gains = (1 + _FLICKER * np.sin(phase + _ROLL * number / float(rate)) for number in range(len(pictures)))
    return [_as_bytes(picture * gain.astype(np.float32)) for picture, gain in zip(pictures, gains, strict=True)]


def on_a_backdrop(picture: np.ndarray) -> np.ndarray:
    """A face that is masked on black, a quarter larger, before a mottled wall."""
    face = cv2.resize(picture, None, fx=1.25, fy=1.25, interpolation=cv2.INTER_CUBIC)
    face = cv2.copyMakeBorder(face, 20, 60, 120, 0, cv2.BORDER_CONSTANT)
    wall = cv2.resize(np.random.default_rng(0).integers(60, 200, (12, 16, 3), np.uint8), face.shape[1::-1])
    outline = cv2.convexHull(cv2.findNonZero(cv2.medianBlur((face.max(axis=2) > _MASK).astype(np.uint8), 7)))
    return np.where(cv2.fillConvexPoly(np.zeros(face.shape, np.uint8), outline, (1, 1, 1)), face, wall)


def _as_bytes(picture: np.ndarray) -> np.ndarray:
    return picture.round().clip(0, 255).astype(np.uint8)
