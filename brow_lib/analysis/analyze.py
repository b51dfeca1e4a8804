"""From a user's recordings to tables, ELAN files and a report."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.actions.event_tables import EVENT_COLUMNS, SEGMENT_COLUMNS
from brow_lib.analysis.batch import CACHE, kept_track, run_each
from brow_lib.analysis.corrections import elan_notes, from_elan_input, with_corrections
from brow_lib.analysis.findings import Findings, Request, examine
from brow_lib.core.errors import InputError
from brow_lib.core.settings import TrackSettings
from brow_lib.core.verdicts import UNDETERMINED
from brow_lib.io.elan import write_elan
from brow_lib.io.files import refuse_overwriting, staging
from brow_lib.io.footage import Footage
from brow_lib.io.inputs import OVERLAY_SUFFIX, find_recordings
from brow_lib.io.tables import write_table
from brow_lib.show.overlay import write_overlay
from brow_lib.show.report import write_report
from brow_lib.tracking.sources import frames_between, is_footage
from brow_lib.verdicts.model import Model
from brow_lib.verdicts.model_files import SHIPPED_MODEL, load_model, save_model

PathLike = str | os.PathLike[str]
_TABLES = ("recordings", "events", "segments")
_RECORDING_COLUMNS = (
    "recording",
    "path",
    "status",
    "message",
    "duration",
    "tracked_share",
    "p_spontaneous",
    "verdict",
    "reason",
    "model",
    "events",
    "not_measured",
)


@dataclass(frozen=True)
class Analysis:
    """The three tables that `analyze` writes; docs/formats.md describes their columns."""

    recordings: pd.DataFrame
    events: pd.DataFrame
    segments: pd.DataFrame


def analyze(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    *,
    fps: float | None = None,
    start: float | None = None,
    end: float | None = None,
    face: int | None = None,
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
        The folder for the tables, ELAN files and report. Without it, nothing is kept.
    fps
        Frames a second, for inputs that hold no times.
    start, end
        Seconds: only this part is analysed. Times in the results stay those of the whole recording.
    face
        Whom to follow, from 1 at the picture's left. By default the largest face at the start.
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
        The tables. A recording that cannot be analysed is a row with the status "failed".
    """
    settings = TrackSettings(
        fps, start, end, face, tracker, detector, Path(init) if init else None, mirrored, slow_motion
    )
    with ExitStack() as stack:
        folder = Path(output or stack.enter_context(TemporaryDirectory())).absolute()
        recordings = find_recordings([inputs] if isinstance(inputs, str | os.PathLike) else inputs, folder)
        targets = [
            *(f"{table}.csv" for table in _TABLES),
            "report.html",
            *(name + OVERLAY_SUFFIX for name in recordings if overlay),
        ]
        refuse_overwriting(recordings.values(), [folder / name for name in targets])
        if isinstance(model, Model):
            save_model(model, folder / CACHE / "model.npz")
            model = folder / CACHE / "model.npz"
        request = Request(settings, neutral, None, Path(model or SHIPPED_MODEL).absolute())
        cards = load_model(request.model).cards

        stage = stack.enter_context(staging(folder))
        alone = progress and len(recordings) == 1
        tasks = {name: (path.absolute(), name, request, stage, overlay, alone) for name, path in recordings.items()}
        results = run_each(_analyse_one, tasks, jobs, progress, scheduler)
        found = {name: result for name, result in results.items() if isinstance(result, Findings)}
        analysis = Analysis(
            pd.DataFrame(
                [_row(name, path, results[name]) for name, path in recordings.items()], columns=_RECORDING_COLUMNS
            ).astype({"events": "Int64"}),
            _joined(
                {name: own.events for name, own in found.items()},
                [*EVENT_COLUMNS, "p_spontaneous", "verdict", "reason", "model"],
            ),
            _joined({name: own.segments for name, own in found.items()}, list(SEGMENT_COLUMNS)),
        )
        if output is not None:
            for table in _TABLES:
                write_table(getattr(analysis, table), stage / f"{table}.csv")
            used = {*analysis.recordings["model"], *analysis.events["model"]}
            write_report(
                stage / "report.html",
                analysis.recordings,
                found,
                [card for name, card in cards.items() if name in used],
            )
        return analysis


def _analyse_one(path: Path, name: str, request: Request, stage: Path, overlay: bool, progress: bool) -> Findings:
    folder, elan = stage.parent, f"{name}.eaf"
    if path.suffix.lower() == ".eaf":
        path, request = from_elan_input(path, request)
    request, note = with_corrections(path, request, folder / elan)
    found = examine(path, request, folder / CACHE, progress)
    if note:
        found.summary["message"] = "; ".join(filter(None, [note, found.summary["message"]]))
    video = path if is_footage(path) and path.is_file() else None
    if overlay and is_footage(path):
        settings = request.settings
        frames = frames_between(Footage(path, settings), settings.start, settings.end)
        write_overlay(
            stage / (name + OVERLAY_SUFFIX), frames, kept_track(path, settings, folder / CACHE), found.segments
        )
        video = video or folder / (name + OVERLAY_SUFFIX)
    if not note:
        write_elan(
            stage / elan, ACTIONS, found.events, found.segments, video, elan_notes(path, request, folder), folder
        )
    return found


def _row(name: str, path: Path, result: Findings | InputError) -> dict[str, Any]:
    row = {"recording": name, "path": str(path)}
    if isinstance(result, Findings):
        return row | {"status": "ok"} | result.summary
    return row | {
        "status": "failed",
        "message": result.about(path),
        "verdict": UNDETERMINED,
        "reason": "it failed",
        "model": "",
    }


def _joined(tables: dict[str, pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    parts = [table.assign(recording=name) for name, table in tables.items() if len(table)]
    return pd.concat(parts or [pd.DataFrame()], ignore_index=True).reindex(columns=["recording", *columns])
