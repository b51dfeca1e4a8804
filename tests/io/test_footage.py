"""Recordings that do not show the scene as it was: mirrored, slowed or frozen."""

import numpy as np
import pytest
from faces import face
from media import write_video

from brow_lib import analyze, track
from brow_lib.core.tracks import gaps
from brow_lib.io.points_files import write_points
from brow_lib.io.video import Video


@pytest.fixture(scope="module")
def smile(smile_clip):
    """The first 1.6 s at 30 frames a second. The smile rises from about 0.4 s to 1 s."""
    return [frame.rgb()[::2, ::2] for frame in Video(smile_clip)][:48]


def test_a_mirrored_video_gives_the_points_of_the_true_one(tmp_path, smile):
    true = track(write_video(tmp_path / "true.mp4", smile[:10]))
    selfie = write_video(tmp_path / "selfie.mp4", [picture[:, ::-1] for picture in smile[:10]])
    assert track(selfie, mirrored=True).points == pytest.approx(true.points, abs=1.5)


def test_a_mirrored_points_file_gives_the_true_side(tmp_path):
    write_points(face([("left raise", 0.1, (1.0, 1.4, 2.2, 2.8))]).mirrored(), tmp_path / "selfie.csv")
    assert set(analyze(tmp_path / "selfie.csv").events["side"]) == {"right"}
    assert set(analyze(tmp_path / "selfie.csv", mirrored=True).events["side"]) == {"left"}


def test_slow_motion_has_true_times_and_a_rate_that_is_not_used_is_said(tmp_path, smile):
    path = write_video(tmp_path / "slow.mp4", smile[:24])
    true = track(path, slow_motion=8, start=0.05)
    assert true.frames.tolist() == list(range(12, 24))
    assert true.times == pytest.approx(true.frames / 240, abs=1e-6)
    assert "--fps 240 was not used" in (note := track(path, fps=240).notes[0])
    assert "--slow-motion 8" in note
    assert track(path, fps=29.97).notes == ()


def stalled(pictures):
    return [*pictures[:11], *[pictures[10]] * 19, *pictures[30:]]


def beside_noise(pictures):
    noise = np.random.default_rng(0).integers(0, 255, (len(pictures), pictures[0].shape[0], 64, 3), np.uint8)
    return [np.hstack(pair) for pair in zip(pictures, noise, strict=True)]


@pytest.mark.parametrize(
    "write",
    [
        lambda path, smile: write_video(path, stalled(smile)),
        lambda path, smile: write_video(path, stalled(smile), options={"g": "8", "crf": "24"}),
        lambda path, smile: write_video(path, beside_noise(stalled(smile))),
    ],
    ids=["repeated", "redrawn by the encoder", "only the face's part"],
)
def test_a_freeze_that_hides_the_onset_is_a_gap(tmp_path, smile, write):
    found = track(write(tmp_path / "call.mp4", smile))
    assert np.array(gaps(found)) == pytest.approx(np.array([[0.33, 1.0]]), abs=0.11)
    assert "frozen" in found.notes[0]


def test_an_onset_that_a_freeze_hides_is_cut_off(tmp_path, smile_clip):
    pictures = stalled([frame.rgb() for frame in Video(smile_clip)])
    events = analyze(write_video(tmp_path / "call.mp4", pictures)).events
    assert events.loc[events["action"] == "AU12", "cut_off"].tolist() == ["both"]


@pytest.mark.parametrize(
    "repeat",
    [
        lambda smile: [smile[0]] * 30,
        lambda smile: [*[smile[0]] * 20, *smile],
        lambda smile: [*smile[:20], *[smile[19]] * 15, *smile[20:]],
        lambda smile: [*smile[:12], *[smile[12]] * 4, smile[13], *[smile[14]] * 4, *smile[24:]],
        lambda smile: [picture for picture in smile[::2] for _ in range(2)],
        lambda smile: [picture for picture in smile[::7] for _ in range(7)],
    ],
    ids=["photo", "still at first", "paused", "brief stutters", "15 fps in 30", "4 fps in 30"],
)
def test_repeats_that_hide_nothing_are_no_gap(tmp_path, smile, repeat):
    assert track(write_video(tmp_path / "a.mp4", repeat(smile))).tracked.all()
