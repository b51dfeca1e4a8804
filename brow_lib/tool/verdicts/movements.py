"""A recording's movements: the bouts of motion in which a facial action sets in.

A bout is a time in which the face leaves where it was. It is placed by the motion alone, never by where a clip is cut.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from brow_lib.core.tracks import Track
from brow_lib.tool.actions.measuring import Measured, stretch_at
from brow_lib.tool.actions.signals import SIGNAL_RATE
from brow_lib.tool.actions.viewing import UNCLEAR
from brow_lib.tool.verdicts.channels import Channels


def _frames(seconds: float) -> int:
    return round(seconds * SIGNAL_RATE)


# Distances are the root mean square of the expressive channels; 1 is about a millimetre at every part.
_SMOOTHING = 0.08 * SIGNAL_RATE
_MIN_SPEED = 0.3  # distances a second; a slower face is still
_MIN_SPEED_SHARE = 0.15  # the share of the top speed nearby below which the face counts as still
_NEARBY_FRAMES = _frames(3.0)
_LEAD_FRAMES = _frames(0.17)  # kept before the face moves
_TAIL_FRAMES = _frames(0.27)  # kept after it stops
_MAX_PAUSE_FRAMES = _frames(2.0)  # a longer stillness ends a bout
_MAX_BOUT_FRAMES = _frames(8.0)
_RETURNED_SHARE = 0.3  # the share of its furthest distance at which the face is back where it began
_RELEASED_SHARE = 0.5  # the share of its distance from the start that a held face must give up to be letting go
_MIN_BOUT_SIZE = 0.2
_PADDING_FRAMES = _frames(0.5)  # the first and last frame are repeated, so that a clip's end looks still

TALKING = "it was made while talking, and the model learned from people who were not"
HIDDEN = "part of the face cannot be seen"
POOR_TRACKING = "tracking is poor"
POOR_VIEW = "the face is seen too poorly to tell whether the person talks"
UNCLEAR_VIEW = "the face is seen too poorly to be sure that the person does not talk"
NEAR_TALK = "the person may be talking, since the lips move much as in speech, then or close by"
_NOT_JUDGED = ("AU43", "AU45", "nod", "shake", "speech")  # they go with a movement, but do not make one
# A movement's kind is which of these set in during it. Lips that part make no kind, since speech and breath part them.
_KINDS = {
    "brow raise": ("AU1", "AU2"),
    "frown": ("AU4",),
    "smile": ("AU6", "AU12"),
    "nose or lips": ("AU9", "AU10", "AU14", "AU15", "AU17", "AU18", "AU20", "AU24"),
}
_EYELIDS = ("AU5", "AU7")  # a kind only by themselves
_CLEAR_BOUT_SIZE = 0.75  # a bout's size: twice what nine in ten of BUHMAP's neutral faces reach
_SPEECH_REACH = 0.5  # seconds; the mouth moves this long before and after the words
_MISSED_SPEECH_REACH = 2.0  # seconds; a shorter pause may be talk that was missed
_MISSED_SPEECH_LOG_ODDS = -1.0  # a calm talker falls just short of being found
_TALKING_SHARE = 0.1  # of a movement's time, with its reach
_MIN_VISIBLE_SHARE = 0.7  # of a movement's time
_MIN_CONFIDENCE = 0.4  # the tracker's median
_REGION_ACTIONS = ("AU1", "AU5", "AU12")  # their scores tell whether the brows, the eyes and the mouth are seen
_SURROUNDINGS = 1.0  # seconds on either side in which the face must be tracked too


@dataclass(frozen=True)
class Bout:
    stretch: int  # which of the track's it lies in
    start: float  # seconds
    end: float
    size: float  # the furthest that the face gets from where it began
    frames: int  # from just before the face moves until it goes no further

    @property
    def times(self) -> np.ndarray:
        """The times by which it is described, without those in which the face only holds or relaxes."""
        return self.start + np.arange(self.frames) / SIGNAL_RATE


class BoutFinder:
    """Gives a stretch's bouts in order. After `hold(bout)`, the way back to that bout's start is passed over."""

    def __init__(self, channels: Channels, stretch: int = 0) -> None:
        self._stretch = stretch
        self._first_time = channels.times[0] - _PADDING_FRAMES / SIGNAL_RATE
        face = channels.values[:, channels.expressive] / float(np.sqrt(channels.expressive.sum()))
        face = np.pad(face, ((_PADDING_FRAMES, _PADDING_FRAMES), (0, 0)), "edge")
        self._face = gaussian_filter1d(face, _SMOOTHING, axis=0, mode="nearest")
        speed = np.linalg.norm(np.gradient(self._face, axis=0), axis=1) * SIGNAL_RATE
        top_speed_nearby = maximum_filter1d(speed, 2 * _NEARBY_FRAMES + 1)
        self._still_speed = np.maximum(_MIN_SPEED, _MIN_SPEED_SHARE * top_speed_nearby)
        self._moving_frames = np.flatnonzero(speed > self._still_speed)
        self._start_shape: np.ndarray | None = None  # where a face that holds an expression came from
        self._held_size = 0.0  # how far it went from there

    def __iter__(self) -> Iterator[Bout]:
        last_moving = self._moving_frames.max(initial=-1)
        earliest = 0
        while earliest <= last_moving:
            first, last = self._next_span(earliest)
            released_frames = self._release(first, last)
            if released_frames:
                earliest = first + released_frames
                continue
            distance = np.linalg.norm(self._face[first : last + 1] - self._face[first], axis=1)
            frames_to_return = _frames_to_trough(distance, _RETURNED_SHARE * np.maximum.accumulate(distance))
            if frames_to_return:
                distance = distance[:frames_to_return]
            stop = first + len(distance)
            if distance.max() >= _MIN_BOUT_SIZE:
                yield Bout(
                    stretch=self._stretch,
                    start=self._first_time + first / SIGNAL_RATE,
                    end=self._first_time + (stop - 1) / SIGNAL_RATE,
                    size=float(distance.max()),
                    frames=self._advance(first, stop),
                )
            earliest = stop

    def hold(self, bout: Bout) -> None:
        if self._start_shape is None:
            self._start_shape = self._face[_frames(bout.start - self._first_time)]
            self._held_size = bout.size

    def _next_span(self, earliest: int) -> tuple[int, int]:
        """The first and last frame of the next motion without a long pause."""
        passed = self._moving_frames.searchsorted(earliest)
        moving = self._moving_frames[passed : passed + _MAX_BOUT_FRAMES]
        first = max(earliest, moving[0] - _LEAD_FRAMES)
        moving = moving[moving < first + _MAX_BOUT_FRAMES]
        pauses = np.flatnonzero(np.diff(moving) > _MAX_PAUSE_FRAMES)
        last_moving = moving[pauses[0]] if len(pauses) else moving[-1]
        last = min(last_moving + _TAIL_FRAMES, len(self._face) - 1)
        return first, last

    def _release(self, first: int, last: int) -> int:
        """For how many frames the face is only letting go of what it held."""
        if self._start_shape is None:
            return 0
        distance = np.linalg.norm(self._face[first : last + 1] - self._start_shape, axis=1)
        returned_distance = _RETURNED_SHARE * self._held_size
        frames = 0
        if distance[0] > returned_distance:
            frames = _frames_to_trough(distance, _RELEASED_SHARE * distance[0])
        if frames == 0 or distance[frames - 1] <= returned_distance:
            self._start_shape = None
        return frames

    def _advance(self, first: int, stop: int) -> int:
        """For how many frames the face goes further than it has been."""
        face = self._face[first:stop]
        covered = np.maximum.accumulate(face) - np.minimum.accumulate(face)
        speed = np.linalg.norm(np.gradient(covered, axis=0), axis=1) * SIGNAL_RATE
        still_speed = np.minimum(self._still_speed[first:stop], speed.max())  # so the fastest frame always counts
        last = np.flatnonzero(speed >= still_speed)[-1]
        return int(min(last + _TAIL_FRAMES + 1, stop - first))


def _frames_to_trough(distance: np.ndarray, limit: np.ndarray | float) -> int:
    """The number of frames up to the first trough below `limit`, or 0 if the distance never falls that far."""
    is_trough = np.append(np.diff(distance) >= 0, True)
    troughs = np.flatnonzero(is_trough & (distance < limit))
    return int(troughs[0]) + 1 if len(troughs) else 0


@dataclass(frozen=True)
class Movement:
    bout: Bout
    events: tuple[int, ...]  # the rows of the events that set in during it
    doubt: str  # why no model can judge it, or empty
    is_talking: bool
    kind: str = ""  # such as "frown + smile"; empty if no expression sets in
    doubt_of_silence: str = ""  # why the person may be talking although no speech was found, or empty


def kind_of(actions: Collection[str]) -> str:
    kinds = [kind for kind, codes in _KINDS.items() if any(code in actions for code in codes)]
    if kinds:
        return " + ".join(kinds)
    if any(code in actions for code in _EYELIDS):
        return "eyelids"
    return ""


def find_bouts(stretches: list[Channels], measured: Measured) -> list[Bout]:
    """Every bout in order of time, but for those in which the face only relaxes from an expression."""
    onsets = _onset_times(measured)
    has_offset = measured.events["offset_duration"].notna() & _is_judged(measured)
    ends = measured.events["end"][has_offset].to_numpy(float)
    found = []
    for number, channels in enumerate(stretches):
        finder = BoutFinder(channels, number)
        for bout in finder:
            found.append(bout)
            has_onset = _during(bout, onsets).any()
            if has_onset or (bout.size > _CLEAR_BOUT_SIZE and not _during(bout, ends).any()):
                finder.hold(bout)
    return found


def bouts_with_actions(bouts: list[Bout], measured: Measured) -> dict[Bout, tuple[int, ...]]:
    """The bouts in which an action sets in, each with the rows of the events whose onsets have their middle in it.

    Where no action sets in at all, the largest bout stands in, if it is more than a resting face's.
    """
    onsets = _onset_times(measured)
    found = {}
    for bout in bouts:
        rows = np.flatnonzero(_during(bout, onsets)).tolist()
        if rows:
            found[bout] = tuple(rows)
    if found or not bouts:
        return found
    largest = max(bouts, key=lambda bout: bout.size)
    return {largest: ()} if largest.size > _CLEAR_BOUT_SIZE else {}


def movement_in(bout: Bout, track: Track, measured: Measured) -> Movement:
    """The movement without its events, which a correction may change."""
    start, end = bout.times[[0, -1]]
    doubt = _doubt(track, measured, start, end)
    is_talking = _speech_share(measured, start - _SPEECH_REACH, end + _SPEECH_REACH, 0) > _TALKING_SHARE
    return Movement(bout, (), doubt, is_talking, doubt_of_silence=_doubt_of_silence(measured, start, end))


def _during(bout: Bout, times: np.ndarray) -> np.ndarray:
    return (times >= bout.start) & (times <= bout.end)


def why_not_judged(measured: Measured) -> list[str]:
    """For each event, the reason to give if it belongs to no movement."""
    reasons = np.select(
        [~_is_judged(measured), np.isnan(_onset_times(measured))],
        ["this action is not judged", "its onset was not seen"],
        "the face barely moves, or is returning to rest",
    )
    return reasons.tolist()


def _onset_times(measured: Measured) -> np.ndarray:
    """NaN for an event that has no onset, or whose action is not judged."""
    start = measured.events["start"].to_numpy(float)
    apex = measured.events["apex_start"].to_numpy(float)
    return np.where(_is_judged(measured) & (apex > start), (start + apex) / 2, np.nan)


def _is_judged(measured: Measured) -> np.ndarray:
    return np.array([action not in _NOT_JUDGED for action in measured.events["action"]], bool)


def _doubt(track: Track, measured: Measured, start: float, end: float) -> str:
    stretch = stretch_at(measured.stretches, start, end)
    view = stretch.view_between(start, end)
    if view and view.hides("speech").mean() > 1 - _MIN_VISIBLE_SHARE:
        return POOR_VIEW
    around = track.between(start - _SURROUNDINGS, end + _SURROUNDINGS)
    if around.tracked.mean() < _MIN_VISIBLE_SHARE or np.median(around.confidence[around.tracked]) < _MIN_CONFIDENCE:
        return POOR_TRACKING
    activations = stretch.activations
    for code in _REGION_ACTIONS:
        if code in activations:
            is_seen = np.isfinite(activations[code].between(start, end).log_odds)
            if is_seen.mean() < _MIN_VISIBLE_SHARE:
                return HIDDEN
    return ""


def _doubt_of_silence(measured: Measured, start: float, end: float) -> str:
    view = stretch_at(measured.stretches, start, end).view_between(start, end)
    if view and view.beyond("speech", UNCLEAR).any(axis=1).mean() > 1 - _MIN_VISIBLE_SHARE:
        return UNCLEAR_VIEW
    first, last = start - _MISSED_SPEECH_REACH, end + _MISSED_SPEECH_REACH
    if _speech_share(measured, first, last, _MISSED_SPEECH_LOG_ODDS) > _TALKING_SHARE:
        return NEAR_TALK
    return ""


def _speech_share(measured: Measured, start: float, end: float, min_log_odds: float) -> float:
    """The share of the tracked frames of this time in which speech has these log-odds."""
    nearby = [
        stretch.activations["speech"].between(start, end).log_odds
        for stretch in measured.stretches
        if "speech" in stretch.activations and stretch.times[0] <= end and stretch.times[-1] >= start
    ]
    return float((np.concatenate(nearby) >= min_log_odds).mean()) if nearby else 0.0
