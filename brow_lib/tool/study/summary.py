"""Summing up events: how often, how long and how strongly a face showed each action."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from brow_lib.core.spans import Span, common_spans, seconds_in
from brow_lib.tool.actions.catalogue import ACTIONS, in_catalogue_order
from brow_lib.tool.checked import EVERY_ACTION, Checked
from brow_lib.tool.study.scores import Findings, Seen

FACE = ["recording", "face"]
BROW_RAISE, DUCHENNE, NON_DUCHENNE = "brow_raise", "duchenne_smile", "non_duchenne_smile"
# Rows that regroup events, and the actions that must be seen for each.
COMBINATIONS = {BROW_RAISE: ("AU1", "AU2"), DUCHENNE: ("AU12", "AU6"), NON_DUCHENNE: ("AU12", "AU6")}
MEANS = (
    *("duration", "onset_duration", "apex_duration", "offset_duration"),
    *("amplitude", "peak_speed", "onset_speed", "offset_speed", "asymmetry", "score", "intensity"),
)
SUMMARY_COLUMNS = ("action", "count", "per_minute", "share", "seconds_seen", *(f"mean_{name}" for name in MEANS))


@dataclass(frozen=True)
class Occurrences:
    """One face's events of one action, in order of time."""

    rows: np.ndarray  # in the table of events, from which they have their measures
    starts: np.ndarray
    ends: np.ndarray
    seen_starts: np.ndarray  # without events that were under way when the face came into view
    is_whole: np.ndarray  # whether neither end is cut off


def watched_spans(found: Findings, codes: Iterable[str]) -> dict[str, Sequence[Span]]:
    """For each row of a face's summary, the times in which no event means that there was none.

    Those are where the program could see the action or, for one that it gives no events of, where a coder has checked.
    `codes` are the study's own.
    """
    checked = Checked(found.checked)
    listed = in_catalogue_order({*ACTIONS, *codes, *found.events["action"], *found.checked} - {EVERY_ACTION})
    watched = {code: found.seen[code] if code in found.seen else checked.of(code) for code in listed}
    for name, parts in COMBINATIONS.items():
        watched[name] = common_spans(*(found.seen.get(code, ()) for code in parts))
    return watched


def occurrences_by_action(events: pd.DataFrame, codes: Iterable[str]) -> dict[str, Occurrences]:
    """One face's events of each of the `codes` and, once more, each brow raise and each smile by its kind."""
    starts, ends, amplitudes = (events[name].to_numpy(float) for name in ("start", "end", "amplitude"))
    is_start_seen = ~events["cut_off"].isin(["start", "both"]).to_numpy()
    is_whole = (events["cut_off"] == "none").to_numpy()
    in_order = starts.argsort(kind="stable")
    actions, kinds = (events[name].to_numpy(object)[in_order] for name in ("action", "duchenne"))
    rows_of = {code: in_order[actions == code] for code in codes}
    rows_of |= {DUCHENNE: in_order[kinds == "yes"], NON_DUCHENNE: in_order[kinds == "no"]}
    found = {
        action: Occurrences(rows, starts[rows], ends[rows], starts[rows[is_start_seen[rows]]], is_whole[rows])
        for action, rows in rows_of.items()
    }
    # A new raise begins with each event that starts after all earlier ones have ended.
    parts = in_order[np.isin(actions, COMBINATIONS[BROW_RAISE])]
    is_new = starts[parts[1:]] >= np.maximum.accumulate(ends[parts])[:-1]
    raises = np.split(parts, np.flatnonzero(is_new) + 1) if len(parts) else []
    firsts = np.array([rows[0] for rows in raises], int)
    # A raise has the measures of whichever of its parts went furthest.
    furthest = np.array([rows[np.nan_to_num(amplitudes[rows], nan=-np.inf).argmax()] for rows in raises], int)
    last_ends = np.array([ends[rows].max() for rows in raises], float)
    wholes = np.array([is_whole[rows].all() for rows in raises], bool)
    seen_starts = starts[firsts[is_start_seen[firsts]]]
    return found | {BROW_RAISE: Occurrences(furthest, starts[firsts], last_ends, seen_starts, wholes)}


def summary_table(events: pd.DataFrame, watched: Seen) -> pd.DataFrame:
    """One face's row for each action. One that was not watched has no count, which is not 0, unless it was marked."""
    measures, occurrences, rows = events[list(MEANS)].to_numpy(float), occurrences_by_action(events, watched), []
    for action, spans in watched.items():
        found, seconds = occurrences[action], seconds_in(spans)
        values = measures[found.rows]
        if action == BROW_RAISE:
            values[:, MEANS.index("duration")] = np.where(found.is_whole, found.ends - found.starts, np.nan)
        count, known = len(values) if len(values) or seconds else np.nan, np.isfinite(values).sum(axis=0)
        within = seconds_until(spans, found.ends) - seconds_until(spans, found.starts)
        rates = np.array([60 * np.count_nonzero(within), within.sum()]) / (seconds or np.nan)
        means = np.nansum(values, axis=0) / np.where(known, known, np.nan)
        rows.append((action, count, *rates, seconds, *means))
    return pd.DataFrame(rows, columns=SUMMARY_COLUMNS).astype({"count": "Int64"}).round(4)


def seconds_until(spans: Sequence[Span], times: np.ndarray) -> np.ndarray:
    """How much of these spans, which are in order and do not overlap, has passed by each of the times."""
    if not spans:
        return np.zeros(len(times))
    edges = np.ravel(spans)
    return np.interp(times, edges, np.cumsum(np.diff(edges, prepend=edges[0]) * (np.arange(len(edges)) % 2)))
