"""A resting face that comes from outside a stretch: from a time that the user names, or a person's other recordings."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from brow_lib.core.errors import MeasureError
from brow_lib.core.tracks import Source, Track
from brow_lib.tool.actions.baseline import PARTS, STATES, RestingFace, appearances_of, columns_of, find_rest, state_of
from brow_lib.tool.actions.intensities import quietest, resting_intensities
from brow_lib.tool.actions.signals import SIGNAL_RATE, action_signals

_NEUTRAL_REACH = 0.1  # seconds on either side of a named neutral time
_SURROUNDINGS = 150.0  # seconds on either side from which the head's own shape is learnt
_SAMPLE_SECONDS = 120.0  # seconds of each recording that are searched for a person's rest
_PLACING_ERROR = 0.04  # eye distances between two recordings of one resting face, from light, pose and the tracker
_QUIETER_LOG_ODDS = 1.0  # of appearance, by which a face that looks quieter lies below the person's rest


def shared_rest(tracks: Iterable[Track]) -> RestingFace:
    """One person's resting face, from all of their recordings.

    Parameters
    ----------
    tracks : iterable of Track
        Each is read once and not kept. Where trackers differ, the commonest is used.

    Returns
    -------
    RestingFace
        To be given to `measure` as `neutral`.
    """
    samples: dict[Source, list[pd.DataFrame]] = {}
    without_points = []
    for track in tracks:
        if not track.names:
            without_points.append(resting_intensities(track))
            continue
        start = track.times[track.tracked.argmax()]
        table = pd.concat(action_signals(track.between(start, start + _SAMPLE_SECONDS)))
        samples.setdefault(track.source, []).append(table)
    if not samples:
        return quietest(without_points)
    source = max(samples, key=lambda tracker: len(samples[tracker]))
    rest = find_rest(pd.concat(samples[source], join="inner", ignore_index=True), source, steady=True)
    return RestingFace({name: round(float(values[0]), 4) for name, values in rest.items()}, str(source))


def rest_at(track: Track, time: float) -> RestingFace:
    """The face as it is at a time that the user says is neutral."""
    if not track.times[0] - _NEUTRAL_REACH <= time <= track.times[-1] + _NEUTRAL_REACH:
        analysed = f"{track.times[0]:.1f} to {track.times[-1]:.1f} s"
        raise MeasureError(f"the neutral time, {time:g} s, is outside what was analysed, {analysed}. Name another")
    around = track.between(time - _SURROUNDINGS, time + _SURROUNDINGS)
    tables = action_signals(around) if around.tracked.any() else []
    for table in tables:
        distance = np.abs(table.index - time)
        if distance.min() < 1.5 / SIGNAL_RATE:
            medians = table[distance <= _NEUTRAL_REACH].median()
            signals = medians.astype(float).round(4).to_dict()
            for part in PARTS:
                signals[f"{part}_yaw"] = signals["yaw"]
                signals[f"{part}_pitch"] = signals["pitch"]
            for name in columns_of(signals, "lids"):  # the moment may be a blink
                del signals[name]
            return RestingFace(signals, str(track.source), time, is_named=True)
    raise MeasureError(f"no face is tracked at the neutral time, {time:g} s. Name another with --neutral")


def with_given_rest(found: dict[str, np.ndarray], given: RestingFace | None, source: Source) -> dict[str, np.ndarray]:
    """A stretch's own rest, with the given one in its place: wholly if it was named, or where the own is an expression.

    Points are placed anew in each recording, so a rest of its own that is like the person's is the more exact.
    """
    if given is None or given.source != source:
        return found
    if given.is_named:
        replaced = list(found)
    else:
        usual = {name: float(np.median(values)) for name, values in found.items()}
        replaced = []
        for part in STATES:
            if _is_expression(usual, given.signals, part):
                replaced += [*columns_of(found, part), f"{part}_yaw", f"{part}_pitch"]
    rest = dict(found)
    for name in replaced:
        if name in given.signals:
            rest[name] = np.full_like(found[name], given.signals[name])
    return rest


def _is_expression(found: Mapping[str, float], given: Mapping[str, float], part: str) -> bool:
    """Whether the part is held away from the person's rest, and does not look quieter than it."""
    names = [name for name in appearances_of(part) if name in found and name in given]
    appearance_rise = max((found[name] - given[name] for name in names), default=0.0)
    distance = np.linalg.norm(state_of(found, part) - state_of(given, part))
    return bool(appearance_rise > -_QUIETER_LOG_ODDS and distance > _PLACING_ERROR)
