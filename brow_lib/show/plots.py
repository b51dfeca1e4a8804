"""The look that the notebooks' figures share."""

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from brow_lib.show.colours import PHASE_COLOURS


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


def draw_emg(
    axes: Axes, emg: tuple[np.ndarray, np.ndarray], radius: tuple[np.ndarray, np.ndarray], onsets: pd.Series
) -> None:
    """Fig. 3 of the smile paper: the EMG's envelope and the lip corner's radius, each with its onset.

    Parameters
    ----------
    axes : Axes
    emg, radius : pair of ndarray
        Times in seconds, and values.
    onsets : Series
        `emg_onset` and `visible_onset`, in seconds.
    """
    lip_axes = axes.twinx()
    for own, (times, values), onset, label, colour in (
        (axes, emg, onsets["emg_onset"], "zygomaticus major EMG", "tab:grey"),
        (lip_axes, radius, onsets["visible_onset"], "lip corner radius", "tab:blue"),
    ):
        own.plot(times, values, color=colour)
        own.axvline(onset, color=colour, linestyle="--")
        own.set_ylabel(label, color=colour)
    axes.set_xlabel("time (s); dashed lines are the onsets")
