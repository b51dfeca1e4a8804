import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from training import portraits, traits
from training.portraits import OVAL, PIXELS, Portrait, graft, polygon, unmasked
from training.stills import Still, face_in, read_stills, truth_of
from training.studio import REGIONS, Studio, tracked

from brow_lib.io.frames import Frame
from brow_lib.tracking.appearance import CODED_ACTIONS


@pytest.fixture(scope="module")
def face(sample_face):
    frame = Frame.from_rgb(0, 0, sample_face.photo)
    return Still.cut(frame, face_in(frame), "sample", truth_of(["0"]), masked=False).portrait()


@pytest.fixture(scope="module")
def codes():
    return pd.read_csv(ROOT / "data/stills/codes.csv", dtype={"first_pass": str, "second_pass": str})


def test_doubt_and_disagreement_give_truths_between_0_and_1():
    truth = truth_of(["1 12 4?", "12 4? 2?"])
    assert {code: value for code, value in truth.items() if value} == {"AU1": 0.5, "AU2": 0.25, "AU4": 0.5, "AU12": 1}


def test_the_committed_columns_follow_from_the_passes(codes):
    truths = pd.DataFrame(
        [truth_of([coded for coded in row if pd.notna(coded)]) for row in codes.filter(like="pass").values]
    )
    columns = codes[list(CODED_ACTIONS)]
    assert (columns == 1).equals(truths >= 0.75)
    assert (columns == 0).equals(truths == 0)
    assert set(codes["set"]) == {"pedfe", "london"}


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
    ("cover", "hidden", "clear"), [(traits.mask, "mouth", "eyes"), (traits.sunglasses, "eyes", "mouth")]
)
def test_a_cover_reports_what_it_hides(face, cover, hidden, clear):
    _, opacity = cover(face, np.random.default_rng(0))
    assert traits.share_hidden(opacity, face.vertices[REGIONS[hidden][0]]) > 0.9
    assert traits.share_hidden(opacity, face.vertices[REGIONS[clear][0]]) < 0.1


def test_shapes_move_the_parts_that_they_name(shared):
    ict = portraits.read_shapes(shared / "ict/face.npz")
    inner_brow, right_lip_corner = 107, 61
    assert ict["browInnerUp"][inner_brow, 1] < -0.03 < 0.03 < ict["browDown"][inner_brow, 1]
    assert ict["mouthSmile"][right_lip_corner, 0] < -0.03 < 0.03 < ict["mouthPucker"][right_lip_corner, 0]
    assert portraits.lip_gap(ict["jawOpen"]) > 0.3


def test_made_up_faces_are_faces_and_gain_no_smile(shared, codes):
    calm = codes[codes["clip"].str.match(r"1[01]_[ts]s_|00[12]_") & (codes["AU12"] == 0)]
    stills = list(read_stills(calm, shared / "pedfe", shared / "london"))
    assert len(stills) == len(calm)
    rng = np.random.default_rng(0)
    studio = Studio(stills, portraits.read_shapes(shared / "ict/face.npz"), rng)
    sittings = [studio.sitting() for _ in range(40)]
    assert sum(tracked(portrait, rng).is_face for _, portrait, _ in sittings) >= 39
    truths = pd.DataFrame([actions for *_, actions in sittings])
    assert truths["AU12"].max() == 0
    assert truths["AU18"].max() > 0.5
