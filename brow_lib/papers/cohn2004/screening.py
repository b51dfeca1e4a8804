"""Section 2.2.1: setting aside the clips that the paper would not have used."""

import numpy as np
import pandas as pd

from brow_lib.core.points import both
from brow_lib.core.pose import undo_pose
from brow_lib.core.timeline import gaps
from brow_lib.core.tracks import Track

# The rules for setting a clip aside, fixed before any result was seen.
_TURNED = 30.0  # degrees of yaw or pitch from the camera, in the median
_TURNING = 15.0  # degrees of yaw or pitch within the clip
_MID_SMILE = 1.08  # the first frame's mouth width over the person's usual first-frame width


def screen(clips: pd.DataFrame, tracks: dict[str, Track]) -> pd.DataFrame:
    """Which clips are not "free of occlusion", with "minimal" out-of-plane motion, or do not start at rest.

    Parameters
    ----------
    clips : DataFrame
        With `recording` and `subject`. Give all of a person's clips, which show their usual mouth width.
    tracks : dict of str to Track
        By recording.

    Returns
    -------
    DataFrame
        The clips that have a track, with whether each is `covered`, `turned` or begins `mid_smile`.
    """
    rows = []
    for name, track in tracks.items():
        frontal = undo_pose(track[track.tracked])
        right, left = (frontal.points[0, track.names.index(corner)] for corner in both("lip_corner"))
        angles = frontal.angles[:, :2]
        turned = np.abs(np.median(angles, axis=0)).max() > _TURNED or np.ptp(angles, axis=0).max() > _TURNING
        rows.append((name, bool(gaps(track)), turned, np.linalg.norm(left - right)))
    screened = clips.merge(pd.DataFrame(rows, columns=["recording", "covered", "turned", "width"]))
    width = screened.pop("width")
    usual_width = width.groupby(screened["subject"]).transform("median")
    return screened.assign(mid_smile=width > _MID_SMILE * usual_width)
