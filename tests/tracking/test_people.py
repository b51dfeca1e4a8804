import cv2
import numpy as np
import pytest
from media import write_video

from brow_lib.core.errors import MeasureError
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import gaps
from brow_lib.io.frames import Frame
from brow_lib.simulate.tracks import pulse
from brow_lib.tracking.flow_tracker import FlowTracker
from brow_lib.tracking.people import follow_everyone, follow_face
from brow_lib.tracking.sources import read_track, read_tracks

LEFT, RIGHT = 0, 400  # pixels at which the two seats begin
NOSE = FlowTracker.names.index("nose_tip")


def room(*seated):
    """Each of `seated` is a photo, where it begins, and its scale. The later hides the earlier."""
    picture = np.full((380, 720, 3), 200, np.uint8)
    for photo, left, scale in seated:
        head = cv2.resize(photo[:, 50:270], None, fx=scale, fy=scale)
        picture[: head.shape[0], left : left + head.shape[1]] = head
    return picture


def frames(pictures, rate=30):
    return [Frame.from_rgb(number, number / rate, picture) for number, picture in enumerate(pictures)]


def follow(pictures, **options):
    return follow_face(frames(pictures), FlowTracker(), **options)


def everyone(pictures):
    return follow_everyone(frames(pictures), FlowTracker())


def places(followed):
    return followed.points[followed.tracked, NOSE, 0]


def raising(face, start):
    times = np.arange(60) / 30
    course = 0.1 * pulse(times, start, start + 0.2, start + 0.4, start + 0.6)
    return [frame.rgb() for frame in face.frames(times, {"raise": course})]


def test_the_largest_face_is_followed_unless_another_is_picked(sample_face):
    pictures = [room((sample_face.photo, LEFT, 0.8), (sample_face.photo, RIGHT, 1))] * 5
    largest, picked = follow(pictures), follow(pictures, face=1)
    assert places(largest).min() > RIGHT > places(picked).max()
    assert (largest.face, picked.face) == (2, 1)
    assert largest.notes[0].startswith("2 faces were seen; face 2")
    with pytest.raises(MeasureError, match="face 3 was asked for, but 2 found"):
        follow(pictures, face=3)


def test_a_larger_face_that_enters_later_takes_the_next_number_and_does_not_take_over(sample_face):
    first, later = (sample_face.photo, RIGHT, 0.8), (sample_face.photo, LEFT, 1)
    pictures = [room(first)] * 40 + [room(first, later)] * 25
    followed, second = follow(pictures), follow(pictures, face=2)
    assert followed.tracked.all()
    assert places(followed).min() > RIGHT
    assert "2 faces" in followed.notes[0]
    assert second.tracked[45:].all()
    assert places(second).max() < RIGHT


def test_the_other_person_is_not_followed_while_the_subject_is_away(sample_face):
    """Not even a twin."""
    other, subject = (sample_face.photo, LEFT, 0.8), (sample_face.photo, RIGHT, 1)
    followed = follow([room(other, subject)] * 40 + [room(other)] * 30 + [room(other, subject)] * 15, face=2)
    assert gaps(followed) == [pytest.approx((1.25, 2.33), abs=0.11)]
    assert places(followed).min() > RIGHT


@pytest.mark.parametrize("shake", [0, 4], ids=["tripod", "hand-held"])
def test_a_portrait_on_the_wall_is_passed_over_for_the_living_face(sample_face, shake):
    portraits = (frame.rgb() for frame in sample_face.frames(np.arange(60) / 30, {}, noise=4))
    pictures = [
        cv2.warpAffine(
            room((portrait, LEFT, 1), (living, RIGHT, 0.8)),
            cv2.getRotationMatrix2D((0, 0), shake * np.sin(number / 5) / 4, 1),
            (720, 380),
        )
        for number, (portrait, living) in enumerate(zip(portraits, raising(sample_face, 1.2), strict=True))
    ]
    followed = follow(pictures)
    assert followed.face == 2
    assert followed.tracked.all()
    assert "face 1 never moved" in followed.notes[1]
    assert [own.face for own in everyone(pictures)] == [2]
    assert places(follow(pictures, face=1)).max() < RIGHT


def living(face, seconds, **actions):
    times = np.arange(round(30 * seconds)) / 30
    courses = {name: size * pulse(times % 1, 0.1, 0.3, 0.5, 0.7) for name, size in (actions or {"raise": 0.1}).items()}
    return [frame.rgb() for frame in face.frames(times, courses)]


def test_a_small_bystander_gives_way_to_the_participant_who_comes_later(sample_face):
    alive = living(sample_face, 4)
    pictures = [room((one, RIGHT, 0.55)) for one in alive[:45]] + [
        room((one, RIGHT, 0.55), (one, LEFT, 1)) for one in alive
    ]
    followed = follow(pictures)
    assert followed.face == 2
    assert places(followed).max() < RIGHT
    assert followed.tracked[75:].all()
    assert [seen.seconds for seen in followed.faces] == pytest.approx([5.5, 3.6], abs=0.5)
    assert followed.faces[0].width / followed.faces[1].width == pytest.approx(0.55, abs=0.03)


def test_someone_who_only_frowns_is_no_portrait(faces):
    for frowner in faces[:4]:
        pairs = zip(living(frowner, 1.4, draw=0.03), living(faces[5], 1.4), strict=True)
        assert [own.face for own in everyone([room((one, LEFT, 1), (other, RIGHT, 1)) for one, other in pairs])] == [
            1,
            2,
        ]


def test_noisy_photos_show_no_life(faces):
    for photo in faces[:6]:
        followed = follow_face(photo.frames(np.arange(45) / 30, {}, noise=5), FlowTracker())
        assert [seen.is_picture for seen in followed.faces] == [True]


def test_slides_of_one_person_are_no_life(sample_face):
    neutral, raised = (frame.rgb() for frame in sample_face.frames([0, 1], {"smile": [0, 0.15], "raise": [0, 0.12]}))
    slides = [neutral] * 40 + [raised] * 40
    pictures = [
        room((slide, LEFT, 1), (one, RIGHT, 0.7)) for slide, one in zip(slides, living(sample_face, 3), strict=False)
    ]
    assert follow(pictures).face == 2


@pytest.mark.slow
@pytest.mark.parametrize("seconds", [0.5, 1.5])
def test_someone_who_leaves_is_not_the_one_whom_they_hid(faces, seconds):
    lefts = np.concatenate([np.zeros(35), np.linspace(0, 480, round(30 * seconds))]).astype(int)
    for behind, in_front in zip(faces[:5], faces[5:], strict=False):
        fronts = zip(living(in_front, 3), lefts, strict=False)
        seated = [[(one, left, 1)] for one, left in fronts] + [[]] * 30
        pictures = [room((one, LEFT, 1), *front) for one, front in zip(living(behind, 4), seated, strict=False)]
        first, second = (follow(pictures, face=number) for number in (1, 2))
        assert not first.tracked[-20:].any()
        assert not second.tracked[:35].any()
        assert second.tracked[-10:].all()


def test_everyone_gets_the_track_that_their_number_gives_alone(tmp_path, sample_face):
    pairs = zip(raising(sample_face, 0.3), raising(sample_face, 1.2), strict=True)
    video = write_video(tmp_path / "pair.mp4", (room((one, LEFT, 0.8), (other, RIGHT, 1)) for one, other in pairs))
    tracks = read_tracks(video, TrackSettings())
    assert [own.face for own in tracks] == [1, 2]
    for own, apex in zip(tracks, (0.6, 1.5), strict=True):
        assert own.times[own.points[:, 1, 1].argmin()] == pytest.approx(apex, abs=0.11)
        assert np.array_equal(own.points, read_track(video, TrackSettings(face=own.face)).points)


def test_two_people_who_cross_keep_their_numbers(faces):
    steps = np.concatenate([np.zeros(32), np.linspace(0, RIGHT, 60), np.full(15, RIGHT)]).astype(int)
    for behind, in_front in (faces[:2], faces[2:4], faces[4:6]):
        pictures = [room((behind.photo, step, 1), (in_front.photo, RIGHT - step, 1)) for step in steps]
        one, two = everyone(pictures)
        assert one.tracked[-5:].all()
        assert two.tracked.all()
        assert np.nanmax(np.abs(one.points[:, NOSE, 0] - steps - places(one)[0])) < 40  # it is dragged as it goes
        assert np.abs(places(two) + steps - places(two)[0]).max() < 12
        assert places(follow(pictures, face=1))[-1] == pytest.approx(places(one)[-1], abs=1)


def test_people_keep_their_numbers_through_cuts(faces):
    for one, other in zip(faces[:3], faces[5:8], strict=True):
        first, second = everyone([one.photo] * 35 + [other.photo] * 20 + [one.photo] * 20 + [other.photo] * 20)
        assert not first.tracked[35:55].any()
        assert first.tracked[61:64].all()
        assert not first.tracked[75:].any()
        assert second.tracked[42:45].all()
        assert not second.tracked[55:75].any()
        assert second.tracked[81:].all()


@pytest.mark.parametrize(("clip", "between"), [("c29", 660), ("c38", 640), ("c45", 640)])
def test_a_conversation_gives_its_two_people_and_no_others(shared, clip, between):
    left, right = read_tracks(shared / f"natural/clips/{clip}.mp4", TrackSettings(end=6))
    assert places(left).max() < between < places(right).min()
    assert min(left.tracked.mean(), right.tracked.mean()) > 0.8
