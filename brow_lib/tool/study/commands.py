"""`analyze`, which adds recordings to a study or brings it up to date."""

import os
import shutil
import weakref
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Literal

import pandas as pd
from joblib import Parallel, delayed

from brow_lib.core.errors import BrowError
from brow_lib.core.parallel import run_each
from brow_lib.io.files import file_digest, refuse_overwriting
from brow_lib.tool.actions.calibrating import LearnedCalibrations
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.checked import own_codes
from brow_lib.tool.choices import SHIPPED
from brow_lib.tool.formats.folders import find_recordings
from brow_lib.tool.study.editing import write_all_coder_tables
from brow_lib.tool.study.inputs import Input, Line, Options, inputs_in_sheet, with_digests
from brow_lib.tool.study.methods import study_paragraph
from brow_lib.tool.study.records import MODELS, Record
from brow_lib.tool.study.rows import resolve
from brow_lib.tool.study.run import Run
from brow_lib.tool.study.store import Study, open_study
from brow_lib.tool.study.tables import STUDY_FILES, Tables
from brow_lib.tool.study.trials_assigning import TrialsFile
from brow_lib.tool.verdicts.model import Model
from brow_lib.tool.verdicts.model_files import load_model, save_model

PathLike = str | os.PathLike[str]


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
        tables = study.tables(records)
        super().__init__(tables.results, tables.known_pairs)
        self.study = study
        self.left = study.folder.report_left()
        self.behind = {face.row.name: face.failure for face in study.faces if face.failure}

    @property
    def methods(self) -> str:
        """A paragraph for a paper's methods section."""
        return study_paragraph(self)

    @cached_property
    def frames(self) -> pd.DataFrame:
        """Every action's score in every frame, by `recording`. It is large, so it is read when first asked for."""
        parts = [
            rows.assign(recording=face.row.name)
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
        Whom to follow, from 1 at the left of the file's own picture, or "all". By default the living face that
        fills the most of the recording.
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

    Raises
    ------
    InputError
        If it is not certain which recording or face is meant, or the study is not whole. Nothing has changed then.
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
        given = inputs_in_sheet(Path(manifest).expanduser(), options, study.home)
    else:
        found = find_recordings(inputs, study.home)
        given = [Input(name, path, str(path), (Line(options),)) for name, path in found.items()]
    trials_file = TrialsFile(Path(trials).expanduser(), study.home, tier, window) if trials else None
    refuse_overwriting((one.path for one in given), (study.home / name for name in STUDY_FILES))

    with study.folder.lock("run"):
        study.reload()
        given = _with_copies(given, model, actions, study)
        given = _with_all_digests(given, study, named_codes or study.codes, jobs)
        plan = resolve(given, trials_file, list(study.records.values()), study.home)
        for_each = partial(run_each, jobs=jobs, progress=progress, scheduler=scheduler)
        run = Run(study, plan, for_each, overlay and bool(output))
        records = run.carry_out(named_codes, progress and len(given) == 1)
        if given:
            write_all_coder_tables(study)
        return Analysis(study, records if given else study.records.values())


def _with_all_digests(given: list[Input], study: Study, codes: list[str], jobs: int) -> list[Input]:
    records = list(study.records.values())
    known = {record.row.content: record.row.digests for record in records if len(record.row.digests) > 1}
    read = delayed(partial(with_digests, records=records, known=known, codes=codes))
    return list(Parallel(jobs, backend="threading")(map(read, given)))


def _with_copies(given: list[Input], model: object, actions: object, study: Study) -> list[Input]:
    """With the names of the study's own copies of the model and the calibrations. "" stands for the shipped ones."""
    model_file = None if model is None else ""
    if isinstance(model, Model):
        model_file = _keep(partial(save_model, model), ".npz", study)
    actions_file = None if actions is None else ""
    if isinstance(actions, LearnedCalibrations):
        actions_file = _keep(actions.save, ".json", study)

    def with_files(line: Line) -> Line:
        return replace(line, options=replace(line.options, model=model_file, calibrations=actions_file))

    return [replace(one, lines=tuple(map(with_files, one.lines))) for one in given]


def _keep(save: Callable[[Path], None], suffix: str, study: Study) -> str:
    """A copy is named after its content."""
    draft = study.home / MODELS / f"new{suffix}"
    save(draft)
    return draft.replace(draft.with_stem(file_digest(draft))).name
