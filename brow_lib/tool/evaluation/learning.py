"""The recipe "actions": each action's calibration, fitted to a lab's own marks and tested on people left out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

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
    "action",
    "input",
    "people",
    "seconds",
    "marks",
    "f1_before",
    "f1_after",
    "gain_margin",
    "frame_f1_before",
    "frame_f1_after",
    "calibration",
    "reason",
)
_MIN_MARKS = 5  # of an action, to learn from
_MIN_PEOPLE = 2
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


class _Examples(NamedTuple):
    """A row for each frame that is learned from."""

    cues: np.ndarray
    is_present: np.ndarray
    weights: np.ndarray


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
        raise BrowError("\n".join(str(error) for error in found.values()))
    faces = [result for result in found.values() if isinstance(result, CodedFace)]
    return replace(learn_calibrations(faces, folds), failed=failures)


def learn_calibrations(faces: Sequence[CodedFace], folds: int | None = None) -> LearnedCalibrations:
    """An action keeps the shipped calibration unless the fitted one is better on people that it has not met."""
    if not faces:
        raise BrowError("no time has been checked. Press K in `brow review`, or use ELAN's `checked` tier")
    people = len({face.person for face in faces})
    if people < _MIN_PEOPLE:
        raise BrowError(f"the checked time is of {people} person. It takes {_MIN_PEOPLE}, so that one can be left out")
    marked_actions = {mark.action for face in faces for mark in face.marks}
    calibrations: dict[str, dict[str, Calibration]] = {}
    report = []
    for code in in_catalogue_order(marked_actions & set(ACTIONS)):
        for kind, passages in _passages_by_input(faces, code).items():
            row = {"action": code, "input": kind} | _cross_validate_action(code, passages, folds or FOLDS)
            report.append(row)
            if row["calibration"] == "learned":
                calibrations.setdefault(kind, {})[code] = _fit(code, passages)
    if not report:
        raise BrowError("no action that the program scores is marked in the checked time")
    return LearnedCalibrations(calibrations, report)


def _from_study(folder: Path) -> Iterator[CodedFace]:
    study = open_study(folder)
    for face in study.faces:
        if not (face.corrections or study.is_edited(face)):
            continue
        scores = study.scores(face)
        work = read_marks(study, face, None, scores)
        if not work.checked:
            continue
        is_as_shipped = scores.prepared is not None and not face.row.calibrations
        stretches = scores.stretches if is_as_shipped else measure_face(face, study.track(face)).stretches
        yield CodedFace(face.person, scores.findings.summary["source"], stretches, work.marks, work.checked)


def _from_annotations(
    path: Path, settings: TrackSettings, cache: Path | None, annotations: Path, person: str
) -> CodedFace:
    track = cached_track(path, settings, cache)
    stretches = measure(track, marked=()).stretches
    marks, checked = read_coded_time(annotations, track, ACTIONS)
    return CodedFace(person, track.source, stretches, marks, checked)


def _passages_by_input(faces: Sequence[CodedFace], code: str) -> dict[str, list[_Passage]]:
    """The action's passages by their kind of input, since each kind has its own calibration."""
    by_kind: dict[str, list[_Passage]] = {}
    for face in faces:
        for passage in _passages(face, code):
            kind = kind_of_input(passage.stretch.activations[code], face.source)
            by_kind.setdefault(kind, []).append(passage)
    return by_kind


def _passages(face: CodedFace, code: str) -> Iterator[_Passage]:
    checked = face.checked.of(code)
    with_margins = joined_spans((start - _MARGIN, end + _MARGIN) for start, end in checked)
    marks = np.reshape([(mark.start, mark.end) for mark in face.marks if mark.action == code], (-1, 2))
    mark_starts, mark_ends = marks.T
    for stretch in face.stretches:
        if code not in stretch.activations:
            continue
        for start, end in common_spans(with_margins, [(stretch.times[0], stretch.times[-1])]):
            activations = {name: whole.between(start, end) for name, whole in stretch.activations.items()}
            times = activations[code].times
            is_seen = np.isfinite(activations[code].log_odds)
            seen = [(times[first], times[stop - 1]) for first, stop in runs(is_seen) if stop - first > 1]
            seen_and_checked = common_spans(seen, checked)
            if seen_and_checked:
                part = Stretch(times, activations)
                overlapping = marks[(mark_ends > start) & (mark_starts < end)]
                yield _Passage(face.person, part, overlapping, seen_and_checked)


def _cross_validate_action(code: str, passages: Sequence[_Passage], folds: int) -> dict[str, Any]:
    """The action's row of the report. The figures are over all people, each scored by a fit to the others."""
    people = pd.Series([passage.person for passage in passages])
    before = pd.DataFrame([_counts(code, passage, None) for passage in passages])
    total_before = before.sum()
    row = {
        "people": people.nunique(),
        "seconds": round(sum(seconds_in(passage.checked) for passage in passages), 1),
        "marks": int(total_before["events_a"]),
        "f1_before": _figure(event_f1(total_before)),
        "frame_f1_before": _figure(frame_f1(total_before)),
    }
    people_with_marks = people[before["events_a"] > 0].nunique()
    if row["marks"] < _MIN_MARKS or people_with_marks < _MIN_PEOPLE:
        return row | {"calibration": "shipped", "reason": f"it takes {_MIN_MARKS} marks, of {_MIN_PEOPLE} people"}

    after = _held_out_counts(code, passages, folds_by_person(people, folds))
    total_after = after.sum()
    row["f1_after"] = _figure(event_f1(total_after))
    row["frame_f1_after"] = _figure(frame_f1(total_after))
    gains = _f1_without_each_person(after, people) - _f1_without_each_person(before, people)
    row["gain_margin"] = _figure(jackknife_margin(gains, is_cross_validated=True))

    has_gained = _mean_f1(total_after) >= _mean_f1(total_before) + _MIN_GAIN
    if not has_gained or event_f1(total_after) < event_f1(total_before):
        return row | {"calibration": "shipped", "reason": "it did not gain"}
    if event_f1(total_after) < LEAST_F1:
        return row | {"calibration": "shipped", "reason": f"its F1 is still under {LEAST_F1}"}
    return row | {"calibration": "learned", "reason": ""}


def _held_out_counts(code: str, passages: Sequence[_Passage], passage_folds: np.ndarray) -> pd.DataFrame:
    """A row of counts for each passage, under a calibration that was fitted to the other folds."""
    with_folds = list(zip(passages, passage_folds, strict=True))
    calibrations = {}
    for held_out in set(passage_folds):
        training = [passage for passage, fold in with_folds if fold != held_out]
        calibrations[held_out] = _fit(code, training)
    return pd.DataFrame([_counts(code, passage, calibrations[fold]) for passage, fold in with_folds])


def _f1_without_each_person(counts: pd.DataFrame, people: pd.Series) -> np.ndarray:
    of_the_others = counts.sum() - counts.groupby(people).sum()
    return event_f1(of_the_others).to_numpy()


def _fit(code: str, passages: Sequence[_Passage]) -> Calibration:
    examples = [_examples(code, passage) for passage in passages]
    cues = np.concatenate([part.cues for part in examples])
    is_present = np.concatenate([part.is_present for part in examples])
    weights = np.concatenate([part.weights for part in examples])
    fitted = fit_calibration(cues, is_present, weights, AS_SHIPPED, _WEIGHT_DOUBT)

    def mean_f1_under(calibration: Calibration) -> float:
        total: Counter[str] = Counter()
        for passage in passages:
            total.update(_counts(code, passage, calibration))
        return _mean_f1(total)

    shifted = [replace(fitted, bias=round(fitted.bias + shift, 3)) for shift in _SHIFTS]
    return max(shifted, key=mean_f1_under)


def _examples(code: str, passage: _Passage) -> _Examples:
    """The cues of the checked frames, whether the action is present, and what each is worth.

    A mark takes in an onset and an offset that look like no action, so only its stronger half is an example of it.
    """
    activation = passage.stretch.activations[code]
    cues = learning_cues(code, activation)
    times = activation.times
    is_example = np.zeros(len(times), bool)
    for first, stop in times.searchsorted(passage.checked):
        is_example[first:stop] = True
    is_example &= np.isfinite(cues).all(axis=1)
    is_present = np.zeros(len(times), bool)
    for first, stop in times.searchsorted(passage.marks):
        if stop > first:
            is_present[first:stop] = True
            strength = np.nan_to_num(cues[first:stop].sum(axis=1))
            is_example[first:stop] &= strength >= np.median(strength)
    weights = np.full(is_example.sum(), _EXAMPLES_A_SECOND * np.ptp(times) / len(times))
    return _Examples(cues[is_example], is_present[is_example], weights)


def _counts(code: str, passage: _Passage, calibration: Calibration | None) -> dict[str, int]:
    """Of the coder's marks against the events under this calibration, or under the shipped one."""
    stretch = passage.stretch
    activation = stretch.activations[code]
    if calibration:
        activation = recalibrated(code, activation, calibration)
        stretch = replace(stretch, activations=stretch.activations | {code: activation})
    events = events_of(stretch, [code]) if activation.gives_events(ACTIONS[code]) else []
    spans = np.array([(event.start, event.end) for event in events])
    step = np.ptp(stretch.times) / (len(stretch.times) - 1)
    _, counts = compare_marks(passage.marks, spans, passage.checked, step)
    return counts


def _mean_f1(counts: Any) -> float:
    """The mean of the events' and the frames' F1, or 0 if either cannot be worked out."""
    return float(np.nan_to_num(event_f1(counts) + frame_f1(counts))) / 2


def _figure(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 3)
