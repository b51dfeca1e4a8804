"""From a track to every action's score in each frame, and to its events with their phases."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from brow_lib.core.points import SIDES
from brow_lib.core.tracks import Track
from brow_lib.tool.actions.baseline import RestingFace
from brow_lib.tool.actions.calibrating import LearnedCalibrations
from brow_lib.tool.actions.catalogue import ACTIONS, CORE_ACTIONS, Action, action_of
from brow_lib.tool.actions.event_tables import tabulate
from brow_lib.tool.actions.exclusions import distinct, is_unchanging
from brow_lib.tool.actions.intensities import SCALES, rest_for, scale_notes, score_intensities
from brow_lib.tool.actions.phases import find_events, phases_within
from brow_lib.tool.actions.quality import Quality, quality_of
from brow_lib.tool.actions.rest_sharing import rest_at
from brow_lib.tool.actions.scores import Activation
from brow_lib.tool.actions.signals import SIGNAL_RATE
from brow_lib.tool.actions.stretches import POSE, Stretch, score_stretches
from brow_lib.tool.events import AUTOMATIC, Event

_PLAIN_SCORE = 0.9  # the score at which a face is plainly not at rest
_THROUGHOUT = 0.95  # the share of the time


@dataclass(frozen=True)
class Measured:
    stretches: list[Stretch]
    marks: list[Event]  # what the tables were measured from
    events: pd.DataFrame
    segments: pd.DataFrame
    rest: RestingFace | None = None
    notes: tuple[str, ...] = ()  # what a user should know
    quality: Quality | None = None

    @property
    def evented(self) -> tuple[str, ...]:
        """The actions whose events are looked for in this input, and that can be seen at some time."""
        return tuple(code for code in _evented(self.stretches[0]) if self.seen_seconds(code))

    @property
    def not_measured(self) -> tuple[str, ...]:
        """The actions that other inputs have events of, and that this one cannot give."""
        return tuple(code for code, action in ACTIONS.items() if action.has_events and code not in self.evented)

    def seen_seconds(self, code: str) -> float:
        """For how long the action could be seen."""
        frames = sum(_seen_frames(stretch, code) for stretch in self.stretches if code in stretch.activations)
        return float(frames / SIGNAL_RATE)

    def with_events(self, marks: Iterable[Event]) -> "Measured":
        """The same scores, with these events measured in place of the present ones."""
        return replace(from_stretches(self.stretches, marks), rest=self.rest, notes=self.notes, quality=self.quality)


def measure(
    track: Track,
    neutral: float | RestingFace | None = None,
    marked: Iterable[Event] | None = None,
    calibrations: LearnedCalibrations | None = None,
) -> Measured:
    """Score every action that the track allows, and find its events.

    Parameters
    ----------
    track : Track
    neutral : float or RestingFace, optional
        A time in seconds at which the face is at rest, or the person's resting face from `shared_rest`. By default the
        rest is found. A time at which the face is plainly not at rest is not used, and a note says so.
    marked : iterable of Event, optional
        Events to measure in place of those found.
    calibrations : LearnedCalibrations, optional
        From `train` with the recipe "actions". By default the shipped ones hold.

    Returns
    -------
    Measured
        `events` and `segments` are the tables of docs/formats.md; `frame_table` gives the scores by frame.
    """
    notes: list[str] = []
    if track.source in SCALES:
        scale = SCALES[track.source]
        rest = rest_for(track, neutral)
        stretches = [
            Stretch(times, activations, view=view) for times, activations, view in score_intensities(track, rest)
        ]
        notes.append(f"measured from {scale.program}'s own AUs, as {scale.unit}")
        notes += scale_notes(track)
    elif neutral is None or isinstance(neutral, RestingFace):
        stretches, rest = score_stretches(track, neutral)
    else:
        rest = rest_at(track, neutral)
        shown = " and ".join(_plainly_shown(track, neutral))
        if shown:
            stretches, rest = score_stretches(track)
            notes.append(f"the neutral time, {neutral:g} s, shows {shown}, so the rest at {rest.time:g} s was used")
        else:
            stretches, _ = score_stretches(track, rest)
    if calibrations:
        stretches = [calibrations.applied_to(stretch, track.source) for stretch in stretches]
    measured = from_stretches(stretches, marked)
    notes += _held_notes(measured, rest)
    quality = quality_of(track, stretches)
    return replace(measured, rest=rest, notes=(*notes, *quality.causes), quality=quality)


def from_stretches(stretches: list[Stretch], marked: Iterable[Event] | None = None) -> Measured:
    """The events in scores from any source, or the `marked` ones measured on them."""
    placed = list(_found(stretches)) if marked is None else [_placed(event, stretches) for event in marked]
    placed.sort(key=lambda pair: (pair[0].start, pair[0].action))
    marks = [event for event, _ in placed]
    events, segments = tabulate(placed)
    return Measured(stretches, marks, events, segments)


def stretch_at(stretches: list[Stretch], start: float, end: float) -> Stretch:
    """The stretch that holds most of this time."""
    return max(stretches, key=lambda stretch: min(end, stretch.times[-1]) - max(start, stretch.times[0]))


def _seen_frames(stretch: Stretch, code: str) -> float:
    """Counted at the signals' rate, although a blink has the recording's own frames."""
    seen_share = np.isfinite(stretch.activations[code].log_odds).mean()
    return len(stretch.times) * seen_share


def _evented(stretch: Stretch) -> list[str]:
    return [code for code, activation in stretch.activations.items() if activation.gives_events(ACTIONS[code])]


def _action_in(stretch: Stretch, code: str) -> Action:
    """With the threshold on the scale that the stretch's levels have."""
    action = action_of(code)
    activation = stretch.activations.get(code)
    if activation and activation.threshold:
        return replace(action, threshold=activation.threshold)
    return action


def _found(stretches: list[Stretch]) -> Iterator[tuple[Event, Stretch]]:
    codes = [code for code in _evented(stretches[0]) if not is_unchanging(code, stretches)]
    for stretch in stretches:
        for event in events_of(stretch, codes):
            yield event, stretch


def events_of(stretch: Stretch, codes: Iterable[str]) -> list[Event]:
    events = []
    for code in codes:
        for phases in find_events(stretch.activations[code], _action_in(stretch, code)):
            _, start, _ = phases[0]
            _, _, end = phases[-1]
            events.append(Event(code, start, end, tuple(phases), origin=AUTOMATIC))
    return list(distinct(events, stretch.activations))


def _placed(event: Event, stretches: list[Stretch]) -> tuple[Event, Stretch]:
    stretch = stretch_at(stretches, event.start, event.end)
    if event.end < stretch.times[0] or event.start > stretch.times[-1]:
        stretch = Stretch(stretch.times, {})  # it lies where no face was tracked, so its measures are empty
    if event.phases:
        return event, stretch
    activation = stretch.activations.get(event.action)
    phases = phases_within(activation, _action_in(stretch, event.action), event.start, event.end)
    return replace(event, phases=tuple(phases)), stretch


def _plainly_shown(track: Track, time: float) -> list[str]:
    """The expressions that the face plainly shows at this time, by the minutes around it.

    From points alone, one raise could as well be a rest between two frowns, and the user is believed. It is plain
    where the face keeps returning to another rest, or keeps that for most of the time.
    """
    nearby, _ = score_stretches(track.between(time - 120, time + 120))
    stretch = stretch_at(nearby, time, time)
    shown = []
    for code in CORE_ACTIONS:
        activation = stretch.activations[code]
        score = np.interp(time, activation.times, activation.score)
        level = np.interp(time, activation.times, activation.level)
        looks_and_has_moved = activation.with_appearance and score >= 0.5 and level > ACTIONS[code].threshold
        if score > _PLAIN_SCORE or looks_and_has_moved:
            absent_share = (activation.log_odds < 0).mean()
            min_absent_share = 0.2 if activation.with_appearance else 0.7
            if absent_share > min_absent_share or len(find_events(activation, ACTIONS[code])) > 2:
                shown.append(code)
    return shown


def held_throughout(stretches: list[Stretch]) -> list[str]:
    """The expressions that never let go. They are found by their appearance, but have no rest to be measured from."""
    longest = max(stretches, key=lambda stretch: len(stretch.times))
    held = []
    for code, activation in longest.activations.items():
        if code in CORE_ACTIONS and activation.with_appearance and len(longest.times) > SIGNAL_RATE:
            share = activation.share_present(activation.times[0], activation.times[-1])
            if share > _THROUGHOUT:
                held.append(code)
    return held


def _held_notes(measured: Measured, rest: RestingFace) -> Iterator[str]:
    unchanging = [code for code in measured.evented if is_unchanging(code, measured.stretches)]
    looks = [code for code in unchanging if any(events_of(stretch, [code]) for stretch in measured.stretches)]
    if looks:
        yield f"the face always looks like {' and '.join(looks)} without changing, which makes no event"
    held = [code for code in held_throughout(measured.stretches) if code not in unchanging]
    if held and not rest.is_named:
        yield f"the face is never without {' and '.join(held)}, so amplitudes may be too small"


def frame_table(track: Track, measured: Measured) -> pd.DataFrame:
    """The table of `<recording>.frames.csv`.

    Parameters
    ----------
    track : Track
        The track that was measured, or any slice of it.
    measured : Measured
        What `measure` gave for it.

    Returns
    -------
    DataFrame
        A row a frame: `frame`, `time` in seconds, `face`, `confidence`, and head pose and gaze in degrees. Each
        action has a score from 0 to 1 under its code, where 0.5 or more means present, and its strength under
        `<code>_level`, in the unit that the catalogue gives, with `<code>_left` and `<code>_right` where it has sides.
        An AU has its FACS intensity, from 0 to 5, under `<code>_intensity`. What cannot be seen is NaN.
    """
    front = {"frame": track.frames, "time": track.times, "face": track.face or 1, "confidence": track.confidence}
    return pd.DataFrame(front | curves_at(track.times, track.tracked, measured.stretches))


def curves_at(times: np.ndarray, tracked: np.ndarray, stretches: Iterable[Stretch]) -> dict[str, np.ndarray]:
    """The head's pose, and each action's score and level, in the frames at these times. Untracked frames are NaN."""
    columns = {name: np.full(len(times), np.nan, np.float32) for name in _curve_names()}
    for stretch in stretches:
        first, stop = np.searchsorted(times, [stretch.times[0] - 1e-6, stretch.times[-1] + 1 / SIGNAL_RATE])
        rows = first + np.flatnonzero(tracked[first:stop])
        if not len(rows):
            continue
        row_times = times[rows]
        if stretch.pose is not None:
            for name, angle in zip(POSE, stretch.pose.T, strict=False):
                columns[name][rows] = np.interp(row_times, stretch.times, angle)
        for code, activation in stretch.activations.items():
            near = activation.between(row_times[0], row_times[-1])
            for name, values in _curves_of(code, near).items():
                columns[name][rows] = np.interp(row_times, near.times, values)
    return columns


def _curve_names() -> list[str]:
    """In the order of the frame table's columns."""
    names = [*POSE, *ACTIONS]
    names += [f"{code}_level" for code in ACTIONS]
    for code, action in ACTIONS.items():
        if action.has_sides:
            names += [f"{code}_left", f"{code}_right"]
    names += [f"{code}_intensity" for code in ACTIONS if code.startswith("AU")]
    return names


def _curves_of(code: str, activation: Activation) -> dict[str, np.ndarray]:
    curves = {code: activation.score, f"{code}_level": activation.level}
    if activation.intensity is not None:
        curves[f"{code}_intensity"] = activation.intensity
    if activation.sides.shape[1] == len(SIDES):
        for side, level in zip(SIDES, activation.sides.T, strict=True):
            curves[f"{code}_{side}"] = level
    return curves
