"""A face's scores: all that is measured on its track before any correction, kept so that a correction needs no more."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from brow_lib import __version__
from brow_lib.core.spans import Span
from brow_lib.core.tracks import Track, gaps, gaps_note, runs
from brow_lib.io.code_digests import code_digest
from brow_lib.io.files import read_archive, write_archive
from brow_lib.tool.actions.baseline import RestingFace
from brow_lib.tool.actions.calibrating import LearnedCalibrations, kind_of_input
from brow_lib.tool.actions.measuring import Measured, curves_at, measure
from brow_lib.tool.actions.scores import SERIES, Activation
from brow_lib.tool.actions.stretches import Stretch
from brow_lib.tool.actions.viewing import View
from brow_lib.tool.events import AUTOMATIC, Event
from brow_lib.tool.study.records import MODELS, Face, Trial
from brow_lib.tool.verdicts.model import Model

Seen = Mapping[str, Sequence[Span]]  # by action that gives events, the times in which it could be seen
NAMED, SHARED, FOUND = "named", "shared", "found"  # where a baseline came from

SCORING_CODE = ("brow_lib.tool.study.scores", "brow_lib.tool.verdicts.model_files")
_KIND, _VERSION = "brow scores", 1
_TABLES = ("events", "segments", "automatic", "responses", "time_courses")
_FRAME_COLUMNS = ("frame", "time", "confidence", "tracked")
_CHART_POINTS = 8000
_FRAMES_AT_ONCE = 2000  # so that memory does not grow with the recording


@dataclass(frozen=True)
class Findings:
    """Everything that is reported about one face."""

    summary: dict[str, Any]  # its cells of recordings.csv
    span: Span
    events: pd.DataFrame
    segments: pd.DataFrame
    seen: Seen
    gaps: Sequence[Span] = ()
    automatic: pd.DataFrame | None = None  # the events without corrections, if there are any corrections
    rejected: int = 0  # automatic events that a coder has deleted
    drivers: Sequence[tuple[str, float]] = ()  # the measures that moved its probability most, in log-odds
    cards: Sequence[dict[str, Any]] = ()  # of the models that judged it
    trials: Sequence[Trial] = ()
    responses: pd.DataFrame = field(default_factory=pd.DataFrame)
    time_courses: pd.DataFrame = field(default_factory=pd.DataFrame)
    made_by: Mapping[str, str] = field(default_factory=dict)  # the release's version, and a digest of its code
    baseline: str = FOUND
    rest_time: float | None = None  # seconds: a moment that shows the baseline, unless that is shared
    checked: Seen = field(default_factory=dict)  # the spans of a `Checked`
    agreement: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # there, of the coder with the program
    learned: Sequence[Mapping[str, Any]] = ()  # for each action with a lab's own calibration, its row of their report
    faces: Sequence[Mapping[str, Any]] = ()  # each `SeenFace` of the recording

    def to_json(self) -> dict[str, Any]:
        tables = {name: table.to_dict("list") for name in _TABLES if (table := getattr(self, name)) is not None}
        return vars(self) | tables | {"trials": list(map(vars, self.trials))}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        values = {name: value for name, value in stored.items() if name in cls.__dataclass_fields__}
        values |= {name: pd.DataFrame(stored[name]) for name in _TABLES if stored[name] is not None}
        values["trials"] = [Trial(**trial) for trial in stored["trials"]]
        return cls(**values)


@dataclass(frozen=True)
class Scores:
    findings: Findings  # without corrections, verdicts or trials; those of an earlier release may have all three
    offered: list[Event]  # the automatic events
    stretches: list[Stretch]  # each action's score and level over time
    frames: pd.DataFrame  # the recording's own: `_FRAME_COLUMNS`
    step: float  # seconds between frames; 0 if that is not known
    clock_start: float = 0.0  # as in `Track`
    prepared: dict[str, np.ndarray] | None = None  # by the model; None where the verdicts are an earlier release's
    corrections: str = ""  # the digest of the ELAN file whose corrections `findings` already has

    @classmethod
    def measure(cls, face: Face, track: Track, model: Model) -> Self:
        row, neutral = face.row, _neutral_in_range(face)
        calibrations = LearnedCalibrations.load(row.home / MODELS / row.calibrations) if row.calibrations else None
        measured = measure_face(face, track, calibrations)
        given = measured.stretches[0].activations
        kinds = {code: kind_of_input(given[code], track.source) for code in given if given[code].is_learned}
        assert measured.quality
        causes = measured.quality.causes
        notes = [*causes, *gaps_note(track), *track.notes, *(note for note in measured.notes if note not in causes)]
        if neutral != face.wish.neutral:
            notes.append(f"its neutral time, {face.wish.neutral:g} s, is outside this range, and was not used")
        if calibrations and calibrations.calibrations and not kinds:
            notes.append("the calibrations of --actions are for another kind of input, and were not used")
        summary = {
            "message": "; ".join(notes),
            "duration": round(track.duration, 3),
            "tracked_share": round(track.tracked_share, 4),
            "not_measured": " ".join(measured.not_measured),
            "source": str(track.source),
            "faces": len(track.faces) or 1,
            "eye_distance": round(measured.quality.eye_distance, 1),
            "frontal_share": round(measured.quality.frontal_share, 3),
            "picture_rate": round(measured.quality.picture_rate, 1),
            "quality": measured.quality.grade,
        }
        assert measured.rest
        findings = Findings(
            summary,
            (float(track.times[0]), float(track.times[-1])),
            measured.events.assign(origin=AUTOMATIC),
            measured.segments,
            seen_in(measured.stretches, measured.evented),
            gaps(track),
            made_by={"version": __version__, "code": code_digest(*SCORING_CODE)},
            baseline=NAMED if measured.rest.is_named else SHARED if face.shared_baseline and neutral is None else FOUND,
            rest_time=measured.rest.time,
            learned=[one for one in calibrations.report if kinds.get(one["action"]) == one["input"]]
            if calibrations
            else (),
            faces=[vars(seen) for seen in track.faces],
        )
        sides = zip(measured.marks, measured.events["side"], strict=True)
        offered = [replace(event, side=side, origin=AUTOMATIC) for event, side in sides]
        columns = track.frames, track.times, track.confidence, track.tracked
        frames = pd.DataFrame(dict(zip(_FRAME_COLUMNS, columns, strict=True)))
        prepared = model.prepare(track, measured) if track.names else {}
        return cls(findings, offered, measured.stretches, frames, track.step, track.clock_start, prepared)

    @property
    def span(self) -> Span:
        """From the first frame to the end of the last."""
        return self.findings.span[0], self.findings.span[1] + self.step

    @property
    def has_curves(self) -> bool:
        """Release 0.1.0 kept only its events."""
        return any(stretch.activations for stretch in self.stretches)

    def curves(self, rows: slice = slice(None)) -> dict[str, np.ndarray]:
        """The head's pose, and each action's score and level, in these frames."""
        return curves_at(self.frames["time"].to_numpy()[rows], self.frames["tracked"].to_numpy()[rows], self.stretches)

    def frame_rows(self, face: int) -> Iterator[pd.DataFrame]:
        """The face's rows of `<recording>.frames.csv`, some at a time."""
        for first in range(0, len(self.frames), _FRAMES_AT_ONCE):
            frames = self.frames[rows := slice(first, first + _FRAMES_AT_ONCE)]
            measures = {"confidence": frames["confidence"].to_numpy(), **self.curves(rows)}
            front = {"frame": frames["frame"].to_numpy(), "time": frames["time"].to_numpy().round(6), "face": face}
            values = pd.DataFrame(
                np.column_stack(list(measures.values())).astype(float).round(4), columns=list(measures)
            )
            yield pd.DataFrame(front).join(values)

    def for_chart(self) -> pd.DataFrame:
        """Time and each action's score, with NaN at each gap. A long one is thinned, keeping each bin's highest."""
        if not self.has_curves:
            return pd.DataFrame()
        step = sum(len(stretch.times) for stretch in self.stretches) // _CHART_POINTS + 1
        codes, parts = list(self.stretches[0].activations), []
        for stretch in self.stretches:
            starts, activations = np.arange(0, len(stretch.times), step), map(stretch.activations.__getitem__, codes)
            scores = (np.interp(stretch.times, activation.times, activation.score) for activation in activations)
            parts += [
                np.column_stack([stretch.times[starts], *(np.fmax.reduceat(score, starts) for score in scores)]),
                np.full((1, 1 + len(codes)), np.nan),
            ]
        return pd.DataFrame(np.vstack(parts), columns=["time", *codes])

    def save(self, path: Path) -> None:
        header = {"step": self.step, "clock_start": self.clock_start, "corrections": self.corrections}
        header |= {"findings": self.findings.to_json(), "offered": [event.to_json() for event in self.offered]}
        actions = {
            code: {name: getattr(activation, name) for name in ("with_appearance", "threshold", "is_learned")}
            for code, activation in self.stretches[0].activations.items()
        }
        header |= {"actions": actions, "prepared": None if self.prepared is None else list(self.prepared)}
        write_archive(path, _KIND, _VERSION, header, self._arrays(actions))

    @classmethod
    def load(cls, path: Path) -> Self:
        header, arrays = read_archive(path, _KIND, _VERSION, is_input=False)

        def split(name: str, lengths: str) -> list[np.ndarray]:
            return np.split(arrays[name], arrays[lengths].cumsum()[:-1])

        times = split("times", "lengths")
        poses = split("pose", "lengths") if "pose" in arrays else [None] * len(times)
        if "view" in arrays:
            views = [View(values) for values in split("view", "lengths")]
        else:  # those of release 0.3.0
            views = [View.at_rate(len(at), 1 / (header["step"] or np.nan)) for at in times]
        stretches = [Stretch(at, {}, pose, view) for at, pose, view in zip(times, poses, views, strict=True)]
        for code, about in header["actions"].items():
            clock = f"{code} " if f"{code} times" in arrays else ""
            series: dict[str, Any] = {
                name: split(f"{code} {name}", f"{clock}lengths") for name in SERIES if f"{code} {name}" in arrays
            }
            for number, (stretch, at) in enumerate(
                zip(stretches, split(f"{clock}times", f"{clock}lengths"), strict=True)
            ):
                stretch.activations[code] = Activation(at, **about, **{name: series[name][number] for name in series})
        names = header["prepared"]
        return cls(
            Findings.from_json(header["findings"]),
            list(map(Event.from_json, header["offered"])),
            stretches,
            pd.DataFrame({name: arrays[f"frames {name}"] for name in _FRAME_COLUMNS}),
            header["step"],
            header["clock_start"],
            None if names is None else {name: arrays[f"prepared {name}"] for name in names},
            header["corrections"],
        )

    def _arrays(self, codes: Iterable[str]) -> Iterator[tuple[str, np.ndarray]]:
        """Stretches are stored end to end. An action has times of its own only where they are not the stretches'."""
        yield "times", (times := np.concatenate([stretch.times for stretch in self.stretches]))
        yield "lengths", np.array([len(stretch.times) for stretch in self.stretches])
        if poses := [stretch.pose for stretch in self.stretches if stretch.pose is not None]:
            yield "pose", np.concatenate(poses)
        if views := [stretch.view.values for stretch in self.stretches if stretch.view]:
            yield "view", np.concatenate(views)
        for code in codes:
            parts = [stretch.activations[code] for stretch in self.stretches]
            if not np.array_equal(action_times := np.concatenate([part.times for part in parts]), times):
                yield f"{code} times", action_times
                yield f"{code} lengths", np.array([len(part.times) for part in parts])
            for name in (name for name in SERIES if getattr(parts[0], name) is not None):
                yield f"{code} {name}", np.concatenate([getattr(part, name) for part in parts])
        yield from ((f"frames {name}", self.frames[name].to_numpy()) for name in _FRAME_COLUMNS)
        yield from ((f"prepared {name}", values) for name, values in (self.prepared or {}).items())


def measure_face(face: Face, track: Track, calibrations: LearnedCalibrations | None = None) -> Measured:
    """Against the baseline that the study has for the face."""
    shared = RestingFace(**face.shared_baseline) if face.shared_baseline else None
    neutral = _neutral_in_range(face)
    return measure(track, shared if neutral is None else neutral, calibrations=calibrations)


def _neutral_in_range(face: Face) -> float | None:
    first, last = face.settings.span
    return face.wish.neutral if face.wish.neutral is not None and first <= face.wish.neutral <= last else None


def seen_in(stretches: Iterable[Stretch], codes: Iterable[str]) -> Seen:
    seen: dict[str, list[Span]] = {code: [] for code in codes}
    for stretch in stretches:
        for code, spans in seen.items():
            times = stretch.activations[code].times
            step = (times[-1] - times[0]) / max(1, len(times) - 1)
            visible = runs(np.isfinite(stretch.activations[code].log_odds))
            spans += [(round(float(times[a]), 3), round(float(times[b - 1] + step), 3)) for a, b in visible]
    return seen
