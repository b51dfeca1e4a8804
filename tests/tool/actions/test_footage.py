"""Warped photos, whose motion is known, and real clips, whose events are model-labelled."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pandas as pd
import pytest
from training.footage import turning_head

from brow_lib import track
from brow_lib.io.frames import Frame
from brow_lib.io.video import Video
from brow_lib.simulate.tracks import pulse
from brow_lib.tool.actions.catalogue import CORE_ACTIONS
from brow_lib.tool.actions.measuring import frame_table, measure
from brow_lib.tracking.flow_tracker import FlowTracker
from brow_lib.tracking.people import follow_face

pytestmark = pytest.mark.slow

BOUNDS = ["start", "apex_start", "apex_end", "end"]
WARPS = {
    "raise": ({"raise": 0.1}, (0.6, 1.0, 1.8, 2.4), ["AU1", "AU2"]),
    "held raise": ({"raise": 0.08}, (0.15, 0.4, 2.6, 2.85), ["AU1", "AU2"]),
    "frown": ({"draw": 0.04, "lower": 0.03}, (0.6, 1.0, 1.8, 2.4), ["AU4"]),
    "smile": ({"smile": 0.1}, (0.6, 1.1, 1.8, 2.4), ["AU12"]),
}
kept_track = cache(track)


def events(found):
    return measure(found).events.sort_values(["action", "start"], ignore_index=True)


def core_events(found):
    return events(found).query("action in @CORE_ACTIONS", local_dict={"CORE_ACTIONS": CORE_ACTIONS})


def spans(found, action):
    return found[found["action"] == action][["start", "end"]].to_numpy()


def covers(found, action, time):
    return any(start < time < end for start, end in spans(found, action))


def natural(shared, clip, **settings):
    return kept_track(shared / f"natural/clips/{clip}.mp4", **settings)


def altered(path, change, seconds=4.5):
    """The track of a video whose pictures are changed."""
    frames = (frame for frame in Video(path) if frame.time < seconds)
    changed = (Frame.from_rgb(f.number, f.time, np.ascontiguousarray(change(f.rgb().copy(), f.time))) for f in frames)
    return follow_face(changed, FlowTracker())


def dim(picture, time):
    grain = np.random.default_rng(round(1000 * time)).normal(0, 2, (*picture.shape[:2], 1))
    return (0.2 * picture + grain).clip(0, 255).astype(np.uint8)


def infrared(picture, time):
    grey = 255 * (picture.mean(axis=2, keepdims=True) / 255) ** (1 / 1.6) * 0.7 + 38
    grain = np.random.default_rng(round(1000 * time)).normal(0, 5, grey.shape)
    return (grey + grain).clip(0, 255).astype(np.uint8).repeat(3, axis=2)


def microphone(picture, time):
    return cv2.rectangle(picture, (192, 198), (222, 300), (24, 24, 24), -1) if time > 0.8 else picture


def bar(picture, time):
    return cv2.rectangle(picture, (170, 153), (242, 169), (16, 16, 16), -1)


@pytest.mark.parametrize(("motion", "bounds", "actions"), WARPS.values(), ids=WARPS)
def test_warped_photos(faces, motion, bounds, actions):
    times, errors = np.arange(90) / 30, []
    for photo in faces[:5]:
        frames = photo.frames(times, {name: size * pulse(times, *bounds) for name, size in motion.items()})
        found = events(follow_face(frames, FlowTracker()))
        assert found["action"].tolist() == actions
        errors += np.abs(found[BOUNDS].to_numpy() - bounds).tolist()
    assert np.median(errors, axis=0).max() < 0.1


def test_leaning_in_makes_no_event(faces):
    def frames():
        for number, amount in enumerate(pulse(np.arange(90) / 30, 0.5, 1.2, 1.8, 2.5)):
            matrix = cv2.getRotationMatrix2D((160, 150), 8 * amount, 0.8 + 0.4 * amount)
            picture = cv2.warpAffine(faces[0].photo, matrix, (320, 380), borderMode=cv2.BORDER_REPLICATE)
            yield Frame.from_rgb(number, number / 30, picture)

    assert events(follow_face(frames(), FlowTracker())).empty


@pytest.mark.parametrize(("axis", "action"), [(0, "shake"), (1, "nod")])
def test_a_head_that_nods_or_shakes_does_nothing_else(faces, axis, action):
    times, angles = np.arange(60) / 30, np.zeros((60, 3))
    angles[:, axis] = 7 * np.sin(4 * np.pi * (times - 0.5)) * (abs(times - 1) < 0.5)
    found = events(follow_face(turning_head(faces[0].photo, times, angles), FlowTracker()))
    assert found["action"].tolist() == [action]


def test_a_real_smile_over_and_over_makes_no_brow_event(smile_clip):
    once = track(smile_clip)
    rows = np.tile(np.r_[: len(once), len(once) - 1 : -1 : -1], 15)
    found = core_events(replace(once[rows], times=np.arange(len(rows)) / 30))
    assert found["action"].tolist() == ["AU12"] * 15
    assert set(found["duchenne"]) == {"yes"}


@pytest.mark.parametrize(
    ("clip", "raises"),
    [("brow_raises", [1.6, 3.1, 26.5]), ("brow_raises_and_head_motion", [2.7, 4.5, 6.4, 9, 33.1, 50.7])],
)
def test_real_raises_and_no_others(shared, clip, raises):
    found = events(kept_track(shared / f"clips/{clip}.mp4"))
    for action in ("AU1", "AU2"):
        assert len(spans(found, action)) == len(raises)
        assert all(covers(found, action, time) for time in raises)


def test_a_passage_of_a_video_gives_the_same_events_alone(shared):
    path = shared / "clips/brow_raises.mp4"
    alone, within = (
        events(found).query("start > 5.5 and end < 24.5") for found in (track(path, start=5, end=25), kept_track(path))
    )
    assert len(alone) > 5
    assert alone["action"].tolist() == within["action"].tolist()
    assert alone[["start", "end"]].to_numpy() == pytest.approx(within[["start", "end"]].to_numpy(), abs=0.15)


@pytest.mark.parametrize("change", [lambda picture, _: picture, dim], ids=["plain", "dim"])
def test_neutral_speech_is_speech_and_no_expression(shared, change):
    for path in (shared / "clips/speech").iterdir():
        found = set(events(altered(path, change))["action"])
        assert "speech" in found
        assert found.isdisjoint([*CORE_ACTIONS, "AU26"])


@pytest.mark.parametrize(
    ("change", "unseen"),
    [(dim, ""), (infrared, ""), (microphone, "mouth"), (lambda picture, _: picture[:196], "mouth"), (bar, "eyes")],
    ids=["dim", "infrared", "microphone", "mouth out of the picture", "bar over the eyes"],
)
def test_a_poor_view_gives_the_raises_and_nothing_false(shared, change, unseen):
    measured = measure(altered(shared / "clips/brow_raises.mp4", change))
    found = measured.events[measured.events["action"].isin(CORE_ACTIONS)]
    assert sorted(found["action"]) == ["AU1", "AU1", "AU2", "AU2"]
    assert not unseen or f"the {unseen} could not be seen" in " ".join(measured.notes)


@pytest.mark.parametrize(
    ("path", "face", "action", "raised"),
    [
        ("natural/clips/c38.mp4", 1, "AU2", 16.5),
        ("natural/clips/c36.mp4", None, "AU1", 1.35),
        ("clips/acted/1001_DFA_FEA_XX.flv", None, "AU1", 1.4),
    ],
)
def test_raised_brows_are_not_taken_for_rest(shared, path, face, action, raised):
    found = core_events(followed := kept_track(shared / path, face=face))
    assert covers(found, action, raised)
    assert np.ptp(spans(found, "AU4"), axis=1).sum() < followed.duration / 3


@pytest.mark.parametrize(("clip", "face", "time"), [("c38", 1, 16.5), ("c09", None, 2.5)])
def test_a_faint_inner_brow_raise_does_not_end_early(shared, clip, face, time):
    assert covers(core_events(natural(shared, clip, face=face)), "AU1", time)


def test_a_habitual_frown_is_no_event_but_a_held_smile_is(shared):
    frowning = measure(track(shared / "pedfe/clips/24_tg_1.avi"))
    assert "AU4" not in set(frowning.events["action"])
    assert "always looks like AU4" in frowning.notes[0]
    assert covers(events(natural(shared, "c04")), "AU12", 4)


@pytest.mark.parametrize(
    "change",
    [lambda picture, _: cv2.resize(picture, None, fx=0.5, fy=0.5), lambda picture, _: np.rot90(picture, -1)],
    ids=["shrunk", "turned"],
)
def test_lids_that_sink_between_two_stares_do_not_blink(shared, change):
    found = events(altered(shared / "clips/brow_raises.mp4", change))
    assert not covers(found, "AU45", 2.35)
    assert covers(found, "AU45", 3.95)


@pytest.mark.parametrize(("clip", "is_shut"), [("1_fg_4", False), ("57_fg_4", False), ("34_dg_5", True)])
def test_eyes_that_are_lowered_in_a_laugh_are_not_shut(shared, clip, is_shut):
    found = events(track(shared / f"pedfe/clips/{clip}.avi"))
    assert ("AU43" in set(found["action"])) == is_shut


def test_vowels_on_full_lips_are_no_smiles(shared):
    talker = natural(shared, "c40")
    assert frame_table(talker, measure(talker))["AU12"][[9, 34, 78, 103]].max() < 0.5


def test_sad_brows_held_from_the_first_frame(shared):
    found = core_events(natural(shared, "c09"))
    assert found["action"].tolist() == ["AU1", "AU4"]
    assert (found["start"] == 0).all()
    assert found["cut_off"].iloc[1] == "both"


def test_laughing_with_fast_head_motion(shared):
    found = events(natural(shared, "c22"))
    assert covers(found, "AU12", 1.8)
    assert covers(found, "AU12", 6.9)


def test_smiles_after_a_hand_leaves_the_mouth(shared):
    found = events(natural(shared, "c38", face=2))
    assert covers(found, "AU12", 1.3)
    assert covers(found, "AU12", 2.6)
    assert covers(found, "AU4", 8)


@pytest.mark.parametrize("clip", ["c25", "c32", "c47", "c54"])
def test_speech_and_lip_presses_are_no_smiles(shared, clip):
    assert "AU12" not in set(events(natural(shared, clip))["action"])


def test_genuine_happiness_has_a_smile_even_where_the_clip_starts_in_it(corpus):
    happy = corpus.query("emotion == 'happiness' and label == 'spontaneous'")["path"][::3]
    smiles = [events(track(path)).query("action == 'AU12'") for path in happy]
    assert np.mean([len(found) > 0 for found in smiles]) > 0.85
    assert any(found["cut_off"].eq("both").any() for found in smiles)


def test_buhmap(shared):
    labels = pd.read_csv(shared / "buhmap/labels.csv", index_col="recording")["performed"]
    found = pd.Series(
        {name: set(events(track(shared / f"buhmap/tracks/{name}.csv"))["action"]) for name in labels.index}
    )

    def share(performed, *actions):
        return found[labels.str.fullmatch(performed)].map(lambda own: bool(own & set(actions))).mean()

    assert share("raise.*", "AU1", "AU2") >= 0.97
    assert share("neutral|nod|head_shake", "AU1", "AU2") <= 0.03
    assert share("neutral|nod|head_shake", "AU4") <= 0.07
    assert share("smile.*", "AU12") >= 0.95
    assert share("sad.*", "AU1", "AU4") >= 0.8
    assert share(".*nod", "nod") >= 0.9
    assert share("(?!.*nod).*", "nod") <= 0.1
    assert share("head_shake", "shake") >= 0.9
    assert share("(?!head_shake).*", "shake") <= 0.1


def test_a_neutral_time_in_a_moderate_real_raise_is_refused(shared):
    raising = track(shared / "clips/brow_raises.mp4", end=6)
    for time in (1.5, 2.0):
        measured = measure(raising, neutral=time)
        assert "shows" in measured.notes[0]
        assert "AU4" not in set(measured.events["action"])
    assert measure(raising, neutral=0.5).rest.time == 0.5
