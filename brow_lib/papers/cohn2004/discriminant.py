"""Section 3.2, Tables 2 and 3: posed or spontaneous, from the duration and amplitude of a smile's onset."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from brow_lib.core.tracks import Track
from brow_lib.core.verdicts import verdicts_from
from brow_lib.papers.cohn2004.published import GROUP_SIZES
from brow_lib.papers.cohn2004.radius import describe_smiles
from brow_lib.papers.cohn2004.screening import screen
from brow_lib.papers.cohn2004.settings import OUR_READING, SmileSettings

MEASURES = ("duration", "amplitude", "ratio")
_SPONTANEOUS_SHARE = GROUP_SIZES[0] / sum(GROUP_SIZES)


def fit_discriminant(
    features: np.ndarray, spontaneous: np.ndarray, settings: SmileSettings = OUR_READING
) -> np.ndarray:
    """Fisher's linear discriminant (section 3.2).

    Parameters
    ----------
    features : ndarray of shape (smiles, measures)
    spontaneous : ndarray of bool, of shape (smiles,)
    settings : SmileSettings

    Returns
    -------
    ndarray of shape (measures + 1,)
        The weights, then the intercept, of the log-odds that a smile is spontaneous.
    """
    analysis = LinearDiscriminantAnalysis(solver="lsqr").fit(features, spontaneous)
    # scikit-learn divides the pooled covariance by n, and the statistics packages of papers by n - 2.
    correction = (len(features) - 2) / len(features)
    log_prior_odds = np.log(analysis.priors_[1] / analysis.priors_[0])
    intercept = correction * (analysis.intercept_[0] - log_prior_odds)
    if settings.priors == "proportional":
        intercept += log_prior_odds
    return np.append(correction * analysis.coef_[0], intercept)


def judge(discriminant: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Each smile's probability of being spontaneous.

    Parameters
    ----------
    discriminant : ndarray
        From `fit_discriminant`.
    features : ndarray of shape (smiles, measures)

    Returns
    -------
    ndarray of shape (smiles,)
    """
    return expit(features @ discriminant[:-1] + discriminant[-1])


def leave_people_out(
    smiles: pd.DataFrame, measures: Sequence[str] = MEASURES, settings: SmileSettings = OUR_READING
) -> np.ndarray:
    """Judge each smile with a discriminant that never saw its person.

    With one smile a person, this is the paper's leave-one-out (section 3.2).

    Parameters
    ----------
    smiles : DataFrame
        With `subject`, `label` and the measures.
    measures : sequence of str
        All three for Table 2, and the ratio alone for Table 3.
    settings : SmileSettings

    Returns
    -------
    ndarray of shape (smiles,)
        The probability of being spontaneous; a half where the other people do not show both kinds.
    """
    features, spontaneous = smiles[list(measures)].to_numpy(), (smiles["label"] == "spontaneous").to_numpy()
    probability = np.full(len(smiles), 0.5)
    people = smiles["subject"].to_numpy()
    for person in pd.unique(people):
        held = people == person
        if (~held).sum() > 2 and 0 < spontaneous[~held].mean() < 1:
            probability[held] = judge(fit_discriminant(features[~held], spontaneous[~held], settings), features[held])
    return probability


def judge_smiles(
    smiles: pd.DataFrame, measures: Sequence[str] = MEASURES, settings: SmileSettings = OUR_READING
) -> pd.DataFrame:
    """`leave_people_out`, as verdicts.

    Parameters
    ----------
    smiles : DataFrame
        With `subject`, `label` and the measures, which are NaN for a clip without an onset.
    measures : sequence of str
    settings : SmileSettings

    Returns
    -------
    DataFrame
        `subject`, `label` and `verdict`, which is undetermined without an onset.
    """
    measured = smiles[list(measures)].notna().all(axis=1).to_numpy()
    probability = np.full(len(smiles), 0.5)
    probability[measured] = leave_people_out(smiles[measured], measures, settings)
    return smiles[["subject", "label"]].assign(verdict=verdicts_from(probability - 0.5))


def judge_tracks(viewed: pd.DataFrame, tracks: Mapping[str, Track], settings: SmileSettings) -> pd.DataFrame:
    """The whole method in one call: `screen`, `describe_smiles`, and `judge_smiles` on all three measures."""
    smiles = describe_smiles(screen(viewed, settings).query("usable"), tracks, settings)
    return judge_smiles(smiles, MEASURES, settings)


def draw_separate_groups(smiles: pd.DataFrame, draws: int, seed: int = 0) -> Iterator[pd.DataFrame]:
    """The paper's sample: people split in two in its proportions, and one smile of the group's kind from each.

    Parameters
    ----------
    smiles : DataFrame
        With `subject` and `label`. Someone without a smile of their group's kind joins the other group.
    draws : int
    seed : int

    Yields
    ------
    DataFrame
        A row of `smiles` for each person.
    """
    rng = np.random.default_rng(seed)
    people = smiles["subject"].unique().tolist()
    for _ in range(draws):
        spontaneous_group = rng.permutation(people)[: round(len(people) * _SPONTANEOUS_SHARE)]
        of_own_group = smiles["subject"].isin(spontaneous_group) == (smiles["label"] == "spontaneous")
        preferred_first = np.lexsort((rng.random(len(smiles)), ~of_own_group))
        yield smiles.iloc[preferred_first].drop_duplicates("subject")
