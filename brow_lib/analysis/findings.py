"""Everything that is reported about one recording: small enough to keep for a whole corpus."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.actions.measure import Measured, measure
from brow_lib.analysis.batch import content_digest, kept_track, track_key
from brow_lib.core.errors import InputError
from brow_lib.core.settings import TrackSettings
from brow_lib.core.timeline import gaps, gaps_note
from brow_lib.core.tracks import Track
from brow_lib.io.annotations import read_annotations
from brow_lib.io.archives import read_archive, write_archive
from brow_lib.io.digests import code_digest, digest_of
from brow_lib.verdicts.model import Model
from brow_lib.verdicts.model_files import load_model

_KIND, _VERSION = "brow findings", 1

_CHART_POINTS = 8000


@dataclass(frozen=True)
class Findings:
    summary: dict[str, Any]  # its cells of recordings.csv
    span: tuple[float, float]
    gaps: list[tuple[float, float]]
    drivers: list[tuple[str, float]]  # the measures that moved its probability most, in log-odds
    events: pd.DataFrame
    segments: pd.DataFrame
    levels: np.ndarray  # time, then each action's level; a row of NaN at each gap

    def save(self, path: Path) -> None:
        header = {name: getattr(self, name) for name in ("summary", "span", "gaps", "drivers")}
        tables = {"events": self.events.to_dict("list"), "segments": self.segments.to_dict("list")}
        write_archive(path, _KIND, _VERSION, header | tables, {"levels": self.levels}.items())

    @classmethod
    def load(cls, path: Path) -> "Findings":
        header, arrays = read_archive(path, _KIND, _VERSION)
        tables = pd.DataFrame(header["events"]), pd.DataFrame(header["segments"])
        return cls(header["summary"], header["span"], header["gaps"], header["drivers"], *tables, arrays["levels"])


@dataclass(frozen=True)
class Request:
    settings: TrackSettings
    neutral: float | None
    marks: Path | None  # events that a person has corrected
    model: Path


def examine(path: Path, request: Request, cache: Path, progress: bool = False) -> Findings:
    """A new model or a correction changes this key, but not the track's."""
    given = [request.neutral, request.marks and content_digest(request.marks), content_digest(request.model)]
    kept = cache / f"{digest_of([track_key(path, request.settings), given, code_digest()])}.findings.npz"
    try:
        return Findings.load(kept)
    except InputError:
        pass
    track = kept_track(path, request.settings, cache, progress)
    measured = measure(
        track, request.neutral, read_annotations(request.marks, track, ACTIONS) if request.marks else None
    )
    findings_of(track, measured, load_model(request.model)).save(kept)
    return Findings.load(kept)


def findings_of(track: Track, measured: Measured, model: Model) -> Findings:
    whole, each = model.judge(track, measured)
    notes = [*track.notes, *gaps_note(track), *measured.notes]
    summary = {
        "message": "; ".join(notes),
        "duration": round(track.duration, 3),
        "tracked_share": round(float(track.tracked.mean()), 4),
        "p_spontaneous": round(whole.p_spontaneous, 4),
        "verdict": whole.label,
        "reason": whole.reason,
        "model": whole.model,
        "events": len(measured.events),
        "not_measured": " ".join(measured.not_measured),
    }
    events = measured.events.assign(
        p_spontaneous=[verdict.p_spontaneous for verdict in each],
        verdict=[verdict.label for verdict in each],
        reason=[verdict.reason for verdict in each],
        model=[verdict.model for verdict in each],
    )
    span = float(track.times[0]), float(track.times[-1])
    return Findings(
        summary, span, gaps(track), whole.drivers, events.round(4), measured.segments.round(4), _levels(measured)
    )


def _levels(measured: Measured) -> np.ndarray:
    """Thinned for a chart, keeping each bin's highest value so that no brief event is lost."""
    step = sum(len(stretch.times) for stretch in measured.stretches) // _CHART_POINTS + 1
    parts = []
    for stretch in measured.stretches:
        levels = {code: np.interp(stretch.times, own.times, own.level) for code, own in stretch.activations.items()}
        levels = pd.DataFrame(levels, columns=ACTIONS).to_numpy(float)
        starts = np.arange(0, len(levels), step)
        parts += [
            np.column_stack([stretch.times[starts], np.maximum.reduceat(levels, starts)]),
            np.full((1, 1 + len(ACTIONS)), np.nan),
        ]
    return np.vstack(parts).astype(np.float32)
