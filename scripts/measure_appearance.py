"""Score the appearance head alone, one picture at a time: python scripts/measure_appearance.py SHARED_FOLDER"""

import sys
from pathlib import Path

import pandas as pd
from coded_stills import FEWEST_POSITIVES, HELD_OUT, best_threshold
from sklearn.metrics import f1_score, roc_auc_score
from training.stills import face_in, frames_of

from brow_lib.tracking.appearance import APPEARANCE_SIGNALS, CODED_ACTIONS, measure_appearance
from brow_lib.tracking.mesh import Sighting

_NO_FACE = -30.0  # the logit of a still without a score


def natural_logits(codes: pd.DataFrame, clips: Path) -> pd.DataFrame:
    rows = []
    for clip, numbers in codes.groupby("clip")["frame"]:
        for number, frame in frames_of(next(clips.glob(f"{clip}.*")), set(numbers)):
            if mesh := face_in(frame):
                rows.append((clip, number, *measure_appearance(Sighting(frame, mesh))))
    return pd.DataFrame(rows, columns=["clip", "frame", *APPEARANCE_SIGNALS])


def score_action(stills: pd.DataFrame, code: str) -> dict[str, float]:
    """Each `group` of stills is called with the threshold that suits the other groups best."""
    stills = stills.dropna(subset=code)
    truth, logits = stills[code], stills[f"{code}_appearance"].fillna(_NO_FACE)
    others = {group: stills["group"] != group for group in stills["group"].unique()}
    thresholds = stills["group"].map(
        {group: best_threshold(truth[rows], logits[rows]) for group, rows in others.items()}
    )
    return {"positives": truth.sum(), "auc": roc_auc_score(truth, logits), "f1": f1_score(truth, logits >= thresholds)}


def report(title: str, stills: pd.DataFrame) -> None:
    common = [code for code in CODED_ACTIONS if stills[code].sum() >= FEWEST_POSITIVES and code != "AU20"]
    scores = pd.DataFrame({code: score_action(stills, code) for code in common})
    print(f"\n{title}: {len(stills)} stills\n{scores.assign(mean=scores.mean(axis=1)).round(3).to_string()}")
    print("Called covered:", (stills.filter(like="_covered") > 0).sum().to_dict())


def main(shared: Path) -> None:
    codes = pd.read_csv(shared / "stills/codes.csv")
    natural, pedfe = (codes[codes["set"] == name] for name in ("natural", "pedfe"))
    natural = natural.merge(natural_logits(natural, shared / "natural/clips"), how="left").assign(
        group=lambda d: d["clip"]
    )
    kept_apart = natural["clip"].isin(sorted(set(natural["clip"]))[2::3])
    report("Natural, all", natural)
    report("Natural, the clips on which the design was chosen", natural[~kept_apart])
    report("Natural, the third that was kept apart", natural[kept_apart])
    pedfe = pedfe.merge(pd.read_csv(HELD_OUT), how="left")
    report("PEDFE, people held out", pedfe.assign(group=pedfe["clip"].str.partition("_")[0]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
