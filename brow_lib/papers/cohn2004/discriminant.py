"""Posed or spontaneous, from the duration and amplitude of a smile's onset."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import expit

MEASURES = ("duration", "amplitude", "ratio")
_GROUP_SIZES = (48, 33)  # spontaneous and deliberate, in the paper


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
