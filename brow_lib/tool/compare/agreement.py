"""`agree`: how far two coders agree, or a coder and the program, within the time that people have checked."""

import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.spans import Span, common_spans, seconds_in
from brow_lib.io.files import natural_order
from brow_lib.io.tables import write_table
from brow_lib.learn.intervals import jackknife_margin
from brow_lib.tool.actions.agreement import COUNTS, cohens_kappa, compare_marks, event_f1, icc
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.checked import own_codes
from brow_lib.tool.compare.agreement_inputs import (
    THROUGHOUT,
    Coded,
    codes_of_study,
    plain_name,
    read_coded,
    stem_of_name,
)
from brow_lib.tool.events import Event
from brow_lib.tool.formats.outputs import OutputFolder
from brow_lib.tool.study.coding import ENDLESS

PathLike = str | os.PathLike[str]
_RATE = 30.0  # frames a second, where neither side knows the recording's
_UNKNOWN_END = ENDLESS / 1000  # as `ENDLESS` is on any clock
_MATCH_COLUMNS = ["recording", "face", "action", "start_a", "end_a", "start_b", "end_b", "intensity_a", "intensity_b"]
_HOW_TO_CHECK = "A coder says what they have looked through with K in `brow review`, or on ELAN's `checked` tier"
_log = logging.getLogger(__name__)


def agree(
    a: PathLike,
    b: PathLike,
    output: PathLike | None = None,
    *,
    fps: float | None = None,
    duration: float | None = None,
    codes: str | Iterable[str] = (),
) -> pd.DataFrame:
    """Compare two sets of marks, within the time that each side's coder has checked.

    Parameters
    ----------
    a, b
        Each is an output folder, a second coder's folder in it, an ELAN file, a folder of those, ELAN's or BORIS's
        text export, or a table of `recording`, `action`, `start` and `end`.
        `a` is the reference for precision and recall.
    output
        The folder for agreement.csv and matches.csv. Without it, nothing is written.
    fps
        Frames a second at which kappa is counted. By default the recording's own, or else 30.
    duration
        The length in seconds of recordings whose length neither side tells. By default they end with their last mark.
    codes
        Names of your own, whose tiers or rows are compared too.

    Returns
    -------
    DataFrame
        A row for each action that either has marked; docs/agreement.md describes the columns.

    Raises
    ------
    BrowError
        If no time has been checked, since the program would then be compared with itself.
    """
    if any(value is not None and not 0 < value < np.inf for value in (fps, duration)):
        raise BrowError("the frame rate and the duration must be above 0")
    paths = [Path(path).expanduser().absolute() for path in (a, b)]
    own = [*own_codes(codes, ACTIONS), *(code for path in paths for code in codes_of_study(path))]
    sides = [read_coded(path, own) for path in paths]
    if not any(coded.checked for side in sides for coded in side):
        raise BrowError(f"neither {paths[0].name} nor {paths[1].name} has any checked time. {_HOW_TO_CHECK}")
    for path, side in zip(paths, sides, strict=True):
        side[:] = [coded for coded in side if coded.checked is None or coded.checked]
        if not side:
            raise BrowError(f"{path.name} has no checked time. {_HOW_TO_CHECK}")
    pairs = _paired(sides[0], sides[1], *paths)
    if duration is None and (endless := sum(_common_end(*pair) >= _UNKNOWN_END for pair in pairs)):
        _log.warning(
            "%d recordings are taken to end with their last mark, which lowers kappa: give --duration", endless
        )
    actions = sorted({event.action for pair in pairs for coded in pair for event in coded.events})
    compared = [action for pair in pairs for action in _compare(*pair, fps, duration, actions)]
    if actions and not compared:
        raise BrowError(f"no time has been checked on both sides for the same action. {_HOW_TO_CHECK}")
    if not (matched := [matches for matches, _ in compared if len(matches)]):
        raise BrowError("neither has an event in the checked time and the actions that both cover")
    matches = pd.concat(matched, ignore_index=True)
    table = _summarise(matches, pd.DataFrame([counts for _, counts in compared]))
    if unshared := set(actions) - {counts["action"] for _, counts in compared}:
        _log.warning("not coded on both sides in the same time, and so left out: %s", ", ".join(sorted(unshared)))
    if output is not None:
        folder = OutputFolder(Path(output))
        owner = folder.owner_for("agree", *paths)
        folder.require(("agreement.csv", "matches.csv"), owner)
        with folder.staging("agreement") as stage:
            write_table(table.round(4), stage / "agreement.csv")
            write_table(matches[_MATCH_COLUMNS].round(3), stage / "matches.csv")
            folder.publish(stage, owner)
        folder.report_left()
    return table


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
        is_beyond_a_sample = not (left_a and left_b) and all(one.checked is None for one in left.values())
        if left and not is_beyond_a_sample:  # a coder checks only some of the recordings that the program has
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


def _common_end(a: Coded, b: Coded) -> float:
    checked_ends = ((coded.checked or THROUGHOUT).for_any_action[-1][1] for coded in (a, b))
    return min(a.span[1], b.span[1], *checked_ends)


def _compare(
    a: Coded, b: Coded, fps: float | None, duration: float | None, actions: list[str]
) -> Iterator[tuple[pd.DataFrame, dict[str, object]]]:
    """For each action that both have covered, its matches and its counts."""
    events = [*a.events, *b.events]
    first, last = max(a.span[0], b.span[0]), min(a.span[1], b.span[1])
    if _common_end(a, b) >= _UNKNOWN_END:
        last = duration or max((event.end for event in events), default=first)
    by_people = [event for coded in (a, b) if coded.checked for event in coded.events]
    if outside := sum(event.end < first or event.start > last for event in by_people):
        _log.warning("%s: %d marks lie outside %.1f to %.1f s, the time that both cover", a.name, outside, first, last)
    step = 1 / fps if fps else a.step or b.step or 1 / _RATE
    name, face = a.name if a.is_named else b.name, a.face or b.face or 1
    for action in actions:
        spans = common_spans(*((coded.checked or THROUGHOUT).of(action) for coded in (a, b)))
        spans = common_spans(spans, [(first, last)] if last > first else [])
        if not spans or any(coded.actions is not None and action not in coded.actions for coded in (a, b)):
            continue
        ones, others = (_measures([event for event in coded.events if event.action == action]) for coded in (a, b))
        pairs, counts = compare_marks(ones[:-1, :2], others[:-1, :2], spans, step)
        columns: dict[str, np.ndarray] = {}
        for side, rows in (("a", ones[pairs[:, 0]]), ("b", others[pairs[:, 1]])):
            columns |= {f"{name}_{side}": rows[:, place] for place, name in enumerate(("start", "end", "intensity"))}
        for bound in ("start", "end"):  # outside the checked time, a boundary may be the program's on both sides
            is_checked = _within(spans, columns[f"{bound}_a"]) | _within(spans, columns[f"{bound}_b"])
            columns[bound] = np.where(is_checked, columns[f"{bound}_b"] - columns[f"{bound}_a"], np.nan)
        named = {"recording": name, "face": face, "action": action}
        person = a.person or b.person or f"{name} {face}"
        yield pd.DataFrame(named | columns), named | counts | {"person": person, "seconds": seconds_in(spans)}


def _measures(events: list[Event]) -> np.ndarray:
    """Each event's start, end and intensity, and a last row of NaN for the other side's events that are left alone."""
    return np.array([*((event.start, event.end, event.intensity) for event in events), (None,) * 3], float)


def _within(spans: list[Span], times: np.ndarray) -> np.ndarray:
    starts, ends = np.transpose(spans)
    return starts.searchsorted(times, "right") > ends.searchsorted(times)


def _summarise(matches: pd.DataFrame, counts: pd.DataFrame) -> pd.DataFrame:
    rows, by_action = [], dict(list(counts.groupby("action")))
    for action, pairs in matches.groupby("action"):
        by_person = by_action[action].groupby("person")[list(COUNTS)].sum()
        total, stronger = by_person.sum(), pairs["intensity_b"] - pairs["intensity_a"]
        row = {"action": action, "recordings": len(by_action[action]), **total[:3]}
        row["precision"], row["recall"] = (
            total["matched"] / (total[name] or np.nan) for name in ("events_b", "events_a")
        )
        row |= {"f1": event_f1(total), "kappa": cohens_kappa(total)}
        row |= {f"{bound}_error": pairs[bound].abs().mean() for bound in ("start", "end")}
        row |= {f"{bound}_bias": pairs[bound].mean() for bound in ("start", "end")}
        row |= {**total[3:], "seconds": by_action[action]["seconds"].sum(), "people": len(by_person)}
        for name, figure, lowest in (("f1", event_f1, 0), ("kappa", cohens_kappa, -1)):
            margin = jackknife_margin(figure(total - by_person).to_numpy())
            row[f"{name}_low"], row[f"{name}_high"] = np.clip([row[name] - margin, row[name] + margin], lowest, 1)
        row |= {"intensity_pairs": stronger.count(), "intensity_error": stronger.abs().mean()}
        rows.append(
            row | {"intensity_bias": stronger.mean(), "intensity_icc": icc(pairs["intensity_a"], pairs["intensity_b"])}
        )
    return pd.DataFrame(sorted(rows, key=lambda row: natural_order(Path(str(row["action"])))))
