"""How strongly each action is shown at each moment, and how much of that the head's motion could explain."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from brow_lib.measure.rest import Region, at_rest, brow_region, mouth_region
from brow_lib.points import both

_BROW_STATE = ("brow_inner_height", "brow_outer_height", "brow_inner_spread")
_MOUTH_STATE = ("lip_corner_spread", "lip_corner_height")


@dataclass(frozen=True)
class Activation:
    """One action over one stretch, in eye distances from rest."""

    times: np.ndarray
    sides: np.ndarray  # (frames, 2): right and left
    evidence: np.ndarray  # what is left after allowing for pose and for other actions

    @property
    def level(self) -> np.ndarray:
        return self.sides.mean(axis=1)


def activations(
    signals: pd.DataFrame, names: Collection[str], neutral: pd.Series | None = None
) -> dict[str, Activation]:
    """`names` are the track's points. `neutral` is the signals of a face known to be at rest."""
    none = np.zeros(len(signals))
    (wide, high), mouth_turn = _from_rest(signals, _MOUTH_STATE, mouth_region(), none, none + 1, neutral)
    smile = (wide + high) / np.sqrt(2)
    smiling = smile.mean(axis=1).clip(0)
    busy = (smiling / 0.1).clip(max=2) + _squint(signals)
    say = 1 / (1 + (smiling / 0.08) ** 4)  # a broad smile lowers the brows
    (inner, outer, spread), brow_turn = _from_rest(signals, _BROW_STATE, brow_region(names), busy, say, neutral)

    # No tracker's depth is exact, so some pose always leaks into the signals. These allowances are in eye
    # distances a degree: 0.002 is what a depth error of 7 mm gives. The outer brow errs most.
    yaw, pitch = np.abs(brow_turn).T
    upwards = brow_turn[:, 1].clip(0)
    smile_evidence = _either(np.minimum(smile, 2 * np.minimum(wide, high + 0.01)))
    smile_evidence -= 0.001 * np.abs(mouth_turn).sum(axis=1)
    # A smile lifts and widens the nose, by which the head's pose is judged: partly, or wholly with only ten points.
    lift, flare = (0.2, 0.0) if "nose_tip" in names else (0.8, 0.15)
    allowance = (0.002 * yaw + 0.001 * pitch + lift * smiling)[:, None]
    # Where AU1 holds the inner end up, the lowering shows only at the outer end.
    frown = -spread + np.maximum(-inner, -0.7 * outer).clip(0)
    lowering = np.maximum(-inner, -0.7 * outer - 0.002 * pitch[:, None]) - allowance
    drawn = -spread
    if "left_cheek" in names:
        # Flow can slip along a brow, most of all in a smile. One drawn inwards counts only if the other is too.
        drawn = np.minimum(drawn, 2 * drawn[:, ::-1].clip(0) + 0.01) - 0.08 * smiling[:, None]
    frown_evidence = _either(drawn - (0.001 * yaw + flare * smiling)[:, None] + lowering.clip(0))
    # Either end of a brow drags the other about a third of the way.
    # Against a frown the inner brow rises little, and AU1 shows as the brow's slant.
    slant = np.minimum((-outer - 0.002 * (yaw + pitch)[:, None]).clip(0), 2 * inner.clip(0))
    sure_inner, sure_outer = inner + slant - 0.002 * pitch[:, None], outer - 0.002 * (yaw + pitch + upwards)[:, None]
    inner_evidence = _either(np.minimum(sure_inner, 3 * inner - sure_outer))
    outer_evidence = _either(np.minimum(sure_outer, 3 * outer - sure_inner))

    times = signals.index.to_numpy()
    found = {
        "AU1": (inner, inner_evidence),
        "AU2": (outer, outer_evidence),
        "AU4": (frown, frown_evidence),
        "AU12": (smile, smile_evidence),
    }
    return {action: Activation(times, *(part.astype(np.float32) for part in parts)) for action, parts in found.items()}


def _squint(signals: pd.DataFrame) -> np.ndarray:
    """Log-odds against rest from eyes narrower than the usual 0.12 eye distances."""
    if not set(both("upper_lid_height", "lower_lid_height")) <= set(signals):
        return np.zeros(len(signals))
    upper, lower = (signals[list(both(f"{lid}_lid_height"))].to_numpy().mean(axis=1) for lid in ("upper", "lower"))
    return np.nan_to_num((0.12 - upper + lower) / 0.05).clip(0, 1.5)


def _either(sides: np.ndarray) -> np.ndarray:
    """Both sides' mean, or one side alone at a discount, since errors of pose push the sides apart."""
    return np.maximum(sides.mean(axis=1), 0.7 * sides.max(axis=1) + 0.3 * sides.min(axis=1).clip(max=0))


def _from_rest(
    signals: pd.DataFrame,
    parts: tuple[str, ...],
    region: Region,
    busy: np.ndarray,
    say: np.ndarray,
    neutral: pd.Series | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Each part's (frames, 2) departure from rest, and the head's from its pose at rest."""
    own = signals[[*both(*parts), "yaw", "pitch"]]
    state = own.to_numpy(float)[:, :-2].reshape(len(own), -1, 2).mean(axis=2)
    rest = at_rest(own, state, region, busy, say) if neutral is None else neutral[own.columns]
    moved = own.to_numpy() - rest.to_numpy(float)
    return moved[:, :-2].reshape(len(own), -1, 2).transpose(1, 0, 2), moved[:, -2:]
