"""Choosing one person, and staying with them whoever else comes and goes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from brow_lib.io.frames import Frame
from brow_lib.tracking.finder import faces_in, find_faces, same_place, tiles
from brow_lib.tracking.looks import Gallery, look_of
from brow_lib.tracking.mesh import Mesh, fit_mesh, settle_mesh
from brow_lib.tracking.sighting import Sighting
from brow_lib.tracking.windows import Window

_SAME_PERSON = 0.45  # likeness; between PEDFE's clips the median is 0.3 for two people and 0.75 for one
_COVERED, _UNCOVERED = 0.3, 0.35  # clearness
_DOUBT = 0.75  # share of its usual score below which the mesh doubts the face
_PLAINLY_CLEAR, _SCORE_UPTAKE = 0.7, 0.3  # clearness from which a score counts towards the usual one, and its share
_IN_PLACE = 0.2  # likeness added for a face that is where the person last was
_MANY_SIGHTINGS = 10
_TILES_A_SEARCH = 12
_SCAN_INTERVAL = 2.0  # seconds between glances at the rest of the picture


@dataclass(eq=False)
class _Person:
    window: Window
    gallery: Gallery
    seen_beside_subject: bool = False
    sightings: int = 1


class Subject:
    """`choice` is a person's number, or a place in the picture; by default the largest face is followed.

    People are numbered from 1: from the picture's left at first sight, then as they enter.
    """

    def __init__(self, choice: int | np.ndarray | None = None) -> None:
        self._choice = choice
        self._people: list[_Person] = []
        self._followed: _Person | None = None
        self._tiles: Iterator[Window] | None = None
        self._scanned = -np.inf
        self._usual_score = 0.0
        self.clearness = 1.0  # of the latest sighting

    @property
    def number(self) -> int | None:
        return self._people.index(self._followed) + 1 if self._followed else None

    @property
    def people_seen(self) -> int:
        """A face glimpsed only while the subject was lost may have been the subject."""
        return sum(p.seen_beside_subject or p is self._followed or p.sightings > _MANY_SIGHTINGS for p in self._people)

    def find(self, frame: Frame, search: bool) -> Sighting | None:
        """Look where the subject last was and, if `search`, in a share of the rest of the picture."""
        faces = []
        if self._followed and (face := settle_mesh(frame, self._followed.window)).is_face:
            faces.append(face)
        if self._tiles is None:
            self._tiles, faces = cycle(tiles(frame.size)[1:]), find_faces(frame)
        elif search:
            searched = [tiles(frame.size)[0], *islice(self._tiles, _TILES_A_SEARCH)]
            faces += faces_in(frame, searched, but=faces[0].window if faces else None)
            if faces and not self._people:
                faces = find_faces(frame)
        present = self._identify(frame, faces)
        if self._followed is None and present:
            if self._choice is None:
                self._followed = max(present, key=lambda person: present[person].mesh.view.side)
            elif isinstance(place := self._choice, np.ndarray):
                self._followed = min(
                    present, key=lambda person: np.hypot(*(place - (person.window.x, person.window.y)))
                )
            elif self._choice <= len(self._people):
                self._followed = self._people[self._choice - 1]
        if self._followed not in present:
            return None
        for person in present:
            person.seen_beside_subject = True
        sighting = present[self._followed]
        self._scanned, self._usual_score = frame.time, sighting.mesh.score
        self.clearness = self._followed.gallery.clearness(look_of(sighting))
        return sighting

    def confirm(self, frame: Frame, window: Window, troubled: bool, last: bool) -> Sighting | None:
        """The subject, if they are still in `window` and uncovered."""
        assert self._followed and self._tiles
        sighting = Sighting(frame, fit_mesh(frame, window))
        if not sighting.mesh.is_face:
            return None
        look, gallery = look_of(sighting), self._followed.gallery
        self.clearness = gallery.clearness(look)
        # A strong expression changes the look as much as a hand does, but troubles neither the mesh nor the flow.
        if troubled or sighting.mesh.score < _DOUBT * self._usual_score:
            if self.clearness < _COVERED:
                return None
        else:
            gallery.add(look)
        if self.clearness > _PLAINLY_CLEAR:
            self._usual_score += _SCORE_UPTAKE * (sighting.mesh.score - self._usual_score)
        self._followed.window = sighting.mesh.window
        if last or frame.time - self._scanned >= _SCAN_INTERVAL:
            self._scanned = frame.time
            searched = tiles(frame.size) if last else [tiles(frame.size)[0], *islice(self._tiles, 1)]
            for other in self._identify(frame, faces_in(frame, searched, but=sighting.mesh.window), self._followed):
                other.seen_beside_subject = True
        return sighting

    def _identify(self, frame: Frame, faces: list[Mesh], but: _Person | None = None) -> dict[_Person, Sighting]:
        present: dict[_Person, Sighting] = {}
        for face in sorted(faces, key=lambda face: face.window.x):
            sighting = Sighting(frame, face)
            look = look_of(sighting)
            free = [person for person in self._people if person not in present and person is not but]
            person = self._recognise(look, face.window, free)
            if person is None:
                person = _Person(face.window, Gallery(look))
                self._people.append(person)
            elif person.gallery.clearness(look) < _UNCOVERED:
                continue
            person.window, person.sightings = face.window, person.sightings + 1
            present[person] = sighting
        return present

    def _recognise(self, look: np.ndarray, window: Window, people: list[_Person]) -> _Person | None:
        def claim(person: _Person) -> tuple[bool, float]:
            # Someone never seen beside the subject may be the subject in other light, so they yield.
            return person.seen_beside_subject, likeness[person] + _IN_PLACE * same_place(window, person.window)

        likeness = {person: person.gallery.likeness(look) for person in people}
        return max((person for person in people if likeness[person] > _SAME_PERSON), key=claim, default=None)
