from itertools import islice

import numpy as np
import pytest
from matplotlib.backend_bases import MouseEvent
from media import write_video

from brow_lib import track
from brow_lib.core.points import TEN_POINTS
from brow_lib.core.settings import TrackSettings
from brow_lib.io.video import Footage
from brow_lib.tracking.point_editor import PointEditor


@pytest.fixture(scope="module")
def pictures(smile_clip):
    return [frame.rgb() for frame in islice(Footage(smile_clip, TrackSettings()), 5)]


def move(editor, number, shift):
    editor.canvas.draw()
    for place in (editor.points[number] + 1, editor.points[number] + shift):
        click = MouseEvent("button_press_event", editor.canvas, *editor.axes.transData.transform(place), button=1)
        editor.canvas.callbacks.process(click.name, click)


def first_points(followed):
    return followed[followed.tracked].select(TEN_POINTS)[0]


def test_it_starts_from_the_trackers_points_and_keeps_what_was_saved(tmp_path, pictures):
    video = write_video(tmp_path / "face.mp4", pictures)
    expected = first_points(track(video))
    editor = PointEditor(video, tmp_path / "points")
    assert editor.points == pytest.approx(expected, abs=0.01)
    assert not editor.path.exists()
    assert [" ".join(text.get_text().split()) for text in editor.axes.texts] == [
        name.replace("_", " ") for name in TEN_POINTS
    ]

    move(editor, 2, (0, -4))
    move(again := PointEditor(video, tmp_path / "points"), 8, (3, 0))
    expected[[2, 8]] += (0, -4), (3, 0)
    assert first_points(track(video, init=again.path)) == pytest.approx(expected, abs=0.3)


def test_a_move_that_would_be_refused_is_not_saved(tmp_path, pictures):
    editor = PointEditor(write_video(tmp_path / "face.mp4", pictures), tmp_path / "points")
    move(editor, 0, (2, 2))
    saved, points = editor.path.read_bytes(), editor.points.copy()
    move(editor, 1, points[9] - points[1])
    assert editor.axes.get_title().startswith("Not saved")
    assert editor.path.read_bytes() == saved
    assert np.array_equal(editor.points, points)


def test_a_video_that_starts_dark_is_edited_at_its_first_face_in_a_file_of_its_own(tmp_path, pictures):
    (tmp_path / "other").mkdir()
    plain = write_video(tmp_path / "other/face.mp4", pictures)
    late = write_video(tmp_path / "face.mp4", [np.zeros_like(pictures[0])] * 40 + pictures * 3)
    editor = PointEditor(late, tmp_path)
    move(editor, 2, (0, -4))
    assert first_points(track(late, init=editor.path)) == pytest.approx(editor.points, abs=0.3)
    assert PointEditor(plain, tmp_path).path != editor.path
