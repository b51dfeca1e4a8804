"""Figures of a study's tables. None shows a face."""

from collections.abc import Mapping
from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from brow_lib.show.colours import CONDITION_COLOURS, PHASE_COLOURS


def draw_lanes(axes: Axes, lanes: Mapping[str, pd.DataFrame]) -> None:
    """Draw events or their phases as bars along time.

    Parameters
    ----------
    axes : Axes
    lanes : mapping of str to DataFrame
        From the top, each lane's label and rows, with `start` and `end` in seconds. Rows with a `phase` get its colour.
    """
    for place, rows in enumerate(lanes.values()):
        colours = rows["phase"].map(PHASE_COLOURS) if "phase" in rows else CONDITION_COLOURS[0]
        if len(rows):
            axes.barh(place, rows["end"] - rows["start"], 0.6, rows["start"], color=colours)
    axes.set_yticks(range(len(lanes)), list(lanes))
    axes.set(xlabel="Time (s)", xlim=(0, None), ylim=(len(lanes) - 0.5, -0.5))
    if any("phase" in rows for rows in lanes.values()):
        handles = [Patch(color=colour, label=phase) for phase, colour in PHASE_COLOURS.items()]
        axes.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1))


def draw_time_courses(axes: Axes, time_courses: pd.DataFrame, action: str) -> None:
    """Draw each condition's mean score of one action, with a band of one standard error over faces.

    Parameters
    ----------
    axes : Axes
    time_courses : DataFrame
        The table of that name from `analyze`.
    action : str
        Its code, such as "AU12".
    """
    conditions = time_courses[time_courses["action"] == action].groupby("condition")
    for (condition, rows), colour in zip(conditions, cycle(CONDITION_COLOURS)):
        score, error = rows["score"], rows["standard_error"].fillna(0)
        axes.plot(rows["time"], score, color=colour, label=condition)
        axes.fill_between(rows["time"], score - error, score + error, color=colour, alpha=0.2, linewidth=0)
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.set(xlabel="Time from the trial's onset (s)", ylabel="Mean score", ylim=(-0.05, 1.05))
    axes.legend()
