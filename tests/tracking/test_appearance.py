from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest
from ai_edge_litert.interpreter import Interpreter
from conftest import ROOT
from training.glances import with_glance, with_lowered_lids
from training.stills import Still

from brow_lib.io.downloads import face_model
from brow_lib.io.frames import Frame
from brow_lib.io.video import Video
from brow_lib.tracking.appearance import (
    APPEARANCE_SIGNALS,
    CODED_ACTIONS,
    HALVES,
    REGIONS,
    measure_appearance,
    read_sites,
)
from brow_lib.tracking.eyes import measure_eyes
from brow_lib.tracking.finding import find_faces
from brow_lib.tracking.mesh import MESH_SIZE, Mesh, Sighting, fit_mesh, network


def logits_of(picture, window=None):
    frame = Frame.from_rgb(0, 0, picture)
    mesh = fit_mesh(frame, window) if window else find_faces(frame)[0]
    return dict(zip(APPEARANCE_SIGNALS, measure_appearance(Sighting(frame, mesh)), strict=True))


@pytest.fixture(scope="module")
def resting(sample_face):
    return find_faces(Frame.from_rgb(0, 0, sample_face.photo))[0]


def test_inner_layers_are_those_of_the_unedited_network(sample_face, resting):
    picture = resting.window.rgb(Frame.from_rgb(0, 0, sample_face.photo), MESH_SIZE)
    plain = Interpreter(str(face_model("face_landmark")), experimental_preserve_all_tensors=True)
    plain.allocate_tensors()
    plain.set_tensor(plain.get_input_details()[0]["index"], picture[None] / np.float32(255))
    plain.invoke()
    indices = {tensor["name"]: tensor["index"] for tensor in plain.get_tensor_details()}
    layers = network("face_landmark")(picture)
    assert len(layers) == 5
    for name, values in layers.items():
        assert values == pytest.approx(plain.get_tensor(indices[name]), abs=0.01)


def test_layers_are_read_at_the_vertices(resting):
    def coordinates(cells):
        centres = (np.arange(cells, dtype=np.float32) + 0.5) * MESH_SIZE / cells
        return np.dstack(np.meshgrid(centres, centres))[None]

    ramps = {"p_re_lu_6": coordinates(48), "p_re_lu_9": coordinates(24), "p_re_lu_12": coordinates(12)}
    channels, _ = read_sites(Mesh(resting.vertices, 1, layers={**resting.layers, **ramps}))
    places = resting.layers["conv2d_21"].reshape(-1, 3)[HALVES, :2]
    assert channels == pytest.approx(np.tile(places, 3), abs=0.01)


def test_a_real_smile_is_seen_in_one_picture(smile_clip):
    pictures = [frame.rgb() for frame in Video(smile_clip)]
    rest, smile = logits_of(pictures[0]), logits_of(pictures[len(pictures) // 2])
    assert rest["AU12_appearance"] < 0 < smile["AU12_appearance"]
    assert max(smile[f"{code}_appearance"] for code in ("AU4", "AU15", "AU18", "AU43")) < 0
    assert max(seen[f"{region}_covered"] for seen in (rest, smile) for region in REGIONS) < -2


def test_a_mirror_image_scores_the_same(sample_face):
    mirrored = logits_of(cv2.flip(sample_face.photo, 1))
    assert mirrored == pytest.approx(logits_of(sample_face.photo), abs=0.3)


def test_raised_brows_score_higher_and_leave_the_mouth_alone(sample_face):
    rest, raised = (
        logits_of(frame.rgb()) for frame in sample_face.frames(np.arange(2), {"raise": np.array([0, 0.12])})
    )
    assert raised["AU1_appearance"] > rest["AU1_appearance"] + 2
    assert raised["AU2_appearance"] > rest["AU2_appearance"] + 2
    assert raised["AU12_appearance"] == pytest.approx(rest["AU12_appearance"], abs=1)


def logits_with_a_bar(face, mesh, vertex, grey):
    picture, row, half = face.photo.copy(), round(mesh.vertices[vertex, 1]), round(0.3 * face.eye_distance)
    picture[row - half : row + half] = grey
    return logits_of(picture, mesh.window)


@pytest.mark.parametrize(
    ("vertex", "hidden", "clear", "grey"),
    [
        *((13, "mouth", "brows", grey) for grey in (20, 230)),
        *((168, "eyes", "mouth", grey) for grey in (20, 230)),
        *((9, "brows", "mouth", grey) for grey in (20, 230)),
    ],
)
def test_a_bar_covers_its_own_region(sample_face, resting, vertex, hidden, clear, grey):
    logits = logits_with_a_bar(sample_face, resting, vertex, grey)
    assert logits[f"{hidden}_covered"] > 0
    assert logits[f"{clear}_covered"] < 0


def test_the_weights_are_small():
    assert (ROOT / "brow_lib/models/appearance.npz").stat().st_size < 2e6


def eyes_of(portrait):
    frame = Frame.from_rgb(0, 0, portrait.picture.clip(0, 255).astype(np.uint8))
    mesh = find_faces(frame)[0]
    lids, gaze = measure_eyes(Sighting(frame, mesh), *read_sites(mesh))
    return lids[2:, 1] - lids[:2, 1], gaze


class Fixed:
    """In place of a random generator."""

    def __init__(self, glance=(0, 0), side=None):
        self.normal = lambda *_: np.array(glance)
        self.uniform = lambda low, high: high
        self.random = lambda: float(side is None)
        self.choice = lambda *_: [side]


@pytest.fixture(scope="module")
def portrait(sample_face, resting):
    """The sample clip is none of the pictures that the heads have learned from."""
    codes = pd.Series({"set": "london", "clip": "1"})
    codes = codes.reindex([*codes.index, *CODED_ACTIONS, *(f"{code}_grade" for code in CODED_ACTIONS)])
    return Still.cut(Frame.from_rgb(0, 0, sample_face.photo), resting, codes).portrait()


@pytest.mark.parametrize("mirrored", [False, True])
def test_gaze_follows_the_irises(portrait, mirrored):
    def across(shift):
        glancing = with_glance(portrait, Fixed((shift, 0)))
        return eyes_of(replace(glancing, picture=glancing.picture[:, ::-1]) if mirrored else glancing)[1][0]

    assert across(0.15) - across(-0.15) == pytest.approx(-0.3 if mirrored else 0.3, abs=0.17)


@pytest.mark.parametrize("side", [0, 1])
def test_only_the_eye_that_shuts_is_narrowed(portrait, side):
    shares = eyes_of(with_lowered_lids(portrait, Fixed(side=side)))[0] / eyes_of(portrait)[0]
    assert shares[side] < 0.5
    assert shares[1 - side] > 0.75
