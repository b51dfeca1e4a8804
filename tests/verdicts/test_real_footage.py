"""The shipped model on real video, re-encoded and tracked afresh."""

import numpy as np
import pytest
from training.footage import encode, flickering, pictures_of

import brow_lib


def judged(source, **settings):
    return brow_lib.analyze(source, jobs=1, **settings).recordings.iloc[0]


@pytest.mark.xfail(reason="in a clip that moves from its first frame, the probability moves; see docs/verdicts.md")
def test_three_seconds_of_the_first_frame_in_front_change_nothing(shared, tmp_path):
    pictures, rate = pictures_of(clip := shared / "pedfe/clips/6_fs_1.avi")
    later = encode(pictures[:1] * round(3 * rate) + pictures, rate, tmp_path / "later.mp4")
    assert judged(later)["p_spontaneous"] == pytest.approx(judged(clip)["p_spontaneous"], abs=0.05)


def test_two_frames_more_change_nothing(shared):
    track = brow_lib.track(shared / "clips/brow_raises.mp4", end=12.1)
    shorter, longer = (brow_lib.load_model().judge_track(track.between(0, end)) for end in (11.9, 12.1))
    assert shorter.p_spontaneous == pytest.approx(longer.p_spontaneous, abs=0.02)


@pytest.fixture(scope="module")
def plain_and_flickering(shared, tmp_path_factory):
    (pictures, rate), folder = (
        pictures_of(shared / "clips/brow_raises.mp4", seconds=5),
        tmp_path_factory.mktemp("takes"),
    )
    takes = {"plain.mp4": pictures, "flicker.mp4": flickering(pictures, rate)}
    return [judged(encode(own, rate, folder / name)) for name, own in takes.items()]


def test_flicker_does_not_reverse_a_verdict(plain_and_flickering):
    assert all(0 < row["p_spontaneous"] < 1 for row in plain_and_flickering)
    assert {row["verdict"] for row in plain_and_flickering} != {"posed", "spontaneous"}


def test_flicker_changes_little(plain_and_flickering):
    plain, flicker = (row["p_spontaneous"] for row in plain_and_flickering)
    assert flicker == pytest.approx(plain, abs=0.05)


@pytest.mark.parametrize(
    ("file", "fps"),
    [("london/003_03.jpg", None), ("clips/speech/bbaf2n.mpg", None), ("formats/openface/old_version.csv", 30)],
    ids=["photo", "neutral speech", "neutral OpenFace file"],
)
def test_a_neutral_face_gets_no_probability(shared, file, fps):
    row = judged(shared / file, fps=fps)
    assert row["status"] == "ok" and np.isnan(row["p_spontaneous"]) and row["verdict"] == "undetermined"


def test_deliberate_one_sided_smiles_are_not_called_spontaneous(shared):
    assert judged(shared / "natural/clips/c31.mp4")["verdict"] in ("posed", "undetermined")
