"""The actions that are measured. Tables, ELAN tiers and charts all follow from this list."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from brow_lib.core.points import both
from brow_lib.tool.actions import movements, rhythms
from brow_lib.tool.actions.fitted import LEAST_F1, fitted, measured_f1
from brow_lib.tool.actions.movements import Departures, Displacement
from brow_lib.tool.actions.signals import QUICK_SMOOTHING, SMOOTHING

CORE_ACTIONS = ("AU1", "AU2", "AU4", "AU12")  # those of the two papers, whose events any input gives
F1_BASIS = "on frames of natural video and PEDFE, in people left out of the fitting"
NOT_FACS = "The frames are model-labelled, which is not certified FACS coding."


@dataclass(frozen=True)
class Action:
    code: str  # its name in tables and tiers
    name: str
    needs: tuple[str, ...]  # the points without which it cannot be seen
    movement: Callable[[Departures], Displacement]
    threshold: float  # the evidence at which movement alone calls it, in `unit`; 0.035 eye distances is 2 mm
    shortest: float  # seconds that an event with a clear score must last; one with a weak score must last longer
    region: str = "brows"  # it is unseen while this is: "brows", "eyes", "cheeks", "mouth" or "head"
    unit: str = "eye distances"  # of its level and amplitude
    shortest_in_speech: float = 0.0  # seconds; a briefer one made while talking is a speech sound
    clear_log_odds: float = 0.5  # at which a frame is about half sure; more where rest can look like the action
    min_appearance_rise: float | None = None  # in log-odds; with this much, clean movement is enough
    smoothing: float = SMOOTHING  # seconds by which its level has been smoothed
    min_appearance_peak: float | None = None  # in log-odds; it must reach this within a second or so
    min_movement: float | None = None  # without this much movement it is absent, however the face looks
    has_sides: bool = True
    has_phases: bool = True  # without them an event is all apex

    def gives_events(self, with_appearance: bool) -> bool:
        """An action that is too often wrong, from this kind of input, gets its score only."""
        f1 = measured_f1(self.code, with_appearance)
        return self.code in CORE_ACTIONS or f1 is None or f1 >= LEAST_F1

    @property
    def has_events(self) -> bool:
        return self.gives_events(with_appearance=True) or self.gives_events(with_appearance=False)

    @property
    def validation(self) -> str:
        """How it was checked, as a phrase for a methods section."""
        video = measured_f1(self.code, with_appearance=True)
        points = measured_f1(self.code, with_appearance=False)
        if video is None:
            return fitted()["checks"].get(self.code, "not validated")
        return f"F1 {video:.2f} ({points:.2f} from points alone) {F1_BASIS}"


_BROWS = both("brow_inner", "brow_outer")
_CORNERS = both("lip_corner")
_LIDS = both("upper_lid", "lower_lid", "eye_outer")
_LIPS = (*_CORNERS, *both("eye_outer"), "upper_lip", "upper_lip_inner", "lower_lip_inner", "lower_lip")
_NOSE = (*both("nostril"), "nose_tip")
_HEAD = both("eye_inner", "nostril")
_eyes = partial(Action, region="eyes")
_cheeks = partial(Action, region="cheeks")
_mouth = partial(Action, region="mouth", clear_log_odds=1, shortest_in_speech=0.6)
_smile = partial(Action, region="mouth", shortest_in_speech=0.5)
_opening = partial(Action, has_sides=False, region="mouth", clear_log_odds=1)
_head = partial(Action, has_sides=False, region="head", unit="degrees", has_phases=False)
_EYE_SHARE = "share of the eye's opening"

# A blink tugs the brows down and a vowel widens the mouth, but only briefly, so AU4 and AU12 must last longer.
# The mesh parts full lips that are closed, so AU25 must also look open.
ACTIONS = {
    action.code: action
    for action in (
        Action(
            "AU1",
            "inner brow raise",
            _BROWS,
            movements.inner_raise,
            threshold=0.035,
            shortest=0.1,
            min_appearance_rise=0.5,
        ),
        Action(
            "AU2",
            "outer brow raise",
            _BROWS,
            movements.outer_raise,
            threshold=0.04,
            shortest=0.1,
            min_appearance_rise=0.5,
        ),
        Action(
            "AU4",
            "brow lowering",
            _BROWS,
            movements.brow_lowering,
            threshold=0.02,
            shortest=0.25,
            min_appearance_rise=0.5,
            clear_log_odds=1,
        ),
        _eyes(
            "AU5", "upper lid raise", _LIDS, movements.upper_lid_raise, threshold=0.02, shortest=0.2, clear_log_odds=1
        ),
        _cheeks("AU6", "cheek raise", both("cheek"), movements.cheek_raise, threshold=0.05, shortest=0.3),
        _eyes("AU7", "lid tightening", _LIDS, movements.lid_tightening, threshold=0.02, shortest=0.4, clear_log_odds=1),
        _cheeks("AU9", "nose wrinkle", _NOSE, movements.nose_wrinkle, threshold=0.03, shortest=0.25),
        _mouth(
            "AU10", "upper lip raise", _LIPS, movements.upper_lip_raise, has_sides=False, threshold=0.04, shortest=0.25
        ),
        _smile("AU12", "smile", _CORNERS, movements.smile, threshold=0.05, shortest=0.3, min_appearance_rise=3.0),
        _mouth("AU14", "dimple", _LIPS, movements.dimple, threshold=0.03, shortest=0.3),
        _mouth("AU15", "lip corner depression", _LIPS, movements.corner_depression, threshold=0.04, shortest=0.3),
        _mouth("AU17", "chin raise", _LIPS, movements.chin_raise, has_sides=False, threshold=0.04, shortest=0.3),
        _mouth("AU18", "lip pucker", _LIPS, movements.pucker, threshold=0.03, shortest=0.3),
        _mouth("AU20", "lip stretch", _LIPS, movements.lip_stretch, threshold=0.04, shortest=0.3),
        _mouth(
            "AU24",
            "lip press or tightening",
            _LIPS,
            movements.lip_press,
            has_sides=False,
            threshold=0.05,
            shortest=0.3,
            clear_log_odds=2,
        ),
        _opening(
            "AU25",
            "lips part",
            _LIPS,
            movements.lips_part,
            min_appearance_peak=1.5,
            threshold=0.04,
            shortest=0.2,
            smoothing=QUICK_SMOOTHING,
        ),
        _opening("AU26", "jaw drop", (*_LIPS, "chin"), movements.jaw_drop, threshold=0.15, shortest=0.03),
        _eyes(
            "AU43",
            "eyes closed",
            _LIDS,
            movements.eye_closure,
            threshold=0.45,
            shortest=0.5,
            min_movement=0.2,
            unit=_EYE_SHARE,
            smoothing=QUICK_SMOOTHING,
        ),
        _eyes(
            "AU45",
            "blink",
            _LIDS,
            rhythms.blink,
            threshold=0.2,
            shortest=0.0,
            unit=_EYE_SHARE,
            smoothing=0,
        ),
        _head("nod", "head nod", _HEAD, rhythms.nod, threshold=2.5, shortest=0.2),
        _head("shake", "head shake", _HEAD, rhythms.shake, threshold=3.0, shortest=0.2),
        Action(
            "speech",
            "speech",
            _LIPS,
            rhythms.speech,
            has_sides=False,
            threshold=0.03,
            shortest=0.3,
            region="mouth",
            unit="eye distances a second",
            has_phases=False,
        ),
    )
}


def action_of(code: str) -> Action:
    """Also for a code of a coder's own, which nothing measures."""
    return ACTIONS.get(code) or Action(code, "", (), _unmeasured, threshold=1.0, shortest=0.0, has_phases=False)


def in_catalogue_order(codes: Iterable[str]) -> list[str]:
    """Ours first, then other AUs by their numbers, then the coders' own names."""
    codes = set(codes)
    ours = [code for code in ACTIONS if code in codes]
    others = sorted(codes - set(ACTIONS), key=_numbers_before_names)
    return ours + others


def _numbers_before_names(code: str) -> tuple[int, str]:
    """A key for sorting. Length comes first, so that AU8 is before AU11."""
    is_numbered = code[2:].isdecimal()
    length = len(code) if is_numbered else 99
    return length, code


def _unmeasured(face: Departures) -> Displacement:
    raise LookupError("a coder's own code has no movement")
