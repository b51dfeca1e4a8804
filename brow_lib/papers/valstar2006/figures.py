"""Figures of each step of the brow paper's method."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from brow_lib.core.colours import LABEL_COLOURS
from brow_lib.core.verdicts import LABELS
from brow_lib.learn.rvm import RVMClassifier
from brow_lib.papers.valstar2006.classifiers import weighted_votes
from brow_lib.papers.valstar2006.detector import FEATURE_NAMES, ActionDetector
from brow_lib.papers.valstar2006.settings import OUR_READING, BrowSettings
from brow_lib.show.plots import shade_phases

_MARKERS = {"posed": {"marker": "s", "fillstyle": "none"}, "spontaneous": {"marker": "x"}}  # as in the paper's Fig. 5
_MAX_FRAMES_SHOWN = 40  # in the histogram of counts, whose last bar holds all above


def draw_detection(axes: Axes, times: np.ndarray, features: np.ndarray, segments: pd.DataFrame, title: str) -> None:
    """The inner brows' rise and the nostrils' spread through a clip, over its segments.

    Parameters
    ----------
    axes : Axes
    times : ndarray of shape (frames,)
        Seconds.
    features : ndarray of shape (frames, 144)
    segments : DataFrame
        Of one AU.
    title : str
    """
    named = pd.DataFrame(features, columns=FEATURE_NAMES)
    lines = axes.plot(times, -named[["f1(P2)", "f1(P3)"]].mean(axis=1), color="black", label="inner brows' rise")
    lines += axes.plot(times, named["f4(P7,P8)"], color="grey", linestyle="--", label="nostrils' spread")
    axes.legend(handles=[*lines, *shade_phases(axes, segments)], loc="upper left", bbox_to_anchor=(1, 1))
    axes.set(title=title, xlabel="time (s)", ylabel="eye distances", xlim=(times[0], times[-1]))


def draw_counts(axes: Axes, detector: ActionDetector, action: str) -> None:
    """The two counts behind the adaptive threshold: the frames found in clips with the AU, and in clips without.

    Parameters
    ----------
    axes : Axes
    detector : ActionDetector
        As trained, since a model file does not keep the counts.
    action : str
    """
    assert detector.counts is not None
    shown, not_shown = (counts.clip(max=_MAX_FRAMES_SHOWN) for counts in detector.counts)
    bins = np.arange(-0.5, _MAX_FRAMES_SHOWN + 1).tolist()
    axes.hist(not_shown, bins, color="grey", alpha=0.6, label="Nn: clips without it")
    axes.hist(shown, bins, histtype="step", color="tab:red", label="Np: clips with it")
    axes.axvline(detector.threshold, color="black", linestyle="--", label="threshold")
    axes.set(title=action, xlabel=f"frames found (the last bar is {_MAX_FRAMES_SHOWN} or more)", yscale="log")


def draw_classes(axes: Axes, segments: pd.DataFrame, parameters: Sequence[str]) -> None:
    """Segments by two of their parameters, with the marks of Fig. 5: crosses are spontaneous and squares posed.

    Parameters
    ----------
    axes : Axes
    segments : DataFrame
        With `label` and the parameters.
    parameters : pair of str
        For x and y.
    """
    x, y = parameters
    for label in LABELS:
        rows = segments[segments["label"] == label]
        style = {"linestyle": "", "markersize": 4, "color": LABEL_COLOURS[label], **_MARKERS[label]}
        axes.plot(rows[x], rows[y], label=f"{label} (n = {len(rows)})", **style)  # type: ignore[arg-type]
    axes.set(xlabel=x, ylabel=y)
    axes.locator_params(nbins=5)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=2, columnspacing=0.5, handletextpad=0)


def draw_boundary(axes: Axes, rvm: RVMClassifier) -> None:
    """An RVM's probabilities, boundary and relevance vectors, over the whole of the axes.

    Parameters
    ----------
    axes : Axes
        Already showing its training rows.
    rvm : RVMClassifier
        Fitted on two features, with spontaneous as its second class.
    """
    x, y = np.meshgrid(np.linspace(*axes.get_xlim(), 120), np.linspace(*axes.get_ylim(), 120))
    probability = rvm.predict_proba(np.column_stack([x.ravel(), y.ravel()]))[:, 1].reshape(x.shape)
    filled = axes.contourf(x, y, probability, np.linspace(0, 1, 11), cmap="RdBu", alpha=0.35, zorder=0)
    if probability.min() < 0.5 < probability.max():
        axes.contour(x, y, probability, [0.5], colors="black", linewidths=1)
    axes.plot(*rvm.relevance_vectors_.T, "o", markersize=13, fillstyle="none", color="black")
    axes.figure.colorbar(filled, ax=axes, label="P(spontaneous)")


def draw_votes(axes: Axes, judged: pd.DataFrame, settings: BrowSettings = OUR_READING) -> None:
    """One clip's terms of equation 16, a bar a segment.

    Parameters
    ----------
    axes : Axes
    judged : DataFrame
        Its segments in order, with `action`, `phase` and `p_spontaneous`.
    settings : BrowSettings
    """
    terms = weighted_votes(judged["p_spontaneous"], settings)
    places, names = range(len(judged)), judged["action"] + "\n" + judged["phase"]
    axes.bar(places, terms, color=[LABEL_COLOURS[LABELS[bool(term > 0)]] for term in terms], tick_label=names)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set(ylabel="← posed    spontaneous →", ylim=(-1, 1))
