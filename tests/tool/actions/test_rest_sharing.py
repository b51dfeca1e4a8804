import json
from dataclasses import asdict

import pytest
from faces import RAISE, face, looking, shown

from brow_lib.core.points import LANDMARKS_68, MESH_VERTICES
from brow_lib.tool.actions.baseline import RestingFace
from brow_lib.tool.actions.measuring import measure
from brow_lib.tool.actions.rest_sharing import shared_rest

HELD = ("raise", 0.1, (-2, -1, 9, 10))


def test_one_persons_recordings_share_a_rest():
    tracks = [face([HELD]), face(seed=1), face([RAISE], seed=2)]
    rest = RestingFace(**json.loads(json.dumps(asdict(shared_rest(tracks)))))
    held, still, raised = (measure(track, rest).events for track in tracks)
    assert measure(tracks[0]).events.empty
    assert still.empty
    assert raised.equals(measure(tracks[2]).events)
    assert held[["action", "cut_off"]].to_numpy().tolist() == [["AU1", "both"], ["AU2", "both"]]
    assert held["amplitude"].tolist() == pytest.approx([0.1, 0.1], abs=0.01)


def test_a_rest_from_another_tracker_is_not_used():
    assert measure(face(names=LANDMARKS_68), shared_rest([face()])).events.empty


def test_a_neutral_time_in_one_of_many_raises_is_refused():
    raises = face([("raise", 0.1, (start, start + 0.3, start + 1, start + 1.3)) for start in (1, 3, 5, 7)], 9)
    measured = measure(raises, neutral=1.6)
    assert measured.events.equals(measure(raises).events)
    assert "1.6 s, shows AU1 and AU2" in measured.notes[0]
    assert measure(raises, neutral=2.6).notes == ()
    assert measure(raises, neutral=2.6).rest.time == 2.6


def test_a_neutral_time_that_looks_like_a_smile_is_refused():
    smiling = face([("smile", 0.15, RAISE[2])], names=MESH_VERTICES, depth=True)
    measured = measure(looking(smiling, AU12_appearance=shown(*RAISE[2])), neutral=1.8)
    assert measured.events["action"].tolist() == ["AU12"]
    assert "shows AU12" in measured.notes[0]
