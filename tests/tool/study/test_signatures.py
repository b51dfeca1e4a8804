"""The one check of whose marks these are, on movement whose shift and scale are known."""

from dataclasses import replace

import numpy as np
import pytest
from faces import face

from brow_lib.core.settings import TrackSettings
from brow_lib.tool.study.signatures import Fit, Signature, fit, lag


def moving(person, seconds=20, seed=0):
    rng = np.random.default_rng(person)
    rates, phases = rng.uniform(1, 4, (2, 3))
    starts = np.arange(1, seconds - 3, 5) + rng.uniform(0, 2)
    actions = [("raise", 0.1, (start, start + 0.4, start + 1, start + 1.5)) for start in starts[:50]]
    return face(actions, seconds, head=lambda times: 8 * np.sin(np.outer(rates, times) + phases[:, None]), seed=seed)


def signature(track, file):
    return Signature.from_json(Signature.of(track, (file,), TrackSettings(), 0).to_json())


@pytest.mark.parametrize("person", range(5))
def test_a_movement_fits_itself_at_any_scale_and_in_a_mirror_and_no_other(person):
    marked, again = signature(moving(person), "a"), moving(person, seed=1)
    assert fit(marked, signature(replace(again, points=again.points / 3), "b")) is Fit.SAME
    assert fit(marked, signature(again.mirrored(), "b")) is Fit.FLIPPED
    assert fit(marked, signature(again.between(5, 15), "b")) is Fit.SAME
    assert fit(marked, signature(moving(person + 1), "b")) is Fit.OTHER


@pytest.mark.parametrize("seconds", [-0.1, 0.067, 0.1])
def test_a_small_shift_is_measured_and_does_not_fit(seconds):
    track = moving(0)
    marked, shifted = signature(track, "a"), signature(replace(track, times=track.times - seconds), "b")
    assert lag(marked, shifted) == pytest.approx(seconds, rel=0.25)
    assert fit(marked, shifted) is Fit.OTHER


def test_a_cut_near_the_end_is_found():
    track = moving(0, seconds=120)
    kept = track[(track.times < 105) | (track.times >= 106)]
    cut = replace(kept, times=np.arange(len(kept)) / 30)
    assert fit(signature(track, "a"), signature(cut, "b")) is Fit.OTHER


def test_still_faces_are_known_only_within_their_file():
    still = face(seconds=10)
    beside = replace(still, points=still.points + np.float32([300, 0]))
    assert fit(signature(still, "a"), signature(face(seconds=10, seed=1), "b")) is Fit.UNKNOWN
    assert fit(signature(still, "a"), signature(still, "a")) is Fit.SAME
    assert fit(signature(still, "a"), signature(beside, "a")) is Fit.OTHER


def test_a_long_recordings_signature_is_small_and_fits_a_part_of_it():
    track = moving(0, seconds=1000)
    whole = signature(track, "a")
    assert len(whole.samples["time"]) <= 1500
    assert fit(whole, signature(track.between(100, 160), "b")) is Fit.SAME
