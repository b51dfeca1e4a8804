import cv2
import numpy as np
import pytest
from conftest import ROOT

from brow_lib import track
from brow_lib.core.timeline import gaps
from brow_lib.io.frames import Frame
from brow_lib.io.packed import read_packed
from brow_lib.io.video import Video
from brow_lib.simulate.warps import pulse
from brow_lib.tracking.flow_tracker import FlowTracker
from brow_lib.tracking.follow import follow_face

TIMES = np.arange(60) / 30
INNER_BROWS = [1, 2]


def follow(pictures, **options):
    return follow_face(
        (Frame.from_rgb(n, n / 30, picture) for n, picture in enumerate(pictures)), FlowTracker(), **options
    )


@pytest.mark.parametrize(("action", "size"), [("raise", 0.1), ("draw", 0.04)])
def test_known_motion_is_followed_without_jitter_or_drift(people, action, size):
    shares = []
    for face in people:
        points = follow_face(
            face.frames(TIMES, {action: size * pulse(TIMES, 0.5, 0.8, 1.4, 1.8)}), FlowTracker()
        ).points
        moved = np.linalg.norm(points[30:40].mean(axis=0) - points[:15].mean(axis=0), axis=1) / face.eye_distance
        shares.append(moved[INNER_BROWS].mean() / size)
        assert np.sqrt(points[:15, :10].var(axis=0).sum(axis=1)).max() < 0.003 * face.eye_distance
        assert np.abs(points[-1, :10] - points[0, :10]).max() < 0.005 * face.eye_distance
    assert np.mean(shares) == pytest.approx(1, abs=0.1)


def test_points_start_where_the_london_set_has_them(faces):
    errors = [
        np.linalg.norm(follow([face.photo]).points[0, :10] - face.points, axis=1) / face.eye_distance for face in faces
    ]
    assert np.median(errors, axis=0).max() < 0.12


def test_a_mirrored_video_gives_the_mirrored_points(smile_clip):
    pictures = [frame.rgb() for frame in Video(smile_clip)][:30]
    original, mirrored = follow(pictures), follow(picture[:, ::-1] for picture in pictures).mirrored()
    assert np.abs(mirrored.points + np.array([pictures[0].shape[1] - 1, 0]) - original.points).mean() < 0.15
    assert mirrored.signals["yaw"] == pytest.approx(original.signals["yaw"], abs=0.7)


def test_a_frown_held_for_ten_seconds_does_not_fade(sample_face):
    times = np.arange(110) / 10
    points = follow_face(
        sample_face.frames(times, {"draw": 0.04 * pulse(times, 0.3, 0.8, 20, 21)}), FlowTracker()
    ).points
    span = points[:, 2, 0] - points[:, 1, 0]
    assert span[0] - span[-1] == pytest.approx(0.08 * sample_face.eye_distance, rel=0.1)


def test_changing_light_moves_no_point(sample_face):
    points = follow(cv2.convertScaleAbs(sample_face.photo, alpha=gain) for gain in np.linspace(1, 0.5, 30)).points
    assert np.abs(points[:, :10] - points[0, :10]).max() < 0.01 * sample_face.eye_distance


def test_a_small_face_in_a_large_frame(sample_face):
    picture = np.full((1080, 1920, 3), 90, np.uint8)
    picture[700:890, 1500:1660] = cv2.resize(sample_face.photo, (160, 190), interpolation=cv2.INTER_AREA)
    assert follow([picture] * 3).points[-1, 4:10] == pytest.approx(sample_face.points[4:] / 2 + (1500, 700), abs=4)


def pair(left, right, scale=0.8):
    """A smaller face on the left and a larger on the right; None for an empty seat."""
    picture = np.full((380, 640, 3), 200, np.uint8)
    if left:
        picture[:304, :256] = cv2.resize(left.photo, None, fx=scale, fy=scale)
    if right:
        picture[:, 320:] = right.photo
    return picture


def test_the_largest_face_is_followed_unless_another_is_picked(sample_face):
    pictures = [pair(sample_face, sample_face)] * 5
    largest, picked = follow(pictures), follow(pictures, face=1)
    assert largest.points[..., 0].min() > 320 > picked.points[..., 0].max()
    assert largest.notes[0].startswith("2 faces were seen; face 2")


def test_a_larger_face_that_enters_later_does_not_take_over(sample_face):
    followed = follow([pair(sample_face, None)] * 10 + [pair(sample_face, sample_face)] * 20)
    assert followed.tracked.all() and followed.points[..., 0].max() < 320
    assert "2 faces" in followed.notes[0]


def test_the_other_person_is_not_followed_while_the_subject_is_away(faces):
    followed = follow([pair(faces[0], faces[1])] * 15 + [pair(faces[0], None)] * 30 + [pair(faces[0], faces[1])] * 15)
    assert gaps(followed) == [pytest.approx((0.45, 1.5), abs=0.11)]
    assert np.nanmin(followed.points[..., 0]) > 320


@pytest.mark.parametrize("covered", [np.s_[:, :], np.s_[80:180, 50:270], np.s_[70:138, 50:270], np.s_[225:330, 80:240]])
def test_a_cover_makes_a_gap_and_the_points_return_to_their_places(sample_face, covered):
    hidden = sample_face.photo.copy()
    hidden[covered] = 20
    followed = follow([sample_face.photo] * 15 + [hidden] * 15 + [sample_face.photo] * 15)
    assert not followed.tracked[15:30].any() and followed.tracked[33:].all()
    assert followed.points[-1, :10] == pytest.approx(followed.points[0, :10], abs=0.5)


def test_a_cut_to_someone_else_is_a_gap(faces):
    followed = follow([faces[0].photo] * 15 + [faces[3].photo] * 15 + [faces[0].photo] * 15)
    assert not followed.tracked[15:30].any() and followed.tracked[33:].all()


def test_a_face_that_leaves_leaves_no_points_behind(sample_face):
    leaving = [
        cv2.warpAffine(sample_face.photo, np.array([[1.0, 0, 0.3 * n**2], [0, 1, 0]]), (320, 380)) for n in range(40)
    ]
    followed = follow(leaving)
    assert followed.tracked[:5].all() and not followed.tracked[-10:].any()


def test_committed_tracks_cover_the_corpus(corpus):
    tracks = [read_packed(ROOT / path) for path in corpus["path"]]
    assert len(tracks) >= 1124
    assert sum(found.tracked.sum() for found in tracks) >= 0.99 * sum(map(len, tracks))
    assert sum(path.stat().st_size for path in (ROOT / "data/pedfe/tracks").iterdir()) < 15e6


@pytest.mark.parametrize("name", ["10_ss_1", "1_rs_1", "20_fs_1", "33_fg_1"])
def test_committed_tracks_are_current(shared, name):
    """Run `make tracks` if this fails. The margins allow for other processors' rounding."""
    fresh, kept = (
        track(shared / f"pedfe/clips/{name}.avi"),
        read_packed(ROOT / f"data/pedfe/tracks/{name}.track.npz"),
    )
    assert (fresh.names, list(fresh.signals), fresh.times.tolist()) == (
        kept.names,
        list(kept.signals),
        kept.times.tolist(),
    )
    assert np.median(np.abs(fresh.points - kept.points), axis=0).max() < 0.25
    assert np.median(np.abs(fresh.points - kept.points)) < 0.05
    for signal, values in fresh.signals.items():
        assert np.median(np.abs(values - kept.signals[signal])) < (0.3 if signal in ("yaw", "pitch", "roll") else 0.01)
