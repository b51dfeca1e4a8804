from dataclasses import replace

import numpy as np
import pytest
from faces import RAISE, face
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d

from brow_lib.core.errors import MeasureError
from brow_lib.core.points import LANDMARKS_68, MESH_VERTICES
from brow_lib.core.pose import undo_pose
from brow_lib.simulate.tracks import pulse
from brow_lib.tool.actions.measuring import measure

BOUNDS = ["start", "apex_start", "apex_end", "end"]
KINDS = {
    "ten points": {},
    "68 points": {"names": LANDMARKS_68},
    "68 points in 3D": {"names": LANDMARKS_68, "depth": True},
    "mesh": {"names": MESH_VERTICES, "depth": True},
}
every_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


def events(found, **options):
    return measure(found, **options).events.sort_values(["action", "start"], ignore_index=True)


@every_kind
@pytest.mark.parametrize(
    ("motion", "actions"), [("raise", ["AU1", "AU2"]), ("inner", ["AU1"]), ("frown", ["AU4"]), ("smile", ["AU12"])]
)
def test_each_motion_gives_its_actions_and_phases(kind, motion, actions):
    found = events(face([(motion, 0.1, RAISE[2])], **kind))
    assert found["action"].tolist() == actions
    assert found[BOUNDS].to_numpy() == pytest.approx(np.tile(RAISE[2], (len(actions), 1)), abs=0.08)
    assert set(found["side"]) == {"both"}
    assert set(found["cut_off"]) == {"none"}


def test_measures_of_a_known_raise():
    event = events(face([RAISE], noise=0)).iloc[0]
    assert event["amplitude"] == pytest.approx(0.1, rel=0.03)
    assert event["peak_speed"] == pytest.approx(0.1 * np.pi / 2 / 0.4, rel=0.12)
    assert (event["onset_speed"], event["offset_speed"]) == pytest.approx((0.1 / 0.4, 0.1 / 0.6), rel=0.15)
    assert event["asymmetry"] < 0.02


@every_kind
def test_one_brow(kind):
    found = events(face([("left raise", 0.1, RAISE[2])], **kind))
    assert found[["action", "side"]].to_numpy().tolist() == [["AU1", "left"], ["AU2", "left"]]
    assert found[["left_amplitude", "amplitude"]].to_numpy() == pytest.approx(np.tile([0.1, 0.05], (2, 1)), abs=0.01)
    assert found["asymmetry"].min() > 0.9


def test_two_apexes_are_one_event_and_two_raises_are_two():
    held = ("raise", 0.06, (1, 1.3, 3.2, 3.5))
    measured = measure(face([held, ("raise", 0.06, (1, 1.3, 1.7, 2.1)), ("raise", 0.06, (2.2, 2.6, 3.2, 3.5))], 5))
    assert measured.events["apexes"].tolist() == [2, 2]
    assert measured.segments.query("action == 'AU1'")["phase"].tolist() == ["onset", "apex", "offset"] * 2
    twice = events(face([("raise", 0.1, (1, 1.3, 1.6, 1.9)), ("raise", 0.1, (2.1, 2.4, 2.7, 3))]))
    assert twice.query("action == 'AU1'")["start"].tolist() == pytest.approx([1, 2.1], abs=0.08)


@every_kind
@pytest.mark.parametrize("motion", ["raise", "frown", "smile"])
@pytest.mark.parametrize(
    ("bounds", "cut_off"),
    [
        ((0.3, 0.6, 4.4, 4.7), "none"),
        ((-2, -1, 1.5, 2), "start"),
        ((-2, -1, 3.7, 4.1), "start"),
        ((0.6, 1, 8, 9), "end"),
    ],
)
def test_rest_is_neither_the_first_frame_nor_the_commonest_face(kind, motion, bounds, cut_off):
    found = events(face([(motion, 0.1, bounds)], 5, **kind))
    assert found["action"].tolist() == {"raise": ["AU1", "AU2"], "frown": ["AU4"], "smile": ["AU12"]}[motion]
    assert found[BOUNDS].iloc[0].tolist() == pytest.approx(np.clip(bounds, 0, 4.967), abs=0.1)
    assert set(found["cut_off"]) == {cut_off}


def test_a_named_neutral_time_decides_the_rest():
    assert events(face([RAISE]), neutral=1.8)["action"].tolist() == ["AU4", "AU4"]
    with pytest.raises(MeasureError, match="neutral time, 9 s"):
        measure(face([RAISE]), neutral=9)


@every_kind
@pytest.mark.parametrize("axis", [0, 1, 2], ids=["nod", "turn", "tilt"])
def test_head_motion_makes_no_event_and_hides_none(kind, axis):
    def head(times):
        return [15 * np.sin(5 * times) * (index == axis) for index in range(3)]

    assert events(face(head=head, **kind))["action"].tolist() == [["nod"], ["shake"], []][axis]
    assert events(face([("raise", 0.15, RAISE[2])], head=head, **kind)).query("action == 'AU1'")[
        "start"
    ].tolist() == pytest.approx([1], abs=0.15)


@pytest.mark.parametrize("kind", list(KINDS.values())[1:], ids=list(KINDS)[1:])
def test_pose_is_recovered(kind):
    angles = undo_pose(face(head=lambda t: [0 * t - 10, 0 * t - 20, 0 * t + 5], noise=0, **kind)).angles[0]
    assert angles == pytest.approx([20, 10, 5], abs=1.5)


def test_a_blink_that_drags_the_eye_corners_is_no_raise():
    still = face(names=LANDMARKS_68, depth=True)
    points, blink = still.points.copy(), pulse(still.times, 1, 1.1, 1.4, 1.6)
    for index, name in enumerate(still.names):
        points[:, index, 1] += blink * (
            14 if "upper_lid" in name else 5 if "_eye_" in name else 3 if "lower_lid" in name else 0
        )
    assert events(replace(still, points=points))["action"].tolist() == ["AU45"]


def test_a_point_that_slips_along_one_brow_is_no_frown():
    still = face(**KINDS["mesh"])
    points = still.points.copy()
    points[:, still.names.index("left_brow_inner"), 0] -= 6 * pulse(still.times, *RAISE[2])
    assert events(replace(still, points=points)).empty


def test_a_long_smile_that_lowers_the_brows_makes_no_raise_of_the_rest():
    bounds = (0.5, 0.8, 4, 4.3)
    found = events(face([("smile", 0.19, bounds), ("raise", -0.045, bounds)], 4.8, **KINDS["mesh"]))
    assert found["action"].tolist() == ["AU12"]


def test_noisy_points_make_no_events():
    assert events(face(seconds=60, noise=0.015)).empty
    assert events(face([RAISE], noise=0.015))["action"].tolist() == ["AU1", "AU2"]


def test_noisy_lids_and_lips_make_no_blinks_and_no_speech():
    assert events(face(seconds=60, noise=0.012, names=LANDMARKS_68)).empty


def without(found, start, end):
    points = found.points.copy()
    points[(found.times >= start) & (found.times < end)] = np.nan
    return replace(found, points=points)


def test_no_event_spans_a_gap_but_a_dropped_frame_is_bridged():
    long_raise = face([("raise", 0.1, (1, 1.4, 4, 4.5))], 6)
    parts = events(without(long_raise, 2.5, 3)).query("action == 'AU1'")
    assert parts["cut_off"].tolist() == ["end", "start"]
    assert parts["end"].iloc[0] < 2.5 <= parts["start"].iloc[1]
    assert len(events(without(long_raise, 2.5, 2.56))) == 2


def test_points_that_return_elsewhere_after_a_gap_make_no_event():
    assert events(without(face([("raise", 0.08, (2.6, 2.7, 9, 10))], 6), 2.5, 3)).empty


def test_a_passage_gives_the_same_events_alone_and_within_a_long_drifting_recording():
    actions = [("raise", 0.1, (start, start + 0.4, start + 1, start + 1.5)) for start in range(5, 290, 11)]
    whole = face([*actions, ("raise", 0.08, (0, 300, 400, 401))], 300)
    within, alone = events(whole).query("start > 145 and end < 153"), events(whole.between(145, 153))
    assert len(events(whole)) == 2 * len(actions)
    assert within[[*BOUNDS, "amplitude"]].to_numpy() == pytest.approx(
        alone[[*BOUNDS, "amplitude"]].to_numpy(), abs=0.02
    )


def test_a_wandering_face_with_one_low_moment_keeps_its_raises_apart():
    starts = np.arange(5, 58, 4)
    raised = face(
        [*(("raise", 0.1, (t, t + 0.3, t + 0.9, t + 1.2)) for t in starts), ("raise", -0.08, (1, 1.3, 2.7, 3))], 60
    )
    wander = gaussian_filter1d(np.random.default_rng(0).normal(0, 9, raised.points.shape), 10, axis=0)
    wander[:, 4:] = 0
    found = events(replace(raised, points=raised.points + wander)).query("action == 'AU2' and amplitude > 0.06")
    assert found["start"].tolist() == pytest.approx(starts, abs=0.3)
    assert found["duration"].max() < 2


@st.composite
def performances(draw):
    motion = draw(st.sampled_from(["raise", "left raise", "right raise", "frown", "smile"]))
    lengths = [draw(st.floats(0.5, 1)), draw(st.floats(0.25, 0.7)), draw(st.floats(0.3, 1)), draw(st.floats(0.25, 0.7))]
    return [(motion, draw(st.floats(0.08, 0.16)), tuple(np.cumsum(lengths)))], draw(
        st.sampled_from(list(KINDS.values()))
    )


def assert_same(one, other, seconds=0.002, share=0.01):
    assert len(one)
    assert one[["action", "side"]].equals(other[["action", "side"]])
    assert other[BOUNDS].to_numpy() == pytest.approx(one[BOUNDS].to_numpy(), abs=seconds)
    for name in ("amplitude", "peak_speed"):
        assert other[name].to_numpy() == pytest.approx(one[name].to_numpy(), rel=share)


@given(performances())
def test_mirroring_swaps_the_sides(performance):
    original = face(performance[0], **performance[1])
    mirrored = events(original.mirrored())
    assert_same(events(original), mirrored.replace({"side": {"left": "right", "right": "left"}}), 0.02, 0.03)


@given(performances(), st.floats(0.2, 8), st.floats(-500, 500))
def test_size_and_place_change_nothing(performance, scale, shift):
    original = face(performance[0], **performance[1])
    depth = None if original.depth is None else original.depth * scale
    assert_same(events(original), events(replace(original, points=original.points * scale + shift, depth=depth)))


@given(performances(), st.sampled_from([15, 24, 25, 50, 60, 120]))
def test_frame_rate_changes_little(performance, rate):
    assert_same(*(events(face(performance[0], rate=r, noise=0, **performance[1])) for r in (30, rate)), 0.04, 0.08)


@given(performances(), st.floats(0, 5000))
def test_a_later_start_shifts_the_times(performance, delay):
    original = face(performance[0], **performance[1])
    later = events(replace(original, times=original.times + delay))
    later[BOUNDS] -= delay
    assert_same(events(original), later)


def test_y_upwards_gives_the_same_events():
    original = face([RAISE])
    assert_same(events(original), events(replace(original, points=original.points * np.float32([1, -1]))))
