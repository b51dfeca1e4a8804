"""Sections 6 and 7: the paper matched its sets in their brow actions, and dropped the clips that it miscoded.

In each function `segments` are the detector's and `coded` a coder's, both with `recording` and `action`.
"""

import pandas as pd

from brow_lib.learn.intervals import estimate
from brow_lib.papers.valstar2006 import published
from brow_lib.papers.valstar2006.classifiers import judge_clips
from brow_lib.papers.valstar2006.segments import BROW_ACTIONS
from brow_lib.papers.valstar2006.settings import OUR_READING, BrowSettings


def brow_actions(segments: pd.DataFrame) -> pd.Series:
    """By recording, the combination of brow actions that it shows, such as "AU1+AU2". A clip with none is left out."""
    of_brows = segments[segments["action"].isin(BROW_ACTIONS)]
    return of_brows.groupby("recording")["action"].agg(lambda actions: "+".join(sorted(set(actions))))


def correctly_coded(segments: pd.DataFrame, coded: pd.DataFrame) -> pd.DataFrame:
    """The segments of the clips in which the detector finds just the brow actions that the coder does (section 7)."""
    found = segments["recording"].map(brow_actions(segments))
    true = segments["recording"].map(brow_actions(coded))
    return segments[found == true]


def coding_rates(clips: pd.DataFrame, segments: pd.DataFrame, coded: pd.DataFrame) -> pd.DataFrame:
    """Of the clips in which the coder finds a brow action, the share that is correctly coded (section 7).

    Returns
    -------
    DataFrame
        By label: the `published` share, the number of `clips`, and our share as `correct`, with its interval.
    """
    showing = clips[clips["recording"].isin(brow_actions(coded).index)]
    showing = showing.assign(correct=showing["recording"].isin(correctly_coded(segments, coded)["recording"]))
    rates = {}
    for label, rows in showing.groupby("label"):
        share = estimate(rows, lambda some: some["correct"].mean()).as_share("correct")
        rates[label] = {"published": published.CORRECTLY_CODED[label], "clips": len(rows), **share}
    return pd.DataFrame.from_dict(rates, orient="index").rename_axis("label")


def matched_sample(clips: pd.DataFrame, segments: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """As many posed as spontaneous clips of each combination of brow actions, drawn at random (section 6)."""
    shuffled = clips.sample(frac=1, random_state=seed)
    shuffled = shuffled.assign(combination=shuffled["recording"].map(brow_actions(segments)))
    shuffled = shuffled.dropna(subset="combination")
    counts = pd.crosstab(shuffled["combination"], shuffled["label"])
    in_both = counts.reindex(columns=clips["label"].unique(), fill_value=0).min(axis=1)
    place = shuffled.groupby(["combination", "label"]).cumcount()
    return shuffled[place < shuffled["combination"].map(in_both)].sort_index()


def judge_matched(
    clips: pd.DataFrame,
    segments: pd.DataFrame,
    draws: int,
    folds: int | None = None,
    seed: int = 0,
    settings: BrowSettings = OUR_READING,
) -> list[pd.DataFrame]:
    """`judge_clips` on each of several `matched_sample`s."""
    samples = [matched_sample(clips, segments, seed + draw) for draw in range(draws)]
    return [judge_clips(sample, segments, folds, settings) for sample in samples]
