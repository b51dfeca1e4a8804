"""Whether a parameter tells the classes apart only because the head turns, which three points cannot wholly undo."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from brow_lib.core.phases import MARK_COLUMNS
from brow_lib.core.pose import undo_pose
from brow_lib.core.tracks import Track, longest_stretch
from brow_lib.learn.intervals import estimate
from brow_lib.learn.validation import auc
from brow_lib.papers.valstar2006.parameters import describe_segments
from brow_lib.papers.valstar2006.settings import OUR_READING, BrowSettings


def describe_head(
    segments: pd.DataFrame, tracks: Mapping[str, Track], settings: BrowSettings = OUR_READING
) -> pd.DataFrame:
    """Each segment's parameters with the head's yaw in place of every point's x, and its pitch in place of y."""
    described = []
    for name, rows in segments.groupby("recording"):
        yaw_and_pitch = undo_pose(tracks[name]).angles[:, None, :2]
        times, angles = longest_stretch(tracks[name], yaw_and_pitch.repeat(4, axis=1), settings.frame_rate)
        described.append(describe_segments(rows[list(MARK_COLUMNS)], times, angles, settings))
    return pd.concat(described).reindex(segments.index)


def against_head(segments: pd.DataFrame, of_head: pd.DataFrame, parameter: str) -> dict[str, float]:
    """How closely a parameter follows the same one of the head, and how well it separates the classes without that.

    Returns
    -------
    dict
        `r` with the head's, and the AUC of the `parameter`, of the `head`'s, and of the `remainder` after a linear fit,
        each with its interval. All three are signed so that the parameter's own is at least 0.5.
    """
    own, head = segments[parameter].astype(float), of_head.loc[segments.index, parameter].astype(float)
    fitted = np.polyval(np.polyfit(head, own, 1), head) if head.std() > 0 else 0 * head
    rows = segments[["subject", "label"]].assign(parameter=own, head=fitted, remainder=own - fitted)
    if auc(rows, "parameter") < 0.5:
        rows[["parameter", "head", "remainder"]] *= -1
    figures = {"r": own.corr(head)}
    for name in ("parameter", "head", "remainder"):
        scored = rows.assign(p_spontaneous=rows[name])
        figures |= estimate(scored, auc, is_cross_validated=False).as_share(f"auc_{name}")
    return figures
