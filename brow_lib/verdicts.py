"""What a model says of a recording or an event."""

from dataclasses import dataclass, field

LABELS = ("posed", "spontaneous")
UNDETERMINED = "undetermined"


@dataclass(frozen=True)
class Verdict:
    p_spontaneous: float
    reason: str = ""  # why there is no verdict; empty where there is one
    model: str = ""
    drivers: list[tuple[str, float]] = field(default_factory=list)  # measures, and their push in log-odds

    @property
    def label(self) -> str:
        return UNDETERMINED if self.reason else LABELS[self.p_spontaneous > 0.5]
