"""Correcting a recording's first points by clicking, in JupyterLab."""

import os
from dataclasses import replace
from pathlib import Path

import ipywidgets
import numpy as np
from ipympl.backend_nbagg import Canvas, FigureManager
from matplotlib.backend_bases import Event, MouseEvent
from matplotlib.figure import Figure
from matplotlib.text import Annotation

from brow_lib.core.errors import InputError
from brow_lib.core.points import TEN_POINTS
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import Track
from brow_lib.io.files import digest_of, file_digest, replacing
from brow_lib.io.points_files import write_points
from brow_lib.io.video import Footage
from brow_lib.tracking.footage import read_first_points
from brow_lib.tracking.sources import read_track

_HINT = "Click a point, then where it belongs"
_SEARCH_SECONDS = (1, 10, 100)  # stretches searched for the first face, before the whole recording is
_CHECKED_SECONDS = 0.3  # tracked from the corrected points, to see that `--init` takes them


class PointEditor:
    """The first frame with a face, and the ten points that `brow track` starts from. Show `widget` in a cell.

    Every move is saved at once, unless `--init` would refuse it. Corrections saved earlier are taken up again.

    Parameters
    ----------
    video : str or path
    folder : str or path
        Where the corrections are kept. Each recording has its own file there, whatever its name.
    face, start, fps, mirrored
        As in `brow_lib.track`. Track with the same values.

    Attributes
    ----------
    path : Path
        The points CSV for `--init`, which exists once a point has been moved.
    points : ndarray of shape (10, 2)
        Pixels, in the order of `TEN_POINTS`.
    widget : ipywidgets.Widget
    """

    def __init__(
        self,
        video: str | os.PathLike[str],
        folder: str | os.PathLike[str],
        *,
        face: int | None = None,
        start: float | None = None,
        fps: float | None = None,
        mirrored: bool = False,
    ) -> None:
        self._video = Path(video).expanduser()
        self._settings = TrackSettings(fps=fps, start=start, face=face, mirrored=mirrored)
        first = self._first_face()
        self._time = float(first.times[0])
        identity = digest_of([file_digest(self._video), face, start, mirrored])
        self.path = Path(folder).expanduser() / f"{self._video.stem}-{identity[:8]}.csv"
        self.points = read_first_points(self.path) if self.path.exists() else first.select(TEN_POINTS)[0]
        self._picked: int | None = None
        self._show(Footage(self._video, self._settings).frame_at(self._time).rgb())

    def _first_face(self) -> Track:
        for seconds in _SEARCH_SECONDS:
            try:
                found = read_track(self._video, replace(self._settings, end=(self._settings.start or 0) + seconds))
            except InputError:
                continue
            return found[found.tracked]
        found = read_track(self._video, self._settings)
        return found[found.tracked]

    def _show(self, picture: np.ndarray) -> None:
        # Not through pyplot, which would also store a picture of the face in the notebook.
        self.canvas = Canvas(Figure(figsize=(7, 6), layout="constrained"))
        FigureManager(self.canvas, 0)
        self.canvas.header_visible = self.canvas.toolbar_visible = self.canvas.footer_visible = False
        self.axes = self.canvas.figure.subplots()
        self.axes.imshow(picture)
        (x, y), reach = self.points.mean(axis=0), 0.8 * np.ptp(self.points, axis=0).max()
        self.axes.set(xlim=(x - reach, x + reach), ylim=(y + reach, y - reach), xticks=[], yticks=[])
        self.axes.set_xlabel("Left and right are the person's own")
        self._dots = self.axes.scatter(*self.points.T, marker="+", s=90)
        self._names = [self._name_point(name, place) for name, place in zip(TEN_POINTS, self.points, strict=True)]
        self.canvas.mpl_connect("button_press_event", self._click)
        self.widget = ipywidgets.VBox([self.canvas])
        self._redraw(_HINT)

    def _name_point(self, name: str, place: np.ndarray) -> Annotation:
        """The name stands off on a line, so as not to hide what the point marks."""
        return self.axes.annotate(
            name.replace("_", "\n", 1).replace("_", " "),
            tuple(place),
            xytext=(0, 40 if "brow" in name else -35),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=7,
            color="white",
            bbox={"facecolor": "black", "alpha": 0.5, "pad": 1, "linewidth": 0},
            arrowprops={"arrowstyle": "-", "color": "white", "linewidth": 0.4, "shrinkB": 6},
        )

    def _click(self, event: Event) -> None:
        if not isinstance(event, MouseEvent) or event.xdata is None or event.ydata is None:
            return
        place = np.array([event.xdata, event.ydata])
        if self._picked is None:
            self._picked = int(np.hypot(*(self.points - place).T).argmin())
            self._redraw(f"Click where {TEN_POINTS[self._picked]} belongs")
            return
        moved, name = self.points.copy(), TEN_POINTS[self._picked]
        moved[self._picked], self._picked = place.round(2), None
        try:
            self._save(moved)
        except InputError:
            self._redraw(f"Not saved: that is too far from where {name} is on this face.\n{_HINT}")
        else:
            self.points = moved
            self._redraw(f"Saved. {_HINT}")

    def _save(self, points: np.ndarray) -> None:
        with replacing(self.path) as draft:
            write_points(Track.from_points(np.array([self._time]), points[None]), draft)
            read_track(self._video, replace(self._settings, init=draft, end=self._time + _CHECKED_SECONDS))

    def _redraw(self, message: str) -> None:
        self.axes.set_title(message)
        self._dots.set_offsets(self.points)
        self._dots.set_color(["red" if number == self._picked else "lime" for number in range(len(TEN_POINTS))])
        for label, (x, y) in zip(self._names, self.points, strict=True):
            label.xy = (x, y)
        self.canvas.draw_idle()
