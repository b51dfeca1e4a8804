"""Edits made one at a time share the ELAN file with ELAN, with each other and with runs."""

from dataclasses import replace

import pympi
import pytest
from studies import add_frown, brow, in_elan, raises, starts, table

from brow_lib import BrowError
from brow_lib.tool.events import Event
from brow_lib.tool.study.coding import ConflictError
from brow_lib.tool.study.editing import change_marks, read_marks, write_coder_tables
from brow_lib.tool.study.store import Study

FROWN = Event("AU4", 7.0, 7.5, side="both")


@pytest.fixture
def study(tmp_path):
    brow("analyze", raises(tmp_path / "p01.csv"), "-o", tmp_path / "out")
    return Study(tmp_path / "out")


def marks(study, action):
    return [mark for mark in read_marks(study, study.face("p01")).marks if mark.action == action]


def change(study, remove=(), add=(), coder=None):
    return change_marks(study, study.face("p01"), remove, add, coder=coder)


def origins(study):
    study.refresh()
    return table(study.home, "events").groupby("action")["origin"].agg(list).to_dict()


def test_each_kind_of_edit_reaches_the_tables_and_can_be_undone(study):
    (first, second), outer, before = marks(study, "AU1"), marks(study, "AU2")[0], origins(study)
    edits = [
        ([first], [replace(first, origin="accepted")]),
        ([second], [replace(second, start=4.5, side="left")]),
        ([outer], []),
        ([], [FROWN]),
    ]
    for edit in edits:
        now = change(study, *edit)
    assert now.rejected == [outer]
    assert origins(study) == {"AU1": ["accepted", "changed"], "AU2": ["automatic"], "AU4": ["added"]}
    assert (4500, round(second.end * 1000), "left") in pympi.Eaf(study.home / "p01.eaf").get_annotation_data_for_tier(
        "AU1"
    )
    for (removed, added), action in zip(edits, ("AU1", "AU1", "AU2", "AU4"), strict=True):
        change(study, [mark for mark in marks(study, action) if mark.start in [new.start for new in added]], removed)
    assert origins(study) == before


def test_a_change_of_action_is_no_rejection(study):
    outer = marks(study, "AU2")[0]
    assert change(study, [outer], [replace(outer, action="AU4")]).rejected == []
    assert origins(study)["AU4"] == ["changed"]


def test_conflicting_edits_are_refused_and_others_merged(study):
    first = marks(study, "AU1")[0]
    add_frown(study.home / "p01.eaf")
    change(study, [first], [replace(first, side="left")])
    for edit in (([first], []), ([], [Event("AU4", 3.2, 3.8)])):
        with pytest.raises(ConflictError):
            change(study, *edit)
    assert origins(study)["AU4"] == ["added"]
    assert marks(study, "AU1")[0].side == "left"


def test_elan_saving_an_older_state_loses_neither_edit(study):
    with in_elan(study.home / "p01.eaf") as document:
        change(study, add=[FROWN])
        document.add_annotation("AU4", 3000, 3400, "both")
    study.refresh()
    assert starts(study.home, "AU4") == [3, 7]


def test_the_rest_of_the_file_is_left_as_it_was(study):
    first, second = marks(study, "AU1")
    with in_elan(study.home / "p01.eaf") as document:
        document.add_linguistic_type("note", "Symbolic_Association", False)
        document.add_tier("doubts", "note", "AU1")
        document.add_ref_annotation("doubts", "AU1", 1500, "a shrug?")
    change(study, [first, second], [replace(first, end=2.9)])
    with pytest.raises(BrowError, match="'doubts'"):
        change(study, marks(study, "AU1"))
    (note,) = pympi.Eaf(study.home / "p01.eaf").get_ref_annotation_data_for_tier("doubts")
    assert note[1:3] == (2900, "a shrug?")


def test_an_edit_within_a_range_keeps_the_marks_outside_it(study, tmp_path):
    change(study, add=[FROWN])
    brow("analyze", tmp_path / "p01.csv", "-o", study.home, "--end", 4)
    study.reload()
    change(study, marks(study, "AU1"))
    brow("analyze", tmp_path / "p01.csv", "-o", study.home)
    assert (starts(study.home, "AU1"), starts(study.home, "AU4")) == ([5], [7])


def test_a_second_coder_starts_empty_and_stays_apart(study):
    before = origins(study)
    assert read_marks(study, study.face("p01"), "AB").marks == []
    assert change(study, add=[FROWN], coder="AB").marks == [FROWN]
    assert origins(study) == before
    assert starts(write_coder_tables(study, "AB"), "AU4") == [7]
    with pytest.raises(BrowError, match="coder's name"):
        change(study, coder="../AB")
