"""False calls by skin and age are measured, and what a caption, cap or headset hides is not scored at all."""

import shutil
import subprocess
from dataclasses import replace

import pandas as pd
import pytest
from conftest import ROOT
from score_stills import false_calls

from brow_lib import track
from brow_lib.tool.actions.measuring import frame_table, measure
from brow_lib.tracking.appearance import REGIONS

GRAIN = "noise=c0s=3:c0f=t"


def made(folder, *arguments):
    """The track of the video that ffmpeg makes with these arguments."""
    if not shutil.which("ffmpeg"):
        pytest.skip("this video is made by ffmpeg")
    path = folder / "made.mp4"
    encoding = ["-an", "-crf", "14", "-preset", "ultrafast", "-pix_fmt", "yuv420p"]
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *arguments, *encoding, path], check=True)
    return track(path)


def frames_of(followed):
    return frame_table(followed, measure(followed)).set_index("frame")


@pytest.mark.slow
def test_a_caption_hides_the_mouth_while_it_is_shown(shared, tmp_path):
    photo = "scale=480:-2,format=yuv420p,loop=-1:1,setpts=N/30/TB,trim=end=3.5"
    text = "text='Please look at the screen':font='DejaVu Sans\\:bold':fontsize=26:fontcolor=white:borderw=2"
    caption = f"drawtext={text}:x=(w-tw)/2:y=296:enable='between(t,1,2.4)'"
    followed = made(tmp_path, "-i", shared / "london/001_03.jpg", "-vf", f"{photo},{caption},{GRAIN}", "-r", "30")
    smile = frames_of(followed).set_index("time")["AU12"]
    assert measure(followed).events.empty
    assert smile[1.1:2.3].isna().all()
    assert smile[:0.5].notna().all()
    assert smile[2.9:].notna().all()


@pytest.mark.slow
def test_a_cap_hides_the_brows_and_nothing_else(shared, tmp_path):
    dome = "geq=r='r(X,Y)':g='g(X,Y)':b='b(X,Y)':a='255*lt(hypot((X-130)/130,(Y-190)/190),1)'"
    cap = f"color=0x203050:s=260x190,trim=end_frame=1,noise=alls=25,format=rgba,{dome}"
    worn = f"{cap}[cap];[0][cap]overlay=x='210+4*sin(1.3*t)':y='98+4*sin(0.9*t)':format=yuv444"
    frames = frames_of(made(tmp_path, "-i", shared / "cases/raise_024.mp4", "-filter_complex", worn))
    assert frames["AU1"].isna().all()
    assert frames["AU43"].notna().all()
    assert frames["AU12"].notna().all()


@pytest.mark.slow
def test_smiles_under_a_headset_are_no_jaw_drops(shared, tmp_path):
    headset = "drawbox=95:150:270:125:0x202020:fill,drawbox=110:165:240:95:0x383838:fill"
    followed = made(tmp_path, "-i", shared / "natural/clips/c31.mp4", "-vf", headset)
    actions = measure(followed).events["action"].tolist()
    assert actions.count("AU12") >= 3
    smile = frames_of(followed).set_index("time")["AU12"]
    for apex in (0.5, 3.0, 5.5, 6.8, 7.9):
        assert not smile[apex:].iloc[0] < 0.5  # it is found, or else unseen
    assert "AU26" not in actions
    assert frames_of(followed)[["AU1", "AU43"]].isna().all(axis=None)


@pytest.mark.slow
@pytest.mark.parametrize("clip", ["c03", "c16", "c21", "c22", "c42", "c55", "c57", "c59"])
def test_hats_fringes_beards_glasses_and_subtitles_hide_nothing(shared, clip):
    signals = track(shared / f"natural/clips/{clip}.mp4").signals
    for region in REGIONS:
        assert not (signals[f"{region}_covered"] > 0).any(), region


@pytest.mark.slow
@pytest.mark.parametrize(
    ("clip", "closed"), [("c40", [34]), ("c11", [94, 103]), ("c35", [23, 86]), ("c13", [338, 410])]
)
def test_closed_full_lips_are_closed(shared, clip, closed):
    parted = frames_of(track(shared / f"natural/clips/{clip}.mp4"))["AU25"]
    assert parted[closed].max() < 0.5
    assert (parted > 0.9).mean() > 0.1


@pytest.mark.slow
def test_how_far_the_lips_part_does_not_depend_on_how_full_they_are(shared):
    talker = track(shared / "natural/clips/c13.mp4")
    gap = talker.signals["mouth_opening"]
    level = frames_of(talker)["AU25_level"]
    assert level.max() > 0.1
    fuller = replace(talker, signals={**talker.signals, "mouth_opening": gap + 0.04})
    assert frames_of(fuller)["AU25_level"].tolist() == pytest.approx(level.tolist(), abs=0.002)


@pytest.mark.slow
def test_the_fullest_lips_are_no_more_often_parted_than_documented(shared):
    """The aim is under 0.5; see docs/validation.md."""
    assert frames_of(track(shared / "natural/clips/c40.mp4"))["AU25"][[17, 90]].max() < 0.76


def test_one_persons_many_stills_do_not_narrow_the_interval():
    def interval(stills_each):
        people = pd.Series(range(20)).repeat(stills_each).reset_index(drop=True)
        rates = false_calls(people == 0, people < 5, people)
        assert rates["difference"] == pytest.approx(0.2)
        return rates["low"], rates["high"]

    assert interval(50) == pytest.approx(interval(1))
    assert interval(50)[0] < 0


def test_a_few_people_without_a_false_call_prove_little():
    people = pd.Series(range(103))
    rates = false_calls(people < 0, people < 3, people)
    assert rates["high"] > 0.3


def test_no_group_has_clearly_more_false_calls():
    rates = pd.read_csv(ROOT / "data/events/groups.csv", index_col=["group", "action"])
    assert rates.query("difference > 0.05 and low > 0").empty
    assert rates.xs("AU25", level="action")["false_rate"].max() <= 0.15
