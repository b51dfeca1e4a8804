"""The look that the notebooks' figures and tables share. No figure shows a face."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from numbers import Real

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from brow_lib.core.colours import CONDITION_COLOURS, PHASE_COLOURS

_MIN_P_SHOWN = 0.001  # a table prints a smaller p value as "< 0.001"


def use_style() -> None:
    """Set matplotlib's and pandas' defaults for a notebook."""
    mpl.rcParams.update(
        {
            "figure.constrained_layout.use": True,
            "figure.dpi": 80,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "legend.frameon": False,
        }
    )
    pd.set_option("display.precision", 3, "display.max_colwidth", 120, "display.max_columns", 30)


def shade_phases(axes: Axes, segments: pd.DataFrame) -> list[Patch]:
    """Shade each segment by its phase.

    Parameters
    ----------
    axes : Axes
        With time in seconds along x.
    segments : DataFrame
        `phase`, and `start` and `end` in seconds.

    Returns
    -------
    list of Patch
        The handles for a legend.
    """
    for row in segments.itertuples():
        axes.axvspan(row.start, row.end, color=PHASE_COLOURS[row.phase], alpha=0.35, linewidth=0)
    return [Patch(color=colour, alpha=0.35, label=phase) for phase, colour in PHASE_COLOURS.items()]


def draw_paths(axes: Axes, points: np.ndarray) -> None:
    """The path of each point, with a dot where it starts.

    Parameters
    ----------
    axes : Axes
    points : ndarray of shape (frames, points, 2)
        In any unit, with y running down.
    """
    axes.plot(points[..., 0], points[..., 1], linewidth=1, color="tab:blue")
    axes.scatter(points[0, :, 0], points[0, :, 1], s=12, color="black", zorder=3)
    axes.set_aspect("equal")
    axes.yaxis.set_inverted(True)


def draw_intervals(axes: Axes, table: pd.DataFrame, column: str, chance: float = 0.5) -> None:
    """A dot and its interval for each row.

    Parameters
    ----------
    axes : Axes
    table : DataFrame
        Its index labels the rows.
    column : str
        The dots. The intervals are in `<column>_low` and `<column>_high`.
    chance : float
        Where to draw a dotted line.
    """
    rows = np.arange(len(table))
    axes.hlines(rows, table[f"{column}_low"], table[f"{column}_high"], color="tab:blue")
    axes.plot(table[column], rows, "o", color="tab:blue")
    axes.axvline(chance, color="grey", linestyle=":")
    axes.set_yticks(rows, table.index)
    axes.set_xlabel(f"{column.replace('_', ' ')}, with 95% interval")
    axes.yaxis.set_inverted(True)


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


def as_in_a_paper(table: pd.DataFrame, digits: int = 3, by_row: bool = False) -> pd.DataFrame:
    """A table as text: counts without decimals, intervals beside their values, and blanks for what is missing.

    Parameters
    ----------
    table : DataFrame
        With a quantity in each column. `<name>_low` and `<name>_high` are the interval of `<name>`, and `p` or
        `<name>_p` is a p value. Empty columns are left out.
    digits : int
        Decimal places.
    by_row : bool
        The quantities are its rows instead.

    Returns
    -------
    DataFrame of str
    """
    if by_row:
        return as_in_a_paper(table.T, digits).T.rename(columns=_in_words)
    table = table.dropna(axis=1, how="all")
    text = {name: _as_text(table[name].tolist(), str(name), digits) for name in table}
    for name in table:
        if f"{name}_low" in text and f"{name}_high" in text:
            cells = zip(text[name], text.pop(f"{name}_low"), text.pop(f"{name}_high"), strict=True)
            text[name] = [f"{value} ({low} to {high})" if low else value for value, low, high in cells]
    return pd.DataFrame({_in_words(name): cells for name, cells in text.items()}, table.index)


def _in_words(name: object) -> str:
    return str(name).replace("_", " ")


def _as_text(values: Sequence[object], name: str, digits: int) -> list[str]:
    numbers = [float(value) for value in values if isinstance(value, Real) and pd.notna(value)]
    are_counts = all(number.is_integer() for number in numbers)
    is_p = name == "p" or name.endswith("_p")

    def cell(value: object) -> str:
        if pd.isna(value):
            return ""
        if isinstance(value, bool) or not isinstance(value, Real):
            return str(value)
        if is_p and float(value) < _MIN_P_SHOWN:
            return f"< {_MIN_P_SHOWN}"
        return f"{float(value):,.0f}" if are_counts else f"{float(value):z.{digits}f}"

    return [cell(value) for value in values]
