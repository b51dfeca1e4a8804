"""What a user can say about how recordings are read."""

import math
from dataclasses import dataclass
from pathlib import Path

from brow_lib.core.errors import BrowError

TRACKERS = ("flow", "particles", "cylinder")
DETECTORS = ("mesh", "gabor")


@dataclass(frozen=True)
class TrackSettings:
    fps: float | None = None  # used only by inputs that hold no times of their own
    start: float | None = None  # seconds
    end: float | None = None
    face: int | None = None  # from 1 at the left of the file's own picture; by default the `main_face`
    tracker: str = "flow"
    detector: str = "mesh"
    init: Path | None = None  # a points CSV whose first row places the ten points
    mirrored: bool = False  # the picture is a mirror image, as many selfies are, and is turned back
    slow_motion: float = 1.0  # how many times slower than life it plays; every time in seconds is then a true one

    def __post_init__(self) -> None:
        if self.init is not None:
            object.__setattr__(self, "init", Path(self.init).absolute())  # a cluster's workers start elsewhere
        if self.fps is not None and not 0 < self.fps <= 10_000:
            raise BrowError(f"the frame rate must be above 0 and at most 10,000, not {self.fps:g}")
        if not 0.01 <= self.slow_motion <= 1000:
            raise BrowError(f"slow motion is a factor from 0.01 to 1,000, such as 8, not {self.slow_motion:g}")
        if any(time is not None and not 0 <= time < math.inf for time in (self.start, self.end)):
            raise BrowError("start and end are seconds from the beginning, so 0 or more")
        if self.end is not None and self.end <= (self.start or 0):
            raise BrowError(f"the end ({self.end:g} s) must come after the start ({self.start or 0:g} s)")
        if self.face is not None and self.face < 1:
            raise BrowError("faces are numbered from 1")
        for kind, name, known in (
            ("tracker", self.tracker, TRACKERS),
            ("detector", self.detector, DETECTORS),
        ):
            if name not in known:
                raise BrowError(f"there is no {kind} {name!r}; choose from {', '.join(known)}")

    @property
    def span(self) -> tuple[float, float]:
        """The range in seconds, which is endless where no start or end is given."""
        return -math.inf if self.start is None else self.start, math.inf if self.end is None else self.end
