"""A study's events and watched time, sorted by person into the groups of a sheet's or a trials file's column."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from brow_lib.core.errors import InputError
from brow_lib.core.spans import Span, common_spans, joined_spans, seconds_in
from brow_lib.io.tables import tidy_name
from brow_lib.tool.study.coding import ENDLESS
from brow_lib.tool.study.records import Face
from brow_lib.tool.study.store import Study
from brow_lib.tool.study.summary import BROW_RAISE, COMBINATIONS, FACE, MEANS, occurrences_by_action, seconds_until

BOUNDS = ["start", "apex_start", "apex_end", "end"]
_MAX_GROUPS = 8


@dataclass(frozen=True)
class Observations:
    """Both tables have `subject`, `group`, `action`, which may be a regrouped one, and the face's `place`."""

    groups: list[str]
    events: pd.DataFrame  # with each event's `BOUNDS` and its measures
    watched: pd.DataFrame  # `seconds` in which an event would have been found, and the `count` of those in them
    faces: list[Face]


def observe(study: Study, column: str) -> Observations:
    """A trial's group has the events that start within it. A face's group has all of its events."""
    name, tables = tidy_name(column), study.tables()
    times = {face: of_face for face, _ in tables.measured if (of_face := _times_by_group(face, name))}
    spellings = {group.casefold(): group for of_face in reversed(times.values()) for group in of_face}
    if not 2 <= len(spellings) <= _MAX_GROUPS:
        raise InputError(study.home, _why_no_groups(study, column, len(spellings)))
    all_events, faces = tables.events, list(times)
    rows_of = all_events.groupby(FACE).indices
    events, watched = [], []
    for place, face in enumerate(faces):
        results = study.results(face)
        assert results
        rows = rows_of.get(face.id, np.zeros(0, int))
        for action, found in occurrences_by_action(all_events.iloc[rows], results.watched).items():
            for group, spans in times[face].items():
                keys = face.person, spellings[group.casefold()], action, place
                seen = common_spans(results.watched[action], spans)
                chosen = _start_within(found.starts, spans)
                is_seen = seconds_until(seen, found.ends[chosen]) > seconds_until(seen, found.starts[chosen])
                watched.append((*keys, seconds_in(seen), is_seen.sum()))
                whole_durations = np.where(found.is_whole, found.ends - found.starts, np.nan)
                events += [
                    (*keys, *each) for each in zip(rows[found.rows][chosen], whole_durations[chosen], strict=True)
                ]
    names = ["subject", "group", "action", "place"]
    listed = pd.DataFrame(events, columns=[*names, "row", "whole"])
    listed = listed.join(all_events[[*BOUNDS, *MEANS, "cut_off", "duchenne"]], on="row")
    listed["duration"] = listed["duration"].where(listed["action"] != BROW_RAISE, listed["whole"])
    groups = sorted(spellings.values(), key=_group_order)
    return Observations(groups, listed, pd.DataFrame(watched, columns=[*names, "seconds", "count"]), faces)


def parts_of(action: str) -> Sequence[str]:
    """The actions whose levels and phases stand for this one."""
    return COMBINATIONS[action][: 2 if action == BROW_RAISE else 1] if action in COMBINATIONS else (action,)


def _times_by_group(face: Face, name: str) -> dict[str, list[Span]]:
    if not any(name in trial.columns for trial in face.trials):
        return {cell: [(-ENDLESS, ENDLESS)]} if (cell := face.columns.get(name)) else {}
    spans: dict[str, list[Span]] = {}
    spellings: dict[str, str] = {}
    for trial in face.trials:
        if cell := trial.columns.get(name):
            group = spellings.setdefault(cell.casefold(), cell)
            spans.setdefault(group, []).append((trial.onset, trial.onset + trial.duration))
    return {group: joined_spans(of_group) for group, of_group in spans.items()}


def _start_within(starts: np.ndarray, spans: Sequence[Span]) -> np.ndarray:
    firsts, lasts = np.transpose(spans)
    return firsts.searchsorted(starts, "right") > lasts.searchsorted(starts, "right")


def _group_order(group: str) -> tuple[float, str]:
    return float(np.nan_to_num(pd.to_numeric(group, errors="coerce"), nan=np.inf)), group.casefold()


def _why_no_groups(study: Study, column: str, count: int) -> str:
    if count:
        return f"{column!r} has {count} different value{'s' * (count > 1)}. It takes from 2 to {_MAX_GROUPS} to compare"
    if not (columns := sorted(set(_columns(study)))):
        return "it has no column to compare by. Analyse it with a study sheet (--manifest) or with --trials"
    return f"neither its sheet nor its trials have a column {column!r}. There are: {', '.join(columns)}"


def _columns(study: Study) -> Iterator[str]:
    for face in study.faces:
        yield from face.columns
        for trial in face.trials:
            yield from trial.columns
