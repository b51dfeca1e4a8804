"""Scoring every action through each stretch of a track, a few minutes at a time so that memory stays flat."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from brow_lib.core.tracks import PICTURE_RATE, Track, steady_times, stretches
from brow_lib.tool.actions.baseline import RestingFace, find_rest
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.actions.movements import Departures
from brow_lib.tool.actions.rest_sharing import with_given_rest
from brow_lib.tool.actions.scores import Activation, activation_of, smile_in_talk
from brow_lib.tool.actions.signals import SIGNAL_RATE, action_signals, is_covered, smooth
from brow_lib.tool.actions.viewing import CONDITIONS, View

POSE = ("yaw", "pitch", "roll", "gaze_yaw", "gaze_pitch")
_PIECE = 300.0  # seconds that are measured at once
_MARGIN = 40.0  # seconds that are read beyond either end of a piece, as far as the rest looks
_FADE = 5.0  # seconds over which a piece gives way to the next, so that their rests make no step


@dataclass(frozen=True)
class Stretch:
    """A part of a recording without a gap. An action that the input cannot give has no activation."""

    times: np.ndarray
    activations: dict[str, Activation]
    pose: np.ndarray | None = None  # (frames, POSE), in degrees
    view: View | None = None  # results of an earlier release have none

    def view_between(self, start: float, end: float) -> View | None:
        """With at least one frame."""
        first, last = np.searchsorted(self.times, [start, end]).clip(max=len(self.times) - 1)
        return self.view and self.view[first : last + 1]

    def picture_step(self, start: float, end: float) -> float:
        """The seconds between pictures that differ, in this time; 0 if that is not known."""
        view = self.view_between(start, end)
        rate = np.median(view.condition(PICTURE_RATE)) if view else np.nan
        return float(1 / rate) if rate > 0 else 0.0


def whole_view(scored: Iterable[Stretch]) -> View:
    """Of all their frames, one stretch after another."""
    return View(np.concatenate([stretch.view.values for stretch in scored if stretch.view]))


class _StretchRest(NamedTuple):
    """A resting face, with the length of the stretch that it was found in."""

    frames: int
    rest: RestingFace


def departures(track: Track, given: RestingFace | None = None) -> Iterator[tuple[Departures, pd.DataFrame]]:
    """Each stretch against its rest, with the table of its signals."""
    for rows, table in zip(stretches(track), action_signals(track), strict=True):
        rest = with_given_rest(find_rest(table, track.source), given, track.source)
        signals = dict(zip(table.columns, table.to_numpy().T, strict=True))
        face = Departures(track[rows], table.index.to_numpy(), signals, rest, is_picture=len(track) == 1)
        yield face, table


def score_stretches(track: Track, given: RestingFace | None = None) -> tuple[list[Stretch], RestingFace]:
    """The stretches, and the resting face at the quietest moment of the longest."""
    if track.duration <= _PIECE + _MARGIN:
        return _score_piece(track, given)
    frame_times = [track.times[rows] for rows in stretches(track)]
    wholes = [_blank(steady_times(times, SIGNAL_RATE)) for times in frame_times]
    stretch_starts = np.array([times[0] for times in frame_times])
    rests = []
    for start in _piece_starts(np.concatenate(frame_times)):
        parts, rest = _score_piece(track.between(start - _MARGIN, start + _PIECE + _MARGIN), given)
        rests.append(_StretchRest(max(len(part.times) for part in parts), rest))
        for part in parts:
            number = np.searchsorted(stretch_starts, part.times[0], "right") - 1
            _copy_piece(part, wholes[number], frame_times[number], start)
    return wholes, _rest_of_longest(rests)


def _piece_starts(times: np.ndarray) -> np.ndarray:
    """Only of the pieces that hold any of these times."""
    piece_numbers = np.unique((times - times[0]) // _PIECE)
    return piece_numbers * _PIECE + times[0]


def _score_piece(track: Track, given: RestingFace | None) -> tuple[list[Stretch], RestingFace]:
    actions = [action for action in ACTIONS.values() if set(action.needs) <= set(track.names)]
    regions = {action.region for action in actions}
    step = track.step
    scored = []
    rests = []
    for face, table in departures(track, given):
        view = View.of(face.track, face.times, step, face.signals["yaw"])
        covered = {region: is_covered(table, region) for region in regions}
        activations = {
            action.code: activation_of(action, face, covered[action.region] | view.hides(action.code))
            for action in actions
        }
        if "speech" in activations:
            activations["AU12"] = smile_in_talk(activations["AU12"], activations["speech"], ACTIONS["AU12"].threshold)
        pose = table.reindex(columns=POSE).to_numpy(np.float32, copy=True)
        if "AU43" in activations:  # shut or hidden eyes show no gaze
            is_open = activations["AU43"].log_odds < 0
            pose[~is_open, POSE.index("gaze_yaw") :] = np.nan
        stretch = Stretch(face.times, activations, pose, view)
        scored.append(stretch)
        rests.append(_StretchRest(len(face.times), _rest_at_quietest(face, stretch)))
    return scored, _rest_of_longest(rests)


def _rest_of_longest(rests: list[_StretchRest]) -> RestingFace:
    return max(rests, key=lambda found: found.frames).rest


def _rest_at_quietest(face: Departures, stretch: Stretch) -> RestingFace:
    total_score = np.zeros(len(face.times))
    for activation in stretch.activations.values():
        total_score += np.interp(face.times, activation.times, np.nan_to_num(activation.score, nan=0.5))
    frame = int(smooth(total_score, 0.1).argmin())
    signals = {name: round(float(values[frame]), 4) for name, values in face.rest.items()}
    return RestingFace(signals, str(face.track.source), round(float(face.times[frame]), 3))


def _blank(times: np.ndarray) -> Stretch:
    pose, conditions = (np.full((len(times), len(names)), np.nan, np.float16) for names in (POSE, CONDITIONS))
    return Stretch(times, {}, pose, View(conditions))


def _copy_piece(part: Stretch, whole: Stretch, frame_times: np.ndarray, start: float) -> None:
    """Write the piece that begins at `start` into the whole, in half precision: a thousandth of any value."""
    assert part.pose is not None
    assert whole.pose is not None
    _fade_in(part.times, part.pose, whole.times, whole.pose, start)
    assert part.view is not None
    assert whole.view is not None
    _fade_in(part.times, part.view.values, whole.times, whole.view.values, start)
    for code, piece in part.activations.items():
        if code not in whole.activations:
            times = whole.times if piece.times is part.times else frame_times  # a blink has the recording's frames
            whole.activations[code] = _blank_like(piece, times)
        target = whole.activations[code]
        target_series = target.series()
        for name, values in piece.series().items():
            _fade_in(piece.times, _as_columns(values), target.times, _as_columns(target_series[name]), start)


def _blank_like(activation: Activation, times: np.ndarray) -> Activation:
    blanks: dict[str, Any] = {}
    for name, values in activation.series().items():
        blanks[name] = np.full((len(times), *values.shape[1:]), np.nan, np.float16)
    return replace(activation, times=times, **blanks)


def _as_columns(values: np.ndarray) -> np.ndarray:
    """A view of shape (frames, columns), which can be written through."""
    return values.reshape(len(values), -1)


def _fade_in(times: np.ndarray, values: np.ndarray, target_times: np.ndarray, target: np.ndarray, start: float) -> None:
    """Write a piece's columns into `target`. Before `start` they are blended with those of the piece before."""
    earliest = max(start - _FADE, times[0] - 1 / SIGNAL_RATE)
    latest = min(start + _PIECE, times[-1] + 1 / SIGNAL_RATE)
    first, stop = np.searchsorted(target_times, [earliest, latest])
    rows = slice(first, stop)
    old = target[rows]
    new = np.column_stack([np.interp(target_times[rows], times, column) for column in values.T])
    new_share = ((target_times[rows, None] - start) / _FADE + 1).clip(0, 1)
    target[rows] = np.where(np.isnan(old), new, new_share * new + (1 - new_share) * old)
