"""Videos of people side by side, whose actions are known."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import av
import numpy as np

from brow_lib.simulate.warps import WarpedFace, pulse

Script = Mapping[str, Sequence[float]]  # by action of `WarpedFace`, the times in seconds at which it starts
_RATE = 30
ACTION_SECONDS = 1.4
_PHASE_ENDS = (0.3, 1.0, ACTION_SECONDS)  # seconds from an action's start
_SIZES = {"raise": 0.1, "smile": 0.14}  # eye distances: clear, and well within what faces do


def write_scene(path: Path, people: Sequence[tuple[WarpedFace, Script]], seconds: float, seed: int = 0) -> Path:
    """Write a video in which each person, from the left, follows a script.

    Parameters
    ----------
    path
        An MP4 file.
    people
        Each one's photo, and when their "raise" and "smile" start. An action lasts 1.4 s.
    seconds
        The video's length.
    seed
        Of the camera's noise.
    """
    times = np.arange(round(seconds * _RATE)) / _RATE

    def amounts(script: Script) -> dict[str, np.ndarray]:
        return {
            action: _SIZES[action] * sum((pulse(times, t, *np.add(t, _PHASE_ENDS)) for t in starts), 0 * times)
            for action, starts in script.items()
        }

    tiles = [face.frames(times, amounts(script), seed=seed + place) for place, (face, script) in enumerate(people)]
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream("libx264", _RATE, {"preset": "ultrafast", "crf": "20"})
        stream.codec_context.thread_count = 1  # so that the same scene gives the same file
        for number, frames in enumerate(zip(*tiles, strict=True)):
            picture = np.hstack([frame.rgb() for frame in frames])
            if number == 0:
                stream.height, stream.width = picture.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())
    return path
