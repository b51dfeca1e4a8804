"""`compare`: the papers' question, asked of any study. Do two conditions differ in the timing of facial movement?

`observations` sorts the study's events into groups, `rows` tests each measure, and `wording` and `report` show that.
"""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from brow_lib.core.errors import BrowError, InputError
from brow_lib.io.tables import write_table
from brow_lib.learn.intervals import FEWEST_PEOPLE
from brow_lib.tool.actions.catalogue import CORE_ACTIONS
from brow_lib.tool.compare.curves import mean_curves
from brow_lib.tool.compare.figures import Captioned, draw_comparison
from brow_lib.tool.compare.measures import AT_LEAST, MEASURES
from brow_lib.tool.compare.observations import Observations, observe, parts_of
from brow_lib.tool.compare.report import write_report
from brow_lib.tool.compare.rows import COLUMNS, run_tests
from brow_lib.tool.compare.sources import check_sources, unit_of
from brow_lib.tool.compare.wording import ALPHA, methods_sentences, results_paragraph
from brow_lib.tool.events import action_named
from brow_lib.tool.formats.outputs import OutputFolder
from brow_lib.tool.study.commands import Analysis
from brow_lib.tool.study.methods import methods_paragraph
from brow_lib.tool.study.store import Study, open_study

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Comparison:
    """What `compare` found; docs/comparing.md describes the columns.

    Attributes
    ----------
    table : DataFrame
        A row for each action, measure and pair of groups.
    people : DataFrame
        The values that were tested, with their weights: a row for each `subject`, `group`, `action` and `measure`.
    results : str
        A paragraph for a paper's results section.
    methods : str
        The methods paragraph of the recordings that were compared, with the tests.
    """

    table: pd.DataFrame
    people: pd.DataFrame
    results: str
    methods: str
    _observed: Observations = field(repr=False)
    _study: Study = field(repr=False)
    _units: dict[str, str] = field(repr=False)  # of each action that was compared
    _shown: Sequence[str] = field(repr=False)  # the actions that have figures

    @cached_property
    def events(self) -> pd.DataFrame:
        """A row for each event of each action that was compared, for a model of your own. A `brow_raise` has one."""
        events = self._observed.events
        measures = [name + kind for name in MEASURES for kind in ("", AT_LEAST)]
        columns = ["recording", "face", "subject", "unit", "group", "action", "start", "end", "cut_off", *measures]
        return events[events["action"].isin(list(self._units))].filter(columns).reset_index(drop=True)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """The mean level of each action that has figures, in real and normalised time, with its error over people."""
        return mean_curves(self._study, self._observed, self._shown)

    @property
    def figures(self) -> dict[str, Figure]:
        """Matplotlib figures by name, such as "AU12_people", "AU12_curves" and "AU12_amplitude_duration"."""
        return {name: drawn.figure for name, drawn in self._drawn.items()}

    @property
    def captions(self) -> dict[str, str]:
        """What each of the figures shows."""
        return {name: drawn.caption for name, drawn in self._drawn.items()}

    @cached_property
    def _drawn(self) -> dict[str, Captioned]:
        units = {action: self._units[action] for action in self._shown}
        return draw_comparison(self.table, self.people, self.curves, self.events, self._observed.groups, units)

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

    People are the unit, or pairs where partners were filmed together. Rates are tested given their time, and an event
    that was cut off lasted at least that long. All p values are adjusted together, by Holm's method.

    Parameters
    ----------
    study
        The folder of `analyze`; or what that returned, and then only that call's recordings are compared.
    by
        A column of its study sheet or of its trials.
    output
        The folder for comparison.csv, the figures and a report. Without it, nothing is written.
    only
        The actions to compare, such as "AU12". Naming them beforehand makes the adjustment milder. By default, all.

    Returns
    -------
    Comparison

    Raises
    ------
    BrowError
        If the faces were measured on different scales, their source follows the group, or corrections cannot be read.

    Examples
    --------
    >>> brow_lib.compare("out", by="condition").table  # doctest: +SKIP
    """
    opened = study.study if isinstance(study, Analysis) else open_study(study)
    if opened.is_behind():
        opened.refresh()
    records = list(opened.records.values())
    if isinstance(study, Analysis):
        records = [record for record in records if record.name in set(study.recordings["recording"])]
    tables = opened.tables(records)
    for face, _ in tables.measured:
        if face.failure:
            raise InputError(opened.home, f"{face.row.name}: {face.failure}")

    observed = observe(tables, by, str(opened.home))
    check_sources(observed)
    actions = _actions(observed, [only] if isinstance(only, str) else list(only))
    if not all(face.columns.get("subject") for face, _ in observed.faces):
        _log.warning("no sheet gives every face a subject, so each recording's is taken for another person")
    table, people = run_tests(observed, actions)
    if table["p"].isna().all():
        _log.warning("nothing could be tested: that takes at least %d people in each group", FEWEST_PEOPLE)

    found = set(table["action"][table["p_adjusted"] < ALPHA])
    shown = [action for action in actions if only or action in CORE_ACTIONS or action in found]
    units = {action: unit_of(action, observed) for action in actions}
    codes = {code for action in actions for code in parts_of(action)}
    methods = f"{methods_paragraph(observed.faces, codes)} {methods_sentences(table, observed, by)}"
    comparison = Comparison(table, people, results_paragraph(table, units), methods, observed, opened, units, shown)
    if output is not None:
        _write(comparison, by, OutputFolder(Path(output)), opened)
    return comparison


def _actions(observed: Observations, only: Sequence[str]) -> list[str]:
    known = list(dict.fromkeys(observed.watched["action"]))
    wanted = [action_named(name, known) for names in only for name in names.split(",")]
    if not set(wanted) <= set(known):
        raise BrowError(f"not every one of {', '.join(only)} is an action of this study: {', '.join(known)}")
    marked = set(observed.events["action"])
    actions = [action for action in known if action in marked and (not wanted or action in wanted)]
    if not actions:
        raise BrowError("there is no event to compare in these groups")
    return actions


def _write(comparison: Comparison, by: str, folder: OutputFolder, study: Study) -> None:
    owner = f"{folder.owner_for('compare', study.home)} by {by}"
    tables = {
        "comparison.csv": comparison.table,
        "people.csv": comparison.people,
        "observations.csv": comparison.events,
        "curves.csv": comparison.curves,
    }
    folder.require([*tables, "report.html"], owner)
    with folder.staging("comparison") as stage:
        for name, table in tables.items():
            write_table(table.map(lambda cell: float(f"{cell:.8g}") if isinstance(cell, float) else cell), stage / name)
        write_report(
            stage, comparison.table, comparison._drawn, comparison._units, by, comparison.results, comparison.methods
        )
        drafted = {file.relative_to(stage).as_posix() for file in stage.rglob("*")}
        folder.publish(stage, owner)
        folder.delete_all_but([name for name in folder.names if name in drafted or owner not in folder.labels(name)])
    folder.report_left()
