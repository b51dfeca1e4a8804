"""Our scores and events on the coded stills, beside both peers', each judged by numbers from the other folds."""

from collections.abc import Mapping
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from coded_stills import FEWEST_POSITIVES, Stills, accuracy, best_threshold
from measure_repeatability import icc
from sklearn.metrics import f1_score

from brow_lib.tool.actions.measuring import Measured, frame_table

SETS, VIDEO = ("natural", "pedfe", "fairface"), "natural and pedfe"
PEERS = {"mediapipe": "MediaPipe", "openface": "OpenFace"}
# By words in the clips' descriptions.
FOOTAGE = {
    "dark skin": "dark or brown skin",
    "glasses": "glasses",
    "beard": "beard",
    "over fifty": "over fifty|older",
    "dim light": "dim|low light|dark film",
}
_AGE_GROUPS = {"0-2": "under 10", "3-9": "under 10", "60-69": "60 and over", "70+": "60 and over"}
_RESAMPLES = 4000

Calls = tuple[pd.DataFrame, pd.DataFrame]  # a row a still and a column an action: the score, and whether it is called


def our_calls(stills: Stills, measured: Mapping[str, Measured]) -> tuple[Calls, Calls, pd.DataFrame]:
    """By the score in the still's frame, and by whether an event covers its time; and the intensities."""
    at_stills, covered = [], []
    for clip, coded in stills.codes.groupby("clip"):
        frames = frame_table(stills.tracks[clip], measured[clip]).set_index("frame").reindex(coded["frame"])
        at_stills.append(frames.set_axis(coded.index))
        events, times = measured[clip].events, frames["time"].to_numpy()[:, None]
        within = (events["start"].to_numpy(float) <= times + 1e-3) & (times - 1e-3 <= events["end"].to_numpy(float))
        by_action = {code: within[:, (events["action"] == code).to_numpy()].any(axis=1) for code in stills.actions}
        covered.append(pd.DataFrame(by_action, coded.index))
    frames = pd.concat(at_stills).sort_index()
    score, intensity = frames[stills.actions], frames[[f"{code}_intensity" for code in stills.actions]]
    return (score, score >= 0.5), (score, pd.concat(covered).sort_index()), intensity.set_axis(stills.actions, axis=1)


def intensity_agreement(stills: Stills, intensities: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """With the passes' mean grade: the ICC over all stills, and the correlation among those with the action."""
    rows = []
    for (footage, codes), (method, found) in product(stills.codes.groupby("set"), intensities.items()):
        if footage == "fairface" and method != "ours":
            continue
        for code in (code for code in stills.actions if (codes[f"{code}_grade"] >= 2).sum() >= FEWEST_POSITIVES):
            grades, ours = codes[f"{code}_grade"], found[code][codes.index]
            row = {"footage": footage, "method": method, "action": code, "positives": (grades >= 2).sum()}
            rows.append(row | {"icc": icc(grades, ours), "among_present": ours[grades >= 1].corr(grades)})
    return pd.DataFrame(rows)


def by_age_and_skin(stills: Stills, called: pd.DataFrame, shared: Path) -> pd.DataFrame:
    """A row for each group and action: its false calls, beside those of the others in the same footage and grouping.

    `pooled_f1` is the group's, over all the actions.
    """
    rows = []
    for (footage, grouping), groups in _groups(stills.codes, shared).items():
        codes = stills.codes.loc[groups.index]
        for group in sorted(groups.unique()):
            is_member = groups == group
            truth = codes.loc[is_member, stills.actions]
            is_coded = truth.notna().to_numpy()
            f1 = f1_score(truth.to_numpy()[is_coded], called.loc[truth.index, stills.actions].to_numpy()[is_coded])
            for code in stills.actions:
                absent = codes.index[codes[code] == 0]
                names = {"footage": footage, "grouping": grouping, "group": group, "action": code}
                rates = false_calls(called[code][absent], is_member[absent], codes["person"][absent])
                rows.append(names | rates | {"pooled_f1": f1})
    return pd.DataFrame(rows)


def false_calls(called: pd.Series, is_member: pd.Series, people: pd.Series) -> dict[str, float]:
    """Of stills without an action: the share that is called in a group and in the others, and the difference.

    A person's stills err together, so the difference's 95% interval comes from resampling people.
    """
    rng = np.random.default_rng(0)
    inside, outside = called[is_member], called[~is_member]
    differences = _resampled_rates(inside, people, rng) - _resampled_rates(outside, people, rng)
    low, high = np.quantile(differences, [0.025, 0.975])
    return {
        "stills": len(inside),
        "people": people[is_member].nunique(),
        "false_rate": inside.mean(),
        "others_rate": outside.mean(),
        "difference": inside.mean() - outside.mean(),
        "low": low,
        "high": high,
    }


def _resampled_rates(called: pd.Series, people: pd.Series, rng: np.random.Generator) -> np.ndarray:
    """The Bayesian bootstrap, with half a person who is always called and half a one who never is (Jeffreys' prior).

    Without those two, a small group with no false call would seem certain to have none.
    """
    by_person = called.groupby(people).agg(["sum", "size"])
    usual_size = by_person["size"].mean()
    calls = [*by_person["sum"], usual_size, 0]
    sizes = [*by_person["size"], usual_size, usual_size]
    weights = rng.dirichlet([*np.ones(len(by_person)), 0.5, 0.5], _RESAMPLES)
    return (weights @ calls) / (weights @ sizes)


def _groups(codes: pd.DataFrame, shared: Path) -> dict[tuple[str, str], pd.Series]:
    """Each still's group, by footage and grouping. FairFace's label of race, which a third have, stands in for skin."""
    descriptions = pd.read_csv(shared / "natural/clips.csv", index_col="clip")["description"]
    described = codes["clip"][codes["set"] == "natural"].map(descriptions)
    is_dark = described.str.contains(FOOTAGE["dark skin"])
    is_old = described.str.contains(FOOTAGE["over fifty"])

    labels = pd.read_csv(shared / "faces/fairface.csv", index_col="file")
    photos = codes["clip"][codes["set"] == "fairface"] + ".jpg"
    races, ages = photos.map(labels["race"]).dropna(), photos.map(labels["age"])
    is_black_or_indian = races.isin(["Black", "Indian"])
    return {
        ("natural", "skin"): is_dark.map({True: "dark or brown", False: "lighter"}),
        ("natural", "age"): is_old.map({True: "over fifty", False: "younger"}),
        ("fairface", "skin"): is_black_or_indian.map({True: "Black or Indian", False: "other labelled groups"}),
        ("fairface", "age"): ages.map(_AGE_GROUPS).fillna("10 to 59"),
    }


def peer_calls(stills: Stills, shared: Path) -> dict[str, Calls]:
    """Each peer is given its best threshold for each action, from the other folds of the same set."""
    keys = ["set", "clip", "frame"]
    table, calls = stills.codes[keys].merge(pd.read_csv(shared / "stills/peers.csv"), "left", keys), {}
    for prefix, peer in PEERS.items():
        scores = table.filter(like=prefix).rename(columns=lambda name: name.partition("_")[2])
        called = pd.DataFrame(False, scores.index, scores.columns)
        for (source, fold), of_fold in stills.codes[stills.codes["set"] != "fairface"].groupby(["set", "fold"]):
            others = stills.codes[(stills.codes["set"] == source) & (stills.codes["fold"] != fold)]
            for code in scores:
                known = others[code].dropna()
                if known.any():
                    threshold = best_threshold(known.to_numpy(), scores[code][known.index].fillna(-1e9).to_numpy())
                    called.loc[of_fold.index, code] = scores[code][of_fold.index] >= threshold
        calls[peer] = scores, called
    return calls


def accuracy_by_footage(stills: Stills, calls: Mapping[str, Calls], shared: Path) -> pd.DataFrame:
    """A row for each kind of footage, method and action that has any positive."""
    described = stills.codes["clip"].map(pd.read_csv(shared / "natural/clips.csv", index_col="clip")["description"])
    kinds = {source: stills.codes["set"] == source for source in SETS}
    kinds[VIDEO] = stills.codes["set"] != "fairface"
    kinds |= {kind: described.fillna("").str.contains(words) for kind, words in FOOTAGE.items()}
    rows = [
        {"footage": kind, "clips": stills.codes["clip"][chosen].nunique(), "method": method, "action": code}
        | {"people": stills.codes["person"][chosen & (stills.codes[code] == 1)].nunique()}
        | accuracy(stills.codes[code][chosen], scores[code], called[code])
        for kind, chosen in kinds.items()
        for method, (scores, called) in calls.items()
        for code in stills.actions
        if code in scores and stills.codes[code][chosen].sum() > 0 and (kind != "fairface" or method == "ours")
    ]
    return pd.DataFrame(rows)


def means(table: pd.DataFrame, core: tuple[str, ...]) -> pd.DataFrame:
    """The headline figures: over the actions with enough positives, and over the core four."""
    table = table[(table["positives"] >= FEWEST_POSITIVES) & table["footage"].isin(SETS)]
    table = table[table["action"] != "AU20"]  # as in the stills' own rule
    table = table.assign(f1_of_four=np.where(table["action"].isin(core), table["f1"], np.nan))
    return table.groupby(["footage", "method"], sort=False)[["f1_of_four", "f1", "auc"]].mean().reset_index()
