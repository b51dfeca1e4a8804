"""A face's findings, as a function of its scores, its corrections and its trials."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from brow_lib.core.tracks import Track
from brow_lib.core.verdicts import UNDETERMINED, Verdict
from brow_lib.io.packed_tracks import read_packed
from brow_lib.tool.actions.agreement import compare_marks
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.actions.event_tables import EVENT_COLUMNS, with_company
from brow_lib.tool.actions.intensities import SCALES
from brow_lib.tool.actions.measuring import Measured, from_stretches
from brow_lib.tool.actions.signals import SIGNAL_RATE
from brow_lib.tool.checked import Checked
from brow_lib.tool.events import ADDED, CHANGED, Event, fill_phases, in_order
from brow_lib.tool.study.corrections import Corrections
from brow_lib.tool.study.records import MODELS, Face
from brow_lib.tool.study.scores import Findings, Scores
from brow_lib.tool.study.summary import watched_spans
from brow_lib.tool.study.trials import PEAK_COLUMNS, other_faces_note, outside_note, responses, time_courses
from brow_lib.tool.verdicts.model import Model
from brow_lib.tool.verdicts.model_files import load_model

FROM_TRAINING = "the model learned from this very recording, so its verdict is no test of the model"
_NO_POINTS = Verdict(np.nan, "a verdict needs points, and this table holds only AUs")
_NOT_JUDGED_YET = {"verdict": UNDETERMINED, "reason": "it was marked after the upgrade; analyse the recording again"}


def findings_of(face: Face, scores: Scores, corrections: Corrections | None) -> Findings:
    """`corrections` is None where nobody has changed the face's ELAN file."""
    found = scores.findings
    has_every_mark = face.corrections == scores.corrections and not _has_new_code(corrections, found)
    if not has_every_mark:
        found = _corrected(scores, corrections)
    if corrections and corrections.is_used:
        found = _with_checked_time(found, corrections.checked, scores.step)
    has_earlier_verdicts = has_every_mark and "verdict" in found.summary
    if scores.prepared is not None and not has_earlier_verdicts:
        found = _judged(found, scores, face)
    found = _with_trials(found, scores, face)
    notes = [*_remarks(corrections), found.summary["message"], *outside_note(found.trials, found.span)]
    notes += other_faces_note(face)
    summary = found.summary | {"message": "; ".join(filter(None, notes)), "events": len(found.events)}
    events = found.events.assign(source=summary.get("source", ""))
    return replace(found, summary=summary, events=events.round(4), segments=found.segments.round(4))


def model_of(face: Face) -> Model:
    row = face.row
    return load_model(row.home / MODELS / row.model if row.model else None)


def read_track(face: Face) -> Track:
    return read_packed(face.row.folder / face.tracked.file, is_input=False)


def _has_new_code(corrections: Corrections | None, found: Findings) -> bool:
    """Whether a tier has come to count, through `--codes`, since an earlier release made these findings."""
    if corrections is None or not corrections.is_used:
        return False
    marked = {mark.action for mark in corrections.to_measure()}
    return bool(marked - {*ACTIONS, *found.events["action"]})


def _remarks(corrections: Corrections | None) -> list[str]:
    if corrections is None:
        return []
    name = corrections.file.path.name
    if corrections.is_used:
        outside = [f"{mark.action} at {mark.start:.2f} s" for mark in corrections.past_the_end]
        dropped = [f"these marks of {name} lie outside the recording: {', '.join(outside[:5])}"] if outside else []
        return [f"measured from the corrections in {name}", *corrections.remarks, *dropped]
    return [f"{name} holds someone's work but no corrections, so it was left as it is", *corrections.remarks]


def _corrected(scores: Scores, corrections: Corrections | None) -> Findings:
    found = scores.findings
    if corrections is None or not corrections.is_used:
        events, segments = _measure_marks(scores.offered, scores)
        return replace(found, events=events, segments=segments, automatic=None, rejected=0)
    first, last = scores.span
    marks = [mark for mark in corrections.to_measure() if mark.end > first and mark.start < last]
    cut = (replace(mark, start=max(mark.start, first), end=min(mark.end, last)) for mark in marks)
    events, segments = _measure_marks(in_order(map(fill_phases, cut)), scores)
    automatic = (found.events if found.automatic is None else found.automatic).reindex(columns=EVENT_COLUMNS).round(4)
    return replace(found, events=events, segments=segments, automatic=automatic, rejected=len(corrections.rejected))


def _with_checked_time(found: Findings, checked: Checked, step: float) -> Findings:
    def spans(table: pd.DataFrame | None, code: str) -> np.ndarray:
        table = found.events if table is None else table
        return table.loc[table["action"] == code, ["start", "end"]].to_numpy(float)

    agreement = {
        code: compare_marks(spans(found.events, code), spans(found.automatic, code), times, step or 1 / SIGNAL_RATE)[1]
        for code in found.seen
        if (times := checked.of(code))
    }
    return replace(found, checked=checked.spans, agreement=agreement)


def _measure_marks(marks: Sequence[Event], scores: Scores) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables of these marks, which are in order of time. Only those without a row in the scores are measured."""
    known = scores.findings
    known_number = _event_numbers(known)
    numbers = [known_number.get(_identity(mark), 0) for mark in marks]
    fresh = from_stretches(scores.stretches, [mark for mark, number in zip(marks, numbers, strict=True) if not number])
    if scores.prepared is None:
        fresh = replace(fresh, events=fresh.events.assign(**_NOT_JUDGED_YET, model=""))
    # Until they are numbered anew, fresh events count down from -1.
    fresh_numbers = iter(-fresh.events["event"])
    new_number = {number or next(fresh_numbers): place for place, number in enumerate(numbers, 1)}

    def joined(known_rows: pd.DataFrame, fresh_rows: pd.DataFrame) -> pd.DataFrame:
        parts = [known_rows[known_rows["event"].isin(new_number)], fresh_rows.assign(event=-fresh_rows["event"])]
        rows = pd.concat([part for part in parts if len(part)] or parts[:1])
        rows = rows.reindex(columns=list(dict.fromkeys([*fresh_rows, *known_rows])))
        return rows.assign(event=rows["event"].map(new_number)).sort_values("event", kind="stable", ignore_index=True)

    events = joined(known.events, fresh.events).assign(origin=[mark.origin for mark in marks])
    return with_company(events, marks), joined(known.segments, fresh.segments)


def _event_numbers(found: Findings) -> dict[Event, int]:
    """Each row's number, under the `_identity` of the marks that it is the measure of."""
    numbers = {}
    for number, event in zip(found.events["event"], events_in_tables(found.events, found.segments), strict=True):
        numbers[event] = number
        if event.origin in (ADDED, CHANGED):  # in an earlier release's results; its side and phases were perhaps found
            numbers |= {replace(event, phases=(), side=side): number for side in (event.side, None)}
    return numbers


def _identity(mark: Event) -> Event:
    """The mark with its times as the tables have them."""
    phases = tuple((name, round(start, 3), round(end, 3)) for name, start, end in mark.phases)
    return Event(mark.action, round(mark.start, 3), round(mark.end, 3), phases, mark.side, intensity=mark.intensity)


def events_in_tables(events: pd.DataFrame, segments: pd.DataFrame) -> list[Event]:
    phases: dict[int, list[tuple[str, float, float]]] = {}
    for number, *phase in zip(*(segments[name].tolist() for name in ("event", "phase", "start", "end")), strict=True):
        phases.setdefault(number, []).append(tuple(phase))
    columns = (events[name].tolist() for name in ("event", "action", "start", "end", "side", "origin"))
    return [
        Event(action, start, end, tuple(phases.get(number, ())), side, origin)
        for number, action, start, end, side, origin in zip(*columns, strict=True)
    ]


def _judged(found: Findings, scores: Scores, face: Face) -> Findings:
    model = model_of(face)
    if found.summary["source"] in SCALES:
        whole, each = _NO_POINTS, [_NO_POINTS] * len(found.events)
    else:
        measured = Measured(scores.stretches, [], found.events, found.segments)
        whole, each = model.judge_prepared(scores.prepared or {}, lambda: read_track(face), measured)
    notes = [note for note in found.summary["message"].split("; ") if note != FROM_TRAINING]
    notes += [*model.notes, FROM_TRAINING if whole.is_from_training else ""]
    summary = found.summary | {
        "message": "; ".join(filter(None, notes)),
        "p_spontaneous": round(whole.p_spontaneous, 4),
        "verdict": whole.label,
        "reason": whole.reason,
        "model": whole.model,
    }
    events = found.events.assign(
        p_spontaneous=[verdict.p_spontaneous for verdict in each],
        verdict=[verdict.label for verdict in each],
        reason=[verdict.reason for verdict in each],
        model=[verdict.model for verdict in each],
    )
    used = {whole.model, *events["model"]}
    cards = [card for name, card in model.cards.items() if name in used]
    return replace(found, summary=summary, events=events, drivers=whole.drivers, cards=cards)


def _with_trials(found: Findings, scores: Scores, face: Face) -> Findings:
    if not (trials := face.trials):
        return replace(found, trials=(), responses=pd.DataFrame(), time_courses=pd.DataFrame())
    times, curves = scores.frames["time"].to_numpy(), scores.curves()
    table = responses(trials, found.events, watched_spans(found, face.codes), times, curves)
    if trials == list(found.trials):  # an earlier release's results, whose curves are rounded or gone
        peaks = found.responses[["index", "action", *PEAK_COLUMNS]]
        table = table.drop(columns=list(PEAK_COLUMNS)).merge(peaks, "left")
        if not len(times):
            return replace(found, responses=table)
    return replace(
        found, trials=trials, responses=table, time_courses=time_courses(trials, face.columns, times, curves)
    )
