"""The overlay's labels, with every action under way at once."""

import numpy as np
import pandas as pd
import pytest
from faces import face

from brow_lib.core.tracks import runs
from brow_lib.io.frames import Frame
from brow_lib.io.video import Video
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.study.overlay import write_overlay


@pytest.mark.parametrize(("width", "height"), [(320, 240), (360, 640), (1280, 720)])
def test_every_action_has_a_label_and_the_middle_stays_clear(tmp_path, width, height):
    # Neighbours differ in phase, so that their labels can be counted by colour.
    segments = pd.DataFrame({"action": list(ACTIONS), "start": 0, "end": 1})
    segments["phase"] = np.resize(["apex", "offset"], len(segments))
    frames = [Frame.from_rgb(number, number / 30, np.zeros((height, width, 3), np.uint8)) for number in range(3)]
    write_overlay(tmp_path / "overlay.mp4", frames, face(seconds=0.1), segments)

    picture = next(iter(Video(tmp_path / "overlay.mp4"))).rgb().astype(int)
    warmth = picture[..., 0] - picture[..., 2]
    labels = [run for edge in warmth[:, [1, -2]].T for sign in (1, -1) for run in runs(sign * edge > 70)]
    assert len(labels) == len(ACTIONS)
    assert min(stop - first for first, stop in labels) >= 10
    assert np.abs(warmth[:, width // 3 : -width // 3]).max() < 70
