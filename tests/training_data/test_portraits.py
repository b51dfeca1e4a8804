from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from training import labels, portraits, traits
from training.portraits import OVAL, PIXELS, Portrait, graft, polygon, unmasked
from training.stills import Still, middle_face, read_stills
from training.studio import REGIONS, Studio, tracked

from brow_lib.io.frames import Frame
from brow_lib.tracking.appearance import CODED_ACTIONS


@pytest.fixture(scope="module")
def face(sample_face):
    frame = Frame.from_rgb(0, 0, sample_face.photo)
    return Still.cut(frame, middle_face(frame), defaultdict(str)).portrait()


def test_passes_with_and_without_letters_give_truths_and_grades(tmp_path, monkeypatch):
    for name, passes in (("CODES", "1 12 4?,12 4? 2?"), ("GRADED", "12D 23B 4A nobrows,12C 10B")):
        (tmp_path / name).write_text(f"set,clip,frame,first_pass,second_pass\npedfe,1_fs_1,0,{passes}\n")
        monkeypatch.setattr(labels, name, tmp_path / name)
    row = labels.read_labels().iloc[0]
    expected = {"AU1": 1 / 3, "AU2": 1 / 6, "AU4": 1 / 3, "AU10": 0.25, "AU12": 1, "AU24": 0.25, "AU12_grade": 3.5}
    assert row[list(expected)].to_dict() == pytest.approx(expected)
    assert row["AU25"] == 0
    assert labels.twice_graded().iloc[0][["AU12", "AU24", "AU25"]].fillna(-1).tolist() == [1, -1, 0]


def test_the_committed_columns_follow_from_the_passes():
    codes = pd.read_csv(ROOT / labels.CODES).set_index(labels.STILL)[list(CODED_ACTIONS)].sort_index()
    truths = labels.passes_in(ROOT / labels.CODES, is_graded=False).groupby(labels.STILL).mean()[list(CODED_ACTIONS)]
    assert (codes == 1).equals(truths >= 0.75)
    assert (codes == 0).equals(truths == 0)
    assert set(codes.index.get_level_values("set")) == {"pedfe", "london"}


def test_a_warp_carries_the_skin_with_its_vertices(face):
    moved = face.vertices - np.outer(np.exp(-((face.shape[:, 1] + 0.4) ** 2) / 0.1), (0, 5, 0))
    origins = Portrait(np.dstack([PIXELS, PIXELS[..., 0]]), face.vertices).warped(moved).picture
    x, y = np.rint(moved[:, :2]).astype(int).T
    assert np.abs(origins[y, x, :2] - face.vertices[:, :2]).max() < 1.5


def test_a_graft_fills_the_black_and_keeps_the_face(face):
    masked = face.shaded(0.5 * polygon(face.vertices[OVAL]))
    grafted = graft(masked, unmasked(masked), face, np.random.default_rng(0))
    assert np.abs(masked.picture - face.picture).mean() > 40
    assert np.abs(grafted.picture - face.picture).mean() < 3


@pytest.mark.parametrize(
    ("cover", "hidden", "clear"),
    [(traits.mask, "mouth", "eyes"), (traits.sunglasses, "eyes", "mouth"), (traits.headset, "brows", "mouth")],
)
def test_a_cover_reports_what_it_hides(face, cover, hidden, clear):
    _, opacity = cover(face, np.random.default_rng(0))
    assert traits.share_hidden(opacity, face.vertices[REGIONS[hidden][0]]) > 0.9
    assert traits.share_hidden(opacity, face.vertices[REGIONS[clear][0]]) < 0.1


def test_fuller_lips_keep_their_gap_and_their_corners(face):
    moved = portraits.fuller_lips(face.shape, 0.5, 0.5) - face.shape
    assert moved[0, 1] < -0.02
    assert moved[17, 1] > 0.02
    assert moved[[13, 14, 61, 291]] == pytest.approx(0, abs=0.005)


def test_shapes_move_the_parts_that_they_name(shared):
    ict = portraits.read_shapes(shared / "ict/face.npz")
    inner_brow, right_lip_corner = 107, 61
    assert ict["browInnerUp"][inner_brow, 1] < -0.03 < 0.03 < ict["browDown"][inner_brow, 1]
    assert ict["mouthSmile"][right_lip_corner, 0] < -0.03 < 0.03 < ict["mouthPucker"][right_lip_corner, 0]
    assert portraits.lip_gap(ict["jawOpen"]) > 0.3


def test_made_up_faces_are_faces_and_gain_no_smile(shared, monkeypatch):
    monkeypatch.chdir(ROOT)
    calm = labels.read_labels().query("AU12 == 0").groupby("set").head(8)
    stills = list(read_stills(calm, shared))
    assert len(stills) == len(calm)
    rng = np.random.default_rng(0)
    studio = Studio(stills, portraits.read_shapes(shared / "ict/face.npz"), rng)
    sittings = [studio.sitting() for _ in range(40)]
    assert sum(tracked(portrait, rng).is_face for _, portrait, *_ in sittings) >= 39
    truths = pd.DataFrame([actions for _, _, actions, _ in sittings])
    assert truths["AU12"].max() == 0
    assert truths["AU18"].max() > 0.5
