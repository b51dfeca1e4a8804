"""Section 2.2.1: setting aside the clips that the paper would not have used."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from brow_lib.core.points import both
from brow_lib.core.pose import undo_pose
from brow_lib.core.tracks import Track, gaps
from brow_lib.papers.cohn2004.radius import radius_of
from brow_lib.papers.cohn2004.settings import OUR_READING, SmileSettings


def viewing_conditions(clips: pd.DataFrame, tracks: Mapping[str, Track]) -> pd.DataFrame:
    """What `screen` goes by.

    Parameters
    ----------
    clips : DataFrame
        With `recording` and `subject`. Give all of a person's clips, which show their usual mouth width.
    tracks : mapping of str to Track
        By recording.

    Returns
    -------
    DataFrame
        The clips that have a track, with whether each is `covered`, its `head_angle` and `head_range` in degrees,
        and its `start_width`: the first frame's mouth width over the median of that person's.
    """
    rows = []
    for name, track in tracks.items():
        frontal = undo_pose(track[track.tracked])
        right, left = (frontal.points[0, track.names.index(corner)] for corner in both("lip_corner"))
        angles = frontal.angles[:, :2]
        head = np.abs(np.median(angles, axis=0)).max(), np.ptp(angles, axis=0).max()
        rows.append((name, bool(gaps(track)), *head, np.linalg.norm(left - right)))
    viewed = clips.merge(pd.DataFrame(rows, columns=["recording", "covered", "head_angle", "head_range", "width"]))
    width = viewed.pop("width")
    return viewed.assign(start_width=width / width.groupby(viewed["subject"]).transform("median"))


def screen(viewed: pd.DataFrame, settings: SmileSettings = OUR_READING) -> pd.DataFrame:
    """Which clips are not "free of occlusion", with "minimal" out-of-plane motion, or do not start at rest.

    Parameters
    ----------
    viewed : DataFrame
        From `viewing_conditions`.
    settings : SmileSettings

    Returns
    -------
    DataFrame
        Those clips, with whether each is `turned` or begins `mid_smile`, and whether it is `usable`.
    """
    turned = (viewed["head_angle"] > settings.most_head_angle) | (viewed["head_range"] > settings.most_head_range)
    mid_smile = viewed["start_width"] > settings.most_start_width
    return viewed.assign(turned=turned, mid_smile=mid_smile, usable=~(viewed["covered"] | turned | mid_smile))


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
    frames, stretches = round(seconds * OUR_READING.frame_rate) + 1, {}
    for name, track in tracks.items():
        times, radius = radius_of(track)
        if len(times) >= frames:
            spans = np.ptp(sliding_window_view(radius, frames), axis=1)
            if spans.min() < most_movement:
                start = times[spans.argmin()]
                stretches[name] = track.between(start, start + seconds)
    return stretches
