"""Our detector's segments for a whole corpus, as the table that the papers' notebooks read."""

from collections.abc import Mapping

import pandas as pd

from brow_lib.core.tracks import Track
from brow_lib.tool.actions.catalogue import CORE_ACTIONS
from brow_lib.tool.actions.measuring import measure

_COLUMNS = ["recording", "event", "action", "phase", "start", "end", "cut_off"]


def corpus_segments(tracks: Mapping[str, Track]) -> pd.DataFrame:
    """A row for each phase of each AU1, AU2, AU4 and AU12, with times in seconds.

    Parameters
    ----------
    tracks : mapping of str to Track
        By recording. Each is measured alone.
    """
    tables = []
    for name, track in tracks.items():
        segments = measure(track).segments
        tables.append(segments[segments["action"].isin(CORE_ACTIONS)].assign(recording=name))
    return pd.concat(tables, ignore_index=True)[_COLUMNS].round(4)
