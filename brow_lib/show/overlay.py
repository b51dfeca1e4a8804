"""A copy of the video with the points and the current phases drawn on."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.core.points import TEN_POINTS
from brow_lib.core.tracks import Track
from brow_lib.io.frames import Frame
from brow_lib.show.colours import PHASE_COLOURS

_CLOCK = Fraction(1, 90_000)
_SUBPIXEL = 4  # bits
_WHITE, _GREEN, _DARK = (255, 255, 255), (80, 255, 80), (40, 40, 40)


def write_overlay(path: Path, frames: Iterable[Frame], track: Track, segments: pd.DataFrame) -> None:
    """The frames keep their own times, so the copy stays in step with the tables. It has no sound."""
    with av.open(f"file:{path.absolute()}", "w") as container:
        stream = container.add_stream("libx264", round(1 / (track.step or 1)) or 1, {"preset": "veryfast", "crf": "20"})
        stream.codec_context.time_base = _CLOCK
        for row, frame in zip(range(len(track)), frames, strict=False):
            picture = frame.rgb()
            if row == 0:
                stream.height, stream.width = picture.shape[:2]
            _draw(
                picture,
                track[row : row + 1],
                segments[(segments["start"] <= frame.time) & (segments["end"] > frame.time)],
            )
            encoded = av.VideoFrame.from_ndarray(picture, format="rgb24")
            encoded.pts, encoded.time_base = round(frame.time / _CLOCK), _CLOCK
            container.mux(stream.encode(encoded))
        container.mux(stream.encode())


def _draw(picture: np.ndarray, moment: Track, current: pd.DataFrame) -> None:
    if moment.tracked[0]:
        radius = max(1.2, np.ptp(moment.select(TEN_POINTS)[0, :, 0]) / 70)
        for name, point in zip(moment.names, moment.points[0], strict=True):
            if np.isfinite(point).all():
                x, y, size = np.rint(np.append(point, radius) * 2**_SUBPIXEL).astype(int).tolist()
                cv2.circle(picture, (x, y), size, _GREEN if name in TEN_POINTS else _WHITE, -1, cv2.LINE_AA, _SUBPIXEL)
    phases = dict(zip(current["action"], current["phase"], strict=True))
    lines = [(f"{moment.times[0]:.2f} s" + ("" if moment.tracked[0] else " no face"), "")]
    lines += [(f"{action} {phases[action]}", phases[action]) for action in ACTIONS if action in phases]
    height = max(14, picture.shape[0] // 20)
    for index, (text, phase) in enumerate(lines):
        picture[index * height : (index + 1) * height - 1, : 6 * height] = (
            tuple(bytes.fromhex(PHASE_COLOURS[phase][1:])) if phase else _DARK
        )
        corner = (height // 4, int((index + 0.7) * height))
        cv2.putText(
            picture, text, corner, cv2.FONT_HERSHEY_SIMPLEX, height / 42, _WHITE, max(1, height // 20), cv2.LINE_AA
        )
