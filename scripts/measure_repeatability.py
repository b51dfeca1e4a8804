"""How well timing repeats, and how true it is: python scripts/measure_repeatability.py SHARED_FOLDER WORK_FOLDER

It writes data/repeatability/ and brow_lib/tool/models/repeatability.json, and prints the tables of docs/validation.md.
The work folder keeps videos and tracks.
"""

import json
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from changed_clips import CHANGES, PLAIN, Change, changed, further_clips, morphed, morphs, real_clips
from joblib import Parallel, delayed

from brow_lib.core.points import SIDES
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import Track
from brow_lib.io.tables import write_table
from brow_lib.tool.actions.agreement import FEWEST_PAIRS, icc, match_events
from brow_lib.tool.actions.catalogue import ACTIONS, CORE_ACTIONS
from brow_lib.tool.actions.measuring import measure
from brow_lib.tracking.keeping import cached_track

HOME, QUOTED = Path("data/repeatability"), Path("brow_lib/tool/models/repeatability.json")
BOUNDS = ["start", "apex_start", "apex_end", "end"]
MEASURES = [
    *("duration", "onset_duration", "apex_duration", "offset_duration"),
    *("amplitude", "asymmetry", "onset_speed", "offset_speed", "peak_speed", "intensity"),
]
WITHOUT_PHASES = ["duration", "amplitude", "peak_speed"]  # the measures of an action that is all apex
EVENTED = [code for code, action in ACTIONS.items() if action.has_events]
DIRECTED = ["nod", "shake"]  # their level is from where the head began, so a reversed clip is no fair test
RARE = 40  # events; an action with fewer in the real clips is measured on the further clips too
HEADLINE_CHANGES = ["encoded again", "reversed", "slowed"]
FACE_SIZES = {"under 50": 0, "50 to 70": 50, "over 70": 70}  # pixels between the eyes; a face is 2.3 times as wide
HEADINGS = {
    "events": "Events",
    "f1": "F1",
    "boundaries": "Boundaries within 0.1 s",
    "duration": "Duration",
    "onset_duration": "Onset",
    "apex_duration": "Apex",
    "offset_duration": "Offset",
    "amplitude": "Amplitude",
    "asymmetry": "Asymmetry",
    "onset_speed": "Onset speed",
    "offset_speed": "Offset speed",
}


def events_of(track: Track) -> pd.DataFrame:
    """The events, with the time of the `last` frame, and the face's `eye_distance` in pixels."""
    events = measure(track).events
    right, left = (track[track.tracked].select([f"{side}_eye_inner", f"{side}_eye_outer"]) for side in SIDES)
    eye_distance = np.median(np.linalg.norm((left - right).mean(axis=1), axis=1))
    events = events[["action", *BOUNDS, *MEASURES, "timing_error"]].copy()
    is_all_apex = events["action"].isin([code for code, action in ACTIONS.items() if not action.has_phases])
    events.loc[is_all_apex, [name for name in MEASURES if name not in WITHOUT_PHASES]] = np.nan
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
    events.loc[events["action"] == "speech", ["amplitude", "peak_speed"]] *= change.slowed  # its level is a speed
    return events


def paired(plain: pd.DataFrame, other: pd.DataFrame) -> Iterator[dict[str, object]]:
    """A row for each pair of events that overlap, one to one, and for each event left alone. `other`'s get `_b`."""
    for action in EVENTED:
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
        "seen_boundaries": pd.Series(shifts[inside] <= 0.1).mean(),
        "within_twice_the_error": pd.Series((shifts < 2 * errors)[is_stated]).mean(),
        "timing_error": matched["timing_error"].median(),
    }
    row |= {name: icc(matched[name], matched[f"{name}_b"]) for name in MEASURES}
    row |= {f"{name}_given": matched[name].notna().mean() for name in ("onset_duration", "asymmetry")}
    if row["events"] < FEWEST_PAIRS:
        return pd.Series(dict.fromkeys(row, np.nan) | {"events": row["events"]})
    return pd.Series(row)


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


def worst(table: pd.DataFrame) -> pd.DataFrame:
    """Each group's figures under its worst change. One that any change has too few events for is empty."""
    return table.drop(columns="change").groupby("group", sort=False).agg(lambda figures: figures.min(skipna=False))


def pairs_of_other_actions(pairs: pd.DataFrame, further: pd.DataFrame) -> pd.DataFrame:
    """Of all but the core actions, under the headline changes that are a fair test of them."""
    counts = pairs[pairs["change"] == HEADLINE_CHANGES[0]].groupby("action")["start"].count()
    is_rare = further["action"].map(counts).fillna(0) < RARE
    pairs = pd.concat([pairs, further[is_rare]])
    is_unfair = pairs["action"].isin(DIRECTED) & (pairs["change"] == "reversed")
    return pairs[~pairs["action"].isin(CORE_ACTIONS) & ~is_unfair]


def markdown(table: pd.DataFrame, heading: str) -> str:
    formats = {"events": ".0f", "boundaries": ".0%"}
    lines = [f"| {heading} | {' | '.join(HEADINGS.values())} |", "|---" * (len(HEADINGS) + 1) + "|"]
    for name, row in table[list(HEADINGS)].iterrows():
        cells = ["" if np.isnan(value) else format(value, formats.get(column, "z.2f")) for column, value in row.items()]
        line = f"| {name[0].upper()}{name[1:]} | {' | '.join(cells)} |"
        lines.append(line.replace("  ", " ").replace("-", "−"))
    return "\n".join(lines)


def measured_tables(shared: Path, work: Path) -> dict[str, pd.DataFrame]:
    clips = real_clips(shared)
    # The further changes are made of the natural clips that were kept aside.
    changes = {
        name: list(CHANGES) if clip.is_kept_aside and name[0] == "c" else HEADLINE_CHANGES
        for name, clip in clips.iterrows()
    }
    run = Parallel(-1)
    pairs = pd.concat(run(delayed(pairs_of_clip)(clips["path"][name], changes[name], work) for name in clips.index))
    further_paths = further_clips(shared)["path"]
    further = pd.concat(run(delayed(pairs_of_clip)(path, HEADLINE_CHANGES, work) for path in further_paths))
    of_morphs = pd.DataFrame(chain(*run(delayed(morph_rows)(morph, work) for _, morph in morphs(shared).iterrows())))

    pairs["people"] = pairs["clip"].map(clips["is_kept_aside"]).map({True: "kept aside", False: "used in design"})
    size = pairs["eye_distance"].fillna(pairs["eye_distance_b"])
    pairs["size"] = pd.cut(size, [*FACE_SIZES.values(), np.inf], labels=list(FACE_SIZES)).astype(str)
    is_core = pairs["action"].isin(CORE_ACTIONS)
    is_headline = pairs["change"].isin(HEADLINE_CHANGES)
    return {
        "changes": grouped(pairs[is_core], "people"),
        "actions": grouped(pairs[is_core & is_headline], "action"),
        "other_actions": grouped(pairs_of_other_actions(pairs[is_headline], further), "action"),
        "sizes": grouped(pairs[is_core & is_headline], "size"),
        "morphs": of_morphs.groupby("is_kept_aside").apply(morph_summary).reset_index(),
        "krsl": krsl(shared / "krsl").to_frame().T,
    }


def main(shared: Path, work: Path) -> None:
    tables = measured_tables(shared, work)
    for name, table in tables.items():
        write_table(table.round(3), HOME / f"{name}.csv")

    kept_aside = tables["changes"].query("group == 'kept aside'").set_index("change").loc[list(CHANGES)]
    headline = kept_aside.loc[HEADLINE_CHANGES].drop(columns="group").min()
    by_action = worst(pd.concat([tables["actions"], tables["other_actions"]])).reindex(EVENTED)
    by_size = worst(tables["sizes"]).reindex(list(FACE_SIZES))
    quoted = headline[["events", "f1", "boundaries", *MEASURES]].round(2).to_dict()
    quoted["by_action"] = {code: iccs.dropna().to_dict() for code, iccs in by_action[MEASURES].round(2).iterrows()}
    QUOTED.write_text(json.dumps(quoted, indent=1) + "\n", encoding="utf-8")

    print(markdown(kept_aside, "Change"), end="\n\n")
    print(headline.drop([*HEADINGS]).round(2).to_string(), end="\n\n")
    print(markdown(by_action, "Action"), end="\n\n")
    print(markdown(by_size, "Pixels between the eyes"), end="\n\n")
    for name in ("morphs", "krsl"):
        print(tables[name].round(2).to_string(index=False), end="\n\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
