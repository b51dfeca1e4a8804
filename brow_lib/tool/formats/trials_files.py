"""Trials from the files that people have: tables, BIDS events, TextGrids, ELAN tiers, and SRT or WebVTT subtitles."""

import html
import io
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from brow_lib.core import limits
from brow_lib.core.errors import BrowError, InputError
from brow_lib.io.manifests import open_rows, refuse_faults
from brow_lib.io.tables import decode_text, to_numbers
from brow_lib.tool.formats.elan import read_elan
from brow_lib.tool.formats.sheets import carried_columns, face_faults, face_numbers

Intervals = Sequence[tuple[float, float, str]]  # start and end in seconds, and text

_ONSETS, _LENGTHS = ("onset", "start"), ("duration", "end", "stop")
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
    if reader := _TIER_READERS.get(path.suffix.lower()):
        limits.check_size(path, path.stat().st_size, limits.XML_BYTES)
        marked = pd.DataFrame(_chosen(path, reader(path), tier), columns=["onset", "end", "text"])
        marked.index += 1
        rows = marked.assign(recording="", face="", duration=(marked["end"] - marked["onset"]).round(6))
        trials = TrialRows(rows, marked[["text"]], window, on_players_clock=True)
    elif tier is not None:
        raise InputError(path, "--tier is for a TextGrid or an ELAN file, and this is a table")
    else:
        trials = TrialRows(*_from_table(path, window is not None), window)
    if window is None and (lengthless := ~(trials.rows["duration"] > 0)).any():
        raise InputError(
            path,
            f"{'trial' if reader else 'line'} {lengthless.idxmax()}: its duration is not above 0, as in "
            f"{lengthless.sum()} of {len(lengthless)} trials. Give the seconds for a response with --window",
        )
    return trials


def _from_table(path: Path, has_window: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    table, cells = open_rows(path, _ONSETS, [], _EXPECTED, least=1)
    cells = cells.replace("n/a", "")  # BIDS's empty cell
    onset, length = (next((name for name in names if name in cells), "") for names in (_ONSETS, _LENGTHS))
    if not length and not has_window:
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
    if (is_untimed := rows["onset"].isna()).all():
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
    return rows, carried_columns(cells, table, ours)


def _chosen(path: Path, tiers: Mapping[str, Intervals], tier: str | None) -> Intervals:
    filled = [name for name in tiers if tiers[name]]
    if not filled:
        raise InputError(path, "it holds no interval with which to make a trial")
    meant = [name for name in filled if tier is None or name.casefold() == tier.casefold()]
    if tier in filled or len(meant) == 1:
        return tiers[tier if tier in filled else meant[0]]
    trouble = "it has several tiers" if meant else f"it has no tier {tier!r} with anything on it"
    raise InputError(path, f"{trouble}. Name one with --tier: {', '.join(filled)}")


def _elan_tiers(path: Path) -> dict[str, Intervals]:
    tiers = read_elan(path).tiers
    return {name: [(start / 1000, end / 1000, text.strip()) for start, end, text in tiers[name]] for name in tiers}


def _textgrid_tiers(path: Path) -> dict[str, Intervals]:
    """Intervals without text are the pauses. A point has no duration."""
    from praatio.utilities.errors import PraatioException
    from praatio.utilities.textgrid_io import parseTextgridStr

    try:
        tiers = parseTextgridStr(decode_text(path.read_bytes())[0], includeEmptyIntervals=False)["tiers"]
        return {
            tier["name"]: [(float(each[0]), float(each[-2]), each[-1].strip()) for each in tier["entries"]]
            for tier in tiers
        }
    except (PraatioException, LookupError, ValueError, TypeError, AttributeError) as error:
        raise InputError(path, "not a TextGrid that can be read. Save it in Praat as a text file") from error


def _subtitles(path: Path) -> dict[str, Intervals]:
    import webvtt

    text = io.StringIO("\n".join(map(str.strip, decode_text(path.read_bytes())[0].strip().splitlines())))
    try:
        cues = webvtt.WebVTT.from_buffer(text, format=path.suffix.lower().removeprefix("."))
    except (webvtt.errors.MalformedFileError, webvtt.errors.MalformedCaptionError) as error:
        raise InputError(path, f"not subtitles that can be read: {error}") from error
    return {
        "subtitles": [
            (_seconds(cue.start), _seconds(cue.end), " ".join(html.unescape(cue.text).split())) for cue in cues.captions
        ]
    }


def _seconds(timestamp: str) -> float:
    return pd.Timedelta(timestamp).total_seconds()


_TIER_READERS = {".eaf": _elan_tiers, ".textgrid": _textgrid_tiers, ".srt": _subtitles, ".vtt": _subtitles}
