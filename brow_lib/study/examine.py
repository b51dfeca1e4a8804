"""The work on one recording, as a worker does it: track, measure, take in corrections, judge, and store."""

from dataclasses import dataclass, replace
from pathlib import Path
from uuid import uuid4

from brow_lib.actions.measuring import Measured, measure
from brow_lib.core.errors import InputError
from brow_lib.core.events import fill_phases
from brow_lib.core.tracks import Track
from brow_lib.io.elan import read_elan
from brow_lib.io.files import present_digest
from brow_lib.io.inputs import OVERLAY_SUFFIX
from brow_lib.io.outputs import RECORDS
from brow_lib.study.corrections import Corrections, Offer
from brow_lib.study.elan_notes import is_of_face, request_of
from brow_lib.study.entries import Entry, shared_seconds
from brow_lib.study.findings import Findings, findings_of
from brow_lib.study.frames import FRAMES_SUFFIX, write_frames
from brow_lib.study.marks import AUTOMATIC, Mark
from brow_lib.study.people import tracks_of
from brow_lib.tracking.sources import is_footage
from brow_lib.verdicts.model_files import load_model

RESULTS, MODELS = f"{RECORDS}/results", f"{RECORDS}/models"


@dataclass(frozen=True)
class Task:
    entry: Entry
    home: Path  # the study's folder
    known: tuple[Entry, ...] = ()  # the faces of this recording that the study has
    elans: tuple[str, ...] = ()  # ELAN files of this content that people have changed
    given: str = ""  # the one of them that was the input, and so is used whatever it holds

    def known_face(self, face: int) -> Entry | None:
        return next((known for known in self.known if known.face == face), None)


def examine(path: Path, task: Task, stage: Path, overlay: bool, progress: bool) -> list[Entry]:
    """An entry for each face. Files that are to be published wait in `stage`, named after each one's result."""
    settings, entries = task.entry.request.settings, []
    for track in tracks_of(path, task.entry, task.home, progress):
        entry = replace(task.entry, face=track.face or settings.face or 1)
        if own := task.known_face(entry.face):
            entry = replace(entry, request=entry.request.inheriting(own.request))
        automatic = measure(track, entry.request.resting_face)
        entry, found = conclude(replace(task, entry=entry), track, automatic)
        write_frames(stage / (entry.result + FRAMES_SUFFIX), track, automatic, entry.face)
        if overlay and is_footage(path):
            from brow_lib.io.video import Footage  # points need no video libraries
            from brow_lib.study.overlay import write_overlay

            frames = Footage(path, settings).in_range()
            write_overlay(stage / (entry.result + OVERLAY_SUFFIX), frames, track, found.segments)
        entries.append(entry)
    return entries


def conclude(task: Task, track: Track, automatic: Measured) -> tuple[Entry, Findings]:
    """Store the findings of one face, with whatever corrections belong to it."""
    entry, own = task.entry, task.known_face(task.entry.face)
    model = load_model(task.home / MODELS / entry.request.model if entry.request.model else None)
    offer = Offer.of(track, _marks_in(automatic), automatic.evented)
    digests = {name: present_digest(task.home / name) for name in task.elans}  # before they are read
    corrections = _corrections_for(task, track, offer)
    if corrections and corrections.is_used:
        marks = _within(corrections.to_measure(), track)
        measured = automatic.with_events(mark.event for mark in marks)
        found = findings_of(entry, track, measured, model, [mark.origin for mark in marks])
        rejected = corrections.from_file(corrections.coding.rejected)
        found = replace(found, automatic=automatic.events.round(4), rejected=len(rejected))
    else:
        found = findings_of(entry, track, automatic, model, AUTOMATIC)
    message = "; ".join(filter(None, [*_remarks(task, corrections), found.summary["message"]]))
    found = replace(found, offer=offer, summary=found.summary | {"message": message})

    elan = ""  # so that the study gives it a name that is free
    if corrections:
        elan = corrections.file.path.name
    elif own and own.elan not in task.elans:
        elan = own.elan
    entry = replace(entry, elan=elan, marks_digest=digests.get(elan, ""), result=uuid4().hex, failure="")
    found.save(task.home / RESULTS / entry.result)
    return replace(entry, stem=own.stem if own else "", is_published=False), found


def _corrections_for(task: Task, track: Track, offer: Offer) -> Corrections | None:
    """The face's own ELAN file. Failing that, one of the same face and time, as after a file was renamed."""
    entry, home, own = task.entry, task.home, task.known_face(task.entry.face)
    if task.given:
        if is_of_face(file := read_elan(home / task.given), entry, track, task.known):
            return Corrections(file, entry, offer, home, as_it_is=True)
        if not entry.request.wants_all:
            raise InputError(file.path, "its marks are of another face than the one that --face and --start pick")
    if own and own.elan in task.elans and is_of_face(file := read_elan(home / own.elan), entry, track, task.known):
        return Corrections(file, entry, offer, home)

    names = task.elans
    if own and own.key and own.elan not in task.elans and (home / own.elan).exists():
        # Its own file is there and untouched, so a loose one is a copy that someone keeps. But faces can swap numbers.
        names = tuple(known.elan for known in task.known if known.elan in task.elans)
    fitting = []
    for file in (read_elan(home / name) for name in names):
        shares_time = not entry.is_passage or shared_seconds(request_of(file).span, entry.request.span)
        if shares_time and is_of_face(file, entry, track, task.known):
            fitting.append(Corrections(file, entry, offer, home))
    return min(fitting, key=lambda one: (not one.is_used, one.file.path.stem != entry.name), default=None)


def _remarks(task: Task, corrections: Corrections | None) -> list[str]:
    remarks, accounted_for = [], {known.elan for known in task.known if known.face != task.entry.face}
    if corrections:
        accounted_for.add(elan := corrections.file.path.name)
        if corrections.is_used:
            remarks.append(f"measured from the corrections in {elan}")
        else:
            remarks.append(f"{elan} holds someone's work but no corrections, so it was left as it is")
        remarks += corrections.remarks
    if unused := [name for name in task.elans if name not in accounted_for]:
        remarks.append(f"not used: {', '.join(unused)}. To use the marks in an ELAN file, give it as the input")
    return remarks


def _marks_in(measured: Measured) -> list[Mark]:
    sides = measured.events["side"]
    return [
        replace(Mark.of(event), side=side, origin=AUTOMATIC) for event, side in zip(measured.marks, sides, strict=True)
    ]


def _within(marks: list[Mark], track: Track) -> list[Mark]:
    """Cut to the track, with phases that fill them, and in the order of the events' table."""
    first, last = float(track.times[0]), float(track.times[-1]) + track.step
    cut = [
        replace(mark, start=max(mark.start, first), end=min(mark.end, last))
        for mark in marks
        if mark.end > first and mark.start < last
    ]
    filled = (replace(mark, phases=tuple(fill_phases(mark.event).phases)) for mark in cut)
    return sorted(filled, key=lambda mark: (mark.start, mark.action))
