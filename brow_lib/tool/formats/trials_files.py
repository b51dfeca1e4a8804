"""Trials from the files that people have: tables, BIDS events, TextGrids, ELAN tiers, and SRT or WebVTT subtitles."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from brow_lib.core import limits
from brow_lib.core.errors import BrowError, InputError
from brow_lib.io.manifests import open_rows, refuse_faults
from brow_lib.io.tables import to_numbers
from brow_lib.tool.formats.elan import Interval, read_elan
from brow_lib.tool.formats.footers import refuse_footer
from brow_lib.tool.formats.sheets import carried_columns, face_faults, face_numbers
from brow_lib.tool.formats.subtitles import read_subtitles
from brow_lib.tool.formats.textgrids import read_textgrid

Intervals = Sequence[Interval]
NamedTiers = Sequence[tuple[str, Intervals]]  # Praat lets two tiers have one name

_TIER_SUFFIXES = (".eaf", ".textgrid", ".srt", ".vtt")
_ONSETS = ("onset", "start")
_LENGTHS = ("duration", "end", "stop")
_EXPECTED = "the columns onset and duration, or start and end"
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrialRows:
    """Both tables are indexed by line or, where the file is no table, by the trial's number."""

    rows: pd.DataFrame  # `recording` and `face` as text, and `onset` and `duration` in seconds
    carried: pd.DataFrame  # the user's own columns
    window: float | None = None
    on_players_clock: bool = False  # as all are that were made by playing the recording

    def true_seconds(self, onset: float, duration: float, slow_motion: float) -> tuple[float, float]:
        factor = slow_motion if self.on_players_clock else 1
        return onset / factor, self.window or duration / factor


def read_trials(path: Path, tier: str | None = None, window: float | None = None) -> TrialRows:
    """`tier` picks one of a TextGrid or an ELAN file. A `window` is the duration of every trial."""
    if window is not None and not 0 < window < np.inf:
        raise BrowError(f"the window is a number of seconds above 0, not {window:g}")
    if not path.is_file():
        raise InputError(path, "no such file")
    has_tiers = path.suffix.lower() in _TIER_SUFFIXES
    if has_tiers:
        trials = _from_tier(path, tier, window)
    elif tier is not None:
        raise InputError(path, "--tier is for a TextGrid or an ELAN file, and this is a table")
    else:
        trials = _from_table(path, window)
    lengthless = ~(trials.rows["duration"] > 0)
    if window is None and lengthless.any():
        raise InputError(
            path,
            f"{'trial' if has_tiers else 'line'} {lengthless.idxmax()}: its duration is not above 0, as in "
            f"{lengthless.sum()} of {len(lengthless)} trials. Give the seconds for a response with --window",
        )
    return trials


def _from_tier(path: Path, tier: str | None, window: float | None) -> TrialRows:
    limits.check_size(path, path.stat().st_size, limits.XML_BYTES)
    intervals = _chosen(path, _read_tiers(path), tier)
    marked = pd.DataFrame(intervals, columns=["onset", "end", "text"])
    marked.index += 1
    rows = marked.assign(recording="", face="", duration=(marked["end"] - marked["onset"]).round(6))
    return TrialRows(rows, marked[["text"]], window, on_players_clock=True)


def _from_table(path: Path, window: float | None) -> TrialRows:
    table, cells = open_rows(path, _ONSETS, [], _EXPECTED, least=1)
    refuse_footer(path, cells)
    cells = cells.replace("n/a", "")  # BIDS's empty cell
    onset = next((name for name in _ONSETS if name in cells), "")
    length = next((name for name in _LENGTHS if name in cells), "")
    if not length and window is None:
        raise InputError(path, "it has no duration or end column. Add one, or give every trial's with --window")
    rows = cells.reindex(columns=["recording", "face"], fill_value="").assign(onset=to_numbers(path, cells[onset]))
    rows["duration"] = to_numbers(path, cells[length]) if length else np.nan
    if length != "duration":
        rows["duration"] = (rows["duration"] - rows["onset"]).round(6)
    ours = ["recording", "face", onset, length]
    rows["face"] = face_numbers(rows["face"])
    if all(face_faults(face) for face in set(rows["face"]) - {""}):  # it names stimuli, such as pictures of faces
        rows["face"] = ""
        ours.remove("face")
    is_untimed = rows["onset"].isna()
    if is_untimed.all():
        raise InputError(path, f"no row has a time under {onset}")
    if is_untimed.any():
        lines = ", ".join(map(str, rows.index[is_untimed][:10]))
        _log.warning("%s: %d rows have no %s, and are no trials: line %s", path, is_untimed.sum(), onset, lines)
    rows = rows[~is_untimed]
    faults = []
    for row in rows.itertuples():
        faults += [f"line {row.Index}: {cause}" for cause in face_faults(row.face)]
        if "recording" in cells and not row.recording:
            faults.append(f"line {row.Index}: no recording")
        if row.duration < 0:
            faults.append(f"line {row.Index}: it ends before it starts")
    refuse_faults(path, faults)
    return TrialRows(rows, carried_columns(cells, table, ours), window)


def _chosen(path: Path, tiers: NamedTiers, tier: str | None) -> Intervals:
    filled = [(name, intervals) for name, intervals in tiers if intervals]
    if not filled:
        raise InputError(path, "it holds no interval with which to make a trial")
    names = [name for name, _ in filled]
    if tier in names:
        meant = [name for name in names if name == tier]
    else:
        meant = [name for name in names if tier is None or name.casefold() == tier.casefold()]
    if len(meant) == 1:
        return dict(filled)[meant[0]]
    if len(set(meant)) == 1:
        raise InputError(
            path, f"{len(meant)} tiers are named {meant[0]!r}. Rename one in Praat, and name one with --tier"
        )
    trouble = "it has several tiers" if meant else f"it has no tier {tier!r} with anything on it"
    raise InputError(path, f"{trouble}. Name one with --tier: {', '.join(names)}")


def _read_tiers(path: Path) -> NamedTiers:
    suffix = path.suffix.lower()
    if suffix == ".eaf":
        file = read_elan(path)
        return [(name, file.intervals(name)) for name in file.tiers]
    if suffix == ".textgrid":
        return read_textgrid(path)
    return [("subtitles", read_subtitles(path))]
