"""How usable a recording is, in a few figures and a word, and what could not be seen in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from brow_lib.core.tracks import PICTURE_RATE, Track
from brow_lib.tool.actions.catalogue import ACTIONS, CORE_ACTIONS
from brow_lib.tool.actions.signals import SIGNAL_RATE
from brow_lib.tool.actions.stretches import Stretch, whole_view
from brow_lib.tool.actions.viewing import CONDITIONS, UNCLEAR, View

GOOD, FAIR, POOR = "good", "fair", "poor"
FRONTAL = 30.0  # degrees of yaw
_MAIN_ACTIONS = (*CORE_ACTIONS, "speech")  # the grade goes by these, since a verdict does
_POOR_SHARE = 0.5  # of the time, in which one of them is unseen or there is no face
_NOTED_SHARE = 0.1  # likewise, for a note and for `FAIR`
_MIN_NOTED_SECONDS = 0.5
_UNCLEAR_SHARE = 0.25  # of the time, in which the view is unclear or not frontal, for `FAIR`
_MAX_LISTED = 6  # actions, in a note


@dataclass(frozen=True)
class Quality:
    """The figures are medians over the tracked time, and NaN where the input does not tell them."""

    grade: str  # `GOOD`, `FAIR` or `POOR`
    causes: tuple[str, ...]  # but for gaps, which have their own note
    eye_distance: float  # pixels
    frontal_share: float
    picture_rate: float


def quality_of(track: Track, stretches: Sequence[Stretch]) -> Quality:
    view = whole_view(stretches)
    codes = [code for code, found in stretches[0].activations.items() if found.gives_events(ACTIONS[code])]
    is_unseen = {code: _is_unseen(stretches, code) for code in codes}
    main_codes = [code for code in _MAIN_ACTIONS if code in codes]
    turn = view.condition("turn")
    frontal_share = float((turn <= FRONTAL).mean()) if np.isfinite(turn).any() else np.nan

    causes = [*_limit_notes(view, is_unseen, main_codes), *_cover_notes(view, is_unseen)]
    if frontal_share < 1 - _UNCLEAR_SHARE and not any("turned" in cause for cause in causes):
        causes.append(f"the head is turned by over {FRONTAL:.0f} degrees in {1 - frontal_share:.0%} of the time")
    least_seen = min((1 - is_unseen[code].mean() for code in main_codes), default=1)
    if min(least_seen, track.tracked_share) < 1 - _POOR_SHARE:
        grade = POOR
    elif causes or track.tracked_share < 1 - _NOTED_SHARE:
        grade = FAIR
    else:
        grade = GOOD
    eye_distance, picture_rate = (_median(view.condition(name)) for name in ("eye_distance", PICTURE_RATE))
    return Quality(grade, tuple(causes), eye_distance, frontal_share, picture_rate)


def _is_unseen(stretches: Sequence[Stretch], code: str) -> np.ndarray:
    """In each of the signals' frames, although a blink has the recording's own."""
    parts = []
    for stretch in stretches:
        activation = stretch.activations[code]
        parts.append(np.interp(stretch.times, activation.times, np.isnan(activation.log_odds)) > 0.5)
    return np.concatenate(parts)


def _limit_notes(view: View, is_unseen: dict[str, np.ndarray], main_codes: list[str]) -> Iterator[str]:
    """For each condition, what it hides or else that it loses events."""
    beyond = {code: view.beyond(code) & unseen[:, None] for code, unseen in is_unseen.items()}
    unclear = np.zeros(view.values.shape, bool)
    for code in main_codes:
        unclear |= view.beyond(code, UNCLEAR)
    for column, condition in enumerate(CONDITIONS):
        hidden = {code: rows[:, column] for code, rows in beyond.items() if _is_worth_a_note(rows[:, column])}
        if hidden:
            rows = np.any(list(hidden.values()), axis=0)
            value = _median(view.values[rows, column])
            when = "" if rows.all() else f" for {rows.sum() / SIGNAL_RATE:.1f} s"
            complaint = "the picture never changes" if value == 0 else condition.complaint.format(value)
            is_all_at_once = np.all(list(hidden.values()), axis=0).sum() >= (1 - _NOTED_SHARE) * rows.sum()
            which = "which" if is_all_at_once else "which at times"
            yield f"{complaint}{when}, {which} cannot show {_listed(list(hidden), len(is_unseen))}"
        elif unclear[:, column].mean() > _UNCLEAR_SHARE:
            value = _median(view.values[unclear[:, column], column])
            yield f"{condition.complaint.format(value)}, so some events are missed"


def _cover_notes(view: View, is_unseen: dict[str, np.ndarray]) -> Iterator[str]:
    """For each region that is unseen within the limits, as under a hand."""
    first_code_by_region = {ACTIONS[code].region: code for code in reversed(is_unseen)}
    for region, code in first_code_by_region.items():
        is_covered = is_unseen[code] & ~view.hides(code)
        if _is_worth_a_note(is_covered):
            yield f"the {region} could not be seen for {is_covered.sum() / SIGNAL_RATE:.1f} s"


def _is_worth_a_note(rows: np.ndarray) -> bool:
    return bool(rows.all() or (rows.mean() > _NOTED_SHARE and rows.sum() > _MIN_NOTED_SECONDS * SIGNAL_RATE))


def _listed(codes: list[str], of: int) -> str:
    if len(codes) == of:
        return "any action"
    names = [ACTIONS[code].name for code in codes]
    if len(names) > _MAX_LISTED:
        return f"{len(names)} of the {of} actions" + (", speech among them" if "speech" in codes else "")
    return " or ".join(names)


def _median(values: np.ndarray) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known.astype(float))) if len(known) else np.nan
