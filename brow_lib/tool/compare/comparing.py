"""`compare`: the papers' question, asked of any study. Do two conditions differ in the timing of facial movement?

People are the unit. Each gives one mean for each group that they are in, however many events lie behind it.
"""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from brow_lib.core.errors import BrowError
from brow_lib.io.tables import write_table
from brow_lib.learn.intervals import FEWEST_PEOPLE
from brow_lib.tool.actions.catalogue import CORE_ACTIONS, action_of
from brow_lib.tool.actions.fitted import repeatability
from brow_lib.tool.compare import report as comparison_report
from brow_lib.tool.compare.differences import holm, t_test
from brow_lib.tool.compare.observations import Observations, observe, parts_of
from brow_lib.tool.compare.report import BETWEEN, MEASURES, WITHIN
from brow_lib.tool.events import action_named
from brow_lib.tool.formats.outputs import OutputFolder
from brow_lib.tool.study.commands import Analysis
from brow_lib.tool.study.methods import methods_paragraph
from brow_lib.tool.study.store import Study, open_study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = (
    *("action", "measure", "group_a", "group_b", "mean_a", "mean_b", "difference", "difference_low", "difference_high"),
    *("p", "p_adjusted", "people", "events", "effect_size", "effect_size_low", "effect_size_high", "design", "t", "df"),
    *("people_a", "people_b", "reliability", "note"),
)
_PHASE_MEASURES = ("onset_duration", "apex_duration", "offset_duration", "onset_speed", "offset_speed")
_LOW_RELIABILITY = 0.75  # an ICC under this is at best moderate (Koo and Li 2016)
_FEW_PEOPLE = 8  # in a group; with fewer, only a very large effect would be found
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Comparison:
    """What `compare` found; docs/comparing.md describes the columns.

    Attributes
    ----------
    table : DataFrame
        A row for each action, measure and pair of groups.
    people : DataFrame
        The values that were tested: a row for each `subject`, `group`, `action` and `measure`.
    results : str
        A paragraph for a paper's results section.
    methods : str
        The study's methods paragraph, with the tests.
    """

    table: pd.DataFrame
    people: pd.DataFrame
    results: str
    methods: str
    _observed: Observations = field(repr=False)
    _study: Study = field(repr=False)
    _shown: Sequence[str] = field(repr=False)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """The mean level of each action that has figures, in real and normalised time, with its error over people."""
        return comparison_report.mean_curves(self._study, self._observed, self._shown)

    @cached_property
    def figures(self) -> dict[str, "Figure"]:
        """Matplotlib figures by name, such as "AU12_people", "AU12_curves" and "AU12_amplitude_duration"."""
        from brow_lib.tool.compare.figures import draw_comparison  # matplotlib is slow to import

        units = {action: self._units[action] for action in self._shown}
        tested = self.people.merge(self.table.dropna(subset="p")[["action", "measure"]].drop_duplicates())
        return draw_comparison(tested, self.curves, self._observed.events, self._observed.groups, units, MEASURES)

    @cached_property
    def _units(self) -> dict[str, str]:
        actions = {*self.table["action"], *self._shown}
        return {action: comparison_report.unit_of(action, self._study) for action in actions}

    def _repr_html_(self) -> str:
        return str(self.table.dropna(subset="p")[list(COLUMNS[:13])].to_html(index=False, float_format="{:.3g}".format))


def compare(
    study: str | os.PathLike[str] | Analysis,
    by: str,
    output: str | os.PathLike[str] | None = None,
    *,
    only: str | Iterable[str] = (),
) -> Comparison:
    """Compare each action's rate, timing and size between the groups of a column.

    Where people are in both groups the test is the paired t test, and otherwise Welch's. All p values are adjusted
    together, by Holm's method.

    Parameters
    ----------
    study
        The folder of `analyze`, or what that returned.
    by
        A column of its study sheet or of its trials.
    output
        The folder for comparison.csv, the figures and a report. Without it, nothing is written.
    only
        The actions to compare, such as "AU12". Naming them beforehand makes the adjustment milder. By default, all.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> brow_lib.compare("out", by="condition").table  # doctest: +SKIP
    """
    opened = study.study if isinstance(study, Analysis) else open_study(study)
    if opened.is_behind():
        opened.refresh()
    observed = observe(opened, by)
    actions = _actions(observed, [only] if isinstance(only, str) else list(only))
    if not all(face.columns.get("subject") for face in observed.faces):
        _log.warning("no sheet gives every face a subject, so each recording's is taken for another person")
    people = person_means(observed, actions)
    table = differences_between_groups(people, observed)
    if table["p"].isna().all():
        _log.warning("nothing could be tested: that takes at least %d people in each group", FEWEST_PEOPLE)
    found = set(table["action"][table["p_adjusted"] < comparison_report.ALPHA])
    shown = [action for action in actions if only or action in CORE_ACTIONS or action in found]
    codes = {code for action in actions for code in parts_of(action)}
    methods = f"{methods_paragraph(opened.tables().measured, codes)} {comparison_report.tests_sentence(table, by)}"
    comparison = Comparison(table, people, comparison_report.results_paragraph(table), methods, observed, opened, shown)
    if output is not None:
        _write(comparison, by, OutputFolder(Path(output)), opened)
    return comparison


def person_means(observed: Observations, actions: Sequence[str]) -> pd.DataFrame:
    """Each person's `value` of each measure in each group, and the number of `events` behind it."""
    keys = ["action", "subject", "group"]
    events = observed.events[observed.events["action"].isin(actions)]
    is_duchenne = events["duchenne"].map({"yes": 1.0, "no": 0.0}).where(events["action"] == "AU12")
    values = events.assign(duchenne_share=is_duchenne).melt(keys, list(MEASURES)[1:], "measure").dropna()
    has_phases = values["action"].map({action: action_of(parts_of(action)[0]).has_phases for action in actions})
    values = values[has_phases.astype(bool) | ~values["measure"].isin(_PHASE_MEASURES)].astype({"value": float})
    means = values.groupby([*keys, "measure"], as_index=False)["value"].agg(value="mean", events="size")
    watched = (
        observed.watched.groupby(keys, as_index=False)[["seconds", "count"]]
        .sum()
        .query("seconds > 0 and action in @actions")
    )
    rates = watched[keys].assign(measure="per_minute", value=60 * watched["count"] / watched["seconds"])
    table = pd.concat([rates.assign(events=watched["count"]), means], ignore_index=True)
    order = {name: place for place, name in enumerate([*actions, *MEASURES])}
    return table.iloc[np.lexsort([table["measure"].map(order), table["action"].map(order)])].reset_index(drop=True)


def differences_between_groups(people: pd.DataFrame, observed: Observations) -> pd.DataFrame:
    """The design is within people if at least half of those in each group are in both."""
    members = observed.watched.groupby("group")["subject"].agg(set)
    wide = people.pivot(index=["action", "measure"], columns=["group", "subject"], values=["value", "events"])
    wide = wide.reindex(pd.MultiIndex.from_frame(people[["action", "measure"]].drop_duplicates()))
    rows = []
    for groups in combinations(observed.groups, 2):
        first, second = members[list(groups)]
        in_both = first & second
        is_within = 2 * len(in_both) >= max(len(first), len(second))
        subjects = [sorted(in_both if is_within else side - in_both) for side in (first, second)]
        # For each group, an array of (tests, value and events, people).
        a, b = (
            wide.reindex(columns=list(product(["value", "events"], [group], names)))
            .to_numpy(float)
            .reshape(len(wide), 2, -1)
            for group, names in zip(groups, subjects, strict=True)
        )
        for (action, measure), of_a, of_b in zip(wide.index, a, b, strict=True):
            row = {"action": action, "measure": measure, "group_a": groups[0], "group_b": groups[1]}
            row |= _tested(of_a, of_b, is_within)
            rows.append(row | _caveats(action, measure, min(row["people_a"], row["people_b"]), in_both, is_within))
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.assign(p_adjusted=holm(table["p"].to_numpy(float)))


def _tested(first: np.ndarray, second: np.ndarray, is_within: bool) -> dict[str, Any]:
    """Each has a row of people's values, which are NaN where they have none, and a row of their numbers of events."""
    has_first, has_second = np.isfinite(first[0]), np.isfinite(second[0])
    if is_within:
        has_first = has_second = has_first & has_second
    (a, events_a), (b, events_b) = first[:, has_first], second[:, has_second]
    return vars(t_test(a, b, is_within)) | {
        "mean_a": a.mean() if len(a) else np.nan,
        "mean_b": b.mean() if len(b) else np.nan,
        "people": len(a) if is_within else len(a) + len(b),
        "people_a": len(a),
        "people_b": len(b),
        "events": int(events_a.sum() + events_b.sum()),
        "design": WITHIN if is_within else BETWEEN,
    }


def _caveats(action: str, measure: str, people: int, in_both: set[str], is_within: bool) -> dict[str, Any]:
    by_action = repeatability()["by_action"]
    reliability = np.min([by_action.get(code, {}).get(measure, np.nan) for code in parts_of(action)])

    def notes() -> Iterator[str]:
        if people < FEWEST_PEOPLE:
            yield "too few people have such an event, or it was cut off"
        elif people < _FEW_PEOPLE:
            yield "few people, so only a large effect would show"
        if reliability < _LOW_RELIABILITY:
            yield "low reliability"
        elif np.isnan(reliability) and measure in by_action[CORE_ACTIONS[0]]:
            yield "its reliability has not been measured"
        if in_both and not is_within:
            yield f"{len(in_both)} who are in both groups were left out"

    return {"reliability": reliability, "note": "; ".join(notes())}


def _actions(observed: Observations, only: Sequence[str]) -> list[str]:
    known, marked = list(dict.fromkeys(observed.watched["action"])), set(observed.events["action"])
    wanted = [action_named(name, known) for names in only for name in names.split(",")]
    if not set(wanted) <= set(known):
        raise BrowError(f"not every one of {', '.join(only)} is an action of this study: {', '.join(known)}")
    if not (actions := [action for action in known if action in marked and (not wanted or action in wanted)]):
        raise BrowError("there is no event to compare in these groups")
    return actions


def _write(comparison: Comparison, by: str, folder: OutputFolder, study: Study) -> None:
    owner = f"{folder.owner_for('compare', study.home)} by {by}"
    tables = {"comparison.csv": comparison.table, "people.csv": comparison.people, "curves.csv": comparison.curves}
    folder.require([*tables, "report.html"], owner)
    with folder.staging("comparison") as stage:
        for name, table in tables.items():
            write_table(table.map(lambda cell: float(f"{cell:.6g}") if isinstance(cell, float) else cell), stage / name)
        comparison_report.write_report(
            stage, comparison.table, comparison.figures, comparison._units, by, comparison.results, comparison.methods
        )
        drafted = {file.relative_to(stage).as_posix() for file in stage.rglob("*")}
        folder.publish(stage, owner)
        folder.delete_all_but([name for name in folder.names if name in drafted or owner not in folder.labels(name)])
    folder.report_left()
