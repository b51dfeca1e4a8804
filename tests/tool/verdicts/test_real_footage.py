"""The shipped model on real video, re-encoded and tracked afresh."""

import cv2
import numpy as np
import pytest
from media import write_video
from training.footage import encode, flickering, pictures_of

import brow_lib

pytestmark = pytest.mark.slow

# Where each corner of a picture goes, in halves of its width and height from its middle.
CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
MOVES = {
    "zoomed": 1.5 * CORNERS,
    "rolled": CORNERS @ [[0.87, 0.5], [-0.5, 0.87]],
    "turned": [[-0.9, -1.2], [0.65, -0.85], [0.65, 0.85], [-0.9, 1.2]],
    "tilted": [[-1.2, -0.9], [1.2, -0.9], [0.85, 0.65], [-0.85, 0.65]],
}


def moved(photo, way, share):
    size = photo.shape[1::-1]
    corners = (np.float32((places + 1) * size) / 2 for places in (CORNERS, CORNERS + share * (MOVES[way] - CORNERS)))
    return cv2.warpPerspective(photo, cv2.getPerspectiveTransform(*corners), size, borderMode=cv2.BORDER_REPLICATE)


def judged(source, **settings):
    return brow_lib.analyze(source, jobs=1, **settings).recordings.iloc[0]


def written(pictures, rate, path, crf=16):
    """On one thread, since what `encode` writes depends on the number of cores. A `crf` of 0 is lossless."""
    height, width = (side // 2 * 2 for side in pictures[0].shape[:2])
    even, times = [picture[:height, :width] for picture in pictures], np.arange(len(pictures)) / float(rate)
    return write_video(path, even, times, options={"crf": str(crf), "preset": "ultrafast"})


def test_three_seconds_of_the_first_frame_in_front_change_no_more_than_documented(shared, tmp_path):
    """The aim is 0.05; see docs/verdicts.md."""
    pictures, rate = pictures_of(clip := shared / "pedfe/clips/6_fs_1.avi")
    again = written(pictures, rate, tmp_path / "again.mp4")
    later = judged(written(pictures[:1] * round(3 * rate) + pictures, rate, tmp_path / "later.mp4"))
    assert later["p_spontaneous"] == pytest.approx(judged(clip)["p_spontaneous"], abs=0.125)
    assert later["p_spontaneous"] == pytest.approx(judged(again)["p_spontaneous"], abs=0.115)


def test_two_frames_more_change_nothing(shared):
    track = brow_lib.track(shared / "clips/brow_raises.mp4", end=12.1)
    shorter, longer = (brow_lib.load_model().judge_track(track.between(0, end)) for end in (11.9, 12.1))
    assert shorter.p_spontaneous == pytest.approx(longer.p_spontaneous, abs=0.02)


def plain_and_flickering(pictures, rate, folder, crf=16):
    takes = {"plain.mp4": pictures, "flicker.mp4": flickering(pictures, rate)}
    return [judged(written(take, rate, folder / name, crf)) for name, take in takes.items()]


def test_flicker_changes_little(shared, tmp_path):
    """The aim is 0.05; see docs/verdicts.md."""
    plain, flicker = plain_and_flickering(*pictures_of(shared / "clips/brow_raises.mp4", seconds=5), tmp_path)
    assert flicker["p_spontaneous"] == pytest.approx(plain["p_spontaneous"], abs=0.055)


@pytest.mark.parametrize(("crf", "allowed"), [(0, 0.05), (16, 0.09)], ids=["lossless", "compressed"])
def test_flicker_keeps_a_smiles_verdict_and_changes_no_more_than_documented(smile_clip, tmp_path, crf, allowed):
    """The aim is 0.05; see docs/verdicts.md."""
    plain, flicker = plain_and_flickering(*pictures_of(smile_clip), tmp_path, crf)
    assert plain["verdict"] == "posed"
    assert flicker["verdict"] == "posed"
    assert flicker["p_spontaneous"] == pytest.approx(plain["p_spontaneous"], abs=allowed)


@pytest.mark.parametrize("way", MOVES)
def test_a_photo_gets_no_probability_however_it_is_moved(smile_clip, tmp_path, way):
    pictures, rate = pictures_of(smile_clip)
    shares = np.interp(np.arange(50), [8, 24, 34, 48], [0, 1, 1, 0])
    for number, photo in enumerate((pictures[0], pictures[50])):  # neutral, and smiling
        result = brow_lib.analyze(
            encode([moved(photo, way, share) for share in shares], rate, tmp_path / f"{number}.mp4")
        )
        assert result.recordings["status"].item() == "ok"
        assert result.recordings["p_spontaneous"].isna().all()
        assert result.events["p_spontaneous"].isna().all()


@pytest.mark.parametrize("source", ["krsl", "buhmap"])
def test_grammar_and_posing_in_other_labs_are_seldom_called_spontaneous(shared, source):
    model, paths = brow_lib.load_model(), sorted((shared / source / "tracks").iterdir())
    labels = [model.judge_track(brow_lib.track(path)).label for path in paths]
    assert labels.count("spontaneous") <= 0.05 * len(labels)


@pytest.mark.parametrize(
    ("file", "fps"),
    [("london/003_03.jpg", None), ("clips/speech/bbaf2n.mpg", None), ("formats/openface/old_version.csv", 30)],
    ids=["photo", "neutral speech", "neutral OpenFace file"],
)
def test_a_neutral_face_gets_no_probability(shared, file, fps):
    row = judged(shared / file, fps=fps)
    assert row["status"] == "ok"
    assert np.isnan(row["p_spontaneous"])
    assert row["verdict"] == "undetermined"


def test_deliberate_one_sided_smiles_are_not_called_spontaneous(shared):
    assert judged(shared / "natural/clips/c31.mp4")["verdict"] in ("posed", "undetermined")
