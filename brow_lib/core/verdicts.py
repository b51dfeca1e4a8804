"""What a model says of a recording or an event."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit

LABELS = ("posed", "spontaneous")
UNDETERMINED = "undetermined"
SURE = 0.7  # the probability that a verdict needs; on PEDFE over four in five are then right
_SUREST = 1e-9  # keeps log-odds finite
UNSURE = f"the probability is between {1 - SURE:.1f} and {SURE:.1f}"
MOSTLY_UNJUDGED = "most of its movements got no verdict"


def verdicts_from(score: np.ndarray | pd.Series) -> np.ndarray:
    """Spontaneous above 0, posed below, and undetermined at 0 or NaN."""
    return np.select([score > 0, score < 0], LABELS[::-1], UNDETERMINED)


@dataclass(frozen=True)
class Verdict:
    p_spontaneous: float  # NaN where the model knows nothing
    reason: str = ""  # why there is no verdict; empty where there is one
    model: str = ""
    drivers: list[tuple[str, float]] = field(default_factory=list)  # measures, and their push in log-odds
    is_from_training: bool = False  # whether the model learned from this very movement

    @classmethod
    def from_log_odds(cls, log_odds: float | np.floating, model: str) -> Self:
        probability = float(expit(log_odds))
        return cls(probability, UNSURE if 1 - SURE < probability < SURE else "", model)

    @property
    def label(self) -> str:
        return UNDETERMINED if self.reason else LABELS[self.p_spontaneous > 0.5]


def pooled(verdicts: Sequence[Verdict], weights: np.ndarray) -> Verdict:
    """The weighted mean of the parts' log-odds. There is none if most parts have none, and likewise for the verdict."""
    probability = np.array([verdict.p_spontaneous for verdict in verdicts])
    known = np.isfinite(probability)
    if known.mean() < 0.5:
        return verdicts[int(np.where(known, -np.inf, weights).argmax())]
    if len(verdicts) == 1:
        return verdicts[0]
    log_odds = logit(probability[known].clip(_SUREST, 1 - _SUREST))
    whole = Verdict.from_log_odds(np.average(log_odds, weights=weights[known]), verdicts[0].model)
    labels = [verdict.label for verdict in verdicts]
    if not whole.reason and (labels.count(UNDETERMINED) > len(labels) / 2 or whole.label not in labels):
        return replace(whole, reason=MOSTLY_UNJUDGED)
    return whole
