"""Actions from a table that holds another program's reading of each AU, and no points."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from brow_lib.core.errors import MeasureError
from brow_lib.core.tracks import INTENSITY, Source, Track, steady_times, stretches
from brow_lib.tool.actions.baseline import RestingFace
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.actions.fitted import MOTION_SLOPE
from brow_lib.tool.actions.scores import MAX_INTENSITY, Activation
from brow_lib.tool.actions.signals import QUICK_SMOOTHING, SIGNAL_RATE, SMOOTHING, resample
from brow_lib.tool.actions.viewing import View

_RESTING_PERCENTILE = 10  # of a recording, at which an AU is taken to rest
_NEUTRAL_REACH = 0.1  # seconds on either side of a named neutral time


@dataclass(frozen=True)
class Scale:
    """How a program reports an AU."""

    program: str
    unit: str
    threshold: float  # at which the program itself would call it: FACS's trace level A, or even odds
    is_probability: bool = False


_FACS_UNIT = "FACS intensity from 0 to 5"
SCALES: dict[str, Scale] = {
    Source.OPENFACE: Scale("OpenFace", _FACS_UNIT, 1.0),
    Source.LIBREFACE: Scale("LibreFace", _FACS_UNIT, 1.0),
    Source.OPENFACE_3: Scale("OpenFace 3", "probability", 0.5, is_probability=True),
    Source.PY_FEAT: Scale("py-feat", "probability", 0.5, is_probability=True),
}


def score_intensities(track: Track, rest: RestingFace) -> Iterator[tuple[np.ndarray, dict[str, Activation], View]]:
    """Of each stretch. A level is the rise above rest, since many a face gets an offset."""
    scale, step = SCALES[track.source], track.step
    for rows in stretches(track):
        part = track[rows]
        times = steady_times(part.times, SIGNAL_RATE)
        view = View.of(part, times, step)
        activations = {
            code: _activation(part, code, times, scale, resting, view.hides(code))
            for code, resting in rest.signals.items()
        }
        yield times, activations, view


def scale_notes(track: Track) -> list[str]:
    readings = [values for name, values in track.signals.items() if name.endswith(INTENSITY)]
    highest = max(_finite(values).max(initial=0) for values in readings)
    if SCALES[track.source].is_probability or highest > 1:
        return []
    return ["no value reaches 1 above rest, where an event begins. If they were rescaled, give them from 0 to 5"]


def rest_for(track: Track, given: float | RestingFace | None) -> RestingFace:
    """`given` is a neutral time in seconds, or the person's rest."""
    found = resting_intensities(track)
    if not found.signals:
        raise MeasureError(f"it holds none of the actions that are measured: {', '.join(ACTIONS)}")
    if given is None:
        return found
    if isinstance(given, RestingFace):
        return quietest([found, given])
    return _rest_at(track, given, found)


def resting_intensities(track: Track) -> RestingFace:
    """Each AU's low level. What never falls to the threshold is taken to be held, and to rest there."""
    levels = {}
    for code in ACTIONS:
        if code + INTENSITY not in track.signals:
            continue
        values = _finite(track.signals[code + INTENSITY])
        if len(values):
            low = round(float(np.percentile(values, _RESTING_PERCENTILE)), 4)
            levels[code] = min(low, SCALES[track.source].threshold)
    return RestingFace(levels, str(track.source))


def quietest(rests: Sequence[RestingFace]) -> RestingFace:
    """Each AU of the first, at its lowest in any of one person's rests that the same program measured."""
    first = rests[0]
    alike = [rest for rest in rests if rest.source == first.source]
    levels = {}
    for code in first.signals:
        levels[code] = min(rest.signals.get(code, np.inf) for rest in alike)
    return RestingFace(levels, first.source)


def _rest_at(track: Track, time: float, found: RestingFace) -> RestingFace:
    reach = max(_NEUTRAL_REACH, track.step)
    near = track.between(time - reach, time + reach)
    if not near.tracked.any():
        raise MeasureError(f"no face is tracked at the neutral time, {time:g} s. Name another with --neutral")
    levels = dict(found.signals)
    for code in found.signals:
        if code == "AU45":  # the moment may be a blink
            continue
        values = _finite(near.signals[code + INTENSITY])
        if len(values):
            levels[code] = round(float(np.median(values)), 4)
    return RestingFace(levels, found.source, time, is_named=True)


def _activation(
    part: Track, code: str, times: np.ndarray, scale: Scale, resting: float, unseen: np.ndarray
) -> Activation:
    values = part.signals[code + INTENSITY]
    smoothing = QUICK_SMOOTHING if code == "AU45" else SMOOTHING
    level = resample(part.times, values, times, smoothing) - resting
    is_missing = np.interp(times, part.times, np.isnan(values)) > 0.5
    level[is_missing | unseen] = np.nan
    if scale.is_probability:
        intensity = None
        level /= 1 - min(resting, scale.threshold)  # so that certainty is still 1
    else:
        intensity = (level + resting).clip(0, MAX_INTENSITY).astype(np.float32)
    log_odds = MOTION_SLOPE * (level / scale.threshold - 1)
    return Activation(
        times,
        sides=level[:, None].astype(np.float32),
        log_odds=log_odds.astype(np.float32),
        threshold=scale.threshold,
        intensity=intensity,
    )


def _finite(values: np.ndarray) -> np.ndarray:
    return values[np.isfinite(values)]
