import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pympi
import pytest
from conftest import ROOT
from faces import RAISE, face
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from brow_lib import BrowError, agree, analyze
from brow_lib.io.points_files import write_points
from brow_lib.tool.actions.agreement import match_events
from brow_lib.tool.cli import main
from brow_lib.tool.events import Event
from brow_lib.tool.study.editing import change_marks, read_marks
from brow_lib.tool.study.store import open_study

A = [("p1", "AU12", 1, 3), ("p1", "AU12", 5, 6), ("p1", "AU12", 8, 9), ("p1", "AU4", 2, 4)]
B = [("p1", "AU12", 1.5, 3.2), ("p1", "AU12", 4.7, 5.6), ("p1", "AU1", 0, 1)]


def table(path, rows, columns=("recording", "action", "start", "end")):
    pd.DataFrame([dict(zip(columns, row, strict=False)) for row in rows]).to_csv(path, index=False)
    return path


def elan(path, rows, tiers=()):
    file = pympi.Eaf()
    for action in {*tiers, *(row[1] for row in rows)}:
        file.add_tier(action)
    for _, action, start, end in rows:
        file.add_annotation(action, round(1000 * start), round(1000 * end))
    file.to_file(str(path))
    return path


@pytest.fixture
def study(tmp_path):
    """Two recordings of 4 s: a raise from 1 to 2.8 s, and a still face."""
    write_points(face([RAISE]), tmp_path / "p1.csv")
    write_points(face(seed=1), tmp_path / "p2.csv")
    analyze([tmp_path / "p1.csv", tmp_path / "p2.csv"], tmp_path / "out", jobs=1)
    return tmp_path / "out"


def test_values_worked_out_by_hand(tmp_path):
    """Of 100 frames of AU12, A marks 40, B 26 and both 21. They agree on 76, and by chance would on 54.8."""
    found = agree(table(tmp_path / "a.csv", A), table(tmp_path / "b.csv", B), fps=10, duration=10).set_index("action")
    assert found.index.tolist() == ["AU1", "AU4", "AU12"]
    assert found.loc["AU12"].dropna().to_dict() == pytest.approx(
        {"recordings": 1, "events_a": 3, "events_b": 2, "matched": 2, "precision": 1, "recall": 2 / 3, "f1": 0.8}
        | {"kappa": (76 - 54.8) / (100 - 54.8), "frames": 100, "frames_a": 40, "frames_b": 26, "frames_both": 21}
        | {"start_error": 0.4, "end_error": 0.3, "start_bias": 0.1, "end_bias": -0.1}
        | {"seconds": 10, "people": 1, "intensity_pairs": 0}
    )
    assert found.loc["AU4", ["recall", "f1", "kappa"]].tolist() == pytest.approx([0, 0, 0])
    assert np.isnan(found.loc["AU4", "precision"])
    assert found.loc["AU1", "precision"] == 0


marks = st.lists(st.tuples(st.sampled_from("pq"), st.integers(0, 800), st.integers(5, 150)), min_size=1, max_size=8)


@given(marks, marks)
def test_kappa_is_that_of_scikit_learn(tmp_path_factory, a, b):
    folder, times = tmp_path_factory.mktemp("coders"), np.arange(250) * 4  # hundredths of a second, at 25 fps
    paths, frames = [], []
    for name, own in (("a", a), ("b", b)):
        rows = [(recording, "AU12", start / 100, (start + length) / 100) for recording, start, length in own]
        paths.append(table(folder / f"{name}.csv", [*rows, ("p",), ("q",)]))
        frames.append([any(r == name and s <= t < s + n for r, s, n in own) for name in "pq" for t in times])
    assert agree(*paths, fps=25, duration=10)["kappa"][0] == pytest.approx(cohen_kappa_score(*frames))


def test_events_are_matched_one_to_one_and_as_many_as_can_be():
    a, b = np.array([[0, 4], [4.5, 6], [10, 14], [20, 21]]), np.array([[0, 0.5], [1, 5], [10, 11], [11, 14], [21, 22]])
    assert match_events(a, b).tolist() == [[0, 0], [1, 1], [2, 3], [-1, 2], [3, -1], [-1, 4]]


def test_elan_files_named_after_their_coders_give_what_tables_give(tmp_path):
    files = elan(tmp_path / "first.eaf", A, ["AU1"]), elan(tmp_path / "second.eaf", B)
    tables = table(tmp_path / "a.csv", A), table(tmp_path / "b.csv", B)
    without_a_tier = agree(*tables).query("action != 'AU4'").reset_index(drop=True)
    pd.testing.assert_frame_equal(agree(*files), without_a_tier)


def test_only_recordings_that_both_have_count(tmp_path, caplog):
    a = table(tmp_path / "a.csv", [*A, ("Zoë", "AU12", 1, 2), ("p3", "AU12", 1, 2)])
    b = table(tmp_path / "b.csv", [("P1.mp4", "au 12", 1, 3), ("Zoe\u0308",)])
    assert agree(a, b).set_index("action").loc["AU12", ["recordings", "events_a", "matched"]].tolist() == [2, 4, 1]
    assert "only in a.csv, and so left out: p3" in caplog.text
    with pytest.raises(BrowError, match="no recording is in both"):
        agree(a, table(b, [("p9", "AU12", 1, 3)]))


def test_faces_are_compared_with_themselves(tmp_path):
    columns = ("recording", "face", "action", "start", "end")
    a = table(tmp_path / "a.csv", [("p", 1, "AU12", 1, 2), ("p", 2, "AU12", 3, 4)], columns)
    b = table(tmp_path / "b.csv", [("p", 2, "AU12", 1, 2), ("p", 1, "AU12", 3, 4)], columns)
    assert agree(a, b)["matched"].tolist() == [0]
    with pytest.raises(BrowError, match=r"b\.csv: p could be several faces"):
        agree(a, table(b, [("p", "AU12", 1, 2)]))


def test_a_folder_gives_its_lengths_and_its_phases_make_its_events(study):
    found = agree(study, study / "segments.csv").set_index("action")
    assert found.loc["AU1", ["recordings", "frames", "matched", "kappa"]].tolist() == [1, 120, 1, 1]
    for itself in (study, study / "events.csv", study / "p1.eaf"):
        with pytest.raises(BrowError, match="has any checked time"):
            agree(study, itself)


def test_corrections_count_at_once_against_the_automatic_events(study):
    opened = open_study(study)
    entry = opened.face("p1")
    mark = next(mark for mark in read_marks(opened, entry).marks if mark.action == "AU1")
    change_marks(opened, entry, [mark], [replace(mark, end=mark.end + 0.5, origin="changed")])
    before = shutil.copy(study / "events.csv", study.parent / "before.csv")
    assert agree(study, before)["end_bias"].tolist() == pytest.approx([-0.5, 0], abs=0.001)
    change_marks(opened, entry, check=[("", 0, 4)])
    opened.refresh()
    assert agree(study, study / "automatic.csv")["end_bias"].tolist() == pytest.approx([-0.5, 0], abs=0.001)


def test_a_second_coder_counts_for_the_recordings_that_they_have_checked(study):
    opened = open_study(study)
    change_marks(opened, opened.face("p1"), add=[Event("AU1", 1.0, 2.8), Event("AU12", 3.0, 3.5)], coder="second")
    with pytest.raises(BrowError, match="checked time"):
        agree(study, study / "coders/second")
    change_marks(opened, opened.face("p1"), check=[("", 0, 4)], coder="second")
    found = agree(study, study / "coders/second")
    assert found[["action", "recordings", "f1"]].to_numpy().tolist() == [["AU1", 1, 1], ["AU2", 1, 0], ["AU12", 1, 0]]


def test_a_folder_of_the_first_release_is_read_and_not_written_to(tmp_path):
    old = shutil.copytree(ROOT / "tests/format1/study", tmp_path / "old")
    files = sorted(old.iterdir())
    assert agree(old, old / "events.csv")["matched"].sum() == len(pd.read_csv(old / "events.csv"))
    assert sorted(old.iterdir()) == files


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (("p1", "frown", 1, 2), "line 3: 'frown' is not an action"),
        (("p1", "AU4", 2, 1), "line 3: it needs a start and then an end"),
        (("", "AU4", 1, 2), "line 3: it names no recording"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, cause):
    with pytest.raises(BrowError, match=cause):
        agree(table(tmp_path / "a.csv", A), table(tmp_path / "b.csv", [A[0], row]))


def test_the_command_replaces_only_its_own_results(tmp_path):
    a, b, out = str(table(tmp_path / "a.csv", A)), str(table(tmp_path / "b.csv", B)), tmp_path / "out"
    assert [main(["agree", *pair, "-o", str(out)]) for pair in ((a, b), (a, b), (b, a))] == [0, 0, 1]
    assert pd.read_csv(out / "agreement.csv")["f1"].tolist() == [0, 0, 0.8]
    assert len(pd.read_csv(out / "matches.csv")) == 5
    (out / "agreement.csv").write_text("my notes")
    assert main(["agree", a, b, "-o", str(out)]) == 1
    assert (out / "agreement.csv").read_text() == "my notes"


def test_intervals_are_over_people_and_intensities_are_compared(tmp_path):
    """Four people with two events each, of which B finds 2, 2, 1 and 0."""
    columns = ("recording", "action", "start", "end", "intensity")
    a = [(person, "AU12", start, start + 1, "C") for person in "pqrs" for start in (1, 5)]
    b = [*((*row[:4], letter) for row, letter in zip(a, "CDDE2", strict=False)), ("s",)]
    row = agree(table(tmp_path / "a.csv", a, columns), table(tmp_path / "b.csv", b, columns), duration=10).iloc[0]
    without_each = np.array([6 / 9, 6 / 9, 8 / 10, 10 / 11])
    margin = stats.t.ppf(0.975, 3) * np.sqrt(3 / 4 * ((without_each - without_each.mean()) ** 2).sum())
    assert row[["people", "seconds", "f1", "f1_low"]].tolist() == pytest.approx([4, 40, 10 / 13, 10 / 13 - margin])
    assert row[["intensity_pairs", "intensity_error", "intensity_bias"]].tolist() == pytest.approx([5, 1, 0.6])


@pytest.mark.parametrize(("delay", "f1"), [(0, 1), (4, 0)])
def test_people_who_all_give_the_same_figure_give_no_interval(tmp_path, delay, f1):
    a = table(tmp_path / "a.csv", [(person, "AU12", 1, 2.3) for person in "pqr"])
    b = table(tmp_path / "b.csv", [(person, "AU12", 1 + delay, 2.3 + delay) for person in "pqr"])
    row = agree(a, b, duration=10).iloc[0]
    assert row[["people", "f1"]].tolist() == [3, f1]
    assert row[["f1_low", "f1_high", "kappa_low", "kappa_high"]].isna().all()


EXPORTS = {
    "boris.csv": "Observation id,Behavior,Behavior type,Start (s),Stop (s)\np1,AU2,STATE,1.15,2.37\n",
    "boris_events.tsv": "Observation id\tSubject\tBehavior\tBehavior type\tTime\n"
    "p1\tAnn\tAU2\tSTART\t1.15\np1\tAnn\tAU2\tSTOP\t2.37\n",
    "p1.txt": "AU2\t\t00:00:01.150\t00:00:02.370\tboth\nwords\t\t00:00:00.100\t00:00:00.900\thello\n",
    "every_time.txt": "AU2\t01\t00:00:01.150\t1.15\t1150\t00:00:02.370\t2.37\t2370\t00:00:01.220\t1.22\t1220\tL\n",
    "milliseconds.txt": "AU2\t01\t1150\t2370\t1220\t\tp1.eaf\n",
    "columns.txt": "Begin Time - ss.msec\tEnd Time - ss.msec\twords\tAU2\n1.15\t2.37\t\tboth\n3.0\t3.5\thi\t\n",
}


@pytest.mark.parametrize("name", EXPORTS)
def test_the_text_exports_of_boris_and_elan(tmp_path, name):
    (tmp_path / name).write_text(EXPORTS[name])
    found = agree(tmp_path / name, table(tmp_path / "b.csv", [("p1", "AU2", 1.15, 2.37)]), duration=4)
    assert found[["action", "matched", "kappa", "start_error", "end_error"]].to_numpy().tolist() == [
        ["AU2", 1, 1, 0, 0]
    ]


def test_an_action_that_one_coder_never_marked_in_a_recording_is_a_disagreement(tmp_path):
    for coder, in_second in (("a", [("p2", "AU9", 1, 2)]), ("b", [])):
        (tmp_path / coder).mkdir()
        elan(tmp_path / coder / "p1.eaf", [("p1", "AU9", 1, 2)])
        elan(tmp_path / coder / "p2.eaf", in_second, ["AU12"])
    row = agree(tmp_path / "a", tmp_path / "b", duration=5).iloc[0]
    assert row[["recordings", "events_a", "matched"]].tolist() == [2, 2, 1]
    assert row["kappa"] < 0.7
