"""Scoring every action through each stretch of a track, a few minutes at a time so that memory stays flat."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from brow_lib.core.tracks import Track, steady_times, stretches
from brow_lib.tool.actions.baseline import RestingFace, find_rest
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.actions.movements import Departures
from brow_lib.tool.actions.rest_sharing import with_given_rest
from brow_lib.tool.actions.scores import SERIES, Activation, activation_of
from brow_lib.tool.actions.signals import SIGNAL_RATE, action_signals, is_unseen, smooth

POSE = ("yaw", "pitch", "roll", "gaze_yaw", "gaze_pitch")
_PIECE, _MARGIN = 300.0, 40.0  # seconds: measured at once, and read beyond either end, as far as the rest looks
_FADE = 5.0  # seconds over which a piece gives way to the next, so that their rests make no step


@dataclass(frozen=True)
class Stretch:
    """A part of a recording without a gap. An action that the input cannot give has no activation."""

    times: np.ndarray
    activations: dict[str, Activation]
    pose: np.ndarray | None = None  # (frames, POSE), in degrees
    frame_step: float = 0.0  # seconds between the recording's own frames


def departures(track: Track, given: RestingFace | None = None) -> Iterator[tuple[Departures, pd.DataFrame]]:
    """Each stretch against its rest, with the table of its signals."""
    for rows, table in zip(stretches(track), action_signals(track), strict=True):
        rest = with_given_rest(find_rest(table, track.source), given, track.source)
        signals = dict(zip(table.columns, table.to_numpy().T, strict=True))
        yield Departures(track[rows], table.index.to_numpy(), signals, rest, is_picture=len(track) == 1), table


def score_stretches(track: Track, given: RestingFace | None = None) -> tuple[list[Stretch], RestingFace]:
    """The stretches, and the resting face at the quietest moment of the longest."""
    if track.duration <= _PIECE + _MARGIN:
        return _score_piece(track, given)
    spans = [track.times[rows] for rows in stretches(track)]
    whole = [_blank(steady_times(times, SIGNAL_RATE), track.step) for times in spans]
    starts, rests = np.array([times[0] for times in spans]), []
    for start in np.unique((np.concatenate(spans) - starts[0]) // _PIECE) * _PIECE + starts[0]:
        parts, rest = _score_piece(track.between(start - _MARGIN, start + _PIECE + _MARGIN), given)
        rests.append((max(len(part.times) for part in parts), rest))
        for part in parts:
            number = np.searchsorted(starts, part.times[0], "right") - 1
            _copy(part, whole[number], spans[number], start)
    return whole, max(rests, key=lambda pair: pair[0])[1]


def _score_piece(track: Track, given: RestingFace | None) -> tuple[list[Stretch], RestingFace]:
    actions = [action for action in ACTIONS.values() if set(action.needs) <= set(track.names)]
    actions = [action for action in actions if action.shows_at(track.step)]
    found, rests = [], []
    for face, table in departures(track, given):
        unseen = {region: is_unseen(table, region) for region in {action.region for action in actions}}
        activations = {action.code: activation_of(action, face, unseen[action.region]) for action in actions}
        pose = table.reindex(columns=POSE).to_numpy(np.float32, copy=True)
        if "AU43" in activations:  # shut or hidden eyes show no gaze
            pose[~(activations["AU43"].log_odds < 0), POSE.index("gaze_yaw") :] = np.nan
        found.append(Stretch(face.times, activations, pose, track.step))
        rests.append((len(face.times), _quietest(face, found[-1])))
    return found, max(rests, key=lambda pair: pair[0])[1]


def _quietest(face: Departures, stretch: Stretch) -> RestingFace:
    scores = (
        np.interp(face.times, action.times, np.nan_to_num(action.score, nan=0.5))
        for action in stretch.activations.values()
    )
    frame = int(smooth(sum(scores, np.zeros(len(face.times))), 0.1).argmin())
    signals = {name: round(float(values[frame]), 4) for name, values in face.rest.items()}
    return RestingFace(signals, str(face.track.source), round(float(face.times[frame]), 3))


def _blank(times: np.ndarray, frame_step: float) -> Stretch:
    return Stretch(times, {}, np.full((len(times), len(POSE)), np.nan, np.float16), frame_step)


def _copy(part: Stretch, whole: Stretch, frame_times: np.ndarray, start: float) -> None:
    """Write the piece that begins at `start` into the whole, in half precision: a thousandth of any value."""

    def write(times: np.ndarray, values: np.ndarray, whole_times: np.ndarray, into: np.ndarray) -> None:
        bounds = max(start - _FADE, times[0] - 1 / SIGNAL_RATE), min(start + _PIECE, times[-1] + 1 / SIGNAL_RATE)
        rows = slice(*np.searchsorted(whole_times, bounds))
        new = np.column_stack([np.interp(whole_times[rows], times, column) for column in values.T])
        share = ((whole_times[rows, None] - start) / _FADE + 1).clip(0, 1)
        into[rows] = np.where(np.isnan(into[rows]), new, share * new + (1 - share) * into[rows])

    assert part.pose is not None
    assert whole.pose is not None
    write(part.times, part.pose, whole.times, whole.pose)
    for code, piece in part.activations.items():
        series = {name: values for name in SERIES if (values := getattr(piece, name)) is not None}
        if code not in whole.activations:
            times = whole.times if piece.times is part.times else frame_times
            blanks: dict[str, Any] = {
                name: np.full((len(times), *values.shape[1:]), np.nan, np.float16) for name, values in series.items()
            }
            whole.activations[code] = replace(piece, times=times, **blanks)
        into = whole.activations[code]
        for name, values in series.items():
            write(
                piece.times,
                values.reshape(len(values), -1),
                into.times,
                getattr(into, name).reshape(len(into.times), -1),
            )
