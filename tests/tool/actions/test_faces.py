"""Intensities, and faces of every age and skin."""

import numpy as np
import pandas as pd
import pytest
from faces import RAISE, face, intensity_table

import brow_lib
from brow_lib.io.frames import read_picture
from brow_lib.simulate.tracks import pulse
from brow_lib.simulate.videos import warped_face
from brow_lib.tool.actions.measuring import frame_table, measure
from brow_lib.tool.events import grade_of
from brow_lib.tracking.flow_tracker import FlowTracker
from brow_lib.tracking.people import follow_face

TIMES = np.arange(75) / 30


def warped(shared, person, action, size):
    photo = warped_face(read_picture(shared / f"london/{person}_03.jpg"))
    return measure(
        follow_face(photo.frames(TIMES, {action: size * pulse(TIMES, 0.6, 1, 1.6, 2)}), FlowTracker())
    ).events


def test_intensity_rises_through_a_real_onset_and_does_not_saturate(smile_clip):
    measured = measure(track := brow_lib.track(smile_clip))
    smile, frames = measured.events.query("action == 'AU12'").iloc[0], frame_table(track, measured)
    onset = np.interp(np.linspace(smile["start"], smile["apex_start"], 5), frames["time"], frames["AU12_intensity"])
    assert (np.diff(onset) > 0).all()
    assert onset[-1] - onset[0] > 1.5
    assert 2.5 < smile["intensity"] < 5
    assert smile["intensity"] == pytest.approx(frames["AU12_intensity"].max(), abs=0.1)


def test_points_alone_give_an_intensity_that_grows_with_the_movement():
    peaks = [measure(face([("raise", size, RAISE[2])])).events["intensity"].max() for size in (0.06, 0.1, 0.16)]
    assert 1 < peaks[0] < peaks[1] < peaks[2] <= 5


@pytest.mark.parametrize(("program", "intensity"), [("openface", 3), ("py-feat", np.nan)])
def test_another_programs_intensity_is_kept_and_a_probability_is_none(tmp_path, program, intensity):
    intensity_table(program).to_csv(tmp_path / "smile.csv", index=False)
    events = brow_lib.analyze(tmp_path / "smile.csv", fps=30).events
    assert events["intensity"].item() == pytest.approx(intensity, abs=0.02, nan_ok=True)


def test_letters():
    assert [grade_of(value) for value in (0.2, 1.49, 1.5, 3.2, 5)] == ["A", "A", "B", "C", "E"]


@pytest.mark.parametrize("person", ["025", "061", "062", "096"])
def test_a_closed_smile_on_dark_skin_does_not_part_the_lips(shared, person):
    actions = set(warped(shared, person, "smile", 0.12)["action"])
    assert "AU12" in actions
    assert "AU25" not in actions


def test_a_raise_is_found_on_a_bearded_face(shared):
    assert {"AU1", "AU2"} & set(warped(shared, "092", "raise", 0.08)["action"])


def test_lines_of_age_are_no_long_frown(shared):
    frowns = measure(brow_lib.track(shared / "natural/clips/c47.mp4")).events.query("action == 'AU4'")
    assert (frowns["end"] - frowns["start"]).sum() < 4


def test_the_brows_of_infants_are_seen(shared):
    infants = pd.read_csv(shared / "faces/fairface.csv").query("age == '0-2'")["file"][:30]
    rows = brow_lib.analyze([shared / "faces/fairface" / file for file in infants], jobs=1).frames
    assert len(rows) > 20
    assert rows["AU1"].notna().mean() >= 0.9
