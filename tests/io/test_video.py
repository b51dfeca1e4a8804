import struct
from fractions import Fraction

import av
import av.filter
import numpy as np
import pytest
from media import counter, read_counter, write_video
from PIL import Image

from brow_lib import track
from brow_lib.core.errors import InputError
from brow_lib.io.frames import Pictures
from brow_lib.io.video import Video

PICTURES = [counter(number) for number in range(60)]
B_FRAMES = {"x264-params": "bframes=3:b-adapt=0:keyint=15:scenecut=0"}


def assert_reads_true(footage, numbers=range(60), size=(320, 240), delay=0.0):
    frames = list(footage)
    assert [read_counter(frame) for frame in frames] == list(numbers)
    assert [frame.time for frame in frames] == pytest.approx(np.array(numbers) / 30 + delay, abs=1e-3)
    assert {frame.size for frame in frames} == {size}
    assert footage.notes == []
    return frames


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("plain.mp4", {}),
        ("b_frames.avi", {"options": B_FRAMES}),
        ("b_frames.mp4", {"options": B_FRAMES}),
        ("ten_bit.mkv", {"codec": "ffv1", "pixels": "yuv420p10le"}),
        ("grey.avi", {"codec": "ffv1", "pixels": "gray"}),
        ("no_length_in_header.mkv", {"muxer": {"live": "1"}}),
        ("clock_starts_at_10.ts", {"times": 10 + np.arange(60) / 30}),
        ("clock_starts_at_1.4.mkv", {"times": 1.4 + np.arange(60) / 30}),
        ("clock_starts_at_1.4.nut", {"times": 1.4 + np.arange(60) / 30}),
        ("größe 笑顔 12:30 50%d.mp4", {}),
    ],
)
def test_every_frame_comes_at_its_time(tmp_path, name, how):
    assert_reads_true(Video(write_video(tmp_path / name, PICTURES, **how)))


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_variable_rate(tmp_path, suffix):
    kept = [*range(30), *range(30, 60, 3)]
    path = write_video(tmp_path / f"v.{suffix}", [PICTURES[n] for n in kept], np.array(kept) / 30, options=B_FRAMES)
    assert_reads_true(Video(path), kept)


def test_a_phones_variable_rate(shared):
    times = np.array([frame.time for frame in Video(shared / "clips/face_noface.mov")])
    assert np.abs(times - np.linspace(0, times[-1], len(times))).max() == pytest.approx(0.36, abs=0.03)


def add_silence(container, seconds):
    sound = container.add_stream("pcm_s16le", rate=8000, layout="mono")
    silence = av.AudioFrame.from_ndarray(np.zeros((1, int(8000 * seconds)), np.int16), format="s16", layout="mono")
    silence.sample_rate, silence.pts = 8000, 0
    container.mux(sound.encode(silence))


def test_picture_that_starts_after_the_sound(tmp_path):
    late = 0.5 + np.arange(60) / 30
    path = write_video(tmp_path / "late.mkv", PICTURES, late, prepare=lambda stream: add_silence(stream.container, 4))
    assert_reads_true(Video(path), delay=0.5)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("across", [1, -1])
@pytest.mark.parametrize("down", [1, -1])
def test_all_eight_display_matrices(tmp_path, transposed, across, down):
    stored = [picture[::down, ::across].swapaxes(0, int(transposed)) for picture in PICTURES[:5]]
    a, b, c, d = (0, down, across, 0) if transposed else (across, 0, 0, down)
    data = bytearray((path := write_video(tmp_path / "tagged.mp4", stored)).read_bytes())
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, a << 16, b << 16, 0, c << 16, d << 16)
    path.write_bytes(data)
    assert assert_reads_true(Video(path), range(5))[0].rgb()[5, 5].tolist() == pytest.approx((220, 30, 30), abs=8)


def test_pixels_that_are_not_square(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    assert_reads_true(Video(write_video(tmp_path / "wide.mp4", [counter(n, 240) for n in range(60)], prepare=widen)))


def test_odd_size(tmp_path):
    path = write_video(tmp_path / "odd.mkv", [counter(n, 321, 241) for n in range(60)], codec="ffv1", pixels="yuv444p")
    assert_reads_true(Video(path), size=(321, 241))


def test_interlaced_frames_show_one_moment(tmp_path):
    woven = [counter(2 * n) for n in range(30)]
    for n, picture in enumerate(woven):
        picture[1::2] = counter(255 - 2 * n)[1::2]
    path = write_video(tmp_path / "woven.ts", woven, options={"x264-params": "tff=1"})
    frames = list(Video(path))
    assert all(read_counter(frame) in (2 * n, 255 - 2 * n) for n, frame in enumerate(frames))
    assert len(frames) == 30
    assert np.abs(np.diff(frames[5].luma[100:200, 60].astype(int))).mean() < 10  # the woven bar alternates by 219


def test_size_change_and_a_clock_that_starts_again(tmp_path):
    large = write_video(tmp_path / "a.ts", PICTURES[:30], options={"bf": "0"})
    small = write_video(tmp_path / "b.ts", [counter(n, 160, 120) for n in range(30, 60)], options={"bf": "0"})
    (tmp_path / "joined.ts").write_bytes(large.read_bytes() + small.read_bytes())
    frames = list(Video(tmp_path / "joined.ts"))
    assert [(read_counter(frame), frame.size) for frame in frames] == [(n, (320, 240)) for n in range(60)]
    assert [frame.time for frame in frames] == pytest.approx(np.arange(60) / 30, abs=1e-3)


def joined(tmp_path, first, second, **how):
    parts = [write_video(tmp_path / f"{name}.ts", own, **how) for name, own in (("a", first), ("b", second))]
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    return list(Video(tmp_path / "joined.ts"))


def test_a_picture_of_another_shape_is_fitted_in_and_not_stretched(tmp_path):
    frames = joined(tmp_path, PICTURES[:10], [np.full((320, 240, 3), 255, np.uint8)] * 10)
    lit = frames[-1].luma > 128
    assert (len(frames), frames[-1].size) == (20, (320, 240))
    assert lit.all(axis=0).nonzero()[0].tolist() == list(range(70, 250))


def test_interlaced_video_whose_size_changes(tmp_path):
    small = [counter(n, 160, 120) for n in range(10, 20)]
    frames = joined(tmp_path, PICTURES[:10], small, options={"x264-params": "tff=1"})
    assert [(read_counter(frame), frame.size) for frame in frames] == [(n, (320, 240)) for n in range(20)]


@pytest.mark.parametrize("suffix", ["avi", "mkv"])
def test_truncated_file_gives_what_decodes_and_says_so(tmp_path, suffix):
    path = write_video(tmp_path / f"cut.{suffix}", PICTURES, options={"g": "1"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10])
    video = Video(path)
    numbers = [read_counter(frame) for frame in video]
    assert numbers[:30] == list(range(30))
    assert len(numbers) < 50
    assert "truncated" in video.notes[0]


def test_rate_is_asked_for_where_there_are_no_times(tmp_path):
    raw = write_video(tmp_path / "raw.h264", PICTURES)
    (folder := tmp_path / "frames").mkdir()
    for number in range(12):
        Image.fromarray(PICTURES[number]).save(folder / f"frame_{number}.png")
    for source in (raw, folder):
        with pytest.raises(InputError, match="--fps"):
            track(source)
    assert_reads_true(Video(raw, fps=30))
    assert_reads_true(Pictures(folder, fps=30), range(12))


def test_each_unusable_file_names_its_cause(tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "text.mp4").write_text("not a video")
    with av.open(tmp_path / "sound.mkv", "w") as container:
        add_silence(container, 1)
    with av.open(tmp_path / "cover.mp4", "w") as container:
        art = container.add_stream("png")
        art.width, art.height, art.pix_fmt, art.disposition = (
            320,
            240,
            "rgb24",
            av.stream.Disposition.attached_pic.value,
        )
        add_silence(container, 1)
        container.mux(art.encode(av.VideoFrame.from_ndarray(PICTURES[0], format="rgb24")) + art.encode())
    write_video(tmp_path / "bars.mp4", PICTURES[:5])
    write_video(tmp_path / "huge.mkv", [np.zeros((16, 8200, 3), np.uint8)], codec="ffv1")
    causes = {
        "empty.mp4": "is empty",
        "text.mp4": "not a video",
        "sound.mkv": "no video",
        "cover.mp4": "no video",
        "bars.mp4": "no face",
        "huge.mkv": "limit is 8192",
        "absent.mp4": "no such file",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            track(tmp_path / name)


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile real.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nreal.ts\n#EXT-X-ENDLIST\n",
    ],
)
@pytest.mark.parametrize("name", ["list.mp4", "list.m3u8"])
def test_a_playlist_opens_no_other_file(tmp_path, playlist, name):
    write_video(tmp_path / "real.ts", PICTURES)
    (tmp_path / name).write_text(playlist)
    with pytest.raises(InputError, match="playlist"):
        list(Video(tmp_path / name))


@pytest.mark.parametrize(
    ("suffix", "codec", "pixels", "matrix", "extent"),
    [
        ("avi", "mjpeg", "yuvj422p", "bt470bg", "pc"),
        ("mp4", "libx264", "yuvj420p", "bt709", "pc"),
        ("mp4", "libx264", "yuv420p", "bt709", "tv"),
        ("mp4", "libx264", "yuv444p10le", "bt709", "pc"),
        ("mp4", "libx264", "yuv420p10le", "bt2020nc", "tv"),
        ("webm", "libvpx-vp9", "yuv420p", "bt470bg", "pc"),
        ("mov", "png", "rgb24", None, None),
    ],
)
def test_colours_are_the_same_in_every_range_and_matrix(tmp_path, suffix, codec, pixels, matrix, extent):
    colours = np.array([(0, 0, 0), (255, 255, 255), (30, 30, 30), (224, 150, 120), (20, 200, 40), (200, 20, 180)])
    picture = av.VideoFrame.from_ndarray(np.tile(colours.astype(np.uint8).repeat(32, axis=0), (32, 1, 1)))
    graph = av.filter.Graph()
    filter_name = {"bt470bg": "bt601", "bt2020nc": "bt2020"}.get(matrix, matrix)
    scale = f"out_color_matrix={filter_name}:out_range={extent}" if matrix else "iw:ih"
    source = graph.add_buffer(width=picture.width, height=32, format="rgb24", time_base=Fraction(1, 25))
    graph.link_nodes(
        source, graph.add("scale", scale), graph.add("format", pixels), graph.add("buffersink")
    ).configure()
    picture.pts = 0
    graph.push(picture)
    with av.open(path := tmp_path / f"colours.{suffix}", "w") as container:
        tags = {"colorspace": matrix, "color_range": extent} if matrix else {}
        stream = container.add_stream(codec, 25, tags, width=picture.width, height=32, pix_fmt=pixels)
        container.mux([*stream.encode(graph.pull()), *stream.encode()])
    assert np.abs(next(iter(Video(path))).rgb()[16, 16::32] - colours).max() <= 5


def test_the_default_stream_is_used_and_the_others_are_named(tmp_path):
    with av.open(path := tmp_path / "two.mkv", "w") as container:
        streams = [container.add_stream("ffv1", 25, width=width, height=32) for width in (32, 64)]
        for stream, disposition in zip(streams, (0, av.stream.Disposition.default.value), strict=True):
            stream.disposition = disposition
        for stream in streams:
            container.mux([*stream.encode(av.VideoFrame(stream.width, 32, "yuv420p")), *stream.encode()])
    video = Video(path)
    assert [frame.size for frame in video] == [(64, 32)]
    assert "of its 2 video streams, only number 2 was used" in video.notes[0]
