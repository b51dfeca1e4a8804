"""From a user's recordings to tables, ELAN files and a report."""

import os
import shutil
import weakref
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Literal

import pandas as pd

from brow_lib.core.errors import BrowError
from brow_lib.core.settings import TrackSettings
from brow_lib.io.inputs import find_recordings
from brow_lib.io.sheets import EVERYONE
from brow_lib.study.designs import TrialsFile, entries_in_sheet
from brow_lib.study.entries import Entry, Request, entry_for
from brow_lib.study.methods import methods_paragraph
from brow_lib.study.run import Run
from brow_lib.study.study import Study
from brow_lib.study.tables import Tables, tables_of
from brow_lib.verdicts.model import Model
from brow_lib.verdicts.model_files import load_model

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Analysis(Tables):
    """The tables of one call's recordings; docs/formats.md describes their columns."""

    left: tuple[str, ...]  # the files that were not replaced because they are someone's work, and how to go on
    study: Study = field(repr=False)
    entries: list[Entry] = field(repr=False)

    @property
    def methods(self) -> str:
        """A paragraph for a paper's methods section."""
        return methods_paragraph(self.study.results(self.entries))

    @cached_property
    def frames(self) -> pd.DataFrame:
        """Every action's score in every frame, by `recording`. It is large, so it is read when first asked for."""
        parts = [self.study.frames(entry).assign(recording=entry.name) for entry in self.entries if entry.result]
        rows = pd.concat(parts or [pd.DataFrame(columns=["recording"])], ignore_index=True)
        return rows[["recording", *rows.columns.drop("recording")]]


def analyze(
    inputs: PathLike | Iterable[PathLike] = (),
    output: PathLike | None = None,
    *,
    manifest: PathLike | None = None,
    trials: PathLike | None = None,
    fps: float | None = None,
    start: float | None = None,
    end: float | None = None,
    face: int | Literal["all"] | None = None,
    tracker: str = "flow",
    detector: str = "mesh",
    init: PathLike | None = None,
    mirrored: bool = False,
    slow_motion: float = 1.0,
    model: PathLike | Model | None = None,
    neutral: float | None = None,
    overlay: bool = False,
    jobs: int = -1,
    scheduler: str | None = None,
    progress: bool = False,
) -> Analysis:
    """Find the events in files and folders, and judge them.

    Parameters
    ----------
    inputs
        Videos, pictures, points files, ELAN files, or folders of them.
    output
        The study's folder. The recordings are added to it, or updated in it. Without it, nothing is kept.
    manifest
        A study sheet, in place of `inputs`: a row for each recording and person; see docs/studies.md.
    trials
        A table of each trial's recording, onset and duration in seconds.
    fps
        Frames a second, for inputs that hold no times.
    start, end
        Seconds: only this part is analysed. Times in the results stay those of the whole recording.
    face
        Whom to follow, from 1 at the picture's left, or "all". By default the largest face at the start.
    tracker, detector, init
        How points are followed and first placed; see docs/trackers.md.
    mirrored
        Whether the picture is a mirror image, as many selfies are. It is turned back, so left and right are true.
    slow_motion
        How many times slower than life it plays: 8 if filmed at 240 fps and played at 30. Seconds are then true ones.
    model
        A model from `train`, or its file. By default the shipped one.
    neutral
        A time in seconds at which the face is at rest. By default the resting face is found.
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
        The tables of this call's recordings. One that cannot be analysed is a row with the status "failed".
    """
    number = None if isinstance(face, str) else face
    if isinstance(face, str) and face != EVERYONE:
        raise BrowError(f"a face is a number from 1, or {EVERYONE!r}, not {face!r}")
    settings = TrackSettings(
        fps, start, end, number, tracker, detector, Path(init) if init else None, mirrored, slow_motion
    )
    if model is not None and not isinstance(model, Model):
        model = load_model(Path(model).expanduser())
    study = Study(output or mkdtemp())
    if not output:
        weakref.finalize(study, shutil.rmtree, study.home, ignore_errors=True)
    request = Request(settings, neutral, everyone=face == EVERYONE)
    recordings = find_recordings([inputs] if isinstance(inputs, str | os.PathLike) else inputs, study.home)
    if recordings and manifest:
        raise BrowError("give either recordings or a manifest, not both")
    wanted = [entry_for(name, path, request, study.home) for name, path in recordings.items()]
    wanted += entries_in_sheet(Path(manifest).expanduser(), request, study.home) if manifest else []
    design = TrialsFile(Path(trials).expanduser()) if trials else None
    entries = Run(study, overlay and bool(output), jobs, scheduler, progress).analyse(wanted, model, design)
    tables = tables_of(study.results(entries))
    return Analysis(**vars(tables), left=study.folder.report_left(), study=study, entries=entries)
