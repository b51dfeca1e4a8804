"""Cohn and Schmidt (2004): posed or spontaneous, from the duration and amplitude of a smile's onset."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd
from scipy.special import expit

from brow_lib.measure.lip_radius import RADIUS_POINTS, Smile, find_smile, lip_radius
from brow_lib.measure.pose import undo_pose
from brow_lib.measure.smoothing import smooth_t4253h
from brow_lib.measure.timeline import gaps, longest_stretch
from brow_lib.points import both
from brow_lib.tracks import Track

RATE = 30.0  # the paper's; the smoother's reach is counted in frames
MEASURES = ("duration", "amplitude", "ratio")
_GROUP_SIZES = (48, 33)  # spontaneous and deliberate, in the paper

# The rules for setting a clip aside, fixed before any result was seen.
_TURNED = 30.0  # degrees of yaw or pitch from the camera, in the median
_TURNING = 15.0  # degrees of yaw or pitch within the clip
_MID_SMILE = 1.08  # the first frame's mouth width over the person's usual first-frame width


def radius_of(track: Track) -> tuple[np.ndarray, np.ndarray]:
    """Times, and the smoothed radius of the right lip corner."""
    times, points = longest_stretch(track, track.select(RADIUS_POINTS), RATE)
    return times, smooth_t4253h(lip_radius(points))


def describe(track: Track) -> dict[str, float]:
    """The smile's phases and `MEASURES`, all NaN where no rise passes the amplitude gate."""
    smile = find_smile(*radius_of(track)) or Smile(*[np.nan] * 5)
    return asdict(smile) | {"duration": smile.duration, "peak_duration": smile.peak_duration, "ratio": smile.ratio}


def phases_of(smile: pd.Series) -> pd.DataFrame:
    """A described smile as segments. The paper's peak is the apex."""
    bounds = smile[["onset_start", "onset_end", "offset_start", "offset_end"]].to_numpy(float)
    return pd.DataFrame({"phase": ["onset", "apex", "offset"], "start": bounds[:-1], "end": bounds[1:]}).dropna()


def screen(clips: pd.DataFrame, tracks: dict[str, Track]) -> pd.DataFrame:
    """`clips` with whether each is `covered`, `turned` or begins `mid_smile`."""
    rows = []
    for name, track in tracks.items():
        frontal = undo_pose(track[track.tracked])
        right, left = (frontal.points[0, track.names.index(corner)] for corner in both("lip_corner"))
        angles = frontal.angles[:, :2]
        turned = np.abs(np.median(angles, axis=0)).max() > _TURNED or np.ptp(angles, axis=0).max() > _TURNING
        rows.append((name, bool(gaps(track)), turned, np.linalg.norm(left - right)))
    screened = clips.merge(pd.DataFrame(rows, columns=["recording", "covered", "turned", "width"]))
    width = screened.pop("width")
    return screened.assign(mid_smile=width > _MID_SMILE * width.groupby(screened["subject"]).transform("median"))


def fit_discriminant(features: np.ndarray, spontaneous: np.ndarray) -> np.ndarray:
    """Fisher's linear discriminant with priors in proportion: the weights, then the intercept, of the log-odds."""
    posed_mean, spontaneous_mean = features[~spontaneous].mean(axis=0), features[spontaneous].mean(axis=0)
    within = features - np.where(spontaneous[:, None], spontaneous_mean, posed_mean)
    weights = np.linalg.pinv(within.T @ within / (len(features) - 2)) @ (spontaneous_mean - posed_mean)
    odds = spontaneous.sum() / (~spontaneous).sum()
    return np.append(weights, np.log(odds) - weights @ (posed_mean + spontaneous_mean) / 2)


def judge(discriminant: np.ndarray, features: np.ndarray) -> np.ndarray:
    return expit(features @ discriminant[:-1] + discriminant[-1])


def leave_people_out(smiles: pd.DataFrame, measures: Sequence[str] = MEASURES) -> np.ndarray:
    """Each smile's probability of being spontaneous. With one smile a person, this is the paper's leave-one-out."""
    features, spontaneous = smiles[list(measures)].to_numpy(), (smiles["label"] == "spontaneous").to_numpy()
    people = pd.factorize(smiles["subject"])[0]
    probability = np.full(len(smiles), 0.5)
    for held in (people == person for person in range(people.max(initial=-1) + 1)):
        if (~held).sum() > 2 and 0 < spontaneous[~held].mean() < 1:
            probability[held] = judge(fit_discriminant(features[~held], spontaneous[~held]), features[held])
    return probability


def draw_separate_groups(smiles: pd.DataFrame, draws: int, seed: int = 0) -> Iterator[pd.DataFrame]:
    """The paper's design: people split in two in its proportions, and one smile of the group's kind from each."""
    rng = np.random.default_rng(seed)
    people = smiles["subject"].unique().tolist()
    for _ in range(draws):
        spontaneous = rng.permutation(people)[: round(len(people) * _GROUP_SIZES[0] / sum(_GROUP_SIZES))]
        wanted = smiles["subject"].isin(spontaneous) == (smiles["label"] == "spontaneous")
        # Someone without a smile of their group's kind joins the other group.
        yield smiles.iloc[np.lexsort((rng.random(len(smiles)), ~wanted))].drop_duplicates("subject")
