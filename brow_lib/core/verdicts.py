"""What a model says of a recording or an event."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

LABELS = ("posed", "spontaneous")
UNDETERMINED = "undetermined"


def verdicts_from(score: np.ndarray | pd.Series) -> np.ndarray:
    """Spontaneous above 0, posed below, and undetermined at 0 or NaN."""
    return np.select([score > 0, score < 0], LABELS[::-1], UNDETERMINED)


@dataclass(frozen=True)
class Verdict:
    p_spontaneous: float
    reason: str = ""  # why there is no verdict; empty where there is one
    model: str = ""
    drivers: list[tuple[str, float]] = field(default_factory=list)  # measures, and their push in log-odds

    @property
    def label(self) -> str:
        return UNDETERMINED if self.reason else LABELS[self.p_spontaneous > 0.5]
