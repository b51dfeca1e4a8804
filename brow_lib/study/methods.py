"""How a study's results came about: `run.json` for programs, and a methods paragraph for a paper."""

import platform
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from brow_lib import __version__
from brow_lib.actions.catalogue import ACTIONS, F1_BASIS
from brow_lib.actions.fitted import measured_f1
from brow_lib.actions.intensities import SCALES
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import Source
from brow_lib.study.entries import Entry
from brow_lib.study.marks import ACCEPTED, ADDED, AUTOMATIC, CHANGED
from brow_lib.study.tables import Result

_LIBRARIES = ("numpy", "scipy", "pandas", "av")
_OUR_TRACKERS = (Source.FLOW, Source.PARTICLES, Source.CYLINDER)
_READ_FROM: dict[str, str] = {
    Source.LANDMARKS_68: "read from another program's 68 landmarks",
    Source.MESH: "read from another program's face mesh",
}


def run_record(results: Sequence[Result]) -> dict[str, Any]:
    """The content of run.json. A study is made by several runs, so each face has its own version and settings."""
    return {
        "versions": {"brow-lib": __version__, "python": platform.python_version()}
        | {name: version(name) for name in _LIBRARIES},
        "recordings": [_record(entry) | {"made_by": found.made_by} for entry, found in results if found],
    }


def _record(entry: Entry) -> dict[str, Any]:
    request = entry.request
    settings = asdict(request.settings) | {"neutral": request.neutral} | ({"face": "all"} if request.wants_all else {})
    return {
        "recording": entry.name,
        "face": entry.face,
        "path": entry.path,
        "sha256": entry.content,
        "settings": settings | {"shared_rest": request.neutral is None and request.rest is not None},
        "model": {"sha256": request.model.removesuffix(".npz")} if request.model else "shipped",
        "elan": {"path": entry.elan, "sha256": entry.marks_digest} if entry.marks_digest else None,
        **request.sheets,
    }


def methods_paragraph(results: Sequence[Result]) -> str:
    """Plain text that says only what was done in this study."""
    if not (done := [(entry, found) for entry, found in results if found]):
        return ""
    versions = sorted({found.made_by.get("version", "0.1.0") for _, found in done})
    seconds: dict[str, float] = {}
    for entry, found in done:
        seconds[entry.name] = max(found.summary["duration"], seconds.get(entry.name, 0))
    recordings, minutes = len(seconds), sum(seconds.values()) / 60
    sentences = [
        f"Facial actions were measured with brow-lib {_listed(versions)} on {_counted(len(done), 'face')} in "
        f"{_counted(recordings, 'recording')} ({minutes:.1f} minutes in all).",
        _tracking(Counter(found.summary.get("source", "") for _, found in done)),
        _settings([entry for entry, _ in done]),
        _rests([entry for entry, _ in done]),
        "An action was taken as present where its score reached 0.5 for long enough, and each event was divided into "
        "onset, apex and offset. Time in which an action could not be seen was left out of its rates.",
        _corrections(done),
        _validation({code for _, found in done if found.summary.get("source") not in SCALES for code in found.seen}),
    ]
    return " ".join(filter(None, sentences))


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


def _settings(entries: Sequence[Entry]) -> str:
    usual, unusual = asdict(TrackSettings()), []
    for name in ("fps", "start", "end", "detector", "init", "mirrored", "slow_motion"):
        values = Counter(value for entry in entries if (value := getattr(entry.request.settings, name)) != usual[name])
        if values:
            value = f"= {next(iter(values))}" if len(values) == 1 and name != "init" else "as listed in run.json"
            unusual.append(f"{name} {value} ({_counted(values.total(), 'face')})")
    return f"Settings were the defaults, but for {_listed(unusual)}." if unusual else "Settings were the defaults."


def _rests(entries: Sequence[Entry]) -> str:
    ways = Counter(
        "taken at a time named as neutral"
        if entry.request.neutral is not None
        else "found in each recording with the help of the same person's others"
        if entry.request.rest
        else "found in each recording"
        for entry in entries
    )
    return f"The resting face was {_with_counts(ways)}."


def _corrections(done: Sequence[Any]) -> str:
    origins = Counter(origin for _, found in done for origin in found.events.get("origin", ()))
    corrected = sum(bool(found.rejected) or any(found.events["origin"] != AUTOMATIC) for _, found in done)
    if not corrected:
        return f"None of the {_counted(origins.total(), 'event')} was checked or corrected by hand."
    return (
        f"The events of {_counted(corrected, 'face')} were corrected by hand: {origins[ACCEPTED]} were left as found, "
        f"{origins[CHANGED]} changed, {origins[ADDED]} added and {sum(found.rejected for _, found in done)} deleted; "
        f"{origins[AUTOMATIC]} in the study were not checked."
    )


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
    return " ".join([text] * bool(scores) + [f"{own[0].upper()}{own[1:]}." for own in others])


def _with_counts(ways: Counter[str]) -> str:
    if len(ways) == 1:
        return next(iter(ways))
    return _listed(f"{way} ({_counted(count, 'face')})" for way, count in ways.items())


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _listed(texts: Iterable[str]) -> str:
    *others, last = texts
    return f"{', '.join(others)} and {last}" if others else last
