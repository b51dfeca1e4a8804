"""Tables that hold another program's AUs, and no points."""

import numpy as np
import pandas as pd
import pytest
from faces import intensity_table

from brow_lib import analyze, track
from brow_lib.tool.actions.measuring import measure
from brow_lib.tool.actions.rest_sharing import shared_rest
from brow_lib.tool.cli import main
from brow_lib.tool.events import Event

PHASE_BOUNDS = ["start", "apex_start", "apex_end", "end"]


def tracked(tmp_path, table):
    table.to_csv(tmp_path / "a.csv", index=False)
    return track(tmp_path / "a.csv", fps=30)


@pytest.mark.parametrize(("program", "peak"), [("openface", 3), ("libreface", 3), ("openface3", 1), ("py-feat", 1)])
def test_a_smile_gets_its_phases_and_is_marked_with_its_source(tmp_path, program, peak):
    intensity_table(program).to_csv(tmp_path / "a.csv", index=False)
    result = analyze(tmp_path / "a.csv", tmp_path / "out", fps=30)
    (smile,), (recording,) = result.events.to_dict("records"), result.recordings.to_dict("records")
    assert (smile["action"], smile["source"], smile["duchenne"]) == ("AU12", program, "no")
    assert [smile[name] for name in PHASE_BOUNDS] == pytest.approx([1, 1.4, 2.2, 2.8], abs=0.08)
    assert smile["amplitude"] == pytest.approx(peak, abs=0.02)
    assert result.segments["phase"].tolist() == ["onset", "apex", "offset"]
    assert (recording["source"], recording["verdict"]) == (program, "undetermined")
    assert "nod" in recording["not_measured"]
    assert (result.frames["AU12"][[15, 54]] >= 0.5).tolist() == [False, True]
    assert result.frames["AU5"].isna().all()
    assert "own AUs" in (report := (tmp_path / "out/report.html").read_text("utf-8"))
    assert "F1" not in report
    assert "eye distances" not in next((tmp_path / "out/pages").glob("*.html")).read_text("utf-8")


def test_a_standing_offset_is_no_event_and_a_held_action_is_one(tmp_path):
    events = measure(tracked(tmp_path, intensity_table("openface").assign(AU04_r=1.4, AU06_r=3.0))).events
    assert events[["action", "cut_off", "duchenne"]].to_numpy().tolist() == [
        ["AU6", "both", ""],
        ["AU12", "none", "yes"],
    ]


def test_a_neutral_time_or_another_recording_gives_the_rest(tmp_path):
    frowning = tracked(tmp_path, intensity_table("openface").assign(AU04_r=2.5, AU01_r=1.6))
    assert set(measure(frowning).events["action"]) == {"AU4", "AU12"}
    assert set(measure(frowning, neutral=0.5).events["action"]) == {"AU12"}
    rest = shared_rest([frowning, tracked(tmp_path, intensity_table("openface"))])
    assert set(measure(frowning, rest).events["action"]) == {"AU1", "AU4", "AU12"}


def test_rows_that_failed_are_a_gap_that_cuts_the_event(tmp_path):
    table = intensity_table("openface")
    table.loc[50:62, ["success", "AU12_r"]] = 0
    assert measure(tracked(tmp_path, table)).events["cut_off"].tolist() == ["end", "start"]


def test_a_marked_event_is_measured_on_the_intensities(tmp_path):
    events = measure(tracked(tmp_path, intensity_table("openface")), marked=[Event("AU12", 0.9, 3.0, [])]).events
    assert events.loc[0, PHASE_BOUNDS].tolist() == pytest.approx([0.9, 1.4, 2.2, 3.0], abs=0.08)


def test_commands_that_need_points_say_so(tmp_path, capsys):
    intensity_table("openface").to_csv(table := tmp_path / "a.csv", index=False)
    pd.DataFrame({"time": np.arange(100) / 100, "value": 1}).to_csv(emg := tmp_path / "emg.csv", index=False)
    for command in (["track", table], ["emg", table, emg]):
        assert main([*map(str, command), "-o", str(tmp_path / command[0])]) == 1
        assert "AUs but no points" in capsys.readouterr().err
