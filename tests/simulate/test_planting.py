import numpy as np
import pandas as pd
import pytest

from brow_lib.core.points import TEN_POINTS, mean_shape
from brow_lib.core.tracks import Track
from brow_lib.papers.valstar2006.registration import register
from brow_lib.simulate.planting import AMPLITUDES, plant_difference


def resting_corpus(count):
    """Still faces, large and tilted, of which the first is too short to plant in."""
    face = 300 * mean_shape(TEN_POINTS)[:, :2] @ np.array([[0.8, 0.6], [-0.6, 0.8]])
    frames = [20] + [90] * (count - 1)
    tracks = {str(n): Track.from_points(np.arange(f) / 25, np.tile(face, (f, 1, 1))) for n, f in enumerate(frames)}
    return pd.DataFrame({"recording": list(tracks), "subject": "a"}), tracks


def test_a_planted_raise_has_its_amplitude_after_registration():
    planted, tracks = plant_difference(*resting_corpus(9), ["raise"], count=20)
    assert planted["label"].value_counts().tolist() == [4, 4]
    assert "0" not in tracks
    for clip in planted.itertuples():
        points = register(tracks[clip.recording])[1]
        assert (points[0, :4, 1] - points[:, :4, 1]).max(axis=0) == pytest.approx(clip.planted_amplitude, abs=1e-4)
        assert AMPLITUDES[clip.label][0] <= round(clip.planted_amplitude, 9) <= AMPLITUDES[clip.label][1]


@pytest.mark.parametrize("contrast", [1, 0.5, 0])
def test_the_difference_shrinks_with_the_contrast(contrast):
    planted, _ = plant_difference(*resting_corpus(400), ["smile"], count=300, contrast=contrast)
    means = planted.groupby("label")[["planted_amplitude", "planted_onset"]].mean()
    assert len(planted) == 300
    assert means.diff().iloc[1].to_numpy() / (-0.045, 0.275) == pytest.approx(contrast, abs=1e-6)
