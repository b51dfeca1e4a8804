import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from media import write_video
from training.footage import turning_head
from training.gabor import train_models

from brow_lib import analyze, track
from brow_lib.core.errors import InputError
from brow_lib.core.points import TEN_POINTS, mean_shape
from brow_lib.core.settings import TRACKERS, TrackSettings
from brow_lib.core.tracks import gaps
from brow_lib.io.frames import Frame
from brow_lib.io.points_files import TEN_COLUMNS
from brow_lib.papers.valstar2006.registration import register
from brow_lib.simulate.tracks import pulse
from brow_lib.tool.cli import main
from brow_lib.tracking.classic.gabor import locate_points
from brow_lib.tracking.classic.particles import shape_log_prior
from brow_lib.tracking.finding import face_box, find_faces
from brow_lib.tracking.footage import follow_as_set

both_trackers = pytest.mark.parametrize("tracker", ["particles", "cylinder"])


def follow(pictures, **settings):
    frames = (Frame.from_rgb(number, number / 30, picture) for number, picture in enumerate(pictures))
    return follow_as_set(frames, TrackSettings(**settings))


@both_trackers
@pytest.mark.parametrize("motion", [{"raise": 0.1}, {"draw": 0.04, "lower": 0.03}], ids=["raise", "frown"])
def test_known_motion_is_followed(people, tracker, motion):
    times, shares = np.arange(30) / 30, []
    for face in people[::3]:
        frames = face.frames(times, {name: size * pulse(times, 0.2, 0.6, 2, 3) for name, size in motion.items()})
        brows = follow_as_set(frames, TrackSettings(tracker=tracker)).points[:, 1:3]
        true = sum(size * face.displacement(name, brows[0]) for name, size in motion.items())
        shares.append(((brows[-8:].mean(axis=0) - brows[0]) * true).sum() / (true**2).sum())
    assert shares == pytest.approx(np.ones(len(shares)), abs=0.2)


@both_trackers
def test_dimming_and_a_jump_move_no_point_on_the_face(sample_face, tracker):
    pictures = [(sample_face.photo * gain).astype(np.uint8) for gain in np.linspace(1, 0.5, 20)]
    points = follow([*pictures, *[np.roll(pictures[-1], 35, axis=1)] * 5], tracker=tracker).points
    assert np.isfinite(points).all()
    assert points[-1] == pytest.approx(points[0] + (35, 0), abs=1.5)


@both_trackers
@pytest.mark.parametrize("covered", [np.s_[:, :], np.s_[80:180, 50:270]])
def test_a_hidden_face_is_a_gap_and_is_found_again_elsewhere(sample_face, tracker, covered):
    hidden = sample_face.photo.copy()
    hidden[covered] = 20
    followed = follow(
        [sample_face.photo] * 10 + [hidden] * 10 + [np.roll(sample_face.photo, 20, axis=1)] * 10, tracker=tracker
    )
    assert not followed.tracked[10:20].any()
    assert len(gaps(followed)) == 1
    assert not followed.confidence[10:20].any()
    assert followed.points[-1] == pytest.approx(followed.points[0] + (20, 0), abs=1.5)


@both_trackers
@pytest.mark.slow
def test_they_stay_on_a_moving_head(shared, tracker):
    path = shared / "clips/brow_raises_and_head_motion.mp4"
    own, default = (track(path, tracker=name, start=18, end=43) for name in (tracker, "flow"))
    seen = default.tracked  # the video stalls once
    apart = np.linalg.norm(own.points - default.points[:, :10], axis=2)[seen]
    assert seen.mean() > 0.98
    assert own.tracked[seen].all()
    assert (apart.mean(axis=1) < 0.15 * np.linalg.norm(own.points[seen, 4] - own.points[seen, 5], axis=1)).all()


def test_particles_are_seeded(smile_clip):
    assert np.array_equal(*(track(smile_clip, tracker="particles", end=0.5).points for _ in range(2)))


def test_the_shape_prior_allows_a_raise_and_a_turn_but_no_stray_point():
    raised, turned, stray = np.zeros((3, 10, 2))
    raised[:4, 1], turned[:, 0], stray[4, 1] = -6, 20 * mean_shape(TEN_POINTS)[:, 2], -6
    likely, also_likely, unlikely = shape_log_prior(np.array([raised, turned, stray]))
    assert min(likely, also_likely) > -2
    assert unlikely < -5


@pytest.mark.slow
def test_the_cylinder_recovers_a_known_pose(people):
    times = np.arange(120) / 30
    swing = np.sin(np.pi * times)
    angles = np.column_stack([30 * swing * (times < 2), 30 * swing * (times >= 2), 10 * swing])
    errors = []
    for face in people[:2]:
        followed = follow_as_set(turning_head(face.photo, times, angles), TrackSettings(tracker="cylinder"))
        found = np.column_stack([followed.signals[name] for name in ("yaw", "pitch", "roll")])
        errors.append(np.abs(found - found[0] - angles).mean(axis=0))
    assert np.mean(errors, axis=0).max() < (3 if len(errors) > 1 else 4)  # one face varies more than a mean


def test_the_stabilised_view_replaces_t1_also_from_a_points_file(tmp_path, smile_clip):
    assert main(["track", str(smile_clip), "--tracker", "cylinder", "-o", str(tmp_path)]) == 0
    followed = track(tmp_path / "single_face.points.csv")
    _, stabilised = register(followed)
    _, after_t1 = register(followed.only(TEN_POINTS))
    assert np.array_equal(stabilised, register(track(smile_clip, tracker="cylinder"))[1])
    # T1 pins the eye corners; the stabilised view only steadies them.
    assert np.ptp(after_t1[:, 4:6], axis=0).max() < 1e-9 < np.ptp(stabilised[:, 4:6], axis=0).max() < 0.06


@pytest.mark.slow
def test_gabor_detector_learns_points_that_hold_for_other_people(faces):
    frames = [Frame.from_rgb(0, 0, face.photo) for face in faces]
    photos = [
        (frame, face_box(frame, find_faces(frame)[0].window), face.points)
        for frame, face in zip(frames, faces, strict=True)
    ]
    models = train_models(photos[:6])
    errors = [
        np.linalg.norm(locate_points(models, frame, box) - points, axis=1) / face.eye_distance
        for (frame, box, points), face in zip(photos[6:], faces[6:], strict=True)
    ]
    assert (np.array(errors) < 0.1).mean() > 0.85


def test_shipped_gabor_detector(smile_clip):
    assert pd.read_csv(ROOT / "data/trackers/detectors.csv", index_col="point").loc["P1-P8", "gabor"] >= 0.93
    gabor, mesh = (track(smile_clip, detector=name, end=0.1).points[0, 4:10] for name in ("gabor", "mesh"))
    assert 0 < np.abs(gabor - mesh).max() < 0.25 * np.linalg.norm(mesh[0] - mesh[1])


def test_the_gabor_detector_finds_a_small_face_s_points(faces):
    small = faces[0].photo[::2, ::2].copy()
    assert follow([small], detector="gabor").points[0, :10] == pytest.approx(faces[0].points / 2, abs=4)


def save_points(path, points):
    pd.DataFrame([points.ravel()], columns=TEN_COLUMNS).to_csv(path, index=False)
    return path


@pytest.mark.parametrize("tracker", TRACKERS)
def test_given_points_are_the_first_points(tmp_path, smile_clip, tracker):
    moved = track(smile_clip, end=0.1).points[0, :10] + np.random.default_rng(0).uniform(-3, 3, (10, 2))
    settings = {"tracker": tracker, "init": save_points(tmp_path / "first.csv", moved)}
    assert track(smile_clip, end=0.2, **settings).points[0, :10] == pytest.approx(moved, abs=0.05)
    assert analyze(smile_clip, **settings).events["action"].tolist().count("AU12") == 1


def test_given_points_choose_their_face_and_must_lie_on_it(tmp_path, sample_face):
    picture = np.hstack([sample_face.photo] * 2)
    video = write_video(tmp_path / "two.mp4", [picture] * 3)
    for shift in np.array([(0, 0), (320, 0)]):
        followed = track(video, init=str(save_points(tmp_path / "first.csv", sample_face.points + shift)))
        assert followed.points[-1, :10] == pytest.approx(sample_face.points + shift, abs=1)
    with pytest.raises(InputError, match=r"swapped\.csv puts \w+_brow_outer far from"):
        track(video, init=save_points(tmp_path / "swapped.csv", sample_face.points[[3, 2, 1, 0, 5, 4, 7, 6, 9, 8]]))
