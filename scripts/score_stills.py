"""Our scores and events on the coded stills, beside both peers', each judged by numbers from the other folds."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from coded_stills import FEWEST_POSITIVES, Stills, accuracy, best_threshold

from brow_lib.actions.measuring import Measured, frame_table

PEERS = {"mediapipe": "MediaPipe", "openface": "OpenFace"}
# By words in the clips' descriptions.
FOOTAGE = {
    "dark skin": "dark or brown skin",
    "glasses": "glasses",
    "beard": "beard",
    "over fifty": "over fifty|older",
    "dim light": "dim|low light|dark film",
}

Calls = tuple[pd.DataFrame, pd.DataFrame]  # a row a still and a column an action: the score, and whether it is called


def our_calls(stills: Stills, measured: Mapping[str, Measured]) -> tuple[Calls, Calls]:
    """By the score in the still's frame, and by whether an event covers its time."""
    scores, covered = [], []
    for clip, coded in stills.codes.groupby("clip"):
        frames = frame_table(stills.tracks[clip], measured[clip]).set_index("frame").reindex(coded["frame"])
        scores.append(frames[stills.actions].set_axis(coded.index))
        events, times = measured[clip].events, frames["time"].to_numpy()[:, None]
        within = (events["start"].to_numpy(float) <= times + 1e-3) & (times - 1e-3 <= events["end"].to_numpy(float))
        by_action = {code: within[:, (events["action"] == code).to_numpy()].any(axis=1) for code in stills.actions}
        covered.append(pd.DataFrame(by_action, coded.index))
    score = pd.concat(scores).sort_index()
    return (score, score >= 0.5), (score, pd.concat(covered).sort_index())


def peer_calls(stills: Stills, shared: Path) -> dict[str, Calls]:
    """Each peer is given its best threshold for each action, from the other folds of the same set."""
    keys = ["set", "clip", "frame"]
    table, calls = stills.codes[keys].merge(pd.read_csv(shared / "stills/peers.csv"), "left", keys), {}
    for prefix, peer in PEERS.items():
        scores = table.filter(like=prefix).rename(columns=lambda name: name.partition("_")[2])
        called = pd.DataFrame(False, scores.index, scores.columns)
        for (source, fold), own in stills.codes.groupby(["set", "fold"]):
            others = stills.codes[(stills.codes["set"] == source) & (stills.codes["fold"] != fold)]
            for code in scores:
                known = others[code].dropna()
                if known.any():
                    threshold = best_threshold(known.to_numpy(), scores[code][known.index].fillna(-1e9).to_numpy())
                    called.loc[own.index, code] = scores[code][own.index] >= threshold
        calls[peer] = scores, called
    return calls


def accuracy_by_footage(stills: Stills, calls: Mapping[str, Calls], shared: Path) -> pd.DataFrame:
    """A row for each kind of footage, method and action that has any positive."""
    described = stills.codes["clip"].map(pd.read_csv(shared / "natural/clips.csv", index_col="clip")["description"])
    kinds = {source: stills.codes["set"] == source for source in ("natural", "pedfe")}
    kinds |= {kind: described.fillna("").str.contains(words) for kind, words in FOOTAGE.items()}
    rows = [
        {"footage": kind, "clips": stills.codes["clip"][chosen].nunique(), "method": method, "action": code}
        | accuracy(stills.codes[code][chosen], scores[code], called[code])
        for kind, chosen in kinds.items()
        for method, (scores, called) in calls.items()
        for code in stills.actions
        if code in scores and stills.codes[code][chosen].sum() > 0
    ]
    return pd.DataFrame(rows)


def means(table: pd.DataFrame, core: tuple[str, ...]) -> pd.DataFrame:
    """The headline figures: over the actions with enough positives, and over the core four."""
    table = table[(table["positives"] >= FEWEST_POSITIVES) & table["footage"].isin(["natural", "pedfe"])]
    table = table.assign(f1_of_four=np.where(table["action"].isin(core), table["f1"], np.nan))
    return table.groupby(["footage", "method"], sort=False)[["f1_of_four", "f1", "auc"]].mean().reset_index()
