"""Each action's limits: python scripts/measure_limits.py SHARED_FOLDER WORK_FOLDER

It writes brow_lib/tool/models/limits.json from two thirds of the people, and data/limits/ with what those limits then
do to the others. The work folder keeps videos and tracks.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from degraded_clips import DEGRADATIONS, FULL, at_full_quality, clips_to_degrade, degraded, usual_eye_distance
from joblib import Parallel, delayed
from score_events import TALKING
from sklearn.isotonic import IsotonicRegression

from brow_lib.core.errors import InputError
from brow_lib.core.settings import TrackSettings
from brow_lib.core.spans import common_spans, seconds_in
from brow_lib.core.tracks import PICTURE_RATE, Track
from brow_lib.io.tables import write_table
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tool.actions.measuring import Measured, measure, stretch_at
from brow_lib.tool.actions.signals import SIGNAL_RATE
from brow_lib.tool.actions.stretches import whole_view
from brow_lib.tool.actions.viewing import CONDITIONS, UNCLEAR, UNSEEN, Condition, limits
from brow_lib.tool.verdicts.model_files import load_model
from brow_lib.tracking.keeping import cached_track, tracks_through_cache

HOME, LIMITS = Path("data/limits"), Path("brow_lib/tool/models/limits.json")
KIND_OF = {
    "eye_distance": "size",
    PICTURE_RATE: "rate",
    "turn": "turn",
    "noise": "noise",
    "sharpness": "blur",
    "detail": "compression",
}
KEPT_SHARES = {UNSEEN: 0.5, UNCLEAR: 0.75}
_SPEECH_KEPT_SHARE = 2 / 3  # a verdict, and the counts of the mouth, rest on knowing that nobody talks
_MAX_NOISE = 0.2  # more grain makes false nods, which no count of lost events shows
_MIN_OVERLAP = 0.5  # of an event's time, in which it must be found again
_MIN_STEPS = 2  # between pictures, that it must span: fewer than three pictures cannot show it come and go
_MIN_TRACKED_SHARE = 0.8  # of an event; one that falls in a gap is known to be unseen without any limit
_PRIOR_EVENTS = 12  # the worth of a wider pool's share, so that a rare action's limits are not those of a few events


def tracks_of(source: Path, work: Path) -> Iterator[tuple[str, str, Track | None]]:
    """The kind and the name of each degradation, with its track if a face is found. Full quality comes first."""
    full = at_full_quality(source, work / "degraded")
    track = cached_track(full, TrackSettings(), work / "tracks")
    yield FULL, FULL, track
    for degradation in DEGRADATIONS:
        if video := degraded(full, degradation, usual_eye_distance(track)):
            try:
                yield degradation.kind, degradation.name, cached_track(video, TrackSettings(), work / "tracks")
            except InputError:
                yield degradation.kind, degradation.name, None


def kept_events(source: Path, work: Path) -> Iterator[dict[str, Any]]:
    """A row for each event at full quality and each degradation: the conditions there, and whether it was found."""
    limits().update({UNSEEN: {}, UNCLEAR: {}})
    for kind, name, track in tracks_of(source, work):
        if track is None:
            continue
        measured = measure(track)
        if kind == FULL:
            at_full = measured.events
        for event in at_full.itertuples():
            during = track.between(event.start, event.end).tracked
            view = stretch_at(measured.stretches, event.start, event.end).view_between(event.start, event.end)
            if view and (during.mean() >= _MIN_TRACKED_SHARE if len(during) else kind == "rate"):
                row = {"clip": source.stem, "kind": kind, "degradation": name, "action": event.action}
                row |= {condition.name: np.median(view.condition(condition.name)) for condition in CONDITIONS}
                is_shown = kind != "rate" or (event.end - event.start) * row[PICTURE_RATE] >= _MIN_STEPS
                yield row | {"is_kept": is_shown and _is_found(event.action, (event.start, event.end), measured)}


def _is_found(code: str, span: tuple[float, float], measured: Measured) -> bool:
    found = measured.events.query("action == @code and start < @span[1] and end > @span[0]")
    spans = list(zip(found["start"], found["end"], strict=True))
    return seconds_in(common_spans([span], spans)) > _MIN_OVERLAP * seconds_in([span])


def kept_shares(events: pd.DataFrame, code: str) -> pd.Series:
    """By degradation. The action's own share is drawn towards that of its region, and that towards all actions'."""
    region = [other for other, action in ACTIONS.items() if action.region == ACTIONS[code].region]
    shares = events.groupby("degradation")["is_kept"].mean()
    for pool in (region, [code]):
        in_pool = events[events["action"].isin(pool)].groupby("degradation")["is_kept"].agg(["sum", "size"])
        in_pool = in_pool.reindex(shares.index, fill_value=0)
        shares = (in_pool["sum"] + _PRIOR_EVENTS * shares) / (in_pool["size"] + _PRIOR_EVENTS)
    return shares


def limit_of(events: pd.DataFrame, shares: pd.Series, condition: Condition, needed: float) -> float:
    """Where the share that is kept falls to what is `needed`. An action that outlasts every step ends with the last."""
    sign = 1 if condition.more_is_better else -1
    ladder = events[events["kind"].isin([FULL, KIND_OF[condition.name]])]
    steps = (sign * ladder.groupby("degradation")[condition.name].median()).sort_values()
    curve = IsotonicRegression().fit_transform(steps, shares[steps.index])
    limit = np.interp(needed, curve + 1e-6 * np.arange(len(curve)), steps)
    return float(f"{sign * limit:.3g}")


def limits_from(events: pd.DataFrame) -> dict[str, dict[str, dict[str, float]]]:
    found: dict[str, dict[str, dict[str, float]]] = {level: {} for level in KEPT_SHARES}
    for code in ACTIONS:
        shares = kept_shares(events, code)
        for level, share in KEPT_SHARES.items():
            needed = max(share, _SPEECH_KEPT_SHARE) if code == "speech" else share
            found[level][code] = {one.name: limit_of(events, shares, one, needed) for one in CONDITIONS}
            found[level][code]["noise"] = min(found[level][code]["noise"], _MAX_NOISE)
    return found


def talker_rows(source: Path, work: Path) -> Iterator[dict[str, Any]]:
    """What a user is told of someone who talks, under each degradation."""
    limits.cache_clear()
    model = load_model(None)
    for kind, name, track in tracks_of(source, work):
        row = {"clip": source.stem, "kind": kind, "degradation": name, "speech": "no face", "has_verdict": False}
        if track:
            measured = measure(track)
            has_speech = (measured.events["action"] == "speech").any()
            row["speech"] = "found" if has_speech else "zero" if "speech" in measured.evented else "empty"
            row["has_verdict"] = not model.judge(track, measured)[0].reason
        yield row


def unseen_rows(source: Path, work: Path) -> Iterator[dict[str, Any]]:
    """For how long the limits hide each action in a clip as it is."""
    limits.cache_clear()
    for track in tracks_through_cache(source, TrackSettings(), work / "tracks", everyone=True):
        measured = measure(track)
        view = whole_view(measured.stretches)
        hidden = {code: view.hides(code) for code, action in ACTIONS.items() if action.has_events}
        hidden["any"] = np.any(list(hidden.values()), axis=0)
        for code, rows in hidden.items():
            seconds = {"seconds": len(rows) / SIGNAL_RATE, "unseen": rows.sum() / SIGNAL_RATE}
            yield {
                "clip": source.stem,
                "action": code,
                "quality": measured.quality and measured.quality.grade,
            } | seconds


def _table(rows_of: Any, sources: list[Path], work: Path) -> pd.DataFrame:
    return pd.concat(Parallel(-1)(delayed(_rows)(rows_of, source, work) for source in sources), ignore_index=True)


def _rows(rows_of: Any, source: Path, work: Path) -> pd.DataFrame:
    return pd.DataFrame(rows_of(source, work))


def main(shared: Path, work: Path) -> None:
    clips = clips_to_degrade(shared)
    events = _table(kept_events, list(clips["path"][~clips["is_kept_aside"]]), work)
    found = limits_from(events)
    LIMITS.write_text(json.dumps(found, indent=1) + "\n", encoding="utf-8")

    talks = pd.read_csv(TALKING, index_col="clip")["talking"].reindex(clips.index) == "yes"
    talkers = _table(talker_rows, list(clips["path"][talks & clips["is_kept_aside"]]), work)
    outcomes = pd.get_dummies(talkers["speech"]).assign(verdicts=talkers["has_verdict"], clips=1)
    unseen = _table(unseen_rows, sorted((shared / "natural/clips").glob("*.mp4")), work)
    sums = unseen.groupby("action", sort=False)[["seconds", "unseen"]].sum()
    tables = {
        "kept": events.groupby(["action", "degradation"], sort=False)["is_kept"].agg(events="size", kept="mean"),
        "talkers": outcomes.groupby([talkers["kind"], talkers["degradation"]], sort=False).sum(),
        "unseen": sums.assign(share=sums["unseen"] / sums["seconds"]),
    }
    for name, table in tables.items():
        write_table(table.round(3).reset_index(), HOME / f"{name}.csv")
    print(
        pd.DataFrame(found[UNSEEN]).T, pd.DataFrame(found[UNCLEAR]).T, tables["talkers"], tables["unseen"], sep="\n\n"
    )
    print(unseen.query("action == 'any' and unseen > 0").round(1).to_string(index=False))
    print(unseen.groupby("clip")["quality"].first().value_counts())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
