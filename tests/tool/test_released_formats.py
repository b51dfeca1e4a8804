"""What users stored with a release must open in every later one.

Commit 3965ff6 wrote `format1/`, and commit 91eefc7 wrote `format2/`. Never rewrite them.
"""

import shutil

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT

import brow_lib
from brow_lib.core.tracks import Source
from brow_lib.io.manifests import read_manifest
from brow_lib.tool.actions.measuring import measure
from brow_lib.tool.events import Event

STORED = ROOT / "tests/format1"
SECOND = ROOT / "tests/format2"


@pytest.mark.parametrize(
    ("file", "source", "points", "signals"),
    [
        ("recordings/6_fs_1.points.csv", Source.FLOW, 29, 23),
        ("tracks/6_fs_1.track.npz", Source.FLOW, 29, 23),
        ("cylinder/6_fs_1.points.csv", Source.CYLINDER, 10, 23),
        ("recordings/raises.csv", Source.UNKNOWN, 10, 0),
        ("../format2/smile.points.csv", Source.FLOW, 29, 49),
    ],
)
def test_tracks_open_whole(file, source, points, signals):
    track = brow_lib.track(STORED / file)
    assert (track.source, len(track.names), len(track.signals)) == (source, points, signals)
    assert track.tracked.all()


def test_a_packed_track_holds_what_its_points_file_does():
    packed, written = (
        brow_lib.track(STORED / "tracks/6_fs_1.track.npz"),
        pd.read_csv(STORED / "recordings/6_fs_1.points.csv"),
    )
    assert np.allclose(packed.times, written["time"])
    assert np.allclose(packed.select(["chin"])[:, 0], written[["chin_x", "chin_y"]])
    assert np.allclose(packed.signals["gaze_x"], written["gaze_x"])


def test_a_manifest_opens():
    clips = read_manifest(STORED / "manifest.csv")
    assert clips["label"].value_counts().to_dict() == {"posed": 10, "spontaneous": 10}
    assert clips["subject"].nunique() == 5
    assert set(clips["emotion"]) == {"happiness", "surprise"}


def test_corrections_in_an_elan_file_are_used(tmp_path):
    stored = shutil.copytree(STORED, tmp_path / "stored")
    events = brow_lib.analyze(stored / "study/raises.eaf", jobs=1).events
    marked = events[events["action"].isin(["AU2", "AU4"])]
    assert marked[["action", "start", "end"]].to_numpy().tolist() == [["AU2", 0.8, 3.0], ["AU4", 3.2, 3.7]]


@pytest.mark.parametrize("recipe", ["valstar2006", "cohn2004"])
def test_the_papers_models_judge_as_they_did(recipe):
    then = pd.read_csv(STORED / "verdicts.csv").query("recipe == @recipe")
    now = brow_lib.analyze([STORED / path for path in then["path"]], model=STORED / f"{recipe}.npz", jobs=1)
    assert now.recordings["p_spontaneous"].to_numpy() == pytest.approx(then["p_spontaneous"].to_numpy(), abs=0.002)


def test_a_wholeface_model_judges_events_as_it_did():
    """Within what the better fit of the head's pose has changed in the measures."""
    model, then = brow_lib.load_model(STORED / "wholeface_larger.npz"), pd.read_csv(STORED / "event_verdicts.csv")
    then = then[then["cut_off"].isin(["none", "end"])]
    assert np.ptp(then["p_spontaneous"]) > 0.3
    for row in then.itertuples():
        track = brow_lib.track(STORED / row.path)
        phases = [("onset", row.start, row.apex_start), ("apex", row.apex_start, row.end)]
        whole, [event] = model.judge(track, measure(track, marked=[Event(row.action, row.start, row.end, phases)]))
        assert event.model == row.model
        assert whole.p_spontaneous == event.p_spontaneous == pytest.approx(row.p_spontaneous, abs=0.02)


def test_a_wholeface_model_says_that_only_its_event_classifiers_are_used(tmp_path):
    found = brow_lib.analyze(STORED / "tracks/3_fs_1.track.npz", tmp_path, model=STORED / "wholeface.npz", jobs=1)
    row = found.recordings.iloc[0]
    assert row["model"] == "whole face, events"
    assert "only its classifiers of single events" in row["message"]
    assert row["p_spontaneous"] == 0.5  # as it gave every event: twenty clips taught that classifier nothing


def test_a_model_of_the_second_format_judges_as_it_did():
    then = pd.read_csv(SECOND / "verdicts.csv")
    now = brow_lib.analyze([SECOND / path for path in then["path"]], model=SECOND / "wholeface.npz", jobs=1).recordings
    assert now["model"].tolist() == then["model"].tolist()
    assert now["p_spontaneous"].tolist() == pytest.approx(then["p_spontaneous"].tolist(), abs=0.002, nan_ok=True)
