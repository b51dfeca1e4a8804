import numpy as np
import pytest
from media import counter, read_counter, write_video

from brow_lib.io.decoding import Decoder
from brow_lib.io.video import Video

PICTURES = [counter(number, 96, 64) for number in range(200)]
OPEN_GROUPS = {"x264-params": "bframes=3:b-adapt=0:keyint=18:scenecut=0:open-gop=1"}
MPEG = {"codec": "mpeg2video", "options": {"bf": "2", "g": "12"}}


def assert_seeks_as_it_decodes(path):
    frames, video = list(Video(path, fps=30)), Video(path, fps=30)
    scattered = np.random.default_rng(0).permutation(len(frames))[:12]
    for number in [*scattered, *range(130, 0, -1), len(frames) - 1, 0]:
        found, true = video.frame_at(frames[number].time), frames[number]
        assert (found.number, found.time) == (true.number, true.time)
        assert np.array_equal(found.luma, true.luma)


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("open.mp4", {"options": OPEN_GROUPS}),
        ("open.avi", {"options": OPEN_GROUPS}),
        ("open.mkv", {"options": OPEN_GROUPS}),
        ("open.h264", {"options": OPEN_GROUPS}),
        ("interlaced.mts", {"options": {"x264-params": "tff=1:keyint=18"}}),
        ("refreshed.mp4", {"options": {"x264-params": "intra-refresh=1:keyint=18"}}),
        ("variable.mp4", {"options": OPEN_GROUPS, "times": np.cumsum(np.arange(200) % 3 + 1) / 30}),
        ("mpeg4.avi", {"codec": "mpeg4", "options": {"bf": "2"}}),
        ("program.mpg", MPEG),
        ("transport.ts", MPEG),
    ],
)
def test_seeking_gives_the_frame_that_decoding_gives(tmp_path, name, how):
    assert_seeks_as_it_decodes(write_video(tmp_path / name, PICTURES, **how))


@pytest.mark.parametrize(
    "spoil",
    [lambda data: data + data, lambda data: data[188 * 31 :], lambda data: data[: len(data) * 9 // 10]],
    ids=["clock starts again", "starts between key frames", "truncated"],
)
def test_seeking_in_a_cut_or_joined_stream(tmp_path, spoil):
    path = write_video(tmp_path / "a.ts", PICTURES, options=OPEN_GROUPS)
    path.write_bytes(spoil(path.read_bytes()))
    assert_seeks_as_it_decodes(path)


def test_stamps_that_slip_in_an_mpeg_file_do_not_add_up(tmp_path):
    times = np.array([frame.time for frame in Video(write_video(tmp_path / "a.mpg", PICTURES * 10, **MPEG))])
    assert np.median(np.abs(times - np.arange(2000) / 30)) < 1e-3


def test_a_time_between_frames_or_outside_the_video(tmp_path):
    video = Video(write_video(tmp_path / "a.mp4", PICTURES))
    assert [read_counter(video.frame_at(time)) for time in (1.03, 1.033, -1, 1000)] == [30, 31, 0, 199]


@pytest.mark.parametrize("suffix", ["mp4", "avi", "mpg", "mts"])
def test_a_far_frame_is_reached_without_decoding_those_before(tmp_path, monkeypatch, suffix):
    path = write_video(
        tmp_path / f"a.{suffix}", PICTURES * 10, **(MPEG if suffix == "mpg" else {"options": OPEN_GROUPS})
    )
    decoded, pictures = [], Decoder.pictures
    monkeypatch.setattr(Decoder, "pictures", lambda *given: (decoded.append(1) or own for own in pictures(*given)))
    video = Video(path)
    assert [read_counter(video.frame_at(number / 30)) for number in (1890, 1891, 1889)] == [90, 91, 89]
    assert len(decoded) < 500
