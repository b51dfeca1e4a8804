"""The coded stills with their clips' tracks, and the scoring that every method on them shares."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, precision_recall_curve, roc_auc_score

from brow_lib.actions.catalogue import ACTIONS
from brow_lib.core.tracks import Track
from brow_lib.io.points_files import PACKED_SUFFIX, read_packed, write_packed
from brow_lib.tracking.sources import track

FOLDS, FEWEST_POSITIVES = 5, 10
HELD_OUT = Path("data/stills/held_out.csv")


@dataclass(frozen=True)
class Stills:
    codes: pd.DataFrame  # a row a still: `set`, `clip`, `frame`, `fold`, and 1, 0 or NaN under each AU
    tracks: dict[str, Track]  # by clip; a natural clip of two people has "c38_1" and "c38_2"
    folds: dict[str, int]  # by clip, with all of a person's clips in one fold

    @property
    def actions(self) -> list[str]:
        return [code for code in ACTIONS if code in self.codes]


def read_stills(shared: Path, kept: Path) -> Stills:
    """Natural clips are tracked into the folder `kept`, unless they are there already."""
    codes, tracks = pd.read_csv(shared / "stills/codes.csv"), {}
    for clip, people in pd.read_csv(shared / "natural/clips.csv")[["clip", "people"]].to_numpy():
        for face in range(1, people + 1):
            name = clip if people == 1 else f"{clip}_{face}"
            if not (path := kept / f"{name}{PACKED_SUFFIX}").exists():
                video = next((shared / "natural/clips").glob(f"{clip}.*"))
                write_packed(track(video, face=face if people > 1 else None), path)
            tracks[name] = read_packed(path)
    folds = {name: int(name[1:3]) % FOLDS for name in tracks}
    held_out = pd.read_csv(HELD_OUT) if HELD_OUT.exists() else None
    for clip in codes.query("set == 'pedfe'")["clip"].unique():
        stored = read_packed(Path("data/pedfe/tracks", clip + PACKED_SUFFIX))
        tracks[clip] = stored if held_out is None else _as_a_stranger(stored, held_out[held_out["clip"] == clip])
        folds[clip] = int(clip.partition("_")[0]) % FOLDS
    return Stills(codes.assign(fold=codes["clip"].map(folds)), tracks, folds)


def _as_a_stranger(stored: Track, held_out: pd.DataFrame) -> Track:
    """The shipped appearance has learnt from PEDFE's people, so it is replaced by what was learnt without this one."""
    logits = held_out.sort_values("frame").set_index("frame").filter(like="_appearance")
    signals = {name: np.interp(stored.frames, logits.index, logits[name]) for name in logits if len(logits)}
    return replace(stored, signals={**stored.signals, **signals})


def best_threshold(present: np.ndarray, scores: np.ndarray) -> float:
    precision, recall, thresholds = precision_recall_curve(present, scores)
    return float(thresholds[(precision * recall / (precision + recall + 1e-9))[:-1].argmax()])


def accuracy(codes: pd.Series, scores: pd.Series, called: pd.Series) -> dict[str, float]:
    """Over the stills that are coded 1 or 0. A still without a score counts as the lowest."""
    present = codes.dropna() == 1
    scores, called = scores[present.index], called[present.index]
    row = {"positives": present.sum(), "f1": f1_score(present, called, zero_division=0)}
    return row | {"auc": roc_auc_score(present, scores.fillna(-1e9)) if present.nunique() == 2 else np.nan}
