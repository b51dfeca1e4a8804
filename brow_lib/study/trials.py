"""Each trial's response, and each condition's mean time course. Both are cut from the whole recording's results."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.actions.measuring import Measured, frame_table
from brow_lib.core.tracks import Track
from brow_lib.study.entries import Trial
from brow_lib.study.summary import Seen, common_spans, seen_onsets

RESPONSE_COLUMNS = ("action", "count", "latency", "ongoing", "peak", "peak_time", "peak_score", "share_seen")
_CONDITION_COLUMNS = ("condition", "trial_type")  # the second is BIDS's name
_BEFORE, _LONGEST, _STEP = 1.0, 20.0, 0.1  # seconds of a time course


def responses(trials: Sequence[Trial], track: Track, measured: Measured, seen: Seen) -> pd.DataFrame:
    """A row for each trial and action. `index` is the trial's place in `trials`."""
    events, rows = dict(list(measured.events.groupby("action"))), []
    for index, trial in enumerate(trials):
        end = trial.onset + trial.duration
        frames = frame_table(track.between(trial.onset, end), measured)
        for code in ACTIONS:
            row: dict[str, Any] = {"index": index, "action": code}
            if frames[code].notna().any():
                peak = frames[f"{code}_level"].fillna(-np.inf).idxmax()
                row |= {"peak": frames[f"{code}_level"][peak], "peak_time": frames["time"][peak] - trial.onset}
                row["peak_score"] = frames[code].max()
            watched = sum(last - first for first, last in common_spans(seen.get(code, ()), [(trial.onset, end)]))
            if watched:
                row |= _response(events.get(code, measured.events[:0]), trial.onset, end)
            rows.append(row | {"share_seen": watched / trial.duration if code in seen else np.nan})
    table = pd.DataFrame(rows, columns=["index", *RESPONSE_COLUMNS])
    return table.astype(dict.fromkeys(("peak", "peak_score"), float)).round(4)


def _response(events: pd.DataFrame, onset: float, end: float) -> dict[str, Any]:
    starts, ends = events["start"].to_numpy(float), events["end"].to_numpy(float)
    begins = (starts >= onset) & (starts < end)
    timed = seen_onsets(events[begins])
    return {
        "count": int(begins.sum()),
        "latency": timed.min() - onset if len(timed) else np.nan,
        "ongoing": "yes" if ((starts < onset) & (ends > onset)).any() else "no",
    }


def time_courses(trials: Sequence[Trial], columns: Mapping[str, Any], track: Track, measured: Measured) -> pd.DataFrame:
    """One face's mean score of each action, by `condition` and `time` from the onset. `columns` are its sheet's."""
    parts = []
    for trial in trials:
        if _is_outside(trial, track):
            continue
        times = (np.arange(-_BEFORE / _STEP, min(trial.duration, _LONGEST) / _STEP + 1e-6) * _STEP).round(3)
        frames = frame_table(track.between(trial.onset + times[0] - _STEP, trial.onset + times[-1] + _STEP), measured)
        scores = frames.set_index(frames["time"] - trial.onset)[list(ACTIONS)].astype(float)
        cells = {**columns, **trial.columns}
        condition = next((cells[name] for name in _CONDITION_COLUMNS if cells.get(name)), "all")
        sampled = scores.reindex(times, method="nearest", tolerance=_STEP)
        parts.append(sampled.rename_axis("time").reset_index().assign(condition=condition))
    if not parts:
        return pd.DataFrame()
    means = _while_all_last(parts).groupby(["condition", "time"], sort=False).mean()
    return means.dropna(axis=1, how="all").round(4).reset_index()


def mean_time_courses(courses: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The mean over faces, with its standard error. A face's trials are not independent, so it counts once."""
    columns = ["condition", "action", "time", "score", "standard_error", "faces"]
    if not (courses := [own for own in courses if len(own)]):
        return pd.DataFrame(columns=columns)
    groups = _while_all_last(courses).groupby(["condition", "time"], sort=False)
    figures = {"score": groups.mean(), "standard_error": groups.sem(), "faces": groups.count()}
    long = pd.DataFrame({name: wide.rename_axis(columns="action").unstack([0, 1]) for name, wide in figures.items()})
    long = long[long["faces"] > 0].astype({"faces": int}).reset_index()
    return long.sort_values("condition", kind="stable")[columns].round(4).reset_index(drop=True)


def _while_all_last(courses: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Joined, with each condition cut where its shortest course ends: a mean of fewer would show a false step there."""
    ends = pd.concat([own.groupby("condition")["time"].max() for own in courses]).groupby("condition").min()
    joined = pd.concat(courses, ignore_index=True)
    return joined[joined["time"] <= joined["condition"].map(ends)]


def outside_note(trials: Sequence[Trial], track: Track) -> list[str]:
    """Such trials have empty rows. Onsets in milliseconds are the usual cause."""
    outside = sum(_is_outside(trial, track) for trial in trials)
    analysed = f"{track.times[0]:.1f} to {track.times[-1]:.1f} s"
    return [f"{outside} of {len(trials)} trials lie outside what was analysed, {analysed}"] if outside else []


def _is_outside(trial: Trial, track: Track) -> bool:
    return bool(trial.onset > track.times[-1] or trial.onset + trial.duration < track.times[0])
