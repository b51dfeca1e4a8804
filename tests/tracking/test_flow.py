import cv2
import numpy as np
import pytest
from conftest import ROOT
from scipy.signal import find_peaks

from brow_lib import track
from brow_lib.core.parallel import run_each
from brow_lib.core.pose import undo_pose
from brow_lib.core.tracks import gaps
from brow_lib.io.frames import Frame
from brow_lib.io.packed_tracks import read_packed
from brow_lib.io.video import Video
from brow_lib.simulate.tracks import pulse
from brow_lib.simulate.videos import WarpedFace
from brow_lib.tracking.flow_tracker import FlowTracker
from brow_lib.tracking.people import follow_face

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


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("dark_frames", [0, 4])
def test_a_camera_on_its_side_or_upside_down_gives_the_same_raise(sample_face, turns, dark_frames):
    pictures = raising(sample_face)
    turned = follow(np.rot90(picture * (n >= dark_frames), turns).copy() for n, picture in enumerate(pictures))
    upright = undo_pose(turned).points[:, INNER_BROWS, 1].mean(axis=1)
    assert turned.tracked[20:].all()
    assert np.ptp(turned.signals["roll"][20:]) < 3
    assert upright[24] - upright[42] == pytest.approx(0.1, abs=0.012)


def test_a_head_that_is_shaken_fast_and_blurs_is_not_lost(sample_face):
    shifts = 60 * np.sin(2 * np.pi * 2 * TIMES) * pulse(TIMES, 0.1, 0.4, 1.5, 1.8)  # up to 25 pixels a frame
    pictures = [
        cv2.blur(np.roll(sample_face.photo, round(shift), axis=1), (1 + round(abs(step) / 2), 1))
        for shift, step in zip(shifts, np.gradient(shifts), strict=True)
    ]
    followed = follow(pictures)
    missed = followed.points[:, :10, 0] - followed.points[0, :10, 0] - shifts[:, None]
    assert followed.tracked.all()
    assert np.abs(missed).mean() < 1.5
    assert np.abs(missed[-1]).max() < 0.5


def test_laughter_with_fast_head_motion_is_followed(shared):
    assert track(shared / "natural/clips/c22.mp4", end=6.5).tracked.all()  # then the scene cuts


def raising(face):
    return [frame.rgb() for frame in face.frames(TIMES, {"raise": 0.1 * pulse(TIMES, 0.9, 1.2, 1.6, 1.9)})]


def raise_in(followed, face):
    return (followed.points[24, INNER_BROWS, 1] - followed.points[42, INNER_BROWS, 1]).mean() / face.eye_distance


@pytest.mark.parametrize("when", [np.s_[:10], np.s_[10:], np.s_[:]], ids=["at first", "later", "throughout"])
def test_the_brows_are_followed_while_the_mouth_is_covered(sample_face, when):
    pictures = raising(sample_face)
    for picture in pictures[when]:
        picture[222:330, 110:210] = 24
    followed = follow(pictures)
    assert followed.tracked.all()
    assert raise_in(followed, sample_face) == pytest.approx(0.1, abs=0.01)
    assert np.median(followed.signals["mouth_covered"][when]) > 0 > followed.signals["brows_covered"].max()


def test_a_frown_is_followed_although_the_brows_were_covered_at_first(sample_face):
    times = np.arange(60) / 10
    frames = list(sample_face.frames(times, {"draw": 0.04 * pulse(times, 1, 1.4, 20, 21)}))
    for frame in frames[:3]:
        frame.luma[85:138, 70:250] = 30
    points = follow_face(frames, FlowTracker()).points
    span = points[:, 2, 0] - points[:, 1, 0]
    assert span[9] - span[-1] == pytest.approx(0.08 * sample_face.eye_distance, rel=0.25)


def test_a_mouth_outside_the_picture_counts_as_covered(sample_face):
    followed = follow(picture[:236] for picture in raising(sample_face))
    assert followed.signals["mouth_covered"].min() > 0 > followed.signals["brows_covered"].max()
    assert raise_in(followed, sample_face) == pytest.approx(0.1, abs=0.01)


def test_a_hidden_face_is_a_gap_and_the_points_return_to_their_places(sample_face):
    followed = follow([sample_face.photo] * 15 + [np.full_like(sample_face.photo, 20)] * 15 + [sample_face.photo] * 15)
    assert gaps(followed) == [pytest.approx((0.45, 1.0), abs=0.11)]
    assert not followed.tracked[15:30].any()
    assert followed.points[-1, :10] == pytest.approx(followed.points[0, :10], abs=0.5)


def squeezed(photo, middle, reach, shift):
    """The photo with the skin about `middle` moved down by `shift` pixels, fading out over `reach`."""
    x, y = np.meshgrid(np.arange(photo.shape[1], dtype=np.float32), np.arange(photo.shape[0], dtype=np.float32))
    near = np.exp(-(((x - middle[0]) / reach[0]) ** 4) - ((y - middle[1]) / reach[1]) ** 2)
    return cv2.remap(photo, x, (y - shift * near).astype(np.float32), cv2.INTER_LINEAR)


def test_a_blink_and_a_syllable_between_two_key_frames_are_seen(sample_face):
    pictures = [sample_face.photo] * 15
    for pupil in sample_face.pupils:
        pictures[4] = squeezed(pictures[4], pupil, (24, 12), 5)
    pictures[10] = squeezed(pictures[10], np.add(sample_face.points[8:].mean(axis=0), (0, 28)), (45, 24), 5)
    eyes, mouth = (follow(pictures).signals[name] for name in ("eye_opening", "mouth_opening"))
    assert eyes.argmin() == 4
    assert np.delete(eyes, 4).min() - eyes[4] > 0.01
    assert mouth.argmax() == 10
    assert mouth[10] - np.delete(mouth, 10).max() > 0.025


def test_real_blinks_show_in_the_eyes_opening(shared):
    closed = [1.0, 1.23, 2.53, 2.9, 4.2, 4.6]  # seconds, model-labelled
    followed = track(shared / "natural/clips/c49.mp4")
    dips, _ = find_peaks(-np.log(followed.signals["eye_opening"] + 0.02), prominence=0.2, wlen=31)
    assert followed.times[dips] == pytest.approx(closed, abs=0.1)


def test_light_and_noise_are_measured(sample_face):
    def measured(gain, noise):
        dimmed = WarpedFace(cv2.convertScaleAbs(sample_face.photo, alpha=gain), sample_face.points, sample_face.pupils)
        signals = follow_face(dimmed.frames(TIMES[:4], {}, noise), FlowTracker()).signals
        return signals["light"].mean(), signals["noise"].mean()

    (light, noise), (half_light, _), (_, double_noise) = measured(1, 4), measured(0.5, 4), measured(1, 8)
    assert half_light / light == pytest.approx(0.5, abs=0.02)
    assert double_noise / noise == pytest.approx(2, abs=0.3)


def test_a_face_that_leaves_leaves_no_points_behind(sample_face):
    leaving = [
        cv2.warpAffine(sample_face.photo, np.array([[1.0, 0, 0.3 * n**2], [0, 1, 0]]), (320, 380)) for n in range(40)
    ]
    followed = follow(leaving)
    assert followed.tracked[:5].all()
    assert not followed.tracked[-10:].any()


def test_committed_tracks_cover_the_corpus(corpus):
    tracks = [read_packed(ROOT / path) for path in corpus["path"]]
    assert len(tracks) >= 1124
    assert sum(found.tracked.sum() for found in tracks) >= 0.99 * sum(map(len, tracks))
    assert sum(path.stat().st_size for path in (ROOT / "data/pedfe/tracks").iterdir()) < 16e6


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


def test_a_spare_core_changes_nothing(smile_clip):
    one, two = (run_each(track, {"a": (smile_clip,)}, jobs)["a"] for jobs in (1, 2))
    assert np.array_equal(one.points, two.points)
    assert all(np.array_equal(one.signals[name], two.signals[name], equal_nan=True) for name in one.signals)
