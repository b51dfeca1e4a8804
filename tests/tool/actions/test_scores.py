from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from faces import RAISE, face, looking, shown

from brow_lib.core.points import LANDMARKS_68, MESH_VERTICES
from brow_lib.tool.actions import stretches
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.actions.measuring import frame_table, measure
from brow_lib.tool.actions.rest_sharing import shared_rest
from brow_lib.tool.events import Event

MESH = {"names": MESH_VERTICES, "depth": True}
BOUNDS = RAISE[2]
SMILE = ("smile", 0.15, BOUNDS)


def test_an_expression_held_throughout_is_found_by_its_look():
    measured = measure(looking(face(**MESH), AU4_appearance=lambda times: 4 + np.sin(2 * times)))
    assert measured.events[["action", "cut_off"]].to_numpy().tolist() == [["AU4", "both"]]
    assert "never without AU4" in measured.notes[0]


@pytest.mark.parametrize("code", ["AU4", "AU12", "AU15"])
def test_a_look_that_never_changes_keeps_its_score_and_makes_no_event(code):
    track = looking(face(**MESH), **{f"{code}_appearance": lambda times: 3 + 0.2 * np.sin(2 * times)})
    measured = measure(track)
    assert measured.events.empty
    assert measured.notes == (f"the face always looks like {code} without changing, which makes no event",)
    assert (frame_table(track, measured)[code] > 0.9).all()
    assert measure(track[:25]).events["action"].tolist() == [code]


def test_lips_that_always_stand_apart_make_no_event():
    assert measure(face([("jaw", 0.1, (-2, -1, 9, 10))], **MESH)).events.empty


def test_a_steady_frown_is_an_event_against_the_persons_own_baseline():
    frowning = looking(face([("frown", 0.08, (-2, -1, 9, 10))], **MESH), AU4_appearance=shown(-2, -1, 9, 10))
    rest = shared_rest([looking(face(**MESH))])
    assert measure(frowning).events.empty
    assert measure(frowning, neutral=rest).events["action"].tolist() == ["AU4"]


def test_a_steady_look_is_an_event_if_the_face_lacked_it_before_a_gap():
    track = looking(face(seconds=6, **MESH), AU12_appearance=shown(2.6, 2.8, 9, 10))
    points = track.points.copy()
    points[70:100] = np.nan
    assert measure(replace(track, points=points)).events["action"].tolist() == ["AU12"]


def test_lips_that_spread_without_looking_like_a_smile_make_none():
    spread = face([("smile", 0.08, BOUNDS)], **MESH)
    assert measure(spread).events["action"].tolist() == ["AU12"]
    assert measure(looking(spread)).events.empty


def test_the_look_decides_which_of_two_faces_is_the_rest():
    moved = face([RAISE], head=lambda times: [0 * times, 4 * np.sin(2 * times), 0 * times], **MESH)
    assert sorted(measure(moved).events["action"]) == ["AU1", "AU2"]
    measured = measure(looking(moved, AU4_appearance=lambda times: -shown(*BOUNDS)(times)))
    assert measured.events["action"].tolist() == ["AU4", "AU4"]
    assert 1.4 < measured.rest.time < 2.3
    assert measured.events["amplitude"][0] == pytest.approx(0.1, abs=0.015)


@pytest.mark.parametrize(("cheeks", "duchenne", "company"), [(BOUNDS, "yes", "AU6"), ((8, 9, 10, 11), "no", "")])
def test_a_smile_says_whether_it_has_au6(cheeks, duchenne, company):
    smiling = looking(face([SMILE], **MESH), AU12_appearance=shown(*BOUNDS), AU6_appearance=shown(*cheeks))
    (event,) = measure(smiling).events.query("action == 'AU12'").itertuples()
    assert (event.duchenne, event.accompanied_by) == (duchenne, company)
    assert event.score > 0.95
    assert [event.start, event.apex_start, event.apex_end, event.end] == pytest.approx(BOUNDS, abs=0.1)


def test_points_alone_do_not_say_whether_a_smile_has_au6():
    assert measure(face([SMILE], **MESH)).events["duchenne"].tolist() == [""]


def test_a_covered_mouth_makes_no_event_and_the_brows_are_still_measured():
    hidden = looking(
        face([RAISE, SMILE], **MESH),
        AU1_appearance=shown(*BOUNDS),
        AU2_appearance=shown(*BOUNDS),
        AU12_appearance=shown(*BOUNDS),
        mouth_covered=shown(0.4, 0.6, 2.9, 3.1),
    )
    measured = measure(hidden)
    assert sorted(measured.events["action"]) == ["AU1", "AU2"]
    assert "mouth could not be seen" in measured.notes[0]
    assert (measured.seen_seconds("AU1"), measured.seen_seconds("AU12")) == pytest.approx((4, 1.5), abs=0.05)
    frames = frame_table(hidden, measured).set_index("frame")
    assert frames.loc[50, ["AU12", "AU12_level", "speech"]].isna().all()
    assert frames.loc[50, "AU1"] > 0.9


def test_a_cover_cuts_an_event_off():
    smiling = looking(face([SMILE], **MESH), AU12_appearance=shown(*BOUNDS), mouth_covered=shown(1.9, 2.1, 9, 10))
    (event,) = measure(smiling).events.itertuples()
    assert event.cut_off == "end"
    assert event.end == pytest.approx(2, abs=0.05)


def test_nothing_is_seen_through_heavy_noise():
    noisy = looking(face([RAISE], **MESH), AU1_appearance=shown(*BOUNDS), noise=lambda times: 0 * times + 0.5)
    assert measure(noisy).events.empty
    assert measure(noisy).seen_seconds("AU1") == 0


def test_a_weak_action_gets_its_score_and_no_events():
    weak = [code for code, action in ACTIONS.items() if not action.has_events]
    track = looking(face(**MESH), **{f"{code}_appearance": shown(*BOUNDS) for code in weak})
    measured = measure(track)
    assert weak
    assert measured.events.empty
    assert (frame_table(track, measured).loc[54, weak] > 0.5).all()


@pytest.mark.parametrize(
    ("names", "given", "lacking"),
    [
        (None, {"AU1", "AU2", "AU4", "AU12", "nod", "shake"}, "AU25"),
        (LANDMARKS_68, {"AU1", "AU2", "AU4", "AU12", "AU25", "AU26", "AU43", "AU45", "nod", "shake", "speech"}, "AU6"),
    ],
    ids=["ten points", "68 points"],
)
def test_points_say_what_they_cannot_give(names, given, lacking):
    track = face(**({"names": names} if names else {}))
    measured = measure(track)
    assert given <= set(measured.evented)
    assert lacking in measured.not_measured
    frames = frame_table(track, measured)
    assert frames[lacking].isna().all()
    assert frames[list(given)].notna().all(axis=None)


def test_the_frames_table_has_the_recordings_own_frames_and_can_be_made_in_parts():
    track = face([RAISE], rate=50, head=lambda t: [0 * t, 0 * t - 10, 0 * t + 5], **MESH)
    points = track.points.copy()
    points[160:180] = np.nan
    measured = measure(track := replace(track, points=points))
    frames = frame_table(track, measured)
    assert frames["frame"].tolist() == list(range(200))
    assert frames["AU1"].isna().tolist() == [160 <= frame < 180 for frame in range(200)]
    assert frames.loc[90, ["AU1_level", "yaw", "roll"]].tolist() == pytest.approx([0.1, 10, 5], rel=0.05)
    assert frames["time"][frames["AU1"] >= 0.5].agg(["min", "max"]).tolist() == pytest.approx([1.2, 2.55], abs=0.08)
    parts = [frame_table(track[rows], measured) for rows in (slice(70), slice(70, 170), slice(170, None))]
    pd.testing.assert_frame_equal(pd.concat(parts, ignore_index=True), frames)


def test_a_mark_where_nothing_is_seen_keeps_its_times_and_has_no_measures():
    events = measure(face([RAISE])).with_events([Event("AU6", 1, 2, []), Event("AU1", 7, 8, [])]).events
    assert events[["action", "start", "end"]].to_numpy().tolist() == [["AU6", 1, 2], ["AU1", 7, 8]]
    assert events["amplitude"].isna().all()


def test_pieces_give_what_the_whole_does(monkeypatch):
    actions = [("raise", 0.1, (start, start + 0.4, start + 1, start + 1.5)) for start in range(4, 95, 9)]
    actions += [("smile", 0.15, (44, 44.5, 55, 55.5)), ("closing", 0.1, (49.9, 50, 50.05, 50.2))]
    track = face(actions, 100, rate=25, **MESH)
    whole = measure(track).events
    monkeypatch.setattr(stretches, "_PIECE", 50.0)
    pieces = measure(track).events
    order, numbers = ["action", "start"], ["start", "end", "amplitude"]
    whole, pieces = whole.sort_values(order), pieces.sort_values(order)
    assert len(whole) == 24
    assert pieces["action"].tolist() == whole["action"].tolist()
    assert pieces[numbers].to_numpy() == pytest.approx(whole[numbers].to_numpy(), abs=0.02)
