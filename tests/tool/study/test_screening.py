"""Picks and exclusions are a person's work: they hold until something explicit overrules them, and move no marks."""

import json
from functools import partial

import pandas as pd
import pytest
from studies import add_frown, brow, contents, pair, raises, starts, table

import brow_lib
from brow_lib.core.errors import InputError
from brow_lib.core.parallel import run_each
from brow_lib.tool.events import Event
from brow_lib.tool.study.editing import change_marks, read_marks
from brow_lib.tool.study.screening import pick_face, set_exclusion
from brow_lib.tool.study.store import Study

ONE_BY_ONE = partial(run_each, jobs=1)
SHEET = "path,subject,group\npair.csv,anna,control\np01.csv,cleo,patient\n"


@pytest.fixture
def out(tmp_path):
    """In pair.csv, face 1 raises the brows at 1 s. Face 2, who is followed by default, does so at 2 s."""
    pair(tmp_path / "pair.csv")
    raises(tmp_path / "p01.csv")
    return tmp_path / "out"


def plainly(out, *options):
    return brow("analyze", out.parent / "pair.csv", out.parent / "p01.csv", "-o", out, *options)


def by_sheet(out, text=SHEET, *options):
    (out.parent / "sheet.csv").write_text(text)
    return brow("analyze", "--manifest", out.parent / "sheet.csv", "-o", out, *options)


def pick(out, number, name="pair"):
    study = Study(out)
    record = study.records[name]
    pick_face(study, record, number, record.faces[0].number, ONE_BY_ONE)


def exclude(out, reason, name="p01"):
    study = Study(out)
    set_exclusion(study, study.records[name], reason, ONE_BY_ONE)


def followed(out):
    rows = table(out, "recordings")
    return rows[rows["recording"].str.startswith("pair")]["face"].tolist()


def row_of(out, name):
    return table(out, "recordings").set_index("recording").loc[name]


def methods(out):
    return json.loads((out / "run.json").read_text())["methods"]


def mark(out, start, coder=None):
    study = Study(out)
    [face] = study.records["pair"].faces
    change_marks(study, face, add=[Event("AU4", start, start + 0.3)], check=[("", start, start + 0.5)], coder=coder)
    study.refresh()


def work(out, coder=None):
    """The starts of the frowns, and of the checked time."""
    study = Study(out)
    marks = read_marks(study, study.records["pair"].faces[0], coder)
    frowns = [one.start for one in marks.marks if one.action == "AU4"]
    return frowns, sorted({start for _, start, _ in marks.checked.passages})


def rewrite_pair(out, change):
    change(pd.read_csv(out.parent / "pair.csv")).to_csv(out.parent / "pair.csv", index=False)


def one_after_the_other(rows):
    return rows[(rows["timestamp"] < 1.7) == (rows["face_id"] == 0)]


def swapped(rows):
    shift = rows["face_id"].map({0: 1400, 1: 0})
    return rows.assign(**{name: rows[name] + shift for name in rows if name.startswith("x_")})


@pytest.mark.parametrize("analyse", [plainly, by_sheet])
def test_a_pick_replaces_the_face_and_survives_the_same_command(out, analyse):
    analyse(out)
    assert followed(out) == [2]
    pick(out, 1)
    assert starts(out, "AU1", "pair") == [1]
    assert analyse(out) == 0
    assert followed(out) == [1]
    assert analyse(out, *([SHEET] if analyse is by_sheet else []), "--mirrored") == 0
    assert starts(out, "AU1", "pair") == [1]
    assert "In 1 recording, a coder chose which face to follow." in methods(out)


def test_the_sheets_cells_go_to_the_picked_face(out):
    by_sheet(out)
    pick(out, 1)
    assert row_of(out, "pair")[["face", "subject", "group"]].tolist() == [1, "anna", "control"]


@pytest.mark.parametrize("coder", [None, "AB"])
@pytest.mark.parametrize("are_together", [True, False])
def test_each_face_keeps_its_own_marks_and_checked_time(out, coder, are_together):
    if not are_together:  # their signatures then have no time in common
        rewrite_pair(out, one_after_the_other)
    plainly(out)
    [first] = followed(out)
    mark(out, 0.2, coder)
    pick(out, 3 - first)
    assert work(out, coder) == ([], [])
    mark(out, 3, coder)
    pick(out, first)
    assert work(out, coder) == ([0.2], [0.2])
    pick(out, 3 - first)
    assert work(out, coder) == ([3], [3])


def test_the_reviews_edits_of_one_face_are_not_replayed_on_the_others_elan_file(out):
    plainly(out)
    add_frown(out / "pair.eaf", 0.2)
    pick(out, 1)
    mark(out, 3)
    pick(out, 2)
    assert work(out) == ([0.2], [])


def test_a_later_face_option_wins(out, capsys):
    plainly(out)
    pick(out, 1)
    assert brow("analyze", out.parent / "pair.csv", "-o", out, "--face", 2) == 0
    assert followed(out) == [2]
    assert "overrules the review's pick of face 1" in capsys.readouterr().err


def test_a_face_that_an_option_gave_can_be_replaced_even_under_a_sheet(out):
    by_sheet(out, "path,subject\npair.csv,anna\n", "--face", 2)
    pick(out, 1)
    assert by_sheet(out, "path,subject\npair.csv,anna\n") == 0
    assert followed(out) == [1]


def test_following_everyone_leaves_the_subject_with_the_picked_face(out):
    by_sheet(out)
    pick(out, 1)
    brow("analyze", out.parent / "pair.csv", "-o", out, "--face", "all")
    assert table(out, "recordings").query("subject == 'anna'")["face"].tolist() == [1]


@pytest.mark.parametrize(("lines", "faces"), [("anna,2", [2]), ("anna,1", [1]), ("ben,1\npair.csv,anna,2", [1, 2])])
def test_a_sheets_face_wins_and_is_not_changed_in_the_review(out, lines, faces):
    by_sheet(out)
    pick(out, 1)
    assert by_sheet(out, f"path,subject,face\npair.csv,{lines}\n") == 0
    assert followed(out) == faces
    with pytest.raises(InputError, match=r"line 2 of .*sheet.csv states its `face`. Change the sheet"):
        pick(out, 3)


@pytest.mark.parametrize(("number", "cause"), [(3, "but 2 found"), (2, "followed already"), (0, "from 1")])
def test_a_pick_that_fails_changes_nothing(out, number, cause):
    by_sheet(out)
    before = contents(out), contents(out / "brow-records/pair.record")
    with pytest.raises(InputError, match=cause):
        pick(out, number)
    assert (contents(out), contents(out / "brow-records/pair.record")) == before


def test_a_pick_needs_the_recording_itself(out):
    plainly(out)
    rewrite_pair(out, swapped)
    with pytest.raises(InputError, match="is now another file"):
        pick(out, 1)


def test_a_pick_does_not_move_to_someone_else_in_a_new_file(out, capsys):
    by_sheet(out)
    pick(out, 1)
    rewrite_pair(out, swapped)
    before = contents(out)
    assert by_sheet(out) == 1
    assert "face 1 was picked in the review" in capsys.readouterr().err
    assert contents(out) == before


def test_a_pick_holds_in_a_range_only_where_it_is_surely_the_same_person(out, capsys):
    plainly(out)
    pick(out, 1)
    assert plainly(out, "--end", 1.9) == 0
    assert followed(out) == [1]
    assert plainly(out, "--start", 2.5) == 1
    assert "Say whom to follow" in capsys.readouterr().err


def test_the_passages_of_a_split_recording_keep_its_pick_and_exclusion(out):
    by_sheet(out, "path\npair.csv\np01.csv\n")
    pick(out, 1)
    exclude(out, "asleep")
    assert by_sheet(out, "path,start,end\npair.csv,0,2\npair.csv,2,4\np01.csv,0,4\np01.csv,4,8\n") == 0
    assert followed(out) == [1, 1]
    assert table(out, "recordings")["status"].tolist().count("excluded") == 2


@pytest.mark.parametrize("analyse", [plainly, by_sheet])
def test_an_exclusion_is_listed_and_counted_and_survives_the_same_command(out, analyse):
    analyse(out)
    exclude(out, "wore a mask")
    for _ in range(2):
        assert row_of(out, "p01")[["status", "message"]].tolist() == ["excluded", "wore a mask"]
        assert set(table(out, "events")["recording"]) == {"pair"}
        assert set(table(out, "summary")["recording"]) == {"pair"}
        assert "A coder excluded 1 further face (wore a mask: 1)." in methods(out)
        assert analyse(out) == 0


def test_taking_an_exclusion_back_restores_every_file_without_the_recording(out):
    by_sheet(out)
    add_frown(out / "p01.eaf")
    by_sheet(out)
    before = contents(out)
    (out.parent / "p01.csv").unlink()
    exclude(out, "wore a mask")
    exclude(out, "")
    assert contents(out) == before


def test_an_excluded_recording_has_no_part_in_its_persons_baseline(out):
    raises(out.parent / "p02.csv", [2], seed=1)
    by_sheet(out, "path,subject\np01.csv,cleo\np02.csv,cleo\n")
    shared = Study(out).face("p02").shared_baseline
    exclude(out, "someone else")
    assert Study(out).face("p02").shared_baseline is None
    exclude(out, "")
    assert Study(out).face("p02").shared_baseline == shared


def test_a_failed_recording_can_be_excluded_and_brought_back(out):
    (out.parent / "p01.csv").write_text("nothing\n")
    assert plainly(out) == 1
    exclude(out, "camera failed")
    assert plainly(out) == 0
    exclude(out, "")
    assert row_of(out, "p01")["status"] == "failed"
    assert "Run `brow analyze`" in row_of(out, "p01")["message"]


@pytest.mark.parametrize(("cell", "status", "reason"), [("no", "ok", "blurred"), ("withdrew", "excluded", "")])
def test_a_sheets_exclude_wins_and_is_not_changed_in_the_review(out, cell, status, reason):
    by_sheet(out, "path,exclude\np01.csv,NA\n")
    exclude(out, "wore a mask")
    by_sheet(out, f"path,exclude\np01.csv,{cell}\n")
    assert row_of(out, "p01")["status"] == status
    assert "wore a mask" not in (out / "recordings.csv").read_text()
    with pytest.raises(InputError, match=r"states its `exclude`. Change the sheet"):
        exclude(out, reason)


def test_a_study_that_was_stored_before_picks_and_ratings_opens_whole(out):
    by_sheet(out, "path,quality\np01.csv,grainy\npair.csv,sharp\n")
    for file in (out / "brow-records").glob("*/record.json"):
        record = json.loads(file.read_text())
        del record["row"]["exclusion"]
        for wish in [*record["row"]["wishes"], *(face["wish"] for face in record["faces"])]:
            del wish["pick"], wish["is_face_left_open"]
        file.write_text(json.dumps(record))
    for file in (out / "brow-records").glob("*/*.results.json"):
        results = json.loads(file.read_text())
        for name in ("faces", "eye_distance", "frontal_share", "picture_rate"):
            del results["row"][name]
        results["row"]["quality"] = results["row"].pop("sheet_quality")
        del results["faces"]
        file.write_text(json.dumps(results))

    rows = Study(out).tables().recordings
    assert rows["status"].tolist() == ["ok", "ok"]
    assert rows["quality"].tolist() == ["", ""]
    assert rows["sheet_quality"].tolist() == ["grainy", "sharp"]
    assert "rated the footage" not in brow_lib.analyze(output=out, jobs=1).methods
    pick(out, 1)
    assert followed(out) == [1]
