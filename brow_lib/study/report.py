"""The report of a study: an index of its recordings, and a page for each. Neither holds a face."""

import base64
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.actions.intensities import SCALES
from brow_lib.core.tracks import runs
from brow_lib.show.pages import CONDITION_COLOURS, clock, write_page
from brow_lib.study.findings import Findings
from brow_lib.study.tables import Tables


def write_index(
    path: Path,
    tables: Tables,
    pages: Mapping[tuple[str, int], str],
    overlays: Mapping[tuple[str, int], str],
    cards: Sequence[Mapping[str, Any]],
    methods: str,
) -> None:
    """`pages` and `overlays` are paths from the study's folder, by recording and face. `methods` is a paragraph."""
    recordings, events = tables.recordings, tables.events
    totals = events["action"].value_counts().to_dict()
    script = files("brow_lib.show").joinpath("templates/sorting.js").read_text("utf-8")
    write_page(
        path,
        "analysis.html",
        rows=recordings.to_dict("records"),
        several_faces=set(recordings["recording"][recordings["face"] > 1]),
        actions=ACTIONS,
        totals={code: totals[code] for code in ACTIONS if code in totals},
        counts=events.groupby(["recording", "face", "action"]).size().to_dict(),
        checked=int((events["origin"] != "automatic").sum()),
        duration=recordings.groupby("recording")["duration"].max().sum(),
        pages=pages,
        overlays=overlays,
        cards=cards,
        methods=methods,
        courses=list(time_courses(tables.time_courses)),
        conditions=condition_styles(tables.time_courses),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def write_recording_page(path: Path, row: Mapping[str, Any], found: Findings, overlay: str | None) -> None:
    """`row` is the face's row of recordings.csv. Results taken over from an earlier release have no scores."""
    events = {
        code: own.to_dict("records") for code in ACTIONS if len(own := found.events[found.events["action"] == code])
    }
    others = [code for code in ACTIONS if code in found.scores and code not in events]
    write_page(
        path,
        "recording.html",
        row=row,
        found=found,
        scale=SCALES.get(row.get("source", "")),
        actions=ACTIONS,
        events=events,
        lines=timeline(found, list(events)) if events else [],
        other_lines=timeline(found, others, wrap=False) if others else [],
        none_found=[code for code in others if code in found.offer.actions],
        score_only=[code for code in others if code not in found.offer.actions],
        not_measured=[code for code in ACTIONS if len(found.scores) and code not in (*found.scores, *events)],
        overlay=overlay,
    )


_ROUND_SECONDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600)
_MOST_TICKS = 6  # whose labels fit on a phone
_LINE_SECONDS, _MOST_LINES = 60, 12  # a long recording is broken into lines, as music is
_NUMBER_WIDTH = 3  # percent of a lane that an event needs for its number
_DASHES = ("none", "6 3", "2 3")  # tell conditions apart in black and white


@dataclass(frozen=True)
class Axis:
    first: float
    last: float

    def place(self, time: np.ndarray | pd.Series | float) -> np.ndarray:
        return np.round(100 * (np.asarray(time, float) - self.first) / max(self.last - self.first, 0.01), 2)

    def box(self, start: float, end: float) -> tuple[float, float]:
        left, right = self.place(np.array([start, end])).clip(0, 100)
        return left, round(max(0.1, right - left), 2)

    @property
    def ticks(self) -> list[tuple[np.ndarray, str]]:
        step = _round_seconds((self.last - self.first) / _MOST_TICKS)
        numbers = np.arange(np.ceil(self.first / step - 1e-6), self.last / step - 0.4)
        return [(self.place(time), clock(time, places=2)) for time in numbers * step + 0.0]

    def corners(self, times: np.ndarray, scores: np.ndarray) -> str:
        return " ".join(f"{x:g},{100 - 100 * y:.0f}" for x, y in zip(self.place(times), scores, strict=True))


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


def timeline(found: Findings, actions: Sequence[str], wrap: bool = True) -> list[Line]:
    """A lane for each action, with its score, phases and events' numbers."""
    first, last = found.span
    length = _round_seconds(max(_LINE_SECONDS, (last - first) / _MOST_LINES))
    if not wrap or last - first < 1.5 * length:
        axes = [Axis(first, last)]
    else:
        axes = [Axis(*ends) for ends in pairwise(np.arange(first // length * length, last + length, length))]
    return [
        Line(
            axis,
            [_lane(found, action, axis) for action in actions],
            [axis.box(start, end) for start, end in found.gaps if end > axis.first and start < axis.last],
        )
        for axis in axes
    ]


def time_courses(courses: pd.DataFrame) -> Iterator[tuple[str, Axis, list[Course]]]:
    """For each action, each condition's mean score from the trials' onset."""
    axis = Axis(courses["time"].min(), courses["time"].max())
    for action in ACTIONS:
        own = courses[courses["action"] == action].dropna(subset="score")
        if len(own):
            yield action, axis, [_course(str(name), rows, axis) for name, rows in own.groupby("condition", sort=False)]


def condition_styles(courses: pd.DataFrame) -> dict[str, tuple[str, str, int]]:
    """Each condition's colour, dashes and number of faces."""
    faces = courses.groupby("condition", sort=False)["faces"].max()
    return {
        str(name): (CONDITION_COLOURS[place % len(CONDITION_COLOURS)], _DASHES[place % len(_DASHES)], int(count))
        for place, (name, count) in enumerate(faces.items())
    }


def _round_seconds(least: float) -> float:
    return next((seconds for seconds in _ROUND_SECONDS if seconds >= least), _ROUND_SECONDS[-1])


def _lane(found: Findings, action: str, axis: Axis) -> Lane:
    def shown(table: pd.DataFrame) -> pd.DataFrame:
        return table[(table["action"] == action) & (table["end"] > axis.first) & (table["start"] < axis.last)]

    times, scores = found.scores.reindex(columns=["time", action]).to_numpy(float).T
    drawn = np.isfinite(scores) & (times >= axis.first - 1e-3) & (times <= axis.last + 1e-3)
    path = "".join(f"M{axis.corners(*_turns(times[one:other], scores[one:other]))}" for one, other in runs(drawn))
    phases = [(*axis.box(row.start, row.end), row.phase) for row in shown(found.segments).itertuples()]
    boxes = [(*axis.box(row.start, row.end), row.event) for row in shown(found.events).itertuples()]
    return Lane(action, path, phases, [(left, number) for left, width, number in boxes if width >= _NUMBER_WIDTH])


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
