"""The recipe "actions": each action's calibration, fitted to a lab's own marks and tested on people left out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.parallel import run_each
from brow_lib.core.settings import TrackSettings
from brow_lib.core.spans import Span, common_spans, joined_spans, seconds_in
from brow_lib.core.tracks import runs
from brow_lib.io.manifests import read_manifest, settings_of
from brow_lib.learn.intervals import jackknife_margin
from brow_lib.learn.validation import folds_by_person
from brow_lib.tool.actions.agreement import compare_marks, event_f1, frame_f1
from brow_lib.tool.actions.calibrating import (
    AS_SHIPPED,
    LearnedCalibrations,
    fit_calibration,
    kind_of_input,
    learning_cues,
    recalibrated,
)
from brow_lib.tool.actions.catalogue import ACTIONS, in_catalogue_order
from brow_lib.tool.actions.fitted import LEAST_F1, Calibration
from brow_lib.tool.actions.measuring import events_of, measure
from brow_lib.tool.actions.stretches import Stretch
from brow_lib.tool.checked import Checked
from brow_lib.tool.events import Event
from brow_lib.tool.formats.marks import read_coded_time
from brow_lib.tool.study.editing import read_marks
from brow_lib.tool.study.scores import measure_face
from brow_lib.tool.study.store import open_study
from brow_lib.tracking.keeping import cached_track

FOLDS = 5
REPORT_COLUMNS = (
    *("action", "input", "people", "seconds", "marks", "f1_before", "f1_after", "gain_margin"),
    *("frame_f1_before", "frame_f1_after", "calibration", "reason"),
)
_FEWEST_MARKS, _FEWEST_PEOPLE = 5, 2  # of an action, to learn from
_MIN_GAIN = 0.02  # in the mean of the two F1s; a smaller one is no reason to leave the validated calibration
_MARGIN = 4.0  # seconds around checked time that are kept, since an event's phases and its speech reach beyond it
_WEIGHT_DOUBT = 1.0
_EXAMPLES_A_SECOND = 2.0  # frames in a row are all but copies, so each counts for less than one example
_SHIFTS = (0.0, 1.0, -1.0, 2.0, -2.0, 3.0)  # log-odds, which are tried on the events of the training people


@dataclass(frozen=True)
class CodedFace:
    """One face's scores under the shipped calibrations, with a coder's marks."""

    person: str
    source: str
    stretches: Sequence[Stretch]
    marks: Sequence[Event]
    checked: Checked


@dataclass(frozen=True)
class _Passage:
    """A part of a stretch in which one action was checked."""

    person: str
    stretch: Stretch
    marks: np.ndarray  # (start, end) rows
    checked: list[Span]  # where the program could see the action too


def learn_from(source: Path, cache: Path | None, folds: int | None, jobs: int, progress: bool) -> LearnedCalibrations:
    """From a study's checked time, or from a manifest's annotations."""
    if source.is_dir():
        return learn_calibrations(list(_from_study(source)), folds)
    rows = read_manifest(source, "annotations").query("annotations != ''")
    if rows.empty:
        raise InputError(source, "no row has annotations")
    tasks = {
        row["recording"]: (Path(row["path"]), settings_of(row), cache, Path(row["annotations"]), row["subject"])
        for _, row in rows.iterrows()
    }
    found = run_each(_from_annotations, tasks, jobs, progress)
    failures = {name: result.cause for name, result in found.items() if isinstance(result, InputError)}
    if len(failures) == len(found):
        raise BrowError("\n".join(map(str, found.values())))
    faces = [result for result in found.values() if isinstance(result, CodedFace)]
    return replace(learn_calibrations(faces, folds), failed=failures)


def learn_calibrations(faces: Sequence[CodedFace], folds: int | None = None) -> LearnedCalibrations:
    """An action keeps the shipped calibration unless the fitted one is better on people that it has not met."""
    if not faces:
        raise BrowError("no time has been checked. Press K in `brow review`, or use ELAN's `checked` tier")
    if (people := len({face.person for face in faces})) < _FEWEST_PEOPLE:
        raise BrowError(
            f"the checked time is of {people} person. It takes {_FEWEST_PEOPLE}, so that one can be left out"
        )
    calibrations: dict[str, dict[str, Calibration]] = {}
    report = []
    for code in in_catalogue_order({mark.action for face in faces for mark in face.marks} & set(ACTIONS)):
        by_kind: dict[str, list[_Passage]] = {}
        for face in faces:
            for passage in _passages(face, code):
                by_kind.setdefault(kind_of_input(passage.stretch.activations[code], face.source), []).append(passage)
        for kind, passages in by_kind.items():
            report.append(row := {"action": code, "input": kind} | _tested(code, passages, folds or FOLDS))
            if row["calibration"] == "learned":
                calibrations.setdefault(kind, {})[code] = _fit(code, passages)
    if not report:
        raise BrowError("no action that the program scores is marked in the checked time")
    return LearnedCalibrations(calibrations, report)


def _from_study(folder: Path) -> Iterator[CodedFace]:
    study = open_study(folder)
    for face in (face for face in study.faces if face.corrections or study.is_edited(face)):
        work = read_marks(study, face, None, scores := study.scores(face))
        if work.checked:
            is_as_shipped = scores.prepared is not None and not face.record.calibrations
            stretches = scores.stretches if is_as_shipped else measure_face(face, study.track(face)).stretches
            yield CodedFace(face.person, scores.findings.summary["source"], stretches, work.marks, work.checked)


def _from_annotations(
    path: Path, settings: TrackSettings, cache: Path | None, annotations: Path, person: str
) -> CodedFace:
    track = cached_track(path, settings, cache)
    return CodedFace(
        person, track.source, measure(track, marked=()).stretches, *read_coded_time(annotations, track, ACTIONS)
    )


def _passages(face: CodedFace, code: str) -> Iterator[_Passage]:
    checked = face.checked.of(code)
    marks = np.reshape([(mark.start, mark.end) for mark in face.marks if mark.action == code], (-1, 2))
    for stretch in (stretch for stretch in face.stretches if code in stretch.activations):
        around = joined_spans((start - _MARGIN, end + _MARGIN) for start, end in checked)
        for start, end in common_spans(around, [(stretch.times[0], stretch.times[-1])]):
            activations = {name: whole.between(start, end) for name, whole in stretch.activations.items()}
            times, is_seen = activations[code].times, np.isfinite(activations[code].log_odds)
            if seen := common_spans([(times[a], times[b - 1]) for a, b in runs(is_seen) if b - a > 1], checked):
                near = marks[(marks[:, 1] > start) & (marks[:, 0] < end)]
                yield _Passage(face.person, Stretch(times, activations, frame_step=stretch.frame_step), near, seen)


def _tested(code: str, passages: Sequence[_Passage], folds: int) -> dict[str, Any]:
    """The action's row of the report. The figures are over all people, each scored by a fit to the others."""
    before = pd.DataFrame(_counts(code, passage, None) for passage in passages)
    people = pd.Series([passage.person for passage in passages])
    total = before.sum()
    row = {"people": people.nunique(), "seconds": round(sum(seconds_in(one.checked) for one in passages), 1)}
    row |= {"marks": int(total["events_a"]), "f1_before": _figure(event_f1(total))}
    row["frame_f1_before"] = _figure(frame_f1(total))
    if row["marks"] < _FEWEST_MARKS or people[before["events_a"] > 0].nunique() < _FEWEST_PEOPLE:
        return row | {"calibration": "shipped", "reason": f"it takes {_FEWEST_MARKS} marks, of {_FEWEST_PEOPLE} people"}
    fold = folds_by_person(people, folds)
    fits = {
        number: _fit(code, [one for one, its_fold in zip(passages, fold, strict=True) if its_fold != number])
        for number in set(fold)
    }
    after = pd.DataFrame(_counts(code, one, fits[number]) for one, number in zip(passages, fold, strict=True))
    row |= {"f1_after": _figure(event_f1(after.sum())), "frame_f1_after": _figure(frame_f1(after.sum()))}
    gains = [event_f1(counts.sum() - counts.groupby(people).sum()).to_numpy() for counts in (after, before)]
    row["gain_margin"] = _figure(jackknife_margin(gains[0] - gains[1], is_cross_validated=True))
    if not _merit(after.sum()) >= _merit(total) + _MIN_GAIN or event_f1(after.sum()) < event_f1(total):
        return row | {"calibration": "shipped", "reason": "it did not gain"}
    if event_f1(after.sum()) < LEAST_F1:
        return row | {"calibration": "shipped", "reason": f"its F1 is still under {LEAST_F1}"}
    return row | {"calibration": "learned", "reason": ""}


def _fit(code: str, passages: Sequence[_Passage]) -> Calibration:
    cues, present, worth = map(np.concatenate, zip(*(_examples(code, passage) for passage in passages), strict=True))
    fitted = fit_calibration(cues, present, worth, AS_SHIPPED, _WEIGHT_DOUBT)

    def merit(calibration: Calibration) -> float:
        return _merit(_summed(_counts(code, passage, calibration) for passage in passages))

    return max((replace(fitted, bias=round(fitted.bias + shift, 3)) for shift in _SHIFTS), key=merit)


def _examples(code: str, passage: _Passage) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cues of the checked frames, whether the action is present, and what each is worth.

    A mark takes in an onset and an offset that look like no action, so only its stronger half is an example of it.
    """
    activation = passage.stretch.activations[code]
    cues, times = learning_cues(code, activation), activation.times
    is_example, present = np.zeros((2, len(times)), bool)
    for first, stop in times.searchsorted(passage.checked):
        is_example[first:stop] = True
    is_example &= np.isfinite(cues).all(axis=1)
    for first, stop in times.searchsorted(passage.marks):
        present[first:stop], strength = True, np.nan_to_num(cues[first:stop].sum(axis=1))
        if stop > first:
            is_example[first:stop] &= strength >= np.median(strength)
    worth = np.full(is_example.sum(), _EXAMPLES_A_SECOND * np.ptp(times) / len(times))
    return cues[is_example], present[is_example], worth


def _counts(code: str, passage: _Passage, calibration: Calibration | None) -> dict[str, int]:
    """Of the coder's marks against the events under this calibration, or under the shipped one."""
    stretch, activation = passage.stretch, passage.stretch.activations[code]
    if calibration:
        activation = recalibrated(code, activation, calibration)
        stretch = replace(stretch, activations=stretch.activations | {code: activation})
    events = events_of(stretch, [code]) if activation.gives_events(ACTIONS[code]) else []
    spans = np.array([(event.start, event.end) for event in events])
    return compare_marks(passage.marks, spans, passage.checked, np.ptp(stretch.times) / (len(stretch.times) - 1))[1]


def _summed(counts: Iterable[dict[str, int]]) -> Counter[str]:
    return sum(map(Counter, counts), Counter[str]())


def _merit(counts: Any) -> float:
    return float(np.nan_to_num(event_f1(counts) + frame_f1(counts))) / 2


def _figure(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 3)
