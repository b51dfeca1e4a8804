"""A recording's way from its file to its rows of the tables: track, score, correct and judge.

Each stage's output is a file in the recording's record, named after a digest of all that it depends on. A stage whose
file is there is not run, so the work starts at the first stage whose inputs have changed.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from zipfile import is_zipfile

from brow_lib.core.errors import InputError, MeasureError
from brow_lib.core.tracks import Track
from brow_lib.io.code_digests import code_digest
from brow_lib.io.files import present_digest
from brow_lib.io.tables import number_lines
from brow_lib.tool.actions.measuring import measure
from brow_lib.tool.actions.rest_sharing import shared_rest
from brow_lib.tool.formats.elan import read_elan
from brow_lib.tool.formats.elan_writing import blank_elan
from brow_lib.tool.formats.outputs import OutputFolder
from brow_lib.tool.study.corrections import Corrections
from brow_lib.tool.study.findings import findings_of, model_of, read_track
from brow_lib.tool.study.records import Face, Record, key_of
from brow_lib.tool.study.report import write_recording_page
from brow_lib.tool.study.scores import SCORING_CODE, Findings, Scores
from brow_lib.tool.study.tables import Results
from brow_lib.tracking.sources import is_footage

ELAN_DRAFTS, OTHER_DRAFTS = "elan", "shown"  # the folders of a stage in which files wait to be published
_SECONDS_AROUND_NEUTRAL = 120.0  # on either side of a named neutral time, by which it is checked


@dataclass
class Work:
    """What is left to do for a recording that has been tracked."""

    record: Record
    to_score: list[Face] = field(default_factory=list)
    to_correct: list[Face] = field(default_factory=list)
    with_frames: bool = False
    with_overlays: bool = False

    def __bool__(self) -> bool:
        return bool(self.to_correct or self.with_frames)


def carry_out(_: Path, work: Work, stage: Path) -> tuple[Record, dict[str, str]]:
    """Run the stages after tracking. Gives the new record, and the label of each file that now waits in `stage`."""
    record, drafts = work.record, stage / str(work.record.position)
    labels: dict[str, str] = {}
    load_scores = lru_cache(maxsize=1)(Scores.load)
    for face in work.to_score:
        face.scores = _scores_file(face)
        if not is_zipfile(record.folder / face.scores):
            Scores.measure(face, read_track(face), model_of(face)).save(record.folder / face.scores)
    for face in work.to_correct:
        scores = load_scores(record.folder / face.scores)
        corrections = Corrections(read_elan(record.home / face.elan), face, scores) if face.corrections else None
        found = findings_of(face, scores, corrections)
        labels |= _draft_face_files(face, scores, found, drafts, work.with_overlays)
    if work.with_frames:
        labels |= _draft_frames(record, drafts, load_scores)
    for draft in [file for file in drafts.rglob("*") if file.is_file()]:  # only now that none can fail any more
        (stage / draft.relative_to(drafts)).parent.mkdir(parents=True, exist_ok=True)
        draft.replace(stage / draft.relative_to(drafts))
    return record, labels


def plan(record: Record, folder: OutputFolder, is_input: bool, overlays: bool = False) -> Work:
    """Only a recording that is an input of the run is scored again, so that a correction never has to wait for that."""
    work = Work(record, with_overlays=overlays)
    for face in record.present:
        if (
            is_input
            and face.track
            and not (face.scores == _scores_file(face) and is_zipfile(record.folder / face.scores))
        ):
            work.to_score.append(face)
        is_of_other_code = is_input and face.results != _results_file(face)
        if face in work.to_score or (face.scores and (overlays or is_of_other_code or is_outdated(face, folder))):
            face.corrections = corrections_digest(face, folder)  # before the file is read, so that no save is missed
            work.to_correct.append(face)
    name = record.frames_file
    is_wanted = bool(record.measured) and (is_input or (bool(folder.labels(name)) and (record.home / name).exists()))
    work.with_frames = bool(work.to_score) or (is_wanted and not folder.is_current(name, frames_label(record)))
    return work


def is_outdated(face: Face, folder: OutputFolder) -> bool:
    """Whether the face's results, page or ELAN file lag behind its corrections, or behind what a run has said of it."""
    if face.failure or face.corrections != corrections_digest(face, folder):
        return True
    if not face.results.startswith(_results_key(face)):
        return True
    shown = [face.page] if face.corrections else [face.page, face.elan]
    return not all(folder.is_current(name, face.results) for name in shown)


def corrections_digest(face: Face, folder: OutputFolder) -> str:
    """The digest of the face's ELAN file, or "" if there is none or nobody has changed it."""
    return "" if folder.may_replace(face.elan) else present_digest(face.record.home / face.elan)


def frames_label(record: Record) -> str:
    return key_of([(face.number, face.scores) for face in record.measured])


def _scores_file(face: Face) -> str:
    inputs = [
        face.track,
        face.neutral,
        face.shared_baseline,
        face.record.model,
        face.record.calibrations,
        code_digest(*SCORING_CODE),
    ]
    return f"{key_of(inputs)}.scores.npz"


def _results_file(face: Face, has_overlay: bool = False) -> str:
    """The code's part stands apart, since results stay those of their release until the recording is an input."""
    return f"{_results_key(face, has_overlay)}.{code_digest(__name__)[:8]}.results.json"


def _results_key(face: Face, has_overlay: bool = False) -> str:
    record, has_overlay = face.record, has_overlay or (face.record.home / face.overlay).exists()
    inputs = [
        face.scores,
        face.corrections,
        face.trusts_elan,
        record.codes,
        face.columns,
        list(map(vars, record.trials)),
    ]
    inputs += [other.number for other in record.present if record.trials]
    shown = [*face.id, face.elan, record.path, record.places, record.is_named, record.remark, face.remark, has_overlay]
    return key_of([inputs, shown])


def _draft_face_files(face: Face, scores: Scores, found: Findings, drafts: Path, overlay: bool) -> dict[str, str]:
    record, names = face.record, [face.page]
    if overlay and is_footage(record.paths[-1]):
        from brow_lib.io.video import Footage  # points need no video libraries
        from brow_lib.tool.study.overlay import write_overlay

        frames = Footage(record.paths[-1], face.settings).in_range()
        (drafts / OTHER_DRAFTS).mkdir(parents=True, exist_ok=True)
        write_overlay(drafts / OTHER_DRAFTS / face.overlay, frames, read_track(face), found.segments)
        names.append(face.overlay)
    has_overlay = face.overlay in names or (record.home / face.overlay).exists()
    face.results, face.failure = _results_file(face, has_overlay), ""
    results = Results.of(face, found, scores)
    results.save(record.folder / face.results)
    page = drafts / OTHER_DRAFTS / face.page
    write_recording_page(page, results.row, found, scores.for_chart(), face.overlay if has_overlay else None)
    if not face.corrections:
        automatic = Corrections(blank_elan(record.home / face.elan), face, scores)
        automatic.save(drafts / ELAN_DRAFTS / face.elan, face.video(has_overlay))
        names.append(face.elan)
    return dict.fromkeys(names, face.results)


def _draft_frames(record: Record, drafts: Path, load_scores: Callable[[Path], Scores]) -> dict[str, str]:
    """Write `<recording>.frames.csv`, with one face's rows after another's."""
    (drafts / OTHER_DRAFTS).mkdir(parents=True, exist_ok=True)
    with (drafts / OTHER_DRAFTS / record.frames_file).open("w", newline="") as file:
        for face in record.measured:
            for rows in load_scores(record.folder / face.scores).frame_rows(face.number):
                if not file.tell():
                    file.write(",".join(rows.columns) + "\n")
                front = map("{},{},{}".format, *(rows.pop(name).tolist() for name in ("frame", "time", "face")))
                file.write(number_lines(front, rows.to_numpy(float)))
    return {record.frames_file: frames_label(record)}


def baseline_group(face: Face) -> tuple[str, str] | None:
    """Faces with the same value are one person's rows of one sheet, and share a baseline."""
    subject = face.columns.get("subject")
    return (face.sheet["sha256"], subject) if face.sheet and face.line and subject and face.track else None


def baseline_inputs(faces: Sequence[Face]) -> str:
    return key_of([(face.track, face.neutral) for face in faces])


def shared_baseline(_: Path, faces: Sequence[Face]) -> dict[str, object]:
    """The face at the first neutral time that one of a person's rows names or, without one, the rest that all show."""

    def tracks(of_faces: Sequence[Face]) -> Iterator[Track]:
        for face in of_faces:
            with suppress(InputError):  # it fails with its cause when it is scored
                yield read_track(face)

    for face in faces:
        if (time := face.neutral) is not None:
            for track in tracks([face]):
                around = track.between(time - _SECONDS_AROUND_NEUTRAL, time + _SECONDS_AROUND_NEUTRAL)
                with suppress(MeasureError):
                    rest = measure(around, time).rest if len(around) else None
                    if rest and rest.is_named:
                        return asdict(replace(rest, time=None, is_named=False))
    return asdict(shared_rest(tracks(faces)))
