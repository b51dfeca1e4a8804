"""Phases come from the movement, measures have one meaning, and what was not seen is empty."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from faces import RAISE, face, looking, shown
from hypothesis import given
from hypothesis import strategies as st

import brow_lib
from brow_lib.core.points import MESH_VERTICES
from brow_lib.io.points_files import write_points
from brow_lib.io.video import Video
from brow_lib.simulate.tracks import pulse
from brow_lib.tool.actions.catalogue import ACTIONS, CORE_ACTIONS
from brow_lib.tool.actions.fitted import calibration
from brow_lib.tool.actions.measuring import frame_table, measure
from brow_lib.tool.actions.phases import find_events
from brow_lib.tool.actions.scores import Activation
from brow_lib.tool.actions.signals import SMOOTHING, smooth
from brow_lib.tracking.flow_tracker import FlowTracker
from brow_lib.tracking.people import follow_face

BOUNDS = ["start", "apex_start", "apex_end", "end"]
MESH = {"names": MESH_VERTICES, "depth": True}
TIMES = np.arange(180) / 30


def of_action(track, action):
    return measure(track).events.query("action == @action")


def bounds_of(level):
    """Of the one event in a level of AU1, from points alone."""
    level = smooth(level, SMOOTHING)
    [phases] = find_events(Activation(TIMES, level[:, None], 2.5 * (level / 0.035 - 1)), ACTIONS["AU1"])
    apexes = [phase for phase in phases if phase[0] == "apex"]
    return np.array([phases[0][1], apexes[0][1], apexes[-1][2], phases[-1][2]])


@given(st.floats(0.2, 1.2), st.floats(0.2, 1.0), st.floats(0.2, 1.5), st.floats(0.08, 0.2))
def test_a_raised_cosine_gives_its_own_bounds(onset, apex, offset, size):
    bounds = np.cumsum([1, onset, apex, offset])
    assert bounds_of(size * pulse(TIMES, *bounds)) == pytest.approx(bounds, abs=0.04)


@given(st.floats(0.2, 0.8), st.floats(0, 0.8))
def test_a_small_change_of_an_onset_in_two_steps_is_a_small_change_of_its_bounds(share, pause):
    def level(first):
        second = 1.3 + pause, 1.6 + pause, 4, 4.5
        return 0.12 * (first * pulse(TIMES, 1, 1.3, 4, 4.5) + (1 - first) * pulse(TIMES, *second))

    assert bounds_of(level(share + 0.01)) == pytest.approx(bounds_of(level(share)), abs=0.1)


@pytest.mark.parametrize("error", [0, 0.02, 0.04])
def test_a_baseline_that_lies_too_high_does_not_move_a_faint_raise(error):
    bounds = (1, 1.8, 2.6, 3.4)
    level = smooth(0.045 * pulse(TIMES, *bounds) - error, SMOOTHING)
    activation = Activation(TIMES, level[:, None], 3 * pulse(TIMES, 1.4, 1.8, 2.6, 3) - 2, with_appearance=True)
    [phases] = find_events(activation, ACTIONS["AU1"])
    assert [phases[0][1], phases[-1][2]] == pytest.approx([1.1, 3.3], abs=0.1)


def test_a_faint_look_before_the_movement_is_no_onset():
    def look(times):
        return 6.6 * pulse(times, 0.8, 1, 4.5, 5) + 5 * pulse(times, 3, 3.3, 4.5, 5) - 6

    smile = of_action(looking(face([("smile", 0.14, (3, 3.3, 4.5, 5))], 6, **MESH), AU12_appearance=look), "AU12")
    assert smile[["start", "onset_duration"]].iloc[-1].tolist() == pytest.approx([3, 0.3], abs=0.15)


def test_a_brief_frown_on_a_brow_that_looks_low_has_its_own_phases():
    bounds = (2, 2.15, 2.3, 2.45)
    fit = calibration("AU4")
    at_rest = (0.8 - fit.bias) / fit.weights[1]  # the look that scores 0.69 without any movement
    low = looking(face([("frown", 0.08, bounds)], 5, **MESH), AU4_appearance=lambda t: at_rest + 3 * pulse(t, *bounds))
    assert of_action(low, "AU4")[BOUNDS].to_numpy() == pytest.approx(np.array([bounds]), abs=0.12)


def test_amplitude_grows_as_a_frozen_side_recovers():
    smiles = [("right smile", 0.2, RAISE[2])]
    found = pd.concat(
        of_action(face([*smiles, ("left smile", size, RAISE[2])]), "AU12") for size in (0, 0.05, 0.1, 0.2)
    )
    assert found["amplitude"].tolist() == pytest.approx([0.1, 0.125, 0.15, 0.2], abs=0.012)
    assert found["amplitude"].tolist() == pytest.approx(found[["left_amplitude", "right_amplitude"]].mean(axis=1))


def test_frames_have_each_side():
    track = face([("left raise", 0.1, RAISE[2])])
    frames = frame_table(track, measure(track))
    assert frames[["AU1_left", "AU1_right", "AU1_level"]].max().tolist() == pytest.approx([0.1, 0, 0.05], abs=0.01)


def test_what_is_cut_off_is_empty_and_stays_out_of_means(tmp_path):
    raises = [("raise", 0.1, bounds) for bounds in ((-0.35, 0.8, 1.2, 1.7), (3, 3.3, 3.8, 4.2), (6, 6.5, 9, 10))]
    write_points(face(raises, 7.5), tmp_path / "cut.csv")
    result = brow_lib.analyze(tmp_path / "cut.csv")
    events = result.events.query("action == 'AU1'")
    seen = events[["onset_duration", "onset_speed", "apex_duration", "offset_duration", "duration"]].notna()
    assert seen.astype(int).to_numpy().tolist() == [[0, 0, 1, 1, 0], [1, 1, 1, 1, 1], [1, 1, 0, 0, 0]]
    assert result.segments.query("cut_off != 'none'")[["duration", "peak_speed"]].isna().all(axis=None)
    summary = result.summary.set_index("action").loc[["AU1", "brow_raise"]]
    assert summary["mean_onset_duration"].tolist() == pytest.approx([0.4, 0.4], abs=0.05)
    assert summary["mean_duration"].tolist() == pytest.approx([1.2, 1.2], abs=0.08)
    assert summary["share"].tolist() == pytest.approx([4.4 / 7.5] * 2, abs=0.03)


def test_the_apex_lasts_as_long_as_its_peaks():
    held, peaks = ("raise", 0.06, (1, 1.3, 3.2, 3.5)), [(1, 1.3, 1.5, 1.9), (2.6, 3, 3.2, 3.5)]
    event = of_action(face([held, *(("raise", 0.06, bounds) for bounds in peaks)], 5), "AU1").iloc[0]
    assert event["apexes"] == 2
    assert event["apex_duration"] == pytest.approx(0.4, abs=0.1)


def test_the_jaw_and_the_lips_have_levels_of_their_own():
    still = face(**MESH)
    points = still.points.copy()
    points[:, still.names.index("lower_lip_inner"), 1] += 10 * pulse(still.times, *RAISE[2])
    for track, jaw in ((replace(still, points=points), 0), (face([("jaw", 0.1, RAISE[2])], **MESH), 0.1)):
        levels = frame_table(track, measure(track))[["AU25_level", "AU26_level"]]
        assert (levels.max() - levels.min()).tolist() == pytest.approx([0.1, jaw], abs=0.015)


def test_a_slow_faint_movement_has_the_larger_timing_error():
    quick, slow = (
        of_action(looking(face([("raise", size, bounds)], 6, **MESH), AU1_appearance=shown(*bounds)), "AU1")
        for size, bounds in ((0.12, (1, 1.2, 2, 2.3)), (0.03, (1, 2.5, 3, 4.5)))
    )
    assert quick["timing_error"].item() < 0.07
    assert slow["timing_error"].item() > 0.15


def test_real_events_that_are_whole_have_every_phase_and_agree_with_their_sides(corpus):
    events = pd.concat(measure(brow_lib.track(path)).events for path in corpus["path"][::12])
    whole = events.query("cut_off == 'none' and action not in ('nod', 'shake', 'speech')")
    assert len(whole) > 50
    assert whole[["onset_duration", "offset_duration", "timing_error"]].notna().all(axis=None)
    sided = events.dropna(subset="left_amplitude")
    assert np.allclose(sided["amplitude"], sided[["left_amplitude", "right_amplitude"]].mean(axis=1))


def test_a_smile_that_began_before_the_clip_has_no_onset(corpus):
    [path] = corpus.query("recording == '3_fg_1'")["path"]
    smile = of_action(brow_lib.track(path), "AU12").iloc[0]
    assert smile["cut_off"] in ("start", "both")
    assert smile[["onset_duration", "onset_speed", "duration"]].isna().all()


def test_asymmetry_survives_trimming(shared):
    whole, cut = (brow_lib.track(shared / "natural/clips/c31.mp4", **part) for part in ({}, {"start": 2.2, "end": 3.7}))
    one, other = (of_action(track, "AU12").query("start < 3 < end")["asymmetry"].item() for track in (whole, cut))
    assert one == pytest.approx(other, abs=0.1)


def test_a_video_played_backwards_gives_the_same_points(shared):
    frames = [frame for frame in Video(shared / "clips/brow_raises.mp4") if frame.time < 2]  # it ends in a raise
    backwards = [replace(frame, time=first.time) for frame, first in zip(frames[::-1], frames, strict=True)]
    there, back = (of_action(follow_face(each, FlowTracker()), "AU2") for each in (frames, backwards))
    assert back["amplitude"].item() == pytest.approx(there["amplitude"].item(), rel=0.07)
    assert back["offset_duration"].item() == pytest.approx(there["onset_duration"].item(), abs=0.07)


@pytest.mark.parametrize(("name", "pixels"), [("024", 10.5), ("063", 10.5), ("086", 11.2)])
def test_a_raise_is_followed_in_full(shared, name, pixels):
    track = brow_lib.track(shared / f"cases/raise_{name}.mp4")
    right, left = (
        track.select([f"{side}_eye_inner", f"{side}_eye_outer"])[0].mean(axis=0) for side in ("right", "left")
    )
    followed = of_action(track, "AU1")["amplitude"].item() * np.linalg.norm(left - right) / pixels
    assert 0.88 < followed < 1.1


@pytest.mark.parametrize("name", ["light_steps", "zoom_pumps", "shaken_blended"])
def test_a_photo_has_no_event_however_it_is_filmed(failing_inputs, name):
    assert measure(brow_lib.track(failing_inputs / f"{name}.mp4")).events.empty


def test_a_face_too_dim_to_see_has_no_event(failing_inputs):
    measured = measure(brow_lib.track(failing_inputs / "dim.mp4"))
    assert not measured.events["action"].isin([*CORE_ACTIONS, "nod"]).any()
    assert measured.quality.grade == "poor"
    assert measured.notes[0] == "the picture is noisy, which cannot show any action"
