"""The report of a study: an index of its recordings, and a page for each. Neither holds a face."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from brow_lib.core.colours import CONDITION_COLOURS
from brow_lib.core.shipped import shipped_file
from brow_lib.core.tracks import runs
from brow_lib.tool.actions.catalogue import ACTIONS, action_of, in_catalogue_order
from brow_lib.tool.actions.intensities import SCALES
from brow_lib.tool.events import AUTOMATIC
from brow_lib.tool.pages import clock, write_page
from brow_lib.tool.study.findings import FROM_TRAINING
from brow_lib.tool.study.methods import seconds_by_recording
from brow_lib.tool.study.scores import Findings
from brow_lib.tool.study.tables import Tables
from brow_lib.tool.study.usability import USABILITIES, count_usability, usability_of

_ROUND_SECONDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600)
_MAX_TICKS = 6  # whose labels fit on a phone
_LINE_SECONDS, _MAX_LINES = 60, 12  # a long recording is broken into lines, as music is
_NUMBER_WIDTH = 3  # percent of a lane that an event needs for its number
_DASHES = ("none", "6 3", "2 3")  # tell conditions apart in black and white


def write_index(path: Path, tables: Tables, methods: str) -> None:
    """`methods` is a paragraph."""
    measured = tables.measured
    totals = sum((Counter(results.counts) for _, results in measured), Counter[str]())
    script = shipped_file("tool/templates/sorting.js").read_text("utf-8")
    has_trials = any("time_courses" in results.rows for _, results in measured)
    write_page(
        path,
        "analysis.html",
        rows=tables.rows,
        usability=count_usability(tables.rows),
        with_others=len({row["recording"] for row in tables.rows if (row["faces"] or 0) > 1}),
        usability_of=usability_of,
        usabilities=USABILITIES,
        several_faces={face.row.name for face, _ in tables.results if face.number > 1},
        actions=ACTIONS | {code: action_of(code) for code in totals},
        totals={code: totals[code] for code in in_catalogue_order(totals)},
        watched={face.id: results.watched for face, results in measured},
        counts={face.id: results.counts for face, results in measured},
        checked=totals.total() - sum(results.origins.get(AUTOMATIC, 0) for _, results in measured),
        duration=sum(seconds_by_recording(tables.rows).values()),
        pages={face.id: face.page for face, _ in measured},
        overlays={face.id: face.overlay for face, _ in measured if face.has_overlay},
        from_training=sum(FROM_TRAINING in (results.row["message"] or "") for _, results in measured),
        cards=list({(card["name"], card["clips"]): card for _, results in measured for card in results.cards}.values()),
        methods=methods,
        courses=list(time_courses(tables.time_courses)) if has_trials else [],
        conditions=condition_styles(tables.time_courses) if has_trials else {},
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def write_recording_page(
    path: Path, row: Mapping[str, Any], found: Findings, scores: pd.DataFrame, overlay: str | None
) -> None:
    """`row` is the face's row of recordings.csv, and `scores` are its curves. Results of release 0.1.0 have none."""
    by_action = dict(list(found.events.groupby("action")))
    events = {code: by_action[code].to_dict("records") for code in in_catalogue_order(by_action)}
    others = [code for code in ACTIONS if code in scores and code not in events]
    write_page(
        path,
        "recording.html",
        row=row,
        file=PureWindowsPath(row["path"]).name,  # pages are shared, and folders' names may be private
        usability=usability_of(row),
        found=found,
        scale=SCALES.get(row["source"]),
        actions=ACTIONS | {code: action_of(code) for code in events},
        events=events,
        apexes=_apexes(found.segments),
        lines=timeline(found, scores, list(events)) if events else [],
        other_lines=timeline(found, scores, others, wrap=False) if others else [],
        none_found=[code for code in others if code in found.seen],
        score_only=[code for code in others if code not in found.seen],
        not_measured=[code for code in ACTIONS if len(scores) and code not in (*scores, *events)],
        overlay=overlay,
    )


@dataclass(frozen=True)
class Axis:
    first: float
    last: float

    def place(self, time: np.ndarray | pd.Series | float) -> np.ndarray:
        """As a percentage of the axis."""
        return np.round(100 * (np.asarray(time, float) - self.first) / max(self.last - self.first, 0.01), 2)

    def boxes(self, spans: np.ndarray, labels: np.ndarray) -> list[tuple[float, float, Any]]:
        """The left, width and label of each (start, end) that reaches into the axis."""
        is_shown = (spans[:, 1] > self.first) & (spans[:, 0] < self.last)
        left, right = self.place(spans[is_shown]).clip(0, 100).T
        widths = (right - left).clip(0.1).round(2)
        return list(zip(left.tolist(), widths.tolist(), labels[is_shown].tolist(), strict=True))

    @property
    def ticks(self) -> list[tuple[np.ndarray, str]]:
        step = _round_seconds((self.last - self.first) / _MAX_TICKS)
        numbers = np.arange(np.ceil(self.first / step - 1e-6), self.last / step - 0.4)
        return [(self.place(time), clock(time, places=2)) for time in numbers * step + 0.0]

    def corners(self, times: np.ndarray, scores: np.ndarray) -> str:
        return " ".join(
            f"{x:g},{100 - 100 * y:.0f}" for x, y in zip(self.place(times).tolist(), scores.tolist(), strict=True)
        )


@dataclass(frozen=True)
class Lane:
    action: str
    score: str  # an SVG path
    phases: list[tuple[float, float, str]]  # left, width and name
    numbers: list[tuple[float, int]]  # of the events that have room for them


@dataclass(frozen=True)
class Line:
    axis: Axis
    lanes: list[Lane]
    gaps: list[tuple[float, float]]


@dataclass(frozen=True)
class Course:
    condition: str
    mean: str  # the corners of an SVG polyline
    band: str  # those of a polygon, one standard error to either side


def timeline(found: Findings, scores: pd.DataFrame, actions: Sequence[str], wrap: bool = True) -> list[Line]:
    """A lane for each action, with its score, phases and events' numbers."""
    first, last = found.span
    length = _round_seconds(max(_LINE_SECONDS, (last - first) / _MAX_LINES))
    if not wrap or last - first < 1.5 * length:
        axes = [Axis(first, last)]
    else:
        axes = [Axis(*ends) for ends in pairwise(np.arange(first // length * length, last + length, length))]
    lanes = [list(_lanes(found, scores, action, axes)) for action in actions]
    gaps = np.reshape(found.gaps, (-1, 2))
    return [
        Line(axis, [of_action[number] for of_action in lanes], [box[:2] for box in axis.boxes(gaps, gaps)])
        for number, axis in enumerate(axes)
    ]


def time_courses(courses: pd.DataFrame) -> Iterator[tuple[str, Axis, list[Course]]]:
    """For each action, each condition's mean score from the trials' onset."""
    axis = Axis(courses["time"].min(), courses["time"].max())
    for action in ACTIONS:
        by_condition = courses[courses["action"] == action].dropna(subset="score").groupby("condition", sort=False)
        if len(by_condition):
            yield action, axis, [_course(str(name), rows, axis) for name, rows in by_condition]


def condition_styles(courses: pd.DataFrame) -> dict[str, tuple[str, str, int]]:
    """Each condition's colour, dashes and number of people."""
    people = courses.groupby("condition", sort=False)["people"].max()
    return {
        str(name): (CONDITION_COLOURS[place % len(CONDITION_COLOURS)], _DASHES[place % len(_DASHES)], int(count))
        for place, (name, count) in enumerate(people.items())
    }


def _apexes(segments: pd.DataFrame) -> dict[int, list[tuple[float, float]]]:
    apexes: dict[int, list[tuple[float, float]]] = {}
    for row in segments[segments["phase"] == "apex"].itertuples():
        apexes.setdefault(row.event, []).append((row.start, row.end))
    return apexes


def _round_seconds(least: float) -> float:
    return next((seconds for seconds in _ROUND_SECONDS if seconds >= least), _ROUND_SECONDS[-1])


def _lanes(found: Findings, curves: pd.DataFrame, action: str, axes: Sequence[Axis]) -> Iterator[Lane]:
    def labelled_spans(table: pd.DataFrame, label: str) -> tuple[np.ndarray, np.ndarray]:
        is_of_action = table["action"].to_numpy() == action
        starts, ends, labels = (table[name].to_numpy()[is_of_action] for name in ("start", "end", label))
        return np.column_stack([starts, ends]).astype(float), labels

    is_scored = action in ACTIONS and action in curves
    times, scores = (curves[name].to_numpy() if is_scored else np.zeros(0) for name in ("time", action))
    phases, events = labelled_spans(found.segments, "phase"), labelled_spans(found.events, "event")
    for axis in axes:
        drawn = np.isfinite(scores) & (times >= axis.first - 1e-3) & (times <= axis.last + 1e-3)
        path = "".join(f"M{axis.corners(*_turns(times[a:b], scores[a:b]))}" for a, b in runs(drawn))
        numbers = [(left, number) for left, width, number in axis.boxes(*events) if width >= _NUMBER_WIDTH]
        yield Lane(action, path, axis.boxes(*phases), numbers)


def _turns(times: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Without the points within level runs, which are most of an hour's."""
    heights = np.pad(np.round(scores * 25), 1, constant_values=-1)
    turns = (heights[1:-1] != heights[:-2]) | (heights[1:-1] != heights[2:])
    return times[turns], scores[turns]


def _course(condition: str, rows: pd.DataFrame, axis: Axis) -> Course:
    times, mean, error = rows[["time", "score", "standard_error"]].fillna(0).to_numpy(float).T
    upper, lower = (mean + error).clip(0, 1), (mean - error).clip(0, 1)
    band = f"{axis.corners(times, upper)} {axis.corners(times[::-1], lower[::-1])}"
    return Course(condition, axis.corners(times, mean), band)
