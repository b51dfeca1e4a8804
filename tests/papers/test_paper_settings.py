"""Each setting does what it says, so that no reading in the tables is the default under another name."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import brow_lib
from brow_lib.papers import cohn2004, valstar2006
from brow_lib.papers.cohn2004.discriminant import fit_discriminant
from brow_lib.papers.cohn2004.radius import find_smile
from brow_lib.papers.valstar2006 import BrowSettings


@pytest.fixture(scope="module")
def track(corpus):
    return brow_lib.track(corpus.set_index("recording")["path"]["1_ss_1"])


def test_numbering_from_the_left_is_the_mirrored_face(track):
    from_left = valstar2006.register(track, BrowSettings(first_brow="left"))[1]
    assert from_left == pytest.approx(valstar2006.register(track.mirrored())[1], abs=1e-5)


def test_the_frame_rate_and_the_smoothing(track):
    times, rough = valstar2006.register(track, BrowSettings(frame_rate=50, smoothing_frames=1))
    smooth = valstar2006.register(track, BrowSettings(frame_rate=50, smoothing_frames=9))[1]
    assert np.diff(times) == pytest.approx(0.02)
    assert np.abs(np.diff(smooth, 2, axis=0)).mean() < 0.5 * np.abs(np.diff(rough, 2, axis=0)).mean()


def test_central_differences():
    points = np.zeros((4, 8, 2))
    points[:, 0, 1] = [0, 1, 4, 9]
    column = valstar2006.FEATURE_NAMES.index("df1(P1)/dt")
    assert valstar2006.frame_features(points, BrowSettings(differences="central"))[:, column].tolist() == [1, 2, 4, 5]


def test_the_literal_threshold_follows_a_missed_clip():
    shown, not_shown = np.array([2, 20, 30]), np.array([0, 6, 8])
    readings = (BrowSettings(), BrowSettings(threshold="literal"))
    assert [valstar2006.adaptive_threshold(shown, not_shown, settings) for settings in readings] == [14, 1]


def test_signed_maxima_and_separate_places():
    points, times = np.zeros((3, 8, 2)), np.arange(3) / 25
    points[:, 0, 1] = [0, -1, -3]
    segments = pd.DataFrame({"start": [0, 0], "end": [1, 1]})
    for settings, expected in (
        (BrowSettings(), [[3, 2, 1], [3, 2, 1]]),
        (BrowSettings(maxima="signed", tied_order="separate"), [[0, -1, 1], [0, -1, 2]]),
    ):
        described = valstar2006.describe_segments(segments, times, points, settings)
        assert described[["mp1(S1,y)", "mp3(S1,y)", "mp11(d)"]].to_numpy().tolist() == expected


def test_confidence_as_the_probability_can_reverse_a_verdict():
    probabilities = np.array([0.9, 0.4, 0.4])
    assert valstar2006.weighted_sum(probabilities) == pytest.approx(0.4)
    assert valstar2006.weighted_sum(probabilities, BrowSettings(confidence="probability")) == pytest.approx(-0.3)


def test_the_longest_and_the_largest_rise():
    radius, settings = np.array([0, 0.01, 0.02, 0.03, 0.02, 0.2, 0.1]), cohn2004.SmileSettings()
    found = [find_smile(np.arange(7) / 30, radius, replace(settings, onset=rule)) for rule in ("longest", "largest")]
    assert [smile.amplitude for smile in found] == pytest.approx([0.03, 0.18])


def test_equal_priors_put_the_boundary_midway_between_the_groups():
    features, spontaneous = np.array([[-1.0], [1], [-1], [1], [3], [5]]), np.arange(6) > 3
    weight, intercept = fit_discriminant(features, spontaneous, cohn2004.SmileSettings(priors="equal"))
    assert -intercept / weight == pytest.approx(2)
    assert fit_discriminant(features, spontaneous)[1] == pytest.approx(intercept + np.log(2 / 4))
