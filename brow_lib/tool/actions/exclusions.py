"""Events that are not counted: a vowel is no pucker, a closure no blink, and a face's own lines no expression."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from brow_lib.core.tracks import runs
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.actions.rhythms import LONGEST_BLINK
from brow_lib.tool.actions.scores import Activation
from brow_lib.tool.actions.signals import SIGNAL_RATE
from brow_lib.tool.actions.stretches import Stretch
from brow_lib.tool.events import Event, overlap_test

_IN_SPEECH = 1 / 3  # the share of an event in which the person talks, above which it may be a speech sound
_CLEAR_IN_SPEECH = 0.82  # the score that it must then reach
# A word on its own is not taken for speech, but parts the lips. So near any talk, an opening must last in silence.
_TALK_NEARBY = 3.0  # seconds
_MIN_SILENT_OPENING = 1.5  # seconds
_OPENINGS = ("AU25", "AU26")
_LID_ACTIONS = ("AU5", "AU7")
_WHILE_SHUT = 0.4  # the share of a lid's action in which the eyes are shut, above which it is only that
_SURELY_SHUT = 2.5  # log-odds; eyes that are lowered, or narrowed in a laugh, stay between even odds and this
_MIN_SCORE_CHANGE = 2.5  # log-odds; the score of a filmed photo wanders by under 1, and by 2 if it is turned
_GLIMPSE = 1.0  # seconds; a face that is seen no longer has had no time to change


def is_unchanging(code: str, stretches: Sequence[Stretch]) -> bool:
    """Whether, in the whole recording, the action's part stays at its baseline and its score stays as it is."""
    action = ACTIONS[code]
    if not action.has_phases or sum(len(stretch.times) for stretch in stretches) <= _GLIMPSE * SIGNAL_RATE:
        return False
    if _range(stretch.activations[code].log_odds for stretch in stretches) >= _MIN_SCORE_CHANGE:
        return False
    of_part = [other for other in stretches[0].activations if ACTIONS[other].region == action.region]
    return not any(_has_moved(other, stretches) for other in of_part if ACTIONS[other].has_phases)


def _has_moved(code: str, stretches: Sequence[Stretch]) -> bool:
    """Whether the level spans a threshold, within the recording or from the baseline."""
    levels = [stretch.activations[code].level for stretch in stretches]
    if code != "AU25":  # its level is from closed lips, whatever the baseline
        levels.append(np.zeros(1))
    threshold = stretches[0].activations[code].threshold or ACTIONS[code].threshold
    return _range(levels) >= threshold


def _range(series: Iterable[np.ndarray]) -> float:
    """From the lowest to the highest of what is seen; NaN if nothing is."""
    values = np.concatenate(list(series))
    return float(np.fmax.reduce(values) - np.fmin.reduce(values))


def distinct(events: Sequence[Event], activations: Mapping[str, Activation]) -> Iterator[Event]:
    """Of one stretch's events, those that nothing else explains."""
    closures = [event for event in events if event.action == "AU43" and _is_held(event, activations["AU43"])]
    meets_closure = overlap_test(Event("AU45", closure.start, closure.end) for closure in closures)
    for event in events:
        if event.action == "AU43":
            is_distinct = event in closures
        elif event.action == "AU45":
            is_distinct = not meets_closure(event)
        elif event.action in _LID_ACTIONS and "AU43" in activations:
            is_while_shut = activations["AU43"].share_present(event.start, event.end) > _WHILE_SHUT
            is_distinct = not is_while_shut
        elif ACTIONS[event.action].region == "mouth" and event.action != "speech" and "speech" in activations:
            is_distinct = not _is_speech_sound(event, activations[event.action], activations["speech"])
        else:
            is_distinct = True
        if is_distinct:
            yield event


def _is_held(event: Event, closure: Activation) -> bool:
    """Whether the eyes stay shut for longer than in a blink, or for all that was seen."""
    near = closure.between(event.start, event.end)
    is_shut = near.log_odds >= (_SURELY_SHUT if closure.with_appearance and not closure.is_learned else 0)
    shut_durations = [near.times[stop - 1] - near.times[first] for first, stop in runs(is_shut)]
    return bool(max(shut_durations, default=0) >= min(LONGEST_BLINK, np.ptp(closure.times)))


def _is_speech_sound(event: Event, activation: Activation, speech: Activation) -> bool:
    """A shape of the mouth that is made while talking, and is brief or slight."""
    duration = event.end - event.start
    talking_share = speech.share_present(event.start, event.end)
    seconds_present = activation.share_present(event.start, event.end) * duration
    if event.action in _OPENINGS:
        is_near_talk = speech.share_present(event.start - _TALK_NEARBY, event.end + _TALK_NEARBY) > 0
        silent_seconds = seconds_present * (1 - talking_share)
        return is_near_talk and (talking_share > _IN_SPEECH or silent_seconds < _MIN_SILENT_OPENING)

    # The mean score lets talk count that falls just short of being found.
    mean_speech_score = speech.between(event.start, event.end).score.mean()
    is_in_talk = max(talking_share, mean_speech_score) > _IN_SPEECH
    if not is_in_talk:
        return False
    shortest = ACTIONS[event.action].shortest_in_speech
    if not activation.with_appearance:
        return duration < shortest
    is_slight = np.nanmax(activation.between(event.start, event.end).score) < _CLEAR_IN_SPEECH
    return bool(is_slight or seconds_present < shortest)
