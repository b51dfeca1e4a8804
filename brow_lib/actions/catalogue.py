"""The actions that are measured. Tables, ELAN tiers and charts all follow from this list."""

from collections.abc import Callable
from dataclasses import dataclass

from brow_lib.actions import activations
from brow_lib.actions.activations import Activation, Departures
from brow_lib.core.points import both


@dataclass(frozen=True)
class Action:
    code: str  # its name in tables and tiers
    name: str
    needs: tuple[str, ...]  # the points without which it cannot be seen
    activation: Callable[[Departures], Activation]
    threshold: float  # the evidence that an event needs, in eye distances; 0.035 is about 2 mm
    shortest: float  # seconds for which that evidence must last


_BROWS = both("brow_inner", "brow_outer")
# A blink tugs the brows down and a vowel widens the mouth, but only briefly, so AU4 and AU12 must last longer.
ACTIONS = {
    action.code: action
    for action in (
        Action("AU1", "inner brow raise", _BROWS, activations.inner_raise, threshold=0.035, shortest=0.1),
        Action("AU2", "outer brow raise", _BROWS, activations.outer_raise, threshold=0.04, shortest=0.1),
        Action("AU4", "brow lowering", _BROWS, activations.brow_lowering, threshold=0.02, shortest=0.25),
        Action("AU12", "smile", both("lip_corner"), activations.smile, threshold=0.05, shortest=0.3),
    )
}
