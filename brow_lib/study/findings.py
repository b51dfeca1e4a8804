"""Everything that is reported about one face of one recording: small enough to keep for a whole study."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from brow_lib import __version__
from brow_lib.actions.measuring import Measured
from brow_lib.core.tracks import Track, gaps, gaps_note, runs
from brow_lib.core.verdicts import Verdict
from brow_lib.io.files import code_digest, read_archive, write_archive
from brow_lib.study.corrections import Offer
from brow_lib.study.entries import Entry, Trial
from brow_lib.study.marks import Mark, Span
from brow_lib.study.summary import Seen
from brow_lib.study.trials import outside_note, responses, time_courses
from brow_lib.verdicts.model import Model

_KIND, _VERSION = "brow findings", 1
_TABLES = ("events", "segments", "automatic", "responses", "time_courses")
_NO_POINTS = Verdict(np.nan, "a verdict needs points, and this table holds only AUs")
_CHART_POINTS = 8000


@dataclass(frozen=True)
class Findings:
    summary: dict[str, Any]  # its cells of recordings.csv
    span: Span
    events: pd.DataFrame
    segments: pd.DataFrame
    automatic: pd.DataFrame | None = None  # the events without corrections, if there are any corrections
    offer: Offer = field(default_factory=Offer)
    gaps: Sequence[Span] = ()
    drivers: Sequence[tuple[str, float]] = ()  # the measures that moved its probability most, in log-odds
    cards: Sequence[dict[str, Any]] = ()  # of the models that judged it
    seen: Seen = field(default_factory=dict)
    rejected: int = 0  # automatic events that a coder has deleted
    trials: Sequence[Trial] = ()
    responses: pd.DataFrame = field(default_factory=pd.DataFrame)
    time_courses: pd.DataFrame = field(default_factory=pd.DataFrame)
    made_by: Mapping[str, str] = field(default_factory=dict)  # the release's version, and a digest of its code
    rest_time: float | None = None  # seconds: a moment that shows the resting face, unless that is the person's
    scores: pd.DataFrame = field(default_factory=pd.DataFrame)  # time, and each action's score; NaN at each gap

    def for_tables(self) -> Self:
        return replace(self, offer=Offer(), scores=pd.DataFrame())

    def save(self, path: Path) -> None:
        header = {own.name: getattr(self, own.name) for own in fields(self)}
        header |= {name: None if header[name] is None else header[name].to_dict("list") for name in _TABLES}
        header["offer"] = asdict(replace(self.offer, marks=())) | {"marks": [m.to_json() for m in self.offer.marks]}
        header["trials"] = [asdict(trial) for trial in self.trials]
        header["scores"] = list(self.scores)
        write_archive(path, _KIND, _VERSION, header, [("scores", self.scores.to_numpy(np.float32))])

    @classmethod
    def load(cls, path: Path) -> Self:
        header, arrays = read_archive(path, _KIND, _VERSION)
        header |= {name: None if header[name] is None else pd.DataFrame(header[name]) for name in _TABLES}
        header["trials"] = [Trial(**trial) for trial in header["trials"]]
        header["offer"] = Offer(**header["offer"] | {"marks": list(map(Mark.from_json, header["offer"]["marks"]))})
        header["scores"] = pd.DataFrame(arrays["scores"], columns=header["scores"])
        return cls(**{own.name: header[own.name] for own in fields(cls) if own.name in header})


def findings_of(entry: Entry, track: Track, measured: Measured, model: Model, origins: Sequence[str] | str) -> Findings:
    whole, each = model.judge(track, measured) if track.names else (_NO_POINTS, [_NO_POINTS] * len(measured.events))
    trials = [own for own in entry.request.trials or () if own.face in (None, entry.face)]
    notes = [*track.notes, *gaps_note(track), *measured.notes, *model.notes, *outside_note(trials, track)]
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
        "source": str(track.source),
    }
    events = measured.events.assign(
        p_spontaneous=[verdict.p_spontaneous for verdict in each],
        verdict=[verdict.label for verdict in each],
        reason=[verdict.reason for verdict in each],
        model=[verdict.model for verdict in each],
        origin=origins,
        source=str(track.source),
    )
    used = {whole.model, *events["model"]}
    seen = _seen(measured)
    return Findings(
        summary,
        (float(track.times[0]), float(track.times[-1])),
        events.round(4),
        measured.segments.round(4),
        gaps=gaps(track),
        drivers=whole.drivers,
        cards=[card for name, card in model.cards.items() if name in used],
        seen=seen,
        trials=trials,
        responses=responses(trials, track, measured, seen) if trials else pd.DataFrame(),
        time_courses=time_courses(trials, entry.request.columns or {}, track, measured),
        made_by={"version": __version__, "code": code_digest()},
        rest_time=measured.rest.time if measured.rest else None,
        scores=_scores(measured),
    )


def _seen(measured: Measured) -> Seen:
    seen: dict[str, list[Span]] = {code: [] for code in measured.evented}
    for stretch in measured.stretches:
        for code, spans in seen.items():
            times = stretch.activations[code].times
            step = (times[-1] - times[0]) / max(1, len(times) - 1)
            visible = runs(np.isfinite(stretch.activations[code].log_odds))
            spans += [(round(float(times[a]), 3), round(float(times[b - 1] + step), 3)) for a, b in visible]
    return seen


def _scores(measured: Measured) -> pd.DataFrame:
    """Thinned for a chart, keeping each bin's highest value so that no brief event is lost."""
    step = sum(len(stretch.times) for stretch in measured.stretches) // _CHART_POINTS + 1
    codes, parts = list(measured.stretches[0].activations), []
    for stretch in measured.stretches:
        starts = np.arange(0, len(stretch.times), step)
        scores = (np.interp(stretch.times, own.times, own.score) for own in map(stretch.activations.__getitem__, codes))
        parts += [
            np.column_stack([stretch.times[starts], *(np.fmax.reduceat(score, starts) for score in scores)]),
            np.full((1, 1 + len(codes)), np.nan),
        ]
    return pd.DataFrame(np.vstack(parts), columns=["time", *codes])
