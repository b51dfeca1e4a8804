"""Each trial's response, and each condition's mean time course. Both are cut from the whole recording's results."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from brow_lib.core.spans import Span, common_spans, joined_spans
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.study.records import Face, Trial
from brow_lib.tool.study.scores import Seen
from brow_lib.tool.study.summary import (
    BROW_RAISE,
    COMBINATIONS,
    FACE,
    Occurrences,
    occurrences_by_action,
    seconds_until,
)

PEAK_COLUMNS = ("peak", "peak_time", "peak_score")
RESPONSE_COLUMNS = ("action", "count", "latency", "ongoing", *PEAK_COLUMNS, "share_seen", "share_active", "mean_level")
TIME_COURSE_COLUMNS = (
    *("condition", "action", "time", "score", "standard_error", "faces"),
    *("level", "level_standard_error", "people"),
)
_CONDITION_COLUMNS = ("condition", "trial_type")  # the second is BIDS's name
_SECONDS_BEFORE, _MAX_SECONDS, _STEP = 1.0, 20.0, 0.1  # of a time course
_LEVEL = "_level"

Curves = Mapping[str, np.ndarray]  # each action's score and level in each frame, as in frames.csv


def responses(
    trials: Sequence[Trial], events: pd.DataFrame, watched: Seen, times: np.ndarray, curves: Curves
) -> pd.DataFrame:
    """A row for each trial and action. `index` is the trial's place in `trials`."""
    onsets, durations = np.array([(trial.onset, trial.duration) for trial in trials]).T
    ends, occurrences, tables = onsets + durations, occurrences_by_action(events, watched), []
    of_curves = _of_curves(onsets, ends, times, curves)

    def seconds_within(spans: Sequence[Span]) -> np.ndarray:
        return seconds_until(spans, ends) - seconds_until(spans, onsets)

    for code, spans in watched.items():
        found, seen = occurrences[code], seconds_within(spans)
        active = seconds_within(common_spans(joined_spans(zip(found.starts, found.ends, strict=True)), spans))
        counts = pd.DataFrame(_counts(found, onsets, ends))
        counts = counts[(seen > 0) | (counts["count"] > 0)].reindex(range(len(trials)))
        shares = {"share_seen": seen / durations, "share_active": active / np.where(seen > 0, seen, np.nan)}
        tables.append(counts.assign(action=code, **(shares if spans else {}), **of_curves.get(code, {})))
    table = pd.concat(tables).sort_index(kind="stable").reset_index()
    return table.reindex(columns=["index", *RESPONSE_COLUMNS]).round(4)


def _counts(events: Occurrences, onsets: np.ndarray, ends: np.ndarray) -> dict[str, np.ndarray]:
    begun_before = events.starts.searchsorted(onsets)
    first_seen = np.append(events.seen_starts, np.inf)[events.seen_starts.searchsorted(onsets)]
    latest_end = np.maximum.accumulate(np.append(-np.inf, events.ends))[begun_before]
    return {
        "count": events.starts.searchsorted(ends) - begun_before,
        "latency": np.where(first_seen < ends, first_seen - onsets, np.nan),
        "ongoing": np.where(latest_end > onsets, "yes", "no"),
    }


def _of_curves(onsets: np.ndarray, ends: np.ndarray, times: np.ndarray, curves: Curves) -> dict[str, dict[str, Any]]:
    """By action, each trial's `PEAK_COLUMNS` and `mean_level`. A brow raise has the higher of its two parts' curves."""
    codes, parts = [*ACTIONS, BROW_RAISE], COMBINATIONS[BROW_RAISE]
    scores, levels = (
        np.column_stack([*(curves[code + kind] for code in ACTIONS), np.fmax(*(curves[code + kind] for code in parts))])
        for kind in ("", _LEVEL)
    )
    peak, peak_time, peak_score, mean_level = np.full((4, len(onsets), len(codes)), np.nan)
    firsts, stops = times.searchsorted(onsets - 1e-6), times.searchsorted(ends + 1e-6)
    for trial in np.flatnonzero(stops > firsts):
        frames = slice(firsts[trial], stops[trial])
        peak[trial], peak_score[trial] = np.fmax.reduce(levels[frames]), np.fmax.reduce(scores[frames])
        peak_time[trial] = times[frames][(levels[frames] == peak[trial]).argmax(axis=0)] - onsets[trial]
        mean_level[trial] = mean_of_known(levels[frames])
    peak_time[np.isnan(peak)] = np.nan
    columns = dict(zip((*PEAK_COLUMNS, "mean_level"), (peak, peak_time, peak_score, mean_level), strict=True))
    return {code: {name: values[:, place] for name, values in columns.items()} for place, code in enumerate(codes)}


def time_courses(
    trials: Sequence[Trial], columns: Mapping[str, str], times: np.ndarray, curves: Curves
) -> pd.DataFrame:
    """One face's mean score and level of each action, by `condition` and `time`. `columns` are its sheet's."""
    by_condition: dict[str, list[Trial]] = {}
    for trial in trials:
        cells = {**columns, **trial.columns}
        named = [cells[name] for name in _CONDITION_COLUMNS if name in cells] or ["all"]
        if any(named) and len(times) and not _is_outside(trial, (times[0], times[-1])):
            by_condition.setdefault(next(filter(None, named)), []).append(trial)
    tables = []
    for condition, of_condition in by_condition.items():
        onsets, durations = np.array([(trial.onset, trial.duration) for trial in of_condition]).T
        seconds = min(_MAX_SECONDS, durations.max())
        offsets = (np.arange(-_SECONDS_BEFORE / _STEP, seconds / _STEP + 1e-6) * _STEP).round(3)
        wanted = np.add.outer(onsets, offsets)
        nearest = ((times[1:] + times[:-1]) / 2).searchsorted(wanted, "right")
        counts = (np.abs(times[nearest] - wanted) <= _STEP) & (offsets <= durations[:, None] + 1e-6)
        names = [code + kind for kind in ("", _LEVEL) for code in ACTIONS]
        means = {name: mean_of_known(np.where(counts, curves[name][nearest], np.nan)) for name in names}
        tables.append(pd.DataFrame({"condition": condition, "time": offsets} | means))
    return pd.concat(tables, ignore_index=True).round(4) if tables else pd.DataFrame()


def mean_of_known(values: np.ndarray) -> np.ndarray:
    """Of each column. It is NaN where all are."""
    count = np.isfinite(values).sum(axis=0)
    return np.nansum(values, axis=0, dtype=float) / np.where(count, count, np.nan)


def mean_time_courses(courses: pd.DataFrame, people: Mapping[tuple[str, int], str]) -> pd.DataFrame:
    """The mean of each person's own time courses, with its standard error. `people` says whose each face is."""
    if courses.empty:
        return pd.DataFrame(columns=TIME_COURSE_COLUMNS)
    person = pd.Series(map(people.get, zip(*(courses[name] for name in FACE), strict=True)), courses.index, name="who")
    keys, codes = ["condition", "time"], [code for code in ACTIONS if code in courses]
    curves = courses.reindex(columns=[*keys, *codes, *(code + _LEVEL for code in codes)])
    by_people = curves.groupby([*keys, person], sort=False).mean().groupby(keys, sort=False)
    mean, error = by_people.mean(), by_people.sem()
    figures = {"score": mean[codes], "standard_error": error[codes], "people": by_people.count()[codes]}
    figures["faces"] = curves.groupby(keys, sort=False).count()[codes]
    for name, wide in (("level", mean), ("level_standard_error", error)):
        figures[name] = wide.drop(columns=codes).set_axis(codes, axis=1)
    long = pd.DataFrame({name: wide.rename_axis(columns="action").unstack([0, 1]) for name, wide in figures.items()})
    long = long[long["faces"] > 0].astype({"faces": int, "people": int}).reset_index()
    return long.sort_values("condition", kind="stable")[list(TIME_COURSE_COLUMNS)].round(4).reset_index(drop=True)


def other_faces_note(face: Face) -> list[str]:
    """Such trials have no rows. A column of stimuli that is named `face` is the usual cause."""
    trials = face.row.trials
    unused = [trial for trial in trials if trial.face not in (None, *face.company)]
    if not unused:
        return []
    return [
        f"{len(unused)} of {len(trials)} trials are left out, since their `face` is not one that was analysed here. "
        "If that column names a stimulus, rename it"
    ]


def outside_note(trials: Sequence[Trial], span: Span) -> list[str]:
    """Such trials have empty rows. Onsets in milliseconds are the usual cause."""
    outside = sum(_is_outside(trial, span) for trial in trials)
    analysed = f"{span[0]:.1f} to {span[1]:.1f} s"
    return [f"{outside} of {len(trials)} trials lie outside what was analysed, {analysed}"] if outside else []


def _is_outside(trial: Trial, span: Span) -> bool:
    return bool(trial.onset > span[1] or trial.onset + trial.duration < span[0])
