"""`agree`: how far two coders agree, or a coder and the program, within the time that people have checked."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from brow_lib.core.errors import BrowError, InputError
from brow_lib.core.spans import Span, common_spans, seconds_in
from brow_lib.io.files import natural_order
from brow_lib.io.tables import write_table
from brow_lib.learn.intervals import jackknife_margin
from brow_lib.tool.actions.agreement import COUNTS, cohens_kappa, compare_marks, event_f1, icc
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.checked import Checked, own_codes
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
_NO_MARGIN = 1e-9  # what rounding leaves of a margin of 0
_MOST_NAMES = 5  # that a message lists
_log = logging.getLogger(__name__)


class _Compared(NamedTuple):
    """One action on one face."""

    matches: pd.DataFrame  # a row for each pair of events, or event that is left alone
    counts: dict[str, object]  # its row of `COUNTS`, with the recording, face, action, person and seconds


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
    path_a = Path(a).expanduser().absolute()
    path_b = Path(b).expanduser().absolute()
    pairs = _read_pairs(path_a, path_b, codes)
    endless = sum(_common_end(one, other) >= _UNKNOWN_END for one, other in pairs)
    if duration is None and endless:
        _log.warning(
            "%d recordings are taken to end with their last mark, which lowers kappa: give --duration", endless
        )

    actions: set[str] = set()
    for one, other in pairs:
        actions.update(event.action for event in [*one.events, *other.events])
    compared: list[_Compared] = []
    for one, other in pairs:
        compared += _compare(one, other, fps, duration, sorted(actions))
    if actions and not compared:
        raise BrowError(f"no time has been checked on both sides for the same action. {_HOW_TO_CHECK}")
    matched = [each.matches for each in compared if len(each.matches)]
    if not matched:
        raise BrowError("neither has an event in the checked time and the actions that both cover")

    matches = pd.concat(matched, ignore_index=True)
    counts = pd.DataFrame([each.counts for each in compared])
    table = _summarise(matches, counts)
    unshared = actions - set(counts["action"])
    if unshared:
        _log.warning("not coded on both sides in the same time, and so left out: %s", ", ".join(sorted(unshared)))
    if output is not None:
        _write_tables(table, matches, Path(output), path_a, path_b)
    return table


def _write_tables(table: pd.DataFrame, matches: pd.DataFrame, output: Path, path_a: Path, path_b: Path) -> None:
    folder = OutputFolder(output)
    owner = folder.owner_for("agree", path_a, path_b)
    folder.require(("agreement.csv", "matches.csv"), owner)
    with folder.staging("agreement") as stage:
        write_table(table.round(4), stage / "agreement.csv")
        write_table(matches[_MATCH_COLUMNS].round(3), stage / "matches.csv")
        folder.publish(stage, owner)
    folder.report_left()


def _read_pairs(path_a: Path, path_b: Path, codes: str | Iterable[str]) -> list[tuple[Coded, Coded]]:
    own = [*own_codes(codes, ACTIONS), *codes_of_study(path_a), *codes_of_study(path_b)]
    a = read_coded(path_a, own)
    b = read_coded(path_b, own)
    if not any(coded.checked for coded in a + b):
        raise BrowError(f"neither {path_a.name} nor {path_b.name} has any checked time. {_HOW_TO_CHECK}")
    return _paired(_comparable(a, path_a), _comparable(b, path_b), path_a, path_b)


def _comparable(side: list[Coded], path: Path) -> list[Coded]:
    """The faces that are the program's, or on which the coder has checked some time."""
    faces = [coded for coded in side if coded.checked is None or coded.checked]
    if not faces:
        raise BrowError(f"{path.name} has no checked time. {_HOW_TO_CHECK}")
    return faces


def _paired(a: list[Coded], b: list[Coded], path_a: Path, path_b: Path) -> list[tuple[Coded, Coded]]:
    """The faces that both have coded: known by name, or else by content or by the names of their files."""
    pairs: list[tuple[Coded, Coded]] = []
    unpaired_a = dict(enumerate(a))
    unpaired_b = dict(enumerate(b))
    for keys_of in (_own_name, _content, _file_names):
        for place_a, place_b in _sharing_a_key(unpaired_a, unpaired_b, keys_of):
            if place_a not in unpaired_a:
                raise _ambiguous(a[place_a], path_a)
            if place_b not in unpaired_b:
                raise _ambiguous(b[place_b], path_b)
            pairs.append((unpaired_a.pop(place_a), unpaired_b.pop(place_b)))
    if not pairs and len(a) == len(b) == 1 and _could_be_one(a[0], b[0]):
        return [(a[0], b[0])]
    if not pairs:
        raise BrowError(f"no recording is in both: {path_a.name} has {_listed(a)}, and {path_b.name} has {_listed(b)}")
    both_have_unpaired = bool(unpaired_a and unpaired_b)
    for path, unpaired in ((path_a, unpaired_a), (path_b, unpaired_b)):
        # A coder checks only some of the recordings that the program has.
        is_beyond_a_sample = not both_have_unpaired and all(one.checked is None for one in unpaired.values())
        if unpaired and not is_beyond_a_sample:
            _log.warning("only in %s, and so left out: %s", path.name, _listed(list(unpaired.values())))
    return pairs


def _sharing_a_key(
    a: Mapping[int, Coded], b: Mapping[int, Coded], keys_of: Callable[[Coded], set[str]]
) -> list[tuple[int, int]]:
    """The places in `a` and `b` of every two that share a key, unless they name different faces."""
    places_in_b: dict[str, list[int]] = {}
    for place_b, other in b.items():
        for key in keys_of(other):
            places_in_b.setdefault(key, []).append(place_b)
    found = set()
    for place_a, one in a.items():
        for key in keys_of(one):
            for place_b in places_in_b.get(key, ()):
                other = b[place_b]
                if one.face is None or other.face is None or one.face == other.face:
                    found.add((place_a, place_b))
    return sorted(found)


def _ambiguous(coded: Coded, path: Path) -> InputError:
    return InputError(
        path,
        f"{coded.name} could be several faces or recordings of the other. Give a face column, and the names that "
        "recordings.csv has",
    )


def _own_name(coded: Coded) -> set[str]:
    return {coded.name}


def _content(coded: Coded) -> set[str]:
    return set() if coded.content is None else {coded.content}


def _file_names(coded: Coded) -> set[str]:
    return {plain_name(coded.name), stem_of_name(coded.name), *coded.aliases}


def _could_be_one(a: Coded, b: Coded) -> bool:
    if a.is_named and b.is_named:
        return False
    contents_differ = a.content and b.content and a.content != b.content
    faces_differ = a.face and b.face and a.face != b.face
    return not contents_differ and not faces_differ


def _listed(coded: list[Coded]) -> str:
    names = [f"{one.name} (face {one.face})" if (one.face or 1) > 1 else one.name for one in coded]
    listed = ", ".join(names[:_MOST_NAMES])
    if len(names) > _MOST_NAMES:
        listed += f" and {len(names) - _MOST_NAMES} more"
    return listed or "none"


def _covered_time(coded: Coded) -> Checked:
    return coded.checked or THROUGHOUT


def _common_end(a: Coded, b: Coded) -> float:
    _, checked_end_a = _covered_time(a).for_any_action[-1]
    _, checked_end_b = _covered_time(b).for_any_action[-1]
    return min(a.span[1], b.span[1], checked_end_a, checked_end_b)


def _compare(a: Coded, b: Coded, fps: float | None, duration: float | None, actions: list[str]) -> Iterator[_Compared]:
    """For each action that both have covered, its matches and its counts."""
    first = max(a.span[0], b.span[0])
    last = min(a.span[1], b.span[1])
    if _common_end(a, b) >= _UNKNOWN_END:
        last = duration or max((event.end for event in [*a.events, *b.events]), default=first)
    outside = _marks_outside(a, first, last) + _marks_outside(b, first, last)
    if outside:
        _log.warning("%s: %d marks lie outside %.1f to %.1f s, the time that both cover", a.name, outside, first, last)
    step = 1 / fps if fps else (a.step or b.step or 1 / _RATE)
    name = a.name if a.is_named else b.name
    face = a.face or b.face or 1
    person = a.person or b.person or f"{name} {face}"
    for action in actions:
        spans = common_spans(_covered_time(a).of(action), _covered_time(b).of(action))
        spans = common_spans(spans, [(first, last)] if last > first else [])
        if not (spans and _could_mark(a, action) and _could_mark(b, action)):
            continue
        measures_a = _measures([event for event in a.events if event.action == action])
        measures_b = _measures([event for event in b.events if event.action == action])
        pairs, counts = compare_marks(measures_a[:-1, :2], measures_b[:-1, :2], spans, step)
        columns = _match_columns(measures_a[pairs[:, 0]], measures_b[pairs[:, 1]], spans)
        named = {"recording": name, "face": face, "action": action}
        yield _Compared(
            pd.DataFrame(named | columns), named | counts | {"person": person, "seconds": seconds_in(spans)}
        )


def _marks_outside(coded: Coded, first: float, last: float) -> int:
    """Only a coder's marks count."""
    if not coded.checked:
        return 0
    return sum(event.end < first or event.start > last for event in coded.events)


def _could_mark(coded: Coded, action: str) -> bool:
    return coded.actions is None or action in coded.actions


def _measures(events: list[Event]) -> np.ndarray:
    """Each event's start, end and intensity, and a last row of NaN for the other side's events that are left alone."""
    rows = [(event.start, event.end, event.intensity) for event in events]
    return np.array([*rows, (np.nan, np.nan, np.nan)], float)


def _match_columns(measures_a: np.ndarray, measures_b: np.ndarray, spans: list[Span]) -> dict[str, np.ndarray]:
    """Both sides' measures of each match and, as `start` and `end`, how much later b's boundary is than a's."""
    columns = {}
    for side, measures in (("a", measures_a), ("b", measures_b)):
        for place, name in enumerate(("start", "end", "intensity")):
            columns[f"{name}_{side}"] = measures[:, place]
    for bound in ("start", "end"):  # outside the checked time, a boundary may be the program's on both sides
        times_a = columns[f"{bound}_a"]
        times_b = columns[f"{bound}_b"]
        is_checked = _within(spans, times_a) | _within(spans, times_b)
        columns[bound] = np.where(is_checked, times_b - times_a, np.nan)
    return columns


def _within(spans: list[Span], times: np.ndarray) -> np.ndarray:
    starts, ends = np.transpose(spans)
    return starts.searchsorted(times, "right") > ends.searchsorted(times)


def _summarise(matches: pd.DataFrame, counts: pd.DataFrame) -> pd.DataFrame:
    counts_by_action = counts.groupby("action")
    rows = [
        _summary_row(action, pairs, counts_by_action.get_group(action)) for action, pairs in matches.groupby("action")
    ]
    rows.sort(key=lambda row: natural_order(Path(str(row["action"]))))
    return pd.DataFrame(rows)


def _summary_row(action: str, pairs: pd.DataFrame, counts: pd.DataFrame) -> dict[str, object]:
    """One action's row of agreement.csv."""
    by_person = counts.groupby("person")[list(COUNTS)].sum()
    total = by_person.sum()
    without_each_person = total - by_person
    f1 = event_f1(total)
    f1_low, f1_high = _interval(f1, event_f1(without_each_person), lowest=0)
    kappa = cohens_kappa(total)
    kappa_low, kappa_high = _interval(kappa, cohens_kappa(without_each_person), lowest=-1)
    if _marks_only_points(pairs, "a") or _marks_only_points(pairs, "b"):
        kappa = kappa_low = kappa_high = np.nan
    stronger = pairs["intensity_b"] - pairs["intensity_a"]
    return {
        "action": action,
        "recordings": len(counts),
        "events_a": total["events_a"],
        "events_b": total["events_b"],
        "matched": total["matched"],
        "precision": total["matched"] / (total["events_b"] or np.nan),
        "recall": total["matched"] / (total["events_a"] or np.nan),
        "f1": f1,
        "kappa": kappa,
        "start_error": pairs["start"].abs().mean(),
        "end_error": pairs["end"].abs().mean(),
        "start_bias": pairs["start"].mean(),
        "end_bias": pairs["end"].mean(),
        "frames": total["frames"],
        "frames_a": total["frames_a"],
        "frames_b": total["frames_b"],
        "frames_both": total["frames_both"],
        "seconds": counts["seconds"].sum(),
        "people": len(by_person),
        "f1_low": f1_low,
        "f1_high": f1_high,
        "kappa_low": kappa_low,
        "kappa_high": kappa_high,
        "intensity_pairs": stronger.count(),
        "intensity_error": stronger.abs().mean(),
        "intensity_bias": stronger.mean(),
        "intensity_icc": icc(pairs["intensity_a"], pairs["intensity_b"]),
    }


def _marks_only_points(pairs: pd.DataFrame, side: str) -> bool:
    """A point in time holds no frame, so kappa would be 0 however well it was placed."""
    durations = pairs[f"end_{side}"] - pairs[f"start_{side}"]
    return bool(durations.max() == 0)


def _interval(figure: float, without_each_person: pd.Series, lowest: float) -> np.ndarray:
    """The jackknife's interval, cut to the values that the figure can take.

    There is none where all people give the same figure: that shows no spread, which is not to show that there is none.
    """
    margin = jackknife_margin(without_each_person.to_numpy())
    if margin < _NO_MARGIN:
        margin = np.nan
    return np.clip([figure - margin, figure + margin], lowest, 1)
