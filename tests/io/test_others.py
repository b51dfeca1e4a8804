"""Tables of OpenFace, py-feat and LibreFace with several people, or with AUs and no landmarks."""

import numpy as np
import pandas as pd
import pytest
from faces import intensity_table, openface_table

from brow_lib import track
from brow_lib.core.errors import InputError
from brow_lib.core.settings import TrackSettings
from brow_lib.tracking.sources import read_tracks


def person(shift, face_id, rows=slice(None)):
    table = openface_table().filter(regex="^[^XYZ]").iloc[rows].assign(face_id=face_id)
    return table.assign(**(table.filter(regex="^x_") + shift))


def everyone(tmp_path, *tables, **settings):
    pd.concat(tables).sort_values("frame", kind="stable").to_csv(tmp_path / "table.csv", index=False)
    return read_tracks(tmp_path / "table.csv", TrackSettings(**settings))


def described(tracks):
    """Each person's number, place in hundreds of pixels from the first, and frames."""
    return [(own.face, round(np.nanmean(own.points[..., 0]) / 100 - 3.2), own.tracked.sum()) for own in tracks]


@pytest.mark.parametrize("second", [slice(60, None), slice(90, None)], ids=["at once", "after a second"])
def test_two_people_who_are_never_in_one_frame_stay_two(tmp_path, second):
    tracks = everyone(tmp_path, person(0, 0, slice(60)), person(600, 1, second))
    assert described(tracks) == [(1, 0, 60), (2, 6, 120 - second.start)]
    assert (one := track(tmp_path / "table.csv")).tracked.sum() == 60
    assert one.notes[0].startswith("2 faces")


def test_one_person_stays_one_under_a_new_number_or_in_a_new_place(tmp_path):
    parts = person(0, 0, slice(30)), person(0, 1, slice(30, 60)), person(600, 1, slice(90, None))
    assert [own.tracked.sum() for own in everyone(tmp_path, *parts)] == [90]


def test_people_keep_their_numbers_when_the_program_swaps_its_own(tmp_path):
    early, late = slice(60), slice(70, None)
    tables = person(600, 0, early), person(0, 1, early), person(600, 1, late), person(0, 0, slice(60, None))
    assert described(everyone(tmp_path, *tables)) == [(1, 0, 120), (2, 6, 110)]
    assert [own.tracked.sum() for own in everyone(tmp_path, *tables, mirrored=True)] == [120, 110]


def test_a_face_found_in_two_frames_is_no_person(tmp_path):
    assert described(everyone(tmp_path, person(0, 0), person(-300, 1, slice(2)))) == [(1, 0, 120)]


@pytest.mark.parametrize("program", ["openface", "openface3", "py-feat", "libreface"])
def test_aus_without_landmarks_are_read(tmp_path, program):
    intensity_table(program).to_csv(tmp_path / "a.csv", index=False)
    found = track(tmp_path / "a.csv", fps=30)
    assert found.source == program
    assert found.times == pytest.approx(np.arange(120) / 30, abs=1e-3)
    assert found.signals["AU12_intensity"].argmax() == 42
    assert not found.signals["AU4_intensity"].any()


def test_libreface_times_in_milliseconds(tmp_path):
    intensity_table("libreface").assign(frame_time_in_ms=np.arange(120) * 40.0).to_csv(tmp_path / "a.csv")
    assert track(tmp_path / "a.csv").times[-1] == pytest.approx(4.76)


def test_two_faces_without_landmarks(tmp_path):
    smiling, still = intensity_table("openface"), intensity_table("openface").assign(face_id=1, AU12_r=0.0)
    assert [own.signals["AU12_intensity"].max() for own in everyone(tmp_path, smiling, still)] == [3, 0]
    with pytest.raises(InputError, match="line 65 is a second face"):
        everyone(tmp_path, smiling, still.assign(face_id=0))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda table: table.filter(regex="^[^A]"), "neither landmarks .* nor AU intensities"),
        (lambda table: table.rename(columns=lambda name: name.replace("_r", "_c")), "nor AU intensities"),
        (lambda table: table.rename(columns=lambda name: name.removesuffix("_r")), "above 1"),
    ],
)
def test_a_table_that_cannot_be_used_gets_its_true_cause(tmp_path, spoil, cause):
    spoil(intensity_table("openface")).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match=cause):
        track(tmp_path / "a.csv")
