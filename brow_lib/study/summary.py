"""`summary.csv`: how often, how long and how strongly each face showed each action."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.study.marks import Span

BROW_RAISE, DUCHENNE, NON_DUCHENNE = "brow_raise", "duchenne_smile", "non_duchenne_smile"
# Rows that regroup events, and the actions that must be seen for each.
COMBINATIONS = {BROW_RAISE: ("AU1", "AU2"), DUCHENNE: ("AU12", "AU6"), NON_DUCHENNE: ("AU12", "AU6")}
FACE = ["recording", "face"]
Seen = Mapping[str, Sequence[Span]]  # by action that gives events, the times in which it could be seen
_MEANS = (
    *("duration", "onset_duration", "apex_duration", "offset_duration"),
    *("amplitude", "peak_speed", "onset_speed", "offset_speed", "asymmetry", "score"),
)


def summary_table(events: pd.DataFrame, seen: Mapping[tuple[str, int], Seen]) -> pd.DataFrame:
    """A row for each face in `seen` and each action. One that could not be seen has no count, which is not 0."""
    seconds = {}
    for (recording, face), own in seen.items():
        for action in (*ACTIONS, *COMBINATIONS):
            seconds[recording, face, action] = sum(end - start for start, end in spans_seen(own, action))
    index = pd.MultiIndex.from_tuples(list(seconds), names=[*FACE, "action"])
    seen_seconds = pd.Series(list(seconds.values()), index, float)
    watched = seen_seconds.where(seen_seconds > 0)
    groups = with_combinations(events).astype(dict.fromkeys(_MEANS, float)).groupby([*FACE, "action"])
    count = groups.size().reindex(index).fillna(watched * 0)
    table = pd.DataFrame(
        {
            "count": count.astype("Int64"),
            "per_minute": 60 * count / watched,
            "share": (groups["duration"].sum().reindex(index).fillna(0) / watched).clip(upper=1),
            "seconds_seen": seen_seconds,
        }
    )
    return table.join(groups[list(_MEANS)].mean().add_prefix("mean_")).round(4).reset_index()


def with_combinations(events: pd.DataFrame) -> pd.DataFrame:
    """The events and, once more, each whole or partial brow raise and each smile by its kind."""
    raises = events[events["action"].isin(COMBINATIONS[BROW_RAISE])].sort_values([*FACE, "start"])
    if raises.empty and not events["duchenne"].isin(["yes", "no"]).any():
        return events
    # A new raise begins with each event that starts after all of the face's earlier ones have ended.
    latest_end = raises.groupby(FACE)["end"].cummax().astype(float)
    earlier_end = latest_end.groupby([raises["recording"], raises["face"]]).shift(fill_value=-np.inf)
    number = (raises["start"] >= earlier_end).cumsum()
    spans = raises.groupby(number).agg(start=("start", "min"), end=("end", "max"), cut_off=("cut_off", "first"))
    # A raise has the measures of whichever of its parts went furthest.
    furthest = raises.assign(number=number).sort_values("amplitude", ascending=False).drop_duplicates("number")
    joined = furthest.set_index("number").assign(**spans, duration=spans["end"] - spans["start"], action=BROW_RAISE)
    kinds = events["duchenne"].map({"yes": DUCHENNE, "no": NON_DUCHENNE})
    return pd.concat([events, joined, events.assign(action=kinds)[kinds.notna()]], ignore_index=True)


def seen_onsets(events: pd.DataFrame) -> np.ndarray:
    """An event that was under way when the face came into view has no onset to time."""
    return events.loc[~events["cut_off"].isin(["start", "both"]), "start"].to_numpy(float)


def spans_seen(seen: Seen, action: str) -> list[Span]:
    first, *others = (seen.get(code, ()) for code in COMBINATIONS.get(action, (action,)))
    return common_spans(first, others[0]) if others else list(first)


def common_spans(one: Sequence[Span], other: Sequence[Span]) -> list[Span]:
    """The times that lie in both of two lists, each in order and without overlaps."""
    # Count 1 up at each start and 1 down at each end: both lists are open where the count is 2.
    edges = sorted((time, step) for span in (*one, *other) for time, step in zip(span, (1, -1), strict=True))
    depths = np.cumsum([step for _, step in edges])
    return [(edges[index][0], edges[index + 1][0]) for index in np.flatnonzero(depths == 2)]
