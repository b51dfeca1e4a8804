"""Section 2.2.1: setting aside the clips that the paper would not have used."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from brow_lib.core.points import both
from brow_lib.core.pose import undo_pose
from brow_lib.core.tracks import Track, gaps
from brow_lib.papers.cohn2004.radius import SMILE_RATE, radius_of

# The rules for setting a clip aside, fixed before any result was seen.
_MAX_HEAD_ANGLE = 30.0  # degrees of yaw or pitch from the camera, in the median
_MAX_HEAD_RANGE = 15.0  # degrees of yaw or pitch within the clip
_MAX_START_WIDTH = 1.08  # the first frame's mouth width over the person's usual first-frame width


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
        turned = (
            np.abs(np.median(angles, axis=0)).max() > _MAX_HEAD_ANGLE or np.ptp(angles, axis=0).max() > _MAX_HEAD_RANGE
        )
        rows.append((name, bool(gaps(track)), turned, np.linalg.norm(left - right)))
    screened = clips.merge(pd.DataFrame(rows, columns=["recording", "covered", "turned", "width"]))
    width = screened.pop("width")
    usual_width = width.groupby(screened["subject"]).transform("median")
    return screened.assign(mid_smile=width > _MAX_START_WIDTH * usual_width)


def still_stretches(tracks: Mapping[str, Track], seconds: float, most_movement: float) -> dict[str, Track]:
    """The stretch of each track in which the lip corner moves least, as a resting face to plant smiles in.

    Parameters
    ----------
    tracks : mapping of str to Track
        By recording.
    seconds : float
        The stretch's length.
    most_movement : float
        Mouth widths. A track is left out if its radius spans this much even there.

    Returns
    -------
    dict of str to Track
    """
    frames, stretches = round(seconds * SMILE_RATE) + 1, {}
    for name, track in tracks.items():
        times, radius = radius_of(track)
        if len(times) >= frames:
            spans = np.ptp(sliding_window_view(radius, frames), axis=1)
            if spans.min() < most_movement:
                start = times[spans.argmin()]
                stretches[name] = track.between(start, start + seconds)
    return stretches
