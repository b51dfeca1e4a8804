"""One pass over a study: the stages in their order, and then saving. `analyze`, `remove` and a refresh all make it.

A recording that fails drops out, and the study keeps what it had of it. What is refused stops the pass, before any of
the study's files has changed.
"""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from brow_lib.core.errors import InputError
from brow_lib.tool.study.baselines import baseline_key, people_among, shared_baseline
from brow_lib.tool.study.corrections import Corrections
from brow_lib.tool.study.faces import recognised, track_faces
from brow_lib.tool.study.keeping import KeptRecords
from brow_lib.tool.study.losses import keep_versions
from brow_lib.tool.study.marks_files import MarksFiles, coders_in
from brow_lib.tool.study.passages import handovers, with_absorbed
from brow_lib.tool.study.pipeline import Work, can_have_overlay, draft_results, frames_label, results_file, score_faces
from brow_lib.tool.study.records import Face, Record
from brow_lib.tool.study.rows import Change, Plan
from brow_lib.tool.study.versions import VERSIONS

RunEach = Callable[[Callable[..., Any], Mapping[str, tuple[Any, ...]]], dict[str, Any]]
Records = dict[str, Record]  # by the names of their folders, which a new name leaves alone
_MAX_ROUNDS = 3  # a code that one coder has invented reaches the other recordings in the second
_log = logging.getLogger(__name__)


class Run:
    """`for_each` does a job for many recordings, as `run_each` does."""

    def __init__(self, study: KeptRecords, plan: Plan, for_each: RunEach, overlay: bool = False) -> None:
        self._study = study
        self._plan = plan
        self._for_each = for_each
        self._overlay = overlay
        self._changes = {change.row.folder_name: change for change in plan.changes}
        self._failures = {key: change.failure for key, change in self._changes.items() if change.failure}
        self._recounted = _by_folder(_with_other_exclusion(plan.amended, study))
        self._labels: dict[str, str] = {}
        self._notices: list[str] = []

    def carry_out(self, codes: list[str] | None = None, progress: bool = False) -> list[Record]:
        """Gives a record for each of the plan's changes: the study's, or one that says why it failed.

        `codes` are named in place of the study's own. The slow stages come before the tables' lock, so that a review
        can go on meanwhile.
        """
        study = self._study
        new = self._track(progress)
        if study.records and self._changes and not any(change.row.content for change in self._plan.changes):
            return self._outcomes()  # a mistyped input changes nothing
        new = self._score(self._share_baselines(new))
        with study.folder.staging("tables") as stage:
            study.reload()
            records = self._give_marks(self._among_stored(new))
            if codes is not None:
                study.name_codes(codes)
            records = self._draft(records, stage)
            study.save(list(records.values()), stage, self._labels)
            if self._changes:
                study.tidy([change.row.folder for change in self._plan.changes])
        self._notices += [f"{self._shown(stray)} is no part of the study, and is not read" for stray in study.strays]
        for notice in self._notices:
            _log.warning("%s", notice)
        return self._outcomes()

    def is_needed(self) -> bool:
        """Whether a pass without a plan would change any result."""
        with self._study.folder.lock("tables"):
            self._study.reload()
            records = self._among_stored({})
            files = MarksFiles(self._study.folder, records.values())
            return bool(self._not_fresh(_remarked(_named(records, files), files)))

    def _track(self, progress: bool) -> Records:
        tasks = {}
        for key, change in self._changes.items():
            earlier = change.earlier.faces if change.earlier else ()
            is_set_aside = all(wish.exclusion for wish in change.row.wishes) and not any(one.scores for one in earlier)
            if is_set_aside:
                self._failures.setdefault(key, "")
            elif not change.failure:
                tasks[key] = change.path.absolute(), change.row, earlier, progress
        coders = coders_in(self._study.home)
        records = {}
        for key, record in self._succeeded(self._for_each(track_faces, tasks)).items():
            change = self._changes[key]
            with_work = [face for face in tasks[key][2] if self._work_on([face], coders)]
            records[key] = recognised(record, change, with_work)
            self._say_overruled(change)
            if change.earlier and change.is_renamed and not any(face.files.stem for face in records[key].faces):
                self._say_dropped(change.earlier)
        return records

    def _share_baselines(self, analysed: Records) -> Records:
        """Also gives the amended records, and the others whose person's baseline has changed."""
        new = _by_folder(self._plan.amended) | analysed
        gone = _by_folder(self._plan.dropped)
        records = {key: record for key, record in _by_folder(self._study.records.values()).items() if key not in gone}
        records |= new
        subjects = {face.subject for record in self._recounted.values() for face in record.faces} - {""}
        people: dict[str, list[Face]] = {}
        for faces in people_among(face for record in records.values() for face in record.faces):
            is_in_run = any(face.row.folder_name in analysed for face in faces)
            is_recounted = faces[0].subject in subjects and faces[0].tracked.file and faces[0].is_measured
            if (is_in_run or is_recounted) and {face.shared_from for face in faces} != {baseline_key(faces)}:
                people[str(len(people))] = faces
        tasks = {key: (faces[0].row.paths[-1], faces) for key, faces in people.items() if len(faces) > 1}
        baselines = self._for_each(shared_baseline, tasks)
        for key, faces in people.items():
            baseline = None if isinstance(baselines.get(key), InputError) else baselines.get(key)
            for face in faces:
                shared = replace(face, shared_baseline=baseline, shared_from=baseline_key(faces), scores="")
                record = new.get(face.row.folder_name, records[face.row.folder_name])
                new[face.row.folder_name] = record.with_faces([shared])
        return new

    def _score(self, new: Records) -> Records:
        unscored = {}
        for key, record in new.items():
            if any(face.tracked.file and not face.scores for face in record.faces):
                unscored[key] = record.row.paths[-1], record
        scored = self._succeeded(self._for_each(score_faces, unscored))
        return {key: scored.get(key, record) for key, record in new.items() if key in scored or key not in unscored}

    def _among_stored(self, new: Records) -> Records:
        """All the records that the study is to have, in the order of its tables."""
        records = _by_folder(self._study.records.values())
        for key in self._changes:
            if key in new:
                records[key] = new[key]
            elif fallback := self._fallback(key):
                records[key] = fallback
        records |= new
        # Passages that a row replaces stay if it fails, so that their time is not left without results.
        failed = [self._changes[key] for key in self._failures if key in self._changes]
        staying = {passage.row.folder_name for change in failed for passage in change.passages}
        for key in _by_folder(self._plan.dropped):
            if key not in self._changes and key not in staying:
                self._say_dropped(records.pop(key))
        return records

    def _fallback(self, key: str) -> Record | None:
        """A record that only lists a failure or an exclusion; or None where the earlier results stay."""
        change = self._changes[key]
        if change.earlier and change.earlier.measured and not all(wish.exclusion for wish in change.row.wishes):
            return None
        return self._unmeasured(change)

    def _unmeasured(self, change: Change) -> Record:
        is_empty_folder = change.path.is_dir() and change.row.digests and not any(change.path.iterdir())
        row = replace(change.row, digests=()) if is_empty_folder else change.row  # it was most likely mistyped
        return Record.unmeasured(row, self._failures[row.folder_name])

    def _give_marks(self, records: Records) -> Records:
        """Give each face its ELAN files, and each passage the marks of the time that it has gained."""
        study = self._study
        files = MarksFiles(study.folder, records.values())
        analysed = {key: change for key, change in self._changes.items() if key not in self._failures}
        for key, change in analysed.items():
            if change.elan:
                records[key] = files.given(change.elan, records[key])
        records = _named(records, files)
        gains = {key: list(handovers(study, files, change, records[key])) for key, change in analysed.items()}
        renamed = {key: one.earlier for key, one in analysed.items() if one.earlier and one.is_renamed}
        for face in (face for key in renamed for face in records[key].measured):
            Corrections(study.elan_file(face, None), face, study.scores(face))  # refuses before any file is moved

        with study.folder.lock("files"):
            faces = [face for record in records.values() for face in record.measured]
            self._notices += keep_versions(study, faces, files.coders)
            for key in analysed:
                for handover in gains[key]:
                    handover.save()
                record = with_absorbed(records[key], gains[key])
                if key in renamed:
                    stems = {face.files.stem for face in renamed[key].faces} - {""}
                    known = [face for face in record.faces if face.files.stem in stems]
                    record = record.with_faces([files.renamed(face, renamed[key].name) for face in known])
                records[key] = record
        records = _remarked(records, files)
        for key, record in records.items():
            if key not in analysed:  # the others' messages are printed
                self._notices += [f"{record.name}: {face.remark}" for face in record.measured if face.remark]
        return records

    def _draft(self, records: Records, stage: Path) -> Records:
        """Make all results that are not fresh, and again those whose ELAN file was saved meanwhile."""
        stored = _by_folder(self._study.records.values())
        given_up: set[str] = set()
        for _ in range(_MAX_ROUNDS):
            works = {key: work for key, work in self._not_fresh(records).items() if key not in given_up}
            if not works:
                break
            tasks = {key: (work.record.row.paths[-1], work, stage) for key, work in works.items()}
            for key, outcome in self._for_each(draft_results, tasks).items():
                if not isinstance(outcome, InputError):
                    records[key] = outcome.record
                    self._labels |= outcome.labels
                    continue
                given_up.add(key)
                cause = outcome.about(tasks[key][0])
                if key in self._changes:
                    self._failures[key] = cause
                    records[key] = self._fallback(key) or stored[key]
                records[key] = _behind(records[key], cause)
        return records

    def _not_fresh(self, records: Records) -> dict[str, Work]:
        study = self._study
        codes = study.codes_of(records.values())
        works = {}
        for key, record in records.items():
            is_analysed = key in self._changes and key not in self._failures
            with_overlays = is_analysed and self._overlay and can_have_overlay(record)
            with_overlays = with_overlays and not all(face.overlay in self._labels for face in record.measured)
            faces = []
            for face in record.measured:
                has_overlay = with_overlays or face.overlay in self._labels or (study.home / face.overlay).exists()
                corrections = study.corrections_digest(face)  # before the file is read, so that no save is missed
                wanted = replace(face, corrections=corrections, codes=codes, has_overlay=has_overlay, failure="")
                wanted = replace(wanted, results=results_file(wanted))
                if with_overlays or face.failure or not self._is_fresh(wanted):
                    faces.append(wanted)
                elif face.results != wanted.results:
                    records[key] = record = record.with_faces([wanted])
            frames = record.row.frames_file
            is_back = key in self._recounted and all(study.scores(face).has_curves for face in record.measured)
            has_frames = bool(study.folder.labels(frames)) and (study.home / frames).exists()
            shows_frames = is_analysed or is_back or has_frames
            with_frames = shows_frames and bool(record.measured) and not self._is_shown(frames, frames_label(record))
            if faces or with_frames:
                works[key] = Work(record, tuple(faces), with_frames, with_overlays)
        return works

    def _is_fresh(self, face: Face) -> bool:
        shown = [face.page] if face.corrections else [face.page, face.elan]
        return all(self._is_shown(name, face.results) for name in shown) and self._study.results(face) is not None

    def _is_shown(self, name: str, label: str) -> bool:
        if name in self._labels:
            return self._labels[name] == label
        return self._study.folder.is_current(name, label)

    def _succeeded(self, outcomes: Mapping[str, Record | InputError]) -> Records:
        records = {}
        for key, outcome in outcomes.items():
            if not isinstance(outcome, InputError):
                records[key] = outcome
            elif key in self._changes:
                self._failures[key] = outcome.about(self._changes[key].path)
        return records

    def _outcomes(self) -> list[Record]:
        records = _by_folder(self._study.records.values())
        return [self._unmeasured(one) if key in self._failures else records[key] for key, one in self._changes.items()]

    def _work_on(self, faces: Iterable[Face], coders: list[str | None]) -> list[str]:
        """The ELAN files of these faces that are someone's work."""
        names = [face.elan_of(coder) for face in faces if face.files.stem for coder in coders]
        return [name for name in names if not self._study.folder.may_replace(name)]

    def _say_dropped(self, record: Record) -> None:
        if self._changes and not record.has_failed:
            work = self._work_on(record.faces, coders_in(self._study.home))
            staying = f". What people have marked stays in {', '.join(work)} and {VERSIONS}" if work else ""
            self._notices.append(f"{record.name} is no longer in the sheet, and has left the tables{staying}")

    def _say_overruled(self, change: Change) -> None:
        if change.earlier is None or change.is_pick:
            return
        name = change.row.name
        numbers = [wish.number for wish in change.row.wishes]
        for wish in change.earlier.row.wishes:
            if wish.pick and wish.pick not in numbers:
                self._notices.append(f"{name}: --face or the sheet overrules the review's pick of face {wish.pick}")
        if change.earlier.row.exclusion and not change.row.exclusion:
            self._notices.append(f"{name}: the sheet's `exclude` overrules the exclusion that was made in the review")

    def _shown(self, path: Path) -> str:
        return path.relative_to(self._study.home).as_posix()


def _by_folder(records: Iterable[Record]) -> Records:
    return {record.row.folder_name: record for record in records}


def _with_other_exclusion(amended: Iterable[Record], study: KeptRecords) -> list[Record]:
    stored = _by_folder(study.records.values())
    return [record for record in amended if record.row.exclusion != stored[record.row.folder_name].row.exclusion]


def _named(records: Records, files: MarksFiles) -> Records:
    named = {}
    for key, record in records.items():
        faces = [files.named(face) for face in record.measured]
        named[key] = record if faces == record.measured else record.with_faces(faces)
    return named


def _remarked(records: Records, files: MarksFiles) -> Records:
    return {key: files.remarked(record) for key, record in records.items()}


def _behind(record: Record, cause: str) -> Record:
    failure = f"its latest corrections are not measured: {cause}"
    return record.with_faces([replace(face, failure=failure) for face in record.measured])
