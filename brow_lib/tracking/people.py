"""Everyone in a recording: who a face is, who is new, and the numbers that they keep."""

import math
from collections.abc import Callable
from functools import partial
from itertools import combinations

from brow_lib.tracking.finder import is_sure, same_place
from brow_lib.tracking.mesh import settle_mesh
from brow_lib.tracking.person import Person
from brow_lib.tracking.search import Search
from brow_lib.tracking.sighting import Sighting
from brow_lib.tracking.tracker import Moment

# The likeness that makes a face a lost person's. Two people's is under 0.5 in 96% of pairs of London photos, and
# that of two moments of one person in conversation is 0.65 at the median.
_IN_THEIR_PLACE, _ELSEWHERE, _IN_OTHER_COLOURS = 0.25, 0.5, 0.65
_THEIR_PLACE = 0.6  # window sides, or about a face's width
_IN_PROFILE = 35.0  # degrees of yaw, beyond which a look says little
# In seconds:
_TRIAL, _TRIAL_WITH_RIVAL = 1.0, 3.0  # until a new face is numbered; longer where it may be someone who was lost
_GLIMPSE = 0.4  # a face seen for less is nobody
_JUST_LOST = 2.0  # for so long a lost person is sought at every key frame
_GLANCE_INTERVAL = 0.5  # between searches for newcomers


class People:
    """People are numbered from 1: those of the first second from the picture's left, then the others as they enter.

    `welcome` is called with the newcomers of a frame before they are followed, and gives them their trackers.
    """

    def __init__(self, welcome: Callable[[list[Person]], None]) -> None:
        self.all: list[Person] = []  # as they were first seen, the larger first
        self._welcome = welcome
        self._search = Search()
        self._searched = -math.inf

    @property
    def numbered(self) -> list[Person]:
        return sorted((person for person in self.all if person.number), key=lambda person: person.number or 0)

    @property
    def present(self) -> list[Person]:
        return [person for person in self.all if person.sighting]

    def see(self, moment: Moment) -> None:
        followed = self.present
        for person in followed:
            person.follow(moment, followed)
        if moment.is_key:
            self._part_doubles()
            self._recognise_strangers(moment)
        self._admit(self._look_around(moment), moment)
        if moment.is_key or moment.is_last:
            self._end_trials(moment)

    def _look_around(self, moment: Moment) -> list[Sighting]:
        """The faces that nobody is following."""
        frame, known = moment.frame, [person.window for person in self.present]
        hunting = not any(person.is_measured for person in self.present)
        faces = []
        for person in self.all:
            if person.sighting is None and frame.time < person.away_until:
                known.append(person.window)
            elif person.sighting is None and frame.time - person.last_seen < _JUST_LOST:
                hunting = True
                if moment.is_key or (person.is_measured and not person.was_cut_off):
                    face = settle_mesh(frame, person.window)
                    if face.is_face and not any(same_place(face.window, window) for window in known):
                        faces.append(face)
                        known.append(face.window)
        if moment.is_key and (hunting or frame.time - self._searched >= _GLANCE_INTERVAL - 1e-6):
            self._searched = frame.time
            faces += self._search.new_faces(frame, known, hunting)
        return [Sighting(frame, face) for face in faces]

    def _admit(self, sightings: list[Sighting], moment: Moment) -> None:
        lost = [person for person in self.all if person.sighting is None]
        claims = [(_claim(person, sighting), person, sighting) for person in lost for sighting in sightings]
        for claim, person, sighting in sorted(claims, key=lambda each: -each[0]):
            if claim > 0 and person in lost and sighting in sightings:
                lost.remove(person)
                sightings.remove(sighting)
                if moment.frame.time >= person.away_until:
                    person.enter(sighting, moment)
        strangers = sorted((seen for seen in sightings if is_sure(seen.mesh)), key=lambda seen: -seen.mesh.view.side)
        if newcomers := [Person(sighting) for sighting in strangers]:
            self.all += newcomers
            self._welcome(newcomers)
            for person, sighting in zip(newcomers, strangers, strict=True):
                person.enter(sighting, moment)

    def _part_doubles(self) -> None:
        """Where two meshes have come onto one face, it stays with whomever it is more like, or who came first."""
        for one, other in combinations(self.present, 2):
            if one.sighting and other.sighting and same_place(one.window, other.window):
                more_like_other = other.gallery.likeness(other.sighting) > one.gallery.likeness(one.sighting)
                (one if other.number and more_like_other else other).lose(cut_off=True)

    def _recognise_strangers(self, moment: Moment) -> None:
        """Someone who comes back in profile, or behind a hand, is known only when they show their face."""
        for stranger in self.present:
            sighting = stranger.sighting
            if stranger.number or not sighting or sighting.frame is not moment.frame:
                continue
            rivals = [rival for rival in self._rivals(stranger) if moment.frame.time >= rival.away_until]
            best = max(rivals, key=partial(_claim, sighting=sighting), default=None)
            if best and _claim(best, sighting) > 0:
                self.all.remove(stranger)
                best.enter(sighting, moment)

    def _rivals(self, stranger: Person) -> list[Person]:
        return [person for person in self.all if not person.sighting and person.last_seen < stranger.first_seen]

    def _end_trials(self, moment: Moment) -> None:
        on_trial = [person for person in self.all if person.number is None]
        if not on_trial:
            return
        first, now = on_trial[0], moment.frame.time
        if now - first.first_seen < (_TRIAL_WITH_RIVAL if self._rivals(first) else _TRIAL) and not moment.is_last:
            return
        opening = not self.numbered
        together = [
            person
            for person in on_trial
            if person.first_seen == first.first_seen
            or (opening and person.first_seen < now - _GLIMPSE and not self._rivals(person))
        ]
        # Of a very short recording, a glimpse is all that there can be.
        needed = min(_GLIMPSE, (now - first.first_seen) / 2) if opening else _GLIMPSE
        for person in sorted(together, key=lambda person: person.first_view.x):
            if person.seconds_seen >= needed or (moment.is_last and len(self.all) == 1):
                person.number = len(self.numbered) + 1
            else:
                self.all.remove(person)
        self._end_trials(moment)


def _claim(person: Person, sighting: Sighting) -> float:
    """How far the face's likeness to a lost person exceeds what is needed, given its place and its colours."""
    likeness = person.gallery.likeness(sighting)
    if not person.gallery.has_colours_of(sighting):
        return likeness - _IN_OTHER_COLOURS
    if person.was_cut_off or sighting.mesh.window.distance_to(person.window) > _THEIR_PLACE:
        return likeness - _ELSEWHERE
    if abs(sighting.mesh.pose[0]) > _IN_PROFILE:
        return max(likeness - _IN_THEIR_PLACE, 1e-3)
    return likeness - _IN_THEIR_PLACE
