import json

import numpy as np
import pandas as pd
import pytest
from expressions import write_corpus
from faces import face

import brow_lib
from brow_lib.io.points_files import write_points
from brow_lib.tool.cli import main
from brow_lib.tool.evaluation.cross_validation import AS_CUT, RECUTS
from brow_lib.tracking import keeping


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"))


def test_evaluate_finds_a_planted_difference_under_every_cut(tmp_path, manifest):
    assert main(["evaluate", str(manifest), "-o", str(tmp_path), "--jobs", "1", "--within-person"]) == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert list(summary["cuts"]) == [AS_CUT, *RECUTS]
    assert summary["contradicted"] == 0
    for figures in (summary, *summary["cuts"].values(), summary["within_person"]):
        assert figures["balanced_accuracy"] == figures["auc"] == 1
        assert figures["coverage"] > 0.8
    predictions, report = pd.read_csv(tmp_path / "predictions.csv"), (tmp_path / "report.html").read_text()
    assert len(predictions) == 16
    assert predictions.groupby("subject")["fold"].nunique().max() == 1
    assert report.index("it beats chance") < report.index("Measured on")
    assert "coincide" not in report


def test_a_label_that_only_the_cut_carries_is_found_by_the_shortcut_and_not_by_our_model(tmp_path):
    rng, rows = np.random.default_rng(0), []
    for number in range(20):
        label, margin = (("posed", 0.3), ("spontaneous", 1.5))[number % 2]
        bounds = margin + np.cumsum([0, rng.uniform(0.3, 0.6), 5, 1])
        track = face([("raise", rng.uniform(0.08, 0.14), bounds)], 3, seed=number)
        write_points(track, tmp_path / f"{number}.csv")
        rows.append((f"{number}.csv", number // 4, label))
    pd.DataFrame(rows, columns=["path", "subject", "label"]).to_csv(tmp_path / "m.csv", index=False)
    summary = brow_lib.evaluate(tmp_path / "m.csv", jobs=1).summary
    assert summary["shortcuts"]["the cut"]["balanced_accuracy"] == 1
    assert "is not shown to beat chance with these 5 people" in summary["conclusion"]


def test_recognising_a_person_earns_nothing(tmp_path):
    """Each person repeats one random expression under one label, which folds that mix people would score perfectly."""
    rng, rows = np.random.default_rng(1), []
    for person in range(10):
        actions = [(kind, rng.uniform(0.06, 0.15), np.cumsum(rng.uniform(0.2, 0.7, 4))) for kind in ("raise", "smile")]
        for copy in range(2):
            write_points(face(actions, 3, seed=person), tmp_path / f"{person}_{copy}.csv")
            rows.append((f"{person}_{copy}.csv", person, ("posed", "spontaneous")[person % 2], f"lab <{person % 2}>"))
    pd.DataFrame(rows, columns=["path", "subject", "label", "dataset"]).to_csv(tmp_path / "m.csv", index=False)
    summary = brow_lib.evaluate(tmp_path / "m.csv", tmp_path / "out", jobs=1).summary
    assert summary["auc"] < 0.75
    assert summary["shortcuts"]["dataset"]["balanced_accuracy"] == 1
    report = (tmp_path / "out/report.html").read_text()
    assert report.index("the label and the dataset coincide") < report.index("Measured on")
    assert "lab &lt;0&gt;" in report


@pytest.mark.parametrize("has_phases", [True, False])
def test_annotations_score_the_au_detectors_but_only_on_phases_that_were_marked(tmp_path, has_phases):
    def marks(bounds):
        if has_phases:
            return {"action": "AU1", "phase": ["onset", "apex", "offset"], "start": bounds[:3], "end": bounds[1:]}
        return {"action": ["AU1"], "start": bounds[0], "end": bounds[3]}

    summary = brow_lib.evaluate(write_corpus(tmp_path, marks=marks), recipe="cohn2004", jobs=1).summary
    assert summary["auc"] == 1
    assert set(summary["au_detection"]) == {"AU1: valstar2006, trained on these", "AU1: ours"}
    for row in summary["au_detection"].values():
        assert row["phase_accuracy"] > 0.85 if has_phases else np.isnan(row["phase_accuracy"])


def test_a_bad_manifest_is_refused_before_any_tracking(tmp_path, manifest, monkeypatch, capsys):
    monkeypatch.setattr(keeping, "read_tracks", lambda *_: pytest.fail("tracked"))
    (bad := manifest.with_name("bad.csv")).write_text(manifest.read_text() + "gone.csv,9,posed\n")
    for command in ("evaluate", "train"):
        assert main([command, str(bad), "-o", str(tmp_path / "out"), "--jobs", "1"]) == 1
        assert "line 18" in capsys.readouterr().err
        assert not (tmp_path / "out").exists()
