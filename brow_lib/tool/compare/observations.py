"""A study's events and watched time, sorted by person into the groups of a sheet's or a trials file's column."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from brow_lib.core.errors import InputError
from brow_lib.core.spans import Span, common_spans, joined_spans, overlap_seconds, seconds_in
from brow_lib.io.tables import tidy_name
from brow_lib.tool.compare.measures import AT_LEAST, MEASURES
from brow_lib.tool.study.coding import ENDLESS
from brow_lib.tool.study.records import Face
from brow_lib.tool.study.summary import BROW_RAISE, COMBINATIONS, FACE, MEANS, occurrences_by_action, seconds_until
from brow_lib.tool.study.tables import Results, Tables

BOUNDS = ["start", "apex_start", "apex_end", "end"]
_MAX_GROUPS = 8
_SECONDS_TO_SEE_A_FALL = 0.2  # so the end of an apex that is cut off may have been an offset's start
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null")  # as R, Python and spreadsheets write an empty cell
_SIZES = [name for name, measure in MEASURES.items() if measure.needs_rise]
_KEYS = ["subject", "unit", "group", "action", "place"]


@dataclass(frozen=True)
class Observations:
    """Both tables have `subject`, `unit`, `group`, `action`, which may be a regrouped one, and the face's `place`.

    Attributes
    ----------
    events : DataFrame
        With each event's `BOUNDS`, `cut_off` and measures, and each duration's `AT_LEAST`.
    watched : DataFrame
        The `seconds` in which an event would have been found, and the `starts` that were seen, on that time's clock.
        `spans` has a row for each unbroken part of it: its length, and for how long the action was still seen after it.
    left_out : Counter
        The study's other faces, by why they are in no group.
    """

    groups: list[str]
    events: pd.DataFrame
    watched: pd.DataFrame
    faces: list[tuple[Face, Results]]
    left_out: Counter[str]


def observe(tables: Tables, column: str, home: str) -> Observations:
    """A trial's group has the events that start within it. A face's group has all of its events."""
    name = tidy_name(column)
    spellings: dict[str | float, str] = {}
    faces = []
    times = []
    left_out: Counter[str] = Counter()
    for (face, results), row in zip(tables.results, tables.rows, strict=True):
        if results is None:
            left_out[row["status"]] += 1
        elif of_face := _times_by_group(face, name, spellings):
            faces.append((face, results))
            times.append(of_face)
        else:
            left_out[f"with no {name}"] += 1
    if not 2 <= len(spellings) <= _MAX_GROUPS:
        raise InputError(home, _why_no_groups(tables, column, len(spellings)))

    all_events = _as_measured(tables.events, tables.segments)
    rows_of = all_events.groupby(FACE).indices
    units = _units(faces)
    listed = []
    watched = []
    for place, (face, results) in enumerate(faces):
        rows = rows_of.get(face.id, np.zeros(0, int))
        for action, found in occurrences_by_action(all_events.iloc[rows], results.watched).items():
            seen_spans = results.watched[action]
            is_start_seen = np.isin(found.starts, found.seen_starts)
            has_baseline = not set(parts_of(action)) & set(results.without_baseline)
            for group, spans in times[place].items():
                keys = face.person, units[face.person], group, action, place
                seen = common_spans(seen_spans, spans)
                chosen = _start_within(found.starts, spans)
                on_clock = seconds_until(seen, found.starts)
                is_counted = chosen & is_start_seen & (seconds_until(seen, found.ends) > on_clock)
                watched.append((*keys, seconds_in(seen), on_clock[is_counted], _with_room(seen, seen_spans)))
                for index in np.flatnonzero(chosen):
                    start, end = found.starts[index], found.ends[index]
                    edges = end - start, is_start_seen[index], found.is_whole[index]
                    listed.append((*keys, rows[found.rows[index]], *edges, has_baseline))

    events = pd.DataFrame(listed, columns=[*_KEYS, "row", "seen", "has_start", "is_whole", "has_baseline"])
    events = _with_whole_durations(events.join(all_events.drop(columns="action"), on="row"))
    groups = [spellings[key] for key in sorted(spellings, key=lambda key: (isinstance(key, str), key))]
    return Observations(
        groups, events, pd.DataFrame(watched, columns=[*_KEYS, "seconds", "starts", "spans"]), faces, left_out
    )


def parts_of(action: str) -> Sequence[str]:
    """The actions whose levels and phases stand for this one."""
    if action == BROW_RAISE:
        return COMBINATIONS[action]
    return COMBINATIONS[action][:1] if action in COMBINATIONS else (action,)


def _as_measured(events: pd.DataFrame, segments: pd.DataFrame) -> pd.DataFrame:
    """The events with how long each phase that was cut off lasted at least, and without sizes that were not seen."""
    identity = [*FACE, "event"]
    table = events[[*identity, "action", *BOUNDS, *MEANS, "cut_off", "duchenne"]].copy()
    table["duchenne_share"] = table["duchenne"].map({"yes": 1.0, "no": 0.0}).where(table["action"] == "AU12")
    segments = segments.assign(
        seen=segments["end"] - segments["start"],
        lacks_start=segments["cut_off"].isin(["start", "both"]),
        lacks_end=segments["cut_off"].isin(["end", "both"]),
    )

    def of_phase(phase: str, **columns: tuple[str, str]) -> pd.DataFrame:
        by_event = segments[segments["phase"] == phase].groupby(identity).agg(**columns)
        return table[identity].join(by_event, on=identity)

    onset = of_phase("onset", lacks_start=("lacks_start", "first"), lacks_end=("lacks_end", "first"))
    apex = of_phase("apex", lacks_start=("lacks_start", "any"), lacks_end=("lacks_end", "any"), seen=("seen", "sum"))
    offset = of_phase("offset", lacks_start=("lacks_start", "last"), lacks_end=("lacks_end", "last"))
    apex["seen"] = (apex["seen"] - _SECONDS_TO_SEE_A_FALL).clip(lower=0)
    onset["seen"] = table["apex_start"] - table["start"]
    offset["seen"] = table["end"] - table["apex_end"]
    for phase, of_events in (("onset", onset), ("apex", apex), ("offset", offset)):
        is_lower_bound = of_events["lacks_end"].eq(True) & of_events["lacks_start"].eq(False)
        is_unknown = table[f"{phase}_duration"].isna()
        table[f"{phase}_duration{AT_LEAST}"] = of_events["seen"].where(is_lower_bound & is_unknown)

    table["is_rise_seen"] = table["cut_off"].isin(["none", "end"]) & ~onset["lacks_end"].eq(True)
    table[_SIZES] = table[_SIZES].where(table["is_rise_seen"], axis=0)
    table.loc[onset["lacks_end"].eq(True), f"apex_duration{AT_LEAST}"] = np.nan
    return table


def _with_whole_durations(events: pd.DataFrame) -> pd.DataFrame:
    """A brow raise lasts as long as its parts together, though its other measures are those of the larger."""
    has_start, is_whole, has_baseline = (
        events.pop(name).astype(bool) for name in ("has_start", "is_whole", "has_baseline")
    )
    seen = events.pop("seen").astype(float)
    is_raise = events["action"] == BROW_RAISE
    events["duration"] = events["duration"].where(~is_raise, seen.where(is_whole))
    events[f"duration{AT_LEAST}"] = seen.where(has_start & ~is_whole)
    is_cut_in_a_part = is_raise & ~is_whole & (events["cut_off"] == "none")
    events["cut_off"] = events["cut_off"].where(~is_cut_in_a_part, has_start.map({True: "end", False: "start"}))
    events["lacks_baseline"] = ~has_baseline
    events[["amplitude", "asymmetry"]] = events[["amplitude", "asymmetry"]].where(has_baseline, axis=0)
    return events.drop(columns=["row", "duchenne", "score"])


def _with_room(watched: Sequence[Span], seen: Sequence[Span]) -> np.ndarray:
    """Each watched span lies within one that was seen, and is shorter where it is a trial."""
    starts, ends = np.reshape(watched, (-1, 2)).T
    seen_ends = np.array([end for _, end in seen])
    return np.column_stack([ends - starts, seen_ends[seen_ends.searchsorted(ends)] - ends])


def _units(faces: Sequence[tuple[Face, Results]]) -> dict[str, str]:
    """By person, the name of their unit: they, and all who were filmed with them or share a `pair` with them."""
    together = DisjointSet(face.person for face, _ in faces)
    by_file: dict[str, list[tuple[Face, Results]]] = {}
    by_pair: dict[str, Face] = {}
    for face, results in faces:
        by_file.setdefault(face.row.content, []).append((face, results))
        pair = face.columns.get("pair", "").casefold()
        if pair not in _MISSING:
            together.merge(face.person, by_pair.setdefault(pair, face).person)
    for in_file in by_file.values():
        for (one, of_one), (other, of_other) in combinations(in_file, 2):
            if one.number != other.number and overlap_seconds(of_one.span, of_other.span):
                together.merge(one.person, other.person)
    return {person: " + ".join(sorted(unit)) for unit in together.subsets() for person in unit}


def _times_by_group(face: Face, name: str, spellings: dict[str | float, str]) -> dict[str, list[Span]]:
    """Each group goes by its first spelling, which is added to `spellings`."""
    if any(name in trial.columns for trial in face.trials):
        cells = [(trial.columns.get(name, ""), (trial.onset, trial.onset + trial.duration)) for trial in face.trials]
    else:
        cells = [(face.columns.get(name, ""), (-ENDLESS, ENDLESS))]
    spans: dict[str, list[Span]] = {}
    for cell, span in cells:
        if cell.casefold() not in _MISSING:
            group = spellings.setdefault(_meaning(cell), cell)
            spans.setdefault(group, []).append(span)
    return {group: joined_spans(of_group) for group, of_group in spans.items()}


def _meaning(cell: str) -> str | float:
    """1 and 1.0 are one group, and so are Control and control."""
    with suppress(ValueError):
        if "_" not in cell:  # Python alone reads 1_0 as ten
            return float(cell)
    return cell.casefold()


def _start_within(starts: np.ndarray, spans: Sequence[Span]) -> np.ndarray:
    firsts, lasts = np.transpose(spans)
    return firsts.searchsorted(starts, "right") > lasts.searchsorted(starts, "right")


def _why_no_groups(tables: Tables, column: str, count: int) -> str:
    if count:
        values = "one value" if count == 1 else f"{count} different values"
        return f"{column!r} has {values}. It takes from 2 to {_MAX_GROUPS} to compare"
    columns = sorted(set(_columns(tables)))
    if not columns:
        return "it has no column to compare by. Analyse it with a study sheet (--manifest) or with --trials"
    if tidy_name(column) in columns:
        return f"every cell of {column!r} is empty"
    return f"neither its sheet nor its trials have a column {column!r}. There are: {', '.join(columns)}"


def _columns(tables: Tables) -> Iterator[str]:
    for face, _ in tables.measured:
        yield from face.columns
        for trial in face.trials:
            yield from trial.columns
