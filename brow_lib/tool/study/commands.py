"""`analyze`, which adds recordings to a study or brings it up to date, and `remove`, which takes them out."""

import os
import shutil
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Literal

import pandas as pd
from joblib import Parallel, delayed

from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.parallel import run_each
from brow_lib.io.files import file_digest, refuse_overwriting
from brow_lib.tool.actions.calibrating import LearnedCalibrations
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.checked import own_codes
from brow_lib.tool.choices import SHIPPED
from brow_lib.tool.formats.elan import read_elan
from brow_lib.tool.formats.folders import find_recordings
from brow_lib.tool.study.editing import write_all_coder_tables
from brow_lib.tool.study.faces import FileNamer, track_faces
from brow_lib.tool.study.matching import is_retried, match
from brow_lib.tool.study.methods import methods_paragraph
from brow_lib.tool.study.migrate import EARLIER
from brow_lib.tool.study.pipeline import baseline_group, baseline_inputs, carry_out, plan, shared_baseline
from brow_lib.tool.study.records import MODELS, Face, Record
from brow_lib.tool.study.requests import Options, Request, Row, TrialsFile, read_digests, requests_in_sheet
from brow_lib.tool.study.store import Study, open_study
from brow_lib.tool.study.tables import STUDY_FILES, Tables
from brow_lib.tool.verdicts.model import Model
from brow_lib.tool.verdicts.model_files import load_model, save_model
from brow_lib.tracking.keeping import CACHE, cached_files

PathLike = str | os.PathLike[str]
RunEach = Callable[[Callable[..., Any], Mapping[str, tuple[Any, ...]]], dict[str, Any]]


class Analysis(Tables):
    """The results of one call's recordings; docs/formats.md describes the tables' columns.

    Attributes
    ----------
    recordings, events, segments, summary, trials, time_courses, synchrony, automatic, checked : DataFrame
    left : tuple of str
        The files that were not replaced because they are someone's work, and how to go on.
    behind : dict of str to str
        The study's recordings whose latest corrections could not be read, and why.
    study : Study
    """

    def __init__(self, study: Study, records: Iterable[Record]) -> None:
        vars(self).update(vars(study.tables(records)))
        self.study, self.left = study, study.folder.report_left()
        self.behind = {face.record.name: face.failure for face in study.faces if face.failure}

    @property
    def methods(self) -> str:
        """A paragraph for a paper's methods section."""
        return methods_paragraph(self.measured)

    @cached_property
    def frames(self) -> pd.DataFrame:
        """Every action's score in every frame, by `recording`. It is large, so it is read when first asked for."""
        parts = [
            rows.assign(recording=face.record.name)
            for face, _ in self.measured
            for rows in self.study.scores(face).frame_rows(face.number)
        ]
        table = pd.concat(parts or [pd.DataFrame(columns=["recording"])], ignore_index=True)
        return table[["recording", *table.columns.drop("recording")]]


def analyze(
    inputs: PathLike | Iterable[PathLike] = (),
    output: PathLike | None = None,
    *,
    manifest: PathLike | None = None,
    trials: PathLike | None = None,
    tier: str | None = None,
    window: float | None = None,
    codes: str | Iterable[str] | None = None,
    fps: float | None = None,
    start: float | None = None,
    end: float | None = None,
    face: int | Literal["all"] | None = None,
    tracker: str | None = None,
    detector: str | None = None,
    init: PathLike | None = None,
    mirrored: bool | None = None,
    slow_motion: float | None = None,
    model: PathLike | Model | None = None,
    actions: PathLike | LearnedCalibrations | None = None,
    neutral: float | Literal["auto"] | None = None,
    overlay: bool = False,
    jobs: int = -1,
    scheduler: str | None = None,
    progress: bool = False,
) -> Analysis:
    """Find the events in files and folders, and judge them.

    A recording that the study already has keeps its settings, but for `start` and `end`, until others are given.

    Parameters
    ----------
    inputs
        Videos, pictures, points files, ELAN files, or folders of them. Without any, the study is brought up to date
        with its corrections.
    output
        The study's folder. The recordings are added to it, or updated in it. Without it, nothing is kept.
    manifest
        A study sheet, in place of `inputs`: a row for each recording and person; see docs/studies.md.
    trials
        Each trial's times: a table, BIDS events, a TextGrid, an ELAN file, or SRT or WebVTT subtitles.
    tier
        The tier of a TextGrid or ELAN file that holds the trials, if it has several.
    window
        Seconds: the duration of every trial, in place of the file's.
    codes
        Names of your own, such as "gaze away", whose ELAN tiers are counted in every table of the study.
    fps
        Frames a second, for inputs that hold no times.
    start, end
        Seconds: only this part is analysed. Times in the results stay those of the whole recording.
    face
        Whom to follow, from 1 at the picture's left, or "all". By default the largest face at the start.
    tracker, detector, init
        How points are followed and first placed; see docs/trackers.md. By default "flow" and "mesh".
    mirrored
        Whether the picture is a mirror image, as many selfies are. It is turned back, so left and right are true.
    slow_motion
        How many times slower than life it plays: 8 if filmed at 240 fps and played at 30. Seconds are then true ones.
    model
        A model from `train`, or its file. By default "shipped", which is ours.
    actions
        Calibrations from `train` with the recipe "actions", or their file. By default "shipped".
    neutral
        A time in seconds at which the face is at rest. By default "auto": the resting face is found.
    overlay
        Whether to write each video again with its points and phases drawn on.
    jobs
        The number of cores to use; -1 is all.
    scheduler
        The address of a Dask cluster to run on.
    progress
        Whether to show a progress bar.

    Returns
    -------
    Analysis
        The tables of this call's recordings or, without any, of the whole study. A recording that cannot be analysed
        is a row with the status "failed".
    """
    first_points = Path(init).expanduser() if init else None
    options = Options(fps, start, end, face, tracker, detector, first_points, mirrored, slow_motion, neutral)
    inputs = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if inputs and manifest:
        raise BrowError("give either recordings or a manifest, not both")
    if not trials and (tier is not None or window is not None):
        raise BrowError("--tier and --window are for a file of trials: give that with --trials")
    if output and not inputs and not manifest:
        if options != Options() or model is not None or actions is not None or overlay:
            raise BrowError("name the recordings that these options are for")
        study = open_study(output)
    else:
        study = Study(output or mkdtemp())
    if not output:
        weakref.finalize(study, shutil.rmtree, study.home, ignore_errors=True)
    if model is not None and not isinstance(model, Model) and model != SHIPPED:
        model = load_model(Path(model).expanduser())
    if actions is not None and not isinstance(actions, LearnedCalibrations) and actions != SHIPPED:
        actions = LearnedCalibrations.load(Path(actions).expanduser())
    named_codes = None if codes is None else own_codes(codes, ACTIONS)

    if manifest:
        requests = requests_in_sheet(Path(manifest).expanduser(), options, study.home)
    else:
        requests = [Request(name, path, [Row(options)]) for name, path in find_recordings(inputs, study.home).items()]
    trials_file = TrialsFile(Path(trials).expanduser(), study.home, tier, window) if trials else None
    refuse_overwriting((request.path for request in requests), (study.home / name for name in STUDY_FILES))
    with study.folder.staging() as stage:
        kept: dict[str, Any] = {}
        if model is not None:
            kept["model"] = _keep(partial(save_model, model), ".npz", study) if isinstance(model, Model) else ""
        if actions is not None:
            kept["calibrations"] = (
                _keep(actions.save, ".json", study) if isinstance(actions, LearnedCalibrations) else ""
            )
        for request in requests:
            request.rows = [replace(row, options=replace(row.options, **kept)) for row in request.rows]
        if named_codes is not None:
            study.name_codes(named_codes)
        run = _Run(study, stage, jobs, partial(run_each, jobs=jobs, progress=progress, scheduler=scheduler))
        records = run.analyse(requests, trials_file, overlay and bool(output), progress and len(requests) == 1)
        return Analysis(study, records if requests else study.records.values())


def _keep(save: Callable[[Path], None], suffix: str, study: Study) -> str:
    """Give the study its own copy of a model or of calibrations, named after its content."""
    save(draft := study.home / MODELS / f"new{suffix}")
    return draft.replace(draft.with_stem(file_digest(draft))).name


class _Run:
    """One run of `analyze`. A recording that fails drops out, and the study keeps what it had of it."""

    def __init__(self, study: Study, stage: Path, jobs: int, for_each: RunEach) -> None:
        self._study, self._stage, self._jobs, self._for_each = study, stage, jobs, for_each

    def analyse(self, asked: list[Request], trials: TrialsFile | None, overlay: bool, progress: bool) -> list[Record]:
        """Gives the record of each recording that was asked for, or one that says why it failed."""
        study = self._study
        study.reload()
        requests, superseded = self._match(asked)
        others = self._assign(trials, requests) if trials else {}
        if asked and study.records and not any(request.failed_record().content for request in requests):
            return self._records_of(self._track(requests, progress))  # a mistyped input changes nothing
        renewed = self._without_curves(requests)
        self._track([*requests, *renewed], progress)
        labels = self._score([*requests, *renewed], others, overlay)
        self._commit(requests, renewed, others, superseded, labels)
        return self._records_of(requests)

    def _match(self, asked: list[Request]) -> tuple[list[Request], list[Record]]:
        records = list(self._study.records.values())
        known = {record.content: [record.content, *record.digests] for record in records if len(record.digests) > 1}
        read = partial(read_digests, records=records, known=known, codes=self._study.codes)
        Parallel(self._jobs, backend="threading")(map(delayed(read), asked))
        return match(asked, records, self._study.home)

    def _assign(self, trials: TrialsFile, requests: Sequence[Request]) -> dict[str, Record]:
        """Give the requests their trials. Gives new records for the study's other recordings that have trials."""
        earlier = {request.earlier for request in requests}
        others = [record for record in self._study.records.values() if record.measured and record not in earlier]
        for request in requests:
            request.record.name = request.name
        by_name = trials.trials_of([request.record for request in requests], others)
        for request in requests:
            if request.name in by_name:
                request.trials, request.record.trials_file = by_name[request.name], trials.described
        changed = {record.name: deepcopy(record) for record in others if record.name in by_name}
        for record in changed.values():
            record.trials, record.trials_file = by_name[record.name], trials.described
        return changed

    def _without_curves(self, requests: Sequence[Request]) -> list[Request]:
        """Release 0.1.0 kept nothing to measure a correction on, so such a recording is analysed again if it can be."""
        study, renewed, asked = self._study, [], {request.earlier for request in requests}
        for record in (record for record in study.records.values() if record not in asked):
            edited = [face for face in record.measured if not face.track and study.is_edited(face)]
            with suppress(InputError):
                if edited and not study.scores(edited[0]).has_curves:
                    options = Options(start=edited[0].settings.start, end=edited[0].settings.end)
                    request = Request(record.name, record.locate(), [Row(options)], earlier=record)
                    read_digests(request, [], {})
                    request.begin_record(study.home, record.position, "")
                    renewed.append(request)
        return renewed

    def _track(self, requests: Sequence[Request], progress: bool) -> Sequence[Request]:
        going = {str(number): request for number, request in enumerate(requests) if not request.failure}
        for request in going.values():
            if request.earlier and request.earlier.name != request.name:
                self._rename(request, request.earlier)
        tasks = {key: (request.path.absolute(), request, progress) for key, request in going.items()}
        for key, outcome in self._for_each(track_faces, tasks).items():
            if isinstance(outcome, InputError):
                going[key].fail(outcome)
            else:
                going[key].record = outcome
        return requests

    def _rename(self, request: Request, earlier: Record) -> None:
        del self._study.records[earlier.name]
        self._study.rename(earlier, request.name)
        self._study.records[earlier.name], request.record.name = earlier, earlier.name
        for face, renamed in zip(request.record.faces, earlier.faces, strict=True):
            face.stem, face.elan = renamed.stem, renamed.elan

    def _score(self, requests: Sequence[Request], others: dict[str, Record], overlay: bool) -> dict[str, str]:
        """Run the stages after tracking. `others` gains the recordings whose shared baseline has changed."""
        study, going = self._study, {request.name: request for request in requests if not request.failure}
        if not going:
            return {}
        namer = FileNamer(study.folder, list((study.records | {n: r.record for n, r in going.items()}).values()))
        codes = study.codes
        for request in going.values():
            request.record.codes = codes
            try:
                namer.name_files(request)
            except InputError as error:
                request.fail(error)
        records = {name: request.record for name, request in going.items() if not request.failure}
        planned = {
            name: plan(record, study.folder, True) for name, record in self._share_baselines(records, others).items()
        }
        planned |= {name: plan(record, study.folder, True, overlay) for name, record in records.items()}
        tasks = {name: (work.record.paths[-1], work, self._stage) for name, work in planned.items() if work}
        labels: dict[str, str] = {}
        for name, outcome in self._for_each(carry_out, tasks).items():
            if not isinstance(outcome, InputError):
                labels |= outcome[1]
            if name not in records:
                others[name] = others.get(name, study.records[name]) if isinstance(outcome, InputError) else outcome[0]
            elif isinstance(outcome, InputError):
                going[name].fail(outcome)
            else:
                going[name].record = outcome[0]
        return labels

    def _share_baselines(self, records: Mapping[str, Record], others: Mapping[str, Record]) -> dict[str, Record]:
        """Give the run's faces their person's baseline. Gives copies of the other records that this changes."""
        people: dict[object, list[Face]] = {}
        for record in {**self._study.records, **others, **records}.values():
            for face in record.present:
                people.setdefault(baseline_group(face) or face, []).append(face)
        groups: dict[str, list[Face]] = {}
        for faces in people.values():
            faces.sort(key=lambda face: face.line)
            is_in_run = any(face.record.name in records for face in faces)
            if is_in_run and len(faces) == 1:
                faces[0].shared_baseline, faces[0].shared_from = None, ""
            elif is_in_run and {face.shared_from for face in faces} != {inputs := baseline_inputs(faces)}:
                groups[f"{len(groups)} {inputs}"] = faces
        copies: dict[str, Record] = {}
        tasks = {key: (faces[0].record.paths[-1], faces) for key, faces in groups.items()}
        for key, baseline in self._for_each(shared_baseline, tasks).items():
            for face in groups[key]:
                if face.record.name not in records:
                    copy = copies.setdefault(face.record.name, deepcopy(face.record))
                    face = copy.faces[face.record.faces.index(face)]
                face.shared_baseline = None if isinstance(baseline, InputError) else baseline
                face.shared_from = baseline_inputs(groups[key])
        return copies

    def _commit(
        self,
        requests: Sequence[Request],
        renewed: Sequence[Request],
        others: Mapping[str, Record],
        superseded: Sequence[Record],
        labels: Mapping[str, str],
    ) -> None:
        study = self._study
        changed = [request.record for request in [*requests, *renewed] if not request.failure]
        changed += [request.failed_record() for request in requests if request.failure and not request.earlier]
        failed_files = {digest for request in requests if request.failure for digest in request.digests}
        removed = [record for record in superseded if failed_files.isdisjoint(record.digests)]
        if requests:
            removed += [one for one in study.records.values() if not one.measured and is_retried(one, requests)]
        study.commit([*changed, *others.values()], removed, self._stage, labels, self._jobs)
        if requests:
            study.tidy([request.record for request in requests])
            write_all_coder_tables(study)

    def _records_of(self, requests: Iterable[Request]) -> list[Record]:
        records = self._study.records
        return [request.failed_record() if request.failure else records[request.name] for request in requests]


def remove(output: PathLike, recordings: str | Iterable[str], *, face: int | None = None) -> list[str]:
    """Take recordings out of a study, and delete all that it made of them. The recordings themselves are not touched.

    Parameters
    ----------
    output
        The study's folder.
    recordings
        Their names, as in recordings.csv.
    face
        Only this face of them.

    Returns
    -------
    list of str
        The files that still hold something of them, and stay because people made or changed them: corrections, further
        coders' marks and edited tables. Corrections are used again if a recording returns.
    """
    study, names = open_study(output), [recordings] if isinstance(recordings, str) else list(recordings)
    with study.folder.staging() as stage:
        study.reload()
        gone: list[Face] = []
        changed: list[Record] = []
        removed: list[Record] = []
        labels: dict[str, str] = {}
        for name in dict.fromkeys(names):
            record = deepcopy(study.records.get(name))
            faces = [one for one in record.faces if face in (None, one.number)] if record else []
            if not record or not faces:
                raise InputError(study.home, f"it has no recording {name!r}. recordings.csv lists their names")
            gone += faces
            record.faces, record.follows_everyone = [one for one in record.faces if one not in faces], False
            if record.measured:
                labels |= carry_out(record.folder, plan(record, study.folder, is_input=False), stage)[1]
            (changed if record.measured else removed).append(record)
        study.commit(changed, removed, stage, labels)
        study.tidy(changed)
        write_all_coder_tables(study)
        for one in gone:
            _delete_traces(one, study)
        kept = _files_that_stay(gone, study)
    study.folder.report_left()
    return kept


def _delete_traces(face: Face, study: Study) -> None:
    """What we keep of a face outside its record, as when someone withdraws their consent."""
    record = face.record
    journals = [file for file in (record.folder / "edits").rglob("*.json") if file.stem == face.stem]
    copies = [study.home / EARLIER / name for name in (face.elan, face.page, record.frames_file) if face.stem]
    for file in (*journals, *copies, *cached_files(record.content, study.home / CACHE)):
        file.unlink(missing_ok=True)


def _files_that_stay(gone: Sequence[Face], study: Study) -> list[str]:
    home, in_use = study.home, {face.elan for face in study.faces}
    files = []
    for face in (face for face in gone if face.stem):
        named = [home / name for name in (face.elan, face.page, face.overlay, face.record.frames_file)]
        files += [file for file in named if not study.folder.may_replace(file.relative_to(home).as_posix())]
        files += study.coder_files(face)
    digests = {digest for face in gone for digest in face.record.digests}
    for file in home.glob("[!.]*.eaf"):
        with suppress(InputError):
            if file.name not in in_use and read_elan(file).notes.get("content") in digests:
                files.append(file)
    names = [face.record.name.encode() for face in gone]
    tables = [home / name for name in STUDY_FILES if not study.folder.may_replace(name)]
    tables += [home / EARLIER / name for name in STUDY_FILES]
    files += [file for file in tables if file.is_file() and any(map(file.read_bytes().__contains__, names))]
    return list(dict.fromkeys(file.relative_to(home).as_posix() for file in files))
