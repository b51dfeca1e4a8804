"""Tracking a recording's faces, knowing each person again under new settings, and naming their files.

Faces are numbered from the picture's left, so a mirror or another range can give a person another number. They are
known by where they were instead: their sightings.
"""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple
from zipfile import is_zipfile

import numpy as np

from brow_lib.core.errors import InputError
from brow_lib.core.points import both
from brow_lib.core.settings import TrackSettings
from brow_lib.core.spans import overlap_seconds
from brow_lib.core.tracks import BOX_SIGNALS, Track
from brow_lib.io.packed_tracks import read_packed
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.choices import EVERYONE
from brow_lib.tool.formats.elan import ElanFile, read_elan
from brow_lib.tool.formats.elan_writing import ElanDraft
from brow_lib.tool.formats.outputs import OutputFolder
from brow_lib.tool.study.coding import settings_in
from brow_lib.tool.study.corrections import notes_of
from brow_lib.tool.study.records import CODERS, Face, Record, is_same_file
from brow_lib.tool.study.requests import Request, Row
from brow_lib.tracking.keeping import kept_tracks, track_key
from brow_lib.tracking.sources import is_footage

_SIGHTINGS = 40  # frames at which a face's place is recorded
# Distances are in spans of the inner eye corners, which is about a quarter of the face's width.
_MAX_SHIFT_IN_SAME_FRAMES = 1.0
_MAX_SHIFT_AT_OTHER_TIMES = 3.0  # a face that is further away may be someone else, so all others are looked at too
_NEVER = 1e9  # the cost of a match that is ruled out


class _Pass(NamedTuple):
    """One way of tracking a recording: the face that its settings pick, or everyone."""

    settings: TrackSettings
    everyone: bool


class _Tracked(NamedTuple):
    how: _Pass
    file: str
    track: Track


def track_faces(path: Path, request: Request, progress: bool) -> Record:
    """The request's record, with a track for each face that it had or is asked for. No track is made twice."""
    record, tracker = request.record, _FaceFinder(path, request.record, progress)
    record.faces = [face for face in record.faces if face.stem]  # without those that only listed a failure
    record.follows_everyone &= not request.restates
    for face in record.faces:
        face.trusts_elan = False
        if request.rows[0].options.detector:
            face.settings = replace(face.settings, init=None)
    is_unchanged = bool(record.faces) and all(_is_tracked(face) for face in record.present)
    asked = [(row, _pass_for(row, request)) for row in request.rows]
    for row, how in asked:
        if how and not (is_unchanged and _faces_for(row, how, record)):
            tracker.follow(how)
    if record.faces and not is_unchanged:
        is_new_file = request.earlier is not None and not set(request.earlier.digests) & set(request.digests)
        _renumber(record, tracker.recognise(is_new_file))
    record.follows_everyone |= any(row.options.face == EVERYONE for row in request.rows)
    _take_rows(request, asked, tracker)
    for face in record.present:
        if tracked := tracker.found.get(face.number):
            face.settings, face.with_everyone = tracked.how
            face.track, face.sightings = tracked.file, sightings_of(tracked.track)
    if not any(face.track for face in record.present):
        raise InputError(
            path, record.present[0].failure if record.present else "the face that was followed is not in it"
        )
    record.trials = record.trials if request.trials is None else request.trials
    return record


def _pass_for(row: Row, request: Request) -> _Pass | None:
    """None where the row is for the faces that the recording has."""
    record, options = request.record, row.options
    if options.face == EVERYONE or len(request.rows) > 1:
        return _Pass(replace(record.settings, init=options.init), True)
    is_for_one_of_several = len(record.present) > 1 and "subject" in row.columns
    if options.face or options.init or not record.faces or request.restates or is_for_one_of_several:
        return _Pass(replace(record.settings, face=options.settings().face, init=options.init), False)
    return None


def _pass_of(face: Face) -> _Pass:
    """How the face was tracked, under the recording's present settings."""
    return _Pass(replace(face.record.settings, face=face.settings.face, init=face.settings.init), face.with_everyone)


def _is_tracked(face: Face) -> bool:
    key = track_key(face.record.content, *_pass_of(face))
    return face.track.startswith(key) and is_zipfile(face.record.folder / face.track)


def _faces_for(row: Row, how: _Pass, record: Record) -> list[Face]:
    """The faces that a row means, among those that the recording has tracks of."""
    if row.options.face == EVERYONE:
        return record.present if record.follows_everyone else []
    if row.options.face and not row.options.init:
        return [face for face in record.present if face.number == row.options.face]
    return [face for face in record.present if _pass_of(face) == how]


def _renumber(record: Record, numbers: dict[Face, int]) -> None:
    """Trials follow their person too. Someone who is not in the range is kept, under a number below 0."""
    unused = count(min(0, *(face.number for face in record.faces)) - 1, -1)
    renumbered: dict[int | None, int] = {}
    for face in record.faces:
        renumbered[face.number] = face.number = numbers.get(face) or next(unused)
        face.track = ""
        if face.number < 0:
            face.scores = face.results = ""
    record.trials = [replace(trial, face=renumbered.get(trial.face, trial.face)) for trial in record.trials]


def _take_rows(request: Request, asked: Sequence[tuple[Row, _Pass | None]], tracker: "_FaceFinder") -> None:
    """Add the faces that are asked for, give each what its row says, and drop those whose row is gone."""
    record, by_number = request.record, {face.number: face for face in request.record.faces}

    def face_numbered(number: int) -> Face:
        if number not in by_number:
            by_number[number] = record.add_face(number)
        return by_number[number]

    for number in tracker.found if record.follows_everyone else ():
        face_numbered(number)
    with_row = []
    for row, how in asked:
        first, last = record.settings.span
        if isinstance(neutral := row.options.neutral, int | float) and not first <= neutral <= last:
            raise InputError(
                request.path, f"the neutral time, {neutral:g} s, is outside what was analysed. Name another"
            )
        if how is None or row.options.face == EVERYONE:
            faces = record.present
        elif isinstance(row.options.face, int):
            faces = [face_numbered(row.options.face)]
            if not faces[0].track and row.options.face not in tracker.found:
                faces[0].failure = f"face {row.options.face} was asked for, but {len(tracker.found)} found"
        else:
            faces = list(map(face_numbered, tracker.numbers.get(how, ()))) or _faces_for(row, how, record)
        if not isinstance(row.options.face, int):
            row.apply_to(record.newcomer, request.sheet if row.options.face == EVERYONE else None)
        for face in faces:
            row.apply_to(face, request.sheet)
            face.trusts_elan = request.elan is not None
        with_row += faces
    for face in record.present:
        if face not in with_row and (is_same_file(face.sheet, request.sheet) or face.number in request.other_faces):
            record.faces.remove(face)
    if request.restates and not record.follows_everyone:
        record.newcomer = Face(record, neutral=record.newcomer.neutral)


class _FaceFinder:
    """Makes passes over one recording, and collects each person's track under their number."""

    def __init__(self, path: Path, record: Record, progress: bool) -> None:
        self._path, self._record, self._progress = path, record, progress
        self.found: dict[int, _Tracked] = {}
        self.numbers: dict[_Pass, list[int]] = {}  # of the faces that each pass gave

    def follow(self, how: _Pass) -> None:
        if how not in self.numbers:
            record = self._record
            tracks = kept_tracks(self._path, record.content, how.settings, record.folder, how.everyone, self._progress)
            self.numbers[how] = [track.face or 1 for track in tracks.values()]
            for file, track in tracks.items():
                self.found.setdefault(track.face or 1, _Tracked(how, file, track))

    def recognise(self, is_new_file: bool) -> dict[Face, int]:
        """The present number of each face that the recording had. One that is not found has none."""
        faces, everyone = self._record.faces, _Pass(self._record.settings, True)
        if self._record.follows_everyone or any(face.with_everyone for face in faces):
            self.follow(everyone)
        for face in faces:
            if face.settings.init or (not face.with_everyone and face.settings.face not in self.found):
                with suppress(InputError):  # with these settings there may be no face of that number
                    self.follow(_pass_of(face))
        numbers, is_sure = self._match(is_new_file)
        if not is_sure and everyone not in self.numbers:
            self.follow(everyone)
            numbers, _ = self._match(is_new_file)
        return numbers

    def _match(self, is_new_file: bool) -> tuple[dict[Face, int], bool]:
        """The nearest pairing of faces and tracks, and whether every face is near its own."""
        from scipy.optimize import linear_sum_assignment  # slow to import, and a correction needs none of it

        faces, numbers = self._record.faces, list(self.found)
        costs = np.full((len(faces), len(numbers)), _NEVER)
        for row, face in enumerate(faces):
            picked = self.numbers.get(_pass_of(face), []) if not face.with_everyone else []
            for column, number in enumerate(numbers):
                track = self.found[number].track
                if face.sightings and not is_new_file:  # a file that was encoded again may have another size
                    sightings = _turned(face.sightings, face.settings, self._record.settings, self._path)
                    shift, in_same_frames = _shift(sightings, track)
                    costs[row, column] = _NEVER if in_same_frames and shift > _MAX_SHIFT_IN_SAME_FRAMES else shift**2
                elif number == (picked[0] if picked else face.number):
                    costs[row, column] = 0
        pairs = [pair for pair in zip(*linear_sum_assignment(costs), strict=True) if costs[pair] < _NEVER]
        is_sure = len(pairs) == len(faces) and all(costs[pair] < _MAX_SHIFT_AT_OTHER_TIMES**2 for pair in pairs)
        return {faces[row]: numbers[column] for row, column in pairs}, is_sure


def sightings_of(track: Track) -> list[list[float]]:
    """For some frames, the frame's number and the face's x and y. There are none if the input does not place it."""
    rows = np.flatnonzero(track.tracked)
    sample = track[rows[:: len(rows) // _SIGHTINGS + 1]]
    if (places := _places(sample)) is None:
        return []
    return np.column_stack([sample.frames, places[:, :2]]).astype(float).round(4).tolist()


def _places(track: Track) -> np.ndarray | None:
    """In each frame, the x and y between the eyes and the span of their inner corners."""
    if track.names:
        right, left = track.select(both("eye_inner")).transpose(1, 0, 2)
        return np.column_stack([(right + left) / 2, np.linalg.norm(left - right, axis=1)])
    if set(BOX_SIGNALS) <= set(track.signals):
        return np.column_stack([track.signals[name] for name in BOX_SIGNALS]) * (1, 1, 0.25)
    return None


def _shift(sightings: np.ndarray, track: Track) -> tuple[float, bool]:
    """How far a track's face is from these sightings, and whether that was measured in the very same frames."""
    rows = np.flatnonzero(track.tracked)
    _, shared_rows, shared = np.intersect1d(track.frames[rows], sightings[:, 0], return_indices=True)
    places = _places(track[rows[shared_rows] if len(shared) else rows[:: len(rows) // _SIGHTINGS + 1]])
    if places is None:
        return 0.0, False
    seen = sightings[shared, 1:] if len(shared) else np.median(sightings[:, 1:], axis=0)
    return float(np.median(np.linalg.norm(places[:, :2] - seen, axis=1) / places[:, 2])), len(shared) > 0


def _turned(sightings: Sequence[Sequence[float]], then: TrackSettings, now: TrackSettings, path: Path) -> np.ndarray:
    """Sightings as they lie in the picture now, which may be the mirror image of what it was."""
    rows = np.array(sightings, float)
    if then.mirrored != now.mirrored:
        last_column = 0  # points are mirrored about x = 0
        if is_footage(path):
            from brow_lib.io.video import Footage  # points need no video libraries

            last_column = Footage(path, now).frame_at(0).size[0] - 1
        rows[:, 1] = last_column - rows[:, 1]
    return rows


class FileNamer:
    """Gives each face its ELAN file and the stem of its other files. No file that is someone else's is ever named."""

    def __init__(self, folder: OutputFolder, records: Sequence[Record]) -> None:
        self._folder, self._home = folder, folder.path
        self._faces = [face for record in records for face in record.faces]
        self._stems = {face.stem.casefold() for face in self._faces}
        self._elans = {face.elan.casefold() for face in self._faces}
        self._coders = [path.name for path in (self._home / CODERS).glob("*") if path.is_dir()]
        unowned = (path.name for path in self._home.glob("[!.]*.eaf") if path.name.casefold() not in self._elans)
        self._loose = {name: file for name in sorted(unowned) if (file := self._edited(name))}

    def name_files(self, request: Request) -> None:
        record = request.record
        faces = [face for face in record.present if face.track]
        given = self._face_of_input(request, faces) if request.elan else None
        for face in faces:
            is_new, face.remark, face.trusts_elan = not face.stem, "", False
            face.stem = face.stem or self._free_stem(face)
            if face is given and request.elan:
                face.elan, face.trusts_elan = self._take_in(read_elan(request.elan), face), True
            elif is_new or not (self._home / face.elan).exists():
                face.elan = self._left_behind(face) or face.elan or self._of_other_passage(face) or self._new_elan(face)
            self._stems.add(face.stem.casefold())
            self._elans.add(face.elan.casefold())
            self._loose.pop(face.elan, None)
        if unused := [name for name, file in self._loose.items() if file.notes.get("content") in record.digests]:
            faces[0].remark = f"not used: {', '.join(unused)}. To use the marks in an ELAN file, give it as the input"

    def _edited(self, name: str) -> ElanFile | None:
        with suppress(InputError):
            return None if self._folder.may_replace(name) else read_elan(self._home / name)
        return None

    def _face_of_input(self, request: Request, faces: Sequence[Face]) -> Face:
        assert request.elan
        file = read_elan(request.elan)
        fitting = [face for face in faces if (_is_of(file, face) if "content" in file.notes else face.trusts_elan)]
        if len(fitting) != 1:
            raise InputError(request.elan, "its marks are of another face than the one that --face and --start pick")
        return fitting[0]

    def _free_stem(self, face: Face) -> str:
        """A recording's first face has its plain name, unless a further coder's file of that name marks another."""
        name, numbered = face.record.name, f"{face.record.name}.face{face.number}"
        fitting: dict[str, int] = {}
        for stem in (name if more < 0 else numbered + "_" * more for more in count(-1)):
            files = [file for coder in self._coders if (file := self._edited(f"{CODERS}/{coder}/{stem}.eaf"))]
            if stem.casefold() not in self._stems and all(_is_of(file, face) for file in files):
                fitting[stem] = len(files)
            if fitting and stem != name:
                break
        return max(fitting, key=fitting.__getitem__)

    def _left_behind(self, face: Face) -> str:
        """A corrected file of this person that no face has, as after a recording was removed or a file renamed."""
        fitting = [name for name, file in self._loose.items() if _is_of(file, face) and _shares_time(file, face)]
        return min(fitting, key=lambda name: name != f"{face.stem}.eaf", default="")

    def _of_other_passage(self, face: Face) -> str:
        """A new passage starts from a copy of the corrections that were made in its part of the file."""
        for other in self._faces:
            is_sibling = other.elan and other.record is not face.record and other.record.places == face.record.places
            file = self._edited(other.elan) if is_sibling else None
            if file and _is_of(file, face) and _shares_time(file, face):
                return Path(shutil.copy(file.path, self._home / self._new_elan(face))).name
        return ""

    def _new_elan(self, face: Face) -> str:
        name = next(name for name in self._unclaimed_elans(face) if self._folder.may_replace(name))
        if not self._folder.may_replace(f"{face.stem}.eaf"):
            face.remark = f"{face.stem}.eaf is someone's other work, so it was left as it is: correct {name}"
        return name

    def _take_in(self, file: ElanFile, face: Face) -> str:
        """The file's name in the study's folder. One from elsewhere is copied there, so that its marks stay."""
        is_anothers = file.path.name != face.elan and file.path.name.casefold() in self._elans
        if "content" in file.notes and file.path.parent.samefile(self._home) and not is_anothers:
            return file.path.name
        for name in self._unclaimed_elans(face):
            if self._folder.may_replace(name):
                break
            if (there := self._edited(name)) and there.tiers == file.tiers and _is_of(there, face):
                return name
        draft = ElanDraft(replace(file, path=self._home / name), ACTIONS)
        if video := face.video():
            draft.link(video)
        notes = notes_of(face)
        notes["settings"] |= {"start": None, "end": None}
        draft.save(self._home / name, notes | file.notes | {"source": face.record.places})
        return name

    def _unclaimed_elans(self, face: Face) -> Iterator[str]:
        for copy in count(1):
            name = f"{face.stem}.eaf" if copy == 1 else f"{face.stem}.{copy}.eaf"
            if name == face.elan or name.casefold() not in self._elans:
                yield name


def _is_of(file: ElanFile, face: Face) -> bool:
    """Whether an ELAN file marks this person: by where they are or, where it cannot tell that, by their number."""
    record, then = face.record, settings_in(file)
    if file.notes.get("content") not in record.digests:
        return False
    if file.notes.get("sightings"):
        sightings = _turned(file.notes["sightings"], then, face.settings, record.paths[-1])
        shift, in_same_frames = _shift(sightings, read_packed(record.folder / face.track, is_input=False))
        if in_same_frames:
            return shift <= _MAX_SHIFT_IN_SAME_FRAMES
    if (number := file.notes.get("face", then.face)) is None:
        return face.settings.face is None and (not face.with_everyone or len(record.present) == 1)
    return bool(number == face.number)


def _shares_time(file: ElanFile, face: Face) -> bool:
    is_passage = face.record.sheet_range != (None, None)
    return not is_passage or overlap_seconds(settings_in(file).span, face.settings.span) > 0
