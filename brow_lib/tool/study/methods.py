"""How a study's results came about: `run.json` for programs, and a methods paragraph for a paper."""

import math
import platform
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from brow_lib import __version__
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import Source
from brow_lib.tool.actions.agreement import cohens_kappa, event_f1
from brow_lib.tool.actions.catalogue import ACTIONS, CORE_ACTIONS, F1_BASIS, NOT_FACS, in_catalogue_order
from brow_lib.tool.actions.fitted import measured_f1, measured_icc, repeatability
from brow_lib.tool.actions.intensities import SCALES
from brow_lib.tool.checked import Checked
from brow_lib.tool.choices import EVERYONE, SHIPPED
from brow_lib.tool.events import ACCEPTED, ADDED, AUTOMATIC, CHANGED
from brow_lib.tool.study.records import Face, ListFile, Wish
from brow_lib.tool.study.scores import FOUND, NAMED, SHARED
from brow_lib.tool.study.tables import Results, Tables
from brow_lib.tool.study.usability import QUALITIES, UNRATED, count_usability
from brow_lib.tool.study.wishes import sheet_states_exclusion

Measured = Sequence[tuple[Face, Results]]

_BASELINES = {
    NAMED: "taken at a time named as neutral",
    SHARED: "found in each recording with the help of the same person's others",
    FOUND: "found in each recording",
}
_LIBRARIES = ("numpy", "scipy", "pandas", "av")
_OUR_TRACKERS = (Source.FLOW, Source.PARTICLES, Source.CYLINDER)
_READ_FROM: dict[str, str] = {
    Source.LANDMARKS_68: "read from another program's 68 landmarks",
    Source.MESH: "read from another program's face mesh",
}


def run_record(tables: Tables) -> dict[str, Any]:
    """The content of run.json. A study is made by several runs, so each face has its own version and settings."""
    versions = {"brow-lib": __version__, "python": platform.python_version()}
    return {
        "versions": versions | {name: version(name) for name in _LIBRARIES},
        "recordings": [_how_made(face, results) for face, results in tables.measured],
        "methods": study_paragraph(tables),
    }


def _how_made(face: Face, results: Results) -> dict[str, Any]:
    row = face.row
    settings = vars(face.settings) | {
        "init": face.settings.init and face.settings.init.name,
        "neutral": face.wish.neutral if results.baseline == NAMED else None,
        "shared_rest": results.baseline == SHARED,
    }
    if face.tracked.with_everyone:
        settings["face"] = EVERYONE if face.wish.face == EVERYONE else face.number
    lists: dict[str, ListFile | None] = {"manifest": face.wish.sheet, "trials": row.trials_file}
    return {
        "recording": row.name,
        "face": face.number,
        "path": results.row["path"],
        "sha256": row.content,
        "settings": settings,
        **({"face_picked_in_review": True} if face.wish.pick else {}),
        "model": {"sha256": row.model.removesuffix(".npz")} if row.model else SHIPPED,
        "actions": {"sha256": row.calibrations.removesuffix(".json")} if row.calibrations else SHIPPED,
        "elan": {"path": face.elan, "sha256": face.corrections} if face.corrections else None,
        **{kind: {"path": file.path, "sha256": file.sha256} for kind, file in lists.items() if file},
        **({"problem": face.failure} if face.failure else {}),
        "made_by": results.made_by,
    }


def study_paragraph(tables: Tables) -> str:
    """The methods, with the faces that gave no results."""
    sentences = [methods_paragraph(tables.measured)]
    excluded = [face.wish for face, _ in tables.results if face.wish.exclusion]
    sentences.append(_exclusions("The study sheet", [wish for wish in excluded if sheet_states_exclusion(wish)]))
    sentences.append(_exclusions("A coder", [wish for wish in excluded if not sheet_states_exclusion(wish)]))
    failed = sum(row["status"] == "failed" for row in tables.rows)
    if failed and tables.measured:
        sentences.append(f"{_counted(failed, 'further face')} could not be analysed.")
    return " ".join(filter(None, sentences))


def methods_paragraph(measured: Measured, actions: Collection[str] = tuple(ACTIONS)) -> str:
    """Plain text that says only what was done in this study. It quotes the program's validation of `actions`."""
    if not measured:
        return ""
    faces, of_faces = zip(*measured, strict=True)
    versions = sorted({results.made_by.get("version", "0.1.0") for results in of_faces})
    seconds = seconds_by_recording(results.row for results in of_faces)
    as_shipped = {code for results in of_faces for code in _as_shipped(results) if code in actions}
    sentences = [
        f"Facial actions were measured with brow-lib {_listed(versions)} on {_counted(len(faces), 'face')} in "
        f"{_counted(len(seconds), 'recording')} ({sum(seconds.values()) / 60:.1f} minutes in all).",
        _tracking(Counter(results.row["source"] or "" for results in of_faces)),
        _picks(faces),
        _footage(of_faces),
        _settings(faces),
        f"The neutral face was {_with_counts(Counter(_BASELINES[results.baseline] for results in of_faces))}.",
        "An action was taken as present where its score stayed above 0.5 for long enough, and its onset and offset "
        "were timed by the equivalent width of the movement's speed. Time in which an action could not be seen was "
        "left out of its rates, and phases that were cut off were given no duration.",
        _corrections(of_faces),
        _learned(of_faces),
        _reliability(of_faces, as_shipped),
        _validation(as_shipped),
    ]
    return " ".join(filter(None, sentences))


def seconds_by_recording(rows: Iterable[Mapping[str, Any]]) -> dict[str, float]:
    """From rows of recordings.csv. A recording's faces are seen at the same time, so only the longest counts."""
    seconds: dict[str, float] = {}
    for row in rows:
        seconds[row["recording"]] = max(row["duration"] or 0, seconds.get(row["recording"], 0))
    return seconds


def _tracking(sources: Counter[str]) -> str:
    def way(source: str) -> str:
        if source in _OUR_TRACKERS:
            return f"tracked by its {source} tracker"
        if scale := SCALES.get(source):
            return f"described by {scale.program}'s own AUs ({scale.unit}; present from {scale.threshold:g} above rest)"
        return _READ_FROM.get(source, "read from stored points")

    ways: Counter[str] = Counter()
    for source, count in sources.items():
        ways[way(source)] += count
    return f"Faces were {_with_counts(ways)}."


def _exclusions(who: str, wishes: Sequence[Wish]) -> str:
    if not wishes:
        return ""
    reasons = Counter(wish.exclusion for wish in wishes)
    each = "; ".join(f"{reason}: {count}" for reason, count in reasons.items())
    return f"{who} excluded {_counted(len(wishes), 'further face')} ({each})."


def _picks(faces: Sequence[Face]) -> str:
    names = {face.row.name for face in faces if face.wish.pick}
    return f"In {_counted(len(names), 'recording')}, a coder chose which face to follow." if names else ""


def _footage(of_faces: Sequence[Results]) -> str:
    counts = count_usability(results.row for results in of_faces)
    if not any(counts[quality] for quality in QUALITIES):
        return ""
    good, fair, poor = (counts[quality] for quality in QUALITIES)
    rated = f"The program rated the footage as good in {_counted(good, 'recording')}, fair in {fair} and poor in {poor}"
    return f"{rated}; it did not rate the other {counts[UNRATED]}." if counts[UNRATED] else f"{rated}."


def _settings(faces: Sequence[Face]) -> str:
    usual, unusual = asdict(TrackSettings()), []
    for name in ("fps", "start", "end", "detector", "init", "mirrored", "slow_motion"):
        values = Counter(value for face in faces if (value := getattr(face.settings, name)) != usual[name])
        if values:
            value = f"= {next(iter(values))}" if len(values) == 1 and name != "init" else "as listed in run.json"
            unusual.append(f"{name} {value} ({_counted(values.total(), 'face')})")
    return f"Settings were the defaults, but for {_listed(unusual)}." if unusual else "Settings were the defaults."


def _corrections(of_faces: Sequence[Results]) -> str:
    origins = sum((Counter(results.origins) for results in of_faces), Counter[str]())
    deleted = sum(results.rejected for results in of_faces)
    events, checked = origins.total() + deleted, origins.total() - origins[AUTOMATIC] + deleted
    if not checked and not any(results.checked for results in of_faces):
        return f"None of the {_counted(events, 'event')} was checked or corrected by hand."
    of_events = (
        f"{checked} of {_counted(events, 'event')} ({_share(checked, events)}) were checked by a coder, who saw the "
        f"program's events: {origins[ACCEPTED]} were left as found, {origins[CHANGED]} changed, {origins[ADDED]} added "
        f"and {deleted} deleted."
    )
    return " ".join(filter(None, [of_events, _checked_time(of_faces), _agreement(of_faces)]))


def _checked_time(of_faces: Sequence[Results]) -> str:
    whole = sum(results.row["duration"] or 0 for results in of_faces)
    passages: dict[str, float] = {}
    for checked in (Checked(results.checked) for results in of_faces):
        for start, end, actions in checked.pieces():
            named = _actions_named(actions)
            passages[named] = passages.get(named, 0) + end - start
    if not passages:
        return "No time was looked through for events that the program had missed."
    seconds = sum(passages.values())
    amount = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.1f} minutes"
    parts = [f"{_share(time, whole)} for {actions}" for actions, time in passages.items()]
    which = f"for {next(iter(passages))}" if len(parts) == 1 else f"({'; '.join(parts)})"
    return f"The coder looked through {_share(seconds, whole)} of the time, {amount}, {which}."


def _actions_named(actions: Collection[str]) -> str:
    if not actions:
        return "all actions"
    if set(ACTIONS) <= set(actions):
        return _listed(["all of the program's actions", *sorted(set(actions) - set(ACTIONS))])
    return _listed(in_catalogue_order(actions))


def _agreement(of_faces: Sequence[Results]) -> str:
    by_action: dict[str, Counter[str]] = {}
    for results in of_faces:
        for action, counts in results.agreement.items():
            by_action.setdefault(action, Counter()).update(counts)
    marked = [code for code, counts in by_action.items() if counts["events_a"] or counts["events_b"]]
    if not marked:
        return ""
    pooled = sum(by_action.values(), Counter[str]())
    each = []
    for code in in_catalogue_order(marked):
        counts = by_action[code]
        kappa = f"{cohens_kappa(counts):.2f}".replace("nan", "undefined")
        each.append(f"{code} {event_f1(counts):.2f} / {kappa} ({_counted(counts['events_a'], 'event')})")
    return (
        f"Within that time, the program agreed with the coder with an F1 of {event_f1(pooled):.2f} over all events. "
        f"By action, F1 of events / Cohen's kappa of frames was {', '.join(each)}."
    )


def _learned(of_faces: Sequence[Results]) -> str:
    rows = {(row["action"], row["input"]): row for results in of_faces for row in results.learned}
    each = [f"{row['action']} from {row['f1_before']:.2f} to {row['f1_after']:.2f}" for row in rows.values()]
    if not each:
        return ""
    return (
        f"Calibrations were fitted to the lab's own marks; on people left out, F1 of events went for {_listed(each)}."
    )


def _share(part: float, whole: float) -> str:
    share = min(part / whole, 1) if whole else 0
    return f"{share:.0%}" if share == 0 or 0.1 <= share <= 0.99 or share > 0.9995 else f"{share:.1%}"


def _reliability(of_faces: Sequence[Results], codes: set[str]) -> str:
    """It was measured on this release's default tracker, and says nothing of another."""
    if not any(one.row["source"] == Source.FLOW and one.made_by.get("version") == __version__ for one in of_faces):
        return ""
    found = repeatability()
    names = ("onset_duration", "apex_duration", "offset_duration", "amplitude", "asymmetry")
    iccs = _listed(f"{found[name]:.2f} for {name.replace('_', ' ')}" for name in names)
    pooled = (
        f"In the program's own test of {_listed(CORE_ACTIONS)} on real video that was encoded again, reversed or "
        f"slowed, at worst {found['boundaries']:.0%} of boundaries repeated within 0.1 s, and ICC(2,1) was {iccs}."
    )
    if not codes:
        return pooled
    each = ", ".join(_own_reliability(code) for code in ACTIONS if code in codes)
    return (
        f"{pooled} Each action's own ICC, for onset duration (or the whole, without phases) / amplitude, was: {each}."
    )


def _own_reliability(code: str) -> str:
    duration = "onset_duration" if ACTIONS[code].has_phases else "duration"
    iccs = [measured_icc(code, measure) for measure in (duration, "amplitude")]
    figures = ["not measured" if math.isnan(icc) else f"{icc:.2f}" for icc in iccs]
    return f"{code} {' / '.join(figures)}"


def _as_shipped(results: Results) -> set[str]:
    """The actions for which the program's own validation holds."""
    return set() if results.row["source"] in SCALES else set(results.seen) - {row["action"] for row in results.learned}


def _validation(codes: set[str]) -> str:
    scores, others = [], []
    for code, action in ACTIONS.items():
        name = action.name if code in action.name else f"{action.name} ({code})"
        video, points = measured_f1(code, with_appearance=True), measured_f1(code, with_appearance=False)
        if code in codes and video is not None:
            scores.append(f"{name} {video:.2f} / {points:.2f}")
        elif code in codes:
            others.append(f"{name}: {action.validation}")
    text = f"The program's own F1 {F1_BASIS}, is as follows (from video / from points alone): {', '.join(scores)}."
    return " ".join(([text, NOT_FACS] if scores else []) + [f"{other[0].upper()}{other[1:]}." for other in others])


def _with_counts(ways: Counter[str]) -> str:
    if len(ways) == 1:
        return next(iter(ways))
    return _listed(f"{way} ({_counted(count, 'face')})" for way, count in ways.items())


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _listed(texts: Iterable[str]) -> str:
    *others, last = texts
    return f"{', '.join(others)} and {last}" if others else last
