import zipfile

import numpy as np
import pytest
from expressions import expression, write_corpus

import brow_lib
from brow_lib.core import limits
from brow_lib.core.errors import InputError
from brow_lib.io.points_files import write_points
from brow_lib.tool.actions.measuring import measure
from brow_lib.tool.verdicts.model_files import SHIPPED_MODEL


@pytest.mark.parametrize("recipe", ["wholeface", "cohn2004", "valstar2006"])
def test_a_trained_model_is_stored_whole_and_used(tmp_path, recipe):
    trained = brow_lib.train(write_corpus(tmp_path), tmp_path / "model.npz", recipe=recipe, folds=2, jobs=1)
    for posed in (True, False):
        track, _ = expression(posed, np.random.default_rng(99))
        write_points(track, tmp_path / "new.csv")
        row = brow_lib.analyze(tmp_path / "new.csv", tmp_path / "out", model=tmp_path / "model.npz").recordings.iloc[0]
        assert row["p_spontaneous"] == pytest.approx(trained.judge(track, measure(track))[0].p_spontaneous, abs=1e-3)
        assert (row["p_spontaneous"] < 0.5) == posed
    assert "16 clips of 4 people" in " ".join((tmp_path / "out/report.html").read_text().split())


def rewritten(path, change):
    with zipfile.ZipFile(SHIPPED_MODEL) as original, zipfile.ZipFile(path, "w") as copy:
        for name in original.namelist():
            if (content := change(name, original.read(name))) is not None:
                copy.writestr(name, content)
    return path


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda _, content: content.replace(b'"format_version": 2', b'"format_version": 3'), "newer than this release"),
        (lambda _, content: content.replace(b'"recipe": "wholeface"', b'"recipe": "later"'), "newer than this release"),
        (lambda name, content: None if name == "ten points.weights.npy" else content, "damaged"),
        (lambda name, content: content.replace(b"'<f8'", b"'|O' ") if "scale" in name else content, "damaged"),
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
