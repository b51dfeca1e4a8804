"""Fit the actions' numbers and score them: python scripts/measure_events.py SHARED_FOLDER WORK_FOLDER

It writes brow_lib/tool/models/actions.json and data/events/. Every still and marked clip is scored with numbers that
were fitted without its fold of people. The work folder must hold the heads that train_appearance.py has left there.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import score_events
from coded_stills import FEWEST_PEOPLE, FEWEST_POSITIVES, FOLDS, Stills, number_in, read_stills
from fit_actions import faces_at_stills, fit
from score_stills import VIDEO, accuracy_by_footage, by_age_and_skin, intensity_agreement, means, our_calls, peer_calls

from brow_lib.core.tracks import Track
from brow_lib.io.tables import write_table
from brow_lib.tool.actions.catalogue import CORE_ACTIONS
from brow_lib.tool.actions.fitted import fitted
from brow_lib.tool.actions.measuring import Measured, measure

HOME, NUMBERS = Path("data/events"), Path("brow_lib/tool/models/actions.json")
KINDS = {"video": "ours", "points": "ours, points alone"}


def without_appearance(track: Track) -> Track:
    return replace(track, signals={name: v for name, v in track.signals.items() if not name.endswith("_appearance")})


def measured_as_strangers(stills: Stills) -> tuple[dict[str, Measured], dict[str, Measured], dict[str, Any]]:
    """Each clip as video and as points alone, by the other folds' numbers; then the numbers from all folds."""
    faces, video, points = faces_at_stills(stills), {}, {}
    fitted()["f1"] = {"video": {}, "points": {}}  # so that every action gives events, to be scored
    for fold in range(FOLDS):
        fitted().update(fit(stills, faces, (stills.codes["fold"] != fold).to_numpy()))
        for clip in (clip for clip in stills.tracks if number_in(clip) % FOLDS == fold):
            video[clip] = measure(track := stills.tracks[clip])
            points[clip] = measure(without_appearance(track)) if len(track) > 1 else video[clip]
    return video, points, fit(stills, faces, np.ones(len(stills.codes), bool))


def f1_by_action(table: pd.DataFrame, method: str, actions: list[str]) -> dict[str, float]:
    """An action that is shown too seldom, or by too few people, has not been validated, and counts as 0."""
    rows = table[(table["footage"] == VIDEO) & (table["method"] == method)]
    rows = rows[(rows["positives"] >= FEWEST_POSITIVES) & (rows["people"] >= FEWEST_PEOPLE)]
    return rows.set_index("action")["f1"].reindex(actions, fill_value=0).round(2).to_dict()


def checks(events: pd.DataFrame, speech: pd.DataFrame, buhmap: pd.DataFrame) -> dict[str, str]:
    """A phrase for each action that stills cannot show."""

    def rates(row: pd.Series) -> str:
        return f"precision {row['precision']:.2f} and recall {row['recall']:.2f}"

    found = buhmap.set_index("check")["3D columns"]
    gestures = {
        code: f"found in {found[f'{code} in {code} clips']:.0%} of BUHMAP's clips that show one and "
        f"{found[f'{code} in the other clips']:.0%} of the others, on which the rule was designed"
        for code in ("nod", "shake")
    }
    return gestures | {
        "AU45": f"{rates(events.set_index('action').loc['AU45'])} on model-labelled blinks in natural video",
        "speech": f"{rates(speech.set_index('by').loc['time'])} by time, on model-labelled natural video",
    }


def main(shared: Path, work: Path) -> None:
    stills = read_stills(shared, work)
    video, points, numbers = measured_as_strangers(stills)
    by_score, by_events, graded = our_calls(stills, video)
    by_points, _, graded_by_points = our_calls(stills, points)
    calls = {KINDS["video"]: by_score, "ours, by events": by_events, KINDS["points"]: by_points} | peer_calls(
        stills, shared
    )
    by_footage = accuracy_by_footage(stills, calls, shared)
    numbers["f1"] = {kind: f1_by_action(by_footage, method, stills.actions) for kind, method in KINDS.items()}
    fitted().update(numbers)
    tables = {
        "stills": by_footage,
        "natural": score_events.with_rates(score_events.natural_matches(video, shared), ["action"]),
        "intensity": intensity_agreement(stills, {KINDS["video"]: graded, KINDS["points"]: graded_by_points}),
        "groups": by_age_and_skin(stills, by_score[1], shared),
        "genki": score_events.genki(shared / "genki", work),
        "speech": score_events.speech(video),
        "buhmap": score_events.buhmap(shared / "buhmap"),
        "libras": score_events.libras(shared / "libras"),
    }
    numbers["checks"] = checks(tables["natural"], tables["speech"], tables["buhmap"])
    NUMBERS.write_text(json.dumps(numbers, indent=1) + "\n", encoding="utf-8")
    for name, table in tables.items():
        write_table(table.round(3), HOME / f"{name}.csv")
        print((means(table, CORE_ACTIONS) if name == "stills" else table).round(3).to_string(index=False), end="\n\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
