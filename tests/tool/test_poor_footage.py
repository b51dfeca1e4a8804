"""Footage in which another face is easily followed, or in which little can be seen."""

import subprocess
from functools import cache

import numpy as np
import pytest

import brow_lib
from brow_lib.core.tracks import gaps
from brow_lib.tool.actions.catalogue import CORE_ACTIONS
from brow_lib.tool.actions.measuring import frame_table, measure

pytestmark = pytest.mark.slow

C31_SMILES = [0.5, 3.0, 5.5, 6.8, 7.9]  # seconds
analyzed = cache(brow_lib.analyze)


def row_of(path):
    return analyzed(path).recordings.iloc[0]


def counts_of(path):
    return analyzed(path).summary.set_index("action")["count"]


def spans_of(path, action):
    events = analyzed(path).events
    return events.loc[events["action"] == action, ["start", "end"]].to_numpy()


def has_smiles_at(path, times):
    smiles = spans_of(path, "AU12")
    return len(smiles) == len(times) and all(
        start < time < end for (start, end), time in zip(smiles, times, strict=True)
    )


def test_a_presenter_of_one_second_is_not_followed(confusing_inputs):
    row = row_of(confusing_inputs / "presenter_first.mp4")
    assert (row["face"], row["faces"]) == (2, 2)
    assert row["tracked_share"] == pytest.approx(6.6 / 7.6, abs=0.04)


def test_the_participant_is_followed_beside_larger_photos(confusing_inputs):
    assert has_smiles_at(confusing_inputs / "stimulus_photos.mp4", C31_SMILES)


@pytest.mark.parametrize("name", ["experimenter_talks", "experimenter_smiles"])
def test_an_experimenter_who_leaves_is_someone_else(confusing_inputs, name):
    path = confusing_inputs / f"{name}.mp4"
    assert row_of(path)["faces"] == 2
    assert analyzed(path).events["start"].min() >= 1.8
    assert has_smiles_at(path, C31_SMILES[1:])
    assert row_of(path)["p_spontaneous"] < 0.3  # c31 itself is posed


@pytest.mark.parametrize(("name", "off"), [("camera_off_first", (0, 5)), ("camera_off_last", (2.4, 7.4))])
def test_a_profile_picture_is_a_gap(confusing_inputs, name, off):
    path = confusing_inputs / f"{name}.mp4"
    assert np.array(gaps(brow_lib.track(path))) == pytest.approx(np.array([off]), abs=0.35)
    events = analyzed(path).events
    assert events[(events["end"] > off[0]) & (events["start"] < off[1])].empty
    assert row_of(path)["quality"] == "poor"


def test_a_far_talker_has_no_count_of_zero_and_no_probability(confusing_inputs):
    path = confusing_inputs / "far_talker.mp4"
    assert counts_of(path)[["speech", "AU25", "AU26"]].isna().all()
    assert np.isnan(row_of(path)["p_spontaneous"])
    assert row_of(path)["quality"] == "poor"
    assert row_of(path)["eye_distance"] < 16
    assert row_of(path)["message"].startswith("the eyes are only")


@pytest.mark.parametrize(("name", "talking"), [("other_voice", [1.8, 5]), ("beeps_only", [1, 3, 6])])
def test_another_sound_does_not_overrule_the_lips(confusing_inputs, name, talking):
    path = confusing_inputs / f"{name}.mp4"
    for time in talking:
        assert any(start < time < end for start, end in spans_of(path, "speech"))
    assert counts_of(path)[["AU25", "AU26"]].tolist() == [0, 0]
    assert row_of(path)["verdict"] == "undetermined"


def test_a_padded_file_is_as_slow_as_its_pictures(confusing_inputs):
    path = confusing_inputs / "rate_padded.mp4"
    assert counts_of(path)[["AU45", "speech"]].isna().all()
    assert row_of(path)["picture_rate"] == pytest.approx(5, abs=0.3)
    assert "pictures a second" in row_of(path)["message"]


def test_a_rate_that_falls_is_no_freeze(confusing_inputs):
    path = confusing_inputs / "rate_falls.mp4"
    row = row_of(path)
    assert "a rate of 5 pictures a second" in row["message"]
    assert "frozen" not in row["message"]
    assert row["tracked_share"] == 1
    seen = analyzed(path).summary.set_index("action")["seconds_seen"]
    assert seen["speech"] == pytest.approx(2.5, abs=0.3)
    assert seen["AU12"] == pytest.approx(6.6, abs=0.3)


def test_a_tremor_of_the_head_keeps_its_size(confusing_inputs):
    track = brow_lib.track(confusing_inputs / "tremor.mp4")
    roll = frame_table(track, measure(track))["roll"].to_numpy()
    assert 2 * abs(np.mean(roll * np.exp(2j * np.pi * 5 * track.times))) == pytest.approx(2, abs=0.3)


def test_hdr_gives_the_expressions_of_the_plain_clip(shared, tmp_path, confusing_inputs):
    plain = shared / "natural/clips/c36.mp4"
    to_pq = "zscale=tin=bt709:pin=bt709:min=bt709:rin=tv:t=smpte2084:p=bt2020:m=bt2020nc:npl=203,format=yuv420p10le"
    tags = ["-color_primaries", "bt2020", "-color_trc", "smpte2084", "-colorspace", "bt2020nc"]
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", plain, "-vf", to_pq, "-crf", "12", *tags, tmp_path / "pq.mp4"], check=True
    )
    in_hdr, as_it_is = (
        frame_table(one, measure(one))[["AU1", "AU2", "AU4", "AU12"]]
        for one in map(brow_lib.track, (tmp_path / "pq.mp4", plain))
    )
    assert (in_hdr - as_it_is).abs().mean().max() < 0.04
    assert counts_of(tmp_path / "pq.mp4")[list(CORE_ACTIONS)].tolist() == counts_of(plain)[list(CORE_ACTIONS)].tolist()


def test_a_plain_clip_is_good_and_a_turned_head_is_noted(shared):
    plain = row_of(shared / "natural/clips/c31.mp4")
    assert plain[["quality", "faces", "frontal_share", "picture_rate"]].tolist() == ["good", 1, 1, 30]
    turned = brow_lib.analyze(shared / "natural/clips/c10.mp4").recordings.iloc[0]
    assert turned["frontal_share"] < 0.75
    assert turned["quality"] != "good"
    assert "turned" in turned["message"]
