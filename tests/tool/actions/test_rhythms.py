from itertools import pairwise

import numpy as np
import pytest
from faces import face, looking
from hypothesis import given
from hypothesis import strategies as st

from brow_lib.core.points import LANDMARKS_68, MESH_VERTICES
from brow_lib.simulate.tracks import pulse
from brow_lib.tool.actions.measuring import measure
from brow_lib.tool.actions.rhythms import swings

MESH = {"names": MESH_VERTICES, "depth": True}
SYLLABLES = [("jaw", 0.12, (t, t + 0.11, t + 0.12, t + 0.23)) for t in np.arange(1, 3, 0.25)]


def turning(axis, course):
    return lambda times: [course(times) * (index == axis) for index in range(3)]


@given(st.lists(st.floats(-10, 10), min_size=1, max_size=40))
def test_swings_go_this_way_and_that_and_are_never_small(values):
    found = swings(np.array(values), 2)
    assert all(abs(swing.size) >= 2 and swing.first < swing.last for swing in found)
    assert all(one.size * other.size < 0 and one.last <= other.first for one, other in pairwise(found))
    assert bool(found) == (np.ptp(values) >= 2)


@pytest.mark.parametrize("kind", [{}, {"names": LANDMARKS_68}, MESH], ids=["ten points", "68 points", "mesh"])
@pytest.mark.parametrize(("axis", "action"), [(0, "nod"), (1, "shake")])
def test_a_nod_or_a_shake_with_its_time_and_size(kind, axis, action):
    head = turning(axis, lambda t: 6 * np.sin(4 * np.pi * (t - 1)) * (abs(t - 1.75) < 0.75))
    (event,) = measure(face(head=head, **kind)).events.itertuples()
    assert event.action == action
    assert (event.start, event.end) == pytest.approx((1, 2.5), abs=0.15)
    assert 3 < event.amplitude < 8


@pytest.mark.parametrize(
    ("axis", "bounds", "actions"),
    [(0, (1, 1.2, 1.25, 1.5), ["nod"]), (0, (1, 1.3, 2.5, 2.8), []), (1, (1, 1.3, 1.4, 1.7), [])],
    ids=["one quick nod", "looking down", "a glance aside"],
)
def test_one_movement_and_its_return(axis, bounds, actions):
    head = turning(axis, lambda times: 12 * pulse(times, *bounds))
    assert measure(face(head=head, **MESH)).events["action"].tolist() == actions


@pytest.mark.parametrize("rate", [25, 60, 240])
def test_blinks_are_timed_at_the_recordings_own_rate(rate):
    blinks = [("closing", 0.1, (start, start + 0.08, start + 0.12, start + 0.28)) for start in (1, 2.013, 2.5)]
    found = measure(face(blinks, rate=rate, **MESH)).events
    assert found["action"].tolist() == ["AU45"] * 3
    assert found["start"].tolist() == pytest.approx([1, 2.013, 2.5], abs=max(1 / rate, 0.015))
    assert (found["onset_duration"] < found["offset_duration"]).all()


def test_eyes_that_stay_shut_are_no_blink():
    (event,) = measure(face([("closing", 0.1, (1, 1.1, 2.2, 2.4))], 5, **MESH)).events.itertuples()
    assert event.action == "AU43"
    assert (event.start, event.end) == pytest.approx((1, 2.4), abs=0.08)


def of_lids(size, bounds, most_shut):
    """The actions of lids that sink this far, while their appearance rises from plainly open to `most_shut`."""

    def look(times):
        return (most_shut + 9) * pulse(times, *bounds) - 9

    track = looking(face([("closing", size, bounds)], **MESH), AU43_appearance=look)
    return measure(track).events["action"].tolist()


@pytest.mark.parametrize(
    ("bounds", "most_shut", "actions"),
    [((1, 1.35, 1.36, 1.7), -4, []), ((1, 1.35, 1.36, 1.7), 0, ["AU45"]), ((1, 1.08, 1.12, 1.3), -4, ["AU45"])],
    ids=["slow and open", "slow and shut", "quick and open"],
)
def test_a_blink_is_quick_or_looks_shut(bounds, most_shut, actions):
    assert of_lids(0.06, bounds, most_shut) == actions


@pytest.mark.parametrize(("size", "most_shut", "actions"), [(0.05, -1.5, []), (0.1, 5, ["AU43"])])
def test_lowered_lids_are_no_closure(size, most_shut, actions):
    assert of_lids(size, (1, 1.3, 2.2, 2.5), most_shut) == actions


def test_speech_is_one_event_and_its_mouth_shapes_are_none():
    vowel = ("pucker", 0.06, (1.5, 1.6, 1.9, 2.0))
    (event,) = measure(face([*SYLLABLES, vowel], **MESH)).events.itertuples()
    assert event.action == "speech"
    assert (event.start, event.end) == pytest.approx((1, 3), abs=0.1)
    assert measure(face([vowel], **MESH)).events["action"].tolist() == ["AU18"]


def test_a_mouth_that_opens_once_is_no_speech():
    assert sorted(measure(face([("jaw", 0.3, (1, 1.3, 2, 2.3))], **MESH)).events["action"]) == ["AU25", "AU26"]


def test_an_event_says_whether_the_person_is_talking():
    raises = [("raise", 0.1, (start, start + 0.3, start + 0.6, start + 1)) for start in (1.5, 4)]
    found = measure(face([*SYLLABLES, *raises], 6, **MESH)).events.query("action == 'AU1'")
    assert found[["during_speech", "accompanied_by"]].to_numpy().tolist() == [["yes", "AU2+speech"], ["no", "AU2"]]
    assert set(measure(face(raises, 6)).events["during_speech"]) == {""}
