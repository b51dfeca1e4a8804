"""A blink, a wink, a closure and a glance down are different things, and so are talking and chewing."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from faces import face

import brow_lib
from brow_lib.core.points import MESH_VERTICES
from brow_lib.core.tracks import gaps
from brow_lib.io.frames import Frame
from brow_lib.io.points_files import write_points
from brow_lib.tool.actions.measuring import frame_table, measure
from brow_lib.tracking.flow_tracker import FlowTracker
from brow_lib.tracking.people import follow_face

MESH = {"names": MESH_VERTICES, "depth": True}


def syllables(first, last):
    return [("jaw", 0.12, (t, t + 0.11, t + 0.12, t + 0.23)) for t in np.arange(first, last, 0.25)]


def of_eyes(path):
    events = measure(brow_lib.track(path)).events
    return events[events["action"].isin(["AU7", "AU43", "AU45"])]


def test_a_blink_and_then_eyes_that_stay_shut(failing_inputs):
    events = of_eyes(failing_inputs / "eyes_stay_shut.mp4")
    assert events[["action", "cut_off"]].to_numpy().tolist() == [["AU45", "none"], ["AU43", "end"]]
    assert events["start"].tolist() == pytest.approx([0.3, 1.15], abs=0.2)


def test_eyes_that_are_shut_throughout(failing_inputs):
    events = of_eyes(failing_inputs / "eyes_shut_throughout.mp4")
    assert events[["action", "cut_off"]].to_numpy().tolist() == [["AU43", "both"]]


def test_looking_down_is_neither_a_blink_nor_a_closure(failing_inputs):
    glance = of_eyes(failing_inputs / "glance_down.mp4").query("action != 'AU7'")
    assert glance["action"].tolist() == ["AU45"]
    assert 3.8 < glance["apex_start"].item() < 4.1
    assert of_eyes(failing_inputs / "looks_down.mp4").query("action == 'AU43' and end > 6.5").empty


def test_a_wink_is_of_the_eye_that_shuts(failing_inputs):
    assert of_eyes(failing_inputs / "winks.mp4")[["action", "side"]].to_numpy().tolist() == [["AU45", "left"]] * 2


def test_chewing_is_no_speech(failing_inputs):
    counts = measure(brow_lib.track(failing_inputs / "chewing.mp4")).events["action"].value_counts()
    assert "speech" not in counts
    assert counts["AU25"] == counts["AU26"] == 7


def test_a_word_between_two_sentences_is_no_action_but_a_yawn_is():
    word, yawn = ("jaw", 0.12, (4.5, 4.6, 4.9, 5)), ("jaw", 0.4, (9, 9.8, 11.5, 12.2))
    events = measure(face([*syllables(1, 3), word, *syllables(6, 8), yawn], 13, **MESH)).events
    assert sorted(events["action"]) == ["AU25", "AU26", "speech", "speech"]


def test_lips_that_move_in_silence_do_not_speak(tmp_path):
    track = face([*syllables(1, 3), *syllables(8, 10)], 11, **MESH)
    loudness = np.where((track.times > 1) & (track.times < 3), -20, -60).astype(np.float32)
    write_points(replace(track, signals={"loudness": loudness}), tmp_path / "heard.csv")
    for recording, starts in ((brow_lib.track(tmp_path / "heard.csv"), [1]), (track, [1, 8])):
        speech = measure(recording).events.query("action == 'speech'")
        assert speech["start"].tolist() == pytest.approx(starts, abs=0.1)


def test_a_videos_loudness_follows_its_voice(shared):
    track = brow_lib.track(sorted((shared / "clips/speech").iterdir())[0])
    speech = measure(track).events.query("action == 'speech'").iloc[0]
    during = (track.times > speech["start"]) & (track.times < speech["end"])
    assert np.median(track.signals["loudness"][during]) > np.median(track.signals["loudness"][~during]) + 10


@pytest.mark.parametrize("rate", [1, 2, 5])
def test_what_a_low_rate_cannot_show_is_empty(failing_inputs, rate):
    result = brow_lib.analyze(failing_inputs / f"fps_{rate}.mp4")
    row, counts = result.recordings.iloc[0], result.summary.set_index("action")["count"]
    assert row["status"] == "ok"
    assert "cannot show" in row["message"]
    assert row["verdict"] == "undetermined"
    assert counts[["AU45", "speech", "nod"]].isna().all()
    assert counts["AU1"] > 0 if rate > 1 else pd.isna(counts["AU1"])
    assert not (result.events["onset_duration"] < 4 / rate).any()


def test_a_speaker_is_found_again_at_once_in_the_gallery(failing_inputs):
    track = brow_lib.track(failing_inputs / "speaker_to_gallery.mp4")
    assert max(end for _, end in gaps(track)) <= 2.81


def test_people_who_look_into_the_camera_have_a_gaze_near_zero(faces):
    def gaze(photo):
        track = follow_face([Frame.from_rgb(0, 0, photo)], FlowTracker())
        return frame_table(track, measure(track))[["gaze_yaw", "gaze_pitch"]].iloc[0]

    assert np.median(np.abs([gaze(person.photo) for person in faces]), axis=0).max() < 5


def test_gaze_is_the_heads_angle_and_the_eyes_together():
    turned = face(head=lambda t: [0 * t, 0 * t - 10, 0 * t], noise=0, **MESH)
    offsets = {"gaze_x": np.where(turned.times < 2, 0, 0.1).astype(np.float32), "gaze_y": np.zeros(120, np.float32)}
    frames = frame_table(track := replace(turned, signals=offsets), measure(track))
    assert frames["gaze_yaw"][30] == pytest.approx(10, abs=1)
    assert 20 < frames["gaze_yaw"][90] < 32
    assert frame_table(turned, measure(turned))["gaze_yaw"].isna().all()
