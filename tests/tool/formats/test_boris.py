"""BORIS's aggregated and tabular events."""

import pytest

from brow_lib import agree
from brow_lib.core.errors import InputError
from brow_lib.tool.formats.marks import read_marked_rows

AGGREGATED = ("Behavior type,Start (s),Stop (s)", ["B,STATE,1.5,3", "E,STATE,6,7.25"])
TABULAR = ("Behavior type,Time", ["B,START,1.5", "B,STOP,3", "E,START,6", "E,STOP,7.25"])
FROWNS = [["s1", "AU4", 1.5, 3, 2], ["s1", "AU4", 6, 7.25, 5]]


def export(folder, kind, rows=None, offset=0, media="60.000", variable=("Group", "x")):
    columns, usual_rows = kind
    name, value = variable
    header = f"Observation id,Time offset (s),Coding duration,Media duration (s),{name},Subject,Behavior,Modifier #1"
    lines = [f"s1,{offset},5.75,{media},{value},Ann,AU4,{row}" for row in rows or usual_rows]
    path = folder / "boris.csv"
    path.write_text("\n".join([f"{header},{columns}", *lines]))
    return path


def marks(path):
    return read_marked_rows(path, str)[["recording", "action", "start", "end", "intensity"]].to_numpy().tolist()


@pytest.mark.parametrize("kind", [AGGREGATED, TABULAR])
@pytest.mark.parametrize("offset", [1.1, -2])
def test_the_time_offset_is_taken_off(tmp_path, kind, offset):
    starts = [start for _, _, start, _, _ in marks(export(tmp_path, kind, offset=offset))]
    assert starts == pytest.approx([1.5 - offset, 6 - offset])


def test_older_versions_give_the_offset_above_the_header(tmp_path):
    path = tmp_path / "s1.csv"
    path.write_text(
        "Observation id,s1,,,,\n,,,,,\nTime offset (s),10,,,,\n,,,,,\nTime,Total length,Subject,Behavior,Modifier 1,"
        "Status\n11.5,60,,AU4,B,START\n13,60,,AU4,B,STOP\n"
    )
    assert marks(path) == FROWNS[:1]
    assert read_marked_rows(path, str)["length"].tolist() == [60]


@pytest.mark.parametrize("kind", [AGGREGATED, TABULAR])
@pytest.mark.parametrize(("media", "seconds"), [("60.000", 60), ("60.000|45.000", 60), ("60.0;30.0", 90), ("NA", 7.25)])
def test_the_recording_is_as_long_as_its_video(tmp_path, kind, media, seconds):
    path = export(tmp_path, kind, media=media)
    assert agree(path, path)["seconds"].tolist() == [seconds]


@pytest.mark.parametrize("kind", [AGGREGATED, TABULAR])
@pytest.mark.parametrize(
    "name", ["Phase", "Time", "Start", "End", "Face", "Status", "Recording", "Behavior", "Modifier type", "Length"]
)
def test_an_independent_variable_may_have_any_name(tmp_path, kind, name):
    assert marks(export(tmp_path, kind, variable=(name, "D"))) == FROWNS


def test_a_stop_ends_the_start_with_its_modifiers(tmp_path):
    path = export(tmp_path, TABULAR, ["L|B,START,1", "R|D,START,2", "R|D,STOP,3", "L|B,STOP,4"])
    assert marks(path) == [["s1", "AU4", 1, 4, 2], ["s1", "AU4", 2, 3, 4]]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["B,START,1", "B,STOP,2", "B,START,3"], "line 4: this START has no STOP"),
        (["B,STOP,1", "B,START,2", "B,STOP,3"], "line 2: this STOP has no START"),
        (["B,START,1", "B,STOP,1"], "line 3: this STOP is no later"),
        (["B,STATE,1"], "line 2: it is neither"),
    ],
)
def test_half_an_event_is_refused(tmp_path, rows, cause):
    with pytest.raises(InputError, match=f"{cause}.*aggregated events"):
        marks(export(tmp_path, TABULAR, rows))


@pytest.mark.parametrize(
    ("kind", "rows"), [(AGGREGATED, [",POINT,2,2", ",POINT,7,7"]), (TABULAR, [",POINT,2", ",POINT,7"])]
)
def test_points_are_matched_and_have_no_kappa(tmp_path, kind, rows):
    spans = tmp_path / "spans.csv"
    spans.write_text("recording,action,start,end\ns1,AU4,1.5,3\ns1,AU4,6,7.25\n")
    points = export(tmp_path, kind, rows)
    for found in (agree(spans, points), agree(points, spans)):
        assert found["f1"].tolist() == [1]
        assert found["kappa"].isna().all()
