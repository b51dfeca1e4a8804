"""Following one person through a recording, or everyone: who a face is, who is new, and the numbers that they keep."""

import math
from array import array
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import partial
from heapq import nlargest
from itertools import chain, combinations, pairwise

import numpy as np

from brow_lib.core.errors import MeasureError
from brow_lib.core.parallel import Defer, work_behind
from brow_lib.core.tracks import PICTURE_RATE, Track, main_face, several_faces_note
from brow_lib.io.frames import Frame
from brow_lib.io.packed_tracks import decimals
from brow_lib.tracking.finding import Search, is_confident, same_place
from brow_lib.tracking.mesh import Sighting, settle_mesh
from brow_lib.tracking.person import KEY_INTERVAL, Detector, Moment, Person, Tracker, Watcher
from brow_lib.tracking.repeats import fill_padding, picture_rates, without_stills

_KEY_SLACK = 0.02  # of the key interval, so that a rounded time stamp does not miss its key frame

# The similarity needed to identify a face as a lost person. Between two people it is under 0.5 in 96% of pairs of
# London Set photos, and between two moments of one person in conversation its median is 0.65.
_MIN_SIMILARITY_NEARBY, _MIN_SIMILARITY_ELSEWHERE, _MIN_SIMILARITY_OTHER_COLOURS = 0.25, 0.5, 0.65
# Window sides from where someone was lost: up to the first it is the same place, and beyond the second it is elsewhere.
_SAME_PLACE, _ELSEWHERE = 0.15, 0.45
_RUN_ON = 0.25  # seconds; the way that a moving person goes in this time counts too, since they will not have stayed
_MAX_PROFILE_DISTANCE = 0.6  # window sides, or about a face's width
_MAX_IDENTITY_YAW = 35.0  # degrees of yaw, beyond which a template says little
# In seconds:
_NUMBERING_DELAY, _LONG_NUMBERING_DELAY = 1.0, 3.0  # the long one is for a new face that may be someone who was lost
_MIN_SEEN = 0.4  # a face that is seen for less is dropped
_LOST_SEARCH_TIME = 2.0  # for this long, a lost person is sought at every key frame
_SEARCH_INTERVAL = 0.5  # between searches for newcomers
_MAX_ABSENT_CANDIDATES = 2  # whose rows are kept while they are away, in case they turn out to be the main face


def follow_face(
    frames: Iterable[Frame],
    tracker: Tracker,
    detector: Detector | None = None,
    face: int | np.ndarray | None = None,
    mirrored: bool = False,
) -> Track:
    """Track one face with a copy of `tracker`. `detector` places the first points, in place of the mesh.

    `face` is a person's number (see `People`) or a place in the first picture that has a face. By default it is the
    `main_face`. That is known only at the end, so the frames are gone through again if it was only watched.
    """
    wanted = _may_be_main if face is None else _at(face) if isinstance(face, np.ndarray) else _numbered(face)
    recording = _Recording(frames, tracker, detector, wanted, mirrored)
    everyone = recording.people.numbered
    chosen = next((person for person in everyone if person.is_measured), None)
    passed_over = []
    if face is None and everyone:
        number = main_face([person.seen for person in recording.people.all]).number
        chosen = everyone[number - 1]
        passed_over = [person for person in everyone if chosen.life.is_shown and not person.life.is_shown]
        if not chosen.is_measured:
            track = follow_face(frames, tracker, detector, number, mirrored)
            return replace(track, notes=(*track.notes, *_static_faces_note(passed_over)))
    if not chosen and isinstance(face, np.ndarray):
        raise MeasureError("the face at the given points is lost at once. Choose another start")
    if not chosen:
        raise MeasureError(f"face {face} was asked for, but {len(everyone)} found. Choose another with --face")
    notes = (*several_faces_note(len(everyone), chosen.number), *_static_faces_note(passed_over))
    return recording.track_of(chosen, notes)


def follow_everyone(
    frames: Iterable[Frame], tracker: Tracker, detector: Detector | None = None, mirrored: bool = False
) -> list[Track]:
    """A track for each person, in the order of their numbers. Faces that never move are left out if another does."""
    recording = _Recording(frames, tracker, detector, lambda person, people: True, mirrored)
    everyone = recording.people.numbered
    moving = [person for person in everyone if person.life.is_shown] or everyone
    notes = _static_faces_note([person for person in everyone if person not in moving])
    return [recording.track_of(person, notes) for person in moving]


class People:
    """People are numbered from 1: those of the first second from the picture's left, then the others as they enter.

    `on_new_face` is called with the newcomers of a frame before they are followed, and gives them their trackers.
    Frames that were `mirrored` are numbered from their right, which is the left of the file's own picture.
    """

    def __init__(self, on_new_face: Callable[[list[Person]], None], mirrored: bool) -> None:
        self.all: list[Person] = []  # as they were first seen, the larger first
        self._on_new_face = on_new_face
        self._mirrored = mirrored
        self._search = Search()
        self._last_search = -math.inf

    @property
    def numbered(self) -> list[Person]:
        return sorted((person for person in self.all if person.number), key=lambda person: person.number or 0)

    @property
    def present(self) -> list[Person]:
        return [person for person in self.all if person.sighting]

    def see(self, moment: Moment) -> None:
        # A mesh can slide onto someone who was just lost, too. A face without a number may be that very person.
        followed = self.present
        just_lost = [one for one in self.all if not one.sighting and _was_seen_lately(one, moment)]
        for person in followed:
            person.follow(moment, followed + just_lost if person.number else followed)
        if moment.is_key:
            self._drop_duplicates()
            self._reidentify(moment)
        self._assign_faces(self._unfollowed_faces(moment), moment)
        if moment.is_key or moment.is_last:
            self._assign_numbers(moment)

    def _unfollowed_faces(self, moment: Moment) -> list[Sighting]:
        """The faces that nobody is following."""
        frame, known = moment.frame, [person.window for person in self.present]
        searching = not any(person.is_measured for person in self.present)
        faces = []
        for person in self.all:
            if person.sighting is None and frame.time < person.away_until:
                known.append(person.window)
            elif person.sighting is None and _was_seen_lately(person, moment):
                searching = True
                if moment.is_key or (person.is_measured and not person.was_cut_off):
                    face = settle_mesh(frame, person.window)
                    if face.is_face and not any(same_place(face.window, window) for window in known):
                        faces.append(face)
                        known.append(face.window)
        if moment.is_key and (searching or frame.time - self._last_search >= _SEARCH_INTERVAL - 1e-6):
            self._last_search = frame.time
            faces += self._search.new_faces(frame, known, searching)
        return [Sighting(frame, face) for face in faces]

    def _assign_faces(self, sightings: list[Sighting], moment: Moment) -> None:
        """Give each face to the lost person whom it matches best, or else to a new person."""
        lost = [person for person in self.all if person.sighting is None]
        matches = [(_match_margin(person, sighting), person, sighting) for person in lost for sighting in sightings]
        for margin, person, sighting in sorted(matches, key=lambda match: -match[0]):
            if margin > 0 and person in lost and sighting in sightings:
                lost.remove(person)
                sightings.remove(sighting)
                person.window = sighting.mesh.window  # if it is too soon to go on, they are then sought here
                if moment.frame.time >= person.away_until:
                    person.enter(sighting, moment)
        strangers = sorted(
            (seen for seen in sightings if is_confident(seen.mesh)), key=lambda seen: -seen.mesh.view.side
        )
        if newcomers := [Person(sighting) for sighting in strangers]:
            self.all += newcomers
            self._on_new_face(newcomers)
            for person, sighting in zip(newcomers, strangers, strict=True):
                person.enter(sighting, moment)

    def _drop_duplicates(self) -> None:
        """Where two meshes lie on one face, the more similar person keeps it, or else the one who came first."""
        for one, other in combinations(self.present, 2):
            if one.sighting and other.sighting and same_place(one.window, other.window):
                more_like_other = other.gallery.similarity(other.sighting) > one.gallery.similarity(one.sighting)
                (one if other.number and more_like_other else other).lose(cut_off=True)

    def _reidentify(self, moment: Moment) -> None:
        """Match unnumbered faces to lost people: someone who returns in profile or occluded is known only later."""
        for stranger in self.present:
            sighting = stranger.sighting
            if stranger.number or not sighting or sighting.frame is not moment.frame:
                continue
            lost = [person for person in self._lost_before(stranger) if moment.frame.time >= person.away_until]
            best = max(lost, key=partial(_match_margin, sighting=sighting), default=None)
            if best and _match_margin(best, sighting) > 0:
                self.all.remove(stranger)
                best.enter(sighting, moment)

    def _lost_before(self, stranger: Person) -> list[Person]:
        return [person for person in self.all if not person.sighting and person.last_seen < stranger.first_seen]

    def _assign_numbers(self, moment: Moment) -> None:
        """Once the delay is over, number the new faces that were seen for long enough, and drop the others."""
        unnumbered = [person for person in self.all if person.number is None]
        if not unnumbered:
            return
        first, now = unnumbered[0], moment.frame.time
        if (
            now - first.first_seen < (_LONG_NUMBERING_DELAY if self._lost_before(first) else _NUMBERING_DELAY)
            and not moment.is_last
        ):
            return
        at_start = not self.numbered
        together = [
            person
            for person in unnumbered
            if person.first_seen == first.first_seen
            or (at_start and person.first_seen < now - _MIN_SEEN and not self._lost_before(person))
        ]
        # In a very short recording, half its length is enough.
        needed = min(_MIN_SEEN, (now - first.first_seen) / 2) if at_start else _MIN_SEEN
        for person in sorted(together, key=lambda person: person.first_view.x, reverse=self._mirrored):
            if person.seconds_seen >= needed or (moment.is_last and len(self.all) == 1):
                person.number = len(self.numbered) + 1
            else:
                self.all.remove(person)
        self._assign_numbers(moment)


Wanted = Callable[[Person, People], bool]  # whether someone may yet turn out to be asked for


class _Recording:
    """One pass over the frames, which measures the people who are wanted and only watches the others."""

    def __init__(
        self, frames: Iterable[Frame], tracker: Tracker, detector: Detector | None, wanted: Wanted, mirrored: bool
    ) -> None:
        def on_new_face(newcomers: list[Person]) -> None:
            for person in newcomers:
                if wanted(person, self.people):
                    person.measure_with(deepcopy(tracker), detector)

        self.people = People(on_new_face, mirrored)
        self._times, self._numbers = array("d"), array("q")
        with work_behind() as defer:
            for moment in _moments(frames, defer):
                self._times.append(moment.frame.time)
                self._numbers.append(moment.frame.number)
                self.people.see(moment)
                for person in self.people.all if moment.is_key or moment.is_last else ():
                    if person.is_measured and not wanted(person, self.people):
                        person.measure_with(Watcher())
        if not self._times:
            raise MeasureError("it has no frames in the time range asked for")
        if not self.people.all:
            raise MeasureError(
                "no face was found. A face should be uncovered, near frontal and at least 40 pixels wide"
            )

    def track_of(self, person: Person, notes: tuple[str, ...]) -> Track:
        person.rows.pad_to(len(self._times))
        rows, tracker = person.rows.array(), person.tracker
        times, changes = np.array(self._times).round(6), person.changes.array(len(rows))
        if len(confirmed := np.array(person.rows.measured)):
            tracker.finish(rows, confirmed, changes[confirmed] == 0)
        rates = picture_rates(times, changes).round(decimals(PICTURE_RATE)).astype(np.float32)
        fill_padding(rows, times, changes, rates)
        # Rounded to what the files keep, so that a video and its points file give the same result.
        for column, name in enumerate(["x", "y", "z"] * len(tracker.names) + [*tracker.signals, "confidence"]):
            rows[:, column] = rows[:, column].astype(float).round(decimals(name))
        count = 3 * len(tracker.names)
        points = rows[:, :count].reshape(len(rows), -1, 3)
        seen = np.isfinite(points[:, 0, 0])
        track = Track(
            times=times,
            names=tracker.names,
            points=points[..., :2],
            confidence=np.where(seen, rows[:, -1], 0),
            frames=np.array(self._numbers),
            depth=points[..., 2] if np.isfinite(points[seen, 0, 2]).all() else None,
            signals=dict(zip(tracker.signals, rows[:, count:-1].T, strict=True)) | {PICTURE_RATE: rates},
            notes=notes,
            source=tracker.source,
            face=person.number,
            faces=tuple(other.seen for other in self.people.numbered),
        )
        return without_stills(track, changes, person.life.is_shown)


def _moments(frames: Iterable[Frame], defer: Defer) -> Iterator[Moment]:
    previous, previous_turn = None, None
    for row, (frame, following) in enumerate(pairwise(chain(frames, [None]))):
        assert frame
        turn = math.floor(frame.time / KEY_INTERVAL + _KEY_SLACK)
        yield Moment(
            frame, previous or frame, row, is_key=turn != previous_turn, is_last=following is None, defer=defer
        )
        previous, previous_turn = frame, turn


def _was_seen_lately(person: Person, moment: Moment) -> bool:
    return moment.frame.time - person.last_seen < _LOST_SEARCH_TIME


def _match_margin(person: Person, sighting: Sighting) -> float:
    """How far the face's similarity to a lost person exceeds the threshold for its place and its colours."""
    similarity = person.gallery.similarity(sighting)
    if not person.gallery.has_colours_of(sighting):
        return similarity - _MIN_SIMILARITY_OTHER_COLOURS
    if person.was_cut_off:
        return similarity - _MIN_SIMILARITY_ELSEWHERE
    distance = sighting.mesh.window.distance_to(person.window)
    if abs(sighting.mesh.pose[0]) > _MAX_IDENTITY_YAW and distance < _MAX_PROFILE_DISTANCE:
        return max(similarity - _MIN_SIMILARITY_NEARBY, 1e-3)
    distance += _RUN_ON * person.speed
    needed = np.interp(distance, (_SAME_PLACE, _ELSEWHERE), (_MIN_SIMILARITY_NEARBY, _MIN_SIMILARITY_ELSEWHERE))
    return similarity - float(needed)


def _may_be_main(person: Person, people: People) -> bool:
    """Of those who are in view together, only the first that lives is measured. That is nearly always the main face."""
    if person.sighting or person.number is None:
        earlier = people.all[: people.all.index(person)]
        return not any(
            other.number and other.life.is_shown and other.sighting and other.is_measured for other in earlier
        )
    absent = [other for other in people.numbered if other.is_measured and not other.sighting]
    return person in nlargest(_MAX_ABSENT_CANDIDATES, absent, key=lambda other: other.seconds_seen)


def _numbered(number: int) -> Wanted:
    return lambda person, people: person.number == number if person.number else len(people.numbered) < number


def _at(place: np.ndarray) -> Wanted:
    def is_nearest(person: Person, people: People) -> bool:
        first = [other for other in people.all if other.first_seen == people.all[0].first_seen]
        return person is min(first, key=lambda other: math.dist(place, (other.first_view.x, other.first_view.y)))

    return is_nearest


def _static_faces_note(pictures: list[Person]) -> tuple[str, ...]:
    numbers = [str(picture.number) for picture in pictures]
    if len(numbers) > 1:
        return (f"faces {', '.join(numbers)} never moved, and were taken for pictures (--face N follows one)",)
    return tuple(f"face {one} never moved, and was taken for a picture (--face {one} follows it)" for one in numbers)
