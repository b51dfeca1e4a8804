"""Correcting the first frame's points by clicking, in JupyterLab."""

from pathlib import Path

import ipywidgets
import numpy as np
from ipympl.backend_nbagg import Canvas, FigureManager
from matplotlib.backend_bases import Event, MouseEvent
from matplotlib.figure import Figure

from brow_lib.core.points import TEN_POINTS
from brow_lib.core.tracks import Track
from brow_lib.io.frames import Frame
from brow_lib.io.points_csv import write_points

_HINT = "Click a point, then where it belongs"


class PointEditor:
    """Every move is saved to `path` at once, as a points CSV for `--init`. Show `widget` in a cell."""

    def __init__(self, frame: Frame, points: np.ndarray, path: Path) -> None:
        self.points, self._frame, self._path = np.array(points, float), frame, path
        self._picked: int | None = None
        # Not through pyplot, which would also store a picture of the face in the notebook.
        self.canvas = Canvas(Figure(figsize=(6, 6), layout="constrained"))
        FigureManager(self.canvas, 0)
        self.canvas.header_visible = self.canvas.toolbar_visible = self.canvas.footer_visible = False
        self.axes = self.canvas.figure.subplots()
        self.axes.imshow(frame.rgb())
        (x, y), reach = self.points.mean(axis=0), 0.8 * np.ptp(self.points, axis=0).max()
        self.axes.set(xlim=(x - reach, x + reach), ylim=(y + reach, y - reach), title=_HINT, xticks=[], yticks=[])
        self._dots = self.axes.scatter(*self.points.T, color="lime", marker="+", s=90)
        self.canvas.mpl_connect("button_press_event", self._click)
        self.widget = ipywidgets.VBox([self.canvas])

    def _click(self, event: Event) -> None:
        if not isinstance(event, MouseEvent) or event.xdata is None or event.ydata is None:
            return
        place = np.array([event.xdata, event.ydata])
        if self._picked is None:
            self._picked = int(np.hypot(*(self.points - place).T).argmin())
            self.axes.set_title(f"Click where {TEN_POINTS[self._picked]} belongs")
        else:
            self.points[self._picked], self._picked = place, None
            write_points(Track.from_points(np.array([self._frame.time]), self.points[None].round(2)), self._path)
            self.axes.set_title(f"Saved. {_HINT}")
        self._dots.set_offsets(self.points)
        self._dots.set_color(["red" if number == self._picked else "lime" for number in range(len(TEN_POINTS))])
        self.canvas.draw_idle()
