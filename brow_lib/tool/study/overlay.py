"""A copy of the video with the points and the current phases drawn on."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd

from brow_lib.core.colours import PHASE_COLOURS
from brow_lib.core.points import TEN_POINTS
from brow_lib.core.tracks import Track
from brow_lib.io.frames import Frame
from brow_lib.tool.actions.catalogue import ACTIONS

_CLOCK = Fraction(1, 90_000)
_SUBPIXEL = 4  # bits
_WHITE, _GREEN, _DARK, _BLACK = (255, 255, 255), (80, 255, 80), (40, 40, 40), (0, 0, 0)
_FONT = cv2.FONT_HERSHEY_SIMPLEX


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
    _label(picture, lines)


def _label(picture: np.ndarray, lines: Sequence[tuple[str, str]]) -> None:
    """Texts on their phases' colours, down the left edge and on down the right, so that the face stays clear."""
    rows, columns = picture.shape[:2]
    fitting = rows // (len(ACTIONS) // 2 + 1)  # the two edges hold every action and the time
    height = max(1, min(fitting, max(14, min(rows, columns) // 24)))
    scale, weight, margin = height / 40, max(1, height // 20), height // 4
    for index, (text, phase) in enumerate(lines):
        side, row = divmod(index, rows // height)
        width = cv2.getTextSize(text, _FONT, scale, weight)[0][0] + 2 * margin
        left, top = max(0, columns - width) if side else 0, row * height
        ground, ink = (tuple(bytes.fromhex(PHASE_COLOURS[phase][1:])), _BLACK) if phase else (_DARK, _WHITE)
        picture[top : top + height - 1, left : left + width] = ground
        cv2.putText(picture, text, (left + margin, top + int(0.7 * height)), _FONT, scale, ink, weight, cv2.LINE_AA)
