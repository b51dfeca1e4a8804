"""What is known of the notebooks' results on PEDFE: of a fresh run on a few people, and of the committed one."""

import os
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from sklearn.model_selection import GroupKFold, cross_val_score

from brow_lib.experiment import Experiment
from brow_lib.papers import cohn2004, score_design, valstar2006

pytestmark = pytest.mark.after_notebooks
PARTS = {"7": "smiles", "8": "beyond"}
PARAMETERS = list(valstar2006.PARAMETER_NAMES)


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    folder = os.environ.get("BROW_RESULTS") or str(tmp_path_factory.mktemp("results"))
    with chdir(ROOT / "notebooks"):
        yield Experiment("../data/pedfe/manifest.csv", folder, "brows", int(os.environ.get("BROW_PEOPLE", "10")))


@pytest.fixture(scope="module")
def fresh(experiment):
    """Loads a table of the notebook with this number."""

    def load(number, name):
        [notebook] = (ROOT / "notebooks").glob(f"0{number}_*[a-z5].ipynb")
        return experiment.load_table(name, made_by=notebook.stem, part=PARTS.get(str(number)))

    return load


def committed(number, name):
    return pd.read_csv(ROOT / "results" / PARTS.get(str(number), "brows") / f"{name}.csv")


@pytest.fixture(params=["few people", "all people"])
def table(request, fresh):
    return fresh if request.param == "few people" else committed


def test_nearly_every_frame_has_a_face_and_registers(table, experiment):
    tracked = table(1, "table_tracked")
    assert tracked["with_face"].sum() >= 0.99 * tracked["frames"].sum()
    assert all(np.isfinite(one).all() for one in experiment.load_arrays("registered", made_by="01_tracking").values())


def test_surprise_lifts_the_brows_and_anger_draws_them_together(fresh):
    posed = fresh(2, "brow_movements").query("label == 'posed'").groupby("emotion").median(numeric_only=True)
    assert posed["inner brow lifted"].idxmax() == "surprise"
    assert posed["inner brows drawn together"]["anger"] > 2 * posed["inner brows drawn together"]["happiness"]


def test_no_threshold_has_fallen_to_nothing(fresh):
    assert (fresh(3, "thresholds") > 1).all(axis=None)


def test_pooled_votes_give_whole_segments(table):
    pooled = table(3, "table_segments").iloc[0]
    assert pooled["two_frames_or_less"] <= (0.15 if table is committed else 0.2)
    assert pooled["AUs_in_order"] > (0.5 if table is committed else 0.4)


def test_the_detector_finds_what_facs_expects(table):
    assert table(3, "table_detector").query("teachers == 'stills and simulation'")["f1"].mean() > 0.4
    posed = table(3, "table_au_shares").query("label == 'posed'").set_index("emotion")
    assert (posed.loc["surprise", ["AU1", "AU2"]] > 2 * posed.loc["anger", ["AU1", "AU2"]]).all()
    assert posed.loc["anger", "AU4"] > 2 * posed.loc["surprise", "AU4"]
    assert posed.loc["happiness", "AU1"] < (0.15 if table is committed else 0.3)


@pytest.mark.parametrize("name", ["segments", "best_segments"])
def test_onsets_rise_and_offsets_fall(fresh, name):
    segments = fresh(3, name)
    velocity = segments.query("action == 'AU1' and `mp10(d)` > 2").groupby("phase")["mp4(S2,y)"].median()
    assert np.isfinite(segments[PARAMETERS]).all(axis=None)
    assert velocity["onset"] < 0 < velocity["offset"]


def test_planted_actions_are_found_and_told_apart(fresh):
    clips, segments = (fresh(3, name).query("contrast == 1") for name in ("planted_clips", "planted_segments"))
    assert clips["recording"].isin(segments["recording"]).mean() > 0.75
    onsets = segments.query("action == 'AU1' and phase == 'onset'")
    classifier = valstar2006.gentle_rvm()
    thirds = cross_val_score(
        classifier, onsets[PARAMETERS], onsets["label"], groups=onsets["subject"], cv=GroupKFold(3)
    )
    assert thirds.mean() > 0.65


def test_shuffled_labels_score_chance(table):
    assert table(5, "table_shuffled")["balanced_accuracy"].mean() < 0.58


def test_the_tables_count_every_segment(table):
    count = table(3, "table_segments")["segments"][0]
    assert table(6, "table1")["n_segments"].sum() == count
    assert table(6, "table2").filter(regex="_n$").sum(axis=None) == count


@pytest.mark.parametrize("number", [6, 7])
def test_a_large_planted_difference_is_found(table, number):
    designs = table(number, "table_designs").set_index("design")
    assert designs["balanced_accuracy"]["planted"] >= (0.85 if table is committed else 0.75)


@pytest.mark.parametrize("number", [6, 7])
def test_every_design_has_its_interval_and_no_planted_difference_gives_chance(number):
    designs = committed(number, "table_designs").query("kind != 'published'")
    assert (designs["balanced_accuracy_low"] < designs["balanced_accuracy"]).all()
    assert (designs["balanced_accuracy"] < designs["balanced_accuracy_high"]).all()
    assert committed(number, "table_planted").query("contrast == 0")["balanced_accuracy"].item() < 0.6


@pytest.mark.parametrize(("number", "paper"), [(6, "brows"), (7, "smiles")])
def test_the_other_readings_were_measured_from_the_same_start(number, paper):
    ours = committed(number, "table_designs").query("design == 'same people'")["balanced_accuracy"].item()
    readings = pd.read_csv(ROOT / "data/readings.csv").set_index(["paper", "setting", "value"])
    assert readings["balanced_accuracy"][paper, "tracker", "flow"] == pytest.approx(ours, abs=0.02)


def test_the_smile_method_measures_what_it_should(fresh, experiment):
    assert fresh(7, "smiles")["no_onset"].mean() < 0.1
    assert fresh(7, "emg_validity")["mean_lag"].item() == pytest.approx(cohn2004.published.EMG["mean_lag"], abs=0.05)
    published = fresh(7, "table1").query("source == 'published'")
    assert published["t"].tolist() == pytest.approx([-0.29, -6.95, 5.91], abs=0.01)

    viewed = cohn2004.viewing_conditions(experiment.clips, experiment.tracks).query("emotion == 'happiness'")
    at_once = cohn2004.judge_tracks(viewed, experiment.tracks, cohn2004.SmileSettings())
    in_steps = fresh(7, "table_designs").query("design == 'same people'")["balanced_accuracy"].item()
    assert score_design(at_once)["balanced_accuracy"] == pytest.approx(in_steps, abs=0.001)


def test_our_model_beats_chance_whatever_the_cut(table):
    assert table(8, "table_model").set_index("quantity")["measured"]["auc"] > 0.62
    assert table(8, "table_cuts")["median_change"].max() < 0.03
    methods = table(8, "table_methods").query("emotion == 'all'").set_index("method")
    assert methods["balanced_accuracy"]["our model"] > 0.56


def test_what_notebook_11_reads_is_as_it_says():
    f1 = pd.read_csv(ROOT / "results/actions/table_stills.csv").query("footage == 'natural'").set_index("method")["f1"]
    assert f1["ours"] > f1[["ours, points alone", "MediaPipe", "OpenFace"]].max()
    natural = pd.read_csv(ROOT / "data/events/natural.csv")
    assert (natural["matched"] <= natural[["marked", "found"]].min(axis=1)).all()
    for name in ("actions", "sizes"):
        assert pd.read_csv(ROOT / f"data/repeatability/{name}.csv")["amplitude"].min() > 0.8
