"""Each trial's response, and each condition's mean time course. Both are cut from the whole recording's results."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.core.events import Span
from brow_lib.study.records import Trial
from brow_lib.study.scores import Seen
from brow_lib.study.summary import FACE, Occurrences, occurrences_by_action

PEAK_COLUMNS = ("peak", "peak_time", "peak_score")
RESPONSE_COLUMNS = ("action", "count", "latency", "ongoing", *PEAK_COLUMNS, "share_seen")
TIME_COURSE_COLUMNS = ("condition", "action", "time", "score", "standard_error", "faces")
_CONDITION_COLUMNS = ("condition", "trial_type")  # the second is BIDS's name
_SECONDS_BEFORE, _MAX_SECONDS, _STEP = 1.0, 20.0, 0.1  # of a time course

Curves = Mapping[str, np.ndarray]  # each action's score and level in each frame, as in frames.csv


def responses(
    trials: Sequence[Trial], events: pd.DataFrame, seen: Seen, times: np.ndarray, curves: Curves
) -> pd.DataFrame:
    """A row for each trial and action. `index` is the trial's place in `trials`."""
    onsets, durations = np.array([(trial.onset, trial.duration) for trial in trials]).T
    ends, occurrences, tables = onsets + durations, occurrences_by_action(events), []
    peaks = _peaks(onsets, ends, times, curves)
    for place, code in enumerate(ACTIONS):
        watched = _seconds_seen(seen.get(code, ()), ends) - _seconds_seen(seen.get(code, ()), onsets)
        counts = pd.DataFrame(_counts(occurrences[code], onsets, ends))[watched > 0].reindex(range(len(trials)))
        measures = {name: values[:, place] for name, values in peaks.items()}
        tables.append(
            counts.assign(action=code, share_seen=watched / durations if code in seen else np.nan, **measures)
        )
    table = pd.concat(tables).sort_index(kind="stable").reset_index()
    return table[["index", *RESPONSE_COLUMNS]].round(4)


def _seconds_seen(spans: Sequence[Span], until: np.ndarray) -> np.ndarray:
    """For how long an action had been seen by each of these times."""
    if not spans:
        return np.zeros(len(until))
    edges = np.ravel(spans)
    return np.interp(until, edges, np.cumsum(np.diff(edges, prepend=edges[0]) * (np.arange(len(edges)) % 2)))


def _counts(events: Occurrences, onsets: np.ndarray, ends: np.ndarray) -> dict[str, np.ndarray]:
    begun_before = events.starts.searchsorted(onsets)
    first_seen = np.append(events.seen_starts, np.inf)[events.seen_starts.searchsorted(onsets)]
    latest_end = np.maximum.accumulate(np.append(-np.inf, events.ends))[begun_before]
    return {
        "count": events.starts.searchsorted(ends) - begun_before,
        "latency": np.where(first_seen < ends, first_seen - onsets, np.nan),
        "ongoing": np.where(latest_end > onsets, "yes", "no"),
    }


def _peaks(onsets: np.ndarray, ends: np.ndarray, times: np.ndarray, curves: Curves) -> dict[str, np.ndarray]:
    """Each of `PEAK_COLUMNS`, as (trials, actions)."""
    scores = np.column_stack([curves[code] for code in ACTIONS])
    levels = np.column_stack([curves[f"{code}_level"] for code in ACTIONS])
    peak, peak_time, peak_score = np.full((3, len(onsets), len(ACTIONS)), np.nan)
    firsts, stops = times.searchsorted(onsets - 1e-6), times.searchsorted(ends + 1e-6)
    for trial in np.flatnonzero(stops > firsts):
        frames = slice(firsts[trial], stops[trial])
        peak[trial], peak_score[trial] = np.fmax.reduce(levels[frames]), np.fmax.reduce(scores[frames])
        peak_time[trial] = times[frames][(levels[frames] == peak[trial]).argmax(axis=0)] - onsets[trial]
    return dict(zip(PEAK_COLUMNS, (peak, np.where(np.isnan(peak), np.nan, peak_time), peak_score), strict=True))


def time_courses(
    trials: Sequence[Trial], columns: Mapping[str, str], times: np.ndarray, curves: Curves
) -> pd.DataFrame:
    """One face's mean score of each action, by `condition` and `time` from the onset. `columns` are its sheet's."""
    by_condition: dict[str, list[Trial]] = {}
    for trial in trials:
        if len(times) and not _is_outside(trial, (times[0], times[-1])):
            cells = {**columns, **trial.columns}
            condition = next((cells[name] for name in _CONDITION_COLUMNS if cells.get(name)), "all")
            by_condition.setdefault(condition, []).append(trial)
    tables = []
    for condition, of_condition in by_condition.items():
        # It ends with the shortest trial: a mean of fewer would show a false step there.
        seconds = min(_MAX_SECONDS, *(trial.duration for trial in of_condition))
        offsets = (np.arange(-_SECONDS_BEFORE / _STEP, seconds / _STEP + 1e-6) * _STEP).round(3)
        wanted = np.add.outer([trial.onset for trial in of_condition], offsets)
        nearest = ((times[1:] + times[:-1]) / 2).searchsorted(wanted, "right")
        is_near = np.abs(times[nearest] - wanted) <= _STEP
        means = {code: _mean_over_trials(np.where(is_near, curves[code][nearest], np.nan)) for code in ACTIONS}
        tables.append(pd.DataFrame({"condition": condition, "time": offsets} | means))
    return pd.concat(tables, ignore_index=True).round(4) if tables else pd.DataFrame()


def _mean_over_trials(values: np.ndarray) -> np.ndarray:
    count = np.isfinite(values).sum(axis=0)
    return np.nansum(values, axis=0, dtype=float) / np.where(count, count, np.nan)


def mean_time_courses(courses: pd.DataFrame) -> pd.DataFrame:
    """The mean of the faces' own time courses, with its standard error. A face's trials are not independent."""
    if courses.empty:
        return pd.DataFrame(columns=TIME_COURSE_COLUMNS)
    shortest = courses.groupby([*FACE, "condition"])["time"].max().groupby("condition").min()
    courses = courses[courses["time"] <= courses["condition"].map(shortest)].drop(columns=FACE)
    groups = courses.groupby(["condition", "time"], sort=False)
    figures = {"score": groups.mean(), "standard_error": groups.sem(), "faces": groups.count()}
    long = pd.DataFrame({name: wide.rename_axis(columns="action").unstack([0, 1]) for name, wide in figures.items()})
    long = long[long["faces"] > 0].astype({"faces": int}).reset_index()
    return long.sort_values("condition", kind="stable")[list(TIME_COURSE_COLUMNS)].round(4).reset_index(drop=True)


def outside_note(trials: Sequence[Trial], span: Span) -> list[str]:
    """Such trials have empty rows. Onsets in milliseconds are the usual cause."""
    outside = sum(_is_outside(trial, span) for trial in trials)
    analysed = f"{span[0]:.1f} to {span[1]:.1f} s"
    return [f"{outside} of {len(trials)} trials lie outside what was analysed, {analysed}"] if outside else []


def _is_outside(trial: Trial, span: Span) -> bool:
    return bool(trial.onset > span[1] or trial.onset + trial.duration < span[0])
