import pandas as pd
import pympi
from faces import RAISE, face

import brow_lib
from brow_lib.core.points import both
from brow_lib.io.points_files import write_points
from brow_lib.tool.actions.catalogue import ACTIONS, Action
from brow_lib.tool.actions.movements import Displacement


def test_one_entry_adds_an_action_everywhere(tmp_path, monkeypatch):
    def whole_brow(face):
        rise = (face.inner + face.outer) / 2
        return Displacement(rise, rise.mean(axis=1))

    flash = Action("flash", "eyebrow flash", both("brow_inner"), whole_brow, threshold=0.04, shortest=0.1)
    monkeypatch.setitem(ACTIONS, "flash", flash)
    write_points(face([RAISE]), tmp_path / "raise.csv")
    brow_lib.analyze(tmp_path / "raise.csv", out := tmp_path / "out", jobs=1)

    assert pd.read_csv(out / "events.csv")["action"].tolist().count("flash") == 1
    assert pd.read_csv(out / "segments.csv").query("action == 'flash'")["phase"].tolist() == ["onset", "apex", "offset"]
    assert len(pympi.Eaf(str(out / "raise.eaf")).get_annotation_data_for_tier("flash phases")) == 3
    assert "eyebrow flash" in (out / "report.html").read_text()
    assert "flash" in brow_lib.analyze(out / "raise.eaf", jobs=1).events["action"].tolist()
