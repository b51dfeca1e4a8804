"""How far changes that are not the face's move a verdict: python scripts/measure_invariance.py PEDFE_FOLDER"""

import sys
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from brow_lib.actions.measure import measure
from brow_lib.io.corpora import pedfe
from brow_lib.io.tables import write_table
from brow_lib.io.video import Video
from brow_lib.tracking.sources import track
from brow_lib.verdicts.model_files import load_model

EVERY = 14


def on_a_backdrop(picture: np.ndarray) -> np.ndarray:
    """The masked face, a quarter larger, before a mottled wall."""
    face = cv2.resize(picture, None, fx=1.25, fy=1.25, interpolation=cv2.INTER_CUBIC)
    face = cv2.copyMakeBorder(face, 20, 60, 120, 0, cv2.BORDER_CONSTANT)
    wall = cv2.resize(np.random.default_rng(0).integers(60, 200, (12, 16, 3), np.uint8), face.shape[1::-1])
    outline = cv2.convexHull(cv2.findNonZero(cv2.medianBlur((face.max(axis=2) > 12).astype(np.uint8), 7)))
    return np.where(cv2.fillConvexPoly(np.zeros(face.shape, np.uint8), outline, (1, 1, 1)), face, wall)


def encode(pictures: list[np.ndarray], rate: Fraction, path: Path) -> Path:
    height, width = (side // 2 * 2 for side in pictures[0].shape[:2])
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate, {"crf": "18", "preset": "ultrafast"}, width=width, height=height)
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture[:height, :width].copy(), format="rgb24")))
        container.mux(stream.encode())
    return path


def probability(path: Path) -> float:
    found = track(path)
    return load_model().judge(found, measure(found))[0].p_spontaneous


def changes(path: Path) -> dict[str, float]:
    times, pictures = zip(*((frame.time, frame.rgb()) for frame in Video(path)), strict=True)
    rate = Fraction(1 / np.mean(np.diff(times))).limit_denominator(1001)
    versions = {
        "mirrored": ([picture[:, ::-1] for picture in pictures], rate),
        "on another background": ([on_a_backdrop(picture) for picture in pictures], rate),
    }
    for other in (20, 60):
        nearest = np.abs(np.arange(0, times[-1] + 0.5 / other, 1 / other)[:, None] - times).argmin(axis=1)
        versions[f"at {other} frames a second"] = [pictures[number] for number in nearest], Fraction(other)
    original = probability(path)
    with TemporaryDirectory() as scratch:
        copy = Path(scratch, "copy.mp4")
        return {name: abs(probability(encode(*version, copy)) - original) for name, version in versions.items()}


def main(folder: Path) -> None:
    moved = pd.DataFrame(Parallel(-1)(delayed(changes)(path) for path in pedfe(folder)["path"][::EVERY]))
    table = pd.DataFrame({"clips": moved.count(), "median": moved.median(), "nine_in_ten_under": moved.quantile(0.9)})
    write_table(table.round(3).reset_index(names="change"), Path("data/model/invariance.csv"))
    print(table.round(3))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
