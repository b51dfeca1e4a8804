"""How far two coders agree, or a coder and the program: by events, by frames, and on the boundaries."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from brow_lib.core.errors import BrowError, InputError
from brow_lib.io.inputs import natural_order
from brow_lib.io.outputs import OutputFolder
from brow_lib.io.tables import write_table
from brow_lib.study.codings import Coded, plain_name, read_coded, stem_of_name

PathLike = str | os.PathLike[str]
_RATE = 30.0  # frames a second, where neither side knows the recording's
_ROUNDING = 0.0005  # seconds; times are kept in milliseconds, so a frame's own may lie this far before its mark
_BOUNDS = ["start_a", "end_a", "start_b", "end_b"]
_FRAME_COUNTS = ["frames", "frames_a", "frames_b", "frames_both"]
_log = logging.getLogger(__name__)


def agree(
    a: PathLike, b: PathLike, output: PathLike | None = None, *, fps: float | None = None, duration: float | None = None
) -> pd.DataFrame:
    """Compare two sets of marks, on the recordings, times and actions that both cover.

    Parameters
    ----------
    a, b
        Each is an output folder, a second coder's folder in it, an ELAN file, a folder of those, or a table of
        `recording`, `action`, `start` and `end` in seconds. `a` is the reference for precision and recall.
    output
        The folder for agreement.csv and matches.csv. Without it, nothing is written.
    fps
        Frames a second at which kappa is counted. By default the recording's own, or else 30.
    duration
        The length in seconds of recordings whose length neither side tells. By default they end with their last mark.

    Returns
    -------
    DataFrame
        A row for each action that either has marked; docs/agreement.md describes the columns.
    """
    if any(value is not None and not 0 < value < np.inf for value in (fps, duration)):
        raise BrowError("the frame rate and the duration must be above 0")
    paths = [Path(path).expanduser().absolute() for path in (a, b)]
    pairs = _paired(read_coded(paths[0]), read_coded(paths[1]), *paths)
    if duration is None and (endless := sum(min(one.span[1], other.span[1]) == np.inf for one, other in pairs)):
        _log.warning(
            "%d recordings are taken to end with their last mark, which lowers kappa: give --duration", endless
        )
    actions = sorted({event.action for pair in pairs for coded in pair for event in coded.events})
    compared = [action for pair in pairs for action in _compare(*pair, fps, duration, actions)]
    if not any(len(matches) for matches, _ in compared):
        raise BrowError("neither has an event in the times and actions that both cover")
    matches = pd.concat([matches for matches, _ in compared if len(matches)], ignore_index=True)
    table = _summarise(matches, pd.DataFrame([counts for _, counts in compared]))
    if unshared := set(actions) - set(table["action"]):
        _log.warning("not open to both, and so left out: %s", ", ".join(sorted(unshared)))
    if output is not None:
        folder = OutputFolder(Path(output))
        owner = folder.owner_for("agree", *paths)
        folder.require(("agreement.csv", "matches.csv"), owner)
        with folder.staging("agreement") as stage:
            write_table(table.round(4), stage / "agreement.csv")
            write_table(matches.round(3), stage / "matches.csv")
            folder.publish(stage, owner)
        folder.report_left()
    return table


def match_events(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Pair (start, end) rows that overlap, one to one: as many as can be, and then those that overlap longest.

    Gives a row for each pair and for each event left alone: its start and end in `a`, and in `b`, or NaN.
    """
    spans, is_b = np.vstack([a, b]), np.arange(len(a) + len(b)) >= len(a)
    order = np.argsort(spans[:, 0], kind="stable")
    apart = spans[order[1:], 0] > np.maximum.accumulate(spans[order, 1])[:-1]
    rows, nothing = [], (np.nan, np.nan)
    for group in np.split(order, np.flatnonzero(apart) + 1):
        ones, others = spans[group[~is_b[group]]], spans[group[is_b[group]]]
        overlap = np.minimum(ones[:, 1:], others[:, 1]) - np.maximum(ones[:, :1], others[:, 0])
        meet = (ones[:, :1] < others[:, 1]) & (others[:, 0] < ones[:, 1:]) | (ones[:, :1] == others[:, 0])
        worth = meet * (1 + overlap / (1 + overlap[meet].sum()))
        paired = {
            one: other for one, other in zip(*linear_sum_assignment(worth, True), strict=True) if meet[one, other]
        }
        rows += [(*span, *(others[paired[one]] if one in paired else nothing)) for one, span in enumerate(ones)]
        rows += [(*nothing, *span) for other, span in enumerate(others) if other not in paired.values()]
    return np.reshape(rows, (-1, 4))


def cohens_kappa(frames: pd.Series, a: pd.Series, b: pd.Series, both: pd.Series) -> pd.Series:
    """From the number of frames, and of those that each and both have marked."""
    observed = 1 - (a + b - 2 * both) / frames
    by_chance = (a / frames) * (b / frames) + (1 - a / frames) * (1 - b / frames)
    return (observed - by_chance) / (1 - by_chance)


def _paired(a: list[Coded], b: list[Coded], path_a: Path, path_b: Path) -> list[tuple[Coded, Coded]]:
    """The faces that both have coded: known by name, or else by content or by the names of their files."""
    pairs: list[tuple[Coded, Coded]] = []
    left_a, left_b = dict(enumerate(a)), dict(enumerate(b))
    for keys in (lambda coded: {coded.name}, lambda coded: {coded.content} - {None}, _file_names):
        known: dict[object, list[int]] = {}
        for place, other in left_b.items():
            for key in keys(other):
                known.setdefault(key, []).append(place)
        found = {
            (first, second)
            for first, one in left_a.items()
            for key in keys(one)
            for second in known.get(key, ())
            if None in (one.face, b[second].face) or one.face == b[second].face
        }
        for first, second in sorted(found):
            if first not in left_a or second not in left_b:
                raise InputError(
                    path_b if first in left_a else path_a,
                    f"{(b[second] if first in left_a else a[first]).name} could be several faces or recordings of "
                    "the other. Give a face column, and the names that recordings.csv has",
                )
            pairs.append((left_a.pop(first), left_b.pop(second)))
    if not pairs and len(a) == len(b) == 1 and _could_be_one(a[0], b[0]):
        return [(a[0], b[0])]
    if not pairs:
        raise BrowError(f"no recording is in both: {path_a.name} has {_listed(a)}, and {path_b.name} has {_listed(b)}")
    for path, left in ((path_a, left_a), (path_b, left_b)):
        if left:
            _log.warning("only in %s, and so left out: %s", path.name, _listed(list(left.values())))
    return pairs


def _file_names(coded: Coded) -> set[str]:
    return {plain_name(coded.name), stem_of_name(coded.name), *coded.aliases}


def _could_be_one(a: Coded, b: Coded) -> bool:
    differ = (one and other and one != other for one, other in ((a.content, b.content), (a.face, b.face)))
    return not (a.is_named and b.is_named) and not any(differ)


def _listed(coded: list[Coded]) -> str:
    names = [f"{one.name} (face {one.face})" if (one.face or 1) > 1 else one.name for one in coded]
    return ", ".join(names[:5]) + f" and {len(names) - 5} more" * (len(names) > 5) or "none"


def _compare(
    a: Coded, b: Coded, fps: float | None, duration: float | None, actions: list[str]
) -> Iterator[tuple[pd.DataFrame, dict[str, object]]]:
    """For each action that both could mark, its matches and its counts of frames."""
    events = [*a.events, *b.events]
    first, last = max(a.span[0], b.span[0]), min(a.span[1], b.span[1])
    if last == np.inf:
        last = duration or max((event.end for event in events), default=first)
    if outside := sum(event.end < first or event.start > last for event in events):
        _log.warning("%s: %d marks lie outside %.1f to %.1f s, the time that both cover", a.name, outside, first, last)
    step = 1 / fps if fps else a.step or b.step or 1 / _RATE

    def frames_in(spans: np.ndarray) -> int:
        """A mark holds the frames from its start up to, but not at, its end."""
        starts, stops = np.ceil((spans[np.argsort(spans[:, 0])] - first - _ROUNDING) / step).T
        covered = np.append(0, np.maximum.accumulate(stops)[:-1]) if len(stops) else stops
        return int((stops - np.maximum(starts, covered)).clip(0).sum())

    for action in actions:
        if any(coded.actions is not None and action not in coded.actions for coded in (a, b)):
            continue
        ones, others = (_spans_of(coded, action, first, last) for coded in (a, b))
        matches = pd.DataFrame(match_events(ones, others), columns=_BOUNDS)
        named = {"recording": a.name if a.is_named else b.name, "face": a.face or b.face or 1, "action": action}
        each = frames_in(ones), frames_in(others)
        counts = frames_in(np.array([[first, last]])), *each, sum(each) - frames_in(np.vstack([ones, others]))
        yield matches.assign(**named)[[*named, *_BOUNDS]], named | dict(zip(_FRAME_COUNTS, counts, strict=True))


def _spans_of(coded: Coded, action: str, first: float, last: float) -> np.ndarray:
    spans = np.reshape([(event.start, event.end) for event in coded.events if event.action == action], (-1, 2))
    return spans[(spans[:, 1] >= first) & (spans[:, 0] <= last)].clip(first, last)


def _summarise(matches: pd.DataFrame, counts: pd.DataFrame) -> pd.DataFrame:
    late = pd.DataFrame({bound: matches[f"{bound}_b"] - matches[f"{bound}_a"] for bound in ("start", "end")})
    frames = counts.groupby("action")[_FRAME_COUNTS].sum()
    found = matches.assign(matched=late["start"]).groupby("action").count()
    in_a, in_b, matched = found["start_a"], found["start_b"], found["matched"]
    table = pd.DataFrame(
        {
            "recordings": counts.groupby("action").size(),
            "events_a": in_a,
            "events_b": in_b,
            "matched": matched,
            "precision": matched / in_b,
            "recall": matched / in_a,
            "f1": 2 * matched / (in_a + in_b),
            "kappa": cohens_kappa(*(frames[name] for name in _FRAME_COUNTS)),
        },
        found.index,
    )
    errors = late.abs().groupby(matches["action"]).mean().add_suffix("_error")
    biases = late.groupby(matches["action"]).mean().add_suffix("_bias")
    table = table.join([errors, biases, frames])
    return table.loc[sorted(table.index, key=lambda action: natural_order(Path(action)))].reset_index()
