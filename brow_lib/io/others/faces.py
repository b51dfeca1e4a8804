"""What a table's rows say of their faces, whichever program wrote them."""

from dataclasses import dataclass, field

import numpy as np

from brow_lib.core.tracks import Source


@dataclass(frozen=True)
class Faces:
    """Each array has an entry for every row of the table."""

    source: Source
    seen: np.ndarray
    boxes: np.ndarray | None  # the face's centre and its width, in any one unit
    names: tuple[str, ...]
    points: np.ndarray  # (rows, names, 2), or 3 with depth
    signals: dict[str, np.ndarray] = field(default_factory=dict)
