"""How well timing repeats, and how true it is: python scripts/measure_repeatability.py SHARED_FOLDER WORK_FOLDER

It writes data/repeatability/ and brow_lib/tool/models/repeatability.json. The work folder keeps videos and tracks.
"""

import json
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from changed_clips import CHANGES, PLAIN, Change, changed, morphed, morphs, real_clips
from joblib import Parallel, delayed

from brow_lib.core.points import SIDES
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import Track
from brow_lib.io.tables import write_table
from brow_lib.tool.actions.agreement import icc, match_events
from brow_lib.tool.actions.catalogue import CORE_ACTIONS
from brow_lib.tool.actions.measuring import measure
from brow_lib.tracking.keeping import cached_track

HOME, QUOTED = Path("data/repeatability"), Path("brow_lib/tool/models/repeatability.json")
BOUNDS = ["start", "apex_start", "apex_end", "end"]
MEASURES = [
    *("duration", "onset_duration", "apex_duration", "offset_duration"),
    *("amplitude", "asymmetry", "onset_speed", "offset_speed", "peak_speed"),
]
HEADLINE_CHANGES = ["encoded again", "reversed", "slowed"]
FACE_SIZES = {"under 50": 0, "50 to 70": 50, "over 70": 70}  # pixels between the eyes; a face is 2.3 times as wide


def events_of(track: Track) -> pd.DataFrame:
    """The core actions' events, with the time of the `last` frame, and the face's `eye_distance` in pixels."""
    events = measure(track).events
    right, left = (track[track.tracked].select([f"{side}_eye_inner", f"{side}_eye_outer"]) for side in SIDES)
    eye_distance = np.median(np.linalg.norm((left - right).mean(axis=1), axis=1))
    events = events.loc[events["action"].isin(CORE_ACTIONS), ["action", *BOUNDS, *MEASURES, "timing_error"]]
    return events.assign(eye_distance=eye_distance, last=track.times[-1])


def on_plain_clock(events: pd.DataFrame, change: Change) -> pd.DataFrame:
    """In a reversed clip, an offset is the plain clip's onset."""
    events = events.copy()
    if change.is_reversed:
        events[BOUNDS] = events[["last"]].to_numpy() - events[BOUNDS[::-1]].to_numpy()
        for name in ("duration", "speed"):
            events[[f"onset_{name}", f"offset_{name}"]] = events[[f"offset_{name}", f"onset_{name}"]].to_numpy()
    seconds = [*BOUNDS, "timing_error", *(name for name in MEASURES if name.endswith("duration"))]
    events[seconds] /= change.slowed
    events[BOUNDS] += change.skipped
    events[[name for name in MEASURES if name.endswith("speed")]] *= change.slowed
    return events


def paired(plain: pd.DataFrame, other: pd.DataFrame) -> Iterator[dict[str, object]]:
    """A row for each pair of events that overlap, one to one, and for each event left alone. `other`'s get `_b`."""
    for action in CORE_ACTIONS:
        ones, others = (table[table["action"] == action] for table in (plain, other))
        rows_a, rows_b = ([*table.to_dict("records"), {}] for table in (ones, others.add_suffix("_b")))
        for one, match in match_events(*(table[["start", "end"]].to_numpy(float) for table in (ones, others))):
            yield {"action": action} | rows_a[one] | rows_b[match]


def agreement(pairs: pd.DataFrame) -> pd.Series:
    """Of rows from `paired`. Boundaries at a clip's ends agree by themselves, so `seen_boundaries` leaves them out."""
    matched = pairs.dropna(subset=["start", "start_b"])
    shifts = np.abs(matched[BOUNDS].to_numpy(float) - matched[[f"{name}_b" for name in BOUNDS]].to_numpy(float))
    inside = (matched[BOUNDS].to_numpy(float) > 0.02) & (
        matched[BOUNDS].to_numpy(float) < matched[["last"]].to_numpy() - 0.02
    )
    errors = matched[["timing_error"]].to_numpy(float).repeat(len(BOUNDS), axis=1)
    is_stated = inside & np.isfinite(errors)
    row = {
        "events": pairs["start"].count(),
        "f1": 2 * len(matched) / (pairs["start"].count() + pairs["start_b"].count()),
        "boundaries": (shifts <= 0.1).mean(),
        "seen_boundaries": (shifts[inside] <= 0.1).mean(),
        "within_twice_the_error": (shifts < 2 * errors)[is_stated].mean(),
        "timing_error": matched["timing_error"].median(),
    }
    row |= {name: icc(matched[name], matched[f"{name}_b"]) for name in MEASURES}
    return pd.Series(row | {f"{name}_given": matched[name].notna().mean() for name in ("onset_duration", "asymmetry")})


def pairs_of_clip(source: Path, changes: list[str], work: Path) -> pd.DataFrame:
    def events(change: str) -> pd.DataFrame:
        return events_of(cached_track(changed(source, change, work), TrackSettings(), work / "tracks"))

    plain = events(PLAIN)
    rows = []
    for name in changes:
        change = CHANGES[name]
        pairs = paired(plain[plain["end"] > change.skipped], on_plain_clock(events(name), change))
        rows += [{"change": name, "clip": source.stem} | pair for pair in pairs]
    return pd.DataFrame(rows)


def morph_rows(morph: pd.Series, work: Path) -> list[dict[str, object]]:
    """A morph comes out as one event if its action has only one, and that meets the true apex."""
    video = morphed(morph["path"], morph["frames"], morph["bounds"], work)
    events, rows = events_of(cached_track(video, TrackSettings(), work / "tracks")), []
    for action in morph["actions"]:
        found = events[events["action"] == action]
        is_one = (
            len(found) == 1 and found["start"].item() < morph["bounds"][2] and found["end"].item() > morph["bounds"][1]
        )
        row = {"is_kept_aside": morph["is_kept_aside"], "action": action, "is_one_event": is_one}
        if is_one:
            row["boundaries"] = (np.abs(found[BOUNDS].to_numpy(float) - morph["bounds"]) <= 0.1).mean()
            row["onset_ratio"] = found["onset_duration"].item() / np.diff(morph["bounds"])[0]
        rows.append(row)
    return rows


def morph_summary(rows: pd.DataFrame) -> pd.Series:
    shares = {"one_event": rows["is_one_event"].mean(), "boundaries": rows["boundaries"].mean()}
    return pd.Series({"morphs": len(rows), **shares, "onset_ratio": rows["onset_ratio"].median()})


def krsl(folder: Path) -> pd.Series:
    """A clip has a raise if it has AU1 or AU2. Our boundaries are the first and last of those that meet the mark."""
    marks = pd.read_csv(folder / "intervals.csv").query("label == 'br_raise'")
    called: dict[bool, list[bool]] = {True: [], False: []}
    lateness = []
    for path in sorted((folder / "tracks").glob("*.csv")):
        events = measure(cached_track(path, TrackSettings(), None)).events.query("action in ('AU1', 'AU2')")
        marked = marks[marks["track"] == path.stem]
        called[len(marked) > 0].append(len(events) > 0)
        for mark in marked.itertuples():
            if len(met := events[(events["start"] < mark.end) & (events["end"] > mark.start)]):
                lateness.append((met["start"].min() - mark.start, met["end"].max() - mark.end))
    bias, recall, false = np.median(lateness, axis=0), np.mean(called[True]), np.mean(called[False])
    row = {"marked_clips": len(called[True]), "other_clips": len(called[False]), "found": recall, "false": false}
    row |= {"balanced_accuracy": (recall + 1 - false) / 2, "start_bias": bias[0], "end_bias": bias[1]}
    return pd.Series(row | {"boundaries": (np.abs(lateness - bias) <= 0.2).mean()})


def grouped(pairs: pd.DataFrame, by: str) -> pd.DataFrame:
    return pairs.groupby([by, "change"], sort=False).apply(agreement).reset_index().rename(columns={by: "group"})


def main(shared: Path, work: Path) -> None:
    clips = real_clips(shared)
    # The further changes are made of the natural clips that were kept aside.
    changes = {
        name: list(CHANGES) if clip.is_kept_aside and name[0] == "c" else HEADLINE_CHANGES
        for name, clip in clips.iterrows()
    }
    run = Parallel(-1)
    pairs = pd.concat(run(delayed(pairs_of_clip)(clips["path"][name], changes[name], work) for name in clips.index))
    pairs["people"] = pairs["clip"].map(clips["is_kept_aside"]).map({True: "kept aside", False: "used in design"})
    size = pairs["eye_distance"].fillna(pairs["eye_distance_b"])
    pairs["size"] = pd.cut(size, [*FACE_SIZES.values(), np.inf], labels=list(FACE_SIZES)).astype(str)
    headline = pairs[pairs["change"].isin(HEADLINE_CHANGES)]
    of_morphs = pd.DataFrame(chain(*run(delayed(morph_rows)(morph, work) for _, morph in morphs(shared).iterrows())))
    tables = {
        "changes": grouped(pairs, "people"),
        "actions": grouped(headline, "action"),
        "sizes": grouped(headline, "size"),
        "morphs": of_morphs.groupby("is_kept_aside").apply(morph_summary).reset_index(),
        "krsl": krsl(shared / "krsl").to_frame().T,
    }
    for name, table in tables.items():
        write_table(table.round(3), HOME / f"{name}.csv")
        print(table.round(2).to_string(index=False), end="\n\n")
    worst = tables["changes"].query("group == 'kept aside' and change in @HEADLINE_CHANGES")
    quoted = worst[["events", "f1", "boundaries", *MEASURES]].min().round(2).to_dict()
    by_action = tables["actions"].groupby("group")[MEASURES].min().round(2).to_dict("index")
    quoted["by_action"] = by_action
    QUOTED.write_text(json.dumps(quoted, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
