"""From a track to every action's score in each frame, and to its events with their phases."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from brow_lib.actions.baseline import RestingFace
from brow_lib.actions.catalogue import ACTIONS, CORE_ACTIONS, Action
from brow_lib.actions.event_tables import tabulate
from brow_lib.actions.intensities import SCALES, rest_for, score_intensities
from brow_lib.actions.phases import find_events, phases_within
from brow_lib.actions.rest_sharing import rest_at
from brow_lib.actions.scores import Activation
from brow_lib.actions.signals import SIGNAL_RATE
from brow_lib.actions.stretches import POSE, Stretch, score_stretches
from brow_lib.core.events import Event
from brow_lib.core.tracks import Track

_PLAIN = 0.9  # the score at which a face is plainly not at rest
_IN_SPEECH = 1 / 3  # the share of an event in which the person talks, above which it may be a speech sound
_PLAIN_IN_SPEECH = 0.82  # the score that it must then reach
_THROUGHOUT = 0.95  # the share of the time
_NOTED_SHARE = 0.1  # of the tracked time; a region unseen for longer is mentioned


@dataclass(frozen=True)
class Measured:
    stretches: list[Stretch]
    marks: list[Event]  # what the tables were measured from
    events: pd.DataFrame
    segments: pd.DataFrame
    rest: RestingFace | None = None
    notes: tuple[str, ...] = ()  # what a user should know

    @property
    def evented(self) -> tuple[str, ...]:
        """The actions whose events are looked for in this input."""
        return tuple(_evented(self.stretches[0]))

    @property
    def not_measured(self) -> tuple[str, ...]:
        """The actions that other inputs have events of, and that this one's points cannot give."""
        return tuple(code for code, action in ACTIONS.items() if action.has_events and code not in self.evented)

    def seen_seconds(self, code: str) -> float:
        """For how long the action could be seen."""
        own = [(len(s.times), s.activations[code]) for s in self.stretches if code in s.activations]
        return float(sum(count * np.isfinite(seen.log_odds).mean() for count, seen in own) / SIGNAL_RATE)

    def with_events(self, marks: Iterable[Event]) -> "Measured":
        """The same scores, with these events measured in place of the present ones."""
        return replace(from_stretches(self.stretches, marks), rest=self.rest, notes=self.notes)


def measure(
    track: Track, neutral: float | RestingFace | None = None, marked: Iterable[Event] | None = None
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

    Returns
    -------
    Measured
        `events` and `segments` are the tables of docs/formats.md; `frame_table` gives the scores by frame.
    """
    notes: list[str] = []
    if scale := SCALES.get(track.source):
        rest = rest_for(track, neutral)
        stretches = [Stretch(*own) for own in score_intensities(track, rest)]
        notes.append(f"measured from {scale.program}'s own AUs, as {scale.unit}")
    elif neutral is None or isinstance(neutral, RestingFace):
        stretches, rest = score_stretches(track, neutral)
    else:
        rest = rest_at(track, neutral)
        if shown := _plainly_shown(track, neutral):
            stretches, rest = score_stretches(track)
            notes.append(f"the neutral time, {neutral:g} s, shows {shown}, so the rest at {rest.time:g} s was used")
        else:
            stretches, _ = score_stretches(track, rest)
    measured = from_stretches(stretches, marked)
    return replace(measured, rest=rest, notes=(*notes, *_held_notes(measured, rest), *_unseen_notes(measured)))


def from_stretches(stretches: list[Stretch], marked: Iterable[Event] | None = None) -> Measured:
    """The events in scores from any source, or the `marked` ones measured on them."""
    placed = list(_found(stretches)) if marked is None else [_placed(event, stretches) for event in marked]
    placed.sort(key=lambda pair: (pair[0].start, pair[0].action))
    return Measured(stretches, [event for event, _ in placed], *tabulate(placed))


def stretch_at(stretches: list[Stretch], start: float, end: float) -> Stretch:
    """The stretch that holds most of this time."""
    return max(stretches, key=lambda own: min(end, own.times[-1]) - max(start, own.times[0]))


def _evented(stretch: Stretch) -> list[str]:
    return [code for code, own in stretch.activations.items() if own.gives_events(ACTIONS[code])]


def _action_in(stretch: Stretch, code: str) -> Action:
    """With the threshold on the scale that the stretch's levels have."""
    own = stretch.activations.get(code)
    return replace(ACTIONS[code], threshold=own.threshold) if own and own.threshold else ACTIONS[code]


def _found(stretches: list[Stretch]) -> Iterator[tuple[Event, Stretch]]:
    for stretch in stretches:
        speech = stretch.activations.get("speech")
        for code in _evented(stretch):
            for phases in find_events(stretch.activations[code], _action_in(stretch, code)):
                event = Event(code, phases[0][1], phases[-1][2], tuple(phases))
                if not (speech and _is_speech_sound(event, stretch.activations[code], speech)):
                    yield event, stretch


def _is_speech_sound(event: Event, own: Activation, speech: Activation) -> bool:
    """A shape of the mouth that is made while talking, and is brief or slight."""
    action = ACTIONS[event.action]
    if action.region != "mouth" or own is speech or not speech.share_present(event.start, event.end) > _IN_SPEECH:
        return False
    duration = event.end - event.start
    if not own.with_appearance:
        return duration < action.shortest_in_speech
    is_slight = np.nanmax(own.between(event.start, event.end).score) < _PLAIN_IN_SPEECH
    return bool(is_slight or own.share_present(event.start, event.end) * duration < action.shortest_in_speech)


def _placed(event: Event, stretches: list[Stretch]) -> tuple[Event, Stretch]:
    stretch = stretch_at(stretches, event.start, event.end)
    if event.end < stretch.times[0] or event.start > stretch.times[-1]:
        stretch = Stretch(stretch.times, {})  # it lies where no face was tracked, so its measures are empty
    if event.phases:
        return event, stretch
    activation = stretch.activations.get(event.action)
    phases = phases_within(activation, _action_in(stretch, event.action), event.start, event.end)
    return replace(event, phases=tuple(phases)), stretch


def _plainly_shown(track: Track, time: float) -> str:
    """The expressions that the face plainly shows at this time, by the minutes around it.

    From points alone, one raise could as well be a rest between two frowns, and the user is believed. It is plain
    where the face keeps returning to another rest, or keeps that for most of the time.
    """
    stretch = stretch_at(score_stretches(track.between(time - 120, time + 120))[0], time, time)
    shown = []
    for code in CORE_ACTIONS:
        own = stretch.activations[code]
        score, level = np.interp(time, own.times, own.score), np.interp(time, own.times, own.level)
        looks_and_has_moved = own.with_appearance and score >= 0.5 and level > ACTIONS[code].threshold
        if score > _PLAIN or looks_and_has_moved:
            is_rare = (own.log_odds < 0).mean() > (0.2 if own.with_appearance else 0.7)
            if is_rare or len(find_events(own, ACTIONS[code])) > 2:
                shown.append(code)
    return " and ".join(shown)


def _held_notes(measured: Measured, rest: RestingFace) -> Iterator[str]:
    """An expression that never lets go is found by its appearance, but has no rest to be measured from."""
    stretch = max(measured.stretches, key=lambda own: len(own.times))
    seen = {code: own for code, own in stretch.activations.items() if code in CORE_ACTIONS and own.with_appearance}
    held = [code for code, own in seen.items() if own.share_present(own.times[0], own.times[-1]) > _THROUGHOUT]
    if held and not rest.is_named and len(stretch.times) > SIGNAL_RATE:
        yield f"the face is never without {' and '.join(held)}, so amplitudes may be too small"


def _unseen_notes(measured: Measured) -> Iterator[str]:
    given = measured.stretches[0].activations
    tracked = sum(len(stretch.times) for stretch in measured.stretches) / SIGNAL_RATE
    for region, code in {ACTIONS[code].region: code for code in reversed(given)}.items():
        if (unseen := tracked - measured.seen_seconds(code)) > max(_NOTED_SHARE * tracked, 0.5):
            yield f"the {region} could not be seen for {unseen:.1f} s"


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
        A row a frame: `frame`, `time` in seconds, `face`, `confidence`, and `yaw`, `pitch` and `roll` in degrees. Each
        action has a score from 0 to 1 under its code, where 0.5 or more means present, and its strength under
        `<code>_level`, in the unit that the catalogue gives. What cannot be seen is NaN.
    """
    front = {"frame": track.frames, "time": track.times, "face": track.face or 1, "confidence": track.confidence}
    return pd.DataFrame(front | curves_at(track.times, track.tracked, measured.stretches))


def curves_at(times: np.ndarray, tracked: np.ndarray, stretches: Iterable[Stretch]) -> dict[str, np.ndarray]:
    """The head's pose, and each action's score and level, in the frames at these times. Untracked frames are NaN."""
    names = [*POSE, *ACTIONS, *(f"{code}_level" for code in ACTIONS)]
    columns = {name: np.full(len(times), np.nan, np.float32) for name in names}
    for stretch in stretches:
        first, stop = np.searchsorted(times, [stretch.times[0] - 1e-6, stretch.times[-1] + 1 / SIGNAL_RATE])
        rows = first + np.flatnonzero(tracked[first:stop])
        if not len(rows):
            continue
        for name, angle in zip(POSE, () if stretch.pose is None else stretch.pose.T, strict=False):
            columns[name][rows] = np.interp(times[rows], stretch.times, angle)
        for code, whole in stretch.activations.items():
            near = whole.between(times[rows[0]], times[rows[-1]])
            columns[code][rows] = np.interp(times[rows], near.times, near.score)
            columns[f"{code}_level"][rows] = np.interp(times[rows], near.times, near.level)
    return columns
