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

_RESTING = 10  # the percentile of a recording at which an AU is taken to rest
_NEUTRAL_REACH = 0.1  # seconds on either side of a named neutral time


@dataclass(frozen=True)
class Scale:
    """How a program reports an AU."""

    program: str
    unit: str
    threshold: float  # at which the program itself would call it: FACS's trace level A, or even odds
    is_probability: bool = False


_INTENSITY = "FACS intensity from 0 to 5"
SCALES: dict[str, Scale] = {
    Source.OPENFACE: Scale("OpenFace", _INTENSITY, 1.0),
    Source.LIBREFACE: Scale("LibreFace", _INTENSITY, 1.0),
    Source.OPENFACE_3: Scale("OpenFace 3", "probability", 0.5, is_probability=True),
    Source.PY_FEAT: Scale("py-feat", "probability", 0.5, is_probability=True),
}


def score_intensities(track: Track, rest: RestingFace) -> Iterator[tuple[np.ndarray, dict[str, Activation]]]:
    """The times and activations of each stretch. A level is the rise above rest, since many a face gets an offset."""
    scale = SCALES[track.source]
    for part in (track[rows] for rows in stretches(track)):
        times = steady_times(part.times, SIGNAL_RATE)
        shown = {code: resting for code, resting in rest.signals.items() if ACTIONS[code].shows_at(track.step)}
        yield times, {code: _activation(part, code, times, scale, resting) for code, resting in shown.items()}


def scale_notes(track: Track) -> list[str]:
    highest = max(_finite(values).max(initial=0) for name, values in track.signals.items() if name.endswith(INTENSITY))
    if SCALES[track.source].is_probability or highest > 1:
        return []
    return ["no value reaches 1 above rest, where an event begins. If they were rescaled, give them from 0 to 5"]


def rest_for(track: Track, neutral: float | RestingFace | None) -> RestingFace:
    found = resting_intensities(track)
    if not found.signals:
        raise MeasureError(f"it holds none of the actions that are measured: {', '.join(ACTIONS)}")
    if isinstance(neutral, RestingFace):
        return quietest([found, neutral])
    return found if neutral is None else _rest_at(track, neutral, found)


def resting_intensities(track: Track) -> RestingFace:
    """Each AU's low level. What never falls to the threshold is taken to be held, and to rest there."""
    series = {code: _finite(track.signals[code + INTENSITY]) for code in ACTIONS if code + INTENSITY in track.signals}
    lows = {code: round(float(np.percentile(values, _RESTING)), 4) for code, values in series.items() if len(values)}
    return RestingFace(
        {code: min(low, SCALES[track.source].threshold) for code, low in lows.items()}, str(track.source)
    )


def quietest(rests: Sequence[RestingFace]) -> RestingFace:
    """Each AU of the first, at its lowest in any of one person's rests that the same program measured."""
    alike = [rest.signals for rest in rests if rest.source == rests[0].source]
    return RestingFace(
        {code: min(signals.get(code, np.inf) for signals in alike) for code in alike[0]}, rests[0].source
    )


def _rest_at(track: Track, time: float, found: RestingFace) -> RestingFace:
    near = track.between(time - max(_NEUTRAL_REACH, track.step), time + max(_NEUTRAL_REACH, track.step))
    if not near.tracked.any():
        raise MeasureError(f"no face is tracked at the neutral time, {time:g} s. Name another with --neutral")
    named = {
        code: _finite(near.signals[code + INTENSITY]) for code in found.signals if code != "AU45"
    }  # no blink rests
    levels = {code: round(float(np.median(values)), 4) for code, values in named.items() if len(values)}
    return RestingFace({**found.signals, **levels}, found.source, time, is_named=True)


def _activation(part: Track, code: str, at: np.ndarray, scale: Scale, resting: float) -> Activation:
    values = part.signals[code + INTENSITY]
    level = resample(part.times, values, at, QUICK_SMOOTHING if code == "AU45" else SMOOTHING) - resting
    level[np.interp(at, part.times, np.isnan(values)) > 0.5] = np.nan
    intensity = None if scale.is_probability else (level + resting).clip(0, MAX_INTENSITY).astype(np.float32)
    if scale.is_probability:
        level /= 1 - min(resting, scale.threshold)  # so that certainty is still 1
    log_odds = MOTION_SLOPE * (level / scale.threshold - 1)
    return Activation(
        at, level[:, None].astype(np.float32), log_odds.astype(np.float32), False, scale.threshold, intensity
    )


def _finite(values: np.ndarray) -> np.ndarray:
    return values[np.isfinite(values)]
