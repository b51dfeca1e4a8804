"""The stages after tracking: scoring a face, and laying its corrections over that to give its results and files.

What a stage makes is named, or labelled, with a digest of all that it depends on. It is fresh if that name is there.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from zipfile import is_zipfile

from brow_lib.io.code_digests import code_digest
from brow_lib.io.tables import number_lines
from brow_lib.tool.formats.elan import read_elan
from brow_lib.tool.formats.elan_writing import blank_elan
from brow_lib.tool.study.corrections import Corrections
from brow_lib.tool.study.findings import findings_of, model_of, read_track
from brow_lib.tool.study.records import Face, Record, key_of
from brow_lib.tool.study.report import write_recording_page
from brow_lib.tool.study.scores import SCORING_CODE, Scores
from brow_lib.tool.study.tables import Results
from brow_lib.tracking.sources import is_footage

ELAN_DRAFTS, OTHER_DRAFTS = "elan", "shown"  # the folders of a stage in which files wait to be published


@dataclass(frozen=True)
class Work:
    """What is not fresh of one recording."""

    record: Record
    faces: tuple[Face, ...]  # as their results are to be
    with_frames: bool
    with_overlays: bool


@dataclass(frozen=True)
class Drafted:
    record: Record
    labels: dict[str, str]  # of each file that now waits to be published


def program_digest() -> str:
    return code_digest(__name__)


def scores_file(face: Face) -> str:
    row = face.row
    inputs = [face.tracked.file, face.wish.neutral, face.shared_baseline, row.model, row.calibrations]
    return f"{key_of([inputs, code_digest(*SCORING_CODE)])}.scores.npz"


def results_file(face: Face) -> str:
    row = face.row
    marks = [face.scores, face.corrections, face.files.is_trusted, face.codes]
    said = [face.columns, [vars(trial) for trial in row.trials], face.company if row.trials else ()]
    shown = [*face.id, face.elan, row.path, row.places, row.is_named, row.remark, face.remark, face.has_overlay]
    return f"{key_of([marks, said, shown, row.content, row.code])}.results.json"


def frames_label(record: Record) -> str:
    return key_of([(face.number, face.scores) for face in record.measured])


def score_faces(_: Path, record: Record) -> Record:
    faces = [replace(face, scores=scores_file(face)) for face in record.faces if face.tracked.file]
    for face in faces:
        path = record.row.folder / face.scores
        if not is_zipfile(path):
            Scores.measure(face, read_track(face), model_of(face)).save(path)
    return record.with_faces(faces)


def draft_results(_: Path, work: Work, stage: Path) -> Drafted:
    record = work.record.with_faces(work.faces)
    folder = record.row.folder
    drafts = stage / folder.name
    load_scores = lru_cache(maxsize=1)(Scores.load)
    labels: dict[str, str] = {}
    for face in work.faces:
        names = _draft_face_files(face, load_scores(folder / face.scores), drafts, work.with_overlays)
        labels |= dict.fromkeys(names, face.results)
    if work.with_frames:
        _draft_frames(record, drafts / OTHER_DRAFTS / record.row.frames_file, load_scores)
        labels[record.row.frames_file] = frames_label(record)
    for draft in [file for file in drafts.rglob("*") if file.is_file()]:  # only now that none can fail any more
        target = stage / draft.relative_to(drafts)
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(target)
    return Drafted(record, labels)


def can_have_overlay(record: Record) -> bool:
    return is_footage(record.row.paths[-1])


def _draft_face_files(face: Face, scores: Scores, drafts: Path, with_overlay: bool) -> list[str]:
    row = face.row
    corrections = Corrections(read_elan(row.home / face.elan), face, scores) if face.corrections else None
    found = findings_of(face, scores, corrections)
    results = Results.of(face, found, scores)
    results.save(row.folder / face.results)
    overlay = face.overlay if face.has_overlay else None
    write_recording_page(drafts / OTHER_DRAFTS / face.page, results.row, found, scores.for_chart(), overlay)
    names = [face.page]
    if with_overlay:
        from brow_lib.io.video import Footage  # points need no video libraries
        from brow_lib.tool.study.overlay import write_overlay

        frames = Footage(row.paths[-1], face.settings).in_range()
        write_overlay(drafts / OTHER_DRAFTS / face.overlay, frames, read_track(face), found.segments)
        names.append(face.overlay)
    if not face.corrections:
        automatic = Corrections(blank_elan(row.home / face.elan), face, scores)
        automatic.save(drafts / ELAN_DRAFTS / face.elan, face.video())
        names.append(face.elan)
    return names


def _draft_frames(record: Record, path: Path, load_scores: Callable[[Path], Scores]) -> None:
    """One face's rows after another's."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        for face in record.measured:
            for rows in load_scores(record.row.folder / face.scores).frame_rows(face.number):
                if not file.tell():
                    file.write(",".join(rows.columns) + "\n")
                front = map("{},{},{}".format, *(rows.pop(name).tolist() for name in ("frame", "time", "face")))
                file.write(number_lines(front, rows.to_numpy(float)))
