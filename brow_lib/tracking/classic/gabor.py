"""The brow paper's point detector (Vukadinovic and Pantic 2005): Gentle Boost on grey levels and Gabor responses.

Each point has a search region in the face's box. A left point is found as a right one, in the mirrored box.
"""

from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from brow_lib.core.points import TEN_POINTS
from brow_lib.core.shipped import shipped_file
from brow_lib.io.files import read_archive, write_archive
from brow_lib.io.frames import Frame
from brow_lib.tracking.finding import face_box
from brow_lib.tracking.mesh import LOG_BRIGHTNESS, Sighting
from brow_lib.tracking.windows import Window, transform

SHIPPED_DETECTOR = shipped_file("models/gabor.npz")
PARTS = ("brow_outer", "brow_inner", "eye_inner", "nostril", "lip_corner")
BOX_SIZE = 160  # pixels, of which about 45 lie between the eyes
PATCH = np.arange(-6, 7, 2)  # of the 13 x 13 patch, every second pixel: neighbouring responses are near copies
_WAVELENGTHS = 2 * np.sqrt(2) ** np.arange(1, 7)
_ORIENTATIONS = np.arange(8) * np.pi / 8
_BANDWIDTH = 0.35  # a filter's standard deviation, as a share of its frequency
_SEARCH_SDS = 3.5  # standard deviations of a point's place that are searched
_LIGHT_BLUR, _SCORE_BLUR = 8, 1.5  # pixels
_KIND, _VERSION = "brow point detector", 1


@dataclass(frozen=True)
class PointModel:
    """A search region about `centre`, and decision stumps that each read one response near a candidate pixel."""

    centre: np.ndarray
    spread: np.ndarray  # the standard deviation of the point's place in the box
    taps: np.ndarray  # (stumps, 3): response, and offset down and across
    thresholds: np.ndarray
    values: np.ndarray  # (stumps, 2): at or below the threshold, and above it

    def region(self) -> tuple[np.ndarray, np.ndarray]:
        """The candidates' x and y, as grids."""
        low, high = (np.rint(self.centre + sign * _SEARCH_SDS * self.spread).astype(int) for sign in (-1, 1))
        x, y = np.meshgrid(np.arange(low[0], high[0] + 1), np.arange(low[1], high[1] + 1))
        return x, y

    def locate(self, maps: np.ndarray) -> np.ndarray:
        x, y = self.region()
        response, down, across = self.taps.T[..., None, None]
        above = maps[response, y + down, x + across] > self.thresholds[:, None, None]
        score = cv2.GaussianBlur(np.tensordot(np.diff(self.values)[:, 0], above, 1), (0, 0), _SCORE_BLUR)
        score -= (((np.dstack([x, y]) - self.centre) / self.spread) ** 2).sum(axis=2) / 2
        weights = np.exp(score - score.max())
        return np.array([(weights * x).sum(), (weights * y).sum()]) / weights.sum()


Models = dict[str, PointModel]


def responses(grey: np.ndarray) -> np.ndarray:
    """For a face box: its grey levels, then the magnitudes of 6 x 8 Gabor filters, all free of the lighting."""
    log = LOG_BRIGHTNESS[grey]
    log -= cv2.GaussianBlur(log, (0, 0), _LIGHT_BLUR)
    log /= log[BOX_SIZE // 3 : -BOX_SIZE // 3, BOX_SIZE // 3 : -BOX_SIZE // 3].std() + 1e-3
    filtered = np.fft.ifft2(np.fft.fft2(log) * _filters())
    return np.concatenate([log[None], np.abs(filtered)], dtype=np.float32)


def mirror(points: np.ndarray) -> np.ndarray:
    return np.stack([BOX_SIZE - 1 - points[..., 0], points[..., 1]], axis=-1)


def locate_points(models: Models, frame: Frame, box: Window) -> np.ndarray:
    """The ten points, in the picture."""
    grey = box.grey(frame, BOX_SIZE)
    right, left = responses(grey), responses(grey[:, ::-1])
    found = {f"right_{part}": model.locate(right) for part, model in models.items()}
    found |= {f"left_{part}": mirror(model.locate(left)) for part, model in models.items()}
    return transform(np.array([found[name] for name in TEN_POINTS]), box.matrix(BOX_SIZE))


def detect_with_gabor(sighting: Sighting) -> np.ndarray:
    return locate_points(_shipped_models(), sighting.frame, face_box(sighting.frame, sighting.mesh.window))


def save_models(models: Models, path: Path, header: dict[str, object]) -> None:
    arrays = ((f"{part}.{f.name}", getattr(model, f.name)) for part, model in models.items() for f in fields(model))
    write_archive(path, _KIND, _VERSION, header, arrays)


@cache
def _shipped_models() -> Models:
    _, arrays = read_archive(SHIPPED_DETECTOR, _KIND, _VERSION)
    return {part: PointModel(*(arrays[f"{part}.{field.name}"] for field in fields(PointModel))) for part in PARTS}


@cache
def _filters() -> np.ndarray:
    """In the frequency domain, where a Gabor filter is a Gaussian about its wave."""
    frequencies = np.fft.fftfreq(BOX_SIZE)[:, None] * 1j + np.fft.fftfreq(BOX_SIZE)
    waves = (np.exp(1j * _ORIENTATIONS) / _WAVELENGTHS[:, None]).reshape(-1, 1, 1)
    return np.exp(-((np.abs(frequencies - waves) / (_BANDWIDTH * np.abs(waves))) ** 2) / 2).astype(np.float32)
