"""The coded stills with their clips' tracks, and the scoring that every method on them shares."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import f1_score, precision_recall_curve, roc_auc_score
from training.labels import STILL, twice_graded

from brow_lib.core.errors import InputError
from brow_lib.core.settings import TrackSettings
from brow_lib.core.tracks import Track
from brow_lib.io.files import file_digest, read_archive
from brow_lib.tool.actions.catalogue import ACTIONS
from brow_lib.tracking.appearance import shipped_head
from brow_lib.tracking.keeping import cached_track

FOLDS, FEWEST_POSITIVES, FEWEST_PEOPLE = 3, 10, 5


@dataclass(frozen=True)
class Stills:
    # A row a still: `set`, `clip`, `frame`, `person` and `fold`; 1, 0 or NaN under each AU; and `<AU>_grade`.
    codes: pd.DataFrame
    tracks: dict[str, Track]  # by clip; a natural clip of two people has "c38_1" and "c38_2"

    @property
    def actions(self) -> list[str]:
        return [code for code in ACTIONS if code in self.codes]


def fold_of(corpus: str, clip: str) -> int:
    """By the number of the person, which comes first in a clip's name. Only what is scored on is ever left out."""
    return number_in(clip) % FOLDS if corpus in ("pedfe", "fairface", "natural") else -1


def number_in(clip: str) -> int:
    return int(re.findall(r"\d+", clip)[0])


def head_file(work: Path, fold: int) -> Path:
    return work / f"head without fold {fold}.npz"


def read_stills(shared: Path, work: Path) -> Stills:
    """Each is tracked with an appearance head that has not met its person. The tracks are kept in `work`."""
    graded, coded = twice_graded(), pd.read_csv(shared / "stills/codes.csv")
    coded = coded.merge(graded.filter(regex="^(set|clip|frame)$|_grade"), "left", STILL)
    codes = pd.concat([coded, graded[graded["set"] == "fairface"]], ignore_index=True)
    codes["person"] = codes["set"] + codes["clip"].map(number_in).astype(str)
    codes["person"] = codes["person"].mask(codes["set"] == "fairface", codes["clip"])  # each photo is of someone else
    codes["fold"] = list(map(fold_of, codes["set"], codes["clip"]))
    places = {"pedfe": "pedfe/clips/{}.avi", "fairface": "faces/fairface/{}.jpg"}
    sources = {
        row.clip: (shared / places[row.set].format(row.clip), None, head_file(work, row.fold))
        for row in codes[codes["set"] != "natural"].itertuples()
    }
    for clip, people in pd.read_csv(shared / "natural/clips.csv")[["clip", "people"]].to_numpy():
        names = {clip: None} if people == 1 else {f"{clip}_{face}": face for face in range(1, people + 1)}
        sources |= {name: (shared / f"natural/clips/{clip}.mp4", face, None) for name, face in names.items()}
    tracks = Parallel(-1)(delayed(tracked_with)(*source, work) for source in sources.values())
    found = {clip: track for clip, track in zip(sources, tracks, strict=True) if track}
    return Stills(codes[codes["clip"].isin(found)].reset_index(drop=True), found)


def tracked_with(path: Path, face: int | None, head: Path | None, work: Path) -> Track | None:
    """With this appearance head in place of the shipped one. None if no face is found."""
    shipped_head.cache_clear()
    if head:
        weights = read_archive(head, "brow appearance head", 1)[1]
        shipped_head().update({name: values.astype(np.float32) for name, values in weights.items()})
    try:
        return cached_track(path, TrackSettings(face=face), work / "tracks" / (file_digest(head)[:8] if head else ""))
    except InputError:
        return None
    finally:
        shipped_head.cache_clear()


def best_threshold(present: np.ndarray, scores: np.ndarray) -> float:
    precision, recall, thresholds = precision_recall_curve(present, scores)
    return float(thresholds[(precision * recall / (precision + recall + 1e-9))[:-1].argmax()])


def accuracy(codes: pd.Series, scores: pd.Series, called: pd.Series) -> dict[str, float]:
    """Over the stills that are coded 1 or 0. A still without a score counts as the lowest."""
    present = codes.dropna() == 1
    scores, called = scores[present.index], called[present.index]
    row = {"positives": present.sum(), "f1": f1_score(present, called, zero_division=0)}
    return row | {"auc": roc_auc_score(present, scores.fillna(-1e9)) if present.nunique() == 2 else np.nan}
