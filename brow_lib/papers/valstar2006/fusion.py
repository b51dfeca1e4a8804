"""From the segments' probabilities to one verdict for a clip: equation 16."""

import numpy as np
import pandas as pd

from brow_lib.core.verdicts import verdicts_from


def weighted_sum(probabilities: np.ndarray | pd.Series) -> float:
    """Gamma of equation 16: each segment's class (+1 spontaneous, -1 posed) times its confidence |2P - 1|."""
    return float(np.sum(2 * probabilities - 1))


def plain_vote(probabilities: np.ndarray | pd.Series) -> float:
    """Gamma without the confidences."""
    return float(np.sum(np.sign(probabilities - 0.5)))


def fuse(clips: pd.DataFrame, segments: pd.DataFrame, probabilities: pd.Series) -> pd.DataFrame:
    """`clips` with `gamma`, its `verdict` and the plain `vote`. No segment, or a sum of 0, is undetermined."""
    by_clip = probabilities.groupby(segments["recording"])
    gamma, votes = (clips["recording"].map(by_clip.agg(rule)).astype(float) for rule in (weighted_sum, plain_vote))
    return clips.assign(gamma=gamma, verdict=verdicts_from(gamma), vote=verdicts_from(votes))
