"""The figures of a comparison between groups, at a journal's width and in colours that all readers can tell apart."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from brow_lib.core.colours import CONDITION_COLOURS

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
_PAGE_WIDTH, _PANELS_ACROSS = 7.0, 4  # inches
_MARKERS, _DASHES = "o^sDvP*X", ("-", "--", ":", "-.")
_MIN_SHARE_OF_PEOPLE = 0.5  # a curve is drawn where at least this share of its group's people reach


def draw_comparison(
    people: pd.DataFrame,
    curves: pd.DataFrame,
    events: pd.DataFrame,
    groups: Sequence[str],
    units: Mapping[str, str],
    measures: Mapping[str, tuple[str, str]],
) -> dict[str, Figure]:
    """For each action in `units`, those of the three figures for which there is anything to draw."""
    figures = {}
    with mpl.rc_context(_STYLE):
        for action, unit in units.items():
            means, of_action, marked = (table[table["action"] == action] for table in (people, curves, events))
            if len(means):
                labels = {code: f"{name}\n({text.format(level=unit)})" for code, (name, text) in measures.items()}
                figures[f"{action}_people"] = _people(means, groups, labels, action)
            if len(of_action):
                figures[f"{action}_curves"] = _curves(of_action, groups, f"{action} ({unit})")
            if len(marked := marked.dropna(subset=["onset_duration", "amplitude"])):
                figures[f"{action}_amplitude_duration"] = _amplitude_duration(
                    marked, groups, f"{action} amplitude ({unit})"
                )
    return figures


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


def _people(means: pd.DataFrame, groups: Sequence[str], labels: Mapping[str, str], action: str) -> Figure:
    """Each person's mean as a dot, joined across the groups that they are in. A bar marks the group's mean."""
    by_measure = list(means.groupby("measure", sort=False))
    rows = -(-len(by_measure) // _PANELS_ACROSS)
    figure = Figure((_PAGE_WIDTH, 0.3 + 1.7 * rows), layout="constrained")
    figure.suptitle(f"{action}: each person's mean")
    for number, (measure, values) in enumerate(by_measure, 1):
        axes = figure.add_subplot(rows, _PANELS_ACROSS, number)
        wide = values.pivot(index="subject", columns="group", values="value").reindex(columns=groups)
        places = np.arange(len(groups)) + np.linspace(-0.12, 0.12, len(wide))[:, None]
        axes.plot(places.T, wide.to_numpy().T, color="0.75", linewidth=0.4, zorder=1)
        for place, group in enumerate(groups):
            axes.plot(places[:, place], wide[group], _MARKERS[place], color=_colour(place), markersize=2.5, alpha=0.8)
            axes.plot([place - 0.28, place + 0.28], [wide[group].mean()] * 2, color="black", linewidth=1.3)
        is_crowded = sum(map(len, groups)) > 20
        axes.set_xticks(range(len(groups)), groups, rotation=30 * is_crowded, ha="right" if is_crowded else "center")
        axes.set(ylabel=labels[measure], xlim=(-0.5, len(groups) - 0.5))
    return figure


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
