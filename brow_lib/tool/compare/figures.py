"""The figures of a comparison between groups, at a journal's width and in colours that all readers can tell apart."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from brow_lib.core.colours import CONDITION_COLOURS
from brow_lib.tool.compare.measures import MEASURES
from brow_lib.tool.compare.wording import action_name, unit_name

_STYLE: Any = {
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a group may be named "$5"
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "brow",  # so that the same figure gives the same file
}
_PAGE_WIDTH = 7.0  # inches
_PANELS_ACROSS = 3
_ROWS_OF_A_PAIR = 2.5  # two groups, and a gap
_DOT_AREA = 12  # square points, for a person of the largest weight
_MARKERS = "o^sDvP*X"
_DASHES = ("-", "--", ":", "-.")
_MIN_SHARE_OF_PEOPLE = 0.5  # a curve is drawn where at least this share of its group's people reach

_PEOPLE_CAPTION = (
    "The values that were tested. A dot is one person's rate or mean, or that of partners, and its area is its weight. "
    "A line joins one person's two. The bar is the group's mean, as in the table. A duration that was cut off counts "
    "at its expected length."
)
_CURVES_CAPTION = (
    "Not a test. The mean of each person's own mean level, with its standard error over people. On the left are the "
    "events whose start was seen, and on the right the phases that were seen whole."
)
_AMPLITUDE_CAPTION = "Not a test. Each event with a whole onset and a baseline, and each group's line of least squares."


class Captioned(NamedTuple):
    figure: Figure
    caption: str


def draw_comparison(
    table: pd.DataFrame,
    people: pd.DataFrame,
    curves: pd.DataFrame,
    events: pd.DataFrame,
    groups: Sequence[str],
    units: Mapping[str, str],
) -> dict[str, Captioned]:
    """For each action in `units`, those of the three figures for which there is anything to draw."""
    figures = {}
    with mpl.rc_context(_STYLE):
        for action, unit in units.items():
            name = action_name(action)
            name = name[0].upper() + name[1:]
            tested = table[table["action"] == action].dropna(subset="p")
            if len(tested):
                figure = _people(tested, people[people["action"] == action], groups, unit)
                figure.suptitle(name)
                figures[f"{action}_people"] = Captioned(figure, f"{name}. {_PEOPLE_CAPTION}")
            own_curves = curves[curves["action"] == action]
            if len(own_curves):
                figure = _curves(own_curves, groups, f"{name}\n({unit})")
                figures[f"{action}_curves"] = Captioned(figure, f"{name}. {_CURVES_CAPTION}")
            marked = events[events["action"] == action].dropna(subset=["onset_duration", "amplitude"])
            if len(marked):
                figure = _amplitude_duration(marked, groups, f"amplitude ({unit})")
                figure.suptitle(name)
                figures[f"{action}_amplitude_duration"] = Captioned(figure, f"{name}. {_AMPLITUDE_CAPTION}")
    return figures


def _people(tested: pd.DataFrame, people: pd.DataFrame, groups: Sequence[str], unit: str) -> Figure:
    """A panel for each measure, with two rows for each pair of groups. Names stand at the side, so that any fits."""
    pairs = list(dict.fromkeys(zip(tested["group_a"], tested["group_b"], strict=True)))
    measures = [measure for measure in MEASURES if measure in set(tested["measure"])]
    labels = [textwrap.fill(group, 18, max_lines=3, placeholder="…") for pair in pairs for group in pair]
    heights = [_ROWS_OF_A_PAIR * place + side for place in range(len(pairs)) for side in (0, 1)]
    rows = math.ceil(len(measures) / _PANELS_ACROSS)
    figure = Figure((_PAGE_WIDTH, 0.3 + rows * (0.6 + 0.95 * len(pairs))), layout="constrained")
    for place, measure in enumerate(measures):
        axes = figure.add_subplot(rows, _PANELS_ACROSS, place + 1, label=measure)
        values = people[people["measure"] == measure]
        for test in tested[tested["measure"] == measure].to_dict("records"):
            _draw_test(axes, test, values, groups, heights[2 * pairs.index((test["group_a"], test["group_b"]))])
        in_unit = unit_name(measure, unit)
        axes.set_xlabel(textwrap.fill(MEASURES[measure].name + (f" ({in_unit})" if in_unit else ""), 32))
        axes.set_ylim(heights[-1] + 0.5, -0.5)
        axes.set_yticks(heights, labels)
        axes.tick_params("y", labelleft=place % _PANELS_ACROSS == 0)
        axes.locator_params("x", nbins=4)
    return figure


def _draw_test(axes: Axes, test: Mapping[str, Any], people: pd.DataFrame, groups: Sequence[str], top: float) -> None:
    pair = [test["group_a"], test["group_b"]]
    own = people[people["group"].isin(pair) & people["against"].isin(pair)]
    values, weights = (own.pivot(index="subject", columns="group", values=name)[pair] for name in ("value", "weight"))
    heights = top + np.arange(2) + np.linspace(-0.2, 0.2, len(values))[:, None]
    axes.plot(values.to_numpy().T, heights.T, color="0.75", linewidth=0.4, zorder=1)
    for side, (group, mean) in enumerate(zip(pair, (test["mean_a"], test["mean_b"]), strict=True)):
        place = groups.index(group)
        is_given = values[group].notna().to_numpy()
        areas = _DOT_AREA * weights[group][is_given] / weights[group].max()
        style: dict[str, Any] = {"color": _colour(place), "marker": _MARKERS[place], "alpha": 0.8, "linewidths": 0.3}
        axes.scatter(values[group][is_given], heights[is_given, side], areas, label=group, zorder=2, **style)
        axes.plot([mean, mean], top + side + np.array([-0.35, 0.35]), "k", linewidth=1.3, label=f"mean of {group}")


def save_as_vectors(figure: Figure, stem: Path) -> Path:
    """Write a PDF and an SVG file. Gives the latter."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    with mpl.rc_context(_STYLE):
        figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
        figure.set_layout_engine("none")  # it is laid out now, which is half of the work
        figure.savefig(stem.with_suffix(".svg"), metadata={"Date": None})
    return stem.with_suffix(".svg")


def _colour(place: int) -> str:
    return CONDITION_COLOURS[place % len(CONDITION_COLOURS)]


def _curves(curves: pd.DataFrame, groups: Sequence[str], label: str) -> Figure:
    figure = Figure((_PAGE_WIDTH, 2.6), layout="constrained")
    real, normalised = figure.subplots(1, 2, sharey=True)
    for place, group in enumerate(groups):
        of_group = curves[curves["group"] == group]
        for axes, clock in ((real, "real"), (normalised, "normalised")):
            rows = of_group[of_group["clock"] == clock]
            level = rows["level"].where(rows["people"] >= _MIN_SHARE_OF_PEOPLE * rows["people"].max())
            axes.plot(rows["time"], level, _DASHES[place % len(_DASHES)], color=_colour(place))
            band = level - rows["standard_error"], level + rows["standard_error"]
            axes.fill_between(rows["time"], *band, color=_colour(place), alpha=0.2, linewidth=0)
    real.set(xlabel="time from the event's start (s)", ylabel=label, title="Mean level ± standard error over people")
    real.legend(real.lines, groups)
    normalised.set(xlabel="normalised time", xlim=(0, 3), title="Each phase stretched to one length")
    normalised.set_xticks([0.5, 1.5, 2.5], ["onset", "apex", "offset"])
    normalised.tick_params("x", length=0)
    for time in (1, 2):
        normalised.axvline(time, color="0.8", linewidth=0.6)
    return figure


def _amplitude_duration(events: pd.DataFrame, groups: Sequence[str], label: str) -> Figure:
    """Every event, with each group's line of least squares, as in Cohn and Schmidt's Fig. 4."""
    figure = Figure((_PAGE_WIDTH / 2, 2.9), layout="constrained")
    axes, handles = figure.add_subplot(xlabel="onset duration (s)", ylabel=label), []
    for place, group in enumerate(groups):
        x, y = events.loc[events["group"] == group, ["onset_duration", "amplitude"]].to_numpy(float).T
        axes.plot(x, y, _MARKERS[place], color=_colour(place), markersize=2.5, alpha=0.5, markeredgewidth=0)
        if len(np.unique(x)) > 2:
            ends = np.array([x.min(), x.max()])
            axes.plot(ends, np.polyval(np.polyfit(x, y, 1), ends), _DASHES[place % len(_DASHES)], color=_colour(place))
        handles.append(Line2D([], [], color=_colour(place), marker=_MARKERS[place], markersize=3, linewidth=0))
    axes.legend(handles, groups)
    return figure
