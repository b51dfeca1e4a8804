"""One recording's findings: its events, their verdicts and its signals, kept so that they are worked out once."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from brow_lib.batch import content_digest, kept_track, track_key
from brow_lib.errors import InputError
from brow_lib.findings import Findings
from brow_lib.io.annotations import read_annotations
from brow_lib.marks import ACTIONS
from brow_lib.measure.timeline import gaps, gaps_note
from brow_lib.model_files import load_model
from brow_lib.provenance import digest_of, module_digest
from brow_lib.recipes.continuous import Measured, measure
from brow_lib.recipes.model import Model
from brow_lib.settings import TrackSettings
from brow_lib.tracks import Track

_CHART_POINTS = 8000


@dataclass(frozen=True)
class Request:
    settings: TrackSettings
    neutral: float | None
    marks: Path | None  # events that a person has corrected
    model: Path


def examine(path: Path, request: Request, cache: Path, progress: bool = False) -> Findings:
    """A new model or a correction changes this key, but not the track's."""
    given = [request.neutral, request.marks and content_digest(request.marks), content_digest(request.model)]
    kept = cache / f"{digest_of([track_key(path, request.settings), given, module_digest(__name__)])}.findings.npz"
    try:
        return Findings.load(kept)
    except InputError:
        pass
    track = kept_track(path, request.settings, cache, progress)
    measured = measure(track, request.neutral, read_annotations(request.marks, track) if request.marks else None)
    findings_of(track, measured, load_model(request.model)).save(kept)
    return Findings.load(kept)


def findings_of(track: Track, measured: Measured, model: Model) -> Findings:
    whole, each = model.judge(track, measured)
    notes = [*track.notes, *gaps_note(track)]
    if whole.reason:
        notes.append(f"undetermined: {whole.reason}")
    summary = {
        "message": "; ".join(notes),
        "duration": round(track.duration, 3),
        "tracked_share": round(float(track.tracked.mean()), 4),
        "p_spontaneous": round(whole.p_spontaneous, 4),
        "verdict": whole.label,
        "reason": whole.reason,
        "model": whole.model,
        "events": len(measured.events),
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
    step = sum(len(stretch.signals) for stretch in measured.stretches) // _CHART_POINTS + 1
    parts = []
    for stretch in measured.stretches:
        levels = np.column_stack([stretch.activations[action].level for action in ACTIONS])
        starts = np.arange(0, len(levels), step)
        parts += [
            np.column_stack([stretch.signals.index[starts], np.maximum.reduceat(levels, starts)]),
            np.full((1, 5), np.nan),
        ]
    return np.vstack(parts).astype(np.float32)
