"""What measured the faces of a comparison: whether they can be compared at all, in what unit, and how reliably."""

from itertools import combinations

import numpy as np
import pandas as pd

from brow_lib.core.errors import BrowError
from brow_lib.core.tracks import Source
from brow_lib.tool.actions.catalogue import action_of
from brow_lib.tool.actions.fitted import measured_icc
from brow_lib.tool.actions.intensities import SCALES
from brow_lib.tool.compare.observations import Observations, parts_of

_MAX_IMBALANCE = 0.25  # the share of a group's faces that would need another source to match the other group
_ADVICE = "Analyse all recordings from one kind of input"


def check_sources(observed: Observations) -> None:
    """Programs differ from each other far more than conditions do."""
    scales = {SCALES[source].program if source in SCALES else "points" for source in _sources(observed)}
    if len(scales) > 1:
        raise BrowError(f"the faces were measured on different scales: {', '.join(sorted(scales))}. {_ADVICE}")
    faces = observed.watched.drop_duplicates(["place", "group"])
    sources = np.array(_sources(observed))[faces["place"]]
    shares = pd.crosstab(sources, faces["group"].to_numpy(), normalize="columns")
    for one, other in combinations(observed.groups, 2):
        if (shares[one] - shares[other]).abs().sum() / 2 > _MAX_IMBALANCE:
            raise BrowError(
                f"the source follows the group: {one} is mostly from {shares[one].idxmax()} ({shares[one].max():.0%}), "
                f"which gives {shares[other][shares[one].idxmax()]:.0%} of {other}. {_ADVICE}"
            )


def unit_of(action: str, observed: Observations) -> str:
    scale = SCALES.get(_sources(observed)[0])
    return scale.unit if scale else action_of(parts_of(action)[0]).unit


def reliability_of(action: str, measure: str, observed: Observations) -> float:
    """It was measured on the default tracker, and says nothing of another, or of another program."""
    if set(_sources(observed)) != {Source.FLOW}:
        return np.nan
    return float(np.min([measured_icc(code, measure) for code in parts_of(action)]))


def _sources(observed: Observations) -> list[str]:
    return [results.row["source"] or Source.UNKNOWN for _, results in observed.faces]
