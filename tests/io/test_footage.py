"""Recordings that do not show the scene as it was: mirrored, slowed, padded, frozen or in HDR."""

from fractions import Fraction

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


@pytest.mark.parametrize("step", [1, 2, 3, 6])
def test_the_rate_is_that_of_the_pictures_that_differ(tmp_path, smile, step):
    back_and_forth = [*smile[10:34], *smile[34:10:-1]] * 2
    padded = [picture for picture in back_and_forth[::step] for _ in range(step)]
    found = analyze(write_video(tmp_path / "a.mp4", padded)).recordings.iloc[0]
    assert found["picture_rate"] == pytest.approx(30 / step, rel=0.1)
    assert found["tracked_share"] == 1


def test_a_picture_that_stays_frozen_to_the_end_is_a_gap(tmp_path, smile):
    found = track(write_video(tmp_path / "call.mp4", [*smile[10:34], *smile[34:16:-1], *[smile[17]] * 150]))
    assert np.array(gaps(found)) == pytest.approx(np.array([[1.37, 6.37]]), abs=0.11)


def test_a_camera_that_is_off_throughout_counts_nothing(tmp_path, smile):
    result = analyze(write_video(tmp_path / "avatar.mp4", [smile[-1]] * 90))
    assert result.recordings["quality"].item() == "poor"
    assert "never changes" in result.recordings["message"].item()
    assert result.summary["count"].isna().all()


def test_hdr_with_the_pq_curve_is_shown_as_on_an_ordinary_screen(tmp_path):
    """Published (ITU-R BT.2408): a grey card of 26 nits is at 38% of PQ's range, and white paper at 58%."""

    def as_pq(stream):
        stream.codec_context.color_trc = 16

    shares = np.repeat([0, 0.38, 0.58], 32)
    bars = np.tile((255 * shares).round().astype(np.uint8)[None, :, None], (32, 1, 3))
    shown = next(iter(Video(write_video(tmp_path / "pq.mp4", [bars], prepare=as_pq)))).rgb()[16, 16::32]
    assert shown[:, 1] / 255 == pytest.approx([0, (26 / 203) ** (1 / 2.4), 0.95], abs=0.03)
    assert np.ptp(shown, axis=1).max() <= 3


def test_pixels_that_are_all_but_square_are_not_scaled(tmp_path, smile):
    def nearly_square(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(199, 200)

    plain, tagged = (
        write_video(tmp_path / f"{n}.mp4", smile[:1], prepare=how) for n, how in enumerate([None, nearly_square])
    )
    assert np.array_equal(next(iter(Video(tagged))).luma, next(iter(Video(plain))).luma)
