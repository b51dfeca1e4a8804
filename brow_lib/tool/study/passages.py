"""Marks and checked time stay at their times when a file's passages are joined, split or moved.

Each passage has an ELAN file, on the whole recording's clock. Time that a passage gains brings what was marked in it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from brow_lib.core.spans import Span, common_spans, spans_without
from brow_lib.io.files import present_digest
from brow_lib.tool.formats.elan import ElanFile, read_elan
from brow_lib.tool.study.belonging import fit_of, is_surely_of, signature_of
from brow_lib.tool.study.coding import settings_in
from brow_lib.tool.study.corrections import Corrections
from brow_lib.tool.study.keeping import KeptRecords
from brow_lib.tool.study.marks_files import MarksFiles
from brow_lib.tool.study.records import Face, Record
from brow_lib.tool.study.rows import Change
from brow_lib.tool.study.signatures import Fit, fit
from brow_lib.tool.study.versions import Versions


@dataclass(frozen=True)
class _Source:
    file: ElanFile
    spans: list[Span]
    journal: Path | None = None
    is_loose: bool = False


@dataclass(frozen=True)
class Handover:
    """A face's marks with those of its new time. They are not saved yet."""

    face: Face
    coder: str | None
    marks: Corrections
    digests: list[str]  # of the files that they came from

    def save(self) -> None:
        name = self.face.elan_of(self.coder)
        versions = Versions(self.face.row.home, name)
        if self.marks.file.tiers:
            versions.keep()
        else:
            self.marks.journal.unlink(missing_ok=True)
        self.marks.save(self.face.row.home / name, self.face.video())
        versions.keep()


def handovers(study: KeptRecords, files: MarksFiles, change: Change, record: Record) -> Iterator[Handover]:
    for face in record.measured:
        is_known = change.earlier and any(old.files.journal == face.files.journal for old in change.earlier.faces)
        held = [change.earlier.row.passage] if change.earlier and is_known else []
        gained = spans_without([face.row.passage], held)
        for coder in files.coders if gained else ():
            sources = list(_of_other_passages(study, change, face, coder, gained))
            sources += _of_loose_file(files, face, coder, spans_without(gained, _spans_of(change.passages)))
            if sources:
                yield from _taken_in(study, face, coder, sources)


def with_absorbed(record: Record, done: list[Handover]) -> Record:
    faces = []
    for face in record.faces:
        digests = [digest for one in done if one.face.id == face.id for digest in one.digests]
        faces.append(replace(face, files=replace(face.files, absorbed=[*face.files.absorbed, *digests])))
    return record.with_faces(faces)


def _spans_of(passages: tuple[Record, ...]) -> list[Span]:
    return [passage.row.passage for passage in passages]


def _of_other_passages(
    study: KeptRecords, change: Change, face: Face, coder: str | None, gained: list[Span]
) -> Iterator[_Source]:
    for passage in change.passages:
        spans = common_spans(gained, [passage.row.passage])
        for holder in passage.faces if spans else ():
            name = holder.elan_of(coder)
            if holder.scores and name != face.elan_of(coder) and not study.folder.may_replace(name):
                file = read_elan(study.home / name)
                if _is_same_person(holder, face, file):
                    yield _Source(file, spans, holder.journal_of(coder))


def _is_same_person(holder: Face, face: Face, file: ElanFile) -> bool:
    """The holder's track covers all its time, where its file's signature covers what it had when that was written."""
    found = fit(signature_of(holder), signature_of(face))
    if found is Fit.UNKNOWN:
        return is_surely_of(file, face)
    return found.is_sure and fit_of(file, holder) is not Fit.OTHER


def _of_loose_file(files: MarksFiles, face: Face, coder: str | None, unheld: list[Span]) -> list[_Source]:
    """A passage that left the study at an earlier run. If several files could be meant, none is, and all are named."""
    sources = []
    for file in files.found_again(face, coder):
        spans = common_spans(unheld, [settings_in(file).span])
        if spans:
            sources.append(_Source(file, spans, is_loose=True))
    return sources if len(sources) == 1 else []


def _taken_in(study: KeptRecords, face: Face, coder: str | None, sources: list[_Source]) -> Iterator[Handover]:
    scores = study.scores(face)
    marks = Corrections(study.elan_file(face, coder), face, scores, coder)
    digests = []
    for source in sources:
        theirs = Corrections(source.file, face, scores, coder, source.journal)
        is_marked_here = marks.has_work_in(source.spans)
        if source.is_loose and is_marked_here:
            continue
        if is_marked_here or theirs.has_work_in(source.spans):
            marks.take(theirs, source.spans)
            digests.append(present_digest(source.file.path))
    if digests:
        yield Handover(face, coder, marks, digests)
