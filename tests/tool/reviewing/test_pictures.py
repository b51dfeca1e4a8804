"""What the page shows of each kind of input."""

import base64
import math
import shutil

import av
import cv2
import numpy as np
import pytest
from faces import intensity_table
from media import counter, write_video
from PIL import Image
from playwright.sync_api import expect
from reviewing import click_at, in_tables, press, visit, watch
from studies import brow, pair, raises, table

import brow_lib
from brow_lib.io.video import SOUND_RATE, Video, read_sound

pytestmark = pytest.mark.slow

WIDTH, HEIGHT, STRIP = 320, 240, 32
OPEN_GROUPS = {"x264-params": "bframes=3:keyint=18:scenecut=0:open-gop=1"}
VIDEOS = {
    "a.mp4": {"options": OPEN_GROUPS},
    "b.avi": {"options": OPEN_GROUPS},
    "c.mpg": {"codec": "mpeg2video", "options": {"bf": "2", "g": "12", "b": "3M"}},
    "d.mts": {"options": {"x264-params": "tff=1:keyint=18"}},
}


@pytest.fixture(scope="module")
def numbered(tmp_path_factory, smile_clip):
    """A study of the sample smile, made twice, with each frame's number below it."""
    folder = tmp_path_factory.mktemp("numbered")
    smile = [cv2.resize(frame.rgb(), None, fx=0.6, fy=0.6)[:HEIGHT] for frame in Video(smile_clip)][:44:2]
    margin = (smile[0].shape[1] - WIDTH) // 2
    faces = [cv2.resize(own[:, margin : margin + WIDTH], (WIDTH, HEIGHT)) for own in [*smile, *smile[::-1], *smile]]
    pictures = [np.vstack([face, counter(number, WIDTH)[-STRIP:]]) for number, face in enumerate(faces)]
    for name, how in VIDEOS.items():
        write_video(folder / name, pictures, **how)
    (folder / "e").mkdir()
    for number, picture in enumerate(pictures):
        Image.fromarray(picture).save(folder / f"e/{number}.jpg")
    brow("analyze", *(folder / name for name in (*VIDEOS, "e")), "-o", folder / "out", "--fps", 30)
    return folder / "out"


def on_screen(page):
    encoded = page.locator("#picture").evaluate("canvas => canvas.toDataURL()").partition(",")[2]
    picture = cv2.imdecode(np.frombuffer(base64.b64decode(encoded), np.uint8), cv2.IMREAD_UNCHANGED)
    rows, columns = np.nonzero(picture[..., 3] == 255)
    return picture[rows.min() : rows.max(), columns.min() : columns.max(), :3].astype(int)


def number_on_screen(page, expected):
    expect(page.locator("#position")).to_have_text(f"0:{expected / 30:05.2f} · frame {expected}")
    picture = on_screen(page)
    return sum(int(picture[-5, (2 * bit + 1) * picture.shape[1] // 16, 1] > 128) << bit for bit in range(8))


def test_the_picture_at_an_events_time_is_that_frame(page, numbered):
    with brow_lib.review(numbered, browser=False) as review:
        visit(page, review.address)
        for name in "abcde":
            smile = table(numbered, "events").query("recording == @name and action == 'AU12'").iloc[-1]
            frame = math.floor(smile["start"] * 30 + 0.03)
            assert frame > 36  # past two key frames
            page.locator("#recordings").get_by_text(name, exact=True).click()
            expect(page.locator("#title")).to_have_text(name)
            expect(page.locator("#position")).to_contain_text("frame 0")
            click_at(page, "AU12", smile["start"] + 0.15)
            for keys, step in ((["Home"], 0), (["ArrowRight"], 1), (["ArrowLeft"] * 12, -11)):
                press(page, *keys)
                assert number_on_screen(page, frame + step) == frame + step, name
        page.close()


def test_an_event_plays_to_its_apex_and_the_points_can_be_switched_off(page, numbered):
    def green():
        picture = on_screen(page)
        return (picture[..., 1] - picture[..., 2] > 120).sum()

    smile = table(numbered, "events").query("recording == 'a' and action == 'AU12'").iloc[0]
    files = set(numbered.rglob("*"))
    with brow_lib.review(numbered, browser=False) as review:
        visit(page, review.address)
        page.evaluate("""() => {
            const position = document.querySelector("#position");
            window.played = [];
            const note = () => played.push(Number(position.value.split(" ").at(-1)));
            new MutationObserver(note).observe(position, {childList: true});
        }""")
        click_at(page, "AU12", smile["apex_start"] + 0.1)
        page.wait_for_function("() => played.length > 2 && played.at(-1) < played.at(-2)")
        *played, rested = page.evaluate("played")
        assert played == sorted(played)
        assert played[0] <= smile["start"] * 30 + 3
        assert played[-1] >= smile["end"] * 30
        assert smile["apex_start"] * 30 - 1 <= rested <= smile["apex_end"] * 30
        assert green() > 20
        press(page, "p")
        assert green() == 0
        page.close()
    assert set(numbered.rglob("*")) == files


def test_several_faces_points_alone_intensities_a_lost_file_and_markup_in_names(page, tmp_path):
    markup = "<img src=x onerror=alert(1)>"
    intensity_table("openface").to_csv(tmp_path / "units.csv", index=False)
    inputs = [pair(tmp_path / "pair.csv"), raises(tmp_path / f"{markup}.csv"), raises(tmp_path / "lost.csv", seed=2)]
    brow("analyze", *inputs, tmp_path / "units.csv", tmp_path / "none.mp4", "-o", tmp_path / "out", "--face", "all")
    shutil.move(tmp_path / "lost.csv", tmp_path / "elsewhere.csv")
    with brow_lib.review(tmp_path / "out", browser=False) as review:
        visit(page, review.address)
        names = ["pair, face 1", "pair, face 2", markup, "lost", "units", "none"]
        expect(page.locator("#recordings span")).to_have_text(names)
        assert on_screen(page).size > 10_000  # the drawn face
        notes = {"lost": "was not found", "units": "neither a picture nor points"}
        for name in names[1:5]:
            press(page, "]")
            expect(page.locator("#title")).to_have_text(name)
            expect(page.locator("#stage-note")).to_contain_text(notes.get(name, ""))
            if name in ("pair, face 2", "units"):
                watch(page, "n", "a")
        in_tables(page)
        page.close()
    accepted = table(tmp_path / "out", "events").query("origin == 'accepted'")
    assert accepted[["recording", "face"]].to_numpy().tolist() == [["pair", 2], ["units", 1]]


@pytest.mark.parametrize(("suffix", "codec"), [("mp4", "aac"), ("avi", "pcm_s16le"), ("mts", "ac3")])
def test_sound_is_on_the_clock_of_the_frames(tmp_path, suffix, codec):
    times = np.arange(12 * 48_000) / 48_000
    beep = (20_000 * np.sin(3000 * times) * (np.abs(times - 9.25) < 0.25)).astype(np.int16)
    with av.open(path := tmp_path / f"beep.{suffix}", "w") as container:
        video = container.add_stream("mpeg4" if suffix != "mts" else "mpeg2video", 25, width=64, height=48)
        audio = container.add_stream(codec, 48_000, layout="mono")
        for number, samples in enumerate(beep.reshape(300, 1, -1)):
            picture = av.VideoFrame.from_ndarray(counter(number, 64, 48), format="rgb24")
            piece = av.AudioFrame.from_ndarray(samples, format="s16", layout="mono")
            picture.pts, piece.pts, piece.sample_rate = number, number * samples.size, 48_000
            container.mux([*video.encode(picture), *audio.encode(piece)])
        container.mux([*video.encode(), *audio.encode()])
    first_frame = next(iter(Video(path))).time
    for start in (0, 8):
        loud = np.flatnonzero(np.abs(read_sound(path, start, 11)) > 5000) / SOUND_RATE + start - first_frame
        assert loud[[0, -1]] == pytest.approx([9, 9.5], abs=0.04)
    assert len(read_sound(write_video(tmp_path / "silent.mp4", [counter(0)]), 0, 1)) == 0


def test_sound_after_a_gap_is_in_step(tmp_path):
    with av.open(path := tmp_path / "gap.mkv", "w") as container:
        video = container.add_stream("mpeg4", 25, width=64, height=48)
        audio = container.add_stream("pcm_s16le", 48_000, layout="mono")
        for number in range(100):
            picture = av.VideoFrame.from_ndarray(counter(number, 64, 48), format="rgb24")
            piece = av.AudioFrame.from_ndarray(np.full((1, 1920), 9000 * (number >= 75), np.int16), "s16", "mono")
            picture.pts, piece.pts, piece.sample_rate = number, number * 1920, 48_000
            container.mux([*video.encode(picture), *(() if 25 <= number < 50 else audio.encode(piece))])
        container.mux([*video.encode(), *audio.encode()])
    assert np.argmax(read_sound(path, 0, 4) > 5000) / SOUND_RATE == pytest.approx(3, abs=0.02)
