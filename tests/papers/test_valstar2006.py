"""Equations 1-16 of Valstar et al. (2006), against answers worked out by hand."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from brow_lib.papers.valstar2006.classifiers import fuse
from brow_lib.papers.valstar2006.detector import FEATURE_NAMES, frame_features
from brow_lib.papers.valstar2006.parameters import PARAMETER_NAMES, describe_segments, segment_parameters
from brow_lib.papers.valstar2006.registration import STANDARD_FACE, moving_average, to_first_frame, to_standard_face
from brow_lib.papers.valstar2006.segments import phases_from_segments, segments_from_phases

FACE = np.array([[0, 0], [3, 0], [7, 0], [10, 0], [3, 4], [7, 4], [4, 9], [6, 9]], float)


def test_five_frame_mean():
    assert moving_average(np.array([0, 0, 0, 10, 0, 0, 0, 6]), 5) == pytest.approx([0, 2.5, 2, 2, 2, 3.2, 1.5, 2])


@given(st.integers(0, 10_000))
def test_t1_undoes_any_affine_motion_and_keeps_the_brows_own(seed):
    rng = np.random.default_rng(seed)
    raised = FACE - np.outer([1, 2, 2, 1, 0, 0, 0, 0], [0, 1])
    moved = raised @ (np.eye(2) + rng.uniform(-0.3, 0.3, (2, 2))) + rng.uniform(-50, 50, 2)
    assert to_first_frame(np.array([FACE, moved]))[1] == pytest.approx(raised)


def test_t2_maps_the_first_frame_to_the_standard_face():
    # The eye corners are 4 apart and 5 above the nose, so x scales by 0.55 / 4 and y by 0.6 / 5.
    mapped = to_standard_face(np.array([FACE, FACE - (0, 1)]))
    assert mapped[0, 4:6] == pytest.approx(STANDARD_FACE[:2])
    assert mapped[:, 0] == pytest.approx(np.array([[-0.6875, -0.48], [-0.6875, -0.6]]))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("f1(P2)", [0, -4, -8]),  # equation 1
        ("f2(P2)", [0, 6, 5]),  # 2
        ("f3(P2,P5)", [4, 10, 13]),  # 3
        ("f4(P2,P5)", [0, 6, 9]),  # 4
        ("f3(P1,P5)", [5, 5, 5]),
        ("df1(P2)/dt", [0, -4, -4]),
        ("df3(P2,P5)/dt", [0, 6, 3]),
    ],
)
def test_frame_features(name, expected):
    points = np.array([FACE] * 3)
    points[1:, 1] = [(9, -4), (8, -8)]
    features = frame_features(points)
    assert features.shape == (3, len(set(FEATURE_NAMES))) == (3, 144)
    assert features[:, FEATURE_NAMES.index(name)] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mp1(S2,y)", 21),  # equation 5
        ("mp2(S2,y)", -8.5),  # 6
        ("mp3(S2,y)", 11),  # 7
        ("mp4(S2,y)", -7),  # 8
        ("mp5(P2,P3)", 32),  # 9: 1 + 2 + 9 + 20
        ("mp5(P1,P4)", 0),
        ("mp6(P1,P4)", 2),  # 10: the points mirror each other but in the last frame
        ("mp7(S2,y)", -2),  # 11
        ("mp8(S2,y)", 3),  # 12
        ("mp9(S2,y)", -1),  # 13
        ("mp10(d)", 4),  # 14
        ("mp1(S4,x)", 3),
    ],
)
def test_segment_parameters(name, expected):
    moved = np.zeros((4, 4, 2))
    moved[:, 1, 1] = [0, -3, -10, -21]  # -2 t² + 3 t - 1
    moved[:, 2, 1] = -1
    moved[:, 0, 0], moved[:, 3, 0] = [1, 2, 3, 4], [-1, -2, -3, -2]
    assert dict(zip(PARAMETER_NAMES, segment_parameters(moved, 1), strict=True))[name] == pytest.approx(expected)


@pytest.mark.parametrize(("heights", "expected"), [([5], [0, 0, 0, 5]), ([5, 7], [2, 0, 2, 3])])
def test_segments_too_short_for_a_parabola(heights, expected):
    moved = np.zeros((len(heights), 4, 2))
    moved[:, 0, 1] = heights
    values = dict(zip(PARAMETER_NAMES, segment_parameters(moved, 1), strict=True))
    assert [values[f"mp{number}(S1,y)"] for number in (3, 7, 8, 9)] == pytest.approx(expected)


def test_equation_15_ranks_segments_across_actions():
    phases = {"AU1": np.array([0, 1, 1, 2, 3, 0]), "AU2": np.array([0, 1, 2, 2, 2, 3])}
    times = np.arange(6) / 25
    segments = describe_segments(segments_from_phases(phases, times, 1 / 25), times, np.array([FACE] * 6))
    assert segments[["action", "phase", "mp10(d)", "mp11(d)"]].to_numpy().tolist() == [
        ["AU1", "onset", 2, 1],
        ["AU2", "onset", 1, 1],
        ["AU2", "apex", 3, 2],
        ["AU1", "apex", 1, 3],
        ["AU1", "offset", 1, 4],
        ["AU2", "offset", 1, 5],
    ]
    assert phases_from_segments(segments, "AU2", times).tolist() == phases["AU2"].tolist()


def test_equation_16_lets_one_sure_segment_outweigh_two_unsure():
    segments = pd.DataFrame({"recording": ["a", "a", "a", "b", "b"]})
    fused = fuse(pd.DataFrame({"recording": ["a", "b", "c"]}), segments, pd.Series([0.9, 0.4, 0.45, 0.75, 0.25]))
    assert fused["gamma"][:2].tolist() == pytest.approx([0.8 - 0.2 - 0.1, 0])
    assert fused["verdict"].tolist() == ["spontaneous", "undetermined", "undetermined"]
    assert fused["vote"].tolist() == ["posed", "undetermined", "undetermined"]
