"""Scrubbing through a recording in JupyterLab: its points at one moment, beside its signals."""

import io
from pathlib import Path

import ipywidgets
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from brow_lib.actions.catalogue import ACTIONS, CORE_ACTIONS
from brow_lib.actions.measure import Measured
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import Track
from brow_lib.io.footage import Footage
from brow_lib.io.frames import Frame
from brow_lib.show.plots import shade_phases
from brow_lib.tracking.sources import is_footage

_MOST_PANELS = 8
_SHOWN = 10.0  # seconds of signal on either side of the moment


def draw_moment(
    track: Track, measured: Measured, segments: pd.DataFrame, row: int, frame: Frame | None = None
) -> Figure:
    """The points of one row of the track, on the picture if `frame` is given, and each action's level."""
    figure, time = Figure(figsize=(11, 4.2), layout="constrained"), track.times[row]
    shown = [code for code in ACTIONS if code in CORE_ACTIONS or (measured.events["action"] == code).any()][
        :_MOST_PANELS
    ]
    panels = figure.subplot_mosaic([["face", action] for action in shown], width_ratios=(1, 2))
    face = panels["face"]
    if frame is not None:
        face.imshow(frame.rgb())
    nearest = np.flatnonzero(track.tracked)[np.abs(np.flatnonzero(track.tracked) - row).argmin()]
    low, high = np.nanmin(track.points[nearest], axis=0), np.nanmax(track.points[nearest], axis=0)
    (x, y), reach = (low + high) / 2, 0.7 * (high - low).max()
    face.plot(*track.points[row].T, ".", color="limegreen" if frame else "black")
    face.set(
        xlim=(x - reach, x + reach),
        ylim=(y + reach, y - reach),
        aspect="equal",
        title=f"{time:.2f} s",
        xticks=[],
        yticks=[],
    )

    first, last = max(time - _SHOWN, track.times[0]), min(time + _SHOWN, track.times[-1] + track.step)
    visible = segments[(segments["end"] > first) & (segments["start"] < last)]
    lowest = shown[-1]
    for action in shown:
        for stretch in measured.stretches:
            activation = stretch.activations[action]
            near = (activation.times >= first) & (activation.times <= last)
            panels[action].plot(activation.times[near], activation.level[near], color="black", linewidth=1)
        handles = shade_phases(panels[action], visible[visible["action"] == action])
        panels[action].axvline(time, color="crimson")
        panels[action].set(xlim=(first, max(last, first + 0.1)), ylim=(-0.05, 0.22), ylabel=action)
        panels[action].tick_params(labelbottom=action == lowest)
    panels[lowest].set_xlabel("time (s)")
    figure.legend(handles=handles, loc="outside upper right", ncols=3)
    return figure


def scrubber(
    path: Path, track: Track, measured: Measured, segments: pd.DataFrame, fps: float | None = None
) -> ipywidgets.VBox:
    """A slider over the recording. The picture lives in the widget, so saving the notebook stores no face."""
    footage = Footage(path, TrackSettings(fps)) if is_footage(path) else None
    slider = ipywidgets.IntSlider(
        max=len(track) - 1, description="frame", continuous_update=False, layout={"width": "90%"}
    )
    image = ipywidgets.Image(format="png", layout={"max_width": "100%"})

    def redraw(_: object = None) -> None:
        frame = footage.frame_at(track.times[slider.value]) if footage else None
        draw_moment(track, measured, segments, slider.value, frame).savefig(
            picture := io.BytesIO(), format="png", dpi=85
        )
        image.value = picture.getvalue()

    slider.observe(redraw, "value")
    redraw()
    return ipywidgets.VBox([slider, image])
