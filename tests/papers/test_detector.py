"""The brow paper's AU detector: its threshold, its votes, and who it may learn from."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from brow_lib.core.points import TEN_POINTS, both, mean_shape
from brow_lib.core.tracks import Track
from brow_lib.io.packed_tracks import read_packed
from brow_lib.learn.kernels import KernelMachine
from brow_lib.papers.valstar2006 import stills
from brow_lib.papers.valstar2006.detector import ActionDetector
from brow_lib.papers.valstar2006.parameters import describe_track
from brow_lib.papers.valstar2006.segments import runs_in_order
from brow_lib.papers.valstar2006.training import adaptive_threshold, train_on_simulated
from brow_lib.simulate.planting import MOVEMENTS, add_motion
from brow_lib.simulate.tracks import pulse
from brow_lib.tool.verdicts.paper_models import ValstarModel

CODES = Path(__file__).parents[2] / "data/stills/codes.csv"


@pytest.mark.parametrize(("without", "expected"), [([0, 4], 7), ([4, 12], 7), ([12], 5), ([], 5)])
def test_the_threshold_is_the_papers(without, expected):
    assert adaptive_threshold(np.array([10, 30]), np.array(without)) == expected


def test_missed_clips_do_not_bring_the_threshold_to_nothing():
    assert adaptive_threshold(np.array([0, 0, 6, 20, 30, 40]), np.array([0, 0, 1, 7, 8, 10])) == 15
    assert adaptive_threshold(np.array([0, 0]), np.array([0, 0])) > 1


def test_pooled_votes_ignore_a_stray_frame():
    is_near_one = KernelMachine(np.array([0]), np.zeros(1), np.ones(1), np.ones((1, 1)), np.ones(1), -0.5, 5.0)
    detector = ActionDetector(is_near_one, 0, {(0, 2): is_near_one}, vote_frames=5)
    features = np.array([[0, 0, 1, 0, 0, 0, 1, 1, 1, 1, 0, 1, 1]], float).T
    assert detector.phases(features).tolist() == [0] * 6 + [2] * 7
    assert replace(detector, vote_frames=1).phases(features).tolist() == (2 * features[:, 0]).tolist()


@pytest.mark.parametrize(
    ("phases", "expected"),
    [("onset apex offset", True), ("onset apex", True), ("apex offset", False), ("onset apex onset apex", False)],
)
def test_running_in_order(phases, expected):
    segments = pd.DataFrame({"recording": "a", "action": "AU1", "phase": phases.split()})
    assert runs_in_order(segments.assign(start=segments.index)[::-1]).tolist() == [expected]


@pytest.fixture(scope="module")
def simulated(corpus):
    return train_on_simulated(read_packed(Path(path)) for path in corpus["path"][:40])


def moving(shape, amplitude):
    times = np.arange(75) / 25
    rest = Track.from_points(times, np.tile(100 * mean_shape(TEN_POINTS)[:, :2], (75, 1, 1)))
    strength = amplitude * pulse(times, 0.5, 0.9, 2, 2.4)
    return add_motion(rest, list(shape), np.multiply.outer(strength, list(shape.values())))


@pytest.mark.parametrize(("movement", "actions"), [("raise", {"AU1", "AU2"}), ("frown", {"AU4"})])
def test_a_known_action_gets_its_phases(simulated, movement, actions):
    segments = describe_track(moving(MOVEMENTS[movement], 0.1), simulated)
    assert set(segments["action"]) == actions
    for _, rows in segments.groupby("action"):
        assert rows["phase"].tolist() == ["onset", "apex", "offset"]
        assert [*rows["start"], rows["end"].iloc[-1]] == pytest.approx([0.5, 0.9, 2, 2.4], abs=0.13)


def test_nostrils_that_a_smile_lifts_are_no_brow_raise(simulated):
    lifted = dict(zip(both("nostril"), [(-0.6, -1.0), (0.6, -1.0)], strict=True))
    assert describe_track(moving(lifted, 0.1), simulated).empty


def test_a_stored_detector_keeps_its_votes(simulated):
    stored = ValstarModel.from_contents(*ValstarModel(simulated, {}).contents())
    assert [detector.vote_frames for detector in stored.detectors.values()] == [5, 5, 5]


def test_nobody_is_coded_by_a_detector_that_learned_from_them(corpus, monkeypatch):
    clips = corpus[corpus["subject"].isin(corpus["subject"].unique()[:4])][::4]
    tracks = {name: read_packed(Path(path)) for name, path in zip(clips["recording"], clips["path"], strict=True)}
    teachers = stills.training_clips(stills.read_stills(CODES, clips), tracks)
    monkeypatch.setattr(stills, "train_detectors", lambda coded, real, *_: {clip.subject for clip in coded + real})
    learned_from = stills.detectors_by_person(clips["subject"], *teachers, folds=2, jobs=1)
    people = set(clips["subject"])
    assert set(learned_from) == people
    assert all(person not in seen and len(seen & people) == 2 for person, seen in learned_from.items())


def test_a_still_is_called_if_a_segment_covers_it():
    codes = pd.DataFrame({"recording": list("aaabb"), "time": [1, 3, 1.5, 1, 2], "AU1": [1, 1, np.nan, 0, 1]})
    segments = pd.DataFrame({"recording": ["a", "b"], "action": "AU1", "start": 0.5, "end": [2, 1.5]})
    scores = stills.score_on_stills(segments, codes.assign(AU2=0, AU4=0))
    assert scores.loc["AU1"].tolist() == pytest.approx([4, 3, 1 / 2, 1 / 3, 0.4])
