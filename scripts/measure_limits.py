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
_MIN_OVERLAP = 0.5  # of an event's time, in which it must be found again
_MIN_STEPS = 2  # between pictures, that it must span: fewer than three pictures cannot show it come and go
_MIN_TRACKED_SHARE = 0.8  # of an event; one that falls in a gap is known to be unseen without any limit
_FEWEST_EVENTS = 12  # at full quality; a rarer action gets the limits of its region's actions, or else of all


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


def kept_events(source: Path, work: Path) -> pd.DataFrame:
    """A row for each event at full quality and each degradation: the conditions there, and whether it was found."""
    limits().update({UNSEEN: {}, UNCLEAR: {}})
    rows: list[dict[str, Any]] = []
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
                rows.append(row | {"is_kept": is_shown and _is_found(event.action, (event.start, event.end), measured)})
    return pd.DataFrame(rows)


def _is_found(code: str, span: tuple[float, float], measured: Measured) -> bool:
    found = measured.events.query("action == @code and start < @span[1] and end > @span[0]")
    spans = list(zip(found["start"], found["end"], strict=True))
    return seconds_in(common_spans([span], spans)) > _MIN_OVERLAP * seconds_in([span])


def limit_of(events: pd.DataFrame, condition: Condition, kept_share: float) -> float:
    """Where the share that is kept falls to `kept_share`. An action that outlasts every degradation ends with them."""
    sign = 1 if condition.more_is_better else -1
    events = events[events["kind"].isin([FULL, KIND_OF[condition.name]])].dropna(subset=condition.name)
    events = events.assign(goodness=sign * events[condition.name])
    steps = events.groupby("degradation").agg(
        goodness=("goodness", "median"), kept=("is_kept", "mean"), events=("kind", "size")
    )
    steps = steps.sort_values("goodness")
    curve = IsotonicRegression().fit_transform(steps["goodness"], steps["kept"], sample_weight=steps["events"])
    limit = np.interp(kept_share, curve + 1e-6 * np.arange(len(curve)), steps["goodness"])
    return float(f"{sign * limit:.3g}")


def limits_from(events: pd.DataFrame) -> dict[str, dict[str, dict[str, float]]]:
    regions = events["action"].map(lambda code: ACTIONS[code].region)
    found: dict[str, dict[str, dict[str, float]]] = {level: {} for level in KEPT_SHARES}
    for code, action in ACTIONS.items():
        pools = events[events["action"] == code], events[regions == action.region], events
        chosen = next(pool for pool in pools if (pool["kind"] == FULL).sum() >= _FEWEST_EVENTS)
        for level, share in KEPT_SHARES.items():
            needed = max(share, _SPEECH_KEPT_SHARE) if code == "speech" else share
            found[level][code] = {one.name: limit_of(chosen, one, needed) for one in CONDITIONS}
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
        for code in (code for code, action in ACTIONS.items() if action.has_events):
            hidden = np.concatenate([stretch.view.hides(code) for stretch in measured.stretches if stretch.view])
            seconds = {"seconds": len(hidden) / SIGNAL_RATE, "unseen": hidden.sum() / SIGNAL_RATE}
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
    print(unseen.groupby("clip")["quality"].first().value_counts())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
