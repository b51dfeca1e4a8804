"""Each group's mean course of an action, in real time and with each phase stretched to one length."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from brow_lib.tool.compare.observations import BOUNDS, Observations, parts_of
from brow_lib.tool.study.store import Study

_CURVE_COLUMNS = ["action", "clock", "group", "time", "level", "standard_error", "people"]
_REAL_TIMES = np.arange(-10, 61) / 20  # seconds from an event's start
_NORMALISED_TIMES = np.arange(61) / 20  # the onset runs from 0 to 1, the apex to 2, and the offset to 3
_PHASES = ("onset_duration", "apex_duration", "offset_duration")


def mean_curves(study: Study, observed: Observations, actions: Sequence[str]) -> pd.DataFrame:
    """Means of each person's own. Real time takes events whose start was seen, and normalised time whole phases."""
    events = observed.events[observed.events["action"].isin(actions)]
    labels = []
    levels = []
    for place, of_face in events.groupby("place"):
        face, _ = observed.faces[place]
        scores = study.scores(face)
        if not scores.has_curves:
            continue
        times = scores.frames["time"].to_numpy()
        curves = scores.curves()
        for event in of_face.to_dict("records"):
            parts = [curves[f"{code}_level"] for code in parts_of(event["action"]) if f"{code}_level" in curves]
            if not parts:
                continue
            for clock, grid, at in _sample_times(event):
                labels.append((event["action"], clock, event["group"], event["subject"], grid))
                levels.append(np.fmax.reduce([np.interp(at, times, part, np.nan, np.nan) for part in parts]))
    if not labels:
        return pd.DataFrame(columns=_CURVE_COLUMNS)
    keys = ["action", "clock", "group", "time"]
    points = pd.DataFrame(labels, columns=["action", "clock", "group", "subject", "time"]).assign(level=levels)
    points = points.explode(["time", "level"]).astype({"time": float, "level": float})
    by_person = points.groupby([*keys, "subject"])["level"].mean().dropna()
    return by_person.groupby(keys).agg(level="mean", standard_error="sem", people="size").reset_index()


def _sample_times(event: Mapping[str, Any]) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    if event["cut_off"] in ("none", "end"):
        yield "real", _REAL_TIMES, event["start"] + _REAL_TIMES
    is_whole = np.isfinite([event[name] for name in _PHASES])
    phases = (np.ceil(_NORMALISED_TIMES).astype(int) - 1).clip(0)
    times = np.interp(_NORMALISED_TIMES, range(4), [event[name] for name in BOUNDS])
    yield "normalised", _NORMALISED_TIMES, np.where(is_whole[phases], times, np.nan)
