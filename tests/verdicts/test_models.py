import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from faces import RAISE, face
from scipy.special import expit

import brow_lib
from brow_lib.actions.measure import measure
from brow_lib.analysis import batch
from brow_lib.cli import main
from brow_lib.core import limits
from brow_lib.core.errors import InputError
from brow_lib.core.points import LANDMARKS_68, TEN_POINTS
from brow_lib.io.packed import read_packed
from brow_lib.io.points_csv import write_points
from brow_lib.learn.kernel_ridge import fit_kernel_ridge
from brow_lib.verdicts.model_files import SHIPPED_MODEL
from brow_lib.verdicts.wholeface import NEAR_HALF, SURE, UNFAMILIAR, WholeFaceModel
from brow_lib.verdicts.windows import TIERS


def judge(track, model=None):
    return (model or brow_lib.load_model()).judge(track, measure(track))


def expression(posed, rng):
    """Posed is planted as large and quick."""
    size, onset = rng.uniform(0.9, 1.1, 2) * ((0.14, 0.3) if posed else (0.08, 0.7))
    bounds = (0.6, 0.6 + onset, 1.9, 2.4)
    return face([("raise", size, bounds), ("smile", size, bounds)], 3, seed=rng.integers(10**6)), bounds


def write_corpus(folder, people=6, annotated=False):
    rng, rows = np.random.default_rng(0), []
    for person in range(people):
        for number, label in enumerate(["posed", "spontaneous"] * 2):
            track, bounds = expression(label == "posed", rng)
            write_points(track, folder / (name := f"{person}_{number}.csv"))
            rows.append({"path": name, "subject": person, "label": label})
            if annotated:
                marks = pd.DataFrame(
                    {"action": "AU1", "phase": ["onset", "apex", "offset"], "start": bounds[:3], "end": bounds[1:]}
                )
                marks.to_csv(folder / f"marks_{name}", index=False)
                rows[-1]["annotations"] = f"marks_{name}"
    pd.DataFrame(rows).to_csv(folder / "manifest.csv", index=False)
    return folder / "manifest.csv"


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="module")
def real_tracks(corpus):
    return {row.recording: read_packed(Path(row.path)) for row in corpus[::100].itertuples()}


def test_kernel_ridge_is_calibrated_for_equally_likely_classes():
    rng = np.random.default_rng(0)
    positive = rng.random(1000) < 0.25
    features = rng.normal(size=(1000, 2)) + np.outer(positive, (1.5, 0))
    machine, _ = fit_kernel_ridge(features, positive, np.arange(1000) // 50)
    along = np.column_stack([np.linspace(-0.5, 2, 6), np.zeros(6)])
    assert expit(machine.score(along)) == pytest.approx(expit(1.5 * (along[:, 0] - 0.75)), abs=0.12)


@pytest.mark.parametrize("tier", TIERS)
def test_the_shipped_model_was_trained_on_these_tracks_by_this_code(corpus, real_tracks, tier):
    """Run `make model` if this fails."""
    model = brow_lib.load_model()
    described = WholeFaceModel.describe(corpus, real_tracks, 1, tier).values()
    windows = {
        tier: [found.clip for found in described],
        f"{tier}, events": [window for found in described for window in found.events if not window.doubt],
    }
    for name, own in windows.items():
        machine = model.heads[name].machine
        rows = machine.standardise(np.array([window.measures for window in own], float))
        assert max(np.abs(machine.vectors - row).max(axis=1).min() for row in rows) < 0.05
    assert len(model.heads[tier].machine.vectors) == len(corpus)


def test_the_shipped_model_clears_its_floor():
    card = brow_lib.load_model().cards["whole face"]
    assert card["balanced_accuracy"] >= 0.73 and card["auc"] >= 0.8 and card["calibration_error"] <= 0.05
    assert card["coverage"] >= 0.4 and card["verdict_accuracy"] >= 0.8


def test_side_size_place_and_roll_of_the_head_are_not_seen(real_tracks):
    for track in real_tracks.values():
        turn = 2 * np.exp(0.3j * np.sin(3 * track.times))[:, None]
        moved = (track.points @ (1, 1j)) * turn + 50 * track.times[:, None]
        swaying = replace(track, points=np.stack([moved.real, moved.imag], axis=2), depth=2 * track.depth)
        for other in (track.mirrored(), swaying):
            assert judge(other)[0].p_spontaneous == pytest.approx(judge(track)[0].p_spontaneous, abs=0.01)


def test_fewer_points_get_a_model_of_their_own(real_tracks):
    track = next(iter(real_tracks.values()))
    models = [judge(own)[0].model for own in (track, track.only(LANDMARKS_68), track.only(TEN_POINTS))]
    assert models == list(TIERS)


def test_every_reason_for_no_verdict(real_tracks):
    lost = face([RAISE], 8).points.copy()
    lost[120:] = np.nan
    flutter = [
        (kind, 0.3, t + np.array([0, 0.1, 0.2, 0.3]))
        for t in np.arange(0.3, 4, 0.5)
        for kind in ("left raise", "right smile")
    ]
    tracks = {
        "nothing moves": face(),
        "tracking is poor": replace(face(seconds=8), points=lost),
        "no brow action or smile was found to judge": face([("raise", 0.025, RAISE[2])]),
        UNFAMILIAR: face(flutter),
    }
    for reason, track in tracks.items():
        verdict = judge(track)[0]
        assert (verdict.label, verdict.reason) == ("undetermined", reason) and 0 < verdict.p_spontaneous < 1
    for verdict in (own for track in real_tracks.values() for own in judge(track)[1]):
        if verdict.reason in ("", NEAR_HALF):
            assert (verdict.label == "undetermined") == (1 - SURE < verdict.p_spontaneous < SURE)


def test_an_event_is_judged_alike_alone_and_in_a_long_recording():
    alone = judge(face([RAISE], noise=0))[1][0]
    within = judge(face([("raise", 0.1, np.add(RAISE[2], start)) for start in (10, 30)], 60, noise=0))[1]
    assert [verdict.p_spontaneous for verdict in within[::2]] == pytest.approx([alone.p_spontaneous] * 2, abs=0.02)


@pytest.mark.parametrize("recipe", ["wholeface", "cohn2004"])
def test_evaluate_finds_a_planted_difference(tmp_path, manifest, recipe):
    assert main(["evaluate", str(manifest), "-o", str(tmp_path), "--recipe", recipe, "--jobs", "1"]) == 0
    summary, predictions = (
        json.loads((tmp_path / "summary.json").read_text()),
        pd.read_csv(tmp_path / "predictions.csv"),
    )
    assert summary["balanced_accuracy"] == summary["auc"] == 1 and summary["coverage"] > 0.8
    assert summary["shortcuts"]["all three"]["balanced_accuracy"] == 0.5
    assert len(predictions) == 24 and predictions.groupby("subject")["fold"].nunique().max() == 1
    assert "coincide" not in (tmp_path / "report.html").read_text()


def test_recognising_a_person_earns_nothing(tmp_path):
    """Each person repeats one random expression under one label, which folds that mix people would score perfectly."""
    rng, rows = np.random.default_rng(1), []
    for person in range(16):
        actions = [(kind, rng.uniform(0.06, 0.15), np.cumsum(rng.uniform(0.2, 0.7, 4))) for kind in ("raise", "smile")]
        for copy in range(3):
            write_points(face(actions, 3, seed=person), tmp_path / f"{person}_{copy}.csv")
            rows.append((f"{person}_{copy}.csv", person, ("posed", "spontaneous")[person % 2], f"lab <{person % 2}>"))
    pd.DataFrame(rows, columns=["path", "subject", "label", "dataset"]).to_csv(tmp_path / "m.csv", index=False)
    summary = brow_lib.evaluate(tmp_path / "m.csv", tmp_path / "out", jobs=1).summary
    assert summary["auc"] < 0.75 and summary["shortcuts"]["dataset"]["balanced_accuracy"] == 1
    report = (tmp_path / "out/report.html").read_text()
    assert report.index("the label and the dataset coincide") < report.index("balanced accuracy")
    assert "lab &lt;0&gt;" in report


def test_standardising_within_people_is_reported_apart(manifest):
    plain, both = (brow_lib.evaluate(manifest, within_person=asked, jobs=1) for asked in (False, True))
    assert both.predictions.equals(plain.predictions) and "within_person" not in plain.summary
    assert both.summary["within_person"]["auc"] == 1


@pytest.mark.parametrize("recipe", ["wholeface", "cohn2004", "valstar2006"])
def test_a_trained_model_is_stored_whole_and_used(tmp_path, manifest, recipe):
    trained = brow_lib.train(manifest, tmp_path / "model.npz", recipe=recipe, folds=2, jobs=1)
    for posed in (True, False):
        track, _ = expression(posed, np.random.default_rng(99))
        write_points(track, tmp_path / "new.csv")
        row = brow_lib.analyze(tmp_path / "new.csv", tmp_path / "out", model=tmp_path / "model.npz").recordings.iloc[0]
        assert row["p_spontaneous"] == pytest.approx(judge(track, trained)[0].p_spontaneous, abs=1e-3)
        assert (row["p_spontaneous"] < 0.5) == posed
    assert "24 clips of 6 people" in (tmp_path / "out/report.html").read_text()


def test_annotations_train_and_score_the_au_detector(tmp_path):
    scored = brow_lib.evaluate(write_corpus(tmp_path, 5, annotated=True), recipe="cohn2004", jobs=1).summary[
        "au_detection"
    ]
    assert set(scored) == {"AU1: valstar2006, trained on these", "AU1: ours"}
    assert min(row["phase_accuracy"] for row in scored.values()) > 0.85


def test_a_bad_manifest_is_refused_before_any_tracking(tmp_path, manifest, monkeypatch, capsys):
    monkeypatch.setattr(batch, "read_track", lambda *_: pytest.fail("tracked"))
    (bad := manifest.with_name("bad.csv")).write_text(manifest.read_text() + "gone.csv,9,posed\n")
    for command in ("evaluate", "train"):
        assert main([command, str(bad), "-o", str(tmp_path / "out"), "--jobs", "1"]) == 1
        assert "line 26" in capsys.readouterr().err and not (tmp_path / "out").exists()


def rewritten(path, change):
    with zipfile.ZipFile(SHIPPED_MODEL) as original, zipfile.ZipFile(path, "w") as copy:
        for name in original.namelist():
            if (content := change(name, original.read(name))) is not None:
                copy.writestr(name, content)
    return path


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda _, content: content.replace(b'"format_version": 1', b'"format_version": 2'), "newer than this release"),
        (lambda _, content: content.replace(b'"recipe": "wholeface"', b'"recipe": "later"'), "newer than this release"),
        (lambda name, content: None if name == "ten points.weights.npy" else content, "damaged"),
        (lambda name, content: content.replace(b"'<f8'", b"'|O' ") if "weights" in name else content, "damaged"),
        (lambda name, content: content[:200] if "vectors" in name else content, "damaged"),
    ],
    ids=["version", "recipe", "missing array", "pickled array", "short array"],
)
def test_a_newer_or_damaged_model_is_refused(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        brow_lib.load_model(rewritten(tmp_path / "model.npz", change))


def test_a_truncated_or_oversized_model_is_refused(tmp_path, monkeypatch):
    (tmp_path / "cut.npz").write_bytes(SHIPPED_MODEL.read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged"):
        brow_lib.load_model(tmp_path / "cut.npz")
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 10**6)
    with pytest.raises(InputError, match="the limit"):
        brow_lib.load_model(rewritten(tmp_path / "large.npz", lambda _, content: content))
