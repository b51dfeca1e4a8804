import tracemalloc

import numpy as np
import pandas as pd
import pytest
from faces import RAISE, face, landmark_table, openface_table

from brow_lib import track
from brow_lib.core.errors import InputError
from brow_lib.core.points import LANDMARKS_68, MESH_VERTICES
from brow_lib.io.manifests import check_trainable, read_manifest
from brow_lib.io.packed_tracks import read_packed, write_packed
from brow_lib.io.points_files import write_points
from brow_lib.io.track_columns import track_columns
from brow_lib.tool.actions.measuring import measure


def saved(tmp_path, table, **how):
    table.to_csv(tmp_path / "table.csv", index=False, **how)
    return tmp_path / "table.csv"


def assert_has_the_raise(found):
    events = measure(found).events
    assert sorted(events["action"]) == ["AU1", "AU2"]
    assert events[["start", "end"]].to_numpy() == pytest.approx(np.array([[1, 2.8]] * 2), abs=0.08)
    assert events["amplitude"].tolist() == pytest.approx([0.1, 0.1], abs=0.005)


def as_spreadsheet(text):
    header, *rows = text.replace(",", ";").replace(".", ",").splitlines()
    return "\r\n".join(
        ["Study 2, draft;;", ";;", header.replace("time", "Time (s)"), *rows[:5], ";;", *rows[5:], ";;", ""]
    )


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: as_spreadsheet(text).encode("utf-8-sig"),
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: "\n".join(
            '"' + line.replace(",", '","').replace(".", ",") + '"' for line in text.splitlines()
        ).encode(),
        lambda text: "\r".join([text.splitlines()[0], *text.splitlines()[:0:-1]]).encode(),
    ],
    ids=["spreadsheet", "unicode text", "quoted decimal commas", "old Mac, sorted backwards"],
)
def test_a_resaved_points_file_reads_the_same(tmp_path, resave):
    original = face([RAISE])
    write_points(original, tmp_path / "a.csv")
    (tmp_path / "b.csv").write_bytes(resave((tmp_path / "a.csv").read_text()))
    again = track(tmp_path / "b.csv")
    assert np.array_equal(again.points, original.points)
    assert np.array_equal(again.times, original.times)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda table: table.drop(columns="left_nostril_y"), "lacks left_nostril_y"),
        (lambda table: table.iloc[:0], "no rows"),
        (lambda table: table.assign(time=table["time"] * 1000), "not seconds.*--fps"),
        (lambda table: table.assign(time=table["time"].mask(table.index == 3, 0)), "line 5 repeats the time 0"),
        (lambda table: table.assign(time=table["time"].mask(table.index == 3, 1.7e9)), "line 5 is at 1700000000 s"),
        (lambda table: table.astype(object).mask(table == table.iloc[7, 4], "oops"), "'oops', which is not a number"),
        (lambda table: table.reindex(columns=[*table, *range(10_000)]).iloc[:2], "limit is 10,000"),
        (lambda table: table[["frame", "time"]], "no header found"),
    ],
)
def test_an_unusable_points_file_names_its_cause(tmp_path, spoil, cause):
    with pytest.raises(InputError, match=cause):
        track(saved(tmp_path, spoil(pd.DataFrame(track_columns(face())))))


def test_decimal_commas_between_commas_are_refused(tmp_path):
    path = saved(tmp_path, openface_table())
    path.write_text(path.read_text().replace(".", ","))
    with pytest.raises(InputError, match="line 2 has more cells"):
        track(path)


@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize("quote", ['"', ""])
def test_row_names_as_r_writes_them(tmp_path, separator, quote):
    original = face([RAISE])
    table = pd.DataFrame(track_columns(original))
    names = '"' if separator == " " else quote
    header = separator.join(f"{names}{name}{names}" for name in table)
    rows = table.to_csv(sep=separator, header=False, index=False).splitlines()
    lines = [header, *(f"{quote}{number}{quote}{separator}{row}" for number, row in enumerate(rows, 1))]
    (tmp_path / "r.txt").write_text("\n".join(lines))
    again = track(tmp_path / "r.txt")
    assert np.array_equal(again.points, original.points)
    assert np.array_equal(again.times, original.times)


def test_a_decimal_comma_after_the_frame_is_no_row_name(tmp_path):
    columns = track_columns(face())
    table = pd.DataFrame(columns).astype({name: int for name in columns if name != "time"})
    (tmp_path / "a.csv").write_text(table.to_csv(index=False).replace(".", ","))
    with pytest.raises(InputError, match="line 2 has more cells"):
        track(tmp_path / "a.csv")


@pytest.mark.parametrize(("name", "encoding"), [("粉滇虹丛", "utf-8"), ("粉滇虹丛", "utf-16"), ("Zoë", "cp1252")])
def test_names_in_a_manifest_keep_their_letters(tmp_path, name, encoding):
    subjects = [*(f"s{number}" for number in range(7)), name]
    (tmp_path / "clips").mkdir()
    for number in range(8):
        (tmp_path / f"clips/p{number}.mp4").touch()
    rows = [f"clips/p{number}.mp4,{subject},posed\n" for number, subject in enumerate(subjects)]
    (tmp_path / "m.csv").write_text("".join(["path,subject,label\n", *rows]), encoding)
    assert read_manifest(tmp_path / "m.csv")["subject"].tolist() == subjects


def test_a_workbook_is_named_as_no_text_table(tmp_path):
    (tmp_path / "a.xlsx").write_bytes(b"PK\x03\x04\x14\x00\x06\x00\x08\x00")
    with pytest.raises(InputError, match="Save it as CSV"):
        track(tmp_path / "a.xlsx")


@pytest.mark.parametrize(("write", "name"), [(write_points, "a.csv"), (write_packed, "a.track.npz")])
def test_a_track_too_long_to_hold_is_the_same_from_its_temporary_file(tmp_path, monkeypatch, write, name):
    monkeypatch.setattr("brow_lib.core.tracks._HELD_BYTES", 1000)
    write(original := face([RAISE], 150), tmp_path / name)
    tracemalloc.start()
    again = track(tmp_path / name)
    held = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*spilling.py")]).statistics("filename")
    tracemalloc.stop()
    assert sum(own.size for own in held) < original.points.nbytes / 10
    assert np.array_equal(again[100:].points, original.points[100:])
    assert_has_the_raise(again)


def test_packing_loses_nothing(tmp_path):
    original = face([RAISE], 150)
    write_packed(original, tmp_path / "a.track.npz")
    again = read_packed(tmp_path / "a.track.npz")
    assert np.array_equal(again.points, original.points)
    assert np.array_equal(again.times, original.times)


@pytest.mark.parametrize("dropped", ["nothing", "face_id", "^[xy]_", "^[XYZ]_"])
@pytest.mark.parametrize("space", ["", " "])
def test_openface(tmp_path, dropped, space):
    table = openface_table()
    found = track(saved(tmp_path, table.loc[:, ~table.columns.str.contains(dropped)].add_prefix(space)))
    assert found.frames[0] == 0
    assert found.select(["right_brow_outer"])[0, 0, 0] < found.select(["left_brow_outer"])[0, 0, 0]
    assert (found.depth is None) == (dropped == "^[XYZ]_")
    assert_has_the_raise(found)


@pytest.mark.parametrize("case", [str.upper, str.lower, str.swapcase])
@pytest.mark.parametrize("dropped", ["nothing", "^[xy]_", "^[XYZ]_"])
def test_a_header_whose_case_was_changed_reads_the_same(tmp_path, case, dropped):
    table = openface_table().iloc[:5]
    table = table.loc[:, ~table.columns.str.contains(dropped)]
    original, changed = (track(saved(tmp_path, own)) for own in (table, table.rename(columns=case)))
    assert np.array_equal(changed.points, original.points)
    assert (changed.depth is None) == (original.depth is None)


def test_openface_rows_without_confidence_are_missing(tmp_path):
    table = openface_table()
    table.loc[100:104, "success"], table.loc[105:109, "confidence"] = 0, 0.69
    table.loc[100:109, ["y_21", "y_22"]] -= 30
    found = track(saved(tmp_path, table))
    assert np.flatnonzero(~found.tracked).tolist() == list(range(100, 110))
    assert_has_the_raise(found)


@pytest.mark.parametrize("step", [0, 0.001])
def test_openface_without_real_times_asks_for_the_rate(tmp_path, step):
    path = saved(tmp_path, openface_table().assign(timestamp=np.arange(120) * step))
    with pytest.raises(InputError, match="--fps"):
        track(path)
    assert_has_the_raise(track(path, fps=30))


@pytest.mark.parametrize(("scheme", "count"), [(LANDMARKS_68, 68), (MESH_VERTICES, 478)])
def test_py_feat_with_two_faces_in_changing_order(tmp_path, scheme, count):
    large, small = (
        landmark_table(face([RAISE], names=scheme), scheme, count),
        landmark_table(face(names=scheme), scheme, count) / 3,
    )
    rows = pd.concat([large, small]).copy()
    rows = pd.concat(
        [rows, pd.DataFrame({"frame": rows.index * 2, "approx_time": "00:00", "FaceScore": 0.99}, rows.index)], axis=1
    )
    path = saved(tmp_path, rows.sample(frac=1, random_state=0).sort_values("frame"))
    with pytest.raises(InputError, match="--fps"):
        track(path)
    assert_has_the_raise(found := track(path, fps=60))
    assert found.notes[0].startswith("2 faces were seen; face 2")
    assert measure(track(path, fps=60, face=1)).events.empty


def test_py_feats_confidence_outlasts_names_that_were_split_into_words(tmp_path):
    rows = landmark_table(face([RAISE], names=LANDMARKS_68), LANDMARKS_68, 68)
    rows = pd.concat([rows, pd.DataFrame({"frame": rows.index, "face_score": 0.8})], axis=1)
    assert track(saved(tmp_path, rows), fps=30).confidence == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("name", "frames", "last"),
    [
        ("openface/old_version", 100, 99),
        ("pyfeat/version_0_image", 1, 0),
        ("pyfeat/version_0_video", 40, 39),
        ("pyfeat/version_2", 20, 38),
    ],
)
def test_real_landmark_files(shared, name, frames, last):
    found = track(shared / f"formats/{name}.csv", fps=20)
    assert (len(found), found.times[-1], found.tracked.all()) == (frames, pytest.approx(last / 20), True)


def test_a_manifest_saved_by_a_spreadsheet(tmp_path):
    (tmp_path / "clips").mkdir()
    for name in ("007.csv", "café.csv"):
        (tmp_path / "clips" / name).touch()
    text = "My study;;;\r\nPath;Subject;Label;FPS\r\n"
    text += "clips\\007.csv;007;Deliberate;29,97\r\n;;;\r\nclips\\café.csv; NA ;genuine;\r\n"
    (tmp_path / "m.csv").write_bytes(text.encode("cp1252"))
    rows = read_manifest(tmp_path / "m.csv")
    assert rows[["recording", "subject", "label"]].to_numpy().tolist() == [
        ["007", "007", "posed"],
        ["café", "NA", "spontaneous"],
    ]
    assert rows["fps"][0] == 29.97
    assert rows["path"][1] == str(tmp_path / "clips/café.csv")


def test_every_bad_row_of_a_manifest_is_named(tmp_path):
    (tmp_path / "a.csv").touch()
    (tmp_path / "m.csv").write_text(
        "path,subject,label,start,end\na.csv,1,posed\ngone.csv,2,posed\na.csv,,fake\na.csv,3,posed,5,2\n"
    )
    with pytest.raises(InputError) as refusal:
        read_manifest(tmp_path / "m.csv")
    for fault in (
        "line 3: ",
        "gone.csv does not exist",
        "line 4: no subject",
        "'fake'",
        "line 5: the end",
        "lines 2, 4 name the same",
    ):
        assert fault in str(refusal.value)


@pytest.mark.parametrize(
    ("labels", "cause"), [(["posed"] * 8, "one class"), (["posed"] * 5 + ["spontaneous"] * 3, "too few people: 3")]
)
def test_a_manifest_that_cannot_train(labels, cause):
    with pytest.raises(InputError, match=cause):
        check_trainable(pd.DataFrame({"subject": range(8), "label": labels}), "m.csv")
